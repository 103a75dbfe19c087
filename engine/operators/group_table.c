#include "engine/operators/group_table.h"

#include "engine/vector/hash.h"
#include "engine/vector/kernels.h"

enum {
    /* Up to this many groups, a batch is split by group and each part added up in registers. */
    FEW_GROUPS = 8,
    ROWS_WORTH_SPLITTING = 256,

    /* Rows are deferred once the groups are more than the cache holds, and many rows bring a new one. */
    CACHED_GROUPS = 1 << 16,
    CACHED_DIRECT_GROUPS = 1 << 18,
    RECENT_ROWS = 1 << 14,
    ROWS_PER_NEW_KEY = 8,
    /* Even so the table gets a group for this many rows, so that memory follows the keys in the end. */
    ROWS_PER_KEPT_GROUP = 32,
    /* With this much text to a group, deferring pays only if most rows bring a new one. */
    LONG_STRING_BYTES = 32,

    SHORTEST_FIRST_STRETCH = 1 << 10,
    STRETCH_GROUPS = 1 << 14,

    /* Each takes a byte of the hash, from the top. The indexes use the lower half. */
    SPILL_DEPTHS = 4,
};

/* A table of a few groups may be this large beside its first page, and spilling would not make it smaller. */
#define SMALL_TABLE_BYTES (2 * MEBIBYTE)

static const Bounds no_keys = {INT64_MAX, INT64_MIN};

GroupTable *group_table_create(Arena *arena, const GroupShape *shape, Budget *family_budget, size_t depth) {
    GroupTable *table = NEW(arena, GroupTable);
    *table = (GroupTable){.shape = shape,
                          .arena = arena,
                          .depth = depth,
                          .family_budget = family_budget,
                          .budget = budget_create_child(family_budget, arena),
                          .collected = NEW_ARRAY(arena, RowStore *, shape->computed.count),
                          .waiting_keys = no_keys};
    table->keys = key_table_create(arena, shape->layout, table->budget);
    table->groups = key_table_rows(table->keys);
    /* So that its strings can be counted apart. */
    table->groups->heap.budget = budget_create_child(table->budget, arena);
    table->tallies = tallies_create(arena, shape, table->groups);
    for (size_t index = 0; index < shape->computed.count; index++) {
        const Collector *collector = shape->computed.items[index].collector;
        if (collector != NULL) {
            table->collected[index] = collector_create_store(collector, arena, table->budget);
        }
    }
    return table;
}

/* Grouping rows. */

/* Which group each live row of a batch is in, in one of two ways. */
typedef struct Membership {
    Selection live;
    char **rows;      /* with many groups: each row's group */
    uint8_t *numbers; /* with few: each row's group, unless there is only one, and each group's rows */
    Selection members[FEW_GROUPS];
} Membership;

static Selection members_of(const Membership *membership, size_t group, Selection rows, Arena *scratch) {
    return membership->numbers == NULL
               ? rows
               : selection_where_byte(rows, membership->numbers, (uint8_t)group, scratch);
}

/* `numbers` is NULL if there are no keys. */
static void find_members(const RowStore *groups, const uint32_t *numbers, Selection live, Arena *scratch,
                         Membership *membership) {
    *membership = (Membership){.live = live, .members = {live}};
    if (groups->count == 1) {
        return;
    }
    if (groups->count > FEW_GROUPS || live.count < ROWS_WORTH_SPLITTING) {
        membership->rows = row_store_find(groups, numbers, live, scratch).rows;
        return;
    }
    /* Dead rows get a number that no group has, so each group's rows are found in one dense pass. */
    Selection all = selection_all(live.extent);
    membership->numbers = memset(arena_alloc_raw(scratch, all.count), FEW_GROUPS, all.count);
    integer_kernels(LAYOUT_INT32)->resize[LAYOUT_INT8](numbers, live, membership->numbers);
    for (size_t group = 0; group < groups->count; group++) {
        membership->members[group] = members_of(membership, group, all, scratch);
    }
}

static MUST_USE bool update_states(const GroupTable *table, const Computed *computed,
                                   const Membership *membership, const Vector *arguments, Selection rows,
                                   Arena *scratch, Error *error) {
    AggregateCall call = computed_call(computed, table->groups, scratch);
    if (membership->rows != NULL) {
        return computed->methods->update(&call, arguments, &(Groups){.rows = membership->rows}, rows, error);
    }
    for (size_t group = 0; group < table->groups->count; group++) {
        Selection members = rows.count == membership->live.count
                                ? membership->members[group]
                                : members_of(membership, group, rows, scratch);
        Groups one = {.only = row_store_row(table->groups, group)};
        TRY(members.count == 0 || computed->methods->update(&call, arguments, &one, members, error));
    }
    return true;
}

