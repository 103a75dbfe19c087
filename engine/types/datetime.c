/* The rows of date, time, timestamp and timestamptz. */
#include "engine/types/datetime.h"

#include "base/endian.h"
#include "engine/types/builtin.h"
#include "engine/types/datetime_read.h"
#include "engine/types/datetime_words.h"
#include "engine/types/digits.h"

int64_t moment_to_local(int64_t moment, const TimeZone *zone) {
    return moment + time_zone_offset_at(zone, timestamp_unix_seconds(moment)) * MICROSECONDS_PER_SECOND;
}

Int128 moment_from_local(Int128 local, const TimeZone *zone) {
    /* No offset could bring a larger number into range. */
    if (local != (int64_t)local) {
        return local;
    }
    return local - (Int128)time_zone_offset_of_local(zone, timestamp_unix_seconds((int64_t)local)) *
                       MICROSECONDS_PER_SECOND;
}

Int128 microseconds_round(int64_t microseconds, int precision) {
    int64_t step = (int64_t)power_of_ten(SECOND_FRACTION_DIGITS - precision);
    int64_t excess = microseconds % step;
    return (Int128)microseconds - excess + (Int128)(2 * excess / step) * step;
}

/* Text out. */

/* A separator and two digits. */
static void write_field(char separator, uint64_t number, Buffer *output) {
    const char text[] = {separator, (char)('0' + number / 10), (char)('0' + number % 10)};
    buffer_append(output, text, sizeof text);
}

void microseconds_write_fraction(uint64_t microseconds, Buffer *output) {
    if (microseconds % MICROSECONDS_PER_SECOND != 0) {
        buffer_append_byte(output, '.');
        digits_append(microseconds % MICROSECONDS_PER_SECOND, SECOND_FRACTION_DIGITS, output);
        while (output->data[output->length - 1] == '0') {
            output->length--;
        }
    }
}

void microseconds_write(uint64_t microseconds, Buffer *output) {
    uint64_t seconds = microseconds / MICROSECONDS_PER_SECOND;
    digits_append(seconds / SECONDS_PER_HOUR, 2, output);
    write_field(':', seconds / SECONDS_PER_MINUTE % MINUTES_PER_HOUR, output);
    write_field(':', seconds % SECONDS_PER_MINUTE, output);
    microseconds_write_fraction(microseconds, output);
}

static void write_year(CalendarDate date, Buffer *output) {
    digits_append((UInt128)(date.year > 0 ? date.year : 1 - date.year), 4, output);
}

static void write_day(CalendarDate date, const Environment *environment, Buffer *output) {
    static const char separators[] = {
        [DATE_STYLE_SQL] = '/', [DATE_STYLE_POSTGRES] = '-', [DATE_STYLE_GERMAN] = '.'};
    DateStyle style = environment->date_style;
    if (style == DATE_STYLE_ISO) {
        write_year(date, output);
        write_field('-', (uint64_t)date.month, output);
        write_field('-', (uint64_t)date.day, output);
        return;
    }
    bool is_day_first = style == DATE_STYLE_GERMAN || environment->date_order == DATE_ORDER_DMY;
    digits_append((UInt128)(is_day_first ? date.day : date.month), 2, output);
    write_field(separators[style], (uint64_t)(is_day_first ? date.month : date.day), output);
    buffer_append_byte(output, separators[style]);
    write_year(date, output);
}

/* "Wed Dec 17" or "Wed 17 Dec". */
static void write_day_in_words(int32_t days, DateOrder order, Buffer *output) {
    CalendarDate date = calendar_from_days(days);
    const char *weekday = datetime_weekday_names[calendar_weekday(days)];
    const char *month = datetime_month_names[date.month - 1];
    if (order == DATE_ORDER_DMY) {
        buffer_append_format(output, "%.3s %02d %.3s", weekday, date.day, month);
    } else {
        buffer_append_format(output, "%.3s %.3s %02d", weekday, month, date.day);
    }
}

void offset_write(int64_t offset, Buffer *output) {
    uint64_t seconds = (uint64_t)integer_magnitude(offset);
    buffer_append_byte(output, offset < 0 ? '-' : '+');
    digits_append(seconds / SECONDS_PER_HOUR, 2, output);
    if (seconds % SECONDS_PER_HOUR != 0) {
        write_field(':', seconds / SECONDS_PER_MINUTE % MINUTES_PER_HOUR, output);
    }
    if (seconds % SECONDS_PER_MINUTE != 0) {
        write_field(':', seconds % SECONDS_PER_MINUTE, output);
    }
}

