/* template.h: what the formats of dates and of numbers have in common. Both are patterns among literal text,
 * in which double quotes keep letters from being taken for a pattern. */
#pragma once

#include "base/utf8.h"
#include "engine/functions/kernel.h"
#include "engine/functions/remember.h"

enum {
    /* A compiled format is not charged to the budget, and is many times the size of its text. */
    TEMPLATE_MAXIMUM_BYTES = 1 << 16
};

MUST_USE bool template_check_length(const char *text, Error *error);

typedef struct Literal {
    StringView text;
    bool is_quoted;
} Literal;

/* Takes one character, or all that a pair of quotes holds. */
Literal template_take_literal(const char **text, Arena *arena);

/* Whether `text` starts with a pattern's name, as given or all in lower case. */
bool template_starts_with(const char *text, const char *name, bool *is_lower);

/* Adds "st", "nd", "rd" or "th" for the number that the `length` digits at `digits` make. */
void template_append_ordinal(const char *digits, size_t length, bool is_lower, Buffer *output);
/* For 1 to 3999. Writes at most ROMAN_MAXIMUM_BYTES, and returns how many. */
enum {
    ROMAN_MAXIMUM_BYTES = 15
};
size_t template_write_roman(int number, bool is_lower, char *text);

static inline void template_append_repeated(char byte, int64_t count, Buffer *output) {
    if (count > 0) {
        memset(buffer_reserve(output, (size_t)count), byte, (size_t)count);
        output->length += (size_t)count;
    }
}

/* The text that is being read. */
typedef struct Cursor {
    const char *at;
    const char *end;
} Cursor;

static inline Cursor cursor_over(const StringView *text) {
    return (Cursor){.at = string_data(text), .end = string_data(text) + text->length};
}

/* Zero at the end. */
static inline char cursor_peek(const Cursor *cursor) {
    return cursor->at < cursor->end ? *cursor->at : '\0';
}

static inline void cursor_skip_character(Cursor *cursor) {
    do {
        cursor->at += cursor->at < cursor->end;
    } while (utf8_is_continuation(cursor_peek(cursor)));
}
