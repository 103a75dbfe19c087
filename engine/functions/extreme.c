#include "engine/functions/extreme.h"

#include "engine/vector/compare.h"

/* The live rows in which the challenger takes over: it is better, or the holder is null. */
static Selection find_wins(const Call *call, Comparison better, const Vector *challenger,
                           const Vector *holder) {
    Selection contested = vector_valid_rows(challenger, call->live, call->scratch);
    Vector compared = vector_compare(better, challenger, holder, call->live, call->scratch);
    compared = vector_decode(&compared, call->live, call->scratch);
    uint16_t *rows = selection_allocate(call->scratch, contested.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(contested, row, {
        rows[count] = (uint16_t)row;
        count += vector_is_null(holder, row) || vector_integer(&compared, row) != 0;
    });
    return selection_of(call->live, rows, count);
}

static Vector find_extremes(const Call *call, Comparison better) {
    Vector holder = call->arguments[0];
    for (size_t at = 1; at < call->argument_count; at++) {
        Selection wins = find_wins(call, better, &call->arguments[at], &holder);
        Selection rows[] = {wins, selection_without(call->live, wins, call->scratch)};
        Vector parts[] = {call->arguments[at], holder};
        holder = vector_merge(call->result_type, parts, rows, COUNT_OF(parts), call->live, call->scratch);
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
