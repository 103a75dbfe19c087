/* The driver for ODBC, as the server sees it. ODBC drivers are other people's code, so each link is a
 * child process that loads one, and a crash there fails one query. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "connectors/odbc/attributes.h"
#include "connectors/odbc/listing.h"
#include "connectors/odbc/mapping.h"
#include "connectors/odbc/refine.h"
#include "connectors/odbc/sqlite.h"
#include "connectors/services/dialects.h"
#include "connectors/sql/search.h"
#include "engine/vector/serialize.h"

#define EXIT_POLL_MICROSECONDS 2000

typedef struct OdbcLink {
    Link link;
    pid_t process;
    const char *connection_string;
    const Service *service; /* or NULL */
    OdbcSystem system;
    NativeServer native;
    Arena *scratch;
} OdbcLink;

static const OptionRule connection_options[] = {
    {.key = "connection_string", .is_required = true, .is_secret = true},
    POOL_OPTION_RULES,
    {0},
};

static const OptionRule catalog_options[] = {{0}};

static OdbcLink *odbc_link(Link *link) {
    return CONTAINER_OF(link, OdbcLink, link);
}

static bool report_lost_child(Error *error) {
    FAIL(error, SQLSTATE_CONNECTION_FAILURE, "the ODBC driver's process ended unexpectedly");
}

static bool report_silent_child(Error *error) {
    FAIL(error, SQLSTATE_CONNECTION_FAILURE, "the ODBC driver did not answer within connect_timeout");
}

static bool report_child_error(const OdbcLink *odbc, Message reply, Error *error) {
    TRY(reply.length == sizeof *error || report_lost_child(error));
    Error *reported = (Error *)reply.body;
    reported->sqlstate[sizeof reported->sqlstate - 1] = '\0';
    reported->message[sizeof reported->message - 1] = '\0';
    attributes_hide_secrets(odbc->connection_string, reported->message);
    error_set(error, reported->sqlstate, "%s", reported->message);
    error_set_hint(error, "%.*s", (int)sizeof reported->hint, reported->hint);
    return false;
}

static MUST_USE bool exchange(OdbcLink *odbc, MessageKind kind, const char *body, size_t length, Arena *arena,
                              Message *reply, Error *error) {
    Link *link = &odbc->link;
    TRY(message_send(link->socket, kind, body, length) || report_lost_child(error));
    if (!message_receive(link->socket, arena, reply)) {
        /* It took the request, so this is no link that died while idle, and is not to be tried again. */
        link->has_answered = true;
        return errno == EAGAIN ? report_silent_child(error) : report_lost_child(error);
    }
    bool succeeded = reply->kind != REPLY_ERROR || report_child_error(odbc, *reply, error);
    link->has_answered |= succeeded || !error_has_code(error, SQLSTATE_CONNECTION_FAILURE);
    return succeeded;
}

/* For a request whose reply has no body. */
static MUST_USE bool command(Link *link, MessageKind kind, const char *body, size_t length, Error *error) {
    OdbcLink *odbc = odbc_link(link);
    Message reply;
    arena_reset(odbc->scratch);
    return exchange(odbc, kind, body, length, odbc->scratch, &reply, error);
}

/* The child gets its socket and standard error, and neither our blocked signals nor the terminal's. */
static int spawn_child(int socket, pid_t *process) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, CHILD_SOCKET);
    posix_spawn_file_actions_addclosefrom_np(&actions, CHILD_SOCKET + 1);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

    sigset_t no_signals;
    sigemptyset(&no_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    char *arguments[] = {"headgate", CONNECTOR_CHILD_COMMAND, NULL};
    int status = posix_spawn(process, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static MUST_USE OdbcLink *start_child(Error *error) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        error_set_from_errno(error, "could not start a process for the ODBC driver");
        return NULL;
    }
    pid_t process;
    int status = spawn_child(sockets[1], &process);
    close(sockets[1]);
    if (status != 0) {
        close(sockets[0]);
        errno = status;
        error_set_from_errno(error, "could not start a process for the ODBC driver");
        return NULL;
    }
    OdbcLink *odbc = memory_alloc(sizeof *odbc);
    odbc->link.driver = &odbc_driver;
    odbc->link.socket = sockets[0];
    odbc->process = process;
    odbc->scratch = arena_create();
    return odbc;
}

