/* split.h: cuts out of an optimized plan the subtrees that their sources compute exactly and more cheaply,
 * and leaves a scan of a fragment in the place of each. What stays local above a fragment records why. */
#pragma once

#include "planner/optimize/estimate.h"

MUST_USE bool split_query(Query *query, Pushdown pushdown, Error *error);
