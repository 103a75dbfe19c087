/* integer.c: the types smallint, integer, bigint and oid. */
#include "base/endian.h"
#include "engine/types/builtin.h"
#include "engine/types/digits.h"

static MUST_USE bool integer_read(TypeId id, uint64_t maximum, const char *bytes, size_t length, Value *value,
                                  Error *error) {
    const char *text = bytes;
    size_t text_length = length;
    reader_trim(&text, &text_length);
    bool is_negative = reader_take_sign(&text, &text_length);
    UInt128 magnitude = 0;
    size_t at = 0;
    for (; at < text_length && digit_is_decimal(text[at]); at++) {
        magnitude = magnitude * 10 + (unsigned)(text[at] - '0');
        if (UNLIKELY(magnitude > maximum + is_negative)) {
            FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value \"%.*s\" is out of range for type %s",
                 (int)length, bytes, type_info(id)->sql_name);
        }
    }
    if (at == 0 || at < text_length) {
        return reader_reject(id, bytes, length, error);
    }
    *value = value_integer(is_negative ? -(Int128)magnitude : (Int128)magnitude);
    return true;
}

void integer_write_text(const Value *value, const Environment *environment, Buffer *output) {
    digits_append_signed(value->integer, output);
}

#define DEFINE_INTEGER_TYPE(row, id, bits, catalog_name, standard_name, type_oid)                            \
    static MUST_USE bool read_text##bits(const char *bytes, size_t length, const Environment *environment,   \
                                         Arena *arena, Value *value, Error *error) {                         \
        return integer_read(id, INT##bits##_MAX, bytes, length, value, error);                               \
    }                                                                                                        \
    static MUST_USE bool read_binary##bits(const char *bytes, size_t length, const Environment *environment, \
                                           Arena *arena, Value *value, Error *error) {                       \
        TRY(reader_check_length(length, (bits) / 8, error));                                                 \
        *value = value_integer((int##bits##_t)load_big##bits(bytes));                                        \
        return true;                                                                                         \
    }                                                                                                        \
    static void write_binary##bits(const Value *value, const Environment *environment, Buffer *output) {     \
        buffer_append_big##bits(output, (uint##bits##_t)value->integer);                                     \
    }                                                                                                        \
    const TypeInfo row = {                                                                                   \
        .name = (catalog_name),                                                                              \
        .sql_name = (standard_name),                                                                         \
        .oid = (type_oid),                                                                                   \
        .length = (bits) / 8,                                                                                \
        .category = 'N',                                                                                     \
        .layout = LAYOUT_INT##bits,                                                                          \
        .read_text = read_text##bits,                                                                        \
        .read_binary = read_binary##bits,                                                                    \
        .write_text = integer_write_text,                                                                    \
        .write_binary = write_binary##bits,                                                                  \
    }

DEFINE_INTEGER_TYPE(smallint_type, TYPE_SMALLINT, 16, "int2", "smallint", 21);
DEFINE_INTEGER_TYPE(integer_type, TYPE_INTEGER, 32, "int4", "integer", 23);
DEFINE_INTEGER_TYPE(bigint_type, TYPE_BIGINT, 64, "int8", "bigint", 20);

/* A negative integer is taken for the oid with the same bits. */
bool oid_read_text(const char *bytes, size_t length, const Environment *environment, Arena *arena,
                   Value *value, Error *error) {
    const char *text = bytes;
    size_t text_length = length;
    reader_trim(&text, &text_length);
    TRY(integer_read(TYPE_OID, reader_take_sign(&text, &text_length) ? INT32_MAX : UINT32_MAX, bytes, length,
                     value, error));
    *value = value_integer((uint32_t)value->integer);
    return true;
}

bool oid_read_binary(const char *bytes, size_t length, const Environment *environment, Arena *arena,
                     Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(uint32_t), error));
    *value = value_integer(load_big32(bytes));
    return true;
}

void oid_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big32(output, (uint32_t)value->integer);
}

const TypeInfo oid_type = {
    .name = "oid",
    .sql_name = "oid",
    .oid = 26,
    .length = sizeof(uint32_t),
    .category = 'N',
    .is_preferred = true,
    .layout = LAYOUT_INT64,
    .read_text = oid_read_text,
    .read_binary = oid_read_binary,
    .write_text = integer_write_text,
    .write_binary = oid_write_binary,
};
