/* Lets through a window of the rows, or of each partition's rows. All tasks count together. */
#include <pthread.h>

#include "engine/operators/key_table.h"
#include "engine/operators/operators.h"

typedef struct Limit {
    Operator base;
    RowWindow window;
    _Atomic uint64_t rows_seen;

    ColumnList partition;
    pthread_mutex_t mutex;
    KeyTable *partitions; /* each row's extra bytes count that partition's rows */
} Limit;

static Step limit_rows(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    Limit *limit = CONTAINER_OF(self, Limit, base);
    uint64_t first = atomic_fetch_add(&limit->rows_seen, input->live.count);
    uint64_t end = first + input->live.count;
    if (end >= limit->window.end) {
        self->is_exhausted = true;
    }
    uint64_t kept_first = GREATER(first, limit->window.first);
    uint64_t kept_end = LESSER(end, limit->window.end);
    input->live = kept_first < kept_end ? selection_slice(input->live, kept_first - first,
                                                          kept_end - kept_first, input->scratch)
                                        : selection_none(input->live);
    *output = input;
    return STEP_DONE;
}

static MUST_USE bool count_in_partitions(Limit *limit, const Vector *keys, Batch *batch, Error *error) {
    const uint32_t *numbers = key_table_insert(limit->partitions, keys, batch->live, batch->scratch, error);
    TRY(numbers);
    const RowStore *store = key_table_rows(limit->partitions);
    uint16_t *rows = selection_allocate(batch->scratch, batch->live.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(batch->live, row, {
        uint64_t *seen = (uint64_t *)(row_store_row(store, numbers[row]) + store->layout->extra_offset);
        rows[count] = (uint16_t)row;
        count += *seen >= limit->window.first && *seen < limit->window.end;
        ++*seen;
    });
    batch->live = selection_of(batch->live, rows, count);
    return true;
}

static Step limit_partitions(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    Limit *limit = CONTAINER_OF(self, Limit, base);
    Vector *keys = NEW_RAW_ARRAY(input->scratch, Vector, limit->partition.count);
    TRY(batch_get_all(input, limit->partition.items, limit->partition.count, keys, error));
    pthread_mutex_lock(&limit->mutex);
    bool succeeded = count_in_partitions(limit, keys, input, error);
    pthread_mutex_unlock(&limit->mutex);
    *output = input;
    return succeeded ? STEP_DONE : STEP_FAILED;
}

Operator *limit_operator(Workshop workshop, RowWindow window, ColumnList partition) {
    static const OperatorMethods plain_methods = {.run = limit_rows};
    static const OperatorMethods partition_methods = {.run = limit_partitions};
    Arena *arena = workshop.query->arena;
    Limit *limit = NEW(arena, Limit);
    limit->base.methods = partition.count == 0 ? &plain_methods : &partition_methods;
    limit->base.is_exhausted = window.first >= window.end;
    limit->window = window;
    limit->partition = partition;
    if (partition.count > 0) {
        const RowLayout *layout = row_layout_create(arena, query_column_types(workshop.query, partition),
                                                    partition.count, sizeof(uint64_t));
        limit->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        limit->partitions = key_table_create(arena_create_child(arena), layout, workshop.context->budget);
    }
    return &limit->base;
}
