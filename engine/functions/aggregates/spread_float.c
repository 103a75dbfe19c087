/* Variance, covariance and regression of floats. The states keep sums of squared distances from the mean so
 * far (the method of Youngs and Cramer), which does not cancel as a plain sum of squares would. PostgreSQL
 * does the same, so rows that come in the same order give the same digits. */
#include <math.h>

#include "engine/functions/aggregates/methods.h"

typedef struct Moments {
    double sum;
    double squares;
} Moments;

typedef struct OneVariable {
    double count;
    Moments x;
} OneVariable;

typedef struct TwoVariables {
    double count;
    Moments x;
    Moments y;
    double products;
} TwoVariables;

/* A sum that has become infinite is an error if its inputs were finite, and otherwise has no meaning. */
static inline MUST_USE bool settle(double *squares, bool has_overflowed, bool inputs_are_finite,
                                   Error *error) {
    if (UNLIKELY(has_overflowed)) {
        if (inputs_are_finite) {
            FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow");
        }
        *squares = NAN;
    }
    return true;
}

static inline bool are_finite(const Moments *left, const Moments *right) {
    return !isinf(left->sum) && !isinf(right->sum);
}

static inline Moments moments_of(double value) {
    return (Moments){.sum = 0.0 + value, .squares = isfinite(value) ? 0 : NAN};
}

/* `between` is what the distance of the two means adds. */
static inline MUST_USE bool add_moments(Moments *moments, Moments added, double between, Error *error) {
    bool were_finite = are_finite(moments, &added);
    moments->sum += added.sum;
    moments->squares = moments->squares + added.squares + between;
    return settle(&moments->squares, isinf(moments->sum) || isinf(moments->squares), were_finite, error);
}

/* The distance of two parts' means, times both their counts. */
static inline double scaled_distance(double count, const Moments *moments, double added_count,
                                     const Moments *added) {
    return added->sum * (count + added_count) - (moments->sum + added->sum) * added_count;
}

static ALWAYS_INLINE MUST_USE bool add_one(const AggregateCall *call, OneVariable *state,
                                           const OneVariable *added, Error *error) {
    if (state->count == 0 || added->count == 0) {
        *state = state->count == 0 ? *added : *state;
        return true;
    }
    double distance = scaled_distance(state->count, &state->x, added->count, &added->x);
    double weight = (state->count + added->count) * state->count * added->count;
    state->count += added->count;
    return add_moments(&state->x, added->x, distance * distance / weight, error);
}

static inline MUST_USE bool add_two(const AggregateCall *call, TwoVariables *state, const TwoVariables *added,
                                    Error *error) {
    if (state->count == 0 || added->count == 0) {
        *state = state->count == 0 ? *added : *state;
        return true;
    }
    double x = scaled_distance(state->count, &state->x, added->count, &added->x);
    double y = scaled_distance(state->count, &state->y, added->count, &added->y);
    double scale = 1 / ((state->count + added->count) * state->count * added->count);
    bool were_finite = are_finite(&state->x, &added->x) && are_finite(&state->y, &added->y);
    state->count += added->count;
    state->products = state->products + added->products + x * y * scale;
    return add_moments(&state->x, added->x, x * x * scale, error) &&
           add_moments(&state->y, added->y, y * y * scale, error) &&
           settle(&state->products, isinf(state->products), were_finite, error);
}

DEFINE_COMBINE(combine_one, add_one)
DEFINE_COMBINE(combine_two, add_two)

static bool update_one(const AggregateCall *call, const Vector *argument, const Groups *groups,
                       Selection live, Error *error) {
    const double *numbers = argument->data;
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        OneVariable added = {.count = 1, .x = moments_of(numbers[row])};
        TRY(add_one(call, group_state(call, groups, row), &added, error));
    }
    return true;
}

/* In SQL the dependent variable comes first. */
static bool update_two(const AggregateCall *call, const Vector *arguments, const Groups *groups,
                       Selection live, Error *error) {
    const double *ys = arguments[0].data;
    const double *xs = arguments[1].data;
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        TwoVariables added = {.count = 1, .x = moments_of(xs[row]), .y = moments_of(ys[row])};
        added.products = added.x.squares + added.y.squares;
        TRY(add_two(call, group_state(call, groups, row), &added, error));
    }
    return true;
}

static Value real_if(bool is_defined, double real) {
    return is_defined ? value_real(real) : value_null();
}

static Value spread_result(Spread spread, const OneVariable *state) {
    double divisor = state->count - spread_is_of_sample(spread);
    double variance = state->x.squares / divisor;
    return real_if(divisor > 0, spread_is_root(spread) ? sqrt(variance) : variance);
}

static Value regression_result(Regression regression, const TwoVariables *state) {
    double count = state->count;
    double xx = state->x.squares;
    double yy = state->y.squares;
    double xy = state->products;
    switch (regression) {
    case REGRESSION_SXX:
        return real_if(count > 0, xx);
    case REGRESSION_SYY:
        return real_if(count > 0, yy);
    case REGRESSION_SXY:
        return real_if(count > 0, xy);
    case REGRESSION_AVGX:
        return real_if(count > 0, state->x.sum / count);
    case REGRESSION_AVGY:
        return real_if(count > 0, state->y.sum / count);
    case REGRESSION_COVAR_POP:
        return real_if(count > 0, xy / count);
    case REGRESSION_COVAR_SAMP:
        return real_if(count > 1, xy / (count - 1));
    case REGRESSION_CORR:
        return real_if(xx != 0 && yy != 0, xy / sqrt(xx * yy));
    case REGRESSION_R2:
        return real_if(xx != 0, yy == 0 ? 1 : xy * xy / (xx * yy));
    case REGRESSION_SLOPE:
        return real_if(xx != 0, xy / xx);
    case REGRESSION_INTERCEPT:
        return real_if(xx != 0, (state->y.sum - state->x.sum * xy / xx) / count);
    }
    UNREACHABLE();
}

static bool spread_of_state(const AggregateCall *call, const void *state, Value *result, Error *error) {
    *result = spread_result((Spread)call->variant, state);
    return true;
}
DEFINE_FINISH(finish_spread, spread_of_state)

static bool regression_of_state(const AggregateCall *call, const void *state, Value *result, Error *error) {
    *result = regression_result((Regression)call->variant, state);
    return true;
}
DEFINE_FINISH(finish_regression, regression_of_state)

const AggregateMethods float_spread_methods = {.state_bytes = sizeof(OneVariable),
                                               .update = update_one,
                                               .combine = combine_one,
                                               .finish = finish_spread};
const AggregateMethods regression_methods = {.state_bytes = sizeof(TwoVariables),
                                             .update = update_two,
                                             .combine = combine_two,
                                             .finish = finish_regression};
