/* neighbours.h: what the catalog knows to lie within a table's folder without being the table's. */
#pragma once

#include "connectors/writing/writable.h"

/* The paths of other tables, of catalogs and schemas, and of the data folder. Each is relative to the table's
 * root, and has no slash at its end. */
MUST_USE bool neighbours_list(const Writable *writable, Arena *arena, StringList *paths, Error *error);
