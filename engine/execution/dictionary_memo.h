/* dictionary_memo.h: computes a function of one column once per entry of that column's dictionary,
 * and answers each row by its code. The entries are computed only when enough rows have used the
 * dictionary to repay that. If an entry fails, the memo is dropped and rows are computed one by one,
 * so an error counts only when a live row has that value. */
#pragma once

#include "engine/execution/evaluator_internal.h"

DictionaryMemo *dictionary_memo_create(Arena *arena, ColumnId column);
/* For an evaluator that has a memo. Works whatever form the column turns out to have. */
MUST_USE bool dictionary_memo_compute(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                      Error *error);
