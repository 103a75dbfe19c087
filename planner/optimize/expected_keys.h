/* expected_keys.h: the keys that one input of a join is likely to hand to the other when the query runs.
 * Only costs rest on them: planner/lower decides where keys really go. */
#pragma once

#include "planner/optimize/estimate.h"

typedef struct ExpectedKeys {
    ColumnId column;
    double count;
    double fraction; /* of the rows, that have one of them */
    /* They come from a join at the source, which can use them only to search an index. */
    bool is_internal;
} ExpectedKeys;
typedef ARRAY(ExpectedKeys) ExpectedKeysList;

/* Those of the keys on a node's rows that also apply to one of its inputs, under that input's names. */
ExpectedKeysList expected_keys_for_input(Arena *arena, ExpectedKeysList keys, const Plan *plan, size_t index);
/* Those that a local join also hands to its right input, since they are on a column of the left that it
 * equates. */
ExpectedKeysList expected_keys_across_join(Arena *arena, ExpectedKeysList keys, const Plan *plan);
/* The keys that `rows` rows of a join's other input have for input `index`, if it may drop the rest. */
ExpectedKeysList expected_keys_of_join(Arena *arena, Estimator *estimator, const Plan *join, size_t index,
                                       double rows);
/* Appends keys. Only the few that leave the fewest rows are kept, which bounds the work for wide joins. */
void expected_keys_add(Arena *arena, ExpectedKeysList *keys, ExpectedKeysList more);
/* The rows of the plan that have all the keys. */
double expected_keys_leave(ExpectedKeysList keys, const Plan *plan);
