/* seen_rows.h: the rows that a recursion's UNION has given, so that it gives none twice. While they fit in
 * memory, a row is judged as it comes. After that they lie on disk, and new rows wait to be judged together,
 * in one pass over the old ones. One thread uses it at a time. */
#pragma once

#include "engine/operators/operators.h"

typedef struct SeenRows SeenRows;

/* It lives in the sink's arena. */
SeenRows *seen_rows_create(const Sink *sink, Workshop workshop, ColumnList columns);
/* Appends those of the rows that are new to `fresh`: now, or by the time of the next seen_rows_settle. */
MUST_USE bool seen_rows_add(SeenRows *seen, const Vector *columns, Selection live, Spool *fresh,
                            Arena *scratch, Error *error);
MUST_USE bool seen_rows_settle(SeenRows *seen, Spool *fresh, Error *error);
