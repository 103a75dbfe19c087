#include "connectors/sql/lease.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/random.h"

/* How long an unwanted job on a pinned link has to end before each cancel, and in all. */
#define CANCEL_INTERVAL_NANOSECONDS (50 * NANOSECONDS_PER_MILLISECOND)
#define CANCEL_LIMIT_NANOSECONDS (3 * NANOSECONDS_PER_SECOND)

/* The set's mutex guards the set and its leases. It is never held while waiting on a source. */
struct LeaseSet {
    Arena *arena;
    IoThreads *threads;
    const char *tag;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    size_t references;     /* the statement, and the threads of each lease */
    ARRAY(Lease *) leases; /* in order of their pools' addresses */
    bool has_started;
    bool has_reserved; /* or has failed to */
    atomic_bool is_closed;
};

struct Lease {
    LeaseSet *set;
    Pool *pool;
    Pin *pin; /* or NULL */
    const char *label;
    LeaseJob *pending; /* those that have not run */
    LeaseJob *running;
    bool may_take_spare;
    bool has_slot;
    Link *link;
    bool is_link_spoiled;
    bool has_failed;
    Error error;

    /* With a pin. A cancel must never hit what follows the job. */
    bool is_being_stopped;
    bool is_cancellable;
    bool is_cancelling;
};

static void unlock_and_let_go(LeaseSet *set) {
    bool is_last = --set->references == 0;
    pthread_mutex_unlock(&set->mutex);
    if (is_last) {
        pthread_cond_destroy(&set->changed);
        pthread_mutex_destroy(&set->mutex);
        arena_destroy(set->arena);
    }
}

static void fail_lease(Lease *lease, const Lease *cause, const Error *error) {
    lease->has_failed = true;
    lease->error = *error;
    error_add_prefix(&lease->error, "%s", cause->label);
}

static MUST_USE bool reserve_slot(Lease *lease, Error *error) {
    const atomic_bool *give_up = &lease->set->is_closed;
    return lease->pin != NULL ? pin_begin_turn(lease->pin, give_up, error)
                              : pool_reserve(lease->pool, lease->may_take_spare, give_up, error);
}

static void release_unused_slot(Lease *lease) {
    if (lease->pin != NULL) {
        pin_end_turn(lease->pin, pin_link(lease->pin));
    } else {
        pool_release(lease->pool, NULL);
    }
}

static bool is_slot_awaited(Lease *lease) {
    return lease->pin != NULL ? pin_has_waiters(lease->pin) : pool_has_waiters(lease->pool);
}

/* Takes every slot or none. Like the functions after it, it is entered and left with the mutex held. */
static void reserve_slots(LeaseSet *set) {
    pthread_mutex_unlock(&set->mutex);
    Error error;
    size_t reserved = 0;
    while (reserved < set->leases.count && reserve_slot(set->leases.items[reserved], &error)) {
        reserved++;
    }
    pthread_mutex_lock(&set->mutex);

    bool has_all = reserved == set->leases.count;
    for (size_t index = 0; index < set->leases.count; index++) {
        Lease *lease = set->leases.items[index];
        lease->has_slot = has_all;
        if (!has_all && index < reserved) {
            release_unused_slot(lease);
        }
        if (has_all && lease->pin != NULL) {
            lease->link = pin_link(lease->pin);
        }
        if (!has_all) {
            fail_lease(lease, set->leases.items[reserved], &error);
        }
    }
    set->has_reserved = true;
    pthread_cond_broadcast(&set->changed);
}

static bool is_wanted(const Lease *lease, const LeaseJob *job) {
    return !job->is_withdrawn && !lease->set->is_closed;
}

static MUST_USE bool abandon_fetch(Link *link, Error *error) {
    bool succeeded = link->fetch == NULL || link->is_interrupted || link->driver->abandon(link, error);
    link->fetch = NULL;
    return succeeded;
}

