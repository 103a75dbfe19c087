/* Tables of files, each opened within the fence that suits whoever named its path. */
#include "connectors/files.h"

#include <strings.h>

#include "base/lookup.h"
#include "catalog/location.h"
#include "catalog/roles.h"
#include "catalog/system_catalog.h"
#include "connectors/lake/store/barred.h"
#include "connectors/odbc/attributes.h"
#include "connectors/read_view.h"
#include "connectors/writing/writable.h"

void files_close_fence(const ConnectorAccess *access, Reach reach) {
    reach.fence->private_files = connectors_private_files(access->connectors);
    reach.fence->network = lake_network(connectors_lake(access->connectors));
    fence_close(reach.fence, access->context->cancel, reach.arena);
}

const Table *files_open(ConnectorAccess *access, Reach reach, ObjectId owner, const char *location,
                        OptionList options, Error *error) {
    files_close_fence(access, reach);
    /* A table that a statement names twice is one version of its files, and one Table to the optimizer. */
    Buffer *key = buffer_create(access->arena);
    buffer_append(key, location, strlen(location) + 1);
    access_append_options(key, options);
    size_t files_length = key->length;
    buffer_append(key, &owner, sizeof owner);
    buffer_append(key, &reach.fence->signature, sizeof reach.fence->signature);
    access->file_tables = access->file_tables == NULL ? map_create(access->arena) : access->file_tables;
    const Table *table = map_get(access->file_tables, key->data, key->length);
    if (table != NULL) {
        return table;
    }
    TRY(table = lake_open_table(connectors_lake(access->connectors), location, options, reach.fence,
                                access->context, access->arena, error));
    TRY(access->view == NULL ||
        read_view_check_files(access->view, key->data, files_length, lake_table_version(table), error));
    map_put(access->file_tables, key->data, key->length, (Table *)table);
    return table;
}

/* Files that a query names. */

/* Takes an option that names an object out of the list. `*named` is NULL if it is not there. */
static MUST_USE bool take_named(const Snapshot *snapshot, const char *key, ObjectKind kind,
                                OptionList *options, Arena *arena, const Object **named, Error *error) {
    OptionList others = {0};
    *named = NULL;
    FOR_EACH (option, *options) {
        if (strcasecmp(option.key, key) == 0) {
            TRY(*named = catalog_require(snapshot, kind, NO_OBJECT, option.value, error));
        } else {
            ARRAY_PUSH(arena, &others, option);
        }
    }
    *options = others;
    return true;
}

/* Any path that does not lie in the location already is relative to it. */
static const char *join_to_location(const Object *location, const char *path, Arena *arena) {
    const char *root = location_strip_scheme(location->location.url);
    path = location_strip_scheme(path);
    if (url_is_remote(path) || storage_is_within(path, root) ||
        storage_is_within(path, location->location.path)) {
        return path;
    }
    return arena_format(arena, "%s%s", storage_as_folder(root, arena), path + strspn(path, "/"));
}

/* To name a credential or a location only narrows what has been granted. */
static MUST_USE bool reach_as_user(Reach reach, ObjectId user, StoragePlace place, const Object *credential,
                                   Error *error) {
    if (place.query != NULL) {
        error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for path \"%s\"",
                  place.location);
        error_set_detail(error, "Only administrators may name a URL that has a query.");
        return false;
    }
    ObjectList granted = location_list_granted(reach.snapshot, user, PRIVILEGE_READ_FILES, reach.arena);
    for (size_t at = 0; at < granted.count; at++) {
        granted.items[at] = storage_narrow_account(granted.items[at], place, reach.arena);
    }
    reach_bar_protected_tables(reach, (Securable){0}, NULL);
    return reach_admit_locations(reach, location_keep_users_of(granted, credential, reach.arena), error);
}

static MUST_USE bool reach_named_place(Reach reach, ObjectId user, StoragePlace place,
                                       const Object *credential, Error *error) {
    return reach.fence->is_confined ? reach_as_user(reach, user, place, credential, error)
                                    : reach_as_administrator(reach, place, credential, error);
}

const Table *connector_open_files(ConnectorAccess *access, const Snapshot *snapshot, ObjectId user,
                                  const char *location, OptionList options, Error *error) {
    Arena *arena = access->arena;
    const Object *credential;
    const Object *external;
    TRY(take_named(snapshot, "credential", OBJECT_CREDENTIAL, &options, arena, &credential, error));
    TRY(take_named(snapshot, "location", OBJECT_LOCATION, &options, arena, &external, error));
    if (external != NULL) {
        /* Its URL is only for those who may see it. */
        TRY(location_authorize(snapshot, user, PRIVILEGE_READ_FILES, external, error));
        location = join_to_location(external, location, arena);
        credential = credential != NULL ? credential : catalog_get(snapshot, external->storage.credential);
    }
    StoragePlace place;
    TRY(storage_parse_place(location, credential, arena, &place, error));
    external = external != NULL ? storage_narrow_account(external, place, arena) : NULL;
    if (external != NULL && place.is_remote && !storage_is_within(place.location, external->location.path)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "\"%s\" is not in external location \"%s\"",
             place.location, external->name);
    }
    Reach reach = reach_start(snapshot, !role_is_administrator(snapshot, user), arena);
    TRY(reach_named_place(reach, user, place, credential, error));
    return files_open(access, reach, NO_OBJECT, place.location, options, error);
}

