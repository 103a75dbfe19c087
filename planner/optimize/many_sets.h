/* many_sets.h: any number of grouping sets from a few nodes. Each row is repeated for every set, with nulls
 * for the keys that the set lacks, and the repeats are grouped together, by the keys and the set's number. */
#pragma once

#include "planner/optimize/rewrite.h"

/* With up to so many, each set gets a grouping of its own, which is less work for each row. */
enum {
    MOST_SEPARATE_SETS = 32
};

/* A plan, and where in it a grouping finds its values. */
typedef struct GroupedRows {
    Plan *plan;
    ExpressionList keys;
    /* For each aggregate its call, over the plan's columns; or, if `has_partials`, its partial result. */
    ExpressionList values;
    bool has_partials;
    SortKeyList ordering; /* in which the calls must see the rows */
} GroupedRows;

/* Groups by the sets that have keys, of which there must be one. Appends to `columns` those of the keys, of
 * `calls` and of the set's number. */
Plan *many_sets_group(Query *query, const AggregatePlan *aggregate, AssignmentList calls, GroupedRows rows,
                      ColumnList *columns);
