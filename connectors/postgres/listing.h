/* listing.h: all that a PostgreSQL database shows our login, in a few queries. These are methods of
 * Driver. */
#pragma once

#include "connectors/sql/driver.h"

MUST_USE bool postgres_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error);
MUST_USE bool postgres_survey(Link *link, Survey *survey, Error *error);
MUST_USE bool postgres_list_shown_schemas(Link *link, Arena *arena, StringList *schemas, Error *error);
