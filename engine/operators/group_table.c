#include "engine/operators/group_table.h"

#include "engine/vector/hash.h"

AggregateCall computed_call(const Computed *computed, RowStore *store, Arena *scratch) {
    AggregateCall call = computed->call;
    call.heap = &store->heap;
    call.scratch = scratch;
    return call;
}

static void start_table(GroupTable *groups) {
    arena_reset(groups->table_arena);
    groups->table =
        key_table_create(groups->table_arena, groups->shape->layout, groups->shape->context->budget);
}

GroupTable *group_table_create(Arena *arena, const GroupShape *shape) {
    GroupTable *groups = NEW(arena, GroupTable);
    *groups = (GroupTable){
        .shape = shape, .arena = arena, .table_arena = arena_create_child(arena), .next_review = BATCH_ROWS};
    start_table(groups);
    return groups;
}

static MUST_USE bool merge_page(const GroupShape *shape, KeyTable *table, RowRefs from, Arena *scratch,
                                Error *error) {
    const Vector *keys = rows_read_fields(from, shape->layout->field_count, scratch);
    const uint32_t *numbers = key_table_insert(table, keys, from.live, scratch, error);
    TRY(numbers);
    RowStore *store = key_table_rows(table);
    RowRefs into = row_store_find(store, numbers, from.live, scratch);
    FOR_EACH (computed, shape->computed) {
        AggregateCall call = computed_call(&computed, store, scratch);
        TRY(computed.methods->combine(&call, into.rows, from.rows, from.live.count, error));
    }
    return true;
}

RowStore *groups_merge(const GroupShape *shape, RowStore *const *parts, size_t count, Arena *arena,
                       Error *error) {
    KeyTable *table = key_table_create(arena, shape->layout, shape->context->budget);
    size_t row_count = 0;
    for (size_t index = 0; index < count; index++) {
        row_count += parts[index]->count;
    }
    key_table_expect_stored(table, row_count);

    Arena *scratch = arena_create();
    bool succeeded = true;
    for (size_t index = 0; index < count; index++) {
        for (size_t page = 0; succeeded && page < row_store_page_count(parts[index]); page++) {
            succeeded = cancel_check(shape->context->cancel, error) &&
                        merge_page(shape, table, row_store_page(parts[index], page, scratch), scratch, error);
            arena_reset(scratch);
        }
    }
    arena_destroy(scratch);
    key_table_drop_index(table);
    return succeeded ? key_table_rows(table) : NULL;
}

static MUST_USE bool merge_in_place(const GroupShape *shape, Partition *partition, Error *error) {
    Partition merged = {.arena = arena_create()};
    merged.rows = groups_merge(shape, &partition->rows, 1, merged.arena, error);
    arena_destroy(merged.rows == NULL ? merged.arena : partition->arena);
    TRY(merged.rows);
    *partition = merged;
    return true;
}

/* Hashing spreads repeated keys evenly, so the first partition shows whether merging them all would pay. */
static MUST_USE bool review_partitions(GroupTable *groups, Error *error) {
    Partition *first = &groups->partitions[0];
    if (first->rows->count < groups->next_review) {
        return true;
    }
    TRY(merge_in_place(groups->shape, first, error));
    groups->next_review = GREATER(2 * first->rows->count, BATCH_ROWS);
    size_t row_count = 0;
    for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
        row_count += groups->partitions[partition].rows->count;
    }
    if (2 * row_count < 3 * PARTITION_COUNT * first->rows->count) {
        return true;
    }
    for (size_t partition = 1; partition < PARTITION_COUNT; partition++) {
        TRY(merge_in_place(groups->shape, &groups->partitions[partition], error));
    }
    start_table(groups);
    return true;
}

static void destroy_partition(void *partition) {
    arena_destroy(((Partition *)partition)->arena);
}

static void create_partitions(GroupTable *groups) {
    groups->partitions = NEW_ARRAY(groups->arena, Partition, PARTITION_COUNT);
    for (Partition *partition = groups->partitions; partition < groups->partitions + PARTITION_COUNT;
         partition++) {
        partition->arena = arena_create();
        arena_add_cleanup(groups->arena, destroy_partition, partition);
        partition->rows =
            row_store_create(partition->arena, groups->shape->layout, groups->shape->context->budget);
    }
}

static MUST_USE bool deal_out_page(GroupTable *groups, size_t page, Arena *scratch, Error *error) {
    const RowStore *store = key_table_rows(groups->table);
    size_t key_count = store->layout->field_count;
    RowRefs refs = row_store_page(store, page, scratch);
    const Vector *keys = rows_read_fields(refs, key_count, scratch);
    const uint64_t *hashes = vectors_hash(keys, groups->shape->key_types, key_count, refs.live, scratch);

    uint32_t starts[PARTITION_COUNT + 1] = {0};
    for (size_t row = 0; row < refs.live.count; row++) {
        starts[hashes[row] >> (64 - PARTITION_BITS)]++;
    }
    for (size_t partition = 1; partition <= PARTITION_COUNT; partition++) {
        starts[partition] += starts[partition - 1];
    }
    uint32_t numbers[BATCH_ROWS];
    for (size_t row = refs.live.count; row-- > 0;) {
        numbers[--starts[hashes[row] >> (64 - PARTITION_BITS)]] = (uint32_t)(page * BATCH_ROWS + row);
    }
    for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
        TRY(row_store_copy(groups->partitions[partition].rows, store, numbers + starts[partition],
                           starts[partition + 1] - starts[partition], error));
    }
    return true;
}

bool group_table_deal_out(GroupTable *groups, Error *error) {
    if (groups->partitions == NULL) {
        create_partitions(groups);
    }
    Arena *scratch = arena_create();
    bool succeeded = true;
    for (size_t page = 0; succeeded && page < row_store_page_count(key_table_rows(groups->table)); page++) {
        succeeded = cancel_check(groups->shape->context->cancel, error) &&
                    deal_out_page(groups, page, scratch, error);
        arena_reset(scratch);
    }
    arena_destroy(scratch);
    key_table_clear(groups->table);
    return succeeded && review_partitions(groups, error);
}
