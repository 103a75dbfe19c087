#include "connectors/writing/ledger.h"

#include <stdlib.h>
#include <time.h>
#include <xxhash.h>

#include "base/log.h"
#include "catalog/doubt.h"
#include "connectors/lake/delta/claims.h"
#include "connectors/lake/delta/snapshot_cache.h"
#include "connectors/lake/delta/write/edit.h"

enum {
    /* Tables share them, by the hash of their locations. A backup takes all and a few others, and
     * ThreadSanitizer follows no more than 64 in one thread. */
    COMMIT_LOCK_COUNT = 56,
    LOCK_PATIENCE_SECONDS = 1,
    LEAST_COMMITS_PER_SWEEP = 16,
};

typedef struct Superseded {
    ObjectId table;
    int64_t version;
    const DeltaSnapshot *snapshot; /* NULL once the epoch has no readers of its own */
} Superseded;

struct Epoch {
    Ledger *ledger;
    size_t reader_count;
    bool is_linked; /* the epoch before it is still there */
    Epoch *next;    /* NULL for the current one */
    Superseded *superseded;
    size_t superseded_count;
    Arena *deferred; /* goes with it; or NULL */
};

/* One without a backlog may be forgotten at any time. */
typedef struct Account {
    ObjectId table;
    int64_t version; /* NO_VERSION if the log has to be asked */
    bool has_backlog;
} Account;

struct Ledger {
    Lake *lake;
    Metastore *metastore;
    Budget *budget;
    Counters *counters;
    pthread_mutex_t commit_locks[COMMIT_LOCK_COUNT];

    pthread_mutex_t lock; /* over the epochs and the accounts; never held for long */
    _Atomic(Epoch *) current;
    const Epoch *oldest;
    Map *accounts; /* by the id of the table */
    size_t commits_since_sweep;
    LagWatcher *lag_watcher;
};

/* Epochs. */

static Epoch *create_epoch(Ledger *ledger) {
    Epoch *epoch = memory_alloc(sizeof *epoch);
    epoch->ledger = ledger;
    return epoch;
}

/* Runs under the lock. Gives the first epoch, from this one on, that is still needed. */
static Epoch *let_go(Epoch *epoch) {
    while (epoch->reader_count == 0 && epoch->next != NULL) {
        for (Superseded *old = epoch->superseded; old < epoch->superseded + epoch->superseded_count; old++) {
            if (old->snapshot != NULL) {
                delta_snapshot_release((DeltaSnapshot *)old->snapshot);
                old->snapshot = NULL;
            }
        }
        if (epoch->is_linked) {
            break;
        }
        epoch = epoch->next;
        epoch->is_linked = false;
        epoch->ledger->oldest = epoch;
    }
    return epoch;
}

static void free_epochs(Epoch *first, const Epoch *kept) {
    while (first != kept) {
        Epoch *next = first->next;
        arena_destroy(first->deferred);
        free(first->superseded);
        free(first);
        first = next;
    }
}

static void release_epoch(void *resource) {
    Epoch *epoch = resource;
    Ledger *ledger = epoch->ledger;
    pthread_mutex_lock(&ledger->lock);
    epoch->reader_count--;
    const Epoch *kept = let_go(epoch);
    pthread_mutex_unlock(&ledger->lock);
    free_epochs(epoch, kept);
}

/* Runs under the lock. */
static void end_epoch(Ledger *ledger) {
    Epoch *next = create_epoch(ledger);
    next->is_linked = true;
    ledger->current->next = next;
    ledger->current = next;
}

void ledger_defer(Ledger *ledger, Arena *arena) {
    pthread_mutex_lock(&ledger->lock);
    Epoch *ended = ledger->current;
    ended->deferred = arena;
    ended->reader_count++;
    end_epoch(ledger);
    pthread_mutex_unlock(&ledger->lock);
    release_epoch(ended);
}

static const Epoch *hold(Ledger *ledger, Epoch *epoch, Arena *holder) {
    pthread_mutex_lock(&ledger->lock);
    epoch = epoch != NULL ? epoch : ledger->current;
    epoch->reader_count++;
    pthread_mutex_unlock(&ledger->lock);
    arena_add_cleanup(holder, release_epoch, epoch);
    return epoch;
}

