/* taker.h: takes a query's rows as a client would get them, as text. It aborts on any that is not UTF-8. */
#pragma once

#include "engine/execution/execution.h"

typedef struct Outcome {
    bool is_too_long; /* it was stopped, for its rows or its time */
    size_t row_count;
    StringList names;  /* of the columns; empty unless the query was bound */
    StringList sample; /* one row, with NULL for a null; empty if there were none */
    Error error;       /* with no message unless it failed */
} Outcome;

typedef struct Taker Taker;

/* It lives in the query's arena, and fills `outcome` from `arena`. */
Taker *taker_create(const Query *query, const StatementContext *context, Outcome *outcome, Arena *arena);
/* Starts the execution, and waits for its end. */
void taker_run(Taker *taker, Execution *execution);

/* `cancel` is the query's Cancel. */
void taker_cut_short(void *cancel);
