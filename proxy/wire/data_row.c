/* Rows are encoded in two passes. The first runs one typed loop per column, and leaves for each row a
 * cell: a StringView of the bytes to send. A column of text already is an array of those. The second
 * lays the cells out row by row. Most values fit inside their view, which is then a length and twelve
 * bytes, just as on the wire, so it costs a fixed-size copy whatever their type or length. */
#include "proxy/wire/data_row.h"

#include "engine/types/calendar.h"
#include "proxy/wire/message.h"

enum {
    ROW_HEADER_BYTES = MESSAGE_HEADER_BYTES + sizeof(uint16_t),
    WORD_DIGITS = 8,
    WORD_DIGITS_LIMIT = 100000000,
};
#define ROW_LIMIT_BYTES GIBIBYTE
#define ASCII_ZEROS UINT64_C(0x3030303030303030)

typedef struct Cells {
    const StringView *views;
    size_t row_mask; /* zero if every row has the first view */
} Cells;

/* What the loops over one column share. */
typedef struct Encoder {
    bool is_binary;
    const Environment *environment;
    Arena *scratch;
    Buffer *staging;
} Encoder;

/* `bytes` holds the first byte in its lowest bits. */
static inline StringView cell_from_bytes(UInt128 bytes, unsigned length) {
    return (StringView){.words = {length | (uint64_t)bytes << 32, (uint64_t)(bytes >> 32)}};
}

static StringView cell_from_writer(const Encoder *encoder, const Vector *vector, size_t row) {
    Buffer *staging = encoder->staging;
    staging->length = 0;
    (encoder->is_binary ? vector_write_binary : vector_write_text)(vector, row, encoder->environment,
                                                                   staging);
    return string_view_copy(encoder->scratch, staging->data, staging->length);
}

/* A digit to a byte, the most significant lowest. Each step splits every lane of the word in two at once,
 * with a multiplication in place of the division by 100 and then by 10. */
static inline uint64_t spread_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007F0000007F);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (twos - 10 * tens) << 8;
}

/* The number has at most WORD_DIGITS digits, and more than `scale` of those are written. */
static ALWAYS_INLINE StringView cell_from_decimal(int64_t number, unsigned scale) {
    uint64_t digits = spread_digits((uint32_t)(number < 0 ? -number : number));
    unsigned whole_bits = 8 * (WORD_DIGITS - scale);
    unsigned leading_zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << (whole_bits - 8)) / 8;
    unsigned length = WORD_DIGITS - leading_zeros;
    digits |= ASCII_ZEROS;
    UInt128 text = digits;
    if (scale > 0) {
        uint64_t whole = digits & ((UINT64_C(1) << whole_bits) - 1);
        text = whole | (UInt128)(digits >> whole_bits << 8 | '.') << whole_bits;
        length++;
    }
    text >>= 8 * leading_zeros;
    return number < 0 ? cell_from_bytes(text << 8 | '-', length + 1) : cell_from_bytes(text, length);
}

static ALWAYS_INLINE void encode_decimals(const Encoder *encoder, const Vector *vector, unsigned scale,
                                          Selection valid, StringView *cells) {
    const int64_t *numbers = vector_resize(vector, LAYOUT_INT64, valid, encoder->scratch).data;
    FOR_EACH_LIVE_ROW(valid, row, {
        bool is_short = numbers[row] > -WORD_DIGITS_LIMIT && numbers[row] < WORD_DIGITS_LIMIT;
        cells[row] =
            is_short ? cell_from_decimal(numbers[row], scale) : cell_from_writer(encoder, vector, row);
    });
}

static inline StringView cell_from_date(CalendarDate date) {
    uint64_t digits =
        spread_digits((uint32_t)(date.year * 10000 + date.month * 100 + date.day)) | ASCII_ZEROS;
    uint64_t year_and_month = (uint32_t)digits | (uint64_t)'-' << 32 | (digits >> 32 & 0xFFFF) << 40;
    return cell_from_bytes(year_and_month | (uint64_t)'-' << 56 | (UInt128)(digits >> 48) << 64,
                           sizeof "YYYY-MM-DD" - 1);
}

