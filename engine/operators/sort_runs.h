/* sort_runs.h: sorted rows on disk. A run is written in small serialized blocks, so that hundreds of runs
 * can be merged at once with one block of each in memory. */
#pragma once

#include "engine/operators/sorter.h"

typedef struct RunExtent {
    size_t offset;
    size_t length;
} RunExtent;

typedef struct SortRun {
    Arena *arena; /* holds the list */
    ARRAY(RunExtent) extents;
    size_t largest_block_bytes;
} SortRun;

/* What the runs of one sort share. */
typedef struct RunSet {
    SpillFile *file;
    Budget *budget;
    SortOrder order;
    RowStore *summary; /* has no rows, but the summaries of all; complete by the time of a merge */
} RunSet;

typedef struct RunWriter RunWriter;

/* The run is empty at first, and complete after the flush. */
RunWriter *run_writer_create(Arena *arena, const RunSet *set, SortRun *run);
/* Adds one block, from a vector per field. */
MUST_USE bool run_writer_add(RunWriter *writer, const Vector *fields, size_t row_count, Arena *scratch,
                             Error *error);
MUST_USE bool run_writer_flush(RunWriter *writer, Error *error);
/* Gives its room on disk back. */
void sort_run_discard(const RunSet *set, const SortRun *run);
/* About what a merge takes for it. */
size_t sort_run_merging_bytes(const SortRun *run);

typedef struct MergedRows {
    size_t count;
    Vector *fields; /* flat, and each in the same layout every time */
    uint8_t *marks; /* if the order wants them */
} MergedRows;

typedef struct Merger Merger;

/* Of equal rows, those of an earlier run come first. One thread uses it at a time. */
MUST_USE Merger *merger_create(Arena *arena, const RunSet *set, SortRun *const *runs, size_t count,
                               Error *error);
/* The next `wanted` rows, at most BATCH_ROWS, or those that are left. They last until the next call. */
MUST_USE bool merger_next(Merger *merger, size_t wanted, Arena *scratch, MergedRows *rows, Error *error);
