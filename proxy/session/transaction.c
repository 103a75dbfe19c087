#include "proxy/session/transaction.h"

#include "base/arena_meter.h"
#include "proxy/warehouse/warehouses.h"

#define SQLSTATE_INVALID_SAVEPOINT_SPECIFICATION "3B001"
#define SAVEPOINTS_LIMIT_BYTES (512 * MEBIBYTE)

struct Savepoint {
    Arena *arena;
    Savepoint *older;
    size_t total_bytes; /* with the older ones */
    const char *name;
    size_t catalog_mark;
    size_t lake_mark;
    size_t change_count;
    TemporaryVersion *temporary;
    uint64_t portal_count;
    Settings *settings;
    Settings *on_commit;
};

static const TransactionMode transaction_modes[] = {
    {.setting = SETTING_TRANSACTION_ISOLATION, .default_setting = SETTING_DEFAULT_TRANSACTION_ISOLATION},
    {.setting = SETTING_TRANSACTION_READ_ONLY, .default_setting = SETTING_DEFAULT_TRANSACTION_READ_ONLY},
    {.setting = SETTING_TRANSACTION_DEFERRABLE, .default_setting = SETTING_DEFAULT_TRANSACTION_DEFERRABLE},
};

const TransactionMode *transaction_find_mode(SettingId id) {
    for (size_t index = 0; index < COUNT_OF(transaction_modes); index++) {
        if (transaction_modes[index].setting == id) {
            return &transaction_modes[index];
        }
    }
    return NULL;
}

void transaction_init(Transaction *transaction, const Server *server, Arena *owner) {
    *transaction = (Transaction){
        .catalog = catalog_transaction_create(server->metastore, owner),
        .changes = {.audit = server->audit},
        .temporary = temporary_create(owner, server->budget, server->spill_space),
        .warehouses = server->warehouses,
        .advisory_locks = server->advisory_locks,
        .settings = settings_create(owner, NULL),
        .on_commit = settings_create(owner, NULL),
        .on_rollback = settings_create(owner, NULL),
    };
    transaction->lake = lake_transaction_create(server->connectors, transaction->catalog, owner);
}

void transaction_enter(Transaction *transaction, int64_t now) {
    if (transaction->state != TRANSACTION_NONE) {
        return;
    }
    transaction->state = TRANSACTION_IMPLICIT;
    transaction->start = now;
    transaction->has_queried = false;
    transaction->is_pipeline = false;
    for (size_t index = 0; index < COUNT_OF(transaction_modes); index++) {
        TransactionMode mode = transaction_modes[index];
        settings_put(transaction->settings, mode.setting,
                     settings_find(transaction->settings, mode.default_setting));
    }
}

/* Forgets the savepoints that are newer than `kept`; NULL keeps none. */
static void transaction_forget_savepoints(Transaction *transaction, const Savepoint *kept) {
    while (transaction->savepoint != kept) {
        Savepoint *savepoint = transaction->savepoint;
        transaction->savepoint = savepoint->older;
        arena_destroy(savepoint->arena);
    }
}

static void transaction_end_portals(Transaction *transaction, uint64_t first) {
    advisory_release_transaction(transaction->advisory_locks, &transaction->advisory, first);
    transaction->ended_portals_start = first;
    transaction->ended_portals_end = transaction->portal_count;
}

void transaction_adopt_settings(Transaction *transaction, const Settings *settings) {
    settings_copy(transaction->settings, settings);
    settings_copy(transaction->on_commit, settings);
    settings_copy(transaction->on_rollback, settings);
}

static void transaction_end(Transaction *transaction, const Settings *kept) {
    transaction_forget_savepoints(transaction, NULL);
    transaction_end_portals(transaction, 0);
    transaction_adopt_settings(transaction, kept);
    arena_destroy(transaction->kept_arena);
    transaction->kept_arena = NULL;
    transaction->kept_snapshot = NULL;
    transaction->kept_epoch = NULL;
    transaction->read_view = NULL;
    transaction->state = TRANSACTION_NONE;
}

bool transaction_commit(Transaction *transaction, Error *error) {
    bool is_committed =
        lake_transaction_commit(transaction->lake, transaction->state == TRANSACTION_IMPLICIT, error);
    audit_release(&transaction->changes, 0, AUDIT_COMMITTED, is_committed ? NULL : error);
    (is_committed ? temporary_commit : temporary_rollback)(transaction->temporary);
    transaction_end(transaction, is_committed ? transaction->on_commit : transaction->on_rollback);
    warehouses_follow(transaction->warehouses);
    return is_committed;
}

