/* interval.h: spans of time. An interval keeps months, days and microseconds apart, since a month has
 * no fixed number of days, nor a day of hours. Only to compare two intervals does a month count as 30
 * days and a day as 24 hours. Whatever overflows a field fails with 22008. */
#pragma once

#include "engine/types/datetime_words.h"
#include "engine/types/type.h"

/* A modifier is (fields << 16 | precision), with PostgreSQL's bit for each field. */
enum {
    INTERVAL_FIELD_MONTH = 1 << 1,
    INTERVAL_FIELD_YEAR = 1 << 2,
    INTERVAL_FIELD_DAY = 1 << 3,
    INTERVAL_FIELD_HOUR = 1 << 10,
    INTERVAL_FIELD_MINUTE = 1 << 11,
    INTERVAL_FIELD_SECOND = 1 << 12,
    INTERVAL_ALL_FIELDS = 0x7FFF,
    INTERVAL_FULL_PRECISION = 0xFFFF,
};

static inline int interval_modifier_fields(int32_t modifier) {
    return modifier == NO_MODIFIER ? INTERVAL_ALL_FIELDS : modifier >> 16;
}

/* The shortest unit that the modifier keeps whole: UNIT_HOUR for DAY TO HOUR. */
DatetimeUnit interval_modifier_last_unit(int32_t modifier);

/* PostgreSQL's own form, the SQL standard's or ISO 8601's. The modifier says what a bare number
 * counts; it is not applied to the result. */
MUST_USE bool interval_read_text(const char *text, size_t length, int32_t modifier,
                                 const Environment *environment, Value *value, Error *error);

/* In the Environment's IntervalStyle. */
ValueWriter interval_write_text;

MUST_USE bool interval_store(Int128 months, Int128 days, Int128 microseconds, Interval *interval,
                             Error *error);
MUST_USE bool interval_add(Interval left, Interval right, Interval *sum, Error *error);
MUST_USE bool interval_subtract(Interval left, Interval right, Interval *difference, Error *error);
/* Fractions of a month spill into days, and fractions of a day into microseconds. */
MUST_USE bool interval_multiply(Interval interval, double factor, Interval *product, Error *error);
MUST_USE bool interval_divide(Interval interval, double divisor, Interval *quotient, Error *error);
/* Drops everything shorter than the unit, which is a length of time other than a week. */
Interval interval_truncate(Interval interval, DatetimeUnit unit);
