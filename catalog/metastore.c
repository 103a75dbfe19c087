#include "catalog/metastore.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lookup.h"
#include "catalog/admin_password.h"
#include "catalog/data_folder.h"
#include "catalog/managed.h"
#include "catalog/metastore_internal.h"
#include "catalog/oid.h"
#include "catalog/password.h"
#include "catalog/renaming.h"
#include "catalog/roles.h"
#include "catalog/store.h"

#define KEY_FILE "secret-key"

struct Metastore {
    int directory; /* open for its lock */
    const char *directory_path;
    bool is_standby;
    _Atomic ObjectId last_id;
    _Atomic uint64_t last_version;
    _Atomic uint64_t change_count; /* goes up once a change can be read */

    pthread_mutex_t commit_lock; /* held while the disk is written; guards these two */
    Vault *vault;
    Store *store;
    ObjectId last_foreign_oid;

    /* Never held for long, so readers do not wait for a commit. A change to the rest takes both locks. */
    pthread_mutex_t latest_lock;
    const Snapshot *latest;
    Map *foreign_oids; /* see foreign_name.h */
    Arena *settings_arena;
    OptionList settings;
};

ObjectId metastore_new_id(Metastore *metastore) {
    return ++metastore->last_id;
}

const Snapshot *metastore_latest(Metastore *metastore) {
    pthread_mutex_lock(&metastore->latest_lock);
    const Snapshot *latest = snapshot_retain(metastore->latest);
    pthread_mutex_unlock(&metastore->latest_lock);
    return latest;
}

const Snapshot *metastore_snapshot(Metastore *metastore, Arena *holder) {
    const Snapshot *latest = snapshot_hold(metastore_latest(metastore), holder);
    snapshot_release(latest);
    return latest;
}

uint64_t metastore_version(const Metastore *metastore) {
    return metastore->change_count;
}

const Snapshot *metastore_derive(Metastore *metastore, const Snapshot *base, ChangeList changes,
                                 Error *error) {
    Snapshot *draft = snapshot_copy(base, ++metastore->last_version);
    FOR_EACH (change, changes) {
        if (!change_apply(&change, draft, error)) {
            snapshot_release(draft);
            return NULL;
        }
    }
    return draft;
}

static void take_effect(Metastore *metastore, const Snapshot *after, Rider *rider) {
    if (rider != NULL) {
        pthread_mutex_lock(rider->lock);
        rider->take_effect(rider);
    }
    if (after != metastore->latest) {
        pthread_mutex_lock(&metastore->latest_lock);
        metastore->latest = after;
        metastore->change_count++;
        pthread_mutex_unlock(&metastore->latest_lock);
    }
    if (rider != NULL) {
        pthread_mutex_unlock(rider->lock);
    }
}

bool metastore_commit(Metastore *metastore, ChangeList changes, Rider *rider, Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    const Snapshot *before = metastore->latest;
    /* A commit of rows alone leaves the catalog's version, and so all that is cached by it. */
    const Snapshot *after = rider != NULL && changes.count == 0
                                ? snapshot_retain(before)
                                : metastore_derive(metastore, before, changes, error);
    LogEntryList entries = rider != NULL ? rider->entries : (LogEntryList){0};
    bool is_saved = after != NULL && store_save(metastore->store, before, after, entries, error);
    bool is_made = is_saved || commit_is_in_doubt(error);
    if (is_made) {
        take_effect(metastore, after, rider);
    }
    pthread_mutex_unlock(&metastore->commit_lock);
    snapshot_release(is_made ? before : after);
    return is_saved;
}

bool metastore_list_log_entries(Metastore *metastore, ObjectId table, Arena *arena, LogEntryList *entries,
                                Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    bool is_listed = store_load_log_entries(metastore->store, table, arena, entries, error);
    pthread_mutex_unlock(&metastore->commit_lock);
    return is_listed;
}

bool metastore_forget_log_entry(Metastore *metastore, LogEntry entry, Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    bool is_deleted = store_delete_log_entry(metastore->store, entry, error);
    pthread_mutex_unlock(&metastore->commit_lock);
    return is_deleted;
}

