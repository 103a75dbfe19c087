/* charset.h: character sets by PostgreSQL's names, and the conversion between UTF-8 and those that have a
 * byte for each character. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef enum CharsetKind {
    CHARSET_UNSUPPORTED,
    CHARSET_UTF8,
    CHARSET_RAW, /* SQL_ASCII: any bytes, never converted */
    CHARSET_SINGLE_BYTE,
} CharsetKind;

typedef struct Charset {
    const char *name;
    CharsetKind kind;
    const char *icu_name;
    const char *aliases; /* in lower case, with a space before and after each */
} Charset;

/* By a name in any case, of which only the letters and digits count. NULL if there is none. */
const Charset *charset_find(const char *name, size_t length);

typedef struct CharsetTable CharsetTable;

/* Of a CHARSET_SINGLE_BYTE. */
MUST_USE const CharsetTable *charset_load_table(const Charset *charset, Arena *arena, Error *error);
/* Both return the end of what they wrote: at most three bytes for each one read, and at most one. */
MUST_USE char *charset_decode(const CharsetTable *table, const char *bytes, size_t length, char *output,
                              Error *error);
MUST_USE char *charset_encode(const CharsetTable *table, const char *text, size_t length, char *output,
                              Error *error);
