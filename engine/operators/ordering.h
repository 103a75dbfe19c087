/* ordering.h: puts the rows that a sink gets in order, however many there are. Workers collect them in
 * chunks. If all chunks fit the operator's share of memory, one Sorter orders them. If not, each is sorted
 * alone and written as a run, and the runs are merged as the rows are read. */
#pragma once

#include "engine/execution/pipeline.h"
#include "engine/operators/sort_runs.h"

typedef struct Ordering Ordering;
typedef struct OrderingLocal OrderingLocal;

/* For the sink's `open`. It lives in the sink's arena. */
Ordering *ordering_create(const Sink *sink, const RowLayout *layout, SortOrder order,
                          const StatementContext *context);
OrderingLocal *ordering_create_local(Ordering *ordering, Arena *arena);
/* Takes a vector per field. */
MUST_USE bool ordering_add(OrderingLocal *local, const Vector *fields, Selection live, Arena *scratch,
                           Error *error);
/* For an order with a row limit: drops the worker's rows beyond it, if there are enough of those to be worth
 * a sort. Then `last` gets a constant per key, those of the last row kept, in `arena`; and otherwise NULL. */
MUST_USE bool ordering_trim(OrderingLocal *local, Arena *arena, Vector **last, Error *error);

/* As the methods of a sink with these names. */
MUST_USE bool ordering_plan_phase(Ordering *ordering, size_t *job_count, Error *error);
MUST_USE bool ordering_run_job(Ordering *ordering, size_t job, Arena *scratch, Error *error);

typedef struct OrderedRows {
    size_t count;
    const Sorter *sorter; /* or, if they were spilled: */
    Merger *merger;
} OrderedRows;

/* Once no phase is left. */
OrderedRows ordering_result(const Ordering *ordering);
/* Frees the memory and the disk of rows that have been read. */
void ordering_release(Ordering *ordering);
