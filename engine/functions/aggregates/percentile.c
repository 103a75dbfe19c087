/* percentile_cont, percentile_disc and median. In general a group's values come sorted and are picked by
 * position. One fraction of floats, the usual case, is found by selection instead, in linear time. */
#include <math.h>

#include "engine/functions/aggregates/pile.h"
#include "engine/types/interval.h"
#include "engine/vector/hash.h"

static MUST_USE bool check_fraction(double fraction, Error *error) {
    if (isnan(fraction)) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "percentile value NaN is not between 0 and 1");
    }
    if (fraction < 0 || fraction > 1) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "percentile value %g is not between 0 and 1",
             fraction);
    }
    return true;
}

/* Where a continuous percentile lies: `beyond` of the way from one value to the next. */
typedef struct Position {
    size_t index;
    double beyond;
} Position;

static Position position_of(double fraction, size_t count) {
    double exact = fraction * (double)(count - 1);
    return (Position){.index = (size_t)exact, .beyond = exact - floor(exact)};
}

static double interpolate(double first, double second, double beyond) {
    return first + beyond * (second - first);
}

/* Sorted values. */

typedef struct Sorted {
    Pile values;        /* 16 bytes each */
    KeptValue fraction; /* or an array of them */
} Sorted;

static bool update_sorted(const AggregateCall *call, const Vector *arguments, const Groups *groups,
                          Selection live, Error *error) {
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        Sorted *sorted = group_state(call, groups, row);
        TRY(sorted->fraction.is_set || kept_value_take(&sorted->fraction, &arguments[0], row, call, error));
        Value value = vector_get(&arguments[1], row, call->scratch);
        bool is_string = arguments[1].layout == LAYOUT_STRING || arguments[1].type.id == TYPE_NUMERIC;
        TRY(!is_string || string_keep(&value.string, call->heap, error));
        TRY(pile_append(&sorted->values, &value.string, sizeof value.string, call->heap, error));
    }
    return true;
}

static Value sorted_value(const Sorted *sorted, size_t index) {
    return value_string(((const StringView *)sorted->values.bytes)[index]);
}

static MUST_USE bool pick(const AggregateCall *call, const Sorted *sorted, double fraction, Value *result,
                          Error *error) {
    TRY(check_fraction(fraction, error));
    size_t count = sorted->values.length / sizeof(StringView);
    if (call->variant == PERCENTILE_DISCRETE) {
        *result = sorted_value(sorted, (size_t)fmax(ceil(fraction * (double)count), 1) - 1);
        return true;
    }
    Position position = position_of(fraction, count);
    *result = sorted_value(sorted, position.index);
    if (position.beyond == 0) {
        return true;
    }
    Value next = sorted_value(sorted, position.index + 1);
    if (call->key_types[0].id == TYPE_DOUBLE) {
        result->real = interpolate(result->real, next.real, position.beyond);
        return true;
    }
    Interval step;
    return interval_subtract(next.interval, result->interval, &step, error) &&
           interval_multiply(step, position.beyond, &step, error) &&
           interval_add(step, result->interval, &result->interval, error);
}

static bool sorted_result(const AggregateCall *call, const void *state, Value *result, Error *error) {
    const Sorted *sorted = state;
    Value wanted = kept_value_get(&sorted->fraction);
    if (wanted.is_null) {
        return true;
    }
    if (!type_is_array(call->argument_type.id)) {
        return pick(call, sorted, wanted.real, result, error);
    }
    ArrayView fractions = array_view(&wanted.string);
    Value *elements = finish_allocate(call, fractions.count * sizeof *elements, error);
    TRY(elements);
    array_unpack(&fractions, elements);
    for (size_t index = 0; index < fractions.count; index++) {
        TRY(elements[index].is_null || pick(call, sorted, elements[index].real, &elements[index], error));
    }
    return finish_make_array(call, &fractions.shape, elements, result, error);
}
DEFINE_FINISH(finish_sorted, sorted_result)

const AggregateMethods sorted_percentile_methods = {
    .state_bytes = sizeof(Sorted), .feeding = FEED_SORTED, .update = update_sorted, .finish = finish_sorted};

/* Selection among floats, which are kept as integers that have the order that the call asks for. */

typedef struct Unsorted {
    Pile codes;
    double fraction;
} Unsorted;

