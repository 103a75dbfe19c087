/* evaluate.h: computing expressions, a batch at a time. An expression that can fail runs only on the
 * rows that reach it: the live ones, and under CASE, COALESCE, AND and OR those still undecided. */
#pragma once

#include "engine/execution/context.h"
#include "engine/plan/expression.h"
#include "engine/vector/batch.h"

/* An expression with the state that one thread keeps for it between batches. */
typedef struct Evaluator Evaluator;

Evaluator *evaluator_create(Arena *arena, const Expression *expression, const StatementContext *context);
/* The batch's columns are indexed by ColumnId, and results last as long as its scratch arena. */
MUST_USE bool evaluator_compute(Evaluator *evaluator, Batch *batch, Vector *result, Error *error);
/* For some of the live rows only. */
MUST_USE bool evaluator_compute_rows(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                     Error *error);
/* The live rows for which a condition is true. */
MUST_USE bool evaluator_select(Evaluator *evaluator, Batch *batch, Selection *passed, Error *error);

/* The same for several expressions at once. */
Evaluator **evaluators_create(Arena *arena, ExpressionList expressions, const StatementContext *context);
MUST_USE Vector *evaluators_compute(Evaluator *const *evaluators, size_t count, Batch *batch, Error *error);

/* The value of an expression that refers to no column, with its bytes in `arena`. */
MUST_USE bool expression_evaluate(const Expression *expression, const StatementContext *context, Arena *arena,
                                  Value *value, Error *error);
