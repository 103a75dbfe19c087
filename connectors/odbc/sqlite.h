/* sqlite.h: SQLite through its ODBC driver, which misreports types and silently converts values. So
 * columns are mapped by their declared names, and each value is fetched as an SQL literal, which shows
 * how it is stored and has every digit. */
#pragma once

#include "connectors/odbc/protocol.h"

/* These three are methods of Driver. */
MUST_USE bool sqlite_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables,
                                 Error *error);
MUST_USE bool sqlite_fingerprint(Link *link, Definition *definition, Arena *scratch, Error *error);
MUST_USE bool sqlite_describe(Link *link, Definition *definition, Arena *scratch, Error *error);

/* A value of a storage class that does not suit the column's type is an error. */
MUST_USE bool sqlite_read_literal(const FetchColumn *column, const char *literal, size_t length, Arena *arena,
                                  Value *value, Error *error);
