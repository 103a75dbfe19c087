/* datetime.h: what the date, time and timestamp types share with their functions. A "local" value is
 * what some zone's clocks show, counted like a timestamp; a "moment" is a timestamptz. */
#pragma once

#include "base/time_zone.h"
#include "engine/types/calendar.h"
#include "engine/types/type.h"

/* These take finite values. Their results may lie a little outside the range of a timestamp. */
int64_t moment_to_local(int64_t moment, const TimeZone *zone);
Int128 moment_from_local(Int128 local, const TimeZone *zone);

/* Each stores a number that is a finite value of its type, and fails with 22008 for any other. */
static inline MUST_USE bool date_store(int64_t days, int32_t *date, Error *error) {
    if (UNLIKELY(!date_in_range(days))) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date out of range");
    }
    *date = (int32_t)days;
    return true;
}

static inline MUST_USE bool timestamp_store(Int128 microseconds, int64_t *timestamp, Error *error) {
    if (UNLIKELY(!timestamp_in_range(microseconds))) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "timestamp out of range");
    }
    *timestamp = (int64_t)microseconds;
    return true;
}

/* Keeps `precision` digits of the fraction of a second, rounding halves away from zero. */
Int128 microseconds_round(int64_t microseconds, int precision);
/* "04:05:06.789", with as many digits for the hours as they need. */
void microseconds_write(uint64_t microseconds, Buffer *output);
/* Only ".789", or nothing for whole seconds. */
void microseconds_write_fraction(uint64_t microseconds, Buffer *output);
/* Seconds east of Greenwich, as "+01" or "-03:30". */
void offset_write(int64_t offset, Buffer *output);
/* As TypeInfo's `make_modifier`. */
MUST_USE bool datetime_make_precision(const int32_t *numbers, size_t count, int32_t *modifier, Error *error);
