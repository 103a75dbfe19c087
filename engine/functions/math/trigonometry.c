/* trigonometry.c: the circular functions, in radians and in degrees, and the hyperbolic ones. Those in
 * degrees are scaled by their own value at 30, 45 or 60 degrees, which makes them exact there. */
#include "engine/functions/math/float.h"

#define RADIANS_PER_DEGREE (M_PI / 180)

/* These four work within the first quadrant. */

static double sine_to_30(double angle) {
    return sin(angle * RADIANS_PER_DEGREE) / sin(30 * RADIANS_PER_DEGREE) / 2;
}

static double cosine_to_60(double angle) {
    return 1 - (1 - cos(angle * RADIANS_PER_DEGREE)) / (1 - cos(60 * RADIANS_PER_DEGREE)) / 2;
}

static double acute_arcsine(double ratio) {
    return ratio <= 0.5 ? asin(ratio) / asin(0.5) * 30 : 90 - acos(ratio) / acos(0.5) * 60;
}

static double acute_arccosine(double ratio) {
    return ratio <= 0.5 ? 90 - asin(ratio) / asin(0.5) * 30 : acos(ratio) / acos(0.5) * 60;
}

/* An angle mirrored into the first quadrant, and the signs that this took away. */
typedef struct Acute {
    double angle;
    int sine_sign;
    int cosine_sign;
} Acute;

static Acute make_acute(double angle) {
    Acute acute = {.angle = fmod(angle, 360), .sine_sign = 1, .cosine_sign = 1};
    if (acute.angle < 0) {
        acute.angle = -acute.angle;
        acute.sine_sign = -1;
    }
    if (acute.angle > 180) {
        acute.angle = 360 - acute.angle;
        acute.sine_sign = -acute.sine_sign;
    }
    if (acute.angle > 90) {
        acute.angle = 180 - acute.angle;
        acute.cosine_sign = -1;
    }
    return acute;
}

static double sine_of(Acute acute) {
    return acute.sine_sign * (acute.angle <= 30 ? sine_to_30(acute.angle) : cosine_to_60(90 - acute.angle));
}

static double cosine_of(Acute acute) {
    return acute.cosine_sign * (acute.angle <= 60 ? cosine_to_60(acute.angle) : sine_to_30(90 - acute.angle));
}

/* Adding zero turns a negative zero into a positive one. */
static double tangent_of(Acute acute) {
    const Acute diagonal = {.angle = 45, .sine_sign = 1, .cosine_sign = 1};
    return sine_of(acute) / cosine_of(acute) / (sine_of(diagonal) / cosine_of(diagonal)) + 0.0;
}

static double cotangent_of(Acute acute) {
    const Acute diagonal = {.angle = 45, .sine_sign = 1, .cosine_sign = 1};
    return cosine_of(acute) / sine_of(acute) / (cosine_of(diagonal) / sine_of(diagonal)) + 0.0;
}

