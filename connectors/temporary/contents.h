/* contents.h: one version of a table's rows: a list of chunks that never changes. The next version shares
 * the chunks that it does not touch, in the same places, so a chunk's place and a row's number in it identify
 * the row, and two versions are compared by comparing pointers. A chunk that lost all its rows leaves a hole.
 *
 * Small chunks at the end of a list merge as the digits of a binary counter carry, so that a row which is
 * inserted by itself is copied at most eleven times, and a list has few chunks that are not half full. */
#pragma once

#include "connectors/temporary/chunk.h"

/* Holds its chunks. A zeroed one is empty. */
typedef ARRAY(Chunk *) ChunkList;

/* Takes off the end of the list the chunks that are due to merge with `last`. Gives them followed by `last`,
 * with their holds, or else nothing. */
ChunkList chunk_list_take_run(ChunkList *list, Chunk *last, Arena *scratch);
/* Merges a run into one chunk, and releases it whether or not that succeeds. */
MUST_USE Chunk *chunk_list_merge(ChunkList run, Arena *scratch, Error *error);
void chunk_list_release(ChunkList *list);

typedef struct Contents {
    size_t holder_count;
    size_t row_count;
    Chunk **chunks; /* NULL is a hole */
    size_t chunk_count;
    size_t packed_count; /* `chunk_count` when the holes were last closed */
    ColumnFacts *facts;  /* for each column; only estimates, since deleted rows count */
    size_t column_count;
} Contents;

static inline size_t row_identity(size_t place, size_t row) {
    return place * BATCH_ROWS + row;
}

/* The caller has the first hold, here and below. */
Contents *contents_create_empty(size_t column_count);

typedef struct Changes {
    uint64_t *const *removed; /* NULL, or for each place NULL or a bitmap of the chunk's rows */
    ChunkList added;          /* stays the caller's */
} Changes;

MUST_USE Contents *contents_change(const Contents *old, Changes changes, const Cancel *cancel, Error *error);

Contents *contents_hold(Contents *contents);
/* Has the signature of a cleanup. */
void contents_release(void *contents);
