/* The driver for MySQL and MariaDB, on the calls that both of their client libraries have. */
#include <errmsg.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "connectors/mysql/listing.h"
#include "connectors/mysql/result.h"
#include "connectors/mysql/schema.h"

typedef struct MysqlLink {
    Link link;
    MYSQL *connection;
    unsigned long session_id;
    OptionList options;
    Flavor flavor;
    bool is_set_up;
    bool is_in_transaction;
    int time_limit_seconds; /* that the session has been given */
    MYSQL_STMT *statement;  /* or NULL */
    Arena *statement_arena;
    MysqlResult *result;
} MysqlLink;

static const OptionRule connection_options[] = {
    {.key = "host", .is_required = true},
    {.key = "port", .fallback = "3306", .maximum = 65535},
    {.key = "user", .is_required = true},
    {.key = "password", .fallback = "", .is_secret = true},
    {.key = "sslmode", .fallback = "prefer", .choices = "disable, prefer, require, verify-full"},
    {.key = "sslrootcert"},
    TRUST_OPTION_RULE,
    POOL_OPTION_RULES,
    {0},
};

static const OptionRule catalog_options[] = {{0}};

/* Whatever the server's defaults, our SQL must mean the same, and a slow reader must not be dropped. */
static const char *const session_setup[] = {
    "SET NAMES utf8mb4, SESSION time_zone = '+00:00', sql_mode = '', sql_auto_is_null = 0, autocommit = 1,"
    " sql_select_limit = 18446744073709551615, net_write_timeout = 3600, max_sort_length = 1024",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
};
/* It remembers a subquery's result under the collation of the outer value. */
static const char mariadb_setup[] = "SET SESSION optimizer_switch = 'subquery_cache=off'";
/* It cannot sort rows that are large beside this buffer, of which it takes only as much as it needs. */
static const char oracle_setup[] =
    "SET SESSION sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 8388608) AS UNSIGNED)";

static MysqlLink *mysql_link(Link *link) {
    return CONTAINER_OF(link, MysqlLink, link);
}

static bool initialize_library(Error *error) {
    if (mysql_library_init(0, NULL, NULL) != 0) {
        FAIL(error, SQLSTATE_SYSTEM_ERROR, "could not initialize the MySQL client library");
    }
    return true;
}

/* The two libraries have no option in common for this. */
static void choose_tls(MYSQL *connection, const char *mode, bool needs_password) {
    bool is_wanted = strcmp(mode, "disable") != 0;
    bool is_verified = strcmp(mode, "verify-full") == 0;
#ifdef MARIADB_BASE_VERSION
    mysql_options(connection, MYSQL_OPT_SSL_ENFORCE, &(my_bool){is_wanted});
    mysql_options(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){is_verified});
    /* A server that has not proved who it is must not get the password by asking for it in the clear. The
     * other plugins may also log in with this process's own ticket. */
    if (!is_verified || needs_password) {
        mysql_options(connection, MARIADB_OPT_RESTRICTED_AUTH,
                      "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519");
    }
#else
    unsigned choice = is_verified ? SSL_MODE_VERIFY_IDENTITY
                      : is_wanted ? SSL_MODE_PREFERRED
                                  : SSL_MODE_DISABLED;
    mysql_options(connection, MYSQL_OPT_SSL_MODE, &choice);
    mysql_options(connection, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){true});
#endif
}

static void report_refusal(MYSQL *connection, OptionList options, Error *error) {
    /* For these, Connector/C's message shows the errno of a connect that is still in progress. */
    bool is_unreached =
        mysql_errno(connection) == CR_CONNECTION_ERROR || mysql_errno(connection) == CR_CONN_HOST_ERROR;
    char reason[sizeof error->message];
    snprintf(reason, sizeof reason, "connection to server at \"%s\", port %d failed: %s",
             options_text(options, "host"), options_number(options, "port"),
             is_unreached ? "it was refused or timed out" : mysql_error(connection));
    link_report_unreachable(reason, error);
}

