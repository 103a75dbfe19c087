#include "proxy/session/session.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arena_meter.h"
#include "base/random.h"
#include "proxy/session/configuration.h"
#include "proxy/session/cursor.h"
#include "proxy/session/registry.h"
#include "proxy/session/session_settings.h"

#define LONG_TEXT_BYTES KIBIBYTE

enum {
    SESSION_PARTS_BYTES =
        800 /* what its arena holds beside it; tests/bench/idle.py shows if that overflows */
};

/* Opening and closing. */

static SettingValue *session_fix_setting(Session *session, SettingId id, const char *text, Arena *scratch) {
    SettingValue *value = setting_value_create(text, scratch);
    value->source = SETTING_SOURCE_CLIENT;
    settings_put(session->defaults, id, value);
    return value;
}

/* Gives the user. */
static const Object *session_admit(Session *session, const SessionRequest *request, Arena *scratch,
                                   Error *error) {
    const Snapshot *snapshot = metastore_snapshot(session->server->metastore, scratch);
    const Object *user = catalog_require(snapshot, OBJECT_ROLE, NO_OBJECT, request->user, error);
    TRY(user);
    if (!user->role.can_log_in && !request->is_internal) {
        FAIL(error, SQLSTATE_INVALID_AUTHORIZATION_SPECIFICATION, "role \"%s\" is not permitted to log in",
             user->name);
    }
    const Object *catalog = catalog_find(snapshot, OBJECT_CATALOG, NO_OBJECT, request->catalog);
    if (catalog == NULL) {
        error_set(error, SQLSTATE_INVALID_CATALOG_NAME, "database \"%s\" does not exist", request->catalog);
        error_set_hint(error, "Each catalog is a database. The first start creates \"" DEFAULT_CATALOG "\".");
        return NULL;
    }
    if (request->credential.user != NO_OBJECT && request->credential.user != user->id) {
        FAIL(error, SQLSTATE_INVALID_AUTHORIZATION_SPECIFICATION,
             "role \"%s\" was replaced during the log-in", user->name);
    }
    session->user = user->id;
    session->credential = request->credential;
    session->credential.user = user->id;
    session_fix_setting(session, SETTING_SESSION_AUTHORIZATION, user->name, scratch)->number = user->id;
    uint16_t port = session->peer.server.port;
    session_fix_setting(session, SETTING_PORT, arena_format(scratch, "%u", port), scratch)->number = port;
    session_fix_setting(session, SETTING_CATALOG, catalog->name, scratch);
    home_init(session, catalog, user, request->settings);
    return user;
}

static const char *copy_host(Arena *arena, const char *host) {
    return host == NULL ? NULL : arena_copy_string(arena, host);
}

static void session_destroy(void *resource) {
    Session *session = resource;
    arena_destroy(session->custom_arena);
    pthread_mutex_destroy(&session->lock);
}

static Session *session_create(Server *server, SessionPeer peer, Receiver *receiver) {
    Arena *arena = arena_create_small(sizeof(Session) + SESSION_PARTS_BYTES);
    Session *session = NEW(arena, Session);
    session->arena = arena;
    session->server = server;
    session->receiver = receiver;
    session->peer = peer;
    session->peer.client.host = copy_host(arena, peer.client.host);
    session->peer.server.host = copy_host(arena, peer.server.host);
    session->start = activity_now();
    uint64_t id;
    random_fill(&id, sizeof id);
    (void)snprintf(session->id, sizeof session->id, "%016" PRIx64, id);
    session->ledger.entropy = id;
    session->system = settings_create(arena, NULL);
    session->system_version = configuration_read(server->configuration, session->system);
    session->defaults = settings_create(arena, session->system);
    session->prepared = map_create(arena);
    session->portals = map_create(arena);
    activity_init(&session->activity, arena);
    pthread_mutex_init(&session->lock, NULL);
    arena_add_cleanup(arena, session_destroy, session);
    return session;
}

typedef struct Census {
    ObjectId user;
    int64_t count;
} Census;

static void count_session(Session *session, void *context) {
    Census *census = context;
    census->count += session->user == census->user;
}