const Epoch *ledger_hold_epoch(Ledger *ledger, Arena *holder) {
    return hold(ledger, NULL, holder);
}

const Epoch *epoch_hold(const Epoch *epoch, Arena *holder) {
    return hold(epoch->ledger, (Epoch *)epoch, holder);
}

bool epoch_is_current(const Epoch *epoch) {
    return epoch == epoch->ledger->current;
}

/* With no catalog, none is kept. */
static bool keep_account(void *value, void *catalog) {
    Account *account = value;
    if (catalog != NULL && (account->has_backlog || catalog_get(catalog, account->table) != NULL)) {
        return true;
    }
    free(account);
    return false;
}

static void destroy_ledger(void *resource) {
    Ledger *ledger = resource;
    map_retain(ledger->accounts, keep_account, NULL);
    free(ledger->current);
}

Ledger *ledger_create(Lake *lake, Metastore *metastore, Budget *budget, Arena *owner) {
    Ledger *ledger = NEW(owner, Ledger);
    *ledger = (Ledger){.lake = lake,
                       .metastore = metastore,
                       .budget = budget,
                       .counters = counters_create(owner),
                       .lock = BRIEF_MUTEX,
                       .accounts = map_create(owner)};
    for (size_t at = 0; at < COMMIT_LOCK_COUNT; at++) {
        ledger->commit_locks[at] = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    }
    ledger->current = create_epoch(ledger);
    ledger->oldest = ledger->current;
    arena_add_cleanup(owner, destroy_ledger, ledger);
    return ledger;
}

Counters *ledger_counters(const Ledger *ledger) {
    return ledger->counters;
}

Budget *ledger_budget(const Ledger *ledger) {
    return ledger->budget;
}

/* Runs under the lock. */
static Account *find_account(Ledger *ledger, ObjectId table) {
    Account *account = map_get(ledger->accounts, &table, sizeof table);
    if (account == NULL) {
        account = memory_alloc(sizeof *account);
        *account = (Account){.table = table, .version = NO_VERSION};
        map_put(ledger->accounts, &table, sizeof table, account);
    }
    return account;
}

/* Forgets dropped tables, so seldom that each commit pays for about two accounts. */
static void sweep_now_and_then(Ledger *ledger) {
    pthread_mutex_lock(&ledger->lock);
    bool is_due = ++ledger->commits_since_sweep >= LEAST_COMMITS_PER_SWEEP + ledger->accounts->count / 2;
    ledger->commits_since_sweep = is_due ? 0 : ledger->commits_since_sweep;
    pthread_mutex_unlock(&ledger->lock);
    if (!is_due) {
        return;
    }
    Arena *scratch = arena_create();
    const Snapshot *catalog = metastore_snapshot(ledger->metastore, scratch);
    pthread_mutex_lock(&ledger->lock);
    map_retain(ledger->accounts, keep_account, (Snapshot *)catalog);
    pthread_mutex_unlock(&ledger->lock);
    counters_forget_dropped(ledger->counters, catalog);
    arena_destroy(scratch);
}

/* Commit locks. */

static void for_each_lock(Ledger *ledger, TargetList targets, int (*action)(pthread_mutex_t *)) {
    uint64_t wanted = 0;
    FOR_EACH (target, targets) {
        wanted |= UINT64_C(1) << XXH3_64bits(target->log.root, strlen(target->log.root)) % COMMIT_LOCK_COUNT;
    }
    for (; wanted != 0; wanted &= wanted - 1) {
        action(&ledger->commit_locks[__builtin_ctzll(wanted)]);
    }
}

void ledger_lock(Ledger *ledger, TargetList targets) {
    for_each_lock(ledger, targets, pthread_mutex_lock);
}

void ledger_unlock(Ledger *ledger, TargetList targets) {
    for_each_lock(ledger, targets, pthread_mutex_unlock);
}

static void unlock_first(Ledger *ledger, size_t count) {
    for (size_t at = 0; at < count; at++) {
        pthread_mutex_unlock(&ledger->commit_locks[at]);
    }
}

