/* runner.h: runs queries with as little as a query needs around it: no session, history, wire or result
 * cache. */
#pragma once

#include "planner/planner.h"
#include "tests/fuzz/taker.h"

typedef struct Runner Runner;

/* Unless its user is the administrator, it is one with no privileges, and so reaches no file. */
Runner *runner_open(bool is_administrator, Arena *owner);
/* Call it before an input's queries. Whatever they learn of files is forgotten when `arena` ends, so that an
 * input is as it would be alone, and any memory left over is a leak. */
void runner_begin_input(Runner *runner, Arena *arena);
const Outcome *runner_run(Runner *runner, const SyntaxQuery *syntax, Arena *arena);
/* For text that is one query, or else not UTF-8. */
const Outcome *runner_run_text(Runner *runner, const char *sql, Arena *arena);

/* The text between quotes, as SQL has it. */
const char *quoted(const char *text, char quote, Arena *arena);
