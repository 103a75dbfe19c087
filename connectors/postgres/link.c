#include "connectors/postgres/link.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread_sparing.h"
#include "base/words.h"
#include "connectors/connector.h"

/* libpq reads a file in the home folder when a path is left out, but not when it leads nowhere. */
#define NO_FILE "/dev/null/none"

/* How long a session is given to end, once it has been told to. */
#define FAREWELL_NANOSECONDS (100 * NANOSECONDS_PER_MILLISECOND)

enum {
    /* A cancel may arrive before its statement does, or have another queued behind it. */
    ABORT_CANCEL_LIMIT = 4,
    SQLSTATE_LENGTH = 5,
};

const OptionRule postgres_connection_options[] = {
    {.key = "host", .is_required = true, .is_list = true},
    {.key = "port", .fallback = "5432", .is_list = true, .maximum = 65535},
    {.key = "user", .is_required = true},
    {.key = "password", .is_secret = true},
    {.key = "sslmode", .fallback = "prefer", .choices = "disable, prefer, require, verify-ca, verify-full"},
    {.key = "sslrootcert", .fallback = NO_FILE},
    TRUST_OPTION_RULE,
    {.key = OPTION_TARGET,
     .fallback = "any",
     .choices = "any, read-write, read-only, primary, standby, prefer-standby"},
    {.key = OPTION_POOL_MODE, .fallback = "transaction", .choices = "transaction, session"},
    {.key = OPTION_HEALTH_CHECK_INTERVAL, .fallback = "30", .maximum = 86400},
    POOL_OPTION_RULES_FOR("20"), /* an application may be passed through, with a transaction on each */
    {0},
};

/* Logging in. */

static PGconn *start_connection(OptionList options) {
    const Option settings[] = {
        {"host", option_find(options, "host")},
        {"port", option_find(options, "port")},
        {"user", option_find(options, "user")},
        {"password", option_find(options, "password")},
        {"dbname", option_find(options, "database")},
        {"target_session_attrs", option_find(options, OPTION_TARGET)},
        {"sslmode", option_find(options, "sslmode")},
        {"sslrootcert", option_find(options, "sslrootcert")},
        {"sslcert", NO_FILE},
        {"sslcrl", NO_FILE},
        {"passfile", NO_FILE},
        {"gssencmode", "disable"},
        {"client_encoding", "UTF8"},
        {"application_name", SOURCE_APPLICATION_NAME},
        {"keepalives_idle", "60"},
        {"keepalives_interval", "10"},
    };
    const char *keys[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};
    for (size_t index = 0; index < COUNT_OF(settings); index++) {
        keys[index] = settings[index].key;
        values[index] = settings[index].value;
    }
    return PQconnectStartParams(keys, values, /* expand_dbname */ 0);
}

static bool await_socket(int socket, short event, int64_t deadline) {
    struct pollfd awaited = {.fd = socket, .events = event};
    int64_t left = deadline - clock_nanoseconds();
    return left > 0 && poll(&awaited, 1, (int)(left / NANOSECONDS_PER_MILLISECOND) + 1) != 0;
}

/* libpq would wait by itself, but then it could not be told first to put the SQLSTATE in its messages.
 * Returns false if the last address that it tried was silent. */
static bool finish_connection(PGconn *connection, int seconds) {
    PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
    int64_t deadline = clock_nanoseconds() + seconds * NANOSECONDS_PER_SECOND;
    PostgresPollingStatusType status = PGRES_POLLING_WRITING;
    bool is_in_time = true;
    while (status != PGRES_POLLING_OK && PQstatus(connection) != CONNECTION_BAD) {
        is_in_time =
            await_socket(PQsocket(connection), status == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline);
        if (!is_in_time) {
            TRY(PQstatus(connection) == CONNECTION_STARTED);
            shutdown(PQsocket(connection), SHUT_RDWR); /* so that it goes on to the name's next address */
            deadline = clock_nanoseconds() + seconds * NANOSECONDS_PER_SECOND;
        }
        status = PQconnectPoll(connection);
    }
    return is_in_time;
}

