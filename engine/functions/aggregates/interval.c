/* sum and avg of intervals. */
#include "engine/types/interval.h"
#include "engine/functions/aggregates/methods.h"

typedef struct IntervalSum {
    Interval total;
    int64_t count;
} IntervalSum;

static MUST_USE bool add(IntervalSum *sum, IntervalSum added, Error *error) {
    sum->count += added.count;
    return interval_add(sum->total, added.total, &sum->total, error);
}

static bool update(const AggregateCall *call, const Vector *argument, const Groups *groups, Selection live,
                   Error *error) {
    const Interval *intervals = argument->data;
    FOR_EACH_LIVE_ROW(live, row,
                      TRY(add(group_state(call, groups, row), (IntervalSum){intervals[row], 1}, error)));
    return true;
}

static bool combine(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                    Error *error) {
    for (size_t at = 0; at < count; at++) {
        TRY(add((IntervalSum *)(into[at] + call->offset), *(const IntervalSum *)(from[at] + call->offset),
                error));
    }
    return true;
}

static bool finish_sum(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                       Error *error) {
    *result = vector_allocate(call->result_type, LAYOUT_INTERVAL, count, call->scratch);
    for (size_t at = 0; at < count; at++) {
        const IntervalSum *sum = (const IntervalSum *)(rows[at] + call->offset);
        vector_set(result, at, &(Value){.interval = sum->total, .is_null = sum->count == 0}, call->scratch);
    }
    return true;
}

static bool finish_average(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                           Error *error) {
    TRY(finish_sum(call, rows, count, result, error));
    for (size_t at = 0; at < count; at++) {
        const IntervalSum *sum = (const IntervalSum *)(rows[at] + call->offset);
        TRY(sum->count == 0 ||
            interval_divide(sum->total, (double)sum->count, (Interval *)result->data + at, error));
    }
    return true;
}

const AggregateMethods interval_sum_methods = {
    .state_bytes = sizeof(IntervalSum), .update = update, .combine = combine, .finish = finish_sum};
const AggregateMethods interval_average_methods = {
    .state_bytes = sizeof(IntervalSum), .update = update, .combine = combine, .finish = finish_average};
