#include "engine/operators/collector.h"

#include "engine/functions/aggregates/pile.h"
#include "engine/operators/sort_keys.h"

struct Collector {
    const StatementContext *context;
    const Aggregate *function;
    bool is_distinct;
    ExpressionList arguments;
    ExpressionList fields; /* the sort keys first; an argument that is a constant needs none */
    SortKeyList keys;
    const RowLayout *layout;
};

/* Describing. */

bool collector_is_needed(const Expression *aggregate) {
    const Aggregate *function = aggregate->aggregate.function;
    if (function->kind != AGGREGATE_PLAIN) {
        return function->methods->feeding != FEED_AS_THEY_COME;
    }
    return aggregate->aggregate.order_count > 0 || aggregate->aggregate.is_distinct;
}

/* The count of fields if there is none for it. */
static size_t find_field(const Collector *collector, const Expression *expression) {
    size_t field = 0;
    while (field < collector->fields.count && !expression_equal(collector->fields.items[field], expression)) {
        field++;
    }
    return field;
}

/* `order` is NULL for a field that is not a key. */
static void add_field(Collector *collector, const Expression *expression, const AggregateOrder *order,
                      Arena *arena) {
    if (find_field(collector, expression) < collector->fields.count) {
        return;
    }
    ARRAY_PUSH(arena, &collector->fields, expression);
    if (order != NULL) {
        ARRAY_PUSH(arena, &collector->keys,
                   (SortKey){.is_descending = order->is_descending, .nulls_first = order->nulls_first});
    }
}

Collector *collector_create(Arena *arena, const Expression *aggregate, ExpressionList arguments,
                            const StatementContext *context) {
    const Aggregate *function = aggregate->aggregate.function;
    Collector *collector = NEW(arena, Collector);
    *collector = (Collector){.context = context,
                             .function = function,
                             .is_distinct = aggregate->aggregate.is_distinct ||
                                            function->methods->feeding == FEED_DISTINCT,
                             .arguments = arguments};
    ExpressionList keys = aggregate_order_keys(aggregate);
    for (size_t index = 0; index < keys.count; index++) {
        add_field(collector, keys.items[index], &aggregate->aggregate.order[index], arena);
    }
    FOR_EACH (argument, arguments) {
        if (argument->kind != EXPRESSION_CONSTANT || collector->fields.count == 0) {
            add_field(collector, argument, collector->is_distinct ? &(AggregateOrder){0} : NULL, arena);
        }
    }
    collector->layout =
        row_layout_create(arena, expression_types(arena, collector->fields), collector->fields.count, 0);
    return collector;
}

ExpressionList collector_fields(const Collector *collector) {
    return collector->fields;
}

/* Collecting. */

RowStore *collector_create_store(const Collector *collector, Arena *arena, Budget *budget) {
    return row_store_create(arena, collector->layout, budget);
}

Vector *collector_keep(RowStore *store, const Vector *fields, Selection live, Arena *scratch, Error *error) {
    size_t number = store->count;
    TRY(row_store_append(store, fields, live, scratch, error));
    Vector *addresses = NEW(scratch, Vector);
    *addresses = vector_allocate(type_plain(TYPE_BIGINT), LAYOUT_INT64, live.extent, scratch);
    FOR_EACH_LIVE_ROW(live, row, ((char **)addresses->data)[row] = row_store_row(store, number++));
    return addresses;
}

static bool add_addresses(const AggregateCall *call, const Vector *argument, const Groups *groups,
                          Selection live, Error *error) {
    char *const *addresses = argument->data;
    FOR_EACH_LIVE_ROW(
        live, row,
        TRY(pile_append(group_state(call, groups, row), &addresses[row], sizeof(char *), call->heap, error)));
    return true;
}

const AggregateMethods collector_methods = {
    .state_bytes = sizeof(Pile), .update = add_addresses, .combine = piles_combine};

/* Finishing. */

typedef struct Finishing {
    const Collector *collector;
    const RowStore *store;
    AggregateCall call; /* of the real aggregate */
    Arena *arena;       /* until it has been fed */
    size_t *starts;     /* where each group's entries start, and the last one's end */
    SortCoding coding;
    SortEntry *entries;
    /* The batch being put together. */
    char *rows[BATCH_ROWS];
    char *states[BATCH_ROWS];
    size_t count;
} Finishing;

static RowRefs take_batch(Finishing *finishing) {
    RowRefs refs = {
        .store = finishing->store, .rows = finishing->rows, .live = selection_all(finishing->count)};
    finishing->count = 0;
    arena_reset(finishing->call.scratch);
    return refs;
}

