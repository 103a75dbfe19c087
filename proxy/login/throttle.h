/* throttle.h: how long the answer to a log-in is held back. Failures are counted by user name and by address,
 * in tables of a fixed size, and forgiven at a steady rate. Nothing else lowers a count, since a delay that
 * fell after a success would show that the name is a user's. It never refuses anyone. Thread-safe. */
#pragma once

#include "base/arena.h"

typedef struct Throttle Throttle;

typedef struct Attempt {
    const char *user;
    const char *host; /* numeric */
    bool has_failed;
} Attempt;

Throttle *throttle_create(Arena *owner);
/* Counts the attempt, and gives its delay in milliseconds: `step` for a first failure. */
int64_t throttle_count(Throttle *throttle, Attempt attempt, int64_t step);
