/* The process in which an ODBC driver runs: one connection, serving one request at a time. When the
 * server hangs up, a second thread cancels what the driver is doing, and the process ends. */
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/log_setup.h"
#include "base/thread_sparing.h"
#include "connectors/odbc/cursor.h"
#include "connectors/services/service.h"
#include "engine/vector/serialize.h"

#define CANCEL_INTERVAL_NANOSECONDS (100 * NANOSECONDS_PER_MILLISECOND)

enum {
    MOST_CANCELS = 10,
    DISCONNECT_LIMIT_SECONDS = 1,
    /* The columns of SQLTables. */
    TABLES_CATALOG = 1,
    TABLES_SCHEMA = 2,
    TABLES_NAME = 3,
};

typedef struct Child {
    SQLHENV environment;
    SQLHDBC connection;
    OdbcSystem system;
    bool has_begun;          /* SQLite only */
    bool has_interval_style; /* for this transaction */

    pthread_mutex_t mutex; /* held to change `statement`, and to cancel it */
    pthread_cond_t stopped_serving;
    bool has_stopped_serving;
    SQLHSTMT statement;
    Arena *statement_arena;
    Cursor *cursor;
    size_t column_count;

    Arena *request_arena;
    MessageKind reply_kind;
    Buffer reply;
} Child;

static MUST_USE bool check_connection(const Child *child, SQLRETURN status, Error *error) {
    return odbc_check(status, SQL_HANDLE_DBC, child->connection, error);
}

static MUST_USE bool check_statement(const Child *child, SQLRETURN status, Error *error) {
    return odbc_check(status, SQL_HANDLE_STMT, child->statement, error);
}

static void close_statement(Child *child) {
    pthread_mutex_lock(&child->mutex);
    SQLHSTMT statement = child->statement;
    child->statement = NULL;
    pthread_mutex_unlock(&child->mutex);
    if (statement != NULL) {
        SQLFreeHandle(SQL_HANDLE_STMT, statement);
    }
    arena_reset(child->statement_arena);
}

static MUST_USE bool open_statement(Child *child, Error *error) {
    close_statement(child);
    pthread_mutex_lock(&child->mutex);
    SQLRETURN status = SQLAllocHandle(SQL_HANDLE_STMT, child->connection, &child->statement);
    pthread_mutex_unlock(&child->mutex);
    return check_connection(child, status, error);
}

/* Zero seconds is no limit. Not every driver keeps to one. */
static MUST_USE bool execute_within(Child *child, const char *sql, int seconds, Error *error) {
    TRY(open_statement(child, error));
    if (seconds > 0) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes numbers as pointers. */
        SQLSetStmtAttr(child->statement, SQL_ATTR_QUERY_TIMEOUT, (SQLPOINTER)(intptr_t)seconds, 0);
    }
    SQLRETURN status = SQLExecDirect(child->statement, (SQLCHAR *)sql, SQL_NTS);
    return status == SQL_NO_DATA || check_statement(child, status, error);
}

static MUST_USE bool execute(Child *child, const char *sql, Error *error) {
    return execute_within(child, sql, 0, error);
}

static MUST_USE bool prepare(Child *child, const char *sql, Error *error) {
    TRY(open_statement(child, error));
    return check_statement(child, SQLPrepare(child->statement, (SQLCHAR *)sql, SQL_NTS), error);
}

static OdbcSystem identify_system(SQLHDBC connection) {
    char name[ODBC_NAME_BYTES] = "";
    char quote[8] = "";
    SQLUINTEGER schema_usage = 0, catalog_usage = 0;
    SQLGetInfo(connection, SQL_DBMS_NAME, name, sizeof name, NULL);
    SQLGetInfo(connection, SQL_IDENTIFIER_QUOTE_CHAR, quote, sizeof quote, NULL);
    SQLGetInfo(connection, SQL_SCHEMA_USAGE, &schema_usage, sizeof schema_usage, NULL);
    SQLGetInfo(connection, SQL_CATALOG_USAGE, &catalog_usage, sizeof catalog_usage, NULL);

    OdbcSystem system = {.identifier_quote = quote[0] == '`' ? '`' : '"'};
    if (strcasestr(name, "sqlite") != NULL) {
        system.product = PRODUCT_SQLITE;
        return system;
    }
    if (strcasestr(name, "postgresql") != NULL) {
        system.product = PRODUCT_POSTGRES;
    } else if (strcasestr(name, "mysql") != NULL || strcasestr(name, "mariadb") != NULL) {
        system.product = PRODUCT_MYSQL;
        system.identifier_quote = '`'; /* the driver's answer is for a sql_mode that we replace */
    }
    system.naming = schema_usage != 0 ? NAMING_SCHEMAS : catalog_usage != 0 ? NAMING_CATALOGS : NAMING_NONE;
    return system;
}

