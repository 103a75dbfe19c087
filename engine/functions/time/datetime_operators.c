/* The arithmetic of dates, times and intervals. */
#include "engine/functions/time/datetime.h"
#include "engine/types/interval.h"
#include "engine/types/timetz.h"
#include "engine/vector/arithmetic.h"

static bool is_subtraction(const Call *call) {
    return call->function->name[0] == '-';
}

/* The fast way to add to or subtract from the first argument. False if that may be infinite, or the
 * result beyond `limits`. */
static bool shift_in_range(const Call *call, const Vector *amount, Bounds limits, Vector *result) {
    Arithmetic operation = is_subtraction(call) ? ARITHMETIC_SUBTRACT : ARITHMETIC_ADD;
    Vector values = call->arguments[0];
    return datetime_is_within(call, &values, limits) &&
           vector_arithmetic(operation, &values, amount, call->live, call->scratch, result) &&
           datetime_is_within(call, result, limits);
}

#define DEFINE_COMMUTED_KERNEL(kernel, original)                         \
    static bool kernel(const Call *call, Vector *result, Error *error) { \
        Vector arguments[] = {call->arguments[1], call->arguments[0]};   \
        Call commuted = datetime_call_with(call, arguments);             \
        return original(&commuted, result, error);                       \
    }

/* Timestamps. */

/* Months and then days move the local calendar and leave the clock; microseconds are elapsed time. */
bool datetime_shift(int64_t value, Interval span, int64_t sign, const TimeZone *zone, int64_t *result,
                    Error *error) {
    if (timestamp_is_infinite(value)) {
        *result = value;
        return true;
    }
    if (span.months != 0) {
        int64_t start = moment_to_local(value, zone);
        Int128 days = calendar_add_months(timestamp_date(start), sign * span.months);
        TRY(timestamp_store(moment_from_local(days * MICROSECONDS_PER_DAY + timestamp_time(start), zone),
                            &value, error));
    }
    if (span.days != 0) {
        Int128 local = moment_to_local(value, zone) + (Int128)sign * span.days * MICROSECONDS_PER_DAY;
        TRY(timestamp_store(moment_from_local(local, zone), &value, error));
    }
    return timestamp_store(value + (Int128)sign * span.microseconds, result, error);
}

static bool shift_timestamp(const Call *call, int64_t value, Interval span, int64_t *result, Error *error) {
    const TimeZone *zone = datetime_zone_of(call, call->result_type);
    return datetime_shift(value, span, is_subtraction(call) ? -1 : 1, zone, result, error);
}
DEFINE_BINARY_KERNEL(shift_timestamp_checked, shift_timestamp, int64_t, Interval, int64_t)

static MUST_USE bool shift_timestamp_kernel(const Call *call, Vector *result, Error *error) {
    const Interval *span = call->arguments[1].data;
    if (call->arguments[1].form == FORM_CONSTANT &&
        datetime_has_fixed_length(span, datetime_zone_of(call, call->result_type))) {
        Int128 length = (Int128)span->days * MICROSECONDS_PER_DAY + span->microseconds;
        Value value = value_integer((int64_t)length);
        Vector amount = vector_constant(type_plain(TYPE_BIGINT), &value, call->scratch);
        if (value.integer == length && shift_in_range(call, &amount, TIMESTAMP_BOUNDS, result)) {
            return true;
        }
    }
    return shift_timestamp_checked(call, result, error);
}
DEFINE_COMMUTED_KERNEL(interval_plus_timestamp_kernel, shift_timestamp_kernel)

static bool subtract_timestamps(const Call *call, int64_t left, int64_t right, Interval *result,
                                Error *error) {
    if (timestamp_is_infinite(left) || timestamp_is_infinite(right)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "cannot subtract infinite timestamps");
    }
    TRY(interval_store(0, 0, (Int128)left - right, result, error));
    result->days = (int32_t)(result->microseconds / MICROSECONDS_PER_DAY);
    result->microseconds %= MICROSECONDS_PER_DAY;
    return true;
}
DEFINE_BINARY_KERNEL(subtract_timestamps_kernel, subtract_timestamps, int64_t, int64_t, Interval)

/* Dates. */

static bool shift_date(const Call *call, int32_t date, int64_t days, int32_t *result, Error *error) {
    *result = date;
    return date_is_infinite(date) ||
           date_store(is_subtraction(call) ? date - days : date + days, result, error);
}
DEFINE_BINARY_KERNEL(shift_date_checked, shift_date, int32_t, int64_t, int32_t)

static MUST_USE bool shift_date_kernel(const Call *call, Vector *result, Error *error) {
    if (!shift_in_range(call, &call->arguments[1], DATE_BOUNDS, result)) {
        return shift_date_checked(call, result, error);
    }
    *result = vector_resize(result, layout_for_bounds(result->bounds), call->live, call->scratch);
    return true;
}
DEFINE_COMMUTED_KERNEL(integer_plus_date_kernel, shift_date_kernel)

