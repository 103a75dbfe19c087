/* numeric.h: exact decimal numbers of any size, with PostgreSQL's rules for scale and rounding.
 *
 * A numeric has two forms. The scaled form is an integer of at most 38 digits, with one scale for a
 * whole vector. The general form is a byte string that carries its own scale and can also be NaN,
 * an infinity or longer than 38 digits; to code that only stores or moves values it is a string
 * like any other. A Value is always in the general form. */
#pragma once

#include "engine/types/digits.h"
#include "engine/types/type.h"

enum {
    SCALED_MAXIMUM_DIGITS = 38,
    NUMERIC_MAXIMUM_SCALE = 16383,
    NUMERIC_MAXIMUM_WHOLE_DIGITS = 131072,
};

typedef enum Rounding {
    ROUND_TOWARD_ZERO,
    ROUND_DOWN,
    ROUND_UP,
    ROUND_NEAREST, /* halves go away from zero */
} Rounding;

/* Whether an inexact quotient that was cut towards zero must be moved one away from it. */
static inline bool rounding_steps_out(Rounding rounding, bool is_negative, bool is_half_or_more) {
    return rounding == ROUND_NEAREST ? is_half_or_more : rounding == (is_negative ? ROUND_DOWN : ROUND_UP);
}

/* In sort order. */
typedef enum NumericKind {
    NUMERIC_MINUS_INFINITY,
    NUMERIC_FINITE,
    NUMERIC_INFINITY,
    NUMERIC_NAN,
} NumericKind;

typedef enum ScaledFit {
    SCALED_EXACT,
    SCALED_FLOORED,  /* there were more fraction digits; the result is the next integer down */
    SCALED_TOO_LOW,  /* no result: -Infinity, or negative with too many digits */
    SCALED_TOO_HIGH, /* no result: NaN, Infinity, or positive with too many digits */
} ScaledFit;

/* `scaled` may be any Int128, and `scale` anything from zero to NUMERIC_MAXIMUM_SCALE. */
StringView numeric_from_scaled(Int128 scaled, int scale, Arena *arena);
ScaledFit numeric_to_scaled(const StringView *number, int scale, Int128 *scaled);
/* The display scale, or UNKNOWN_SCALE for NaN and the infinities. */
int numeric_scale(const StringView *number);
/* The nearest double, or an infinity when out of range. */
double numeric_to_double(const StringView *number);
/* Whether doubles hold both the integer and its power of ten, so that one division gives the nearest. */
static inline bool scaled_divides_exactly(Int128 scaled, int scale) {
    return integer_magnitude(scaled) <= (UInt128)1 << 53 && scale <= 22;
}

NumericKind numeric_kind(const StringView *number);
/* -1, 0 or 1; 0 for NaN. */
int numeric_sign(const StringView *number);
StringView numeric_negate(const StringView *number, Arena *arena);

/* The result may be one of the operands. */
typedef bool NumericOperator(const StringView *left, const StringView *right, Arena *arena,
                             StringView *result, Error *error);
MUST_USE NumericOperator numeric_add, numeric_subtract, numeric_multiply, numeric_divide, numeric_remainder;
/* The quotient without its fraction. */
MUST_USE NumericOperator numeric_divide_whole;
MUST_USE NumericOperator numeric_common_divisor, numeric_common_multiple;
MUST_USE bool numeric_factorial(int64_t number, Arena *arena, StringView *result, Error *error);
/* Without the zeros at the end of its fraction. */
MUST_USE bool numeric_trim(const StringView *number, Arena *arena, StringView *trimmed, Error *error);
MUST_USE bool numeric_square_root(const StringView *number, Arena *arena, StringView *root, Error *error);
/* Of a finite number that is not negative. */
MUST_USE bool numeric_square_root_to_scale(const StringView *number, int scale, Arena *arena,
                                           StringView *root, Error *error);
/* To `scale` digits after the point; a negative scale rounds to tens, hundreds and so on. */
MUST_USE bool numeric_round(const StringView *number, int scale, Rounding rounding, Arena *arena,
                            StringView *rounded, Error *error);

/* Errors that all kinds of number share. Each returns false. */
MUST_USE bool division_by_zero(Error *error);
MUST_USE bool square_root_of_negative(Error *error);

/* The modifier of numeric(precision, scale), and its parts. The declared scale may be negative. */
int32_t numeric_modifier(int precision, int scale);
int numeric_modifier_precision(int32_t modifier);
int numeric_modifier_scale(int32_t modifier);

/* The text and binary forms, straight from the scaled form. */
void numeric_write_scaled_text(Int128 scaled, int scale, Buffer *output);
void numeric_write_scaled_binary(Int128 scaled, int scale, Buffer *output);
