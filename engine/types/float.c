/* float.c: the types real and double precision. */
#include <float.h>
#include <math.h>

#include "base/endian.h"
#include "base/float_text.h"
#include "engine/types/builtin.h"

typedef union DoubleBits {
    double number;
    uint64_t bits;
} DoubleBits;

typedef union RealBits {
    float number;
    uint32_t bits;
} RealBits;

static MUST_USE bool float_read(TypeId id, const char *bytes, size_t length, Value *value, Error *error) {
    const char *text = bytes;
    size_t text_length = length;
    reader_trim(&text, &text_length);
    *value = value_real(0);
    switch (float_text_read(text, text_length, id == TYPE_REAL ? FLOAT_SINGLE : FLOAT_DOUBLE, &value->real)) {
    case FLOAT_READ:
        return true;
    case FLOAT_MALFORMED:
        return reader_reject(id, bytes, length, error);
    default:
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "\"%.*s\" is out of range for type %s",
             (int)text_length, text, type_info(id)->sql_name);
    }
}

static void float_write(double number, FloatWidth width, const Environment *environment, Buffer *output) {
    char *text = buffer_reserve(output, FLOAT_TEXT_BYTES);
    if (environment->extra_float_digits > 0) {
        output->length += float_text_write_shortest(number, width, text);
    } else {
        int digits = (width == FLOAT_SINGLE ? FLT_DIG : DBL_DIG) + environment->extra_float_digits;
        output->length += float_text_write_rounded(number, GREATER(digits, 1), text);
    }
}

/* The bits of positive doubles are already in order. Every NaN is the same value, above infinity. */
static Value float_key(const Value *value, Arena *arena) {
    if (isnan(value->real)) {
        return value_integer(INT64_MAX);
    }
    int64_t magnitude = (int64_t)(DoubleBits){.number = fabs(value->real)}.bits;
    return value_integer(value->real < 0 ? -magnitude : magnitude);
}

static MUST_USE bool real_read_text(const char *bytes, size_t length, const Environment *environment,
                                    Arena *arena, Value *value, Error *error) {
    return float_read(TYPE_REAL, bytes, length, value, error);
}

static MUST_USE bool real_read_binary(const char *bytes, size_t length, const Environment *environment,
                                      Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(float), error));
    *value = value_real((RealBits){.bits = load_big32(bytes)}.number);
    return true;
}

static void real_write_text(const Value *value, const Environment *environment, Buffer *output) {
    float_write(value->real, FLOAT_SINGLE, environment, output);
}

static void real_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big32(output, (RealBits){.number = (float)value->real}.bits);
}

const TypeInfo real_type = {
    .name = "float4",
    .sql_name = "real",
    .oid = 700,
    .length = sizeof(float),
    .category = 'N',
    .layout = LAYOUT_DOUBLE,
    .read_text = real_read_text,
    .read_binary = real_read_binary,
    .write_text = real_write_text,
    .write_binary = real_write_binary,
    .key = float_key,
    .key_layout = LAYOUT_INT64,
};

static MUST_USE bool double_read_text(const char *bytes, size_t length, const Environment *environment,
                                      Arena *arena, Value *value, Error *error) {
    return float_read(TYPE_DOUBLE, bytes, length, value, error);
}

static MUST_USE bool double_read_binary(const char *bytes, size_t length, const Environment *environment,
                                        Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(double), error));
    *value = value_real((DoubleBits){.bits = load_big64(bytes)}.number);
    return true;
}

static void double_write_text(const Value *value, const Environment *environment, Buffer *output) {
    float_write(value->real, FLOAT_DOUBLE, environment, output);
}

static void double_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big64(output, (DoubleBits){.number = value->real}.bits);
}

const TypeInfo double_type = {
    .name = "float8",
    .sql_name = "double precision",
    .oid = 701,
    .length = sizeof(double),
    .category = 'N',
    .is_preferred = true,
    .layout = LAYOUT_DOUBLE,
    .read_text = double_read_text,
    .read_binary = double_read_binary,
    .write_text = double_write_text,
    .write_binary = double_write_binary,
    .key = float_key,
    .key_layout = LAYOUT_INT64,
};
