/* pretty.h: the "pretty" form of an expression's text. The catalogs keep expressions as PostgreSQL prints
 * them plainly, with parentheses around every operation. The pretty form has only those that PostgreSQL's
 * has. */
#pragma once

#include "base/buffer.h"

/* Turns "((a > (0)::numeric) AND (b < 1))" into "a > 0::numeric AND b < 1". */
void pretty_write(const char *expression, Buffer *output);
