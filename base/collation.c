#include "base/collation.h"

#include <unicode/ucasemap.h>
#include <unicode/ucol.h>
#include <unicode/ustring.h>

static const char name_suffix[] = "-x-icu";

struct Collation {
    UCollator *collator;
    UCaseMap *case_map;
    Buffer *wide_text; /* ICU makes keys of UTF-16 only */
};

/* Of the locale that the name stands for, in ICU's spelling; NULL if there is none. */
static const char *find_locale(const char *name) {
    size_t length = strlen(name) - strlen(name_suffix);
    TRY(strlen(name) > strlen(name_suffix) && strcmp(name + length, name_suffix) == 0);
    for (int32_t index = -1; index < uloc_countAvailable(); index++) {
        const char *locale = index < 0 ? "" : uloc_getAvailable(index);
        if (index >= 0 && locale[0] != name[0]) {
            continue;
        }
        char tag[ULOC_FULLNAME_CAPACITY];
        UErrorCode status = U_ZERO_ERROR;
        int32_t tag_length = uloc_toLanguageTag(locale, tag, sizeof tag, true, &status);
        if (U_SUCCESS(status) && (size_t)tag_length == length && memcmp(tag, name, length) == 0) {
            return locale;
        }
    }
    return NULL;
}

bool collation_exists(const char *name) {
    return find_locale(name) != NULL;
}

static MUST_USE bool check_status(UErrorCode status, Error *error) {
    if (U_FAILURE(status)) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "collation failed: %s", u_errorName(status));
    }
    return true;
}

static void collation_close(void *resource) {
    Collation *collation = resource;
    ucol_close(collation->collator);
    ucasemap_close(collation->case_map);
}

Collation *collation_open(const char *name, Arena *arena, Error *error) {
    const char *locale = find_locale(name);
    assert(locale != NULL);
    Collation *collation = NEW(arena, Collation);
    arena_add_cleanup(arena, collation_close, collation);
    UErrorCode status = U_ZERO_ERROR;
    collation->collator = ucol_open(locale, &status);
    collation->case_map = ucasemap_open(locale, 0, &status);
    collation->wide_text = buffer_create(arena);
    TRY(check_status(status, error));
    return collation;
}

/* The room that is left in a buffer, as ICU counts. */
static int32_t room_in(const Buffer *buffer) {
    return (int32_t)LESSER(buffer->capacity - buffer->length, INT32_MAX);
}

bool collation_append_key(const Collation *collation, const char *text, size_t length, Buffer *output,
                          Error *error) {
    UChar *wide = (UChar *)buffer_reserve(collation->wide_text, (length + 1) * sizeof(UChar));
    int32_t wide_length = 0;
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(wide, (int32_t)length + 1, &wide_length, text, (int32_t)length, &status);
    TRY(check_status(status, error));
    int32_t needed = (int32_t)length;
    do {
        uint8_t *key = (uint8_t *)buffer_reserve(output, (size_t)needed);
        needed = ucol_getSortKey(collation->collator, wide, wide_length, key, room_in(output));
    } while (needed > room_in(output));
    TRY(check_status(needed > 0 ? U_ZERO_ERROR : U_MEMORY_ALLOCATION_ERROR, error));
    /* ICU's key ends with its only zero byte, so what follows counts only where the keys are equal. */
    output->length += (size_t)needed;
    buffer_append(output, text, length);
    return true;
}

bool collation_append_in_case(Collation *collation, const char *text, size_t length, LetterCase wanted,
                              Buffer *output, Error *error) {
    int32_t needed = (int32_t)length;
    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
        char *place = buffer_reserve(output, (size_t)needed);
        int32_t room = room_in(output);
        status = U_ZERO_ERROR;
        if (wanted == TITLE_CASE) {
            needed = ucasemap_utf8ToTitle(collation->case_map, place, room, text, (int32_t)length, &status);
        } else {
            needed = (wanted == UPPER_CASE ? ucasemap_utf8ToUpper : ucasemap_utf8ToLower)(
                collation->case_map, place, room, text, (int32_t)length, &status);
        }
    }
    TRY(check_status(status, error));
    output->length += (size_t)needed;
    return true;
}
