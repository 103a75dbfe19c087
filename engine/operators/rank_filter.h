/* rank_filter.h: drops rows that cannot be among the first few of their partition, before their other
 * columns are read. It remembers the best values of the order's first key for each partition, as words that
 * may tie where the values do not, so it passes some rows needlessly and drops none that it should not. It
 * gives up where partitions are too many or too small for that to pay. One thread uses it. */
#pragma once

#include "engine/operators/operators.h"

typedef struct RankLimit {
    uint64_t rank; /* no row with a greater one is wanted; 0 if all are */
    bool is_dense;
} RankLimit;

typedef struct RankFilter RankFilter;

/* NULL if the limit is too wide to be of use. */
RankFilter *rank_filter_create(Arena *arena, Workshop workshop, ColumnList partition, SortKey key,
                               RankLimit limit);
MUST_USE bool rank_filter_apply(RankFilter *filter, Batch *batch, Error *error);
