/* routine.h: functions written in SQL. A call is replaced by the function's body, which is bound like a
 * view: with its owner's rights and the search path that it was created under. The arguments' expressions
 * stand where the body names its parameters. */
#pragma once

#include "planner/bind/overload.h"
#include "planner/bind/relation.h"

/* In an expression. One that returns a set gives the call of a built-in function that does. */
MUST_USE const Expression *routine_bind_call(const Scope *scope, const Syntax *call,
                                             const Candidate *candidate, Arguments arguments, Error *error);
/* For a row filter or a mask, whose readers need no right to the function. */
MUST_USE const Expression *routine_bind_policy(Binder *binder, const Object *function, LocatedList values,
                                               Error *error);
/* In FROM. `is_found` tells whether it is the call of a routine that returns a set. A lone column with no
 * name of its own takes `alias`, if that is not NULL. */
MUST_USE bool routine_bind_table(const Scope *scope, const Syntax *call, const char *alias,
                                 Relation *relation, bool *is_found, Error *error);
/* Binds the defaults and the body of a function that is being created, for no arguments in particular. */
MUST_USE bool routine_check(Binder *binder, const SyntaxFunction *function, Relation *result, Error *error);
