/* numeric_arithmetic.c: arithmetic on single numerics, and the scale that each result gets. */
#include <stdlib.h>

#include "engine/types/decimal.h"

#define LIMBS(magnitude) ((const mp_limb_t[]){(mp_limb_t)(magnitude), (mp_limb_t)((magnitude) >> 64)})

enum {
    LARGEST_FACTORIAL = 32177 /* the last that a numeric can hold */
};

bool division_by_zero(Error *error) {
    FAIL(error, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
}

bool square_root_of_negative(Error *error) {
    FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_POWER_FUNCTION, "cannot take square root of a negative number");
}

/* An operation on two numbers that are not NaN. It leaves its result in `left`, and may spoil `right`. */
typedef bool Operation(Decimal *left, Decimal *right, Error *error);

static ALWAYS_INLINE MUST_USE bool operate(Operation *operation, const StringView *left_number,
                                           const StringView *right_number, Arena *arena, StringView *result,
                                           Error *error) {
    LOCAL_DECIMAL(left);
    LOCAL_DECIMAL(right);
    decimal_load(&left, left_number);
    decimal_load(&right, right_number);
    if (left.kind == NUMERIC_NAN || right.kind == NUMERIC_NAN) {
        left.kind = NUMERIC_NAN;
    } else {
        TRY(operation(&left, &right, error));
    }
    if (left.kind != NUMERIC_FINITE) {
        *result = numeric_not_finite(left.kind);
        return true;
    }
    return decimal_store(&left, arena, result, error);
}

static bool are_finite(const Decimal *left, const Decimal *right) {
    return left->kind == NUMERIC_FINITE && right->kind == NUMERIC_FINITE;
}

static int sign_of(const Decimal *decimal) {
    return big_integer_sign(&decimal->coefficient);
}

/* An infinite result whose sign cannot be told is NaN. */
static NumericKind infinity_with_sign(int sign) {
    return sign == 0 ? NUMERIC_NAN : sign < 0 ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY;
}

static void align_scales(Decimal *left, Decimal *right) {
    int scale = GREATER(left->scale, right->scale);
    decimal_rescale(left, scale, ROUND_NEAREST);
    decimal_rescale(right, scale, ROUND_NEAREST);
}

static MUST_USE bool add(Decimal *left, Decimal *right, Error *error) {
    if (are_finite(left, right)) {
        align_scales(left, right);
        big_integer_add(&left->coefficient, &right->coefficient);
    } else {
        left->kind = infinity_with_sign((left->kind == NUMERIC_FINITE ? 0 : sign_of(left)) +
                                        (right->kind == NUMERIC_FINITE ? 0 : sign_of(right)));
    }
    return true;
}

static MUST_USE bool subtract(Decimal *left, Decimal *right, Error *error) {
    big_integer_negate(&right->coefficient);
    return add(left, right, error);
}

static MUST_USE bool multiply(Decimal *left, Decimal *right, Error *error) {
    if (!are_finite(left, right)) {
        left->kind = infinity_with_sign(sign_of(left) * sign_of(right));
        return true;
    }
    big_integer_multiply(&left->coefficient, &right->coefficient);
    left->scale += right->scale;
    if (left->scale > NUMERIC_MAXIMUM_SCALE) {
        decimal_rescale(left, NUMERIC_MAXIMUM_SCALE, ROUND_NEAREST);
    }
    return true;
}

/* The first group of digits that is not zero. */
typedef struct LeadingGroup {
    int weight;
    int value;
} LeadingGroup;

static ALWAYS_INLINE UInt128 divide_magnitudes(UInt128 dividend, UInt128 divisor) {
    return (dividend | divisor) >> 64 == 0 ? (uint64_t)dividend / (uint64_t)divisor : dividend / divisor;
}

static ALWAYS_INLINE LeadingGroup leading_group_of_short(UInt128 magnitude, int scale) {
    if (magnitude == 0) {
        return (LeadingGroup){0};
    }
    int weight = group_weight(digits_count(magnitude) - 1 - scale);
    int after = scale + weight * GROUP_DIGITS;
    UInt128 power = (UInt128)power_of_ten(abs(after));
    return (LeadingGroup){.weight = weight,
                          .value =
                              (int)(after < 0 ? magnitude * power : divide_magnitudes(magnitude, power))};
}

static LeadingGroup leading_group(const Decimal *decimal) {
    if (!decimal->coefficient.is_large) {
        return leading_group_of_short(integer_magnitude(decimal->coefficient.small), decimal->scale);
    }
    int weight = group_weight(decimal_exponent(decimal));
    LOCAL_BIG_INTEGER group = {0};
    big_integer_copy(&group, &decimal->coefficient);
    big_integer_shift(&group, -decimal->scale - weight * GROUP_DIGITS, ROUND_TOWARD_ZERO);
    return (LeadingGroup){.weight = weight, .value = abs((int)group.small)};
}

static int quotient_scale(LeadingGroup top, LeadingGroup bottom, int operand_scale) {
    int weight = top.weight - bottom.weight - (top.value <= bottom.value);
    return inexact_scale(weight * GROUP_DIGITS, operand_scale);
}