static MUST_USE bool set_up_session(Child *child, Error *error) {
    /* Its driver buffers whole results within a transaction that it knows of, so we begin our own. */
    if (child->system.product == PRODUCT_SQLITE) {
        return true;
    }
    if (child->system.product == PRODUCT_MYSQL) {
        TRY(execute(child,
                    "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615,"
                    " sql_auto_is_null = 0 /*M! , optimizer_switch = 'subquery_cache=off' */",
                    error));
        TRY(execute(child, "SET SESSION TRANSACTION READ ONLY", error));
    }
    /* Not every source has transactions, let alone snapshots, so a refusal is no failure. */
    SQLSetConnectAttr(child->connection, SQL_ATTR_ACCESS_MODE, (SQLPOINTER)SQL_MODE_READ_ONLY, 0);
    SQLSetConnectAttr(child->connection, SQL_ATTR_TXN_ISOLATION, (SQLPOINTER)SQL_TXN_REPEATABLE_READ, 0);
    SQLSetConnectAttr(child->connection, SQL_ATTR_AUTOCOMMIT, (SQLPOINTER)SQL_AUTOCOMMIT_OFF, 0);
    return true;
}

static MUST_USE bool open_connection(Child *child, const char *connection_string, Error *error) {
    SQLRETURN status = SQLDriverConnect(child->connection, NULL, (SQLCHAR *)connection_string, SQL_NTS, NULL,
                                        0, NULL, SQL_DRIVER_NOPROMPT);
    return check_connection(child, status, error);
}

static const char *add_setting(const char *connection_string, const char *setting, Arena *arena) {
    const char *separator = connection_string[strlen(connection_string) - 1] == ';' ? "" : ";";
    return arena_format(arena, "%s%s%s", connection_string, separator, setting);
}

/* SQLite's driver would create a database for a misspelled path, so it cannot wait to be identified. */
static MUST_USE bool open_first_connection(Child *child, const char *connection_string, Error *error) {
    if (strcasestr(connection_string, "sqlite") == NULL) {
        return open_connection(child, connection_string, error);
    }
    if (open_connection(child, add_setting(connection_string, "NoCreat=1", child->request_arena), error)) {
        return true;
    }
    if (strstr(error->message, "[SQLite]connect failed") != NULL) {
        error_set(error, SQLSTATE_UNABLE_TO_CONNECT, "the SQLite database file is missing or cannot be read");
    }
    return false;
}

/* Without these, the drivers hold a whole result in memory. They take them only in the connection
 * string, and which driver a string leads to is known only once it has connected. */
static MUST_USE bool reconnect_to_stream(Child *child, const char *connection_string, Error *error) {
    static const char *const settings[PRODUCT_COUNT] = {
        [PRODUCT_SQLITE] = "StepAPI=1",
        [PRODUCT_POSTGRES] = "UseDeclareFetch=1;Fetch=4096",
    };
    const char *setting = settings[child->system.product];
    if (setting == NULL) {
        return true;
    }
    SQLDisconnect(child->connection);
    return open_connection(child, add_setting(connection_string, setting, child->request_arena), error);
}

