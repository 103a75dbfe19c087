/* Making dates, times and intervals from numbers. */
#include <math.h>

#include "engine/functions/time/datetime.h"
#include "engine/types/datetime_read.h"
#include "engine/types/digits.h"
#include "engine/types/interval.h"

/* A negative year is BC, and there is no year zero. */
static bool make_date(const Call *call, int32_t year, int32_t month, int32_t day, int32_t *result,
                      Error *error) {
    CalendarDate date = {.year = year < 0 ? year + 1 : year, .month = month, .day = day};
    bool exists = year != 0 && calendar_is_valid(date);
    if (!exists || !date_in_range(calendar_to_days(date))) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date %sout of range: %d-%02d-%02d",
             exists ? "" : "field value ", call->result_type.id == TYPE_DATE ? date.year : year, month, day);
    }
    *result = (int32_t)calendar_to_days(date);
    return true;
}
DEFINE_TERNARY_KERNEL(make_date_kernel, make_date, int32_t, int32_t, int32_t, int32_t)

/* It may be 24:00:00, and a minute may have a leap second. */
static bool make_time(const Call *call, int32_t hour, int32_t minute, double seconds, int64_t *result,
                      Error *error) {
    double microseconds = rint(seconds * MICROSECONDS_PER_SECOND);
    if (hour >= 0 && minute >= 0 && minute < MINUTES_PER_HOUR && microseconds >= 0 &&
        microseconds <= MICROSECONDS_PER_MINUTE) {
        *result = hour * MICROSECONDS_PER_HOUR + minute * MICROSECONDS_PER_MINUTE + (int64_t)microseconds;
        if (*result <= MICROSECONDS_PER_DAY) {
            return true;
        }
    }
    if (isnan(seconds)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "time field value out of range: %d:%02d:NaN", hour,
             minute);
    }
    FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "time field value out of range: %d:%02d:%02g", hour, minute,
         seconds);
}
DEFINE_TERNARY_KERNEL(make_time_kernel, make_time, int32_t, int32_t, double, int64_t)

/* Unlike AT TIME ZONE, this takes "+2" to be east of Greenwich. */
static const void *interpret_zone_or_offset(const char *name, Arena *arena, Error *error) {
    if (digit_is_decimal(name[0])) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "invalid input syntax for type numeric time zone: \"%s\"", name);
    }
    int offset = 0;
    DatetimeFault fault =
        name[0] == '+' || name[0] == '-' ? datetime_read_offset(name, &offset) : FAULT_SYNTAX;
    if (fault == FAULT_OFFSET) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "numeric time zone \"%s\" out of range", name);
    }
    return fault == FAULT_NONE ? time_zone_from_offset(offset, arena)
                               : datetime_interpret_zone(name, arena, error);
}

/* The arguments that both makers below start with: some integers, and then seconds. */
typedef struct Numbers {
    Operand integers[6];
    Operand seconds;
} Numbers;

static Numbers numbers_of(const Call *call, size_t integer_count) {
    Numbers numbers = {.seconds = kernel_operand(call, integer_count, LAYOUT_DOUBLE)};
    for (size_t index = 0; index < integer_count; index++) {
        numbers.integers[index] = kernel_operand(call, index, LAYOUT_INT32);
    }
    return numbers;
}

static inline int32_t number_at(const Numbers *numbers, size_t index, size_t row) {
    return OPERAND_AT(int32_t, numbers->integers[index], row);
}

static MUST_USE bool make_timestamp(const Call *call, const Numbers *numbers, size_t row, int64_t *result,
                                    Error *error) {
    int32_t date = 0;
    int64_t time = 0;
    TRY(make_date(call, number_at(numbers, 0, row), number_at(numbers, 1, row), number_at(numbers, 2, row),
                  &date, error) &&
        make_time(call, number_at(numbers, 3, row), number_at(numbers, 4, row),
                  OPERAND_AT(double, numbers->seconds, row), &time, error) &&
        timestamp_store((Int128)date * MICROSECONDS_PER_DAY + time, result, error));
    const TimeZone *zone = datetime_zone_of(call, call->result_type);
    if (call->argument_count > 6) {
        TRY(zone = remember(call, vector_string(&call->arguments[6], row), interpret_zone_or_offset, error));
    }
    return timestamp_store(moment_from_local(*result, zone), result, error);
}

