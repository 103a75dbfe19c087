#include "base/spill_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct SpillFile {
    const char *directory;
    pthread_mutex_t mutex; /* over the making of the file, and its length */
    int descriptor;        /* -1 until the first append */
    size_t length;
};

static void close_file(void *resource) {
    SpillFile *file = resource;
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    pthread_mutex_destroy(&file->mutex);
}

SpillFile *spill_file_create(Arena *owner, const char *directory) {
    SpillFile *file = NEW(owner, SpillFile);
    *file = (SpillFile){.directory = directory, .descriptor = -1};
    pthread_mutex_init(&file->mutex, NULL);
    arena_add_cleanup(owner, close_file, file);
    return file;
}

static MUST_USE bool open_file(SpillFile *file, Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/spill-XXXXXX", file->directory);
    file->descriptor = mkostemp(path, O_CLOEXEC);
    if (file->descriptor < 0) {
        error_set_from_errno(error, "could not create spill file in \"%s\"", file->directory);
        return false;
    }
    unlink(path);
    return true;
}

bool spill_file_append(SpillFile *file, const char *bytes, size_t length, size_t *offset, Error *error) {
    pthread_mutex_lock(&file->mutex);
    bool is_open = file->descriptor >= 0 || open_file(file, error);
    *offset = file->length;
    file->length += length;
    pthread_mutex_unlock(&file->mutex);
    TRY(is_open);

    for (size_t done = 0; done < length;) {
        ssize_t written = pwrite(file->descriptor, bytes + done, length - done, (off_t)(*offset + done));
        if (written < 0 && errno != EINTR) {
            error_set_from_errno(error, "could not write to a spill file");
            spill_file_discard(file, *offset, length);
            return false;
        }
        done += (size_t)GREATER(written, 0);
    }
    return true;
}

bool spill_file_read(const SpillFile *file, size_t offset, size_t length, char *bytes, Error *error) {
    for (size_t done = 0; done < length;) {
        errno = EIO;
        ssize_t got = pread(file->descriptor, bytes + done, length - done, (off_t)(offset + done));
        if (got <= 0 && errno != EINTR) {
            error_set_from_errno(error, "could not read from a spill file");
            return false;
        }
        done += (size_t)GREATER(got, 0);
    }
    return true;
}

/* Where the file system cannot do this, the room comes back when the file is closed. */
void spill_file_discard(SpillFile *file, size_t offset, size_t length) {
    fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)length);
}
