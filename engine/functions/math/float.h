/* float.h: the last step of every function and cast whose result is a real or a double precision. */
#pragma once

#include <math.h>

#include "engine/functions/kernel.h"

/* Rounds a number to the call's result type. An infinity or a zero that the arguments do not account
 * for means that the true result was out of range, which is an error. */
static inline MUST_USE bool float_fit_result(const Call *call, double number, bool may_be_infinite,
                                             bool may_be_zero, double *result, Error *error) {
    *result = call->result_type.id == TYPE_REAL ? (float)number : number;
    if (UNLIKELY(isinf(*result) && !may_be_infinite)) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow");
    }
    if (UNLIKELY(!may_be_zero && *result == 0)) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: underflow");
    }
    return true;
}

/* For a formula in `number` that is defined everywhere and cannot leave the range. */
#define DEFINE_FORMULA_KERNEL(kernel, formula)                                                \
    static bool kernel##_row(const Call *call, double number, double *result, Error *error) { \
        *result = (formula);                                                                  \
        return true;                                                                          \
    }                                                                                         \
    DEFINE_UNARY_KERNEL(kernel, kernel##_row, double, double)
