#include "connectors/lake/delta/snapshot_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/arena_meter.h"
#include "base/clock.h"

#define CANCEL_CHECK_NANOSECONDS (20 * NANOSECONDS_PER_MILLISECOND)

enum {
    SHARE_OF_MEMORY = 4
};

typedef struct Entry {
    DeltaSnapshot *snapshot;
    size_t bytes; /* when it was last used */
    TAILQ_ENTRY(Entry) link;
    char key[];
} Entry;

struct SnapshotCache {
    pthread_mutex_t lock;
    Budget *budget;
    Map *by_key;
    Map *loading; /* the keys whose logs are being read from the start */
    pthread_cond_t loaded;
    TAILQ_HEAD(, Entry) by_use; /* least recent first */
    size_t used_bytes;
    size_t limit_bytes;
};

static void forget(SnapshotCache *cache, Entry *entry) {
    map_remove(cache->by_key, entry->key, strlen(entry->key));
    TAILQ_REMOVE(&cache->by_use, entry, link);
    cache->used_bytes -= entry->bytes;
    delta_snapshot_release(entry->snapshot);
    free(entry);
}

static void shrink(SnapshotCache *cache, size_t bytes) {
    for (Entry *entry = TAILQ_FIRST(&cache->by_use); cache->used_bytes > bytes;) {
        Entry *next = TAILQ_NEXT(entry, link);
        forget(cache, entry);
        entry = next;
    }
}

static void destroy_cache(void *resource) {
    SnapshotCache *cache = resource;
    shrink(cache, 0);
    pthread_cond_destroy(&cache->loaded);
    pthread_mutex_destroy(&cache->lock);
}

SnapshotCache *snapshot_cache_create(Budget *budget, Arena *owner) {
    SnapshotCache *cache = NEW(owner, SnapshotCache);
    *cache = (SnapshotCache){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .budget = budget_create_child(budget, owner),
                             .by_key = map_create(owner),
                             .loading = map_create(owner),
                             .loaded = PTHREAD_COND_INITIALIZER,
                             .limit_bytes = budget_limit_bytes(budget) / SHARE_OF_MEMORY};
    TAILQ_INIT(&cache->by_use);
    arena_add_cleanup(owner, destroy_cache, cache);
    return cache;
}

void snapshot_cache_clear(SnapshotCache *cache) {
    pthread_mutex_lock(&cache->lock);
    shrink(cache, 0);
    pthread_mutex_unlock(&cache->lock);
}

/* For an entry that is in the map but not in the list. It may be forgotten at once, if it is too large. */
static void note_use(SnapshotCache *cache, Entry *entry) {
    cache->used_bytes -= entry->bytes;
    entry->bytes = delta_snapshot_bytes(entry->snapshot);
    cache->used_bytes += entry->bytes;
    TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
    if (entry->bytes > cache->limit_bytes) {
        forget(cache, entry);
    } else {
        shrink(cache, cache->limit_bytes);
    }
}

/* With a reference for the caller; or NULL. */
static DeltaSnapshot *borrow(SnapshotCache *cache, const char *key) {
    pthread_mutex_lock(&cache->lock);
    Entry *entry = map_get(cache->by_key, key, strlen(key));
    DeltaSnapshot *snapshot = entry == NULL ? NULL : entry->snapshot;
    if (entry != NULL) {
        atomic_fetch_add(&snapshot->references, 1);
        TAILQ_REMOVE(&cache->by_use, entry, link);
        note_use(cache, entry);
    }
    pthread_mutex_unlock(&cache->lock);
    return snapshot;
}

/* In place of whatever the key had. `snapshot` may be NULL. */
static void remember(SnapshotCache *cache, const char *key, DeltaSnapshot *snapshot) {
    size_t length = strlen(key);
    pthread_mutex_lock(&cache->lock);
    Entry *entry = map_get(cache->by_key, key, length);
    if (entry != NULL) {
        forget(cache, entry);
    }
    if (snapshot != NULL) {
        entry = memory_alloc(sizeof *entry + length + 1);
        entry->snapshot = snapshot;
        memcpy(entry->key, key, length + 1);
        atomic_fetch_add(&snapshot->references, 1);
        map_put(cache->by_key, key, length, entry);
        note_use(cache, entry);
    }
    pthread_mutex_unlock(&cache->lock);
}

/* Gives NULL if nothing of use is known. */
static MUST_USE bool refresh(SnapshotCache *cache, const char *key, const DeltaLog *log, int64_t version,
                             Arena *scratch, DeltaSnapshot **current, Error *error) {
    *current = NULL;
    DeltaSnapshot *known = borrow(cache, key);
    if (known == NULL) {
        return true;
    }
    bool is_refreshed = delta_version_refresh(log, version, known, scratch, current, error);
    if (is_refreshed && *current != known) {
        remember(cache, key, *current);
    }
    delta_snapshot_release(known);
    return is_refreshed;
}

/* Statements that come for a large table together would each need the memory for all of it. */
static MUST_USE bool wait_for_turn(SnapshotCache *cache, const char *key, Cancel *cancel, Error *error) {
    pthread_mutex_lock(&cache->lock);
    while (map_get(cache->loading, key, strlen(key)) != NULL && !cancel_is_requested(cancel)) {
        clock_wait_until(&cache->loaded, &cache->lock, clock_nanoseconds() + CANCEL_CHECK_NANOSECONDS);
    }
    bool has_turn = cancel_check(cancel, error);
    if (has_turn) {
        map_put(cache->loading, key, strlen(key), cache);
    }
    pthread_mutex_unlock(&cache->lock);
    return has_turn;
}

static void end_turn(SnapshotCache *cache, const char *key) {
    pthread_mutex_lock(&cache->lock);
    map_remove(cache->loading, key, strlen(key));
    pthread_cond_broadcast(&cache->loaded);
    pthread_mutex_unlock(&cache->lock);
}

static MUST_USE DeltaSnapshot *find_current(SnapshotCache *cache, const DeltaLog *log, int64_t version,
                                            Arena *scratch, Error *error) {
    const char *key =
        arena_format(scratch, "%" PRIx64 " %" PRId64 " %s", log->fence->signature, version, log->root);
    DeltaSnapshot *current;
    TRY(refresh(cache, key, log, version, scratch, &current, error));
    if (current != NULL) {
        return current;
    }
    TRY(wait_for_turn(cache, key, log->cancel, error));
    if (refresh(cache, key, log, version, scratch, &current, error) && current == NULL) {
        current = delta_version_load(log, version, cache->budget, scratch, error);
        remember(cache, key, current);
    }
    end_turn(cache, key);
    return current;
}

const DeltaSnapshot *snapshot_cache_get(SnapshotCache *cache, const DeltaLog *log, int64_t version,
                                        Arena *borrower, Error *error) {
    Arena *scratch = arena_create_beside(borrower);
    DeltaSnapshot *snapshot = find_current(cache, log, version, scratch, error);
    arena_destroy(scratch);
    TRY(snapshot);
    arena_add_cleanup(borrower, delta_snapshot_release, snapshot);
    return snapshot;
}

const DeltaSnapshot *snapshot_cache_find(SnapshotCache *cache, const char *root, Arena *borrower) {
    DeltaSnapshot *snapshot = borrow(cache, root);
    TRY(snapshot);
    arena_add_cleanup(borrower, delta_snapshot_release, snapshot);
    return snapshot;
}

void snapshot_cache_keep(SnapshotCache *cache, const char *root, const DeltaSnapshot *snapshot) {
    remember(cache, root, (DeltaSnapshot *)snapshot);
}
