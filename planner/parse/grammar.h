/* grammar.h: PostgreSQL's own parser, by way of libpg_query. */
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include "base/error.h"
#include "planner/parse/rewrite.h"

/* Parses `prefix` and the tokens as one statement. If that is not PostgreSQL's, tries again with Databricks'
 * spellings rewritten. Locations in the tree are those of `*source`, or -1 for none. */
MUST_USE const PgQuery__Node *grammar_parse(const Tokens *tokens, const char *prefix, Arena *scratch,
                                            Rewrite *source, Error *error);

/* The value of a string token, in `scratch`; NULL if it is malformed. */
const char *grammar_read_string(const Tokens *tokens, size_t index, Arena *scratch);
