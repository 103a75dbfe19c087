#include "proxy/wire/cells.h"

#include "base/arena_meter.h"
#include "base/utf8.h"
#include "engine/functions/json/encode.h"
#include "engine/vector/text_room.h"
#include "proxy/wire/message.h"
#include "proxy/wire/transcode.h"

/* What the loops over one column share. */
typedef struct Encoder {
    CellStyle style;
    StringView null;
    const Environment *environment;
    Arena *scratch;
    Buffer *staging;
    bool *has_room; /* false once a value has had none; the cells are then not to be used */
    Error *error;
} Encoder;

/* Values. */

static StringView cell_from_writer(const Encoder *encoder, const Vector *vector, size_t row) {
    if (!encoder->style.is_binary && !vector_check_text_room(vector, row, encoder->scratch, encoder->error)) {
        *encoder->has_room = false;
        return string_view("", 0);
    }
    Buffer *staging = encoder->staging;
    staging->length = 0;
    (encoder->style.is_binary ? vector_write_binary : vector_write_text)(vector, row, encoder->environment,
                                                                         staging);
    return string_view_copy(encoder->scratch, staging->data, staging->length);
}

static bool is_sent_as_stored(const Encoder *encoder, const Vector *vector) {
    TypeId id = vector->type.id;
    return (type_is_string(id) && !encoder->style.is_json) || (id == TYPE_BYTEA && encoder->style.is_binary);
}

static const void *resize(const Encoder *encoder, const Vector *vector, Layout layout, size_t count) {
    return vector_resize(vector, layout, selection_all(count), encoder->scratch).data;
}

/* Returns whether it has left any cells unfit, as it does all those of a type that has no kernel. */
static bool run_kernel(const Encoder *encoder, const Vector *vector, size_t count, StringView *cells) {
    const CellKernels *kernels = KERNEL_TABLE(cell_kernels);
    TypeId id = vector->type.id;
    int16_t length = type_info(id)->length;
    unsigned scale = id == TYPE_NUMERIC ? (unsigned)vector->type.scale : 0;
    bool is_binary = encoder->style.is_binary;
    bool fits_word = layout_is_integer(vector->layout) && layout_for_bounds(vector->bounds) <= LAYOUT_INT64;
    if (fits_word && (type_is_integer(id) || id == TYPE_NUMERIC) && scale < CELL_SCALE_LIMIT && !is_binary) {
        return kernels->write_decimals(resize(encoder, vector, LAYOUT_INT64, count), count, scale, cells);
    }
    if (fits_word && id == TYPE_DATE && !is_binary && encoder->environment->date_style == DATE_STYLE_ISO) {
        return kernels->write_dates(resize(encoder, vector, LAYOUT_INT32, count), count, cells);
    }
    if (fits_word && id == TYPE_NUMERIC && scale < CELL_SCALE_LIMIT) {
        return kernels->write_binary_numerics(resize(encoder, vector, LAYOUT_INT64, count), count, scale,
                                              NEW_RAW_ARRAY(encoder->scratch, StringView, count), cells);
    }
    if (fits_word && is_binary && length > 0 && length <= (int16_t)sizeof(int64_t) && id != TYPE_VOID) {
        kernels->write_big_endian(resize(encoder, vector, LAYOUT_INT64, count), count, (unsigned)length,
                                  cells);
        return false;
    }
    for (size_t row = 0; row < count; row++) {
        cells[row].length = CELL_UNFIT;
    }
    return true;
}

static void encode_values(const Encoder *encoder, const Vector *vector, Selection valid, StringView *cells) {
    if (is_sent_as_stored(encoder, vector)) {
        memcpy(cells, vector->data, valid.extent * sizeof *cells);
    } else if (run_kernel(encoder, vector, valid.extent, cells)) {
        FOR_EACH_LIVE_ROW(valid, row, {
            if (cells[row].length == CELL_UNFIT) {
                cells[row] = cell_from_writer(encoder, vector, row);
            }
        });
    }
}

/* JSON. */

/* Only a value of type json has a line break, and there it is a space like any other. */
static void join_lines(Buffer *text) {
    for (char *at = text->data; at < text->data + text->length; at++) {
        *at = (char)(*at == '\n' || *at == '\r' ? ' ' : *at);
    }
}

