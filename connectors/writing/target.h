/* target.h: a Delta table of the metastore, with all that it takes to write its files and its log. It is
 * counted, so it can outlast a statement, for a transaction or for work in the background. It never changes.
 */
#pragma once

#include "connectors/connector.h"
#include "connectors/lake/delta/snapshot.h"
#include "connectors/lake/store/writing.h"

typedef struct Ledger Ledger;

typedef struct Target {
    Arena *arena;
    atomic_size_t references;
    Lake *lake;
    const Object *table;
    DeltaLog log; /* nothing cancels this or `access` */
    StoreAccess access;
    bool is_read_only; /* the fence of `access` admits nothing, and its hint says why */
    bool is_shared;    /* this is a standby, and the table may be the original server's too */
} Target;
typedef ARRAY(const Target *) TargetList;

/* `table` is an object of `catalog`. It is within the fence that `user` gets for that. It lives at least as
 * long as `holder`. */
MUST_USE const Target *target_open(Connectors *connectors, const Snapshot *catalog, const Object *table,
                                   ObjectId user, Arena *holder, Error *error);
const Target *target_hold(const Target *target, Arena *holder);
/* Removes files that nothing refers to. It never waits on the network, and one that stays is only waste. */
void target_discard_files(const Target *target, StringList paths);

/* Whether this server is its only writer. */
static inline bool target_is_managed(const Target *target) {
    return target->table->table.is_managed && !target->is_shared;
}