static MUST_USE bool check_divisor(const Decimal *divisor, Error *error) {
    return sign_of(divisor) != 0 || division_by_zero(error);
}

static MUST_USE bool divide_to_scale(Decimal *left, Decimal *right, int scale, Rounding rounding,
                                     Error *error) {
    TRY(check_divisor(right, error));
    if (left->kind != NUMERIC_FINITE) {
        left->kind = infinity_with_sign(right->kind == NUMERIC_FINITE ? sign_of(left) * sign_of(right) : 0);
    } else if (right->kind != NUMERIC_FINITE) {
        big_integer_multiply(&left->coefficient, &(BigInteger){0});
        left->scale = 0;
    } else {
        decimal_divide(left, right, scale, rounding);
    }
    return true;
}

static MUST_USE bool divide(Decimal *left, Decimal *right, Error *error) {
    int scale = quotient_scale(leading_group(left), leading_group(right), GREATER(left->scale, right->scale));
    return divide_to_scale(left, right, scale, ROUND_NEAREST, error);
}

/* The dividend times a power of ten, over the divisor, rounded to the nearest. False if that is not short. */
static bool divide_shifted(UInt128 dividend, UInt128 power, UInt128 divisor, UInt128 *quotient) {
    UInt128 left_over = 0;
    if (!__builtin_mul_overflow(dividend, power, &left_over)) {
        *quotient = divide_magnitudes(left_over, divisor);
        left_over -= *quotient * divisor;
    } else {
        mp_limb_t product[4];
        mp_limb_t whole[4] = {0};
        mp_limb_t rest[2] = {0};
        mpn_mul_n(product, LIMBS(dividend), LIMBS(power), 2);
        mpn_tdiv_qr(whole, rest, 0, product, 4, LIMBS(divisor), divisor >> 64 == 0 ? 1 : 2);
        TRY((whole[2] | whole[3]) == 0);
        *quotient = (UInt128)whole[1] << 64 | whole[0];
        left_over = (UInt128)rest[1] << 64 | rest[0];
    }
    TRY(*quotient >> SHORT_MAGNITUDE_BITS == 0);
    *quotient += 2 * left_over >= divisor;
    return true;
}

static bool divide_short(const StringView *left_number, const StringView *right_number, StringView *result) {
    ShortDecimal left;
    ShortDecimal right;
    TRY(short_decimal_load(&left, left_number) && short_decimal_load(&right, right_number) &&
        right.magnitude != 0);
    ShortDecimal quotient = {.scale = quotient_scale(leading_group_of_short(left.magnitude, left.scale),
                                                     leading_group_of_short(right.magnitude, right.scale),
                                                     GREATER(left.scale, right.scale)),
                             .is_negative = left.is_negative != right.is_negative};
    int exponent = quotient.scale + right.scale - left.scale;
    return exponent >= 0 && exponent <= SCALED_MAXIMUM_DIGITS &&
           divide_shifted(left.magnitude, (UInt128)power_of_ten(exponent), right.magnitude,
                          &quotient.magnitude) &&
           short_decimal_store(quotient, result);
}

static bool multiply_short(const StringView *left_number, const StringView *right_number,
                           StringView *result) {
    ShortDecimal left;
    ShortDecimal right;
    TRY(short_decimal_load(&left, left_number) && short_decimal_load(&right, right_number));
    ShortDecimal product = {.scale = left.scale + right.scale,
                            .is_negative = left.is_negative != right.is_negative};
    return !__builtin_mul_overflow(left.magnitude, right.magnitude, &product.magnitude) &&
           short_decimal_store(product, result);
}

static MUST_USE bool divide_whole(Decimal *left, Decimal *right, Error *error) {
    return divide_to_scale(left, right, 0, ROUND_TOWARD_ZERO, error);
}

static MUST_USE bool take_remainder(Decimal *left, Decimal *right, Error *error) {
    TRY(check_divisor(right, error));
    if (left->kind != NUMERIC_FINITE) {
        left->kind = NUMERIC_NAN;
    } else if (right->kind == NUMERIC_FINITE) {
        align_scales(left, right);
        big_integer_remainder(&left->coefficient, &right->coefficient);
    }
    return true;
}

static MUST_USE bool take_common_divisor(Decimal *left, Decimal *right, Error *error) {
    if (are_finite(left, right)) {
        align_scales(left, right);
        big_integer_common_divisor(&left->coefficient, &right->coefficient);
    } else {
        left->kind = NUMERIC_NAN;
    }
    return true;
}

static MUST_USE bool take_common_multiple(Decimal *left, Decimal *right, Error *error) {
    if (!are_finite(left, right)) {
        left->kind = NUMERIC_NAN;
        return true;
    }
    align_scales(left, right);
    if (sign_of(left) != 0) {
        LOCAL_BIG_INTEGER divisor = {0};
        big_integer_copy(&divisor, &left->coefficient);
        big_integer_common_divisor(&divisor, &right->coefficient);
        big_integer_divide(&left->coefficient, &divisor, ROUND_NEAREST);
        big_integer_multiply(&left->coefficient, &right->coefficient);
    }
    if (sign_of(left) < 0) {
        big_integer_negate(&left->coefficient);
    }
    return true;
}

