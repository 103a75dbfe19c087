#include "proxy/http/statements/driver.h"

#include <stdlib.h>

#include "base/arena_meter.h"
#include "base/ascii.h"
#include "base/clock.h"
#include "base/random.h"
#include "planner/parse/redact.h"
#include "proxy/http/statements/request.h"
#include "proxy/session/activity.h"
#include "proxy/session/configuration.h"
#include "proxy/session/portal.h"
#include "proxy/warehouse/definition.h"

typedef struct Driver {
    Receiver receiver;
    Arena *arena;
    Roster *roster;
    RowsetSpace space;
    StatementRequest request;
    SessionRequest login;
    const char *missing_schema; /* NULL unless the request names one that a local catalog lacks */
    StatementLabel label;
    Submission *submission;
    Cancel *cancel;
    CancelListener listener;
    Error interruption;

    Session *session; /* NULL unless it is open */
    Portal *portal;
    Rowset *result; /* NULL until it is known to have rows */
    const char *tag;
} Driver;

static Driver *driver_of(Receiver *receiver) {
    return CONTAINER_OF(receiver, Driver, receiver);
}

/* Ending. */

typedef struct CountRow {
    ResultShape shape;
    ARRAY(Vector) columns;
} CountRow;

static void add_count(CountRow *row, const char *name, uint64_t count, Arena *arena) {
    Type type = type_plain(TYPE_BIGINT);
    Value value = value_integer((int64_t)count);
    ARRAY_PUSH(arena, &row->shape.fields, (Field){.name = name, .type = type});
    ARRAY_PUSH(arena, &row->columns, vector_constant(type, &value, arena));
}

static bool has_tag(const Driver *driver, const char *start) {
    return strncmp(driver->tag, start, strlen(start)) == 0;
}

/* What Databricks gives for a write. It has no columns for any other statement. */
static CountRow make_count_row(const Driver *driver) {
    CountRow row = {0};
    if (!has_tag(driver, "INSERT ") && !has_tag(driver, "UPDATE ") && !has_tag(driver, "DELETE ") &&
        !has_tag(driver, "MERGE ") && !has_tag(driver, "COPY ")) {
        return row;
    }
    uint64_t count = strtoull(strrchr(driver->tag, ' '), NULL, 10);
    add_count(&row, "num_affected_rows", count, driver->arena);
    if (has_tag(driver, "INSERT ")) {
        add_count(&row, "num_inserted_rows", count, driver->arena);
    } else if (has_tag(driver, "MERGE ")) {
        MergeCounts counts = portal_merge_counts(driver->portal);
        add_count(&row, "num_updated_rows", counts.updated, driver->arena);
        add_count(&row, "num_deleted_rows", counts.deleted, driver->arena);
        add_count(&row, "num_inserted_rows", counts.inserted, driver->arena);
    }
    return row;
}

static MUST_USE bool tabulate_tag(Driver *driver, Error *error) {
    CountRow row = make_count_row(driver);
    driver->result = rowset_create(driver->space, driver->request.result, &row.shape);
    Rows rows = {.shape = &row.shape,
                 .columns = row.columns.items,
                 .live = selection_all(1),
                 .environment = &(Environment){0},
                 .scratch = driver->arena};
    return row.columns.count == 0 || rowset_add(driver->result, &rows, &(size_t){0}, error);
}

/* Closing the portal stops a query that was cut short. The commit is last, so nothing fails after it. */
static MUST_USE bool conclude(Driver *driver, Error *error) {
    if (session_transaction_status(driver->session) != TRANSACTION_STATUS_IDLE) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "transaction blocks are not supported over HTTP");
        error_set_hint(error, "Each statement is a transaction of its own.");
        return false;
    }
    TRY((driver->result != NULL || tabulate_tag(driver, error)) && rowset_finish(driver->result, error));
    session_close_portal(driver->session, "");
    return session_sync(driver->session, error);
}

