/* exact.h: whole-vector steps that the functions and casts of integers and scaled numerics share.
 * Each goes by a vector's bounds first, and looks at its values only if those prove nothing. Vectors
 * are flat or constant, and not null in the call's live rows. */
#pragma once

#include "engine/functions/kernel.h"
#include "engine/types/numeric.h"

/* Sets "integer out of range", or the like for the call's result type, and returns false. */
MUST_USE bool exact_out_of_range(const Call *call, Error *error);
/* Fails unless the integers fit the call's result type, and narrows a layout that is wider than that. */
MUST_USE bool exact_fit_result(const Call *call, Vector *vector, Error *error);
/* Whether no integer has more than so many digits. */
bool exact_fits_digits(const Call *call, Vector *vector, int digits);

/* The integers with the other sign; false if one of them has no such. */
MUST_USE bool exact_negate(const Call *call, const Vector *vector, Vector *result);
/* A numeric at another scale. False if the scaled form will not do, for the vector or for the result. */
MUST_USE bool exact_round(const Call *call, const Vector *vector, int scale, Rounding rounding,
                          Vector *result);
