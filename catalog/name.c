#include "catalog/name.h"

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "base/utf8.h"

static UChar32 next_folded(const char *text, size_t *at) {
    UChar32 character;
    U8_NEXT_UNSAFE(text, *at, character);
    return u_foldCase(character, U_FOLD_CASE_DEFAULT);
}

static bool matches_loosely(Name name, const char *candidate) {
    size_t name_length = strlen(name.text);
    size_t length = utf8_clip(candidate, strlen(candidate), NAME_LIMIT_BYTES);
    if (name.is_quoted || !utf8_is_text(candidate, length)) {
        return length == name_length && memcmp(name.text, candidate, length) == 0;
    }
    size_t in_name = 0;
    size_t in_candidate = 0;
    while (in_name < name_length && in_candidate < length) {
        TRY(next_folded(name.text, &in_name) == next_folded(candidate, &in_candidate));
    }
    return in_name == name_length && in_candidate == length;
}

size_t name_find_folded(Name name, StringList candidates) {
    for (size_t at = 0; at < candidates.count; at++) {
        if (strcmp(name.text, candidates.items[at]) == 0) {
            return at;
        }
    }
    size_t found = NAME_NOT_FOUND;
    for (size_t at = 0; at < candidates.count; at++) {
        if (matches_loosely(name, candidates.items[at])) {
            if (found != NAME_NOT_FOUND) {
                return NAME_NOT_FOUND;
            }
            found = at;
        }
    }
    return found;
}

bool name_may_mean(Name name, const char *candidate) {
    return strcmp(name.text, candidate) == 0 || matches_loosely(name, candidate);
}

const char *qualified_name_format(QualifiedName name, Arena *arena) {
    const char *text = name.name.text;
    if (name.schema.text != NULL) {
        text = arena_format(arena, "%s.%s", name.schema.text, text);
    }
    if (name.catalog.text != NULL) {
        text = arena_format(arena, "%s.%s", name.catalog.text, text);
    }
    return text;
}
