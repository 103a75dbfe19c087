/* sum and avg. Exact ones add scaled integers into 128 bits, and move whatever does not fit there
 * into a general numeric on the side, so no input can make them overflow or round. */
#include <math.h>

#include "engine/functions/aggregates/methods.h"
#include "engine/types/numeric.h"
#include "engine/vector/keep.h"
#include "engine/vector/kernels.h"

/* Rows are aligned to 8 only. */
typedef Int128 StoredInt128 __attribute__((aligned(8)));

/* A total below this has at most 38 digits, and room for any number of 64-bit values on top. */
#define TOTAL_LIMIT ((Int128)1 << 125)

/* What few sums need. */
typedef struct Surplus {
    int scale; /* of the total, where it is not the argument type's */
    bool has_rest;
    KeptString rest;
} Surplus;

typedef struct ExactSum {
    StoredInt128 total;
    int64_t count;
    Surplus *surplus;
} ExactSum;
static_assert(sizeof(ExactSum) == EXACT_SUM_BYTES, "other states embed this one");

/* The scale of a total that has no surplus. */
static int usual_scale(const AggregateCall *call) {
    return call->argument_type.id == TYPE_NUMERIC ? GREATER(call->argument_type.scale, 0) : 0;
}

static int total_scale(const AggregateCall *call, const ExactSum *sum) {
    return sum->surplus == NULL ? usual_scale(call) : sum->surplus->scale;
}

static MUST_USE Surplus *surplus_of(const AggregateCall *call, ExactSum *sum, Error *error) {
    if (sum->surplus == NULL) {
        TRY(sum->surplus = heap_take(call->heap, sizeof(Surplus), error));
        *sum->surplus = (Surplus){.scale = usual_scale(call)};
    }
    return sum->surplus;
}

static MUST_USE bool add_to_rest(const AggregateCall *call, ExactSum *sum, StringView number, Error *error) {
    Surplus *surplus = surplus_of(call, sum, error);
    TRY(surplus);
    StringView rest = number;
    TRY(!surplus->has_rest || numeric_add(&surplus->rest.view, &number, call->scratch, &rest, error));
    surplus->has_rest = true;
    return kept_string_set(&surplus->rest, rest, call->heap, error);
}

static bool shift_left(Int128 *number, int digits) {
    return digits == 0 || (digits <= SCALED_MAXIMUM_DIGITS &&
                           !__builtin_mul_overflow(*number, power_of_ten(digits), number));
}

static MUST_USE bool add_scaled(const AggregateCall *call, ExactSum *sum, Int128 number, int scale,
                                Error *error) {
    int old_scale = total_scale(call, sum);
    int new_scale = GREATER(old_scale, scale);
    Int128 total = sum->total;
    Int128 added = number;
    if (!shift_left(&total, new_scale - old_scale) || !shift_left(&added, new_scale - scale) ||
        __builtin_add_overflow(total, added, &total) || total >= TOTAL_LIMIT || total <= -TOTAL_LIMIT) {
        return add_to_rest(call, sum, numeric_from_scaled(number, scale, call->scratch), error);
    }
    if (new_scale != old_scale) {
        TRY(surplus_of(call, sum, error));
        sum->surplus->scale = new_scale;
    }
    sum->total = total;
    return true;
}

static MUST_USE bool add_row(const AggregateCall *call, ExactSum *sum, const Vector *argument, size_t row,
                             Error *error) {
    sum->count++;
    if (layout_is_integer(argument->layout)) {
        return add_scaled(call, sum, vector_integer(argument, row),
                          vector_is_scaled(argument) ? argument->type.scale : 0, error);
    }
    const StringView *number = vector_string(argument, row);
    int scale = numeric_scale(number);
    Int128 scaled = 0;
    if (scale != UNKNOWN_SCALE && numeric_to_scaled(number, scale, &scaled) == SCALED_EXACT) {
        return add_scaled(call, sum, scaled, scale, error);
    }
    return add_to_rest(call, sum, *number, error);
}

static Int128 sum_batch(const Vector *argument, Selection live) {
    if (argument->layout < LAYOUT_INT64 ||
        bounds_contain((Bounds){INT64_MIN / BATCH_ROWS, INT64_MAX / BATCH_ROWS}, argument->bounds)) {
        return integer_kernels(argument->layout)->sum(argument->data, live);
    }
    const int64_t *numbers = argument->data;
    Int128 total = 0;
    FOR_EACH_LIVE_ROW(live, row, total += numbers[row]);
    return total;
}

