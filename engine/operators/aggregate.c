/* GROUP BY. Each worker groups its rows in a table of its own. When that outgrows the cache, the
 * worker deals its groups out to partitions by hash and starts again. Afterwards each reader takes one
 * partition at a time, merges what the workers put there, and hands on the result; a partition is
 * small enough to stay in the cache from merging to output. */
#include "engine/execution/evaluate.h"
#include "engine/operators/group_table.h"
#include "engine/operators/operators.h"
#include "engine/vector/kernels.h"

enum {
    LOCAL_GROUP_LIMIT = 1 << 17,
    /* The limit for a table whose older groups get no more rows. */
    PASSING_GROUP_LIMIT = 1 << 14,
    /* Fewer groups than this in all are merged by one reader, without partitions. */
    GROUPS_WORTH_PARTITIONING = 1 << 14,
    /* Up to this many groups, a batch is split by group and each part added up in registers. */
    FEW_GROUPS = 8,
    ROWS_WORTH_SPLITTING = 256,
};

typedef struct Grouping {
    Sink sink;
    Inlet inlet;
    Source source;
    ExpressionList keys;
    GroupShape shape;

    bool is_partitioned;
    atomic_size_t next_partition;
} Grouping;

/* What one worker keeps for one aggregate. */
typedef struct Feeder {
    Evaluator **arguments;
    Evaluator *filter;
    RowStore *collected;
} Feeder;

typedef struct Local {
    GroupTable *groups;
    Evaluator **keys;
    Feeder *feeders;
} Local;

/* Consuming rows. */

static void *create_local(Sink *sink, Arena *arena) {
    const Grouping *grouping = CONTAINER_OF(sink, Grouping, sink);
    Local *local = NEW(arena, Local);
    local->groups = group_table_create(arena, &grouping->shape);
    local->keys = evaluators_create(arena, grouping->keys, grouping->shape.context);
    local->feeders = NEW_ARRAY(arena, Feeder, grouping->shape.computed.count);
    for (size_t index = 0; index < grouping->shape.computed.count; index++) {
        const Computed *computed = &grouping->shape.computed.items[index];
        Feeder *feeder = &local->feeders[index];
        feeder->arguments = evaluators_create(arena, computed->arguments, grouping->shape.context);
        if (computed->filter != NULL) {
            feeder->filter = evaluator_create(arena, computed->filter, grouping->shape.context);
        }
        if (computed->collector != NULL) {
            feeder->collected = collector_create_store(computed->collector, arena);
        }
    }
    return local;
}

/* Which group each live row of a batch is in, in one of two ways. */
typedef struct Membership {
    RowStore *store;
    const uint32_t *found; /* each row's group number, if there are keys */
    char **rows;           /* with many groups: each row's group */
    uint8_t *numbers;      /* with few: each row's group, unless there is only one, and each group's rows */
    Selection members[FEW_GROUPS];
} Membership;

static Selection members_of(const Membership *membership, size_t group, Selection rows, Arena *scratch) {
    return membership->numbers == NULL
               ? rows
               : selection_where_byte(rows, membership->numbers, (uint8_t)group, scratch);
}

static MUST_USE bool find_groups(const Grouping *grouping, Local *local, Batch *batch, Membership *membership,
                                 Error *error) {
    RowStore *store = key_table_rows(local->groups->table);
    *membership = (Membership){.store = store, .members = {batch->live}};
    if (grouping->keys.count == 0) {
        return store->count == 1 || row_store_append(store, NULL, selection_all(1), batch->scratch, error);
    }
    const Vector *keys = evaluators_compute(local->keys, grouping->keys.count, batch, error);
    TRY(keys);
    const uint32_t *numbers =
        key_table_insert(local->groups->table, keys, batch->live, batch->scratch, error);
    TRY(membership->found = numbers);
    if (store->count > FEW_GROUPS || batch->live.count < ROWS_WORTH_SPLITTING) {
        membership->rows = row_store_find(store, numbers, batch->live, batch->scratch).rows;
        return true;
    }
    /* Dead rows get a number that no group has, so each group's rows are found in one dense pass. */
    Selection all = selection_all(batch->live.extent);
    membership->numbers = memset(arena_alloc_raw(batch->scratch, all.count), FEW_GROUPS, all.count);
    integer_kernels(LAYOUT_INT32)->resize[LAYOUT_INT8](numbers, batch->live, membership->numbers);
    for (size_t group = 0; group < store->count; group++) {
        membership->members[group] = members_of(membership, group, all, batch->scratch);
    }
    return true;
}

