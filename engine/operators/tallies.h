/* tallies.h: a faster way to the states of counts, sums, minimums and maximums of integers, while the groups
 * are some thousands at most. Each is run up in a plain array of 64-bit numbers, and only now and then
 * settled into the groups' states. A group has several places in an array, which neighbouring rows take in
 * turn, so that none waits for the last one's store. Rows are counted once for all the aggregates. */
#pragma once

#include "engine/operators/group_shape.h"

typedef struct Tallies Tallies;

/* Whether the aggregate is one of those. */
bool tallies_cover(const Computed *computed);

Tallies *tallies_create(Arena *arena, const GroupShape *shape, RowStore *groups);
/* Takes the live rows for all the aggregates that it covers, or else for none, which `is_taken` tells. */
MUST_USE bool tallies_add(Tallies *tallies, const uint32_t *numbers, const Vector *inputs, Selection live,
                          Arena *scratch, bool *is_taken, Error *error);
/* Brings the states up to date, and frees the arrays. */
MUST_USE bool tallies_settle(Tallies *tallies, Error *error);
