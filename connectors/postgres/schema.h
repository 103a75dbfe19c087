/* schema.h: what a PostgreSQL database holds, from its system catalogs. */
#pragma once

#include "connectors/sql/driver.h"

/* Our type for one of the source's that is no domain. Both numbers are given as text. */
Type postgres_map_type(const char *oid, const char *modifier);

/* These are methods of Driver. */
MUST_USE bool postgres_list_schemas(Link *link, Arena *arena, StringList *schemas, Error *error);
MUST_USE bool postgres_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables,
                                   Error *error);
MUST_USE bool postgres_describe(Link *link, Definition *definition, Arena *scratch, Error *error);
