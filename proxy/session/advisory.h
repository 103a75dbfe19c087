/* advisory.h: advisory locks, which mean only what clients agree on. Each catalog has its own. A session may
 * take one many times over, for itself or for its transaction. Thread-safe. */
#pragma once

#include "base/arena.h"

typedef struct AdvisoryLocks AdvisoryLocks;
typedef struct AdvisoryHold AdvisoryHold;

/* A session's part, which is zero at first. */
typedef struct AdvisoryHolder {
    AdvisoryHold *_Atomic holds; /* and those that it waits for */
    uint64_t visit;              /* marks it in a search for deadlock */
} AdvisoryHolder;

AdvisoryLocks *advisory_locks_create(Arena *owner);

/* Releases the transaction's locks that were taken by portals with numbers from `first_portal` on. */
void advisory_release_transaction(AdvisoryLocks *locks, AdvisoryHolder *holder, uint64_t first_portal);
/* Releases the others. */
void advisory_release_session(AdvisoryLocks *locks, AdvisoryHolder *holder);
