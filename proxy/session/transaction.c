#include "proxy/session/transaction.h"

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

void transaction_init(Transaction *transaction, Metastore *metastore, const Settings *settings,
                      Arena *owner) {
    *transaction = (Transaction){
        .catalog = catalog_transaction_create(metastore, owner),
        .settings = settings_create(owner, settings),
        .on_commit = settings_create(owner, settings),
        .on_rollback = settings_create(owner, settings),
    };
}

void transaction_enter(Transaction *transaction, int64_t now) {
    if (transaction->state != TRANSACTION_NONE) {
        return;
    }
    transaction->state = TRANSACTION_IMPLICIT;
    transaction->start = now;
    transaction->has_queried = false;
    for (size_t index = 0; index < COUNT_OF(transaction_modes); index++) {
        TransactionMode mode = transaction_modes[index];
        settings_put(transaction->settings, mode.setting,
                     transaction->settings->values[mode.default_setting]);
    }
}

static void transaction_end(Transaction *transaction, const Settings *kept) {
    settings_copy(transaction->settings, kept);
    settings_copy(transaction->on_commit, kept);
    settings_copy(transaction->on_rollback, kept);
    transaction->state = TRANSACTION_NONE;
    transaction->number++;
}

bool transaction_commit(Transaction *transaction, Error *error) {
    bool is_committed = catalog_transaction_commit(transaction->catalog, error);
    transaction_end(transaction, is_committed ? transaction->on_commit : transaction->on_rollback);
    return is_committed;
}

void transaction_rollback(Transaction *transaction) {
    catalog_transaction_rollback(transaction->catalog, 0);
    transaction_end(transaction, transaction->on_rollback);
}

void transaction_fail(Transaction *transaction) {
    if (transaction->state == TRANSACTION_IMPLICIT) {
        transaction_rollback(transaction);
    } else if (transaction->state == TRANSACTION_BLOCK) {
        transaction->state = TRANSACTION_FAILED;
    }
}

/* Once a query has run, the one change of mode that is left is to become read-only. */
static bool transaction_check_mode(const Transaction *transaction, SettingId id, const SettingValue *value,
                                   Error *error) {
    const SettingValue *wanted = value != NULL ? value : &setting_info(id)->initial;
    if (!transaction->has_queried ||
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
