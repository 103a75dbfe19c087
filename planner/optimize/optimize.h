/* optimize.h: rewrites a bound query, in place, into one that the engine can run, and run fast.
 * Afterwards there are no parameters, subqueries, lateral joins or DISTINCT aggregates, scans list
 * only the columns that are used, and every node has its row estimate. */
#pragma once

#include "engine/execution/context.h"
#include "planner/optimize/estimate.h"

typedef struct OptimizeOptions {
    const Value *parameters; /* one for each of the query's, of its type */
    bool required_only;      /* skip the rules that only make it faster; tests compare the two */
    Pushdown pushdown;
} OptimizeOptions;

MUST_USE bool optimize_query(Query *query, const StatementContext *context, OptimizeOptions options,
                             Error *error);
