/* dictionary_memo.h: computes a function of one column once per entry of that column's dictionary,
 * and answers each row by its code. An entry is computed when a live row first has it, so an error counts
 * only then, and a large dictionary of which little is used costs little. */
#pragma once

#include "engine/execution/evaluator_internal.h"

DictionaryMemo *dictionary_memo_create(Arena *arena, ColumnId column);
/* For an evaluator that has a memo. Works whatever form the column turns out to have. */
MUST_USE bool dictionary_memo_compute(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                      Error *error);
