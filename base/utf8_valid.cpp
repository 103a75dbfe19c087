/* utf8_valid.cpp: simdjson's check of UTF-8, which takes 64 bytes at a time. */
#include <simdjson.h>

extern "C" {
#include "base/utf8.h"
}

bool utf8_is_valid(const char *bytes, size_t length) {
    return simdjson::validate_utf8(bytes, length);
}