static bool subtract_dates_kernel(const Call *call, Vector *result, Error *error) {
    Vector left = call->arguments[0];
    Vector right = call->arguments[1];
    if (!datetime_is_within(call, &left, DATE_BOUNDS) || !datetime_is_within(call, &right, DATE_BOUNDS)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "cannot subtract infinite dates");
    }
    bool fits = vector_arithmetic(ARITHMETIC_SUBTRACT, &left, &right, call->live, call->scratch, result);
    assert(fits);
    return fits;
}

static MUST_USE bool date_and_interval_kernel(const Call *call, Vector *result, Error *error) {
    return datetime_run_on_midnights(call, 0, shift_timestamp_kernel, result, error);
}
DEFINE_COMMUTED_KERNEL(interval_plus_date_kernel, date_and_interval_kernel)

static bool add_time_of_day(const Call *call, int64_t midnight, int64_t time, int64_t *result, Error *error) {
    return shift_timestamp(call, midnight, (Interval){.microseconds = time}, result, error);
}
DEFINE_BINARY_KERNEL(add_time_of_day_kernel, add_time_of_day, int64_t, int64_t, int64_t)

static MUST_USE bool date_plus_time_kernel(const Call *call, Vector *result, Error *error) {
    return datetime_run_on_midnights(call, 0, add_time_of_day_kernel, result, error);
}
DEFINE_COMMUTED_KERNEL(time_plus_date_kernel, date_plus_time_kernel)

static bool date_plus_timetz(const Call *call, int32_t date, int64_t packed, int64_t *result, Error *error) {
    if (date_is_infinite(date)) {
        *result = date < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY;
        return true;
    }
    Int128 moment = (Int128)date * MICROSECONDS_PER_DAY + timetz_at_greenwich(timetz_unpack(packed));
    if (!timestamp_in_range(moment)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date out of range for timestamp");
    }
    *result = (int64_t)moment;
    return true;
}
DEFINE_BINARY_KERNEL(date_plus_timetz_kernel, date_plus_timetz, int32_t, int64_t, int64_t)
DEFINE_COMMUTED_KERNEL(timetz_plus_date_kernel, date_plus_timetz_kernel)

/* Times, which wrap around midnight. */

static bool shift_time(const Call *call, int64_t time, Interval span, int64_t *result, Error *error) {
    int64_t amount = span.microseconds % MICROSECONDS_PER_DAY;
    *result = timestamp_time(is_subtraction(call) ? time - amount : time + amount);
    return true;
}
DEFINE_BINARY_KERNEL(shift_time_kernel, shift_time, int64_t, Interval, int64_t)
DEFINE_COMMUTED_KERNEL(interval_plus_time_kernel, shift_time_kernel)

static bool shift_timetz(const Call *call, int64_t packed, Interval span, int64_t *result, Error *error) {
    ZonedTime time = timetz_unpack(packed);
    shift_time(call, time.microseconds, span, &time.microseconds, error);
    *result = timetz_pack(time);
    return true;
}
DEFINE_BINARY_KERNEL(shift_timetz_kernel, shift_timetz, int64_t, Interval, int64_t)
DEFINE_COMMUTED_KERNEL(interval_plus_timetz_kernel, shift_timetz_kernel)

static bool subtract_times(const Call *call, int64_t left, int64_t right, Interval *result, Error *error) {
    *result = (Interval){.microseconds = left - right};
    return true;
}
DEFINE_BINARY_KERNEL(subtract_times_kernel, subtract_times, int64_t, int64_t, Interval)

/* Intervals. */

static bool shift_interval(const Call *call, Interval left, Interval right, Interval *result, Error *error) {
    return (is_subtraction(call) ? interval_subtract : interval_add)(left, right, result, error);
}
DEFINE_BINARY_KERNEL(shift_interval_kernel, shift_interval, Interval, Interval, Interval)

static bool negate_interval(const Call *call, Interval span, Interval *result, Error *error) {
    return interval_subtract((Interval){0}, span, result, error);
}
DEFINE_UNARY_KERNEL(negate_interval_kernel, negate_interval, Interval, Interval)

static bool multiply_interval(const Call *call, Interval span, double factor, Interval *result,
                              Error *error) {
    return interval_multiply(span, factor, result, error);
}
DEFINE_BINARY_KERNEL(multiply_interval_kernel, multiply_interval, Interval, double, Interval)
DEFINE_COMMUTED_KERNEL(double_times_interval_kernel, multiply_interval_kernel)

static bool divide_interval(const Call *call, Interval span, double divisor, Interval *result, Error *error) {
    return interval_divide(span, divisor, result, error);
}
DEFINE_BINARY_KERNEL(divide_interval_kernel, divide_interval, Interval, double, Interval)

