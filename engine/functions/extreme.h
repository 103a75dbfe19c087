/* extreme.h: GREATEST and LEAST. They are forms of the grammar, which no function call can name, so
 * they are not in the registry. The arguments and the result all have one type, which the caller
 * gives to the call. Nulls are skipped, and the first of several equal values wins. */
#pragma once

#include "engine/functions/function.h"

extern const Function greatest_function, least_function;
