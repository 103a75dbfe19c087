#include "proxy/session/session.h"

#include "base/clock.h"
#include "proxy/session/portal.h"
#include "proxy/session/registry.h"
#include "proxy/session/state.h"

const Error session_canceled_by_user = {.sqlstate = SQLSTATE_QUERY_CANCELED,
                                        .message = "canceling statement due to user request"};

/* Opening and closing. */

static void session_fix_setting(Session *session, SettingId id, const char *text) {
    SettingValue *value = NEW(session->arena, SettingValue);
    value->text = arena_copy_string(session->arena, text);
    settings_put(session->defaults, id, value);
}

static bool session_admit(Session *session, const SessionRequest *request, Arena *scratch, Error *error) {
    const Snapshot *snapshot = metastore_snapshot(session->server->metastore, scratch);
    const Object *user = catalog_require(snapshot, OBJECT_USER, NO_OBJECT, request->user, error);
    TRY(user);
    const Object *catalog = catalog_find(snapshot, OBJECT_CATALOG, NO_OBJECT, request->catalog);
    if (catalog == NULL) {
        error_set(error, SQLSTATE_INVALID_CATALOG_NAME, "database \"%s\" does not exist", request->catalog);
        error_set_hint(error, "Each catalog is a database. The first start creates \"" DEFAULT_CATALOG "\".");
        return false;
    }
    TRY(authorize(snapshot, user->id, PRIVILEGE_USE, catalog, error));
    session->user = user->id;
    session_fix_setting(session, SETTING_SESSION_AUTHORIZATION, user->name);
    session_fix_setting(session, SETTING_IS_SUPERUSER, user->user.is_administrator ? "on" : "off");
    session_fix_setting(session, SETTING_CATALOG, catalog->name);
    return true;
}

static bool session_read_defaults(Session *session, OptionList settings, Error *error) {
    FOR_EACH (setting, settings) {
        SettingId id;
        TRY(setting_find(setting.key, &id, error));
        SettingValue *value = setting_read(id, setting.value, session->arena, error);
        TRY(value);
        settings_put(session->defaults, id, value);
    }
    return true;
}

Session *session_open(Server *server, const SessionRequest *request, Receiver *receiver, Error *error) {
    Arena *arena = arena_create();
    Session *session = NEW(arena, Session);
    session->arena = arena;
    session->server = server;
    session->receiver = receiver;
    session->defaults = settings_create(arena, NULL);
    session->prepared = map_create(arena);
    session->portals = map_create(arena);
    pthread_mutex_init(&session->activity.lock, NULL);

    Arena *scratch = arena_create();
    bool is_open = session_admit(session, request, scratch, error) &&
                   session_read_defaults(session, request->settings, error);
    arena_destroy(scratch);
    if (!is_open) {
        arena_destroy(arena);
        return NULL;
    }
    session->key = registry_add(server->registry, session, arena);
    TemporaryTables *temporary = temporary_create(arena, server->budget, server->spill_directory);
    transaction_init(&session->transaction, server->metastore, temporary, session->defaults, arena);
    return session;
}

static bool close_if_stale(void *portal, void *context) {
    bool is_stale = portal_is_stale(portal);
    if (is_stale) {
        portal_close(portal);
    }
    return !is_stale;
}

/* Not when their transaction ends, since one of them may be running the COMMIT, but right after. */
static void session_close_stale_portals(Session *session) {
    map_retain(session->portals, close_if_stale, NULL);
}

static void session_end_script(Session *session) {
    if (session->script.portal != NULL) {
        portal_close(session->script.portal);
    }
    arena_destroy(session->script.arena);
    session->script = (Script){0};
}

void session_close(Session *session) {
    session_end_script(session);
    transaction_rollback(&session->transaction);
    session_close_stale_portals(session);
    session_deallocate_all(session);
    arena_destroy(session->arena);
}

SessionKey session_key(const Session *session) {
    return session->key;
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

/* Ending a request. */

bool session_sync(Session *session, Error *error) {
    session->worked_nanoseconds = 0;
    TRY(session->transaction.state != TRANSACTION_IMPLICIT ||
        transaction_commit(&session->transaction, error));
    session_close_stale_portals(session);
    return true;
}

void session_abort(Session *session) {
    session->worked_nanoseconds = 0;
    session_end_script(session);
    transaction_fail(&session->transaction);
    session_close_stale_portals(session);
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
        if (progress != PROGRESS_DONE) {
            return progress;
        }
        TRY(script_complete_statement(session, error));
    }
    session_end_script(session);
    return PROGRESS_DONE;
}

Progress session_run_script(Session *session, const char *text, Error *error) {
    session_close_prepared(session, "");
    session_close_portal(session, "");
    Script *script = &session->script;
    script->arena = arena_create();
    TRY(script->known = plan_cache_parse(session->server->plans, text, script->arena, error));
    script->statements = known_text_statements(script->known);
    if (script->statements.count == 0) {
        ARRAY_PUSH(script->arena, &script->statements, NULL);
    }
    return script_advance(session, error);
}

/* Prepared statements and portals. */

bool session_prepare(Session *session, const char *name, const char *text, TypeIdList types, Error *error) {
    if (*name == '\0') {
        session_close_prepared(session, name);
    } else if (map_get(session->prepared, name, strlen(name)) != NULL) {
        FAIL(error, SQLSTATE_DUPLICATE_PREPARED_STATEMENT, "prepared statement \"%s\" already exists", name);
    }
    Prepared *prepared = prepared_create(session->server->plans, text, types, error);
    TRY(prepared);
    if (!portal_describe(session, prepared, error)) {
        prepared_release(prepared);
        return false;
    }
    map_put(session->prepared, name, strlen(name), prepared);
    return true;
}

