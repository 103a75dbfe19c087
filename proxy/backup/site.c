#include "proxy/backup/site.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

#include "catalog/location.h"
#include "catalog/managed.h"
#include "catalog/snapshot.h"
#include "connectors/lake/store/glob.h"
#include "connectors/storage.h"

static MUST_USE const char *resolve_folder(const char *path, Arena *arena, Error *error) {
    if (path[0] != '/') {
        FAIL(error, SQLSTATE_INVALID_NAME, "a backup needs the absolute path of a folder on the server");
    }
    char resolved[PATH_MAX];
    if (realpath(path, resolved) != NULL) {
        return arena_copy_string(arena, resolved);
    }
    if (errno != ENOENT || realpath(dirname(arena_copy_string(arena, path)), resolved) == NULL) {
        error_set_from_errno(error, "could not create directory \"%s\"", path);
        return NULL;
    }
    return arena_format(arena, "%s/%s", strcmp(resolved, "/") == 0 ? "" : resolved,
                        basename(arena_copy_string(arena, path)));
}

/* Takes the next name off the front of a path. It is empty at the end. */
static const char *take_name(const char **path, Arena *arena) {
    const char *start = *path + strspn(*path, "/");
    *path = start + strcspn(start, "/");
    return arena_copy_text(arena, start, (size_t)(*path - start));
}

/* Whether a path without links, which may be a glob, could take a file in the folder. */
static bool may_reach(const char *pattern, const char *folder, Arena *scratch) {
    for (;;) {
        const char *part = take_name(&pattern, scratch);
        const char *name = take_name(&folder, scratch);
        if (*part == '\0' || *name == '\0' || strcmp(part, "**") == 0) {
            return true;
        }
        if (strcmp(part, name) != 0 && !(glob_check_part(part, &(Error){0}) && glob_matches(part, name))) {
            return false;
        }
    }
}

static MUST_USE bool check_out_of_reach(const Object *object, const char *location, const char *folder,
                                        Arena *scratch, Error *error) {
    if (location == NULL || *location != '/') {
        return true;
    }
    const char *pattern = storage_resolve_pattern(location, scratch, error);
    TRY(pattern);
    if (may_reach(pattern, folder, scratch)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "a backup cannot overlap the files of \"%s\"",
             object->name);
    }
    return true;
}

static MUST_USE bool check_apart(const Object *object, const char *folder, Arena *scratch, Error *error) {
    if (object->kind == OBJECT_LOCATION && location_paths_overlap(folder, object->location.path)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "a backup cannot overlap external location \"%s\"",
             object->name);
    }
    return (object->table.is_managed ||
            check_out_of_reach(object, object->table.location, folder, scratch, error)) &&
           check_out_of_reach(object, object->storage.location, folder, scratch, error);
}

const char *site_resolve(Metastore *metastore, const char *path, Arena *arena, Error *error) {
    const char *resolved = resolve_folder(location_strip_scheme(path), arena, error);
    TRY(resolved);
    const char *folder = storage_as_folder(resolved, arena);
    if (location_paths_overlap(folder, metastore_directory(metastore)) || managed_holds_path(folder)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "a backup cannot overlap the data folder or a managed table");
    }
    const Snapshot *catalog = metastore_snapshot(metastore, arena);
    Arena *scratch = arena_create_child(arena);
    FOR_EACH (object, catalog->by_id) {
        TRY(check_apart(object, folder, scratch, error));
        arena_reset(scratch);
    }
    return resolved;
}