static MUST_USE bool save_loose_folder(Metastore *metastore, const char *location, bool is_loose,
                                       Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    bool is_saved = store_save_loose_folder(metastore->store, location, is_loose, error);
    pthread_mutex_unlock(&metastore->commit_lock);
    return is_saved;
}

bool metastore_note_loose_folder(Metastore *metastore, const char *location, Error *error) {
    return save_loose_folder(metastore, location, true, error);
}

bool metastore_forget_loose_folder(Metastore *metastore, const char *location, Error *error) {
    return save_loose_folder(metastore, location, false, error);
}

bool metastore_list_loose_folders(Metastore *metastore, Arena *arena, StringList *locations, Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    bool is_listed = store_load_loose_folders(metastore->store, arena, locations, error);
    pthread_mutex_unlock(&metastore->commit_lock);
    return is_listed;
}

const char *metastore_directory(const Metastore *metastore) {
    return metastore->directory_path;
}

bool metastore_is_standby(const Metastore *metastore) {
    return metastore->is_standby;
}

bool metastore_holds_location(const Metastore *metastore, const char *location) {
    size_t length = strlen(metastore->directory_path);
    return strncmp(location, metastore->directory_path, length) == 0;
}

bool metastore_has_key_from_variable(const Metastore *metastore) {
    return vault_is_from_variable(metastore->vault);
}

const Snapshot *metastore_copy(Metastore *metastore, const char *folder, Arena *holder, Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    const Snapshot *catalog = metastore_snapshot(metastore, holder);
    bool is_copied = store_copy(metastore->store, arena_format(holder, "%s" STORE_FILE, folder), error) &&
                     vault_copy(metastore->vault, arena_format(holder, "%s" KEY_FILE, folder), holder, error);
    pthread_mutex_unlock(&metastore->commit_lock);
    return is_copied ? catalog : NULL;
}

StringList metastore_private_files(const Metastore *metastore, Arena *arena) {
    static const char *const names[] = {STORE_FILE,
                                        (STORE_FILE "-journal"),
                                        (STORE_FILE STORE_BEFORE_UPGRADE_SUFFIX),
                                        KEY_FILE,
                                        (KEY_FILE VAULT_NEXT_KEY_SUFFIX),
                                        ADMIN_PASSWORD_FILE,
                                        TLS_KEY_FILE,
                                        SALT_KEY_FILE};
    StringList paths = {0};
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        ARRAY_PUSH(arena, &paths, arena_format(arena, "%s%s", metastore->directory_path, names[at]));
    }
    return paths;
}

static MUST_USE bool finish_rotation(Metastore *metastore, Error *error) {
    return store_seal_anew(metastore->store, metastore->latest, error) &&
           vault_end_rotation(metastore->vault, error);
}

bool metastore_rotate_key(Metastore *metastore, Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    bool is_rotated = vault_begin_rotation(metastore->vault, error) && finish_rotation(metastore, error);
    pthread_mutex_unlock(&metastore->commit_lock);
    return is_rotated;
}

OptionList metastore_settings(Metastore *metastore, Arena *arena) {
    OptionList copies = {0};
    pthread_mutex_lock(&metastore->latest_lock);
    FOR_EACH (setting, metastore->settings) {
        ARRAY_PUSH(arena, &copies,
                   (Option){arena_copy_string(arena, setting.key), arena_copy_string(arena, setting.value)});
    }
    pthread_mutex_unlock(&metastore->latest_lock);
    return copies;
}

static MUST_USE bool load_settings(Metastore *metastore, Error *error) {
    Arena *arena = arena_create();
    OptionList settings = {0};
    if (!store_load_settings(metastore->store, arena, &settings, error)) {
        arena_destroy(arena);
        return false;
    }
    pthread_mutex_lock(&metastore->latest_lock);
    arena_destroy(metastore->settings_arena);
    metastore->settings_arena = arena;
    metastore->settings = settings;
    metastore->change_count++;
    pthread_mutex_unlock(&metastore->latest_lock);
    return true;
}

