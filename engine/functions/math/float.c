/* float.c: operators and functions of real and double precision. Reals are computed as doubles and then
 * rounded, which for + - * and / gives exactly what float arithmetic would. */
#include "engine/functions/math/float.h"

#include "engine/types/numeric_power.h"

static MUST_USE bool add(const Call *call, double left, double right, double *sum, Error *error) {
    return float_fit_result(call, left + right, isinf(left) || isinf(right), true, sum, error);
}
DEFINE_BINARY_KERNEL(add_kernel, add, double, double, double)

static MUST_USE bool subtract(const Call *call, double left, double right, double *difference, Error *error) {
    return float_fit_result(call, left - right, isinf(left) || isinf(right), true, difference, error);
}
DEFINE_BINARY_KERNEL(subtract_kernel, subtract, double, double, double)

static MUST_USE bool multiply(const Call *call, double left, double right, double *product, Error *error) {
    return float_fit_result(call, left * right, isinf(left) || isinf(right), left == 0 || right == 0, product,
                            error);
}
DEFINE_BINARY_KERNEL(multiply_kernel, multiply, double, double, double)

static MUST_USE bool divide(const Call *call, double dividend, double divisor, double *quotient,
                            Error *error) {
    if (UNLIKELY(divisor == 0 && !isnan(dividend))) {
        return division_by_zero(error);
    }
    return float_fit_result(call, dividend / divisor, isinf(dividend), dividend == 0 || isinf(divisor),
                            quotient, error);
}
DEFINE_BINARY_KERNEL(divide_kernel, divide, double, double, double)

/* NaN counts as positive, which no check objects to. */
static int sign_of(double number) {
    return number < 0 ? -1 : number != 0;
}

static MUST_USE bool power(const Call *call, double base, double exponent, double *result, Error *error) {
    TRY(check_power(sign_of(base), sign_of(exponent), !(floor(exponent) < exponent), error));
    bool has_infinity = isinf(base) || isinf(exponent);
    return float_fit_result(call, pow(base, exponent), has_infinity, has_infinity || base == 0, result,
                            error);
}
DEFINE_BINARY_KERNEL(power_kernel, power, double, double, double)

static MUST_USE bool square_root(const Call *call, double number, double *root, Error *error) {
    if (number < 0) {
        return square_root_of_negative(error);
    }
    *root = sqrt(number);
    return true;
}
DEFINE_UNARY_KERNEL(square_root_kernel, square_root, double, double)

static MUST_USE bool exponential(const Call *call, double number, double *result, Error *error) {
    return float_fit_result(call, exp(number), isinf(number), isinf(number), result, error);
}
DEFINE_UNARY_KERNEL(exponential_kernel, exponential, double, double)

static MUST_USE bool natural_logarithm(const Call *call, double number, double *result, Error *error) {
    *result = log(number);
    return check_logarithm(sign_of(number), error);
}
DEFINE_UNARY_KERNEL(natural_logarithm_kernel, natural_logarithm, double, double)

static MUST_USE bool common_logarithm(const Call *call, double number, double *result, Error *error) {
    *result = log10(number);
    return check_logarithm(sign_of(number), error);
}
DEFINE_UNARY_KERNEL(common_logarithm_kernel, common_logarithm, double, double)

DEFINE_FORMULA_KERNEL(negate_kernel, -number)
DEFINE_FORMULA_KERNEL(absolute_kernel, fabs(number))
DEFINE_FORMULA_KERNEL(sign_kernel, (number > 0) - (number < 0))
DEFINE_FORMULA_KERNEL(round_kernel, rint(number))
DEFINE_FORMULA_KERNEL(truncate_kernel, trunc(number))
DEFINE_FORMULA_KERNEL(floor_kernel, floor(number))
DEFINE_FORMULA_KERNEL(ceiling_kernel, ceil(number))
DEFINE_FORMULA_KERNEL(cube_root_kernel, cbrt(number))

/* clang-format off */
#define ARITHMETIC(result, left, right)                  \
    FUNCTION("+", result, add_kernel, left, right),      \
    FUNCTION("-", result, subtract_kernel, left, right), \
    FUNCTION("*", result, multiply_kernel, left, right), \
    FUNCTION("/", result, divide_kernel, left, right)

#define FUNCTIONS_OF(type)                                 \
    ARITHMETIC(type, type, type),                          \
    INFALLIBLE_FUNCTION("+", type, identity_kernel, type), \
    INFALLIBLE_FUNCTION("-", type, negate_kernel, type),   \
    INFALLIBLE_FUNCTION("@", type, absolute_kernel, type), \
    INFALLIBLE_FUNCTION("abs", type, absolute_kernel, type)
/* clang-format on */

static const Function functions[] = {
    FUNCTIONS_OF(TYPE_REAL),
    FUNCTIONS_OF(TYPE_DOUBLE),
    ARITHMETIC(TYPE_DOUBLE, TYPE_REAL, TYPE_DOUBLE),
    ARITHMETIC(TYPE_DOUBLE, TYPE_DOUBLE, TYPE_REAL),
    FUNCTION("^", TYPE_DOUBLE, power_kernel, TYPE_DOUBLE, TYPE_DOUBLE),
    FUNCTION("power", TYPE_DOUBLE, power_kernel, TYPE_DOUBLE, TYPE_DOUBLE),
    FUNCTION("pow", TYPE_DOUBLE, power_kernel, TYPE_DOUBLE, TYPE_DOUBLE),
    FUNCTION("|/", TYPE_DOUBLE, square_root_kernel, TYPE_DOUBLE),
    FUNCTION("sqrt", TYPE_DOUBLE, square_root_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("||/", TYPE_DOUBLE, cube_root_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("cbrt", TYPE_DOUBLE, cube_root_kernel, TYPE_DOUBLE),
    FUNCTION("exp", TYPE_DOUBLE, exponential_kernel, TYPE_DOUBLE),
    FUNCTION("ln", TYPE_DOUBLE, natural_logarithm_kernel, TYPE_DOUBLE),
    FUNCTION("log", TYPE_DOUBLE, common_logarithm_kernel, TYPE_DOUBLE),
    FUNCTION("log10", TYPE_DOUBLE, common_logarithm_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("sign", TYPE_DOUBLE, sign_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("round", TYPE_DOUBLE, round_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("trunc", TYPE_DOUBLE, truncate_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("floor", TYPE_DOUBLE, floor_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("ceil", TYPE_DOUBLE, ceiling_kernel, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("ceiling", TYPE_DOUBLE, ceiling_kernel, TYPE_DOUBLE),
};

const FunctionTable float_functions = FUNCTION_TABLE(functions);
