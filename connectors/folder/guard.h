/* guard.h: keeps a table that was merely found from showing the rows of one that has a row filter or a mask.
 * That may be a table of the metastore or of another catalog. It may also be the same table under an earlier
 * name, since new files can change what a folder is taken for. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/privilege.h"

/* Where the files of a policy's table are. */
typedef struct GuardedPlace {
    const Object *policy;
    const char *start; /* a path without links, or a URL */
    const char *ends;  /* the characters that may follow it in a file's path; NULL for any */
} GuardedPlace;
typedef ARRAY(GuardedPlace) GuardedPlaceList;

MUST_USE bool guard_list_places(const Snapshot *snapshot, Arena *arena, GuardedPlaceList *places,
                                Error *error);
/* `location` has no links. A table passes if it has a policy of its own, or if the reader manages the other.
 */
MUST_USE bool guard_check(const Snapshot *snapshot, GuardedPlaceList places, Securable table,
                          const char *location, ObjectId reader, Error *error);
