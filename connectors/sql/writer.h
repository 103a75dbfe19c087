/* writer.h: prints a fragment as one query in its source's dialect. The same code judges whether an
 * operator can be sent at all, so whatever the split was allowed to put in a fragment can be written. */
#pragma once

#include "connectors/sql/remote.h"

typedef struct WrittenQuery {
    const char *refusal; /* NULL, or why it cannot be written; then the rest is unset */
    Fetch fetch;
    bool is_ordered; /* the order of its rows is part of the answer */
    RuleSet used_rules;
} WrittenQuery;

/* Column i of the result is `outputs.items[i]`. `slice` is NULL, or one more condition for the first table,
 * as a form about its alias. `query` is only read, and all that is made lives in `arena`, so any thread
 * may call this. */
WrittenQuery writer_write_fragment(const Query *query, const Plan *fragment, ColumnList outputs,
                                   const char *slice, Arena *arena);

/* NULL if it reads no table. */
const Plan *fragment_first_scan(const Plan *fragment);