bool metastore_put_setting(Metastore *metastore, const char *name, const char *value, Error *error) {
    pthread_mutex_lock(&metastore->commit_lock);
    bool is_saved = store_save_setting(metastore->store, (Option){name, value}, error);
    if (is_saved || commit_is_in_doubt(error)) {
        is_saved = load_settings(metastore, error) && is_saved;
    }
    pthread_mutex_unlock(&metastore->commit_lock);
    return is_saved;
}

ForeignNameList metastore_recall_names(Metastore *metastore, ObjectId catalog, ForeignNameList names,
                                       Arena *scratch) {
    ForeignNameList unknown = {0};
    pthread_mutex_lock(&metastore->latest_lock);
    FOR_EACH (name, names) {
        if (!foreign_name_recall(metastore->foreign_oids, catalog, name)) {
            ARRAY_PUSH(scratch, &unknown, name);
        }
    }
    pthread_mutex_unlock(&metastore->latest_lock);
    return unknown;
}

static MUST_USE bool record_names(Metastore *metastore, ObjectId catalog, ForeignNameList names,
                                  Error *error) {
    if (names.count >= FIRST_TEMPORARY_OID - metastore->last_foreign_oid) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "no OIDs are left for the objects of foreign catalogs");
    }
    FOR_EACH (name, names) {
        *name.oid = ++metastore->last_foreign_oid;
    }
    TRY(store_save_foreign_names(metastore->store, catalog, names, error));
    pthread_mutex_lock(&metastore->latest_lock);
    FOR_EACH (name, names) {
        foreign_name_remember(metastore->foreign_oids, catalog, name);
    }
    pthread_mutex_unlock(&metastore->latest_lock);
    return true;
}

bool metastore_number_names(Metastore *metastore, ObjectId catalog, ForeignNameList names, Error *error) {
    Arena *scratch = arena_create();
    bool is_numbered = true;
    names = metastore_recall_names(metastore, catalog, names, scratch);
    if (names.count > 0) {
        pthread_mutex_lock(&metastore->commit_lock);
        names = metastore_recall_names(metastore, catalog, names,
                                       scratch); /* another thread may have come first */
        is_numbered = names.count == 0 || record_names(metastore, catalog, names, error);
        pthread_mutex_unlock(&metastore->commit_lock);
    }
    arena_destroy(scratch);
    return is_numbered;
}

static MUST_USE bool lock_directory(Metastore *metastore, const char *directory, Arena *owner, Error *error) {
    char resolved[PATH_MAX];
    metastore->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (metastore->directory < 0 || realpath(directory, resolved) == NULL) {
        error_set_from_errno(error, "could not open data folder \"%s\"", directory);
        return false;
    }
    metastore->directory_path = arena_format(owner, "%s/", strcmp(resolved, "/") == 0 ? "" : resolved);
    if (flock(metastore->directory, LOCK_EX | LOCK_NB) == 0) {
        return true;
    }
    if (errno == EWOULDBLOCK) {
        error_set(error, SQLSTATE_OBJECT_IN_USE, "data folder \"%s\" is in use by another Headgate process",
                  directory);
        error_set_hint(error, "Connect to that server, stop it, or name another folder with --data.");
    } else {
        error_set_from_errno(error, "could not lock data folder \"%s\"", directory);
    }
    return false;
}

