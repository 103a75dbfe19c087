#include "engine/types/interval.h"

#include <math.h>

#include "base/endian.h"
#include "engine/types/builtin.h"
#include "engine/types/datetime.h"

/* Arithmetic. */

static MUST_USE bool fail_out_of_range(Error *error) {
    FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "interval out of range");
}

bool interval_store(Int128 months, Int128 days, Int128 microseconds, Interval *interval, Error *error) {
    *interval =
        (Interval){.months = (int32_t)months, .days = (int32_t)days, .microseconds = (int64_t)microseconds};
    return (interval->months == months && interval->days == days && interval->microseconds == microseconds) ||
           fail_out_of_range(error);
}

bool interval_add(Interval left, Interval right, Interval *sum, Error *error) {
    return interval_store((Int128)left.months + right.months, (Int128)left.days + right.days,
                          (Int128)left.microseconds + right.microseconds, sum, error);
}

bool interval_subtract(Interval left, Interval right, Interval *difference, Error *error) {
    return interval_store((Int128)left.months - right.months, (Int128)left.days - right.days,
                          (Int128)left.microseconds - right.microseconds, difference, error);
}

/* Takes the noise of floating point out of a remainder that ought to be whole. */
static double round_to_millionths(double number) {
    return rint(number * 1e6) / 1e6;
}

static MUST_USE bool spill_fractions(double months, double days, double microseconds, Interval *result,
                                     Error *error) {
    /* Loose limits, that only make the conversions below safe. They also catch NaN. */
    if (!(fabs(months) < 0x1p64 && fabs(days) < 0x1p64 && fabs(microseconds) < 0x1p64)) {
        return fail_out_of_range(error);
    }
    double spilled_days = round_to_millionths((months - trunc(months)) * DAYS_PER_MONTH);
    double seconds =
        round_to_millionths((days - trunc(days) + spilled_days - trunc(spilled_days)) * SECONDS_PER_DAY);
    double carried_days = trunc(seconds / SECONDS_PER_DAY);
    seconds -= carried_days * SECONDS_PER_DAY;
    return interval_store((Int128)months, (Int128)days + (Int128)spilled_days + (Int128)carried_days,
                          (Int128)rint(microseconds + seconds * MICROSECONDS_PER_SECOND), result, error);
}

bool interval_multiply(Interval interval, double factor, Interval *product, Error *error) {
    return spill_fractions(interval.months * factor, interval.days * factor,
                           (double)interval.microseconds * factor, product, error);
}

bool interval_divide(Interval interval, double divisor, Interval *quotient, Error *error) {
    if (divisor == 0) {
        FAIL(error, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
    }
    return spill_fractions(interval.months / divisor, interval.days / divisor,
                           (double)interval.microseconds / divisor, quotient, error);
}

Interval interval_truncate(Interval interval, DatetimeUnit unit) {
    if (unit >= UNIT_MONTH) {
        return (Interval){.months = interval.months - interval.months % unit_months(unit)};
    }
    interval.microseconds -=
        unit == UNIT_DAY ? interval.microseconds : interval.microseconds % unit_microseconds(unit);
    return interval;
}

static Value interval_key(const Value *value, Arena *arena) {
    Int128 days = (Int128)value->interval.months * DAYS_PER_MONTH + value->interval.days;
    return value_integer(days * MICROSECONDS_PER_DAY + value->interval.microseconds);
}

static bool interval_read_plain_text(const char *text, size_t length, const Environment *environment,
                                     Arena *arena, Value *value, Error *error) {
    return interval_read_text(text, length, NO_MODIFIER, environment, value, error);
}

/* The binary form. */

static bool interval_read_binary(const char *bytes, size_t length, const Environment *environment,
                                 Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(Interval), error));
    *value = (Value){.interval = {.microseconds = (int64_t)load_big64(bytes),
                                  .days = (int32_t)load_big32(bytes + 8),
                                  .months = (int32_t)load_big32(bytes + 12)}};
    return true;
}

