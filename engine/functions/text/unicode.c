/* unicode.c: functions of code points: ascii, chr, translate, unistr and the normal forms. */
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include "base/normalization.h"
#include "base/utf8.h"
#include "engine/functions/text/builder.h"
#include "engine/functions/text/text.h"
#include "engine/types/digits.h"

enum {
    LAST_CODE_POINT = 0x10FFFF
};

static bool first_code_point(const Call *call, StringView string, int32_t *code, Error *error) {
    /* An empty view's prefix is zeros. */
    U8_GET_UNSAFE(string.prefix, 0, *code);
    return true;
}
DEFINE_UNARY_KERNEL(first_code_point_kernel, first_code_point, StringView, int32_t)

static MUST_USE bool character_of(const Call *call, int32_t code, StringView *result, Error *error) {
    if (code < 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "character number must be positive");
    }
    if (code == 0) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "null character not permitted");
    }
    if (code > LAST_CODE_POINT || U_IS_SURROGATE(code)) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "requested character %s for encoding: %d",
             code > LAST_CODE_POINT ? "too large" : "not valid", code);
    }
    *result = (StringView){0};
    U8_APPEND_UNSAFE(result->inline_bytes, result->inline_length, code);
    return true;
}
DEFINE_UNARY_KERNEL(character_of_kernel, character_of, int32_t, StringView)

/* What translate makes of a character: itself, another, or nothing. */
static StringView translate_character(const char *character, size_t length, const StringView *from,
                                      const StringView *to) {
    const char *found = memmem(string_data(from), from->length, character, length);
    if (found == NULL) {
        return string_view(character, length);
    }
    size_t position = utf8_count_characters(string_data(from), (size_t)(found - string_data(from)));
    size_t skipped = utf8_skip_characters(string_data(to), to->length, position);
    const char *other = string_data(to) + skipped;
    return string_view(other, utf8_skip_characters(other, to->length - skipped, 1));
}

/* The ASCII characters met so far, while the two sets stay the same. */
typedef struct Translation {
    StringView from;
    StringView to;
    bool is_known[INT8_MAX + 1];
    StringView characters[INT8_MAX + 1];
} Translation;

static MUST_USE bool translate(const Call *call, Translation *translation, const StringView *string,
                               const StringView *from, const StringView *to, StringView *result,
                               Error *error) {
    if (!string_equal(from, &translation->from) || !string_equal(to, &translation->to)) {
        translation->from = *from;
        translation->to = *to;
        memset(translation->is_known, 0, sizeof translation->is_known);
    }
    const char *text = string_data(string);
    Builder builder = {.call = call};
    for (size_t at = 0, step = 0; at < string->length; at += step) {
        uint8_t byte = (uint8_t)text[at];
        step = 1 + U8_COUNT_TRAIL_BYTES_UNSAFE(byte);
        StringView character;
        if (step == 1 && translation->is_known[byte]) {
            character = translation->characters[byte];
        } else {
            character = translate_character(text + at, step, from, to);
            if (step == 1) {
                translation->characters[byte] = character;
                translation->is_known[byte] = true;
            }
        }
        char *place = builder_reserve(&builder, U8_MAX_LENGTH, error);
        TRY(place);
        memcpy(place, character.prefix, U8_MAX_LENGTH);
        builder.length += character.length;
    }
    *result = builder_string(&builder);
    return true;
}

static MUST_USE bool translate_kernel(const Call *call, Vector *result, Error *error) {
    const Vector *arguments = call->arguments;
    Translation *translation = NEW(call->scratch, Translation);
    KERNEL_LOOP(translate, StringView, translation, vector_string(&arguments[0], row),
                vector_string(&arguments[1], row), vector_string(&arguments[2], row));
}

static MUST_USE bool reject_escape(Error *error) {
    error_set(error, SQLSTATE_SYNTAX_ERROR, "invalid Unicode escape");
    error_set_hint(error, "Unicode escapes must be \\XXXX, \\+XXXXXX, \\uXXXX, or \\UXXXXXXXX.");
    return false;
}

