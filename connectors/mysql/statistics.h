/* statistics.h: what MySQL or MariaDB knows about the size and the indexes of a table. */
#pragma once

#include "connectors/mysql/schema.h"

/* The definition has its columns already. `table` is the condition that finds it in the information schema.
 */
MUST_USE bool mysql_statistics_add(Link *link, Flavor flavor, Definition *definition, const char *table,
                                   Arena *scratch, Error *error);
