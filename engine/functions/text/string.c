/* string.c: functions that measure, search and slice text and bytea. A slice is a view into its
 * argument, so only overlay copies more than a view's own bytes. Positions count characters in text
 * and bytes in a bytea. */
#include "base/utf8.h"
#include "engine/functions/text/text.h"
#include "engine/functions/text/text_kernels.h"

static bool counts_bytes(const Call *call) {
    return call->function->arguments[0] == TYPE_BYTEA;
}

static size_t count_positions(const Call *call, const char *text, size_t length) {
    return counts_bytes(call) ? length : utf8_count_characters(text, length);
}

/* The bytes that so many positions take, within the text. */
static size_t skip_positions(const Call *call, const char *text, size_t length, int64_t positions) {
    if (positions <= 0) {
        return 0;
    }
    if ((size_t)positions >= length) {
        return length;
    }
    return counts_bytes(call) ? (size_t)positions : utf8_skip_characters(text, length, (size_t)positions);
}

static MUST_USE bool integer_out_of_range(Error *error) {
    FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "integer out of range");
}

static bool count_bytes(const Call *call, StringView string, int32_t *length, Error *error) {
    *length = (int32_t)string.length;
    return true;
}
DEFINE_UNARY_KERNEL(count_bytes_kernel, count_bytes, StringView, int32_t)

static MUST_USE bool count_bits(const Call *call, StringView string, int32_t *length, Error *error) {
    return !__builtin_mul_overflow(string.length, 8, length) || integer_out_of_range(error);
}
DEFINE_UNARY_KERNEL(count_bits_kernel, count_bits, StringView, int32_t)

static bool count_characters_kernel(const Call *call, Vector *result, Error *error) {
    const StringView *strings = vector_flatten(call->arguments, call->live, call->scratch).data;
    if (call->function->arguments[0] == TYPE_CHARACTER) {
        StringView *trimmed = NEW_RAW_ARRAY(call->scratch, StringView, call->live.extent);
        FOR_EACH_LIVE_ROW(call->live, row, trimmed[row] = string_without_padding(&strings[row]));
        strings = trimmed;
    }
    KERNEL_TABLE(text_kernels)
        ->count_characters(strings, call->live, kernel_allocate_result(call, LAYOUT_INT32, result));
    return true;
}

static bool position(const Call *call, StringView string, StringView wanted, int32_t *result, Error *error) {
    const char *text = string_data(&string);
    const char *found = memmem(text, string.length, string_data(&wanted), wanted.length);
    *result = found == NULL ? 0 : 1 + (int32_t)count_positions(call, text, (size_t)(found - text));
    return true;
}
DEFINE_BINARY_KERNEL(position_kernel, position, StringView, StringView, int32_t)

static bool starts_with(const Call *call, StringView string, StringView prefix, bool *result, Error *error) {
    *result = string.length >= prefix.length &&
              memcmp(string_data(&string), string_data(&prefix), prefix.length) == 0;
    return true;
}
DEFINE_BINARY_KERNEL(starts_with_kernel, starts_with, StringView, StringView, bool)

/* From one position up to another, counted from 0. Either may lie outside the string. */
static StringView slice(const Call *call, const StringView *string, int64_t start, int64_t end) {
    const char *text = string_data(string);
    size_t skipped = skip_positions(call, text, string->length, start);
    text += skipped;
    return string_view(text, skip_positions(call, text, string->length - skipped, end - GREATER(start, 0)));
}