/* Steps over a backslash and the digits of a code point, or of half of one. */
static MUST_USE bool read_escape(const char **text, const char *end, uint32_t *code, Error *error) {
    const char *digit = *text + 1;
    int marker = digit < end ? *digit : 0;
    int count = marker == 'U' ? 8 : marker == '+' ? 6 : 4;
    digit += marker == 'U' || marker == '+' || marker == 'u';
    for (*code = 0; count > 0; count--, digit++) {
        if (digit == end || digit_hex_value(*digit) < 0) {
            return reject_escape(error);
        }
        *code = *code << 4 | (uint32_t)digit_hex_value(*digit);
    }
    if (*code == 0 || *code > LAST_CODE_POINT) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid Unicode code point: %04X", *code);
    }
    *text = digit;
    return true;
}

static bool starts_escape(const char *text, const char *end) {
    return text < end && text[0] == '\\' && (text + 1 == end || text[1] != '\\');
}

static MUST_USE bool read_code_point(const char **text, const char *end, uint32_t *code, Error *error) {
    TRY(read_escape(text, end, code, error));
    if (U16_IS_LEAD(*code) && starts_escape(*text, end)) {
        uint32_t trail = 0;
        TRY(read_escape(text, end, &trail, error));
        *code = U16_IS_TRAIL(trail) ? (uint32_t)U16_GET_SUPPLEMENTARY(*code, trail) : *code;
    }
    if (U_IS_SURROGATE(*code)) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "invalid Unicode surrogate pair");
    }
    return true;
}

static MUST_USE bool unescape(const Call *call, StringView string, StringView *result, Error *error) {
    char *output = kernel_allocate_string(call, string.length, error);
    TRY(output);
    size_t length = 0;
    for (const char *text = string_data(&string), *end = text + string.length; text < end;) {
        if (starts_escape(text, end)) {
            uint32_t code = 0;
            TRY(read_code_point(&text, end, &code, error));
            U8_APPEND_UNSAFE(output, length, code);
        } else {
            output[length++] = *text;
            text += *text == '\\' ? 2 : 1;
        }
    }
    *result = string_view_padded(output, length);
    return true;
}
DEFINE_UNARY_KERNEL(unescape_kernel, unescape, StringView, StringView)

static MUST_USE bool normalize(const Call *call, StringView string, StringView name, StringView *result,
                               Error *error) {
    static const char *const names[] = {[NORMAL_FORM_C] = "NFC",
                                        [NORMAL_FORM_D] = "NFD",
                                        [NORMAL_FORM_KC] = "NFKC",
                                        [NORMAL_FORM_KD] = "NFKD"};
    NormalForm form = 0;
    while (!text_is_word(&name, names[form])) {
        if (++form == COUNT_OF(names)) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid normalization form: %.*s",
                 (int)name.length, string_data(&name));
        }
    }
    if (utf8_is_ascii(string_data(&string), string.length)) {
        *result = string;
        return true;
    }
    Buffer *normal = kernel_buffer(call);
    TRY(normalization_append(form, string_data(&string), string.length, normal, error));
    return kernel_copy_string(call, normal->data, normal->length, result, error);
}
DEFINE_BINARY_KERNEL(normalize_kernel, normalize, StringView, StringView, StringView)

static MUST_USE bool is_normalized(const Call *call, StringView string, StringView name, bool *result,
                                   Error *error) {
    StringView normal;
    TRY(normalize(call, string, name, &normal, error));
    *result = string_equal(&string, &normal);
    return true;
}
DEFINE_BINARY_KERNEL(is_normalized_kernel, is_normalized, StringView, StringView, bool)

static const FunctionParameter form_parameters[] = {{.name = ""}, {.name = "", .default_text = "NFC"}};

static const Function functions[] = {
    INFALLIBLE_FUNCTION("ascii", TYPE_INTEGER, first_code_point_kernel, TYPE_TEXT),
    FUNCTION("chr", TYPE_TEXT, character_of_kernel, TYPE_INTEGER),
    INFALLIBLE_FUNCTION("translate", TYPE_TEXT, translate_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
    FUNCTION("unistr", TYPE_TEXT, unescape_kernel, TYPE_TEXT),
    {.name = "normalize",
     .arguments = {TYPE_TEXT, TYPE_TEXT},
     .result = TYPE_TEXT,
     .parameters = form_parameters,
     .kernel = normalize_kernel},
    {.name = "is_normalized",
     .arguments = {TYPE_TEXT, TYPE_TEXT},
     .result = TYPE_BOOLEAN,
     .parameters = form_parameters,
     .kernel = is_normalized_kernel},
};

const FunctionTable unicode_functions = FUNCTION_TABLE(functions);
