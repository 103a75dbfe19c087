/* datetime.h: what the files of date and time functions share. Most of their kernels have two ways
 * to work. If the bounds of a batch show that it holds no infinity and cannot overflow, it takes plain
 * integer arithmetic, a vector at a time; otherwise each row is checked by itself. */
#pragma once

#include "engine/functions/kernel.h"
#include "engine/functions/remember.h"
#include "engine/types/datetime.h"
#include "engine/types/datetime_words.h"

#define DATE_BOUNDS ((Bounds){.minimum = DATE_MINIMUM, .maximum = DATE_MAXIMUM})
#define TIMESTAMP_BOUNDS ((Bounds){.minimum = TIMESTAMP_MINIMUM, .maximum = TIMESTAMP_MAXIMUM})

/* Whether every live value is within `limits`. Tightens the vector's bounds if it needs to look. */
bool datetime_is_within(const Call *call, Vector *vector, Bounds limits);

/* The call's first argument names a unit. This makes the same call with a DatetimeUnit, as an
 * int16_t, in its place, and fails for a unit that is not in the set `supported`. */
MUST_USE bool datetime_resolve_unit(const Call *call, uint32_t supported, Call *resolved, Error *error);

/* A zone by name or abbreviation. The second remembers the last one. */
MUST_USE Interpreter datetime_interpret_zone;
MUST_USE const TimeZone *datetime_find_zone(const Call *call, const StringView *name, Error *error);

/* The session's zone for a timestamptz, and for any other type UTC, which changes nothing. */
static inline const TimeZone *datetime_zone_of(const Call *call, Type type) {
    return type.id == TYPE_TIMESTAMPTZ ? call->environment->time_zone : NULL;
}

/* Whether the interval is the same length of time from wherever it starts. */
static inline bool datetime_has_fixed_length(const Interval *span, const TimeZone *zone) {
    return span->months == 0 && (span->days == 0 || time_zone_is_fixed(zone));
}

/* Turns one kind of timestamp into the other, which is the call's result type. */
MUST_USE bool datetime_change_zone(const Call *call, int64_t value, const TimeZone *zone, int64_t *result,
                                   Error *error);

/* Adds an interval to either kind of timestamp, or with a `sign` of -1 subtracts it. */
MUST_USE bool datetime_shift(int64_t value, Interval span, int64_t sign, const TimeZone *zone,
                             int64_t *result, Error *error);

/* The present moment, which moves on during a statement. */
int64_t datetime_present(void);

/* Runs a kernel of two arguments, after casting the one at `index` from date to timestamp. */
MUST_USE bool datetime_run_on_midnights(const Call *call, size_t index, Kernel *kernel, Vector *result,
                                        Error *error);

/* The same call with other arguments. */
static inline Call datetime_call_with(const Call *call, const Vector *arguments) {
    Call changed = *call;
    changed.arguments = arguments;
    return changed;
}
