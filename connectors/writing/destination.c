#include "connectors/writing/destination.h"

#include "catalog/location.h"
#include "catalog/managed.h"
#include "catalog/roles.h"
#include "connectors/files.h"
#include "connectors/lake/request.h"
#include "connectors/lake/store/barred.h"

static bool refuse(const char *path, const char *detail, Error *error) {
    error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for path \"%s\"", path);
    error_set_detail(error, "%s", detail);
    return false;
}

bool destination_check_unmanaged(const ConnectorAccess *access, const char *resolved, const char *shown,
                                 Error *error) {
    const char *data_folder = metastore_directory(connectors_metastore(access->connectors));
    if (location_paths_overlap(storage_as_folder(resolved, access->arena), data_folder)) {
        return refuse(shown, "No statement may write in the data folder, or in one that holds it.", error);
    }
    return !managed_holds_path(resolved) ||
           refuse(shown, "The files of a managed table are written only through that table.", error);
}

static MUST_USE bool check_unprotected(const Snapshot *catalog, const char *resolved, const char *shown,
                                       Arena *arena, Error *error) {
    Reach reach = reach_start(catalog, false, arena);
    reach_bar_protected_tables(reach, (Securable){0}, NULL);
    FOR_EACH (barred, reach.fence->barred) {
        const char *pattern = storage_resolve_pattern(barred.location, arena, error);
        TRY(pattern);
        if (barred_overlaps(pattern, resolved)) {
            return refuse(shown, "It leads to files of a table that has a row filter or a mask.", error);
        }
    }
    return true;
}

/* `by_spelling` also accepts the URL as it was written, whose links have not been followed. */
static const Object *find_holder(ObjectList locations, const char *path, bool by_spelling) {
    FOR_EACH (location, locations) {
        if (storage_is_within(path, location->location.path) ||
            (by_spelling && storage_is_within(path, location_strip_scheme(location->location.url)))) {
            return location;
        }
    }
    return NULL;
}

/* Whatever lies outside the user's locations, or does not, the refusal is the same. */
static MUST_USE const char *resolve_as_user(const Snapshot *catalog, ObjectId user, Privilege privilege,
                                            Destination *destination, Arena *arena, Error *error) {
    StoragePlace place = destination->place;
    ObjectList granted = location_list_granted(catalog, user, privilege, arena);
    granted = location_keep_users_of(granted, destination->credential, arena);
    for (size_t at = 0; at < granted.count; at++) {
        granted.items[at] = storage_narrow_account(granted.items[at], place, arena);
    }
    granted = location_sort_innermost_first(granted, arena);
    const char *resolved =
        place.query == NULL && find_holder(granted, place.location, !place.is_remote) != NULL
            ? storage_resolve_place(place, arena, error)
            : NULL;
    destination->external = resolved == NULL ? NULL : find_holder(granted, resolved, false);
    if (destination->external == NULL) {
        error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for path \"%s\"",
                  place.location);
        error_set_hint(error, "It must be in an external location, and this takes the privilege %s.",
                       privilege_name(privilege));
        return NULL;
    }
    return resolved;
}

bool destination_resolve(const Snapshot *catalog, ObjectId user, Privilege privilege, const char *location,
                         const char *credential, Arena *arena, Destination *destination, Error *error) {
    *destination = (Destination){0};
    if (*location == '\0') {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "the path must not be empty");
    }
    TRY(credential == NULL || (destination->credential = catalog_require(catalog, OBJECT_CREDENTIAL,
                                                                         NO_OBJECT, credential, error)));
    TRY(storage_parse_place(location, destination->credential, arena, &destination->place, error));
    destination->shown = destination->place.location;
    destination->place.location = role_is_administrator(catalog, user)
                                      ? storage_resolve_place(destination->place, arena, error)
                                      : resolve_as_user(catalog, user, privilege, destination, arena, error);
    return destination->place.location != NULL;
}

bool destination_find(const ConnectorAccess *access, const Snapshot *catalog, ObjectId user,
                      const char *location, const char *credential, Destination *destination, Error *error) {
    TRY(destination_resolve(catalog, user, PRIVILEGE_WRITE_FILES, location, credential, access->arena,
                            destination, error));
    const char *resolved = destination->place.location;
    return destination_check_unmanaged(access, resolved, destination->shown, error) &&
           check_unprotected(catalog, resolved, destination->shown, access->arena, error);
}

bool destination_open(const ConnectorAccess *access, const Snapshot *catalog, const Destination *destination,
                      StoreAccess *store, Error *error) {
    const Object *external = destination->external;
    Reach reach = reach_start(catalog, external != NULL, access->arena);
    TRY(external != NULL ? reach_admit_locations(reach, (ObjectList){.items = &external, .count = 1}, error)
                         : reach_as_administrator(reach, destination->place, destination->credential, error));
    files_close_fence(access, reach);
    const StatementContext *context = access->context;
    *store = (StoreAccess){.fence = reach.fence,
                           .threads = connectors_lake(access->connectors)->threads,
                           .cancel = context->cancel,
                           .budget = context->budget,
                           .spill_space = context->spill_space};
    return true;
}
