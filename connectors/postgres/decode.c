#include "connectors/postgres/decode.h"

#include "base/utf8.h"
#include "connectors/postgres/frames.h"
#include "engine/types/numeric.h"

enum {
    NUMERIC_HEADER_BYTES = 8,
    NUMERIC_BASE = 10000,
    NUMERIC_BASE_DIGITS = 4,
    NUMERIC_NEGATIVE = 0x4000,
};

/* One column of a batch, before it is decoded. Only the rows in `present` have a field. */
typedef struct Fields {
    const char *data[BATCH_ROWS];
    uint32_t lengths[BATCH_ROWS];
    size_t total_bytes;
    uint64_t *validity;
    Selection present;
} Fields;

/* Takes the next field of every row. */
static MUST_USE bool split_fields(const char *bytes, RowSpan *spans, const Rows *rows, Fields *fields,
                                  Error *error) {
    uint64_t *validity = NULL;
    size_t total_bytes = 0;
    for (size_t row = 0; row < rows->count; row++) {
        RowSpan *span = &spans[row];
        uint32_t length = load_big32(bytes + span->start);
        if (UNLIKELY(length == UINT32_MAX)) {
            if (validity == NULL) {
                validity = memset(NEW_RAW_ARRAY(rows->arena, uint64_t, BATCH_WORDS), 0xFF, BATCH_ROWS / 8);
            }
            bitmap_clear(validity, row);
            length = 0;
        }
        fields->data[row] = bytes + span->start + sizeof length;
        fields->lengths[row] = length;
        total_bytes += length;
        span->start += sizeof length + length;
        if (UNLIKELY(span->start > span->end)) {
            return frame_report_malformed(error);
        }
    }
    fields->total_bytes = total_bytes;
    fields->validity = validity;
    fields->present = selection_where_set(selection_all(rows->count), validity, rows->arena);
    return true;
}

static float load_real(const char *bytes) {
    union {
        uint32_t bits;
        float real;
    } value = {.bits = load_big32(bytes)};
    return value.real;
}

/* Each field has `width` bytes, and is in `field` for `load` to read. A null's row gets whatever follows it.
 */
#define DEFINE_FIXED_DECODER(name, Stored, width, load)                         \
    static bool decode_##name(const Fields *fields, void *data, Error *error) { \
        for (size_t row = 0; row < fields->present.extent; row++) {             \
            const char *field = fields->data[row];                              \
            ((Stored *)data)[row] = (Stored)(load);                             \
        }                                                                       \
        return fields->total_bytes == (size_t)(width)*fields->present.count ||  \
               frame_report_malformed(error);                                   \
    }

DEFINE_FIXED_DECODER(boolean, int8_t, 1, *field != 0)
DEFINE_FIXED_DECODER(16_bits, int16_t, 2, load_big16(field))
DEFINE_FIXED_DECODER(32_bits, int32_t, 4, load_big32(field))
DEFINE_FIXED_DECODER(64_bits, int64_t, 8, load_big64(field))
DEFINE_FIXED_DECODER(real, double, 4, load_real(field))

/* The long ones are copied side by side, and all are checked in one call: an ASCII byte between two
 * strings keeps half a character in each from passing as a whole one. */
static MUST_USE bool decode_strings(const Fields *fields, Vector *vector, Arena *arena, Error *error) {
    char *copy = arena_alloc_raw(arena, fields->total_bytes + fields->present.extent);
    char *end = copy;
    StringView *views = vector->data;
    for (size_t row = 0; row < fields->present.extent; row++) {
        uint32_t length = fields->lengths[row];
        memcpy(end, fields->data[row], length);
        views[row] = string_view_padded(length > STRING_INLINE_BYTES ? end : fields->data[row], length);
        end += length;
        *end++ = ' ';
    }
    return vector->type.id == TYPE_BYTEA || utf8_check_text(copy, (size_t)(end - copy), error);
}

/* False if the number is not finite, has another scale, or needs more than 64 bits. */
static bool read_scaled(const char *field, size_t length, int scale, int64_t *scaled) {
    static const int64_t powers[] = {1, 10, 100, 1000, NUMERIC_BASE};
    size_t digit_count = load_big16(field);
    int weight = (int16_t)load_big16(field + 2);
    unsigned sign = load_big16(field + 4);
    if (length != NUMERIC_HEADER_BYTES + 2 * digit_count || digit_count > 4 ||
        (sign & ~(unsigned)NUMERIC_NEGATIVE) != 0 || load_big16(field + 6) != scale) {
        return false;
    }
    int64_t value = 0;
    for (size_t index = 0; index < digit_count; index++) {
        value = value * NUMERIC_BASE + load_big16(field + NUMERIC_HEADER_BYTES + 2 * index);
    }
    /* The last digit may reach up to three places past the scale, with zeros. */
    int shift = scale + NUMERIC_BASE_DIGITS * (weight + 1 - (int)digit_count);
    if (shift <= -NUMERIC_BASE_DIGITS) {
        return false;
    }
    if (shift < 0) {
        value = shift == -2   ? value / 100
                : shift == -1 ? value / 10
                              : value / 1000; /* each a multiplication */
    }
    for (; shift > 0; shift -= NUMERIC_BASE_DIGITS) {
        if (__builtin_mul_overflow(value, powers[LESSER(shift, NUMERIC_BASE_DIGITS)], &value)) {
            return false;
        }
    }
    *scaled = sign == NUMERIC_NEGATIVE ? -value : value;
    return true;
}