static const Function rows[] = {
    FUNCTION("+", TYPE_DATE, shift_date_kernel, TYPE_DATE, TYPE_INTEGER),
    FUNCTION("+", TYPE_DATE, integer_plus_date_kernel, TYPE_INTEGER, TYPE_DATE),
    FUNCTION("-", TYPE_DATE, shift_date_kernel, TYPE_DATE, TYPE_INTEGER),
    FUNCTION("-", TYPE_INTEGER, subtract_dates_kernel, TYPE_DATE, TYPE_DATE),
    FUNCTION("+", TYPE_TIMESTAMP, date_and_interval_kernel, TYPE_DATE, TYPE_INTERVAL),
    FUNCTION("+", TYPE_TIMESTAMP, interval_plus_date_kernel, TYPE_INTERVAL, TYPE_DATE),
    FUNCTION("-", TYPE_TIMESTAMP, date_and_interval_kernel, TYPE_DATE, TYPE_INTERVAL),
    FUNCTION("+", TYPE_TIMESTAMP, date_plus_time_kernel, TYPE_DATE, TYPE_TIME),
    FUNCTION("+", TYPE_TIMESTAMP, time_plus_date_kernel, TYPE_TIME, TYPE_DATE),
    FUNCTION("+", TYPE_TIMESTAMPTZ, date_plus_timetz_kernel, TYPE_DATE, TYPE_TIMETZ),
    FUNCTION("+", TYPE_TIMESTAMPTZ, timetz_plus_date_kernel, TYPE_TIMETZ, TYPE_DATE),

    INFALLIBLE_FUNCTION("+", TYPE_TIME, shift_time_kernel, TYPE_TIME, TYPE_INTERVAL),
    INFALLIBLE_FUNCTION("+", TYPE_TIME, interval_plus_time_kernel, TYPE_INTERVAL, TYPE_TIME),
    INFALLIBLE_FUNCTION("-", TYPE_TIME, shift_time_kernel, TYPE_TIME, TYPE_INTERVAL),
    INFALLIBLE_FUNCTION("-", TYPE_INTERVAL, subtract_times_kernel, TYPE_TIME, TYPE_TIME),
    INFALLIBLE_FUNCTION("+", TYPE_TIMETZ, shift_timetz_kernel, TYPE_TIMETZ, TYPE_INTERVAL),
    INFALLIBLE_FUNCTION("+", TYPE_TIMETZ, interval_plus_timetz_kernel, TYPE_INTERVAL, TYPE_TIMETZ),
    INFALLIBLE_FUNCTION("-", TYPE_TIMETZ, shift_timetz_kernel, TYPE_TIMETZ, TYPE_INTERVAL),

    FUNCTION("+", TYPE_TIMESTAMP, shift_timestamp_kernel, TYPE_TIMESTAMP, TYPE_INTERVAL),
    FUNCTION("+", TYPE_TIMESTAMP, interval_plus_timestamp_kernel, TYPE_INTERVAL, TYPE_TIMESTAMP),
    FUNCTION("-", TYPE_TIMESTAMP, shift_timestamp_kernel, TYPE_TIMESTAMP, TYPE_INTERVAL),
    FUNCTION("-", TYPE_INTERVAL, subtract_timestamps_kernel, TYPE_TIMESTAMP, TYPE_TIMESTAMP),

    STABLE_FUNCTION("+", TYPE_TIMESTAMPTZ, shift_timestamp_kernel, TYPE_TIMESTAMPTZ, TYPE_INTERVAL),
    STABLE_FUNCTION("+", TYPE_TIMESTAMPTZ, interval_plus_timestamp_kernel, TYPE_INTERVAL, TYPE_TIMESTAMPTZ),
    STABLE_FUNCTION("-", TYPE_TIMESTAMPTZ, shift_timestamp_kernel, TYPE_TIMESTAMPTZ, TYPE_INTERVAL),
    FUNCTION("-", TYPE_INTERVAL, subtract_timestamps_kernel, TYPE_TIMESTAMPTZ, TYPE_TIMESTAMPTZ),

    FUNCTION("+", TYPE_INTERVAL, shift_interval_kernel, TYPE_INTERVAL, TYPE_INTERVAL),
    FUNCTION("-", TYPE_INTERVAL, shift_interval_kernel, TYPE_INTERVAL, TYPE_INTERVAL),
    FUNCTION("-", TYPE_INTERVAL, negate_interval_kernel, TYPE_INTERVAL),
    FUNCTION("*", TYPE_INTERVAL, multiply_interval_kernel, TYPE_INTERVAL, TYPE_DOUBLE),
    FUNCTION("*", TYPE_INTERVAL, double_times_interval_kernel, TYPE_DOUBLE, TYPE_INTERVAL),
    FUNCTION("/", TYPE_INTERVAL, divide_interval_kernel, TYPE_INTERVAL, TYPE_DOUBLE),
};

const FunctionTable datetime_operators = FUNCTION_TABLE(rows);
