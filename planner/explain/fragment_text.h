/* fragment_text.h: what EXPLAIN says about the running of fragments: their keys, and their traffic. */
#pragma once

#include "planner/explain/explain.h"
#include "planner/explain/labels.h"

/* The lines for one scan, which are none unless it is a fragment's. */
StringList fragment_text_of_scan(const Table *table, const Labels *labels, bool has_run, ExplainStyle style,
                                 Arena *arena);
/* A line for each source of a query that has run. */
StringList fragment_text_of_sources(const Query *query, ExplainStyle style, Arena *arena);