static void unlock_all(void *ledger) {
    unlock_first(ledger, COMMIT_LOCK_COUNT);
}

static bool lock_patiently(pthread_mutex_t *lock) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LOCK_PATIENCE_SECONDS;
    return pthread_mutex_timedlock(lock, &deadline) == 0;
}

/* A commit may be waiting for a store that is down. Other tables must not wait with it, so their locks are
 * given up until that one has been seen free. */
bool ledger_lock_all(Ledger *ledger, const Cancel *cancel, Arena *holder, Error *error) {
    for (size_t held = 0; held < COMMIT_LOCK_COUNT;) {
        pthread_mutex_t *next = &ledger->commit_locks[held];
        if (lock_patiently(next)) {
            held++;
            continue;
        }
        unlock_first(ledger, held);
        held = 0;
        do {
            TRY(cancel_check(cancel, error));
        } while (!lock_patiently(next));
        pthread_mutex_unlock(next);
    }
    arena_add_cleanup(holder, unlock_all, ledger);
    return true;
}

/* Reading. */

/* Runs under the lock. NULL if the epoch sees the latest version. */
static const Superseded *find_superseded(const Epoch *epoch, const Target *target) {
    for (; epoch != NULL; epoch = epoch->next) {
        for (const Superseded *old = epoch->superseded; old < epoch->superseded + epoch->superseded_count;
             old++) {
            if (old->table == target->table->id) {
                return old;
            }
        }
    }
    return NULL;
}

int64_t ledger_find_oldest_seen(Ledger *ledger, const Target *target) {
    pthread_mutex_lock(&ledger->lock);
    const Superseded *old = find_superseded(ledger->oldest, target);
    int64_t version = old != NULL ? old->version : INT64_MAX;
    pthread_mutex_unlock(&ledger->lock);
    return version;
}

/* Runs under the lock. `snapshot` stays NULL if it is not at hand. */
static int64_t look_up(Ledger *ledger, const Target *target, const Epoch *epoch, Arena *holder,
                       const DeltaSnapshot **snapshot) {
    const Superseded *old = find_superseded(epoch, target);
    if (old != NULL) {
        *snapshot = old->snapshot == NULL ? NULL : delta_snapshot_hold(old->snapshot, holder);
        return old->version;
    }
    int64_t version = find_account(ledger, target->table->id)->version;
    const DeltaSnapshot *kept = snapshot_cache_find(ledger->lake->snapshots, target->log.root, holder);
    *snapshot = kept != NULL && kept->version == version ? kept : NULL;
    return version;
}

/* No commit is under way meanwhile, so the log's last version is the table's. */
static MUST_USE const DeltaSnapshot *load_latest(Ledger *ledger, const Target *target, const DeltaLog *log,
                                                 Arena *holder, Error *error) {
    TRY(ledger_publish(ledger, target, error));
    DeltaSnapshot *snapshot = delta_version_load(log, LATEST_VERSION, ledger->budget, holder, error);
    TRY(snapshot);
    arena_add_cleanup(holder, delta_snapshot_release, snapshot);
    pthread_mutex_lock(&ledger->lock);
    find_account(ledger, target->table->id)->version = snapshot->version;
    snapshot_cache_keep(ledger->lake->snapshots, target->log.root, snapshot);
    pthread_mutex_unlock(&ledger->lock);
    return snapshot;
}

static MUST_USE const DeltaSnapshot *load(Ledger *ledger, const Target *target, const DeltaLog *log,
                                          const Epoch *epoch, Arena *holder, Error *error) {
    const DeltaSnapshot *snapshot = NULL;
    pthread_mutex_lock(&ledger->lock);
    int64_t version = look_up(ledger, target, epoch, holder, &snapshot);
    bool is_latest = version == find_account(ledger, target->table->id)->version;
    pthread_mutex_unlock(&ledger->lock);
    if (snapshot != NULL || is_latest) {
        return snapshot != NULL ? snapshot : load_latest(ledger, target, log, holder, error);
    }
    TRY(ledger_publish(ledger, target, error));
    return snapshot_cache_get(ledger->lake->snapshots, log, version, holder, error);
}

