/* Casts among the date and time types. Those to or from timestamptz go by the session's zone. */
#include "engine/functions/time/datetime.h"
#include "engine/types/timetz.h"
#include "engine/vector/arithmetic.h"

static bool is_utc(const TimeZone *zone) {
    return time_zone_is_fixed(zone) && time_zone_offset_at(zone, 0) == 0;
}

/* From date. */

static bool start_of_day(const Call *call, int32_t date, int64_t *result, Error *error) {
    if (date_is_infinite(date)) {
        *result = date < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY;
        return true;
    }
    Int128 start =
        moment_from_local((Int128)date * MICROSECONDS_PER_DAY, datetime_zone_of(call, call->result_type));
    if (!timestamp_in_range(start)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date out of range for timestamp");
    }
    *result = (int64_t)start;
    return true;
}
DEFINE_UNARY_KERNEL(start_of_day_checked, start_of_day, int32_t, int64_t)

static MUST_USE bool start_of_day_kernel(const Call *call, Vector *result, Error *error) {
    Vector dates = call->arguments[0];
    Bounds limits = {.minimum = DATE_MINIMUM, .maximum = timestamp_date(TIMESTAMP_MAXIMUM)};
    Value day_length = value_integer(MICROSECONDS_PER_DAY);
    Vector factor = vector_constant(type_plain(TYPE_BIGINT), &day_length, call->scratch);
    if (is_utc(datetime_zone_of(call, call->result_type)) && datetime_is_within(call, &dates, limits) &&
        vector_arithmetic(ARITHMETIC_MULTIPLY, &dates, &factor, call->live, call->scratch, result)) {
        result->type = call->result_type;
        return true;
    }
    return start_of_day_checked(call, result, error);
}

bool datetime_run_on_midnights(const Call *call, size_t index, Kernel *kernel, Vector *result, Error *error) {
    Vector arguments[] = {call->arguments[0], call->arguments[1]};
    Call cast = datetime_call_with(call, &call->arguments[index]);
    cast.result_type = type_plain(TYPE_TIMESTAMP);
    TRY(start_of_day_kernel(&cast, &arguments[index], error));
    Call widened = datetime_call_with(call, arguments);
    return kernel(&widened, result, error);
}

/* From either timestamp. */

static bool to_date(const Call *call, int64_t value, int32_t *result, Error *error) {
    if (timestamp_is_infinite(value)) {
        *result = value < 0 ? DATE_MINUS_INFINITY : DATE_INFINITY;
        return true;
    }
    *result = timestamp_date(moment_to_local(value, datetime_zone_of(call, call->arguments[0].type)));
    return true;
}
DEFINE_UNARY_KERNEL(to_date_kernel, to_date, int64_t, int32_t)

static bool to_time(const Call *call, const Value *arguments, Value *result, Error *error) {
    int64_t value = (int64_t)arguments[0].integer;
    const TimeZone *zone = datetime_zone_of(call, call->arguments[0].type);
    if (timestamp_is_infinite(value)) {
        *result = value_null();
    } else if (call->result_type.id == TYPE_TIMETZ) {
        *result = value_integer(timetz_of_moment(value, zone));
    } else {
        *result = value_integer(timestamp_time(moment_to_local(value, zone)));
    }
    return true;
}

static bool to_time_kernel(const Call *call, Vector *result, Error *error) {
    return kernel_map_values(call, to_time, result, error) && cast_apply_modifier(call, result, error);
}

static bool change_zone(const Call *call, int64_t value, int64_t *result, Error *error) {
    return datetime_change_zone(call, value, call->environment->time_zone, result, error);
}
DEFINE_UNARY_KERNEL(change_zone_rows, change_zone, int64_t, int64_t)

static bool change_zone_kernel(const Call *call, Vector *result, Error *error) {
    Kernel *convert = is_utc(call->environment->time_zone) ? identity_kernel : change_zone_rows;
    return convert(call, result, error) && cast_apply_modifier(call, result, error);
}

