#include "engine/functions/math/exact.h"

#include <stdlib.h>

#include "engine/vector/arithmetic.h"

static bool values_within(const Call *call, Vector *vector, Bounds limits) {
    if (!bounds_contain(limits, vector->bounds)) {
        vector->bounds = vector_measure(vector, call->live, call->scratch);
    }
    return bounds_contain(limits, vector->bounds);
}

bool exact_out_of_range(const Call *call, Error *error) {
    FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "%s out of range",
         type_info(call->result_type.id)->sql_name);
}

bool exact_fit_result(const Call *call, Vector *vector, Error *error) {
    Layout widest = type_info(call->result_type.id)->layout;
    if (!values_within(call, vector, layout_bounds(widest))) {
        return exact_out_of_range(call, error);
    }
    if (vector->layout > widest) {
        *vector = vector_resize(vector, layout_for_bounds(vector->bounds), call->live, call->scratch);
    }
    return true;
}

bool exact_fits_digits(const Call *call, Vector *vector, int digits) {
    Int128 largest = power_of_ten(LESSER(digits, SCALED_MAXIMUM_DIGITS)) - 1;
    return values_within(call, vector, (Bounds){.minimum = -largest, .maximum = largest});
}

bool exact_negate(const Call *call, const Vector *vector, Vector *result) {
    Vector zero = {.type = vector->type,
                   .form = FORM_CONSTANT,
                   .layout = LAYOUT_INT8,
                   .data = NEW(call->scratch, int8_t)};
    return vector_arithmetic(ARITHMETIC_SUBTRACT, &zero, vector, call->live, call->scratch, result);
}

/* The divisor is even, being a power of ten. */
#define DEFINE_DIVISION(name, Integer)                                                                    \
    static Integer name(Integer number, Integer divisor, Rounding rounding) {                             \
        Integer left_over = number % divisor;                                                             \
        bool is_half_or_more = left_over >= divisor / 2 || left_over <= -divisor / 2;                     \
        bool steps_out = left_over != 0 && rounding_steps_out(rounding, number < 0, is_half_or_more);     \
        return number / divisor + (steps_out ? (number < 0 ? -1 : 1) : 0);                                \
    }                                                                                                     \
    static void name##_vector(const Call *call, const Vector *vector, Integer divisor, Rounding rounding, \
                              Vector *result) {                                                           \
        const Operand numbers = kernel_operand_of(call, vector, LAYOUT_OF(Integer));                      \
        void *quotients = kernel_allocate_result(call, LAYOUT_OF(Integer), result);                       \
        FOR_EACH_LIVE_ROW(call->live, row,                                                                \
                          ((Integer *)quotients)[row] =                                                   \
                              name(OPERAND_AT(Integer, numbers, row), divisor, rounding));                \
    }

DEFINE_DIVISION(divide_narrow, int64_t)
DEFINE_DIVISION(divide_wide, Int128)

bool exact_round(const Call *call, const Vector *vector, int scale, Rounding rounding, Vector *result) {
    TRY(layout_is_integer(vector->layout) && scale >= 0 && scale <= NUMERIC_MAXIMUM_SCALE);
    int dropped = vector->type.scale - scale;
    TRY(abs(dropped) <= SCALED_MAXIMUM_DIGITS);
    if (dropped <= 0) {
        return vector_rescale(vector, scale, call->live, call->scratch, result);
    }
    Int128 divisor = power_of_ten(dropped);
    if (vector->layout <= LAYOUT_INT64 && divisor <= INT64_MAX) {
        divide_narrow_vector(call, vector, (int64_t)divisor, rounding, result);
    } else {
        divide_wide_vector(call, vector, divisor, rounding, result);
    }
    result->type = type_plain(TYPE_NUMERIC);
    result->type.scale = scale;
    result->bounds.minimum = divide_wide(vector->bounds.minimum, divisor, rounding);
    result->bounds.maximum = divide_wide(vector->bounds.maximum, divisor, rounding);
    return true;
}
