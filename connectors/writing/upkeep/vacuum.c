#include "connectors/writing/upkeep/vacuum.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/words.h"
#include "cache/result_cache.h"
#include "connectors/access.h"
#include "connectors/lake/delta/claims.h"
#include "connectors/lake/delta/deletions.h"
#include "connectors/lake/delta/members.h"
#include "connectors/lake/delta/properties.h"
#include "connectors/lake/delta/state.h"
#include "connectors/lake/delta/versions.h"
#include "connectors/lake/store/errands.h"
#include "connectors/writing/ledger.h"
#include "connectors/writing/upkeep/neighbours.h"

/* By how much a store's clock may be behind this machine's. */
#define CLOCK_ALLOWANCE_MICROSECONDS INT64_C(3600000000)

/* A file that is old enough to go. */
typedef struct Candidate {
    const char *path; /* from the root on */
    int64_t modified_at;
    bool is_needed;
    bool has_tombstone;
} Candidate;

typedef struct Vacuum {
    const VacuumRequest *request;
    const DeltaLog *log;
    int64_t cutoff; /* in microseconds since 1970 */
    Arena *arena;
    Heap heap; /* for the candidates */
    StringList neighbours;
    StringList
        folders; /* from the root on, with a slash at the end; each comes after the one that holds it */
    ARRAY(Candidate *) candidates;
    Map *by_path;
    Map *needed_names; /* of files whose paths cannot be compared with those */
} Vacuum;

/* Listing. */

static bool is_hidden(const char *name) {
    return *name == '_' || *name == '.';
}

static bool is_partition_folder(const Vacuum *vacuum, const char *name) {
    FOR_EACH (column, vacuum->request->writable->snapshot->definition->partitions) {
        size_t length = strlen(delta_physical_name(column));
        if (strncmp(name, delta_physical_name(column), length) == 0 && name[length] == '=') {
            return true;
        }
    }
    return false;
}

static bool is_link(const Vacuum *vacuum, const char *path, Arena *scratch) {
    struct stat status;
    return !vacuum->log->store->is_remote &&
           (lstat(arena_format(scratch, "%s%s", vacuum->log->root, path), &status) != 0 ||
            S_ISLNK(status.st_mode));
}

static bool is_foreign(const Vacuum *vacuum, const char *path, Arena *scratch) {
    return words_list_has(vacuum->neighbours, path) || is_link(vacuum, path, scratch);
}

static MUST_USE bool add_candidate(Vacuum *vacuum, const char *path, int64_t modified_at, Error *error) {
    size_t length = strlen(path);
    Candidate *candidate =
        heap_take(&vacuum->heap, sizeof *candidate + round_up(length + 1, sizeof(int64_t)), error);
    TRY(candidate);
    *candidate = (Candidate){.path = memcpy(candidate + 1, path, length + 1), .modified_at = modified_at};
    ARRAY_PUSH(vacuum->arena, &vacuum->candidates, candidate);
    map_put(vacuum->by_path, path, length, candidate);
    return true;
}

static MUST_USE bool take_folder(Vacuum *vacuum, const char *folder, const StoreFolder *found, Arena *scratch,
                                 Error *error) {
    if (*folder != '\0' && words_list_has(found->folders, "_delta_log")) {
        return true;
    }
    FOR_EACH (file, found->files) {
        const char *path = arena_format(scratch, "%s%s", folder, file.relative_path);
        if (file.modified_at < vacuum->cutoff && *file.relative_path != '\0' &&
            !is_hidden(file.relative_path) && !is_foreign(vacuum, path, scratch)) {
            TRY(add_candidate(vacuum, path, file.modified_at, error));
        }
    }
    FOR_EACH (name, found->folders) {
        const char *path = arena_format(scratch, "%s%s", folder, name);
        if (*name != '\0' && (!is_hidden(name) || is_partition_folder(vacuum, name)) &&
            !is_foreign(vacuum, path, scratch)) {
            ARRAY_PUSH(vacuum->arena, &vacuum->folders, arena_format(vacuum->arena, "%s/", path));
        }
    }
    return true;
}

typedef struct FolderBatch {
    const DeltaLog *log;
    const char *const *folders;
    StoreFolder *found;
} FolderBatch;

static bool list_folder(void *context, size_t number, Cancel *cancel, Arena *arena, Error *error) {
    const FolderBatch *batch = context;
    const DeltaLog *log = batch->log;
    return log->store->list_folder(log->store, arena_format(arena, "%s%s", log->root, batch->folders[number]),
                                   "", log->fence, cancel, arena, &batch->found[number], error);
}

