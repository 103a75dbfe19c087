/* remember.h: for an argument that is costly to make sense of and seldom changes, such as a format or the
 * name of a time zone. What was made of its last value is kept in the call's `state`. */
#pragma once

#include "engine/functions/function.h"

/* `text` is terminated, and lives in `arena` as the result must. NULL is a failure. */
typedef const void *Interpreter(const char *text, Arena *arena, Error *error);

typedef struct Remembered {
    Arena *arena;
    StringView text;
    const void *meaning;
} Remembered;

MUST_USE const void *remember_anew(const Call *call, const StringView *text, Interpreter *interpret,
                                   Error *error);

/* The result lasts until this is called with another text. */
static inline MUST_USE const void *remember(const Call *call, const StringView *text, Interpreter *interpret,
                                            Error *error) {
    const Remembered *last = *call->state;
    return last != NULL && last->meaning != NULL && string_equal(&last->text, text)
               ? last->meaning
               : remember_anew(call, text, interpret, error);
}
