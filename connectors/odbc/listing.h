/* listing.h: all that an ODBC source shows our login, through ODBC's catalog functions. Most of those
 * take one table at a time. */
#pragma once

#include "connectors/odbc/link.h"

/* These are methods of Driver. */
MUST_USE bool odbc_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error);
MUST_USE bool odbc_survey(Link *link, Survey *survey, Error *error);
MUST_USE bool odbc_list_shown_schemas(Link *link, Arena *arena, StringList *schemas, Error *error);
