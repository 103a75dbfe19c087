/* methods.h: the implementations that the rows of registry.c name, and what they share. */
#pragma once

#include "engine/functions/aggregate.h"
#include "engine/vector/keep.h"

extern const AggregateMethods count_methods;
extern const AggregateMethods exact_sum_methods, exact_average_methods; /* integers and numerics */
extern const AggregateMethods float_sum_methods, float_average_methods;
extern const AggregateMethods interval_sum_methods, interval_average_methods;
extern const AggregateMethods integer_minimum_methods, integer_maximum_methods; /* up to 64 bits */
extern const AggregateMethods value_minimum_methods, value_maximum_methods;     /* any type */
extern const AggregateMethods any_value_methods, extreme_by_methods, keyed_extreme_methods, mode_methods;
extern const AggregateMethods count_if_methods, approximate_distinct_methods;
extern const AggregateMethods string_agg_methods, array_agg_methods, array_stack_methods;

/* The size of the state of exact_sum_methods, for those that embed it. */
enum {
    EXACT_SUM_BYTES = 32
};

/* Each of these is one state with several results, which an aggregate's `variant` chooses among. */
typedef enum BitOperation {
    BITS_AND,
    BITS_OR,
    BITS_XOR,
} BitOperation;
extern const AggregateMethods bit_methods;

typedef enum Spread {
    SPREAD_VAR_POP,
    SPREAD_VAR_SAMP,
    SPREAD_STDDEV_POP,
    SPREAD_STDDEV_SAMP,
} Spread;
extern const AggregateMethods exact_spread_methods, float_spread_methods;

static inline bool spread_is_of_sample(Spread spread) {
    return spread == SPREAD_VAR_SAMP || spread == SPREAD_STDDEV_SAMP;
}

static inline bool spread_is_root(Spread spread) {
    return spread == SPREAD_STDDEV_POP || spread == SPREAD_STDDEV_SAMP;
}

typedef enum Regression {
    REGRESSION_SXX,
    REGRESSION_SYY,
    REGRESSION_SXY,
    REGRESSION_AVGX,
    REGRESSION_AVGY,
    REGRESSION_COVAR_POP,
    REGRESSION_COVAR_SAMP,
    REGRESSION_CORR,
    REGRESSION_R2,
    REGRESSION_SLOPE,
    REGRESSION_INTERCEPT,
} Regression;
extern const AggregateMethods regression_methods;

typedef enum Ranking {
    RANKING_RANK,
    RANKING_PERCENT_RANK,
    RANKING_CUME_DIST,
} Ranking;
extern const AggregateMethods hypothetical_methods, dense_rank_methods;

typedef enum Percentile {
    PERCENTILE_CONTINUOUS,
    PERCENTILE_DISCRETE,
} Percentile;
extern const AggregateMethods sorted_percentile_methods, float_percentile_methods;

/* The state that a live row updates. */
static inline void *group_state(const AggregateCall *call, const Groups *groups, size_t row) {
    return (groups->only != NULL ? groups->only : groups->rows[row]) + call->offset;
}

static inline void *stored_state(const AggregateCall *call, char *row) {
    return row + call->offset;
}

/* The result of one state. It is null unless this sets it. */
typedef bool StateResult(const AggregateCall *call, const void *state, Value *result, Error *error);
/* A `finish` from that. It works only once for a state that is given several times in a row. */
MUST_USE bool finish_each(const AggregateCall *call, char *const *rows, size_t count, StateResult *function,
                          Vector *result, Error *error);

#define DEFINE_FINISH(finish, function)                                                                     \
    static MUST_USE bool finish(const AggregateCall *call, char *const *rows, size_t count, Vector *result, \
                                Error *error) {                                                             \
        return finish_each(call, rows, count, function, result, error);                                     \
    }

/* A `combine` from a function that adds one state to another. */
#define DEFINE_COMBINE(combine, function)                                                           \
    static MUST_USE bool combine(const AggregateCall *call, char *const *into, char *const *from,   \
                                 size_t count, Error *error) {                                      \
        for (size_t at = 0; at < count; at++) {                                                     \
            TRY(function(call, stored_state(call, into[at]), stored_state(call, from[at]), error)); \
        }                                                                                           \
        return true;                                                                                \
    }

/* A value of any type that is replaced again and again. Zeroed, it holds none. */
typedef struct KeptValue {
    KeptString kept; /* a value that is not a string uses only `view`, as 16 plain bytes */
    bool is_set;
    bool is_null;
    bool is_string;
} KeptValue;

static inline MUST_USE bool kept_value_set(KeptValue *kept, const Value *value, bool is_string, Heap *heap,
                                           Error *error) {
    kept->is_set = true;
    kept->is_null = value->is_null;
    kept->is_string = is_string;
    if (is_string && !value->is_null) {
        return kept_string_set(&kept->kept, value->string, heap, error);
    }
    kept->kept.view = value->string;
    return true;
}

/* Null if it holds none. */
static inline Value kept_value_get(const KeptValue *kept) {
    return (Value){.string = kept->kept.view, .is_null = !kept->is_set || kept->is_null};
}

static inline MUST_USE bool kept_value_copy(KeptValue *kept, const KeptValue *other, Heap *heap,
                                            Error *error) {
    Value value = kept_value_get(other);
    return kept_value_set(kept, &value, other->is_string, heap, error);
}

static inline MUST_USE bool kept_value_take(KeptValue *kept, const Vector *vector, size_t row,
                                            const AggregateCall *call, Error *error) {
    Value value = vector_get(vector, row, call->scratch);
    return kept_value_set(kept, &value, type_info(vector->type.id)->layout == LAYOUT_STRING, call->heap,
                          error);
}
