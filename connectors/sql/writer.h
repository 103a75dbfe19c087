/* writer.h: prints a fragment as one query in its source's dialect. The same code judges whether an
 * operator can be sent at all, so whatever the split was allowed to put in a fragment can be written. */
#pragma once

#include "connectors/sql/remote.h"

typedef struct WrittenQuery {
    const char *refusal; /* NULL, or why it cannot be written; then the rest is unset */
    Fetch fetch;
    bool is_ordered; /* the order of its rows is part of the answer */
    /* For each hint, whether the query applies it. */
    const bool *uses_hint;
} WrittenQuery;

/* Column i of the result is `outputs.items[i]`. The `hints` are conditions on the fragment's columns whose
 * failing rows nobody needs. Each is applied as deep in the query as is valid, and only as far as the
 * source can be trusted to keep all the rows that pass it. `query` is only read, and all that is made
 * lives in `arena`, so any thread may call this. */
WrittenQuery writer_write_fragment(const Query *query, const Plan *fragment, ColumnList outputs,
                                   ExpressionList hints, Arena *arena);

/* The same for a plan that reads no table: its leaves are PLAN_VALUES. */
WrittenQuery writer_write_constant_plan(const Query *query, const Dialect *dialect, const Plan *plan,
                                        ColumnList outputs, Arena *arena);

const char *writer_write_query(const Plan *fragment, ColumnList outputs, Arena *arena);
