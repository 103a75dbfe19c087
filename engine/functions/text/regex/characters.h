/* characters.h: the parts of a regular expression that match one character: literals, escapes and bracket
 * expressions. Classes hold what they do in PostgreSQL under the locale C.UTF-8, but
 * that the digits of other scripts are not in [:alpha:]; or, on request, what they hold under "C". */
#pragma once

#include "engine/functions/text/regex/translate.h"

/* The members of a class, as PCRE2 spells them between brackets. */
#define ALPHANUMERIC_MEMBERS "\\p{Alphabetic}\\p{Nd}"
#define WORD_MEMBERS ALPHANUMERIC_MEMBERS "_"
#define ASCII_WORD_MEMBERS "0-9A-Za-z_"

typedef struct PatternReader {
    const char *next;
    const char *end;
    RegexOptions options;
    size_t group_count; /* opened so far */
    Buffer *output;
} PatternReader;

/* Zero at the end. */
static inline unsigned char pattern_peek(const PatternReader *reader) {
    return reader->next < reader->end ? (unsigned char)*reader->next : 0;
}

/* Steps over the text, if it comes next. */
bool pattern_take(PatternReader *reader, const char *text);
/* Not at the end. */
uint32_t pattern_read_character(PatternReader *reader);
bool pattern_is_space(const PatternReader *reader, uint32_t character);

/* What a backslash and the text after it stand for. */
typedef struct Escape {
    enum {
        ESCAPE_CHARACTER,
        ESCAPE_CLASS,
        ESCAPE_CONSTRAINT,
        ESCAPE_BACK_REFERENCE,
    } kind;
    uint32_t value; /* the character, the letter of the class or the constraint, or the group's number */
} Escape;

/* From just after the backslash. */
MUST_USE bool pattern_read_escape(PatternReader *reader, Escape *escape, Error *error);

/* Each writes something that a quantifier can follow. */
void pattern_write_character(const PatternReader *reader, uint32_t character);
void pattern_write_class_escape(const PatternReader *reader, uint32_t letter);
/* From just after the "[". */
MUST_USE bool pattern_translate_bracket(PatternReader *reader, Error *error);