static MUST_USE bool list_folders(Vacuum *vacuum, size_t first, size_t count, Arena *scratch, Error *error) {
    const DeltaLog *log = vacuum->log;
    FolderBatch batch = {log, vacuum->folders.items + first, NEW_ARRAY(scratch, StoreFolder, count)};
    TRY(errands_run_all(log->threads, list_folder, &batch, count, count, log->cancel, scratch, error));
    for (size_t at = 0; at < count; at++) {
        TRY(take_folder(vacuum, vacuum->folders.items[first + at], &batch.found[at], scratch, error));
    }
    return true;
}

static MUST_USE bool find_candidates(Vacuum *vacuum, Error *error) {
    Arena *scratch = arena_create_child(vacuum->arena);
    ARRAY_PUSH(vacuum->arena, &vacuum->folders, "");
    for (size_t first = 0; first < vacuum->folders.count; arena_reset(scratch)) {
        size_t count = LESSER(vacuum->folders.count - first, delta_log_width(vacuum->log));
        TRY(list_folders(vacuum, first, count, scratch, error));
        first += count;
    }
    return true;
}

/* What is needed. */

/* A log may reach a file of the folder by a path that the listing does not spell so, through a link or with
 * dots in it. Every file of that name is then kept. */
static void mark_path(Vacuum *vacuum, const char *path, bool is_needed) {
    size_t root_length = strlen(vacuum->log->root);
    Candidate *candidate = strncmp(path, vacuum->log->root, root_length) == 0
                               ? map_get(vacuum->by_path, path + root_length, strlen(path + root_length))
                               : NULL;
    if (candidate != NULL) {
        candidate->is_needed |= is_needed;
        candidate->has_tombstone |= !is_needed;
    } else if (is_needed) {
        const char *name = manifest_file_name(path);
        map_put(vacuum->needed_names, name, strlen(name), vacuum);
    }
}

static MUST_USE bool mark_file(Vacuum *vacuum, const DeltaFile *file, bool is_needed, Arena *scratch,
                               Error *error) {
    const char *vector_path;
    TRY(delta_find_deletions_path(vacuum->log, file->deletion_vector, scratch, &vector_path, error));
    mark_path(vacuum, file->file.path, is_needed);
    if (vector_path != NULL) {
        mark_path(vacuum, vector_path, is_needed);
    }
    return true;
}

/* A version has no files but those that the latest has, and those that were removed in between. */
static MUST_USE bool mark_removed_after(Vacuum *vacuum, int64_t oldest, int64_t latest, Error *error) {
    Arena *scratch = arena_create_child(vacuum->arena);
    for (int64_t version = latest; version > oldest; version--, arena_reset(scratch)) {
        Actions actions;
        TRY(delta_read_commit(vacuum->log, version, scratch, &actions, error));
        for (const DeltaFile *file = actions.removed; file != NULL; file = file->next) {
            TRY(mark_file(vacuum, file, true, scratch, error));
        }
    }
    return true;
}

typedef struct Graveyard {
    ActionVisitor visitor;
    Vacuum *vacuum;
    ActionReader *reader;
    Arena *scratch;
} Graveyard;

/* One without a time counts as expired, as it does for other writers. */
static bool mark_tombstone(ActionVisitor *visitor, const JsonNode *key, Error *error) {
    Graveyard *graveyard = CONTAINER_OF(visitor, Graveyard, visitor);
    if (!member_is(key, "remove")) {
        return true;
    }
    arena_reset(graveyard->scratch);
    int64_t removed_at;
    bool is_needed = member_read_integer(member_find(key + 1, "deletionTimestamp"), &removed_at) &&
                     removed_at > graveyard->vacuum->cutoff / 1000;
    const char *line = arena_format(graveyard->scratch, "{\"remove\":%.*s}", (int)key[1].length, key[1].text);
    Actions actions = {0};
    return actions_take_line(graveyard->reader, line, strlen(line), &actions, error) &&
           (actions.removed == NULL ||
            mark_file(graveyard->vacuum, actions.removed, is_needed, graveyard->scratch, error));
}

static MUST_USE bool mark_logged(Vacuum *vacuum, const DeltaSnapshot *latest, Error *error) {
    Arena *arena = vacuum->arena;
    for (size_t number = 0; number < latest->file_count; number++) {
        TRY(mark_file(vacuum, CONTAINER_OF(latest->files[number], const DeltaFile, file), true, arena,
                      error));
    }
    Arena *scratch = arena_create_child(arena);
    Graveyard graveyard = {.visitor.visit = mark_tombstone, .vacuum = vacuum, .scratch = scratch};
    graveyard.reader =
        action_reader_create(vacuum->log, (Heap){.budget = vacuum->log->budget, .owner = arena}, arena);
    return delta_state_visit(vacuum->log, latest->version, &graveyard.visitor, error);
}

