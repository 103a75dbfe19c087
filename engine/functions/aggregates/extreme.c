/* min and max. Each function here is written once, with a `direction` of -1 for min and 1 for max. */
#include <math.h>

#include "engine/functions/aggregates/methods.h"
#include "engine/types/numeric.h"
#include "engine/vector/keep.h"
#include "engine/vector/kernels.h"
#include "engine/vector/prefetch.h"

typedef struct IntegerExtreme {
    int64_t best;
    bool has_value;
} IntegerExtreme;

static ALWAYS_INLINE void offer_integer(IntegerExtreme *state, int64_t number, int direction) {
    int64_t best = state->has_value ? state->best : number;
    state->best = direction > 0 ? GREATER(best, number) : LESSER(best, number);
    state->has_value = true;
}

static Int128 best_in_batch(const Vector *argument, Selection live, int direction) {
    Bounds bounds = integer_kernels(argument->layout)->measure(argument->data, live);
    return direction > 0 ? bounds.maximum : bounds.minimum;
}

static ALWAYS_INLINE bool update_integer(const AggregateCall *call, const Vector *argument,
                                         const Groups *groups, Selection live, int direction, Error *error) {
    if (groups->only != NULL) {
        offer_integer(group_state(call, groups, 0), (int64_t)best_in_batch(argument, live, direction),
                      direction);
        return true;
    }
    const int64_t *numbers = vector_resize(argument, LAYOUT_INT64, live, call->scratch).data;
    char *const *rows = groups->rows;
    const size_t offset = call->offset;
    FOR_EACH_LIVE_ROW(live, row,
                      offer_integer((IntegerExtreme *)(rows[row] + offset), numbers[row], direction));
    return true;
}

static ALWAYS_INLINE bool combine_integer(const AggregateCall *call, char *const *into, char *const *from,
                                          size_t count, int direction, Error *error) {
    for (size_t at = 0; at < count; at++) {
        const IntegerExtreme *other = (const IntegerExtreme *)(from[at] + call->offset);
        if (other->has_value) {
            offer_integer((IntegerExtreme *)(into[at] + call->offset), other->best, direction);
        }
    }
    return true;
}

static bool finish_integer(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                           Error *error) {
    Vector bests = vector_allocate(call->result_type, LAYOUT_INT64, count, call->scratch);
    for (size_t at = 0; at < count; at++) {
        const IntegerExtreme *state = (const IntegerExtreme *)(rows[at] + call->offset);
        ((int64_t *)bests.data)[at] = state->best;
        if (!state->has_value) {
            vector_set_null(&bests, at, call->scratch);
        }
    }
    *result = vector_narrow(&bests, selection_all(count), call->scratch);
    return true;
}

/* A value as a vector stores it: a numeric is scaled if it has a scale here, and general otherwise. */
typedef struct ValueExtreme {
    KeptString best; /* only `view` is used by values that are not strings, as 16 plain bytes */
    int32_t scale;
    bool has_value;
} ValueExtreme;

typedef struct Candidate {
    Value value;
    int32_t scale;
} Candidate;

static Candidate candidate_of(const ValueExtreme *state) {
    return (Candidate){.value = value_string(state->best.view), .scale = state->scale};
}

static Value general_value(const Candidate *candidate, Arena *scratch) {
    return candidate->scale == UNKNOWN_SCALE
               ? candidate->value
               : value_string(numeric_from_scaled(candidate->value.integer, candidate->scale, scratch));
}

static inline int compare_candidates(const AggregateCall *call, const Candidate *left,
                                     const Candidate *right) {
    TypeId type = call->result_type.id;
    if (left->scale != UNKNOWN_SCALE && left->scale == right->scale) {
        return (left->value.integer > right->value.integer) - (left->value.integer < right->value.integer);
    }
    if (type == TYPE_TEXT) {
        return string_compare(&left->value.string, &right->value.string);
    }
    if (type == TYPE_DOUBLE || type == TYPE_REAL) {
        return double_compare(left->value.real, right->value.real);
    }
    Value first = general_value(left, call->scratch);
    Value second = general_value(right, call->scratch);
    return value_compare(type, &first, &second, call->scratch);
}

static inline MUST_USE bool offer_value(const AggregateCall *call, ValueExtreme *state,
                                        const Candidate *candidate, int direction, Error *error) {
    if (state->has_value) {
        Candidate held = candidate_of(state);
        int order = compare_candidates(call, candidate, &held) * direction;
        /* Of two equal values PostgreSQL keeps the later, which shows in 1.0 and 1.00; strings keep the
         * first. */
        if (order < 0 || (order == 0 && type_info(call->result_type.id)->category == 'S')) {
            return true;
        }
    }
    state->has_value = true;
    state->scale = candidate->scale;
    if (candidate->scale == UNKNOWN_SCALE && type_info(call->result_type.id)->layout == LAYOUT_STRING) {
        return kept_string_set(&state->best, candidate->value.string, call->heap, error);
    }
    state->best.view = candidate->value.string;
    return true;
}

/* The quick test that most rows end at: whether a value is surely no better than the one held. `layout` is
 * that of the values, and strings are texts. */
