/* snapshot_cache.h: gives a statement the snapshot that it wants, from memory as far as it can. Every call
 * lists the log within the caller's own fence, so a new commit is never missed, and readers whose fences
 * differ share nothing. Snapshots that have been unused longest are forgotten first. Thread-safe. */
#pragma once

#include "connectors/lake/delta/versions.h"

/* It lives as long as `owner`, which outlives every borrower. `budget` is the process's own. */
SnapshotCache *snapshot_cache_create(Budget *budget, Arena *owner);
void snapshot_cache_clear(SnapshotCache *cache);
/* The snapshot lives at least as long as `borrower`. */
MUST_USE const DeltaSnapshot *snapshot_cache_get(SnapshotCache *cache, const DeltaLog *log, int64_t version,
                                                 Arena *borrower, Error *error);

/* For a table that has no other writer, so that its log need not be asked. These never wait. The first gives
 * NULL if none is kept, and the second takes NULL to keep none. */
const DeltaSnapshot *snapshot_cache_find(SnapshotCache *cache, const char *root, Arena *borrower);
void snapshot_cache_keep(SnapshotCache *cache, const char *root, const DeltaSnapshot *snapshot);
