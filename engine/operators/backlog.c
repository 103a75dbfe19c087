#include "engine/operators/backlog.h"

#include "base/array.h"
#include "engine/vector/keep.h"
#include "engine/vector/kernels.h"
#include "engine/vector/prefetch.h"

enum {
    MOST_CHUNK_ROWS = 1 << 16,
    BUDGET_PER_STAGED_VALUE = 2048,
    CACHE_LINE_BYTES = 64,
    /* A bucket's rows lie in short pieces, which the processor does not fetch ahead by itself. */
    PREFETCHED_BYTES = 8 * CACHE_LINE_BYTES,
};

/* One column of a chunk. Its values are flat, and have their validity as bytes. */
typedef struct Strip {
    Vector values;
    uint8_t *is_valid; /* NULL if they all are */
} Strip;

typedef struct Chunk {
    Strip *strips;
    uint32_t starts[BUCKET_COUNT + 1];
    bool continues; /* its values have the layouts and scales of the chunk before */
} Chunk;

typedef struct StagedColumn {
    Vector shape; /* has the bounds of every value so far, in the narrowest layout for them */
    bool has_values;
    bool has_nulls; /* among the staged rows */
    Block *values;
    Block *is_valid;
} StagedColumn;

struct Backlog {
    Arena *arena;
    Heap heap;
    Heap string_heap;
    size_t column_count;
    ARRAY(Chunk *) chunks;

    StagedColumn *staged;
    Block *buckets;
    Block *order;
    size_t staged_count;
    size_t chunk_rows;
    bool continues;
};

void buckets_sort(const uint8_t *buckets, size_t count, uint32_t *starts, uint32_t *order) {
    uint32_t next[BUCKET_COUNT] = {0};
    for (size_t at = 0; at < count; at++) {
        next[buckets[at]]++;
    }
    starts[0] = 0;
    for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        starts[bucket + 1] = starts[bucket] + next[bucket];
        next[bucket] = starts[bucket];
    }
    for (size_t at = 0; at < count; at++) {
        order[next[buckets[at]]++] = (uint32_t)at;
    }
}

Backlog *backlog_create(Arena *arena, size_t column_count, Budget *budget) {
    Backlog *backlog = NEW(arena, Backlog);
    size_t affordable_rows = budget_limit_bytes(budget) / BUDGET_PER_STAGED_VALUE / column_count;
    *backlog = (Backlog){.arena = arena,
                         .heap = {.budget = budget, .owner = arena},
                         .string_heap = {.budget = budget, .owner = arena},
                         .column_count = column_count,
                         .staged = NEW_ARRAY(arena, StagedColumn, column_count),
                         .buckets = block_create(arena),
                         .order = block_create(arena),
                         .chunk_rows = GREATER(LESSER(affordable_rows, MOST_CHUNK_ROWS), BATCH_ROWS)};
    for (size_t index = 0; index < column_count; index++) {
        backlog->staged[index].values = block_create(arena);
        backlog->staged[index].is_valid = block_create(arena);
    }
    return backlog;
}

/* Sealing. */

static MUST_USE void *sorted_copy(Backlog *backlog, const Block *staged, Layout layout, Error *error) {
    void *sorted =
        heap_take(&backlog->heap, round_up(backlog->staged_count * layout_bytes(layout), 16), error);
    TRY(sorted);
    integer_kernels(layout)->gather(staged->data, backlog->order->data, selection_all(backlog->staged_count),
                                    sorted);
    return sorted;
}

bool backlog_seal(Backlog *backlog, Error *error) {
    if (backlog->staged_count == 0) {
        return true;
    }
    Chunk *chunk = NEW(backlog->arena, Chunk);
    chunk->strips = NEW_ARRAY(backlog->arena, Strip, backlog->column_count);
    chunk->continues = backlog->continues;
    TRY(block_reserve(backlog->order, backlog->heap.budget, backlog->chunk_rows * sizeof(uint32_t), 0,
                      error));
    buckets_sort(backlog->buckets->data, backlog->staged_count, chunk->starts, backlog->order->data);
    for (size_t index = 0; index < backlog->column_count; index++) {
        StagedColumn *column = &backlog->staged[index];
        Strip *strip = &chunk->strips[index];
        strip->values = column->shape;
        TRY(strip->values.data = sorted_copy(backlog, column->values, column->shape.layout, error));
        TRY(!column->has_nulls ||
            (strip->is_valid = sorted_copy(backlog, column->is_valid, LAYOUT_INT8, error)));
        column->has_nulls = false;
    }
    ARRAY_PUSH(backlog->arena, &backlog->chunks, chunk);
    backlog->staged_count = 0;
    backlog->continues = true;
    return true;
}

/* Staging. */

/* Makes the column's shape one that suits the vector. A chunk has one shape, so that may end it. */
static MUST_USE bool fit_column(Backlog *backlog, StagedColumn *column, const Vector *vector, Selection valid,
                                Error *error) {
    if (valid.count == 0 && column->values->data != NULL) {
        return true;
    }
    Vector shape = {.type = vector->type, .layout = vector->layout};
    bool is_alike = column->has_values && column->shape.type.scale == shape.type.scale;
    if (layout_is_integer(shape.layout) && valid.count > 0) {
        shape.bounds = integer_kernels(shape.layout)->measure(vector->data, valid);
        if (is_alike && layout_is_integer(column->shape.layout)) {
            shape.bounds = bounds_union(shape.bounds, column->shape.bounds);
        }
        shape.layout = layout_for_bounds(shape.bounds);
    }
    if (!is_alike || shape.layout != column->shape.layout) {
        TRY(backlog_seal(backlog, error));
        backlog->continues = false;
    }
    column->shape = shape;
    column->has_values = valid.count > 0;
    return block_reserve(column->values, backlog->heap.budget,
                         backlog->chunk_rows * layout_bytes(shape.layout), 0, error);
}

