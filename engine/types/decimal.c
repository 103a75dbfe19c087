/* decimal.c: into and out of the general form of a numeric. */
#include "engine/types/decimal.h"

#include <stdlib.h>

static StringView pack(const BigInteger *coefficient, int scale, Arena *arena) {
    uint16_t header = (uint16_t)(scale | (big_integer_sign(coefficient) < 0 ? HEADER_NEGATIVE : 0));
    UInt128 magnitude = integer_magnitude(coefficient->small);
    if (!coefficient->is_large && magnitude >> SHORT_MAGNITUDE_BITS == 0) {
        return decimal_pack(header, magnitude);
    }
    size_t length = HEADER_BYTES + big_integer_count_bytes(coefficient);
    char *bytes = arena_alloc_raw(arena, length);
    memcpy(bytes, &header, HEADER_BYTES);
    big_integer_write_bytes(coefficient, bytes + HEADER_BYTES);
    return string_view(bytes, length);
}

StringView numeric_not_finite(NumericKind kind) {
    return decimal_pack(HEADER_NOT_FINITE | kind | (kind == NUMERIC_MINUS_INFINITY ? HEADER_NEGATIVE : 0), 0);
}

NumericKind numeric_kind(const StringView *number) {
    unsigned header = decimal_header(number);
    return header & HEADER_NOT_FINITE ? (NumericKind)(header & HEADER_SCALE_MASK) : NUMERIC_FINITE;
}

int numeric_sign(const StringView *number) {
    if (decimal_header(number) & HEADER_NEGATIVE) {
        return -1;
    }
    return number->length > HEADER_BYTES || numeric_kind(number) == NUMERIC_INFINITY;
}

int numeric_scale(const StringView *number) {
    unsigned header = decimal_header(number);
    return header & HEADER_NOT_FINITE ? UNKNOWN_SCALE : (int)(header & HEADER_SCALE_MASK);
}

void decimal_load(Decimal *decimal, const StringView *number) {
    decimal->kind = numeric_kind(number);
    if (decimal->kind != NUMERIC_FINITE) {
        decimal->coefficient.small = numeric_sign(number);
        return;
    }
    decimal->scale = numeric_scale(number);
    if (number->length <= STRING_INLINE_BYTES) {
        decimal->coefficient.small = decimal_unpack(number);
    } else {
        big_integer_read_bytes(&decimal->coefficient, number->pointer + HEADER_BYTES,
                               number->length - HEADER_BYTES);
    }
    if (decimal_header(number) & HEADER_NEGATIVE) {
        big_integer_negate(&decimal->coefficient);
    }
}

bool numeric_overflow(Error *error) {
    FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format");
}

/* Counting digits is slow, and a byte holds fewer than three. */
static bool is_too_large(const Decimal *decimal) {
    return decimal->coefficient.is_large &&
           3 * big_integer_count_bytes(&decimal->coefficient) > NUMERIC_MAXIMUM_WHOLE_DIGITS &&
           decimal_exponent(decimal) >= NUMERIC_MAXIMUM_WHOLE_DIGITS;
}

bool decimal_store(const Decimal *decimal, Arena *arena, StringView *number, Error *error) {
    assert(decimal->kind == NUMERIC_FINITE && decimal->scale >= 0);
    if (decimal->scale > NUMERIC_MAXIMUM_SCALE || is_too_large(decimal)) {
        return numeric_overflow(error);
    }
    *number = pack(&decimal->coefficient, decimal->scale, arena);
    return true;
}

bool decimal_rescale(Decimal *decimal, int scale, Rounding rounding) {
    int exponent = scale - decimal->scale;
    decimal->scale = scale;
    return big_integer_shift(&decimal->coefficient, exponent, rounding);
}

void decimal_trim(Decimal *decimal) {
    /* Many zeros at a time, and then ever fewer. */
    for (int step = (1 << bit_width((uint64_t)decimal->scale)) / 2; step > 0; step /= 2) {
        LOCAL_BIG_INTEGER shorter = {0};
        big_integer_copy(&shorter, &decimal->coefficient);
        if (step <= decimal->scale && big_integer_shift(&shorter, -step, ROUND_TOWARD_ZERO)) {
            decimal_rescale(decimal, decimal->scale - step, ROUND_TOWARD_ZERO);
        }
    }
}

void decimal_divide(Decimal *decimal, Decimal *divisor, int scale, Rounding rounding) {
    int exponent = scale + divisor->scale - decimal->scale;
    big_integer_shift(exponent >= 0 ? &decimal->coefficient : &divisor->coefficient, abs(exponent), rounding);
    big_integer_divide(&decimal->coefficient, &divisor->coefficient, rounding);
    decimal->scale = scale;
}

int decimal_exponent(const Decimal *decimal) {
    return big_integer_count_digits(&decimal->coefficient) - 1 - decimal->scale;
}

StringView numeric_from_scaled(Int128 scaled, int scale, Arena *arena) {
    assert(scale >= 0 && scale <= NUMERIC_MAXIMUM_SCALE);
    StringView number;
    if (short_decimal_store((ShortDecimal){integer_magnitude(scaled), scale, scaled < 0}, &number)) {
        return number;
    }
    LOCAL_BIG_INTEGER coefficient = {0};
    big_integer_set(&coefficient, scaled);
    return pack(&coefficient, scale, arena);
}

ScaledFit numeric_to_scaled(const StringView *number, int scale, Int128 *scaled) {
    ShortDecimal small;
    if (short_decimal_load(&small, number) && small.scale == scale) {
        *scaled = small.is_negative ? -(Int128)small.magnitude : (Int128)small.magnitude;
        return SCALED_EXACT;
    }
    LOCAL_DECIMAL(decimal);
    decimal_load(&decimal, number);
    bool is_exact = decimal.scale == scale || decimal_rescale(&decimal, scale, ROUND_DOWN);
    if (decimal.kind != NUMERIC_FINITE || decimal.coefficient.is_large ||
        integer_magnitude(decimal.coefficient.small) >= (UInt128)power_of_ten(SCALED_MAXIMUM_DIGITS)) {
        return numeric_sign(number) < 0 ? SCALED_TOO_LOW : SCALED_TOO_HIGH;
    }
    *scaled = decimal.coefficient.small;
    return is_exact ? SCALED_EXACT : SCALED_FLOORED;
}

StringView numeric_negate(const StringView *number, Arena *arena) {
    LOCAL_DECIMAL(decimal);
    decimal_load(&decimal, number);
    if (numeric_sign(number) == 0) {
        return *number;
    }
    if (decimal.kind != NUMERIC_FINITE) {
        return numeric_not_finite(decimal.kind == NUMERIC_INFINITY ? NUMERIC_MINUS_INFINITY
                                                                   : NUMERIC_INFINITY);
    }
    big_integer_negate(&decimal.coefficient);
    return pack(&decimal.coefficient, decimal.scale, arena);
}
