/* utf8.h: checking and measuring UTF-8. Only the checks accept bytes that may be invalid. */
#pragma once

#include "base/error.h"

bool utf8_is_valid(const char *bytes, size_t length);
/* Whether the bytes can be a text value: well-formed, and with no NUL. */
bool utf8_is_text(const char *bytes, size_t length);
/* The same, with an error that shows the bad bytes. */
MUST_USE bool utf8_check_text(const char *bytes, size_t length, Error *error);
/* Whether every byte is from 1 to 127. */
bool utf8_is_ascii(const char *bytes, size_t length);

size_t utf8_count_characters(const char *text, size_t length);
/* The bytes that the first `characters` characters take; `length` if there are fewer. */
size_t utf8_skip_characters(const char *text, size_t length, size_t characters);
/* The longest prefix of at most `limit` bytes that ends between two characters. */
size_t utf8_clip(const char *text, size_t length, size_t limit);

static inline bool utf8_is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}