static MUST_USE bool connect_driver(Child *child, const char *connection_string, Error *error) {
    TRY(odbc_check(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &child->environment), SQL_HANDLE_ENV, NULL,
                   error));
    SQLSetEnvAttr(child->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0);
    TRY(odbc_check(SQLAllocHandle(SQL_HANDLE_DBC, child->environment, &child->connection), SQL_HANDLE_ENV,
                   child->environment, error));
    TRY(open_first_connection(child, connection_string, error));
    child->system = identify_system(child->connection);
    buffer_append(&child->reply, &child->system, sizeof child->system);
    return reconnect_to_stream(child, connection_string, error) && set_up_session(child, error);
}

static MUST_USE bool connect_source(Child *child, const char *connection_string, Error *error) {
    const char *type = connection_string + strlen(connection_string) + 1;
    const Service *service = service_find(type);
    TRY(service == NULL || service_prepare_process(service, type + strlen(type) + 1, error));
    TRY(connect_driver(child, connection_string, error));
    return service == NULL || service->session_sql == NULL || execute(child, service->session_sql, error);
}

/* A null or overlong name is read as "". */
static MUST_USE bool get_name(const Child *child, SQLUSMALLINT column, char *name, Error *error) {
    SQLLEN length;
    TRY(check_statement(
        child, SQLGetData(child->statement, column, SQL_C_CHAR, name, ODBC_NAME_BYTES, &length), error));
    if (length < 0 || length >= ODBC_NAME_BYTES) {
        name[0] = '\0';
    }
    return true;
}

/* The schemas if `schema` is NULL, or else its tables. */
static MUST_USE bool list_names(Child *child, const char *schema, Error *error) {
    Naming naming = child->system.naming;
    SQLCHAR *wanted = (SQLCHAR *)(schema == NULL ? "%" : schema);
    SQLCHAR *unused = (SQLCHAR *)(schema == NULL ? "" : NULL);
    TRY(open_statement(child, error));
    TRY(check_statement(child,
                        SQLTables(child->statement, naming == NAMING_CATALOGS ? wanted : unused, SQL_NTS,
                                  naming == NAMING_SCHEMAS ? wanted : unused, SQL_NTS, unused, SQL_NTS,
                                  unused, SQL_NTS),
                        error));
    for (SQLRETURN status; (status = SQLFetch(child->statement)) != SQL_NO_DATA;) {
        char owner[ODBC_NAME_BYTES], table[ODBC_NAME_BYTES];
        TRY(check_statement(child, status, error));
        TRY(get_name(child, naming == NAMING_CATALOGS ? TABLES_CATALOG : TABLES_SCHEMA, owner, error));
        TRY(get_name(child, TABLES_NAME, table, error));
        const char *name = schema == NULL ? owner : table;
        /* To the driver the schema was a pattern, which may have matched others too. */
        if (*name != '\0' && (schema == NULL || naming == NAMING_NONE || strcmp(owner, schema) == 0)) {
            buffer_append(&child->reply, name, strlen(name) + 1);
        }
    }
    return true;
}

static SQLRETURN start_catalog_call(const Child *child, CatalogCall call, SQLCHAR *owner, SQLCHAR *table) {
    SQLHSTMT statement = child->statement;
    SQLCHAR *catalog = child->system.naming == NAMING_CATALOGS ? owner : NULL;
    SQLCHAR *schema = child->system.naming == NAMING_SCHEMAS ? owner : NULL;
    switch (call) {
    case CALL_TABLES:
        return SQLTables(statement, catalog, SQL_NTS, schema, SQL_NTS, NULL, SQL_NTS, NULL, SQL_NTS);
    case CALL_COLUMNS:
        return SQLColumns(statement, catalog, SQL_NTS, schema, SQL_NTS, table, SQL_NTS, NULL, SQL_NTS);
    case CALL_PRIMARY_KEYS:
        return SQLPrimaryKeys(statement, catalog, SQL_NTS, schema, SQL_NTS, table, SQL_NTS);
    case CALL_FOREIGN_KEYS:
        return SQLForeignKeys(statement, NULL, 0, NULL, 0, NULL, 0, catalog, SQL_NTS, schema, SQL_NTS, table,
                              SQL_NTS);
    default:
        return SQLStatistics(statement, catalog, SQL_NTS, schema, SQL_NTS, table, SQL_NTS, SQL_INDEX_ALL,
                             SQL_QUICK);
    }
}

