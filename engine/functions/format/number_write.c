/* to_char for numbers: each type's way to plain digits, which number_layout then places. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/float_text.h"
#include "engine/functions/format/number_layout.h"
#include "engine/types/numeric.h"

enum {
    DOUBLE_TEXT_BYTES = DBL_MAX_10_EXP + 16, /* besides the digits after the point */
};

static void write_scientific_marks(const NumberFormat *format) {
    buffer_append_byte(format->output, ' ');
    template_append_repeated('#', format->whole_digits, format->output);
    buffer_append_byte(format->output, '.');
    template_append_repeated('#', format->fraction_digits + (int)strlen("e+00"), format->output);
}

/* Floats. */

static void append_float(double number, int precision, FloatNotation notation, Buffer *output) {
    if (!isfinite(number)) {
        buffer_append_string(output, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    size_t room = DOUBLE_TEXT_BYTES + (size_t)precision;
    char *place = buffer_reserve(output, room);
    output->length += float_text_write_precisely(number, precision, notation, place, room);
}

static void write_scientific_float(const NumberFormat *format, double number) {
    if (!isfinite(number)) {
        write_scientific_marks(format);
        return;
    }
    template_append_repeated(' ', !signbit(number), format->output);
    append_float(number, format->fraction_digits, FLOAT_SCIENTIFIC, format->output);
}

/* No more digits are shown after the point than the type can be trusted with. */
static MUST_USE bool write_float(const NumberFormat *format, double number, bool is_single, Error *error) {
    if (format->shift_digits > 0) {
        double factor = pow(10, format->shift_digits);
        number = is_single ? (float)number * (float)factor : number * factor;
    }
    Buffer *digits = format->digits;
    append_float(fabs(number), 0, FLOAT_FIXED, digits);
    int trusted = (is_single ? FLT_DIG : DBL_DIG) - (int)digits->length;
    int fraction_digits = LESSER(format->fraction_digits, GREATER(trusted, 0));
    digits->length = 0;
    append_float(number, fraction_digits, FLOAT_FIXED, digits);
    return number_lay_out(format, buffer_string(digits), fraction_digits, error);
}

/* Exact numbers. */

static MUST_USE bool shift_numeric(StringView *number, int digits, Arena *scratch, Error *error) {
    for (int step = 0; digits != 0; digits -= step) {
        step = LESSER(GREATER(digits, -SCALED_MAXIMUM_DIGITS), SCALED_MAXIMUM_DIGITS);
        StringView factor = numeric_from_scaled(power_of_ten(GREATER(step, 0)), GREATER(-step, 0), scratch);
        TRY(numeric_multiply(number, &factor, scratch, number, error));
    }
    return true;
}

static void append_numeric(StringView number, Buffer *output) {
    type_info(TYPE_NUMERIC)->write_text(&(Value){.string = number}, NULL, output);
}

static MUST_USE bool write_scientific_numeric(const NumberFormat *format, StringView number, Arena *scratch,
                                              Error *error) {
    if (numeric_kind(&number) != NUMERIC_FINITE) {
        write_scientific_marks(format);
        return true;
    }
    append_numeric(number, format->digits);
    const char *text = buffer_string(format->digits);
    int point = (int)strcspn(text, ".");
    int first = (int)strcspn(text, "123456789");
    int exponent = numeric_sign(&number) == 0 ? 0 : point - first - (first < point);
    TRY(shift_numeric(&number, -exponent, scratch, error) &&
        numeric_round(&number, format->fraction_digits, ROUND_NEAREST, scratch, &number, error));
    template_append_repeated(' ', numeric_sign(&number) >= 0, format->output);
    append_numeric(number, format->output);
    buffer_append_string(format->output, exponent < 0 ? "e-" : "e+");
    digits_append((UInt128)abs(exponent), 2, format->output);
    return true;
}

static MUST_USE bool write_numeric(const NumberFormat *format, StringView number, Arena *scratch,
                                   Error *error) {
    TRY(shift_numeric(&number, format->shift_digits, scratch, error) &&
        numeric_round(&number, format->fraction_digits, ROUND_NEAREST, scratch, &number, error));
    append_numeric(number, format->digits);
    return number_lay_out(format, buffer_string(format->digits), format->fraction_digits, error);
}

static MUST_USE bool write_integer(const NumberFormat *format, Int128 number, TypeId type, Error *error) {
    Bounds limits = layout_bounds(type_info(type)->layout);
    for (int digit = 0; digit < format->shift_digits; digit++) {
        number *= 10;
        if (number < limits.minimum || number > limits.maximum) {
            FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "%s out of range", type_info(type)->sql_name);
        }
    }
    digits_append_signed(number, format->digits);
    template_append_repeated('.', format->fraction_digits > 0, format->digits);
    template_append_repeated('0', format->fraction_digits, format->digits);
    return number_lay_out(format, buffer_string(format->digits), format->fraction_digits, error);
}

static MUST_USE bool write_roman(const NumberFormat *format, TypeId type, Value value, Arena *scratch,
                                 Error *error) {
    if (type == TYPE_REAL || type == TYPE_DOUBLE) {
        number_lay_out_roman(format, rint(value.real));
        return true;
    }
    double number = (double)value.integer;
    if (type == TYPE_NUMERIC) {
        NumericKind kind = numeric_kind(&value.string);
        if (kind != NUMERIC_FINITE) {
            FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot convert %s to integer",
                 kind == NUMERIC_NAN ? "NaN" : "infinity");
        }
        TRY(numeric_round(&value.string, 0, ROUND_NEAREST, scratch, &value.string, error));
        number = numeric_to_double(&value.string);
    }
    if (number < INT32_MIN || number > INT32_MAX) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "integer out of range");
    }
    number_lay_out_roman(format, number);
    return true;
}

static MUST_USE bool write_value(const NumberFormat *format, TypeId type, const Value *value, Arena *scratch,
                                 Error *error) {
    if (!number_format_has(format, NUMBER_SCIENTIFIC)) {
        return number_format_has(format, NUMBER_ROMAN) ? write_roman(format, type, *value, scratch, error)
               : type == TYPE_NUMERIC                  ? write_numeric(format, value->string, scratch, error)
               : type_is_integer(type)                 ? write_integer(format, value->integer, type, error)
                                       : write_float(format, value->real, type == TYPE_REAL, error);
    }
    if (type == TYPE_NUMERIC || type == TYPE_BIGINT) {
        StringView number =
            type == TYPE_NUMERIC ? value->string : numeric_from_scaled(value->integer, 0, scratch);
        return write_scientific_numeric(format, number, scratch, error);
    }
    write_scientific_float(format, type == TYPE_INTEGER ? (double)value->integer : value->real);
    return true;
}

static bool to_char(const Call *call, const Value *arguments, Value *result, Error *error) {
    const NumberFormat *format = number_format_of(call, &arguments[1].string, error);
    TRY(format);
    format->digits->length = 0;
    format->output->length = 0;
    return write_value(format, call->arguments[0].type.id, &arguments[0], call->scratch, error) &&
           kernel_copy_string(call, format->output->data, format->output->length, &result->string, error);
}
DEFINE_VALUE_KERNEL(to_char_kernel, to_char)

static const Function rows[] = {
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_INTEGER, TYPE_TEXT),
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_BIGINT, TYPE_TEXT),
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_REAL, TYPE_TEXT),
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_DOUBLE, TYPE_TEXT),
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_NUMERIC, TYPE_TEXT),
};

const FunctionTable number_writing_functions = FUNCTION_TABLE(rows);
