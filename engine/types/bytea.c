/* bytea.c: the type bytea. Its text has the hexadecimal or the escape format. */
#include "engine/types/bytea.h"

#include "base/utf8.h"
#include "engine/types/builtin.h"
#include "engine/types/digits.h"

static ALWAYS_INLINE MUST_USE bool read_hex_digit(const char *text, const char *end, int *digit,
                                                  Error *error) {
    if (text == end) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid hexadecimal data: odd number of digits");
    }
    *digit = digit_hex_value(*text);
    if (*digit < 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid hexadecimal digit: \"%.*s\"",
             (int)utf8_skip_characters(text, (size_t)(end - text), 1), text);
    }
    return true;
}

char *bytea_decode_hex(const char *text, const char *end, char *bytes, Error *error) {
    while (text < end) {
        if (*text <= ' ' && strchr(" \t\n\r", *text) != NULL) {
            text++;
            continue;
        }
        int high = 0;
        int low = 0;
        TRY(read_hex_digit(text++, end, &high, error));
        TRY(read_hex_digit(text++, end, &low, error));
        *bytes++ = (char)(high << 4 | low);
    }
    return bytes;
}

static bool is_octal_byte(const char *text) {
    return text[0] >= '0' && text[0] <= '3' && text[1] >= '0' && text[1] <= '7' && text[2] >= '0' &&
           text[2] <= '7';
}

char *bytea_decode_escapes(const char *text, const char *end, char *bytes, Error *error) {
    while (text < end) {
        if (*text != '\\') {
            *bytes++ = *text++;
        } else if (end - text >= 2 && text[1] == '\\') {
            *bytes++ = '\\';
            text += 2;
        } else if (end - text >= 4 && is_octal_byte(text + 1)) {
            *bytes++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0'));
            text += 4;
        } else {
            FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea");
        }
    }
    return bytes;
}

static MUST_USE bool bytea_read_text(const char *text, size_t length, const Environment *environment,
                                     Arena *arena, Value *value, Error *error) {
    bool is_hex = length >= 2 && text[0] == '\\' && text[1] == 'x';
    char *bytes = arena_alloc_raw(arena, is_hex ? length / 2 : length);
    char *end = is_hex ? bytea_decode_hex(text + 2, text + length, bytes, error)
                       : bytea_decode_escapes(text, text + length, bytes, error);
    TRY(end);
    *value = value_string(string_view(bytes, (size_t)(end - bytes)));
    return true;
}

static MUST_USE bool bytea_read_binary(const char *bytes, size_t length, const Environment *environment,
                                       Arena *arena, Value *value, Error *error) {
    *value = value_string(string_view_copy(arena, bytes, length));
    return true;
}

static void write_escaped(const StringView *string, Buffer *output) {
    const uint8_t *bytes = (const uint8_t *)string_data(string);
    for (size_t at = 0; at < string->length; at++) {
        uint8_t byte = bytes[at];
        if (byte < ' ' || byte > '~') {
            const char octal[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)),
                                  (char)('0' + (byte & 7))};
            buffer_append(output, octal, sizeof octal);
        } else {
            buffer_append(output, "\\", byte == '\\');
            buffer_append_byte(output, (char)byte);
        }
    }
}

static void bytea_write_text(const Value *value, const Environment *environment, Buffer *output) {
    if (environment->escapes_bytea) {
        write_escaped(&value->string, output);
        return;
    }
    size_t length = value->string.length;
    buffer_append_string(output, "\\x");
    digits_write_hex(string_data(&value->string), length, buffer_reserve(output, 2 * length));
    output->length += 2 * length;
}

static void bytea_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append(output, string_data(&value->string), value->string.length);
}

const TypeInfo bytea_type = {
    .name = "bytea",
    .sql_name = "bytea",
    .oid = 17,
    .length = -1,
    .category = 'U',
    .layout = LAYOUT_STRING,
    .read_text = bytea_read_text,
    .read_binary = bytea_read_binary,
    .write_text = bytea_write_text,
    .write_binary = bytea_write_binary,
};
