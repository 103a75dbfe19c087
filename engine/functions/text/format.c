/* format.c: the function format. A specifier is "%", then optionally "n$" to choose an argument, "-" to pad
 * on the right, and a width (digits, "*" or "*n$"), and then its type: "s", "I" or "L". */
#include "base/utf8.h"
#include "engine/functions/text/builder.h"
#include "engine/functions/text/quote.h"
#include "engine/functions/text/text.h"
#include "engine/types/digits.h"

enum {
    NO_ARGUMENT = -1,
    NEXT_ARGUMENT = 0,
};

typedef struct Specifier {
    int32_t argument;
    int32_t width_argument;
    int32_t width;
    bool pads_right;
    char type;
} Specifier;

/* The work on one row. */
typedef struct Formatter {
    const Call *call;
    size_t row;
    const char *next;
    const char *end;
    size_t last_argument; /* that was used */
    Builder output;
} Formatter;

static MUST_USE bool reject_specifier(const Formatter *formatter, Error *error) {
    if (formatter->next == formatter->end) {
        error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unterminated format() type specifier");
    } else {
        error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized format() type specifier \"%.*s\"",
                  (int)utf8_skip_characters(formatter->next, (size_t)(formatter->end - formatter->next), 1),
                  formatter->next);
    }
    error_set_hint(error, "For a single \"%%\" use \"%%%%\".");
    return false;
}

static MUST_USE bool reject_number(Error *error) {
    FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "number is out of range");
}

/* Steps on within a specifier, which must not end there. */
static MUST_USE bool advance(Formatter *formatter, Error *error) {
    return ++formatter->next < formatter->end || reject_specifier(formatter, error);
}

/* Zero if there are no digits. */
static MUST_USE bool read_number(Formatter *formatter, int32_t *number, Error *error) {
    for (*number = 0; digit_is_decimal(*formatter->next);) {
        if (__builtin_add_overflow((int64_t)*number * 10, *formatter->next - '0', number)) {
            return reject_number(error);
        }
        TRY(advance(formatter, error));
    }
    return true;
}

static MUST_USE bool end_position(Formatter *formatter, int32_t position, Error *error) {
    if (*formatter->next != '$') {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "width argument position must be ended by \"$\"");
    }
    if (position == 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "format specifies argument 0, but arguments are numbered from 1");
    }
    return advance(formatter, error);
}

static MUST_USE bool read_options(Formatter *formatter, Specifier *specifier, Error *error) {
    if (digit_is_decimal(*formatter->next)) {
        int32_t number = 0;
        TRY(read_number(formatter, &number, error));
        if (*formatter->next != '$') {
            specifier->width = number;
            return true;
        }
        specifier->argument = number;
        TRY(end_position(formatter, number, error));
    }
    while (*formatter->next == '-') {
        specifier->pads_right = true;
        TRY(advance(formatter, error));
    }
    if (*formatter->next != '*') {
        return read_number(formatter, &specifier->width, error);
    }
    TRY(advance(formatter, error));
    specifier->width_argument = NEXT_ARGUMENT;
    return !digit_is_decimal(*formatter->next) ||
           (read_number(formatter, &specifier->width_argument, error) &&
            end_position(formatter, specifier->width_argument, error));
}

/* In its text form. */
static MUST_USE bool take_argument(Formatter *formatter, int32_t position, Value *value, Error *error) {
    const Call *call = formatter->call;
    formatter->last_argument = position == NEXT_ARGUMENT ? formatter->last_argument + 1 : (size_t)position;
    if (formatter->last_argument >= call->argument_count) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "too few arguments for format()");
    }
    const Vector *argument = &call->arguments[formatter->last_argument];
    *value = (Value){.is_null = vector_is_null(argument, formatter->row)};
    return value->is_null || text_form_of(call, argument, formatter->row, &value->string, error);
}

