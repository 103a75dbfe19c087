/* string_building.c: functions that make new strings. Each works out the length first, so that the
 * budget can refuse a huge result before any of it is written. */
#include <unicode/utf8.h>

#include "base/utf8.h"
#include "engine/functions/text/appending.h"
#include "engine/functions/text/text.h"

static char *put(char *place, const StringView *string) {
    return mempcpy(place, string_data(string), string->length);
}

bool text_join(const Call *call, const StringView *parts, size_t count, const StringView *separator,
               StringView *result, Error *error) {
    size_t length = count == 0 ? 0 : (count - 1) * separator->length;
    for (size_t at = 0; at < count; at++) {
        length += parts[at].length;
    }
    char *text = kernel_allocate_string(call, length, error);
    TRY(text);
    char *end = text;
    for (size_t at = 0; at < count; at++) {
        end = put(at == 0 ? end : put(end, separator), &parts[at]);
    }
    *result = string_view_padded(text, length);
    return true;
}

static MUST_USE bool append(const Call *call, StringView left, StringView right, StringView *result,
                            Error *error) {
    return text_join(call, (StringView[]){left, right}, 2, &(StringView){0}, result, error);
}
DEFINE_BINARY_KERNEL(append_kernel, append, StringView, StringView, StringView)

/* Text on one side, and on the other anything, which is cast to text. */
static MUST_USE bool append_any_kernel(const Call *call, Vector *result, Error *error) {
    size_t other = call->function->arguments[0] == TYPE_TEXT ? 1 : 0;
    Vector texts[] = {call->arguments[0], call->arguments[1]};
    TRY(text_cast_argument(call, other, &texts[other], error));
    Call appending = *call;
    appending.arguments = texts;
    return append_kernel(&appending, result, error);
}

static MUST_USE bool append_all_kernel(const Call *call, Vector *result, Error *error) {
    StringView *parts = NEW_RAW_ARRAY(call->scratch, StringView, call->argument_count);
    StringView *strings = kernel_allocate_result(call, LAYOUT_STRING, result);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        for (size_t index = 0; index < call->argument_count; index++) {
            parts[index] = *vector_string(&call->arguments[index], row);
        }
        TRY(text_join(call, parts, call->argument_count, &(StringView){0}, &strings[row], error));
    }
    return true;
}

const Function append_all_function = {.name = "||",
                                      .arguments = {TYPE_TEXT},
                                      .result = TYPE_TEXT,
                                      .is_variadic = true,
                                      .never_fails = true,
                                      .kernel = append_all_kernel};

bool function_appends_text(const Function *function) {
    return function->result == TYPE_TEXT &&
           (function->kernel == append_kernel || function->kernel == append_any_kernel);
}

/* The text forms of a row's arguments from `first` on, without the nulls. */
static MUST_USE bool collect_parts(const Call *call, size_t first, size_t row, StringView *parts,
                                   size_t *count, Error *error) {
    for (size_t index = first; index < call->argument_count; index++) {
        const Vector *argument = &call->arguments[index];
        if (!vector_is_null(argument, row)) {
            TRY(text_form_of(call, argument, row, &parts[(*count)++], error));
        }
    }
    return true;
}

/* Both concat and concat_ws, whose first argument is the separator. */
static MUST_USE bool concatenate_kernel(const Call *call, Vector *result, Error *error) {
    bool has_separator = call->function->arguments[0] == TYPE_TEXT;
    const StringView nothing = {0};
    StringView *parts = NEW_ARRAY(call->scratch, StringView, call->argument_count);
    StringView *strings = kernel_allocate_result(call, LAYOUT_STRING, result);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        if (has_separator && vector_is_null(&call->arguments[0], row)) {
            vector_set_null(result, row, call->scratch);
            continue;
        }
        size_t count = 0;
        TRY(collect_parts(call, has_separator ? 1 : 0, row, parts, &count, error));
        const StringView *separator = has_separator ? vector_string(&call->arguments[0], row) : &nothing;
        TRY(text_join(call, parts, count, separator, &strings[row], error));
    }
    return true;
}

static MUST_USE bool case_kernel(const Call *call, Vector *result, Error *error) {
    return text_change_case(call, &call->arguments[0], text_case_named(call->function->name), result, error);
}

static MUST_USE bool replace(const Call *call, StringView string, StringView from, StringView to,
                             StringView *result, Error *error) {
    size_t count = text_count_occurrences(&string, &from);
    if (count == 0) {
        *result = string;
        return true;
    }
    size_t length = string.length - count * from.length + count * to.length;
    char *text = kernel_allocate_string(call, length, error);
    TRY(text);
    const char *rest = string_data(&string);
    const char *end = rest + string.length;
    char *place = text;
    for (; count > 0; count--) {
        const char *found = text_find(rest, end, &from);
        place = put(mempcpy(place, rest, (size_t)(found - rest)), &to);
        rest = found + from.length;
    }
    memcpy(place, rest, (size_t)(end - rest));
    *result = string_view_padded(text, length);
    return true;
}
DEFINE_TERNARY_KERNEL(replace_kernel, replace, StringView, StringView, StringView, StringView)

/* Fills `length` bytes with copies of the string, doubling what is there each time. */
static char *put_repeatedly(char *place, const StringView *string, size_t length) {
    size_t filled = LESSER(string->length, length);
    memcpy(place, string_data(string), filled);
    for (; filled < length; filled *= 2) {
        memcpy(place + filled, place, LESSER(filled, length - filled));
    }
    return place + length;
}

