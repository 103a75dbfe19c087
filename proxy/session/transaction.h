/* transaction.h: the unit in which a session's changes, to the catalog, Delta tables, its temporary tables
 * and its settings, are kept or undone. Every statement runs in one.
 *
 *               any statement              BEGIN              an error
 *   NONE ─────────────────────▶ IMPLICIT ─────────▶ BLOCK ───────────────▶ FAILED
 *     ▲    end of the request,     │                  │ COMMIT,              │ COMMIT or ROLLBACK,
 *     │    or an error             │                  │ ROLLBACK             │ which both roll back
 *     └────────────────────────────┴──────────────────┴──────────────────────┘
 *
 * ROLLBACK TO a savepoint leads from FAILED back to BLOCK. */
#pragma once

#include "connectors/writing/transaction.h"
#include "proxy/audit/audit.h"
#include "proxy/server.h"
#include "proxy/session/advisory.h"
#include "proxy/session/settings.h"

typedef enum TransactionState {
    TRANSACTION_NONE,
    TRANSACTION_IMPLICIT,
    TRANSACTION_BLOCK,
    TRANSACTION_FAILED,
} TransactionState;

typedef struct Savepoint Savepoint;

typedef struct Transaction {
    TransactionState state;
    int64_t start; /* a timestamptz */
    bool has_queried;
    bool is_pipeline; /* an Execute message has been completed in it */
    CatalogTransaction *catalog;
    LakeTransaction *lake;
    HeldEvents changes; /* for the audit log */
    TemporaryTables *temporary;
    Warehouses *warehouses;
    AdvisoryLocks *advisory_locks;
    AdvisoryHolder advisory;
    Settings *settings;  /* in force */
    Settings *on_commit; /* the same without SET LOCAL */
    Settings *on_rollback;
    Savepoint *savepoint; /* the newest, or NULL */

    /* What its statements go on seeing, whatever others commit. NULL until it keeps anything. */
    Arena *kept_arena;
    const Snapshot *kept_snapshot;
    size_t kept_mark; /* of the changes that the snapshot includes */
    const Epoch *kept_epoch;
    ReadView *read_view;

    /* Portals are numbered as they open. The latest commit or rollback ended those in this range. */
    uint64_t portal_count;
    uint64_t ended_portals_start;
    uint64_t ended_portals_end;
} Transaction;

/* Roll back before destroying `owner`. */
void transaction_init(Transaction *transaction, const Server *server, Arena *owner);
/* Starts an implicit transaction if there is none. `now` is a timestamptz. */
void transaction_enter(Transaction *transaction, int64_t now);
/* A failure rolls back. */
MUST_USE bool transaction_commit(Transaction *transaction, Error *error);
void transaction_rollback(Transaction *transaction);
/* Records that a statement failed. */
void transaction_fail(Transaction *transaction);

/* The catalog and the Delta tables as the next statement is to see them, held until `holder` is destroyed. */
const Snapshot *transaction_snapshot(Transaction *transaction, Arena *holder, LakeView *view);
/* Makes the rest of its statements see that one, until it changes the catalog itself. */
void transaction_keep_snapshot(Transaction *transaction, const Snapshot *snapshot);
/* Until it ends, the files of the managed tables in that view stay, whoever drops those. */
void transaction_keep_files(Transaction *transaction, LakeView view);
/* Grows whenever it changes a table. */
uint64_t transaction_change_stamp(const Transaction *transaction);
/* The state of the sources that its statements share; NULL below REPEATABLE READ. */
ReadView *transaction_read_view(Transaction *transaction);

/* These three are for blocks. A name stands for the newest savepoint that has it. */
MUST_USE bool transaction_save(Transaction *transaction, const char *name, Budget *budget, Error *error);
MUST_USE bool transaction_release(Transaction *transaction, const char *name, Error *error);
MUST_USE bool transaction_rollback_to(Transaction *transaction, const char *name, Error *error);

/* Replaces all the settings, between transactions. */
void transaction_adopt_settings(Transaction *transaction, const Settings *settings);
/* Changes a setting, for this transaction only if `is_local`. NULL is its initial value. */
MUST_USE bool transaction_set(Transaction *transaction, SettingId id, SettingValue *value, bool is_local,
                              Error *error);

/* A setting that lasts for one transaction, and the one from which it starts in each. */
typedef struct TransactionMode {
    SettingId setting;
    SettingId default_setting;
} TransactionMode;

/* NULL if the setting is not a mode. */
const TransactionMode *transaction_find_mode(SettingId id);
