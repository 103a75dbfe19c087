/* delta.h: the DELTA_BINARY_PACKED encoding of integers, which also holds the lengths in the two
 * delta encodings of strings. */
#pragma once

#include "connectors/lake/parquet/pages.h"

/* Takes exactly `count` integers, at least one, of `width` bytes (4 or 8) off the front of `bytes`. */
MUST_USE bool delta_take_integers(PageBytes *bytes, size_t count, size_t width, void *integers, Error *error);