static bool update_exact(const AggregateCall *call, const Vector *argument, const Groups *groups,
                         Selection live, Error *error) {
    bool is_narrow = argument->layout <= LAYOUT_INT64;
    if (is_narrow && groups->only != NULL) {
        ExactSum *sum = group_state(call, groups, 0);
        sum->count += live.count;
        return add_scaled(call, sum, sum_batch(argument, live),
                          vector_is_scaled(argument) ? argument->type.scale : 0, error);
    }
    bool has_one_scale =
        call->argument_type.id != TYPE_NUMERIC ||
        (call->argument_type.scale != UNKNOWN_SCALE && call->argument_type.scale == argument->type.scale);
    if (is_narrow && groups->only == NULL && has_one_scale) {
        const int64_t *numbers = vector_resize(argument, LAYOUT_INT64, live, call->scratch).data;
        char *const *rows = groups->rows;
        const int64_t *weights = groups->weights;
        const size_t offset = call->offset;
        FOR_EACH_LIVE_ROW(live, row, {
            ExactSum *sum = (ExactSum *)(rows[row] + offset);
            sum->total += numbers[row];
            sum->count += weights == NULL ? 1 : weights[row];
        });
        return true;
    }
    FOR_EACH_LIVE_ROW(live, row, TRY(add_row(call, group_state(call, groups, row), argument, row, error)));
    return true;
}

static bool combine_exact(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                          Error *error) {
    for (size_t at = 0; at < count; at++) {
        ExactSum *sum = (ExactSum *)(into[at] + call->offset);
        const ExactSum *other = (const ExactSum *)(from[at] + call->offset);
        if (sum->count == 0 && other->surplus == NULL) {
            *sum = *other;
            continue;
        }
        sum->count += other->count;
        TRY(add_scaled(call, sum, other->total, total_scale(call, other), error));
        if (other->surplus != NULL && other->surplus->has_rest) {
            TRY(add_to_rest(call, sum, other->surplus->rest.view, error));
        }
    }
    return true;
}

static MUST_USE bool general_total(const AggregateCall *call, const ExactSum *sum, StringView *result,
                                   Error *error) {
    StringView total = numeric_from_scaled(sum->total, total_scale(call, sum), call->scratch);
    *result = total;
    return sum->surplus == NULL || !sum->surplus->has_rest ||
           numeric_add(&total, &sum->surplus->rest.view, call->scratch, result, error);
}

static MUST_USE bool finish_general(const AggregateCall *call, char *const *rows, size_t count,
                                    bool is_average, Vector *result, Error *error) {
    *result = vector_allocate(call->result_type, LAYOUT_STRING, count, call->scratch);
    StringView *numbers = result->data;
    for (size_t at = 0; at < count; at++) {
        const ExactSum *sum = (const ExactSum *)(rows[at] + call->offset);
        if (sum->count == 0) {
            vector_set_null(result, at, call->scratch);
            continue;
        }
        TRY(general_total(call, sum, &numbers[at], error));
        if (is_average) {
            StringView total = numbers[at];
            StringView divisor = numeric_from_scaled(sum->count, 0, call->scratch);
            TRY(numeric_divide(&total, &divisor, call->scratch, &numbers[at], error));
        }
    }
    return true;
}

static bool finish_exact_sum(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                             Error *error) {
    Vector totals = vector_allocate(call->result_type, LAYOUT_INT128, count, call->scratch);
    if (totals.type.id == TYPE_NUMERIC) {
        totals.type.scale = usual_scale(call);
    }
    for (size_t at = 0; at < count; at++) {
        const ExactSum *sum = (const ExactSum *)(rows[at] + call->offset);
        if (sum->surplus != NULL) {
            return finish_general(call, rows, count, false, result, error);
        }
        ((Int128 *)totals.data)[at] = sum->total;
        if (sum->count == 0) {
            vector_set_null(&totals, at, call->scratch);
        }
    }
    *result = vector_narrow(&totals, selection_all(count), call->scratch);
    if (result->type.id == TYPE_BIGINT && result->layout == LAYOUT_INT128) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range");
    }
    return true;
}

static bool finish_exact_average(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                                 Error *error) {
    return finish_general(call, rows, count, true, result, error);
}

