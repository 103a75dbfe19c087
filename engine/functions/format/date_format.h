/* date_format.h: a format for dates and times, such as 'FMDay, YYYY-MM-DD', compiled into steps that to_char
 * writes and that to_date and to_timestamp read. Names are those of the C locale. */
#pragma once

#include "engine/functions/format/template.h"

typedef enum DateField {
    FIELD_HOUR_12,
    FIELD_HOUR_24,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_SECOND_OF_DAY,
    FIELD_MILLISECOND,
    FIELD_MICROSECOND,
    FIELD_FRACTION,
    FIELD_MERIDIEM,
    FIELD_ERA,
    FIELD_CENTURY,
    FIELD_YEAR,
    FIELD_YEAR_WITH_COMMA,
    FIELD_QUARTER,
    FIELD_MONTH,
    FIELD_MONTH_NAME,
    FIELD_ROMAN_MONTH,
    FIELD_WEEK,
    FIELD_WEEK_OF_MONTH,
    FIELD_DAY,
    FIELD_DAY_OF_YEAR,
    FIELD_WEEKDAY,
    FIELD_WEEKDAY_NAME,
    FIELD_JULIAN,
    FIELD_ZONE_NAME,
    FIELD_ZONE_OFFSET,
    FIELD_ZONE_HOUR,
    FIELD_ZONE_MINUTE,
    FIELD_EXACT, /* FX, which stands for nothing and makes reading strict */
    FIELD_COUNT,
} DateField;

/* The two ways to name a day, which cannot be mixed when reading. */
typedef enum DateConvention {
    CONVENTION_NONE,
    CONVENTION_GREGORIAN,
    CONVENTION_ISO_WEEK,
} DateConvention;

typedef struct DatePattern {
    const char *name;
    DateField field;
    int width; /* the digits of a number, or the letters that a word is cut or padded to */
    DateConvention convention;
    const char *const *words; /* NULL for a number; else what each value from 0 is called, and then NULL */
} DatePattern;

typedef enum LetterCase {
    LETTERS_UPPER,
    LETTERS_LOWER,
    LETTERS_CAPITALIZED,
} LetterCase;

typedef struct DateStep {
    const DatePattern *pattern; /* NULL for a literal */
    Literal literal;
    LetterCase letters;
    bool is_unpadded;   /* FM */
    bool is_translated; /* TM, which in the C locale only leaves names unpadded */
    bool is_ordinal;    /* TH */
    bool has_lower_ordinal;
} DateStep;

typedef struct DateFormat {
    ARRAY(DateStep) steps;
    Buffer *output; /* for whoever writes with it */
} DateFormat;

MUST_USE const DateFormat *date_format_of(const Call *call, const StringView *text, Error *error);
