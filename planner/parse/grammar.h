/* grammar.h: PostgreSQL's own parser, by way of libpg_query. */
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include "base/error.h"
#include "planner/parse/token.h"

/* Parses the statement that starts at token `first`. Locations in the tree are bytes from that token,
 * counted from 0, or -1 for none. */
MUST_USE const PgQuery__Node *grammar_parse(const Tokens *tokens, size_t first, Arena *scratch, Error *error);

/* The value of a string token, in `scratch`; NULL if it is malformed. */
const char *grammar_read_string(const Tokens *tokens, size_t index, Arena *scratch);
