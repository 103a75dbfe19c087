/* utility.c: the statements about transactions and the session, and Headgate's own commands. The engine does
 * not run them, and their results, if they have any, are a few rows of text. */
#include "proxy/commands/commands.h"
#include "proxy/session/identity.h"
#include "proxy/session/portal_state.h"
#include "proxy/session/refresh.h"
#include "proxy/session/session_settings.h"
#include "proxy/session/write.h"

typedef struct Utility {
    Portal *portal;
    Session *session;
    const Statement *statement;
    const BindRequest *request;
    Arena *arena; /* for what follows */
    const char *tag;
    TextRows rows;
} Utility;

static void utility_warn(Utility *utility, const char *sqlstate, const char *message) {
    Error warning;
    error_set(&warning, sqlstate, "%s", message);
    session_notify(utility->session, MESSAGE_LEVEL_WARNING, &warning);
}

/* Unlike session_require_block, this is not satisfied by a script of several statements. */
static bool utility_require_block(const Utility *utility, const char *what, Error *error) {
    if (utility->session->transaction.state == TRANSACTION_IMPLICIT) {
        FAIL(error, SQLSTATE_NO_ACTIVE_SQL_TRANSACTION, "%s can only be used in transaction blocks", what);
    }
    return true;
}

/* Transactions. */

static bool utility_set_modes(Utility *utility, bool as_defaults, Error *error) {
    FOR_EACH (mode, utility->statement->transaction.modes) {
        SettingId id;
        TRY(setting_find(mode.key, &id, error));
        TRY(session_set_text(utility->session, as_defaults ? transaction_find_mode(id)->default_setting : id,
                             mode.value, false, error));
    }
    return true;
}

static bool run_begin(Utility *utility, Error *error) {
    Transaction *transaction = &utility->session->transaction;
    if (transaction->state == TRANSACTION_BLOCK) {
        utility_warn(utility, SQLSTATE_ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress");
    }
    TRY(utility_set_modes(utility, false, error));
    transaction->state = TRANSACTION_BLOCK;
    return true;
}

static bool run_set_transaction(Utility *utility, Error *error) {
    Error warning;
    if (!session_require_block(utility->session, "SET TRANSACTION", &warning)) {
        session_notify(utility->session, MESSAGE_LEVEL_WARNING, &warning);
    }
    return utility_set_modes(utility, false, error);
}

static bool run_set_session_characteristics(Utility *utility, Error *error) {
    return utility_set_modes(utility, true, error);
}

static bool utility_chain(Utility *utility, const Settings *previous, Error *error) {
    Transaction *transaction = &utility->session->transaction;
    transaction_enter(transaction, utility->request->context->environment.statement_start);
    transaction->state = TRANSACTION_BLOCK;
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        TRY(transaction_find_mode(id) == NULL ||
            transaction_set(transaction, id, settings_find(previous, id), true, error));
    }
    return true;
}

