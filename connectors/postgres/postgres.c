/* The driver for PostgreSQL. libpq connects and cancels; everything between is our own frames on its
 * socket. A fetch is one write: whatever opens the transaction, the query, and, if it is the last, the
 * end of the transaction. Nothing outlives a transaction, so a pooler may stand in between. */
#include <xxhash.h>

#include "base/clock.h"
#include "connectors/postgres/decode.h"
#include "connectors/postgres/description.h"
#include "connectors/postgres/fingerprint.h"
#include "connectors/postgres/huge_rows.h"
#include "connectors/postgres/link.h"
#include "connectors/postgres/listing.h"
#include "connectors/postgres/schema.h"
#include "connectors/postgres/upkeep.h"

enum {
    /* Rows that have waited this long for more go on without them. */
    TRICKLE_MILLISECONDS = 20,
};

static const OptionRule catalog_options[] = {{.key = "database", .is_required = true}, {0}};

/* The settings fix the text of the types that are read as text. */
#define FORMATS_SQL                                                                               \
    " SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;" \
    " SET LOCAL extra_float_digits = 1;"
#define BEGIN_SQL "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
#define RESET_SQL                                                                              \
    " RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; SET LOCAL client_encoding = 'UTF8';" \
    " SET LOCAL application_name = '" SOURCE_APPLICATION_NAME "';"

/* For a borrowed link: the rest of what changes the meaning of our SQL or the text of its answers. */
#define UNDO_SETTINGS_SQL                                                              \
    " SET LOCAL client_encoding = 'UTF8'; SET LOCAL standard_conforming_strings = on;" \
    " SET LOCAL array_nulls = on; SET LOCAL transform_null_equals = off;"              \
    " SET LOCAL quote_all_identifiers = off; SET LOCAL bytea_output TO DEFAULT;"
#define BORROW_SQL "SAVEPOINT headgate_borrowed; SET LOCAL transaction_read_only = on;" FORMATS_SQL
#define GIVE_BACK_SQL "ROLLBACK TO headgate_borrowed; RELEASE headgate_borrowed"

/* A client's path stays, since the functions of its policies and views may rely on it. But nothing on it may
 * hide a function or an operator that we mean. */
static const char search_path_sql[] =
    "SELECT pg_catalog.set_config('search_path', pg_catalog.textcat('pg_catalog, ', path), true)"
    " FROM pg_catalog.current_setting('search_path') path WHERE pg_catalog.texticregexeq(path, "
    "',.*pg_catalog');";

static const char direct_answer[] = "direct";

/* A stricter limit of the source's own stays in force. */
static const char time_limit_sql[] =
    "SELECT pg_catalog.set_config('statement_timeout', '%ds', true)"
    " WHERE pg_catalog.current_setting('statement_timeout')::interval NOT BETWEEN '1ms' AND '%ds';";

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

/* The first message is one by itself, so that its reply says when a cancel has become safe. */
static void queue_borrowed_begin(PostgresLink *postgres, Buffer *sql) {
    queue_simple_query(postgres, postgres->borrowing->is_in_block ? BORROW_SQL UNDO_SETTINGS_SQL
                                                                  : BEGIN_SQL FORMATS_SQL UNDO_SETTINGS_SQL);
    queue_guard(postgres, sql);
    buffer_append_string(sql, search_path_sql);
}

/* A session of a pooler's is as its last client left it, with that one's role and settings. The rollback
 * undoes these resets too. None of them takes the snapshot. */
static void append_begin(const PostgresLink *postgres, Buffer *sql) {
    buffer_append_string(sql, postgres->is_direct ? BEGIN_SQL FORMATS_SQL : BEGIN_SQL RESET_SQL FORMATS_SQL);
}

/* It travels with a fetch, so a link that has a session to itself finds that out at no cost in time. */
static void append_directness_question(const PostgresLink *postgres, Buffer *sql) {
    if (!postgres->is_direct && !postgres->is_behind_pooler && !postgres->is_in_transaction) {
        buffer_append_format(sql, "SELECT '%s' WHERE pg_catalog.pg_backend_pid() = %d;", direct_answer,
                             PQbackendPID(postgres->connection));
    }
}

static bool is_direct_answer(Frame row) {
    size_t start = sizeof(uint16_t) + sizeof(uint32_t);
    return row.length == start + strlen(direct_answer) &&
           memcmp(row.body + start, direct_answer, strlen(direct_answer)) == 0;
}