/* The session has been listed, so two that open at once cannot both take the last place. */
static bool session_check_user_limit(Session *session, const Object *user, Error *error) {
    if (user->role.is_administrator || user->role.connection_limit == 0) {
        return true;
    }
    Census census = {.user = user->id};
    registry_visit_all(session->server->registry, count_session, &census);
    if (census.count >= user->role.connection_limit) {
        registry_remove(session->server->registry, session->key);
        FAIL(error, SQLSTATE_TOO_MANY_CONNECTIONS, "too many connections for role \"%s\"", user->name);
    }
    return true;
}

/* The last places are kept for administrators, who may need one to end other sessions. */
static bool session_take_place(Session *session, const Object *user, Error *error) {
    int64_t limit = settings_get(session->system, SETTING_MAX_CONNECTIONS)->number;
    int64_t reserved = user->role.is_administrator
                           ? 0
                           : settings_get(session->system, SETTING_SUPERUSER_RESERVED_CONNECTIONS)->number;
    if (!registry_add(session->server->registry, session, (size_t)GREATER(limit - reserved, 0),
                      &session->key)) {
        FAIL(error, SQLSTATE_TOO_MANY_CONNECTIONS, "%s",
             reserved == 0
                 ? "sorry, too many clients already"
                 : "remaining connection slots are reserved for non-replication superuser connections");
    }
    return session_check_user_limit(session, user, error);
}

Session *session_open(Server *server, const SessionRequest *request, Receiver *receiver, Error *error) {
    Session *session = session_create(server, request->peer, receiver);
    Arena *scratch = arena_create();
    transaction_init(&session->transaction, server, session->arena);
    const Object *user = session_admit(session, request, scratch, error);
    bool is_admitted =
        user != NULL && session_read_defaults(session, user, request->settings, scratch, error);
    transaction_adopt_settings(&session->transaction, session->defaults);
    session_report(session, NULL);
    is_admitted = is_admitted && session_take_place(session, user, error);
    arena_destroy(scratch);
    if (!is_admitted) {
        arena_destroy(session->arena);
        return NULL;
    }
    return session;
}

static bool is_stale(const Portal *portal, const void *context) {
    return portal_is_stale(portal);
}

/* Not when their transaction ends, since one of them may be running the COMMIT, but right after. */
static void session_close_stale_portals(Session *session) {
    Transaction *transaction = &session->transaction;
    if (session->portals->count > 0 && transaction->ended_portals_start < transaction->ended_portals_end) {
        session_close_portals(session, is_stale, NULL);
    }
    transaction->ended_portals_start = transaction->ended_portals_end;
}

static void session_end_script(Session *session) {
    if (session->script.portal != NULL) {
        portal_close(session->script.portal);
    }
    arena_destroy(session->script.arena);
    session->script = (Script){0};
}

void session_close(Session *session) {
    session->ledger.is_closing = true;
    session_end_script(session);
    session_close_all_portals(session);
    transaction_rollback(&session->transaction);
    advisory_release_session(session->server->advisory_locks, &session->transaction.advisory);
    registry_remove(session->server->registry, session->key);
    session_deallocate_all(session);
    session_end_mirroring(session);
    arena_destroy(session->arena);
}

SessionKey session_key(const Session *session) {
    return session->key;
}

const char *session_id(const Session *session) {
    return session->id;
}

const Settings *session_settings(const Session *session) {
    return session->transaction.settings;
}

TransactionStatus session_transaction_status(const Session *session) {
    TransactionState state = session->transaction.state;
    return state == TRANSACTION_BLOCK    ? TRANSACTION_STATUS_IN_BLOCK
           : state == TRANSACTION_FAILED ? TRANSACTION_STATUS_FAILED
                                         : TRANSACTION_STATUS_IDLE;
}

void session_notify(Session *session, MessageLevel level, const Error *notice) {
    if (level >= settings_get(session_settings(session), SETTING_CLIENT_MIN_MESSAGES)->number) {
        session->receiver->notice(session->receiver, level == MESSAGE_LEVEL_NOTICE ? "NOTICE" : "WARNING",
                                  notice);
    }
}

