/* location.h: external locations, the folders in which users who are no administrators may reach files. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/privilege.h"

/* What follows "file://" or "file:", or else the text itself. */
const char *location_strip_scheme(const char *url);
/* Whether one folder is the other, or holds it. Both paths end in a slash. */
bool location_paths_overlap(const char *left, const char *right);
MUST_USE bool location_check_overlap(const Snapshot *snapshot, const Object *location, Error *error);
/* Those on which the user has the privilege. */
ObjectList location_list_granted(const Snapshot *snapshot, ObjectId user, Privilege privilege, Arena *arena);
