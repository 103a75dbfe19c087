/* token_memory.h: the check that comes before a client's text is read into lists of tokens. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Fails if a statement has too many tokens. Otherwise reserves in `arena` what the tokens of the largest
 * take, with the grammar's copies of its text: see arena_reserve. */
MUST_USE bool tokens_reserve(const char *text, size_t length, Arena *arena, Error *error);
