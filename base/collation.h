/* collation.h: the order and the letter case of text in a language, by ICU. Collations have PostgreSQL's
 * names, which are a language tag and "-x-icu": "en-US-x-icu", "de-x-icu", or "und-x-icu" for no language
 * in particular. All text here is valid UTF-8, and one thread uses a Collation at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct Collation Collation;

typedef enum LetterCase {
    LOWER_CASE,
    UPPER_CASE,
    TITLE_CASE, /* upper at the start of each word, and lower in the rest */
} LetterCase;

bool collation_exists(const char *name);
/* The name is one that exists. The collation lives as long as `arena`. */
MUST_USE Collation *collation_open(const char *name, Arena *arena, Error *error);

/* Appends bytes whose plain order is that of the texts. Texts that the language does not tell apart are
 * ordered by their own bytes, so two keys are equal only if their texts are. */
MUST_USE bool collation_append_key(const Collation *collation, const char *text, size_t length,
                                   Buffer *output, Error *error);
MUST_USE bool collation_append_in_case(Collation *collation, const char *text, size_t length,
                                       LetterCase wanted, Buffer *output, Error *error);
