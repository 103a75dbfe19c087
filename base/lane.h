/* lane.h: runs jobs that are expected to be quick one after another, on a few threads of a pool. With many
 * such jobs that is much cheaper than waking a thread for each, as the threads neither sleep nor lose their
 * caches. A job may still block: if none starts for a millisecond, those that wait get a thread each.
 * Thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/thread.h"

typedef struct Lane Lane;

/* `width` is the number of threads. Destroy the pool before `owner`. */
Lane *lane_create(ThreadPool *pool, size_t width, Arena *owner);
void lane_submit(Lane *lane, ThreadFunction *function, void *argument);
