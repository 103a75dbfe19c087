#include "catalog/store.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "catalog/managed.h"
#include "catalog/property.h"

/* Entry n turns format n into format n + 1; an empty file has format 0. Only ever append.
 * The format stands for the whole data folder, since this file is read before any other is touched: a change
 * to another file that an older version would misread takes an entry too, if only an empty one. */
static const char *const migrations[] = {
    "CREATE TABLE objects (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL);"
    "CREATE TABLE properties ("
    "    object INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,"
    "    position INTEGER NOT NULL,"
    "    key TEXT NOT NULL,"
    "    value NOT NULL," /* text, or a blob if it is sealed */
    "    PRIMARY KEY (object, position)"
    ") WITHOUT ROWID;",

    "CREATE TABLE foreign_names ("
    "    oid INTEGER PRIMARY KEY AUTOINCREMENT,"
    "    catalog INTEGER NOT NULL," /* which may not have been committed yet */
    "    kind TEXT NOT NULL,"
    "    schema TEXT NOT NULL,"
    "    relation TEXT,"
    "    part TEXT"
    ");"
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;",

    "UPDATE objects SET kind = 'role' WHERE kind = 'user';"
    "UPDATE properties SET key = 'role' || substr(key, 5) WHERE key LIKE 'user.%';"
    "INSERT INTO properties SELECT id, -1, 'role.can_log_in', '1' FROM objects WHERE kind = 'role';"
    "INSERT INTO properties SELECT id, -2, 'role.inherits', '1' FROM objects WHERE kind = 'role';",

    "UPDATE properties SET key = 'storage.confinement' WHERE key = 'table.confinement';",

    "CREATE TABLE log_entries ("
    "    object INTEGER NOT NULL,"
    "    version INTEGER NOT NULL,"
    "    lines TEXT NOT NULL,"
    "    PRIMARY KEY (object, version)"
    ");",

    "CREATE TABLE loose_folders (location TEXT PRIMARY KEY) WITHOUT ROWID;",

    /* Everyone may use `default`, which until this format was the only warehouse. */
    "INSERT INTO objects (kind) SELECT 'grant' FROM objects WHERE kind = 'warehouse';"
    "INSERT INTO properties SELECT (SELECT max(id) FROM objects), column1, column2, coalesce(column3, '' || "
    "id)"
    "    FROM objects, (VALUES (0, 'name', '0:0:0 USE WAREHOUSE()'), (1, 'parent', NULL),"
    "                          (2, 'grant.privilege', 'USE WAREHOUSE'))"
    "    WHERE kind = 'warehouse';",
};

struct Store {
    sqlite3 *database;
    Vault *vault;
    const char *path;
    const char *directory; /* that holds it, with a slash at the end */
    bool owes_sync;        /* a power cut could still undo the last commit */
};

/* When SQLite cannot create its journal it tries to read one, and so loses the cause. If not, errno is set.
 */
static bool can_create_journal(const Store *store) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s.XXXXXX", store->path);
    int descriptor = mkostemp(path, O_CLOEXEC);
    TRY(descriptor >= 0);
    unlink(path);
    close(descriptor);
    return true;
}

/* Passes on SQLite's verdict, with its message if that is a failure. */
static MUST_USE bool check(const Store *store, int status, Error *error) {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) {
        return true;
    }
    /* SQLite tells a full disk from other failures only when it writes, and not when it syncs. It takes a
     * read that the disk refuses for damage. */
    int cause = status == SQLITE_IOERR || status == SQLITE_CORRUPT ? errno : 0;
    if ((status == SQLITE_CORRUPT && cause == EIO) ||
        (status == SQLITE_CANTOPEN && !can_create_journal(store))) {
        error_set_from_errno(error, "could not use metastore \"%s\"", store->path);
        return false;
    }
    const char *code = SQLSTATE_IO_ERROR;
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) {
        code = SQLSTATE_DATA_CORRUPTED;
    } else if (status == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT) {
        code = SQLSTATE_DISK_FULL;
    }
    FAIL(error, code, "could not use metastore \"%s\": %s", store->path, sqlite3_errmsg(store->database));
}

static MUST_USE bool execute(const Store *store, const char *sql, Error *error) {
    return check(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL), error);
}

static void finalize_statement(void *statement) {
    sqlite3_finalize(statement);
}

