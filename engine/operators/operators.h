/* operators.h: makes the inlets, operators and sinks that pipelines are assembled from. Each lives in
 * the query's arena, and reads the plan node that it is given without changing it. The caller sets
 * their meters. */
#pragma once

#include "engine/execution/pipeline.h"

typedef struct Workshop {
    const Query *query;
    const StatementContext *context;
} Workshop;

/* A sink, and where its rows come out once it is complete. */
typedef struct Breaker {
    Sink *sink;
    Inlet *inlet;
} Breaker;

Inlet *scan_inlet(Workshop workshop, const ScanPlan *plan, RuntimeFilterList runtime_filters);
Inlet *values_inlet(Workshop workshop, const ValuesPlan *plan);

/* Keeps the rows of a shared plan, for any number of inlets. */
Sink *shared_sink(Workshop workshop, const SharedPlan *plan);
Inlet *shared_inlet(Workshop workshop, Sink *shared, const SharedReadPlan *plan);
/* Ends a pipeline that only runs for what its operators note on the way, and gives no rows. */
Sink *empty_sink(Workshop workshop);

Operator *filter_operator(Workshop workshop, ExpressionList conditions, RuntimeFilterList runtime_filters);
Operator *project_operator(Workshop workshop, AssignmentList assignments);

typedef struct RowWindow {
    uint64_t first;
    uint64_t end; /* UINT64_MAX if there is no limit */
} RowWindow;

Operator *limit_operator(Workshop workshop, RowWindow window, ColumnList partition);

Breaker aggregate_breaker(Workshop workshop, const AggregatePlan *plan);
/* Gives the wanted columns, for at least the first `row_limit` rows of the order. */
Breaker sort_breaker(Workshop workshop, SortKeyList keys, Bitset wanted, uint64_t row_limit);
