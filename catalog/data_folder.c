#include "catalog/data_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lookup.h"
#include "catalog/managed.h"

bool data_folder_check_finished(int folder, const char *path, Error *error) {
    bool is_incomplete;
    TRY(lookup_exists(folder, INCOMPLETE_FILE, &is_incomplete, error));
    if (is_incomplete) {
        error_set(error, SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "folder \"%s\" holds a backup or a restore that was not finished", path);
        error_set_hint(error, "Delete what is in it, and make the copy again.");
        return false;
    }
    return true;
}

bool data_folder_check_owner(uid_t owner, const char *path, Error *error) {
    if (geteuid() == 0 && owner != 0) {
        error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "data folder \"%s\" belongs to another user", path);
        error_set_detail(error, "That user could not open the files that root would leave there.");
        error_set_hint(error, "Run this as that user: sudo -u '#%u' headgate ...", owner);
        return false;
    }
    return true;
}

/* A new metastore would give out the old ids again, and with them other users' history. */
static MUST_USE bool check_unused(int folder, const char *path, Error *error) {
    static const char *const traces[] = {MANAGED_FOLDER, "system.access.audit"};
    for (size_t at = 0; at < COUNT_OF(traces); at++) {
        bool has_trace;
        TRY(lookup_exists(folder, traces[at], &has_trace, error));
        if (has_trace) {
            error_set(error, SQLSTATE_DATA_CORRUPTED, "data folder \"%s\" has lost its metastore", path);
            error_set_detail(error, "It holds \"%s\", but \"" STORE_FILE "\" is missing or empty.",
                             traces[at]);
            error_set_hint(error, "Put that file back, or restore a backup to a new folder.");
            return false;
        }
    }
    return true;
}

bool data_folder_check(int folder, const char *path, Error *error) {
    TRY(data_folder_check_finished(folder, path, error));
    bool is_backup;
    TRY(lookup_exists(folder, BACKUP_MANIFEST_FILE, &is_backup, error));
    if (is_backup) {
        error_set(error, SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE, "folder \"%s\" is a backup", path);
        error_set_hint(error, "Make a data folder from it with \"headgate restore\".");
        return false;
    }
    struct stat store;
    if (fstatat(folder, STORE_FILE, &store, 0) != 0) {
        return lookup_found_nothing("file", STORE_FILE, error) && check_unused(folder, path, error);
    }
    return data_folder_check_owner(store.st_uid, path, error) &&
           (store.st_size > 0 || check_unused(folder, path, error));
}
