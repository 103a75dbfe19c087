/* clauses.h: the functions that LIMIT, OFFSET and TABLESAMPLE turn into, with those clauses' errors. SQL
 * cannot name them. */
#pragma once

#include "engine/functions/function.h"

/* (offset): the number of rows to leave out. */
extern const Function rows_skipped_function;
/* (count, offset): the number of the last row to give, counting from 1; 0 if the count is. */
extern const Function last_row_function;

/* (percentage): the same as a fraction. */
extern const Function sample_fraction_function;
/* (seed, number of a row): like random(), but decided by the two. */
extern const Function sample_draw_function;
