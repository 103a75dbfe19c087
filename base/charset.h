/* charset.h: character sets by PostgreSQL's names, and the conversion between UTF-8 and those that have one
 * or two bytes for each character. A byte below 128 that begins a character is ASCII in all of them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum CharsetKind {
    CHARSET_UNSUPPORTED,
    CHARSET_UTF8,
    CHARSET_RAW, /* SQL_ASCII: any bytes, never converted */
    CHARSET_SINGLE_BYTE,
    CHARSET_DOUBLE_BYTE,
} CharsetKind;

typedef struct DoubleByteForm DoubleByteForm;

typedef struct Charset {
    const char *name;
    CharsetKind kind;
    const char *icu_name;
    const char *aliases; /* in lower case, with a space before and after each */
    const DoubleByteForm *form;
} Charset;

/* By a name in any case, of which only the letters and digits count. NULL if there is none. */
const Charset *charset_find(const char *name, size_t length);

static inline bool charset_has_table(const Charset *charset) {
    return charset->kind == CHARSET_SINGLE_BYTE || charset->kind == CHARSET_DOUBLE_BYTE;
}

typedef struct CharsetTable CharsetTable;

/* For a double-byte set this takes milliseconds, and a quarter of a megabyte. */
MUST_USE const CharsetTable *charset_load_table(const Charset *charset, Arena *arena, Error *error);

/* Tables that are loaded when first asked for, and last as long as `owner`. Thread-safe. */
typedef struct CharsetCache CharsetCache;

CharsetCache *charset_cache_create(Arena *owner);
MUST_USE const CharsetTable *charset_cache_get(CharsetCache *cache, const Charset *charset, Error *error);

/* To UTF-8 and from it. Each returns the end of what it wrote: at most three bytes for each one read, and at
 * most one. */
typedef char *CharsetConversion(const CharsetTable *table, const char *bytes, size_t length, char *output,
                                Error *error);
MUST_USE CharsetConversion charset_decode, charset_encode;

/* Appends what either of those writes; or with no table, the bytes as they are. */
MUST_USE bool charset_append(CharsetConversion *convert, const CharsetTable *table, const char *bytes,
                             size_t length, Buffer *output, Error *error);

/* Checks the form of the characters, but not that they have a meaning. */
MUST_USE bool charset_count_characters(const Charset *charset, const char *bytes, size_t length,
                                       size_t *count, Error *error);
/* The bytes of the character that begins with `first`. */
size_t charset_character_bytes(const CharsetTable *table, char first);