/* Hanging up is what tells the child to cancel its query and leave. */
static void odbc_close(Link *link) {
    OdbcLink *odbc = odbc_link(link);
    close(link->socket);
    int64_t deadline = clock_nanoseconds() + CHILD_EXIT_LIMIT_SECONDS * NANOSECONDS_PER_SECOND;
    while (waitpid(odbc->process, NULL, WNOHANG) == 0) {
        if (clock_nanoseconds() > deadline) {
            kill(odbc->process, SIGKILL);
        }
        usleep(EXIT_POLL_MICROSECONDS);
    }
    arena_destroy(odbc->scratch);
    free(odbc);
}

/* Zero seconds is no limit. */
static void limit_waiting(const Link *link, int seconds) {
    setsockopt(link->socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = seconds},
               sizeof(struct timeval));
}

static MUST_USE bool request_connection(OdbcLink *odbc, OptionList options, Message *reply, Error *error) {
    Buffer *request = buffer_create(odbc->scratch);
    const char *keys[] = {"connection_string", OPTION_SERVICE, OPTION_FREETDS_SETTINGS};
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        const char *value = option_find(options, keys[index]);
        buffer_append_string(request, value != NULL ? value : "");
        buffer_append_byte(request, '\0');
    }
    return exchange(odbc, REQUEST_CONNECT, request->data, request->length, odbc->scratch, reply, error);
}

static void report_refusal(OdbcLink *odbc, const char *reason, Error *error) {
    const char *driver = option_find(attributes_parse(odbc->connection_string, odbc->scratch), "driver");
    if (driver == NULL || strstr(reason, "[Driver Manager]Can't open lib") == NULL) {
        link_report_unreachable(reason, error);
        return;
    }
    error_set(error, SQLSTATE_UNABLE_TO_CONNECT,
              "the ODBC driver \"%s\" is not installed, or cannot be loaded", driver);
    error_set_hint(error, "The command \"odbcinst -q -d\" lists the installed drivers.%s",
                   odbc->service != NULL ? " The connection's option driver names the one to use." : "");
}

static Link *odbc_connect(OptionList options, Error *error) {
    OdbcLink *odbc = start_child(error);
    TRY(odbc);
    odbc->connection_string = options_text(options, "connection_string");
    odbc->service = service_find(option_find(options, OPTION_SERVICE));
    limit_waiting(&odbc->link, options_number(options, "connect_timeout"));
    Message reply;
    Error cause;
    if (!request_connection(odbc, options, &reply, &cause)) {
        report_refusal(odbc, cause.message, error);
        odbc_close(&odbc->link);
        return NULL;
    }
    limit_waiting(&odbc->link, 0);
    memcpy(&odbc->system, reply.body, LESSER(reply.length, sizeof odbc->system));
    /* Another driver may roll back without a word. */
    odbc->link.survives_errors = odbc->system.product == PRODUCT_SQLITE;
    return &odbc->link;
}

static bool odbc_start(Link *link, Error *error) {
    OdbcLink *odbc = odbc_link(link);
    Fetch fetch = *link->fetch;
    if (fetch.is_verbatim && odbc->system.product == PRODUCT_SQLITE) {
        fetch.sql = sqlite_wrap_query(&fetch, odbc->scratch);
    }
    Buffer request = {0};
    fetch_serialize(&fetch, &request);
    bool succeeded = command(link, REQUEST_START, request.data, request.length, error);
    buffer_free(&request);
    return succeeded;
}

static bool odbc_read(Link *link, Rows *rows, Error *error) {
    Message reply;
    TRY(exchange(odbc_link(link), REQUEST_READ, NULL, 0, rows->arena, &reply, error));
    Batch *batch = batch_create(rows->arena, link->fetch->column_count);
    TRY(batch_deserialize(reply.body, reply.length, batch, error));
    rows->count = batch->live.count;
    rows->received_bytes = reply.length;
    rows->is_last = reply.kind == REPLY_LAST_ROWS;
    rows->columns = NEW_ARRAY(rows->arena, Vector, batch->column_count);
    for (size_t index = 0; index < batch->column_count; index++) {
        rows->columns[index] = batch->columns[index]->vector;
    }
    return true;
}

static bool odbc_abandon(Link *link, Error *error) {
    return command(link, REQUEST_ABANDON, NULL, 0, error);
}

