/* pool.h: the links to one source, which is one database behind one connection. A slot is the right
 * to have one link, and there are `max_connections` of them. Reserving a slot is apart from connecting,
 * so that a statement can wait for its slots in order and then connect to all its sources at once.
 * Thread-safe. */
#pragma once

#include "connectors/sql/driver.h"
#include "connectors/sql/link_speed.h"

typedef struct Lister Lister;
typedef struct Pool Pool;

/* Takes over `arena`, which holds the complete options. The caller has the one reference. */
Pool *pool_create(const Driver *driver, ObjectId connection, OptionList options, Arena *arena);
/* Keeps the pool until `holder` is destroyed, and returns it. */
Pool *pool_hold(Pool *pool, Arena *holder);
/* Closes the idle links and keeps no more, then drops the creator's reference. Blocks. */
void pool_retire(Pool *pool);

/* A frozen source must not hold every planning thread. So beyond this many, a thread waits only for as
 * long as the source keeps answering others. */
enum {
    PATIENT_ASKERS = 64
};

/* The planning threads that wait for answers from the source. */
typedef struct Askers {
    atomic_size_t count;
    _Atomic int64_t last_answer; /* by clock_nanoseconds */
} Askers;

Askers *pool_askers(Pool *pool);
DefinitionCache *pool_definitions(const Pool *pool);
LinkSpeed *pool_link_speed(const Pool *pool);
/* Catalogs that share a pool still differ in their OIDs. */
Lister *pool_lister(Pool *pool, ObjectId catalog);
ObjectId pool_connection(const Pool *pool);
OptionList pool_options(const Pool *pool);
const Driver *pool_driver(const Pool *pool);

/* Waits its turn for a slot, for `pool_timeout` at most. Whoever sets `*give_up` then calls pool_wake.
 * While every slot is pinned there is one spare, since the pins' own transactions may be what is waiting. */
MUST_USE bool pool_reserve(Pool *pool, bool may_take_spare, const atomic_bool *give_up, Error *error);
void pool_wake(Pool *pool);
bool pool_has_waiters(Pool *pool);
/* A slot is pinned for as long as a transaction keeps it. The mark comes off before it is given back. */
void pool_mark_slot(Pool *pool, bool is_pinned);

/* These are for the holder of a slot. The first gives an idle link, which may have died, or NULL. */
Link *pool_take_idle(Pool *pool);
MUST_USE Link *pool_connect(Pool *pool, Error *error);
/* Gives back the slot, and with it a link that is in no transaction, or NULL. Blocks only with a link. */
void pool_release(Pool *pool, Link *link);
/* The same for a link that may be in one. That is ended if the link is sound. If not, or if that takes longer
 * than `connect_timeout`, or if it has run a user's own query, the link is closed. */
void pool_give_back(Pool *pool, Link *link, bool is_sound, AlarmClock *clock);
