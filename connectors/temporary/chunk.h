/* chunk.h: up to a batch of a table's rows, column by column. A chunk never changes: deleting rows from one
 * makes another, which shares its columns. In memory the columns are vectors that a scan hands on as they
 * are. While more than half of the budget is in use, new chunks go to a spill file instead.
 *
 * Any thread may read a chunk. It is held and released by one at a time. */
#pragma once

#include "base/spill_file.h"
#include "engine/execution/source.h"

/* Where a session's chunks are kept. */
typedef struct ChunkStore {
    Budget *budget;
    SpillFile *file;
} ChunkStore;

/* What is known of a column's values, deleted ones included, without reading them. */
typedef struct ColumnFacts {
    size_t row_count;
    size_t null_count;
    size_t distinct_limit; /* 0 if unknown */
    bool has_bounds;
    int scale; /* of the bounds, for a numeric */
    Bounds bounds;
} ColumnFacts;

typedef struct ChunkColumn ChunkColumn;

typedef struct Chunk Chunk;
struct Chunk {
    size_t holder_count;
    const ChunkStore *store;
    Selection live;
    Chunk *whole; /* the chunk that owns the columns, which is this one unless rows were deleted */
    ChunkColumn *columns;
    size_t column_count;
    size_t bytes;
    bool is_spilled;
    size_t file_offset;
};

/* Each of these three gives the caller the first hold. There is always at least one live row. */
MUST_USE Chunk *chunk_create(const ChunkStore *store, const Vector *columns, size_t column_count,
                             Selection live, Arena *scratch, Error *error);
/* The live rows of the chunks, in order, which must fit in a batch. */
MUST_USE Chunk *chunk_merge(Chunk *const *chunks, size_t count, Arena *scratch, Error *error);
/* The same chunk with fewer live rows. */
Chunk *chunk_narrow(Chunk *chunk, Selection live);

/* Both accept NULL. */
Chunk *chunk_hold(Chunk *chunk);
void chunk_release(Chunk *chunk);

/* The vector lasts as long as both the chunk and `scratch`. */
MUST_USE bool chunk_read(const Chunk *chunk, size_t column, Arena *scratch, Vector *vector, Error *error);
const ColumnFacts *chunk_facts(const Chunk *chunk, size_t column);

/* Makes `facts` true of the values of `more` as well. Zeroed, they are about no values. */
void column_facts_add(ColumnFacts *facts, const ColumnFacts *more);
ColumnRange column_facts_range(const ColumnFacts *facts, TypeId type, Arena *arena);
