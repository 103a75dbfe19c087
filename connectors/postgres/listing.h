/* listing.h: all that a PostgreSQL database shows our login, in a few queries. These are methods of
 * Driver. */
#pragma once

#include "connectors/sql/driver.h"

/* Of a row n of pg_namespace. */
#define IS_SHOWN_SCHEMA                                         \
    "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'" \
    " AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')"

MUST_USE bool postgres_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error);
MUST_USE bool postgres_survey(Link *link, Survey *survey, Error *error);
MUST_USE bool postgres_list_shown_schemas(Link *link, Arena *arena, StringList *schemas, Error *error);
