/* lease.h: a statement's use of its sources. A lease is one link to one source, in one transaction,
 * on which the statement's jobs there take turns on an I/O thread.
 *
 * 1. Every job is announced before the first is submitted. That one sets off the reservation of a slot
 *    for each lease, in the one order that all statements use. So no two statements can each hold a
 *    slot that the other waits for.
 * 2. A lease gives its link back as soon as its last job has ended. If the statement is slow to submit
 *    a job, as when its client has stopped reading, the job is run without waiting for that.
 * 3. Once a job fails, so do the lease's later ones: they could not see the same snapshot.
 * 4. The statement never waits for an I/O thread to let go. The set, and every job's memory with it,
 *    lasts until the last of them has. So a job must refer to nothing that is the statement's.
 * 5. A lease with a pin takes its turn on the pin's link in place of a slot, and leaves the transaction
 *    open. To spare the snapshot, an unwanted job is cancelled, and interrupted only if that fails.
 *
 * Nothing here blocks, and any thread may call it. */
#pragma once

#include "base/clock.h"
#include "connectors/sql/pin.h"

/* How long a link is held for a statement that makes no use of it, and how often its holder looks
 * whether someone else wants it. */
#define LEASE_IDLE_NANOSECONDS (5 * NANOSECONDS_PER_SECOND)
#define LEASE_PATIENCE_NANOSECONDS (20 * NANOSECONDS_PER_MILLISECOND)

typedef struct LeaseSet LeaseSet;
typedef struct Lease Lease;

typedef struct LeaseJob LeaseJob;
struct LeaseJob {
    /* Called again, on another link, if the first turns out to have died while idle. It may return with
     * a fetch unfinished. */
    MUST_USE bool (*run)(LeaseJob *job, Link *link, Error *error);
    /* Called once and last, also if it never ran. `error` names the source, and is NULL on success. */
    void (*end)(LeaseJob *job, const Error *error);

    /* The lease's own. */
    bool is_submitted;
    bool is_withdrawn;
    LeaseJob *next;
};

/* Destroying `owner` withdraws every job and gives back every link. */
LeaseSet *lease_set_create(IoThreads *threads, Arena *owner);
/* Gives the set a comment for its remote SQL, which names the user and a new query id. */
void lease_set_name_user(LeaseSet *set, const char *user);
/* The only lease of a new set, for a job that asks about tables and reads none. It may take the pool's
 * spare slot. */
Lease *lease_create_for_question(IoThreads *threads, Pool *pool, Pin *pin, const char *label, Arena *owner);

/* These three are for one thread, before any job is submitted. `label` names the source in errors, and
 * `pin` may be NULL. A job lies in an arena from the second, which lasts as long as the set. */
Lease *lease_set_find(LeaseSet *set, Pool *pool, Pin *pin, const char *label);
Arena *lease_create_arena(Lease *lease);
void lease_announce(Lease *lease, LeaseJob *job);

void lease_submit(Lease *lease, LeaseJob *job);
/* The job's result is not wanted. If no other job needs the link, this interrupts it. */
void lease_withdraw(Lease *lease, LeaseJob *job);
/* For the running job: whether the transaction ends with it, whether its result is still wanted, and
 * whether anyone waits for it to end. */
bool lease_is_on_last_job(const Lease *lease);
bool lease_is_wanted(Lease *lease);
bool lease_is_awaited(Lease *lease);
