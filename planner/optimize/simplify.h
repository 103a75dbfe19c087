/* simplify.h: the steps of simplification that have files of their own. Each takes a node whose
 * arguments are already simplified, and returns one with the same value for every row. */
#pragma once

#include "planner/optimize/rewrite.h"

/* A comparison or an IN: puts a constant on the right, and moves a cast from a column to it. */
const Expression *simplify_comparison(Arena *arena, const Expression *comparison);
/* An AND or an OR. */
const Expression *simplify_connective(Arena *arena, const Expression *connective);
const Expression *simplify_negation(Arena *arena, const Expression *negation);

/* The terms of conditions that must all hold. Since null and false are all one there, it can do more than the
 * others: it leaves out what is always true, and recognizes IS NOT DISTINCT FROM spelled with OR. */
ExpressionList simplify_split_conditions(Arena *arena, ExpressionList conditions);
/* A weaker condition on these columns alone, such as `a = 1 OR a = 2` from
 * `(a = 1 AND b = 3) OR (a = 2 AND b = 4)`; NULL if there is none. */
const Expression *condition_weaken_to(Arena *arena, const Expression *condition, Bitset columns);
