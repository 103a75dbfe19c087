/* properties.h: what is certain about a plan or an expression. A rule may rest on these, as it may
 * not on estimates. Where they cannot tell, they give the answer that forbids the rewrite. */
#pragma once

#include "engine/plan/plan.h"

/* Adds columns of which any one being null makes the expression null. */
void expression_add_strict_columns(Arena *arena, const Expression *expression, Bitset *columns);
/* Adds columns of which any one being null keeps the condition from being true. */
void condition_add_rejected_columns(Arena *arena, const Expression *condition, Bitset *columns);
/* Whether it can be computed for any rows, any number of times, without anyone noticing. */
bool expression_is_harmless(const Expression *expression);
/* Whether it gives nothing away but its result: it has no side effect, and no value makes it fail. */
bool expression_is_leakproof(const Expression *expression);
bool expression_refers_to(const Expression *expression, Bitset columns);
bool expression_refers_only_to(const Expression *expression, Bitset columns);
/* Whether it is `column = column`. */
bool condition_equates_columns(const Expression *condition);
/* Whether it is a comparison of a column with a constant, or a column's IN. */
bool condition_bounds_column(const Expression *condition);

/* Whether two equal values of the type can still be told apart, like 1.0 and 1.00, or 0 and -0. */
bool type_has_many_spellings(Type type);

/* These three are about the node alone, without its inputs. */
bool node_is_leakproof(const Plan *plan);
bool node_can_fail(const Plan *plan);
bool node_is_volatile(const Plan *plan);
/* Whether each row that it gives has in it one row of that input, as it is, whatever that input's other rows.
 */
bool node_passes_rows_of_input(const Plan *plan, size_t index);

bool plan_can_fail(const Plan *plan);
/* The columns that any of its nodes refers to. */
Bitset plan_referenced_columns(Arena *arena, const Plan *plan);
/* Whether any node, result or shared plan does. */
bool query_uses_column(const Query *query, ColumnId column);
/* Whether it refers to a column that it does not define. */
bool plan_is_correlated(Arena *arena, const Plan *plan);

/* The columns on which a runtime filter would reach the scan of a table. */
Bitset plan_filterable_columns(Arena *arena, const Plan *plan);

/* The recursions around it whose work tables it reads, also through shared plans. */
Bitset plan_open_recursions(Arena *arena, const Plan *plan);

/* The scan, if the plan is no more than one under any projections; else NULL. */
const ScanPlan *plan_only_scan(const Plan *plan);
bool plan_is_empty(const Plan *plan);
/* Whether it is one row without columns. */
bool plan_is_bare_row(const Plan *plan);
bool plan_has_exactly_one_row(const Plan *plan);
bool plan_has_at_most_one_row(const Plan *plan);
bool join_keeps_each_left_row_once(const Plan *join);
/* Whether no left row can match two right rows. */
bool join_matches_at_most_once(Arena *arena, const Plan *join);
/* The keys that its rows are sorted by, if any. */
SortKeyList plan_ordering(const Plan *plan);
bool sort_keys_begin_with(SortKeyList keys, SortKeyList first);
/* The number in a limit's count or offset; `otherwise` if there is none. */
int64_t limit_number(const Expression *bound, int64_t otherwise);
/* How many of its input's first rows a limit looks at; negative if it may be all. */
int64_t limit_rows_needed(const Plan *limit);
/* The column of input `index` that becomes a column of the union; any other column itself. */
ColumnId union_input_column(const UnionPlan *all, size_t index, ColumnId column);

bool aggregate_is_named(const Expression *call, const char *name);
/* Whether it is like min: repeating a value changes nothing, and the result has the argument's type. */
bool aggregate_ignores_repeats(const Expression *call);
/* Whether it is a sum or an average whose additions give the same in any order. */
bool aggregate_adds_exactly(const Expression *call);
