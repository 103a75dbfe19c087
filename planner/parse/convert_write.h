/* convert_write.h: from libpg_query's tree to the statements of write.h. */
#pragma once

#include "planner/parse/convert.h"
#include "planner/parse/write.h"

/* Whether the statement is one of them, as SELECT INTO is too. */
bool convert_is_write(const PgQuery__Node *node);
MUST_USE const WriteStatement *convert_write(Converter *converter, const PgQuery__Node *node, Error *error);
