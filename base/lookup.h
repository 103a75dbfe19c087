/* lookup.h: questions about what is on the disk. Each tells a failure to look, such as an I/O error or a lack
 * of descriptors, from finding nothing: whoever mistakes the one for the other skips rows, overwrites a file,
 * or lets a check pass. */
#pragma once

#include <fcntl.h>

#include "base/array.h"
#include "base/error.h"

/* For just after a call on a path has failed. True if errno only says that the path leads nowhere, or to
 * nothing that this process may reach. `kind` and `name` are for the error, as "file" and its path. */
MUST_USE bool lookup_found_nothing(const char *kind, const char *name, Error *error);
/* A relative path starts at `folder`, which is a descriptor or AT_FDCWD. */
MUST_USE bool lookup_exists(int folder, const char *path, bool *exists, Error *error);
/* Sets `*resolved` to the path without its links, or to NULL if it leads nowhere. */
MUST_USE bool lookup_resolve(const char *path, Arena *arena, const char **resolved, Error *error);
/* The names in a folder, without "." and "..". One that is not there is empty. */
MUST_USE bool lookup_names(const char *path, Arena *arena, StringList *names, Error *error);