static int64_t direction_mask(const AggregateCall *call) {
    return call->key_count > 0 && call->order[0].is_descending ? -1 : 0;
}

/* Its own inverse. */
static inline int64_t flip_if_negative(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline int64_t encode(double number, int64_t direction) {
    int64_t bits = 0;
    memcpy(&bits, &(double){isnan(number) ? NAN : number}, sizeof bits);
    return flip_if_negative(bits) ^ direction;
}

static double decode(int64_t code, int64_t direction) {
    double number = 0;
    memcpy(&number, &(int64_t){flip_if_negative(code ^ direction)}, sizeof number);
    return number;
}

/* median has no WITHIN GROUP, and no fraction before its value. */
static bool update_unsorted(const AggregateCall *call, const Vector *arguments, const Groups *groups,
                            Selection live, Error *error) {
    const double *fractions = call->key_count > 0 ? arguments[0].data : NULL;
    const double *numbers = arguments[call->key_count].data;
    const int64_t direction = direction_mask(call);
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        Unsorted *unsorted = group_state(call, groups, row);
        unsorted->fraction = fractions == NULL ? 0.5 : fractions[row];
        int64_t code = encode(numbers[row], direction);
        TRY(pile_append(&unsorted->codes, &code, sizeof code, call->heap, error));
    }
    return true;
}

static MUST_USE bool add_unsorted(const AggregateCall *call, Unsorted *unsorted, const Unsorted *other,
                                  Error *error) {
    if (other->codes.length == 0) {
        return true;
    }
    unsorted->fraction = other->fraction;
    return pile_append(&unsorted->codes, other->codes.bytes, other->codes.length, call->heap, error);
}
DEFINE_COMBINE(combine_unsorted, add_unsorted)

/* The code that a sort would put at `index`. Each round keeps one side of a pivot, without branches, in
 * `spare`, which has room for `count` codes. */
static int64_t select_code(const int64_t *codes, size_t count, size_t index, int64_t *spare) {
    for (;; codes = spare) {
        assert(index < count);
        int64_t pivot = codes[hash_mix(count, index) % count];
        size_t lower = 0;
        size_t higher = 0;
        for (size_t at = 0; at < count; at++) {
            lower += codes[at] < pivot;
            higher += codes[at] > pivot;
        }
        if (index >= lower && index < count - higher) {
            return pivot;
        }
        int64_t side = index < lower ? 0 : -1;
        index -= index < lower ? 0 : count - higher;
        size_t kept = 0;
        for (size_t at = 0; at < count; at++) {
            spare[kept] = codes[at];
            kept += (codes[at] ^ side) < (pivot ^ side);
        }
        count = kept;
    }
}

/* The code at `index + 1`, given the one at `index`. */
static int64_t next_code(const int64_t *codes, size_t count, size_t index, int64_t code) {
    size_t up_to = 0;
    int64_t next = INT64_MAX;
    for (size_t at = 0; at < count; at++) {
        up_to += codes[at] <= code;
        int64_t candidate = codes[at] > code ? codes[at] : INT64_MAX;
        next = LESSER(next, candidate);
    }
    return up_to > index + 1 ? code : next;
}

static bool unsorted_result(const AggregateCall *call, const void *state, Value *result, Error *error) {
    const Unsorted *unsorted = state;
    const int64_t *codes = (const int64_t *)unsorted->codes.bytes;
    size_t count = unsorted->codes.length / sizeof *codes;
    if (count == 0) {
        return true;
    }
    TRY(check_fraction(unsorted->fraction, error));
    int64_t *spare = finish_allocate(call, unsorted->codes.length, error);
    TRY(spare);
    Position position = position_of(unsorted->fraction, count);
    int64_t code = select_code(codes, count, position.index, spare);
    *result = value_real(decode(code, direction_mask(call)));
    if (position.beyond != 0) {
        double next = decode(next_code(codes, count, position.index, code), direction_mask(call));
        result->real = interpolate(result->real, next, position.beyond);
    }
    return true;
}
DEFINE_FINISH(finish_unsorted, unsorted_result)

const AggregateMethods float_percentile_methods = {.state_bytes = sizeof(Unsorted),
                                                   .update = update_unsorted,
                                                   .combine = combine_unsorted,
                                                   .finish = finish_unsorted};
