/* snapshot.h: how snapshots are made; only catalog/ includes this. A new snapshot starts as a copy of an
 * older one, with which it shares every object that stays the same. Both snapshots and objects are counted
 * references. A snapshot may be edited only until another thread can see it. */
#pragma once

#include <stdatomic.h>

#include "catalog/catalog.h"

typedef struct Hold Hold;

struct Snapshot {
    atomic_size_t references;
    uint64_t version;
    uint64_t rights_version;
    Arena *arena;
    ObjectList by_id;
    ObjectList by_name; /* by parent, then the kind whose names it shares, then name */
    Hold *holds;        /* keep those objects alive, and some that have been removed */
    size_t hold_count;
};

/* With one reference. `base` may be NULL, for an empty snapshot. */
Snapshot *snapshot_copy(const Snapshot *base, uint64_t version);
const Snapshot *snapshot_retain(const Snapshot *snapshot);
/* Accepts NULL. */
void snapshot_release(const Snapshot *snapshot);

/* The objects of `one` that `other` lacks, or has in another form. */
ObjectList snapshot_list_difference(const Snapshot *one, const Snapshot *other, Arena *arena);

/* A copy that lives as long as `holder` or any snapshot that it is put in. */
const Object *snapshot_share_object(const Object *object, Arena *holder);

/* Adds a shared object, in place of any with its id. */
void snapshot_put(Snapshot *snapshot, const Object *shared);
void snapshot_remove(Snapshot *snapshot, ObjectId id);
