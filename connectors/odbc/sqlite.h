/* sqlite.h: SQLite through its ODBC driver, which misreports types and silently converts values. So
 * columns are mapped by their declared names, and each value is fetched as an SQL literal, which shows
 * how it is stored and has every digit. */
#pragma once

#include "connectors/odbc/protocol.h"
#include "connectors/sql/builder.h"

/* quote() would stop at a NUL without a word, so such text is made to look like a blob, and is refused. */
#define SQLITE_TEXT_LITERAL "CASE WHEN instr($, char(0)) THEN 'X''00''' ELSE quote($) END"

/* Text in a database that is in UTF-8. */
extern const ColumnForm sqlite_text_form;

/* These are methods of Driver. */
MUST_USE bool sqlite_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables,
                                 Error *error);
MUST_USE bool sqlite_fingerprint(Link *link, Definition *definition, Arena *scratch, Error *error);
MUST_USE bool sqlite_describe(Link *link, Definition *definition, Arena *scratch, Error *error);
MUST_USE bool sqlite_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error);
MUST_USE bool sqlite_survey(Link *link, Survey *survey, Error *error);

/* Our type for a column that was declared so. */
Type sqlite_map_type(const char *declared);

/* A value of a storage class that does not suit the column's type is an error. */
MUST_USE bool sqlite_add_literal(const FetchColumn *column, const char *literal, size_t length,
                                 ColumnBuilder *builder, size_t row, Error *error);

/* For a user's query: adds a column as the driver describes it, and gives the SQL that fetches its literals.
 */
void sqlite_add_query_column(Definition *definition, const char *name, const char *declared);
const char *sqlite_wrap_query(const Fetch *fetch, Arena *arena);

/* Gives a definition that has its columns the table's size and indexes. */
MUST_USE bool sqlite_statistics_add(Link *link, Definition *definition, Arena *scratch, Error *error);
