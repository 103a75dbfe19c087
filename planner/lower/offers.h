/* offers.h: takes the key filters of joins down to the scans that can use them. A join offers a filter
 * on one of its left input's columns; each node passes an offer on to an input where dropping the rows
 * that fail it can only drop rows that the join would drop anyway. */
#pragma once

#include "engine/operators/join/join.h"

typedef struct Offer {
    ColumnId column;
    KeyFilter *keys;
    Sink *builder; /* complete before the filter is */
    /* These two only in a query that reads foreign rows. */
    double build_rows;
    bool is_selective; /* something drops rows on their way to the builder */
} Offer;

typedef ARRAY(Offer) OfferList;

OfferList offers_on_columns(Arena *arena, OfferList offers, Bitset columns);
/* Those on columns that the assignments copy, or do not define, under the input's names. */
OfferList offers_through_assignments(Arena *arena, OfferList offers, AssignmentList assignments);
OfferList offers_through_union(Arena *arena, OfferList offers, const UnionPlan *plan, size_t input);
/* For the left input these include the join's own. */
OfferList offers_for_join_left(Arena *arena, OfferList offers, ExpressionList conditions_above,
                               const Plan *plan, Join *join);
OfferList offers_for_join_right(Arena *arena, OfferList offers, const Plan *plan, Join *join);

/* Takes up the offers on a leaf's columns, and makes its pipeline wait for them. */
RuntimeFilterList offers_accept(Arena *arena, OfferList offers, ScanColumnList columns, double row_estimate,
                                Pipeline *pipeline);
