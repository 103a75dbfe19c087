/* activity_functions.c: the rows of pg_stat_activity, facts about the connection, and the functions that stop
 * other sessions. */
#include "base/clock.h"
#include "catalog/roles.h"
#include "connectors/system/directory.h"
#include "proxy/session/functions.h"
#include "proxy/session/registry.h"

/* The connection. */

static bool process_id_kernel(const Call *call, Vector *result, Error *error) {
    return give_value(call, value_integer(view_portal(call)->session->key.process_id), result);
}

static bool server_start_kernel(const Call *call, Vector *result, Error *error) {
    return give_value(call, value_integer(view_portal(call)->session->server->start), result);
}

/* Null where there is no network. An IPv6 zone is left off. */
static Value show_address(const Call *call, Endpoint endpoint) {
    Value address;
    Error invalid;
    bool is_known = endpoint.host != NULL &&
                    value_read_text(type_plain(TYPE_INET), endpoint.host, strcspn(endpoint.host, "%"),
                                    call->environment, call->scratch, &address, &invalid);
    return is_known ? address : value_null();
}

static Value show_port(Endpoint endpoint) {
    return endpoint.host == NULL ? value_null() : value_integer(endpoint.port);
}

/* Serves inet_client_addr, inet_client_port, inet_server_addr and inet_server_port. */
static bool endpoint_kernel(const Call *call, Vector *result, Error *error) {
    const SessionPeer *peer = &view_portal(call)->session->peer;
    Endpoint endpoint = strstr(call->function->name, "client") != NULL ? peer->client : peer->server;
    return give_value(
        call, call->result_type.id == TYPE_INET ? show_address(call, endpoint) : show_port(endpoint), result);
}

/* pg_stat_activity. */

typedef enum ActivityColumn {
    COLUMN_CATALOG,
    COLUMN_PROCESS,
    COLUMN_USER,
    COLUMN_APPLICATION,
    COLUMN_STATE,
    COLUMN_QUERY,
    COLUMN_WAIT_TYPE,
    COLUMN_WAIT_EVENT,
    COLUMN_TRANSACTION_START,
    COLUMN_QUERY_START,
    COLUMN_SESSION_START,
    COLUMN_STATE_CHANGE,
    COLUMN_ADDRESS,
    COLUMN_PORT = COLUMN_ADDRESS + 2,
    COLUMN_KIND = COLUMN_PORT + 3,
    COLUMN_TLS,
    COLUMN_GSS_LOGIN = COLUMN_TLS + 7,
    COLUMN_GSS_ENCRYPTION = COLUMN_GSS_LOGIN + 2,
} ActivityColumn;

/* Those that have no ActivityColumn are always null. */
static const SetColumn activity_columns[] = {
    [COLUMN_CATALOG] = {"datid", TYPE_OID},
    [COLUMN_PROCESS] = {"pid", TYPE_INTEGER},
    [COLUMN_USER] = {"usesysid", TYPE_OID},
    [COLUMN_APPLICATION] = {"application_name", TYPE_TEXT},
    [COLUMN_STATE] = {"state", TYPE_TEXT},
    [COLUMN_QUERY] = {"query", TYPE_TEXT},
    [COLUMN_WAIT_TYPE] = {"wait_event_type", TYPE_TEXT},
    [COLUMN_WAIT_EVENT] = {"wait_event", TYPE_TEXT},
    [COLUMN_TRANSACTION_START] = {"xact_start", TYPE_TIMESTAMPTZ},
    [COLUMN_QUERY_START] = {"query_start", TYPE_TIMESTAMPTZ},
    [COLUMN_SESSION_START] = {"backend_start", TYPE_TIMESTAMPTZ},
    [COLUMN_STATE_CHANGE] = {"state_change", TYPE_TIMESTAMPTZ},
    [COLUMN_ADDRESS] = {"client_addr", TYPE_INET},
    {"client_hostname", TYPE_TEXT},
    [COLUMN_PORT] = {"client_port", TYPE_INTEGER},
    {"backend_xid", TYPE_XID},
    {"backend_xmin", TYPE_XID},
    [COLUMN_KIND] = {"backend_type", TYPE_TEXT},
    [COLUMN_TLS] = {"ssl", TYPE_BOOLEAN},
    {"sslversion", TYPE_TEXT},
    {"sslcipher", TYPE_TEXT},
    {"sslbits", TYPE_INTEGER},
    {"ssl_client_dn", TYPE_TEXT},
    {"ssl_client_serial", TYPE_NUMERIC},
    {"ssl_issuer_dn", TYPE_TEXT},
    [COLUMN_GSS_LOGIN] = {"gss_auth", TYPE_BOOLEAN},
    {"gss_princ", TYPE_TEXT},
    [COLUMN_GSS_ENCRYPTION] = {"gss_enc", TYPE_BOOLEAN},
    {"leader_pid", TYPE_INTEGER},
    {"query_id", TYPE_BIGINT},
    {0},
};

