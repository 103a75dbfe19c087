#include "connectors/writing/backlog.h"

#include "base/clock.h"
#include "base/thread_sparing.h"
#include "connectors/access.h"
#include "connectors/writing/ledger.h"

#define FIRST_PAUSE (50 * NANOSECONDS_PER_MILLISECOND)
#define LONGEST_PAUSE (10 * NANOSECONDS_PER_SECOND)

typedef struct Backlog {
    LagWatcher watcher;
    Connectors *connectors;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Arena *arena; /* of the list */
    ObjectIdList tables;
    Cancel *attempt; /* of the one under way, or NULL */
    bool is_stopping;
} Backlog;

static void note_lag(LagWatcher *watcher, ObjectId table) {
    Backlog *backlog = CONTAINER_OF(watcher, Backlog, watcher);
    pthread_mutex_lock(&backlog->lock);
    if (!object_ids_contain(backlog->tables, table)) {
        ARRAY_PUSH(backlog->arena, &backlog->tables, table);
        pthread_cond_signal(&backlog->changed);
    }
    pthread_mutex_unlock(&backlog->lock);
}

/* False once it is stopping. */
static bool set_attempt(Backlog *backlog, Cancel *attempt) {
    pthread_mutex_lock(&backlog->lock);
    backlog->attempt = backlog->is_stopping ? NULL : attempt;
    bool goes_on = !backlog->is_stopping;
    pthread_mutex_unlock(&backlog->lock);
    return goes_on;
}

/* The table is opened anew, since its credential may have been mended meanwhile. */
static bool catch_up(Backlog *backlog, ObjectId id, Arena *arena) {
    Ledger *ledger = connectors_ledger(backlog->connectors);
    ledger_hold_epoch(ledger, arena);
    const Snapshot *catalog = metastore_snapshot(connectors_metastore(backlog->connectors), arena);
    const Object *table = catalog_get(catalog, id);
    if (table == NULL) {
        return true;
    }
    Error ignored;
    const Target *target = target_open(backlog->connectors, catalog, table, table->owner, arena, &ignored);
    TRY(target != NULL && set_attempt(backlog, target->access.cancel));
    TargetList only = {.items = &target, .count = 1};
    ledger_lock(ledger, only);
    bool is_published = ledger_publish(ledger, target, &ignored);
    ledger_unlock(ledger, only);
    set_attempt(backlog, NULL);
    return is_published;
}

/* The lock is held before and after. */
static void try_each(Backlog *backlog) {
    Arena *arena = backlog->arena;
    ObjectIdList tables = backlog->tables;
    backlog->arena = arena_create();
    backlog->tables = (ObjectIdList){0};
    pthread_mutex_unlock(&backlog->lock);
    FOR_EACH (table, tables) {
        if (!catch_up(backlog, table, arena)) {
            note_lag(&backlog->watcher, table);
        }
    }
    arena_destroy(arena);
    pthread_mutex_lock(&backlog->lock);
}

static void serve(void *argument) {
    Backlog *backlog = argument;
    int64_t pause = FIRST_PAUSE;
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->is_stopping) {
        if (backlog->tables.count == 0) {
            pause = FIRST_PAUSE;
            pthread_cond_wait(&backlog->changed, &backlog->lock);
            continue;
        }
        int64_t deadline = clock_nanoseconds() + pause;
        while (!backlog->is_stopping && clock_wait_until(&backlog->changed, &backlog->lock, deadline)) {
        }
        try_each(backlog);
        pause = LESSER(2 * pause, LONGEST_PAUSE);
    }
    pthread_mutex_unlock(&backlog->lock);
}

static void stop(void *resource) {
    static const Error shutdown = {.sqlstate = SQLSTATE_ADMIN_SHUTDOWN, .message = "the server is stopping"};
    Backlog *backlog = resource;
    pthread_mutex_lock(&backlog->lock);
    backlog->is_stopping = true;
    if (backlog->attempt != NULL) {
        cancel_request(backlog->attempt, &shutdown);
    }
    pthread_cond_signal(&backlog->changed);
    pthread_mutex_unlock(&backlog->lock);
    pthread_join(backlog->thread, NULL);
    ledger_watch_lag(connectors_ledger(backlog->connectors), NULL);
    arena_destroy(backlog->arena);
}

bool backlog_start(Connectors *connectors, Arena *owner, Error *error) {
    Backlog *backlog = NEW(owner, Backlog);
    *backlog = (Backlog){.watcher = {note_lag},
                         .connectors = connectors,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .arena = arena_create()};
    if (!thread_start_light(&backlog->thread, "backlog", serve, backlog, error)) {
        arena_destroy(backlog->arena);
        return false;
    }
    ledger_watch_lag(connectors_ledger(connectors), &backlog->watcher);
    arena_add_cleanup(owner, stop, backlog);
    return true;
}
