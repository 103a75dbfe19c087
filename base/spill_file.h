/* spill_file.h: room on disk for what does not fit in memory. The file is made by the first append and has no
 * name, so nothing is left behind however the process ends. Thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* If all lengths are multiples of this, discarding a piece gives back all of its room. */
enum {
    SPILL_PAGE_BYTES = 4096
};

typedef struct SpillFile SpillFile;

SpillFile *spill_file_create(Arena *owner, const char *directory);
MUST_USE bool spill_file_append(SpillFile *file, const char *bytes, size_t length, size_t *offset,
                                Error *error);
MUST_USE bool spill_file_read(const SpillFile *file, size_t offset, size_t length, char *bytes, Error *error);
/* For a piece that will never be read again. */
void spill_file_discard(SpillFile *file, size_t offset, size_t length);