static MUST_USE bool update_states(const Computed *computed, const Membership *membership,
                                   const Vector *arguments, Selection rows, Batch *batch, Error *error) {
    AggregateCall call = computed_call(computed, membership->store, batch->scratch);
    if (membership->rows != NULL) {
        return computed->methods->update(&call, arguments, &(Groups){.rows = membership->rows}, rows, error);
    }
    for (size_t group = 0; group < membership->store->count; group++) {
        Selection members = rows.count == batch->live.count
                                ? membership->members[group]
                                : members_of(membership, group, rows, batch->scratch);
        Groups one = {.only = row_store_row(membership->store, group)};
        TRY(members.count == 0 || computed->methods->update(&call, arguments, &one, members, error));
    }
    return true;
}

static MUST_USE bool accumulate(const Computed *computed, const Feeder *feeder, const Membership *membership,
                                Batch *batch, Error *error) {
    Selection rows = batch->live;
    TRY(feeder->filter == NULL || evaluator_select(feeder->filter, batch, &rows, error));
    Vector *values = NEW_RAW_ARRAY(batch->scratch, Vector, computed->arguments.count);
    for (size_t index = 0; index < computed->arguments.count; index++) {
        TRY(evaluator_compute_rows(feeder->arguments[index], batch, rows, &values[index], error));
    }
    rows = aggregate_prepare(values, computed->arguments.count, computed->skips_nulls, rows, batch->scratch);
    if (rows.count == 0) {
        return true;
    }
    if (feeder->collected != NULL) {
        TRY(values = collector_keep(feeder->collected, values, rows, batch->scratch, error));
    }
    return update_states(computed, membership, values, rows, batch, error);
}

/* Keys that come in runs, or are nearly all different, never return to an old group, so keeping those
 * would only push the table out of the cache. */
static bool should_deal_out(const Local *local, const Membership *membership, Selection live) {
    size_t count = membership->store->count;
    if (count < PASSING_GROUP_LIMIT) {
        return false;
    }
    Int128 oldest_used = integer_kernels(LAYOUT_INT32)->measure(membership->found, live).minimum;
    return oldest_used > count / 2 ||
           (count >= LOCAL_GROUP_LIMIT && !key_table_is_direct(local->groups->table));
}

static Flow consume(Sink *sink, void *own, Batch *batch, Error *error) {
    const Grouping *grouping = CONTAINER_OF(sink, Grouping, sink);
    Local *local = own;
    Membership membership;
    TRY(find_groups(grouping, local, batch, &membership, error));
    for (size_t index = 0; index < grouping->shape.computed.count; index++) {
        TRY(accumulate(&grouping->shape.computed.items[index], &local->feeders[index], &membership, batch,
                       error));
    }
    TRY(!should_deal_out(local, &membership, batch->live) || group_table_deal_out(local->groups, error));
    return FLOW_MORE;
}

/* Finishing: if the groups are many, each worker's last ones are dealt out too. */

static MUST_USE bool hand_over_collected(const Grouping *grouping, const Local *local, Error *error) {
    for (size_t index = 0; index < grouping->shape.computed.count; index++) {
        Collector *collector = grouping->shape.computed.items[index].collector;
        TRY(collector == NULL || collector_admit(collector, local->feeders[index].collected, error));
    }
    return true;
}