static MUST_USE bool take_width(Formatter *formatter, Specifier *specifier, Error *error) {
    Value text;
    Value width = {0};
    TRY(take_argument(formatter, specifier->width_argument, &text, error));
    TRY(text.is_null ||
        value_read_text(type_plain(TYPE_INTEGER), string_data(&text.string), text.string.length,
                        formatter->call->environment, formatter->call->scratch, &width, error));
    specifier->width = (int32_t)width.integer;
    return true;
}

static MUST_USE bool append_padded(Builder *output, const Specifier *specifier, const StringView *string,
                                   Error *error) {
    if (specifier->width == INT32_MIN) {
        return reject_number(error);
    }
    size_t width = (size_t)integer_magnitude(specifier->width);
    size_t characters = width == 0 ? 0 : utf8_count_characters(string_data(string), string->length);
    size_t padding = width - LESSER(width, characters);
    char *place = builder_reserve(output, string->length + padding, error);
    TRY(place);
    bool pads_right = specifier->pads_right || specifier->width < 0;
    memcpy(pads_right ? place : place + padding, string_data(string), string->length);
    memset(pads_right ? place + string->length : place, ' ', padding);
    output->length += string->length + padding;
    return true;
}

/* From just after its percent sign. */
static MUST_USE bool append_specifier(Formatter *formatter, Error *error) {
    Specifier specifier = {.argument = NEXT_ARGUMENT, .width_argument = NO_ARGUMENT};
    TRY(read_options(formatter, &specifier, error));
    specifier.type = *formatter->next;
    if (specifier.type != 's' && specifier.type != 'I' && specifier.type != 'L') {
        return reject_specifier(formatter, error);
    }
    formatter->next++;
    TRY(specifier.width_argument == NO_ARGUMENT || take_width(formatter, &specifier, error));
    Value value;
    TRY(take_argument(formatter, specifier.argument, &value, error));
    if (value.is_null && specifier.type == 'I') {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "null values cannot be formatted as an SQL identifier");
    }
    if (value.is_null) {
        value.string = string_view("NULL", specifier.type == 'L' ? 4 : 0);
    } else if (specifier.type != 's') {
        TRY((specifier.type == 'I' ? quote_identifier : quote_literal)(formatter->call, value.string,
                                                                       &value.string, error));
    }
    return append_padded(&formatter->output, &specifier, &value.string, error);
}

static MUST_USE bool format(const Call *call, size_t row, StringView *result, Error *error) {
    const StringView *pattern = vector_string(&call->arguments[0], row);
    Formatter formatter = {.call = call, .row = row, .next = string_data(pattern), .output = {.call = call}};
    formatter.end = formatter.next + pattern->length;
    while (formatter.next < formatter.end) {
        if (*formatter.next == '%') {
            TRY(advance(&formatter, error));
            if (*formatter.next != '%') {
                TRY(append_specifier(&formatter, error));
                continue;
            }
        }
        TRY(builder_append(&formatter.output, formatter.next++, 1, error));
    }
    *result = builder_string(&formatter.output);
    return true;
}

static MUST_USE bool format_kernel(const Call *call, Vector *result, Error *error) {
    StringView *strings = kernel_allocate_result(call, LAYOUT_STRING, result);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        if (vector_is_null(&call->arguments[0], row)) {
            vector_set_null(result, row, call->scratch);
        } else {
            TRY(format(call, row, &strings[row], error));
        }
    }
    return true;
}

#define FORMATS                                                                                    \
    .name = "format", .result = TYPE_TEXT, .accepts_nulls = true, .volatility = VOLATILITY_STABLE, \
    .kernel = format_kernel

static const Function functions[] = {
    {FORMATS, .arguments = {TYPE_TEXT}},
    {FORMATS, .arguments = {TYPE_TEXT, TYPE_ANY}, .is_variadic = true},
};

const FunctionTable format_functions = FUNCTION_TABLE(functions);
