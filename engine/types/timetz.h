/* timetz.h: a time of day with its offset from UTC. The two are packed into one integer whose order is the
 * type's: by the time at Greenwich, and then from east to west. */
#pragma once

#include "engine/types/datetime.h"

enum {
    TIMETZ_OFFSET_LIMIT = 16 * SECONDS_PER_HOUR, /* that input stays below */
    TIMETZ_OFFSET_SPAN = 1 << 21,                /* room for any zone's offset, in either direction */
};

typedef struct ZonedTime {
    int64_t microseconds; /* since midnight there */
    int offset;           /* in seconds east of Greenwich */
} ZonedTime;

/* It does not wrap around midnight. */
static inline int64_t timetz_at_greenwich(ZonedTime time) {
    return time.microseconds - time.offset * MICROSECONDS_PER_SECOND;
}

static inline int64_t timetz_pack(ZonedTime time) {
    return timetz_at_greenwich(time) * TIMETZ_OFFSET_SPAN + (TIMETZ_OFFSET_SPAN / 2 - time.offset);
}

static inline ZonedTime timetz_unpack(int64_t packed) {
    int offset = TIMETZ_OFFSET_SPAN / 2 - (int)floor_modulo(packed, TIMETZ_OFFSET_SPAN);
    int64_t at_greenwich = floor_divide(packed, TIMETZ_OFFSET_SPAN);
    return (ZonedTime){.microseconds = at_greenwich + offset * MICROSECONDS_PER_SECOND, .offset = offset};
}

/* The offset that a time has on the session's today, in a zone. */
int timetz_offset_today(int64_t microseconds, const TimeZone *zone, const Environment *environment);
/* What the zone's clocks show at a finite moment. */
int64_t timetz_of_moment(int64_t moment, const TimeZone *zone);
