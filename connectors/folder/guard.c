#include "connectors/folder/guard.h"

#include <limits.h>
#include <stdlib.h>

#include "base/lookup.h"
#include "catalog/authorize.h"
#include "catalog/policy.h"
#include "connectors/folder/settings.h"
#include "connectors/lake/store/glob.h"
#include "connectors/storage.h"

/* The first `length` bytes of the path are what may exist, and they lose their links. */
static MUST_USE const char *resolve_start(const char *path, size_t length, Arena *arena, Error *error) {
    const char *resolved = NULL;
    TRY(url_is_remote(path) || lookup_resolve(arena_copy_text(arena, path, length), arena, &resolved, error));
    if (resolved == NULL) {
        return path;
    }
    return path[length - 1] == '/'
               ? arena_format(arena, "%s%s", storage_as_folder(resolved, arena), path + length)
               : resolved;
}

static MUST_USE bool place_stored_table(GuardedPlace *place, const char *location, Arena *arena,
                                        Error *error) {
    size_t length = strcspn(location, GLOB_WILDCARDS);
    if (location[length] == '\0') {
        place->ends = "/";
    } else {
        location = arena_copy_text(arena, location, length);
        length = glob_folder_length(location, length);
    }
    place->start = resolve_start(location, length, arena, error);
    return place->start != NULL;
}

bool guard_list_places(const Snapshot *snapshot, Arena *arena, GuardedPlaceList *places, Error *error) {
    *places = (GuardedPlaceList){0};
    ObjectList policies = policy_list_all(snapshot, arena);
    FOR_EACH (policy, policies) {
        const Object *holder = catalog_get(snapshot, policy->parent);
        const char *root =
            holder->catalog.is_over_folder ? folder_find_location(snapshot, holder, arena) : NULL;
        GuardedPlace place = {.policy = policy};
        if (root != NULL) {
            const char *stem = arena_format(arena, "%s%s", root, policy->policy.stem);
            place.ends = "/.";
            TRY(place.start = resolve_start(stem, strlen(root), arena, error));
        } else if (holder->table.location != NULL) {
            TRY(place_stored_table(&place, holder->table.location, arena, error));
        } else {
            continue;
        }
        ARRAY_PUSH(arena, places, place);
    }
    return true;
}

static bool shares_files(GuardedPlace place, const char *location) {
    size_t length = strlen(place.start);
    return storage_is_within(location, place.start) || storage_is_within(place.start, location) ||
           (strncmp(location, place.start, length) == 0 &&
            (place.ends == NULL || strchr(place.ends, location[length]) != NULL));
}

bool guard_check(const Snapshot *snapshot, GuardedPlaceList places, Securable table, const char *location,
                 ObjectId reader, Error *error) {
    FOR_EACH (place, places) {
        Securable other = {catalog_get(snapshot, place.policy->parent), place.policy->foreign};
        if (shares_files(place, location) && !policy_protects(snapshot, table) &&
            !authorize_managing_table(snapshot, reader, other)) {
            error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for table %s",
                      securable_name(table));
            error_set_detail(error, "It has files of a table that has a row filter or a mask.");
            error_set_hint(error, "It can be read once it has a row filter or a mask of its own.");
            return false;
        }
    }
    return true;
}
