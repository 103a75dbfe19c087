/* arguments.h: the arguments of a call, from how they were written to what the chosen overload takes. */
#pragma once

#include "planner/bind/overload.h"
#include "planner/bind/scope.h"

/* Also checks their number and their names. */
MUST_USE bool arguments_bind(const Scope *scope, const Syntax *call, Arguments *arguments, Error *error);
Arguments arguments_of_call(const Syntax *call, LocatedList values);
/* "text, digits => integer" */
const char *arguments_format(Arena *arena, Arguments arguments);
/* Converts them, and puts them in the order of the parameters. One that is left to its default is NULL. */
MUST_USE bool arguments_convert(Binder *binder, const Candidate *candidate, Arguments arguments,
                                ExpressionList *converted, Error *error);
