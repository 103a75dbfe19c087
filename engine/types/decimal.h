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

#include "base/endian.h"
#include "engine/types/big_integer.h"

enum {
    HEADER_BYTES = 2,
    HEADER_NEGATIVE = 1 << 15,
    HEADER_NOT_FINITE = 1 << 14,
    HEADER_SCALE_MASK = HEADER_NOT_FINITE - 1,
    SHORT_MAGNITUDE_BITS = 8 * (STRING_INLINE_BYTES - HEADER_BYTES),
};

/* The header is in the view's prefix whatever the length. */
static inline unsigned decimal_header(const StringView *number) {
    return load_little16(number->prefix);
}

/* A short number is built and taken apart in registers: its magnitude starts in the view's seventh byte. */
static inline StringView decimal_pack(unsigned header, UInt128 magnitude) {
    uint64_t length = HEADER_BYTES + (bit_width128(magnitude) + 7) / 8;
    return (StringView){
        .words = {length | (uint64_t)header << 32 | (uint64_t)magnitude << 48, (uint64_t)(magnitude >> 16)}};
}

static inline Int128 decimal_unpack(const StringView *number) {
    return (Int128)number->words[1] << 16 | number->words[0] >> 48;
}

/* A finite number that fits inside a StringView, as most do. It is computed with in registers. */
typedef struct ShortDecimal {
    UInt128 magnitude;
    int scale;
    bool is_negative;
} ShortDecimal;

/* These two are false for any other number. */
static inline bool short_decimal_load(ShortDecimal *decimal, const StringView *number) {
    /* Not decimal_header: gcc stores its 16 bits and loads 32, which stalls the processor. */
    uint64_t header = number->words[0] >> 32;
    *decimal = (ShortDecimal){.magnitude = (UInt128)decimal_unpack(number),
                              .scale = (int)(header & HEADER_SCALE_MASK),
                              .is_negative = header & HEADER_NEGATIVE};
    return number->length <= STRING_INLINE_BYTES && !(header & HEADER_NOT_FINITE);
}

static inline bool short_decimal_store(ShortDecimal decimal, StringView *number) {
    TRY(decimal.magnitude >> SHORT_MAGNITUDE_BITS == 0 && decimal.scale <= NUMERIC_MAXIMUM_SCALE);
    unsigned sign = decimal.is_negative && decimal.magnitude != 0 ? HEADER_NEGATIVE : 0;
    *number = decimal_pack((unsigned)decimal.scale | sign, decimal.magnitude);
    return true;
}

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
