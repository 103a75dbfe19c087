/* extract, which gives a numeric, and date_part, which gives a double. Both start from the field as an
 * exact integer, which for the fields that have a fraction counts microseconds. */
#include <math.h>

#include "base/ascii.h"
#include "engine/functions/time/calendar_kernels.h"
#include "engine/functions/time/datetime.h"
#include "engine/types/numeric.h"
#include "engine/types/timetz.h"

enum {
    CLOCK_UNITS = UNIT_RANGE(UNIT_MICROSECOND, UNIT_HOUR) | UNIT_BIT(UNIT_EPOCH),
    CALENDAR_UNITS = UNIT_RANGE(UNIT_DAY, UNIT_MILLENNIUM) | UNIT_RANGE(UNIT_DAY_OF_WEEK, UNIT_EPOCH),
    ZONE_UNITS = UNIT_RANGE(UNIT_TIMEZONE, UNIT_TIMEZONE_MINUTE),
    /* An infinite value has these fields, which only ever grow, infinite too, and the others null. */
    GROWING_UNITS = UNIT_RANGE(UNIT_YEAR, UNIT_MILLENNIUM) | UNIT_RANGE(UNIT_ISO_YEAR, UNIT_EPOCH),
};

static const uint32_t supported_units[TYPE_COUNT] = {
    [TYPE_DATE] = CALENDAR_UNITS,
    [TYPE_TIME] = CLOCK_UNITS,
    [TYPE_TIMETZ] = CLOCK_UNITS | ZONE_UNITS,
    [TYPE_TIMESTAMP] = CLOCK_UNITS | CALENDAR_UNITS,
    [TYPE_TIMESTAMPTZ] = CLOCK_UNITS | CALENDAR_UNITS | ZONE_UNITS,
    [TYPE_INTERVAL] = CLOCK_UNITS | UNIT_BIT(UNIT_DAY) | UNIT_RANGE(UNIT_MONTH, UNIT_MILLENNIUM),
};

/* The fields as integers. */

/* There is no year, century or millennium zero: the one before the first is -1. */
static int64_t ordinal(int64_t year, int64_t years_each) {
    int64_t number = floor_divide(year - 1, years_each) + 1;
    return number > 0 ? number : number - 1;
}

static int64_t date_field(DatetimeUnit unit, int32_t days) {
    CalendarDate date = calendar_from_days(days);
    int iso_weekday = calendar_weekday(days - 1) + 1;
    switch (unit) {
    case UNIT_DAY:
        return date.day;
    case UNIT_WEEK:
        return calendar_iso_week(days);
    case UNIT_MONTH:
        return date.month;
    case UNIT_QUARTER:
        return (date.month + 2) / 3;
    case UNIT_DECADE:
        return floor_divide(date.year, 10);
    case UNIT_DAY_OF_WEEK:
        return iso_weekday % DAYS_PER_WEEK;
    case UNIT_ISO_DAY_OF_WEEK:
        return iso_weekday;
    case UNIT_DAY_OF_YEAR:
        return calendar_day_of_year(days);
    case UNIT_ISO_YEAR:
        return ordinal(calendar_from_days(calendar_iso_thursday(days)).year, 1);
    case UNIT_JULIAN:
        return days - DATE_MINIMUM;
    case UNIT_EPOCH:
        return (days - UNIX_EPOCH_DATE) * SECONDS_PER_DAY;
    default:
        return ordinal(date.year, unit_months(unit) / MONTHS_PER_YEAR);
    }
}

static int64_t clock_field(DatetimeUnit unit, int64_t microseconds) {
    switch (unit) {
    case UNIT_EPOCH:
        return microseconds;
    case UNIT_HOUR:
        return microseconds / MICROSECONDS_PER_HOUR;
    case UNIT_MINUTE:
        return microseconds / MICROSECONDS_PER_MINUTE % MINUTES_PER_HOUR;
    default:
        return microseconds % MICROSECONDS_PER_MINUTE;
    }
}

static int64_t zone_field(DatetimeUnit unit, int64_t offset_microseconds) {
    return unit == UNIT_TIMEZONE
               ? offset_microseconds / MICROSECONDS_PER_SECOND
               : clock_field(unit == UNIT_TIMEZONE_HOUR ? UNIT_HOUR : UNIT_MINUTE, offset_microseconds);
}

