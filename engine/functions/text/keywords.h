/* keywords.h: the keywords of PostgreSQL 15's grammar. */
#pragma once

#include "engine/types/value.h"

/* The values are the letters of pg_get_keywords. */
typedef enum KeywordCategory {
    KEYWORD_UNRESERVED = 'U',
    KEYWORD_COLUMN_NAME = 'C',           /* it may name a column, but not a function or a type */
    KEYWORD_FUNCTION_OR_TYPE_NAME = 'T', /* the reverse */
    KEYWORD_RESERVED = 'R',
} KeywordCategory;

typedef struct Keyword {
    const char *word;
    KeywordCategory category;
    bool needs_as; /* to be a column's alias */
} Keyword;

/* In byte order. */
extern const Keyword keywords[];
extern const size_t keyword_count;

/* Whether there is a place where the word, which is in lower case, cannot be a name. */
bool keyword_is_reserved(const StringView *word);