static bool odbc_end_transaction(Link *link, Error *error) {
    return command(link, REQUEST_END_TRANSACTION, NULL, 0, error);
}

static MUST_USE bool request_names(Link *link, MessageKind kind, const char *schema, Arena *arena,
                                   StringList *names, Error *error) {
    Message reply;
    TRY(exchange(odbc_link(link), kind, schema, strlen(schema), arena, &reply, error));
    for (const char *name = reply.body; name < reply.body + reply.length; name += strlen(name) + 1) {
        if (utf8_is_text(name, strlen(name))) {
            ARRAY_PUSH(arena, names, name);
        }
    }
    return true;
}

static bool odbc_list_schemas(Link *link, Arena *arena, StringList *schemas, Error *error) {
    if (odbc_link(link)->system.naming == NAMING_NONE) {
        ARRAY_PUSH(arena, schemas, ONLY_SCHEMA);
        return true;
    }
    return request_names(link, REQUEST_SCHEMAS, "", arena, schemas, error);
}

static bool odbc_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables, Error *error) {
    if (odbc_link(link)->system.product == PRODUCT_SQLITE) {
        return sqlite_list_tables(link, schema, arena, tables, error);
    }
    return request_names(link, REQUEST_TABLES, schema, arena, tables, error);
}

const Service *odbc_link_service(Link *link) {
    return odbc_link(link)->service;
}

OdbcSystem odbc_link_system(Link *link) {
    return odbc_link(link)->system;
}

const NativeServer *odbc_link_identify(Link *link, Arena *scratch, Error *error) {
    OdbcLink *odbc = odbc_link(link);
    TRY(odbc->native.is_identified || odbc->service != NULL ||
        odbc_identify_server(link, odbc->system.product, scratch, &odbc->native, error));
    return &odbc->native;
}

bool odbc_link_call_catalog(Link *link, CatalogCall call, const char *schema, const char *table, Arena *arena,
                            TextRows *rows, Error *error) {
    Buffer request = {0};
    buffer_append_byte(&request, (char)call);
    buffer_append(&request, schema, strlen(schema) + 1);
    buffer_append_string(&request, table != NULL ? table : "");
    Message reply;
    bool succeeded =
        exchange(odbc_link(link), REQUEST_CATALOG, request.data, request.length, arena, &reply, error);
    buffer_free(&request);
    TRY(succeeded);

    const char *end = reply.body + reply.length;
    for (const char *cell = reply.body; cell < end;) {
        const char **row = NEW_ARRAY(arena, const char *, CATALOG_RESULT_WIDTH);
        for (size_t field = 0; field < CATALOG_RESULT_WIDTH && cell < end; field++) {
            size_t length = strlen(cell);
            row[field] = length > 0 && utf8_is_text(cell, length) ? cell : NULL;
            cell += length + 1;
        }
        ARRAY_PUSH(arena, rows, row);
    }
    return true;
}

static const Dialect *choose_dialect(const OdbcLink *odbc, Arena *arena) {
    if (odbc->service != NULL) {
        return odbc->service->dialect;
    }
    Dialect *dialect = arena_copy(arena, &unknown_dialect, sizeof unknown_dialect);
    dialect->identifier_quote = odbc->system.identifier_quote;
    return dialect;
}

static void add_column(const OdbcLink *odbc, const OdbcColumn *column, bool is_verbatim,
                       Definition *definition) {
    MappedColumn mapped = odbc_map_column(odbc->system.product, column);
    if (odbc->service != NULL) {
        mapped = service_map_column(odbc->service, column, mapped, is_verbatim);
    }
    definition_add_column(definition, column->name, mapped.type, mapped.form);
}

/* From the description of an empty result rather than SQLColumns, with which it does not always agree:
 * it is a result's description that each fetch is checked against. */
static MUST_USE bool describe_empty_result(OdbcLink *odbc, Definition *definition, Arena *scratch,
                                           Buffer *columns, Error *error) {
    definition->is_unqualified = odbc->system.naming == NAMING_NONE;
    definition->dialect = choose_dialect(odbc, definition->arena);
    const char *sql =
        arena_format(scratch, "SELECT * FROM %s WHERE 1 = 0", definition_quote_name(definition, scratch));
    Message reply;
    TRY(exchange(odbc, REQUEST_DESCRIBE, sql, strlen(sql), scratch, &reply, error));
    buffer_append(columns, reply.body, reply.length);
    return true;
}