static MUST_USE bool plan_first_objects(Metastore *metastore, const MetastoreSettings *settings, Arena *arena,
                                        ChangeList *changes, Error *error) {
    const char *password = admin_password_choose(settings, arena, error);
    TRY(password);
    const char *verifier = password_make_verifier(password, arena, error);
    TRY(verifier);

    ObjectId admin = metastore_new_id(metastore);
    ObjectId catalog = metastore_new_id(metastore);
    ObjectId schema = metastore_new_id(metastore);
    ObjectId warehouse = metastore_new_id(metastore);
    Object use = {.id = metastore_new_id(metastore),
                  .kind = OBJECT_GRANT,
                  .parent = warehouse,
                  .grant = {.grantee = PUBLIC_ROLE, .privilege = privilege_name(PRIVILEGE_USE_WAREHOUSE)}};
    use.name = renaming_name_attachment(&use, arena);
    Object objects[] = {
        {.id = admin,
         .kind = OBJECT_ROLE,
         .name = DEFAULT_USER,
         .role = {verifier, .is_administrator = true, .can_log_in = true, .can_create_roles = true,
                  .can_create_catalogs = true, .inherits = true}},
        {.id = catalog, .kind = OBJECT_CATALOG, .name = DEFAULT_CATALOG},
        {.id = schema, .kind = OBJECT_SCHEMA, .name = DEFAULT_SCHEMA, .parent = catalog},
        {.id = warehouse, .kind = OBJECT_WAREHOUSE, .name = DEFAULT_WAREHOUSE},
        use,
    };
    for (size_t at = 0; at < COUNT_OF(objects); at++) {
        objects[at].owner = objects[at].kind == OBJECT_GRANT ? NO_OBJECT : admin;
        objects[at].created_at = clock_unix_microseconds();
        const Object *shared = snapshot_share_object(&objects[at], arena);
        ARRAY_PUSH(arena, changes, (Change){.kind = CHANGE_CREATE, .object = shared});
    }
    return true;
}

static MUST_USE bool load(Metastore *metastore, const MetastoreSettings *settings, Arena *scratch,
                          Error *error) {
    Snapshot *saved = snapshot_copy(NULL, 0);
    metastore->latest = saved;
    ObjectId last_id;
    TRY(store_load(metastore->store, saved, &last_id, error));
    metastore->last_id = GREATER(last_id, FIRST_METASTORE_OID - 1);
    ObjectId last_oid;
    TRY(store_load_foreign_names(metastore->store, metastore->foreign_oids, &last_oid, error));
    metastore->last_foreign_oid = GREATER(last_oid, FIRST_FOREIGN_OID - 1);
    TRY(load_settings(metastore, error));

    ChangeList changes = {0};
    if (last_id == NO_OBJECT) {
        TRY(plan_first_objects(metastore, settings, scratch, &changes, error));
    }
    TRY(metastore_commit(metastore, changes, NULL, error)); /* even with no changes, for the migrations */
    return !vault_is_rotating(metastore->vault) || finish_rotation(metastore, error);
}

static void close_metastore(void *resource) {
    Metastore *metastore = resource;
    snapshot_release(metastore->latest);
    arena_destroy(metastore->settings_arena);
    pthread_mutex_destroy(&metastore->commit_lock);
    pthread_mutex_destroy(&metastore->latest_lock);
    if (metastore->directory >= 0) {
        close(metastore->directory);
    }
}

Metastore *metastore_open(const MetastoreSettings *settings, Arena *owner, Error *error) {
    Metastore *metastore = NEW(owner, Metastore);
    metastore->directory = -1;
    metastore->foreign_oids = map_create(owner);
    metastore->settings_arena = arena_create();
    pthread_mutex_init(&metastore->commit_lock, NULL);
    pthread_mutex_init(&metastore->latest_lock, NULL);
    arena_add_cleanup(owner, close_metastore, metastore);

    const char *directory = settings->directory;
    TRY(file_make_folders(directory, error) && lock_directory(metastore, directory, owner, error) &&
        data_folder_check(metastore->directory, directory, error));
    TRY(lookup_exists(metastore->directory, STANDBY_FILE, &metastore->is_standby, error));
    metastore->vault = vault_open(settings->secret_key, settings->previous_secret_key,
                                  arena_format(owner, "%s/" KEY_FILE, directory), owner, error);
    TRY(metastore->vault);
    TRY(metastore->store = store_open(arena_format(owner, "%s" STORE_FILE, metastore->directory_path),
                                      metastore->vault, owner, error));

    Arena *scratch = arena_create();
    bool is_loaded = load(metastore, settings, scratch, error);
    arena_destroy(scratch);
    return is_loaded ? metastore : NULL;
}