static int64_t read_lifetime(const Driver *driver) {
    Settings *settings = settings_create(driver->arena, NULL);
    configuration_read(driver->space.server->configuration, settings);
    return settings_get(settings, SETTING_REST_RESULT_LIFETIME)->number * NANOSECONDS_PER_MILLISECOND;
}

/* The session is closed first, so that a client which has seen the end finds it in the history. */
static void finish(Driver *driver, bool has_succeeded, Error *error) {
    if (driver->session != NULL) {
        if (!has_succeeded) {
            session_conceal(driver->session, error);
            session_abort(driver->session);
        }
        cancel_unlisten(driver->cancel, &driver->listener);
        session_close(driver->session);
    }
    if (!has_succeeded) {
        rowset_release(driver->result);
        driver->result = NULL;
    }
    roster_end(driver->roster, driver->submission, has_succeeded ? NULL : error, driver->result,
               read_lifetime(driver));
    arena_destroy(driver->arena);
}

static void proceed(Driver *driver, Progress progress, Error *error) {
    if (progress != PROGRESS_WAITING) {
        finish(driver, progress != PROGRESS_FAILED && conclude(driver, error), error);
    }
}

/* The receiver. */

static void resume(void *context) {
    Driver *driver = context;
    Error error;
    proceed(driver, session_continue(driver->session, &error), &error);
}

static void wake(Receiver *receiver) {
    thread_pool_submit(driver_of(receiver)->space.server->planners, resume, driver_of(receiver));
}

static Flow take_rows(Receiver *receiver, const Rows *rows, Error *error) {
    size_t taken_count = 0;
    TRY(rowset_add(driver_of(receiver)->result, rows, &taken_count, error));
    receiver->unwanted_rows += rows->live.count - taken_count;
    return FLOW_MORE;
}

static bool refuse_copy(Receiver *receiver, const ResultShape *shape, Error *error) {
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "COPY with STDIN or STDOUT is not supported over HTTP");
}

static void take_tag(Receiver *receiver, const char *tag) {
    driver_of(receiver)->tag = arena_copy_string(driver_of(receiver)->arena, tag != NULL ? tag : "");
}

static void ignore_notice(Receiver *receiver, const char *severity, const Error *notice) {
}

static void interrupt(void *context) {
    Driver *driver = context;
    if (!cancel_check(driver->cancel, &driver->interruption)) {
        session_interrupt(driver->session, &driver->interruption);
    }
}

/* Starting. */

/* As USE would take it: exactly, or else in lower case; and with or without backquotes. */
static const Object *find_named(const Snapshot *snapshot, ObjectKind kind, ObjectId parent, const char **name,
                                Arena *arena) {
    size_t length = strlen(*name);
    if (length > 2 && **name == '`' && (*name)[length - 1] == '`') {
        *name = arena_copy_text(arena, *name + 1, length - 2);
    }
    const Object *exact = catalog_find(snapshot, kind, parent, *name);
    char *folded = arena_copy_string(arena, *name);
    for (char *at = folded; *at != '\0'; at++) {
        *at = ascii_lower(*at);
    }
    return exact != NULL ? exact : catalog_find(snapshot, kind, parent, folded);
}

static void choose_place(Driver *driver, const Snapshot *snapshot) {
    const char *catalog_name = driver->request.catalog;
    const char *schema_name = driver->request.schema;
    catalog_name = catalog_name != NULL && *catalog_name != '\0' ? catalog_name : DEFAULT_CATALOG;
    const Object *catalog = find_named(snapshot, OBJECT_CATALOG, NO_OBJECT, &catalog_name, driver->arena);
    driver->login.catalog = arena_copy_string(driver->arena, catalog != NULL ? catalog->name : catalog_name);
    if (catalog != NULL && schema_name != NULL && *schema_name != '\0') {
        const Object *schema = find_named(snapshot, OBJECT_SCHEMA, catalog->id, &schema_name, driver->arena);
        if (schema == NULL && !object_is_foreign_catalog(catalog) && !system_is_schema(schema_name)) {
            driver->missing_schema = schema_name;
        }
        schema_name = schema != NULL ? schema->name : schema_name;
        Buffer *path = buffer_create(driver->arena);
        buffer_append_quoted(path, schema_name, strlen(schema_name), '"');
        ARRAY_PUSH(driver->arena, &driver->login.settings, (Option){"search_path", buffer_string(path)});
    }
}

