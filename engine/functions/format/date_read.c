/* to_date and to_timestamp: from the fields that date_scan found to a value. */
#include "engine/functions/format/date_scan.h"
#include "engine/types/datetime.h"

enum {
    OFFSET_MAXIMUM_HOURS = 15,
    /* Beyond every date, and small enough that no arithmetic on it overflows. */
    YEAR_LIMIT = 1 << 23,
};

typedef struct Reading {
    const StringView *text;
    DateFields fields;
    /* A part that was not given is 1, or for the year 1 BC. */
    int64_t year;
    int64_t month;
    int64_t day;
    bool has_year;
    bool has_month;
    bool has_day;
    int64_t days;
    int64_t clock;
    Error *error;
} Reading;

static MUST_USE bool field_out_of_range(const Reading *reading) {
    FAIL(reading->error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"%.*s\"",
         (int)reading->text->length, string_data(reading->text));
}

static void settle_year(Reading *reading) {
    const int64_t *values = reading->fields.values;
    int64_t sign = values[FIELD_ERA] ? -1 : 1;
    int64_t century = sign * values[FIELD_CENTURY];
    int64_t year = values[FIELD_YEAR];
    reading->has_year = year != 0 || century != 0;
    if (century != 0 && year == 0) {
        year = (century > 0 ? century - 1 : century) * 100 + 1;
    } else if (century != 0 && reading->fields.year_digits <= 2) {
        int64_t within = year % 100 == 0 ? 100 : year % 100;
        year = century > 0 ? (century - 1) * 100 + within : (century + 1) * 100 - within + 1;
    } else {
        year = sign * year + (sign * year < 0);
    }
    reading->year = LESSER(GREATER(year, -YEAR_LIMIT), YEAR_LIMIT);
}

static MUST_USE bool set_whole_date(Reading *reading, int64_t days) {
    if (days < CALENDAR_FIRST_DAY || days > INT32_MAX) {
        return field_out_of_range(reading);
    }
    CalendarDate date = calendar_from_days((int32_t)days);
    reading->year = date.year;
    reading->month = date.month;
    reading->day = date.day;
    reading->has_year = reading->has_month = reading->has_day = true;
    return true;
}

/* It fills in the month and the day, unless they were given. */
static MUST_USE bool settle_day_of_year(Reading *reading, int64_t day_of_year) {
    if (reading->year == 0 && !reading->fields.values[FIELD_ERA]) {
        FAIL(reading->error, SQLSTATE_INVALID_DATETIME_FORMAT,
             "cannot calculate day of year without year information");
    }
    if (reading->fields.convention == CONVENTION_ISO_WEEK) {
        return set_whole_date(reading, calendar_iso_year_start((int32_t)reading->year) + day_of_year - 1);
    }
    int month = 1;
    for (; month <= MONTHS_PER_YEAR && day_of_year > calendar_month_length(reading->year, month); month++) {
        day_of_year -= calendar_month_length(reading->year, month);
    }
    reading->month = reading->month <= 1 ? month : reading->month;
    reading->day = reading->day <= 1 ? day_of_year : reading->day;
    reading->has_month = reading->has_day = true;
    return true;
}

static MUST_USE bool settle_date(Reading *reading) {
    const int64_t *values = reading->fields.values;
    settle_year(reading);
    reading->month = reading->day = 1;
    TRY(values[FIELD_JULIAN] == 0 || set_whole_date(reading, values[FIELD_JULIAN] + DATE_MINIMUM));
    int64_t day_of_year = values[FIELD_DAY_OF_YEAR];
    int64_t before_week = (values[FIELD_WEEK] - 1) * DAYS_PER_WEEK;
    if (values[FIELD_WEEK] != 0 && reading->fields.convention == CONVENTION_ISO_WEEK) {
        int64_t weekday = values[FIELD_WEEKDAY];
        int64_t after_monday = weekday == 0 ? 0 : weekday > 1 ? weekday - 2 : 6;
        TRY(set_whole_date(reading,
                           calendar_iso_year_start((int32_t)reading->year) + before_week + after_monday));
    } else if (values[FIELD_WEEK] != 0) {
        day_of_year = before_week + 1;
    }
    int64_t day = values[FIELD_WEEK_OF_MONTH] != 0 ? (values[FIELD_WEEK_OF_MONTH] - 1) * DAYS_PER_WEEK + 1
                                                   : values[FIELD_DAY];
    if (day != 0) {
        reading->day = day;
        reading->has_day = true;
    }
    if (values[FIELD_MONTH] != 0) {
        reading->month = values[FIELD_MONTH];
        reading->has_month = true;
    }
    TRY(day_of_year == 0 || (reading->month > 1 && reading->day > 1) ||
        settle_day_of_year(reading, day_of_year));

    bool is_whole = reading->has_year && reading->has_month && reading->has_day;
    if (reading->month < 1 || reading->month > MONTHS_PER_YEAR || reading->day < 1 ||
        reading->day > (is_whole ? calendar_month_length(reading->year, (int)reading->month) : 31)) {
        return field_out_of_range(reading);
    }
    reading->days = calendar_to_days(
        (CalendarDate){(int32_t)reading->year, (int32_t)reading->month, (int32_t)reading->day});
    return true;
}

