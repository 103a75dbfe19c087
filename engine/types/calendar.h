/* calendar.h: the Gregorian calendar, extended backwards, and the ranges of the date and time types.
 * Days and microseconds count from 2000-01-01, as PostgreSQL's do. Years are astronomical: year 0 is
 * 1 BC, and year -1 is 2 BC. */
#pragma once

#include "base/common.h"

enum {
    MONTHS_PER_YEAR = 12,
    DAYS_PER_WEEK = 7,
    DAYS_PER_MONTH = 30, /* what an interval's month counts as, where it must be turned into days */
    HOURS_PER_DAY = 24,
    MINUTES_PER_HOUR = 60,
    SECONDS_PER_MINUTE = 60,
    SECONDS_PER_HOUR = 3600,
    SECONDS_PER_DAY = 86400,
    SECOND_FRACTION_DIGITS = 6,
};

#define MICROSECONDS_PER_SECOND INT64_C(1000000)
#define MICROSECONDS_PER_MINUTE (SECONDS_PER_MINUTE * MICROSECONDS_PER_SECOND)
#define MICROSECONDS_PER_HOUR (SECONDS_PER_HOUR * MICROSECONDS_PER_SECOND)
#define MICROSECONDS_PER_DAY (SECONDS_PER_DAY * MICROSECONDS_PER_SECOND)

/* 1970-01-01 as a date and as a timestamp. Add one to a Unix count to get ours. */
#define UNIX_EPOCH_DATE INT64_C(-10957)
#define UNIX_EPOCH_TIMESTAMP (UNIX_EPOCH_DATE * MICROSECONDS_PER_DAY)

/* The finite values, inclusive. Both types begin on 4714-11-24 BC, which is Julian day 0. */
#define DATE_MINIMUM INT64_C(-2451545)
#define DATE_MAXIMUM INT64_C(2145031948) /* 5874897-12-31 */
#define TIMESTAMP_MINIMUM (DATE_MINIMUM * MICROSECONDS_PER_DAY)
#define TIMESTAMP_MAXIMUM (INT64_C(106751983) * MICROSECONDS_PER_DAY - 1) /* the end of 294276 */

#define DATE_MINUS_INFINITY INT32_MIN
#define DATE_INFINITY INT32_MAX
#define TIMESTAMP_MINUS_INFINITY INT64_MIN
#define TIMESTAMP_INFINITY INT64_MAX

typedef struct CalendarDate {
    int32_t year;
    int32_t month; /* from 1 */
    int32_t day;   /* from 1 */
} CalendarDate;

/* Whether the number is a finite value of the type: false for the infinities too. */
static inline bool date_in_range(Int128 days) {
    return days >= DATE_MINIMUM && days <= DATE_MAXIMUM;
}

static inline bool timestamp_in_range(Int128 microseconds) {
    return microseconds >= TIMESTAMP_MINIMUM && microseconds <= TIMESTAMP_MAXIMUM;
}

static inline bool date_is_infinite(int64_t date) {
    return date == DATE_MINUS_INFINITY || date == DATE_INFINITY;
}

static inline bool timestamp_is_infinite(int64_t timestamp) {
    return timestamp == TIMESTAMP_MINUS_INFINITY || timestamp == TIMESTAMP_INFINITY;
}