static MUST_USE sqlite3_stmt *prepare(const Store *store, const char *sql, Arena *scratch, Error *error) {
    sqlite3_stmt *statement;
    TRY(check(store, sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL), error));
    arena_add_cleanup(scratch, finalize_statement, statement);
    return statement;
}

/* The first value of the first row, or 0 if there is no row. */
static MUST_USE bool query_number(const Store *store, const char *sql, int64_t *number, Error *error) {
    Arena *scratch = arena_create();
    sqlite3_stmt *statement = prepare(store, sql, scratch, error);
    bool is_done = statement != NULL && check(store, sqlite3_step(statement), error);
    *number = is_done ? sqlite3_column_int64(statement, 0) : 0;
    arena_destroy(scratch);
    return is_done;
}

static void close_store(void *resource) {
    Store *store = resource;
    sqlite3_close(store->database);
}

/* `flags` are added to those that open the file. */
static MUST_USE Store *open_file(const char *path, int flags, Arena *owner, Error *error) {
    /* SQLite would let anyone read a file that it made itself. */
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, 0600);
    if (descriptor < 0) {
        error_set_from_errno(error, "could not open file \"%s\"", path);
        return NULL;
    }
    close(descriptor);

    Store *store = NEW(owner, Store);
    store->path = arena_copy_string(owner, path);
    arena_add_cleanup(owner, close_store, store);
    TRY(check(store, sqlite3_open_v2(path, &store->database, SQLITE_OPEN_READWRITE, NULL), error));
    /* If its first attempt fails, for whatever cause, SQLite settles for reading. */
    if (sqlite3_db_readonly(store->database, "main") != 0) {
        FAIL(error, SQLSTATE_IO_ERROR, "could not open metastore \"%s\" for writing", path);
    }
    return store;
}

/* The copy has no journal, since one that is not finished is never used. */
static MUST_USE Store *open_copy(const char *path, Arena *owner, Error *error) {
    Store *copy = open_file(path, O_TRUNC, owner, error);
    TRY(copy != NULL && execute(copy, "PRAGMA journal_mode = OFF", error));
    return copy;
}

static MUST_USE bool copy_pages(const Store *store, const Store *copy, Error *error) {
    sqlite3_backup *backup = sqlite3_backup_init(copy->database, "main", store->database, "main");
    TRY(backup != NULL || check(copy, SQLITE_ERROR, error));
    int status = sqlite3_backup_step(backup, -1);
    return check(copy, sqlite3_backup_finish(backup), error) && check(copy, status, error);
}

bool store_copy(Store *store, const char *path, Error *error) {
    Arena *scratch = arena_create();
    const Store *copy = open_copy(path, scratch, error);
    bool is_copied = copy != NULL && execute(copy, "PRAGMA synchronous = OFF", error) &&
                     copy_pages(store, copy, error) && execute(copy, "DELETE FROM loose_folders", error);
    arena_destroy(scratch);
    return is_copied;
}

static MUST_USE bool keep_before_upgrade(const Store *store, Arena *scratch, Error *error) {
    const char *path = arena_format(scratch, "%s" STORE_BEFORE_UPGRADE_SUFFIX, store->path);
    const char *draft = arena_format(scratch, "%s.draft", path);
    const Store *copy = open_copy(draft, scratch, error);
    bool is_kept = copy != NULL && copy_pages(store, copy, error);
    if (is_kept && rename(draft, path) != 0) {
        error_set_from_errno(error, "could not rename file \"%s\"", draft);
        is_kept = false;
    }
    if (!is_kept) {
        unlink(draft);
    }
    return is_kept && file_sync_name(path, error);
}

static MUST_USE bool migrate(const Store *store, Arena *arena, Error *error) {
    int64_t format;
    TRY(query_number(store, "PRAGMA user_version", &format, error));
    if ((uint64_t)format > COUNT_OF(migrations)) {
        error_set(error, SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "metastore \"%s\" was written by a newer version of Headgate", store->path);
        error_set_detail(error, "It has format %d, and this version reads up to format %zu.", (int)format,
                         COUNT_OF(migrations));
        return false;
    }
    Arena *scratch = arena_create();
    bool is_safe =
        format == 0 || format == COUNT_OF(migrations) || keep_before_upgrade(store, scratch, error);
    arena_destroy(scratch);
    TRY(is_safe);
    for (size_t at = (size_t)format; at < COUNT_OF(migrations); at++) {
        TRY(execute(store, migrations[at], error));
        TRY(execute(store, arena_format(arena, "PRAGMA user_version = %zu", at + 1), error));
    }
    return true;
}