/* Transactions. */

bool session_is_in_block(const Session *session) {
    return session->transaction.state != TRANSACTION_IMPLICIT || session->script.statements.count > 1;
}

bool session_require_block(const Session *session, const char *what, Error *error) {
    if (!session_is_in_block(session)) {
        FAIL(error, SQLSTATE_NO_ACTIVE_SQL_TRANSACTION, "%s can only be used in transaction blocks", what);
    }
    return true;
}

bool session_refuse_block(const Session *session, const char *what, Error *error) {
    if (session_is_in_block(session)) {
        FAIL(error, SQLSTATE_ACTIVE_SQL_TRANSACTION, "%s cannot run inside a transaction block", what);
    }
    if (session->transaction.is_pipeline) {
        FAIL(error, SQLSTATE_ACTIVE_SQL_TRANSACTION, "%s cannot be executed within a pipeline", what);
    }
    return true;
}

static bool is_to_be_held(const Portal *portal) {
    return portal->cursor != NULL && cursor_options(portal->cursor).is_holdable && !portal->is_held &&
           portal->state != PORTAL_FAILED;
}

static bool session_commit_holding(Session *session, PortalList portals, Error *error) {
    FOR_EACH (portal, portals) {
        if (is_to_be_held(portal) && !cursor_read_to_end(portal->cursor, error)) {
            transaction_rollback(&session->transaction);
            return false;
        }
    }
    TRY(transaction_commit(&session->transaction, error));
    FOR_EACH (portal, portals) {
        portal->is_held |= is_to_be_held(portal);
    }
    return true;
}

bool session_commit(Session *session, Error *error) {
    if (!session->may_hold_cursors) {
        return transaction_commit(&session->transaction, error);
    }
    session->may_hold_cursors = false;
    Arena *scratch = arena_create();
    bool is_committed = session_commit_holding(session, session_list_portals(session, scratch), error);
    arena_destroy(scratch);
    return is_committed;
}

/* Ending a request. */

static bool session_commit_implicit(Session *session, Error *error) {
    if (!session->may_hold_cursors) {
        return session_commit(session, error);
    }
    session_begin_work(session, NULL);
    bool is_committed = session_commit(session, error);
    session_end_work(session);
    return is_committed;
}

static void session_end_request(Session *session) {
    session->just_described = NULL;
    session->activity.worked_nanoseconds = 0;
    session_close_stale_portals(session);
    session_report(session, NULL);
}

bool session_sync(Session *session, Error *error) {
    bool is_synced =
        session->transaction.state != TRANSACTION_IMPLICIT || session_commit_implicit(session, error);
    accounting_note_sync(session, is_synced ? NULL : error);
    TRY(is_synced);
    session_end_request(session);
    return true;
}

void session_abort(Session *session) {
    session_end_script(session);
    transaction_fail(&session->transaction);
    session_end_request(session);
}

/* Scripts. */

static Progress script_start_statement(Session *session, Error *error) {
    Script *script = &session->script;
    TRY(script->portal = portal_open(session, script->statements.items[script->next++], error));
    if (portal_shape(script->portal)->has_rows) {
        TRY(session->receiver->describe(session->receiver, portal_shape(script->portal), error));
    }
    return portal_run(script->portal, 0, error);
}

/* The last statement commits before it is said to be complete, as the commit may still fail. */
static bool script_complete_statement(Session *session, Error *error) {
    Script *script = &session->script;
    TRY(script->next < script->statements.count || session_sync(session, error));
    accounting_close(script->portal, NULL);
    session->receiver->complete(session->receiver, portal_tag(script->portal));
    portal_close(script->portal);
    script->portal = NULL;
    session_close_stale_portals(session);
    return true;
}

static Progress script_advance(Session *session, Error *error) {
    Script *script = &session->script;
    while (script->portal != NULL || script->next < script->statements.count) {
        Progress progress = script->portal != NULL ? portal_continue(script->portal, error)
                                                   : script_start_statement(session, error);
        if (progress == PROGRESS_DONE && !script_complete_statement(session, error)) {
            progress = PROGRESS_FAILED;
        }
        if (progress == PROGRESS_FAILED && script->portal != NULL) {
            accounting_close(script->portal, error);
        }
        if (progress != PROGRESS_DONE) {
            return progress;
        }
    }
    session_end_script(session);
    return PROGRESS_DONE;
}

