#include <inttypes.h>

#include "base/clock.h"
#include "engine/types/calendar.h"
#include "proxy/session/portal_state.h"

static bool refused_bind(Portal *portal, Error *error) {
    *error = *portal->statement->refusal;
    return false;
}

static bool empty_start(Portal *portal, Error *error) {
    return portal_stream_text(portal, (TextRows){0}, error);
}

static const PortalMethods *portal_find_methods(const Statement *statement) {
    static const PortalMethods empty_methods = {.start = empty_start};
    static const PortalMethods refused_methods = {.bind = refused_bind};
    if (statement == NULL) {
        return &empty_methods;
    }
    switch (statement->kind) {
    case STATEMENT_QUERY:
        return &query_methods;
    case STATEMENT_EXPLAIN:
        return &explain_methods;
    case STATEMENT_COPY:
        return &copy_methods;
    case STATEMENT_REFUSED:
        return &refused_methods;
    default:
        return &utility_methods;
    }
}

/* A failed transaction runs nothing but the statements that end it or undo the failure. */
static bool check_transaction(const Session *session, const Statement *statement, Error *error) {
    if (session->transaction.state == TRANSACTION_FAILED && statement != NULL &&
        statement->kind != STATEMENT_COMMIT && statement->kind != STATEMENT_ROLLBACK &&
        statement->kind != STATEMENT_ROLLBACK_TO) {
        FAIL(error, SQLSTATE_IN_FAILED_SQL_TRANSACTION,
             "current transaction is aborted, commands ignored until end of transaction block");
    }
    return true;
}

bool portal_check_writable(const Portal *portal, const char *tag, Error *error) {
    if (settings_is_on(session_settings(portal->session), SETTING_TRANSACTION_READ_ONLY)) {
        FAIL(error, SQLSTATE_READ_ONLY_SQL_TRANSACTION, "cannot execute %s in a read-only transaction", tag);
    }
    return true;
}

/* Opening. */

/* Also finds the current schema, which is the first on the path that exists. A foreign catalog's schemas
 * are not known without asking its source, so there "$user" stands for nothing. */
static void portal_resolve_search_path(Portal *portal) {
    BindRequest *request = &portal->request;
    Environment *environment = &portal->context.environment;
    const Object *catalog = catalog_find(request->snapshot, OBJECT_CATALOG, NO_OBJECT, request->catalog);
    bool is_foreign = catalog != NULL && object_is_foreign_catalog(catalog);
    const StringList names = settings_get(portal->settings, SETTING_SEARCH_PATH)->names;
    FOR_EACH (name, names) {
        bool is_user = strcmp(name, "$user") == 0;
        if (is_user && is_foreign) {
            continue;
        }
        const char *schema = is_user ? environment->user : name;
        ARRAY_PUSH(portal->arena, &request->search_path, schema);
        if (environment->schema == NULL && catalog != NULL &&
            (is_foreign || catalog_find(request->snapshot, OBJECT_SCHEMA, catalog->id, schema) != NULL)) {
            environment->schema = schema;
        }
    }
}

static Environment environment_from_settings(const Settings *settings, int64_t transaction_start,
                                             int64_t now) {
    return (Environment){
        .time_zone = settings_get(settings, SETTING_TIME_ZONE)->zone,
        .transaction_start = transaction_start,
        .statement_start = now,
        .extra_float_digits = (int)settings_get(settings, SETTING_EXTRA_FLOAT_DIGITS)->number,
        .user = settings_get(settings, SETTING_SESSION_AUTHORIZATION)->text,
        .catalog = settings_get(settings, SETTING_CATALOG)->text,
    };
}

static Portal *portal_create(Session *session, const Statement *statement) {
    Transaction *transaction = &session->transaction;
    int64_t now = clock_unix_microseconds() + UNIX_EPOCH_TIMESTAMP;
    transaction_enter(transaction, now);

    Arena *arena = arena_create();
    Portal *portal = NEW(arena, Portal);
    portal->arena = arena;
    portal->session = session;
    portal->methods = portal_find_methods(statement);
    portal->statement = statement;
    portal->number = transaction->portal_count++;
    portal->settings = settings_create(arena, transaction->settings);
    portal->context = (StatementContext){
        .environment = environment_from_settings(portal->settings, transaction->start, now),
        .budget = budget_create_child(session->server->budget, arena),
        .cancel = cancel_create(arena),
        .spill_directory = session->server->spill_directory,
        .uses_column_cache = settings_is_on(portal->settings, SETTING_USE_COLUMN_CACHE),
        .batch_rows = (size_t)settings_get(portal->settings, SETTING_BATCH_ROWS)->number,
    };
    portal->query_arena = arena_create();
    portal->request = (BindRequest){
        .snapshot = catalog_transaction_snapshot(transaction->catalog, arena),
        .user = session->user,
        .catalog = portal->context.environment.catalog,
        .connectors =
            connector_access_create(session->server->connectors, &portal->context, portal->query_arena),
        .temporary = transaction->temporary,
        .context = &portal->context,
    };
    portal_resolve_search_path(portal);
    return portal;
}