static ALWAYS_INLINE bool surely_loses(const ValueExtreme *state, const void *value, Layout layout,
                                       int32_t scale, int direction) {
    const StringView *best = &state->best.view;
    if (!state->has_value || state->scale != scale) {
        return false;
    }
    if (layout == LAYOUT_STRING) {
        return string_compare(value, best) * direction <= 0;
    }
    Value held = value_string(*best);
    if (layout == LAYOUT_DOUBLE) {
        double number = *(const double *)value;
        return (direction > 0 ? number <= held.real : number >= held.real) &&
               !(number == 0 && held.real == 0 && signbit(number) != signbit(held.real));
    }
    return direction > 0 ? *(const Int128 *)value <= held.integer : *(const Int128 *)value >= held.integer;
}

static ALWAYS_INLINE bool offer_rows(const AggregateCall *call, const Vector *values, const Groups *groups,
                                     Selection live, Layout layout, bool has_quick_test, int direction,
                                     Error *error) {
    const int32_t scale = vector_is_scaled(values) ? values->type.scale : UNKNOWN_SCALE;
    const size_t size = layout_bytes(layout);
    for (size_t at = 0; at < live.count; at++) {
        if (layout == LAYOUT_STRING) {
            strings_prefetch_ahead(values->data, live, at);
        }
        size_t row = selection_row(live, at);
        const char *value = (const char *)values->data + row * size;
        ValueExtreme *state = group_state(call, groups, row);
        if (!has_quick_test || UNLIKELY(!surely_loses(state, value, layout, scale, direction))) {
            Candidate candidate = {.scale = scale};
            value_move(&candidate.value, value, size);
            TRY(offer_value(call, state, &candidate, direction, error));
        }
    }
    return true;
}

static ALWAYS_INLINE bool update_value(const AggregateCall *call, const Vector *argument,
                                       const Groups *groups, Selection live, int direction, Error *error) {
    if (vector_is_scaled(argument) && groups->only != NULL) {
        Candidate best = {.value.integer = best_in_batch(argument, live, direction),
                          .scale = argument->type.scale};
        return offer_value(call, group_state(call, groups, 0), &best, direction, error);
    }
    if (vector_is_scaled(argument)) {
        Vector wide = vector_resize(argument, LAYOUT_INT128, live, call->scratch);
        return offer_rows(call, &wide, groups, live, LAYOUT_INT128, true, direction, error);
    }
    if (argument->layout == LAYOUT_DOUBLE) {
        return offer_rows(call, argument, groups, live, LAYOUT_DOUBLE, true, direction, error);
    }
    if (call->result_type.id == TYPE_TEXT) {
        return offer_rows(call, argument, groups, live, LAYOUT_STRING, true, direction, error);
    }
    return offer_rows(call, argument, groups, live, argument->layout, false, direction, error);
}

static MUST_USE bool combine_value(const AggregateCall *call, char *const *into, char *const *from,
                                   size_t count, int direction, Error *error) {
    for (size_t at = 0; at < count; at++) {
        const ValueExtreme *other = (const ValueExtreme *)(from[at] + call->offset);
        Candidate candidate = candidate_of(other);
        TRY(!other->has_value ||
            offer_value(call, (ValueExtreme *)(into[at] + call->offset), &candidate, direction, error));
    }
    return true;
}

static bool finish_value(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                         Error *error) {
    Type type = call->result_type;
    bool stays_scaled = type.id == TYPE_NUMERIC && type.scale != UNKNOWN_SCALE;
    for (size_t at = 0; at < count && stays_scaled; at++) {
        const ValueExtreme *state = (const ValueExtreme *)(rows[at] + call->offset);
        stays_scaled = !state->has_value || state->scale == type.scale;
    }
    Vector bests = vector_allocate(type, stays_scaled ? LAYOUT_INT128 : type_info(type.id)->layout, count,
                                   call->scratch);
    for (size_t at = 0; at < count; at++) {
        const ValueExtreme *state = (const ValueExtreme *)(rows[at] + call->offset);
        Candidate best = candidate_of(state);
        Value value = !state->has_value ? value_null()
                      : stays_scaled    ? best.value
                                        : general_value(&best, call->scratch);
        vector_set(&bests, at, &value, call->scratch);
    }
    *result = vector_narrow(&bests, selection_all(count), call->scratch);
    return true;
}

#define DEFINE_EXTREME(family, State, name, direction)                                                     \
    static bool update_##family##_##name(const AggregateCall *call, const Vector *argument,                \
                                         const Groups *groups, Selection live, Error *error) {             \
        return update_##family(call, argument, groups, live, direction, error);                            \
    }                                                                                                      \
    static bool combine_##family##_##name(const AggregateCall *call, char *const *into, char *const *from, \
                                          size_t count, Error *error) {                                    \
        return combine_##family(call, into, from, count, direction, error);                                \
    }                                                                                                      \
    const AggregateMethods family##_##name##_methods = {.state_bytes = sizeof(State),                      \
                                                        .fold =                                            \
                                                            (direction) > 0 ? FOLD_MAXIMUM : FOLD_MINIMUM, \
                                                        .ignores_repeats = true,                           \
                                                        .update = update_##family##_##name,                \
                                                        .combine = combine_##family##_##name,              \
                                                        .finish = finish_##family}

DEFINE_EXTREME(integer, IntegerExtreme, minimum, -1);
DEFINE_EXTREME(integer, IntegerExtreme, maximum, 1);
DEFINE_EXTREME(value, ValueExtreme, minimum, -1);
DEFINE_EXTREME(value, ValueExtreme, maximum, 1);