/* Whether a pinned link is fit for more after `failure`. */
static bool recover(Link *link, const Error *failure) {
    Error ignored;
    return link->survives_errors && link->has_answered && !link->is_interrupted &&
           !error_has_code(failure, SQLSTATE_CONNECTION_FAILURE) && abandon_fetch(link, &ignored);
}

static MUST_USE bool run_on_link(Lease *lease, LeaseJob *job, Error *error) {
    LeaseSet *set = lease->set;
    Link *link = lease->link;
    if (!is_wanted(lease, job)) {
        return true;
    }
    lease->running = job;
    lease->is_cancellable = link->driver->cancel != NULL;
    pthread_mutex_unlock(&set->mutex);
    bool succeeded = job->run(job, link, error);
    pthread_mutex_lock(&set->mutex);
    lease->is_cancellable = false;
    while (lease->is_cancelling) {
        pthread_cond_wait(&set->changed, &set->mutex);
    }
    pthread_mutex_unlock(&set->mutex);
    bool is_sound = succeeded ? abandon_fetch(link, error) : lease->pin != NULL && recover(link, error);
    pthread_mutex_lock(&set->mutex);
    lease->running = NULL;
    lease->is_link_spoiled = !is_sound;
    return succeeded && is_sound;
}

/* Closes the lease's link, if it has one, and finds another. */
static MUST_USE bool replace_link(Lease *lease, bool *was_idle, Error *error) {
    Link *link = lease->link;
    lease->link = NULL;
    pthread_mutex_unlock(&lease->set->mutex);
    if (link != NULL) {
        link->driver->close(link);
    }
    link = pool_take_idle(lease->pool);
    *was_idle = link != NULL;
    link = *was_idle ? link : pool_connect(lease->pool, error);
    if (link != NULL) {
        link->keeps_transaction = lease->pin != NULL;
    }
    pthread_mutex_lock(&lease->set->mutex);
    lease->link = link;
    lease->is_link_spoiled = false;
    return link != NULL;
}

static MUST_USE bool run_job(Lease *lease, LeaseJob *job, Error *error) {
    if (lease->link != NULL && lease->link->has_answered) {
        return run_on_link(lease, job, error);
    }
    for (;;) {
        bool was_idle;
        TRY(replace_link(lease, &was_idle, error));
        if (run_on_link(lease, job, error)) {
            return true;
        }
        if (!was_idle || lease->link->has_answered || lease->link->is_interrupted) {
            return false;
        }
    }
}

static LeaseJob **find_submitted_job(Lease *lease) {
    LeaseJob **place = &lease->pending;
    while (*place != NULL && !(*place)->is_submitted) {
        place = &(*place)->next;
    }
    return *place != NULL ? place : NULL;
}

static LeaseJob *take_next_job(Lease *lease) {
    LeaseSet *set = lease->set;
    int64_t idle_at = clock_nanoseconds() + LEASE_IDLE_NANOSECONDS;
    LeaseJob **place;
    while ((place = find_submitted_job(lease)) == NULL && !lease->has_failed && !set->is_closed) {
        int64_t now = clock_nanoseconds();
        if (!clock_wait_until(&set->changed, &set->mutex, now + LEASE_PATIENCE_NANOSECONDS) &&
            (now >= idle_at || is_slot_awaited(lease))) {
            break;
        }
    }
    place = place != NULL ? place : &lease->pending;
    LeaseJob *job = *place;
    *place = job->next;
    return job;
}

static void serve_next_job(Lease *lease) {
    LeaseJob *job = take_next_job(lease);
    Error error;
    if (!lease->has_failed && is_wanted(lease, job) && !run_job(lease, job, &error)) {
        fail_lease(lease, lease, &error);
    }
    pthread_mutex_unlock(&lease->set->mutex);
    job->end(job, lease->has_failed ? &lease->error : NULL);
    pthread_mutex_lock(&lease->set->mutex);
}

