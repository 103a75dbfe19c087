/* explain.h: a prepared query as lines of text, in PostgreSQL's indented style. */
#pragma once

#include "engine/execution/execution.h"

typedef struct ExplainStyle {
    bool has_estimates;
    bool has_times;
} ExplainStyle;

/* One string per row of EXPLAIN's result, in `arena`. With an `execution`, which must have finished,
 * each node also says what it did; pass NULL for a plain EXPLAIN. The caller adds any lines about
 * the statement as a whole, such as its planning and execution times. */
StringList explain_query(const Query *query, const Execution *execution, ExplainStyle style,
                         const Environment *environment, Arena *arena);
