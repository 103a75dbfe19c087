/* series.c: generate_series. */
#include "engine/functions/array/series.h"

#include "engine/functions/time/datetime.h"
#include "engine/types/numeric.h"

static MUST_USE bool check_step(bool is_zero, Error *error) {
    if (is_zero) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "step size cannot equal zero");
    }
    return true;
}

/* No statement lives to read more rows than a set can count. */
static uint64_t count_after_steps(Int128 steps) {
    return steps >= UINT64_MAX ? UINT64_MAX : (uint64_t)steps + 1;
}

/* Integers. */

/* Unsigned, since a step times its number may wrap around on the way to a value that fits. */
typedef struct Progression {
    uint64_t start;
    uint64_t step;
} Progression;

RowSet series_of_integers(const Call *call, int64_t start, int64_t stop, int64_t step) {
    if (step > 0 ? start > stop : start < stop) {
        return (RowSet){0};
    }
    Progression *progression = NEW(call->scratch, Progression);
    *progression = (Progression){.start = (uint64_t)start, .step = (uint64_t)step};
    return (RowSet){.count = count_after_steps(((Int128)stop - start) / step), .state = progression};
}

bool series_read_integers(const Call *call, const RowSet *set, uint64_t first, size_t count, Vector *columns,
                          size_t at, Error *error) {
    const Progression progression = *(const Progression *)set->state;
    uint64_t start = progression.start + first * progression.step;
    if (columns->layout == LAYOUT_INT32) {
        uint32_t *values = (uint32_t *)columns->data + at;
        for (uint32_t index = 0; index < (uint32_t)count; index++) {
            values[index] = (uint32_t)start + index * (uint32_t)progression.step;
        }
    } else {
        uint64_t *values = (uint64_t *)columns->data + at;
        for (size_t index = 0; index < count; index++) {
            values[index] = start + index * progression.step;
        }
    }
    return true;
}

static MUST_USE bool open_integers(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    int64_t step = call->argument_count == 3 ? (int64_t)arguments[2].integer : 1;
    TRY(check_step(step == 0, error));
    *set = series_of_integers(call, (int64_t)arguments[0].integer, (int64_t)arguments[1].integer, step);
    return true;
}
static const SetMethods integer_methods = {.open = open_integers, .read = series_read_integers};

/* Numerics. */

typedef struct NumericProgression {
    StringView start;
    StringView step;
} NumericProgression;

static MUST_USE bool check_finite(const Call *call, const Value *arguments, Error *error) {
    static const char *const names[] = {"start value", "stop value", "step size"};
    for (size_t index = 0; index < call->argument_count && index < COUNT_OF(names); index++) {
        NumericKind kind = numeric_kind(&arguments[index].string);
        if (kind != NUMERIC_FINITE) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "%s cannot be %s", names[index],
                 kind == NUMERIC_NAN ? "NaN" : "infinity");
        }
    }
    return true;
}

static MUST_USE bool open_numerics(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    TRY(check_finite(call, arguments, error));
    Arena *arena = call->scratch;
    NumericProgression *progression = NEW(arena, NumericProgression);
    progression->start = arguments[0].string;
    progression->step = call->argument_count == 3 ? arguments[2].string : numeric_from_scaled(1, 0, arena);
    TRY(check_step(numeric_sign(&progression->step) == 0, error));
    StringView span;
    TRY(numeric_subtract(&arguments[1].string, &progression->start, arena, &span, error));
    if (numeric_sign(&span) == -numeric_sign(&progression->step)) {
        return true;
    }
    TRY(numeric_divide_whole(&span, &progression->step, arena, &span, error));
    Int128 steps = 0;
    bool fits = numeric_to_scaled(&span, 0, &steps) == SCALED_EXACT;
    *set = (RowSet){.count = count_after_steps(fits ? steps : INT128_MAX), .state = progression};
    return true;
}

static MUST_USE bool read_numerics(const Call *call, const RowSet *set, uint64_t first, size_t count,
                                   Vector *columns, size_t at, Error *error) {
    const NumericProgression *progression = set->state;
    StringView *values = (StringView *)columns->data + at;
    /* The first of all keeps its own scale; the others have the step's, if that is greater. */
    values[0] = progression->start;
    if (first > 0) {
        StringView distance = numeric_from_scaled(first, 0, call->scratch);
        TRY(numeric_multiply(&distance, &progression->step, call->scratch, &distance, error));
        TRY(numeric_add(&progression->start, &distance, call->scratch, values, error));
    }
    for (size_t index = 1; index < count; index++) {
        TRY(numeric_add(&values[index - 1], &progression->step, call->scratch, &values[index], error));
    }
    return true;
}
static const SetMethods numeric_methods = {.open = open_numerics, .read = read_numerics};

