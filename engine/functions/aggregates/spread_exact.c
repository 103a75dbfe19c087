/* The variance and standard deviation of integers and numerics. The state is a count and two exact sums, of
 * the values and of their squares, so the only rounding is that of the last division and root. */
#include "engine/functions/aggregates/spread_exact.h"

#include "engine/functions/aggregates/methods.h"
#include "engine/functions/kernel.h"
#include "engine/types/numeric.h"
#include "engine/vector/arithmetic.h"

enum {
    SUM_OFFSET = sizeof(int64_t),
    SQUARES_OFFSET = SUM_OFFSET + EXACT_SUM_BYTES,
    STATE_BYTES = SQUARES_OFFSET + EXACT_SUM_BYTES,
};

/* The calls under which `sum` works on the two parts of the state. */
static AggregateCall sum_call(const AggregateCall *call) {
    AggregateCall sum = *call;
    sum.offset += SUM_OFFSET;
    return sum;
}

static AggregateCall squares_call(const AggregateCall *call) {
    AggregateCall squares = *call;
    squares.offset += SQUARES_OFFSET;
    int scale = call->argument_type.scale;
    squares.argument_type.scale =
        scale == UNKNOWN_SCALE || scale > SCALED_MAXIMUM_DIGITS ? UNKNOWN_SCALE : 2 * scale;
    return squares;
}

static MUST_USE bool square(const Vector *values, Selection live, Arena *scratch, Vector *squares,
                            Error *error) {
    bool may_stay_scaled = layout_is_integer(values->layout) && values->type.scale <= SCALED_MAXIMUM_DIGITS;
    if (may_stay_scaled && vector_arithmetic(ARITHMETIC_MULTIPLY, values, values, live, scratch, squares)) {
        squares->type.scale *= vector_is_scaled(values) ? 2 : 1;
        return true;
    }
    const StringView *numbers = vector_expand(values, live, scratch).data;
    *squares = vector_allocate(type_plain(TYPE_NUMERIC), LAYOUT_STRING, live.extent, scratch);
    StringView *results = squares->data;
    FOR_EACH_LIVE_ROW(live, row,
                      TRY(numeric_multiply(&numbers[row], &numbers[row], scratch, &results[row], error)));
    return true;
}

static bool update(const AggregateCall *call, const Vector *argument, const Groups *groups, Selection live,
                   Error *error) {
    AggregateCall of_sum = sum_call(call);
    AggregateCall of_squares = squares_call(call);
    Vector squares;
    return square(argument, live, call->scratch, &squares, error) &&
           count_methods.update(call, argument, groups, live, error) &&
           exact_sum_methods.update(&of_sum, argument, groups, live, error) &&
           exact_sum_methods.update(&of_squares, &squares, groups, live, error);
}

static bool combine(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                    Error *error) {
    AggregateCall of_sum = sum_call(call);
    AggregateCall of_squares = squares_call(call);
    return count_methods.combine(call, into, from, count, error) &&
           exact_sum_methods.combine(&of_sum, into, from, count, error) &&
           exact_sum_methods.combine(&of_squares, into, from, count, error);
}

/* The excess is n * squares - sum * sum. A variance is that over n * n, or for a sample over n * (n - 1). */
static MUST_USE bool from_excess(Spread spread, int64_t count, StringView excess, Arena *scratch,
                                 Value *value, Error *error) {
    *value = (Value){.string = excess, .is_null = count <= spread_is_of_sample(spread)};
    if (value->is_null || numeric_kind(&excess) != NUMERIC_FINITE) {
        return true;
    }
    StringView *result = &value->string;
    if (numeric_sign(&excess) <= 0) {
        *result = numeric_from_scaled(0, 0, scratch);
        return true;
    }
    StringView divisor =
        numeric_from_scaled((Int128)count * (count - spread_is_of_sample(spread)), 0, scratch);
    TRY(numeric_divide(&excess, &divisor, scratch, result, error));
    return !spread_is_root(spread) ||
           numeric_square_root_to_scale(result, numeric_scale(result), scratch, result, error);
}

static MUST_USE bool from_sums(Spread spread, int64_t count, Value sum, Value squares, Arena *scratch,
                               Value *value, Error *error) {
    StringView number = numeric_from_scaled(count, 0, scratch);
    StringView excess = number;
    TRY(count == 0 || (numeric_multiply(&squares.string, &number, scratch, &squares.string, error) &&
                       numeric_multiply(&sum.string, &sum.string, scratch, &sum.string, error) &&
                       numeric_subtract(&squares.string, &sum.string, scratch, &excess, error)));
    return from_excess(spread, count, excess, scratch, value, error);
}

static bool finish(const AggregateCall *call, char *const *rows, size_t count, Vector *result, Error *error) {
    Spread spread = (Spread)call->variant;
    AggregateCall of_sum = sum_call(call);
    AggregateCall of_squares = squares_call(call);
    Vector sums;
    Vector squares;
    TRY(exact_sum_methods.finish(&of_sum, rows, count, &sums, error) &&
        exact_sum_methods.finish(&of_squares, rows, count, &squares, error));
    *result = vector_allocate(call->result_type, LAYOUT_STRING, count, call->scratch);
    for (size_t at = 0; at < count; at++) {
        int64_t row_count = *(const int64_t *)stored_state(call, rows[at]);
        Value value;
        TRY(from_sums(spread, row_count, vector_get(&sums, at, call->scratch),
                      vector_get(&squares, at, call->scratch), call->scratch, &value, error));
        vector_set(result, at, &value, call->scratch);
    }
    return true;
}

const AggregateMethods exact_spread_methods = {
    .state_bytes = STATE_BYTES, .update = update, .combine = combine, .finish = finish};

typedef struct LastStep {
    Function function;
    Spread spread;
} LastStep;

static bool from_excess_kernel(const Call *call, Vector *result, Error *error) {
    Spread spread = CONTAINER_OF(call->function, const LastStep, function)->spread;
    const Operand counts = kernel_operand_of(call, &call->arguments[0], LAYOUT_INT64);
    const Operand excesses = kernel_operand_of(call, &call->arguments[1], LAYOUT_STRING);
    StringView *numbers = kernel_allocate_result(call, LAYOUT_STRING, result);
    FOR_EACH_LIVE_ROW(call->live, row, {
        Value value;
        TRY(from_excess(spread, OPERAND_AT(int64_t, counts, row), OPERAND_AT(StringView, excesses, row),
                        call->scratch, &value, error));
        numbers[row] = value.string;
        if (value.is_null) {
            vector_set_null(result, row, call->scratch);
        }
    });
    return true;
}

const Function *spread_last_step(const Aggregate *aggregate, Arena *arena) {
    TRY(aggregate->methods == &exact_spread_methods);
    LastStep *step = NEW(arena, LastStep);
    *step = (LastStep){.function = {.name = aggregate->signature.name,
                                    .arguments = {TYPE_BIGINT, TYPE_NUMERIC},
                                    .result = TYPE_NUMERIC,
                                    .never_fails = true,
                                    .kernel = from_excess_kernel},
                       .spread = (Spread)aggregate->variant};
    return &step->function;
}
