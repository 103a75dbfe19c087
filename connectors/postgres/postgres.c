/* The driver for PostgreSQL. libpq connects and cancels; everything between is our own frames on its
 * socket. A fetch is one write: whatever opens the transaction, the query, and, if it is the last, the
 * end of the transaction. Nothing outlives a transaction, so a pooler may stand in between. */
#include <libpq-fe.h>
#include <stdlib.h>

#include "base/log.h"
#include "connectors/postgres/decode.h"
#include "connectors/postgres/frames.h"
#include "connectors/postgres/listing.h"
#include "connectors/postgres/schema.h"

enum {
    /* Rows that have waited this long for more go on without them. */
    TRICKLE_MILLISECONDS = 20,
    /* In a RowDescription, after each name: table, column, type, length, modifier and format. */
    DESCRIPTION_TYPE_AT = 6,
    DESCRIPTION_MODIFIER_AT = 12,
    DESCRIPTION_BYTES = 18,
};

/* libpq reads a file in the home folder when a path is left out, but not when it leads nowhere. */
#define NO_FILE "/dev/null/none"

typedef struct PostgresLink {
    Link link;
    PGconn *connection;
    PGcancel *cancel;
    Channel channel;
    size_t awaited_replies; /* ReadyForQuery messages still to come */
    bool is_in_transaction; /* or will be, once they have */
    bool has_savepoint;
    RowSpan spans[BATCH_ROWS];
} PostgresLink;

static const OptionRule connection_options[] = {
    {.key = "host", .is_required = true},
    {.key = "port", .fallback = "5432", .maximum = 65535},
    {.key = "user", .is_required = true},
    {.key = "password", .is_secret = true},
    {.key = "sslmode", .fallback = "prefer", .choices = "disable, prefer, require, verify-ca, verify-full"},
    {.key = "sslrootcert", .fallback = NO_FILE},
    POOL_OPTION_RULES,
    {0},
};

static const OptionRule catalog_options[] = {{.key = "database", .is_required = true}, {0}};

/* The settings fix the text of the types that are read as text. */
static const char begin_sql[] = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL TimeZone = 'UTC';"
                                " SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;"
                                " SET LOCAL extra_float_digits = 1";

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
        {"application_name", "headgate"},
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
    PostgresLink *postgres = memory_alloc(sizeof *postgres);
    postgres->link.driver = &postgres_driver;
    postgres->link.socket = PQsocket(connection);
    postgres->link.survives_errors = true;
    postgres->connection = connection;
    postgres->cancel = PQgetCancel(connection);
    postgres->channel = (Channel){.socket = PQsocket(connection), .tls = PQsslStruct(connection, "OpenSSL")};
    return &postgres->link;
}

static void queue_simple_query(PostgresLink *postgres, const char *sql) {
    channel_queue(&postgres->channel, 'Q', sql, strlen(sql) + 1);
    postgres->awaited_replies++;
}

/* The unnamed statement and portal, with no parameters, binary results and no limit on rows. */
static void queue_binary_query(PostgresLink *postgres, const char *sql) {
    static const char bind[] = {'\0', '\0', 0, 0, 0, 0, 0, 1, 0, 1};
    static const char describe[] = {'P', '\0'};
    static const char execute[] = {'\0', 0, 0, 0, 0};
    Buffer parse = {0};
    buffer_append_byte(&parse, '\0');
    buffer_append(&parse, sql, strlen(sql) + 1);
    buffer_append_big16(&parse, 0);

    Channel *channel = &postgres->channel;
    channel_queue(channel, 'P', parse.data, parse.length);
    channel_queue(channel, 'B', bind, sizeof bind);
    channel_queue(channel, 'D', describe, sizeof describe);
    channel_queue(channel, 'E', execute, sizeof execute);
    channel_queue(channel, 'S', NULL, 0);
    postgres->awaited_replies++;
    buffer_free(&parse);
}

static void queue_rollback(PostgresLink *postgres) {
    queue_simple_query(postgres, "ROLLBACK");
    postgres->is_in_transaction = false;
    postgres->has_savepoint = false;
}

