/* reuse.h: the two ways to use a plan's rows in a second place: sharing it, and copying it. Either way the
 * second use has columns of its own, and a Substitution learns which stands for which of the first's. */
#pragma once

#include "planner/optimize/rewrite.h"

/* Makes the plan a shared one, and returns a read of it that gives the same columns. */
Plan *plan_share(Query *query, Plan *plan, const char *name);
Plan *plan_read_again(Query *query, const Plan *first_read, Substitution *renames);
/* The same for some of its columns, so that many readers of a wide plan stay small. */
Plan *plan_read_columns_again(Query *query, const Plan *first_read, Bitset columns, Substitution *renames);

/* One of several plans over the same rows, and the columns that tell those rows apart in it. */
typedef struct KeyedPlan {
    Plan *plan;
    ColumnList keys;
} KeyedPlan;

/* Puts their rows together again. Null keys match, and the result has the first one's keys. */
Plan *plans_join_on_keys(Query *query, const KeyedPlan *parts, size_t count);

/* The plan may be correlated, but must have no subquery left in its expressions. */
Plan *plan_copy(Query *query, const Plan *plan, Substitution *renames);

PlanList shared_plan_reads(Query *query, const SharedPlan *shared);
/* Turns a read into `plan`, which gives the shared plan's columns as `renames` has them. */
void shared_read_replace(Plan *read, Plan *plan, Substitution *renames);
/* Turns a read into a copy of its shared plan. */
void shared_read_inline_copy(Query *query, Plan *read);
/* Does so wherever that brings one of the recursion's work tables into its step. */
void recursion_gather_work_tables(Query *query, Plan *recursion);