/* Takes the code out of "FATAL:  28P01: password authentication failed". Gives "" if there is none. */
static void extract_sqlstate(char *reason, char *sqlstate) {
    char *code = strstr(reason, ":  ");
    code = code != NULL ? code + strlen(":  ") : reason;
    if (strspn(code, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == SQLSTATE_LENGTH &&
        strncmp(code + SQLSTATE_LENGTH, ": ", 2) == 0) {
        memcpy(sqlstate, code, SQLSTATE_LENGTH);
        const char *rest = code + SQLSTATE_LENGTH + 2;
        memmove(code, rest, strlen(rest) + 1);
    }
}

bool postgres_is_refusal(const char *sqlstate) {
    const char class[] = {sqlstate[0], sqlstate[1], '\0'};
    return class[0] != '\0' && words_contain("0A 22 28 3D 42 F0", class);
}

/* libpq's own failures have no code, and PgBouncer gives all of its own the same one. */
static bool sounds_like_refusal(const char *reason, const char *sqlstate) {
    static const char *const phrases[] = {"authentication failed", "no such database", "no such user",
                                          "does not support SSL", "certificate"};
    TRY(sqlstate[0] == '\0' || strcmp(sqlstate, SQLSTATE_PROTOCOL_VIOLATION) == 0);
    const char *cause = strstr(reason, "failed: "); /* what comes before names the host */
    for (size_t index = 0; cause != NULL && index < COUNT_OF(phrases); index++) {
        if (strstr(cause, phrases[index]) != NULL) {
            return true;
        }
    }
    return false;
}

/* libpq adds what a name resolved to, in parentheses. */
static void drop_address(char *reason) {
    char *start = strstr(reason, "\" (");
    const char *rest = start != NULL ? strstr(start, "), port ") : NULL;
    if (rest != NULL) {
        memmove(start + 1, rest + 1, strlen(rest));
    }
}

/* There is a line for each of the name's addresses, and for the attempts with and without TLS. The first
 * from a server that said why is the one to go by. */
static void report_failure(const PGconn *connection, bool is_host_secret, Error *error) {
    char *lines = strdup(PQerrorMessage(connection)), *rest = lines;
    const char *chosen = NULL;
    char sqlstate[SQLSTATE_LENGTH + 1] = {0};
    for (char *line; sqlstate[0] == '\0' && (line = strsep(&rest, "\n")) != NULL;) {
        extract_sqlstate(line, sqlstate);
        chosen = chosen == NULL || sqlstate[0] != '\0' ? line : chosen;
    }
    chosen = chosen != NULL ? chosen : "out of memory";
    link_report_unreachable(chosen, error);
    if (is_host_secret) {
        drop_address(error->message);
    }
    if (postgres_is_refusal(sqlstate) || PQconnectionNeedsPassword(connection) ||
        sounds_like_refusal(chosen, sqlstate)) {
        error->routine = ROUTINE_LOGIN_REFUSED;
    } else if (strcmp(sqlstate, SQLSTATE_TOO_MANY_CONNECTIONS) == 0) {
        error->routine = ROUTINE_SOURCE_FULL;
    }
    free(lines);
}

static MUST_USE bool log_in(PGconn *connection, OptionList options, Error *error) {
    if (!finish_connection(connection, options_number(options, "connect_timeout"))) {
        FAIL(error, SQLSTATE_UNABLE_TO_CONNECT,
             "could not connect: connection to server at \"%s\", port %s failed: timeout expired",
             options_text(options, "host"), options_text(options, "port"));
    }
    if (PQstatus(connection) != CONNECTION_OK) {
        report_failure(connection, options_is_hidden(options, "host"), error);
        return false;
    }
    /* Otherwise it was this process's address, user or ticket that the server believed. */
    if (option_find(options, OPTION_NEEDS_PASSWORD) != NULL && !PQconnectionUsedPassword(connection)) {
        link_report_unused_password(error);
        return false;
    }
    return true;
}

Link *postgres_connect(OptionList options, Error *error) {
    PGconn *connection = start_connection(options);
    if (!log_in(connection, options, error)) {
        PQfinish(connection);
        return NULL;
    }
    PostgresLink *postgres = memory_alloc(sizeof *postgres);
    postgres->link.driver = &postgres_driver;
    postgres->link.socket = PQsocket(connection);
    postgres->link.survives_errors = true;
    postgres->connection = connection;
    postgres->patience_seconds = options_number(options, "connect_timeout");
    postgres->target = options_text(options, OPTION_TARGET);
    postgres->channel = (Channel){.socket = PQsocket(connection), .tls = PQsslStruct(connection, "OpenSSL")};
    return &postgres->link;
}

/* Cancelling. */

static void send_cancel(void *request) {
    char reason[256];
    if (!PQcancel(request, reason, sizeof reason)) {
        log_warning("could not cancel a query at a source: %.*s", (int)strcspn(reason, "\n"), reason);
    }
    PQfreeCancel(request);
}

/* PQcancel returns once the server has signalled its backend, and has no time limit. So it gets a thread that
 * can be left behind. */
bool postgres_request_cancel(Link *link) {
    PostgresLink *postgres = postgres_link(link);
    PGcancel *request = PQgetCancel(postgres->connection);
    pthread_t sender;
    Error error;
    if (!thread_start_light(&sender, "cancel", send_cancel, request, &error)) {
        log_warning("%s", error.message);
        PQfreeCancel(request);
    } else if (!thread_join_within(sender, postgres->patience_seconds)) {
        log_warning("could not cancel a query at a source: no answer within %d s",
                    postgres->patience_seconds);
        return false;
    }
    return true;
}

void postgres_cancel(Link *link) {
    if (!postgres_request_cancel(link)) {
        link_interrupt(link);
    }
}

/* Closing. */

/* Discards what arrives. A backend closes its socket only after it has left the source's count of sessions.
 */
static bool await_hang_up(int socket) {
    int64_t deadline = clock_nanoseconds() + FAREWELL_NANOSECONDS;
    char discarded[16 * KIBIBYTE];
    while (await_socket(socket, POLLIN, deadline)) {
        if (recv(socket, discarded, sizeof discarded, MSG_DONTWAIT) <= 0) {
            return true;
        }
    }
    return false;
}

static void close_after_hang_up(int socket) {
    await_hang_up(socket);
    close(socket);
}

void postgres_close(Link *link) {
    PostgresLink *postgres = postgres_link(link);
    if (link->is_interrupted && postgres->awaited_replies > 0) {
        postgres_cancel(link);
    }
    /* Rows that are still to come are not read, so that sending them fails. */
    int twin = postgres->awaited_replies == 0 ? fcntl(link->socket, F_DUPFD_CLOEXEC, 0) : -1;
    PQfinish(postgres->connection);
    if (twin >= 0) {
        close_after_hang_up(twin);
    }
    channel_free(&postgres->channel);
    free(postgres);
}

void postgres_abort(Link *link, bool may_be_busy) {
    /* A pooler that saw us leave would no longer pass a cancel on. */
    bool may_cancel = may_be_busy && postgres_request_cancel(link);
    /* libpq's goodbye could otherwise complete a message that was only partly sent. */
    shutdown(link->socket, SHUT_WR);
    for (int count = 1; may_cancel && count < ABORT_CANCEL_LIMIT && !await_hang_up(link->socket); count++) {
        may_cancel = postgres_request_cancel(link);
    }
    postgres_close(link);
}
