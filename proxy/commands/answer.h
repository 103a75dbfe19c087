/* answer.h: the whole result of a small query, for a command that waits for it. */
#pragma once

#include "planner/planner.h"

/* Runs the execution of `query`, and gives each row as a line of text, such as (1, 'a', NULL). */
MUST_USE bool answer_collect(Execution *execution, const Query *query, Arena *arena, StringList *rows,
                             Error *error);
void answer_sort(StringList rows);
