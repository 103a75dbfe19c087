/* The aggregates that give the value of one chosen row: any_value, min_by, max_by, min and max of arrays, and
 * mode. */
#include "engine/functions/aggregates/methods.h"
#include "engine/vector/compare.h"

static bool kept_result(const AggregateCall *call, const void *state, Value *result, Error *error) {
    *result = kept_value_get(state);
    return true;
}
/* For any state that starts with the chosen value. */
DEFINE_FINISH(finish_chosen, kept_result)

static bool update_any(const AggregateCall *call, const Vector *argument, const Groups *groups,
                       Selection live, Error *error) {
    for (size_t at = 0; at < (groups->only != NULL ? 1 : live.count); at++) {
        size_t row = selection_row(live, at);
        KeptValue *first = group_state(call, groups, row);
        TRY(first->is_set || kept_value_take(first, argument, row, call, error));
    }
    return true;
}

static MUST_USE bool add_any(const AggregateCall *call, KeptValue *first, const KeptValue *other,
                             Error *error) {
    return first->is_set || !other->is_set || kept_value_copy(first, other, call->heap, error);
}
DEFINE_COMBINE(combine_any, add_any)

const AggregateMethods any_value_methods = {.state_bytes = sizeof(KeptValue),
                                            .ignores_repeats = true,
                                            .update = update_any,
                                            .combine = combine_any,
                                            .finish = finish_chosen};

/* One row of what vector_keys gave for a flat vector. */
static inline Value key_at(const Vector *keys, size_t row) {
    return keys->layout == LAYOUT_STRING ? value_string(*vector_string(keys, row))
                                         : value_integer(vector_integer(keys, row));
}

static inline int compare_to_kept(const Value *key, const KeptValue *kept) {
    Value held = kept_value_get(kept);
    return kept->is_string ? string_compare(&key->string, &held.string)
                           : (key->integer > held.integer) - (key->integer < held.integer);
}

typedef struct Best {
    KeptValue value;
    KeptValue key;
} Best;

/* The variant is -1 for min_by and 1 for max_by. Of rows with equal keys, the later is kept. */
static inline bool is_better(const AggregateCall *call, const Value *key, const Best *best) {
    return !best->key.is_set || compare_to_kept(key, &best->key) * call->variant >= 0;
}

static bool update_best(const AggregateCall *call, const Vector *arguments, const Groups *groups,
                        Selection live, Error *error) {
    Selection valid = vector_valid_rows(&arguments[1], live, call->scratch);
    Vector keys = vector_keys(&arguments[1], valid, call->scratch);
    for (size_t at = 0; at < valid.count; at++) {
        size_t row = selection_row(valid, at);
        Best *best = group_state(call, groups, row);
        Value key = key_at(&keys, row);
        if (is_better(call, &key, best)) {
            TRY(kept_value_set(&best->key, &key, keys.layout == LAYOUT_STRING, call->heap, error) &&
                kept_value_take(&best->value, &arguments[0], row, call, error));
        }
    }
    return true;
}

static MUST_USE bool add_best(const AggregateCall *call, Best *best, const Best *other, Error *error) {
    Value key = kept_value_get(&other->key);
    return key.is_null || !is_better(call, &key, best) ||
           (kept_value_copy(&best->key, &other->key, call->heap, error) &&
            kept_value_copy(&best->value, &other->value, call->heap, error));
}
DEFINE_COMBINE(combine_best, add_best)

const AggregateMethods extreme_by_methods = {.state_bytes = sizeof(Best),

                                             .update = update_best,
                                             .combine = combine_best,
                                             .finish = finish_chosen};

/* min and max of a type whose keys are costly to make, so that the best one's is worth keeping. */
static bool update_own_best(const AggregateCall *call, const Vector *argument, const Groups *groups,
                            Selection live, Error *error) {
    return update_best(call, (const Vector[]){*argument, *argument}, groups, live, error);
}

const AggregateMethods keyed_extreme_methods = {.state_bytes = sizeof(Best),
                                                .ignores_repeats = true,
                                                .update = update_own_best,
                                                .combine = combine_best,
                                                .finish = finish_chosen};

/* The rows come sorted, so the mode is the value of the first longest run. */
typedef struct Mode {
    KeptValue commonest;
    int64_t longest_run;
    KeptValue run_value;
    KeptValue run_key;
    int64_t run;
} Mode;

static bool update_mode(const AggregateCall *call, const Vector *argument, const Groups *groups,
                        Selection live, Error *error) {
    Vector keys = vector_keys(argument, live, call->scratch);
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        Mode *mode = group_state(call, groups, row);
        Value key = key_at(&keys, row);
        if (mode->run == 0 || compare_to_kept(&key, &mode->run_key) != 0) {
            mode->run = 0;
            TRY(kept_value_set(&mode->run_key, &key, keys.layout == LAYOUT_STRING, call->heap, error) &&
                kept_value_take(&mode->run_value, argument, row, call, error));
        }
        if (++mode->run > mode->longest_run) {
            mode->longest_run = mode->run;
            TRY(kept_value_copy(&mode->commonest, &mode->run_value, call->heap, error));
        }
    }
    return true;
}

const AggregateMethods mode_methods = {
    .state_bytes = sizeof(Mode), .feeding = FEED_SORTED, .update = update_mode, .finish = finish_chosen};
