/* group_table.h: the groups that one worker has seen. Recent ones are in a KeyTable small enough for the
 * cache. Older ones are dealt out to partitions by hash, where a key may have several rows, each with
 * part of its aggregates; those are merged whenever they outnumber the keys, so memory follows the count
 * of groups and not of input rows. */
#pragma once

#include "engine/execution/context.h"
#include "engine/operators/collector.h"
#include "engine/operators/key_table.h"
#include "engine/plan/expression.h"

enum {
    PARTITION_BITS = 6,
    PARTITION_COUNT = 1 << PARTITION_BITS,
};

/* One aggregate of a grouping. */
typedef struct Computed {
    const AggregateMethods *methods;
    ExpressionList arguments;
    bool skips_nulls;
    const Expression *filter; /* may be NULL */
    Collector *collector;     /* NULL if the rows go straight to the aggregate; else the above are its own */
    AggregateCall call;       /* without its heap and scratch */
} Computed;

/* A group's row has the keys as its fields, and the aggregates' states as its extra bytes. */
typedef struct GroupShape {
    const StatementContext *context;
    const RowLayout *layout;
    Type *key_types;
    ARRAY(Computed) computed;
} GroupShape;

typedef struct Partition {
    Arena *arena;
    RowStore *rows;
} Partition;

typedef struct GroupTable {
    const GroupShape *shape;
    Arena *arena;
    Arena *table_arena; /* also holds what the rows that were dealt out point to */
    KeyTable *table;
    Partition *partitions; /* NULL until groups are dealt out */
    size_t next_review;    /* the rows in the first partition at which merging is next tried */
} GroupTable;

/* For states in the rows of `store`. */
AggregateCall computed_call(const Computed *computed, RowStore *store, Arena *scratch);

GroupTable *group_table_create(Arena *arena, const GroupShape *shape);
/* Moves every recent group to its partition. Afterwards `table` is empty, and may be another. */
MUST_USE bool group_table_deal_out(GroupTable *groups, Error *error);

/* A store in `arena` with one row for each key of the parts, and nothing that points into them. */
MUST_USE RowStore *groups_merge(const GroupShape *shape, RowStore *const *parts, size_t count, Arena *arena,
                                Error *error);
