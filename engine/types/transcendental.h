/* transcendental.h: exponentials, logarithms and powers of finite decimals, rounded to a given scale. They
 * are computed in binary floating point with 64 bits to spare, so every digit is right unless the true
 * result is all but halfway between two. Each `result` is zero beforehand. For this folder only. */
#pragma once

#include "engine/types/decimal.h"

/* Roughly the natural logarithm of the magnitude, however large or small; -Infinity for zero. */
double decimal_estimate_logarithm(const Decimal *number);

/* The caller sees to it that the result has no more digits than it can wait for. */
void decimal_exponential(const Decimal *number, int scale, Decimal *result);
/* The base is not zero, and is spoilt. Halves are rounded as such. False if no numeric is so large. */
MUST_USE bool decimal_whole_power(Decimal *base, int32_t exponent, int scale, Decimal *result);

/* The natural one, of a positive number. */
void decimal_logarithm(const Decimal *number, int scale, Decimal *result);
