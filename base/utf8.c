#include "base/utf8.h"

#include <stdio.h>
#include <string.h>
#include <unicode/utf8.h>

typedef signed char Lanes __attribute__((vector_size(16)));

/* How many bytes from the start are from 1 to 127: as signed bytes, exactly the positive ones. */
static size_t count_ascii(const char *bytes, size_t length) {
    size_t at = 0;
    for (; at + 2 * sizeof(Lanes) <= length; at += 2 * sizeof(Lanes)) {
        Lanes first;
        Lanes second;
        memcpy(&first, bytes + at, sizeof first);
        memcpy(&second, bytes + at + sizeof first, sizeof second);
        Lanes others = (first <= 0) | (second <= 0);
        uint64_t halves[2];
        memcpy(halves, &others, sizeof halves);
        if ((halves[0] | halves[1]) != 0) {
            break;
        }
    }
    while (at < length && (signed char)bytes[at] > 0) {
        at++;
    }
    return at;
}

bool utf8_is_ascii(const char *bytes, size_t length) {
    return count_ascii(bytes, length) == length;
}

/* How many bytes from the start are whole, valid characters. */
static size_t count_valid(const char *bytes, size_t length) {
    size_t at = 0;
    while (at < length) {
        if ((signed char)bytes[at] > 0) {
            at += count_ascii(bytes + at, length - at);
            continue;
        }
        const uint8_t *start = (const uint8_t *)bytes + at;
        int32_t available = (int32_t)LESSER(length - at, U8_MAX_LENGTH);
        int32_t used = 0;
        UChar32 character = 0;
        U8_NEXT(start, used, available, character);
        if (character <= 0) {
            break;
        }
        at += (size_t)used;
    }
    return at;
}

bool utf8_is_text(const char *bytes, size_t length) {
    size_t ascii = count_ascii(bytes, length);
    size_t rest = length - ascii;
    return rest == 0 || (memchr(bytes + ascii, 0, rest) == NULL && utf8_is_valid(bytes + ascii, rest));
}

bool utf8_check_text(const char *bytes, size_t length, Error *error) {
    if (utf8_is_text(bytes, length)) {
        return true;
    }
    size_t valid = count_valid(bytes, length);
    const uint8_t *bad = (const uint8_t *)bytes + valid;
    size_t claimed = bad[0] >= 0xF8 ? 1 : 1 + (size_t)U8_COUNT_TRAIL_BYTES_UNSAFE(bad[0]);
    char shown[U8_MAX_LENGTH * sizeof " 0x00"] = "";
    for (size_t index = 0; index < LESSER(claimed, length - valid); index++) {
        size_t end = strlen(shown);
        (void)snprintf(shown + end, sizeof shown - end, " 0x%02x", bad[index]);
    }
    FAIL(error, SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\":%s",
         shown);
}

size_t utf8_count_characters(const char *text, size_t length) {
    size_t count = count_ascii(text, length);
    for (size_t at = count; at < length; at++) {
        count += !utf8_is_continuation(text[at]);
    }
    return count;
}

size_t utf8_skip_characters(const char *text, size_t length, size_t characters) {
    size_t at = count_ascii(text, LESSER(length, characters));
    for (size_t skipped = at; skipped < characters && at < length; skipped++) {
        do {
            at++;
        } while (at < length && utf8_is_continuation(text[at]));
    }
    return at;
}

size_t utf8_clip(const char *text, size_t length, size_t limit) {
    if (length <= limit) {
        return length;
    }
    while (limit > 0 && utf8_is_continuation(text[limit])) {
        limit--;
    }
    return limit;
}
