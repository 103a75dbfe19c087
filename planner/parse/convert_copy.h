/* convert_copy.h: the converter's part for COPY. */
#pragma once

#include "planner/parse/convert.h"
#include "planner/parse/copy.h"

MUST_USE const CopyStatement *convert_copy(Converter *converter, const PgQuery__CopyStmt *node, Error *error);