Store *store_open(const char *path, Vault *vault, Arena *owner, Error *error) {
    Store *store = open_file(path, 0, owner, error);
    TRY(store);
    store->vault = vault;
    store->directory = arena_copy_text(owner, path, (size_t)(strrchr(path, '/') + 1 - path));
    /* A backup may be reading the file. */
    TRY(execute(store, "PRAGMA busy_timeout = 5000", error));
    /* What is dropped must not linger in free pages, nor be copied out of the folder. */
    TRY(execute(store, "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY", error));
    /* Under anything less than EXTRA, a power cut can undo the last commit. */
    TRY(execute(store, "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON; BEGIN", error));
    TRY(migrate(store, owner, error));
    return store;
}

/* A managed table in the data folder is saved without that part of its location, so that the folder can be
 * moved. */
static const char *shorten_location(const Store *store, const char *location) {
    size_t length = strlen(store->directory);
    bool is_inside = strncmp(location, store->directory, length) == 0 &&
                     strncmp(location + length, MANAGED_FOLDER "/", strlen(MANAGED_FOLDER "/")) == 0;
    return is_inside ? location + length : location;
}

static const char *complete_location(const Store *store, const char *saved, Arena *arena) {
    bool is_inside = strncmp(saved, MANAGED_FOLDER "/", strlen(MANAGED_FOLDER "/")) == 0;
    return arena_format(arena, "%s%s", is_inside ? store->directory : "", saved);
}

static const char *secret_label(const Object *object, const char *key, Arena *arena) {
    return arena_format(arena, "%u %s", object->id, key);
}

static MUST_USE bool report_damage(const Store *store, const Object *object, Error *error) {
    FAIL(error, SQLSTATE_DATA_CORRUPTED, "metastore \"%s\" has a damaged record of object %u", store->path,
         object->id);
}

static const char *column_text(sqlite3_stmt *row, int column) {
    const unsigned char *text = sqlite3_column_text(row, column);
    return text != NULL ? (const char *)text : "";
}

static MUST_USE bool load_property(const Store *store, sqlite3_stmt *row, Object *object, Arena *scratch,
                                   Error *error) {
    Option property = {.key = column_text(row, 0)};
    if (property_is_secret(object, property.key)) {
        Sealed sealed = {.bytes = sqlite3_column_blob(row, 1)};
        sealed.length = (size_t)sqlite3_column_bytes(row, 1);
        const char *label = secret_label(object, property.key, scratch);
        TRY(property.value = vault_unseal(store->vault, label, sealed, scratch, error));
    } else {
        property.value = column_text(row, 1);
    }
    return property_apply(object, property, scratch) || report_damage(store, object, error);
}

/* `row` holds an object's id and kind, and `properties` selects the rest by the id. */
static MUST_USE bool load_object(const Store *store, sqlite3_stmt *row, sqlite3_stmt *properties,
                                 Object *object, Arena *scratch, Error *error) {
    *object = (Object){.id = (ObjectId)sqlite3_column_int64(row, 0)};
    while (strcmp(object_kind_info(object->kind)->name, column_text(row, 1)) != 0) {
        TRY(++object->kind < OBJECT_KIND_COUNT || report_damage(store, object, error));
    }
    sqlite3_reset(properties);
    sqlite3_bind_int64(properties, 1, object->id);
    int status;
    while ((status = sqlite3_step(properties)) == SQLITE_ROW) {
        TRY(load_property(store, properties, object, scratch, error));
    }
    TRY(check(store, status, error));
    if (object->table.is_managed) {
        TRY(object->table.location != NULL || report_damage(store, object, error));
        object->table.location = complete_location(store, object->table.location, scratch);
    }
    return object->name != NULL || report_damage(store, object, error);
}