static bool has_backlog(Ledger *ledger, const Target *target) {
    pthread_mutex_lock(&ledger->lock);
    bool is_behind = find_account(ledger, target->table->id)->has_backlog;
    pthread_mutex_unlock(&ledger->lock);
    return is_behind;
}

/* A standby's metastore may have commits that the original has yet to put in the log, or never will. */
static MUST_USE const DeltaSnapshot *load_with_backlog(Ledger *ledger, const Target *target,
                                                       const DeltaLog *log, Arena *holder, Error *error) {
    LogEntryList entries;
    TRY(metastore_list_log_entries(ledger->metastore, target->table->id, holder, &entries, error));
    const DeltaSnapshot *snapshot =
        snapshot_cache_get(ledger->lake->snapshots, log, LATEST_VERSION, holder, error);
    TRY(snapshot != NULL || error_has_code(error, SQLSTATE_UNDEFINED_FILE));
    FOR_EACH (entry, entries) {
        if (entry.version == (snapshot == NULL ? 0 : snapshot->version + 1)) {
            DeltaSnapshot *next = delta_snapshot_extend(log, snapshot, entry.lines, ledger->budget, error);
            TRY(next);
            arena_add_cleanup(holder, delta_snapshot_release, next);
            snapshot = next;
        }
    }
    return snapshot;
}

/* One who may remove rows must not get a version whose files automatic compaction is just replacing. */
static void await_compaction(Ledger *ledger, const Target *target) {
    Claims *claims = ledger->lake->claims;
    if (claims_exist(claims, CLAIM_COMPACTING, target->log.root) &&
        claims_exist(claims, CLAIM_REWRITING, target->log.root)) {
        TargetList only = {.items = &target, .count = 1};
        ledger_lock(ledger, only);
        ledger_unlock(ledger, only);
    }
}

const DeltaSnapshot *ledger_read(Ledger *ledger, const Target *target, const DeltaLog *log,
                                 const Epoch *epoch, Arena *holder, Error *error) {
    await_compaction(ledger, target);
    if (target->is_shared && has_backlog(ledger, target)) {
        return load_with_backlog(ledger, target, log, holder, error);
    }
    if (!target_is_managed(target)) {
        return snapshot_cache_get(ledger->lake->snapshots, log, LATEST_VERSION, holder, error);
    }
    const DeltaSnapshot *snapshot = NULL;
    pthread_mutex_lock(&ledger->lock);
    look_up(ledger, target, epoch, holder, &snapshot);
    pthread_mutex_unlock(&ledger->lock);
    if (snapshot == NULL) {
        TargetList only = {.items = &target, .count = 1};
        ledger_lock(ledger, only);
        snapshot = load(ledger, target, log, epoch, holder, error);
        ledger_unlock(ledger, only);
    }
    return snapshot;
}

void ledger_doubt(Ledger *ledger, const Target *target) {
    pthread_mutex_lock(&ledger->lock);
    find_account(ledger, target->table->id)->version = NO_VERSION;
    pthread_mutex_unlock(&ledger->lock);
}

/* Committing. */

typedef struct Passage {
    Rider rider;
    Ledger *ledger;
    AdvanceList advances;
} Passage;

/* Runs under the lock. */
static void take_effect(Rider *rider) {
    Passage *passage = CONTAINER_OF(rider, Passage, rider);
    Ledger *ledger = passage->ledger;
    Epoch *ended = ledger->current;
    ended->superseded = memory_alloc(passage->advances.count * sizeof(Superseded));
    FOR_EACH (advance, passage->advances) {
        ObjectId table = advance.target->table->id;
        if (advance.before != NULL && !advance.is_unnoticed) {
            ended->superseded[ended->superseded_count++] =
                (Superseded){table, advance.before->version, delta_snapshot_retain(advance.before)};
        }
        Account *account = find_account(ledger, table);
        account->version = advance.after->version;
        account->has_backlog |= rider->entries.count > 0;
        /* One that has grown too much is made afresh from the log, when it is next needed. */
        snapshot_cache_keep(ledger->lake->snapshots, advance.target->log.root,
                            delta_snapshot_is_bloated(advance.after) ? NULL : advance.after);
    }
    end_epoch(ledger);
    free_epochs(ended, let_go(ended));
}

