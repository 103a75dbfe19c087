/* numeric_power.c: the special cases and the scales. A scale comes from an estimate of the result's size,
 * so where the result is near a power of ten, as in 100 ^ 0.5, it depends on how roughly that estimate is
 * made. These are therefore exactly as rough as PostgreSQL's. */
#include "engine/types/numeric_power.h"

#include <math.h>

#include "engine/types/transcendental.h"

#define ROUGH_LOG10_E 0.434294481903252

enum {
    GUARD_DIGITS = 8,
    EXPONENTIAL_LIMIT = 6000,
    POWER_LOGARITHM_LIMIT = 6020,
};

bool check_logarithm(int sign, Error *error) {
    if (sign <= 0) {
        FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_LOGARITHM, "cannot take logarithm of %s",
             sign == 0 ? "zero" : "a negative number");
    }
    return true;
}

bool check_power(int base_sign, int exponent_sign, bool is_exponent_whole, Error *error) {
    if (base_sign == 0 && exponent_sign < 0) {
        FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_POWER_FUNCTION,
             "zero raised to a negative power is undefined");
    }
    if (base_sign < 0 && !is_exponent_whole) {
        FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_POWER_FUNCTION,
             "a negative number raised to a non-integer power yields a complex result");
    }
    return true;
}

static int sign_of(const Decimal *number) {
    return big_integer_sign(&number->coefficient);
}

static double estimate(const Decimal *number) {
    if (!number->coefficient.is_large && number->scale <= SCALED_MAXIMUM_DIGITS) {
        return (double)number->coefficient.small / (double)power_of_ten(number->scale);
    }
    return sign_of(number) * exp(decimal_estimate_logarithm(number));
}

/* `difference` is zero beforehand. */
static void subtract_one_from_magnitude(const Decimal *number, Decimal *difference) {
    big_integer_set(&difference->coefficient, -sign_of(number));
    decimal_rescale(difference, number->scale, ROUND_NEAREST);
    big_integer_add(&difference->coefficient, &number->coefficient);
    if (sign_of(number) < 0) {
        big_integer_negate(&difference->coefficient);
    }
}

/* The number is not zero or NaN. */
static int compare_magnitude_with_one(const Decimal *number) {
    if (number->kind != NUMERIC_FINITE) {
        return 1;
    }
    LOCAL_DECIMAL(difference);
    subtract_one_from_magnitude(number, &difference);
    return sign_of(&difference);
}

/* About the power of ten that the first digit of a positive number's logarithm stands for. */
static int logarithm_exponent(const Decimal *number) {
    LOCAL_DECIMAL(excess);
    subtract_one_from_magnitude(number, &excess);
    if (sign_of(&excess) == 0) {
        return 0;
    }
    /* Within a tenth of one, the logarithm is much like the excess. */
    int exponent = decimal_exponent(&excess);
    if (exponent < -1 || (decimal_rescale(&excess, 1, ROUND_TOWARD_ZERO) && fabs(estimate(&excess)) < 0.15)) {
        return exponent;
    }
    int dropped_digits = (group_weight(decimal_exponent(number)) - 1) * GROUP_DIGITS;
    LOCAL_BIG_INTEGER first_groups = {0};
    big_integer_copy(&first_groups, &number->coefficient);
    big_integer_shift(&first_groups, -number->scale - dropped_digits, ROUND_TOWARD_ZERO);
    return (int)log10(fabs(log((double)first_groups.small) + dropped_digits * M_LN10));
}

/* `result` is zero beforehand, here and below. */
static MUST_USE bool exponential_to_scale(const Decimal *number, int scale, Decimal *result, Error *error) {
    double size = estimate(number);
    if (fabs(size) < EXPONENTIAL_LIMIT) {
        decimal_exponential(number, scale, result);
        return true;
    }
    result->scale = scale;
    return size < 0 || numeric_overflow(error);
}

