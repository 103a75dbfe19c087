#include "proxy/session/history.h"

#include "engine/execution/spool.h"
#include "engine/vector/serialize.h"

#define HISTORY_MEMORY_BYTES (4 * MEBIBYTE)
#define NO_BATCH SIZE_MAX

struct History {
    Arena *arena;
    Arena *scratch;
    Spool *spool;
    ARRAY(uint64_t) bounds; /* batch i has the rows after bounds[i], up to bounds[i + 1] */
    size_t bytes;
    Batch *batch;
    size_t loaded; /* the number of the one that is in `batch` */
};

History *history_create(const StatementContext *context, size_t column_count, uint64_t skipped_rows) {
    Arena *arena = arena_create();
    History *history = NEW(arena, History);
    history->arena = arena;
    history->spool = spool_create(arena, SPOOL_READ_OFTEN, context->budget, HISTORY_MEMORY_BYTES,
                                  spill_file_create(arena, context->spill_space, NULL));
    history->batch = batch_create(arena, column_count);
    history->scratch = arena_create_child(arena);
    history->loaded = NO_BATCH;
    ARRAY_PUSH(arena, &history->bounds, skipped_rows);
    return history;
}

void history_destroy(History *history) {
    if (history != NULL) {
        arena_destroy(history->arena);
    }
}

bool history_append(History *history, const Rows *rows, Error *error) {
    Buffer *bytes = buffer_create(rows->scratch);
    batch_serialize(rows->columns, history->batch->column_count, rows->live, rows->scratch, bytes);
    TRY(spool_append(history->spool, bytes->data, bytes->length, error));
    history->bytes += bytes->length;
    uint64_t last = history->bounds.items[history->bounds.count - 1] + rows->live.count;
    ARRAY_PUSH(history->arena, &history->bounds, last);
    return true;
}

size_t history_bytes(const History *history) {
    return history->bytes;
}

static size_t history_find_batch(const History *history, uint64_t row) {
    size_t low = 0;
    size_t high = history->bounds.count - 1;
    assert(row > history->bounds.items[low] && row <= history->bounds.items[high]);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(row > history->bounds.items[middle] ? &low : &high) = middle;
    }
    return low;
}

static bool history_load(History *history, size_t number, Error *error) {
    if (history->loaded != number) {
        history->loaded = NO_BATCH;
        arena_reset(history->batch->scratch);
        TRY(spool_read(history->spool, number, history->batch, error));
        history->loaded = number;
    }
    return true;
}

/* A selection can only ascend, so the rows are copied. */
static Selection reverse_rows(Vector *columns, size_t column_count, size_t last, size_t count,
                              Arena *scratch) {
    uint32_t *indexes = NEW_RAW_ARRAY(scratch, uint32_t, count);
    for (size_t row = 0; row < count; row++) {
        indexes[row] = (uint32_t)(last - row);
    }
    for (size_t column = 0; column < column_count; column++) {
        columns[column] = vector_take(&columns[column], indexes, selection_all(count), scratch);
    }
    return selection_all(count);
}

bool history_read(History *history, uint64_t first, bool is_backward, uint64_t limit, Rows *rows,
                  Error *error) {
    TRY(history_load(history, history_find_batch(history, first), error));
    Batch *batch = history->batch;
    Arena *scratch = history->scratch;
    arena_reset(scratch);
    Vector *columns = NEW_ARRAY(scratch, Vector, batch->column_count);
    for (size_t index = 0; index < batch->column_count; index++) {
        const Vector *column = batch_get(batch, index, error);
        TRY(column);
        columns[index] = *column;
    }
    size_t at = first - history->bounds.items[history->loaded] - 1;
    rows->live = is_backward
                     ? reverse_rows(columns, batch->column_count, at, LESSER(limit, at + 1), scratch)
                     : selection_slice(batch->live, at, LESSER(limit, batch->live.count - at), scratch);
    rows->columns = columns;
    rows->scratch = scratch;
    return true;
}
