/* cursor.h: the result of an ODBC statement, read in the child process. Rows come in blocks, column by
 * column, unless a column may be too long for that. Then they come one by one, and each value in pieces. A
 * driver's word on how long a value can be is only a hint, so no value is ever cut to it. */
#pragma once

#include <sqlext.h>

#include "connectors/odbc/protocol.h"

typedef struct Cursor Cursor;

/* Fails with the driver's diagnostic unless `status` is a success. */
MUST_USE bool odbc_check(SQLRETURN status, SQLSMALLINT handle_type, SQLHANDLE handle, Error *error);
/* `index` counts from 0. */
MUST_USE bool odbc_describe_column(SQLHSTMT statement, size_t index, OdbcColumn *column, Error *error);

/* Checks the columns of an executed statement against the fetch. The statement must be freed before `arena`.
 */
MUST_USE Cursor *cursor_open(SQLHSTMT statement, Product product, const Fetch *fetch, Arena *arena,
                             Error *error);
MUST_USE bool cursor_read(Cursor *cursor, Rows *rows, Error *error);
