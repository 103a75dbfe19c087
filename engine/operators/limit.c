/* Lets through a window of the rows, or of each partition's rows. All tasks count together. */
#include <pthread.h>

#include "engine/operators/key_table.h"
#include "engine/operators/operators.h"

enum {
    REMEMBERED_SORTED_PARTITIONS = 4 * BATCH_ROWS
};

typedef struct Limit {
    Operator base;
    RowWindow window;
    _Atomic uint64_t rows_seen;

    ColumnList partition;
    bool is_sorted;
    pthread_mutex_t mutex;
    const RowLayout *layout;
    Budget *budget;
    Arena *arena;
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

static uint64_t *rows_seen_in(const Limit *limit, uint32_t number) {
    return (uint64_t *)(row_store_row(key_table_rows(limit->partitions), number) +
                        limit->layout->extra_offset);
}

/* Of sorted rows, only the last one's partition can come again. */
static MUST_USE bool keep_last_partition(Limit *limit, const Vector *keys, const uint32_t *numbers,
                                         Batch *batch, Error *error) {
    Selection last = selection_slice(batch->live, batch->live.count - 1, 1, batch->scratch);
    uint64_t seen = *rows_seen_in(limit, numbers[selection_row(last, 0)]);
    arena_reset(limit->arena);
    limit->partitions = key_table_create(limit->arena, limit->layout, limit->budget);
    TRY(key_table_insert(limit->partitions, keys, last, batch->scratch, error));
    *rows_seen_in(limit, 0) = seen;
    return true;
}

static MUST_USE bool count_in_partitions(Limit *limit, const Vector *keys, Batch *batch, Error *error) {
    const uint32_t *numbers = key_table_insert(limit->partitions, keys, batch->live, batch->scratch, error);
    TRY(numbers);
    uint16_t *rows = selection_allocate(batch->scratch, batch->live.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(batch->live, row, {
        uint64_t *seen = rows_seen_in(limit, numbers[row]);
        rows[count] = (uint16_t)row;
        count += *seen >= limit->window.first && *seen < limit->window.end;
        ++*seen;
    });
    bool can_forget =
        limit->is_sorted && key_table_rows(limit->partitions)->count > REMEMBERED_SORTED_PARTITIONS;
    TRY(!can_forget || keep_last_partition(limit, keys, numbers, batch, error));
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

Operator *limit_operator(Workshop workshop, RowWindow window, ColumnList partition, bool is_sorted) {
    static const OperatorMethods plain_methods = {.run = limit_rows};
    static const OperatorMethods partition_methods = {.run = limit_partitions};
    Arena *arena = workshop.query->arena;
    Limit *limit = NEW(arena, Limit);
    limit->base.methods = partition.count == 0 ? &plain_methods : &partition_methods;
    limit->base.is_exhausted = window.first >= window.end;
    limit->window = window;
    limit->partition = partition;
    if (partition.count > 0) {
        limit->layout = row_layout_create(arena, query_column_types(workshop.query, partition),
                                          partition.count, sizeof(uint64_t));
        limit->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        limit->is_sorted = is_sorted;
        limit->budget = workshop.context->budget;
        limit->arena = arena_create_child(arena);
        limit->partitions = key_table_create(limit->arena, limit->layout, limit->budget);
    }
    return &limit->base;
}
