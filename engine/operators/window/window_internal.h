/* window_internal.h: what the files of the window operator share. The rows are sorted by partition and
 * order; a position is a place in that order. Readers take whole partitions, a stretch at a time, and go
 * through them in batches. window.c does that; window_frames.c finds each row's frame, and
 * window_functions.c and window_aggregate.c compute the calls. */
#pragma once

#include <pthread.h>

#include "engine/operators/operators.h"
#include "engine/operators/sorter.h"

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
    const StatementContext *context;

    ExpressionList fields; /* the partition's keys, the order's, then the rest */
    const RowLayout *layout;
    SortKeyList keys;
    size_t partition_key_count;
    ARRAY(WindowTask) tasks;
    ARRAY(size_t) passed_fields;

    Sorter *sorter;
    size_t row_count;
    size_t marking_phase; /* 0 until the sort is done */
    uint8_t *marks;       /* per position: what begins there */
    pthread_mutex_t mutex;
    size_t next_position;
} Window;

/* Positions from `begin` up to `end`; empty if `end` is not the greater. */
typedef struct Span {
    size_t begin;
    size_t end;
} Span;

/* Where a row stands. A group is a run of peers; groups are numbered within the stretch. */
typedef struct Place {
    size_t position;
    Span partition;
    Span peers;
    size_t group;
    Span groups; /* of the partition */
} Place;

/* A reader's whole partitions. */
typedef struct Stretch {
    const Window *window;
    Arena *arena;
    Span rows;
    uint32_t *group_starts; /* and one more, for the end */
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

/* Each of these follows one task through a stretch, and is given its batches in order. */
typedef struct FrameFinder FrameFinder;
FrameFinder *frame_finder_create(const Stretch *stretch, const WindowTask *task);
Frame *frame_finder_next(FrameFinder *finder, const Place *places, size_t count, Arena *scratch);

typedef struct FrameFolder FrameFolder;
MUST_USE FrameFolder *frame_folder_create(const Stretch *stretch, const WindowTask *task, Error *error);
MUST_USE bool frame_folder_next(FrameFolder *folder, const Frame *frames, size_t count, Arena *scratch,
                                Vector *result, Error *error);

/* For a function that is not an aggregate. `frames` is NULL if it does not use them. */
bool window_function_uses_frames(WindowFunction function);
MUST_USE bool window_function_compute(const Window *window, const WindowTask *task, const Place *places,
                                      const Frame *frames, size_t count, Arena *scratch, Vector *result,
                                      Error *error);
