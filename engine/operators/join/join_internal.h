/* join_internal.h: what the files of this folder share. join.c describes a join, join_build.c takes its
 * right input and join_probe.c its left. If the right one does not fit in memory, both go to partitions on
 * disk, which join_replay.c then joins one by one. */
#pragma once

#include <pthread.h>

#include "engine/execution/evaluate.h"
#include "engine/operators/join/join.h"
#include "engine/operators/join/join_inequality.h"
#include "engine/operators/partitions.h"

/* What a kind of join gives. */
typedef struct JoinTraits {
    bool gives_pairs;
    bool gives_matched_left;
    bool gives_unmatched_left;
    bool gives_matched_right;
    bool gives_unmatched_right;
} JoinTraits;

/* A column of an input, and the field in which it is kept. */
typedef struct KeptColumn {
    ColumnId column;
    size_t field;
    bool is_wanted; /* above the join, and not only by its conditions */
} KeptColumn;

/* What a join keeps of one input: the right one always, the left one if it spills. */
typedef struct JoinSide {
    ExpressionList fields; /* its sides of the keys, then the other columns */
    ARRAY(KeptColumn) columns;
    bool gives_unmatched;
} JoinSide;

/* The partitions of both inputs, which the tasks that join them share out. */
typedef struct SpilledInputs {
    const Partition *right;
    Partition left[PARTITION_COUNT];
    size_t task_count;
    atomic_size_t next_partition;
} SpilledInputs;

/* What one worker has of the right input. */
typedef struct Collected {
    Arena *arena;
    Evaluator **fields;
    JoinRows rows;
    JoinRowsSize reported; /* how much of them the join's counts include */
    /* Once the join has spilled. */
    Scatter *scatter;
    size_t moved_layers;
} Collected;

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

    JoinSide left;
    JoinSide right;
    Bitset wanted;
    Bitset input_columns;

    Sink sink;
    Operator probe;
    Inlet remainder;
    Source remainder_source;
    atomic_size_t next_remainder_page;

    /* What has come of the right input. */
    Budget *budget;
    atomic_size_t right_row_count; /* these two lag a little behind */
    atomic_size_t right_layer_bytes;
    atomic_bool saw_rows;
    atomic_bool saw_null_key;
    atomic_bool has_spilled;
    JoinTable *table; /* unless it has spilled */
    bool has_planned_filters;
    ARRAY(Collected *) collected; /* of the workers that got rows */
    struct SpilledRight *spilled_right;
    SpilledInputs *spilled; /* for a kind with a remainder, those of all the pipelines that probe */
    pthread_mutex_t mutex;  /* over that and the sink's arena, while they do */
};

extern const SinkMethods join_build_methods;
extern const OperatorMethods join_probe_methods;
extern const OperatorMethods join_spilled_probe_methods;
MUST_USE Source *join_open_remainder(Inlet *inlet, Arena *arena, Error *error);

MUST_USE bool join_build_derived_filters(const Join *join, Arena *arena, Error *error);

Type join_key_type(JoinKey key);
/* Whether all that matters of a left row is if it has a match. */
bool join_stops_at_first_match(const Join *join);
/* The live rows that have no null in a key where null matches nothing. */
Selection join_matchable_rows(const Join *join, const Vector *keys, Selection live, Arena *scratch);

/* Probing, a batch at a time. */

typedef struct Probe Probe;

typedef struct ProbeInput {
    const JoinTable *table;
    Batch *batch;
    const Vector *keys;
    /* For a batch that meets several tables in turn: two bytes per row, at first zeros, for what has been
     * found so far; and whether there is a table after this one. */
    uint8_t *findings;
    bool has_more_tables;
} ProbeInput;

Probe *probe_create(const Join *join, Arena *arena);
MUST_USE bool probe_start(Probe *probe, ProbeInput input, Error *error);
MUST_USE Step probe_next(Probe *probe, Batch **output, Error *error);

/* Spilling. */

Scatter *join_scatter_create(const Join *join, const JoinSide *side, size_t depth, Arena *arena);
/* Drops the rows that can neither match nor be given without a match. */
MUST_USE bool join_scatter_add(const Join *join, const JoinSide *side, Scatter *scatter, const Vector *fields,
                               Selection live, Arena *scratch, Error *error);

/* These three are the build sink's, once the join has spilled. */
MUST_USE bool join_spill_rows(const Join *join, Collected *collected, const Vector *fields, Selection live,
                              Arena *scratch, Error *error);
MUST_USE bool join_spill_plan_phase(Join *join, size_t *job_count, Error *error);
MUST_USE bool join_spill_run_job(Join *join, size_t job, Arena *scratch, Error *error);

/* One task's share of joining the partitions. Its batches have their columns indexed by ColumnId. All are
 * made before any runs. */
typedef struct Replay Replay;

Replay *replay_create(const Join *join, SpilledInputs *inputs, Arena *arena);
MUST_USE Poll replay_next(Replay *replay, Batch **output, Error *error);
