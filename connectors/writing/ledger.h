/* ledger.h: which version of each managed table a statement sees. Headgate is their only writer, so it knows
 * without asking their logs, and a commit of several tables takes effect at one moment.
 *
 * Each commit ends an epoch, which then lists the versions that the commit has superseded. A reader holds the
 * epoch in which it began, and sees the first version of a table that any epoch from there on lists, or else
 * the latest:
 *
 *     epoch {orders 7} ─▶ epoch {items 2, orders 8} ─▶ current epoch        latest: items 3, orders 9
 *
 * Thread-safe. */
#pragma once

#include "catalog/metastore.h"
#include "connectors/writing/counters.h"
#include "connectors/writing/target.h"
#include "connectors/writing/transaction.h"

/* It lives as long as `owner`, which outlives every holder. `budget` is the process's own. */
Ledger *ledger_create(Lake *lake, Metastore *metastore, Budget *budget, Arena *owner);
/* For snapshots, which outlive statements. */
Budget *ledger_budget(const Ledger *ledger);
Counters *ledger_counters(const Ledger *ledger);

const Epoch *ledger_hold_epoch(Ledger *ledger, Arena *holder);
/* Never waits. If it still is, no catalog snapshot that was taken since it was got is from a later epoch. */
bool epoch_is_current(const Epoch *epoch);
/* Destroys the arena once nobody holds the present epoch or an earlier one, on the thread that lets go last.
 */
void ledger_defer(Ledger *ledger, Arena *arena);

/* What the epoch sees of a table, or with NULL its latest version. Of a table at a LOCATION, only that. It
 * lives as long as `holder`. May wait on the store. */
MUST_USE const DeltaSnapshot *ledger_read(Ledger *ledger, const Target *target, const DeltaLog *log,
                                          const Epoch *epoch, Arena *holder, Error *error);
/* The oldest version of a managed table that some epoch still sees in place of the latest; or INT64_MAX. */
int64_t ledger_find_oldest_seen(Ledger *ledger, const Target *target);

/* Only one commit at a time works on a table. These lock and unlock all of them, which cannot deadlock. */
void ledger_lock(Ledger *ledger, TargetList targets);
void ledger_unlock(Ledger *ledger, TargetList targets);
/* Keeps every table from committing until `holder` is destroyed, which this thread must do. */
MUST_USE bool ledger_lock_all(Ledger *ledger, const Cancel *cancel, Arena *holder, Error *error);

/* A managed table's next version. */
typedef struct Advance {
    const Target *target;
    const DeltaSnapshot *before; /* NULL for a new table */
    const DeltaSnapshot *after;
    const char *lines;
    bool is_unnoticed; /* it changes no row, and every epoch that saw `before` sees `after` from now on */
} Advance;
typedef ARRAY(Advance) AdvanceList;

/* The rest are for one who has locked the tables. */

/* For a commit that is in the table's log. */
void ledger_advance(Ledger *ledger, Advance advance);
/* Commits the catalog's changes and the tables' together, and then puts the latter in their logs. */
MUST_USE bool ledger_commit(Ledger *ledger, CatalogTransaction *catalog, AdvanceList advances, Error *error);
/* Puts in the table's log any commits that a crash or a failure has left in the metastore. A
 * standby leaves those of a shared table there. */
MUST_USE bool ledger_publish(Ledger *ledger, const Target *target, Error *error);
/* The log may have a version that the ledger does not know of. */
void ledger_doubt(Ledger *ledger, const Target *target);

/* Is told of each table whose log ledger_publish has failed to bring up to date. It must be quick. */
typedef struct LagWatcher {
    void (*note)(struct LagWatcher *watcher, ObjectId table);
} LagWatcher;

/* There is one at most; NULL is none. */
void ledger_watch_lag(Ledger *ledger, LagWatcher *watcher);

/* At the start: the tables that have such commits. Nobody reads one before those are published. */
MUST_USE bool ledger_recover(Ledger *ledger, Arena *arena, ObjectIdList *tables, Error *error);