static void encode_dates(const Encoder *encoder, const Vector *vector, Selection valid, StringView *cells) {
    const int32_t *days = vector_resize(vector, LAYOUT_INT32, valid, encoder->scratch).data;
    const int64_t first = calendar_to_days((CalendarDate){.year = 1, .month = 1, .day = 1});
    const int64_t last = calendar_to_days((CalendarDate){.year = 9999, .month = 12, .day = 31});
    FOR_EACH_LIVE_ROW(valid, row, {
        cells[row] = days[row] >= first && days[row] <= last ? cell_from_date(calendar_from_days(days[row]))
                                                             : cell_from_writer(encoder, vector, row);
    });
}

static void encode_big_endian(const Encoder *encoder, const Vector *vector, unsigned length, Selection valid,
                              StringView *cells) {
    const uint64_t *numbers = vector_resize(vector, LAYOUT_INT64, valid, encoder->scratch).data;
    FOR_EACH_LIVE_ROW(valid, row,
                      cells[row] =
                          cell_from_bytes(__builtin_bswap64(numbers[row]) >> (64 - 8 * length), length));
}

static bool is_sent_as_stored(const Encoder *encoder, const Vector *vector) {
    TypeId id = vector->type.id;
    return type_info(id)->category == 'S' || (id == TYPE_BYTEA && encoder->is_binary);
}

static void encode_values(const Encoder *encoder, const Vector *vector, Selection valid, StringView *cells) {
    TypeId id = vector->type.id;
    int16_t length = type_info(id)->length;
    bool is_text = !encoder->is_binary;
    bool fits_word = layout_is_integer(vector->layout) && layout_for_bounds(vector->bounds) <= LAYOUT_INT64;
    if (is_sent_as_stored(encoder, vector)) {
        FOR_EACH_LIVE_ROW(valid, row, cells[row] = ((const StringView *)vector->data)[row]);
    } else if (fits_word && encoder->is_binary && length > 0 && length <= (int16_t)sizeof(int64_t)) {
        encode_big_endian(encoder, vector, (unsigned)length, valid, cells);
    } else if (fits_word && is_text && type_is_integer(id)) {
        encode_decimals(encoder, vector, 0, valid, cells);
    } else if (fits_word && is_text && id == TYPE_NUMERIC && vector->type.scale < WORD_DIGITS) {
        encode_decimals(encoder, vector, (unsigned)vector->type.scale, valid, cells);
    } else if (is_text && id == TYPE_DATE && vector->layout <= LAYOUT_INT32) {
        encode_dates(encoder, vector, valid, cells);
    } else {
        FOR_EACH_LIVE_ROW(valid, row, cells[row] = cell_from_writer(encoder, vector, row));
    }
}

/* Cells in which the nulls are done. `valid` gets the rows that are left to do. */
static StringView *cells_create(const Vector *vector, Selection live, Arena *scratch, Selection *valid) {
    StringView *cells = NEW_RAW_ARRAY(scratch, StringView, live.extent);
    *valid = vector_valid_rows(vector, live, scratch);
    if (valid->count < live.count) {
        FOR_EACH_LIVE_ROW(live, row, cells[row] = cell_from_bytes(0, (unsigned)NULL_VALUE_LENGTH));
    }
    return cells;
}

static const StringView *encode_flat(const Encoder *encoder, const Vector *vector, Selection live) {
    if (vector->validity == NULL && is_sent_as_stored(encoder, vector)) {
        return vector->data;
    }
    Selection valid;
    StringView *cells = cells_create(vector, live, encoder->scratch, &valid);
    if (valid.count > 0) {
        encode_values(encoder, vector, valid, cells);
    }
    return cells;
}

