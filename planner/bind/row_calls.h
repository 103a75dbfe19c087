/* row_calls.h: the calls that do not turn one row into one value: aggregates, window functions, GROUPING()
 * and functions that return sets. A plan node of its own computes each, so binding one adds it to the Level
 * of its query, and gives the column that will hold its result. */
#pragma once

#include "planner/bind/scalar.h"

/* aggregate.c */

/* A call whose name aggregate_find knows, with or without OVER. It binds the arguments too. */
MUST_USE FormBinder bind_aggregate_call;

/* grouping_sets.c */

MUST_USE FormBinder bind_grouping_call;

/* set_call.c */

/* `call` is the finished EXPRESSION_CALL of a function that has SetMethods, and `since` is the binder's
 * clock from before its arguments were bound. */
MUST_USE const Expression *bind_set_call(const Scope *scope, const Syntax *syntax, const Expression *call,
                                         size_t since, Error *error);
/* For a construct that evaluates its parts only on demand, such as "CASE": fails if a set-returning call
 * was bound since the clock read `since`. */
MUST_USE bool set_calls_refuse(const Scope *scope, size_t since, const char *construct, Error *error);