bool numeric_exponential(const StringView *number, Arena *arena, StringView *result, Error *error) {
    LOCAL_DECIMAL(exponent);
    LOCAL_DECIMAL(power);
    decimal_load(&exponent, number);
    if (exponent.kind == NUMERIC_NAN || exponent.kind == NUMERIC_INFINITY) {
        *result = *number;
        return true;
    }
    if (exponent.kind == NUMERIC_FINITE) {
        double size = fmax(-EXPONENTIAL_LIMIT, fmin(estimate(&exponent), EXPONENTIAL_LIMIT));
        int scale = inexact_scale((int)(size * ROUGH_LOG10_E), exponent.scale);
        TRY(exponential_to_scale(&exponent, scale, &power, error));
    }
    return decimal_store(&power, arena, result, error);
}

bool numeric_natural_logarithm(const StringView *number, Arena *arena, StringView *result, Error *error) {
    LOCAL_DECIMAL(power);
    LOCAL_DECIMAL(logarithm);
    decimal_load(&power, number);
    if (power.kind == NUMERIC_NAN || power.kind == NUMERIC_INFINITY) {
        *result = *number;
        return true;
    }
    TRY(check_logarithm(sign_of(&power), error));
    decimal_logarithm(&power, inexact_scale(logarithm_exponent(&power), power.scale), &logarithm);
    return decimal_store(&logarithm, arena, result, error);
}

static MUST_USE bool finite_logarithm(const Decimal *base, const Decimal *number, Decimal *result,
                                      Error *error) {
    int base_exponent = logarithm_exponent(base);
    int number_exponent = logarithm_exponent(number);
    int scale = inexact_scale(number_exponent - base_exponent, GREATER(base->scale, number->scale));
    int digits = scale + number_exponent - base_exponent + GUARD_DIGITS;
    LOCAL_DECIMAL(divisor);
    decimal_logarithm(base, GREATER(digits - base_exponent, 0), &divisor);
    if (sign_of(&divisor) == 0) {
        return division_by_zero(error);
    }
    decimal_logarithm(number, GREATER(digits - number_exponent, 0), result);
    decimal_divide(result, &divisor, scale, ROUND_NEAREST);
    return true;
}

static MUST_USE bool take_logarithm(Decimal *base, Decimal *number, Decimal *result, Error *error) {
    if (base->kind == NUMERIC_NAN || number->kind == NUMERIC_NAN) {
        result->kind = NUMERIC_NAN;
        return true;
    }
    if (base->kind == NUMERIC_FINITE && number->kind == NUMERIC_FINITE) {
        TRY(check_logarithm(sign_of(base), error) && check_logarithm(sign_of(number), error));
        return finite_logarithm(base, number, result, error);
    }
    if (number->kind == NUMERIC_INFINITY) {
        result->kind = base->kind == NUMERIC_INFINITY ? NUMERIC_NAN : NUMERIC_INFINITY;
    }
    return check_logarithm(LESSER(sign_of(base), sign_of(number)), error);
}

/* An exponent, and what is asked about it more than once. An infinity counts as whole and even. */
typedef struct Exponent {
    const Decimal *number;
    bool is_whole;
    bool is_odd;
    bool fits_integer;
    int32_t integer;
} Exponent;

static Exponent describe_exponent(const Decimal *number) {
    Exponent exponent = {.number = number, .is_whole = true};
    if (number->kind == NUMERIC_FINITE) {
        LOCAL_BIG_INTEGER whole = {0};
        big_integer_copy(&whole, &number->coefficient);
        exponent.is_whole = big_integer_shift(&whole, -number->scale, ROUND_TOWARD_ZERO);
        exponent.integer = (int32_t)whole.small;
        exponent.fits_integer = exponent.is_whole && !whole.is_large && exponent.integer == whole.small;
        exponent.is_odd = exponent.is_whole && (whole.is_large ? mpz_odd_p(whole.large) : whole.small & 1);
    }
    return exponent;
}

static MUST_USE bool whole_power(Decimal *base, int32_t exponent, Decimal *result, Error *error) {
    int scale = inexact_scale(0, base->scale);
    if (sign_of(base) == 0) {
        big_integer_set(&result->coefficient, exponent == 0);
        decimal_rescale(result, scale, ROUND_NEAREST);
        return true;
    }
    return decimal_whole_power(base, exponent, scale, result) || numeric_overflow(error);
}

