/* numeric.h: exact decimal numbers of any size, with PostgreSQL's rules for scale and rounding.
 *
 * A numeric has two forms. The scaled form is an integer of at most 38 digits, with one scale for a
 * whole vector. The general form is a byte string that carries its own scale and can also be NaN,
 * an infinity or longer than 38 digits; to code that only stores or moves values it is a string
 * like any other. A Value is always in the general form. */
#pragma once

#include "engine/types/type.h"

enum {
    SCALED_MAXIMUM_DIGITS = 38
};

/* For exponents from 0 to SCALED_MAXIMUM_DIGITS. */
Int128 power_of_ten(int exponent);

typedef enum ScaledFit {
    SCALED_EXACT,
    SCALED_FLOORED,  /* there were more fraction digits; the result is the next integer down */
    SCALED_TOO_LOW,  /* no result: -Infinity, or negative with too many digits */
    SCALED_TOO_HIGH, /* no result: NaN, Infinity, or positive with too many digits */
} ScaledFit;

/* `scaled` may be any Int128, and `scale` anything from zero up. */
StringView numeric_from_scaled(Int128 scaled, int scale, Arena *arena);
ScaledFit numeric_to_scaled(const StringView *number, int scale, Int128 *scaled);
/* The display scale, or UNKNOWN_SCALE for NaN and the infinities. */
int numeric_scale(const StringView *number);
/* The nearest double, or an infinity when out of range. */
double numeric_to_double(const StringView *number);

MUST_USE bool numeric_add(const StringView *left, const StringView *right, Arena *arena, StringView *sum,
                          Error *error);
MUST_USE bool numeric_divide(const StringView *dividend, const StringView *divisor, Arena *arena,
                             StringView *quotient, Error *error);

/* The text and binary forms, straight from the scaled form. */
void numeric_write_scaled_text(Int128 scaled, int scale, Buffer *output);
void numeric_write_scaled_binary(Int128 scaled, int scale, Buffer *output);
