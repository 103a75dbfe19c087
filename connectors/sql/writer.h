/* writer.h: prints a fragment as a query in its source's dialect. It decides nothing: the judge has
 * already let in only what can be written, and put every condition in one of these shapes:
 *
 *   AND and OR of conditions        column <comparison> column or constant
 *   [NOT] column IS NULL            [NOT] column IN (constants)        [NOT] column LIKE constant */
#pragma once

#include "connectors/sql/remote.h"

const char *writer_write_query(const Plan *fragment, ColumnList outputs, Arena *arena);
