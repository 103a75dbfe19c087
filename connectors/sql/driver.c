#include "connectors/sql/driver.h"

#include <sys/socket.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "engine/types/numeric.h"

bool link_start(Link *link, const Fetch *fetch, Error *error) {
    link->fetch = fetch;
    return link->driver->start(link, error);
}

bool link_read(Link *link, Rows *rows, Error *error) {
    *rows = (Rows){.arena = rows->arena};
    TRY(link->driver->read(link, rows, error));
    if (rows->is_last) {
        link->fetch = NULL;
    }
    return true;
}

bool link_fingerprint_all(Link *link, Definition *const *definitions, size_t count, Arena *scratch,
                          Error *error) {
    if (link->driver->fingerprint_all != NULL) {
        return link->driver->fingerprint_all(link, definitions, count, scratch, error);
    }
    for (size_t index = 0; index < count; index++) {
        TRY(link->driver->fingerprint(link, definitions[index], scratch, error));
    }
    return true;
}

void link_note_round_trip(Link *link, int64_t sent_at) {
    int64_t elapsed = clock_nanoseconds() - sent_at;
    if (link->round_trip_nanoseconds == 0 || elapsed < link->round_trip_nanoseconds) {
        link->round_trip_nanoseconds = elapsed;
    }
}

void link_interrupt(Link *link) {
    atomic_store(&link->is_interrupted, true);
    /* Our side only: a pooler that saw us leave would no longer pass our cancel request on. */
    shutdown(link->socket, SHUT_RD);
}

void link_report_unreachable(const char *reason, Error *error) {
    size_t length = strcspn(reason, "\n");
    if (!utf8_is_text(reason, length)) {
        reason = "the reason is not in UTF-8";
        length = strlen(reason);
    }
    error_set(error, SQLSTATE_UNABLE_TO_CONNECT, "could not connect: %.*s", (int)length, reason);
}

static Fetch *fetch_of_text(const char *sql, size_t column_count, bool is_last, Arena *arena) {
    FetchColumn *columns = NEW_ARRAY(arena, FetchColumn, column_count);
    for (size_t index = 0; index < column_count; index++) {
        columns[index] = (FetchColumn){.name = "of the source's catalog", .type = type_plain(TYPE_TEXT)};
    }
    Fetch *fetch = NEW(arena, Fetch);
    *fetch = (Fetch){.sql = sql, .columns = columns, .column_count = column_count, .is_last = is_last};
    return fetch;
}

bool link_query_text(Link *link, const char *sql, size_t column_count, Arena *arena, TextRows *rows,
                     Error *error) {
    TRY(link_start(link, fetch_of_text(sql, column_count, !link->keeps_transaction, arena), error));
    Rows batch = {.arena = arena_create_child(arena)};
    *rows = (TextRows){0};
    while (!batch.is_last) {
        arena_reset(batch.arena);
        TRY(link_read(link, &batch, error));
        for (size_t row = 0; row < batch.count; row++) {
            const char **texts = NEW_ARRAY(arena, const char *, column_count);
            for (size_t index = 0; index < column_count; index++) {
                Value value = vector_get(&batch.columns[index], row, batch.arena);
                if (!value.is_null) {
                    texts[index] = arena_copy_text(arena, string_data(&value.string), value.string.length);
                }
            }
            ARRAY_PUSH(arena, rows, texts);
        }
    }
    return true;
}

bool link_query_names(Link *link, const char *sql, Arena *arena, StringList *names, Error *error) {
    TextRows rows;
    TRY(link_query_text(link, sql, 1, arena, &rows, error));
    FOR_EACH (row, rows) {
        ARRAY_PUSH(arena, names, row[0]);
    }
    return true;
}

bool link_query_bytes(Link *link, const char *sql, size_t column_count, Arena *scratch, Buffer *output,
                      Error *error) {
    TextRows rows;
    TRY(link_query_text(link, sql, column_count, scratch, &rows, error));
    FOR_EACH (row, rows) {
        for (size_t index = 0; index < column_count; index++) {
            buffer_append_string(output, row[index] != NULL ? row[index] : "");
            buffer_append_byte(output, '\0');
        }
    }
    return true;
}

void stamp_add(Stamp *stamp, const void *bytes, size_t length) {
    stamp->is_known = true;
    stamp->digest = XXH3_64bits_withSeed(bytes, length, stamp->digest);
}

bool link_query_stamp(Link *link, const char *sql, Arena *scratch, Stamp *stamp, Error *error) {
    Buffer *bytes = buffer_create(scratch);
    TRY(link_query_bytes(link, sql, 1, scratch, bytes, error));
    stamp_add(stamp, bytes->data, bytes->length);
    return true;
}

void rows_allocate(Rows *rows, const Fetch *fetch) {
    rows->columns = NEW_ARRAY(rows->arena, Vector, fetch->column_count);
    for (size_t index = 0; index < fetch->column_count; index++) {
        Type type = fetch->columns[index].type;
        rows->columns[index] = vector_allocate(type, type_info(type.id)->layout, BATCH_ROWS, rows->arena);
    }
}

/* Whether a plain decimal has digits other than zero beyond `scale`. */
static bool needs_rounding(const char *text, size_t length, int scale) {
    const char *point = memchr(text, '.', length);
    if (point == NULL) {
        return false;
    }
    for (size_t at = (size_t)(point - text) + 1 + (size_t)scale; at < length; at++) {
        if (text[at] != '0') {
            return true;
        }
    }
    return false;
}

bool fetch_read_text(Type type, const char *text, size_t length, Arena *arena, Value *value, Error *error) {
    static const Environment utc = {0};
    if (type.id == TYPE_NUMERIC && type.scale >= 0 && needs_rounding(text, length, type.scale)) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value has more fraction digits than type %s",
             type_format(type, arena));
    }
    return value_read_text(type, text, length, &utc, arena, value, error);
}

bool fetch_read_integer(Type type, Int128 integer, Arena *arena, Value *value, Error *error) {
    if (type.id == TYPE_NUMERIC) {
        *value = value_string(numeric_from_scaled(integer, 0, arena));
        return type.modifier == NO_MODIFIER ||
               type_info(type.id)->apply_modifier(value, type.modifier, false, arena, error);
    }
    Bounds bounds = type.id == TYPE_BOOLEAN ? (Bounds){0, 1} : layout_bounds(type_info(type.id)->layout);
    if (integer < bounds.minimum || integer > bounds.maximum) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "%s out of range", type_info(type.id)->sql_name);
    }
    *value = value_integer(integer);
    return true;
}

bool fetch_blame_column(const FetchColumn *column, Error *error) {
    error_add_prefix(error, "column \"%s\"", column->name);
    return false;
}

bool fetch_report_changed_type(const FetchColumn *column, Error *error) {
    error_set(error, SQLSTATE_FDW_INCONSISTENT_DESCRIPTOR_INFORMATION,
              "the type of column \"%s\" has changed", column->name);
    error_set_hint(error, "Run the statement again to read the table as it is now.");
    return false;
}
