#include <inttypes.h>

#include "base/utf8.h"
#include "proxy/copy/reader_state.h"

enum {
    BATCH_LIMIT_BYTES = 4 * MEBIBYTE
};

static void reader_begin_batch(CopyReader *reader) {
    arena_reset(reader->batch_arena);
    for (size_t index = 0; index < reader->field_count; index++) {
        Type type = reader->fields[index].type;
        reader->columns[index] =
            vector_allocate(type, type_info(type.id)->layout, BATCH_ROWS, reader->batch_arena);
    }
    reader->row_count = 0;
    reader->batch_bytes = 0;
    reader->has_given_batch = false;
}

CopyReader *copy_reader_create(const char *table_name, const ResultShape *shape,
                               const StatementContext *context, Arena *arena) {
    CopyReader *reader = NEW(arena, CopyReader);
    reader->table_name = table_name;
    reader->format = shape->copy;
    reader->fields = shape->fields.items;
    reader->field_count = shape->fields.count;
    reader->context = context;
    reader->input = block_create(arena);
    reader->has_more = true;
    reader->finder.format = &shape->copy->text;
    reader->split = NEW_ARRAY(arena, DelimitedField, reader->field_count);
    reader->staging = buffer_create(arena);
    reader->batch_arena = arena_create_child(arena);
    reader->columns = NEW_ARRAY(arena, Vector, reader->field_count);
    reader->places = NEW_RAW_ARRAY(arena, RowPlace, BATCH_ROWS);
    reader_begin_batch(reader);
    return reader;
}

/* Errors. */

Poll copy_reader_blame(const CopyReader *reader, const char *column, RowPlace place, Error *error) {
    Buffer context = {0};
    buffer_append_format(&context, "COPY %s, line %" PRIu64, reader->table_name, place.line_number);
    if (column != NULL) {
        buffer_append_format(&context, ", column %s", column);
    }
    if (place.line != NULL) {
        buffer_append_format(&context, ": \"%.*s%s\"", (int)utf8_clip(place.line, place.length, SHOWN_BYTES),
                             place.line, place.length > SHOWN_BYTES ? "..." : "");
    }
    error_set_context(error, "%s", buffer_string(&context));
    buffer_free(&context);
    return POLL_FAILED;
}

void copy_reader_locate(const CopyReader *reader, Error *error) {
    if (reader->has_read_header || !reader->format->is_binary) {
        uint64_t line_number = reader->line_number + reader->finder.inner_breaks + 1;
        copy_reader_blame(reader, NULL, (RowPlace){.line_number = line_number}, error);
    }
}

void copy_reader_locate_null(const CopyReader *reader, Error *error) {
    if (!error_has_code(error, SQLSTATE_NOT_NULL_VIOLATION) || !reader->has_given_batch) {
        return;
    }
    for (size_t index = 0; index < reader->field_count; index++) {
        bool is_blamed = strcmp(reader->fields[index].name, error->column) == 0;
        for (size_t row = 0; is_blamed && row < reader->row_count; row++) {
            if (vector_is_null(&reader->columns[index], row)) {
                copy_reader_blame(reader, NULL, reader->places[row], error);
                return;
            }
        }
    }
}

/* Taking chunks. */

static bool reader_make_room(CopyReader *reader, size_t extra, Error *error) {
    size_t kept = copy_reader_available(reader);
    if (kept > STRING_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a line of COPY data is larger than 1 GB");
    }
    if (reader->start > 0) {
        memmove(reader->input->data, copy_reader_input(reader), kept);
    }
    reader->start = 0;
    reader->end = kept;
    size_t size = kept + extra + TAIL_PADDING_BYTES;
    return size <= reader->input->capacity ||
           block_reserve(reader->input, reader->context->budget, size + kept / 2, kept, error);
}

static bool reader_decode_run(CopyReader *reader, const char *bytes, size_t length) {
    char *start = reader->input->data;
    const char *end = charset_decode(reader->format->charset, bytes, length, start + reader->end,
                                     &reader->decoding_failure);
    TRY(end);
    reader->end = (size_t)(end - start);
    return true;
}

/* A line at a time, so that a failure is reported at its line, after those before it have been read. */
static bool reader_decode(CopyReader *reader, CopyChunk chunk) {
    size_t at = 0;
    if (reader->lead_byte != '\0' && (chunk.length > 0 || chunk.is_last)) {
        at = LESSER(chunk.length, 1);
        const char pair[] = {reader->lead_byte, (char)(at > 0 ? chunk.bytes[0] : '\0')};
        reader->lead_byte = '\0';
        TRY(reader_decode_run(reader, pair, 1 + at));
    }
    for (size_t start = at; at < chunk.length;) {
        char byte = chunk.bytes[at];
        size_t next = at + charset_character_bytes(reader->format->charset, byte);
        if (next > chunk.length && !chunk.is_last) {
            reader->lead_byte = byte;
            return reader_decode_run(reader, chunk.bytes + start, at - start);
        }
        at = LESSER(next, chunk.length);
        if (byte == '\n' || byte == '\r' || at == chunk.length) {
            TRY(reader_decode_run(reader, chunk.bytes + start, at - start));
            start = at;
        }
    }
    return true;
}

bool copy_reader_add(CopyReader *reader, CopyChunk chunk, Error *error) {
    bool is_binary = reader->format->is_binary;
    reader->has_more = !chunk.is_last;
    if (reader->has_ended && !is_binary) {
        return true;
    }
    bool decodes = !is_binary && reader->format->charset != NULL;
    TRY(reader_make_room(reader, decodes ? 3 * (chunk.length + 1) : chunk.length, error));
    if (decodes) {
        reader->has_more |= !reader_decode(reader, chunk);
    } else if (chunk.length > 0) {
        memcpy((char *)reader->input->data + reader->end, chunk.bytes, chunk.length);
        reader->end += chunk.length;
    }
    return true;
}

/* Giving batches. */

static Poll reader_fill_batch(CopyReader *reader, Error *error) {
    Poll poll = POLL_ROWS;
    while (poll == POLL_ROWS && reader->row_count < BATCH_ROWS &&
           (reader->batch_bytes < BATCH_LIMIT_BYTES || reader->row_count == 0 || reader->next_field > 0)) {
        poll = (reader->format->is_binary ? copy_read_binary_row : copy_read_text_row)(reader, error);
        reader->row_count += poll == POLL_ROWS;
    }
    if (poll == POLL_PENDING && *reader->decoding_failure.sqlstate != '\0' && !reader->has_ended) {
        *error = reader->decoding_failure;
        copy_reader_locate(reader, error);
        return POLL_FAILED;
    }
    return poll;
}

Poll copy_reader_next(CopyReader *reader, const Vector **columns, size_t *row_count, Error *error) {
    if (*reader->failure.sqlstate != '\0') {
        *error = reader->failure;
        return POLL_FAILED;
    }
    if (reader->has_given_batch) {
        reader_begin_batch(reader);
    }
    Poll poll = reader_fill_batch(reader, error);
    if (poll == POLL_PENDING || reader->row_count == 0) {
        return poll;
    }
    if (poll == POLL_FAILED) {
        reader->failure = *error;
    }
    reader->has_given_batch = true;
    *columns = reader->columns;
    *row_count = reader->row_count;
    return POLL_ROWS;
}
