/* site.h: where a backup may be put. It holds the keys and every table, so no user's query may reach it, and
 * no VACUUM either. */
#pragma once

#include "catalog/metastore.h"

/* The folder that `path` names, with no links, if a backup may be there. It need not exist yet. */
MUST_USE const char *site_resolve(Metastore *metastore, const char *path, Arena *arena, Error *error);
