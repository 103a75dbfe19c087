/* big_integer.h: integers of any size, which cost no more than an Int128 while they fit in one. Each
 * operation changes its first argument in place, in machine arithmetic if it can and with GMP if
 * not, so that the rules of numeric arithmetic are written once for both. */
#pragma once

#include <gmp.h>

#include "engine/types/numeric.h"

/* A zeroed one is zero. Never copy the struct. */
typedef struct BigInteger {
    Int128 small;
    bool is_large; /* exactly when the magnitude exceeds INT128_MAX */
    mpz_t large;
} BigInteger;

static inline void big_integer_free(BigInteger *number) {
    if (UNLIKELY(number->is_large)) {
        mpz_clear(number->large);
    }
}

/* Declares a variable that is freed on leaving its block. */
#define LOCAL_BIG_INTEGER __attribute__((cleanup(big_integer_free))) BigInteger

/* These start from zero. */
void big_integer_set(BigInteger *number, Int128 value);
void big_integer_copy(BigInteger *number, const BigInteger *other);
/* From decimal digits, among which any other byte is skipped. */
void big_integer_read_digits(BigInteger *number, const char *text, size_t length);
/* From the bytes of a magnitude, lowest first. */
void big_integer_read_bytes(BigInteger *number, const char *bytes, size_t length);
/* The whole part of one of GMP's floats. */
void big_integer_from_float(BigInteger *number, mpf_srcptr real);

void big_integer_to_float(const BigInteger *number, mpf_ptr real);
/* Roughly the natural logarithm of the magnitude. */
double big_integer_logarithm(const BigInteger *number);

static inline int big_integer_sign(const BigInteger *number) {
    return number->is_large ? mpz_sgn(number->large) : (number->small > 0) - (number->small < 0);
}

/* These describe the magnitude. Zero has one digit and no bytes. */
int big_integer_count_digits(const BigInteger *number);
size_t big_integer_count_bytes(const BigInteger *number);
/* Exactly `count` digits, with zeros in front of a number that has fewer. */
void big_integer_write_digits(const BigInteger *number, size_t count, char *text);
void big_integer_write_bytes(const BigInteger *number, char *bytes);

void big_integer_negate(BigInteger *number);
void big_integer_add(BigInteger *number, const BigInteger *addend);
void big_integer_multiply(BigInteger *number, const BigInteger *factor);
/* The divisor is not zero. Tells whether nothing was left over. */
bool big_integer_divide(BigInteger *number, const BigInteger *divisor, Rounding rounding);
/* The remainder has the sign of the dividend. */
void big_integer_remainder(BigInteger *number, const BigInteger *divisor);
/* The greatest common divisor, which is not negative. */
void big_integer_common_divisor(BigInteger *number, const BigInteger *other);
void big_integer_power(BigInteger *number, unsigned exponent);
/* Of a small number that is not negative. */
void big_integer_factorial(BigInteger *number);
/* Of a number that is not negative, rounded down. */
void big_integer_square_root(BigInteger *number);
/* Multiplies by a power of ten, and tells whether the result is exact, as it is unless that is negative. */
bool big_integer_shift(BigInteger *number, int exponent, Rounding rounding);
