/* Databricks' functions of dates and times. As there, a date, either timestamp or a string may stand for a
 * day or a time of day, and is read in the session's zone. Databricks has no infinities, so those are errors.
 */
#include "engine/functions/time/calendar_kernels.h"
#include "engine/functions/time/datetime.h"
#include "engine/types/interval.h"

static MUST_USE bool cast_in_place(const Call *call, Vector *value, TypeId type, Error *error) {
    if (value->type.id == type) {
        return true;
    }
    Vector argument = *value;
    Call cast = datetime_call_with(call, &argument);
    cast.function = cast_find(argument.type.id, type, CAST_EXPLICIT);
    cast.argument_count = 1;
    cast.result_type = type_plain(type);
    TRY(cast.function->kernel(&cast, value, error));
    vector_set_type(value, cast.result_type);
    return true;
}

static MUST_USE bool check_finite(const Call *call, Vector *values, Error *error) {
    Bounds limits = values->type.id == TYPE_DATE ? DATE_BOUNDS : TIMESTAMP_BOUNDS;
    if (!datetime_is_within(call, values, limits)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "%s is not defined for an infinite value",
             call->function->name);
    }
    return true;
}

/* Runs a kernel after turning every argument but an integer into a finite date or local timestamp. */
static MUST_USE bool run_on(TypeId type, Kernel *kernel, const Call *call, Vector *result, Error *error) {
    Vector *arguments = arena_copy(call->scratch, call->arguments, call->argument_count * sizeof *arguments);
    for (Vector *argument = arguments; argument < arguments + call->argument_count; argument++) {
        if (!type_is_integer(argument->type.id)) {
            TRY(!type_is_string(argument->type.id) || cast_in_place(call, argument, TYPE_TIMESTAMPTZ, error));
            TRY(cast_in_place(call, argument, type, error) && check_finite(call, argument, error));
        }
    }
    Call converted = datetime_call_with(call, arguments);
    return kernel(&converted, result, error);
}

#define DEFINE_CONVERTING(name, type)                                           \
    static bool name##_kernel(const Call *call, Vector *result, Error *error) { \
        return run_on(type, name##_rows, call, result, error);                  \
    }

/* Fields. */

#define DEFINE_CALENDAR_FIELD(name, unit)                                     \
    static bool name##_rows(const Call *call, Vector *result, Error *error) { \
        return calendar_field(call, unit, result);                            \
    }                                                                         \
    DEFINE_CONVERTING(name, TYPE_DATE)

static bool calendar_field(const Call *call, DatetimeUnit unit, Vector *result) {
    Vector dates = vector_flatten(&call->arguments[0], call->live, call->scratch);
    KERNEL_TABLE(calendar_kernels)
        ->field[unit](kernel_operand_of(call, &dates, LAYOUT_INT32).values, call->live,
                      kernel_allocate_result(call, LAYOUT_INT32, result));
    *result = vector_narrow(result, call->live, call->scratch);
    return true;
}

DEFINE_CALENDAR_FIELD(year, UNIT_YEAR)
DEFINE_CALENDAR_FIELD(quarter, UNIT_QUARTER)
DEFINE_CALENDAR_FIELD(month, UNIT_MONTH)
DEFINE_CALENDAR_FIELD(day, UNIT_DAY)

