#include "engine/functions/extreme.h"

#include "engine/functions/kernel.h"
#include "engine/vector/compare.h"

/* Integers can be picked as they are only if they all mean the same: numerics must agree in scale. */
static Layout common_layout(const Call *call) {
    const Vector *first = &call->arguments[0];
    Layout widest = first->layout;
    for (const Vector *argument = first; argument < first + call->argument_count; argument++) {
        if (!layout_is_integer(argument->layout) || argument->type.scale != first->type.scale) {
            return type_info(first->type.id)->layout;
        }
        widest = GREATER(widest, argument->layout);
    }
    return widest;
}

static Vector flatten_in_layout(const Call *call, const Vector *vector, Layout layout) {
    Vector converted = layout_is_integer(layout) ? vector_resize(vector, layout, call->live, call->scratch)
                                                 : vector_expand(vector, call->live, call->scratch);
    return vector_flatten(&converted, call->live, call->scratch);
}

/* A bit for each live row in which the challenger takes over: it is better, or the holder is null. */
static const uint64_t *find_wins(const Call *call, Comparison better, const Vector *challenger,
                                 const Vector *holder) {
    Vector compared = vector_compare(better, challenger, holder, call->live, call->scratch);
    compared = vector_decode(&compared, call->live, call->scratch);
    uint64_t *wins = NEW_ARRAY(call->scratch, uint64_t, BATCH_WORDS);
    FOR_EACH_LIVE_ROW(call->live, row, {
        bool is_better = !vector_is_null(challenger, row) && vector_integer(&compared, row) != 0;
        wins[row / 64] |= (uint64_t)(is_better || vector_is_null(holder, row)) << (row % 64);
    });
    return wins;
}

static ALWAYS_INLINE void pick_values(Vector *picked, const Vector *const sides[2], const uint64_t *wins,
                                      Selection live, size_t bytes) {
    const char *values[] = {sides[0]->data, sides[1]->data};
    char *output = picked->data;
    FOR_EACH_LIVE_ROW(live, row,
                      memcpy(output + row * bytes, values[bitmap_get(wins, row)] + row * bytes, bytes));
}

static Vector pick(const Call *call, const Vector *holder, const Vector *challenger, const uint64_t *wins) {
    const Vector *const sides[] = {holder, challenger};
    Vector picked = vector_allocate(holder->type, holder->layout, call->live.extent, call->scratch);
    size_t bytes = layout_bytes(holder->layout);
    /* A constant size makes each copy one move. */
    if (bytes == 1) {
        pick_values(&picked, sides, wins, call->live, 1);
    } else if (bytes == 2) {
        pick_values(&picked, sides, wins, call->live, 2);
    } else if (bytes == 4) {
        pick_values(&picked, sides, wins, call->live, 4);
    } else if (bytes == 8) {
        pick_values(&picked, sides, wins, call->live, 8);
    } else {
        pick_values(&picked, sides, wins, call->live, 16);
    }
    picked.bounds.minimum = LESSER(holder->bounds.minimum, challenger->bounds.minimum);
    picked.bounds.maximum = GREATER(holder->bounds.maximum, challenger->bounds.maximum);
    if (holder->validity != NULL && challenger->validity != NULL) {
        picked.validity = NEW_ARRAY(call->scratch, uint64_t, BATCH_WORDS);
        for (size_t word = 0; word < bitmap_words(call->live.extent); word++) {
            picked.validity[word] = holder->validity[word] | challenger->validity[word];
        }
    }
    return picked;
}

static Vector find_extremes(const Call *call, Comparison better) {
    Layout layout = common_layout(call);
    Vector holder = flatten_in_layout(call, &call->arguments[0], layout);
    for (size_t at = 1; at < call->argument_count; at++) {
        Vector challenger = flatten_in_layout(call, &call->arguments[at], layout);
        holder = pick(call, &holder, &challenger, find_wins(call, better, &challenger, &holder));
    }
    return holder;
}

static bool greatest_kernel(const Call *call, Vector *result, Error *error) {
    *result = find_extremes(call, COMPARE_GREATER);
    return true;
}

static bool least_kernel(const Call *call, Vector *result, Error *error) {
    *result = find_extremes(call, COMPARE_LESS);
    return true;
}

#define EXTREME_FUNCTION(function_name, function_kernel)                                           \
    {                                                                                              \
        .name = (function_name), .arguments = {TYPE_ANY}, .result = TYPE_ANY, .is_variadic = true, \
        .accepts_nulls = true, .never_fails = true, .kernel = (function_kernel)                    \
    }

const Function greatest_function = EXTREME_FUNCTION("greatest", greatest_kernel);
const Function least_function = EXTREME_FUNCTION("least", least_kernel);
