#include "connectors/sql/pool.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/map.h"
#include "connectors/sql/lister.h"

/* Firewalls forget quiet connections without a word, and using one then hangs instead of failing. */
#define IDLE_LIMIT_NANOSECONDS (240 * NANOSECONDS_PER_SECOND)

typedef struct IdleLink {
    Link *link;
    int64_t since;
} IdleLink;

/* Each is woken alone, or a slot that came free would wake hundreds of threads for the sake of one. */
typedef struct Waiter {
    pthread_cond_t changed;
    TAILQ_ENTRY(Waiter) entry;
} Waiter;

struct Pool {
    Arena *arena;
    atomic_size_t references;
    const Driver *driver;
    ObjectId connection;
    OptionList options;
    DefinitionCache *definitions;
    LinkSpeed *link_speed;
    Askers askers;

    pthread_mutex_t mutex;
    Map *listers; /* by catalog */
    size_t slot_count;
    size_t used_slots; /* one more than that while the spare is in use */
    size_t pinned_slots;
    TAILQ_HEAD(, Waiter) waiters;
    IdleLink *idle; /* a stack, so that the links in use are few and warm */
    size_t idle_count;
    bool is_retired;
};

Pool *pool_create(const Driver *driver, ObjectId connection, OptionList options, Arena *arena) {
    Pool *pool = NEW(arena, Pool);
    pool->arena = arena;
    pool->references = 1;
    pool->driver = driver;
    pool->connection = connection;
    pool->options = options;
    pool->definitions = definition_cache_create(arena);
    pool->link_speed = link_speed_create(arena);
    pthread_mutex_init(&pool->mutex, NULL);
    pool->listers = map_create(arena);
    pool->slot_count = (size_t)options_number(options, "max_connections");
    TAILQ_INIT(&pool->waiters);
    pool->idle = NEW_ARRAY(arena, IdleLink, pool->slot_count);
    return pool;
}

static void drop_reference(void *resource) {
    Pool *pool = resource;
    if (atomic_fetch_sub(&pool->references, 1) == 1) {
        pthread_mutex_destroy(&pool->mutex);
        arena_destroy(pool->arena);
    }
}

Pool *pool_hold(Pool *pool, Arena *holder) {
    atomic_fetch_add(&pool->references, 1);
    arena_add_cleanup(holder, drop_reference, pool);
    return pool;
}

void pool_retire(Pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->is_retired = true;
    pthread_mutex_unlock(&pool->mutex);
    for (Link *link; (link = pool_take_idle(pool)) != NULL;) {
        pool->driver->close(link);
    }
    drop_reference(pool);
}

Askers *pool_askers(Pool *pool) {
    return &pool->askers;
}

DefinitionCache *pool_definitions(const Pool *pool) {
    return pool->definitions;
}

LinkSpeed *pool_link_speed(const Pool *pool) {
    return pool->link_speed;
}

Lister *pool_lister(Pool *pool, ObjectId catalog) {
    pthread_mutex_lock(&pool->mutex);
    Lister *lister = map_get(pool->listers, &catalog, sizeof catalog);
    if (lister == NULL) {
        lister = lister_create(pool->arena);
        map_put(pool->listers, &catalog, sizeof catalog, lister);
    }
    pthread_mutex_unlock(&pool->mutex);
    return lister;
}

ObjectId pool_connection(const Pool *pool) {
    return pool->connection;
}

OptionList pool_options(const Pool *pool) {
    return pool->options;
}

const Driver *pool_driver(const Pool *pool) {
    return pool->driver;
}

static bool has_free_slot(const Pool *pool) {
    return pool->used_slots < pool->slot_count;
}

static bool offers_spare(const Pool *pool) {
    return pool->pinned_slots == pool->slot_count && pool->used_slots == pool->slot_count;
}

static void wake_all_waiters(Pool *pool) {
    for (Waiter *waiter = TAILQ_FIRST(&pool->waiters); waiter != NULL; waiter = TAILQ_NEXT(waiter, entry)) {
        pthread_cond_signal(&waiter->changed);
    }
}

/* A free slot is for the first in line, and the spare for any that may take it. */
static void offer_slots(Pool *pool) {
    if (offers_spare(pool)) {
        wake_all_waiters(pool);
    } else if (has_free_slot(pool) && !TAILQ_EMPTY(&pool->waiters)) {
        pthread_cond_signal(&TAILQ_FIRST(&pool->waiters)->changed);
    }
}

