#include "connectors/folder/site.h"

#include "base/words.h"
#include "catalog/authorize.h"
#include "catalog/roles.h"
#include "connectors/folder/settings.h"

/* Links are followed only in what an administrator wrote. */
static MUST_USE const char *resolve_root(const Site *site, const char *root, Error *error) {
    Arena *arena = site->access->arena;
    const Object *catalog = site->catalog;
    if (url_is_remote(root) || catalog->storage.confinement != NO_OBJECT) {
        return root;
    }
    if (!catalog->storage.is_restricted) {
        return storage_resolve_folder(root, arena, error);
    }
    const Object *connection = catalog_get(site->snapshot, catalog->catalog.connection);
    const char *outer = storage_as_folder(connection->storage.location, arena);
    const char *resolved = storage_resolve_folder(outer, arena, error);
    return resolved == NULL ? NULL : arena_format(arena, "%s%s", resolved, root + strlen(outer));
}

/* What an administrator would reach, with the catalog's credential. */
static MUST_USE bool reach_widely(const Site *site, Reach *reach, Error *error) {
    const Snapshot *snapshot = site->snapshot;
    const Object *catalog = site->catalog;
    const Object *connection = catalog_get(snapshot, catalog->catalog.connection);
    const Object *confinement = catalog_get(snapshot, catalog->storage.confinement);
    const Object *namer = folder_has_own_location(catalog) ? catalog : connection;
    StoragePlace place = {site->explorer.root, namer->storage.query, site->explorer.store->is_remote};
    *reach = reach_start(snapshot, false, site->access->arena);
    return reach_as_administrator(
        *reach, place,
        folder_find_credential(snapshot, confinement != NULL ? confinement : catalog, reach->arena), error);
}

/* Everyone finds the same tables. A link may lead to one in an external location, if the catalog is an
 * administrator's. */
static MUST_USE const Fence *fence_exploring(const Site *site, bool skips_failures, Error *error) {
    Reach wide;
    TRY(reach_widely(site, &wide, error));
    Reach reach = reach_start(site->snapshot, true, wide.arena);
    TRY(reach_admit_part(reach, wide, site->explorer.root, site->resolved, error));
    TRY(site->catalog->storage.is_restricted ||
        reach_admit_locations(reach, catalog_list(site->snapshot, OBJECT_LOCATION, NO_OBJECT), error));
    reach.fence->hint =
        "A link in a catalog's folder has to lead into that folder, or into an external location.";
    reach.fence->skips_failures = skips_failures;
    files_close_fence(site->access, reach);
    return reach.fence;
}

Site *site_open(ConnectorAccess *access, const Snapshot *snapshot, const Object *catalog, Error *error) {
    Site *site = NEW(access->arena, Site);
    *site = (Site){.access = access, .snapshot = snapshot, .catalog = catalog};
    TRY(guard_list_places(snapshot, access->arena, &site->guarded, error));
    Explorer *explorer = &site->explorer;
    *explorer = (Explorer){.lake = connectors_lake(access->connectors),
                           .root = folder_find_location(snapshot, catalog, access->arena),
                           .context = access->context};
    if (explorer->root == NULL) {
        error_set(error, SQLSTATE_INVALID_OBJECT_DEFINITION, "catalog \"%s\" has no folder", catalog->name);
        error_set_hint(error,
                       "Give the catalog or its connection the option location, with a whole path or a URL.");
        return NULL;
    }
    TRY(explorer->store = store_for_location(explorer->root, error));
    TRY(site->resolved = resolve_root(site, explorer->root, error));
    TRY(explorer->fence = fence_exploring(site, false, error));
    TRY(explorer->lenient_fence = fence_exploring(site, true, error));
    /* A listing takes a missing folder for an empty one, and a disk that is not mounted should be noticed. */
    struct stat status;
    TRY(explorer->store->is_remote ||
        fence_stat(explorer->fence, explorer->root, &status, "open directory", error));
    return site;
}

const Site *site_discover(ConnectorAccess *access, const Snapshot *snapshot, ForeignQuest quest,
                          FolderSchemaList *schemas, Error *error) {
    const Site *site = site_open(access, snapshot, quest.catalog, error);
    if (site != NULL &&
        folder_discover(&site->explorer, quest.schema, quest.table, access->arena, schemas, error)) {
        return site;
    }
    site_conceal_cause(snapshot, (Securable){.object = quest.catalog}, access_user(access, snapshot), error);
    return NULL;
}

Securable site_securable(const Site *site, const FolderTable *table) {
    return (Securable){site->catalog, {table->schema, table->name}};
}

static MUST_USE bool reach_table(const Site *site, const FolderTable *table, ObjectId reader,
                                 TableTerms *terms, Error *error) {
    bool is_administrator = role_is_administrator(site->snapshot, reader);
    bool is_restricted = site->catalog->storage.is_restricted;
    TRY(reach_widely(site, &terms->reach, error));
    if (is_administrator && !is_restricted) {
        return true;
    }
    Arena *arena = site->access->arena;
    Securable own = site_securable(site, table);
    const char *real_path = arena_format(arena, "%s%s", site->resolved, table->path);
    TRY(is_administrator || guard_check(site->snapshot, site->guarded, own, real_path, reader, error));
    TRY(reach_narrow_to_table(&terms->reach, own, terms->location, storage_as_folder(real_path, arena),
                              reader, error));
    if (is_restricted) {
        reach_bar_protected_tables(terms->reach, own, NULL);
    }
    return true;
}

bool site_find_terms(const Site *site, const FolderTable *table, ObjectId reader, TableTerms *terms,
                     Error *error) {
    Arena *arena = site->access->arena;
    const FolderLayout *layout = &table->layout;
    if (layout->kind == FOLDER_UNREADABLE) {
        *error = *layout->problem;
        return false;
    }
    *terms = (TableTerms){.location = arena_format(arena, "%s%s", site->explorer.root, table->path)};
    if (layout->kind == FOLDER_DELTA) {
        ARRAY_PUSH(arena, &terms->options, (Option){"format", "delta"});
    }
    if (layout->name_pattern != NULL) {
        ARRAY_PUSH(arena, &terms->options, (Option){"pathGlobFilter", layout->name_pattern});
    }
    return reach_table(site, table, reader, terms, error);
}

bool site_conceal_cause(const Snapshot *snapshot, Securable subject, ObjectId reader, Error *error) {
    TRY(!words_contain("40 53 57", (char[]){error->sqlstate[0], error->sqlstate[1], '\0'}) &&
        !authorize_managing_table(snapshot, reader, subject));
    const Error cause = *error;
    bool is_refusal = error_has_code(&cause, SQLSTATE_INSUFFICIENT_PRIVILEGE);
    error_set(error, cause.sqlstate,
              is_refusal ? "permission denied for the files of %s %s" : "%s %s cannot be read",
              object_kind_info(securable_kind(subject))->name, securable_name(subject));
    error_set_detail(error, "Those who manage it are told why.");
    return true;
}