static MUST_USE bool call_catalog(Child *child, char *request, Error *error) {
    char *schema = request + 1;
    char *table = schema + strlen(schema) + 1;
    SQLSMALLINT width;
    TRY(open_statement(child, error));
    SQLRETURN status = start_catalog_call(child, (CatalogCall)request[0], (SQLCHAR *)schema,
                                          (SQLCHAR *)(*table == '\0' ? "%" : table));
    TRY(check_statement(child, status, error));
    TRY(check_statement(child, SQLNumResultCols(child->statement, &width), error));
    while ((status = SQLFetch(child->statement)) != SQL_NO_DATA) {
        TRY(check_statement(child, status, error));
        for (int column = 1; column <= CATALOG_RESULT_WIDTH; column++) {
            char cell[ODBC_NAME_BYTES] = "";
            TRY(column > width || get_name(child, (SQLUSMALLINT)column, cell, error));
            buffer_append(&child->reply, cell, strlen(cell) + 1);
        }
    }
    return true;
}

static MUST_USE bool describe_result(Child *child, Error *error) {
    SQLSMALLINT count;
    TRY(check_statement(child, SQLNumResultCols(child->statement, &count), error));
    for (size_t index = 0; index < (size_t)count; index++) {
        OdbcColumn column;
        TRY(odbc_describe_column(child->statement, index, &column, error));
        buffer_append(&child->reply, &column, sizeof column);
    }
    return true;
}

static MUST_USE bool start_fetch(Child *child, Message request, Error *error) {
    const Fetch *fetch = fetch_deserialize(request);
    if (child->system.product == PRODUCT_SQLITE && !child->has_begun && !fetch->is_last) {
        TRY(execute(child, "BEGIN", error));
        child->has_begun = true;
    }
    /* In another style, the text of an interval can mean another one to us. Servers that only resemble
     * PostgreSQL may lack the setting. */
    if (child->system.product == PRODUCT_POSTGRES && !child->has_interval_style) {
        child->has_interval_style = execute(child, "SET LOCAL IntervalStyle = postgres", &(Error){0});
    }
    TRY(execute_within(child, fetch->sql, fetch->time_limit_seconds, error));
    /* The cursor needs the fetch for longer than the request lasts. */
    request.body = arena_copy(child->statement_arena, request.body, request.length + 1);
    fetch = fetch_deserialize(request);
    child->column_count = fetch->column_count;
    child->cursor =
        cursor_open(child->statement, child->system.product, fetch, child->statement_arena, error);
    return child->cursor != NULL;
}

static MUST_USE bool read_rows(Child *child, Error *error) {
    Rows rows = {.arena = child->request_arena};
    TRY(cursor_read(child->cursor, &rows, error));
    batch_serialize(rows.columns, child->column_count, selection_all(rows.count), rows.arena, &child->reply);
    if (rows.is_last) {
        child->reply_kind = REPLY_LAST_ROWS;
        close_statement(child);
    }
    return true;
}

static MUST_USE bool end_transaction(Child *child, Error *error) {
    TRY(!child->has_begun || execute(child, "ROLLBACK", error));
    child->has_begun = child->has_interval_style = false;
    close_statement(child);
    return check_connection(child, SQLEndTran(SQL_HANDLE_DBC, child->connection, SQL_ROLLBACK), error);
}

static MUST_USE bool serve_request(Child *child, Message request, Error *error) {
    switch (request.kind) {
    case REQUEST_CONNECT:
        return connect_source(child, request.body, error);
    case REQUEST_SCHEMAS:
        return list_names(child, NULL, error);
    case REQUEST_TABLES:
        return list_names(child, request.body, error);
    case REQUEST_CATALOG:
        return call_catalog(child, request.body, error);
    case REQUEST_DESCRIBE:
        return execute(child, request.body, error) && describe_result(child, error);
    case REQUEST_PREPARE:
        return prepare(child, request.body, error) && describe_result(child, error);
    case REQUEST_START:
        return start_fetch(child, request, error);
    case REQUEST_READ:
        return read_rows(child, error);
    case REQUEST_ABANDON:
        close_statement(child);
        return true;
    default:
        return end_transaction(child, error);
    }
}

