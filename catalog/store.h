/* store.h: the metastore's SQLite file. It is read whole at the start and only written after that. One
 * thread uses it at a time. */
#pragma once

#include "catalog/snapshot.h"
#include "catalog/vault.h"

typedef struct Store Store;

/* Brings the file up to this version's format, creating it if need be. The first store_save commits
 * that, so a new file gets its tables and its first objects at once. */
MUST_USE Store *store_open(const char *path, Vault *vault, Arena *owner, Error *error);
/* Adds every object to `snapshot`. `last_id` is the highest that was ever saved, or 0. */
MUST_USE bool store_load(Store *store, Snapshot *snapshot, ObjectId *last_id, Error *error);
/* Makes the file hold `after` where it held `before`, atomically and durably. */
MUST_USE bool store_save(Store *store, const Snapshot *before, const Snapshot *after, Error *error);
