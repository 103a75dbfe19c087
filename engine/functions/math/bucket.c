/* bucket.c: width_bucket, which finds a number's place in a histogram. Buckets count from 1 at the first
 * bound, which may be the greater; numbers outside the bounds are in bucket 0, or in one after the last. */
#include <math.h>

#include "engine/functions/math/exact.h"

/* What the checks and the outer buckets need to know, whatever the type of the numbers. */
typedef struct Placement {
    bool has_nan;
    bool has_infinite_bound;
    int direction; /* the signs of last - first, number - first and number - last */
    int from_first;
    int from_last;
} Placement;

#define SIGN_OF_DIFFERENCE(left, right) (((left) > (right)) - ((left) < (right)))
#define PLACEMENT_OF(number, first, last)                                                          \
    .direction = SIGN_OF_DIFFERENCE(last, first), .from_first = SIGN_OF_DIFFERENCE(number, first), \
    .from_last = SIGN_OF_DIFFERENCE(number, last)

enum {
    WITHIN_BOUNDS = -1
};

/* The bucket of a number outside the bounds, or else WITHIN_BOUNDS. */
static ALWAYS_INLINE MUST_USE bool find_outer_bucket(const Call *call, Placement placement, int32_t count,
                                                     int32_t *bucket, Error *error) {
    const char *fault = count <= 0                     ? "count must be greater than zero"
                        : placement.has_nan            ? "operand, lower bound, and upper bound cannot be NaN"
                        : placement.has_infinite_bound ? "lower and upper bounds must be finite"
                        : placement.direction == 0     ? "lower bound cannot equal upper bound"
                                                       : NULL;
    if (fault != NULL) {
        FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, "%s", fault);
    }
    if (placement.from_last != -placement.direction) {
        return !__builtin_add_overflow(count, 1, bucket) || exact_out_of_range(call, error);
    }
    *bucket = placement.from_first == -placement.direction ? 0 : WITHIN_BOUNDS;
    return true;
}

#define DEFINE_BUCKET_KERNEL(kernel, function, Number)                                                    \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) {                         \
        const Operand numbers = kernel_operand(call, 0, LAYOUT_OF(Number));                               \
        const Operand firsts = kernel_operand(call, 1, LAYOUT_OF(Number));                                \
        const Operand lasts = kernel_operand(call, 2, LAYOUT_OF(Number));                                 \
        const Operand counts = kernel_operand(call, 3, LAYOUT_INT32);                                     \
        KERNEL_LOOP(function, int32_t, OPERAND_AT(Number, numbers, row), OPERAND_AT(Number, firsts, row), \
                    OPERAND_AT(Number, lasts, row), OPERAND_AT(int32_t, counts, row));                    \
    }

static MUST_USE bool float_bucket(const Call *call, double number, double first, double last, int32_t count,
                                  int32_t *bucket, Error *error) {
    Placement placement = {
        .has_nan = isnan(number) || isnan(first) || isnan(last),
        .has_infinite_bound = isinf(first) || isinf(last),
        PLACEMENT_OF(number, first, last),
    };
    TRY(find_outer_bucket(call, placement, count, bucket, error));
    if (*bucket == WITHIN_BOUNDS) {
        double place = count * (number - first) / (last - first) + 1;
        /* Where a step overflows, PostgreSQL gives what the processor makes of the conversion. */
        *bucket = place < 0x1p31 ? (int32_t)place : INT32_MIN;
    }
    return true;
}
DEFINE_BUCKET_KERNEL(float_bucket_kernel, float_bucket, double)

static MUST_USE bool general_bucket(const Call *call, StringView number, StringView first, StringView last,
                                    int32_t count, int32_t *bucket, Error *error) {
    Arena *scratch = call->scratch;
    StringView width;
    StringView place;
    StringView excess;
    TRY(numeric_subtract(&last, &first, scratch, &width, error));
    TRY(numeric_subtract(&number, &first, scratch, &place, error));
    TRY(numeric_subtract(&number, &last, scratch, &excess, error));
    Placement placement = {
        .has_nan = numeric_kind(&number) == NUMERIC_NAN || numeric_kind(&first) == NUMERIC_NAN ||
                   numeric_kind(&last) == NUMERIC_NAN,
        .has_infinite_bound = numeric_kind(&width) != NUMERIC_FINITE,
        .direction = numeric_sign(&width),
        .from_first = numeric_sign(&place),
        .from_last = numeric_sign(&excess),
    };
    TRY(find_outer_bucket(call, placement, count, bucket, error));
    if (*bucket != WITHIN_BOUNDS) {
        return true;
    }
    StringView factor = numeric_from_scaled(count, 0, scratch);
    TRY(numeric_multiply(&place, &factor, scratch, &place, error));
    TRY(numeric_divide(&place, &width, scratch, &place, error));
    Int128 passed = 0;
    numeric_to_scaled(&place, 0, &passed);
    return !__builtin_add_overflow(passed, 1, bucket) || exact_out_of_range(call, error);
}
DEFINE_BUCKET_KERNEL(general_bucket_kernel, general_bucket, StringView)

static MUST_USE bool scaled_bucket(const Call *call, int64_t number, int64_t first, int64_t last,
                                   int32_t count, int32_t *bucket, Error *error) {
    TRY(find_outer_bucket(call, (Placement){PLACEMENT_OF(number, first, last)}, count, bucket, error));
    if (*bucket == WITHIN_BOUNDS) {
        *bucket = (int32_t)(count * (number - first) / (last - first) + 1);
    }
    return true;
}
DEFINE_BUCKET_KERNEL(scaled_bucket_kernel, scaled_bucket, int64_t)

/* A quotient is rounded to 16 digits, which can carry it into the next bucket. It cannot while the count
 * and the numbers, as integers at one scale, have fewer digits than that between them. */
static MUST_USE bool numeric_bucket_kernel(const Call *call, Vector *result, Error *error) {
    const Vector *given = call->arguments;
    Vector scaled[] = {given[0], given[1], given[2], given[3]};
    int scale = GREATER(given[0].type.scale, GREATER(given[1].type.scale, given[2].type.scale));
    int digits =
        15 - digits_count(integer_magnitude(vector_measure(&given[3], call->live, call->scratch).maximum));
    for (size_t index = 0; index < 3; index++) {
        if (!vector_is_scaled(&given[index]) ||
            !exact_round(call, &given[index], scale, ROUND_NEAREST, &scaled[index]) ||
            !exact_fits_digits(call, &scaled[index], digits)) {
            return general_bucket_kernel(call, result, error);
        }
    }
    Call on_integers = *call;
    on_integers.arguments = scaled;
    return scaled_bucket_kernel(&on_integers, result, error);
}

static const Function functions[] = {
    FUNCTION("width_bucket", TYPE_INTEGER, float_bucket_kernel, TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE,
             TYPE_INTEGER),
    FUNCTION("width_bucket", TYPE_INTEGER, numeric_bucket_kernel, TYPE_NUMERIC, TYPE_NUMERIC, TYPE_NUMERIC,
             TYPE_INTEGER),
};

const FunctionTable bucket_functions = FUNCTION_TABLE(functions);
