/* explain.h: the EXPLAIN statement: its options, and the lines around the planner's. */
#pragma once

#include "proxy/session/utility.h"

#define EXPLAIN_COLUMN "QUERY PLAN"

typedef struct Explain {
    bool is_analyze;
    bool has_costs;
    bool has_timing;
    bool has_summary;
    int64_t planning_nanoseconds;
    int64_t execution_start;
    int64_t execution_nanoseconds;
} Explain;

MUST_USE bool explain_read_options(const ExplainStatement *statement, Arena *arena, Explain *explain,
                                   Error *error);
/* `execution` is NULL, or has finished. */
TextRows explain_rows(const Explain *explain, const Query *query, const Execution *execution,
                      const Environment *environment, Arena *arena);