static MUST_USE bool accumulate(const GroupTable *table, size_t index, const Membership *membership,
                                const Vector *inputs, Arena *scratch, Error *error) {
    const Computed *computed = &table->shape->computed.items[index];
    Selection rows = membership->live;
    const Vector *values = computed_arguments(computed, inputs, &rows, scratch);
    if (rows.count == 0) {
        return true;
    }
    if (computed->collector != NULL) {
        TRY(values = collector_keep(table->collected[index], values, rows, scratch, error));
    }
    return update_states(table, computed, membership, values, rows, scratch, error);
}

static MUST_USE bool group_rows(GroupTable *table, const Vector *inputs, Selection live, Arena *scratch,
                                Error *error) {
    const GroupShape *shape = table->shape;
    const uint32_t *numbers = NULL;
    if (shape->key_count > 0) {
        TRY(numbers = key_table_insert(table->keys, inputs, live, scratch, error));
    } else if (table->groups->count == 0) {
        TRY(row_store_append(table->groups, NULL, selection_all(1), scratch, error));
    }
    bool is_tallied = false;
    TRY(table->groups->count <= FEW_GROUPS ||
        tallies_add(table->tallies, numbers, inputs, live, scratch, &is_tallied, error));
    Membership membership = {0};
    for (size_t index = 0; index < shape->computed.count; index++) {
        if (is_tallied && tallies_cover(&shape->computed.items[index])) {
            continue;
        }
        if (membership.live.count == 0) {
            find_members(table->groups, numbers, live, scratch, &membership);
        }
        TRY(accumulate(table, index, &membership, inputs, scratch, error));
    }
    return true;
}

bool group_table_merge(GroupTable *table, const GroupTable *other, const uint32_t *numbers, size_t count,
                       Arena *scratch, Error *error) {
    RowRefs from = row_store_find(other->groups, numbers, selection_all(count), scratch);
    const Vector *keys = rows_read_fields(from, table->shape->key_count, scratch);
    const uint32_t *found = key_table_insert(table->keys, keys, from.live, scratch, error);
    TRY(found);
    RowRefs into = row_store_find(table->groups, found, from.live, scratch);
    for (size_t index = 0; index < table->shape->computed.count; index++) {
        const Computed *computed = &table->shape->computed.items[index];
        AggregateCall call = computed_call(computed, table->groups, scratch);
        TRY(computed->methods->combine(&call, into.rows, from.rows, count, error));
        if (computed->collector != NULL) {
            row_store_describe_too(table->collected[index], other->collected[index]);
        }
    }
    return true;
}

/* Stretches. */

static Bounds leading_keys(const GroupTable *table, const Vector *inputs, Selection live, Arena *scratch) {
    if (!table->shape->leads_with_integer) {
        return no_keys;
    }
    Vector key = vector_decode(&inputs[0], live, scratch);
    return vector_valid_rows(&key, live, scratch).count == 0 ? no_keys : vector_measure(&key, live, scratch);
}

static size_t current_count(const GroupTable *table) {
    return table->groups->count - table->current.first;
}

static void end_stretch(GroupTable *table) {
    if (table->stretches.count == 0) {
        bool has_keys = table->shape->leads_with_integer && table->groups->summaries[0].has_integers;
        table->current.leading_keys = has_keys ? table->groups->summaries[0].bounds : no_keys;
    }
    table->current.end = table->groups->count;
    ARRAY_PUSH(table->arena, &table->stretches, table->current);
    table->current = (Stretch){.first = table->groups->count, .leading_keys = no_keys};
}

/* Starts a stretch if the batch lies beyond every group so far, and the present one is long or the keys have
 * leapt. They do where another worker has had the rows between, whose groups then overlap neither stretch. */
