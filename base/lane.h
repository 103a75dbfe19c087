/* lane.h: a thread with a standing duty, such as an event loop, that also runs quick jobs between two rounds
 * of it. With many such jobs that is much cheaper than waking another thread for each. A job may still turn
 * out to be slow: after a millisecond a spare thread takes the lane over, and the first is left to its job.
 */
#pragma once

#include "base/arena.h"
#include "base/thread.h"

typedef struct Lane Lane;

/* One round of the duty; false ends the lane. No two run at once, but any of the lane's threads may run one.
 */
typedef bool LaneDuty(void *context);

/* `overflow` takes the jobs while the lane has no thread to spare. Destroying `owner` waits for the end. */
MUST_USE Lane *lane_create(const char *name, ThreadPool *overflow, Arena *owner, Error *error);
void lane_start(Lane *lane, LaneDuty *duty, void *context);
/* Only for the duty to call, in a round that is not its last. */
void lane_submit(Lane *lane, ThreadFunction *function, void *argument);