#define DEFINE_FIELD(name, type, Stored, expression)                                       \
    static bool name##_of(const Call *call, Stored value, int16_t *result, Error *error) { \
        *result = (int16_t)(expression);                                                   \
        return true;                                                                       \
    }                                                                                      \
    DEFINE_UNARY_KERNEL(name##_rows, name##_of, Stored, int16_t)                           \
    DEFINE_CONVERTING(name, type)

DEFINE_FIELD(day_of_week, TYPE_DATE, int32_t, calendar_weekday(value) + 1)
DEFINE_FIELD(day_of_year, TYPE_DATE, int32_t, calendar_day_of_year(value))
DEFINE_FIELD(week_of_year, TYPE_DATE, int32_t, calendar_iso_week(value))
DEFINE_FIELD(hour, TYPE_TIMESTAMP, int64_t, timestamp_time(value) / MICROSECONDS_PER_HOUR)
DEFINE_FIELD(minute, TYPE_TIMESTAMP, int64_t,
             timestamp_time(value) / MICROSECONDS_PER_MINUTE % MINUTES_PER_HOUR)
DEFINE_FIELD(second, TYPE_TIMESTAMP, int64_t,
             timestamp_time(value) / MICROSECONDS_PER_SECOND % SECONDS_PER_MINUTE)

/* Arithmetic on days. */

#define DEFINE_ON_DAYS(name, expression)                                                             \
    static bool name(const Call *call, int32_t date, int64_t count, int32_t *result, Error *error) { \
        return date_store(expression, result, error);                                                \
    }                                                                                                \
    DEFINE_BINARY_KERNEL(name##_rows, name, int32_t, int64_t, int32_t)                               \
    DEFINE_CONVERTING(name, TYPE_DATE)

DEFINE_ON_DAYS(add_days, date + count)
DEFINE_ON_DAYS(subtract_days, date - count)
DEFINE_ON_DAYS(add_months, calendar_add_months(date, count))

static bool last_day(const Call *call, int32_t days, int32_t *result, Error *error) {
    CalendarDate date = calendar_from_days(days);
    *result = days - date.day + calendar_month_length(date.year, date.month);
    return true;
}
DEFINE_UNARY_KERNEL(last_day_rows, last_day, int32_t, int32_t)
DEFINE_CONVERTING(last_day, TYPE_DATE)

static bool days_between(const Call *call, int32_t end, int32_t start, int32_t *result, Error *error) {
    *result = end - start;
    return true;
}
DEFINE_BINARY_KERNEL(days_between_rows, days_between, int32_t, int32_t, int32_t)
DEFINE_CONVERTING(days_between, TYPE_DATE)

/* Arithmetic in a named unit. A day or more goes by the local calendar, and anything less by elapsed time. */

enum {
    NAMED_UNITS = UNIT_RANGE(UNIT_MICROSECOND, UNIT_YEAR)
};

static bool add_units(const Call *call, int16_t unit, int64_t count, int64_t value, int64_t *result,
                      Error *error) {
    Int128 length = (Int128)count * unit_microseconds((DatetimeUnit)unit);
    Int128 days = (Int128)count * (unit_microseconds((DatetimeUnit)unit) / MICROSECONDS_PER_DAY);
    Interval span;
    return interval_store((Int128)count * unit_months((DatetimeUnit)unit), days, unit < UNIT_DAY ? length : 0,
                          &span, error) &&
           datetime_shift(value, span, 1, datetime_zone_of(call, call->result_type), result, error);
}
DEFINE_TERNARY_KERNEL(add_units_rows, add_units, int16_t, int64_t, int64_t, int64_t)

/* A month has passed once the same day and time have come round. A last day that is not whole is dropped
 * first. */
static int64_t whole_months(int64_t start, int64_t end) {
    int32_t first = timestamp_date(start);
    int32_t last = timestamp_date(end);
    last -= last > first && timestamp_time(end) < timestamp_time(start);
    last += last < first && timestamp_time(end) > timestamp_time(start);
    CalendarDate from = calendar_from_days(first);
    CalendarDate to = calendar_from_days(last);
    return ((calendar_to_months(to) - calendar_to_months(from)) * 32 + to.day - from.day) / 32;
}

static bool units_between(const Call *call, int16_t unit, int64_t start, int64_t end, int64_t *result,
                          Error *error) {
    if (timestamp_is_infinite(start) || timestamp_is_infinite(end)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "cannot subtract infinite timestamps");
    }
    const TimeZone *zone = unit < UNIT_DAY ? NULL : datetime_zone_of(call, call->arguments[1].type);
    start = moment_to_local(start, zone);
    end = moment_to_local(end, zone);
    if (unit >= UNIT_MONTH) {
        *result = whole_months(start, end) / unit_months((DatetimeUnit)unit);
        return true;
    }
    Interval span;
    TRY(interval_store(0, 0, (Int128)end - start, &span, error));
    *result = span.microseconds / unit_microseconds((DatetimeUnit)unit);
    return true;
}
DEFINE_TERNARY_KERNEL(units_between_rows, units_between, int16_t, int64_t, int64_t, int64_t)

static bool in_named_unit_kernel(const Call *named, Vector *result, Error *error) {
    Vector arguments[] = {named->arguments[0], named->arguments[1], named->arguments[2]};
    StringView day_of_year = string_view("dayofyear", strlen("dayofyear"));
    if (arguments[0].form == FORM_CONSTANT && string_equal(vector_string(arguments, 0), &day_of_year)) {
        Value day = value_string(string_view("day", strlen("day")));
        arguments[0] = vector_constant(arguments[0].type, &day, named->scratch);
    }
    Call call = datetime_call_with(named, arguments);
    TRY(datetime_resolve_unit(&call, NAMED_UNITS, &call, error));
    return (call.result_type.id == TYPE_BIGINT ? units_between_rows : add_units_rows)(&call, result, error);
}

#define NEEDS_ZONE(type) ((type) == TYPE_TIMESTAMPTZ || (type) == TYPE_TEXT)
#define ON_DAY(function_name, result_type, function_kernel, first, second)                                \
    {                                                                                                     \
        .name = (function_name), .arguments = {first, second}, .result = (result_type),                   \
        .volatility = NEEDS_ZONE(first) || NEEDS_ZONE(second) ? VOLATILITY_STABLE : VOLATILITY_IMMUTABLE, \
        .kernel = (function_kernel)                                                                       \
    }
#define ON_ANY_DAY(name, result_type, kernel, second)                \
    ON_DAY(name, result_type, kernel, TYPE_DATE, second),            \
        ON_DAY(name, result_type, kernel, TYPE_TIMESTAMP, second),   \
        ON_DAY(name, result_type, kernel, TYPE_TIMESTAMPTZ, second), \
        ON_DAY(name, result_type, kernel, TYPE_TEXT, second)
#define FIELD(name, kernel) ON_ANY_DAY(name, TYPE_INTEGER, kernel, TYPE_NONE)

static const Function rows[] = {
    FIELD("year", year_kernel),
    FIELD("quarter", quarter_kernel),
    FIELD("month", month_kernel),
    FIELD("day", day_kernel),
    FIELD("dayofmonth", day_kernel),
    FIELD("dayofweek", day_of_week_kernel),
    FIELD("dayofyear", day_of_year_kernel),
    FIELD("weekofyear", week_of_year_kernel),
    FIELD("hour", hour_kernel),
    FIELD("minute", minute_kernel),
    FIELD("second", second_kernel),

    ON_ANY_DAY("date_add", TYPE_DATE, add_days_kernel, TYPE_INTEGER),
    ON_ANY_DAY("dateadd", TYPE_DATE, add_days_kernel, TYPE_INTEGER),
    ON_ANY_DAY("date_sub", TYPE_DATE, subtract_days_kernel, TYPE_INTEGER),
    ON_ANY_DAY("add_months", TYPE_DATE, add_months_kernel, TYPE_INTEGER),
    ON_ANY_DAY("last_day", TYPE_DATE, last_day_kernel, TYPE_NONE),
    ON_ANY_DAY("datediff", TYPE_INTEGER, days_between_kernel, TYPE_DATE),
    ON_ANY_DAY("datediff", TYPE_INTEGER, days_between_kernel, TYPE_TIMESTAMP),
    ON_ANY_DAY("datediff", TYPE_INTEGER, days_between_kernel, TYPE_TIMESTAMPTZ),
    ON_ANY_DAY("datediff", TYPE_INTEGER, days_between_kernel, TYPE_TEXT),

    FUNCTION("dateadd", TYPE_TIMESTAMP, in_named_unit_kernel, TYPE_TEXT, TYPE_BIGINT, TYPE_TIMESTAMP),
    STABLE_FUNCTION("dateadd", TYPE_TIMESTAMPTZ, in_named_unit_kernel, TYPE_TEXT, TYPE_BIGINT,
                    TYPE_TIMESTAMPTZ),
    FUNCTION("datediff", TYPE_BIGINT, in_named_unit_kernel, TYPE_TEXT, TYPE_TIMESTAMP, TYPE_TIMESTAMP),
    STABLE_FUNCTION("datediff", TYPE_BIGINT, in_named_unit_kernel, TYPE_TEXT, TYPE_TIMESTAMPTZ,
                    TYPE_TIMESTAMPTZ),
};

const FunctionTable datetime_databricks_functions = FUNCTION_TABLE(rows);
