/* utility.c: the statements that the engine does not run: those about settings, transactions and the
 * session, and Headgate's own commands. Their results, if they have any, are a few rows of text. */
#include <strings.h>

#include "proxy/commands/commands.h"
#include "proxy/session/portal_state.h"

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

/* The statements of one script count as a block, as they do in PostgreSQL. */
static bool utility_is_in_block(const Utility *utility) {
    const Session *session = utility->session;
    return session->transaction.state != TRANSACTION_IMPLICIT || session->script.statements.count > 1;
}

static bool utility_require_block(const Utility *utility, const char *what, Error *error) {
    if (utility->session->transaction.state == TRANSACTION_IMPLICIT) {
        FAIL(error, SQLSTATE_NO_ACTIVE_SQL_TRANSACTION, "%s can only be used in transaction blocks", what);
    }
    return true;
}

static void utility_warn_outside_block(Utility *utility, const char *what) {
    Error warning;
    if (!utility_is_in_block(utility) && !utility_require_block(utility, what, &warning)) {
        session_notify(utility->session, MESSAGE_LEVEL_WARNING, &warning);
    }
}

/* Settings. */

static bool utility_reset(Utility *utility, SettingId id, bool is_local, Error *error) {
    Session *session = utility->session;
    return transaction_set(&session->transaction, id, session->defaults->values[id], is_local, error);
}

static bool utility_reset_all(Utility *utility, Error *error) {
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        if (setting_info(id)->read != NULL && transaction_find_mode(id) == NULL) {
            TRY(utility_reset(utility, id, false, error));
        }
    }
    return true;
}

/* Takes over `value`, which is NULL if it could not be read. */
static bool utility_assign(Utility *utility, SettingId id, SettingValue *value, bool is_local, Error *error) {
    TRY(value);
    /* Held by the statement too, so that it is freed even if the transaction refuses it. */
    settings_put(settings_create(utility->arena, NULL), id, value);
    return transaction_set(&utility->session->transaction, id, value, is_local, error);
}

static bool utility_assign_word(Utility *utility, SettingId id, const char *word, Error *error) {
    StringList values = {.items = &word, .count = 1};
    return utility_assign(utility, id, setting_read_statement(id, values, error), false, error);
}

static bool run_set(Utility *utility, Error *error) {
    const SettingStatement *set = &utility->statement->setting;
    if (set->name == NULL) {
        return utility_reset_all(utility, error);
    }
    if (strchr(set->name, '.') != NULL) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "custom settings such as \"%s\" are not supported",
             set->name);
    }
    if (set->is_local) {
        utility_warn_outside_block(utility, "SET LOCAL");
    }
    SettingId id;
    TRY(setting_find(set->name, &id, error));
    if (set->values.count == 0) {
        /* The user never changes, so going back to the one who logged in is always possible. */
        TRY(id == SETTING_SESSION_AUTHORIZATION || setting_check_changeable(id, error));
        return utility_reset(utility, id, set->is_local, error);
    }
    return utility_assign(utility, id, setting_read_statement(id, set->values, error), set->is_local, error);
}

static bool is_show_all(const Statement *statement) {
    return strcasecmp(statement->setting.name, "all") == 0;
}

static StringList text_row(Arena *arena, const char *const *texts, size_t count) {
    return (StringList){.items = arena_copy(arena, texts, count * sizeof *texts), .count = count};
}

static bool run_show(Utility *utility, Error *error) {
    const Settings *settings = settings_create(utility->arena, utility->session->transaction.settings);
    SettingId id;
    if (!is_show_all(utility->statement)) {
        TRY(setting_find(utility->statement->setting.name, &id, error));
        ARRAY_PUSH(utility->arena, &utility->rows,
                   text_row(utility->arena, &settings_get(settings, id)->text, 1));
        return true;
    }
    for (id = 0; id < SETTING_COUNT; id++) {
        const Setting *setting = setting_info(id);
        const char *texts[] = {setting->name, settings_get(settings, id)->text, setting->description};
        ARRAY_PUSH(utility->arena, &utility->rows, text_row(utility->arena, texts, COUNT_OF(texts)));
    }
    return true;
}

/* Transactions. */