/* Unless `answer_seconds` is 0, no command waits longer for its answer. */
static MUST_USE MYSQL *open_connection(OptionList options, int answer_seconds, Error *error) {
    bool needs_password = option_find(options, OPTION_NEEDS_PASSWORD) != NULL;
    if (needs_password && *options_text(options, "password") == '\0') {
        link_report_unused_password(error);
        return NULL;
    }
    MYSQL *connection = mysql_init(NULL);
    if (connection == NULL) {
        FAIL(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    }
    const char *mode = options_text(options, "sslmode");
    mysql_options(connection, MYSQL_OPT_CONNECT_TIMEOUT, &(int){options_number(options, "connect_timeout")});
    mysql_options(connection, MYSQL_OPT_READ_TIMEOUT, &answer_seconds);
    /* Otherwise "localhost" would mean a Unix socket, and the server could ask for our files. */
    mysql_options(connection, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    mysql_options(connection, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (option_find(options, "sslrootcert") != NULL) {
        mysql_options(connection, MYSQL_OPT_SSL_CA, option_find(options, "sslrootcert"));
    }
    choose_tls(connection, mode, needs_password);

    if (mysql_real_connect(connection, option_find(options, "host"), option_find(options, "user"),
                           option_find(options, "password"), option_find(options, "database"),
                           (unsigned)options_number(options, "port"), NULL, 0) == NULL) {
        report_refusal(connection, options, error);
    } else if (strcmp(mode, "require") == 0 && mysql_get_ssl_cipher(connection) == NULL) {
        link_report_unreachable("the server does not offer TLS, which sslmode requires", error);
    } else {
        return connection;
    }
    mysql_close(connection);
    return NULL;
}

static MUST_USE bool run_command(MYSQL *connection, const char *sql, Error *error) {
    return mysql_query(connection, sql) == 0 || mysql_report_error(connection, error);
}

/* This waits for the link's first use, since nothing can interrupt it while it connects. */
static MUST_USE bool set_up_session(MysqlLink *mysql, Error *error) {
    if (mysql->is_set_up) {
        return true;
    }
    TRY(run_command(mysql->connection, mysql->flavor == FLAVOR_MARIADB ? mariadb_setup : oracle_setup,
                    error));
    for (size_t index = 0; index < COUNT_OF(session_setup); index++) {
        int64_t asked_at = clock_nanoseconds();
        TRY(run_command(mysql->connection, session_setup[index], error));
        link_note_round_trip(&mysql->link, asked_at);
    }
    mysql->is_set_up = true;
    return true;
}

static Link *connect_link(OptionList options, Error *error) {
    MYSQL *connection = open_connection(options, 0, error);
    TRY(connection);
    MysqlLink *mysql = memory_alloc(sizeof *mysql);
    mysql->link.driver = &mysql_driver;
    /* The library closes its own on an error, and an interrupt must not hit whatever gets the number next. */
    mysql->link.socket = fcntl(connection->net.fd, F_DUPFD_CLOEXEC, 0);
    mysql->link.survives_errors = true;
    mysql->connection = connection;
    mysql->session_id = mysql_thread_id(connection);
    mysql->options = options;
    mysql->flavor = mysql_schema_flavor(mysql_get_server_info(connection));
    mysql->statement_arena = arena_create();
    return &mysql->link;
}

/* Reads and discards whatever rows are left. */
static void close_statement(MysqlLink *mysql) {
    arena_reset(mysql->statement_arena);
    if (mysql->statement != NULL) {
        mysql_stmt_close(mysql->statement);
        mysql->statement = NULL;
    }
}

/* A stricter limit of the server's own stays in force. */
static MUST_USE bool limit_time(MysqlLink *mysql, int seconds, Error *error) {
    if (seconds == 0 || seconds == mysql->time_limit_seconds) {
        return true;
    }
    bool is_mariadb = mysql->flavor == FLAVOR_MARIADB;
    const char *variable = is_mariadb ? "max_statement_time" : "max_execution_time";
    long limit = is_mariadb ? seconds : seconds * 1000L;
    /* To MySQL, a choice between a signed and an unsigned number is a decimal, which its variable refuses. */
    const char *sql = arena_format(
        mysql->statement_arena, "SET %s = CAST(IF(@@%s > 0 AND @@%s < %ld, @@%s, %ld) AS %s)", variable,
        variable, variable, limit, variable, limit, is_mariadb ? "DECIMAL(20, 6)" : "UNSIGNED");
    TRY(run_command(mysql->connection, sql, error));
    mysql->time_limit_seconds = seconds;
    return true;
}

static MUST_USE bool create_statement(MysqlLink *mysql, Error *error) {
    mysql->statement = mysql_stmt_init(mysql->connection);
    if (mysql->statement == NULL) {
        FAIL(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    }
    return true;
}

/* Only MariaDB can prepare and execute in one round trip, and only with its own library. */
static bool execute_statement(MYSQL_STMT *statement, const char *sql) {
#ifdef MARIADB_BASE_VERSION
    return mariadb_stmt_execute_direct(statement, sql, strlen(sql)) == 0;
#else
    return mysql_stmt_prepare(statement, sql, strlen(sql)) == 0 && mysql_stmt_execute(statement) == 0;
#endif
}

static MUST_USE bool send_fetch(MysqlLink *mysql, const Fetch *fetch, Error *error) {
    TRY(set_up_session(mysql, error) && limit_time(mysql, fetch->time_limit_seconds, error));
    /* A lone statement is a transaction of its own, but one that would be committed. */
    if (!mysql->is_in_transaction && (!fetch->is_last || fetch->is_verbatim)) {
        TRY(run_command(mysql->connection, "START TRANSACTION READ ONLY", error));
        mysql->is_in_transaction = true;
        mysql->link.has_answered = true;
    }
    TRY(create_statement(mysql, error));
    return execute_statement(mysql->statement, fetch->sql) ||
           mysql_report_statement_error(mysql->statement, error);
}

static MUST_USE bool note_answer(Link *link, bool succeeded, const Error *error) {
    link->has_answered |= succeeded || !error_has_code(error, SQLSTATE_CONNECTION_FAILURE);
    return succeeded;
}

static bool start_fetch(Link *link, Error *error) {
    MysqlLink *mysql = mysql_link(link);
    TRY(note_answer(link, send_fetch(mysql, link->fetch, error), error));
    mysql->result = mysql_result_open(mysql->statement, link, mysql->statement_arena, error);
    return mysql->result != NULL;
}

static bool describe_query(Link *link, const char *sql, Definition *definition, Arena *scratch,
                           Error *error) {
    MysqlLink *mysql = mysql_link(link);
    definition->dialect = &mysql_dialect;
    TRY(fetch_check_query_word(sql, error) && set_up_session(mysql, error) && create_statement(mysql, error));
    bool is_prepared = mysql_stmt_prepare(mysql->statement, sql, strlen(sql)) == 0 ||
                       mysql_report_statement_error(mysql->statement, error);
    bool is_described = note_answer(link, is_prepared, error) &&
                        mysql_result_describe(mysql->statement, definition, mysql->statement_arena, error);
    close_statement(mysql);
    return is_described;
}

static bool read_rows(Link *link, Rows *rows, Error *error) {
    MysqlLink *mysql = mysql_link(link);
    TRY(mysql_result_read(mysql->result, rows, error));
    if (rows->is_last) {
        close_statement(mysql);
    }
    return true;
}

/* Only another connection can tell the server to stop. `what` is QUERY or CONNECTION. */
static void kill_at_source(MysqlLink *mysql, const char *what) {
    char sql[64];
    snprintf(sql, sizeof sql, "KILL %s %lu", what, mysql->session_id);
    Error error;
    MYSQL *messenger =
        open_connection(mysql->options, options_number(mysql->options, "connect_timeout"), &error);
    if (messenger == NULL) {
        log_warning("could not cancel a query at a source: %s", error.message);
        return;
    }
    mysql_query(messenger, sql); /* fails if there is nothing left to stop */
    mysql_close(messenger);
}

static void cancel_query(Link *link) {
    kill_at_source(mysql_link(link), "QUERY");
}

static bool abandon_fetch(Link *link, Error *error) {
    cancel_query(link);
    close_statement(mysql_link(link));
    return true;
}

static bool end_transaction(Link *link, Error *error) {
    MysqlLink *mysql = mysql_link(link);
    TRY(!mysql->is_in_transaction ||
        run_command(mysql->connection, "ROLLBACK AND NO CHAIN NO RELEASE", error));
    mysql->is_in_transaction = false;
    return true;
}

static void close_link(Link *link) {
    MysqlLink *mysql = mysql_link(link);
    if (link->is_interrupted && link->fetch != NULL) {
        kill_at_source(mysql, "CONNECTION");
    }
    /* In this order the statement has no connection left to read the rest of its rows from. */
    mysql_close(mysql->connection);
    close(link->socket);
    close_statement(mysql);
    arena_destroy(mysql->statement_arena);
    free(mysql);
}

static bool describe_table(Link *link, Definition *definition, Arena *scratch, Error *error) {
    return mysql_schema_describe(link, mysql_link(link)->flavor, definition, scratch, error);
}

static bool survey_server(Link *link, Survey *survey, Error *error) {
    return mysql_listing_survey(link, mysql_link(link)->flavor, survey, error);
}

const Driver mysql_driver = {
    .type = "mysql",
    .connection_options = connection_options,
    .catalog_options = catalog_options,
    .fingerprints_missing_tables = true,
    .initialize = initialize_library,
    .connect = connect_link,
    .start = start_fetch,
    .read = read_rows,
    .abandon = abandon_fetch,
    .cancel = cancel_query,
    .end_transaction = end_transaction,
    .close = close_link,
    .list_schemas = mysql_schema_list,
    .list_shown_schemas = mysql_listing_schemas,
    .list_tables = mysql_schema_list_tables,
    .fingerprint = mysql_schema_fingerprint,
    .describe = describe_table,
    .describe_query = describe_query,
    .stamp = mysql_listing_stamp,
    .survey = survey_server,
};