static void logarithm_of_power(const Decimal *base, const Decimal *exponent, int scale, Decimal *result) {
    decimal_logarithm(base, GREATER(scale, 0), result);
    big_integer_multiply(&result->coefficient, &exponent->coefficient);
    result->scale += exponent->scale;
    decimal_rescale(result, GREATER(scale, 0), ROUND_NEAREST);
}

/* The base is positive. */
static MUST_USE bool general_power(const Decimal *base, const Decimal *exponent, Decimal *result,
                                   Error *error) {
    int rough_scale = GUARD_DIGITS - logarithm_exponent(base);
    LOCAL_DECIMAL(rough);
    logarithm_of_power(base, exponent, rough_scale, &rough);
    double size = estimate(&rough);
    if (fabs(size) > POWER_LOGARITHM_LIMIT) {
        result->scale = INEXACT_MAXIMUM_SCALE;
        return size < 0 || numeric_overflow(error);
    }
    int whole_digits = (int)(size * ROUGH_LOG10_E);
    int scale = inexact_scale(whole_digits, GREATER(base->scale, exponent->scale));
    LOCAL_DECIMAL(logarithm);
    logarithm_of_power(base, exponent, GREATER(scale + whole_digits, 0) + rough_scale, &logarithm);
    return exponential_to_scale(&logarithm, scale, result, error);
}

static MUST_USE bool finite_power(Decimal *base, Exponent exponent, Decimal *result, Error *error) {
    if (exponent.fits_integer) {
        return whole_power(base, exponent.integer, result, error);
    }
    int sign = sign_of(base);
    if (sign == 0) {
        result->scale = INEXACT_MINIMUM_DIGITS;
        return true;
    }
    big_integer_multiply(&base->coefficient, &(BigInteger){.small = sign});
    TRY(general_power(base, exponent.number, result, error));
    big_integer_multiply(&result->coefficient, &(BigInteger){.small = exponent.is_odd ? sign : 1});
    return true;
}

/* One of the two is infinite, and the other is not NaN. */
static void infinite_power(const Decimal *base, Exponent exponent, Decimal *result) {
    int growth = sign_of(exponent.number) * (sign_of(base) == 0 ? -1 : compare_magnitude_with_one(base));
    if (growth > 0) {
        result->kind = sign_of(base) < 0 && exponent.is_odd ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY;
    } else {
        big_integer_set(&result->coefficient, growth == 0);
    }
}

static MUST_USE bool take_power(Decimal *base, Decimal *number, Decimal *result, Error *error) {
    if (base->kind == NUMERIC_NAN || number->kind == NUMERIC_NAN) {
        bool is_one = (number->kind == NUMERIC_FINITE && sign_of(number) == 0) ||
                      (sign_of(base) > 0 && compare_magnitude_with_one(base) == 0);
        big_integer_set(&result->coefficient, 1);
        result->kind = is_one ? NUMERIC_FINITE : NUMERIC_NAN;
        return true;
    }
    Exponent exponent = describe_exponent(number);
    TRY(check_power(sign_of(base), sign_of(number), exponent.is_whole, error));
    if (base->kind == NUMERIC_FINITE && number->kind == NUMERIC_FINITE) {
        return finite_power(base, exponent, result, error);
    }
    infinite_power(base, exponent, result);
    return true;
}

typedef bool Operation(Decimal *base, Decimal *other, Decimal *result, Error *error);

static MUST_USE bool apply(Operation *operation, const StringView *left, const StringView *right,
                           Arena *arena, StringView *result, Error *error) {
    LOCAL_DECIMAL(base);
    LOCAL_DECIMAL(other);
    LOCAL_DECIMAL(outcome);
    decimal_load(&base, left);
    decimal_load(&other, right);
    TRY(operation(&base, &other, &outcome, error));
    if (outcome.kind != NUMERIC_FINITE) {
        *result = numeric_not_finite(outcome.kind);
        return true;
    }
    return decimal_store(&outcome, arena, result, error);
}

bool numeric_logarithm(const StringView *left, const StringView *right, Arena *arena, StringView *result,
                       Error *error) {
    return apply(take_logarithm, left, right, arena, result, error);
}

bool numeric_power(const StringView *left, const StringView *right, Arena *arena, StringView *result,
                   Error *error) {
    return apply(take_power, left, right, arena, result, error);
}