/* Checkpoints keep tombstones only for the table's own retention, so a longer one has to ask the commits. */
static MUST_USE bool extend_to_retention(Vacuum *vacuum, const DeltaSnapshot *latest, int64_t *oldest,
                                         Error *error) {
    DeltaListing listing = {0};
    TRY(vacuum->request->retention <= delta_file_retention(latest->definition) ||
        delta_version_list_all(vacuum->log, vacuum->arena, &listing, error));
    FOR_EACH (commit, listing.commits) {
        if (commit.file->modified_at >= vacuum->cutoff) {
            *oldest = LESSER(*oldest, commit.version - 1);
        }
    }
    return true;
}

/* The claims are looked at after the listing, and the log after them. So whoever wrote a listed file either
 * still has a claim, or has committed to the version that is read here, or has given up. */
static MUST_USE bool mark_needed(Vacuum *vacuum, int64_t *stray_cutoff, Error *error) {
    const Target *target = vacuum->request->writable->target;
    Ledger *ledger = connectors_ledger(vacuum->request->writable->access->connectors);
    Claims *claims = target->lake->claims;
    *stray_cutoff =
        claims_find_least(claims, CLAIM_WRITING, vacuum->log->root) - CLOCK_ALLOWANCE_MICROSECONDS;
    int64_t oldest = ledger_find_oldest_seen(ledger, target);
    oldest = LESSER(oldest, claims_find_least(claims, CLAIM_READING, vacuum->log->root));

    TargetList only = {.items = &target, .count = 1};
    ledger_lock(ledger, only);
    bool is_published = !target_is_managed(target) || ledger_publish(ledger, target, error);
    ledger_unlock(ledger, only);
    DeltaSnapshot *latest = is_published ? delta_version_load(vacuum->log, LATEST_VERSION,
                                                              vacuum->log->budget, vacuum->arena, error)
                                         : NULL;
    TRY(latest);
    arena_add_cleanup(vacuum->arena, delta_snapshot_release, latest);
    /* A reader may have come, and a commit after it, since the claims were looked at. */
    oldest = LESSER(oldest, claims_find_least(claims, CLAIM_READING, vacuum->log->root));
    return delta_check_writable(latest->definition, false, error) && mark_logged(vacuum, latest, error) &&
           extend_to_retention(vacuum, latest, &oldest, error) &&
           mark_removed_after(vacuum, oldest, latest->version, error);
}

/* Deleting. */

static bool may_go(const Vacuum *vacuum, const Candidate *candidate, int64_t stray_cutoff) {
    const char *name = manifest_file_name(candidate->path);
    return !candidate->is_needed && map_get(vacuum->needed_names, name, strlen(name)) == NULL &&
           (candidate->has_tombstone ||
            (!vacuum->request->spares_strays && candidate->modified_at < stray_cutoff));
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static MUST_USE bool run(Vacuum *vacuum, StringList *paths, Error *error) {
    const Writable *writable = vacuum->request->writable;
    Arena *arena = writable->access->arena;
    int64_t stray_cutoff;
    TRY(find_candidates(vacuum, error) && mark_needed(vacuum, &stray_cutoff, error));
    FOR_EACH (candidate, vacuum->candidates) {
        if (may_go(vacuum, candidate, stray_cutoff)) {
            ARRAY_PUSH(arena, paths, arena_format(arena, "%s%s", vacuum->log->root, candidate->path));
        }
    }
    if (paths->count > 1) {
        qsort((void *)paths->items, paths->count, sizeof(const char *), compare_paths);
    }
    StoreAccess access = writable->target->access;
    access.cancel = vacuum->log->cancel;
    return vacuum->request->is_dry_run || store_remove(&access, *paths, error);
}

bool vacuum_table(const VacuumRequest *request, StringList *paths, Error *error) {
    const Writable *writable = request->writable;
    Arena *arena = arena_create();
    Vacuum vacuum = {.request = request,
                     .log = &writable->log,
                     .cutoff = clock_unix_microseconds() - request->retention,
                     .arena = arena,
                     .heap = {.budget = writable->log.budget, .owner = arena},
                     .by_path = map_create(arena),
                     .needed_names = map_create(arena)};
    claims_take(writable->target->lake->claims, CLAIM_VACUUMING, writable->log.root, 0, arena);
    *paths = (StringList){0};
    bool is_done = neighbours_list(writable, arena, &vacuum.neighbours, error) && run(&vacuum, paths, error);
    if (!request->is_dry_run) {
        result_cache_forget(writable->target->lake->results, writable->request->location);
    }
    arena_destroy(arena);
    return is_done;
}
