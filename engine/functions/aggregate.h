/* aggregate.h: the aggregate functions. Each overload is one row, with methods that work on many
 * groups' states at a time. A state starts as zeros, lies in its group's row, and may be moved
 * with memcpy; what it points to comes from the heap that it is given. */
#pragma once

#include "engine/functions/function.h"

/* The group that each live row of a batch belongs to, as the address of that group's row. */
typedef struct Groups {
    char *only;        /* if they all belong to one, which lets an update keep its state in registers */
    char *const *rows; /* otherwise one for each row of the batch */
    /* NULL, unless each value is the fold of so many rows, which needs `rows` and methods that have a fold.
     */
    const int64_t *weights;
} Groups;

typedef struct AggregateOrder {
    bool is_descending;
    bool nulls_first;
} AggregateOrder;

typedef struct AggregateCall {
    Type argument_type; /* of the first argument */
    const Environment *environment;
    Type result_type;
    int variant;   /* the aggregate's */
    size_t offset; /* of the state in a group's row; a multiple of 8 */
    Heap *heap;
    Arena *scratch;
    /* Ordered-set aggregates only: their WITHIN GROUP. */
    size_t key_count;
    const Type *key_types;
    const AggregateOrder *order;
} AggregateCall;

/* How an ordered-set aggregate wants its rows. Any but the first needs no `combine`. */
typedef enum Feeding {
    FEED_AS_THEY_COME,
    FEED_SORTED,
    FEED_DISTINCT,
} Feeding;

/* All that an aggregate needs to know of some integers, beside how many they are. */
typedef enum Fold {
    FOLD_NONE,
    FOLD_COUNT, /* nothing; the arguments may be of any type */
    FOLD_SUM,
    FOLD_MINIMUM,
    FOLD_MAXIMUM,
} Fold;

typedef struct AggregateMethods {
    size_t state_bytes;
    Fold fold;
    Feeding feeding;
    bool depends_on_order; /* as array_agg does; the rounding of floats does not count */
    bool ignores_repeats;  /* as min does */
    /* A flat vector per argument, with no null in a live row unless the signature accepts nulls. */
    MUST_USE bool (*update)(const AggregateCall *call, const Vector *arguments, const Groups *groups,
                            Selection live, Error *error);
    /* Adds the state in each of `from` to that in `into`, pair after pair, as if its rows came later.
     * It leaves `from` as it is, and keeps nothing that it points to. */
    MUST_USE bool (*combine)(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                             Error *error);
    /* Leaves the states as they are, and may be given one several times. Takes nothing from
     * the heap, but may charge its budget. */
    MUST_USE bool (*finish)(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                            Error *error);
} AggregateMethods;

/* Makes the arguments what `update` takes, and returns the rows that it is to be given. */
Selection aggregate_prepare(Vector *arguments, size_t count, bool skips_nulls, Selection live,
                            Arena *scratch);

/* The functions that only a window can compute. The operator does, so they have no methods. */
typedef enum WindowFunction {
    WINDOW_AGGREGATE, /* none of them: an ordinary aggregate */
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
} WindowFunction;

/* In "f(direct arguments) WITHIN GROUP (ORDER BY keys)", the direct arguments are the EXPRESSION_AGGREGATE's
 * own arguments and the keys are its ORDER BY. The signature lists both, in that order, and `update` is
 * given both. Direct arguments must be the same in every row of a group. */
typedef enum AggregateKind {
    AGGREGATE_PLAIN,
    AGGREGATE_ORDERED_SET, /* one key, which is the signature's last argument */
    /* Any number of keys and a direct argument for each, which the binder brings to one type with it. */
    AGGREGATE_HYPOTHETICAL,
} AggregateKind;

typedef struct Aggregate {
    /* For overload choice and the result's type; it has no kernel. count(*) takes no argument.
     * A row with a null in any argument is skipped, unless the signature accepts nulls. */
    Function signature;
    AggregateKind kind;
    const AggregateMethods *methods;
    int variant; /* which result, where several aggregates have the same methods */
    WindowFunction window_function;
} Aggregate;

/* The signatures of every overload of a name, or for NULL of every aggregate and window function. */
FunctionList aggregate_find(const char *name, Arena *arena);

static inline const Aggregate *aggregate_of(const Function *signature) {
    return CONTAINER_OF(signature, const Aggregate, signature);
}

/* The overload for exactly this type, TYPE_NONE meaning no argument; NULL if there is none. */
const Aggregate *aggregate_find_exact(const char *name, TypeId argument);
bool aggregate_is_count(const Aggregate *aggregate);
/* Null for most, 0 for count, 1 for a hypothetical rank. The value is of the signature's result type. */
Value aggregate_over_no_rows(const Aggregate *aggregate, Arena *arena);