/* Between time and interval. */

static bool time_to_interval(const Call *call, int64_t time, Interval *result, Error *error) {
    *result = (Interval){.microseconds = time};
    return true;
}
DEFINE_UNARY_KERNEL(time_to_interval_rows, time_to_interval, int64_t, Interval)

static bool time_to_interval_kernel(const Call *call, Vector *result, Error *error) {
    return time_to_interval_rows(call, result, error) && cast_apply_modifier(call, result, error);
}

static bool interval_to_time(const Call *call, Interval interval, int64_t *result, Error *error) {
    *result = timestamp_time(interval.microseconds);
    return true;
}
DEFINE_UNARY_KERNEL(interval_to_time_rows, interval_to_time, Interval, int64_t)

static bool interval_to_time_kernel(const Call *call, Vector *result, Error *error) {
    return interval_to_time_rows(call, result, error) && cast_apply_modifier(call, result, error);
}

/* Between time and timetz. */

static bool add_or_drop_zone(const Call *call, int64_t time, int64_t *result, Error *error) {
    const Environment *environment = call->environment;
    if (call->result_type.id == TYPE_TIME) {
        *result = timetz_unpack(time).microseconds;
    } else {
        *result =
            timetz_pack((ZonedTime){time, timetz_offset_today(time, environment->time_zone, environment)});
    }
    return true;
}
DEFINE_UNARY_KERNEL(add_or_drop_zone_rows, add_or_drop_zone, int64_t, int64_t)

static bool add_or_drop_zone_kernel(const Call *call, Vector *result, Error *error) {
    return add_or_drop_zone_rows(call, result, error) && cast_apply_modifier(call, result, error);
}

#define STABLE .volatility = VOLATILITY_STABLE

CastTable datetime_casts = {
    CAST(TYPE_DATE, TYPE_TIMESTAMP, CAST_IMPLICIT, .kernel = start_of_day_kernel),
    CAST(TYPE_DATE, TYPE_TIMESTAMPTZ, CAST_IMPLICIT, STABLE, .kernel = start_of_day_kernel),
    CAST(TYPE_TIMESTAMP, TYPE_DATE, CAST_ASSIGNMENT, .never_fails = true, .kernel = to_date_kernel),
    CAST(TYPE_TIMESTAMP, TYPE_TIME, CAST_ASSIGNMENT, .kernel = to_time_kernel),
    CAST(TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, CAST_IMPLICIT, STABLE, .kernel = change_zone_kernel),
    CAST(TYPE_TIMESTAMPTZ, TYPE_DATE, CAST_ASSIGNMENT, STABLE, .never_fails = true, .kernel = to_date_kernel),
    CAST(TYPE_TIMESTAMPTZ, TYPE_TIME, CAST_ASSIGNMENT, STABLE, .kernel = to_time_kernel),
    CAST(TYPE_TIMESTAMPTZ, TYPE_TIMESTAMP, CAST_ASSIGNMENT, STABLE, .kernel = change_zone_kernel),
    CAST(TYPE_TIMESTAMPTZ, TYPE_TIMETZ, CAST_ASSIGNMENT, STABLE, .kernel = to_time_kernel),
    CAST(TYPE_TIME, TYPE_TIMETZ, CAST_IMPLICIT, STABLE, .never_fails = true,
         .kernel = add_or_drop_zone_kernel),
    CAST(TYPE_TIMETZ, TYPE_TIME, CAST_ASSIGNMENT, .never_fails = true, .kernel = add_or_drop_zone_kernel),
    CAST(TYPE_TIME, TYPE_INTERVAL, CAST_IMPLICIT, .never_fails = true, .kernel = time_to_interval_kernel),
    CAST(TYPE_INTERVAL, TYPE_TIME, CAST_ASSIGNMENT, .never_fails = true, .kernel = interval_to_time_kernel),
};