static void interval_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big64(output, (uint64_t)value->interval.microseconds);
    buffer_append_big32(output, (uint32_t)value->interval.days);
    buffer_append_big32(output, (uint32_t)value->interval.months);
}

/* Modifiers. */

DatetimeUnit interval_modifier_last_unit(int32_t modifier) {
    static const struct {
        int field;
        DatetimeUnit unit;
    } shortest_first[] = {
        {INTERVAL_FIELD_SECOND, UNIT_SECOND}, {INTERVAL_FIELD_MINUTE, UNIT_MINUTE},
        {INTERVAL_FIELD_HOUR, UNIT_HOUR},     {INTERVAL_FIELD_DAY, UNIT_DAY},
        {INTERVAL_FIELD_MONTH, UNIT_MONTH},
    };
    for (size_t at = 0; at < COUNT_OF(shortest_first); at++) {
        if ((interval_modifier_fields(modifier) & shortest_first[at].field) != 0) {
            return shortest_first[at].unit;
        }
    }
    return UNIT_YEAR;
}

/* Whether they are one field, YEAR TO MONTH, or an unbroken part of DAY TO SECOND. */
static bool is_field_range(int32_t fields) {
    enum {
        YEAR = INTERVAL_FIELD_YEAR,
        MONTH = INTERVAL_FIELD_MONTH,
        DAY = INTERVAL_FIELD_DAY,
        HOUR = INTERVAL_FIELD_HOUR,
        MINUTE = INTERVAL_FIELD_MINUTE,
        SECOND = INTERVAL_FIELD_SECOND,
    };
    static const int32_t ranges[] = {
        YEAR,
        YEAR | MONTH,
        MONTH,
        DAY,
        DAY | HOUR,
        DAY | HOUR | MINUTE,
        DAY | HOUR | MINUTE | SECOND,
        HOUR,
        HOUR | MINUTE,
        HOUR | MINUTE | SECOND,
        MINUTE,
        MINUTE | SECOND,
        SECOND,
        INTERVAL_ALL_FIELDS,
    };
    for (size_t at = 0; at < COUNT_OF(ranges); at++) {
        if (ranges[at] == fields) {
            return true;
        }
    }
    return false;
}

/* The parser gives the fields, and then perhaps the precision. */
static bool interval_make_modifier(const int32_t *numbers, size_t count, int32_t *modifier, Error *error) {
    if (count < 1 || count > 2 || !is_field_range(numbers[0])) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid INTERVAL type modifier");
    }
    if (count == 2 && numbers[1] < 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "INTERVAL(%d) precision must not be negative",
             numbers[1]);
    }
    int32_t precision = count == 2 ? LESSER(numbers[1], SECOND_FRACTION_DIGITS) : INTERVAL_FULL_PRECISION;
    *modifier = count == 1 && numbers[0] == INTERVAL_ALL_FIELDS ? NO_MODIFIER : numbers[0] << 16 | precision;
    return true;
}

static bool interval_apply_modifier(Value *value, int32_t modifier, bool is_explicit, Arena *arena,
                                    Error *error) {
    Interval *interval = &value->interval;
    DatetimeUnit last_unit = interval_modifier_last_unit(modifier);
    if (last_unit != UNIT_SECOND) {
        *interval = interval_truncate(*interval, last_unit);
        return true;
    }
    int precision = LESSER(modifier & INTERVAL_FULL_PRECISION, SECOND_FRACTION_DIGITS);
    return interval_store(interval->months, interval->days,
                          microseconds_round(interval->microseconds, precision), interval, error);
}

const TypeInfo interval_type = {
    .name = "interval",
    .sql_name = "interval",
    .oid = 1186,
    .length = 16,
    .category = 'T',
    .is_preferred = true,
    .layout = LAYOUT_INTERVAL,
    .read_text = interval_read_plain_text,
    .read_text_for_modifier = interval_read_text,
    .read_binary = interval_read_binary,
    .write_text = interval_write_text,
    .write_binary = interval_write_binary,
    .make_modifier = interval_make_modifier,
    .apply_modifier = interval_apply_modifier,
    .key = interval_key,
    .key_layout = LAYOUT_INT128,
};