Prepared *session_find_prepared(Session *session, const char *name, Error *error) {
    Prepared *prepared = map_get(session->prepared, name, strlen(name));
    if (prepared == NULL && *name == '\0') {
        FAIL(error, SQLSTATE_INVALID_SQL_STATEMENT_NAME, "unnamed prepared statement does not exist");
    }
    if (prepared == NULL) {
        FAIL(error, SQLSTATE_INVALID_SQL_STATEMENT_NAME, "prepared statement \"%s\" does not exist", name);
    }
    return prepared;
}

void session_close_prepared(Session *session, const char *name) {
    Prepared *prepared = map_remove(session->prepared, name, strlen(name));
    if (prepared != NULL) {
        prepared_release(prepared);
    }
}

static bool release_prepared(void *prepared, void *context) {
    prepared_release(prepared);
    return false;
}

void session_deallocate_all(Session *session) {
    map_retain(session->prepared, release_prepared, NULL);
}

bool session_bind(Session *session, const char *name, Prepared *prepared, const Binding *binding,
                  Error *error) {
    if (*name == '\0') {
        session_close_portal(session, name);
    } else if (map_get(session->portals, name, strlen(name)) != NULL) {
        FAIL(error, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", name);
    }
    Portal *portal = portal_open_prepared(session, prepared, binding, error);
    TRY(portal);
    map_put(session->portals, name, strlen(name), portal);
    return true;
}

Portal *session_find_portal(Session *session, const char *name, Error *error) {
    Portal *portal = map_get(session->portals, name, strlen(name));
    if (portal == NULL) {
        FAIL(error, SQLSTATE_INVALID_CURSOR_NAME, "portal \"%s\" does not exist", name);
    }
    return portal;
}

void session_close_portal(Session *session, const char *name) {
    Portal *portal = map_remove(session->portals, name, strlen(name));
    if (portal != NULL) {
        portal_close(portal);
    }
}

static Progress session_conclude_execute(Session *session, Progress progress) {
    if (progress == PROGRESS_DONE) {
        session->receiver->complete(session->receiver, portal_tag(session->executing));
        session_close_stale_portals(session);
    }
    return progress;
}

Progress session_execute(Session *session, Portal *portal, uint64_t row_limit, Error *error) {
    session->executing = portal;
    return session_conclude_execute(session, portal_run(portal, row_limit, error));
}

Progress session_continue(Session *session, Error *error) {
    if (session->script.arena != NULL) {
        return script_advance(session, error);
    }
    return session_conclude_execute(session, portal_continue(session->executing, error));
}

/* What other threads may do. */

static void session_time_out(void *cancel) {
    static const Error timed_out = {.sqlstate = SQLSTATE_QUERY_CANCELED,
                                    .message = "canceling statement due to statement timeout"};
    cancel_request(cancel, &timed_out);
}

/* Passes a waiting interrupt on, and releases the lock. */
static void activity_unlock(Activity *activity) {
    if (activity->cancel != NULL && activity->interrupt != NULL) {
        cancel_request(activity->cancel, activity->interrupt);
    }
    pthread_mutex_unlock(&activity->lock);
}

void session_begin_work(Session *session, Cancel *cancel) {
    pthread_mutex_lock(&session->activity.lock);
    session->activity.cancel = cancel;
    activity_unlock(&session->activity);

    int64_t milliseconds = settings_get(session_settings(session), SETTING_STATEMENT_TIMEOUT)->number;
    session->is_timeout_set = milliseconds > 0;
    if (session->is_timeout_set) {
        int64_t allowed = milliseconds * NANOSECONDS_PER_MILLISECOND - session->worked_nanoseconds;
        session->work_start = clock_nanoseconds();
        session->timeout = (Alarm){.ring = session_time_out, .context = cancel};
        alarm_set(session->server->alarms, &session->timeout, session->work_start + allowed);
    }
}

void session_end_work(Session *session) {
    if (session->is_timeout_set) {
        alarm_clear(session->server->alarms, &session->timeout);
        session->worked_nanoseconds += clock_nanoseconds() - session->work_start;
    }
    pthread_mutex_lock(&session->activity.lock);
    session->activity.cancel = NULL;
    session->activity.execution = NULL;
    pthread_mutex_unlock(&session->activity.lock);
}

void session_watch_execution(Session *session, Execution *execution) {
    pthread_mutex_lock(&session->activity.lock);
    session->activity.execution = execution;
    pthread_mutex_unlock(&session->activity.lock);
}

void session_interrupt(Session *session, const Error *reason) {
    pthread_mutex_lock(&session->activity.lock);
    session->activity.interrupt = reason;
    activity_unlock(&session->activity);
}

void session_forget_interrupt(Session *session) {
    session_interrupt(session, NULL);
}

/* The lock keeps the execution's arena alive meanwhile: a portal ends its work before it frees that. */
void session_resume_rows(Session *session) {
    pthread_mutex_lock(&session->activity.lock);
    if (session->activity.execution != NULL) {
        execution_resume(session->activity.execution);
    }
    pthread_mutex_unlock(&session->activity.lock);
}