static MUST_USE bool stage_validity(Backlog *backlog, StagedColumn *column, Selection valid, Error *error) {
    if (!column->has_nulls) {
        TRY(block_reserve(column->is_valid, backlog->heap.budget, backlog->chunk_rows, 0, error));
        memset(column->is_valid->data, true, backlog->chunk_rows);
        column->has_nulls = true;
    }
    uint8_t *is_valid =
        memset((uint8_t *)column->is_valid->data + backlog->staged_count, false, valid.extent);
    FOR_EACH_LIVE_ROW(valid, row, is_valid[row] = true);
    return true;
}

static MUST_USE bool stage_values(Backlog *backlog, StagedColumn *column, const Vector *vector,
                                  Selection valid, Error *error) {
    TRY(valid.count == valid.extent || stage_validity(backlog, column, valid, error));
    if (valid.count == 0) {
        return true;
    }
    Layout layout = column->shape.layout;
    void *place = (char *)column->values->data + backlog->staged_count * layout_bytes(layout);
    if (layout != vector->layout) {
        integer_kernels(vector->layout)->resize[layout](vector->data, selection_all(valid.extent), place);
        return true;
    }
    memcpy(place, vector->data, valid.extent * layout_bytes(layout));
    if (layout == LAYOUT_STRING) {
        FOR_EACH_LIVE_ROW(valid, row, string_prefetch(vector_string(vector, row)));
        FOR_EACH_LIVE_ROW(valid, row,
                          TRY(string_keep((StringView *)place + row, &backlog->string_heap, error)));
    }
    return true;
}

bool backlog_add(Backlog *backlog, const Vector *columns, const uint8_t *buckets, Selection live,
                 Arena *scratch, Error *error) {
    TRY(backlog->staged_count + live.count <= backlog->chunk_rows || backlog_seal(backlog, error));
    Selection all = selection_all(live.count);
    Vector *flat = NEW_RAW_ARRAY(scratch, Vector, backlog->column_count);
    Selection *valid = NEW_RAW_ARRAY(scratch, Selection, backlog->column_count);
    for (size_t index = 0; index < backlog->column_count; index++) {
        Vector compact = vector_compact(&columns[index], live, scratch);
        flat[index] = vector_flatten(&compact, all, scratch);
        valid[index] = vector_valid_rows(&flat[index], all, scratch);
        TRY(fit_column(backlog, &backlog->staged[index], &flat[index], valid[index], error));
    }
    for (size_t index = 0; index < backlog->column_count; index++) {
        TRY(stage_values(backlog, &backlog->staged[index], &flat[index], valid[index], error));
    }
    TRY(block_reserve(backlog->buckets, backlog->heap.budget, backlog->chunk_rows, 0, error));
    memcpy((uint8_t *)backlog->buckets->data + backlog->staged_count, buckets, live.count);
    backlog->staged_count += live.count;
    return true;
}

/* Reading. */

/* Some rows of one chunk. */
typedef struct Span {
    const Strip *strips;
    size_t first;
    size_t count;
} Span;

typedef ARRAY(Span) SpanList;

static Vector join_spans(SpanList spans, size_t index, size_t row_count, Arena *scratch) {
    Vector vector = spans.items[spans.count - 1].strips[index].values;
    const size_t size = layout_bytes(vector.layout);
    bool has_nulls = false;
    FOR_EACH (span, spans) {
        const char *values = (const char *)span.strips[index].values.data + span.first * size;
        for (size_t at = 0; at < LESSER(span.count * size, PREFETCHED_BYTES); at += CACHE_LINE_BYTES) {
            __builtin_prefetch(values + at);
        }
        has_nulls |= span.strips[index].is_valid != NULL;
    }
    vector.data = arena_alloc_raw(scratch, row_count * size);
    uint8_t *is_valid = has_nulls ? memset(arena_alloc_raw(scratch, row_count), true, row_count) : NULL;
    size_t row = 0;
    FOR_EACH (span, spans) {
        const Strip *strip = &span.strips[index];
        memcpy((char *)vector.data + row * size, (const char *)strip->values.data + span.first * size,
               span.count * size);
        if (is_valid != NULL && strip->is_valid != NULL) {
            memcpy(is_valid + row, strip->is_valid + span.first, span.count);
        }
        row += span.count;
    }
    vector.validity = has_nulls ? bitmap_from_bytes(is_valid, row_count, scratch) : NULL;
    return vector;
}

size_t backlog_read(const Backlog *backlog, BacklogCursor *cursor, Vector *columns, Arena *scratch) {
    SpanList spans = {0};
    size_t row_count = 0;
    for (; cursor->chunk < backlog->chunks.count; cursor->chunk++, cursor->rows_taken = 0) {
        const Chunk *chunk = backlog->chunks.items[cursor->chunk];
        if (row_count > 0 && !chunk->continues) {
            break;
        }
        size_t first = chunk->starts[cursor->first_bucket] + cursor->rows_taken;
        size_t count = LESSER(chunk->starts[cursor->end_bucket] - first, BATCH_ROWS - row_count);
        if (count > 0) {
            ARRAY_PUSH(scratch, &spans, (Span){.strips = chunk->strips, .first = first, .count = count});
        }
        cursor->rows_taken += count;
        row_count += count;
        if (row_count == BATCH_ROWS) {
            break;
        }
    }
    for (size_t index = 0; index < backlog->column_count && row_count > 0; index++) {
        columns[index] = join_spans(spans, index, row_count, scratch);
    }
    return row_count;
}
