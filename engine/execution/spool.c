#include "engine/execution/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "engine/vector/serialize.h"

typedef struct Entry {
    Block block; /* empty if the batch is in the file */
    off_t offset;
    size_t length;
} Entry;

struct Spool {
    SpoolUse use;
    Budget *budget;
    size_t memory_limit_bytes;
    Arena *arena; /* the spool's own, used under the mutex */
    const char *file_template;

    pthread_mutex_t mutex;
    ARRAY(Entry) entries;
    size_t memory_bytes;
    int file; /* -1 until something is spilled */
    off_t file_bytes;
};

static void destroy_spool(void *resource) {
    Spool *spool = resource;
    for (size_t index = 0; index < spool->entries.count; index++) {
        block_release(&spool->entries.items[index].block);
    }
    if (spool->file >= 0) {
        close(spool->file);
    }
    arena_destroy(spool->arena);
    pthread_mutex_destroy(&spool->mutex);
}

Spool *spool_create(Arena *arena, SpoolUse use, Budget *budget, size_t memory_limit_bytes,
                    const char *spill_directory) {
    Spool *spool = NEW(arena, Spool);
    *spool = (Spool){.use = use,
                     .budget = budget,
                     .memory_limit_bytes = memory_limit_bytes,
                     .arena = arena_create(),
                     .file_template = arena_format(arena, "%s/spool-XXXXXX", spill_directory),
                     .file = -1};
    pthread_mutex_init(&spool->mutex, NULL);
    arena_add_cleanup(arena, destroy_spool, spool);
    return spool;
}

/* The name goes at once, so that nothing is left behind however the process ends. */
static MUST_USE bool open_file(Spool *spool, Error *error) {
    char *path = arena_copy_string(spool->arena, spool->file_template);
    spool->file = mkostemp(path, O_CLOEXEC);
    if (spool->file < 0) {
        error_set_from_errno(error, "could not create spill file \"%s\"", spool->file_template);
        return false;
    }
    unlink(path);
    return true;
}

static MUST_USE bool store_in_file(Spool *spool, const char *bytes, Entry *entry, Error *error) {
    TRY(spool->file >= 0 || open_file(spool, error));
    entry->offset = spool->file_bytes;
    for (size_t done = 0; done < entry->length;) {
        ssize_t written =
            pwrite(spool->file, bytes + done, entry->length - done, entry->offset + (off_t)done);
        if (written < 0 && errno != EINTR) {
            error_set_from_errno(error, "could not write to a spill file");
            return false;
        }
        done += (size_t)GREATER(written, 0);
    }
    spool->file_bytes += (off_t)entry->length;
    return true;
}

/* A spool can always use the disk, so it leaves as much of the budget free as it holds. */
static bool store_in_memory(Spool *spool, const char *bytes, Entry *entry) {
    size_t held = spool->memory_bytes + entry->length;
    Error no_room;
    TRY(held <= spool->memory_limit_bytes && budget_has_room(spool->budget, entry->length + held) &&
        block_reserve(&entry->block, spool->budget, entry->length, 0, &no_room));
    memcpy(entry->block.data, bytes, entry->length);
    spool->memory_bytes += entry->block.capacity;
    return true;
}

bool spool_append(Spool *spool, const char *bytes, size_t length, Error *error) {
    Entry entry = {.length = length};
    pthread_mutex_lock(&spool->mutex);
    bool is_stored = store_in_memory(spool, bytes, &entry) || store_in_file(spool, bytes, &entry, error);
    if (is_stored) {
        ARRAY_PUSH(spool->arena, &spool->entries, entry);
    }
    pthread_mutex_unlock(&spool->mutex);
    return is_stored;
}

size_t spool_count(Spool *spool) {
    pthread_mutex_lock(&spool->mutex);
    size_t count = spool->entries.count;
    pthread_mutex_unlock(&spool->mutex);
    return count;
}

static MUST_USE const char *read_from_file(Spool *spool, const Entry *entry, Arena *scratch, Error *error) {
    char *bytes = budget_alloc(spool->budget, scratch, entry->length, error);
    TRY(bytes);
    for (size_t done = 0; done < entry->length;) {
        errno = EIO;
        ssize_t got = pread(spool->file, bytes + done, entry->length - done, entry->offset + (off_t)done);
        if (got <= 0 && errno != EINTR) {
            error_set_from_errno(error, "could not read from a spill file");
            return NULL;
        }
        done += (size_t)GREATER(got, 0);
    }
    return bytes;
}

bool spool_read(Spool *spool, size_t number, Batch *batch, Error *error) {
    pthread_mutex_lock(&spool->mutex);
    assert(number < spool->entries.count);
    Entry entry = spool->entries.items[number];
    if (spool->use == SPOOL_READ_ONCE) {
        *block_create(batch->scratch) = entry.block;
        spool->entries.items[number].block = (Block){0};
        spool->memory_bytes -= entry.block.capacity;
    }
    pthread_mutex_unlock(&spool->mutex);

    const char *bytes =
        entry.block.data != NULL ? entry.block.data : read_from_file(spool, &entry, batch->scratch, error);
    return bytes != NULL && batch_deserialize(bytes, entry.length, batch, error);
}