void portal_add_field(Portal *portal, Field field) {
    field.name = arena_copy_string(portal->arena, field.name);
    portal->shape.has_rows = true;
    ARRAY_PUSH(portal->arena, &portal->shape.fields, field);
}

static bool portal_bind(Portal *portal, Error *error) {
    TRY(check_transaction(portal->session, portal->statement, error));
    return portal->methods->bind == NULL || portal->methods->bind(portal, error);
}

static bool portal_plan(Portal *portal, const Value *parameters, Error *error) {
    portal->parameters = parameters;
    return portal->methods->plan == NULL || portal->methods->plan(portal, error);
}

static bool portal_read_arguments(Portal *portal, const Argument *arguments, Value *values, Error *error) {
    for (size_t index = 0; index < portal->prepared->parameters.count; index++) {
        Argument argument = arguments[index];
        Type type = type_plain(portal->prepared->parameters.items[index]);
        values[index] = value_null();
        TRY(argument.bytes == NULL || (argument.is_binary ? value_read_binary : value_read_text)(
                                          type, argument.bytes, argument.length, &portal->context.environment,
                                          portal->arena, &values[index], error));
    }
    return true;
}

/* The client was told the shape when it prepared the statement, and may not ask again. */
static bool portal_keep_promised_shape(Portal *portal, const bool *binary_fields, Error *error) {
    const ResultShape *promised = &portal->prepared->shape;
    bool is_same = promised->fields.count == portal->shape.fields.count;
    for (size_t index = 0; is_same && index < promised->fields.count; index++) {
        Field *field = &portal->shape.fields.items[index];
        Type type = promised->fields.items[index].type;
        is_same = field->type.id == type.id && field->type.modifier == type.modifier &&
                  strcmp(field->name, promised->fields.items[index].name) == 0;
        field->is_binary = binary_fields[index];
    }
    if (!is_same) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
    }
    return true;
}

static Portal *portal_unless_failed(Portal *portal, bool is_open) {
    session_end_work(portal->session);
    if (!is_open) {
        portal_close(portal);
    }
    return is_open ? portal : NULL;
}

Portal *portal_open(Session *session, const Statement *statement, Error *error) {
    Portal *portal = portal_create(session, statement);
    session_begin_work(session, portal->context.cancel);
    return portal_unless_failed(portal, portal_bind(portal, error) && portal_plan(portal, NULL, error));
}

Portal *portal_open_prepared(Session *session, Prepared *prepared, const Binding *binding, Error *error) {
    Portal *portal = portal_create(session, prepared->statement);
    portal->prepared = prepared;
    prepared_hold(prepared, portal->arena);
    Value *parameters = NEW_ARRAY(portal->arena, Value, prepared->parameters.count);
    session_begin_work(session, portal->context.cancel);
    return portal_unless_failed(portal,
                                portal_bind(portal, error) &&
                                    portal_keep_promised_shape(portal, binding->binary_fields, error) &&
                                    portal_read_arguments(portal, binding->arguments, parameters, error) &&
                                    portal_plan(portal, parameters, error));
}

static bool portal_record_description(const Portal *portal, Prepared *prepared, Error *error) {
    prepared->shape.has_rows = portal->shape.has_rows;
    FOR_EACH (field, portal->shape.fields) {
        field.name = arena_copy_string(prepared->arena, field.name);
        ARRAY_PUSH(prepared->arena, &prepared->shape.fields, field);
    }
    if (portal->query != NULL) {
        prepared->parameters.count = 0;
        FOR_EACH (type, portal->query->parameters) {
            ARRAY_PUSH(prepared->arena, &prepared->parameters, type.id);
        }
    }
    for (size_t index = 0; index < prepared->parameters.count; index++) {
        if (prepared->parameters.items[index] == TYPE_UNKNOWN) {
            FAIL(error, SQLSTATE_INDETERMINATE_DATATYPE, "could not determine data type of parameter $%zu",
                 index + 1);
        }
    }
    return true;
}

bool portal_describe(Session *session, Prepared *prepared, Error *error) {
    Portal *portal = portal_create(session, prepared->statement);
    portal->prepared = prepared;
    session_begin_work(session, portal->context.cancel);
    bool is_described = portal_bind(portal, error) && portal_record_description(portal, prepared, error);
    session_end_work(session);
    portal_close(portal);
    return is_described;
}

/* Running. */

static void portal_release_query(Portal *portal) {
    static const Error closed = {.sqlstate = SQLSTATE_QUERY_CANCELED, .message = "the portal was closed"};
    if (portal->is_execution_running) {
        cancel_request(portal->context.cancel, &closed);
        stream_await_finish(portal->stream);
    }
    arena_destroy(portal->query_arena);
    portal->query_arena = NULL;
    portal->query = NULL;
    portal->execution = NULL;
    portal->is_execution_running = false;
}

void portal_close(Portal *portal) {
    portal_release_query(portal);
    arena_destroy(portal->arena);
}

