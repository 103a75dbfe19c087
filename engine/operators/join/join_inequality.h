/* join_inequality.h: keeps a join on inequalities from trying every pair. Up to two conditions of the form
 * `left < right` (or <=, >, >=) are used. Both sides of each are mapped to 64-bit ranks, so that a pair can
 * match only if the right rank is at most the left one. Each slot of the index is sorted by the first rank,
 * which makes the candidates a prefix of it, and a tree of minimums over the second rank leads from one
 * candidate in that prefix to the next. Ranks may be coarser than the values, so the conditions are still
 * tested on each pair. */
#pragma once

#include "engine/execution/evaluate.h"
#include "engine/operators/join/join_table.h"

enum {
    MOST_INEQUALITIES = 2,
    SORTING_BYTES_PER_ROW = 112,
};

typedef struct Inequality {
    const Expression *left;
    const Expression *right;
    Comparison comparison; /* of left with right */
} Inequality;

/* Whether the condition is one, with a side from each input. */
bool inequality_from_condition(Arena *arena, const Expression *condition, Bitset left_columns,
                               Bitset right_columns, Inequality *inequality);

/* Sorts the slots of the table's index, if they are long enough for that to pay and there is room. */
MUST_USE bool join_sort_slots(JoinTable *table, Arena *scratch, Error *error);
/* Cuts the candidates down. `evaluators` compute the inequalities' left sides. */
MUST_USE bool join_narrow_candidates(const JoinTable *table, Evaluator *const *evaluators, Batch *input,
                                     Candidates *candidates, Error *error);