static void serve_requests(Child *child) {
    bool is_connected = true;
    for (Message request; is_connected && message_receive(CHILD_SOCKET, child->request_arena, &request);) {
        Error error = {0};
        child->reply.length = 0;
        child->reply_kind = REPLY_DONE;
        is_connected =
            serve_request(child, request, &error)
                ? message_send(CHILD_SOCKET, child->reply_kind, child->reply.data, child->reply.length)
                : message_send(CHILD_SOCKET, REPLY_ERROR, &error, sizeof error);
        arena_reset(child->request_arena);
    }
    pthread_mutex_lock(&child->mutex);
    child->has_stopped_serving = true;
    pthread_cond_signal(&child->stopped_serving);
    pthread_mutex_unlock(&child->mutex);
}

/* Runs under the lock. */
static void cancel_statement(const Child *child) {
    if (child->statement == NULL) {
        return;
    }
    /* SQLite has no server to tell, and its driver's cancel frees memory that the query is using. */
    if (child->system.product == PRODUCT_SQLITE) {
        _exit(EXIT_SUCCESS);
    }
    SQLCancel(child->statement);
}

/* A cancel is repeated because it may come before the query does. A request first gets a moment to end by
 * itself, since MariaDB's driver takes a cancel during a fetch as a call to free the rows. */
static void watch_server(void *argument) {
    Child *child = argument;
    while (poll(&(struct pollfd){.fd = CHILD_SOCKET, .events = POLLRDHUP}, 1, -1) < 1) {
    }
    /* Some drivers hang in a cancel, and some ignore it. */
    alarm(CHILD_EXIT_LIMIT_SECONDS);
    pthread_mutex_lock(&child->mutex);
    for (int count = 0; count < MOST_CANCELS; count++) {
        int64_t deadline = clock_nanoseconds() + CANCEL_INTERVAL_NANOSECONDS;
        while (!child->has_stopped_serving &&
               clock_wait_until(&child->stopped_serving, &child->mutex, deadline)) {
        }
        cancel_statement(child);
        if (child->has_stopped_serving) {
            pthread_mutex_unlock(&child->mutex);
            return;
        }
    }
    _exit(EXIT_SUCCESS);
}

int connector_child_main(void) {
    struct stat status;
    if (fstat(CHILD_SOCKET, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        fputs("headgate: " CONNECTOR_CHILD_COMMAND " is for the server's own use\n", stderr);
        return EXIT_FAILURE;
    }
    log_capture_stderr();
    /* Drivers take the encoding of narrow text from the locale, and the zone of times from TZ. */
    setlocale(LC_CTYPE, "C.UTF-8");
    setenv("TZ", "UTC", 1);
    signal(SIGPIPE, SIG_IGN);

    Child child = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                   .stopped_serving = PTHREAD_COND_INITIALIZER,
                   .statement_arena = arena_create(),
                   .request_arena = arena_create()};
    pthread_t watcher;
    Error error;
    if (!thread_start_light(&watcher, "watcher", watch_server, &child, &error)) {
        Message request;
        if (!message_receive(CHILD_SOCKET, child.request_arena, &request) ||
            !message_send(CHILD_SOCKET, REPLY_ERROR, &error, sizeof error)) {
            log_error("%s", error.message);
        }
        return EXIT_FAILURE;
    }
    serve_requests(&child);
    pthread_join(watcher, NULL);

    alarm(DISCONNECT_LIMIT_SECONDS);
    close_statement(&child);
    SQLEndTran(SQL_HANDLE_DBC, child.connection, SQL_ROLLBACK);
    SQLDisconnect(child.connection);
    SQLFreeHandle(SQL_HANDLE_DBC, child.connection);
    SQLFreeHandle(SQL_HANDLE_ENV, child.environment);
    alarm(0);
    buffer_free(&child.reply);
    arena_destroy(child.request_arena);
    arena_destroy(child.statement_arena);
    return EXIT_SUCCESS;
}