static bool plan_phase(Sink *sink, size_t phase, size_t *job_count, Error *error) {
    Grouping *grouping = CONTAINER_OF(sink, Grouping, sink);
    if (phase > 0) {
        return true;
    }
    size_t group_count = 0;
    size_t table_count = 0;
    for (size_t worker = 0; worker < sink->local_count; worker++) {
        Local *local = sink->locals[worker];
        if (local != NULL) {
            grouping->is_partitioned |= local->groups->partitions != NULL;
            group_count += key_table_rows(local->groups->table)->count;
            table_count++;
            TRY(hand_over_collected(grouping, local, error));
        }
    }
    grouping->is_partitioned |= table_count > 1 && group_count >= GROUPS_WORTH_PARTITIONING;
    *job_count = grouping->is_partitioned ? sink->local_count : 0;
    return true;
}

static bool run_job(Sink *sink, size_t phase, size_t job, Arena *scratch, Error *error) {
    const Local *local = sink->locals[job];
    return local == NULL || group_table_deal_out(local->groups, error);
}

/* Merging and reading. */

typedef struct Reader {
    Arena *arena; /* holds the current partition */
    RowStore *groups;
    size_t next_page;
} Reader;

static void *create_reader(Source *source, Arena *arena, Waker waker) {
    Reader *reader = NEW(arena, Reader);
    reader->arena = arena_create_child(arena);
    return reader;
}

static MUST_USE RowStore *merge_partition(const Grouping *grouping, size_t partition, Arena *arena,
                                          Error *error) {
    RowStore **parts = NEW_ARRAY(arena, RowStore *, grouping->sink.local_count);
    size_t count = 0;
    for (size_t worker = 0; worker < grouping->sink.local_count; worker++) {
        const Local *local = grouping->sink.locals[worker];
        if (local != NULL) {
            const GroupTable *groups = local->groups;
            parts[count++] =
                grouping->is_partitioned ? groups->partitions[partition].rows : key_table_rows(groups->table);
        }
    }
    if (count == 1 && !grouping->is_partitioned) {
        return parts[0];
    }
    RowStore *merged = groups_merge(&grouping->shape, parts, count, arena, error);
    TRY(merged);
    bool needs_row_for_no_input = grouping->keys.count == 0 && merged->count == 0;
    TRY(!needs_row_for_no_input || row_store_append(merged, NULL, selection_all(1), arena, error));
    return merged;
}

typedef struct OfferedResult {
    const Computed *computed;
    const RowRefs *groups;
} OfferedResult;

/* Lazy, since a HAVING or a LIMIT often leaves few of the groups. */
static bool load_result(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    const OfferedResult *offered = context;
    AggregateCall call = computed_call(offered->computed, (RowStore *)offered->groups->store, scratch);
    const Collector *collector = offered->computed->collector;
    if (collector != NULL) {
        return collector_finish(collector, &call, offered->groups->rows, live.extent, vector, error);
    }
    return offered->computed->methods->finish(&call, offered->groups->rows, live.extent, vector, error);
}

static Poll next_groups(Source *source, void *own, Batch *batch, Error *error) {
    Grouping *grouping = CONTAINER_OF(source, Grouping, source);
    Reader *reader = own;
    while (reader->groups == NULL || reader->next_page == row_store_page_count(reader->groups)) {
        size_t partition = atomic_fetch_add(&grouping->next_partition, 1);
        if (partition >= source->reader_limit) {
            return POLL_END;
        }
        arena_reset(reader->arena);
        reader->next_page = 0;
        TRY(reader->groups = merge_partition(grouping, partition, reader->arena, error));
    }
    RowRefs *groups = NEW(batch->scratch, RowRefs);
    *groups = row_store_page(reader->groups, reader->next_page++, batch->scratch);
    batch->live = groups->live;
    for (size_t key = 0; key < grouping->keys.count; key++) {
        rows_offer(groups, key, batch, key);
    }
    for (size_t index = 0; index < grouping->shape.computed.count; index++) {
        OfferedResult *offered = NEW(batch->scratch, OfferedResult);
        *offered = (OfferedResult){.computed = &grouping->shape.computed.items[index], .groups = groups};
        batch_set_lazy(batch, grouping->keys.count + index, load_result, offered);
    }
    return POLL_ROWS;
}