static int64_t timetz_field(DatetimeUnit unit, ZonedTime time) {
    if ((ZONE_UNITS & UNIT_BIT(unit)) != 0) {
        return zone_field(unit, time.offset * MICROSECONDS_PER_SECOND);
    }
    return unit == UNIT_EPOCH ? timetz_at_greenwich(time) : clock_field(unit, time.microseconds);
}

static Int128 timestamp_field(DatetimeUnit unit, int64_t moment, const TimeZone *zone) {
    if (unit == UNIT_EPOCH) {
        return (Int128)moment - UNIX_EPOCH_TIMESTAMP;
    }
    int64_t local = moment_to_local(moment, zone);
    switch (unit) {
    case UNIT_JULIAN:
        return (Int128)local - TIMESTAMP_MINIMUM;
    case UNIT_TIMEZONE:
    case UNIT_TIMEZONE_HOUR:
    case UNIT_TIMEZONE_MINUTE:
        return zone_field(unit, local - moment);
    default:
        return unit < UNIT_DAY ? clock_field(unit, timestamp_time(local))
                               : date_field(unit, timestamp_date(local));
    }
}

/* The months and days of an interval in seconds, with 365.25 days to a year. */
static int64_t interval_calendar_seconds(Interval span) {
    int64_t days = (int64_t)span.months % MONTHS_PER_YEAR * DAYS_PER_MONTH + span.days;
    return days * SECONDS_PER_DAY + (int64_t)span.months / MONTHS_PER_YEAR * (1461 * SECONDS_PER_DAY / 4);
}

static Int128 interval_field(DatetimeUnit unit, Interval span) {
    switch (unit) {
    case UNIT_EPOCH:
        return (Int128)interval_calendar_seconds(span) * MICROSECONDS_PER_SECOND + span.microseconds;
    case UNIT_DAY:
        return span.days;
    case UNIT_MONTH:
        return span.months % MONTHS_PER_YEAR;
    case UNIT_QUARTER:
        return span.months % MONTHS_PER_YEAR / 3 + 1;
    default:
        return unit < UNIT_DAY ? clock_field(unit, span.microseconds) : span.months / unit_months(unit);
    }
}

static TypeId source_type(const Call *call) {
    return call->arguments[1].type.id;
}

/* Of a finite value of any type but interval. */
static Int128 integer_field(const Call *call, DatetimeUnit unit, int64_t value) {
    switch (source_type(call)) {
    case TYPE_DATE:
        return date_field(unit, (int32_t)value);
    case TYPE_TIME:
        return clock_field(unit, value);
    case TYPE_TIMETZ:
        return timetz_field(unit, timetz_unpack(value));
    case TYPE_TIMESTAMP:
        return timestamp_field(unit, value, NULL);
    default:
        return timestamp_field(unit, value, call->environment->time_zone);
    }
}

/* From integers to results. */

static int field_scale(const Call *call, DatetimeUnit unit) {
    if (unit == UNIT_SECOND || (unit == UNIT_EPOCH && source_type(call) != TYPE_DATE)) {
        return SECOND_FRACTION_DIGITS;
    }
    return unit == UNIT_MILLISECOND ? 3 : 0;
}

/* The one field whose fraction is not a decimal one. */
static bool is_fraction_of_days(const Call *call, DatetimeUnit unit) {
    return unit == UNIT_JULIAN && source_type(call) != TYPE_DATE;
}

/* Whole seconds and their fraction are added as PostgreSQL adds them, so that the last bit agrees. */
static double seconds_to_double(int64_t microseconds, double per_second) {
    int64_t seconds = microseconds / MICROSECONDS_PER_SECOND;
    return (double)seconds * per_second +
           (double)(microseconds % MICROSECONDS_PER_SECOND) / (1e6 / per_second);
}

static double field_to_double(const Call *call, DatetimeUnit unit, Int128 field) {
    if (is_fraction_of_days(call, unit)) {
        Int128 days = field / MICROSECONDS_PER_DAY;
        return (double)days + seconds_to_double((int64_t)(field % MICROSECONDS_PER_DAY), 1) / SECONDS_PER_DAY;
    }
    if (unit == UNIT_SECOND || unit == UNIT_MILLISECOND) {
        return seconds_to_double((int64_t)field, unit == UNIT_SECOND ? 1 : 1000);
    }
    return field_scale(call, unit) == 0 ? (double)field : (double)field / MICROSECONDS_PER_SECOND;
}

