/* listing.h: all that a MySQL or MariaDB server shows our login, in a few queries. */
#pragma once

#include "connectors/mysql/schema.h"

MUST_USE bool mysql_listing_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error);
MUST_USE bool mysql_listing_survey(Link *link, Flavor flavor, Survey *survey, Error *error);
MUST_USE bool mysql_listing_schemas(Link *link, Arena *arena, StringList *schemas, Error *error);
