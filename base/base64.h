/* base64.h: the standard alphabet of RFC 4648, with padding and without line breaks. */
#pragma once

#include "base/buffer.h"

void base64_append(Buffer *output, const void *bytes, size_t length);
/* False unless the text is the encoding of exactly `size` bytes, which are then in `bytes`. */
MUST_USE bool base64_read_exactly(const char *text, size_t length, void *bytes, size_t size);
