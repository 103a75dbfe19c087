/* result.h: the rows of a prepared statement, which come in binary and so with every digit. */
#pragma once

#include <mysql.h>

#include "connectors/sql/driver.h"

typedef struct MysqlResult MysqlResult;

/* Adds the columns of a prepared statement's result. */
MUST_USE bool mysql_result_describe(MYSQL_STMT *statement, Definition *definition, Arena *scratch,
                                    Error *error);
/* Checks the columns of an executed statement against the link's fetch, and binds them. Lives in `arena`. */
MUST_USE MysqlResult *mysql_result_open(MYSQL_STMT *statement, const Link *link, Arena *arena, Error *error);
MUST_USE bool mysql_result_read(MysqlResult *result, Rows *rows, Error *error);

/* These word the server's or the library's last error, and return false. */
bool mysql_report_error(MYSQL *connection, Error *error);
bool mysql_report_statement_error(MYSQL_STMT *statement, Error *error);
