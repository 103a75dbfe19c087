/* hazard.h: the functions that count as infallible, but that a query can make fail on purpose: a product of
 * numerics by its size, `replace` by its length, LIKE by its pattern. No honest filter has to guard against
 * that. Where rows are hidden, though, an error tells that one of them got so far. */
#pragma once

#include "engine/plan/expression.h"

/* The same expression, in which expression_can_fail takes such calls for fallible. It does not enter a
 * subquery's plan. `arena` is an Arena, so that this is an ExpressionRewriter. */
const Expression *hazards_mark(const Expression *expression, void *arena);
/* Whether it is a LIKE whose pattern is a constant that does not end in the escape character. */
bool hazard_is_safe_match(const Expression *call);