/* Division that rounds down, and its remainder. The divisor is positive. */
static inline int64_t floor_divide(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static inline int64_t floor_modulo(int64_t dividend, int64_t divisor) {
    return dividend % divisor + (dividend % divisor < 0 ? divisor : 0);
}

/* The day of a finite timestamp, and the microseconds since that day began. */
static inline int32_t timestamp_date(int64_t timestamp) {
    return (int32_t)floor_divide(timestamp, MICROSECONDS_PER_DAY);
}

static inline int64_t timestamp_time(int64_t timestamp) {
    return floor_modulo(timestamp, MICROSECONDS_PER_DAY);
}

static inline int64_t timestamp_unix_seconds(int64_t timestamp) {
    return floor_divide(timestamp, MICROSECONDS_PER_SECOND) - UNIX_EPOCH_DATE * SECONDS_PER_DAY;
}

static inline bool calendar_is_leap_year(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int calendar_month_length(int64_t year, int month) {
    return month == 2 ? 28 + calendar_is_leap_year(year) : 30 + (month + month / 8) % 2;
}

/* Whether the month has such a day. */
static inline bool calendar_is_valid(CalendarDate date) {
    return date.month >= 1 && date.month <= MONTHS_PER_YEAR && date.day >= 1 &&
           date.day <= calendar_month_length(date.year, date.month);
}

/* The conversions count years from March, which puts the leap day last. The lengths of the months
 * then repeat every five months and 153 days, and the whole calendar every era of 400 years. */
enum {
    CALENDAR_ERA_DAYS = 146097,
    CALENDAR_FIRST_YEAR = -4800,  /* an era begins in its March, before any date */
    CALENDAR_FIRST_DAY = -2483589 /* that 1 March */
};

/* For any year; the month must be one of the twelve. */
static inline int64_t calendar_to_days(CalendarDate date) {
    bool is_early = date.month <= 2;
    int64_t years = (int64_t)date.year - is_early - CALENDAR_FIRST_YEAR;
    int64_t months = date.month + (is_early ? 9 : -3);
    int64_t leap_days = floor_divide(years, 4) - floor_divide(years, 100) + floor_divide(years, 400);
    return CALENDAR_FIRST_DAY + years * 365 + leap_days + (153 * months + 2) / 5 + date.day - 1;
}

/* Right for every day from CALENDAR_FIRST_DAY on, and harmless for the rest. It has no branches and
 * only 32-bit arithmetic, so loops over it vectorize. */
static inline CalendarDate calendar_from_days(int32_t days) {
    uint32_t elapsed = (uint32_t)days - (uint32_t)CALENDAR_FIRST_DAY;
    uint32_t era = elapsed / CALENDAR_ERA_DAYS;
    uint32_t era_quarter_days = 4 * (elapsed % CALENDAR_ERA_DAYS) + 3;
    uint32_t century = 4 * era + era_quarter_days / CALENDAR_ERA_DAYS;
    uint32_t century_quarter_days = era_quarter_days % CALENDAR_ERA_DAYS | 3;
    uint32_t years = 100 * century + century_quarter_days / 1461;
    uint32_t day_of_year = century_quarter_days % 1461 / 4;
    uint32_t months = (5 * day_of_year + 2) / 153;
    uint32_t is_early = day_of_year >= 306;
    return (CalendarDate){
        .year = (int32_t)(years + is_early) + CALENDAR_FIRST_YEAR,
        .month = (int32_t)(months + 3 - MONTHS_PER_YEAR * is_early),
        .day = (int32_t)(day_of_year - (153 * months + 2) / 5 + 1),
    };
}

/* Months counted from January of year 0, and the first day of such a month. */
static inline int64_t calendar_to_months(CalendarDate date) {
    return (int64_t)date.year * MONTHS_PER_YEAR + date.month - 1;
}

static inline CalendarDate calendar_from_months(int64_t months) {
    return (CalendarDate){
        .year = (int32_t)floor_divide(months, MONTHS_PER_YEAR),
        .month = (int32_t)floor_modulo(months, MONTHS_PER_YEAR) + 1,
        .day = 1,
    };
}

/* Sunday is 0. */
static inline int calendar_weekday(int64_t days) {
    return (int)floor_modulo(days + 6, DAYS_PER_WEEK);
}

/* From 1. */
static inline int calendar_day_of_year(int32_t days) {
    CalendarDate first = {.year = calendar_from_days(days).year, .month = 1, .day = 1};
    return (int)(days - calendar_to_days(first)) + 1;
}

/* An ISO week runs from Monday, and belongs to the year of its Thursday. */
static inline int32_t calendar_iso_thursday(int32_t days) {
    return days + 3 - calendar_weekday((int64_t)days - 1);
}

static inline int calendar_iso_week(int32_t days) {
    return (calendar_day_of_year(calendar_iso_thursday(days)) - 1) / DAYS_PER_WEEK + 1;
}

/* The Monday of a year's first ISO week. */
static inline int64_t calendar_iso_year_start(int32_t year) {
    int64_t fourth = calendar_to_days((CalendarDate){.year = year, .month = 1, .day = 4});
    return fourth - calendar_weekday(fourth - 1);
}

/* A day past the end of the new month becomes its last. */
static inline int64_t calendar_add_months(int32_t days, int64_t months) {
    CalendarDate start = calendar_from_days(days);
    CalendarDate date = calendar_from_months(calendar_to_months(start) + months);
    date.day = LESSER(start.day, calendar_month_length(date.year, date.month));
    return calendar_to_days(date);
}
