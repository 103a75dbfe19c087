#include "engine/vector/batch.h"

#include <sys/mman.h>

enum {
    /* Thousands of branches make so many columns, and as many pipelines that each use a few. */
    LEAST_MAPPED_COLUMNS = 1 << 14
};

static void unmap_columns(void *resource) {
    const Batch *batch = resource;
    munmap((void *)batch->columns, batch->column_count * sizeof(Column *));
}

/* The system zeroes only the pages that are used. */
static bool map_columns(Batch *batch, Arena *arena) {
    void *pages = mmap(NULL, batch->column_count * sizeof(Column *), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY(pages != MAP_FAILED);
    batch->columns = (Column **)pages;
    arena_add_cleanup(arena, unmap_columns, batch);
    return true;
}

Batch *batch_create(Arena *arena, size_t column_count) {
    Batch *batch = NEW(arena, Batch);
    batch->column_count = column_count;
    if (column_count < LEAST_MAPPED_COLUMNS || !map_columns(batch, arena)) {
        batch->columns = NEW_ARRAY(arena, Column *, column_count);
    }
    batch->scratch = arena_create_child(arena);
    batch->owner = arena;
    return batch;
}

/* Made on first use: a pipeline's batch has a place for every column of the query, and uses few. */
static Column *own_column(Batch *batch, size_t index) {
    assert(index < batch->column_count);
    if (batch->columns[index] == NULL) {
        batch->columns[index] = NEW(batch->owner, Column);
    }
    return batch->columns[index];
}

void batch_set(Batch *batch, size_t index, Vector vector) {
    Column *column = own_column(batch, index);
    column->vector = vector;
    column->load = NULL;
}

void batch_set_lazy(Batch *batch, size_t index, ColumnLoader *load, void *context) {
    Column *column = own_column(batch, index);
    column->load = load;
    column->context = context;
}

void batch_share(Batch *batch, size_t index, const Batch *from, size_t from_index) {
    batch->columns[index] = from->columns[from_index];
}

const Vector *batch_get(Batch *batch, size_t index, Error *error) {
    Column *column = batch->columns[index];
    assert(column != NULL);
    if (column->load != NULL) {
        TRY(column->load(column->context, batch->live, batch->scratch, &column->vector, error));
        column->load = NULL;
    }
    return &column->vector;
}

bool batch_get_all(Batch *batch, const uint32_t *indexes, size_t count, Vector *vectors, Error *error) {
    for (size_t at = 0; at < count; at++) {
        const Vector *vector = batch_get(batch, indexes[at], error);
        TRY(vector);
        vectors[at] = *vector;
    }
    return true;
}
