/* rewrite.h: the tools that rules change plans with: walks, substitution of columns, and short
 * spellings for the expressions and nodes that rules build. */
#pragma once

#include "engine/plan/expression_table.h"
#include "engine/plan/plan.h"

#define EXPRESSIONS(arena, ...)                                      \
    expression_list_from(arena, (const Expression *[]){__VA_ARGS__}, \
                         COUNT_OF(((const Expression *[]){__VA_ARGS__})))

ExpressionList expression_list_from(Arena *arena, const Expression *const *items, size_t count);

static inline Plan *plan_input(const Plan *plan) {
    return plan->inputs.items[0];
}

static inline Plan *plan_left(const Plan *join) {
    return join->inputs.items[0];
}

static inline Plan *plan_right(const Plan *join) {
    return join->inputs.items[1];
}

static inline bool plan_is_join(const Plan *plan, JoinKind kind) {
    return plan->kind == PLAN_JOIN && plan->join.kind == kind;
}

/* Returns what takes the plan's place, which may be the plan itself, changed. */
typedef Plan *Rule(Query *query, Plan *plan);

/* Both leave the rest undone once the query is out of memory, which fails it when the rule returns. */
void plan_rewrite_inputs(Query *query, Plan *plan, Rule *rule);
/* Applies the rule to every node, inputs first. */
Plan *plan_rewrite_upward(Query *query, Plan *plan, Rule *rule);
/* Calls `visit` for every node, inputs first. Like all walks here it enters no shared plan, and no
 * subquery that is still an expression. */
void plan_walk(Plan *plan, void (*visit)(Plan *node, void *context), void *context);
/* Calls `visit` with the place of each column that this node defines. */
void plan_visit_definitions(Plan *plan, void (*visit)(ColumnId *place, void *context), void *context);
/* Replaces each of this node's expressions. */
void plan_rewrite_expressions(Plan *plan, ExpressionRewriter *rewrite, void *context);
/* The same for all of a query's, also inside its subqueries, each of which `rewrite` meets once. */
void query_rewrite_expressions(Query *query, ExpressionRewriter *rewrite, void *context);

/* Expressions that take the place of columns. Make one as (Substitution){.query = query}. */
typedef struct Substitution {
    Query *query;
    ExpressionTable replacements;
} Substitution;

void substitution_add(Substitution *substitution, ColumnId column, const Expression *replacement);
void substitution_rename(Substitution *substitution, ColumnId from, ColumnId to);
const Expression *substitution_apply(Substitution *substitution, const Expression *expression);
/* These are for substitutions that only rename, since a sort key or a union's input must be a column. */
ColumnId substitution_apply_to_column(Substitution *substitution, ColumnId column);
void substitution_apply_to_node(Substitution *substitution, Plan *plan);
void substitution_apply_to_tree(Substitution *substitution, Plan *plan);

/* A new column with the name and type of another. */
ColumnId query_copy_column(Query *query, ColumnId column);
/* Appends an assignment to a new column, and returns that. */
ColumnId assign_new_column(Query *query, AssignmentList *assignments, const char *name,
                           const Expression *expression);
/* Appends an assignment of `column` to a copy of it, and returns the copy. */
ColumnId assign_copy(Query *query, AssignmentList *assignments, ColumnId column);

const Expression *expression_null(Arena *arena, Type type);
const Expression *expression_bigint(Arena *arena, int64_t number);
const Expression *expression_coalesce(Arena *arena, const Expression *first, const Expression *second);
/* CASE WHEN condition THEN result END, which computes the result only where the condition holds. */
const Expression *expression_when(Arena *arena, const Expression *condition, const Expression *result);
/* These take integers or numerics. `name` is an operator's. */
const Expression *expression_as_numeric(Arena *arena, const Expression *value);
const Expression *expression_in_numerics(Arena *arena, const char *name, const Expression *left,
                                         const Expression *right);
/* A call of the overload for the argument's type; with a NULL argument, count(*). */
const Expression *expression_aggregate(Arena *arena, const char *name, const Expression *argument);
/* The call's function, over another argument of the same type and nothing else. */
const Expression *aggregate_over(Arena *arena, const Expression *call, const Expression *argument);
bool expression_is_boolean(const Expression *expression, bool value);
/* Whether it has at most this many nodes. Takes no longer than that to say. */
bool expression_is_small(const Expression *expression, size_t node_limit);

/* The relation with one row and no columns. */
Plan *plan_single_row(Arena *arena);
Plan *plan_aggregate(Arena *arena, Plan *input, AssignmentList keys, AssignmentList aggregates);
/* The input's first `count` rows. */
Plan *plan_first_rows(Arena *arena, Plan *input, int64_t count);
/* Adds a null for each column of `absent`. */
Plan *plan_with_nulls_for(Query *query, Plan *plan, const Plan *absent);
/* Sorts the rows again if they have lost the order that they had, as they do in a join. */
Plan *plan_restore_order(Arena *arena, Plan *plan, SortKeyList ordering);
/* Exchanges a join's inputs, and its kind for the one that then means the same. */
void join_swap_inputs(Plan *join);