static MUST_USE bool load_objects(const Store *store, Snapshot *snapshot, Arena *scratch, Error *error) {
    sqlite3_stmt *objects = prepare(store, "SELECT id, kind FROM objects ORDER BY id", scratch, error);
    TRY(objects);
    sqlite3_stmt *properties = prepare(
        store, "SELECT key, value FROM properties WHERE object = ? ORDER BY position", scratch, error);
    TRY(properties);
    int status;
    while ((status = sqlite3_step(objects)) == SQLITE_ROW) {
        Object object;
        TRY(load_object(store, objects, properties, &object, scratch, error));
        snapshot_put(snapshot, snapshot_share_object(&object, scratch));
    }
    return check(store, status, error);
}

bool store_load(Store *store, Snapshot *snapshot, ObjectId *last_id, Error *error) {
    int64_t sequence;
    TRY(query_number(store, "SELECT seq FROM sqlite_sequence WHERE name = 'objects'", &sequence, error));
    *last_id = (ObjectId)sequence;
    Arena *scratch = arena_create();
    bool is_loaded = load_objects(store, snapshot, scratch, error);
    arena_destroy(scratch);
    return is_loaded;
}

static MUST_USE bool insert_object(const Store *store, const Object *object, Arena *scratch, Error *error) {
    const char *kind = object_kind_info(object->kind)->name;
    TRY(execute(store, arena_format(scratch, "INSERT INTO objects VALUES (%u, '%s')", object->id, kind),
                error));
    sqlite3_stmt *insert = prepare(store, "INSERT INTO properties VALUES (?, ?, ?, ?)", scratch, error);
    TRY(insert);
    Object saved = *object;
    if (object->table.is_managed) {
        saved.table.location = shorten_location(store, object->table.location);
    }
    OptionList properties = property_list(&saved, scratch);
    for (size_t position = 0; position < properties.count; position++) {
        Option property = properties.items[position];
        sqlite3_reset(insert);
        sqlite3_bind_int64(insert, 1, object->id);
        sqlite3_bind_int64(insert, 2, (int64_t)position);
        sqlite3_bind_text(insert, 3, property.key, -1, SQLITE_STATIC);
        if (property_is_secret(object, property.key)) {
            Sealed sealed;
            const char *label = secret_label(object, property.key, scratch);
            TRY(vault_seal(store->vault, label, property.value, scratch, &sealed, error));
            sqlite3_bind_blob64(insert, 4, sealed.bytes, sealed.length, SQLITE_STATIC);
        } else {
            sqlite3_bind_text(insert, 4, property.value, -1, SQLITE_STATIC);
        }
        TRY(check(store, sqlite3_step(insert), error));
    }
    return true;
}

bool store_save_loose_folder(const Store *store, const char *location, bool is_loose, Error *error) {
    Arena *scratch = arena_create();
    sqlite3_stmt *statement = prepare(store,
                                      is_loose ? "REPLACE INTO loose_folders VALUES (?)"
                                               : "DELETE FROM loose_folders WHERE location = ?",
                                      scratch, error);
    bool is_saved =
        statement != NULL &&
        check(store, sqlite3_bind_text(statement, 1, shorten_location(store, location), -1, SQLITE_STATIC),
              error) &&
        check(store, sqlite3_step(statement), error);
    arena_destroy(scratch);
    return is_saved;
}

bool store_load_loose_folders(Store *store, Arena *arena, StringList *locations, Error *error) {
    Arena *scratch = arena_create();
    sqlite3_stmt *row = prepare(store, "SELECT location FROM loose_folders", scratch, error);
    int status = SQLITE_OK;
    while (row != NULL && (status = sqlite3_step(row)) == SQLITE_ROW) {
        ARRAY_PUSH(arena, locations, complete_location(store, column_text(row, 0), arena));
    }
    bool is_loaded = row != NULL && check(store, status, error);
    arena_destroy(scratch);
    return is_loaded;
}

/* Snapshots share the objects that did not change, so comparing addresses finds those that did. */
static MUST_USE bool write_difference(const Store *store, const Snapshot *before, const Snapshot *after,
                                      Arena *scratch, Error *error) {
    ObjectList removed = snapshot_list_difference(before, after, scratch);
    FOR_EACH (object, removed) {
        TRY(execute(store, arena_format(scratch, "DELETE FROM objects WHERE id = %u", object->id), error));
        TRY(!object->table.is_managed || store_save_loose_folder(store, object->table.location, true, error));
    }
    ObjectList added = snapshot_list_difference(after, before, scratch);
    Arena *row = arena_create_child(scratch);
    FOR_EACH (object, added) {
        TRY(insert_object(store, object, row, error));
        TRY(!object->table.is_managed ||
            store_save_loose_folder(store, object->table.location, false, error));
        arena_reset(row);
    }
    return true;
}