static const char *name_state(const ActivityReport *report) {
    return report->is_active                               ? "active"
           : report->status == TRANSACTION_STATUS_IDLE     ? "idle"
           : report->status == TRANSACTION_STATUS_IN_BLOCK ? "idle in transaction"
                                                           : "idle in transaction (aborted)";
}

static Value show_time(int64_t time) {
    return time == 0 ? value_null() : value_integer(time);
}

static bool has_rights_over(const Portal *asking, const Session *session) {
    return portal_is_administrator(asking) || role_belongs_to(asking->request.snapshot, asking->request.user,
                                                              session->user, BELONGING_INHERITED);
}

/* What only administrators, and those with the rights of the session's user, may see. */
static void describe_private_activity(const Call *call, const Session *session, const ActivityReport *report,
                                      Value *row) {
    Arena *arena = call->scratch;
    row[COLUMN_STATE] = value_from_text(name_state(report), arena);
    row[COLUMN_QUERY] = value_from_statement(report->query, arena);
    row[COLUMN_WAIT_TYPE] = value_from_text(report->is_active ? report->wait_type : "Client", arena);
    row[COLUMN_WAIT_EVENT] = value_from_text(report->is_active ? report->wait_event : "ClientRead", arena);
    row[COLUMN_TRANSACTION_START] = show_time(report->transaction_start);
    row[COLUMN_QUERY_START] = show_time(report->query_start);
    row[COLUMN_SESSION_START] = show_time(session->start);
    row[COLUMN_STATE_CHANGE] = show_time(report->state_change);
    row[COLUMN_ADDRESS] = show_address(call, session->peer.client);
    row[COLUMN_PORT] = show_port(session->peer.client);
    row[COLUMN_KIND] = value_from_text("client backend", arena);
    row[COLUMN_TLS] = value_integer(session->peer.is_encrypted);
    row[COLUMN_GSS_LOGIN] = row[COLUMN_GSS_ENCRYPTION] = value_integer(false);
}

static void describe_activity(Session *session, void *context) {
    const SetListing *listing = context;
    const Call *call = listing->call;
    const Portal *asking = view_portal(call);
    ActivityReport report = activity_read_report(&session->activity, call->scratch);
    const Object *catalog = catalog_find(asking->request.snapshot, OBJECT_CATALOG, NO_OBJECT, report.catalog);
    Value row[COUNT_OF(activity_columns)];
    for (size_t column = 0; column < COUNT_OF(row); column++) {
        row[column] = value_null();
    }
    row[COLUMN_CATALOG] = catalog == NULL ? value_null() : value_integer(catalog->id);
    row[COLUMN_PROCESS] = value_integer(session->key.process_id);
    row[COLUMN_USER] = value_integer(directory_role_oid(call->environment->directory, session->user));
    row[COLUMN_APPLICATION] = value_from_text(report.application, call->scratch);
    row[COLUMN_QUERY] = value_from_text("<insufficient privilege>", call->scratch);
    if (has_rights_over(asking, session)) {
        describe_private_activity(call, session, &report, row);
    }
    listed_set_add(call, listing->set, row);
}

static Registry *registry_of(const Call *call) {
    return view_portal(call)->session->server->registry;
}

static bool list_activity(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    SetListing listing = {.call = call, .set = set};
    if (arguments[0].is_null) {
        registry_visit_all(registry_of(call), describe_activity, &listing);
    } else {
        registry_visit(registry_of(call), (uint32_t)arguments[0].integer, describe_activity, &listing);
    }
    return true;
}

static const SetMethods activity_rows = {
    .columns = activity_columns, .open = list_activity, .read = listed_set_read};

/* Stopping other sessions. */

typedef struct Signal {
    const Portal *sender;
    bool terminates;
    const char *refusal; /* why it was not allowed, or NULL */
} Signal;

static void send_signal(Session *session, void *context) {
    static const Error terminated = {.sqlstate = SQLSTATE_ADMIN_SHUTDOWN,
                                     .message = "terminating connection due to administrator command"};
    Signal *signal = context;
    if (role_is_administrator(signal->sender->request.snapshot, session->user) &&
        !portal_is_administrator(signal->sender)) {
        signal->refusal = signal->terminates ? "must be a superuser to terminate superuser process"
                                             : "must be a superuser to cancel superuser query";
    } else if (!has_rights_over(signal->sender, session)) {
        signal->refusal = signal->terminates
                              ? "must be a member of the role whose process is being terminated"
                              : "must be a member of the role whose query is being canceled";
    } else if (signal->terminates && session->receiver->terminate != NULL) {
        session->receiver->terminate(session->receiver, &terminated);
    } else {
        session_interrupt(session, signal->terminates ? &terminated : &session_canceled_by_user);
    }
}