static void write_era(CalendarDate date, Buffer *output) {
    if (date.year <= 0) {
        buffer_append_string(output, " BC");
    }
}

static void write_infinity(const Value *value, Buffer *output) {
    buffer_append_string(output, value->integer < 0 ? "-infinity" : "infinity");
}

static void date_write_text(const Value *value, const Environment *environment, Buffer *output) {
    if (date_is_infinite((int64_t)value->integer)) {
        write_infinity(value, output);
        return;
    }
    CalendarDate date = calendar_from_days((int32_t)value->integer);
    write_day(date, environment, output);
    write_era(date, output);
}

static void time_write_text(const Value *value, const Environment *environment, Buffer *output) {
    microseconds_write((uint64_t)value->integer, output);
}

static void write_timestamp(const Value *value, const Environment *environment, bool has_zone,
                            Buffer *output) {
    int64_t moment = (int64_t)value->integer;
    if (timestamp_is_infinite(moment)) {
        write_infinity(value, output);
        return;
    }
    DateStyle style = environment->date_style;
    int64_t local = has_zone ? moment_to_local(moment, environment->time_zone) : moment;
    CalendarDate date = calendar_from_days(timestamp_date(local));
    if (style == DATE_STYLE_POSTGRES) {
        write_day_in_words(timestamp_date(local), environment->date_order, output);
    } else {
        write_day(date, environment, output);
    }
    buffer_append_byte(output, ' ');
    microseconds_write((uint64_t)timestamp_time(local), output);
    if (style == DATE_STYLE_POSTGRES) {
        buffer_append_byte(output, ' ');
        write_year(date, output);
    }
    if (has_zone && style == DATE_STYLE_ISO) {
        offset_write((local - moment) / MICROSECONDS_PER_SECOND, output);
    } else if (has_zone) {
        buffer_append_byte(output, ' ');
        buffer_append_string(
            output, time_zone_abbreviation_at(environment->time_zone, timestamp_unix_seconds(moment)));
    }
    write_era(date, output);
}

static void timestamp_write_text(const Value *value, const Environment *environment, Buffer *output) {
    write_timestamp(value, environment, false, output);
}

static void timestamptz_write_text(const Value *value, const Environment *environment, Buffer *output) {
    write_timestamp(value, environment, true, output);
}

/* Text in. */

static bool date_read_text(const char *text, size_t length, const Environment *environment, Arena *arena,
                           Value *value, Error *error) {
    DatetimeReading reading;
    TRY(datetime_read(TYPE_DATE, text, length, environment, arena, &reading, error));
    if (reading.infinity != 0) {
        *value = value_integer(reading.infinity < 0 ? DATE_MINUS_INFINITY : DATE_INFINITY);
        return true;
    }
    if (!date_in_range(reading.days)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date out of range: \"%.*s\"", (int)length, text);
    }
    *value = value_integer(reading.days);
    return true;
}

static bool time_read_text(const char *text, size_t length, const Environment *environment, Arena *arena,
                           Value *value, Error *error) {
    DatetimeReading reading;
    TRY(datetime_read(TYPE_TIME, text, length, environment, arena, &reading, error));
    *value = value_integer(reading.microseconds);
    return true;
}

static MUST_USE bool read_timestamp(TypeId id, const char *text, size_t length,
                                    const Environment *environment, Arena *arena, Value *value,
                                    Error *error) {
    DatetimeReading reading;
    TRY(datetime_read(id, text, length, environment, arena, &reading, error));
    if (reading.infinity != 0) {
        *value = value_integer(reading.infinity < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY);
        return true;
    }
    Int128 microseconds = (Int128)reading.days * MICROSECONDS_PER_DAY + reading.microseconds;
    if (id == TYPE_TIMESTAMPTZ && reading.has_offset) {
        microseconds -= (Int128)reading.offset * MICROSECONDS_PER_SECOND;
    } else if (id == TYPE_TIMESTAMPTZ) {
        microseconds = moment_from_local(microseconds, reading.zone ? reading.zone : environment->time_zone);
    }
    if (!timestamp_in_range(microseconds)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "timestamp out of range: \"%.*s\"", (int)length, text);
    }
    *value = value_integer(microseconds);
    return true;
}

