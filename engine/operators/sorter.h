/* sorter.h: orders the rows of a store, as jobs that may run side by side. It is a sample sort: some
 * rows, sorted first, cut the order into buckets; all rows are then dealt into those, and each bucket
 * is sorted alone, in the cache, with nothing left to merge. Equal rows keep their order. */
#pragma once

#include "engine/execution/context.h"
#include "engine/operators/sort_keys.h"

typedef struct SortOrder {
    SortKeyList keys;   /* the first fields of the rows */
    uint64_t row_limit; /* only so many rows will be asked for; 0 for all */
    bool wants_marks;
    size_t leading_count; /* for those */
} SortOrder;

typedef struct Sorter Sorter;

Sorter *sorter_create(Arena *arena, const RowStore *store, SortOrder order, Budget *budget,
                      const Cancel *cancel);
/* As the methods of a sink with these names. */
MUST_USE bool sorter_plan_phase(Sorter *sorter, size_t phase, size_t *job_count, Error *error);
MUST_USE bool sorter_run_job(Sorter *sorter, size_t phase, size_t job, Arena *scratch, Error *error);
/* Instead of those: all the jobs, on this thread. */
MUST_USE bool sorter_run(Sorter *sorter, Error *error);

/* About what sorting takes for each row, apart from a copy of those keys that are strings. */
size_t sorter_bytes_per_row(const SortCoding *coding);

/* Afterwards: `count` rows, at most BATCH_ROWS, from a place in the order. */
RowRefs sorter_rows(const Sorter *sorter, size_t first, size_t count, Arena *scratch);
/* The row at a place in the order; and those at several, one for each live row. */
char *sorter_row(const Sorter *sorter, size_t position);
RowRefs sorter_find(const Sorter *sorter, const uint32_t *positions, Selection live, Arena *scratch);
/* A SortMark for each of `count` rows. The first of all has MARK_LEADING_KEY. */
const uint8_t *sorter_marks(const Sorter *sorter, size_t first, size_t count, Arena *scratch);
