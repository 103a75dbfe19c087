#include "engine/operators/top_bound.h"

#include <pthread.h>

#include "base/thread.h"
#include "engine/vector/compare.h"

struct TopBound {
    SortKey key;
    Type type;
    _Atomic uint64_t version; /* 0 until there is a value */
    pthread_mutex_t mutex;    /* over the value */
    Arena *arena;
    Value value;
};

TopBound *top_bound_create(Arena *arena, SortKey key, Type type) {
    TopBound *bound = NEW(arena, TopBound);
    *bound = (TopBound){.key = key, .type = type, .mutex = BRIEF_MUTEX, .arena = arena_create_child(arena)};
    return bound;
}

int top_bound_order(const TopBound *bound, const Value *left, const Value *right, Arena *scratch) {
    if (left == NULL || right == NULL) {
        return (left != NULL) - (right != NULL);
    }
    if (left->is_null || right->is_null) {
        return bound->key.nulls_first ? right->is_null - left->is_null : left->is_null - right->is_null;
    }
    return bound->key.is_descending ? value_compare(bound->type.id, right, left, scratch)
                                    : value_compare(bound->type.id, left, right, scratch);
}

void top_bound_tighten(TopBound *bound, const Vector *value, Arena *scratch) {
    Value offered = vector_get(value, 0, scratch);
    pthread_mutex_lock(&bound->mutex);
    if (bound->version == 0 || top_bound_order(bound, &offered, &bound->value, scratch) < 0) {
        arena_reset(bound->arena);
        bound->value = value_copy(bound->type.id, &offered, bound->arena);
        bound->version++;
    }
    pthread_mutex_unlock(&bound->mutex);
}

const Value *top_bound_best_of(const TopBound *bound, const ColumnRange *range, Arena *arena) {
    Value best = value_null();
    if (!range->has_only_nulls && (range->has_no_nulls || !bound->key.nulls_first)) {
        TRY(bound->key.is_descending ? range->has_maximum : range->has_minimum);
        best =
            value_copy(bound->type.id, bound->key.is_descending ? &range->maximum : &range->minimum, arena);
    }
    return arena_copy(arena, &best, sizeof best);
}

bool top_bound_admits(TopBound *bound, const Value *value, Arena *scratch) {
    pthread_mutex_lock(&bound->mutex);
    bool admits = bound->version == 0 || top_bound_order(bound, value, &bound->value, scratch) <= 0;
    pthread_mutex_unlock(&bound->mutex);
    return admits;
}

Selection rows_up_to(SortKey key, const Vector *values, const Vector *bar, Selection live, Arena *scratch) {
    if (vector_is_null(bar, 0)) {
        return key.nulls_first ? vector_null_rows(values, live, scratch) : live;
    }
    Vector is_after =
        vector_compare(key.is_descending ? COMPARE_LESS : COMPARE_GREATER, values, bar, live, scratch);
    if (key.nulls_first && is_after.validity != NULL) {
        return selection_without(live, vector_rows_where(&is_after, true, live, scratch), scratch);
    }
    return vector_rows_where(&is_after, false, live, scratch);
}

typedef struct BoundFilter {
    Operator base;
    TopBound *bound;
    ColumnId column;
} BoundFilter;

/* One task's copy of the bound. */
typedef struct KnownBound {
    uint64_t version;
    Arena *arena;
    Vector bar;
} KnownBound;

static void *create_known_bound(Operator *self, Arena *arena) {
    KnownBound *known = NEW(arena, KnownBound);
    known->arena = arena_create_child(arena);
    return known;
}

static Step drop_rows_beyond(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    const BoundFilter *filter = CONTAINER_OF(self, BoundFilter, base);
    TopBound *bound = filter->bound;
    KnownBound *known = state;
    if (known->version != bound->version) {
        arena_reset(known->arena);
        pthread_mutex_lock(&bound->mutex);
        Value value = value_copy(bound->type.id, &bound->value, known->arena);
        known->version = bound->version;
        pthread_mutex_unlock(&bound->mutex);
        known->bar = vector_constant(bound->type, &value, known->arena);
    }
    if (known->version > 0) {
        const Vector *values = batch_get(input, filter->column, error);
        TRY(values);
        input->live = rows_up_to(bound->key, values, &known->bar, input->live, input->scratch);
    }
    *output = input;
    return STEP_DONE;
}

Operator *top_bound_operator(Workshop workshop, TopBound *bound, ColumnId column) {
    static const OperatorMethods methods = {.create_state = create_known_bound, .run = drop_rows_beyond};
    BoundFilter *filter = NEW(workshop.query->arena, BoundFilter);
    *filter = (BoundFilter){.base.methods = &methods, .bound = bound, .column = column};
    return &filter->base;
}
