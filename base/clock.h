/* clock.h: the time, for measuring and for the calendar. */
#pragma once

#include <pthread.h>

#include "base/common.h"

#define NANOSECONDS_PER_MILLISECOND INT64_C(1000000)
#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

/* Never goes back; only differences mean anything. */
int64_t clock_nanoseconds(void);
/* Since 1970-01-01 00:00 UTC. */
int64_t clock_unix_microseconds(void);
/* Waits on `condition` until clock_nanoseconds reaches `deadline`. False if it has. */
bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);