static void follow_leading_keys(GroupTable *table, const Vector *inputs, Selection live, Arena *scratch) {
    if (!table->shape->leads_with_integer || table->groups->count < SHORTEST_FIRST_STRETCH) {
        return;
    }
    Bounds batch = leading_keys(table, inputs, live, scratch);
    Bounds known = table->groups->summaries[0].bounds;
    Bounds current = table->stretches.count == 0 ? known : table->current.leading_keys;
    Int128 gap = batch.minimum - known.maximum;
    bool has_leapt = 4 * gap > current.maximum - current.minimum && gap > batch.maximum - batch.minimum;
    if (batch.minimum <= batch.maximum && gap > 0 && (has_leapt || current_count(table) >= STRETCH_GROUPS)) {
        end_stretch(table);
        key_table_forget(table->keys);
    }
    table->current.leading_keys = bounds_union(table->current.leading_keys, batch);
}

bool group_table_close(GroupTable *table, Error *error) {
    end_stretch(table);
    key_table_drop_index(table->keys);
    return tallies_settle(table->tallies, error) &&
           (table->backlog == NULL || backlog_seal(table->backlog, error));
}

/* Rows that wait. */

void group_table_find_buckets(const GroupTable *table, const Vector *keys, Selection live, uint8_t *buckets,
                              Arena *scratch) {
    const GroupShape *shape = table->shape;
    const uint64_t *hashes = vectors_hash(keys, shape->key_types, shape->key_count, live, scratch);
    const size_t shift = 64 - BUCKET_BITS * (table->depth + 1);
    FOR_EACH_LIVE_ROW(live, row, *buckets++ = (uint8_t)(hashes[row] >> shift));
}

static MUST_USE bool set_aside(GroupTable *table, const Vector *inputs, Selection live, Arena *scratch,
                               Error *error) {
    table->waiting_keys = bounds_union(table->waiting_keys, leading_keys(table, inputs, live, scratch));
    uint8_t buckets[BATCH_ROWS];
    group_table_find_buckets(table, inputs, live, buckets, scratch);
    if (table->scatter != NULL) {
        for (size_t at = 0; at < live.count; at++) {
            buckets[at] /= BUCKETS_PER_PARTITION;
        }
        return scatter_place(table->scatter, inputs, buckets, live, scratch, error);
    }
    if (table->backlog == NULL) {
        table->backlog = backlog_create(table->arena, table->shape->waiting_column_count, table->budget);
    }
    table->deferred_rows += live.count;
    return backlog_add(table->backlog, inputs, buckets, live, scratch, error);
}

/* The rows that start a run of equal keys, of rows that are all live. Only integers are looked at. */
static Selection find_runs(const Vector *keys, size_t key_count, Selection all, Arena *scratch) {
    uint8_t *repeats = memset(arena_alloc_raw(scratch, all.count), true, all.count);
    uint8_t *is_equal = arena_alloc_raw(scratch, all.count);
    uint8_t *both = arena_alloc_raw(scratch, all.count);
    is_equal[0] = false;
    for (const Vector *key = keys; key < keys + key_count; key++) {
        if (key->form != FORM_FLAT || !layout_is_integer(key->layout) || key->validity != NULL) {
            return all;
        }
        integer_kernels(key->layout)
            ->compare(COMPARE_EQUAL, (char *)key->data + layout_bytes(key->layout), key->data,
                      selection_all(all.count - 1), is_equal + 1);
        integer_kernels(LAYOUT_INT8)
            ->arithmetic(ARITHMETIC_MULTIPLY, OPERANDS_FLAT, repeats, is_equal, all, both);
        memcpy(repeats, both, all.count);
    }
    Selection firsts = selection_where_byte(all, repeats, false, scratch);
    return 4 * firsts.count > 3 * all.count ? all : firsts;
}

static MUST_USE bool set_aside_runs(GroupTable *table, const Vector *keys, Selection live, Arena *scratch,
                                    Error *error) {
    size_t key_count = table->shape->key_count;
    Vector *columns = NEW_RAW_ARRAY(scratch, Vector, key_count + 1);
    for (size_t key = 0; key < key_count; key++) {
        columns[key] = vector_compact(&keys[key], live, scratch);
    }
    Selection firsts = find_runs(columns, key_count, selection_all(live.count), scratch);
    Vector *lengths = &columns[key_count];
    if (firsts.rows == NULL) {
        *lengths = vector_constant(type_plain(TYPE_SMALLINT), &(Value){.integer = 1}, scratch);
    } else {
        *lengths = vector_allocate(type_plain(TYPE_SMALLINT), LAYOUT_INT16, live.count, scratch);
        for (size_t at = 0; at < firsts.count; at++) {
            size_t end = at + 1 < firsts.count ? firsts.rows[at + 1] : live.count;
            ((int16_t *)lengths->data)[firsts.rows[at]] = (int16_t)(end - firsts.rows[at]);
        }
    }
    return set_aside(table, columns, firsts, scratch, error);
}

