/* plan_cache.h: spares a statement that has been seen before its parsing and binding, for all sessions.
 *
 *   exact text ── KnownText: its statements ── a few bound queries, one for each way that it was asked
 *
 * A bound query is used again for the same user, parameter types, search path, formats of values and version
 * of the catalog, and only after each of its tables has been opened anew and found to have the same columns.
 * No rows and no statistics are kept, and the optimizer runs each time, with the parameters' values.
 * Thread-safe; call it on planning threads. */
#pragma once

#include "planner/parse/statement.h"
#include "planner/planner.h"

typedef struct PlanCache PlanCache;
typedef struct KnownText KnownText;

/* It lives as long as `owner`, which outlives every holder. */
PlanCache *plan_cache_create(Budget *budget, Arena *owner);

/* As parse_statements. The result and its statements live at least as long as `holder`. */
MUST_USE KnownText *plan_cache_parse(PlanCache *cache, const char *text, Arena *holder, Error *error);
StatementList known_text_statements(const KnownText *known);
const char *known_text_string(const KnownText *known);
/* The memory of the text and its statements. */
size_t known_text_bytes(const KnownText *known);
/* For a session that keeps it: see arena_mark_lasting. */
void known_text_mark_lasting(KnownText *known);

typedef enum TextExtent {
    TEXT_BARE,          /* from the first token to the last */
    TEXT_WITH_COMMENTS, /* those around it too, by which tools label their statements */
} TextExtent;

/* The text of one of its statements, without secrets and without a terminator. That of the query in a PREPARE
 * or a DECLARE is the whole statement's. */
const char *known_text_redact(const KnownText *known, const Statement *statement, TextExtent extent,
                              Arena *arena, size_t *length);
/* The fingerprint of that same text. */
uint64_t known_text_shape(const KnownText *known, const Statement *statement);
/* For another holder. */
void known_text_hold(KnownText *known, Arena *holder);

/* As planner_bind, for a query that is part of one of the text's statements. */
MUST_USE Query *plan_cache_bind(KnownText *known, const SyntaxQuery *syntax, const BindRequest *request,
                                Arena *arena, Error *error);
