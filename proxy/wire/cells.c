#include "proxy/wire/cells.h"

#include "base/utf8.h"
#include "engine/types/calendar.h"
#include "engine/types/digits.h"
#include "proxy/wire/message.h"
#include "proxy/wire/transcode.h"

enum {
    WORD_DIGITS = 8,
    WORD_DIGITS_LIMIT = 100000000,
    /* The binary form of a numeric. */
    GROUP_DIGITS = 4,
    GROUP_LIMIT = 10000,
    WORD_GROUPS = 4,
    NUMERIC_MINUS = 0x4000,
};
#define ASCII_ZEROS UINT64_C(0x3030303030303030)
#define ROW_LIMIT_BYTES GIBIBYTE

/* What the loops over one column share. */
typedef struct Encoder {
    CellStyle style;
    StringView null;
    const Environment *environment;
    Arena *scratch;
    Buffer *staging;
} Encoder;

/* Values. */

/* `bytes` holds the first byte in its lowest bits. */
static inline StringView cell_from_bytes(UInt128 bytes, unsigned length) {
    return (StringView){.words = {length | (uint64_t)bytes << 32, (uint64_t)(bytes >> 32)}};
}

static StringView cell_from_writer(const Encoder *encoder, const Vector *vector, size_t row) {
    Buffer *staging = encoder->staging;
    staging->length = 0;
    (encoder->style.is_binary ? vector_write_binary : vector_write_text)(vector, row, encoder->environment,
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

/* Four digits to a group, counted from the point, and none at either end that is zero. */
static ALWAYS_INLINE StringView cell_from_groups(int64_t number, unsigned scale, uint64_t multiplier,
                                                 char **space) {
    uint64_t rest = (uint64_t)(number < 0 ? -number : number) * multiplier;
    uint64_t upper = rest / WORD_DIGITS_LIMIT;
    uint64_t lower = rest % WORD_DIGITS_LIMIT;
    uint64_t groups = upper / GROUP_LIMIT << 48 | upper % GROUP_LIMIT << 32 | lower / GROUP_LIMIT << 16 |
                      lower % GROUP_LIMIT;
    unsigned leading = groups == 0 ? 0 : (unsigned)__builtin_clzll(groups) / 16;
    unsigned count = groups == 0 ? 0 : WORD_GROUPS - leading - (unsigned)__builtin_ctzll(groups) / 16;
    unsigned fraction_groups = (scale + GROUP_DIGITS - 1) / GROUP_DIGITS;
    uint16_t weight = groups == 0 ? 0 : (uint16_t)(WORD_GROUPS - 1 - leading - fraction_groups);
    uint64_t header =
        (uint64_t)count << 48 | (uint64_t)weight << 32 | (number < 0 ? NUMERIC_MINUS << 16 : 0) | scale;
    UInt128 bytes = __builtin_bswap64(header) | (UInt128)__builtin_bswap64(groups << 16 * leading) << 64;
    unsigned length = sizeof header + 2 * count;
    StringView cell = cell_from_bytes(bytes, length);
    memcpy(*space, &bytes, sizeof bytes);
    cell.words[1] = length > STRING_INLINE_BYTES ? (uintptr_t)*space : cell.words[1];
    *space += sizeof bytes;
    return cell;
}

static void encode_binary_numerics(const Encoder *encoder, const Vector *vector, Selection valid,
                                   StringView *cells) {
    const int64_t *numbers = vector_resize(vector, LAYOUT_INT64, valid, encoder->scratch).data;
    const unsigned scale = (unsigned)vector->type.scale;
    const uint64_t multiplier = (uint64_t)power_of_ten((int)(round_up(scale, GROUP_DIGITS) - scale));
    const int64_t limit = (int64_t)power_of_ten(WORD_GROUPS * GROUP_DIGITS) / (int64_t)multiplier;
    char *space = arena_alloc_raw(encoder->scratch, valid.count * sizeof(UInt128));
    FOR_EACH_LIVE_ROW(valid, row, {
        cells[row] = numbers[row] > -limit && numbers[row] < limit
                         ? cell_from_groups(numbers[row], scale, multiplier, &space)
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
    return type_is_string(id) || (id == TYPE_BYTEA && encoder->style.is_binary);
}

static void encode_values(const Encoder *encoder, const Vector *vector, Selection valid, StringView *cells) {
    TypeId id = vector->type.id;
    int16_t length = type_info(id)->length;
    bool is_text = !encoder->style.is_binary;
    bool fits_word = layout_is_integer(vector->layout) && layout_for_bounds(vector->bounds) <= LAYOUT_INT64;
    bool is_short_numeric = fits_word && id == TYPE_NUMERIC && vector->type.scale < WORD_DIGITS;
    if (is_sent_as_stored(encoder, vector)) {
        FOR_EACH_LIVE_ROW(valid, row, cells[row] = ((const StringView *)vector->data)[row]);
    } else if (fits_word && !is_text && length > 0 && length <= (int16_t)sizeof(int64_t) && id != TYPE_VOID) {
        encode_big_endian(encoder, vector, (unsigned)length, valid, cells);
    } else if (fits_word && is_text && type_is_integer(id)) {
        encode_decimals(encoder, vector, 0, valid, cells);
    } else if (is_short_numeric && is_text) {
        encode_decimals(encoder, vector, (unsigned)vector->type.scale, valid, cells);
    } else if (is_short_numeric) {
        encode_binary_numerics(encoder, vector, valid, cells);
    } else if (is_text && id == TYPE_DATE && vector->layout <= LAYOUT_INT32 &&
               encoder->environment->date_style == DATE_STYLE_ISO) {
        encode_dates(encoder, vector, valid, cells);
    } else {
        FOR_EACH_LIVE_ROW(valid, row, cells[row] = cell_from_writer(encoder, vector, row));
    }
}

/* Escapes. */

/* Numbers and dates are made of letters, digits and a few signs, which the usual formats leave alone. */
static bool may_need_escapes(const CellStyle *style, TypeId id) {
    const DelimitedFormat *format = style->delimited;
    TRY(format);
    char category = type_info(id)->category;
    bool is_simple = category == 'B' || category == 'D' || type_is_integer(id) || id == TYPE_NUMERIC ||
                     id == TYPE_REAL || id == TYPE_DOUBLE;
    bool is_usual = strchr("\t,;|", format->delimiter) != NULL &&
                    (!format->is_csv || (format->quote == '"' && format->null_length == 0));
    return style->forces_quotes || !is_simple || !is_usual;
}

static void escape_cells(const Encoder *encoder, Selection valid, StringView *cells) {
    const CellStyle style = encoder->style;
    Buffer *staging = encoder->staging;
    FOR_EACH_LIVE_ROW(valid, row, {
        const char *text = string_data(&cells[row]);
        if (style.forces_quotes ||
            !delimited_is_plain(style.delimited, text, cells[row].length, style.is_alone)) {
            staging->length = 0;
            delimited_append_escaped(style.delimited, text, cells[row].length, staging);
            cells[row] = string_view_copy(encoder->scratch, staging->data, staging->length);
        }
    });
}

/* Forms of vector. */

/* Cells in which the nulls are done. `valid` gets the rows that are left to do. */
static StringView *cells_create(const Encoder *encoder, const Vector *vector, Selection live,
                                Selection *valid) {
    StringView *cells = NEW_RAW_ARRAY(encoder->scratch, StringView, live.extent);
    *valid = vector_valid_rows(vector, live, encoder->scratch);
    if (valid->count < live.count) {
        FOR_EACH_LIVE_ROW(live, row, cells[row] = encoder->null);
    }
    return cells;
}

static const StringView *encode_flat(const Encoder *encoder, const Vector *vector, Selection live) {
    bool escapes = may_need_escapes(&encoder->style, vector->type.id);
    if (vector->validity == NULL && is_sent_as_stored(encoder, vector) && !escapes) {
        return vector->data;
    }
    Selection valid;
    StringView *cells = cells_create(encoder, vector, live, &valid);
    if (valid.count > 0) {
        encode_values(encoder, vector, valid, cells);
    }
    if (escapes) {
        escape_cells(encoder, valid, cells);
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
    StringView *cells = cells_create(encoder, vector, live, &valid);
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

/* Character sets. */

static bool convert_cell(const Encoder *encoder, TypeId id, StringView *cell, Error *error) {
    if (cell->length == (uint32_t)NULL_VALUE_LENGTH || utf8_is_ascii(string_data(cell), cell->length)) {
        return true;
    }
    Buffer *staging = encoder->staging;
    staging->length = 0;
    TRY(transcode_binary(charset_encode, encoder->style.charset, id, string_data(cell), cell->length, staging,
                         error));
    *cell = string_view_copy(encoder->scratch, staging->data, staging->length);
    return true;
}

/* Row by row, since an entry of a dictionary that no row has must not fail. */
static bool convert_cells(const Encoder *encoder, TypeId id, Selection live, Cells *cells, Error *error) {
    StringView *converted = NEW_RAW_ARRAY(encoder->scratch, StringView, live.extent);
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        converted[row] = cells->views[row & cells->row_mask];
        TRY(convert_cell(encoder, id, &converted[row], error));
    }
    *cells = (Cells){.views = converted, .row_mask = SIZE_MAX};
    return true;
}

bool cells_encode(const Rows *rows, size_t column, CellStyle style, Cells *cells, Error *error) {
    const DelimitedFormat *format = style.delimited;
    Encoder encoder = {.style = style,
                       .null = format == NULL
                                   ? cell_from_bytes(0, (unsigned)NULL_VALUE_LENGTH)
                                   : string_view_copy(rows->scratch, format->null_text, format->null_length),
                       .environment = rows->environment,
                       .scratch = rows->scratch,
                       .staging = buffer_create(rows->scratch)};
    *cells = encode_column(&encoder, &rows->columns[column], rows->live);
    TypeId sent_as = style.is_binary ? rows->columns[column].type.id : TYPE_TEXT;
    return style.charset == NULL || !transcode_has_text(sent_as) ||
           convert_cells(&encoder, sent_as, rows->live, cells, error);
}

/* Sizes. */

static size_t grid_count_bytes(const Grid *grid, Selection live, size_t row_overhead) {
    size_t total = live.count * row_overhead;
    for (size_t index = 0; index < grid->column_count; index++) {
        const Cells cells = grid->columns[index];
        FOR_EACH_LIVE_ROW(live, row,
                          total += (size_t)GREATER((int32_t)cells.views[row & cells.row_mask].length, 0));
    }
    return total;
}

size_t grid_measure(const Grid *grid, size_t row_overhead, Arena *scratch, Error *error) {
    size_t total = grid_count_bytes(grid, grid->live, row_overhead);
    for (size_t at = 0; total >= ROW_LIMIT_BYTES && at < grid->live.count; at++) {
        if (grid_count_bytes(grid, selection_slice(grid->live, at, 1, scratch), row_overhead) >=
            ROW_LIMIT_BYTES) {
            FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a row of the result is larger than 1 GB");
        }
    }
    return total;
}
