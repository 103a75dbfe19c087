/* base64.h: RFC 4648, without line breaks. The standard alphabet has padding. */
#pragma once

#include "base/buffer.h"

void base64_append(Buffer *output, const void *bytes, size_t length);
/* False unless the text is the encoding of exactly `size` bytes, which are then in `bytes`. */
MUST_USE bool base64_read_exactly(const char *text, size_t length, void *bytes, size_t size);
/* Appends the bytes of a text in the alphabet for URLs, which has no padding. False if it is not one. */
MUST_USE bool base64_read_url(const char *text, size_t length, Buffer *output);

/* The bytes that so many characters stand for, not counting padding. */
static inline size_t base64_size(size_t length) {
    return length * 3 / 4;
}