/* Most batches have one scale, even where the column does not promise it. */
static bool decode_scaled(const Fields *fields, Type type, Arena *arena, Vector *vector) {
    if (fields->present.count == 0) {
        return false;
    }
    if (type.scale < 0) {
        type.scale = load_big16(fields->data[selection_row(fields->present, 0)] + 6);
    }
    if (type.scale > SCALED_MAXIMUM_DIGITS) {
        return false;
    }
    *vector = vector_allocate(type, LAYOUT_INT64, fields->present.extent, arena);
    int64_t *values = vector->data;
    FOR_EACH_LIVE_ROW(fields->present, row,
                      TRY(read_scaled(fields->data[row], fields->lengths[row], type.scale, &values[row])));
    return true;
}

static MUST_USE bool decode_values(const Fields *fields, Vector *vector, Arena *arena, Error *error) {
    static const Environment utc = {0};
    ValueReader *read = type_info(vector->type.id)->read_binary;
    for (size_t at = 0; at < fields->present.count; at++) {
        size_t row = selection_row(fields->present, at);
        Value value = {0};
        TRY(read(fields->data[row], fields->lengths[row], &utc, arena, &value, error));
        TRY(fetch_fit_scale(vector->type, arena, &value, error));
        vector_set(vector, row, &value, arena);
    }
    return true;
}

static MUST_USE bool decode_column(const Fields *fields, Type type, Arena *arena, Vector *vector,
                                   Error *error) {
    if (type.id == TYPE_NUMERIC && decode_scaled(fields, type, arena, vector)) {
        return true;
    }
    *vector = vector_allocate(type, type_info(type.id)->layout, fields->present.extent, arena);
    switch (type.id) {
    case TYPE_BOOLEAN:
        return decode_boolean(fields, vector->data, error);
    case TYPE_SMALLINT:
        return decode_16_bits(fields, vector->data, error);
    case TYPE_INTEGER:
    case TYPE_DATE:
        return decode_32_bits(fields, vector->data, error);
    case TYPE_BIGINT:
    case TYPE_DOUBLE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return decode_64_bits(fields, vector->data, error);
    case TYPE_REAL:
        return decode_real(fields, vector->data, error);
    case TYPE_TEXT:
    case TYPE_VARCHAR:
    case TYPE_CHARACTER:
    case TYPE_NAME:
    case TYPE_BYTEA:
        return decode_strings(fields, vector, arena, error);
    default:
        return decode_values(fields, vector, arena, error);
    }
}

bool postgres_decode_rows(const char *bytes, RowSpan *spans, const Fetch *fetch, Rows *rows, Error *error) {
    for (size_t row = 0; row < rows->count; row++) {
        spans[row].start += sizeof(uint16_t); /* the count of fields, which the description gave */
    }
    rows->columns = NEW_ARRAY(rows->arena, Vector, fetch->column_count);
    Fields *fields = arena_alloc_raw(rows->arena, sizeof *fields);
    for (size_t index = 0; index < fetch->column_count; index++) {
        TRY(split_fields(bytes, spans, rows, fields, error));
        if (!decode_column(fields, fetch->columns[index].type, rows->arena, &rows->columns[index], error)) {
            return fetch_blame_column(&fetch->columns[index], error);
        }
        rows->columns[index].validity = fields->validity;
    }
    return true;
}

void postgres_keep_messages(const char *bytes, const RowSpan *spans, Rows *rows) {
    const char *copy = arena_copy(rows->arena, bytes, rows->received_bytes);
    rows->columns = NEW(rows->arena, Vector);
    *rows->columns = vector_allocate(type_plain(TYPE_BYTEA), LAYOUT_STRING, rows->count, rows->arena);
    StringView *views = rows->columns->data;
    for (size_t row = 0; row < rows->count; row++) {
        size_t start = spans[row].start - FRAME_HEADER_BYTES;
        views[row] = string_view_padded(copy + start, (uint32_t)(spans[row].end - start));
    }
}
