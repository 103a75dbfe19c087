/* Writes the text of an interval, in each of the four styles. */
#include "engine/types/datetime.h"
#include "engine/types/digits.h"
#include "engine/types/interval.h"

typedef enum Field {
    FIELD_YEARS,
    FIELD_MONTHS,
    FIELD_DAYS,
    FIELD_HOURS,
    FIELD_MINUTES,
    FIELD_SECONDS, /* counted in microseconds */
    FIELD_COUNT,
} Field;

static const char *const unit_names[] = {" year", " mon", " day", " hour", " min", " sec"};

static int64_t field_of(Interval interval, Field field) {
    switch (field) {
    case FIELD_YEARS:
        return interval.months / MONTHS_PER_YEAR;
    case FIELD_MONTHS:
        return interval.months % MONTHS_PER_YEAR;
    case FIELD_DAYS:
        return interval.days;
    case FIELD_HOURS:
        return interval.microseconds / MICROSECONDS_PER_HOUR;
    case FIELD_MINUTES:
        return interval.microseconds / MICROSECONDS_PER_MINUTE % MINUTES_PER_HOUR;
    default:
        return interval.microseconds % MICROSECONDS_PER_MINUTE;
    }
}

static uint64_t magnitude(int64_t number) {
    return (uint64_t)integer_magnitude(number);
}

static void write_number(int64_t number, Field field, Buffer *output) {
    buffer_append(output, "-", number < 0);
    if (field == FIELD_SECONDS) {
        digits_append(magnitude(number) / MICROSECONDS_PER_SECOND, 1, output);
        microseconds_write_fraction(magnitude(number), output);
    } else {
        digits_append(magnitude(number), 1, output);
    }
}

static void write_with_unit(int64_t number, Field field, Buffer *output) {
    bool is_one = field == FIELD_SECONDS ? magnitude(number) == MICROSECONDS_PER_SECOND : number == 1;
    write_number(number, field, output);
    buffer_append_string(output, unit_names[field]);
    buffer_append(output, "s", !is_one);
}

/* postgres: "-1 years -2 mons +3 days -04:05:06". */

/* `previous` is the last number written, or zero. */
static void write_gap(int64_t previous, int64_t next, Buffer *output) {
    buffer_append(output, " ", previous != 0);
    buffer_append(output, "+", previous < 0 && next > 0);
}

static void write_plain(Interval interval, Buffer *output) {
    int64_t previous = 0;
    for (Field field = FIELD_YEARS; field <= FIELD_DAYS; field++) {
        int64_t number = field_of(interval, field);
        if (number != 0) {
            write_gap(previous, number, output);
            write_with_unit(number, field, output);
            previous = number;
        }
    }
    if (interval.microseconds != 0 || previous == 0) {
        write_gap(previous, interval.microseconds, output);
        buffer_append(output, "-", interval.microseconds < 0);
        microseconds_write(magnitude(interval.microseconds), output);
    }
}

/* postgres_verbose: "@ 1 year 2 mons -3 days 4 hours 5 mins 6 secs ago". The first number is positive. */
static void write_verbose(Interval interval, Buffer *output) {
    int64_t sign = 0;
    buffer_append_byte(output, '@');
    for (Field field = FIELD_YEARS; field < FIELD_COUNT; field++) {
        int64_t number = field_of(interval, field);
        if (number != 0) {
            sign = sign != 0 ? sign : number < 0 ? -1 : 1;
            buffer_append_byte(output, ' ');
            write_with_unit(sign * number, field, output);
        }
    }
    buffer_append_string(output, sign == 0 ? " 0" : sign < 0 ? " ago" : "");
}

/* iso_8601: "P-1Y-2M3DT-4H-5M-6S". */
static void write_iso(Interval interval, Buffer *output) {
    bool is_zero = interval.months == 0 && interval.days == 0 && interval.microseconds == 0;
    buffer_append_string(output, is_zero ? "PT0S" : "P");
    for (Field field = FIELD_YEARS; field < FIELD_COUNT; field++) {
        buffer_append(output, "T", field == FIELD_HOURS && interval.microseconds != 0);
        int64_t number = field_of(interval, field);
        if (number != 0) {
            write_number(number, field, output);
            buffer_append_byte(output, "YMDHMS"[field]);
        }
    }
}

/* sql_standard: "-1-2" or "3 4:05:06". What the standard has no form for is "-1-2 +3 -4:05:06". */

static void write_years_and_months(Interval interval, Buffer *output) {
    digits_append(magnitude(field_of(interval, FIELD_YEARS)), 1, output);
    buffer_append_byte(output, '-');
    digits_append(magnitude(field_of(interval, FIELD_MONTHS)), 1, output);
}

static void write_clock(Interval interval, Buffer *output) {
    digits_append(magnitude(field_of(interval, FIELD_HOURS)), 1, output);
    buffer_append_byte(output, ':');
    digits_append(magnitude(field_of(interval, FIELD_MINUTES)), 2, output);
    buffer_append_byte(output, ':');
    digits_append(magnitude(field_of(interval, FIELD_SECONDS)) / MICROSECONDS_PER_SECOND, 2, output);
    microseconds_write_fraction(magnitude(interval.microseconds), output);
}

static void write_every_sign(Interval interval, Buffer *output) {
    buffer_append_string(output, interval.months < 0 ? "-" : "+");
    write_years_and_months(interval, output);
    buffer_append_string(output, interval.days < 0 ? " -" : " +");
    digits_append(magnitude(interval.days), 1, output);
    buffer_append_string(output, interval.microseconds < 0 ? " -" : " +");
    write_clock(interval, output);
}

static void write_standard(Interval interval, Buffer *output) {
    bool has_negative = interval.months < 0 || interval.days < 0 || interval.microseconds < 0;
    bool has_positive = interval.months > 0 || interval.days > 0 || interval.microseconds > 0;
    bool has_day_or_time = interval.days != 0 || interval.microseconds != 0;
    if ((has_negative && has_positive) || (interval.months != 0 && has_day_or_time)) {
        write_every_sign(interval, output);
        return;
    }
    buffer_append(output, "-", has_negative);
    if (interval.days != 0) {
        digits_append(magnitude(interval.days), 1, output);
        buffer_append_byte(output, ' ');
    }
    if (has_day_or_time) {
        write_clock(interval, output);
    } else if (interval.months != 0) {
        write_years_and_months(interval, output);
    } else {
        buffer_append_byte(output, '0');
    }
}

void interval_write_text(const Value *value, const Environment *environment, Buffer *output) {
    static void (*const writers[])(Interval, Buffer *) = {
        [INTERVAL_STYLE_POSTGRES] = write_plain,
        [INTERVAL_STYLE_POSTGRES_VERBOSE] = write_verbose,
        [INTERVAL_STYLE_SQL_STANDARD] = write_standard,
        [INTERVAL_STYLE_ISO_8601] = write_iso,
    };
    writers[environment->interval_style](value->interval, output);
}
