/* The driver for PostgreSQL. libpq connects and cancels; everything between is our own frames on its
 * socket. A fetch is one write: whatever opens the transaction, the query, and, if it is the last, the
 * end of the transaction. Nothing outlives a transaction, so a pooler may stand in between. */
#include <libpq-fe.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "connectors/connector.h"
#include "connectors/postgres/decode.h"
#include "connectors/postgres/description.h"
#include "connectors/postgres/fingerprint.h"
#include "connectors/postgres/frames.h"
#include "connectors/postgres/listing.h"
#include "connectors/postgres/schema.h"

enum {
    /* Rows that have waited this long for more go on without them. */
    TRICKLE_MILLISECONDS = 20,
};

/* libpq reads a file in the home folder when a path is left out, but not when it leads nowhere. */
#define NO_FILE "/dev/null/none"

typedef struct PostgresLink {
    Link link;
    PGconn *connection;
    int patience_seconds; /* for a cancel */
    Channel channel;
    size_t awaited_replies; /* ReadyForQuery messages still to come */
    bool is_in_transaction; /* or will be, once they have */
    bool has_savepoint;
    int64_t asked_at; /* by clock_nanoseconds, until the first reply to a fetch has come */
    RowSpan spans[BATCH_ROWS];
} PostgresLink;

static const OptionRule connection_options[] = {
    {.key = "host", .is_required = true},
    {.key = "port", .fallback = "5432", .maximum = 65535},
    {.key = "user", .is_required = true},
    {.key = "password", .is_secret = true},
    {.key = "sslmode", .fallback = "prefer", .choices = "disable, prefer, require, verify-ca, verify-full"},
    {.key = "sslrootcert", .fallback = NO_FILE},
    TRUST_OPTION_RULE,
    POOL_OPTION_RULES,
    {0},
};

static const OptionRule catalog_options[] = {{.key = "database", .is_required = true}, {0}};

/* The settings fix the text of the types that are read as text. */
static const char begin_sql[] = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL TimeZone = 'UTC';"
                                " SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;"
                                " SET LOCAL extra_float_digits = 1;";

/* A stricter limit of the source's own stays in force. */
static const char time_limit_sql[] =
    "SELECT pg_catalog.set_config('statement_timeout', '%ds', true)"
    " WHERE pg_catalog.current_setting('statement_timeout')::interval NOT BETWEEN '1ms' AND '%ds';";

static PostgresLink *postgres_link(Link *link) {
    return CONTAINER_OF(link, PostgresLink, link);
}

