/* overload.h: choosing among the functions or operators of one name, by the steps that the PostgreSQL
 * manual lists under "Type Conversion". */
#pragma once

#include "planner/bind/binder.h"

/* The type that a function takes at a position, which may be past its last if it is variadic. */
TypeId overload_argument_type(const Function *function, size_t index);

/* The overload that takes exactly these types, or NULL. An operator with one untyped operand is tried
 * as though that had the type of the other. */
const Function *overload_find_exact(FunctionList overloads, LocatedList arguments, bool is_operator);
/* The overloads that fit best with implicit casts: none if none fits, several if there is no telling. */
FunctionList overload_find_best(Arena *arena, FunctionList overloads, LocatedList arguments);