static const StringView *encode_dictionary(const Encoder *encoder, const Vector *vector, Selection live) {
    const Dictionary *dictionary = vector->dictionary;
    Vector values = dictionary->values;
    values.type = vector->type;
    const StringView *entries = encode_flat(encoder, &values, selection_all(dictionary->size));
    const uint32_t *codes = vector->data;
    Selection valid;
    StringView *cells = cells_create(vector, live, encoder->scratch, &valid);
    FOR_EACH_LIVE_ROW(valid, row, cells[row] = entries[codes[row]]);
    return cells;
}

static Cells encode_column(const Encoder *encoder, const Vector *column, Selection live) {
    if (column->form == FORM_DICTIONARY && column->dictionary->size < live.count) {
        return (Cells){.views = encode_dictionary(encoder, column, live), .row_mask = SIZE_MAX};
    }
    Vector vector = vector_decode(column, live, encoder->scratch);
    bool is_constant = vector.form == FORM_CONSTANT;
    vector.form = FORM_FLAT;
    return (Cells){.views = encode_flat(encoder, &vector, is_constant ? selection_all(1) : live),
                   .row_mask = is_constant ? 0 : SIZE_MAX};
}

/* The second pass. */

typedef struct Assembly {
    const Cells *columns;
    size_t column_count;
    Selection live;
} Assembly;

static inline size_t cell_bytes(const StringView *cell) {
    return sizeof cell->length + (size_t)GREATER((int32_t)cell->length, 0);
}

static inline char *assemble_row(const Cells *columns, size_t column_count, size_t row, char *start) {
    char *place = start + ROW_HEADER_BYTES;
    for (size_t index = 0; index < column_count; index++) {
        const StringView cell = columns[index].views[row & columns[index].row_mask];
        memcpy(place, &cell, sizeof cell);
        store_big32(place, cell.length);
        if ((int32_t)cell.length > STRING_INLINE_BYTES) {
            memcpy(place + sizeof cell.length, cell.pointer, cell.length);
        }
        place += cell_bytes(&cell);
    }
    start[0] = 'D';
    store_big32(start + 1, (uint32_t)(place - start - 1));
    store_big16(start + MESSAGE_HEADER_BYTES, (uint16_t)column_count);
    return place;
}

static void assemble_rows(void *context, char *place) {
    const Assembly assembly = *(const Assembly *)context;
    FOR_EACH_LIVE_ROW(assembly.live, row,
                      place = assemble_row(assembly.columns, assembly.column_count, row, place));
}

static size_t assembly_bytes(const Assembly *assembly, Selection live) {
    size_t total = (size_t)live.count * ROW_HEADER_BYTES;
    for (size_t index = 0; index < assembly->column_count; index++) {
        const Cells cells = assembly->columns[index];
        FOR_EACH_LIVE_ROW(live, row, total += cell_bytes(&cells.views[row & cells.row_mask]));
    }
    return total;
}

static bool assembly_check_rows(const Assembly *assembly, Arena *scratch, Error *error) {
    for (size_t at = 0; at < assembly->live.count; at++) {
        if (assembly_bytes(assembly, selection_slice(assembly->live, at, 1, scratch)) >= ROW_LIMIT_BYTES) {
            FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a row of the result is larger than 1 GB");
        }
    }
    return true;
}

Flow data_rows_send(Outbox *outbox, const Rows *rows, Error *error) {
    size_t column_count = rows->shape->fields.count;
    Cells *columns = NEW_RAW_ARRAY(rows->scratch, Cells, column_count);
    Encoder encoder = {
        .environment = rows->environment, .scratch = rows->scratch, .staging = buffer_create(rows->scratch)};
    for (size_t index = 0; index < column_count; index++) {
        encoder.is_binary = rows->shape->fields.items[index].is_binary;
        columns[index] = encode_column(&encoder, &rows->columns[index], rows->live);
    }
    Assembly assembly = {.columns = columns, .column_count = column_count, .live = rows->live};
    size_t length = assembly_bytes(&assembly, rows->live);
    TRY(length < ROW_LIMIT_BYTES || assembly_check_rows(&assembly, rows->scratch, error));
    TRY(outbox_fill(outbox, length, assemble_rows, &assembly, error));
    return outbox_is_full(outbox) ? FLOW_PAUSE : FLOW_MORE;
}