void transaction_rollback(Transaction *transaction) {
    lake_transaction_end(transaction->lake);
    catalog_transaction_rollback(transaction->catalog, 0);
    audit_release(&transaction->changes, 0, AUDIT_ROLLED_BACK, NULL);
    temporary_rollback(transaction->temporary);
    transaction_end(transaction, transaction->on_rollback);
}

void transaction_fail(Transaction *transaction) {
    if (transaction->state == TRANSACTION_IMPLICIT) {
        transaction_rollback(transaction);
    } else if (transaction->state == TRANSACTION_BLOCK) {
        transaction->state = TRANSACTION_FAILED;
    }
}

static Arena *transaction_kept_arena(Transaction *transaction) {
    if (transaction->kept_arena == NULL) {
        transaction->kept_arena = arena_create();
    }
    return transaction->kept_arena;
}

static bool transaction_repeats_reads(const Transaction *transaction) {
    return settings_is_on(transaction->settings, SETTING_TRANSACTION_ISOLATION);
}

void transaction_keep_files(Transaction *transaction, LakeView view) {
    epoch_hold(view.epoch, transaction_kept_arena(transaction));
}

void transaction_keep_snapshot(Transaction *transaction, const Snapshot *snapshot) {
    if (snapshot != transaction->kept_snapshot) {
        transaction->kept_snapshot = snapshot_hold(snapshot, transaction_kept_arena(transaction));
    }
    transaction->kept_mark = catalog_transaction_mark(transaction->catalog);
}

static const Snapshot *transaction_observe(Transaction *transaction, Arena *holder, LakeView *view) {
    /* Any of its later statements may remove rows of the versions that it is about to keep. */
    if (transaction_repeats_reads(transaction) &&
        (transaction->kept_epoch == NULL || !transaction->has_queried) &&
        !settings_is_on(transaction->settings, SETTING_TRANSACTION_READ_ONLY)) {
        lake_transaction_claim(transaction->lake, transaction_kept_arena(transaction));
    }
    const Snapshot *snapshot;
    *view = (LakeView){.transaction = transaction->lake,
                       .epoch = lake_transaction_observe(transaction->lake, holder, &snapshot),
                       .repeats_reads = transaction_repeats_reads(transaction),
                       .is_serializable =
                           strcmp(settings_get(transaction->settings, SETTING_TRANSACTION_ISOLATION)->text,
                                  "serializable") == 0};
    if (view->repeats_reads && transaction->kept_epoch != NULL && transaction->has_queried) {
        view->epoch = epoch_hold(transaction->kept_epoch, holder);
    } else if (view->repeats_reads) {
        transaction->kept_epoch = epoch_hold(view->epoch, transaction_kept_arena(transaction));
    }
    return snapshot;
}

/* Until its first query, a repeatable transaction keeps whichever snapshot is the latest. It never keeps one
 * across a change of rights. */
const Snapshot *transaction_snapshot(Transaction *transaction, Arena *holder, LakeView *view) {
    const Snapshot *snapshot = transaction_observe(transaction, holder, view);
    if (transaction->kept_snapshot != NULL && transaction->has_queried &&
        transaction->kept_mark == catalog_transaction_mark(transaction->catalog) &&
        snapshot_rights_version(transaction->kept_snapshot) == snapshot_rights_version(snapshot)) {
        return snapshot_hold(transaction->kept_snapshot, holder);
    }
    if (transaction_repeats_reads(transaction)) {
        transaction_keep_snapshot(transaction, snapshot);
    } else {
        transaction->kept_snapshot = NULL;
    }
    return snapshot;
}

uint64_t transaction_change_stamp(const Transaction *transaction) {
    return temporary_change_stamp(transaction->temporary) + lake_transaction_stamp(transaction->lake);
}

ReadView *transaction_read_view(Transaction *transaction) {
    TRY(transaction_repeats_reads(transaction));
    if (transaction->read_view == NULL) {
        transaction->read_view = read_view_create(transaction_kept_arena(transaction));
    }
    return transaction->read_view;
}