/* The first write finds the transaction of the migrations still open. */
static MUST_USE bool begin_write(const Store *store, Error *error) {
    return !sqlite3_get_autocommit(store->database) || execute(store, "BEGIN IMMEDIATE", error);
}

/* A commit is made by removing the journal, and SQLite also reports what fails after that. */
static bool has_passed_commit_point(const Store *store) {
    const char *journal = sqlite3_filename_journal(sqlite3_db_filename(store->database, "main"));
    switch (sqlite3_extended_errcode(store->database)) {
    case SQLITE_IOERR_DIR_FSYNC:
    case SQLITE_IOERR_DELETE_NOENT:
    case SQLITE_IOERR_UNLOCK:
    case SQLITE_IOERR_RDLOCK:
        return true;
    case SQLITE_IOERR_DELETE:
        return access(journal, F_OK) != 0 && errno == ENOENT;
    default:
        return false;
    }
}

static MUST_USE bool pay_sync(Store *store, Error *error) {
    store->owes_sync = store->owes_sync && !file_sync_name(store->path, error);
    return !store->owes_sync;
}

static MUST_USE bool end_write(Store *store, bool is_written, Error *error) {
    if (is_written && execute(store, "COMMIT", error)) {
        return true;
    }
    bool is_made = is_written && has_passed_commit_point(store);
    sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    TRY(is_made);
    store->owes_sync = true;
    Error cause;
    if (pay_sync(store, &cause)) {
        return true;
    }
    error_set(error, SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN,
              "the commit has taken effect, but may not outlast a power cut");
    error_set_detail(error, "%s", cause.message);
    return false;
}

static MUST_USE bool insert_log_entries(const Store *store, LogEntryList entries, Arena *scratch,
                                        Error *error) {
    FOR_EACH (entry, entries) {
        sqlite3_stmt *insert = prepare(store, "INSERT INTO log_entries VALUES (?, ?, ?)", scratch, error);
        TRY(insert);
        sqlite3_bind_int64(insert, 1, entry.table);
        sqlite3_bind_int64(insert, 2, entry.version);
        TRY(check(store, sqlite3_bind_text(insert, 3, entry.lines, -1, SQLITE_STATIC), error) &&
            check(store, sqlite3_step(insert), error));
    }
    return true;
}

bool store_save(Store *store, const Snapshot *before, const Snapshot *after, LogEntryList entries,
                Error *error) {
    TRY(begin_write(store, error));
    Arena *scratch = arena_create();
    bool is_written = (before == after || write_difference(store, before, after, scratch, error)) &&
                      insert_log_entries(store, entries, scratch, error);
    arena_destroy(scratch);
    return end_write(store, is_written, error);
}

bool store_seal_anew(Store *store, const Snapshot *snapshot, Error *error) {
    TRY(begin_write(store, error));
    Arena *scratch = arena_create();
    const Snapshot *empty = snapshot_copy(NULL, 0);
    bool is_written = execute(store, "DELETE FROM objects", error) &&
                      write_difference(store, empty, snapshot, scratch, error);
    snapshot_release(empty);
    arena_destroy(scratch);
    /* A page that is in use can still hold bytes of rows that were moved out of it. */
    return end_write(store, is_written, error) && execute(store, "VACUUM", error);
}

static MUST_USE bool read_foreign_names(const Store *store, Map *oids, Arena *scratch, Error *error) {
    sqlite3_stmt *row = prepare(store, "SELECT oid, catalog, kind, schema, relation, part FROM foreign_names",
                                scratch, error);
    TRY(row);
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        ForeignName name = {.oid = &(uint32_t){(uint32_t)sqlite3_column_int64(row, 0)},
                            .kind = (ForeignKind)column_text(row, 2)[0],
                            .schema = column_text(row, 3),
                            .relation = (const char *)sqlite3_column_text(row, 4),
                            .part = (const char *)sqlite3_column_text(row, 5)};
        foreign_name_remember(oids, (ObjectId)sqlite3_column_int64(row, 1), name);
    }
    return check(store, status, error);
}