void ledger_advance(Ledger *ledger, Advance advance) {
    Passage passage = {.ledger = ledger, .advances = {.items = &advance, .count = 1}};
    pthread_mutex_lock(&ledger->lock);
    take_effect(&passage.rider);
    pthread_mutex_unlock(&ledger->lock);
    sweep_now_and_then(ledger);
}

static MUST_USE bool publish_entry(Ledger *ledger, const Target *target, LogEntry entry, Arena *arena,
                                   Error *error) {
    const char *path = delta_commit_path(&target->log, entry.version, arena);
    PutOutcome outcome = store_put_if_absent(&target->access, path, entry.lines, strlen(entry.lines), error);
    if (outcome == PUT_TAKEN) {
        FAIL(error, SQLSTATE_DATA_CORRUPTED,
             "another program has written \"%s\", in the log of a managed table", path);
    }
    return outcome == PUT_DONE && metastore_forget_log_entry(ledger->metastore, entry, error);
}

static MUST_USE bool publish_entries(Ledger *ledger, const Target *target, Arena *arena, Error *error) {
    LogEntryList entries;
    TRY(metastore_list_log_entries(ledger->metastore, target->table->id, arena, &entries, error));
    FOR_EACH (entry, entries) {
        TRY(publish_entry(ledger, target, entry, arena, error));
    }
    return true;
}

void ledger_watch_lag(Ledger *ledger, LagWatcher *watcher) {
    pthread_mutex_lock(&ledger->lock);
    ledger->lag_watcher = watcher;
    pthread_mutex_unlock(&ledger->lock);
}

bool ledger_publish(Ledger *ledger, const Target *target, Error *error) {
    if (target->is_shared || !has_backlog(ledger, target)) {
        return true;
    }
    Arena *arena = arena_create();
    bool is_published = publish_entries(ledger, target, arena, error);
    arena_destroy(arena);
    pthread_mutex_lock(&ledger->lock);
    find_account(ledger, target->table->id)->has_backlog = !is_published;
    if (!is_published && ledger->lag_watcher != NULL) {
        ledger->lag_watcher->note(ledger->lag_watcher, target->table->id);
    }
    pthread_mutex_unlock(&ledger->lock);
    return is_published;
}

bool ledger_commit(Ledger *ledger, CatalogTransaction *catalog, AdvanceList advances, Error *error) {
    Arena *arena = arena_create();
    Passage passage = {
        .rider = {.lock = &ledger->lock, .take_effect = take_effect}, .ledger = ledger, .advances = advances};
    FOR_EACH (advance, advances) {
        ARRAY_PUSH(arena, &passage.rider.entries,
                   (LogEntry){advance.target->table->id, advance.after->version, advance.lines});
    }
    bool is_committed = catalog_transaction_commit_with(catalog, &passage.rider, error);
    arena_destroy(arena);
    bool is_made = is_committed || commit_is_in_doubt(error);
    for (size_t at = 0; is_made && at < advances.count; at++) {
        const Target *target = advances.items[at].target;
        Error failure;
        if (!ledger_publish(ledger, target, &failure)) {
            log_warning("a commit of table \"%s\" is safe in the metastore, but not yet in its log: %s",
                        target->table->name, failure.message);
        }
    }
    sweep_now_and_then(ledger);
    return is_committed;
}

bool ledger_recover(Ledger *ledger, Arena *arena, ObjectIdList *tables, Error *error) {
    const Snapshot *catalog = metastore_snapshot(ledger->metastore, arena);
    LogEntryList entries;
    TRY(metastore_list_log_entries(ledger->metastore, NO_OBJECT, arena, &entries, error));
    FOR_EACH (entry, entries) {
        if (catalog_get(catalog, entry.table) == NULL) {
            TRY(metastore_forget_log_entry(ledger->metastore, entry, error));
        } else if (!object_ids_contain(*tables, entry.table)) {
            find_account(ledger, entry.table)->has_backlog = true;
            ARRAY_PUSH(arena, tables, entry.table);
        }
    }
    return true;
}