static void append_time_zone(const char *zone, Buffer *sql) {
    Arena *scratch = arena_create();
    buffer_append_format(sql, "SET LOCAL TimeZone = %s;",
                         dialect_quote_string(&postgres_dialect, zone, scratch));
    arena_destroy(scratch);
}

/* All that must come before the fetch. */
static void queue_preamble(PostgresLink *postgres, const Fetch *fetch) {
    Buffer sql = {0};
    if (!postgres->is_in_transaction && postgres->borrowing != NULL) {
        queue_borrowed_begin(postgres, &sql);
    } else if (!postgres->is_in_transaction) {
        append_begin(postgres, &sql);
        queue_guard(postgres, &sql);
    }
    if (fetch->snapshot != NULL) {
        buffer_append_format(&sql, "SET TRANSACTION SNAPSHOT '%s';", fetch->snapshot);
    }
    append_directness_question(postgres, &sql);
    postgres->is_in_transaction = true;
    /* Cancelling a query would otherwise take the transaction, and its snapshot, from the later ones. */
    if (!fetch->is_last && !postgres->has_savepoint) {
        buffer_append_string(&sql, "SAVEPOINT headgate;");
        postgres->has_savepoint = true;
    }
    if (fetch->time_limit_seconds > 0) {
        buffer_append_format(&sql, time_limit_sql, fetch->time_limit_seconds, fetch->time_limit_seconds);
    }
    if (fetch->time_zone != NULL) {
        append_time_zone(fetch->time_zone, &sql);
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
    bool is_in_block = postgres->borrowing != NULL && postgres->borrowing->is_in_block;
    queue_simple_query(postgres, is_in_block ? GIVE_BACK_SQL : "ROLLBACK");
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
    if (frame.type == 'A' && postgres->borrowing != NULL) {
        buffer_append(postgres->borrowing->overheard, frame.body - FRAME_HEADER_BYTES,
                      FRAME_HEADER_BYTES + frame.length);
    }
    if (frame.type == 'Z') {
        postgres->awaited_replies--;
        if (postgres->borrowing != NULL && !postgres->borrowing->is_sheltered) {
            postgres->borrowing->is_sheltered = postgres->is_in_transaction;
        } else {
            pass_guard(&postgres->link);
        }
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
        TRY(channel_next_without_huge_rows(&postgres->channel, &frame, error));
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
            postgres->is_direct |= is_direct_answer(*frame);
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
    bool has_huge_row = false;
    while (!rows->is_last && !timed_out && rows->count < BATCH_ROWS &&
           (rows->count == 0 || channel->unread - channel->kept < ROWS_TARGET_BYTES)) {
        Frame frame;
        if (!channel_take(channel, &frame)) {
            if (!has_huge_row && channel_huge_row_bytes(channel) > 0) {
                if (rows->count > 0) {
                    break; /* it gets a batch to itself */
                }
                TRY(has_huge_row = channel_admit_huge_row(channel, rows->arena, error));
            }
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

static void cancel_if_safe(Link *link) {
    const Borrowing *borrowing = postgres_link(link)->borrowing;
    if (borrowing == NULL || borrowing->is_sheltered) {
        postgres_cancel(link);
    }
}

static bool postgres_abandon(Link *link, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    cancel_if_safe(link);
    TRY(await_replies(postgres, true, error));
    if (postgres->has_savepoint) {
        queue_simple_query(postgres, "ROLLBACK TO headgate");
    } else {
        queue_rollback(postgres); /* the one that followed the query may be what was cancelled */
    }
    return await_replies(postgres, false, error);
}

/* Whatever was under way ends first, so that no cancel can hit the rollback. */
static MUST_USE bool settle_borrowed_link(PostgresLink *postgres, Error *error) {
    if (postgres->link.fetch != NULL) {
        cancel_if_safe(&postgres->link);
    }
    bool is_settled = await_replies(postgres, true, error);
    postgres->borrowing->is_sheltered = false;
    return is_settled;
}

static bool postgres_end_transaction(Link *link, Error *error) {
    PostgresLink *postgres = postgres_link(link);
    TRY(postgres->borrowing == NULL || settle_borrowed_link(postgres, error));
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

const Driver postgres_driver = {
    .type = "postgresql",
    .connection_options = postgres_connection_options,
    .catalog_options = catalog_options,
    .can_relay = true,
    .fingerprints_missing_tables = true,
    .connect = postgres_connect,
    .start = postgres_start,
    .read = postgres_read,
    .abandon = postgres_abandon,
    .cancel = cancel_if_safe,
    .export_snapshot = postgres_export_snapshot,
    .end_transaction = postgres_end_transaction,
    .check = postgres_check,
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
