#include "engine/execution/spool.h"

#include <pthread.h>

#include "base/array.h"
#include "engine/vector/serialize.h"

typedef struct Entry {
    Block block; /* empty if the batch is in the file */
    size_t offset;
    size_t length;
} Entry;

struct Spool {
    SpoolUse use;
    Budget *budget;
    size_t memory_limit_bytes;
    Arena *arena; /* the spool's own, used under the mutex */
    SpillFile *file;

    pthread_mutex_t mutex;
    ARRAY(Entry) entries;
    size_t memory_bytes;
};

static void destroy_spool(void *resource) {
    Spool *spool = resource;
    for (size_t index = 0; index < spool->entries.count; index++) {
        block_release(&spool->entries.items[index].block);
    }
    arena_destroy(spool->arena);
    pthread_mutex_destroy(&spool->mutex);
}

Spool *spool_create(Arena *arena, SpoolUse use, Budget *budget, size_t memory_limit_bytes, SpillFile *file) {
    Spool *spool = NEW(arena, Spool);
    *spool = (Spool){.use = use,
                     .budget = budget,
                     .memory_limit_bytes = memory_limit_bytes,
                     .arena = arena_create(),
                     .file = file};
    pthread_mutex_init(&spool->mutex, NULL);
    arena_add_cleanup(arena, destroy_spool, spool);
    return spool;
}

/* A spool can always use the disk, and cheaply, so it takes only a third of its share. */
static bool store_in_memory(Spool *spool, const char *bytes, Entry *entry) {
    size_t held = spool->memory_bytes + entry->length;
    Error no_room;
    TRY(held <= spool->memory_limit_bytes &&
        !budget_should_spill(spool->budget, spool->memory_bytes, entry->length + 2 * held) &&
        block_reserve(&entry->block, spool->budget, entry->length, 0, &no_room));
    memcpy(entry->block.data, bytes, entry->length);
    spool->memory_bytes += entry->block.capacity;
    return true;
}

bool spool_append(Spool *spool, const char *bytes, size_t length, Error *error) {
    Entry entry = {.length = length};
    pthread_mutex_lock(&spool->mutex);
    bool is_stored = store_in_memory(spool, bytes, &entry) ||
                     spill_file_append(spool->file, bytes, length, &entry.offset, error);
    if (is_stored) {
        ARRAY_PUSH(spool->arena, &spool->entries, entry);
    }
    pthread_mutex_unlock(&spool->mutex);
    return is_stored;
}

bool spool_append_rows(Spool *spool, const Vector *columns, size_t column_count, Selection live,
                       Buffer *staging, Arena *scratch, Error *error) {
    if (live.count == 0) {
        return true;
    }
    staging->length = 0;
    batch_serialize(columns, column_count, live, scratch, staging);
    return spool_append(spool, staging->data, staging->length, error);
}

size_t spool_count(Spool *spool) {
    pthread_mutex_lock(&spool->mutex);
    size_t count = spool->entries.count;
    pthread_mutex_unlock(&spool->mutex);
    return count;
}

static MUST_USE const char *read_from_file(Spool *spool, const Entry *entry, Arena *scratch, Error *error) {
    char *bytes = budget_alloc(spool->budget, scratch, entry->length, error);
    TRY(bytes && spill_file_read(spool->file, entry->offset, entry->length, bytes, error));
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
