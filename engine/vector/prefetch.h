/* prefetch.h: the strings of a large dictionary lie all over memory, so a loop over them looks ahead. */
#pragma once

#include "engine/vector/vector.h"

enum {
    STRING_PREFETCH_DISTANCE = 16
};

/* These must be inlined: gcc drops a call to a function that only prefetches. */
static ALWAYS_INLINE void string_prefetch(const StringView *string) {
    const char *bytes = string_data(string);
    __builtin_prefetch(bytes);
    __builtin_prefetch(bytes + string->length);
}

/* For a loop that has come to the live row at place `at`. */
static ALWAYS_INLINE void strings_prefetch_ahead(const StringView *strings, Selection live, size_t at) {
    if (at + STRING_PREFETCH_DISTANCE < live.count) {
        string_prefetch(&strings[selection_row(live, at + STRING_PREFETCH_DISTANCE)]);
    }
}
