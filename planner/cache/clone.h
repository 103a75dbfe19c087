/* clone.h: copies a bound query, since the stages after binding change theirs in place. The copy shares with
 * the original only what nothing changes: names, constants, types and functions. */
#pragma once

#include "planner/bind/footprint.h"

/* Each table that the footprint found gives way to the one at its place in `tables`. NULL if the query scans
 * any other. The original is only read, so any number of threads may copy it at once. */
Query *query_clone(const Query *query, const Footprint *footprint, const Table *const *tables, Arena *arena);
