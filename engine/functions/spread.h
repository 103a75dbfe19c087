/* spread.h: f(a, VARIADIC list), which passes the elements of an array as so many arguments. No call can
 * name this function, so it is not in the registry. */
#pragma once

#include "engine/functions/function.h"

/* Takes the name of a variadic function as a constant, that function's fixed arguments, and the array. The
 * caller gives the call its type. */
extern const Function spread_function;
