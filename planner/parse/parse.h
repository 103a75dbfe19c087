/* parse.h: from SQL text to statements. The result lives in `arena` and does not point into the text.
 * Call these only on permanent threads from base/thread.h: the work needs their deep stacks, and
 * libpg_query leaks a thread key for each thread that has ever called it. */
#pragma once

#include "planner/parse/statement.h"

/* No tree is deeper than this, so code that walks one may recurse. */
enum {
    PARSE_DEPTH_LIMIT = 4000
};

#define PARSE_TEXT_LIMIT_BYTES (16 * MEBIBYTE)
MUST_USE bool parse_check_length(size_t length, Error *error);

/* Parses every statement of `text`, leaving out empty ones. Invalid UTF-8, a syntax error or too
 * much nesting in any of them fails them all, with an error that quotes no secret. So does a want of
 * memory, if `arena` is metered. */
MUST_USE bool parse_statements(const char *text, Arena *arena, StatementList *statements, Error *error);

/* Parses text that holds exactly one query, such as a view's. */
MUST_USE const SyntaxQuery *parse_query(const char *text, Arena *arena, Error *error);

/* Parses the `definition` of a function in the catalog. */
MUST_USE const SyntaxFunction *parse_function(const char *text, Arena *arena, Error *error);
