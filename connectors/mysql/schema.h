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

MUST_USE bool mysql_schema_list(Link *link, Arena *arena, StringList *schemas, Error *error);
MUST_USE bool mysql_schema_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables,
                                       Error *error);
MUST_USE bool mysql_schema_fingerprint(Link *link, Definition *definition, Arena *scratch, Error *error);
MUST_USE bool mysql_schema_describe(Link *link, Flavor flavor, Definition *definition, Arena *scratch,
                                    Error *error);