/* Gives the rows that it has left. A date of the usual length fits its cell with the quotes too. */
static Selection encode_json_dates(const Encoder *encoder, const Vector *vector, Selection valid,
                                   StringView *cells) {
    const size_t length = strlen("YYYY-MM-DD");
    Encoder iso = *encoder;
    iso.environment = &(Environment){.date_style = DATE_STYLE_ISO};
    run_kernel(&iso, vector, valid.extent, cells);
    uint16_t *left = selection_allocate(encoder->scratch, valid.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(valid, row, {
        StringView quoted = {.length = length + 2};
        memcpy(quoted.inline_bytes + 1, cells[row].inline_bytes, length);
        quoted.inline_bytes[0] = quoted.inline_bytes[length + 1] = '"';
        left[count] = (uint16_t)row;
        count += cells[row].length != length;
        cells[row] = quoted;
    });
    return selection_of(valid, left, count);
}

static void encode_json(const Encoder *encoder, const Vector *vector, Selection valid, StringView *cells) {
    TypeId id = vector->type.id;
    if (type_is_integer(id) || (id == TYPE_NUMERIC && vector_is_scaled(vector))) {
        encode_values(encoder, vector, valid, cells);
        return;
    }
    if (id == TYPE_DATE) {
        valid = encode_json_dates(encoder, vector, valid, cells);
    }
    Buffer *staging = encoder->staging;
    bool is_string = type_is_string(id);
    FOR_EACH_LIVE_ROW(valid, row, {
        staging->length = 0;
        if (is_string) {
            const StringView *text = vector_string(vector, row);
            json_write_string(string_data(text), text->length, staging);
        } else {
            Value value = vector_get(vector, row, encoder->scratch);
            if (value_check_json_room(id, &value, encoder->scratch, encoder->error)) {
                json_encode(id, &value, encoder->environment, staging);
            } else {
                *encoder->has_room = false;
            }
        }
        if (id == TYPE_JSON || json_type_has_items(id)) {
            join_lines(staging);
        }
        cells[row] = string_view_copy(encoder->scratch, staging->data, staging->length);
    });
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

static void encode_nulls(const Encoder *encoder, Selection valid, StringView *cells) {
    if (valid.count < valid.extent) {
        Selection nulls = selection_without(selection_all(valid.extent), valid, encoder->scratch);
        FOR_EACH_LIVE_ROW(nulls, row, cells[row] = encoder->null);
    }
}

static const StringView *encode_flat(const Encoder *encoder, const Vector *vector, size_t count) {
    bool escapes = may_need_escapes(&encoder->style, vector->type.id);
    if (vector->validity == NULL && is_sent_as_stored(encoder, vector) && !escapes) {
        return vector->data;
    }
    StringView *cells = NEW_RAW_ARRAY(encoder->scratch, StringView, count);
    Selection valid = vector_valid_rows(vector, selection_all(count), encoder->scratch);
    if (valid.count > 0) {
        (encoder->style.is_json ? encode_json : encode_values)(encoder, vector, valid, cells);
    }
    if (escapes) {
        escape_cells(encoder, valid, cells);
    }
    encode_nulls(encoder, valid, cells);
    return cells;
}

static const StringView *encode_dictionary(const Encoder *encoder, const Vector *vector, size_t count) {
    Vector values = vector->dictionary->values;
    values.type = vector->type;
    const StringView *entries = encode_flat(encoder, &values, vector->dictionary->size);
    const uint32_t *codes = vector->data;
    StringView *cells = NEW_RAW_ARRAY(encoder->scratch, StringView, count);
    Selection valid = vector_valid_rows(vector, selection_all(count), encoder->scratch);
    FOR_EACH_LIVE_ROW(valid, row, cells[row] = entries[codes[row]]);
    encode_nulls(encoder, valid, cells);
    return cells;
}

static const StringView *encode_constant(const Encoder *encoder, Vector vector, size_t count) {
    vector.form = FORM_FLAT;
    const StringView cell = *encode_flat(encoder, &vector, 1);
    StringView *cells = NEW_RAW_ARRAY(encoder->scratch, StringView, count);
    for (size_t row = 0; row < count; row++) {
        cells[row] = cell;
    }
    return cells;
}

static const StringView *encode_column(const Encoder *encoder, const Vector *column, Selection live) {
    Vector vector = vector_compact(column, live, encoder->scratch);
    if (vector.form == FORM_DICTIONARY && vector.dictionary->size < live.count) {
        return encode_dictionary(encoder, &vector, live.count);
    }
    vector = vector_decode(&vector, selection_all(live.count), encoder->scratch);
    return vector.form == FORM_CONSTANT ? encode_constant(encoder, vector, live.count)
                                        : encode_flat(encoder, &vector, live.count);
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
static const StringView *convert_cells(const Encoder *encoder, TypeId id, const StringView *cells,
                                       size_t count, Error *error) {
    StringView *converted = arena_copy(encoder->scratch, cells, count * sizeof *cells);
    for (size_t row = 0; row < count; row++) {
        TRY(convert_cell(encoder, id, &converted[row], error));
    }
    return converted;
}

const StringView *cells_encode(const Rows *rows, size_t column, CellStyle style, Error *error) {
    const DelimitedFormat *format = style.delimited;
    Encoder encoder = {.style = style,
                       .null = style.is_json ? string_view("null", strlen("null"))
                               : format == NULL
                                   ? (StringView){.length = (uint32_t)NULL_VALUE_LENGTH}
                                   : string_view_copy(rows->scratch, format->null_text, format->null_length),
                       .environment = rows->environment,
                       .scratch = rows->scratch,
                       .staging = buffer_create(rows->scratch),
                       .has_room = &(bool){true},
                       .error = error};
    const StringView *cells = encode_column(&encoder, &rows->columns[column], rows->live);
    TRY(*encoder.has_room && arena_check(rows->scratch, error));
    TypeId sent_as = style.is_binary ? rows->columns[column].type.id : TYPE_TEXT;
    return style.charset != NULL && transcode_has_text(sent_as)
               ? convert_cells(&encoder, sent_as, cells, rows->live.count, error)
               : cells;
}

bool cells_assemble_framed(Cells *columns, size_t column_count, size_t row_count, const StringView *frame,
                           Stash *lines, Error *error) {
    const CellKernels *kernels = KERNEL_TABLE(cell_kernels);
    size_t length = frame[column_count].length * row_count;
    for (size_t at = 0; at < column_count; at++) {
        length += frame[at].length * row_count + kernels->measure(&columns[at], row_count);
    }
    char *place = stash_reserve(lines, length + TAIL_PADDING_BYTES, error);
    TRY(place);
    kernels->assemble_framed((Grid){columns, column_count, row_count}, frame, place);
    lines->length += length;
    return true;
}

Rows cells_name_fields(const ResultShape *shape, Arena *arena) {
    Vector *names = NEW_ARRAY(arena, Vector, shape->fields.count);
    FOR_EACH (field, shape->fields) {
        Value name = value_string(string_view_copy(arena, field.name, strlen(field.name)));
        names[field_at] = vector_constant(type_plain(TYPE_TEXT), &name, arena);
    }
    return (Rows){.shape = shape, .columns = names, .live = selection_all(1), .scratch = arena};
}
