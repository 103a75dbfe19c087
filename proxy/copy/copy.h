/* copy.h: COPY between a client and a query. COPY TO is its query, with rows that the receiver lays out in
 * another way. COPY FROM is an INSERT from a table whose rows the client sends. Either way a portal binds
 * it here, tells the receiver that it begins, and runs it to its end like any other query. */
#pragma once

#include "planner/parse/copy.h"
#include "planner/planner.h"
#include "proxy/session/receiver.h"

/* Fills in `shape`, which gets a `copy` and a field for each column that is copied, but no `has_rows`. That
 * lives in `arena`, and the query in `query_arena`, which may be destroyed sooner. */
MUST_USE Query *copy_bind(const CopyStatement *statement, const BindRequest *request, Arena *arena,
                          Arena *query_arena, ResultShape *shape, Error *error);
