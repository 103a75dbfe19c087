/* statistics.h: what PostgreSQL knows about the size, the values and the indexes of a table. */
#pragma once

#include "connectors/sql/driver.h"

/* The definition has its columns already. `oid` is the table's, as text. */
MUST_USE bool postgres_statistics_add(Link *link, Definition *definition, const char *oid, Arena *scratch,
                                      Error *error);
