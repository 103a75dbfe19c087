/* cost.h: a planned query's cost and width in PostgreSQL's units, for the programs that read them from the
 * first line of EXPLAIN, as postgres_fdw does. Headgate's own planner does not use them. */
#pragma once

#include "engine/plan/plan.h"

double cost_of_query(const Query *query);
/* The bytes in a row of the result. */
int cost_row_width(const Query *query);