static void end_turn(Pin *pin, Link *link, bool is_sound) {
    if (link != NULL && !is_sound) {
        if (link->has_answered) {
            pin_lose_snapshot(pin);
        }
        link->driver->close(link);
    }
    pin_end_turn(pin, is_sound ? link : NULL);
}

static void give_back(Lease *lease) {
    Link *link = lease->link;
    bool is_sound = link != NULL && !lease->is_link_spoiled && !link->is_interrupted;
    pthread_mutex_unlock(&lease->set->mutex);
    if (lease->pin != NULL) {
        end_turn(lease->pin, link, is_sound);
    } else {
        pool_give_back(lease->pool, link, is_sound);
    }
    pthread_mutex_lock(&lease->set->mutex);
}

/* This comes long before the set's end if a cursor is held beyond its transaction. */
static void let_go_of_pin(Lease *lease) {
    if (lease->pin != NULL) {
        pin_release(lease->pin);
        lease->pin = NULL;
    }
}

/* The whole life of a lease, on a thread of its own. */
static void serve_lease(void *argument) {
    Lease *lease = argument;
    LeaseSet *set = lease->set;
    pthread_mutex_lock(&set->mutex);
    if (lease == set->leases.items[0]) {
        reserve_slots(set);
    }
    while (!set->has_reserved) {
        pthread_cond_wait(&set->changed, &set->mutex);
    }
    while (lease->pending != NULL) {
        serve_next_job(lease);
    }
    if (lease->has_slot) {
        give_back(lease);
    }
    let_go_of_pin(lease);
    unlock_and_let_go(set);
}

static void cancel_job(Lease *lease) {
    LeaseSet *set = lease->set;
    Link *link = lease->link;
    lease->is_cancelling = true;
    pthread_mutex_unlock(&set->mutex);
    link->driver->cancel(link);
    pthread_mutex_lock(&set->mutex);
    lease->is_cancelling = false;
    pthread_cond_broadcast(&set->changed);
}

/* On a thread of its own. A cancel is repeated because it may arrive before the query does. */
static void stop_job_gently(void *argument) {
    Lease *lease = argument;
    LeaseSet *set = lease->set;
    int64_t limit = clock_nanoseconds() + CANCEL_LIMIT_NANOSECONDS;
    pthread_mutex_lock(&set->mutex);
    while (lease->running != NULL && clock_nanoseconds() < limit) {
        if (!clock_wait_until(&set->changed, &set->mutex,
                              clock_nanoseconds() + CANCEL_INTERVAL_NANOSECONDS) &&
            lease->is_cancellable) {
            cancel_job(lease);
        }
    }
    if (lease->running != NULL) {
        link_interrupt(lease->link);
    }
    unlock_and_let_go(set);
}

/* No job after the running one is wanted either. */
static void stop_job(Lease *lease) {
    if (lease->pin == NULL) {
        link_interrupt(lease->link);
    } else if (!lease->is_being_stopped) {
        lease->is_being_stopped = true;
        lease->set->references++;
        io_threads_submit(lease->set->threads, stop_job_gently, lease);
    }
}

static void close_set(void *resource) {
    LeaseSet *set = resource;
    pthread_mutex_lock(&set->mutex);
    set->is_closed = true;
    pthread_cond_broadcast(&set->changed);
    FOR_EACH (lease, set->leases) {
        if (lease->running != NULL) {
            stop_job(lease);
        } else if (!set->has_started) {
            let_go_of_pin(lease);
        } else if (!set->has_reserved && lease->pin != NULL) {
            pin_wake(lease->pin);
        } else if (!set->has_reserved) {
            pool_wake(lease->pool);
        }
    }
    unlock_and_let_go(set);
}

