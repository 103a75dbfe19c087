#include "base/clock.h"

#include <errno.h>
#include <time.h>

#include "base/clock_pair.h"

enum {
    PAIR_GAP_NANOSECONDS = 2000,
    PAIR_ATTEMPTS = 4, /* on some machines no reading is that quick */
};

static int64_t read_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

int64_t clock_nanoseconds(void) {
    return read_nanoseconds(CLOCK_MONOTONIC);
}

int64_t clock_unix_microseconds(void) {
    return read_nanoseconds(CLOCK_REALTIME) / 1000;
}

ClockPair clock_read_pair(void) {
    for (int attempt = 1;; attempt++) {
        ClockPair pair = {.nanoseconds = clock_nanoseconds()};
        pair.unix_microseconds = clock_unix_microseconds();
        if (clock_nanoseconds() - pair.nanoseconds <= PAIR_GAP_NANOSECONDS || attempt == PAIR_ATTEMPTS) {
            return pair;
        }
    }
}

bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline) {
    struct timespec until = {.tv_sec = deadline / NANOSECONDS_PER_SECOND,
                             .tv_nsec = deadline % NANOSECONDS_PER_SECOND};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) != ETIMEDOUT;
}
