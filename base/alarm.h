/* alarm.h: deadlines for work that has no event loop to keep them. One thread sleeps until the
 * earliest. Setting and clearing an alarm take a short lock and allocate nothing. Thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct AlarmClock AlarmClock;

/* Storage for one deadline, owned by whoever sets it. */
typedef struct Alarm {
    /* Runs under the clock's lock: it must be quick, and must not set or clear an alarm. */
    void (*ring)(void *context);
    void *context;
    int64_t deadline; /* in the terms of clock_nanoseconds */
    struct Alarm *next;
    struct Alarm **link; /* what points to it; NULL unless it is set */
} Alarm;

/* Every alarm must have been cleared by the time `owner` is destroyed. */
MUST_USE AlarmClock *alarm_clock_create(Arena *owner, Error *error);
/* The alarm must not be set already. */
void alarm_set(AlarmClock *clock, Alarm *alarm, int64_t deadline);
/* Afterwards it is not ringing and will not. Harmless if it has rung or was never set. */
void alarm_clear(AlarmClock *clock, Alarm *alarm);
