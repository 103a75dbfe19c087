/* likeness.h: whether two pieces of a statement are written alike, positions aside. Bound expressions can
 * tell that by themselves, unless they hold a subquery. */
#pragma once

#include "planner/parse/syntax.h"

/* Either may be NULL. */
bool syntax_is_alike(const Syntax *first, const Syntax *second);
