/* extractor.h: takes the subqueries out of one node's expressions. They become joins below the node, and the
 * expressions become references to those joins' columns. A join computes a subquery for rows that a CASE,
 * COALESCE, AND or OR would have spared it, so where that could raise an error, the join gets a guard: a
 * column that says whether the row reaches the subquery. */
#pragma once

#include "engine/execution/context.h"
#include "engine/plan/plan.h"

typedef struct Guard Guard;
typedef struct JoinedSubquery JoinedSubquery;

typedef struct Extractor {
    Query *query;
    Arena *arena;
    const StatementContext *context;
    Error *error;
    Plan **input;       /* what subqueries are joined to */
    Plan **other_input; /* under a full join, the alternative; else NULL */
    Guard *guard;
    ARRAY(JoinedSubquery) joined;
} Extractor;

/* Replaces the expression with one that has no subquery. */
MUST_USE bool extractor_rewrite(Extractor *extractor, const Expression **place);
/* Filters the input by a condition that is not an AND, with a semi or anti join if it can. */
MUST_USE bool extractor_filter(Extractor *extractor, const Expression *term);
