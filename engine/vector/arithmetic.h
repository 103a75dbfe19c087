/* arithmetic.h: exact arithmetic on vectors of integers, whatever they stand for. The bounds of the
 * operands give the bounds of the result, and so the narrowest width in which it cannot overflow;
 * the loop then runs unchecked in that width. The caller compares the result's bounds with what its
 * SQL type allows, and looks at the values (vector_measure) only if they reach beyond it. */
#pragma once

#include "engine/vector/vector.h"

typedef enum Arithmetic {
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_COUNT,
} Arithmetic;

/* The operands are flat or constant, in integer layouts, and not null in any live row. The result
 * has the left one's type and no nulls. False if some live row's result needs more than 128 bits. */
MUST_USE bool vector_arithmetic(Arithmetic operation, const Vector *left, const Vector *right, Selection live,
                                Arena *arena, Vector *result);
/* A scaled numeric at a scale no less than its own; an integer counts as having scale 0. Nulls are
 * kept. False if some live value would have too many digits for the scaled form. */
MUST_USE bool vector_rescale(const Vector *vector, int scale, Selection live, Arena *arena, Vector *result);
/* Whether no live value has too many digits for the scaled form. May tighten the vector's bounds. */
bool vector_fits_scaled_form(Vector *vector, Selection live, Arena *arena);