const AggregateMethods exact_sum_methods = {.state_bytes = sizeof(ExactSum),
                                            .fold = FOLD_SUM,
                                            .update = update_exact,
                                            .combine = combine_exact,
                                            .finish = finish_exact_sum};
const AggregateMethods exact_average_methods = {.state_bytes = sizeof(ExactSum),
                                                .fold = FOLD_SUM,
                                                .update = update_exact,
                                                .combine = combine_exact,
                                                .finish = finish_exact_average};

typedef struct FloatSum {
    double total;
    int64_t count;
} FloatSum;

/* As in PostgreSQL, a sum of reals is rounded to a real at each step, and an average is not. */
static inline MUST_USE bool add_float(const AggregateCall *call, FloatSum *sum, FloatSum added,
                                      Error *error) {
    bool is_first = sum->count == 0;
    double total = is_first ? added.total : sum->total + added.total;
    if (call->result_type.id == TYPE_REAL) {
        total = (float)total;
    }
    if (UNLIKELY(isinf(total)) && !isinf(sum->total) && !isinf(added.total)) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow");
    }
    *sum = (FloatSum){.total = total, .count = sum->count + added.count};
    return true;
}

static MUST_USE bool add_floats(const AggregateCall *call, const double *numbers, char *const *rows,
                                Selection live, Error *error) {
    const size_t offset = call->offset;
    const bool is_rounded = call->result_type.id == TYPE_REAL;
    FOR_EACH_LIVE_ROW(live, row, {
        FloatSum *sum = (FloatSum *)(rows[row] + offset);
        double total = sum->total + numbers[row];
        if (UNLIKELY(is_rounded || sum->count == 0 || !isfinite(total))) {
            TRY(add_float(call, sum, (FloatSum){numbers[row], 1}, error));
        } else {
            sum->total = total;
            sum->count++;
        }
    });
    return true;
}

static bool update_float(const AggregateCall *call, const Vector *argument, const Groups *groups,
                         Selection live, Error *error) {
    const double *numbers = argument->data;
    if (groups->only == NULL) {
        return add_floats(call, numbers, groups->rows, live, error);
    }
    FloatSum *stored = group_state(call, groups, 0);
    /* A total that ends finite was so at every step. */
    double total = stored->count == 0 ? -0.0 : stored->total;
    FOR_EACH_LIVE_ROW(live, row, total += numbers[row]);
    if (call->result_type.id != TYPE_REAL && isfinite(total)) {
        *stored = (FloatSum){.total = total, .count = stored->count + live.count};
        return true;
    }
    FloatSum sum = *stored;
    FOR_EACH_LIVE_ROW(live, row, TRY(add_float(call, &sum, (FloatSum){numbers[row], 1}, error)));
    *stored = sum;
    return true;
}

static bool combine_float(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                          Error *error) {
    for (size_t at = 0; at < count; at++) {
        const FloatSum *other = (const FloatSum *)(from[at] + call->offset);
        TRY(other->count == 0 || add_float(call, (FloatSum *)(into[at] + call->offset), *other, error));
    }
    return true;
}

static void finish_float(const AggregateCall *call, char *const *rows, size_t count, bool is_average,
                         Vector *result) {
    *result = vector_allocate(call->result_type, LAYOUT_DOUBLE, count, call->scratch);
    for (size_t at = 0; at < count; at++) {
        const FloatSum *sum = (const FloatSum *)(rows[at] + call->offset);
        if (sum->count == 0) {
            vector_set_null(result, at, call->scratch);
        } else {
            /* PostgreSQL's average starts from zero, so it is never -0. */
            ((double *)result->data)[at] = is_average ? (0.0 + sum->total) / (double)sum->count : sum->total;
        }
    }
}

static bool finish_float_sum(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                             Error *error) {
    finish_float(call, rows, count, false, result);
    return true;
}

static bool finish_float_average(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                                 Error *error) {
    finish_float(call, rows, count, true, result);
    return true;
}

const AggregateMethods float_sum_methods = {.state_bytes = sizeof(FloatSum),
                                            .update = update_float,
                                            .combine = combine_float,
                                            .finish = finish_float_sum};
const AggregateMethods float_average_methods = {.state_bytes = sizeof(FloatSum),
                                                .update = update_float,
                                                .combine = combine_float,
                                                .finish = finish_float_average};
