/* read_text.c: the rows of COPY's text and CSV formats. */
#include "base/utf8.h"
#include "proxy/copy/reader_state.h"

/* Gives POLL_ROWS for a line, which stays where it is until the next chunk. */
static Poll take_line(CopyReader *reader, RowPlace *place, Error *error) {
    if (reader->has_ended || reader->input->data == NULL) {
        return reader->has_more ? POLL_PENDING : POLL_END;
    }
    const char *text = copy_reader_input(reader);
    size_t available = copy_reader_available(reader);
    Line line;
    /* The second check fails as well, but shows the bytes of a broken character that reach past the line. */
    if (!delimited_find_line(&reader->finder, text, available, reader->has_more, &line, error) ||
        (!utf8_is_text(text, line.length) && !utf8_check_text(text, available, error))) {
        copy_reader_locate(reader, error);
        return POLL_FAILED;
    }
    reader->has_ended = line.is_last;
    if (!line.is_whole || (line.is_last && line.length == 0)) {
        return reader->has_more ? POLL_PENDING : POLL_END;
    }
    copy_reader_consume(reader, line.length_with_ending);
    *place = (RowPlace){.line_number = ++reader->line_number + reader->finder.inner_breaks,
                        .line = text,
                        .length = line.length};
    return POLL_ROWS;
}

/* The number of fields, or 0 on failure. */
static size_t split_line(CopyReader *reader, RowPlace place, Error *error) {
    return delimited_split_line(&reader->format->text, place.line, place.length,
                                buffer_reserve(reader->staging, place.length), reader->split,
                                reader->field_count, error);
}

static bool match_header(CopyReader *reader, RowPlace place, Error *error) {
    size_t count = split_line(reader, place, error);
    TRY(count);
    if (count != reader->field_count) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
             "wrong number of fields in header line: got %zu, expected %zu", count, reader->field_count);
    }
    for (size_t index = 0; index < count; index++) {
        DelimitedField field = reader->split[index];
        const char *name = reader->fields[index].name;
        if (field.is_null) {
            FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                 "column name mismatch in header line field %zu: got null value (\"%s\"), expected \"%s\"",
                 index + 1, reader->format->text.null_text, name);
        }
        TRY(utf8_check_text(field.text, field.length, error));
        if (field.length != strlen(name) || memcmp(field.text, name, field.length) != 0) {
            FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                 "column name mismatch in header line field %zu: got \"%.*s\", expected \"%s\"", index + 1,
                 (int)field.length, field.text, name);
        }
    }
    return true;
}

/* Data that is empty has an empty header. */
static Poll read_header(CopyReader *reader, Error *error) {
    RowPlace place = {.line_number = 1, .line = ""};
    Poll poll = take_line(reader, &place, error);
    if (poll == POLL_FAILED || poll == POLL_PENDING) {
        return poll;
    }
    reader->has_read_header = true;
    if (reader->format->header == COPY_HEADER_MATCH && !match_header(reader, place, error)) {
        return copy_reader_blame(reader, NULL, place, error);
    }
    return poll;
}

static bool field_is_null(const CopyFormat *format, size_t index, DelimitedField field) {
    if (field.is_null) {
        return !format->forced[COPY_FORCE_NOT_NULL][index];
    }
    return format->forced[COPY_FORCE_NULL][index] && field.length == format->text.null_length &&
           memcmp(field.text, format->text.null_text, field.length) == 0;
}

static Poll read_field(CopyReader *reader, size_t index, RowPlace place, Error *error) {
    DelimitedField field = reader->split[index];
    Value value = value_null();
    if (!field_is_null(reader->format, index, field) &&
        !value_read_text(reader->fields[index].type, field.text, field.length, &reader->context->environment,
                         reader->batch_arena, &value, error)) {
        /* An escape that made bad UTF-8 is the line's fault, and the field could not be shown. */
        if (!utf8_is_text(field.text, field.length)) {
            return copy_reader_blame(reader, NULL, place, error);
        }
        place.line = field.text;
        place.length = field.length;
        return copy_reader_blame(reader, reader->fields[index].name, place, error);
    }
    vector_set(&reader->columns[index], reader->row_count, &value, reader->batch_arena);
    return POLL_ROWS;
}

static Poll read_fields(CopyReader *reader, RowPlace place, Error *error) {
    size_t count = split_line(reader, place, error);
    if (count == 0) {
        return copy_reader_blame(reader, NULL, place, error);
    }
    if (count > reader->field_count && place.length > 0) {
        error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "extra data after last expected column");
        return copy_reader_blame(reader, NULL, place, error);
    }
    for (size_t index = 0; index < reader->field_count; index++) {
        if (index == count) {
            error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "missing data for column \"%s\"",
                      reader->fields[index].name);
            return copy_reader_blame(reader, NULL, place, error);
        }
        TRY(read_field(reader, index, place, error));
    }
    return POLL_ROWS;
}

Poll copy_read_text_row(CopyReader *reader, Error *error) {
    bool wants_header = reader->format->header != COPY_HEADER_NONE && !reader->has_read_header;
    Poll poll = wants_header ? read_header(reader, error) : POLL_ROWS;
    RowPlace place = {0};
    if (poll != POLL_ROWS || (poll = take_line(reader, &place, error)) != POLL_ROWS) {
        return poll;
    }
    TRY(read_fields(reader, place, error));
    place.length = LESSER(place.length, SHOWN_BYTES + 1);
    place.line = arena_copy_text(reader->batch_arena, place.line, place.length);
    reader->places[reader->row_count] = place;
    return POLL_ROWS;
}