static MUST_USE bool count_runs(GroupTable *table, const Vector *columns, Selection live, Arena *scratch,
                                Error *error) {
    const uint32_t *numbers = key_table_insert(table->keys, columns, live, scratch, error);
    TRY(numbers);
    Groups groups = {.rows = row_store_find(table->groups, numbers, live, scratch).rows,
                     .weights =
                         vector_resize(&columns[table->shape->key_count], LAYOUT_INT64, live, scratch).data};
    FOR_EACH (computed, table->shape->computed) {
        AggregateCall call = computed_call(&computed, table->groups, scratch);
        TRY(computed.methods->update(&call, NULL, &groups, live, error));
    }
    return true;
}

/* Choosing among the three. */

/* Spilling helps only if there is something to divide. A tiny share, as tests set, makes any table spill. */
static bool could_spill(const GroupTable *table, size_t own_bytes) {
    size_t small_bytes = SMALL_TABLE_BYTES + 2 * table->shape->layout->row_bytes * BATCH_ROWS;
    if (table->depth > 0) {
        return own_bytes > small_bytes && table->groups->count > 1 && table->depth < SPILL_DEPTHS;
    }
    size_t share = budget_share_bytes(table->shape->context->budget, own_bytes);
    return table->shape->key_count > 0 &&
           (table->groups->count > BATCH_ROWS || own_bytes > LESSER(small_bytes, 16 * share));
}

/* What is held now stays while the spilled rows are read back, so it gets only half of the share. */
static void review_memory(GroupTable *table) {
    const GroupShape *shape = table->shape;
    size_t own_bytes = budget_used_bytes(table->budget);
    if (own_bytes <= table->reviewed_bytes || table->scatter != NULL) {
        return;
    }
    table->reviewed_bytes = own_bytes;
    size_t held_bytes = budget_used_bytes(table->family_budget);
    if (could_spill(table, own_bytes) &&
        budget_should_spill(shape->context->budget, held_bytes, held_bytes)) {
        key_table_drop_index(table->keys);
        table->scatter = scatter_create(table->arena, shape->context, shape->sink->meter,
                                        shape->waiting_column_count, table->depth);
    }
}

static bool should_defer(const GroupTable *table) {
    /* A group's own rows must come before those that wait. */
    if (table->backlog != NULL && table->shape->sink->prefers_order) {
        return true;
    }
    size_t cached = key_table_is_direct(table->keys) ? CACHED_DIRECT_GROUPS : CACHED_GROUPS;
    return table->has_many_new_keys &&
           current_count(table) >= GREATER(cached, table->rows_seen / ROWS_PER_KEPT_GROUP);
}

static void count_new_keys(GroupTable *table, size_t row_count) {
    table->recent_rows += row_count;
    if (table->recent_rows >= RECENT_ROWS) {
        size_t new_keys = table->groups->count - table->groups_before_recent;
        bool has_long_strings =
            budget_used_bytes(table->groups->heap.budget) > LONG_STRING_BYTES * table->groups->count;
        table->has_many_new_keys = has_long_strings ? 4 * new_keys > 3 * table->recent_rows
                                                    : ROWS_PER_NEW_KEY * new_keys > table->recent_rows;
        table->groups_before_recent = table->groups->count;
        table->recent_rows = 0;
    }
}

bool group_table_add(GroupTable *table, const Vector *inputs, Selection live, Arena *scratch, Error *error) {
    table->rows_seen += live.count;
    if (table->scatter != NULL || should_defer(table)) {
        TRY(table->shape->only_counts_rows ? set_aside_runs(table, inputs, live, scratch, error)
                                           : set_aside(table, inputs, live, scratch, error));
    } else {
        follow_leading_keys(table, inputs, live, scratch);
        TRY(group_rows(table, inputs, live, scratch, error));
        count_new_keys(table, live.count);
    }
    review_memory(table);
    return true;
}

bool group_table_replay(GroupTable *table, const Vector *inputs, Selection live, Arena *scratch,
                        Error *error) {
    if (table->scatter != NULL) {
        return set_aside(table, inputs, live, scratch, error);
    }
    bool has_lengths = table->shape->waiting_column_count > table->shape->input_count;
    TRY(has_lengths ? count_runs(table, inputs, live, scratch, error)
                    : group_rows(table, inputs, live, scratch, error));
    review_memory(table);
    return true;
}