static MUST_USE bool substring(const Call *call, StringView string, int64_t first, int64_t count,
                               StringView *result, Error *error) {
    if (count < 0) {
        FAIL(error, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
    }
    *result = slice(call, &string, first - 1, first - 1 + count);
    return true;
}
DEFINE_TERNARY_KERNEL(substring_kernel, substring, StringView, int64_t, int64_t, StringView)

static bool suffix(const Call *call, StringView string, int64_t first, StringView *result, Error *error) {
    *result = slice(call, &string, first - 1, INT64_MAX);
    return true;
}
DEFINE_BINARY_KERNEL(suffix_kernel, suffix, StringView, int64_t, StringView)

/* With no count, as much is replaced as is inserted. */
static MUST_USE bool overlay(const Call *call, const StringView *string, const StringView *inserted,
                             int64_t first, const int32_t *count, StringView *result, Error *error) {
    int64_t end =
        first +
        (count != NULL ? *count : (int64_t)count_positions(call, string_data(inserted), inserted->length));
    StringView parts[3] = {[1] = *inserted};
    TRY(substring(call, *string, 1, first - 1, &parts[0], error));
    if (end > INT32_MAX) {
        return integer_out_of_range(error);
    }
    parts[2] = slice(call, string, end - 1, INT64_MAX);
    return text_join(call, parts, COUNT_OF(parts), &(StringView){0}, result, error);
}

static MUST_USE bool overlay_kernel(const Call *call, Vector *result, Error *error) {
    const Operand firsts = kernel_operand(call, 2, LAYOUT_INT32);
    const Operand counts = call->argument_count > 3 ? kernel_operand(call, 3, LAYOUT_INT32) : (Operand){0};
    KERNEL_LOOP(overlay, StringView, vector_string(&call->arguments[0], row),
                vector_string(&call->arguments[1], row), OPERAND_AT(int32_t, firsts, row),
                counts.values == NULL ? NULL : &OPERAND_AT(int32_t, counts, row));
}

static int64_t count_all(const StringView *string) {
    return (int64_t)utf8_count_characters(string_data(string), string->length);
}

static bool left(const Call *call, StringView string, int64_t count, StringView *result, Error *error) {
    *result = slice(call, &string, 0, count < 0 ? count_all(&string) + count : count);
    return true;
}
DEFINE_BINARY_KERNEL(left_kernel, left, StringView, int64_t, StringView)

static bool right(const Call *call, StringView string, int64_t count, StringView *result, Error *error) {
    *result = slice(call, &string, count < 0 ? -count : count_all(&string) - count, INT64_MAX);
    return true;
}
DEFINE_BINARY_KERNEL(right_kernel, right, StringView, int64_t, StringView)

/* A whole character can be found in UTF-8 only where that character is. */
static bool set_contains(const StringView *set, const char *character, size_t length) {
    if (set->length == 1) {
        return set->prefix[0] == *character;
    }
    return memmem(string_data(set), set->length, character, length) != NULL;
}

static bool trim_start(const Call *call, StringView string, StringView set, StringView *result,
                       Error *error) {
    const char *start = string_data(&string);
    const char *end = start + string.length;
    while (start < end) {
        size_t length = skip_positions(call, start, (size_t)(end - start), 1);
        if (!set_contains(&set, start, length)) {
            break;
        }
        start += length;
    }
    *result = string_view(start, (size_t)(end - start));
    return true;
}

static bool trim_end(const Call *call, StringView string, StringView set, StringView *result, Error *error) {
    const char *text = string_data(&string);
    size_t length = string.length;
    while (length > 0) {
        size_t last = counts_bytes(call) ? length - 1 : utf8_clip(text, length, length - 1);
        if (!set_contains(&set, text + last, length - last)) {
            break;
        }
        length = last;
    }
    *result = string_view(text, length);
    return true;
}

static bool trim_both(const Call *call, StringView string, StringView set, StringView *result, Error *error) {
    return trim_start(call, string, set, result, error) && trim_end(call, *result, set, result, error);
}

#define DEFINE_TRIM_KERNEL(kernel, function)                                      \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) { \
        const Operand strings = kernel_operand(call, 0, LAYOUT_STRING);           \
        const Operand sets = text_operand_or_space(call, 1);                      \
        KERNEL_LOOP(function, StringView, OPERAND_AT(StringView, strings, row),   \
                    OPERAND_AT(StringView, sets, row));                           \
    }

DEFINE_TRIM_KERNEL(trim_start_kernel, trim_start)
DEFINE_TRIM_KERNEL(trim_end_kernel, trim_end)
DEFINE_TRIM_KERNEL(trim_both_kernel, trim_both)