static MUST_USE bool field_to_numeric(const Call *call, DatetimeUnit unit, Int128 field, StringView *number,
                                      Error *error) {
    Arena *arena = call->scratch;
    if (!is_fraction_of_days(call, unit)) {
        *number = numeric_from_scaled(field, field_scale(call, unit), arena);
        return true;
    }
    StringView days = numeric_from_scaled(field / MICROSECONDS_PER_DAY, 0, arena);
    StringView time = numeric_from_scaled(field % MICROSECONDS_PER_DAY, 0, arena);
    StringView day_length = numeric_from_scaled(MICROSECONDS_PER_DAY, 0, arena);
    StringView fraction;
    return numeric_divide(&time, &day_length, arena, &fraction, error) &&
           numeric_add(&days, &fraction, arena, number, error);
}

/* The general way, a row at a time. */

static MUST_USE bool extract_infinite(const Call *call, DatetimeUnit unit, bool is_negative, Value *result,
                                      Error *error) {
    const char *text = is_negative ? "-Infinity" : "Infinity";
    *result = value_null();
    return (GROWING_UNITS & UNIT_BIT(unit)) == 0 ||
           value_read_text(call->result_type, text, strlen(text), call->environment, call->scratch, result,
                           error);
}

static bool extract_row(const Call *call, const Value *arguments, Value *result, Error *error) {
    DatetimeUnit unit = (DatetimeUnit)arguments[0].integer;
    bool gives_double = call->result_type.id == TYPE_DOUBLE;
    Int128 field;
    if (source_type(call) == TYPE_INTERVAL) {
        Interval span = arguments[1].interval;
        if (gives_double && unit == UNIT_EPOCH) {
            result->real =
                (double)span.microseconds / MICROSECONDS_PER_SECOND + (double)interval_calendar_seconds(span);
            return true;
        }
        field = interval_field(unit, span);
    } else {
        int64_t value = (int64_t)arguments[1].integer;
        if (source_type(call) == TYPE_DATE ? date_is_infinite(value) : timestamp_is_infinite(value)) {
            return extract_infinite(call, unit, value < 0, result, error);
        }
        field = integer_field(call, unit, value);
    }
    if (gives_double) {
        result->real = field_to_double(call, unit, field);
        return true;
    }
    return field_to_numeric(call, unit, field, &result->string, error);
}

/* The fast ways, for one unit and finite values. */

static bool scaled_field(const Call *call, int16_t unit, int64_t value, int64_t *result, Error *error) {
    *result = (int64_t)integer_field(call, (DatetimeUnit)unit, value);
    return true;
}
DEFINE_BINARY_KERNEL(scaled_field_kernel, scaled_field, int16_t, int64_t, int64_t)

static bool double_field(const Call *call, int16_t unit, int64_t value, double *result, Error *error) {
    *result = field_to_double(call, (DatetimeUnit)unit, integer_field(call, (DatetimeUnit)unit, value));
    return true;
}
DEFINE_BINARY_KERNEL(double_field_kernel, double_field, int16_t, int64_t, double)

/* False unless the argument holds dates of our era, and the unit has a vectorized loop. */
static bool extract_with_loop(const Call *call, DatetimeUnit unit, Vector *result) {
    CalendarFieldLoop *loop = KERNEL_TABLE(calendar_kernels)->field[unit];
    Vector dates = call->arguments[1];
    Bounds our_era = {.minimum = calendar_to_days((CalendarDate){1, 1, 1}), .maximum = DATE_MAXIMUM};
    if (loop == NULL || source_type(call) != TYPE_DATE || dates.form != FORM_FLAT ||
        !datetime_is_within(call, &dates, our_era)) {
        return false;
    }
    loop(kernel_operand(call, 1, LAYOUT_INT32).values, call->live,
         kernel_allocate_result(call, LAYOUT_INT32, result));
    return true;
}

