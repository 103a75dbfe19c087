/* transaction.h: the unit in which a session's changes, to the catalog and to its settings, are kept or
 * undone. Every statement runs in one.
 *
 *               any statement              BEGIN              an error
 *   NONE ─────────────────────▶ IMPLICIT ─────────▶ BLOCK ───────────────▶ FAILED
 *     ▲    end of the request,     │                  │ COMMIT,              │ COMMIT or ROLLBACK,
 *     │    or an error             │                  │ ROLLBACK             │ which both roll back
 *     └────────────────────────────┴──────────────────┴──────────────────────┘ */
#pragma once

#include "catalog/metastore.h"
#include "proxy/session/settings.h"

typedef enum TransactionState {
    TRANSACTION_NONE,
    TRANSACTION_IMPLICIT,
    TRANSACTION_BLOCK,
    TRANSACTION_FAILED,
} TransactionState;

typedef struct Transaction {
    TransactionState state;
    uint64_t number; /* changes whenever one ends */
    int64_t start;   /* a timestamptz */
    bool has_queried;
    CatalogTransaction *catalog;
    Settings *settings;  /* in force */
    Settings *on_commit; /* the same without SET LOCAL */
    Settings *on_rollback;
} Transaction;

void transaction_init(Transaction *transaction, Metastore *metastore, const Settings *settings, Arena *owner);
/* Starts an implicit transaction if there is none. `now` is a timestamptz. */
void transaction_enter(Transaction *transaction, int64_t now);
/* A failure rolls back. */
MUST_USE bool transaction_commit(Transaction *transaction, Error *error);
void transaction_rollback(Transaction *transaction);
/* Records that a statement failed. */
void transaction_fail(Transaction *transaction);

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
