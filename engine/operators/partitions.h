/* partitions.h: how joins and groupings spill. Each worker has a Scatter, which deals rows out by
 * their hashes to PARTITION_COUNT partitions on disk, so that equal keys meet in one of them. A partition is
 * read back as batches. One that is still too large goes through another Scatter, one level deeper. */
#pragma once

#include "engine/execution/pipeline.h"
#include "engine/vector/pile.h"

enum {
    PARTITION_BITS = 5,
    PARTITION_COUNT = 1 << PARTITION_BITS,
};

/* One batch on disk. */
typedef struct Piece {
    const SpillFile *file;
    size_t offset;
    size_t length;
    size_t row_count;
} Piece;

/* Zeroed, it is empty. The rows that came from one Scatter are in the order in which it got them. */
typedef struct Partition {
    ARRAY(Piece) pieces;
    size_t row_count;
    size_t bytes; /* on disk, where integers are narrow and a string takes 16 bytes more than its length */
} Partition;

typedef struct Scatter Scatter;

/* It lives as long as `arena`, and so do the pieces that it writes. It holds a few megabytes at most, and
 * less under a small budget. Each `depth`, from 0 up, splits the same hashes in a way of its own, which has
 * nothing to do with the bits that a hash table uses. `meter` counts the bytes written, and may be NULL. */
Scatter *scatter_create(Arena *arena, const StatementContext *context, Meter *meter, size_t column_count,
                        size_t depth);
/* Takes the live rows, from a vector per column and a hash per row. One thread at a time. */
MUST_USE bool scatter_add(Scatter *scatter, const Vector *columns, const uint64_t *hashes, Selection live,
                          Arena *scratch, Error *error);
/* The same with a partition for each live row, one after another, for a caller that divides the rows itself.
 */
MUST_USE bool scatter_place(Scatter *scatter, const Vector *columns, const uint8_t *partitions,
                            Selection live, Arena *scratch, Error *error);
/* Writes the rows that it still holds, and moves its pieces to the end of the PARTITION_COUNT `partitions`,
 * whose lists grow in `arena`. It may then be used again. */
MUST_USE bool scatter_finish(Scatter *scatter, Partition *partitions, Arena *arena, Error *error);
/* Of a column in the rows that it has written. */
ColumnShape scatter_shape(const Scatter *scatter, size_t column);

/* Gives the piece's rows, all live, as a flat vector per column. They last until `scratch` is reset. Any
 * number of threads may read a piece, any number of times. */
MUST_USE Vector *piece_read(Piece piece, size_t column_count, Budget *budget, Arena *scratch, Error *error);