static MUST_USE bool repeat(const Call *call, StringView string, int32_t times, StringView *result,
                            Error *error) {
    size_t length = string.length * (size_t)GREATER(times, 0);
    char *text = kernel_allocate_string(call, length, error);
    TRY(text);
    put_repeatedly(text, &string, length);
    *result = string_view_padded(text, length);
    return true;
}
DEFINE_BINARY_KERNEL(repeat_kernel, repeat, StringView, int32_t, StringView)

/* The bytes that so many characters take when the filling is repeated to make them. */
static size_t measure_filling(const StringView *filling, size_t characters) {
    size_t cycle = utf8_count_characters(string_data(filling), filling->length);
    if (cycle == 0) {
        return 0;
    }
    return characters / cycle * filling->length +
           utf8_skip_characters(string_data(filling), filling->length, characters % cycle);
}

static MUST_USE bool pad(const Call *call, bool at_start, const StringView *string, int32_t wanted,
                         const StringView *filling, StringView *result, Error *error) {
    size_t characters = (size_t)GREATER(wanted, 0);
    const char *original = string_data(string);
    size_t kept = utf8_skip_characters(original, string->length, characters);
    size_t added = measure_filling(filling, characters - utf8_count_characters(original, kept));
    char *text = kernel_allocate_string(call, kept + added, error);
    TRY(text);
    memcpy(at_start ? text + added : text, original, kept);
    put_repeatedly(at_start ? text : text + kept, filling, added);
    *result = string_view_padded(text, kept + added);
    return true;
}

static MUST_USE bool pad_vector(const Call *call, bool at_start, Vector *result, Error *error) {
    const Operand strings = kernel_operand(call, 0, LAYOUT_STRING);
    const Operand lengths = kernel_operand(call, 1, LAYOUT_INT32);
    const Operand fillings = text_operand_or_space(call, 2);
    KERNEL_LOOP(pad, StringView, at_start, &OPERAND_AT(StringView, strings, row),
                OPERAND_AT(int32_t, lengths, row), &OPERAND_AT(StringView, fillings, row));
}

static MUST_USE bool pad_start_kernel(const Call *call, Vector *result, Error *error) {
    return pad_vector(call, true, result, error);
}

static MUST_USE bool pad_end_kernel(const Call *call, Vector *result, Error *error) {
    return pad_vector(call, false, result, error);
}

static MUST_USE bool reverse(const Call *call, StringView string, StringView *result, Error *error) {
    const char *original = string_data(&string);
    char *text = kernel_allocate_string(call, string.length, error);
    TRY(text);
    for (size_t at = 0, step = 0; at < string.length; at += step) {
        step = 1 + U8_COUNT_TRAIL_BYTES_UNSAFE(original[at]);
        if (step == 1) {
            text[string.length - at - 1] = original[at];
        } else {
            memcpy(text + string.length - at - step, original + at, step);
        }
    }
    *result = string_view_padded(text, string.length);
    return true;
}
DEFINE_UNARY_KERNEL(reverse_kernel, reverse, StringView, StringView)

/* Functions that take any type read the Environment, for the sake of its text form. */
#define WRITES_TEXT_FORMS .result = TYPE_TEXT, .never_fails = true, .volatility = VOLATILITY_STABLE
#define CONCATENATES \
    WRITES_TEXT_FORMS, .is_variadic = true, .accepts_nulls = true, .kernel = concatenate_kernel

static const Function functions[] = {
    INFALLIBLE_FUNCTION("||", TYPE_TEXT, append_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("||", TYPE_BYTEA, append_kernel, TYPE_BYTEA, TYPE_BYTEA),
    {.name = "||",
     .arguments = {TYPE_TEXT, TYPE_ANYNONARRAY},
     WRITES_TEXT_FORMS,
     .kernel = append_any_kernel},
    {.name = "||",
     .arguments = {TYPE_ANYNONARRAY, TYPE_TEXT},
     WRITES_TEXT_FORMS,
     .kernel = append_any_kernel},
    {.name = "concat", .arguments = {TYPE_ANY}, CONCATENATES},
    {.name = "concat_ws", .arguments = {TYPE_TEXT, TYPE_ANY}, CONCATENATES},
    INFALLIBLE_FUNCTION("upper", TYPE_TEXT, case_kernel, TYPE_TEXT),
    INFALLIBLE_FUNCTION("lower", TYPE_TEXT, case_kernel, TYPE_TEXT),
    INFALLIBLE_FUNCTION("initcap", TYPE_TEXT, case_kernel, TYPE_TEXT),
    INFALLIBLE_FUNCTION("replace", TYPE_TEXT, replace_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("reverse", TYPE_TEXT, reverse_kernel, TYPE_TEXT),
    /* With these, one ordinary number is enough to ask for too much. */
    FUNCTION("repeat", TYPE_TEXT, repeat_kernel, TYPE_TEXT, TYPE_INTEGER),
    FUNCTION("lpad", TYPE_TEXT, pad_start_kernel, TYPE_TEXT, TYPE_INTEGER),
    FUNCTION("lpad", TYPE_TEXT, pad_start_kernel, TYPE_TEXT, TYPE_INTEGER, TYPE_TEXT),
    FUNCTION("rpad", TYPE_TEXT, pad_end_kernel, TYPE_TEXT, TYPE_INTEGER),
    FUNCTION("rpad", TYPE_TEXT, pad_end_kernel, TYPE_TEXT, TYPE_INTEGER, TYPE_TEXT),
};

const FunctionTable string_building_functions = FUNCTION_TABLE(functions);