static PGconn *open_connection(OptionList options) {
    const Option settings[] = {
        {"host", option_find(options, "host")},
        {"port", option_find(options, "port")},
        {"user", option_find(options, "user")},
        {"password", option_find(options, "password")},
        {"dbname", option_find(options, "database")},
        {"connect_timeout", option_find(options, "connect_timeout")},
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
    return PQconnectdbParams(keys, values, /* expand_dbname */ 0);
}

static Link *postgres_connect(OptionList options, Error *error) {
    PGconn *connection = open_connection(options);
    if (PQstatus(connection) != CONNECTION_OK) {
        link_report_unreachable(PQerrorMessage(connection), error);
        PQfinish(connection);
        return NULL;
    }
    /* Otherwise it was this process's address, user or ticket that the server believed. */
    if (option_find(options, OPTION_NEEDS_PASSWORD) != NULL && !PQconnectionUsedPassword(connection)) {
        link_report_unused_password(error);
        PQfinish(connection);
        return NULL;
    }
    PostgresLink *postgres = memory_alloc(sizeof *postgres);
    postgres->link.driver = &postgres_driver;
    postgres->link.socket = PQsocket(connection);
    postgres->link.survives_errors = true;
    postgres->connection = connection;
    postgres->patience_seconds = options_number(options, "connect_timeout");
    postgres->channel = (Channel){.socket = PQsocket(connection), .tls = PQsslStruct(connection, "OpenSSL")};
    return &postgres->link;
}

static void queue_simple_query(PostgresLink *postgres, const char *sql) {
    channel_queue(&postgres->channel, 'Q', sql, strlen(sql) + 1);
    postgres->awaited_replies++;
}

/* The unnamed statement, which takes no parameters. */
static void queue_parse(PostgresLink *postgres, const char *sql) {
    Buffer parse = {0};
    buffer_append_byte(&parse, '\0');
    buffer_append(&parse, sql, strlen(sql) + 1);
    buffer_append_big16(&parse, 0);
    channel_queue(&postgres->channel, 'P', parse.data, parse.length);
    buffer_free(&parse);
}

static void queue_sync(PostgresLink *postgres) {
    channel_queue(&postgres->channel, 'S', NULL, 0);
    postgres->awaited_replies++;
}

static bool is_fetched_in_binary(const Fetch *fetch, size_t index) {
    return fetch->columns[index].encoding == POSTGRES_BINARY &&
           (fetch->relayed_binary_columns == NULL || fetch->relayed_binary_columns[index]);
}

/* The unnamed portal has no limit on rows, which would forbid a parallel plan. */
static void queue_fetch(PostgresLink *postgres, const Fetch *fetch) {
    static const char no_names_or_parameters[] = {'\0', '\0', 0, 0, 0, 0};
    static const char describe[] = {'P', '\0'};
    static const char execute[] = {'\0', 0, 0, 0, 0};
    Buffer bind = {0};
    buffer_append(&bind, no_names_or_parameters, sizeof no_names_or_parameters);
    buffer_append_big16(&bind, (uint16_t)fetch->column_count);
    for (size_t index = 0; index < fetch->column_count; index++) {
        buffer_append_big16(&bind, is_fetched_in_binary(fetch, index));
    }

    queue_parse(postgres, fetch->sql);
    channel_queue(&postgres->channel, 'B', bind.data, bind.length);
    channel_queue(&postgres->channel, 'D', describe, sizeof describe);
    channel_queue(&postgres->channel, 'E', execute, sizeof execute);
    queue_sync(postgres);
    buffer_free(&bind);
}

/* It ends the message that `sql` has begun, so that its answer waits for nothing that follows. */
static void queue_guard(PostgresLink *postgres, Buffer *sql) {
    Guard *guard = postgres->link.guard;
    if (guard != NULL) {
        guard->begin(guard);
        buffer_append_string(sql, guard->sql);
        queue_simple_query(postgres, buffer_string(sql));
        sql->length = 0;
    }
}

/* All that must come before the fetch. */
static void queue_preamble(PostgresLink *postgres, const Fetch *fetch) {
    Buffer sql = {0};
    if (!postgres->is_in_transaction) {
        buffer_append_string(&sql, begin_sql);
        postgres->is_in_transaction = true;
        queue_guard(postgres, &sql);
    }
    if (fetch->snapshot != NULL) {
        buffer_append_format(&sql, "SET TRANSACTION SNAPSHOT '%s';", fetch->snapshot);
    }
    /* Cancelling a query would otherwise take the transaction, and its snapshot, from the later ones. */
    if (!fetch->is_last && !postgres->has_savepoint) {
        buffer_append_string(&sql, "SAVEPOINT headgate;");
        postgres->has_savepoint = true;
    }
    if (fetch->time_limit_seconds > 0) {
        buffer_append_format(&sql, time_limit_sql, fetch->time_limit_seconds, fetch->time_limit_seconds);
    }
    if (fetch->storage_sql != NULL) {
        buffer_append_string(&sql, fetch->storage_sql);
    }
    if (sql.length > 0) {
        queue_simple_query(postgres, buffer_string(&sql));
    }
    buffer_free(&sql);
}

static void queue_rollback(PostgresLink *postgres) {
    queue_simple_query(postgres, "ROLLBACK");
    postgres->is_in_transaction = false;
    postgres->has_savepoint = false;
}

/* The first reply of a transaction is the one that tells how its guard went. */
static void pass_guard(Link *link) {
    if (link->guard != NULL) {
        link->guard->end(link->guard, NULL);
    }
    link->guard = NULL;
}

/* A refusal shows that the link is alive. */
static void fail_guard(Link *link, Error *failure) {
    if (link->guard != NULL) {
        link->has_answered = !error_has_code(failure, SQLSTATE_CONNECTION_FAILURE);
        postgres_explain_guard(failure);
    }
    link->guard = NULL;
}

/* Takes note of any frame but a row or its description. */
static MUST_USE bool absorb_frame(PostgresLink *postgres, Frame frame, Error *error) {
    if (frame.type == 'E') {
        frame_read_error(frame, error);
        fail_guard(&postgres->link, error);
        const Fetch *fetch = postgres->link.fetch;
        bool is_about_data = strncmp(error->sqlstate, "22", 2) == 0 || strncmp(error->sqlstate, "21", 2) == 0;
        if (is_about_data && fetch != NULL && !fetch->is_verbatim) {
            error->routine = ROUTINE_SENT_EXPRESSION;
        }
        return false;
    }
    if (frame.type == 'Z') {
        postgres->awaited_replies--;
        pass_guard(&postgres->link);
        postgres->link.has_answered = true;
        if (postgres->asked_at != 0) {
            link_note_round_trip(&postgres->link, postgres->asked_at);
            postgres->asked_at = 0;
        }
    }
    return true;
}

static MUST_USE bool await_replies(PostgresLink *postgres, bool ignores_errors, Error *error) {
    TRY(channel_flush(&postgres->channel, error));
    while (postgres->awaited_replies > 0) {
        Frame frame;
        TRY(channel_next(&postgres->channel, &frame, error));
        TRY(absorb_frame(postgres, frame, error) || ignores_errors);
    }
    return true;
}

/* Sends what is queued, and waits for the RowDescription of the statement that it parses. */
static MUST_USE bool await_description(PostgresLink *postgres, Frame *frame, Error *error) {
    TRY(channel_flush(&postgres->channel, error));
    for (bool is_parsed = false; postgres->awaited_replies > 0; is_parsed |= frame->type == '1') {
        TRY(channel_next(&postgres->channel, frame, error));
        if (is_parsed && frame->type == 'T') {
            return true;
        }
        /* The last row before the statement's own is the answer to `storage_sql`, if that was sent. */
        if (frame->type == 'D') {
            postgres->link.storage = XXH3_64bits(frame->body, frame->length);
        }
        if (frame->type == 't' && frame->length > sizeof(uint16_t)) {
            FAIL(error, SQLSTATE_UNDEFINED_PARAMETER, "there is no parameter $1");
        }
        TRY(frame->type != 'n' || fetch_report_no_result(error));
        TRY(absorb_frame(postgres, *frame, error));
    }
    return frame_report_malformed(error);
}

static bool postgres_start(Link *link, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    const Fetch *fetch = link->fetch;
    postgres->asked_at = postgres->awaited_replies == 0 ? clock_nanoseconds() : 0;
    queue_preamble(postgres, fetch);
    queue_fetch(postgres, fetch);
    if (fetch->is_last) {
        queue_rollback(postgres);
    } else if (fetch->is_verbatim) {
        queue_simple_query(postgres, "ROLLBACK TO headgate"); /* it may have changed settings */
    }
    Frame frame = {0};
    return await_description(postgres, &frame, error) && description_check(frame, fetch, error);
}

static bool postgres_describe_query(Link *link, const char *sql, Definition *definition, Arena *scratch,
                                    Error *error) {
    static const char describe[] = {'S', '\0'};
    PostgresLink *postgres = postgres_link(link);
    Fetch *fetch = NEW(scratch, Fetch);
    fetch->is_last = !link->keeps_transaction;
    link->fetch = fetch; /* so that a failure can be abandoned */
    queue_preamble(postgres, fetch);
    queue_parse(postgres, sql);
    channel_queue(&postgres->channel, 'D', describe, sizeof describe);
    queue_sync(postgres);
    if (fetch->is_last) {
        queue_rollback(postgres);
    }
    Frame frame = {0};
    TRY(await_description(postgres, &frame, error) && description_add_columns(frame, definition, error));
    definition->dialect = &postgres_dialect;
    link->fetch = NULL;
    return true;
}

/* Notes where the next rows lie. The result ends with its CommandComplete: the replies that follow are left
 * for whoever next uses the link. */
static MUST_USE bool gather_rows(PostgresLink *postgres, Rows *rows, Error *error) {
    Channel *channel = &postgres->channel;
    channel_release(channel);
    bool timed_out = false;
    while (!rows->is_last && !timed_out && rows->count < BATCH_ROWS &&
           (rows->count == 0 || channel->unread - channel->kept < ROWS_TARGET_BYTES)) {
        Frame frame;
        if (!channel_take(channel, &frame)) {
            link_let_rows_gather(&postgres->link);
            TRY(channel_receive(channel, rows->count == 0 ? -1 : TRICKLE_MILLISECONDS, &timed_out, error));
        } else if (frame.type == 'D') {
            size_t end = channel->unread - channel->kept;
            postgres->spans[rows->count++] = (RowSpan){.start = end - frame.length, .end = end};
        } else {
            TRY(frame.type != 'Z' || frame_report_malformed(error));
            TRY(absorb_frame(postgres, frame, error));
            rows->is_last = frame.type == 'C';
        }
    }
    rows->received_bytes = channel->unread - channel->kept;
    return true;
}

static bool postgres_read(Link *link, Rows *rows, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    TRY(gather_rows(postgres, rows, error));
    const char *bytes = postgres->channel.input.data + postgres->channel.kept;
    if (link->fetch->relayed_binary_columns != NULL) {
        postgres_keep_messages(bytes, postgres->spans, rows);
        return true;
    }
    return postgres_decode_rows(bytes, postgres->spans, link->fetch, rows, error);
}

/* Its transactions have no numbers, so it has neither stamps nor snapshots to share. */
static bool is_headgate(const PostgresLink *postgres) {
    const char *version = PQparameterStatus(postgres->connection, "server_version");
    return version != NULL && strstr(version, "Headgate") != NULL;
}

static bool stamp_source(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error) {
    return is_headgate(postgres_link(link)) || postgres_stamp(link, depth, scratch, stamp, error);
}

static bool describe_table(Link *link, Definition *definition, Arena *scratch, Error *error) {
    definition->is_guardable = !is_headgate(postgres_link(link));
    return postgres_describe(link, definition, scratch, error);
}

/* The name will be written into SQL as it is. */
static bool is_snapshot_name(const char *name) {
    return name != NULL && name[strspn(name, "0123456789ABCDEF-")] == '\0';
}

/* A snapshot cannot be exported from within a savepoint, so this fetch goes without one. */
static bool postgres_export_snapshot(Link *link, Arena *arena, const char **name, Error *error) {
    static const char sql[] = "SELECT pg_catalog.pg_export_snapshot()";
    static const FetchColumn column = {
        .name = "snapshot", .encoding = POSTGRES_PRINTED, .type = {.id = TYPE_TEXT, .modifier = NO_MODIFIER}};
    static const Fetch fetch = {.sql = sql, .columns = &column, .column_count = 1, .is_last = true};
    PostgresLink *postgres = postgres_link(link);
    *name = NULL;
    if (is_headgate(postgres)) {
        return true;
    }
    if (postgres->has_savepoint) {
        queue_simple_query(postgres, "RELEASE headgate");
        postgres->has_savepoint = false;
    }
    link->fetch = &fetch;
    queue_preamble(postgres, &fetch);
    queue_fetch(postgres, &fetch);
    Frame frame = {0};
    TRY(await_description(postgres, &frame, error));
    TextRows rows;
    TRY(link_read_text(link, arena, &rows, error));
    *name = rows.count == 1 && is_snapshot_name(rows.items[0][0]) ? rows.items[0][0] : NULL;
    return true;
}

static void send_cancel(void *request) {
    char reason[256];
    if (!PQcancel(request, reason, sizeof reason)) {
        log_warning("could not cancel a query at a source: %.*s", (int)strcspn(reason, "\n"), reason);
    }
    PQfreeCancel(request);
}

/* PQcancel returns once the server has signalled its backend, and has no time limit. So it gets a thread that
 * can be left behind. The link is then given up, or the cancel might yet hit a later query. */
static void postgres_cancel(Link *link) {
    PostgresLink *postgres = postgres_link(link);
    PGcancel *request = PQgetCancel(postgres->connection);
    pthread_t sender;
    Error error;
    if (!thread_start(&sender, "cancel", send_cancel, request, &error)) {
        log_warning("%s", error.message);
        PQfreeCancel(request);
    } else if (!thread_join_within(sender, postgres->patience_seconds)) {
        log_warning("could not cancel a query at a source: no answer within %d s",
                    postgres->patience_seconds);
        link_interrupt(link);
    }
}

/* A guard comes before the savepoint, so a cancel during it would take the transaction too. */
static void cancel_unless_guarding(Link *link) {
    if (link->guard == NULL) {
        postgres_cancel(link);
    }
}

static bool postgres_abandon(Link *link, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    postgres_cancel(link);
    TRY(await_replies(postgres, true, error));
    if (postgres->has_savepoint) {
        queue_simple_query(postgres, "ROLLBACK TO headgate");
    } else {
        queue_rollback(postgres); /* the one that followed the query may be what was cancelled */
    }
    return await_replies(postgres, false, error);
}

static bool postgres_end_transaction(Link *link, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    if (postgres->is_in_transaction) {
        queue_rollback(postgres);
    }
    TRY(await_replies(postgres, false, error));
    /* One long value must not keep its memory for as long as the link is idle. */
    if (postgres->channel.input.capacity > 4 * ROWS_TARGET_BYTES &&
        postgres->channel.unread == postgres->channel.input.length) {
        channel_free(&postgres->channel);
        postgres->channel.kept = postgres->channel.unread = 0;
    }
    return true;
}

static void postgres_close(Link *link) {
    PostgresLink *postgres = postgres_link(link);
    if (link->is_interrupted && postgres->awaited_replies > 0) {
        postgres_cancel(link);
    }
    PQfinish(postgres->connection);
    channel_free(&postgres->channel);
    free(postgres);
}

const Driver postgres_driver = {
    .type = "postgresql",
    .connection_options = connection_options,
    .catalog_options = catalog_options,
    .can_relay = true,
    .fingerprints_missing_tables = true,
    .connect = postgres_connect,
    .start = postgres_start,
    .read = postgres_read,
    .abandon = postgres_abandon,
    .cancel = cancel_unless_guarding,
    .export_snapshot = postgres_export_snapshot,
    .end_transaction = postgres_end_transaction,
    .close = postgres_close,
    .list_schemas = postgres_list_schemas,
    .list_shown_schemas = postgres_list_shown_schemas,
    .list_tables = postgres_list_tables,
    .fingerprint = postgres_fingerprint,
    .describe = describe_table,
    .write_guard = postgres_write_guard,
    .describe_query = postgres_describe_query,
    .stamp = stamp_source,
    .survey = postgres_survey,
};