static void add_columns(const OdbcLink *odbc, const Buffer *described, Definition *definition) {
    OdbcColumn *columns = (OdbcColumn *)described->data;
    for (size_t index = 0; index < described->length / sizeof *columns; index++) {
        OdbcColumn *column = &columns[index];
        column->name[ODBC_NAME_BYTES - 1] = column->type_name[ODBC_NAME_BYTES - 1] = '\0';
        add_column(odbc, column, false, definition);
    }
}

bool odbc_link_add_columns(Link *link, Definition *definition, Arena *scratch, Error *error) {
    Buffer *described = buffer_create(scratch);
    TRY(describe_empty_result(odbc_link(link), definition, scratch, described, error));
    add_columns(odbc_link(link), described, definition);
    return true;
}

static bool odbc_fingerprint(Link *link, DefinitionList definitions, Arena *scratch, Error *error) {
    OdbcLink *odbc = odbc_link(link);
    const NativeServer *native = odbc_link_identify(link, scratch, error);
    TRY(native);
    if (native->product != PRODUCT_OTHER) {
        return odbc_fingerprint_natively(link, native, definitions, scratch, error);
    }
    FOR_EACH (definition, definitions) {
        TRY(definition->search != NULL ? search_by_listing(link, definition, scratch, error)
            : odbc->system.product == PRODUCT_SQLITE
                ? sqlite_fingerprint(link, definition, scratch, error)
                : describe_empty_result(odbc, definition, scratch, definition->fingerprint, error));
    }
    return true;
}

static bool odbc_describe(Link *link, Definition *definition, Arena *scratch, Error *error) {
    OdbcLink *odbc = odbc_link(link);
    if (odbc->system.product == PRODUCT_SQLITE) {
        definition->is_unqualified = true;
        return sqlite_describe(link, definition, scratch, error);
    }
    if (odbc->native.product != PRODUCT_OTHER) {
        return odbc_link_add_columns(link, definition, scratch, error) &&
               odbc_refine_definition(link, &odbc->native, definition, scratch, error);
    }
    add_columns(odbc, definition->fingerprint, definition);
    return true;
}

/* Many drivers run every statement of a text, and only the source knows how its strings are quoted. */
static MUST_USE bool check_single_statement(const char *sql, Error *error) {
    const char *rest = sql + strcspn(sql, ";");
    if (rest[strspn(rest, "; \t\r\n")] != '\0') {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "a query for an ODBC source may have a semicolon only at its end");
    }
    return true;
}

static bool odbc_describe_query(Link *link, const char *sql, Definition *definition, Arena *scratch,
                                Error *error) {
    OdbcLink *odbc = odbc_link(link);
    bool is_sqlite = odbc->system.product == PRODUCT_SQLITE;
    definition->dialect = is_sqlite ? &sqlite_dialect : choose_dialect(odbc, definition->arena);
    Message reply;
    TRY(fetch_check_query_word(sql, error) && check_single_statement(sql, error));
    TRY(exchange(odbc, REQUEST_PREPARE, sql, strlen(sql), scratch, &reply, error));
    OdbcColumn *columns = (OdbcColumn *)reply.body;
    for (size_t index = 0; index < reply.length / sizeof *columns; index++) {
        OdbcColumn *column = &columns[index];
        column->name[ODBC_NAME_BYTES - 1] = column->type_name[ODBC_NAME_BYTES - 1] = '\0';
        if (is_sqlite) {
            sqlite_add_query_column(definition, column->name, column->type_name);
        } else {
            add_column(odbc, column, true, definition);
        }
    }
    return definition->columns.count > 0 || fetch_report_no_result(error);
}

const Driver odbc_driver = {
    .type = "odbc",
    .connection_options = connection_options,
    .catalog_options = catalog_options,
    .connect = odbc_connect,
    .start = odbc_start,
    .read = odbc_read,
    .abandon = odbc_abandon,
    .end_transaction = odbc_end_transaction,
    .close = odbc_close,
    .list_schemas = odbc_list_schemas,
    .list_shown_schemas = odbc_list_shown_schemas,
    .list_tables = odbc_list_tables,
    .fingerprint = odbc_fingerprint,
    .describe = odbc_describe,
    .describe_query = odbc_describe_query,
    .stamp = odbc_stamp,
    .survey = odbc_survey,
};
