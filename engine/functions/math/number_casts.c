/* number_casts.c: casts among the integers, the floats and numeric, and between integer and boolean. */
#include <float.h>

#include "base/float_text.h"
#include "engine/functions/math/exact.h"
#include "engine/functions/math/float.h"
#include "engine/types/builtin.h"

static MUST_USE bool integer_to_integer_kernel(const Call *call, Vector *result, Error *error) {
    *result = call->arguments[0];
    return exact_fit_result(call, result, error);
}

static MUST_USE bool integer_to_numeric_kernel(const Call *call, Vector *result, Error *error) {
    *result = call->arguments[0];
    result->type = cast_result_type(result->type, type_plain(TYPE_NUMERIC));
    return cast_apply_modifier(call, result, error);
}

static bool integer_to_float(const Call *call, int64_t integer, double *result, Error *error) {
    *result = call->result_type.id == TYPE_REAL ? (float)integer : (double)integer;
    return true;
}
DEFINE_UNARY_KERNEL(integer_to_float_kernel, integer_to_float, int64_t, double)

static bool integer_to_boolean(const Call *call, int32_t integer, bool *result, Error *error) {
    *result = integer != 0;
    return true;
}
DEFINE_UNARY_KERNEL(integer_to_boolean_kernel, integer_to_boolean, int32_t, bool)

static MUST_USE bool float_to_bigint(const Call *call, double number, int64_t *result, Error *error) {
    double rounded = rint(number);
    if (!(rounded >= (double)INT64_MIN && rounded < -(double)INT64_MIN)) {
        return exact_out_of_range(call, error);
    }
    *result = (int64_t)rounded;
    return true;
}
DEFINE_UNARY_KERNEL(float_to_bigint_kernel, float_to_bigint, double, int64_t)

static MUST_USE bool float_to_integer_kernel(const Call *call, Vector *result, Error *error) {
    return float_to_bigint_kernel(call, result, error) && exact_fit_result(call, result, error);
}

static MUST_USE bool double_to_real(const Call *call, double number, double *result, Error *error) {
    return float_fit_result(call, number, isinf(number), number == 0, result, error);
}
DEFINE_UNARY_KERNEL(double_to_real_kernel, double_to_real, double, double)

/* Keeps only the digits that the float is sure to have right. */
static MUST_USE bool float_to_general(const Call *call, double number, StringView *result, Error *error) {
    char text[FLOAT_TEXT_BYTES];
    int digits = call->function->arguments[0] == TYPE_REAL ? FLT_DIG : DBL_DIG;
    size_t length = float_text_write_rounded(number, digits, text);
    Value value;
    TRY(numeric_type.read_text(text, length, call->environment, call->scratch, &value, error));
    *result = value.string;
    return true;
}
DEFINE_UNARY_KERNEL(float_to_general_kernel, float_to_general, double, StringView)

static MUST_USE bool float_to_numeric_kernel(const Call *call, Vector *result, Error *error) {
    return float_to_general_kernel(call, result, error) && cast_apply_modifier(call, result, error);
}

static MUST_USE bool general_to_integer(const Call *call, StringView number, Int128 *result, Error *error) {
    if (numeric_kind(&number) != NUMERIC_FINITE) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot convert %s to %s",
             numeric_kind(&number) == NUMERIC_NAN ? "NaN" : "infinity",
             type_info(call->result_type.id)->sql_name);
    }
    TRY(numeric_round(&number, 0, ROUND_NEAREST, call->scratch, &number, error));
    return numeric_to_scaled(&number, 0, result) == SCALED_EXACT || exact_out_of_range(call, error);
}
DEFINE_UNARY_KERNEL(general_to_integer_kernel, general_to_integer, StringView, Int128)

static MUST_USE bool numeric_to_integer_kernel(const Call *call, Vector *result, Error *error) {
    TRY(exact_round(call, &call->arguments[0], 0, ROUND_NEAREST, result) ||
        general_to_integer_kernel(call, result, error));
    result->type = call->result_type;
    return exact_fit_result(call, result, error);
}