/* The call may be answered before the session opens, so nothing is borrowed from it. */
static MUST_USE bool prepare_login(Driver *driver, ApiCall *call, Error *error) {
    Arena *arena = driver->arena;
    SessionRequest given = api_session_request(call);
    SessionRequest *login = &driver->login;
    *login = (SessionRequest){
        .peer = given.peer, .user = arena_copy_string(arena, given.user), .credential = given.credential};
    login->peer.client.host = arena_copy_string(arena, given.peer.client.host);
    login->peer.server.host = arena_copy_string(arena, given.peer.server.host);
    FOR_EACH (setting, given.settings) {
        ARRAY_PUSH(arena, &login->settings, (Option){setting.key, arena_copy_string(arena, setting.value)});
    }
    const Snapshot *snapshot = metastore_snapshot(call->server->metastore, call->arena);
    const Object *warehouse = warehouse_find(snapshot, driver->request.warehouse, error);
    TRY(warehouse && authorize(snapshot, given.credential.user, PRIVILEGE_USE_WAREHOUSE, warehouse, error));
    ARRAY_PUSH(arena, &login->settings, (Option){"warehouse", driver->request.warehouse});
    choose_place(driver, snapshot);
    return true;
}

static MUST_USE Progress run(Driver *driver, Error *error) {
    if (driver->missing_schema != NULL) {
        object_report_missing(OBJECT_SCHEMA, driver->missing_schema, error);
        return PROGRESS_FAILED;
    }
    NumberedStatement numbered;
    const char *text = driver->request.text;
    TRY(markers_number(text, driver->request.parameters, driver->arena, &numbered, error));
    driver->label.text = numbered.types.count > 0 ? redact_text(text, driver->arena) : NULL;
    TRY(driver->session = session_open(driver->space.server, &driver->login, &driver->receiver, error));
    cancel_listen(driver->cancel, &driver->listener);
    session_label_next_statement(driver->session, &driver->label);
    Portal *portal = api_open_portal(driver->session, numbered.text, numbered.types, numbered.values,
                                     driver->arena, error);
    TRY(driver->portal = portal);
    if (portal_shape(portal)->has_rows) {
        driver->result = rowset_create(driver->space, driver->request.result, portal_shape(portal));
    }
    return session_execute(driver->session, portal, 0, error);
}

static MUST_USE bool accept_call(Driver *driver, ApiCall *call, Error *error) {
    TRY(statement_request_read(call->body, driver->arena, &driver->request, error) &&
        arena_check(driver->arena, error) && prepare_login(driver, call, error));
    uint64_t entropy = 0;
    random_fill(&entropy, sizeof entropy);
    driver->label.id = statement_id_make(activity_now(), entropy);
    driver->label.tags = driver->request.tags;
    Arrival arrival = {.label = &driver->label,
                       .cancel = driver->cancel,
                       .call = call,
                       .wait_seconds = driver->request.wait_seconds,
                       .cancels_after_wait = driver->request.cancels_after_wait};
    driver->submission = roster_add(driver->roster, arrival, error);
    return driver->submission != NULL;
}

bool driver_start(ApiCall *call, Roster *roster, RowsetSpace space, Error *error) {
    Arena *arena = arena_create();
    arena_meter(arena, space.server->budget);
    Driver *driver = NEW(arena, Driver);
    *driver = (Driver){.receiver = {.begin_copy = refuse_copy,
                                    .write = take_rows,
                                    .complete = take_tag,
                                    .notice = ignore_notice,
                                    .wake = wake},
                       .arena = arena,
                       .roster = roster,
                       .space = space,
                       .cancel = cancel_create(arena),
                       .listener = {.notify = interrupt, .context = driver}};
    if (!accept_call(driver, call, error)) {
        arena_destroy(arena);
        return false;
    }
    proceed(driver, run(driver, error), error);
    return true;
}
