/* Commits wait only while the moment is fixed: the metastore is copied, and each table's last version noted.
 * A table's files never change, so they are copied afterwards, and it is enough that they stay: an epoch
 * keeps them from DROP, one claim from VACUUM, and another keeps their logs from expiring. */
#include "proxy/backup/backup.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/lookup.h"
#include "catalog/data_folder.h"
#include "catalog/snapshot.h"
#include "connectors/access.h"
#include "connectors/journal/journal.h"
#include "connectors/lake/delta/claims.h"
#include "connectors/storage.h"
#include "connectors/writing/ledger.h"
#include "proxy/backup/inventory.h"
#include "proxy/backup/site.h"
#include "proxy/billing/billing.h"
#include "proxy/schedule/timetable.h"
#include "proxy/wire/tls.h"

#define LOG_FOLDER "_delta_log"
#define EVERY_VERSION INT64_MAX

enum {
    VERSION_DIGITS = 20 /* with which the name of a commit or a checkpoint begins */
};

typedef struct TableCut {
    const char *name; /* of its folder, within the data folder */
    int64_t version;  /* the last in its log; the metastore has any later ones */
} TableCut;

typedef struct Backup {
    const Server *server;
    const Cancel *cancel;
    const char *source; /* the data folder, with a slash at the end */
    Arena *arena;
    Draft *draft;
    Inventory *inventory;
    ARRAY(TableCut) tables;
    BackupReport *report;
} Backup;

/* Folders. */

typedef bool NameVisitor(void *context, const char *name, Error *error);

/* The drafts of files are hidden, but so is a partition's folder if its column's name starts with a dot. */
static bool is_left_out(const char *name) {
    return name[0] == '.' && strchr(name, '=') == NULL;
}

/* A folder that is not there is empty. */
static MUST_USE bool visit_names(const char *path, NameVisitor *visit, void *context, Arena *scratch,
                                 Error *error) {
    StringList names;
    TRY(lookup_names(path, scratch, &names, error));
    FOR_EACH (name, names) {
        TRY(is_left_out(name) || visit(context, name, error));
    }
    return true;
}

/* EVERY_VERSION if the name has none. */
static int64_t version_in_name(const char *name) {
    return strspn(name, "0123456789") == VERSION_DIGITS ? strtoll(name, NULL, 10) : EVERY_VERSION;
}

/* Copying. */

static MUST_USE bool list_file(Backup *backup, const FileFacts *facts, Error *error) {
    backup->report->file_count++;
    backup->report->bytes += facts->bytes;
    return inventory_add(backup->inventory, facts, error);
}

typedef struct Branch {
    Backup *backup;
    const char *name;
    int64_t version;
} Branch;

static MUST_USE bool copy_tree(Backup *backup, const char *name, int64_t version, Error *error);

/* _last_checkpoint is left out with the later versions, since it may name one. Readers do without it. */
static bool copy_child(void *context, const char *child, Error *error) {
    const Branch *branch = context;
    const char *slash = strrchr(branch->name, '/');
    if (slash != NULL && strcmp(slash + 1, LOG_FOLDER) == 0 && version_in_name(child) > branch->version) {
        return true;
    }
    Arena *scratch = arena_create();
    bool is_copied = copy_tree(branch->backup, arena_format(scratch, "%s/%s", branch->name, child),
                               branch->version, error);
    arena_destroy(scratch);
    return is_copied;
}

/* What vanishes meanwhile is nothing that the moment needs. */
static MUST_USE bool copy_path(Branch *branch, Arena *scratch, Error *error) {
    Backup *backup = branch->backup;
    const char *path = arena_format(scratch, "%s%s", backup->source, branch->name);
    struct stat status;
    bool is_known = stat(path, &status) == 0;
    TRY(is_known || lookup_found_nothing("file", path, error));
    if (is_known && S_ISDIR(status.st_mode)) {
        return visit_names(path, copy_child, branch, scratch, error);
    }
    FileFacts facts = {.name = branch->name};
    if (!draft_copy(backup->draft, path, &facts, error)) {
        return error_has_code(error, SQLSTATE_UNDEFINED_FILE) && stat(path, &status) != 0 && errno == ENOENT;
    }
    return list_file(backup, &facts, error);
}

/* `name` is that of a file or a folder within the data folder. A Delta log is copied up to `version`. */
static bool copy_tree(Backup *backup, const char *name, int64_t version, Error *error) {
    Arena *scratch = arena_create();
    bool is_copied = copy_path(&(Branch){backup, name, version}, scratch, error);
    arena_destroy(scratch);
    return is_copied;
}

/* The moment. */

static bool note_version(void *context, const char *name, Error *error) {
    int64_t *last = context;
    int64_t version = version_in_name(name);
    *last = version == EVERY_VERSION ? *last : GREATER(*last, version);
    return true;
}

