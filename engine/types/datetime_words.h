/* datetime_words.h: the vocabulary of dates, times and intervals. Every word given here is
 * terminated and in lower case. */
#pragma once

#include "base/common.h"

/* Up to UNIT_MILLENNIUM they are lengths of time, shortest first. The rest can only be extracted. */
typedef enum DatetimeUnit {
    UNIT_NONE,
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
    UNIT_DECADE,
    UNIT_CENTURY,
    UNIT_MILLENNIUM,
    UNIT_TIMEZONE,
    UNIT_TIMEZONE_HOUR,
    UNIT_TIMEZONE_MINUTE,
    UNIT_DAY_OF_WEEK,
    UNIT_ISO_DAY_OF_WEEK,
    UNIT_DAY_OF_YEAR,
    UNIT_ISO_YEAR,
    UNIT_JULIAN,
    UNIT_EPOCH,
    UNIT_COUNT,
} DatetimeUnit;

/* A set of units has a bit for each. */
#define UNIT_BIT(unit) (UINT32_C(1) << (unit))
#define UNIT_RANGE(first, last) (UNIT_BIT((last) + 1) - UNIT_BIT(first))

/* UNIT_NONE if the word names none. */
DatetimeUnit datetime_find_unit(const char *word);
/* The length of a unit of at most a week, and of one of at least a month. Zero for any other. */
int64_t unit_microseconds(DatetimeUnit unit);
int32_t unit_months(DatetimeUnit unit);

typedef enum DatetimeWordKind {
    WORD_MONTH,      /* its value is the month */
    WORD_WEEKDAY,    /* allowed, and ignored */
    WORD_FILLER,     /* likewise, any number of times */
    WORD_MERIDIEM,   /* the hour at which that half of the day begins */
    WORD_ERA,        /* whether it is BC */
    WORD_NEARBY_DAY, /* days from today */
    WORD_INFINITY,   /* its sign */
    WORD_NOW,
    WORD_EPOCH,
    WORD_MIDNIGHT,
    WORD_TIME_PREFIX, /* the T of ISO 8601 */
    WORD_JULIAN_PREFIX,
    WORD_UNIT, /* one that may touch the next number of an interval, as in "1h30m" */
} DatetimeWordKind;

typedef struct DatetimeWord {
    const char *text;
    DatetimeWordKind kind;
    int value;
} DatetimeWord;

/* NULL if it is not one. */
const DatetimeWord *datetime_find_word(const char *word);

/* Whether the word is an abbreviation such as "pst", and if so its seconds east of Greenwich. */
MUST_USE bool datetime_find_zone_abbreviation(const char *word, int *offset);
/* The zone that an abbreviation such as "sgt" stands for, whose offset has changed; else the word itself. */
const char *datetime_expand_zone_name(const char *word);

/* From "January" and from "Sunday". Each list ends with NULL. */
extern const char *const datetime_month_names[], *const datetime_weekday_names[];
/* The abbreviations of both kinds, counted from 0; NULL after the last. */
const char *datetime_zone_abbreviation_at(size_t index);
