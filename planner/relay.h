/* relay.h: a query that one PostgreSQL source answers whole needs no decoding. Where the source would write
 * each value just as we would, the plan is changed to pass its messages on. */
#pragma once

#include "engine/plan/plan.h"

/* For a query that has been split. If this is true, its one result is a bytea that holds a DataRow message
 * of its former results, each in binary or text as `binary_results` says, and in UTF-8. */
bool relay_query(Query *query, const bool *binary_results, const Environment *environment);
