/* decimal.h: a numeric taken out of its general form, to be computed with. For this folder only.
 *
 * The general form is a 16-bit header and then the coefficient's magnitude, both lowest byte first
 * and with no zero byte at the top of the magnitude. Up to 24 digits so fit inside a StringView.
 *
 *     bit 15   negative
 *     bit 14   not finite
 *     13 to 0  the scale; if not finite, the NumericKind
 */
#pragma once

#include "engine/types/big_integer.h"

/* If finite, coefficient / 10^scale. The coefficient of an infinity is its sign, and of NaN zero. */
typedef struct Decimal {
    BigInteger coefficient;
    int scale;
    NumericKind kind;
} Decimal;

static inline void decimal_free(Decimal *decimal) {
    big_integer_free(&decimal->coefficient);
}

/* Declares a variable that is zero at first, and freed on leaving its block. */
#define LOCAL_DECIMAL(name) __attribute__((cleanup(decimal_free))) Decimal name = {.kind = NUMERIC_FINITE}

/* `decimal` is zero beforehand. */
void decimal_load(Decimal *decimal, const StringView *number);
/* Fails if the number has more digits than a numeric can. */
MUST_USE bool decimal_store(const Decimal *decimal, Arena *arena, StringView *number, Error *error);
/* Gives a finite number another scale, and tells whether its value is still the same. */
bool decimal_rescale(Decimal *decimal, int scale, Rounding rounding);
/* Takes the zeros off the end of a finite number's fraction. */
void decimal_trim(Decimal *decimal);
/* Of finite numbers, to `scale` digits after the point. The divisor is not zero, and is spoilt. */
void decimal_divide(Decimal *decimal, Decimal *divisor, int scale, Rounding rounding);
/* The power of ten that the first digit of a finite number stands for; the number is not zero. */
int decimal_exponent(const Decimal *decimal);

StringView numeric_not_finite(NumericKind kind);
/* Sets the error for a number with too many digits, and returns false. */
MUST_USE bool numeric_overflow(Error *error);

/* PostgreSQL keeps digits in groups of four, and that shows in the binary form and in the scale of
 * quotients. A group's weight is its distance from the one just before the point. */
enum {
    GROUP_DIGITS = 4
};

static inline int group_weight(int exponent) {
    return (exponent >= 0 ? exponent : exponent - (GROUP_DIGITS - 1)) / GROUP_DIGITS;
}

enum {
    INEXACT_MINIMUM_DIGITS = 16,
    INEXACT_MAXIMUM_SCALE = 1000,
};

/* A result that may never end gets 16 significant digits, going by an estimate of those before its
 * point, and no fewer after the point than an operand has. */
static inline int inexact_scale(int whole_digits, int operand_scale) {
    int scale = GREATER(INEXACT_MINIMUM_DIGITS - whole_digits, operand_scale);
    return LESSER(scale, INEXACT_MAXIMUM_SCALE);
}