bool pool_reserve(Pool *pool, bool may_take_spare, const atomic_bool *give_up, Error *error) {
    int seconds = options_number(pool->options, "pool_timeout");
    int64_t deadline = clock_nanoseconds() + seconds * NANOSECONDS_PER_SECOND;
    Waiter waiter = {.changed = PTHREAD_COND_INITIALIZER};
    bool has_slot;
    pthread_mutex_lock(&pool->mutex);
    TAILQ_INSERT_TAIL(&pool->waiters, &waiter, entry);
    do {
        has_slot = (has_free_slot(pool) && TAILQ_FIRST(&pool->waiters) == &waiter) ||
                   (may_take_spare && offers_spare(pool));
    } while (!has_slot && !*give_up && clock_wait_until(&waiter.changed, &pool->mutex, deadline));
    pool->used_slots += has_slot;
    TAILQ_REMOVE(&pool->waiters, &waiter, entry);
    offer_slots(pool);
    pthread_mutex_unlock(&pool->mutex);
    pthread_cond_destroy(&waiter.changed);

    if (!has_slot) {
        error_set(error, SQLSTATE_TOO_MANY_CONNECTIONS, "no connection became free within %d s", seconds);
        error_set_hint(error, "See the connection's options max_connections and pool_timeout.");
    }
    return has_slot;
}

void pool_wake(Pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    wake_all_waiters(pool);
    pthread_mutex_unlock(&pool->mutex);
}

bool pool_has_waiters(Pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    bool has_waiters = !TAILQ_EMPTY(&pool->waiters);
    pthread_mutex_unlock(&pool->mutex);
    return has_waiters;
}

void pool_mark_slot(Pool *pool, bool is_pinned) {
    pthread_mutex_lock(&pool->mutex);
    pool->pinned_slots = is_pinned ? pool->pinned_slots + 1 : pool->pinned_slots - 1;
    offer_slots(pool);
    pthread_mutex_unlock(&pool->mutex);
}

Link *pool_take_idle(Pool *pool) {
    for (;;) {
        pthread_mutex_lock(&pool->mutex);
        IdleLink idle = pool->idle_count > 0 ? pool->idle[--pool->idle_count] : (IdleLink){0};
        pthread_mutex_unlock(&pool->mutex);
        if (idle.link == NULL || clock_nanoseconds() - idle.since < IDLE_LIMIT_NANOSECONDS) {
            return idle.link;
        }
        pool->driver->close(idle.link);
    }
}

Link *pool_connect(Pool *pool, Error *error) {
    Link *link = pool->driver->connect(pool->options, error);
    if (link == NULL) {
        options_hide_values(pool->options, error);
    }
    return link;
}

void pool_release(Pool *pool, Link *link) {
    link_speed_note_round_trip(pool->link_speed, link != NULL ? link->round_trip_nanoseconds : 0);
    pthread_mutex_lock(&pool->mutex);
    if (link != NULL && !pool->is_retired && pool->used_slots <= pool->slot_count) {
        link->has_answered = link->keeps_transaction = false;
        link->guard = NULL;
        pool->idle[pool->idle_count++] = (IdleLink){.link = link, .since = clock_nanoseconds()};
        link = NULL;
    }
    pool->used_slots--;
    offer_slots(pool);
    pthread_mutex_unlock(&pool->mutex);
    if (link != NULL) {
        pool->driver->close(link);
    }
}

static bool end_transaction_in_time(const Pool *pool, Link *link, AlarmClock *clock) {
    Alarm alarm;
    link_set_alarm(link, clock, &alarm,
                   options_number(pool->options, "connect_timeout") * NANOSECONDS_PER_SECOND);
    Error ignored; /* closing the link ends its transaction just as well */
    bool has_ended = link->driver->end_transaction(link, &ignored);
    alarm_clear(clock, &alarm);
    return has_ended && !link->is_interrupted;
}

void pool_give_back(Pool *pool, Link *link, bool is_sound, AlarmClock *clock) {
    if (link != NULL &&
        (!is_sound || !end_transaction_in_time(pool, link, clock) || link->has_run_verbatim)) {
        link->driver->close(link);
        link = NULL;
    }
    pool_release(pool, link);
}
