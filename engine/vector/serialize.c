/* The bytes are a BatchHeader and then, per column, a ColumnHeader, the validity bitmap if there is
 * one, the values, and the bytes of the long strings, whose views hold an offset in place of a
 * pointer. Every part is padded to 16 bytes. */
#include "engine/vector/serialize.h"

enum {
    ALIGNMENT = 16
};

typedef struct BatchHeader {
    uint64_t row_count;
    uint64_t column_count;
} BatchHeader;

typedef struct ColumnHeader {
    Bounds bounds;
    Type type;
    uint16_t layout;
    uint16_t has_validity;
    uint64_t string_bytes;
    uint64_t padding;
} ColumnHeader;

static void append_padded(Buffer *output, const void *bytes, size_t size) {
    static const char zeros[ALIGNMENT];
    buffer_append(output, bytes, size);
    buffer_append(output, zeros, -size % ALIGNMENT);
}

/* Copies of the views with offsets for pointers, and empty where a row is null. */
static StringView *relocate_strings(const Vector *column, Selection valid, Arena *scratch,
                                    uint64_t *string_bytes) {
    StringView *views = NEW_ARRAY(scratch, StringView, valid.extent);
    FOR_EACH_LIVE_ROW(valid, row, {
        views[row] = *vector_string(column, row);
        if (views[row].length > STRING_INLINE_BYTES) {
            views[row].words[1] = *string_bytes;
            *string_bytes += views[row].length;
        }
    });
    return views;
}

static void append_long_strings(const Vector *column, Selection valid, size_t string_bytes, Buffer *output) {
    size_t padded = round_up(string_bytes, ALIGNMENT);
    char *place = buffer_reserve(output, padded);
    FOR_EACH_LIVE_ROW(valid, row, {
        const StringView *view = vector_string(column, row);
        if (view->length > STRING_INLINE_BYTES) {
            place = mempcpy(place, view->pointer, view->length);
        }
    });
    memset(place, 0, padded - string_bytes);
    output->length += padded;
}

static void serialize_column(const Vector *vector, Selection live, Arena *scratch, Buffer *output) {
    Selection all = selection_all(live.count);
    Vector compact = vector_compact(vector, live, scratch);
    Vector column = vector_flatten(&compact, all, scratch);
    Selection valid = vector_valid_rows(&column, all, scratch);

    ColumnHeader header = {.bounds = column.bounds,
                           .type = column.type,
                           .layout = column.layout,
                           .has_validity = valid.count < all.count};
    /* These matter only while planning. */
    header.type.shape = NULL;
    const void *values = column.layout == LAYOUT_STRING
                             ? relocate_strings(&column, valid, scratch, &header.string_bytes)
                             : column.data;
    append_padded(output, &header, sizeof header);
    if (header.has_validity) {
        append_padded(output, column.validity, bitmap_words(all.count) * sizeof(uint64_t));
    }
    append_padded(output, values, all.count * layout_bytes(column.layout));
    if (header.string_bytes > 0) {
        append_long_strings(&column, valid, header.string_bytes, output);
    }
}

void batch_serialize(const Vector *columns, size_t column_count, Selection live, Arena *scratch,
                     Buffer *output) {
    BatchHeader header = {.row_count = live.count, .column_count = column_count};
    append_padded(output, &header, sizeof header);
    for (size_t index = 0; index < column_count; index++) {
        serialize_column(&columns[index], live, scratch, output);
    }
}

typedef struct Input {
    const char *next;
    size_t left;
} Input;

/* NULL if there are not that many bytes. */
static void *take(Input *input, size_t size) {
    TRY(size <= input->left && round_up(size, ALIGNMENT) <= input->left);
    const char *part = input->next;
    input->next += round_up(size, ALIGNMENT);
    input->left -= round_up(size, ALIGNMENT);
    return (void *)part;
}

static bool restore_pointers(Vector *column, size_t row_count, size_t string_bytes, Input *input,
                             Arena *scratch) {
    const char *bytes = take(input, string_bytes);
    TRY(bytes);
    StringView *views = arena_copy(scratch, column->data, row_count * sizeof *views);
    for (size_t row = 0; row < row_count; row++) {
        if (views[row].length > STRING_INLINE_BYTES) {
            uint64_t offset = views[row].words[1];
            TRY(offset <= string_bytes && views[row].length <= string_bytes - offset);
            views[row].pointer = bytes + offset;
        }
    }
    column->data = views;
    return true;
}

static bool deserialize_column(Input *input, size_t row_count, Arena *scratch, Vector *column) {
    const ColumnHeader *header = take(input, sizeof *header);
    TRY(header != NULL && header->layout <= LAYOUT_STRING && header->type.id < TYPE_COUNT);
    *column =
        (Vector){.type = header->type, .form = FORM_FLAT, .layout = header->layout, .bounds = header->bounds};
    if (header->has_validity) {
        TRY(column->validity = take(input, bitmap_words(row_count) * sizeof(uint64_t)));
    }
    TRY(column->data = take(input, row_count * layout_bytes(column->layout)));
    return column->layout != LAYOUT_STRING ||
           restore_pointers(column, row_count, header->string_bytes, input, scratch);
}

static Vector *deserialize(Input *input, size_t column_count, Arena *scratch) {
    const BatchHeader *header = take(input, sizeof *header);
    TRY(header != NULL && header->row_count <= BATCH_ROWS && header->column_count == column_count);
    Vector *columns = NEW_RAW_ARRAY(scratch, Vector, column_count);
    for (size_t index = 0; index < column_count; index++) {
        TRY(deserialize_column(input, header->row_count, scratch, &columns[index]));
    }
    return input->left == 0 ? columns : NULL;
}

Vector *columns_deserialize(const char *bytes, size_t length, size_t column_count, Arena *scratch,
                            Error *error) {
    Vector *columns = deserialize(&(Input){.next = bytes, .left = length}, column_count, scratch);
    if (columns == NULL) {
        FAIL(error, SQLSTATE_DATA_CORRUPTED, "a stored batch of rows is damaged");
    }
    return columns;
}

bool batch_deserialize(const char *bytes, size_t length, Batch *batch, Error *error) {
    const Vector *columns = columns_deserialize(bytes, length, batch->column_count, batch->scratch, error);
    TRY(columns);
    batch->live = selection_all(((const BatchHeader *)bytes)->row_count);
    for (size_t index = 0; index < batch->column_count; index++) {
        batch_set(batch, index, columns[index]);
    }
    return true;
}
