/* read_binary.c: the rows of COPY's binary format. After the header, each is a 16-bit count of fields, and
 * then each field's 32-bit length and its bytes. A row is read a field at a time, as they arrive. */
#include "base/endian.h"
#include "proxy/copy/reader_state.h"
#include "proxy/wire/message.h"
#include "proxy/wire/transcode.h"

enum {
    FLAG_HAS_OIDS = 1 << 16,
    CRITICAL_FLAGS_SHIFT = 16,
};

static bool check_header(const char *header, size_t available, Error *error) {
    const size_t flags_end = COPY_SIGNATURE_BYTES + sizeof(uint32_t);
    if (available < COPY_SIGNATURE_BYTES || memcmp(header, COPY_SIGNATURE, COPY_SIGNATURE_BYTES) != 0) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "COPY file signature not recognized");
    }
    if (available < flags_end) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "invalid COPY file header (missing flags)");
    }
    uint32_t flags = load_big32(header + COPY_SIGNATURE_BYTES);
    if (flags & FLAG_HAS_OIDS) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "invalid COPY file header (WITH OIDS)");
    }
    if (flags >> CRITICAL_FLAGS_SHIFT != 0) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "unrecognized critical flags in COPY file header");
    }
    if (available < COPY_HEADER_BYTES || (int32_t)load_big32(header + flags_end) < 0) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "invalid COPY file header (missing length)");
    }
    return true;
}

/* Each of these steps gives POLL_ROWS once it is done. */

static Poll read_header(CopyReader *reader, Error *error) {
    if (reader->skipped_bytes == 0) {
        if (copy_reader_available(reader) < COPY_HEADER_BYTES && reader->has_more) {
            return POLL_PENDING;
        }
        const char *header = copy_reader_input(reader);
        TRY(check_header(header, copy_reader_available(reader), error));
        reader->skipped_bytes = COPY_HEADER_BYTES + load_big32(header + COPY_HEADER_BYTES - sizeof(uint32_t));
    }
    size_t skipped = LESSER(reader->skipped_bytes, copy_reader_available(reader));
    copy_reader_consume(reader, skipped);
    reader->skipped_bytes -= skipped;
    reader->has_read_header = reader->skipped_bytes == 0;
    if (!reader->has_read_header && !reader->has_more) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "invalid COPY file header (wrong length)");
    }
    return reader->has_read_header ? POLL_ROWS : POLL_PENDING;
}

static Poll read_field_count(CopyReader *reader, Error *error) {
    if (!reader->has_ended && copy_reader_available(reader) >= sizeof(int16_t)) {
        int16_t count = (int16_t)load_big16(copy_reader_input(reader));
        copy_reader_consume(reader, sizeof count);
        if (count != COPY_TRAILER && (size_t)count != reader->field_count) {
            FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "row field count is %d, expected %zu", count,
                 reader->field_count);
        }
        reader->has_ended = count == COPY_TRAILER;
        if (!reader->has_ended) {
            return POLL_ROWS;
        }
    }
    if (reader->has_ended && copy_reader_available(reader) > 0) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "received copy data after EOF marker");
    }
    return reader->has_more ? POLL_PENDING : POLL_END;
}

static Poll await_bytes(const CopyReader *reader, Error *error) {
    if (!reader->has_more) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "unexpected EOF in COPY data");
    }
    return POLL_PENDING;
}

static bool read_value(CopyReader *reader, Type type, const char *bytes, size_t length, Value *value,
                       Error *error) {
    if (reader->format->charset != NULL) {
        reader->staging->length = 0;
        TRY(transcode_binary(charset_decode, reader->format->charset, type.id, bytes, length, reader->staging,
                             error));
        bytes = buffer_string(reader->staging);
        length = reader->staging->length;
    }
    return value_read_binary(type, bytes, length, &reader->context->environment, reader->batch_arena, value,
                             error);
}

static Poll read_field(CopyReader *reader, size_t index, Error *error) {
    int32_t length = 0;
    if (copy_reader_available(reader) < sizeof length) {
        return await_bytes(reader, error);
    }
    length = (int32_t)load_big32(copy_reader_input(reader));
    if (length < NULL_VALUE_LENGTH) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "invalid field size");
    }
    size_t total = sizeof length + (size_t)GREATER(length, 0);
    if (copy_reader_available(reader) < total) {
        return await_bytes(reader, error);
    }
    Value value = value_null();
    TRY(length == NULL_VALUE_LENGTH ||
        read_value(reader, reader->fields[index].type, copy_reader_input(reader) + sizeof length,
                   (size_t)length, &value, error));
    vector_set(&reader->columns[index], reader->row_count, &value, reader->batch_arena);
    copy_reader_consume(reader, total);
    return POLL_ROWS;
}

Poll copy_read_binary_row(CopyReader *reader, Error *error) {
    Poll poll = reader->has_read_header ? POLL_ROWS : read_header(reader, error);
    RowPlace place = {.line_number = reader->line_number + 1};
    while (poll == POLL_ROWS && reader->next_field <= reader->field_count) {
        size_t step = reader->next_field;
        poll = step == 0 ? read_field_count(reader, error) : read_field(reader, step - 1, error);
        if (poll == POLL_FAILED) {
            return copy_reader_blame(reader, step == 0 ? NULL : reader->fields[step - 1].name, place, error);
        }
        reader->next_field += poll == POLL_ROWS;
    }
    if (poll == POLL_ROWS) {
        reader->next_field = 0;
        reader->line_number++;
        reader->places[reader->row_count] = place;
    }
    return poll;
}
