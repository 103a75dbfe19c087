/* bound_query.h: a bound query that outlives its statement, with all that binding it depended on. It never
 * changes, and is a counted reference. */
#pragma once

#include "planner/planner.h"

typedef struct BoundQuery BoundQuery;

/* Binds as planner_bind does. If the result may serve other statements, also sets `bound`, held by `arena`.
 * The syntax must outlive it. */
MUST_USE Query *bound_query_create(const SyntaxQuery *syntax, const BindRequest *request, Arena *arena,
                                   BoundQuery **bound, Error *error);
/* Whether binding would give the same, unless a table has changed. Never blocks. */
bool bound_query_suits(const BoundQuery *bound, const SyntaxQuery *syntax, const BindRequest *request);
/* For a request that it suits: a query in `arena`, which holds `bound`; or NULL if a table has changed. */
MUST_USE bool bound_query_reuse(const BoundQuery *bound, const BindRequest *request, Arena *arena,
                                Query **query, Error *error);

size_t bound_query_bytes(const BoundQuery *bound);
BoundQuery *bound_query_retain(BoundQuery *bound);
/* Accepts NULL. */
void bound_query_release(BoundQuery *bound);
/* Keeps it alive until `holder` is destroyed. */
void bound_query_hold(BoundQuery *bound, Arena *holder);