static bool run_commit_or_rollback(Utility *utility, Error *error) {
    Transaction *transaction = &utility->session->transaction;
    bool is_chained = utility->statement->transaction.is_chained;
    TRY(!is_chained ||
        utility_require_block(utility, arena_format(utility->arena, "%s AND CHAIN", utility->tag), error));
    if (transaction->state == TRANSACTION_IMPLICIT) {
        utility_warn(utility, SQLSTATE_NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress");
    }
    const Settings *previous = settings_create(utility->arena, transaction->settings);
    if (utility->statement->kind == STATEMENT_COMMIT && transaction->state != TRANSACTION_FAILED) {
        TRY(session_commit(utility->session, error));
    } else {
        utility->tag = "ROLLBACK";
        transaction_rollback(transaction);
    }
    return !is_chained || utility_chain(utility, previous, error);
}

static bool run_savepoint(Utility *utility, Error *error) {
    TRY(utility_require_block(utility, "SAVEPOINT", error));
    return transaction_save(&utility->session->transaction, utility->statement->transaction.savepoint,
                            utility->session->server->budget, error);
}

static bool run_release(Utility *utility, Error *error) {
    TRY(utility_require_block(utility, "RELEASE SAVEPOINT", error));
    return transaction_release(&utility->session->transaction, utility->statement->transaction.savepoint,
                               error);
}

static bool run_rollback_to(Utility *utility, Error *error) {
    TRY(utility_require_block(utility, "ROLLBACK TO SAVEPOINT", error));
    return transaction_rollback_to(&utility->session->transaction, utility->statement->transaction.savepoint,
                                   error);
}

/* The session. */

static bool run_deallocate(Utility *utility, Error *error) {
    const char *name = utility->statement->prepared_name;
    if (name == NULL) {
        utility->tag = "DEALLOCATE ALL";
        session_deallocate_all(utility->session);
        return true;
    }
    TRY(session_find_prepared(utility->session, name, error));
    session_close_prepared(utility->session, name);
    return true;
}

/* Plans belong to the server and there are no sequences, so those two find nothing to discard. */
static bool run_discard(Utility *utility, Error *error) {
    Session *session = utility->session;
    Transaction *transaction = &session->transaction;
    utility->tag = arena_format(utility->arena, "DISCARD %s", utility->statement->discarded);
    if (strcmp(utility->statement->discarded, "TEMP") == 0) {
        temporary_drop_all(transaction->temporary);
    }
    if (strcmp(utility->statement->discarded, "ALL") != 0) {
        return true;
    }
    TRY(session_refuse_block(session, "DISCARD ALL", error));
    portal_close_others(utility->portal);
    session_deallocate_all(session);
    advisory_release_session(transaction->advisory_locks, &transaction->advisory);
    temporary_drop_all(transaction->temporary);
    TRY(session_reset(session, SETTING_CATALOG, false, error) &&
        session_reset(session, SETTING_SESSION_AUTHORIZATION, false, error) &&
        session_reset_all(session, error));
    /* What it did cannot be undone, so a later error in the same pipeline must not undo half of it. */
    return session_commit(session, error);
}

/* LISTEN is refused, so there is never a channel to leave. */
static bool run_unlisten(Utility *utility, Error *error) {
    return true;
}

/* ACCESS SHARE promises that the tables keep their definitions, which holding on to the snapshot does. */
static bool run_lock(Utility *utility, Error *error) {
    Transaction *transaction = &utility->session->transaction;
    TRY(session_require_block(utility->session, "LOCK TABLE", error));
    FOR_EACH (name, utility->statement->locked) {
        TRY(planner_describe(name, utility->request, utility->portal->query_arena, error));
    }
    transaction->has_queried = true;
    transaction_keep_snapshot(transaction, utility->request->snapshot);
    transaction_keep_files(transaction, utility->portal->lake_view);
    return true;
}

static bool take_result(Utility *utility, const CommandResult *result, Error *error) {
    utility->tag = result->tag;
    utility->rows = (TextRows){.items = result->rows.items, .count = result->rows.count};
    FOR_EACH (notice, result->notices) {
        bool is_warning = strncmp(notice->sqlstate, SQLSTATE_WARNING, strlen("01")) == 0;
        session_notify(utility->session, is_warning ? MESSAGE_LEVEL_WARNING : MESSAGE_LEVEL_NOTICE, notice);
    }
    if (result->catalog != NULL) {
        TRY(mirror_check_use(utility->session, &utility->statement->command, result->catalog, error));
        TRY(session_set(utility->session, SETTING_CATALOG,
                        setting_value_create(result->catalog, utility->arena), false, error));
    }
    TRY(result->warehouse == NULL ||
        session_set_text(utility->session, SETTING_WAREHOUSE, result->warehouse, false, error));
    const char *schema = result->schema;
    if (schema == NULL) {
        return true;
    }
    const char *path = setting_join_values(SETTING_SEARCH_PATH, "search_path",
                                           (StringList){.items = &schema, .count = 1}, utility->arena, error);
    return path != NULL && session_set_text(utility->session, SETTING_SEARCH_PATH, path, false, error);
}

static bool run_command(Utility *utility, Error *error) {
    Command *command = arena_copy(utility->arena, &utility->statement->command, sizeof *command);
    Transaction *transaction = &utility->session->transaction;
    TRY(!command_writes(command) ||
        portal_check_writable(utility->portal, command_tag(command, utility->arena), error));
    TRY(!command_stands_alone(command) ||
        session_refuse_block(utility->session, command_tag(command, utility->arena), error));
    transaction->has_queried = true;
    bool is_done;
    TRY(write_take_command(utility->portal, command, &is_done, error));
    if (is_done) {
        utility->tag = command_tag(command, utility->arena);
        return true;
    }
    CommandContext context = {.request = *utility->request,
                              .credential = utility->session->credential,
                              .session_user = identity_session_user(utility->portal->settings),
                              .last_query = utility->session->last_query.text,
                              .portal = utility->portal,
                              .transaction = transaction->catalog,
                              .connectors = utility->session->server->connectors,
                              .warehouses = utility->session->server->warehouses,
                              .scheduler = utility->session->server->scheduler};
    if (command_writes(command)) {
        TRY(identity_rely_on(utility->session, utility->portal->settings, utility->arena, error));
        /* A change must be checked against the latest catalog, not one that the transaction has kept. */
        context.request.snapshot = catalog_transaction_snapshot(transaction->catalog, utility->arena);
    }
    CommandResult result = {0};
    TRY(command_run(command, &context, utility->arena, &result, error));
    TRY(result.refreshed == NO_OBJECT ||
        refresh_run(utility->portal, command, result.refreshed, &result.tag, error));
    return take_result(utility, &result, error);
}

typedef struct UtilityKind {
    const char *tag; /* unless `run` gives another */
    MUST_USE bool (*run)(Utility *utility, Error *error);
} UtilityKind;

static const UtilityKind utility_kinds[] = {
    [STATEMENT_BEGIN] = {.tag = "BEGIN", .run = run_begin},
    [STATEMENT_START_TRANSACTION] = {.tag = "START TRANSACTION", .run = run_begin},
    [STATEMENT_COMMIT] = {.tag = "COMMIT", .run = run_commit_or_rollback},
    [STATEMENT_ROLLBACK] = {.tag = "ROLLBACK", .run = run_commit_or_rollback},
    [STATEMENT_SAVEPOINT] = {.tag = "SAVEPOINT", .run = run_savepoint},
    [STATEMENT_RELEASE] = {.tag = "RELEASE", .run = run_release},
    [STATEMENT_ROLLBACK_TO] = {.tag = "ROLLBACK", .run = run_rollback_to},
    [STATEMENT_SET_TRANSACTION] = {.tag = "SET", .run = run_set_transaction},
    [STATEMENT_SET_SESSION_CHARACTERISTICS] = {.tag = "SET", .run = run_set_session_characteristics},
    [STATEMENT_DEALLOCATE] = {.tag = "DEALLOCATE", .run = run_deallocate},
    [STATEMENT_DISCARD] = {.tag = "DISCARD", .run = run_discard},
    [STATEMENT_UNLISTEN] = {.tag = "UNLISTEN", .run = run_unlisten},
    [STATEMENT_LOCK] = {.tag = "LOCK TABLE", .run = run_lock},
    [STATEMENT_COMMAND] = {.run = run_command},
};

static bool utility_bind(Portal *portal, Error *error) {
    if (portal->statement->kind == STATEMENT_COMMAND) {
        StringList columns = command_columns(&portal->statement->command);
        FOR_EACH (column, columns) {
            portal_add_text_field(portal, column);
        }
    }
    return true;
}

static bool utility_start(Portal *portal, Error *error) {
    const UtilityKind *kind = &utility_kinds[portal->statement->kind];
    Utility utility = {.portal = portal,
                       .session = portal->session,
                       .statement = portal->statement,
                       .request = &portal->request,
                       .arena = portal->arena,
                       .tag = kind->tag};
    TRY(kind->run(&utility, error));
    portal->tag = utility.tag;
    return portal_stream_text(portal, utility.rows, error);
}

const PortalMethods utility_methods = {.bind = utility_bind, .start = utility_start};