static MUST_USE bool cut_table(Backup *backup, const char *location, Error *error) {
    TableCut cut = {.name = location + strlen(backup->source), .version = -1};
    Arena *scratch = arena_create();
    bool is_listed = visit_names(arena_format(scratch, "%s/" LOG_FOLDER, location), note_version,
                                 &cut.version, scratch, error);
    arena_destroy(scratch);
    claims_take(connectors_lake(backup->server->connectors)->claims, CLAIM_READING,
                storage_as_folder(location, backup->arena), cut.version, backup->arena);
    ARRAY_PUSH(backup->arena, &backup->tables, cut);
    return is_listed;
}

/* No table commits meanwhile. */
static MUST_USE bool cut_tables(Backup *backup, Error *error) {
    Metastore *metastore = backup->server->metastore;
    const Snapshot *catalog = metastore_copy(metastore, draft_folder(backup->draft), backup->arena, error);
    TRY(catalog);
    FOR_EACH (object, catalog->by_id) {
        if (object->table.is_managed && metastore_holds_location(metastore, object->table.location)) {
            TRY(cut_table(backup, object->table.location, error));
        } else if (object->table.is_managed) {
            backup->report->outside_table_count++;
        }
    }
    return true;
}

static MUST_USE bool fix_moment(Backup *backup, Error *error) {
    Connectors *connectors = backup->server->connectors;
    ledger_hold_epoch(connectors_ledger(connectors), backup->arena);
    claims_take(connectors_lake(connectors)->claims, CLAIM_BACKING_UP, NULL, 0, backup->arena);
    Arena *pause = arena_create();
    bool is_fixed = ledger_lock_all(connectors_ledger(connectors), backup->cancel, pause, error) &&
                    cut_tables(backup, error);
    arena_destroy(pause);
    return is_fixed;
}

/* The parts. */

static bool list_written_file(void *context, const char *name, Error *error) {
    Backup *backup = context;
    FileFacts facts = {.name = name};
    return strcmp(name, INCOMPLETE_FILE) == 0 || strcmp(name, BACKUP_MANIFEST_FILE) == 0 ||
           (draft_examine(backup->draft, &facts, error) && list_file(backup, &facts, error));
}

/* A server that takes another's managed tables for its own would write in their logs, and delete them. */
static MUST_USE bool copy_metastore(Backup *backup, Error *error) {
    TRY(fix_moment(backup, error));
    backup->report->is_standby =
        backup->report->outside_table_count > 0 || metastore_is_standby(backup->server->metastore);
    return (!backup->report->is_standby || draft_mark_standby(backup->draft, error)) &&
           visit_names(draft_folder(backup->draft), list_written_file, backup, backup->arena, error);
}

/* Billing's checkpoint comes first: at a start it adds the rows that the log of usage lacks. */
static MUST_USE bool copy_logs(Backup *backup, Error *error) {
    Arena *holder = arena_create();
    billing_hold_checkpoint(backup->server->billing, holder);
    bool is_copied = copy_tree(backup, BILLING_CHECKPOINT_FILE, EVERY_VERSION, error);
    arena_destroy(holder);
    TRY(is_copied);
    JournalList journals = connectors_list_journals(backup->server->connectors);
    FOR_EACH (journal, journals) {
        JournalFigures figures;
        if (!journal_figures(journal, &figures)) {
            continue;
        }
        /* A server whose disk is full needs its backup more than the last few records. */
        (void)!journal_await_written(journal, &(Error){0});
        TRY(copy_tree(backup, figures.table, EVERY_VERSION, error));
    }
    return true;
}

static MUST_USE bool copy_all(Backup *backup, Error *error) {
    static const char *const names[] = {TIMETABLE_FOLDER, ADMIN_PASSWORD_FILE, SALT_KEY_FILE, TLS_KEY_FILE,
                                        TLS_CERTIFICATE_FILE};
    TRY(backup->inventory = inventory_create(draft_folder(backup->draft), backup->arena, error));
    TRY(copy_metastore(backup, error));
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        TRY(copy_tree(backup, names[at], EVERY_VERSION, error));
    }
    TRY(copy_logs(backup, error));
    FOR_EACH (table, backup->tables) {
        TRY(copy_tree(backup, table.name, table.version, error));
    }
    return inventory_end(backup->inventory, error) && draft_finish(backup->draft, error);
}

bool backup_make(const Server *server, const char *path, const Cancel *cancel, Arena *arena,
                 BackupReport *report, Error *error) {
    *report = (BackupReport){.folder = site_resolve(server->metastore, path, arena, error)};
    TRY(report->folder);
    Backup backup = {.server = server,
                     .cancel = cancel,
                     .source = metastore_directory(server->metastore),
                     .arena = arena_create(),
                     .report = report};
    backup.draft = draft_begin(report->folder, cancel, backup.arena, error);
    bool is_made = backup.draft != NULL && copy_all(&backup, error);
    arena_destroy(backup.arena);
    return is_made;
}
