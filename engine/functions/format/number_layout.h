/* number_layout.h: the second half of to_char for numbers, which places digits, signs and padding. */
#pragma once

#include "engine/functions/format/number_format.h"

/* Appends a number to the format's output. `text` is terminated, and has the number as plain digits with a
 * sign if it is negative, already shifted and rounded; or "NaN" or "Infinity", which are laid out like
 * digits. A float may have fewer digits after the point than the format has. */
MUST_USE bool number_lay_out(const NumberFormat *format, const char *text, int fraction_digits, Error *error);
/* The same for a format with RN, and a number of any size. */
void number_lay_out_roman(const NumberFormat *format, double whole_number);