LeaseSet *lease_set_create(IoThreads *threads, Arena *owner) {
    Arena *arena = arena_create();
    LeaseSet *set = NEW(arena, LeaseSet);
    set->arena = arena;
    set->threads = threads;
    pthread_mutex_init(&set->mutex, NULL);
    pthread_cond_init(&set->changed, NULL);
    set->references = 1;
    arena_add_cleanup(owner, close_set, set);
    return set;
}

/* Percent signs keep out of the comment whatever could end it, or mean something to a driver. */
void lease_set_name_user(LeaseSet *set, const char *user) {
    Buffer *tag = buffer_create(set->arena);
    buffer_append_string(tag, "/* headgate user=");
    for (const char *at = user; at != NULL && *at != '\0'; at++) {
        if (isalnum((unsigned char)*at) || strchr("_.@", *at) != NULL) {
            buffer_append_byte(tag, *at);
        } else {
            buffer_append_format(tag, "%%%02X", (unsigned char)*at);
        }
    }
    uint64_t query_id;
    random_fill(&query_id, sizeof query_id);
    buffer_append_format(tag, " query=%016" PRIx64 " */", query_id);
    set->tag = buffer_string(tag);
}

Lease *lease_set_find(LeaseSet *set, Pool *pool, Pin *pin, const char *label) {
    assert(!set->has_started);
    FOR_EACH (lease, set->leases) {
        if (lease->pool == pool) {
            return lease;
        }
    }
    Lease *lease = NEW(set->arena, Lease);
    lease->set = set;
    lease->pool = pool_hold(pool, set->arena);
    lease->pin = pin != NULL ? pin_retain(pin) : NULL;
    lease->label = arena_copy_string(set->arena, label);

    ARRAY_PUSH(set->arena, &set->leases, lease);
    Lease **place = &set->leases.items[set->leases.count - 1];
    for (; place > set->leases.items && (uintptr_t)place[-1]->pool > (uintptr_t)pool; place--) {
        *place = place[-1];
    }
    *place = lease;
    return lease;
}

Lease *lease_create_for_question(IoThreads *threads, Pool *pool, Pin *pin, const char *label, Arena *owner) {
    Lease *lease = lease_set_find(lease_set_create(threads, owner), pool, pin, label);
    lease->may_take_spare = true;
    return lease;
}

Arena *lease_create_arena(Lease *lease) {
    return arena_create_child(lease->set->arena);
}

void lease_announce(Lease *lease, LeaseJob *job) {
    job->next = lease->pending;
    lease->pending = job;
}

void lease_submit(Lease *lease, LeaseJob *job) {
    LeaseSet *set = lease->set;
    pthread_mutex_lock(&set->mutex);
    job->is_submitted = true;
    pthread_cond_broadcast(&set->changed);
    if (!set->has_started) {
        set->has_started = true;
        set->references += set->leases.count;
        FOR_EACH (each, set->leases) {
            io_threads_submit(set->threads, serve_lease, each);
        }
    }
    pthread_mutex_unlock(&set->mutex);
}

void lease_withdraw(Lease *lease, LeaseJob *job) {
    pthread_mutex_lock(&lease->set->mutex);
    job->is_withdrawn = true;
    if (lease->running == job && lease->pending == NULL) {
        stop_job(lease);
    }
    pthread_mutex_unlock(&lease->set->mutex);
}

bool lease_is_on_last_job(const Lease *lease) {
    return lease->pending == NULL && lease->pin == NULL;
}

bool lease_is_wanted(Lease *lease) {
    pthread_mutex_lock(&lease->set->mutex);
    bool is_still_wanted = is_wanted(lease, lease->running);
    pthread_mutex_unlock(&lease->set->mutex);
    return is_still_wanted;
}

bool lease_is_awaited(Lease *lease) {
    pthread_mutex_lock(&lease->set->mutex);
    bool is_awaited = find_submitted_job(lease) != NULL || lease->set->is_closed;
    pthread_mutex_unlock(&lease->set->mutex);
    return is_awaited || is_slot_awaited(lease);
}
