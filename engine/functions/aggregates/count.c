/* count and count_if. */
#include "engine/functions/aggregates/methods.h"

static bool count_rows(const AggregateCall *call, const Vector *argument, const Groups *groups,
                       Selection live, Error *error) {
    const size_t offset = call->offset;
    char *const *rows = groups->rows;
    if (groups->only != NULL) {
        *(int64_t *)(groups->only + offset) += live.count;
    } else if (groups->weights != NULL) {
        FOR_EACH_LIVE_ROW(live, row, *(int64_t *)(rows[row] + offset) += groups->weights[row]);
    } else {
        FOR_EACH_LIVE_ROW(live, row, ++*(int64_t *)(rows[row] + offset));
    }
    return true;
}

static bool combine_counts(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                           Error *error) {
    for (size_t at = 0; at < count; at++) {
        *(int64_t *)(into[at] + call->offset) += *(const int64_t *)(from[at] + call->offset);
    }
    return true;
}

static bool finish_counts(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                          Error *error) {
    Vector counts = vector_allocate(call->result_type, LAYOUT_INT64, count, call->scratch);
    for (size_t at = 0; at < count; at++) {
        ((int64_t *)counts.data)[at] = *(const int64_t *)(rows[at] + call->offset);
    }
    *result = vector_narrow(&counts, selection_all(count), call->scratch);
    return true;
}

const AggregateMethods count_methods = {.state_bytes = sizeof(int64_t),
                                        .fold = FOLD_COUNT,
                                        .update = count_rows,
                                        .combine = combine_counts,
                                        .finish = finish_counts};

static bool count_true_rows(const AggregateCall *call, const Vector *argument, const Groups *groups,
                            Selection live, Error *error) {
    return count_rows(call, argument, groups, vector_rows_where(argument, true, live, call->scratch), error);
}

const AggregateMethods count_if_methods = {.state_bytes = sizeof(int64_t),
                                           .update = count_true_rows,
                                           .combine = combine_counts,
                                           .finish = finish_counts};