/* A long text may have to wait for the memory to parse it, which a cancel or a timeout must be able to end.
 * Gives what session_end_parsing takes. */
static Arena *session_begin_parsing(Session *session, const char *text) {
    TRY(strnlen(text, LONG_TEXT_BYTES) == LONG_TEXT_BYTES);
    Arena *arena = arena_create();
    Cancel *cancel = cancel_create(arena);
    session_begin_work(session, cancel);
    arena_allow_waiting(cancel);
    return arena;
}

static void session_end_parsing(Session *session, Arena *parsing) {
    if (parsing != NULL) {
        arena_allow_waiting(NULL);
        session_end_work(session);
        arena_destroy(parsing);
    }
}

Progress session_run_script(Session *session, const char *text, Error *error) {
    session_close_prepared(session, "");
    session_close_portal(session, "");
    Script *script = &session->script;
    script->arena = arena_create();
    accounting_note_arrival(session);
    Arena *parsing = session_begin_parsing(session, text);
    script->known = plan_cache_parse(session->server->plans, text, script->arena, error);
    session_end_parsing(session, parsing);
    if (script->known == NULL) {
        accounting_record_unparsed(session, text, error);
        return PROGRESS_FAILED;
    }
    script->statements = known_text_statements(script->known);
    script->text = known_text_string(script->known);
    session_report(session, text);
    if (script->statements.count == 0) {
        ARRAY_PUSH(script->arena, &script->statements, NULL);
    }
    return script_advance(session, error);
}

/* The extended protocol. */

bool session_prepare(Session *session, const char *name, const char *text, TypeIdList types, Error *error) {
    session->just_described = NULL;
    if (*name == '\0') {
        session_close_prepared(session, name);
    }
    TRY(session_check_prepared_name(session, name, error));
    accounting_note_arrival(session);
    Arena *parsing = session_begin_parsing(session, text);
    Prepared *prepared = prepared_create(session->server->plans, text, types, error);
    session_end_parsing(session, parsing);
    if (prepared == NULL) {
        accounting_record_unparsed(session, text, error);
        return false;
    }
    session_report(session, text);
    if (!portal_describe(session, prepared, error)) {
        prepared_release(prepared);
        return false;
    }
    session_add_prepared(session, name, prepared);
    session->just_described = prepared;
    return true;
}

void session_flush(Session *session) {
    session->just_described = NULL;
}

bool session_bind(Session *session, const char *name, Prepared *prepared, const Binding *binding,
                  Error *error) {
    if (*name == '\0') {
        session_close_portal(session, name);
    }
    TRY(session_check_portal_name(session, name, error));
    session_report(session, prepared->text);
    Portal *portal = portal_open_prepared(session, name, prepared, binding, error);
    TRY(portal);
    session_add_portal(session, name, portal);
    return true;
}

static Progress session_conclude_execute(Session *session, Progress progress) {
    if (progress == PROGRESS_DONE) {
        session->transaction.is_pipeline = true;
        session->receiver->complete(session->receiver, portal_tag(session->executing));
    }
    if (!progress_is_pending(progress) && session->is_executing_fetch) {
        portal_close(session->executing);
    }
    if (progress == PROGRESS_DONE) {
        session_close_stale_portals(session);
    }
    return progress;
}

Progress session_execute(Session *session, Portal *portal, uint64_t row_limit, Error *error) {
    session_report(session, portal->text);
    session->is_executing_fetch = portal->cursor != NULL;
    session->executing = session->is_executing_fetch ? fetch_open_for_execute(portal, row_limit) : portal;
    return session_conclude_execute(
        session, portal_run(session->executing, session->is_executing_fetch ? 0 : row_limit, error));
}

Progress session_continue(Session *session, Error *error) {
    if (session->script.arena != NULL) {
        return script_advance(session, error);
    }
    return session_conclude_execute(session, portal_continue(session->executing, error));
}
