/* See inventory.c. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "proxy/backup/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/lookup.h"
#include "catalog/data_folder.h"
#include "proxy/backup/inventory.h"

#define SQLSTATE_DUPLICATE_FILE "58P02"
/* The root of a file system that is otherwise empty has it. */
#define LOST_AND_FOUND "lost+found"

enum {
    CHUNK_BYTES = MEBIBYTE
};

struct Draft {
    const char *folder;
    const char *marker;
    int descriptor; /* open for its lock */
    const Cancel *cancel;
    bool is_new;
    bool is_unfinished;
    char *chunk;
    Arena *scratch;
};

/* The whole folder. */

typedef bool EntryAction(const FTSENT *entry);

/* Acts on all that the folder holds but its marker, and on each folder after its contents. */
static MUST_USE bool for_each_entry(const Draft *draft, const Cancel *cancel, EntryAction *act,
                                    const char *verb, Error *error) {
    FTS *walk = fts_open((char *[]){(char *)draft->folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    FTSENT *entry = NULL;
    bool is_well = walk != NULL;
    while (is_well && (entry = fts_read(walk)) != NULL) {
        if (entry->fts_level == 1 &&
            (strcmp(entry->fts_name, LOST_AND_FOUND) == 0 || strcmp(entry->fts_name, INCOMPLETE_FILE) == 0)) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_level > 0 && entry->fts_info != FTS_D) {
            is_well = (cancel == NULL || !cancel_is_requested(cancel)) && act(entry);
        }
    }
    is_well = is_well && errno == 0;
    if (!is_well) {
        error_set_from_errno(error, "could not %s \"%s\"", verb,
                             entry != NULL ? entry->fts_path : draft->folder);
    }
    if (walk != NULL) {
        fts_close(walk);
    }
    return (cancel == NULL || cancel_check(cancel, error)) && is_well;
}

static bool remove_entry(const FTSENT *entry) {
    return remove(entry->fts_path) == 0;
}

static bool sync_entry(const FTSENT *entry) {
    int descriptor = open(entry->fts_path, O_RDONLY | O_CLOEXEC);
    TRY(descriptor >= 0);
    bool is_synced = fsync(descriptor) == 0;
    close(descriptor);
    return is_synced;
}

static void close_draft(void *resource) {
    const Draft *draft = resource;
    Error error;
    if (draft->is_unfinished && !for_each_entry(draft, NULL, remove_entry, "remove", &error)) {
        log_warning("an incomplete copy stays: %s", error.message);
    } else if (draft->is_unfinished) {
        unlink(draft->marker);
        if (draft->is_new) {
            rmdir(draft->folder);
        }
    }
    close(draft->descriptor);
}

static MUST_USE bool check_empty(const char *path, Arena *scratch, Error *error) {
    StringList names;
    TRY(lookup_names(path, scratch, &names, error));
    FOR_EACH (name, names) {
        if (strcmp(name, LOST_AND_FOUND) != 0) {
            FAIL(error, SQLSTATE_DUPLICATE_FILE, "directory \"%s\" exists but is not empty", path);
        }
    }
    return true;
}

static MUST_USE bool write_note(const char *path, const char *text, Error *error) {
    return file_write_private(path, text, strlen(text), error) && file_sync_name(path, error);
}

Draft *draft_begin(const char *path, const Cancel *cancel, Arena *owner, Error *error) {
    Draft *draft = NEW(owner, Draft);
    *draft = (Draft){.folder = arena_format(owner, "%s/", path),
                     .marker = arena_format(owner, "%s/" INCOMPLETE_FILE, path),
                     .cancel = cancel,
                     .is_new = access(path, F_OK) != 0 && errno == ENOENT,
                     .chunk = arena_alloc_raw(owner, CHUNK_BYTES),
                     .scratch = arena_create_child(owner)};
    TRY(file_make_folders(path, error));
    draft->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (draft->descriptor < 0) {
        error_set_from_errno(error, "could not open directory \"%s\"", path);
        return NULL;
    }
    arena_add_cleanup(owner, close_draft, draft);
    if (flock(draft->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        FAIL(error, SQLSTATE_OBJECT_IN_USE, "directory \"%s\" is in use by Headgate", path);
    }
    TRY(data_folder_check_finished(draft->descriptor, path, error) &&
        check_empty(path, draft->scratch, error));
    draft->is_unfinished = true;
    if (fchmod(draft->descriptor, S_IRWXU) != 0) {
        error_set_from_errno(error, "could not change permissions of directory \"%s\"", path);
        return NULL;
    }
    return write_note(draft->marker, "This copy has not been finished.\n", error) ? draft : NULL;
}

const char *draft_folder(const Draft *draft) {
    return draft->folder;
}

bool draft_mark_standby(const Draft *draft, Error *error) {
    return write_note(arena_format(draft->scratch, "%s" STANDBY_FILE, draft->folder),
                      "Remove this file, and restart, once the original server has stopped for good.\n",
                      error);
}

bool draft_finish(Draft *draft, Error *error) {
    TRY(for_each_entry(draft, draft->cancel, sync_entry, "fsync", error) &&
        file_sync_name(draft->marker, error));
    if (unlink(draft->marker) != 0) {
        error_set_from_errno(error, "could not remove file \"%s\"", draft->marker);
        return false;
    }
    /* Without its marker, it must not be emptied: a crash would leave a part of it. */
    draft->is_unfinished = false;
    return file_sync_name(draft->marker, error);
}

/* One file. */

typedef struct OpenFile {
    const char *path;
    int descriptor;
} OpenFile;

static void close_file(void *file) {
    close(((OpenFile *)file)->descriptor);
}

static MUST_USE bool fail_on(const char *path, const char *verb, Error *error) {
    error_set_from_errno(error, "could not %s file \"%s\"", verb, path);
    return false;
}

static MUST_USE const OpenFile *open_file(const char *path, int flags, Arena *owner, Error *error) {
    OpenFile *file = NEW(owner, OpenFile);
    *file = (OpenFile){path, open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR)};
    TRY(file->descriptor >= 0 || fail_on(path, "open", error));
    arena_add_cleanup(owner, close_file, file);
    return file;
}

/* Reads no further than the size that the file has at first, since a log may grow for ever. */
static MUST_USE bool read_through(const Draft *draft, const OpenFile *source, const OpenFile *copy,
                                  FileFacts *facts, Error *error) {
    struct stat status;
    TRY(fstat(source->descriptor, &status) == 0 || fail_on(source->path, "stat", error));
    if (facts->modified_at == 0) {
        facts->modified_at = status.st_mtim.tv_sec * NANOSECONDS_PER_SECOND + status.st_mtim.tv_nsec;
    }
    SHA256_CTX state;
    SHA256_Init(&state);
    facts->bytes = 0;
    for (ssize_t length = 1; length > 0; facts->bytes += (uint64_t)length) {
        TRY(cancel_check(draft->cancel, error));
        length = read(source->descriptor, draft->chunk,
                      LESSER((uint64_t)status.st_size - facts->bytes, (uint64_t)CHUNK_BYTES));
        TRY(length >= 0 || fail_on(source->path, "read", error));
        SHA256_Update(&state, draft->chunk, (size_t)length);
        TRY(copy == NULL || file_write_all(copy->descriptor, draft->chunk, (size_t)length) ||
            fail_on(copy->path, "write", error));
    }
    inventory_format_checksum(state, facts->checksum);
    return true;
}

static MUST_USE bool copy_file(const Draft *draft, const char *from, FileFacts *facts, Error *error) {
    Arena *scratch = draft->scratch;
    struct stat status;
    if (stat(from, &status) == 0 && !S_ISREG(status.st_mode)) {
        FAIL(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a regular file", from);
    }
    const OpenFile *source = open_file(from, O_RDONLY, scratch, error);
    TRY(source);
    const char *path = arena_format(scratch, "%s%s", draft->folder, facts->name);
    TRY(file_make_folders(dirname(arena_copy_string(scratch, path)), error));
    const OpenFile *copy = open_file(path, O_WRONLY | O_CREAT | O_EXCL, scratch, error);
    TRY(copy != NULL && read_through(draft, source, copy, facts, error));
    struct timespec time = {facts->modified_at / NANOSECONDS_PER_SECOND,
                            facts->modified_at % NANOSECONDS_PER_SECOND};
    TRY(futimens(copy->descriptor, (struct timespec[]){time, time}) == 0 ||
        fail_on(path, "set the time of", error));
    /* The disk works while the next files are read; draft_finish waits for it. */
    sync_file_range(copy->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

bool draft_copy(Draft *draft, const char *source, FileFacts *facts, Error *error) {
    bool is_copied = copy_file(draft, source, facts, error);
    arena_reset(draft->scratch);
    return is_copied;
}

bool draft_examine(Draft *draft, FileFacts *facts, Error *error) {
    const char *path = arena_format(draft->scratch, "%s%s", draft->folder, facts->name);
    const OpenFile *file = open_file(path, O_RDONLY, draft->scratch, error);
    bool is_read = file != NULL && read_through(draft, file, NULL, facts, error);
    arena_reset(draft->scratch);
    return is_read;
}