/* For a formula in `number` that is defined unless a condition holds. */
#define DEFINE_PARTIAL_KERNEL(kernel, is_outside, formula)                                             \
    static MUST_USE bool kernel##_row(const Call *call, double number, double *result, Error *error) { \
        if (UNLIKELY(is_outside)) {                                                                    \
            FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "input is out of range");                 \
        }                                                                                              \
        *result = isnan(number) ? NAN : (formula);                                                     \
        return true;                                                                                   \
    }                                                                                                  \
    DEFINE_UNARY_KERNEL(kernel, kernel##_row, double, double)

DEFINE_PARTIAL_KERNEL(sin_kernel, isinf(number), sin(number))
DEFINE_PARTIAL_KERNEL(cos_kernel, isinf(number), cos(number))
DEFINE_PARTIAL_KERNEL(tan_kernel, isinf(number), tan(number))
DEFINE_PARTIAL_KERNEL(cot_kernel, isinf(number), 1 / tan(number))
DEFINE_PARTIAL_KERNEL(asin_kernel, fabs(number) > 1, asin(number))
DEFINE_PARTIAL_KERNEL(acos_kernel, fabs(number) > 1, acos(number))
DEFINE_FORMULA_KERNEL(atan_kernel, atan(number))

DEFINE_PARTIAL_KERNEL(sind_kernel, isinf(number), sine_of(make_acute(number)))
DEFINE_PARTIAL_KERNEL(cosd_kernel, isinf(number), cosine_of(make_acute(number)))
DEFINE_PARTIAL_KERNEL(tand_kernel, isinf(number), tangent_of(make_acute(number)))
DEFINE_PARTIAL_KERNEL(cotd_kernel, isinf(number), cotangent_of(make_acute(number)))
DEFINE_PARTIAL_KERNEL(asind_kernel, fabs(number) > 1,
                      number >= 0 ? acute_arcsine(number) : -acute_arcsine(-number))
DEFINE_PARTIAL_KERNEL(acosd_kernel, fabs(number) > 1,
                      number >= 0 ? acute_arccosine(number) : 90 + acute_arcsine(-number))
DEFINE_FORMULA_KERNEL(atand_kernel, atan(number) / atan(1) * 45)

DEFINE_FORMULA_KERNEL(sinh_kernel, sinh(number))
DEFINE_FORMULA_KERNEL(cosh_kernel, cosh(number))
DEFINE_FORMULA_KERNEL(tanh_kernel, tanh(number))
DEFINE_FORMULA_KERNEL(asinh_kernel, asinh(number))
DEFINE_PARTIAL_KERNEL(acosh_kernel, number < 1, acosh(number))
DEFINE_PARTIAL_KERNEL(atanh_kernel, fabs(number) > 1, atanh(number))

static bool direction(const Call *call, double rise, double run, double *angle, Error *error) {
    *angle = atan2(rise, run);
    return true;
}
DEFINE_BINARY_KERNEL(atan2_kernel, direction, double, double, double)

static bool direction_in_degrees(const Call *call, double rise, double run, double *angle, Error *error) {
    *angle = atan2(rise, run) / atan(1) * 45;
    return true;
}
DEFINE_BINARY_KERNEL(atan2d_kernel, direction_in_degrees, double, double, double)

static MUST_USE bool to_degrees(const Call *call, double angle, double *result, Error *error) {
    return float_fit_result(call, angle / RADIANS_PER_DEGREE, isinf(angle), true, result, error);
}
DEFINE_UNARY_KERNEL(degrees_kernel, to_degrees, double, double)

static MUST_USE bool to_radians(const Call *call, double angle, double *result, Error *error) {
    return float_fit_result(call, angle * RADIANS_PER_DEGREE, true, angle == 0, result, error);
}
DEFINE_UNARY_KERNEL(radians_kernel, to_radians, double, double)

static MUST_USE bool pi_kernel(const Call *call, Vector *result, Error *error) {
    *result = vector_constant(call->result_type, &(Value){.real = M_PI}, call->scratch);
    return true;
}

#define PARTIAL(name) FUNCTION(#name, TYPE_DOUBLE, name##_kernel, TYPE_DOUBLE)
#define TOTAL(name) INFALLIBLE_FUNCTION(#name, TYPE_DOUBLE, name##_kernel, TYPE_DOUBLE)

static const Function functions[] = {
    PARTIAL(sin),
    PARTIAL(cos),
    PARTIAL(tan),
    PARTIAL(cot),
    PARTIAL(asin),
    PARTIAL(acos),
    TOTAL(atan),
    PARTIAL(sind),
    PARTIAL(cosd),
    PARTIAL(tand),
    PARTIAL(cotd),
    PARTIAL(asind),
    PARTIAL(acosd),
    TOTAL(atand),
    TOTAL(sinh),
    TOTAL(cosh),
    TOTAL(tanh),
    TOTAL(asinh),
    PARTIAL(acosh),
    PARTIAL(atanh),
    PARTIAL(degrees),
    PARTIAL(radians),
    INFALLIBLE_FUNCTION("atan2", TYPE_DOUBLE, atan2_kernel, TYPE_DOUBLE, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("atan2d", TYPE_DOUBLE, atan2d_kernel, TYPE_DOUBLE, TYPE_DOUBLE),
    INFALLIBLE_FUNCTION("pi", TYPE_DOUBLE, pi_kernel, TYPE_NONE),
};

const FunctionTable trigonometry_functions = FUNCTION_TABLE(functions);
