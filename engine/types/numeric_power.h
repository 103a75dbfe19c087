/* numeric_power.h: exponentials, logarithms and powers of single numerics, to the scales that PostgreSQL
 * gives them: about 16 significant digits, and no fewer after the point than an argument has. */
#pragma once

#include "engine/types/numeric.h"

MUST_USE bool numeric_exponential(const StringView *number, Arena *arena, StringView *result, Error *error);
MUST_USE bool numeric_natural_logarithm(const StringView *number, Arena *arena, StringView *result,
                                        Error *error);
/* In both, the left operand is the base. */
MUST_USE NumericOperator numeric_logarithm, numeric_power;

/* Checks that all kinds of number share, by the arguments' signs. */
MUST_USE bool check_logarithm(int sign, Error *error);
MUST_USE bool check_power(int base_sign, int exponent_sign, bool is_exponent_whole, Error *error);
