#include "connectors/journal/shelf.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/lookup.h"

enum {
    FILE_BYTES = 512 * KIBIBYTE, /* finding one record takes decompressing all of its file */
    LEAST_FILE_COUNT = 8,        /* within the limit, so that deleting one loses little */
};

struct Shelf {
    const char *folder;
    bool is_indexed;
    _Atomic uint64_t limit_bytes;

    pthread_mutex_t lock; /* guards the rest, which is only for an indexed journal */
    Arena *arena;
    JournalFileList files;
    uint64_t total_bytes;
    uint32_t last_number;
};

/* Listing. */

static int compare_files(const void *left, const void *right) {
    const JournalFile *first = left;
    const JournalFile *second = right;
    return first->number != second->number
               ? (first->number > second->number) - (first->number < second->number)
               : first->day - second->day;
}

static MUST_USE bool read_folder(const Shelf *shelf, Arena *arena, JournalFileList *files, Error *error) {
    *files = (JournalFileList){0};
    StringList names;
    TRY(lookup_names(shelf->folder, arena, &names, error));
    FOR_EACH (name, names) {
        JournalFile file;
        if (journal_file_read_name(name, &file) && (file.number != 0) == shelf->is_indexed) {
            ARRAY_PUSH(arena, files, file);
        }
    }
    if (files->count > 1) {
        qsort(files->items, files->count, sizeof(JournalFile), compare_files);
    }
    return true;
}

/* The folder is listed only this once, so files that were missed would stay out of every answer. */
static MUST_USE bool load_index(Shelf *shelf, Error *error) {
    TRY(read_folder(shelf, shelf->arena, &shelf->files, error));
    Arena *scratch = arena_create();
    for (size_t at = 0; at < shelf->files.count; at++) {
        JournalFile *file = &shelf->files.items[at];
        journal_file_inspect(shelf->folder, file, scratch);
        shelf->total_bytes += file->bytes;
        shelf->last_number = file->number;
        arena_reset(scratch);
    }
    arena_destroy(scratch);
    return true;
}

Shelf *shelf_open(const char *folder, bool is_indexed, Arena *owner, Error *error) {
    Shelf *shelf = NEW(owner, Shelf);
    *shelf = (Shelf){.folder = folder,
                     .is_indexed = is_indexed,
                     .limit_bytes = UINT64_MAX,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .arena = arena_create_child(owner)};
    TRY(!is_indexed || load_index(shelf, error));
    return shelf;
}

bool shelf_list(Shelf *shelf, Arena *arena, JournalFileList *files, Error *error) {
    if (!shelf->is_indexed) {
        return read_folder(shelf, arena, files, error);
    }
    *files = (JournalFileList){0};
    pthread_mutex_lock(&shelf->lock);
    ARRAY_EXTEND(arena, files, shelf->files);
    pthread_mutex_unlock(&shelf->lock);
    return true;
}

/* Deleting. */

static void delete_file(const Shelf *shelf, const JournalFile *file) {
    Arena *scratch = arena_create();
    const char *path = journal_file_path(shelf->folder, file, scratch);
    if (unlink(path) != 0 && errno != ENOENT) {
        Error error;
        error_set_from_errno(&error, "could not delete file \"%s\"", path);
        log_error("%s", error.message);
    }
    arena_destroy(scratch);
}

/* Under the lock. Deletes the files from before `day`, and the oldest of the rest while there is too much. */
static void trim_index(Shelf *shelf, int32_t day, uint64_t incoming_bytes) {
    size_t kept = 0;
    FOR_EACH (file, shelf->files) {
        if (file.day < day || shelf->total_bytes + incoming_bytes > shelf->limit_bytes) {
            delete_file(shelf, &file);
            shelf->total_bytes -= file.bytes;
        } else {
            shelf->files.items[kept++] = file;
        }
    }
    shelf->files.count = kept;
}

void shelf_delete_before(Shelf *shelf, int32_t day) {
    if (shelf->is_indexed) {
        pthread_mutex_lock(&shelf->lock);
        trim_index(shelf, day, 0);
        pthread_mutex_unlock(&shelf->lock);
        return;
    }
    Arena *scratch = arena_create();
    JournalFileList files;
    Error error;
    if (!read_folder(shelf, scratch, &files, &error)) {
        log_error("%s", error.message);
    }
    FOR_EACH (file, files) {
        if (file.day < day) {
            delete_file(shelf, &file);
        }
    }
    arena_destroy(scratch);
}

void shelf_set_limit(Shelf *shelf, uint64_t bytes) {
    pthread_mutex_lock(&shelf->lock);
    shelf->limit_bytes = bytes;
    trim_index(shelf, INT32_MIN, 0);
    pthread_mutex_unlock(&shelf->lock);
}

/* Writing. */

size_t shelf_file_bytes(Shelf *shelf) {
    return LESSER(shelf->limit_bytes / LEAST_FILE_COUNT, (uint64_t)FILE_BYTES);
}

JournalFile shelf_make_room(Shelf *shelf, int32_t day, size_t length, Summary summary) {
    JournalFile file = {.day = day, .summary = summary};
    if (!shelf->is_indexed) {
        return file;
    }
    pthread_mutex_lock(&shelf->lock);
    size_t framing =
        sizeof(BlockHeader) + sizeof(BlockTrailer) + length / 128 + KIBIBYTE; /* with Zstandard's */
    if (shelf->total_bytes + length + framing > shelf->limit_bytes) {
        trim_index(shelf, INT32_MIN, length + framing);
    }
    const JournalFile *newest = shelf->files.count > 0 ? &shelf->files.items[shelf->files.count - 1] : NULL;
    if (newest != NULL && newest->day == day && newest->bytes < shelf_file_bytes(shelf) &&
        newest->summary.latest != SUMMARY_UNKNOWN.latest) {
        file.number = newest->number;
        file.summary = (Summary){LESSER(summary.earliest, newest->summary.earliest),
                                 GREATER(summary.latest, newest->summary.latest),
                                 summary.parties | newest->summary.parties};
    } else {
        file.number = shelf->last_number + 1;
    }
    pthread_mutex_unlock(&shelf->lock);
    return file;
}

void shelf_note(Shelf *shelf, JournalFile file) {
    if (!shelf->is_indexed) {
        return;
    }
    pthread_mutex_lock(&shelf->lock);
    size_t count = shelf->files.count;
    if (count > 0 && shelf->files.items[count - 1].number == file.number) {
        shelf->total_bytes -= shelf->files.items[count - 1].bytes;
        shelf->files.items[count - 1] = file;
    } else {
        ARRAY_PUSH(shelf->arena, &shelf->files, file);
    }
    shelf->total_bytes += file.bytes;
    shelf->last_number = file.number;
    pthread_mutex_unlock(&shelf->lock);
}
