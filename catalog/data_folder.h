/* data_folder.h: copies of the metastore, and the files that say what kind of copy a folder is. */
#pragma once

#include <sys/types.h>

#include "catalog/metastore.h"

#define STORE_FILE "metastore.db"
/* A folder with either of these is never opened: it is a backup, or a copy that has not been finished. */
#define BACKUP_MANIFEST_FILE "backup-manifest"
#define INCOMPLETE_FILE "incomplete"
/* A folder with this one is a copy whose original may still be running. */
#define STANDBY_FILE "standby"

/* In these, `folder` is an open descriptor, and `path` is for messages. */

/* Refuses one that has INCOMPLETE_FILE. */
MUST_USE bool data_folder_check_finished(int folder, const char *path, Error *error);
/* Refuses to let root write in another user's. */
MUST_USE bool data_folder_check_owner(uid_t owner, const char *path, Error *error);
/* Refuses one in which a metastore must be neither opened nor made. */
MUST_USE bool data_folder_check(int folder, const char *path, Error *error);

/* Writes the metastore and its key files into `folder`, whose path ends in a slash, as they are at one
 * moment. Gives the catalog of that moment, held by `holder`. Commits wait meanwhile. */
MUST_USE const Snapshot *metastore_copy(Metastore *metastore, const char *folder, Arena *holder,
                                        Error *error);
/* If so, the key is in no file. */
bool metastore_has_key_from_variable(const Metastore *metastore);

/* Whether the folder had STANDBY_FILE when it was opened. */
bool metastore_is_standby(const Metastore *metastore);
/* Whether a managed table with that location is in the data folder. */
bool metastore_holds_location(const Metastore *metastore, const char *location);

/* Whether a table's files may be another server's too, and so must not be changed. */
static inline bool metastore_shares_location(const Metastore *metastore, const char *location) {
    return metastore_is_standby(metastore) && !metastore_holds_location(metastore, location);
}
