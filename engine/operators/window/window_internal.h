/* window_internal.h: what the files of the window operator share. The rows are sorted by partition and
 * order; a position is a place in that order. Readers take whole partitions, a stretch at a time, and go
 * through them in batches. window.c does that, and window_rows.c keeps the rows, in memory or on disk;
 * window_frames.c finds each row's frame, and window_functions.c and window_aggregate.c
 * compute the calls, the latter by way of window_growing.c or window_sliding.c. */
#pragma once

#include <pthread.h>

#include "engine/operators/operators.h"
#include "engine/operators/ordering.h"
#include "engine/operators/rank_filter.h"

#define NO_FIELD SIZE_MAX

typedef struct Bound {
    BoundKind kind;
    Int128 offset; /* in rows or groups; under RANGE over integers, what to add to the key */
    /* RANGE with an offset: the key in the type that it is compared in, and how far it may go. */
    size_t key_field;
    size_t limit_field; /* NO_FIELD over integers */
} Bound;

/* One call, with its expressions turned into fields of the rows. */
typedef struct WindowTask {
    const Aggregate *function;
    Type result_type;
    Type argument_type;
    ARRAY(size_t) arguments;
    size_t filter; /* or NO_FIELD */
    FrameMode mode;
    Bound start;
    Bound end;
    Exclusion exclusion;
} WindowTask;

typedef struct Window {
    Sink sink;
    Inlet inlet; /* its columns are the calls', then those passed on */
    Source source;
    Workshop workshop;
    const WindowPlan *plan;
    RankLimit rank_limit;

    ExpressionList fields; /* the partition's keys, the order's, then the rest */
    const RowLayout *layout;
    SortKeyList keys;
    size_t partition_key_count;
    ARRAY(WindowTask) tasks;
    ARRAY(size_t) passed_fields;

    Ordering *ordering;
    bool is_ordered;
    OrderedRows rows;
    Spool *pages; /* if they were spilled: for each BATCH_ROWS positions, a batch per field */
    size_t marked_count;
    /* The positions at which these begin, and the one after the last. A group is a run of peers. */
    Bitset partition_starts;
    Bitset group_starts;
    pthread_mutex_t mutex;
    size_t next_position;
} Window;

/* Positions from `begin` up to `end`; empty if `end` is not the greater. */
typedef struct Span {
    uint32_t begin;
    uint32_t end;
} Span;

/* Where a row stands. */
typedef struct Place {
    uint32_t position;
    uint32_t group; /* from 0 in each partition */
    Span partition;
    Span peers;
} Place;

/* A reader's whole partitions. */
typedef struct Stretch {
    const Window *window;
    Arena *arena;
    Span rows;
} Stretch;

/* A frame is what comes before the excluded rows, the current row if EXCLUDE TIES keeps it, and what
 * comes after. From row to row, the ends of each part only ever move forward. */
enum {
    FRAME_PARTS = 3
};

typedef struct Frame {
    Span parts[FRAME_PARTS];
} Frame;

MUST_USE bool window_describe(Window *window, Workshop workshop, const WindowPlan *plan, Bitset passed,
                              Error *error);

/* As the methods of a sink. They leave the rows in order, and the starts marked. */
MUST_USE bool window_plan_phase(Sink *sink, size_t phase, size_t *job_count, Error *error);
MUST_USE bool window_run_job(Sink *sink, size_t phase, size_t job, Arena *scratch, Error *error);
/* A flat vector of a field: for at most BATCH_ROWS positions in a row, or for one per live row. */
MUST_USE bool window_read(const Window *window, size_t field, Span positions, Arena *scratch, Vector *vector,
                          Error *error);
MUST_USE bool window_gather(const Window *window, size_t field, const uint32_t *positions, Selection live,
                            Arena *scratch, Vector *vector, Error *error);
/* From `begin` to the next multiple of BATCH_ROWS, or to `end` if that comes first. */
static inline Span window_batch_span(size_t begin, size_t end) {
    return (Span){(uint32_t)begin, (uint32_t)LESSER(round_up(begin + 1, BATCH_ROWS), end)};
}

/* Each of these follows one task through a stretch, and is given its batches in order. */
typedef struct FrameFinder FrameFinder;
FrameFinder *frame_finder_create(const Stretch *stretch, const WindowTask *task);
MUST_USE Frame *frame_finder_next(FrameFinder *finder, const Place *places, size_t count, Arena *scratch,
                                  Error *error);

typedef struct FrameFolder FrameFolder;
struct FrameFolder {
    /* Gives each row a state with the aggregate of its frame, which lasts until the next call. */
    MUST_USE bool (*fold)(FrameFolder *folder, const Frame *frames, size_t count, char **totals,
                          Error *error);
    const Stretch *stretch;
    const WindowTask *task;
    size_t state_bytes;
    AggregateCall call; /* its heap is chosen for each use */
};

FrameFolder frame_folder_base(const Stretch *stretch, const WindowTask *task);
/* Adds each row of the span to its own entry of `states`. Resets the call's scratch. */
MUST_USE bool frame_folder_update(FrameFolder *folder, Span rows, char *const *states, Heap *heap,
                                  Error *error);
MUST_USE bool frame_folder_next(FrameFolder *folder, const Frame *frames, size_t count, Arena *scratch,
                                Vector *result, Error *error);
/* The first is NULL unless the task's frames are of its kind. The second takes any. */
FrameFolder *growing_folder_create(const Stretch *stretch, const WindowTask *task);
FrameFolder *sliding_folder_create(const Stretch *stretch, const WindowTask *task);

/* For a function that is not an aggregate. `frames` is NULL if it does not use them. */
bool window_function_uses_frames(WindowFunction function);
MUST_USE bool window_function_compute(const Window *window, const WindowTask *task, const Place *places,
                                      const Frame *frames, size_t count, Arena *scratch, Vector *result,
                                      Error *error);
