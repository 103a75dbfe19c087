/* compare.h: SQL's equality and order, for vectors of any type. Values are first mapped to keys (see
 * TypeInfo.key), so that the loops need only know integers and byte strings. */
#pragma once

#include <math.h>

#include "engine/vector/vector.h"

typedef enum Comparison {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_OR_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_OR_EQUAL,
    COMPARE_NOT_DISTINCT, /* these two treat null as a value, and are never null */
    COMPARE_DISTINCT,
} Comparison;

/* a < b is b > a; and, nulls aside, NOT a < b is a >= b. */
Comparison comparison_mirror(Comparison comparison);
Comparison comparison_negate(Comparison comparison);
/* "<=", "IS DISTINCT FROM" and so on. */
const char *comparison_symbol(Comparison comparison);

/* A boolean for each live row. The two have types that EXPRESSION_COMPARE allows, in any form. */
Vector vector_compare(Comparison comparison, const Vector *left, const Vector *right, Selection live,
                      Arena *arena);

/* The values' keys, flat or constant, in an integer layout or the string layout. Numerics of any
 * form give byte strings. */
Vector vector_keys(const Vector *vector, Selection live, Arena *arena);
Layout type_key_layout(TypeId type);

/* -1, 0 or 1. NaN equals itself and is above everything else. */
static inline int double_compare(double left, double right) {
    if (UNLIKELY(isunordered(left, right))) {
        return (isnan(left) != 0) - (isnan(right) != 0);
    }
    return (left > right) - (left < right);
}