static bool utility_set_modes(Utility *utility, bool as_defaults, Error *error) {
    FOR_EACH (mode, utility->statement->transaction.modes) {
        SettingId id;
        TRY(setting_find(mode.key, &id, error));
        TRY(utility_assign_word(utility, as_defaults ? transaction_find_mode(id)->default_setting : id,
                                mode.value, error));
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
    utility_warn_outside_block(utility, "SET TRANSACTION");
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
            transaction_set(transaction, id, previous->values[id], true, error));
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
        TRY(transaction_commit(transaction, error));
    } else {
        utility->tag = "ROLLBACK";
        transaction_rollback(transaction);
    }
    return !is_chained || utility_chain(utility, previous, error);
}

static bool run_savepoint(Utility *utility, Error *error) {
    TRY(utility_require_block(utility, "SAVEPOINT", error));
    transaction_save(&utility->session->transaction, utility->statement->transaction.savepoint);
    return true;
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

/* A session keeps no plans, sequences or temporary tables, so only ALL finds anything to discard. */
static bool run_discard(Utility *utility, Error *error) {
    utility->tag = arena_format(utility->arena, "DISCARD %s", utility->statement->discarded);
    if (strcmp(utility->statement->discarded, "ALL") != 0) {
        return true;
    }
    if (utility_is_in_block(utility)) {
        FAIL(error, SQLSTATE_ACTIVE_SQL_TRANSACTION, "DISCARD ALL cannot run inside a transaction block");
    }
    session_deallocate_all(utility->session);
    TRY(utility_reset(utility, SETTING_CATALOG, false, error) && utility_reset_all(utility, error));
    /* What it did cannot be undone, so a later error in the same pipeline must not undo half of it. */
    return transaction_commit(&utility->session->transaction, error);
}

static bool run_command(Utility *utility, Error *error) {
    const Command *command = &utility->statement->command;
    Transaction *transaction = &utility->session->transaction;
    TRY(!command_writes(command) ||
        portal_check_writable(utility->portal, command_tag(command, utility->arena), error));
    transaction->has_queried = true;
    CommandContext context = {.request = *utility->request,
                              .transaction = transaction->catalog,
                              .connectors = utility->session->server->connectors};
    CommandResult result = {0};
    TRY(command_run(command, &context, utility->arena, &result, error));
    utility->tag = result.tag;
    utility->rows = (TextRows){.items = result.rows.items, .count = result.rows.count};
    FOR_EACH (notice, result.notices) {
        session_notify(utility->session, MESSAGE_LEVEL_NOTICE, notice);
    }
    if (result.catalog != NULL) {
        TRY(utility_assign(utility, SETTING_CATALOG, setting_value_create(result.catalog), false, error));
    }
    return result.schema == NULL || utility_assign_word(utility, SETTING_SEARCH_PATH, result.schema, error);
}

typedef struct UtilityKind {
    const char *tag; /* unless `run` gives another */
    MUST_USE bool (*run)(Utility *utility, Error *error);
} UtilityKind;

static const UtilityKind utility_kinds[] = {
    [STATEMENT_SET] = {.tag = "SET", .run = run_set},
    [STATEMENT_RESET] = {.tag = "RESET", .run = run_set},
    [STATEMENT_SHOW] = {.tag = "SHOW", .run = run_show},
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
    [STATEMENT_COMMAND] = {.run = run_command},
};

static bool utility_describe(const Statement *statement, Arena *arena, StringList *columns, Error *error) {
    static const char *const show_all_columns[] = {"name", "setting", "description"};
    *columns = (StringList){0};
    if (statement->kind == STATEMENT_COMMAND) {
        *columns = command_columns(&statement->command);
    } else if (statement->kind == STATEMENT_SHOW && is_show_all(statement)) {
        *columns = text_row(arena, show_all_columns, COUNT_OF(show_all_columns));
    } else if (statement->kind == STATEMENT_SHOW) {
        SettingId id;
        TRY(setting_find(statement->setting.name, &id, error));
        *columns = text_row(arena, &setting_info(id)->name, 1);
    }
    return true;
}

static bool utility_bind(Portal *portal, Error *error) {
    StringList columns;
    TRY(utility_describe(portal->statement, portal->arena, &columns, error));
    FOR_EACH (column, columns) {
        portal_add_field(portal, (Field){.name = column, .type = type_plain(TYPE_TEXT)});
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
