/* coding.h: calls that turn strings into their codes in a lexicon, and back. Only the optimizer makes them.
 */
#pragma once

#include "engine/plan/expression.h"
#include "engine/vector/lexicon.h"

/* Strings that the lexicon lacks are added to it. */
const Expression *coding_encode(Arena *arena, Lexicon *lexicon, const Expression *string);
const Expression *coding_decode(Arena *arena, Lexicon *lexicon, const Expression *code, Type type);
/* NULL unless the expression is one from coding_decode. */
Lexicon *coding_decoded_lexicon(const Expression *expression);