static bool timestamp_read_text(const char *text, size_t length, const Environment *environment, Arena *arena,
                                Value *value, Error *error) {
    return read_timestamp(TYPE_TIMESTAMP, text, length, environment, arena, value, error);
}

static bool timestamptz_read_text(const char *text, size_t length, const Environment *environment,
                                  Arena *arena, Value *value, Error *error) {
    return read_timestamp(TYPE_TIMESTAMPTZ, text, length, environment, arena, value, error);
}

/* Binary forms. */

static bool date_read_binary(const char *bytes, size_t length, const Environment *environment, Arena *arena,
                             Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(int32_t), error));
    int32_t date = (int32_t)load_big32(bytes);
    *value = value_integer(date);
    return date_is_infinite(date) || date_store(date, &date, error);
}

static bool time_read_binary(const char *bytes, size_t length, const Environment *environment, Arena *arena,
                             Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(int64_t), error));
    *value = value_integer(load_big64(bytes));
    if (value->integer > MICROSECONDS_PER_DAY) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "time out of range");
    }
    return true;
}

static bool timestamp_read_binary(const char *bytes, size_t length, const Environment *environment,
                                  Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(int64_t), error));
    int64_t timestamp = (int64_t)load_big64(bytes);
    *value = value_integer(timestamp);
    return timestamp_is_infinite(timestamp) || timestamp_store(timestamp, &timestamp, error);
}

static void date_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big32(output, (uint32_t)value->integer);
}

static void microseconds_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big64(output, (uint64_t)value->integer);
}

/* The modifier is the number of digits in the fraction of a second. */

bool datetime_make_precision(const int32_t *numbers, size_t count, int32_t *modifier, Error *error) {
    if (count != 1) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid type modifier");
    }
    if (numbers[0] < 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "precision must not be negative");
    }
    *modifier = LESSER(numbers[0], SECOND_FRACTION_DIGITS);
    return true;
}

static bool apply_precision(Value *value, int32_t modifier, bool is_explicit, Arena *arena, Error *error) {
    if (modifier >= 0 && modifier < SECOND_FRACTION_DIGITS && timestamp_in_range(value->integer)) {
        value->integer = microseconds_round((int64_t)value->integer, modifier);
    }
    return true;
}

const TypeInfo date_type = {
    .name = "date",
    .sql_name = "date",
    .oid = 1082,
    .length = 4,
    .category = 'D',
    .layout = LAYOUT_INT32,
    .read_text = date_read_text,
    .read_binary = date_read_binary,
    .write_text = date_write_text,
    .write_binary = date_write_binary,
};

const TypeInfo time_type = {
    .name = "time",
    .sql_name = "time without time zone",
    .oid = 1083,
    .length = 8,
    .category = 'D',
    .layout = LAYOUT_INT64,
    .read_text = time_read_text,
    .read_binary = time_read_binary,
    .write_text = time_write_text,
    .write_binary = microseconds_write_binary,
    .make_modifier = datetime_make_precision,
    .apply_modifier = apply_precision,
};

const TypeInfo timestamp_type = {
    .name = "timestamp",
    .sql_name = "timestamp without time zone",
    .oid = 1114,
    .length = 8,
    .category = 'D',
    .layout = LAYOUT_INT64,
    .read_text = timestamp_read_text,
    .read_binary = timestamp_read_binary,
    .write_text = timestamp_write_text,
    .write_binary = microseconds_write_binary,
    .make_modifier = datetime_make_precision,
    .apply_modifier = apply_precision,
};

const TypeInfo timestamptz_type = {
    .name = "timestamptz",
    .sql_name = "timestamp with time zone",
    .oid = 1184,
    .length = 8,
    .category = 'D',
    .is_preferred = true,
    .layout = LAYOUT_INT64,
    .read_text = timestamptz_read_text,
    .read_binary = timestamp_read_binary,
    .write_text = timestamptz_write_text,
    .write_binary = microseconds_write_binary,
    .make_modifier = datetime_make_precision,
    .apply_modifier = apply_precision,
};