static bool portal_start_execution(Portal *portal, Receiver *receiver, const ResultShape *shape,
                                   uint64_t row_count, Error *error) {
    portal->stream = stream_create(portal->arena, receiver, shape, &portal->context);
    TRY(stream_request(portal->stream, row_count, error));
    portal->is_execution_running = true;
    session_watch_execution(portal->session, portal->execution);
    execution_start(portal->execution, stream_output(portal->stream));
    return true;
}

bool portal_stream_result(Portal *portal, Error *error) {
    return portal_start_execution(portal, portal->session->receiver, &portal->shape, portal->requested_rows,
                                  error);
}

bool portal_stream_to(Portal *portal, Receiver *receiver, const ResultShape *shape, Error *error) {
    return portal_start_execution(portal, receiver, shape, STREAM_ALL_ROWS, error);
}

static Vector text_column(const StringList *rows, size_t row_count, size_t column, Arena *arena) {
    Vector vector = vector_allocate(type_plain(TYPE_TEXT), LAYOUT_STRING, row_count, arena);
    for (size_t row = 0; row < row_count; row++) {
        const char *text = rows[row].items[column];
        Value value = text == NULL ? value_null() : value_string(string_view_copy(arena, text, strlen(text)));
        vector_set(&vector, row, &value, arena);
    }
    return vector;
}

/* Plays the engine's part. */
bool portal_stream_text(Portal *portal, TextRows rows, Error *error) {
    portal->stream =
        stream_create(portal->arena, portal->session->receiver, &portal->shape, &portal->context);
    TRY(stream_request(portal->stream, portal->shape.has_rows ? portal->requested_rows : STREAM_ALL_ROWS,
                       error));
    Output *output = stream_output(portal->stream);
    Vector *columns = NEW_ARRAY(portal->arena, Vector, portal->shape.fields.count);
    for (size_t first = 0; first < rows.count; first += BATCH_ROWS) {
        size_t count = LESSER(rows.count - first, BATCH_ROWS);
        for (size_t column = 0; column < portal->shape.fields.count; column++) {
            columns[column] = text_column(rows.items + first, count, column, portal->arena);
        }
        TRY(output->write(output, columns, selection_all(count), portal->arena, error));
    }
    output->finish(output, NULL);
    return true;
}

Progress portal_poll(Portal *portal, Error *error) {
    Progress progress = stream_poll(portal->stream, error);
    if (progress == PROGRESS_DONE) {
        portal->is_execution_running = false;
        portal->row_count = stream_row_count(portal->stream);
    }
    return progress;
}

static bool portal_start(Portal *portal, Error *error) {
    portal->state = PORTAL_RUNNING;
    return portal->methods->start(portal, error);
}

static bool portal_resume(Portal *portal, Error *error) {
    TRY(stream_request(portal->stream, portal->requested_rows, error));
    if (portal->is_execution_running && stream_wants_rows(portal->stream)) {
        session_watch_execution(portal->session, portal->execution);
        execution_resume(portal->execution);
    }
    return true;
}

/* Ends a run, however it went. */
static Progress portal_settle(Portal *portal, Progress progress) {
    session_end_work(portal->session);
    portal->session->worked_nanoseconds = 0;
    if (progress != PROGRESS_SUSPENDED) {
        portal->state = progress == PROGRESS_DONE ? PORTAL_DONE : PORTAL_FAILED;
        portal_release_query(portal);
    }
    return progress;
}

Progress portal_continue(Portal *portal, Error *error) {
    Progress progress =
        (portal->methods->proceed != NULL ? portal->methods->proceed : portal_poll)(portal, error);
    return progress == PROGRESS_WAITING || progress == PROGRESS_READING ? progress
                                                                        : portal_settle(portal, progress);
}

Progress portal_run(Portal *portal, uint64_t row_limit, Error *error) {
    TRY(check_transaction(portal->session, portal->statement, error));
    if (portal->state == PORTAL_DONE && (portal->shape.has_rows || portal->statement == NULL)) {
        portal->row_count = 0;
        return PROGRESS_DONE;
    }
    if (portal->state == PORTAL_DONE || portal->state == PORTAL_FAILED) {
        FAIL(error, SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE, "portal cannot be run again");
    }
    portal->requested_rows = row_limit == 0 ? STREAM_ALL_ROWS : row_limit;
    session_begin_work(portal->session, portal->context.cancel);
    if (!cancel_check(portal->context.cancel, error) ||
        !(portal->state == PORTAL_READY ? portal_start(portal, error) : portal_resume(portal, error))) {
        return portal_settle(portal, PROGRESS_FAILED);
    }
    return portal_continue(portal, error);
}

const ResultShape *portal_shape(const Portal *portal) {
    return &portal->shape;
}

const char *portal_text(const Portal *portal) {
    return portal->prepared == NULL ? NULL : portal->prepared->text;
}

const char *portal_tag(Portal *portal) {
    return portal->tag_counts_rows
               ? arena_format(portal->arena, "%s %" PRIu64, portal->tag, portal->row_count)
               : portal->tag;
}

bool portal_is_stale(const Portal *portal) {
    const Transaction *transaction = &portal->session->transaction;
    return portal->number >= transaction->ended_portals_start &&
           portal->number < transaction->ended_portals_end;
}
