/* Makes a data folder from a backup. */
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/data_folder.h"
#include "connectors/storage.h"
#include "proxy/backup/backup.h"
#include "proxy/backup/inventory.h"

/* The whole manifest is checked before any line of it is acted on. */
static MUST_USE bool check_complete(const char *backup, Arena *arena, Error *error) {
    if (access(arena_format(arena, "%s" INCOMPLETE_FILE, backup), F_OK) == 0) {
        FAIL(error, SQLSTATE_DATA_CORRUPTED, "backup \"%s\" is incomplete", backup);
    }
    Inventory *inventory = inventory_open(backup, arena, error);
    TRY(inventory);
    FileFacts facts;
    do {
        TRY(inventory_next(inventory, &facts, error));
    } while (facts.name != NULL);
    return true;
}

static MUST_USE bool restore_file(Draft *draft, const char *source, const FileFacts *listed, Error *error) {
    FileFacts found = *listed;
    TRY(draft_copy(draft, source, &found, error));
    if (found.bytes != listed->bytes || strcmp(found.checksum, listed->checksum) != 0) {
        FAIL(error, SQLSTATE_DATA_CORRUPTED, "file \"%s\" does not have the %s that the manifest gives",
             source, found.bytes != listed->bytes ? "size" : "checksum");
    }
    return true;
}

static MUST_USE bool restore_files(Draft *draft, const char *backup, Arena *arena, BackupReport *report,
                                   Error *error) {
    Inventory *inventory = inventory_open(backup, arena, error);
    TRY(inventory);
    for (Arena *scratch = arena_create_child(arena);; arena_reset(scratch)) {
        FileFacts listed;
        TRY(inventory_next(inventory, &listed, error));
        if (listed.name == NULL) {
            return true;
        }
        TRY(restore_file(draft, arena_format(scratch, "%s%s", backup, listed.name), &listed, error));
        report->file_count++;
        report->bytes += listed.bytes;
        report->is_standby |= strcmp(listed.name, STANDBY_FILE) == 0;
    }
}

static MUST_USE bool restore(const char *backup, const char *data_folder, Arena *arena, BackupReport *report,
                             Error *error) {
    TRY(check_complete(backup, arena, error));
    struct stat status;
    TRY(stat(data_folder, &status) != 0 || data_folder_check_owner(status.st_uid, data_folder, error));
    Draft *draft = draft_begin(data_folder, cancel_create(arena), arena, error);
    return draft != NULL && restore_files(draft, backup, arena, report, error) &&
           (!report->is_standby || draft_mark_standby(draft, error)) && draft_finish(draft, error);
}

bool backup_restore(const char *backup, const char *data_folder, bool as_standby, BackupReport *report,
                    Error *error) {
    *report = (BackupReport){.folder = data_folder, .is_standby = as_standby};
    Arena *arena = arena_create();
    bool is_restored = restore(storage_as_folder(backup, arena), data_folder, arena, report, error);
    arena_destroy(arena);
    return is_restored;
}