bool store_load_foreign_names(Store *store, Map *oids, ObjectId *last_oid, Error *error) {
    int64_t sequence;
    TRY(query_number(store, "SELECT seq FROM sqlite_sequence WHERE name = 'foreign_names'", &sequence,
                     error));
    *last_oid = (ObjectId)sequence;
    TRY(execute(store, "DELETE FROM foreign_names WHERE catalog NOT IN (SELECT id FROM objects)", error));
    Arena *scratch = arena_create();
    bool is_loaded = read_foreign_names(store, oids, scratch, error);
    arena_destroy(scratch);
    return is_loaded;
}

static MUST_USE bool insert_foreign_names(const Store *store, ObjectId catalog, ForeignNameList names,
                                          Arena *scratch, Error *error) {
    sqlite3_stmt *insert =
        prepare(store, "INSERT INTO foreign_names VALUES (?, ?, ?, ?, ?, ?)", scratch, error);
    TRY(insert);
    FOR_EACH (name, names) {
        sqlite3_reset(insert);
        sqlite3_bind_int64(insert, 1, *name.oid);
        sqlite3_bind_int64(insert, 2, catalog);
        char kind = (char)name.kind;
        sqlite3_bind_text(insert, 3, &kind, 1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 4, name.schema, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 5, name.relation, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 6, name.part, -1, SQLITE_STATIC);
        TRY(check(store, sqlite3_step(insert), error));
    }
    return true;
}

bool store_save_foreign_names(Store *store, ObjectId catalog, ForeignNameList names, Error *error) {
    TRY(begin_write(store, error));
    Arena *scratch = arena_create();
    bool is_written = insert_foreign_names(store, catalog, names, scratch, error);
    arena_destroy(scratch);
    return end_write(store, is_written, error);
}

bool store_load_settings(Store *store, Arena *arena, OptionList *settings, Error *error) {
    Arena *scratch = arena_create();
    sqlite3_stmt *row = prepare(store, "SELECT name, value FROM settings ORDER BY name", scratch, error);
    int status = SQLITE_OK;
    while (row != NULL && (status = sqlite3_step(row)) == SQLITE_ROW) {
        ARRAY_PUSH(arena, settings,
                   (Option){arena_copy_string(arena, column_text(row, 0)),
                            arena_copy_string(arena, column_text(row, 1))});
    }
    bool is_loaded = row != NULL && check(store, status, error);
    arena_destroy(scratch);
    return is_loaded;
}

bool store_save_setting(Store *store, Option setting, Error *error) {
    char *sql = setting.value == NULL
                    ? sqlite3_mprintf("DELETE FROM settings WHERE name = %Q", setting.key)
                    : sqlite3_mprintf("REPLACE INTO settings VALUES (%Q, %Q)", setting.key, setting.value);
    if (sql == NULL) {
        FAIL(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    }
    bool is_saved = begin_write(store, error) && end_write(store, execute(store, sql, error), error);
    sqlite3_free(sql);
    return is_saved;
}

bool store_load_log_entries(Store *store, ObjectId table, Arena *arena, LogEntryList *entries, Error *error) {
    /* Or else a log could keep its share of a commit that the metastore loses. */
    TRY(pay_sync(store, error));
    Arena *scratch = arena_create();
    const char *sql = arena_format(
        scratch, "SELECT object, version, lines FROM log_entries WHERE %u IN (object, 0) ORDER BY version",
        table);
    sqlite3_stmt *row = prepare(store, sql, scratch, error);
    int status = SQLITE_OK;
    *entries = (LogEntryList){0};
    while (row != NULL && (status = sqlite3_step(row)) == SQLITE_ROW) {
        ARRAY_PUSH(arena, entries,
                   (LogEntry){(ObjectId)sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                              arena_copy_string(arena, column_text(row, 2))});
    }
    bool is_loaded = row != NULL && check(store, status, error);
    arena_destroy(scratch);
    return is_loaded;
}

bool store_delete_log_entry(Store *store, LogEntry entry, Error *error) {
    Arena *scratch = arena_create();
    bool is_deleted =
        execute(store,
                arena_format(scratch, "DELETE FROM log_entries WHERE object = %u AND version = %jd",
                             entry.table, (intmax_t)entry.version),
                error);
    arena_destroy(scratch);
    return is_deleted;
}
