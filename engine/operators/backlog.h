/* backlog.h: rows that are set aside in memory, to be taken up again in buckets, each few enough for
 * the cache. A batch gives every bucket only a few rows, so rows are staged until there are tens of
 * thousands, and then sorted by bucket into a chunk of narrow columns. One thread adds rows. Once they are
 * sealed, any number may read them, and a bucket gives its rows in the order in which they came. */
#pragma once

#include "base/budget.h"
#include "engine/vector/vector.h"

enum {
    BUCKET_BITS = 8,
    BUCKET_COUNT = 1 << BUCKET_BITS,
};

/* Lists the places 0 to `count` - 1 by their buckets, and otherwise in order. `starts` gets where each bucket
 * starts in the list, and where the last one ends. */
void buckets_sort(const uint8_t *buckets, size_t count, uint32_t *starts, uint32_t *order);

typedef struct Backlog Backlog;

Backlog *backlog_create(Arena *arena, size_t column_count, Budget *budget);
/* Takes the live rows, from a vector per column, with a bucket for each, one after another. */
MUST_USE bool backlog_add(Backlog *backlog, const Vector *columns, const uint8_t *buckets, Selection live,
                          Arena *scratch, Error *error);
/* Makes the rows so far readable. */
MUST_USE bool backlog_seal(Backlog *backlog, Error *error);

/* With only its buckets set, it is at their start. */
typedef struct BacklogCursor {
    size_t first_bucket;
    size_t end_bucket;
    size_t chunk;
    size_t rows_taken; /* from that chunk */
} BacklogCursor;

/* Fills a flat vector per column with the next batch, and returns its count of rows: 0 at the end. */
size_t backlog_read(const Backlog *backlog, BacklogCursor *cursor, Vector *columns, Arena *scratch);
