/* join_internal.h: what join.c, which describes a join, join_build.c and join_probe.c share. */
#pragma once

#include "engine/operators/join/join.h"
#include "engine/operators/join/join_inequality.h"
#include "engine/operators/key_packer.h"

/* What a kind of join gives. */
typedef struct JoinTraits {
    bool gives_pairs;
    bool gives_matched_left;
    bool gives_unmatched_left;
    bool gives_matched_right;
    bool gives_unmatched_right;
} JoinTraits;

/* A column of the right input, and where the table keeps it. */
typedef struct BuildColumn {
    ColumnId column;
    size_t field;
    bool is_wanted; /* above the join, and not only by its conditions */
} BuildColumn;

/* The table, complete and unchanging once the build sink is, but for `matches`. */
typedef struct JoinTable {
    RowStore *rows;
    RowStore *unmatchable; /* rows with a null key, if the kind gives them */
    bool saw_null_key;
    bool has_exact_words; /* packed keys; otherwise they are hashes, and the keys must be compared */
    KeyPacker packer;
    uint64_t *words;
    JoinIndex index;
    Arena *index_arena;
    const int64_t *first_ranks; /* per entry of the index, if its slots are sorted */
    Dictionary *dictionaries;   /* per field; of size 0 for one that has none */
    Matches matches;            /* if the kind gives right rows of their own */
} JoinTable;

typedef struct DerivedFilter DerivedFilter;

struct Join {
    const Query *query;
    const StatementContext *context;
    JoinKind kind;
    JoinTraits traits;
    ColumnId mark;

    ARRAY(JoinKey) keys;
    Type *key_types;
    KeyFilter *key_filters;
    ARRAY(DerivedFilter *) derived_filters;
    ARRAY(Inequality) inequalities;   /* some of the residual's terms */
    Bitset inequality_columns;        /* the left ones */
    const Expression *residual;       /* or NULL */
    const Expression *mark_condition; /* or NULL */
    bool key_is_mark_condition;       /* as in NOT IN: a null on either side leaves the mark null */

    ExpressionList fields; /* the right keys, then the other right columns */
    const RowLayout *layout;
    ARRAY(BuildColumn) build_columns;
    ColumnList probe_columns; /* the left ones that pairs carry */
    Bitset wanted;
    Bitset input_columns;

    Sink sink;
    Operator probe;
    Inlet remainder;
    Source remainder_source;
    atomic_size_t next_remainder_page;
    JoinTable table;
};

extern const SinkMethods join_build_methods;
extern const OperatorMethods join_probe_methods;
MUST_USE Source *join_open_remainder(Inlet *inlet, Arena *arena, Error *error);

MUST_USE bool join_build_derived_filters(const Join *join, Arena *arena, Error *error);

Type join_key_type(JoinKey key);
/* Makes the batch, whose columns are indexed by ColumnId, a page of the table. */
const RowRefs *join_offer_page(const Join *join, size_t page, Batch *batch);
/* The live rows that have no null in a key where null matches nothing. */
Selection join_matchable_rows(const Join *join, const Vector *keys, Selection live, Arena *scratch);
/* The word of each matchable row. Narrows `live` to the rows whose keys the table might hold. */
const uint64_t *join_words(const Join *join, const Vector *keys, Selection *live, Arena *scratch);
