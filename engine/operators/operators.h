/* operators.h: makes the inlets, operators and sinks that pipelines are assembled from. Each lives in
 * the query's arena, and reads the plan node that it is given without changing it. The caller sets
 * their meters. */
#pragma once

#include "engine/execution/pipeline.h"
#include "engine/execution/spool.h"

typedef struct Workshop {
    const Query *query;
    const StatementContext *context;
} Workshop;

/* A sink, and where its rows come out once it is complete. */
typedef struct Breaker {
    Sink *sink;
    Inlet *inlet;
} Breaker;

/* Fills in the request's arena and context. */
Inlet *scan_inlet(Workshop workshop, ScanRequest request);
/* Collects a column of places, which are in `*places` and in order once it is complete. */
Sink *places_sink(Workshop workshop, ColumnId column, const PlaceList **places);
Inlet *values_inlet(Workshop workshop, const ValuesPlan *plan);

/* Keeps rows for any number of inlets, which name the columns by their positions here. */
Sink *keeping_sink(Workshop workshop, ColumnList columns);
Inlet *kept_inlet(Workshop workshop, Sink *keeper, ScanColumnList columns);
/* The same for whichever spool is at that place when the inlet opens. */
Inlet *spool_inlet(Workshop workshop, Spool *const *spool, size_t column_count, ScanColumnList columns);
/* Ends a pipeline that only runs for what its operators note on the way, and gives no rows. */
Sink *empty_sink(Workshop workshop);

Operator *filter_operator(Workshop workshop, ExpressionList conditions, RuntimeFilterList runtime_filters);
Operator *project_operator(Workshop workshop, AssignmentList assignments);
/* These two give only the `passed` columns of their input. The second cuts batches to the context's size. */
Operator *expand_operator(Workshop workshop, const ExpandPlan *plan, Bitset passed);
Operator *chop_operator(Workshop workshop, Bitset passed);

typedef struct RowWindow {
    uint64_t first;
    uint64_t end; /* UINT64_MAX if there is no limit */
} RowWindow;

/* `is_sorted` says that each partition's rows come together, in one task. */
Operator *limit_operator(Workshop workshop, RowWindow window, ColumnList partition, bool is_sorted);

/* Rows of the attempt go through the tally. If they are enough, the first gate opens and the second closes.
 */
typedef struct Fallback {
    Operator *tally;
    Operator attempt_gate;
    Operator fallback_gate;
} Fallback;

Fallback *fallback_create(Workshop workshop, uint64_t sufficient_rows);

Breaker aggregate_breaker(Workshop workshop, const AggregatePlan *plan);
/* Gives the wanted columns, for the first `row_limit` rows of the order, or for all if that is 0. With
 * a limit and keys it has a `bound`, which it tightens. */
Breaker sort_breaker(Workshop workshop, SortKeyList keys, Bitset wanted, uint64_t row_limit, TopBound *bound);
/* NULL unless the window only numbers the rows as they come. */
Operator *numbering_operator(Workshop workshop, const WindowPlan *plan);
/* It may leave out rows that fail the conditions of a filter right above it. */
MUST_USE bool window_breaker(Workshop workshop, const WindowPlan *plan, Bitset passed,
                             ExpressionList conditions_above, Breaker *breaker, Error *error);
