/* clock_pair.h: both clocks of clock.h at one moment, for turning a reading of one into the other. Read one
 * after the other, they differ by however long the thread was put aside in between. */
#pragma once

#include "base/clock.h"

typedef struct ClockPair {
    int64_t nanoseconds;
    int64_t unix_microseconds;
} ClockPair;

ClockPair clock_read_pair(void);
