/* schema.h: what a MySQL or MariaDB server holds, from its information schema. Its databases are our
 * schemas. */
#pragma once

#include "connectors/sql/driver.h"

/* The servers differ in the collation that compares text as we do. */
typedef enum Flavor {
    FLAVOR_MARIADB,
    FLAVOR_MYSQL,
    FLAVOR_OLD_MYSQL, /* before 8.0.17, it has none */
    FLAVOR_COUNT,
} Flavor;

/* Of a server that gives that version, such as "8.0.36". */
Flavor mysql_schema_flavor(const char *version);

/* Follows the name of a schema. */
#define IS_SHOWN " NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')"

/* What to select from information_schema.columns to learn a type. */
#define MYSQL_TYPE_FIELDS                                                      \
    "CAST(data_type AS CHAR), CAST(column_type AS CHAR),"                      \
    " CAST(COALESCE(character_maximum_length, numeric_precision, 0) AS CHAR)," \
    " CAST(COALESCE(numeric_scale, 0) AS CHAR), CAST(COALESCE(character_set_name, '') AS CHAR)"
enum {
    MYSQL_TYPE_FIELD_COUNT = 5
};

/* Our type for a column with those fields. If we have none, sets `*unreadable_type` to a copy of the source's
 * name for it. */
Type mysql_schema_map_type(const char *const *column, Arena *arena, const char **unreadable_type);

MUST_USE bool mysql_schema_list(Link *link, Arena *arena, StringList *schemas, Error *error);
MUST_USE bool mysql_schema_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables,
                                       Error *error);
MUST_USE bool mysql_schema_fingerprint(Link *link, DefinitionList definitions, Arena *scratch, Error *error);
MUST_USE bool mysql_schema_describe(Link *link, Flavor flavor, Definition *definition, Arena *scratch,
                                    Error *error);