/* Timestamps. */

typedef struct Timeline {
    RowSet even;   /* if the step has a fixed length */
    Block *listed; /* otherwise each value follows from the one before, and they are all worked out at once */
    /* The step after the last value leaves the range of a timestamp. That fails only when it is reached, so
     * that a LIMIT can end a series that runs to infinity. */
    bool overflows;
} Timeline;

static MUST_USE bool list_timestamps(const Call *call, const Value *arguments, bool ascends, RowSet *set,
                                     Error *error) {
    Timeline *timeline = set->state;
    const TimeZone *zone = datetime_zone_of(call, call->result_type);
    Block *block = timeline->listed = block_create(call->scratch);
    int64_t value = (int64_t)arguments[0].integer;
    int64_t stop = (int64_t)arguments[1].integer;
    while (!timeline->overflows && (ascends ? value <= stop : value >= stop)) {
        size_t used = set->count * sizeof value;
        TRY(used < block->capacity ||
            block_reserve(block, call->budget, 2 * used + sizeof value, used, error));
        ((int64_t *)block->data)[set->count++] = value;
        timeline->overflows = !datetime_shift(value, arguments[2].interval, 1, zone, &value, error);
    }
    return true;
}

static MUST_USE bool open_timestamps(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    const Interval *step = &arguments[2].interval;
    Int128 length = type_info(TYPE_INTERVAL)->key(&arguments[2], call->scratch).integer;
    TRY(check_step(length == 0, error));
    Timeline *timeline = set->state = NEW(call->scratch, Timeline);
    int64_t start = (int64_t)arguments[0].integer;
    if (!datetime_has_fixed_length(step, datetime_zone_of(call, call->result_type)) ||
        length != (int64_t)length || timestamp_is_infinite(start)) {
        return list_timestamps(call, arguments, length > 0, set, error);
    }
    Int128 stop = length > 0 ? LESSER(arguments[1].integer, TIMESTAMP_MAXIMUM)
                             : GREATER(arguments[1].integer, TIMESTAMP_MINIMUM);
    timeline->even = series_of_integers(call, start, (int64_t)stop, (int64_t)length);
    set->count = timeline->even.count;
    timeline->overflows = !timestamp_in_range(start + length * set->count);
    return true;
}

static MUST_USE bool read_timestamps(const Call *call, const RowSet *set, uint64_t first, size_t count,
                                     Vector *columns, size_t at, Error *error) {
    const Timeline *timeline = set->state;
    if (timeline->overflows && first + count == set->count) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "timestamp out of range");
    }
    if (timeline->listed == NULL) {
        return series_read_integers(call, &timeline->even, first, count, columns, at, error);
    }
    memcpy((int64_t *)columns->data + at, (const int64_t *)timeline->listed->data + first,
           count * sizeof(int64_t));
    return true;
}
static const SetMethods timestamp_methods = {.open = open_timestamps, .read = read_timestamps};

#define NUMBER_SERIES(type, methods)                            \
    SET_FUNCTION("generate_series", type, methods, type, type), \
        SET_FUNCTION("generate_series", type, methods, type, type, type)

static const Function functions[] = {
    NUMBER_SERIES(TYPE_INTEGER, integer_methods),
    NUMBER_SERIES(TYPE_BIGINT, integer_methods),
    NUMBER_SERIES(TYPE_NUMERIC, numeric_methods),
    SET_FUNCTION("generate_series", TYPE_TIMESTAMP, timestamp_methods, TYPE_TIMESTAMP, TYPE_TIMESTAMP,
                 TYPE_INTERVAL),
    {.name = "generate_series",
     .arguments = {TYPE_TIMESTAMPTZ, TYPE_TIMESTAMPTZ, TYPE_INTERVAL},
     .result = TYPE_TIMESTAMPTZ,
     .volatility = VOLATILITY_STABLE,
     .set = &timestamp_methods},
};

const FunctionTable series_functions = FUNCTION_TABLE(functions);