bool transaction_save(Transaction *transaction, const char *name, Budget *budget, Error *error) {
    size_t older_bytes = transaction->savepoint != NULL ? transaction->savepoint->total_bytes : 0;
    if (older_bytes >= SAVEPOINTS_LIMIT_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a transaction's savepoints can take at most %zu MB",
             SAVEPOINTS_LIMIT_BYTES / MEBIBYTE);
    }
    TRY(budget_admit_keeping(budget, older_bytes, error));
    Arena *arena = arena_create();
    arena_meter(arena, budget);
    arena_mark_lasting(arena);
    Savepoint *savepoint = NEW(arena, Savepoint);
    *savepoint = (Savepoint){
        .arena = arena,
        .older = transaction->savepoint,
        .name = arena_copy_string(arena, name),
        .catalog_mark = catalog_transaction_mark(transaction->catalog),
        .lake_mark = lake_transaction_mark(transaction->lake),
        .change_count = transaction->changes.events.count,
        .temporary = temporary_save(transaction->temporary, arena),
        .portal_count = transaction->portal_count,
        .settings = settings_create(arena, transaction->settings),
        .on_commit = settings_create(arena, transaction->on_commit),
    };
    savepoint->total_bytes = older_bytes + arena_bytes(arena);
    transaction->savepoint = savepoint;
    return true;
}

static const Savepoint *transaction_find_savepoint(const Transaction *transaction, const char *name,
                                                   Error *error) {
    for (const Savepoint *savepoint = transaction->savepoint; savepoint != NULL;
         savepoint = savepoint->older) {
        if (strcmp(savepoint->name, name) == 0) {
            return savepoint;
        }
    }
    FAIL(error, SQLSTATE_INVALID_SAVEPOINT_SPECIFICATION, "savepoint \"%s\" does not exist", name);
}

bool transaction_release(Transaction *transaction, const char *name, Error *error) {
    const Savepoint *savepoint = transaction_find_savepoint(transaction, name, error);
    TRY(savepoint);
    transaction_forget_savepoints(transaction, savepoint->older);
    return true;
}

bool transaction_rollback_to(Transaction *transaction, const char *name, Error *error) {
    const Savepoint *savepoint = transaction_find_savepoint(transaction, name, error);
    TRY(savepoint);
    transaction_forget_savepoints(transaction, savepoint);
    transaction_end_portals(transaction, savepoint->portal_count);
    lake_transaction_rollback(transaction->lake, savepoint->lake_mark);
    catalog_transaction_rollback(transaction->catalog, savepoint->catalog_mark);
    audit_release(&transaction->changes, savepoint->change_count, AUDIT_ROLLED_BACK, NULL);
    temporary_restore(transaction->temporary, savepoint->temporary);
    settings_copy(transaction->settings, savepoint->settings);
    settings_copy(transaction->on_commit, savepoint->on_commit);
    transaction->state = TRANSACTION_BLOCK;
    return true;
}

/* Once a query has run or a savepoint has been made, the one change of mode that is left is to become
 * read-only. */
static bool transaction_check_mode(const Transaction *transaction, SettingId id, const SettingValue *value,
                                   Error *error) {
    const SettingValue *wanted = value != NULL ? value : &setting_info(id)->initial;
    if ((!transaction->has_queried && transaction->savepoint == NULL) ||
        strcmp(wanted->text, settings_get(transaction->settings, id)->text) == 0) {
        return true;
    }
    if (id != SETTING_TRANSACTION_READ_ONLY) {
        FAIL(error, SQLSTATE_ACTIVE_SQL_TRANSACTION, "SET TRANSACTION %s must be called before any query",
             id == SETTING_TRANSACTION_ISOLATION ? "ISOLATION LEVEL" : "[NOT] DEFERRABLE");
    }
    if (wanted->number == 0) {
        FAIL(error, SQLSTATE_ACTIVE_SQL_TRANSACTION,
             "transaction read-write mode must be set before any query");
    }
    return true;
}

bool transaction_set(Transaction *transaction, SettingId id, SettingValue *value, bool is_local,
                     Error *error) {
    bool is_mode = transaction_find_mode(id) != NULL;
    TRY(!is_mode || transaction_check_mode(transaction, id, value, error));
    settings_put(transaction->settings, id, value);
    if (!is_local && !is_mode) {
        settings_put(transaction->on_commit, id, value);
    }
    return true;
}