/* Takes note of any frame but a row or its description. */
static MUST_USE bool absorb_frame(PostgresLink *postgres, Frame frame, Error *error) {
    if (frame.type == 'E') {
        frame_read_error(frame, error);
        return false;
    }
    if (frame.type == 'Z') {
        postgres->awaited_replies--;
        postgres->link.has_answered = true;
    }
    return true;
}

static MUST_USE bool check_description(Frame frame, const Fetch *fetch, Error *error) {
    size_t at = sizeof(uint16_t);
    for (size_t index = 0; index < fetch->column_count; index++) {
        at += at < frame.length ? strnlen(frame.body + at, frame.length - at) + 1 : 0;
        if (at + DESCRIPTION_BYTES > frame.length) {
            return frame_report_malformed(error);
        }
        Type type = fetch->columns[index].type;
        if (load_big32(frame.body + at + DESCRIPTION_TYPE_AT) != type_info(type.id)->oid ||
            (int32_t)load_big32(frame.body + at + DESCRIPTION_MODIFIER_AT) != type.modifier) {
            return fetch_report_changed_type(&fetch->columns[index], error);
        }
        at += DESCRIPTION_BYTES;
    }
    return true;
}

static bool postgres_start(Link *link, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    if (!postgres->is_in_transaction) {
        queue_simple_query(postgres, begin_sql);
        postgres->is_in_transaction = true;
    }
    /* Cancelling a query would otherwise take the transaction, and its snapshot, from the later ones. */
    if (!link->fetch->is_last && !postgres->has_savepoint) {
        queue_simple_query(postgres, "SAVEPOINT headgate");
        postgres->has_savepoint = true;
    }
    queue_binary_query(postgres, link->fetch->sql);
    if (link->fetch->is_last) {
        queue_rollback(postgres);
    }
    TRY(channel_flush(&postgres->channel, error));

    while (postgres->awaited_replies > 0) {
        Frame frame;
        TRY(channel_next(&postgres->channel, &frame, error));
        if (frame.type == 'T') {
            return check_description(frame, link->fetch, error);
        }
        TRY(absorb_frame(postgres, frame, error));
    }
    return frame_report_malformed(error);
}

static bool postgres_read(Link *link, Rows *rows, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    Channel *channel = &postgres->channel;
    channel_release(channel);
    bool timed_out = false;
    while (postgres->awaited_replies > 0 && !timed_out && rows->count < BATCH_ROWS &&
           (rows->count == 0 || channel->unread - channel->kept < ROWS_TARGET_BYTES)) {
        Frame frame;
        if (!channel_take(channel, &frame)) {
            TRY(channel_receive(channel, rows->count == 0 ? -1 : TRICKLE_MILLISECONDS, &timed_out, error));
        } else if (frame.type == 'D') {
            size_t end = channel->unread - channel->kept;
            postgres->spans[rows->count++] = (RowSpan){.start = end - frame.length, .end = end};
        } else {
            TRY(absorb_frame(postgres, frame, error));
        }
    }
    rows->is_last = postgres->awaited_replies == 0;
    return postgres_decode_rows(channel->input.data + channel->kept, postgres->spans, link->fetch, rows,
                                error);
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

/* It returns only once the server has signalled its backend, so it cannot hit a later query. */
static void postgres_cancel(Link *link) {
    char reason[256];
    if (!PQcancel(postgres_link(link)->cancel, reason, sizeof reason)) {
        log_warning("could not cancel a query at a source: %.*s", (int)strcspn(reason, "\n"), reason);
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
    PQfreeCancel(postgres->cancel);
    PQfinish(postgres->connection);
    channel_free(&postgres->channel);
    free(postgres);
}

const Driver postgres_driver = {
    .type = "postgresql",
    .connection_options = connection_options,
    .catalog_options = catalog_options,
    .connect = postgres_connect,
    .start = postgres_start,
    .read = postgres_read,
    .abandon = postgres_abandon,
    .cancel = postgres_cancel,
    .end_transaction = postgres_end_transaction,
    .close = postgres_close,
    .list_schemas = postgres_list_schemas,
    .list_shown_schemas = postgres_list_shown_schemas,
    .list_tables = postgres_list_tables,
    .fingerprint = postgres_fingerprint,
    .describe = postgres_describe,
    .stamp = postgres_stamp,
    .survey = postgres_survey,
};
