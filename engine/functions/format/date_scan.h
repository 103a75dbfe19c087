/* date_scan.h: the first half of to_date and to_timestamp, which finds the fields in the text. It is as
 * lenient as PostgreSQL: without FX, spaces and separators need not match, and the text may end early. */
#pragma once

#include "engine/functions/format/date_format.h"

typedef struct DateFields {
    /* Zero where none was given. All hours are under FIELD_HOUR_24, months under FIELD_MONTH, weekdays (from
     * 1 for Sunday) under FIELD_WEEKDAY, and fractions other than MS under FIELD_MICROSECOND. */
    int64_t values[FIELD_COUNT];
    DateConvention convention;
    bool has_12_hour_clock;
    int year_digits;
    int precision; /* from FF1 to FF6, or 0 */
    int zone_sign; /* 0 if there is no offset */
} DateFields;

MUST_USE bool date_scan(const DateFormat *format, const StringView *text, DateFields *fields, Error *error);
