#include "connectors/sql/lease.h"

/* The set's mutex guards the set and its leases. It is never held while waiting on a source. */
struct LeaseSet {
    Arena *arena;
    IoThreads *threads;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    size_t references;     /* the statement, and the thread of each lease */
    ARRAY(Lease *) leases; /* in order of their pools' addresses */
    bool has_started;
    bool has_reserved; /* or has failed to */
    atomic_bool is_closed;
};

struct Lease {
    LeaseSet *set;
    Pool *pool;
    const char *label;
    LeaseJob *pending; /* those that have not run */
    LeaseJob *running;
    bool has_slot;
    Link *link;
    bool has_failed;
    Error error;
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

/* Takes every slot or none. Like the functions after it, it is entered and left with the mutex held. */
static void reserve_slots(LeaseSet *set) {
    pthread_mutex_unlock(&set->mutex);
    Error error;
    size_t reserved = 0;
    while (reserved < set->leases.count &&
           pool_reserve(set->leases.items[reserved]->pool, &set->is_closed, &error)) {
        reserved++;
    }
    pthread_mutex_lock(&set->mutex);

    bool has_all = reserved == set->leases.count;
    for (size_t index = 0; index < set->leases.count; index++) {
        Lease *lease = set->leases.items[index];
        lease->has_slot = has_all;
        if (!has_all && index < reserved) {
            pool_release(lease->pool, NULL);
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

static MUST_USE bool run_on_link(Lease *lease, LeaseJob *job, Error *error) {
    Link *link = lease->link;
    if (!is_wanted(lease, job)) {
        return true;
    }
    lease->running = job;
    pthread_mutex_unlock(&lease->set->mutex);
    bool succeeded = job->run(job, link, error);
    if (succeeded && link->fetch != NULL && !link->is_interrupted) {
        succeeded = link->driver->abandon(link, error);
        link->fetch = NULL;
    }
    pthread_mutex_lock(&lease->set->mutex);
    lease->running = NULL;
    return succeeded;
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
    pthread_mutex_lock(&lease->set->mutex);
    lease->link = link;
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
            (now >= idle_at || pool_has_waiters(lease->pool))) {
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

static void give_back(Lease *lease) {
    Link *link = lease->link;
    pthread_mutex_unlock(&lease->set->mutex);
    Error ignored; /* closing the link ends its transaction just as well */
    if (link != NULL &&
        (lease->has_failed || link->is_interrupted || !link->driver->end_transaction(link, &ignored))) {
        link->driver->close(link);
        link = NULL;
    }
    pool_release(lease->pool, link);
    pthread_mutex_lock(&lease->set->mutex);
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
    unlock_and_let_go(set);
}

static void close_set(void *resource) {
    LeaseSet *set = resource;
    pthread_mutex_lock(&set->mutex);
    set->is_closed = true;
    pthread_cond_broadcast(&set->changed);
    FOR_EACH (lease, set->leases) {
        if (lease->running != NULL) {
            link_interrupt(lease->link);
        }
        if (set->has_started && !set->has_reserved) {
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

Lease *lease_set_find(LeaseSet *set, Pool *pool, const char *label) {
    assert(!set->has_started);
    FOR_EACH (lease, set->leases) {
        if (lease->pool == pool) {
            return lease;
        }
    }
    Lease *lease = NEW(set->arena, Lease);
    lease->set = set;
    lease->pool = pool_hold(pool, set->arena);
    lease->label = arena_copy_string(set->arena, label);

    ARRAY_PUSH(set->arena, &set->leases, lease);
    Lease **place = &set->leases.items[set->leases.count - 1];
    for (; place > set->leases.items && (uintptr_t)place[-1]->pool > (uintptr_t)pool; place--) {
        *place = place[-1];
    }
    *place = lease;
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
        link_interrupt(lease->link);
    }
    pthread_mutex_unlock(&lease->set->mutex);
}

bool lease_is_on_last_job(const Lease *lease) {
    return lease->pending == NULL;
}

bool lease_is_awaited(Lease *lease) {
    pthread_mutex_lock(&lease->set->mutex);
    bool is_awaited = find_submitted_job(lease) != NULL || lease->set->is_closed;
    pthread_mutex_unlock(&lease->set->mutex);
    return is_awaited || pool_has_waiters(lease->pool);
}
