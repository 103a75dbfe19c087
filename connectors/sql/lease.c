#include "connectors/sql/lease.h"

typedef enum Reservation {
    RESERVATION_NOT_BEGUN,
    RESERVATION_UNDER_WAY,
    RESERVATION_OVER,
} Reservation;

/* The set's mutex guards the set and its leases. It is never held while waiting on a source. */
struct LeaseSet {
    Arena *arena;
    IoThreads *threads;
    pthread_mutex_t mutex;
    pthread_cond_t reservation_ended;
    size_t references;     /* the statement, and each lease that has a thread */
    ARRAY(Lease *) leases; /* in order of their pools' addresses */
    Reservation reservation;
    atomic_bool is_closed;
};

struct Lease {
    LeaseSet *set;
    Pool *pool;
    const char *label;
    size_t expected_jobs; /* that have not ended */
    LeaseJob *waiting;    /* oldest first */
    LeaseJob *running;
    bool has_thread;
    bool has_slot;
    Link *link;
    bool has_failed;
    Error error;
};

static void unlock_and_let_go(LeaseSet *set) {
    bool is_last = --set->references == 0;
    pthread_mutex_unlock(&set->mutex);
    if (is_last) {
        pthread_cond_destroy(&set->reservation_ended);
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
    set->reservation = RESERVATION_UNDER_WAY;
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
        lease->has_slot = has_all && !set->is_closed;
        if (index < reserved && !lease->has_slot) {
            pool_release(lease->pool, NULL);
        }
        if (!has_all) {
            fail_lease(lease, set->leases.items[reserved], &error);
        }
    }
    set->reservation = RESERVATION_OVER;
    pthread_cond_broadcast(&set->reservation_ended);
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

static void give_back(Lease *lease) {
    Link *link = lease->link;
    bool is_sound = !lease->has_failed;
    lease->link = NULL;
    lease->has_slot = false;
    pthread_mutex_unlock(&lease->set->mutex);
    Error ignored; /* closing the link ends its transaction just as well */
    if (link != NULL &&
        (!is_sound || link->is_interrupted || !link->driver->end_transaction(link, &ignored))) {
        link->driver->close(link);
        link = NULL;
    }
    pool_release(lease->pool, link);
    pthread_mutex_lock(&lease->set->mutex);
}

static void serve_next_job(Lease *lease) {
    LeaseJob *job = lease->waiting;
    lease->waiting = job->next;
    Error error;
    if (!lease->has_failed && is_wanted(lease, job) && !run_job(lease, job, &error)) {
        fail_lease(lease, lease, &error);
    }
    lease->expected_jobs--;
    pthread_mutex_unlock(&lease->set->mutex);
    job->end(job, lease->has_failed ? &lease->error : NULL);
    pthread_mutex_lock(&lease->set->mutex);
}

static void serve_lease(void *argument) {
    Lease *lease = argument;
    LeaseSet *set = lease->set;
    pthread_mutex_lock(&set->mutex);
    if (set->reservation == RESERVATION_NOT_BEGUN) {
        reserve_slots(set);
    }
    while (set->reservation != RESERVATION_OVER) {
        pthread_cond_wait(&set->reservation_ended, &set->mutex);
    }
    for (;;) {
        if (lease->waiting != NULL) {
            serve_next_job(lease);
        } else if (lease->has_slot && (lease->expected_jobs == 0 || lease->has_failed || set->is_closed)) {
            give_back(lease);
        } else {
            break;
        }
    }
    lease->has_thread = false;
    unlock_and_let_go(set);
}

static void ensure_thread(Lease *lease) {
    if (!lease->has_thread) {
        lease->has_thread = true;
        lease->set->references++;
        io_threads_submit(lease->set->threads, serve_lease, lease);
    }
}

static void close_set(void *resource) {
    LeaseSet *set = resource;
    pthread_mutex_lock(&set->mutex);
    set->is_closed = true;
    FOR_EACH (lease, set->leases) {
        if (lease->running != NULL) {
            link_interrupt(lease->link);
        }
        if (lease->has_slot) {
            ensure_thread(lease);
        }
        if (set->reservation == RESERVATION_UNDER_WAY) {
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
    pthread_cond_init(&set->reservation_ended, NULL);
    set->references = 1;
    arena_add_cleanup(owner, close_set, set);
    return set;
}

Lease *lease_expect_job(LeaseSet *set, Pool *pool, const char *label) {
    assert(set->reservation == RESERVATION_NOT_BEGUN);
    FOR_EACH (lease, set->leases) {
        if (lease->pool == pool) {
            lease->expected_jobs++;
            return lease;
        }
    }
    Lease *lease = NEW(set->arena, Lease);
    lease->set = set;
    lease->pool = pool_hold(pool, set->arena);
    lease->label = arena_copy_string(set->arena, label);
    lease->expected_jobs = 1;

    ARRAY_PUSH(set->arena, &set->leases, lease);
    Lease **place = &set->leases.items[set->leases.count - 1];
    for (; place > set->leases.items && (uintptr_t)place[-1]->pool > (uintptr_t)pool; place--) {
        *place = place[-1];
    }
    *place = lease;
    return lease;
}

Arena *lease_create_arena(Lease *lease) {
    pthread_mutex_lock(&lease->set->mutex);
    Arena *arena = arena_create_child(lease->set->arena);
    pthread_mutex_unlock(&lease->set->mutex);
    return arena;
}

void lease_submit(Lease *lease, LeaseJob *job) {
    pthread_mutex_lock(&lease->set->mutex);
    assert(lease->expected_jobs > 0);
    LeaseJob **end = &lease->waiting;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = job;
    ensure_thread(lease);
    pthread_mutex_unlock(&lease->set->mutex);
}

void lease_withdraw(Lease *lease, LeaseJob *job) {
    pthread_mutex_lock(&lease->set->mutex);
    job->is_withdrawn = true;
    if (lease->running == job && lease->expected_jobs == 1) {
        link_interrupt(lease->link);
    }
    pthread_mutex_unlock(&lease->set->mutex);
}

bool lease_is_on_last_job(Lease *lease) {
    pthread_mutex_lock(&lease->set->mutex);
    bool is_last = lease->expected_jobs == 1;
    pthread_mutex_unlock(&lease->set->mutex);
    return is_last;
}

bool lease_is_awaited(Lease *lease) {
    pthread_mutex_lock(&lease->set->mutex);
    bool has_waiting_job = lease->waiting != NULL;
    pthread_mutex_unlock(&lease->set->mutex);
    return has_waiting_job || pool_has_waiters(lease->pool);
}
