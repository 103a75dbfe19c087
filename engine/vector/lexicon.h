/* lexicon.h: a growing set of strings, numbered from 0 in the order in which they came. It is a dictionary
 * whose entries are distinct and whose codes never change, so equal codes mean equal strings for as long as
 * it lives. Any number of threads may read it and add to it at once. */
#pragma once

#include "base/budget.h"
#include "engine/vector/vector.h"

typedef struct Lexicon Lexicon;

/* It lives as long as `arena`, in which it allocates nothing more after this call. */
Lexicon *lexicon_create(Type type, Budget *budget, Arena *arena);
size_t lexicon_size(const Lexicon *lexicon);
size_t lexicon_bytes(const Lexicon *lexicon);
/* The strings that the codes stand for. */
Vector lexicon_decode(const Lexicon *lexicon, uint32_t *codes, uint64_t *validity, Arena *scratch);

/* One thread's way to a lexicon, which remembers the codes of the last dictionary that it met. */
typedef struct LexiconCoder LexiconCoder;

LexiconCoder *lexicon_coder_create(Lexicon *lexicon, Budget *budget, Arena *arena);
/* A code for each live row that is not null, of a vector in any form. Strings that are new are added. */
MUST_USE uint32_t *lexicon_encode(LexiconCoder *coder, const Vector *strings, Selection live, Arena *scratch,
                                  Error *error);