static int64_t given_or(int64_t given, int64_t otherwise) {
    return given != 0 ? given : otherwise;
}

static bool is_below(int64_t value, int64_t limit) {
    return value >= 0 && value < limit;
}

/* The date comes between the two checks on the hour, so that errors come in PostgreSQL's order. */
static MUST_USE bool settle(Reading *reading) {
    const int64_t *values = reading->fields.values;
    int64_t of_day = values[FIELD_SECOND_OF_DAY];
    int64_t hour = given_or(values[FIELD_HOUR_24], of_day / SECONDS_PER_HOUR);
    int64_t minute = given_or(values[FIELD_MINUTE], of_day / SECONDS_PER_MINUTE % MINUTES_PER_HOUR);
    int64_t second = given_or(values[FIELD_SECOND], of_day % SECONDS_PER_MINUTE);
    int64_t fraction = values[FIELD_MILLISECOND] * 1000 + values[FIELD_MICROSECOND];
    if (reading->fields.has_12_hour_clock) {
        if (hour < 1 || hour > 12) {
            error_set(reading->error, SQLSTATE_INVALID_DATETIME_FORMAT,
                      "hour \"%d\" is invalid for the 12-hour clock", (int)hour);
            error_set_hint(reading->error, "Use the 24-hour clock, or give an hour between 1 and 12.");
            return false;
        }
        hour = hour % 12 + 12 * values[FIELD_MERIDIEM];
    }
    TRY(settle_date(reading));
    if (!is_below(hour, HOURS_PER_DAY) || !is_below(minute, MINUTES_PER_HOUR) ||
        !is_below(second, SECONDS_PER_MINUTE) || !is_below(fraction, MICROSECONDS_PER_SECOND)) {
        return field_out_of_range(reading);
    }
    if (!is_below(values[FIELD_ZONE_HOUR], OFFSET_MAXIMUM_HOURS + 1) ||
        !is_below(values[FIELD_ZONE_MINUTE], MINUTES_PER_HOUR)) {
        FAIL(reading->error, SQLSTATE_INVALID_TIME_ZONE_DISPLACEMENT_VALUE,
             "time zone displacement out of range: \"%.*s\"", (int)reading->text->length,
             string_data(reading->text));
    }
    reading->clock = hour * MICROSECONDS_PER_HOUR + minute * MICROSECONDS_PER_MINUTE +
                     second * MICROSECONDS_PER_SECOND + fraction;
    return true;
}

static MUST_USE bool read_text(const Call *call, const StringView *text, const StringView *format_text,
                               Reading *reading, Error *error) {
    reading->text = text;
    reading->error = error;
    const DateFormat *format = date_format_of(call, format_text, error);
    return format != NULL && date_scan(format, text, &reading->fields, error) && settle(reading);
}

static bool to_date(const Call *call, StringView text, StringView format, int32_t *result, Error *error) {
    Reading reading = {0};
    TRY(read_text(call, &text, &format, &reading, error));
    if (!date_in_range(reading.days)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date out of range: \"%.*s\"", (int)text.length,
             string_data(&text));
    }
    *result = (int32_t)reading.days;
    return true;
}
DEFINE_BINARY_KERNEL(to_date_kernel, to_date, StringView, StringView, int32_t)

static bool to_timestamp(const Call *call, StringView text, StringView format, int64_t *result,
                         Error *error) {
    Reading reading = {0};
    TRY(read_text(call, &text, &format, &reading, error));
    const DateFields *fields = &reading.fields;
    Int128 local = (Int128)reading.days * MICROSECONDS_PER_DAY + reading.clock;
    int64_t offset = fields->zone_sign * (fields->values[FIELD_ZONE_HOUR] * MICROSECONDS_PER_HOUR +
                                          fields->values[FIELD_ZONE_MINUTE] * MICROSECONDS_PER_MINUTE);
    TRY(timestamp_store(fields->zone_sign != 0 ? local - offset
                                               : moment_from_local(local, call->environment->time_zone),
                        result, error));
    return fields->precision == 0 ||
           timestamp_store(microseconds_round(*result, fields->precision), result, error);
}
DEFINE_BINARY_KERNEL(to_timestamp_kernel, to_timestamp, StringView, StringView, int64_t)

static const Function rows[] = {
    STABLE_FUNCTION("to_date", TYPE_DATE, to_date_kernel, TYPE_TEXT, TYPE_TEXT),
    STABLE_FUNCTION("to_timestamp", TYPE_TIMESTAMPTZ, to_timestamp_kernel, TYPE_TEXT, TYPE_TEXT),
};

const FunctionTable date_reading_functions = FUNCTION_TABLE(rows);