static bool make_timestamp_kernel(const Call *call, Vector *result, Error *error) {
    const Numbers numbers = numbers_of(call, 5);
    KERNEL_LOOP(make_timestamp, int64_t, &numbers, row);
}

static MUST_USE bool make_interval(const Call *call, const Numbers *numbers, size_t row, Interval *result,
                                   Error *error) {
    double microseconds = rint(OPERAND_AT(double, numbers->seconds, row) * MICROSECONDS_PER_SECOND);
    if (!(fabs(microseconds) < 0x1p63)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "interval out of range");
    }
    return interval_store((int64_t)number_at(numbers, 0, row) * MONTHS_PER_YEAR + number_at(numbers, 1, row),
                          (int64_t)number_at(numbers, 2, row) * DAYS_PER_WEEK + number_at(numbers, 3, row),
                          (Int128)number_at(numbers, 4, row) * MICROSECONDS_PER_HOUR +
                              (Int128)number_at(numbers, 5, row) * MICROSECONDS_PER_MINUTE +
                              (int64_t)microseconds,
                          result, error);
}

static bool make_interval_kernel(const Call *call, Vector *result, Error *error) {
    const Numbers numbers = numbers_of(call, 6);
    KERNEL_LOOP(make_interval, Interval, &numbers, row);
}

static bool from_unix_seconds(const Call *call, double seconds, int64_t *result, Error *error) {
    if (isnan(seconds)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "timestamp cannot be NaN");
    }
    if (isinf(seconds)) {
        *result = seconds < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY;
        return true;
    }
    double microseconds = rint((seconds + UNIX_EPOCH_DATE * SECONDS_PER_DAY) * MICROSECONDS_PER_SECOND);
    if (fabs(microseconds) >= 0x1p63 || !timestamp_in_range((int64_t)microseconds)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "timestamp out of range: \"%g\"", seconds);
    }
    *result = (int64_t)microseconds;
    return true;
}
DEFINE_UNARY_KERNEL(from_unix_seconds_kernel, from_unix_seconds, double, int64_t)

/* make_time has the three from "hour". */
static const FunctionParameter timestamp_parameters[] = {
    {.name = "year"}, {.name = "month"}, {.name = "mday"},    {.name = "hour"},
    {.name = "min"},  {.name = "sec"},   {.name = "timezone"}};
static const FunctionParameter date_parameters[] = {{.name = "year"}, {.name = "month"}, {.name = "day"}};
static const FunctionParameter interval_parameters[] = {{"years", "0"}, {"months", "0"}, {"weeks", "0"},
                                                        {"days", "0"},  {"hours", "0"},  {"mins", "0"},
                                                        {"secs", "0"}};

#define MAKER(function_name, result_type, function_kernel, names, function_volatility, ...)                  \
    {                                                                                                        \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), .parameters = (names), \
        .volatility = VOLATILITY_##function_volatility, .kernel = (function_kernel)                          \
    }
#define FIVE_INTEGERS TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER

static const Function rows[] = {
    MAKER("make_date", TYPE_DATE, make_date_kernel, date_parameters, IMMUTABLE, TYPE_INTEGER, TYPE_INTEGER,
          TYPE_INTEGER),
    MAKER("make_time", TYPE_TIME, make_time_kernel, timestamp_parameters + 3, IMMUTABLE, TYPE_INTEGER,
          TYPE_INTEGER, TYPE_DOUBLE),
    MAKER("make_timestamp", TYPE_TIMESTAMP, make_timestamp_kernel, timestamp_parameters, IMMUTABLE,
          FIVE_INTEGERS, TYPE_DOUBLE),
    MAKER("make_timestamptz", TYPE_TIMESTAMPTZ, make_timestamp_kernel, timestamp_parameters, STABLE,
          FIVE_INTEGERS, TYPE_DOUBLE),
    MAKER("make_timestamptz", TYPE_TIMESTAMPTZ, make_timestamp_kernel, timestamp_parameters, STABLE,
          FIVE_INTEGERS, TYPE_DOUBLE, TYPE_TEXT),
    MAKER("make_interval", TYPE_INTERVAL, make_interval_kernel, interval_parameters, IMMUTABLE, FIVE_INTEGERS,
          TYPE_INTEGER, TYPE_DOUBLE),
    FUNCTION("to_timestamp", TYPE_TIMESTAMPTZ, from_unix_seconds_kernel, TYPE_DOUBLE),
};

const FunctionTable datetime_make_functions = FUNCTION_TABLE(rows);