static bool signal_session(const Call *call, int32_t process_id, bool terminates, Value *result,
                           Error *error) {
    Portal *portal = view_portal(call);
    Signal signal = {.sender = portal, .terminates = terminates};
    *result = value_integer(registry_visit(registry_of(call), (uint32_t)process_id, send_signal, &signal));
    if (signal.refusal != NULL) {
        FAIL(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "%s", signal.refusal);
    }
    if (!result->integer) {
        Error warning;
        error_set(&warning, SQLSTATE_WARNING, "PID %d is not a PostgreSQL backend process", process_id);
        view_warn(portal, &warning);
    }
    return cancel_check(portal->context.cancel, error);
}

static bool cancel_session(const Call *call, const Value *arguments, Value *result, Error *error) {
    return signal_session(call, (int32_t)arguments[0].integer, false, result, error);
}
DEFINE_VALUE_KERNEL(cancel_kernel, cancel_session)

static bool await_end(const Call *call, int32_t process_id, int64_t milliseconds, Value *result,
                      Error *error) {
    const int64_t pause = 5 * NANOSECONDS_PER_MILLISECOND;
    int64_t deadline = clock_nanoseconds() + LESSER(milliseconds, INT32_MAX) * NANOSECONDS_PER_MILLISECOND;
    Sleeper sleeper;
    TRY(sleeper_begin(&sleeper, view_portal(call), "IPC", "BackendTermination", error));
    bool is_well = true;
    bool is_open = true;
    while (is_well && is_open && clock_nanoseconds() < deadline) {
        is_well = sleeper_wait(&sleeper, clock_nanoseconds() + pause, error);
        is_open = registry_visit(registry_of(call), (uint32_t)process_id, NULL, NULL);
    }
    sleeper_end(&sleeper);
    if (is_well && is_open) {
        Error warning;
        error_set(&warning, SQLSTATE_WARNING,
                  "backend with PID %d did not terminate within %lld milliseconds", process_id,
                  (long long)milliseconds);
        view_warn(view_portal(call), &warning);
    }
    *result = value_integer(!is_open);
    return is_well;
}

static bool terminate_session(const Call *call, const Value *arguments, Value *result, Error *error) {
    int32_t process_id = (int32_t)arguments[0].integer;
    int64_t timeout = (int64_t)arguments[1].integer;
    if (timeout < 0) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "\"timeout\" must not be negative");
    }
    TRY(signal_session(call, process_id, true, result, error));
    return timeout == 0 || !result->integer || await_end(call, process_id, timeout, result, error);
}
DEFINE_VALUE_KERNEL(terminate_kernel, terminate_session)

static const FunctionParameter terminate_parameters[] = {{.name = "pid"},
                                                         {.name = "timeout", .default_text = "0"}};

static const Function functions[] = {
    SESSION_FUNCTION("pg_backend_pid", TYPE_INTEGER, .kernel = process_id_kernel),
    SESSION_FUNCTION("pg_postmaster_start_time", TYPE_TIMESTAMPTZ, .kernel = server_start_kernel),
    SESSION_FUNCTION("inet_client_addr", TYPE_INET, .kernel = endpoint_kernel),
    SESSION_FUNCTION("inet_client_port", TYPE_INTEGER, .kernel = endpoint_kernel),
    SESSION_FUNCTION("inet_server_addr", TYPE_INET, .kernel = endpoint_kernel),
    SESSION_FUNCTION("inet_server_port", TYPE_INTEGER, .kernel = endpoint_kernel),
    SESSION_FUNCTION("pg_stat_get_activity", TYPE_RECORD, .arguments = {TYPE_INTEGER}, .accepts_nulls = true,
                     .set = &activity_rows),
    VOLATILE_FUNCTION("pg_cancel_backend", TYPE_BOOLEAN, .arguments = {TYPE_INTEGER},
                      .kernel = cancel_kernel),
    VOLATILE_FUNCTION("pg_terminate_backend", TYPE_BOOLEAN, .arguments = {TYPE_INTEGER, TYPE_BIGINT},
                      .parameters = terminate_parameters, .sleeps = true, .kernel = terminate_kernel),
};

const FunctionTable activity_functions = FUNCTION_TABLE(functions);