/* The float's reader rounds just once, and words the error for a number out of its range. */
static MUST_USE bool general_to_float(const Call *call, StringView number, double *result, Error *error) {
    if (call->result_type.id == TYPE_DOUBLE) {
        *result = numeric_to_double(&number);
        if (isnormal(*result)) {
            return true;
        }
    }
    Buffer *text = kernel_buffer(call);
    Value value = value_string(number);
    numeric_type.write_text(&value, call->environment, text);
    TRY(type_info(call->result_type.id)
            ->read_text(text->data, text->length, call->environment, call->scratch, &value, error));
    *result = value.real;
    return true;
}
DEFINE_UNARY_KERNEL(general_to_float_kernel, general_to_float, StringView, double)

static MUST_USE bool numeric_to_double_kernel(const Call *call, Vector *result, Error *error) {
    const Vector *number = &call->arguments[0];
    if (!layout_is_integer(number->layout) ||
        !scaled_divides_exactly(number->bounds.minimum, number->type.scale) ||
        !scaled_divides_exactly(number->bounds.maximum, number->type.scale)) {
        return general_to_float_kernel(call, result, error);
    }
    const Operand scaled = kernel_operand(call, 0, LAYOUT_INT64);
    double divisor = (double)power_of_ten(number->type.scale);
    double *quotients = kernel_allocate_result(call, LAYOUT_DOUBLE, result);
    FOR_EACH_LIVE_ROW(call->live, row, quotients[row] = (double)OPERAND_AT(int64_t, scaled, row) / divisor);
    return true;
}

/* clang-format off */
#define CASTS_BETWEEN_INTEGERS(narrower, wider)                                           \
    CAST(narrower, wider, CAST_IMPLICIT, .kernel = identity_kernel, .never_fails = true), \
    CAST(wider, narrower, CAST_ASSIGNMENT, .kernel = integer_to_integer_kernel)

#define CASTS_OF_INTEGER(type)                                                                          \
    CAST(type, TYPE_NUMERIC, CAST_IMPLICIT, .kernel = integer_to_numeric_kernel, .never_fails = true), \
    CAST(type, TYPE_REAL, CAST_IMPLICIT, .kernel = integer_to_float_kernel, .never_fails = true),      \
    CAST(type, TYPE_DOUBLE, CAST_IMPLICIT, .kernel = integer_to_float_kernel, .never_fails = true),    \
    CAST(TYPE_NUMERIC, type, CAST_ASSIGNMENT, .kernel = numeric_to_integer_kernel),                    \
    CAST(TYPE_REAL, type, CAST_ASSIGNMENT, .kernel = float_to_integer_kernel),                         \
    CAST(TYPE_DOUBLE, type, CAST_ASSIGNMENT, .kernel = float_to_integer_kernel)
/* clang-format on */

CastTable number_casts = {
    CASTS_BETWEEN_INTEGERS(TYPE_SMALLINT, TYPE_INTEGER),
    CASTS_BETWEEN_INTEGERS(TYPE_SMALLINT, TYPE_BIGINT),
    CASTS_BETWEEN_INTEGERS(TYPE_INTEGER, TYPE_BIGINT),
    CASTS_OF_INTEGER(TYPE_SMALLINT),
    CASTS_OF_INTEGER(TYPE_INTEGER),
    CASTS_OF_INTEGER(TYPE_BIGINT),
    CAST(TYPE_REAL, TYPE_DOUBLE, CAST_IMPLICIT, .kernel = identity_kernel, .never_fails = true),
    CAST(TYPE_DOUBLE, TYPE_REAL, CAST_ASSIGNMENT, .kernel = double_to_real_kernel),
    CAST(TYPE_REAL, TYPE_NUMERIC, CAST_ASSIGNMENT, .kernel = float_to_numeric_kernel, .never_fails = true),
    CAST(TYPE_DOUBLE, TYPE_NUMERIC, CAST_ASSIGNMENT, .kernel = float_to_numeric_kernel, .never_fails = true),
    CAST(TYPE_NUMERIC, TYPE_REAL, CAST_IMPLICIT, .kernel = general_to_float_kernel),
    CAST(TYPE_NUMERIC, TYPE_DOUBLE, CAST_IMPLICIT, .kernel = numeric_to_double_kernel),
    CAST(TYPE_BOOLEAN, TYPE_INTEGER, CAST_EXPLICIT, .kernel = identity_kernel, .never_fails = true),
    CAST(TYPE_INTEGER, TYPE_BOOLEAN, CAST_EXPLICIT, .kernel = integer_to_boolean_kernel, .never_fails = true),
};