StoreReader *connector_open_bytes(ConnectorAccess *access, const Snapshot *snapshot, ObjectId user,
                                  const char *path, Error *error) {
    Arena *arena = access->arena;
    StoragePlace place;
    Reach reach = reach_start(snapshot, !role_is_administrator(snapshot, user), arena);
    TRY(storage_parse_place(path, NULL, arena, &place, error) &&
        reach_named_place(reach, user, place, NULL, error));
    files_close_fence(access, reach);
    const Store *store = store_for_location(place.location, error);
    StoreFile *file = NEW(arena, StoreFile);
    TRY(store &&
        store->find(store, place.location, reach.fence, access->context->cancel, arena, file, error));
    return store->open(file, access->context->cancel, arena, error);
}

/* Tables of the metastore. */

static MUST_USE const Table *open_writable(ConnectorAccess *access, const Snapshot *snapshot,
                                           const Object *table, ObjectId reader, Error *error) {
    const ObjectId key[] = {table->id, reader};
    access->file_tables = access->file_tables == NULL ? map_create(access->arena) : access->file_tables;
    const Table *opened = map_get(access->file_tables, key, sizeof key);
    if (opened == NULL) {
        const Writable *writable = writable_open(access, snapshot, table, reader, error);
        TRY(writable != NULL && (opened = writable_table(writable, NULL, error)));
        map_put(access->file_tables, key, sizeof key, (Table *)opened);
    }
    return opened;
}

const Table *connector_open_stored_table(ConnectorAccess *access, const Snapshot *snapshot,
                                         const Object *table, ObjectId reader, OptionList extra,
                                         Error *error) {
    if (object_is_system(table)) {
        return connector_open_system_table(access, snapshot, table, NO_OBJECT, error);
    }
    /* Options make of a Delta table something else than its present rows and columns. */
    bool is_plain_delta = strcmp(table->table.format, "delta") == 0 && table->options.count == 0 &&
                          catalog_get(snapshot, table->id) == table;
    if (is_plain_delta && extra.count == 0) {
        return open_writable(access, snapshot, table, reader, error);
    }
    /* Another program's table may have a past that can be read, though its present cannot. */
    if (is_plain_delta && (table->table.is_managed || option_find(extra, "describe") != NULL)) {
        const Writable *writable = writable_open(access, snapshot, table, reader, error);
        return writable != NULL ? writable_past(writable, extra, error) : NULL;
    }
    OptionList options = {0};
    ARRAY_PUSH(access->arena, &options, (Option){.key = "format", .value = table->table.format});
    ARRAY_EXTEND(access->arena, &options, table->options);
    ARRAY_EXTEND(access->arena, &options, extra);
    Reach reach;
    TRY(reach_stored_table(snapshot, table, reader, access->arena, &reach, error));
    return files_open(access, reach, NO_OBJECT, table->table.location, options, error);
}

StringList connector_list_partitions(const Table *table, Arena *arena) {
    return lake_list_partitions(table, arena);
}

const char *connector_column_identity(const Table *table, const char *column) {
    return lake_column_identity(table, column);
}

uint64_t connector_hash_column_identities(const Table *table) {
    return lake_hash_column_identities(table);
}

/* ODBC. */

static MUST_USE bool check_attributes(const Fence *fence, const char *text, Arena *scratch, Error *error) {
    OptionList attributes = attributes_parse(text, scratch);
    FOR_EACH (attribute, attributes) {
        /* SQLite also takes a URL, with parameters after it. */
        const char *url = location_strip_scheme(attribute.value);
        const char *path = arena_copy_text(scratch, url, strcspn(url, "?"));
        struct stat status;
        TRY(stat(path, &status) != 0
                ? lookup_found_nothing("the file of attribute", attribute.key, error)
                : barred_check_privacy(fence, path, (FileIdentity){status.st_dev, status.st_ino}, error));
    }
    return true;
}

bool connector_check_reach(const Connectors *connectors, const Object *connection, Error *error) {
    Fence fence = {.private_files = connectors_private_files(connectors)};
    const char *text = option_find(connection->options, "connection_string");
    text = text != NULL ? text : option_find(connection->options, "driver_options");
    Arena *scratch = arena_create();
    fence_close(&fence, NULL, scratch);
    bool is_allowed = text == NULL || check_attributes(&fence, text, scratch, error);
    arena_destroy(scratch);
    return is_allowed;
}