static MUST_USE bool encode_keys(Finishing *finishing, char *const *groups, size_t count, size_t offset,
                                 Error *error) {
    const Collector *collector = finishing->collector;
    Heap heap = {.budget = collector->context->budget, .owner = finishing->arena};
    size_t done = 0;
    for (size_t group = 0; group < count; group++) {
        const Pile *pile = (const Pile *)(groups[group] + offset);
        for (size_t at = 0; at < pile->length / sizeof(char *); at++) {
            finishing->rows[finishing->count++] = ((char *const *)pile->bytes)[at];
            if (finishing->count == BATCH_ROWS || done + finishing->count == finishing->starts[count]) {
                RowRefs refs = take_batch(finishing);
                TRY(cancel_check(collector->context->cancel, error) &&
                    sort_keys_encode(&finishing->coding, refs, &heap, finishing->call.scratch,
                                     finishing->entries + done, error));
                done += refs.live.count;
            }
        }
    }
    return true;
}

static MUST_USE bool feed_batch(Finishing *finishing, Error *error) {
    const Collector *collector = finishing->collector;
    Arena *scratch = finishing->call.scratch;
    RowRefs refs = take_batch(finishing);
    TRY(cancel_check(collector->context->cancel, error));
    Vector *arguments = NEW_RAW_ARRAY(scratch, Vector, collector->arguments.count);
    for (size_t index = 0; index < collector->arguments.count; index++) {
        const Expression *argument = collector->arguments.items[index];
        arguments[index] = argument->kind == EXPRESSION_CONSTANT
                               ? vector_constant(argument->type, &argument->value, scratch)
                               : rows_read(refs, find_field(collector, argument), scratch);
    }
    Selection live = aggregate_prepare(arguments, collector->arguments.count,
                                       !collector->function->signature.accepts_nulls, refs.live, scratch);
    Groups groups = {.rows = finishing->states};
    if (finishing->states[0] == finishing->states[refs.live.count - 1]) {
        groups = (Groups){.only = finishing->states[0]};
    }
    return live.count == 0 ||
           collector->function->methods->update(&finishing->call, arguments, &groups, live, error);
}

static MUST_USE bool feed_group(Finishing *finishing, const SortEntry *entries, size_t count, char *state,
                                Error *error) {
    for (size_t at = 0; at < count; at++) {
        if (at > 0 && finishing->collector->is_distinct &&
            sort_entry_mark(&finishing->coding, entries[at - 1], entries[at]) == MARK_EQUAL) {
            continue;
        }
        finishing->rows[finishing->count] = sort_entry_row(&finishing->coding, entries[at]);
        finishing->states[finishing->count++] = state;
        TRY(finishing->count < BATCH_ROWS || feed_batch(finishing, error));
    }
    return true;
}

static MUST_USE bool feed_groups(Finishing *finishing, char *const *groups, size_t count, size_t offset,
                                 char *const *states, Error *error) {
    size_t *starts = finishing->starts = NEW_ARRAY(finishing->arena, size_t, count + 1);
    size_t largest = 0;
    for (size_t group = 0; group < count; group++) {
        size_t row_count = ((const Pile *)(groups[group] + offset))->length / sizeof(char *);
        starts[group + 1] = starts[group] + row_count;
        largest = GREATER(largest, row_count);
    }
    TRY(finishing->entries = budget_alloc(finishing->collector->context->budget, finishing->arena,
                                          (starts[count] + largest + 1) * sizeof(SortEntry), error));
    TRY(encode_keys(finishing, groups, count, offset, error));
    for (size_t group = 0; group < count; group++) {
        SortEntry *entries = finishing->entries + starts[group];
        size_t row_count = starts[group + 1] - starts[group];
        TRY(sort_entries(&finishing->coding, entries, finishing->entries + starts[count], row_count,
                         finishing->collector->context->cancel, error));
        TRY(feed_group(finishing, entries, row_count, states[group], error));
    }
    return finishing->count == 0 || feed_batch(finishing, error);
}

bool collector_finish(const Collector *collector, const RowStore *store, const AggregateCall *call,
                      char *const *groups, size_t count, Vector *result, Error *error) {
    const AggregateMethods *methods = collector->function->methods;
    char **states = NEW_RAW_ARRAY(call->scratch, char *, count);
    for (size_t group = 0; group < count; group++) {
        states[group] = arena_alloc(call->scratch, methods->state_bytes);
    }
    Heap heap = {.budget = collector->context->budget, .owner = call->scratch};
    AggregateCall own = *call;
    own.offset = 0;
    own.heap = &heap;

    Arena *arena = arena_create();
    Finishing *finishing = NEW(arena, Finishing);
    finishing->collector = collector;
    finishing->store = store;
    finishing->arena = arena;
    finishing->coding = sort_coding_create(arena, store, collector->keys, 0);
    finishing->call = own;
    finishing->call.scratch = arena_create_child(arena);
    bool succeeded = feed_groups(finishing, groups, count, call->offset, states, error);
    arena_destroy(arena);
    return succeeded && methods->finish(&own, states, count, result, error);
}