#define DEFINE_OPERATOR(name, operation)                                                         \
    bool name(const StringView *left, const StringView *right, Arena *arena, StringView *result, \
              Error *error) {                                                                    \
        return operate(operation, left, right, arena, result, error);                            \
    }

DEFINE_OPERATOR(numeric_add, add)
DEFINE_OPERATOR(numeric_subtract, subtract)
DEFINE_OPERATOR(numeric_divide_whole, divide_whole)
DEFINE_OPERATOR(numeric_remainder, take_remainder)
DEFINE_OPERATOR(numeric_common_divisor, take_common_divisor)
DEFINE_OPERATOR(numeric_common_multiple, take_common_multiple)

bool numeric_multiply(const StringView *left, const StringView *right, Arena *arena, StringView *result,
                      Error *error) {
    return multiply_short(left, right, result) || operate(multiply, left, right, arena, result, error);
}

bool numeric_divide(const StringView *left, const StringView *right, Arena *arena, StringView *result,
                    Error *error) {
    return divide_short(left, right, result) || operate(divide, left, right, arena, result, error);
}

bool numeric_factorial(int64_t number, Arena *arena, StringView *result, Error *error) {
    if (number < 0) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "factorial of a negative number is undefined");
    }
    if (number > LARGEST_FACTORIAL) {
        return numeric_overflow(error);
    }
    LOCAL_DECIMAL(decimal);
    big_integer_set(&decimal.coefficient, number);
    big_integer_factorial(&decimal.coefficient);
    return decimal_store(&decimal, arena, result, error);
}

bool numeric_trim(const StringView *number, Arena *arena, StringView *trimmed, Error *error) {
    LOCAL_DECIMAL(decimal);
    decimal_load(&decimal, number);
    if (decimal.kind != NUMERIC_FINITE) {
        *trimmed = *number;
        return true;
    }
    decimal_trim(&decimal);
    return decimal_store(&decimal, arena, trimmed, error);
}

bool numeric_round(const StringView *number, int scale, Rounding rounding, Arena *arena, StringView *rounded,
                   Error *error) {
    LOCAL_DECIMAL(decimal);
    decimal_load(&decimal, number);
    if (decimal.kind != NUMERIC_FINITE) {
        *rounded = *number;
        return true;
    }
    /* One place before the first digit that a numeric can have, every number has rounded to zero. */
    scale = GREATER(scale, -NUMERIC_MAXIMUM_WHOLE_DIGITS - 1);
    decimal_rescale(&decimal, LESSER(scale, NUMERIC_MAXIMUM_SCALE), rounding);
    decimal_rescale(&decimal, GREATER(decimal.scale, 0), rounding);
    return decimal_store(&decimal, arena, rounded, error);
}

bool numeric_square_root(const StringView *number, Arena *arena, StringView *root, Error *error) {
    if (numeric_sign(number) < 0) {
        return square_root_of_negative(error);
    }
    LOCAL_DECIMAL(decimal);
    decimal_load(&decimal, number);
    if (decimal.kind != NUMERIC_FINITE) {
        *root = *number;
        return true;
    }
    int scale = inexact_scale((leading_group(&decimal).weight + 1) * GROUP_DIGITS / 2 - 1, decimal.scale);
    return numeric_square_root_to_scale(number, scale, arena, root, error);
}

/* To the number's own scale. */
static bool square_root_of_short(const StringView *number, int scale, StringView *result) {
    ShortDecimal square;
    TRY(short_decimal_load(&square, number) && square.scale == scale && square.magnitude != 0 &&
        scale < SCALED_MAXIMUM_DIGITS);
    /* Twice the root, rounded down, settles the rounding. */
    mp_limb_t product[4];
    mp_limb_t twice[2] = {0};
    mpn_mul_n(product, LIMBS(square.magnitude * 4), LIMBS((UInt128)power_of_ten(scale)), 2);
    mp_size_t size = 4;
    while (product[size - 1] == 0) {
        size--;
    }
    mpn_sqrtrem(twice, NULL, product, size);
    square.magnitude = (((UInt128)twice[1] << 64 | twice[0]) + 1) / 2;
    return short_decimal_store(square, result);
}

bool numeric_square_root_to_scale(const StringView *number, int scale, Arena *arena, StringView *root,
                                  Error *error) {
    if (square_root_of_short(number, scale, root)) {
        return true;
    }
    LOCAL_DECIMAL(decimal);
    decimal_load(&decimal, number);
    /* One more digit settles the rounding. */
    decimal_rescale(&decimal, 2 * (scale + 1), ROUND_TOWARD_ZERO);
    big_integer_square_root(&decimal.coefficient);
    decimal.scale = scale + 1;
    decimal_rescale(&decimal, scale, ROUND_NEAREST);
    return decimal_store(&decimal, arena, root, error);
}
