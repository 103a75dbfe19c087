/* spool.h: batches kept in order for later in the same execution. They stay in memory while the
 * spool is within its share of the budget and its own limit, and go to a nameless temporary file after
 * that. Any number of threads may append and read at once. */
#pragma once

#include "base/budget.h"
#include "base/spill_file.h"
#include "engine/vector/batch.h"

typedef struct Spool Spool;

typedef enum SpoolUse {
    SPOOL_READ_ONCE, /* a queue: reading a batch frees it */
    SPOOL_READ_OFTEN,
} SpoolUse;

/* The spool lives as long as `arena`, in which it allocates nothing more after this call. The file is its
 * alone. */
Spool *spool_create(Arena *arena, SpoolUse use, Budget *budget, size_t memory_limit_bytes, SpillFile *file);
/* Appends one batch, given as batch_serialize wrote it. */
MUST_USE bool spool_append(Spool *spool, const char *bytes, size_t length, Error *error);
/* Appends the live rows, if there are any, by way of the caller's buffer. */
MUST_USE bool spool_append_rows(Spool *spool, const Vector *columns, size_t column_count, Selection live,
                                Buffer *staging, Arena *scratch, Error *error);
/* The batches appended so far. */
size_t spool_count(Spool *spool);
/* Fills `batch` with the one of that number. Its vectors last until `batch->scratch` is reset, which
 * must happen before the spool is destroyed. */
MUST_USE bool spool_read(Spool *spool, size_t number, Batch *batch, Error *error);
