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

/* The bucket of a number that is within the bounds. */
typedef bool InnerBucket(const Call *call, const Value *arguments, Int128 *bucket, Error *error);

static MUST_USE bool find_bucket(const Call *call, const Value *arguments, Placement placement,
                                 InnerBucket *find_inner, Value *result, Error *error) {
    Int128 count = arguments[3].integer;
    const char *fault = count <= 0                     ? "count must be greater than zero"
                        : placement.has_nan            ? "operand, lower bound, and upper bound cannot be NaN"
                        : placement.has_infinite_bound ? "lower and upper bounds must be finite"
                        : placement.direction == 0     ? "lower bound cannot equal upper bound"
                                                       : NULL;
    if (fault != NULL) {
        FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, "%s", fault);
    }
    if (placement.from_first == -placement.direction) {
        result->integer = 0;
    } else if (placement.from_last != -placement.direction) {
        result->integer = count + 1;
    } else {
        TRY(find_inner(call, arguments, &result->integer, error));
    }
    return result->integer <= INT32_MAX || exact_out_of_range(call, error);
}

static bool inner_float_bucket(const Call *call, const Value *arguments, Int128 *bucket, Error *error) {
    double first = arguments[1].real;
    double place =
        (int32_t)arguments[3].integer * (arguments[0].real - first) / (arguments[2].real - first) + 1;
    /* Where a step overflows, PostgreSQL gives what the processor makes of the conversion. */
    *bucket = place < 0x1p31 ? (int32_t)place : INT32_MIN;
    return true;
}

static int compare_floats(double left, double right) {
    return (left > right) - (left < right);
}

static MUST_USE bool float_bucket(const Call *call, const Value *arguments, Value *result, Error *error) {
    double number = arguments[0].real;
    double first = arguments[1].real;
    double last = arguments[2].real;
    Placement placement = {
        .has_nan = isnan(number) || isnan(first) || isnan(last),
        .has_infinite_bound = isinf(first) || isinf(last),
        .direction = compare_floats(last, first),
        .from_first = compare_floats(number, first),
        .from_last = compare_floats(number, last),
    };
    return find_bucket(call, arguments, placement, inner_float_bucket, result, error);
}
DEFINE_VALUE_KERNEL(float_bucket_kernel, float_bucket)

static MUST_USE bool inner_numeric_bucket(const Call *call, const Value *arguments, Int128 *bucket,
                                          Error *error) {
    Arena *scratch = call->scratch;
    StringView count = numeric_from_scaled(arguments[3].integer, 0, scratch);
    StringView place;
    StringView width;
    TRY(numeric_subtract(&arguments[0].string, &arguments[1].string, scratch, &place, error));
    TRY(numeric_subtract(&arguments[2].string, &arguments[1].string, scratch, &width, error));
    TRY(numeric_multiply(&place, &count, scratch, &place, error));
    TRY(numeric_divide(&place, &width, scratch, &place, error));
    numeric_to_scaled(&place, 0, bucket);
    ++*bucket;
    return true;
}

static MUST_USE bool numeric_bucket(const Call *call, const Value *arguments, Value *result, Error *error) {
    Placement placement = {0};
    for (size_t index = 0; index < 3; index++) {
        NumericKind kind = numeric_kind(&arguments[index].string);
        placement.has_nan |= kind == NUMERIC_NAN;
        placement.has_infinite_bound |= index > 0 && kind != NUMERIC_FINITE;
    }
    StringView differences[3];
    TRY(numeric_subtract(&arguments[2].string, &arguments[1].string, call->scratch, &differences[0], error));
    TRY(numeric_subtract(&arguments[0].string, &arguments[1].string, call->scratch, &differences[1], error));
    TRY(numeric_subtract(&arguments[0].string, &arguments[2].string, call->scratch, &differences[2], error));
    placement.direction = numeric_sign(&differences[0]);
    placement.from_first = numeric_sign(&differences[1]);
    placement.from_last = numeric_sign(&differences[2]);
    return find_bucket(call, arguments, placement, inner_numeric_bucket, result, error);
}
DEFINE_VALUE_KERNEL(numeric_bucket_kernel, numeric_bucket)

static const Function functions[] = {
    FUNCTION("width_bucket", TYPE_INTEGER, float_bucket_kernel, TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE,
             TYPE_INTEGER),
    FUNCTION("width_bucket", TYPE_INTEGER, numeric_bucket_kernel, TYPE_NUMERIC, TYPE_NUMERIC, TYPE_NUMERIC,
             TYPE_INTEGER),
};

const FunctionTable bucket_functions = FUNCTION_TABLE(functions);
