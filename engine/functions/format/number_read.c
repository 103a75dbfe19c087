/* to_number. It gathers the sign and digits that the format has places for, and reads those as a numeric. */
#include "engine/functions/format/number_format.h"
#include "engine/types/numeric.h"

enum {
    SHIFTED_SCALE = 16 /* PostgreSQL undoes V with a power of ten that it rounds to this */
};

typedef struct NumberReader {
    const NumberFormat *format;
    Cursor text;
    Buffer *digits; /* starts with the sign, or a space until that is found */
    bool has_digits;
    bool has_point;
    int fraction_digits;
} NumberReader;

static bool is_sign(char byte) {
    return byte == '-' || byte == '+';
}

static bool lacks_sign(const NumberReader *reader) {
    return reader->digits->data[0] == ' ';
}

static void read_leading_sign(NumberReader *reader) {
    const NumberFormat *format = reader->format;
    char next = cursor_peek(&reader->text);
    if (is_sign(next) || (next == '<' && number_format_has(format, NUMBER_BRACKETS))) {
        reader->digits->data[0] = next == '+' ? '+' : '-';
        reader->text.at++;
    }
}

/* The cursor is at the digit or point that was just read, or at what stood in its place. */
static void read_trailing_sign(NumberReader *reader, bool has_read) {
    const NumberFormat *format = reader->format;
    Cursor *text = &reader->text;
    if (number_format_has(format, NUMBER_ANCHORED_SIGN)) {
        if (has_read && text->at + 1 < text->end && is_sign(text->at[1])) {
            reader->digits->data[0] = *++text->at;
        }
    } else if (!has_read && is_sign(*text->at) &&
               (number_format_has(format, NUMBER_PLUS) || number_format_has(format, NUMBER_MINUS))) {
        reader->digits->data[0] = *text->at;
    }
}

/* Leaves the cursor at the last byte that it used. */
static void read_place(NumberReader *reader, NumberPattern pattern) {
    Cursor *text = &reader->text;
    text->at += cursor_peek(text) == ' ';
    if (lacks_sign(reader) && pattern != NUMBER_POINT && !reader->has_digits) {
        read_leading_sign(reader);
    }
    char next = cursor_peek(text);
    bool is_digit = digit_is_decimal(next);
    if (next == '\0' ||
        (is_digit && reader->has_point && reader->fraction_digits == reader->format->fraction_digits)) {
        return;
    }
    bool is_point = next == '.' && !reader->has_point && number_format_has(reader->format, NUMBER_POINT);
    if (is_digit || is_point) {
        buffer_append_byte(reader->digits, next);
        reader->fraction_digits += reader->has_point;
        reader->has_digits |= is_digit;
        reader->has_point |= is_point;
    }
    if (lacks_sign(reader) && reader->has_digits) {
        read_trailing_sign(reader, is_digit || is_point);
    }
}

/* Skips characters, but none that could be part of the number. */
static void skip_decoration(Cursor *text, int count) {
    for (; count > 0 && strchr("0123456789.,+-", cursor_peek(text)) == NULL; count--) {
        cursor_skip_character(text);
    }
}

static void read_step(NumberReader *reader, const NumberStep *step) {
    const NumberFormat *format = reader->format;
    Cursor *text = &reader->text;
    char next = cursor_peek(text);
    switch (step->pattern) {
    case NUMBER_LITERAL:
        for (size_t count = utf8_count_characters(string_data(&step->text), step->text.length); count > 0;
             count--) {
            cursor_skip_character(text);
        }
        break;
    case NUMBER_COMMA:
        text->at += next == ',' && !number_format_has(format, NUMBER_UNPADDED);
        break;
    case NUMBER_CURRENCY:
        skip_decoration(text, 1);
        break;
    case NUMBER_ORDINAL:
        skip_decoration(text, number_format_has(format, NUMBER_POINT) ? 0 : 2);
        break;
    case NUMBER_MINUS:
    case NUMBER_PLUS:
    case NUMBER_SIGN:
        if (is_sign(next) && step->pattern != (next == '-' ? NUMBER_PLUS : NUMBER_MINUS)) {
            reader->digits->data[0] = *text->at++;
        } else {
            skip_decoration(text, 1);
        }
        break;
    default:
        read_place(reader, step->pattern);
        text->at += text->at < text->end;
    }
}

static MUST_USE bool undo_shift(const Call *call, int digits, StringView *number, Error *error) {
    StringView factor = numeric_from_scaled(digits > SHIFTED_SCALE ? 0 : power_of_ten(SHIFTED_SCALE - digits),
                                            SHIFTED_SCALE, call->scratch);
    return numeric_multiply(number, &factor, call->scratch, number, error);
}

static bool to_number(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (arguments[1].string.length == 0) {
        *result = value_null();
        return true;
    }
    const NumberFormat *format = number_format_of(call, &arguments[1].string, error);
    TRY(format);
    if (number_format_has(format, NUMBER_SCIENTIFIC) || number_format_has(format, NUMBER_ROMAN)) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "\"%s\" not supported for input",
             number_format_has(format, NUMBER_ROMAN) ? "RN" : "EEEE");
    }
    NumberReader reader = {
        .format = format, .text = cursor_over(&arguments[0].string), .digits = format->digits};
    Buffer *digits = reader.digits;
    digits->length = 0;
    buffer_append_byte(digits, ' ');
    for (size_t index = 0; index < format->steps.count && reader.text.at < reader.text.end; index++) {
        read_step(&reader, &format->steps.items[index]);
    }
    digits->length -= digits->data[digits->length - 1] == '.';
    const TypeInfo *numeric = type_info(TYPE_NUMERIC);
    int precision = format->whole_digits + format->shift_digits + reader.fraction_digits;
    TRY(numeric->read_text(digits->data, digits->length, call->environment, call->scratch, result, error));
    TRY(numeric_sign(&result->string) == 0 ||
        numeric->apply_modifier(result, numeric_modifier(precision, reader.fraction_digits), false,
                                call->scratch, error));
    return !number_format_has(format, NUMBER_SHIFT) ||
           undo_shift(call, format->shift_digits, &result->string, error);
}
DEFINE_VALUE_KERNEL(to_number_kernel, to_number)

static const Function rows[] = {
    STABLE_FUNCTION("to_number", TYPE_NUMERIC, to_number_kernel, TYPE_TEXT, TYPE_TEXT),
};

const FunctionTable number_reading_functions = FUNCTION_TABLE(rows);