static Source *open_groups(Inlet *inlet, Arena *arena, Error *error) {
    static const SourceMethods methods = {.create_reader = create_reader, .next = next_groups};
    Grouping *grouping = CONTAINER_OF(inlet, Grouping, inlet);
    grouping->source =
        (Source){.methods = &methods, .reader_limit = grouping->is_partitioned ? PARTITION_COUNT : 1};
    return &grouping->source;
}

static Computed describe(Workshop workshop, const Expression *aggregate, size_t offset) {
    Arena *arena = workshop.query->arena;
    const Aggregate *function = aggregate->aggregate.function;
    Computed computed = {.methods = function->methods,
                         .skips_nulls = !function->signature.accepts_nulls,
                         .filter = aggregate_filter(aggregate),
                         .call = {.environment = &workshop.context->environment,
                                  .result_type = aggregate->type,
                                  .variant = function->variant,
                                  .offset = offset}};
    ExpressionList own = aggregate_arguments(aggregate);
    ExpressionList keys = aggregate_order_keys(aggregate);
    ARRAY_EXTEND(arena, &computed.arguments, own);
    if (function->kind != AGGREGATE_PLAIN) {
        ARRAY_EXTEND(arena, &computed.arguments, keys);
        computed.call.key_count = keys.count;
        computed.call.key_types = expression_types(arena, keys);
        computed.call.order = aggregate->aggregate.order;
    }
    if (computed.arguments.count > 0) {
        computed.call.argument_type = computed.arguments.items[0]->type;
    }
    if (collector_is_needed(aggregate)) {
        computed.collector = collector_create(arena, aggregate, computed.arguments, workshop.context);
        computed.methods = &collector_methods;
        computed.arguments = collector_fields(computed.collector);
        computed.skips_nulls = false;
    }
    return computed;
}

Breaker aggregate_breaker(Workshop workshop, const AggregatePlan *plan) {
    static const SinkMethods methods = {
        .create_local = create_local, .consume = consume, .plan_phase = plan_phase, .run_job = run_job};
    Arena *arena = workshop.query->arena;
    Grouping *grouping = NEW(arena, Grouping);
    grouping->sink.methods = &methods;
    grouping->inlet.open = open_groups;
    grouping->shape.context = workshop.context;
    FOR_EACH (key, plan->keys) {
        ARRAY_PUSH(arena, &grouping->keys, key.expression);
        ARRAY_PUSH(arena, &grouping->inlet.columns, key.column);
    }
    grouping->shape.key_types = query_column_types(workshop.query, grouping->inlet.columns);

    size_t state_bytes = 0;
    FOR_EACH (aggregate, plan->aggregates) {
        Computed computed = describe(workshop, aggregate.expression, state_bytes);
        ARRAY_PUSH(arena, &grouping->shape.computed, computed);
        ARRAY_PUSH(arena, &grouping->inlet.columns, aggregate.column);
        state_bytes += round_up(computed.methods->state_bytes, 8);
    }
    grouping->shape.layout =
        row_layout_create(arena, grouping->shape.key_types, grouping->keys.count, state_bytes);
    for (size_t index = 0; index < grouping->shape.computed.count; index++) {
        grouping->shape.computed.items[index].call.offset += grouping->shape.layout->extra_offset;
    }
    return (Breaker){.sink = &grouping->sink, .inlet = &grouping->inlet};
}
