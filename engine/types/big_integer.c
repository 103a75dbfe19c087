#include "engine/types/big_integer.h"

#include <math.h>
#include <stdlib.h>

_Static_assert(GMP_NUMB_BITS == 64, "an Int128 must be two limbs");

/* Lets GMP read a small number without allocating. */
typedef struct Limbs {
    mp_limb_t words[2];
    mpz_t view;
} Limbs;

static mpz_srcptr as_large(const BigInteger *number, Limbs *limbs) {
    if (number->is_large) {
        return number->large;
    }
    UInt128 magnitude = integer_magnitude(number->small);
    limbs->words[0] = (mp_limb_t)magnitude;
    limbs->words[1] = (mp_limb_t)(magnitude >> 64);
    return mpz_roinit_n(limbs->view, limbs->words, number->small < 0 ? -2 : 2);
}

/* An operation that needs GMP works on `enlarge(number)`, and then calls settle. */
static mpz_ptr enlarge(BigInteger *number) {
    if (!number->is_large) {
        Limbs limbs;
        mpz_init_set(number->large, as_large(number, &limbs));
        number->is_large = true;
    }
    return number->large;
}

static void settle(BigInteger *number) {
    if (mpz_size(number->large) <= 2 && mpz_getlimbn(number->large, 1) <= INT64_MAX) {
        Int128 magnitude = (Int128)mpz_getlimbn(number->large, 1) << 64 | mpz_getlimbn(number->large, 0);
        number->small = mpz_sgn(number->large) < 0 ? -magnitude : magnitude;
        number->is_large = false;
        mpz_clear(number->large);
    }
}

static void apply_large(void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr), BigInteger *number,
                        const BigInteger *other) {
    Limbs limbs;
    mpz_ptr large = enlarge(number);
    operation(large, large, as_large(other, &limbs));
    settle(number);
}

static bool are_small(const BigInteger *left, const BigInteger *right) {
    return !left->is_large && !right->is_large;
}

void big_integer_set(BigInteger *number, Int128 value) {
    number->small = value;
    if (UNLIKELY(value == INT128_MIN)) {
        enlarge(number);
    }
}

void big_integer_copy(BigInteger *number, const BigInteger *other) {
    number->small = other->small;
    if (other->is_large) {
        mpz_set(enlarge(number), other->large);
    }
}

void big_integer_read_digits(BigInteger *number, const char *text, size_t length) {
    if (length <= SCALED_MAXIMUM_DIGITS) {
        for (size_t at = 0; at < length; at++) {
            if (digit_is_decimal(text[at])) {
                number->small = number->small * 10 + (text[at] - '0');
            }
        }
        return;
    }
    char *digits = memory_alloc(length + 1);
    size_t count = 0;
    for (size_t at = 0; at < length; at++) {
        if (digit_is_decimal(text[at])) {
            digits[count++] = text[at];
        }
    }
    mpz_set_str(enlarge(number), digits, 10);
    settle(number);
    free(digits);
}

void big_integer_read_bytes(BigInteger *number, const char *bytes, size_t length) {
    if (length < sizeof number->small ||
        (length == sizeof number->small && (unsigned char)bytes[length - 1] <= INT8_MAX)) {
        memcpy(&number->small, bytes, length);
        return;
    }
    mpz_import(enlarge(number), length, -1, 1, 0, 0, bytes);
    settle(number);
}

void big_integer_from_float(BigInteger *number, mpf_srcptr real) {
    mpz_set_f(enlarge(number), real);
    settle(number);
}

void big_integer_to_float(const BigInteger *number, mpf_ptr real) {
    Limbs limbs;
    mpf_set_z(real, as_large(number, &limbs));
}

double big_integer_logarithm(const BigInteger *number) {
    Limbs limbs;
    long exponent = 0;
    double fraction = mpz_get_d_2exp(&exponent, as_large(number, &limbs));
    return log(fabs(fraction)) + (double)exponent * M_LN2;
}

int big_integer_count_digits(const BigInteger *number) {
    if (!number->is_large) {
        return digits_count(integer_magnitude(number->small));
    }
    /* GMP's count may be one too many. */
    size_t count = mpz_sizeinbase(number->large, 10);
    mpz_t least;
    mpz_init(least);
    mpz_ui_pow_ui(least, 10, count - 1);
    count -= mpz_cmpabs(number->large, least) < 0;
    mpz_clear(least);
    return (int)count;
}

size_t big_integer_count_bytes(const BigInteger *number) {
    if (number->is_large) {
        return (mpz_sizeinbase(number->large, 2) + 7) / 8;
    }
    return (bit_width128(integer_magnitude(number->small)) + 7) / 8;
}

