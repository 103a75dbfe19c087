/* pin.h: a transaction's hold on one link to a source, and so on one snapshot there. The leases of its
 * statements and cursors take turns on that link, where others would each take one from the pool.
 * Thread-safe. */
#pragma once

#include "connectors/sql/io_threads.h"
#include "connectors/sql/pool.h"

typedef struct Pin Pin;

/* It has no link yet, and one reference. */
Pin *pin_create(Pool *pool, IoThreads *threads);
Pin *pin_retain(Pin *pin);
/* With the last reference the link goes back to the pool. Never blocks. */
void pin_release(Pin *pin);

/* Waits for the turn, and the first time for a slot as pool_reserve does. Fails if the snapshot is lost.
 * Whoever sets `*give_up` then calls pin_wake. */
MUST_USE bool pin_begin_turn(Pin *pin, const atomic_bool *give_up, Error *error);
void pin_wake(Pin *pin);
bool pin_has_waiters(Pin *pin);

/* These are for whoever has the turn. While there is no link, that may take one from the pool. */
Link *pin_link(const Pin *pin);
/* The link had a snapshot, and has been closed. */
void pin_lose_snapshot(Pin *pin);
/* `link` is the one to keep, or NULL. */
void pin_end_turn(Pin *pin, Link *link);