static MUST_USE bool extract_scaled(const Call *call, DatetimeUnit unit, Vector *result, Error *error) {
    TRY(extract_with_loop(call, unit, result) || scaled_field_kernel(call, result, error));
    result->type.scale = field_scale(call, unit);
    /* Fields span little, and narrow keys make grouping by them cheap. */
    *result = vector_narrow(result, call->live, call->scratch);
    return true;
}

static bool has_small_finite_values(const Call *call) {
    Vector values = call->arguments[1];
    /* Beyond this, the microseconds since 1970 need more than 64 bits. */
    Bounds timestamps = {.minimum = TIMESTAMP_MINIMUM, .maximum = TIMESTAMP_MAXIMUM + UNIX_EPOCH_TIMESTAMP};
    return source_type(call) != TYPE_INTERVAL && source_type(call) != TYPE_TIMETZ &&
           datetime_is_within(call, &values, source_type(call) == TYPE_DATE ? DATE_BOUNDS : timestamps);
}

static bool extract_kernel(const Call *named, Vector *result, Error *error) {
    Call call;
    TRY(datetime_resolve_unit(named, supported_units[source_type(named)], &call, error));
    if (call.arguments[0].form == FORM_CONSTANT && has_small_finite_values(&call)) {
        DatetimeUnit unit = (DatetimeUnit)vector_integer(&call.arguments[0], 0);
        if (call.result_type.id == TYPE_DOUBLE) {
            return double_field_kernel(&call, result, error);
        }
        if (!is_fraction_of_days(&call, unit)) {
            return extract_scaled(&call, unit, result, error);
        }
    }
    return kernel_map_values(&call, extract_row, result, error);
}

/* Unlike extract, date_part takes a date as its midnight, so that it has an hour. */
static bool date_part_of_date_kernel(const Call *call, Vector *result, Error *error) {
    return datetime_run_on_midnights(call, 1, extract_kernel, result, error);
}

static int whole_scale(const Type *arguments) {
    return 0;
}

/* With a known scale, the field is a plain integer to groupings, joins and sorts. */
static bool is_whole_field(const Value *name, Arena *scratch) {
    TRY(!name->is_null);
    const char *word = arena_copy_text(scratch, string_data(&name->string), name->string.length);
    DatetimeUnit unit = datetime_find_unit(ascii_lower_copy(word, scratch));
    return unit != UNIT_MILLISECOND && unit != UNIT_SECOND && unit != UNIT_EPOCH && unit != UNIT_JULIAN;
}

#define EXTRACT(source, how_volatile)                                                                 \
    {                                                                                                 \
        .name = "extract", .arguments = {TYPE_TEXT, source}, .result = TYPE_NUMERIC,                  \
        .volatility = (how_volatile), .gives_whole_numbers = is_whole_field, .kernel = extract_kernel \
    }

static const Function rows[] = {
    {.name = "extract",
     .arguments = {TYPE_TEXT, TYPE_DATE},
     .result = TYPE_NUMERIC,
     .result_scale = whole_scale,
     .kernel = extract_kernel},
    EXTRACT(TYPE_TIME, VOLATILITY_IMMUTABLE),
    EXTRACT(TYPE_TIMETZ, VOLATILITY_IMMUTABLE),
    EXTRACT(TYPE_TIMESTAMP, VOLATILITY_IMMUTABLE),
    EXTRACT(TYPE_TIMESTAMPTZ, VOLATILITY_STABLE),
    EXTRACT(TYPE_INTERVAL, VOLATILITY_IMMUTABLE),
    FUNCTION("date_part", TYPE_DOUBLE, date_part_of_date_kernel, TYPE_TEXT, TYPE_DATE),
    FUNCTION("date_part", TYPE_DOUBLE, extract_kernel, TYPE_TEXT, TYPE_TIME),
    FUNCTION("date_part", TYPE_DOUBLE, extract_kernel, TYPE_TEXT, TYPE_TIMETZ),
    FUNCTION("date_part", TYPE_DOUBLE, extract_kernel, TYPE_TEXT, TYPE_TIMESTAMP),
    STABLE_FUNCTION("date_part", TYPE_DOUBLE, extract_kernel, TYPE_TEXT, TYPE_TIMESTAMPTZ),
    FUNCTION("date_part", TYPE_DOUBLE, extract_kernel, TYPE_TEXT, TYPE_INTERVAL),
};

const FunctionTable datetime_extract_functions = FUNCTION_TABLE(rows);
