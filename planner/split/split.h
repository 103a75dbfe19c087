/* split.h: cuts out of an optimized plan the subtrees that their sources compute exactly, and leaves
 * a scan of a fragment in the place of each. What stays local above a fragment records why. */
#pragma once

#include "engine/execution/context.h"
#include "engine/plan/plan.h"

/* Without `pushdown`, fragments are bare column lists. */
MUST_USE bool split_query(Query *query, const StatementContext *context, bool pushdown, Error *error);
