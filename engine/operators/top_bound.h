/* top_bound.h: how far a top-N's first key can still go. Its workers tighten the bound as they find better
 * rows, and a scan below uses it to skip stretches of rows, and to drop single ones before any filter runs.
 * Rows that are level with the bound pass. Thread-safe. */
#pragma once

#include "engine/operators/operators.h"

TopBound *top_bound_create(Arena *arena, SortKey key, Type type);
/* From a constant: enough rows have been found that come no later than that. */
void top_bound_tighten(TopBound *bound, const Vector *value, Arena *scratch);
/* Drops the rows whose `column` lies beyond it. */
Operator *top_bound_operator(Workshop workshop, TopBound *bound, ColumnId column);

/* The live rows whose value comes no later in the key's order than the constant `bar`. */
Selection rows_up_to(SortKey key, const Vector *values, const Vector *bar, Selection live, Arena *scratch);
