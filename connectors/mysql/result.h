/* result.h: the rows of a prepared statement, which come in binary and so with every digit. */
#pragma once

#include <mysql.h>

#include "connectors/sql/driver.h"

typedef struct MysqlResult MysqlResult;

/* Checks the columns of an executed statement against the fetch, and binds them. Lives in `arena`. */
MUST_USE MysqlResult *mysql_result_open(MYSQL_STMT *statement, const Fetch *fetch, Arena *arena,
                                        Error *error);
MUST_USE bool mysql_result_read(MysqlResult *result, Rows *rows, Error *error);

/* Words the server's or the library's error, and returns false. */
bool mysql_report_error(unsigned number, const char *sqlstate, const char *message, Error *error);
bool mysql_report_statement_error(MYSQL_STMT *statement, Error *error);