static MUST_USE bool split_part(const Call *call, StringView string, StringView separator, int64_t number,
                                StringView *part, Error *error) {
    if (number == 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "field position must not be zero");
    }
    if (number < 0) {
        number += 2 + (int64_t)text_count_occurrences(&string, &separator);
    }
    const char *start = string_data(&string);
    const char *end = start + string.length;
    const char *next = text_find(start, end, &separator);
    for (; number > 1 && next != end; number--) {
        start = next + separator.length;
        next = text_find(start, end, &separator);
    }
    *part = string_view(start, number == 1 ? (size_t)(next - start) : 0);
    return true;
}
DEFINE_TERNARY_KERNEL(split_part_kernel, split_part, StringView, StringView, int64_t, StringView)

/* clang-format off */
#define FUNCTIONS_OF(type)                                                             \
    INFALLIBLE_FUNCTION("octet_length", TYPE_INTEGER, count_bytes_kernel, type),       \
    INFALLIBLE_FUNCTION("position", TYPE_INTEGER, position_kernel, type, type),        \
    INFALLIBLE_FUNCTION("substring", type, suffix_kernel, type, TYPE_INTEGER),         \
    INFALLIBLE_FUNCTION("substr", type, suffix_kernel, type, TYPE_INTEGER),            \
    INFALLIBLE_FUNCTION("ltrim", type, trim_start_kernel, type, type),                 \
    INFALLIBLE_FUNCTION("rtrim", type, trim_end_kernel, type, type),                   \
    INFALLIBLE_FUNCTION("btrim", type, trim_both_kernel, type, type),                  \
    FUNCTION("bit_length", TYPE_INTEGER, count_bits_kernel, type),                     \
    FUNCTION("overlay", type, overlay_kernel, type, type, TYPE_INTEGER),               \
    FUNCTION("overlay", type, overlay_kernel, type, type, TYPE_INTEGER, TYPE_INTEGER), \
    FUNCTION("substring", type, substring_kernel, type, TYPE_INTEGER, TYPE_INTEGER),   \
    FUNCTION("substr", type, substring_kernel, type, TYPE_INTEGER, TYPE_INTEGER)

#define CHARACTER_COUNTS_OF(type)                                                    \
    INFALLIBLE_FUNCTION("length", TYPE_INTEGER, count_characters_kernel, type),      \
    INFALLIBLE_FUNCTION("char_length", TYPE_INTEGER, count_characters_kernel, type), \
    INFALLIBLE_FUNCTION("character_length", TYPE_INTEGER, count_characters_kernel, type)
/* clang-format on */

static const Function functions[] = {
    FUNCTIONS_OF(TYPE_TEXT),
    FUNCTIONS_OF(TYPE_BYTEA),
    CHARACTER_COUNTS_OF(TYPE_TEXT),
    CHARACTER_COUNTS_OF(TYPE_CHARACTER),
    INFALLIBLE_FUNCTION("length", TYPE_INTEGER, count_bytes_kernel, TYPE_BYTEA),
    INFALLIBLE_FUNCTION("octet_length", TYPE_INTEGER, count_bytes_kernel, TYPE_CHARACTER),
    INFALLIBLE_FUNCTION("strpos", TYPE_INTEGER, position_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("starts_with", TYPE_BOOLEAN, starts_with_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("^@", TYPE_BOOLEAN, starts_with_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("left", TYPE_TEXT, left_kernel, TYPE_TEXT, TYPE_INTEGER),
    INFALLIBLE_FUNCTION("right", TYPE_TEXT, right_kernel, TYPE_TEXT, TYPE_INTEGER),
    INFALLIBLE_FUNCTION("ltrim", TYPE_TEXT, trim_start_kernel, TYPE_TEXT),
    INFALLIBLE_FUNCTION("rtrim", TYPE_TEXT, trim_end_kernel, TYPE_TEXT),
    INFALLIBLE_FUNCTION("btrim", TYPE_TEXT, trim_both_kernel, TYPE_TEXT),
    FUNCTION("split_part", TYPE_TEXT, split_part_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_INTEGER),
};

const FunctionTable string_functions = FUNCTION_TABLE(functions);
