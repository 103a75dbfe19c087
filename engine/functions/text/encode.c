/* encode.c: bytes and numbers spelt as text: encode, decode and to_hex. */
#include <openssl/evp.h>

#include "base/utf8.h"
#include "engine/functions/text/text.h"
#include "engine/types/bytea.h"
#include "engine/types/digits.h"

enum {
    BASE64_LINE_BYTES = 57 /* which make 76 characters */
};

static char *encode_hex(const uint8_t *bytes, size_t length, char *text) {
    digits_write_hex(bytes, length, text);
    return text + 2 * length;
}

static char *encode_escapes(const uint8_t *bytes, size_t length, char *text) {
    for (const uint8_t *byte = bytes; byte < bytes + length; byte++) {
        if (*byte == 0 || *byte > INT8_MAX) {
            *text++ = '\\';
            for (int shift = 6; shift >= 0; shift -= 3) {
                *text++ = (char)('0' + (*byte >> shift & 7));
            }
        } else if (*byte == '\\') {
            text = mempcpy(text, "\\\\", 2);
        } else {
            *text++ = (char)*byte;
        }
    }
    return text;
}

static char *encode_base64(const uint8_t *bytes, size_t length, char *text) {
    for (size_t at = 0; at < length; at += BASE64_LINE_BYTES) {
        int count = (int)LESSER(length - at, BASE64_LINE_BYTES);
        text += EVP_EncodeBlock((unsigned char *)text, bytes + at, count);
        if (count == BASE64_LINE_BYTES) {
            *text++ = '\n';
        }
    }
    return text;
}

/* Or -1. Sums take the place of branches, which no processor could predict here. */
static int base64_value(uint8_t symbol) {
    return -1 + ((uint8_t)(symbol - 'A') < 26) * (symbol - 'A' + 1) +
           ((uint8_t)(symbol - 'a') < 26) * (symbol - 'a' + 27) +
           ((uint8_t)(symbol - '0') < 10) * (symbol - '0' + 53) + (symbol == '+') * 63 + (symbol == '/') * 64;
}

/* Like PostgreSQL's, it reads on after padding, taking no more bytes from any later group of four symbols
 * than from the padded one. */
static MUST_USE char *decode_base64(const char *text, const char *end, char *bytes, Error *error) {
    uint32_t group = 0;
    int symbol_count = 0;
    int group_bytes = 3;
    for (; text < end; text++) {
        int value = *text == '=' ? 0 : base64_value((uint8_t)*text);
        if (value < 0 && strchr(" \t\n\r", *text) != NULL) {
            continue;
        }
        if (value < 0) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                 "invalid symbol \"%.*s\" found while decoding base64 sequence",
                 (int)utf8_skip_characters(text, (size_t)(end - text), 1), text);
        }
        if (*text == '=' && group_bytes == 3) {
            group_bytes = symbol_count - 1;
        }
        if (group_bytes < 1) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unexpected \"=\" while decoding base64 sequence");
        }
        group = group << 6 | (uint32_t)value;
        if (++symbol_count == 4) {
            memcpy(bytes, &(uint32_t){__builtin_bswap32(group << 8)}, sizeof group);
            bytes += group_bytes;
            symbol_count = 0;
        }
    }
    if (symbol_count != 0) {
        error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid base64 end sequence");
        error_set_hint(error, "Input data is missing padding, is truncated, or is otherwise corrupted.");
        return NULL;
    }
    return bytes;
}

/* Both functions return the end of what they wrote. */
typedef struct Spelling {
    const char *name;
    size_t growth; /* the text is at most so many times as long as the bytes and two more */
    char *(*encode)(const uint8_t *bytes, size_t length, char *text);
    MUST_USE char *(*decode)(const char *text, const char *end, char *bytes, Error *error);
} Spelling;

static const Spelling spellings[] = {
    {.name = "hex", .growth = 2, .encode = encode_hex, .decode = bytea_decode_hex},
    {.name = "base64", .growth = 2, .encode = encode_base64, .decode = decode_base64},
    {.name = "escape", .growth = 4, .encode = encode_escapes, .decode = bytea_decode_escapes},
};

static MUST_USE const Spelling *find_spelling(const StringView *name, Error *error) {
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        if (text_is_word(name, spellings[index].name)) {
            return &spellings[index];
        }
    }
    FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized encoding: \"%.*s\"", (int)name->length,
         string_data(name));
}

static MUST_USE bool encode(const Call *call, StringView bytes, StringView name, StringView *result,
                            Error *error) {
    const Spelling *spelling = find_spelling(&name, error);
    TRY(spelling);
    char *text = kernel_allocate_string(call, spelling->growth * (bytes.length + 2), error);
    TRY(text);
    const char *end = spelling->encode((const uint8_t *)string_data(&bytes), bytes.length, text);
    *result = string_view_padded(text, (size_t)(end - text));
    return true;
}
DEFINE_BINARY_KERNEL(encode_kernel, encode, StringView, StringView, StringView)

static MUST_USE bool decode(const Call *call, StringView text, StringView name, StringView *result,
                            Error *error) {
    const Spelling *spelling = find_spelling(&name, error);
    TRY(spelling);
    char *bytes = kernel_allocate_string(call, text.length, error);
    TRY(bytes);
    const char *end = spelling->decode(string_data(&text), string_data(&text) + text.length, bytes, error);
    TRY(end);
    *result = string_view_padded(bytes, (size_t)(end - bytes));
    return true;
}
DEFINE_BINARY_KERNEL(decode_kernel, decode, StringView, StringView, StringView)

/* A negative number is in two's complement, at its type's width. */
static MUST_USE bool to_hex(const Call *call, int64_t number, StringView *result, Error *error) {
    uint64_t bits = call->function->arguments[0] == TYPE_INTEGER ? (uint32_t)number : (uint64_t)number;
    char text[2 * sizeof bits];
    digits_write_hex(&(uint64_t){__builtin_bswap64(bits)}, sizeof bits, text);
    size_t length = (bit_width(bits | 1) + 3) / 4;
    return kernel_copy_string(call, text + sizeof text - length, length, result, error);
}
DEFINE_UNARY_KERNEL(to_hex_kernel, to_hex, int64_t, StringView)

static const Function functions[] = {
    FUNCTION("encode", TYPE_TEXT, encode_kernel, TYPE_BYTEA, TYPE_TEXT),
    FUNCTION("decode", TYPE_BYTEA, decode_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("to_hex", TYPE_TEXT, to_hex_kernel, TYPE_INTEGER),
    INFALLIBLE_FUNCTION("to_hex", TYPE_TEXT, to_hex_kernel, TYPE_BIGINT),
};

const FunctionTable encode_functions = FUNCTION_TABLE(functions);
