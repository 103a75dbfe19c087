#include "connectors/sql/builder.h"

#include "base/utf8.h"
#include "engine/types/builtin.h"
#include "engine/types/numeric.h"

enum {
    INT64_DIGITS = 18 /* any number of so many fits */
};

static void start_numbers(ColumnBuilder *builder, Type type) {
    Bounds bounds = {0, 1};
    if (type.id == TYPE_NUMERIC) {
        int digits = type.modifier == NO_MODIFIER ? INT64_DIGITS : numeric_modifier_precision(type.modifier);
        bounds.maximum = power_of_ten(LESSER(digits, INT64_DIGITS)) - 1;
        bounds.minimum = -bounds.maximum;
        builder->has_scale = type.scale >= 0;
        type.scale = GREATER(type.scale, 0);
    } else if (type.id != TYPE_BOOLEAN) {
        bounds = layout_bounds(type_info(type.id)->layout);
    }
    builder->minimum = (int64_t)bounds.minimum;
    builder->maximum = (int64_t)bounds.maximum;
    builder->vector = vector_allocate(type, LAYOUT_INT64, BATCH_ROWS, builder->arena);
}

static ColumnBuilder start_builder(Type type, Arena *arena) {
    ColumnBuilder builder = {.type = type, .arena = arena, .minimum = 1, .maximum = 0, .has_scale = true};
    if (type_is_integer(type.id) || type.id == TYPE_BOOLEAN ||
        (type.id == TYPE_NUMERIC && type.scale <= INT64_DIGITS)) {
        start_numbers(&builder, type);
        return builder;
    }
    if (type.id == TYPE_TEXT || type.id == TYPE_VARCHAR || type.id == TYPE_CHARACTER) {
        builder.short_bytes = type.modifier == NO_MODIFIER ? STRING_MAXIMUM_BYTES
                                                           : (size_t)(type.modifier - MODIFIER_OFFSET) + 1;
    }
    builder.vector = vector_allocate(type, type_info(type.id)->layout, BATCH_ROWS, arena);
    return builder;
}

ColumnBuilder *builders_create(const Fetch *fetch, Arena *arena) {
    ColumnBuilder *builders = NEW_ARRAY(arena, ColumnBuilder, fetch->column_count);
    for (size_t index = 0; index < fetch->column_count; index++) {
        builders[index] = start_builder(fetch->columns[index].type, arena);
    }
    return builders;
}

void builders_finish(const ColumnBuilder *builders, const Fetch *fetch, Rows *rows) {
    rows->columns = NEW_ARRAY(rows->arena, Vector, fetch->column_count);
    for (size_t index = 0; index < fetch->column_count; index++) {
        rows->columns[index] =
            vector_narrow(&builders[index].vector, selection_all(rows->count), rows->arena);
    }
}

static void take_general_form(ColumnBuilder *builder, size_t row_count) {
    Vector general = vector_allocate(builder->type, LAYOUT_STRING, BATCH_ROWS, builder->arena);
    for (size_t row = 0; row < row_count; row++) {
        Value value = vector_get(&builder->vector, row, builder->arena);
        vector_set(&general, row, &value, builder->arena);
    }
    *builder =
        (ColumnBuilder){.type = builder->type, .arena = builder->arena, .vector = general, .minimum = 1};
}

void builder_add_value(ColumnBuilder *builder, size_t row, const Value *value) {
    if (!value->is_null && vector_is_scaled(&builder->vector)) {
        take_general_form(builder, row);
    }
    vector_set(&builder->vector, row, value, builder->arena);
}

/* Adds `digits` with that many of them after the point, if the vector holds that as it is. */
static bool add_scaled(ColumnBuilder *builder, size_t row, int64_t digits, int scale) {
    if (UNLIKELY(!builder->has_scale) && vector_is_scaled(&builder->vector)) {
        builder->vector.type.scale = scale;
        builder->has_scale = true;
    }
    int wanted_scale = builder->type.id == TYPE_NUMERIC ? builder->vector.type.scale : 0;
    if (scale != wanted_scale) {
        TRY(builder->type.id == TYPE_NUMERIC && builder->type.scale > scale && wanted_scale <= INT64_DIGITS &&
            !__builtin_mul_overflow(digits, (int64_t)power_of_ten(wanted_scale - scale), &digits));
    }
    TRY(digits >= builder->minimum && digits <= builder->maximum);
    ((int64_t *)builder->vector.data)[row] = digits;
    return true;
}

bool builder_add_integer(ColumnBuilder *builder, size_t row, Int128 integer, Error *error) {
    if (integer == (int64_t)integer && add_scaled(builder, row, (int64_t)integer, 0)) {
        return true;
    }
    if (builder->type.id != TYPE_NUMERIC) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "%s out of range",
             type_info(builder->type.id)->sql_name);
    }
    Buffer *text = buffer_create(builder->arena);
    digits_append_signed(integer, text);
    return builder_add_text(builder, row, text->data, text->length, error);
}

/* False unless the text is a short number with no exponent. */
static bool read_decimal(const char *text, size_t length, int64_t *digits, int *scale) {
    bool is_negative = length > 0 && text[0] == '-';
    TRY(length > is_negative && length <= INT64_DIGITS && digit_is_decimal(text[length - 1]));
    int64_t magnitude = 0;
    *scale = 0;
    for (size_t at = is_negative; at < length; at++) {
        if (digit_is_decimal(text[at])) {
            magnitude = magnitude * 10 + (text[at] - '0');
        } else {
            TRY(text[at] == '.' && *scale == 0);
            *scale = (int)(length - at - 1);
        }
    }
    *digits = is_negative ? -magnitude : magnitude;
    return true;
}

static StringView copy_ascii(const ColumnBuilder *builder, const char *text, size_t length) {
    if (builder->type.id != TYPE_CHARACTER || builder->type.modifier == NO_MODIFIER) {
        return string_view_copy(builder->arena, text, length);
    }
    size_t width = builder->short_bytes - 1;
    char *padded = arena_alloc_raw(builder->arena, width);
    memset(mempcpy(padded, text, length), ' ', width - length);
    return string_view_padded(padded, width);
}

bool builder_add_text(ColumnBuilder *builder, size_t row, const char *text, size_t length, Error *error) {
    if (length < builder->short_bytes && utf8_is_ascii(text, length)) {
        ((StringView *)builder->vector.data)[row] = copy_ascii(builder, text, length);
        return true;
    }
    int64_t digits;
    int scale;
    if (builder->minimum <= builder->maximum && read_decimal(text, length, &digits, &scale) &&
        add_scaled(builder, row, digits, scale)) {
        return true;
    }
    Value value;
    TRY(fetch_read_text(builder->type, text, length, builder->arena, &value, error));
    builder_add_value(builder, row, &value);
    return true;
}
