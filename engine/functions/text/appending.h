/* appending.h: a run of || over text as one call, which copies each part once and not once for every
 * operator after it. No function call can name it, so it is not in the registry. */
#pragma once

#include "engine/functions/function.h"

/* Takes any number of texts, and gives null if one is. */
extern const Function append_all_function;

/* Whether it is a || that casts its arguments to text and joins them. */
bool function_appends_text(const Function *function);