void big_integer_write_digits(const BigInteger *number, size_t count, char *text) {
    if (!number->is_large) {
        digits_write(integer_magnitude(number->small), count, text);
        return;
    }
    char *signed_digits = memory_alloc(mpz_sizeinbase(number->large, 10) + 2);
    const char *digits = mpz_get_str(signed_digits, 10, number->large) + (mpz_sgn(number->large) < 0);
    size_t zeros = count - strlen(digits);
    memset(text, '0', zeros);
    memcpy(text + zeros, digits, count - zeros);
    free(signed_digits);
}

void big_integer_write_bytes(const BigInteger *number, char *bytes) {
    if (number->is_large) {
        mpz_export(bytes, NULL, -1, 1, 0, 0, number->large);
    } else {
        UInt128 magnitude = integer_magnitude(number->small);
        memcpy(bytes, &magnitude, big_integer_count_bytes(number));
    }
}

void big_integer_negate(BigInteger *number) {
    if (number->is_large) {
        mpz_neg(number->large, number->large);
    } else {
        number->small = -number->small;
    }
}

void big_integer_add(BigInteger *number, const BigInteger *addend) {
    Int128 sum = 0;
    if (are_small(number, addend) && !__builtin_add_overflow(number->small, addend->small, &sum)) {
        big_integer_set(number, sum);
    } else {
        apply_large(mpz_add, number, addend);
    }
}

void big_integer_multiply(BigInteger *number, const BigInteger *factor) {
    Int128 product = 0;
    if (are_small(number, factor) && !__builtin_mul_overflow(number->small, factor->small, &product)) {
        big_integer_set(number, product);
    } else {
        apply_large(mpz_mul, number, factor);
    }
}

/* Both cut the quotient towards zero, tell whether that was exact, and measure what was left over. */
static bool divide_small(BigInteger *number, const BigInteger *divisor, bool *is_half_or_more) {
    UInt128 left_over = integer_magnitude(number->small % divisor->small);
    number->small /= divisor->small;
    *is_half_or_more = 2 * left_over >= integer_magnitude(divisor->small);
    return left_over == 0;
}

static bool divide_large(BigInteger *number, const BigInteger *divisor, bool *is_half_or_more) {
    Limbs limbs;
    mpz_srcptr large_divisor = as_large(divisor, &limbs);
    mpz_ptr large = enlarge(number);
    mpz_t left_over;
    mpz_init(left_over);
    mpz_tdiv_qr(large, left_over, large, large_divisor);
    settle(number);
    bool is_exact = mpz_sgn(left_over) == 0;
    mpz_mul_2exp(left_over, left_over, 1);
    *is_half_or_more = mpz_cmpabs(left_over, large_divisor) >= 0;
    mpz_clear(left_over);
    return is_exact;
}

bool big_integer_divide(BigInteger *number, const BigInteger *divisor, Rounding rounding) {
    int sign = big_integer_sign(number) * big_integer_sign(divisor);
    bool is_half_or_more = false;
    bool is_exact = are_small(number, divisor) ? divide_small(number, divisor, &is_half_or_more)
                                               : divide_large(number, divisor, &is_half_or_more);
    if (!is_exact && rounding_steps_out(rounding, sign < 0, is_half_or_more)) {
        big_integer_add(number, &(BigInteger){.small = sign});
    }
    return is_exact;
}

void big_integer_remainder(BigInteger *number, const BigInteger *divisor) {
    if (are_small(number, divisor)) {
        number->small %= divisor->small;
    } else {
        apply_large(mpz_tdiv_r, number, divisor);
    }
}

void big_integer_common_divisor(BigInteger *number, const BigInteger *other) {
    apply_large(mpz_gcd, number, other);
}

void big_integer_power(BigInteger *number, unsigned exponent) {
    if (!number->is_large && (uint64_t)bit_width128(integer_magnitude(number->small)) * exponent < 128) {
        Int128 factor = number->small;
        for (number->small = 1; exponent > 0; exponent /= 2) {
            number->small *= exponent % 2 == 1 ? factor : 1;
            factor *= exponent > 1 ? factor : 1;
        }
        return;
    }
    mpz_ptr large = enlarge(number);
    mpz_pow_ui(large, large, exponent);
    settle(number);
}

void big_integer_factorial(BigInteger *number) {
    unsigned long last = (unsigned long)number->small;
    mpz_fac_ui(enlarge(number), last);
    settle(number);
}

void big_integer_square_root(BigInteger *number) {
    mpz_ptr large = enlarge(number);
    mpz_sqrt(large, large);
    settle(number);
}

bool big_integer_shift(BigInteger *number, int exponent, Rounding rounding) {
    if (exponent == 0 || big_integer_sign(number) == 0) {
        return true;
    }
    LOCAL_BIG_INTEGER power = {0};
    if (abs(exponent) <= SCALED_MAXIMUM_DIGITS) {
        power.small = power_of_ten(abs(exponent));
    } else {
        mpz_ui_pow_ui(enlarge(&power), 10, (unsigned long)abs(exponent));
    }
    if (exponent < 0) {
        return big_integer_divide(number, &power, rounding);
    }
    big_integer_multiply(number, &power);
    return true;
}
