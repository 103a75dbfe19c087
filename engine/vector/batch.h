/* batch.h: the rows that travel through a pipeline together. A column may be lazy: it is then read
 * when something first asks for it, for the rows that are live by then, and never if no row is.
 * That is all there is to "filter columns first": the filters simply ask first. */
#pragma once

#include "engine/vector/vector.h"

/* Called at most once per batch, on the thread that holds the batch, with at least one live row.
 * The vector must stay readable until the next batch; `scratch` does. */
typedef bool ColumnLoader(void *context, Selection live, Arena *scratch, Vector *vector, Error *error);

typedef struct Column {
    Vector vector;
    MUST_USE ColumnLoader *load; /* NULL once `vector` is there */
    void *context;
} Column;

typedef struct Batch {
    Selection live; /* only ever shrinks */
    Column **columns;
    size_t column_count;
    Arena *scratch; /* reset before the next batch */
    Arena *owner;
} Batch;

/* A batch that lives as long as `arena`, with a scratch arena of its own. */
Batch *batch_create(Arena *arena, size_t column_count);
void batch_set(Batch *batch, size_t index, Vector vector);
void batch_set_lazy(Batch *batch, size_t index, ColumnLoader *load, void *context);
/* Makes a column stand for another, of this or an earlier batch over the same rows. */
void batch_share(Batch *batch, size_t index, const Batch *from, size_t from_index);
MUST_USE const Vector *batch_get(Batch *batch, size_t index, Error *error);
MUST_USE bool batch_get_all(Batch *batch, const uint32_t *indexes, size_t count, Vector *vectors,
                            Error *error);
