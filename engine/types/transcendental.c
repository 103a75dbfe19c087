#include "engine/types/transcendental.h"

#include <math.h>

enum {
    SPARE_BITS = 64
};

static void float_free(mpf_t *real) {
    mpf_clear(*real);
}

/* Declares a float of at least so many bits that is zero at first, and freed on leaving its block. */
#define LOCAL_FLOAT(name, bits)                      \
    __attribute__((cleanup(float_free))) mpf_t name; \
    mpf_init2(name, bits)

static mp_bitcnt_t bits_for_digits(double digits) {
    return (mp_bitcnt_t)(GREATER(digits, 0) * (M_LN10 / M_LN2)) + SPARE_BITS;
}

/* Multiplies or divides by a power of ten, in steps that a machine word holds. */
static void shift_digits(mpf_ptr real, int count, void (*operation)(mpf_ptr, mpf_srcptr, unsigned long)) {
    const int digits_per_word = 19;
    for (; count > 0; count -= digits_per_word) {
        operation(real, real, (unsigned long)power_of_ten(LESSER(count, digits_per_word)));
    }
}

static void load(mpf_ptr real, const Decimal *number) {
    big_integer_to_float(&number->coefficient, real);
    shift_digits(real, number->scale, mpf_div_ui);
}

/* Spoils `real`. */
static void store(mpf_ptr real, int scale, Decimal *result) {
    /* One more digit settles the rounding. */
    result->scale = scale + 1;
    shift_digits(real, result->scale, mpf_mul_ui);
    big_integer_from_float(&result->coefficient, real);
    decimal_rescale(result, scale, ROUND_NEAREST);
}

/* The magnitude is below two to this power. */
static long binary_exponent(mpf_srcptr real) {
    long exponent = 0;
    mpf_get_d_2exp(&exponent, real);
    return exponent;
}

static bool is_negligible(mpf_srcptr term, mp_bitcnt_t bits) {
    return mpf_sgn(term) == 0 || binary_exponent(term) < -(long)bits;
}

/* Halves the number until Taylor's series is short, and then squares the sum as often. Each squaring
 * doubles the error, and so costs a bit. */
static void raise_e(mpf_srcptr number, mp_bitcnt_t wanted_bits, mpf_ptr result) {
    long halvings = binary_exponent(number) + (long)sqrt((double)wanted_bits);
    halvings = GREATER(halvings, 0);
    mp_bitcnt_t bits = wanted_bits + (mp_bitcnt_t)halvings;
    LOCAL_FLOAT(small, bits);
    LOCAL_FLOAT(term, bits);
    LOCAL_FLOAT(sum, bits);
    mpf_div_2exp(small, number, (mp_bitcnt_t)halvings);
    mpf_set_ui(sum, 1);
    mpf_set(term, small);
    for (unsigned long next = 2; !is_negligible(term, bits); next++) {
        mpf_add(sum, sum, term);
        mpf_mul(term, term, small);
        mpf_div_ui(term, term, next);
    }
    for (; halvings > 0; halvings--) {
        mpf_mul(sum, sum, sum);
    }
    mpf_set(result, sum);
}

double decimal_estimate_logarithm(const Decimal *number) {
    return big_integer_logarithm(&number->coefficient) - number->scale * M_LN10;
}

void decimal_exponential(const Decimal *number, int scale, Decimal *result) {
    double estimate = big_integer_sign(&number->coefficient) * exp(decimal_estimate_logarithm(number));
    mp_bitcnt_t bits = bits_for_digits(scale + estimate / M_LN10);
    LOCAL_FLOAT(real, bits);
    load(real, number);
    raise_e(real, bits, real);
    store(real, scale, result);
}

/* With g a double's guess, and r = (x - e^g) / (x + e^g), which is tiny: ln x = g + 2(r + r^3/3 + ...). */
void decimal_logarithm(const Decimal *number, int scale, Decimal *result) {
    mp_bitcnt_t bits = bits_for_digits(scale);
    LOCAL_FLOAT(sum, bits);
    LOCAL_FLOAT(odd_power, bits);
    LOCAL_FLOAT(square, bits);
    LOCAL_FLOAT(term, bits);
    mpf_set_d(sum, decimal_estimate_logarithm(number));
    raise_e(sum, bits, term);
    load(odd_power, number);
    mpf_add(square, odd_power, term);
    mpf_sub(odd_power, odd_power, term);
    mpf_div(odd_power, odd_power, square);
    mpf_mul(square, odd_power, odd_power);
    mpf_mul_2exp(odd_power, odd_power, 1);
    for (unsigned long exponent = 1; !is_negligible(odd_power, bits); exponent += 2) {
        mpf_div_ui(term, odd_power, exponent);
        mpf_add(sum, sum, term);
        mpf_mul(odd_power, odd_power, square);
    }
    store(sum, scale, result);
}

/* Spoils the base. */
static void raise_exactly(Decimal *base, int32_t exponent, int scale, Decimal *result) {
    unsigned count = (unsigned)integer_magnitude(exponent);
    big_integer_power(&base->coefficient, count);
    base->scale *= (int)count;
    if (exponent < 0) {
        big_integer_set(&result->coefficient, 1);
        decimal_divide(result, base, scale, ROUND_NEAREST);
    } else {
        decimal_rescale(base, scale, ROUND_NEAREST);
        big_integer_copy(&result->coefficient, &base->coefficient);
        result->scale = scale;
    }
}

static void raise_roughly(const Decimal *base, int32_t exponent, double digits, int scale, Decimal *result) {
    unsigned count = (unsigned)integer_magnitude(exponent);
    LOCAL_FLOAT(real, bits_for_digits(digits) + bit_width(count));
    load(real, base);
    mpf_pow_ui(real, real, count);
    if (exponent < 0) {
        mpf_ui_div(real, 1, real);
    }
    store(real, scale, result);
}

/* Of the power's coefficient, at most. */
static double count_exact_digits(const Decimal *base, int32_t exponent) {
    return fabs((double)exponent) * big_integer_count_digits(&base->coefficient);
}

bool decimal_whole_power(Decimal *base, int32_t exponent, int scale, Decimal *result) {
    if (count_exact_digits(base, exponent) <= SCALED_MAXIMUM_DIGITS && base->scale <= SCALED_MAXIMUM_DIGITS) {
        raise_exactly(base, exponent, scale, result);
        return true;
    }
    double digits = scale + exponent * decimal_estimate_logarithm(base) / M_LN10;
    TRY(digits - scale <= NUMERIC_MAXIMUM_WHOLE_DIGITS + 1);
    decimal_trim(base);
    if (digits < -1) {
        result->scale = scale;
    } else if (count_exact_digits(base, exponent) <= 3 * digits + 2 * SCALED_MAXIMUM_DIGITS) {
        /* A power that ends in a half just past the wanted digits is always as short as this. */
        raise_exactly(base, exponent, scale, result);
    } else {
        raise_roughly(base, exponent, digits, scale, result);
    }
    return true;
}
