#include "connectors/writing/target.h"

#include "base/log.h"
#include "catalog/data_folder.h"
#include "catalog/location.h"
#include "connectors/access.h"
#include "connectors/files.h"
#include "connectors/writing/destination.h"
#include "connectors/writing/ledger.h"

static void release_target(void *resource) {
    Target *target = resource;
    if (atomic_fetch_sub(&target->references, 1) == 1) {
        arena_destroy(target->arena);
    }
}

const Target *target_hold(const Target *target, Arena *holder) {
    Target *counted = (Target *)target;
    atomic_fetch_add(&counted->references, 1);
    arena_add_cleanup(holder, release_target, counted);
    return target;
}

/* NULL if it may be written. An external location lets a table's owner attach files, but not yet change them.
 */
static const char *find_refusal(const ConnectorAccess *access, const Snapshot *catalog, const Target *target,
                                const char *resolved) {
    const Object *table = target->table;
    const Object *confinement = catalog_get(catalog, table->storage.confinement);
    Error failure;
    if (target->is_shared) {
        return "This server is a standby, and writes only the tables in its own data folder.";
    }
    if (table->table.is_managed) {
        return NULL;
    }
    if (confinement != NULL &&
        !location_authorize(catalog, table->owner, PRIVILEGE_WRITE_FILES, confinement, &failure)) {
        return "The table's owner needs the privilege WRITE FILES on its external location.";
    }
    return destination_check_unmanaged(access, resolved, resolved, &failure)
               ? NULL
               : arena_copy_string(access->arena, failure.detail);
}

const Target *target_open(Connectors *connectors, const Snapshot *catalog, const Object *table, ObjectId user,
                          Arena *holder, Error *error) {
    Arena *arena = arena_create();
    Target *target = NEW(arena, Target);
    *target = (Target){
        .arena = arena,
        .lake = connectors_lake(connectors),
        .table = table,
        .is_shared = metastore_shares_location(connectors_metastore(connectors), table->table.location)};
    target_hold(target, holder);
    StatementContext context = {.budget = ledger_budget(connectors_ledger(connectors)),
                                .cancel = cancel_create(arena)};
    Reach reach;
    TRY(reach_stored_table(snapshot_hold(catalog, arena), target->table, user, arena, &reach, error));
    const ConnectorAccess access = {.connectors = connectors, .context = &context, .arena = arena};
    files_close_fence(&access, reach);
    LakeRequest request = {.threads = target->lake->threads,
                           .location = target->table->table.location,
                           .fence = reach.fence,
                           .context = &context,
                           .arena = arena};
    TRY(delta_log_start(&target->log, &request, error));
    const char *location = table->table.location;
    TRY(table->table.is_managed || (location = storage_resolve_pattern(location, arena, error)));
    const char *refusal = find_refusal(&access, catalog, target, location);
    if (refusal != NULL) {
        target->is_read_only = true;
        reach = reach_start(catalog, true, arena);
        reach.fence->hint = refusal;
        files_close_fence(&access, reach);
    }
    target->access = (StoreAccess){.fence = reach.fence,
                                   .threads = request.threads,
                                   .cancel = context.cancel,
                                   .budget = context.budget,
                                   .is_sole_writer = target_is_managed(target)};
    return target;
}

typedef struct Discarding {
    Arena *arena;
    const Target *target;
    StringList paths;
} Discarding;

static void discard(void *argument) {
    Discarding *discarding = argument;
    Error error;
    if (!store_remove(&discarding->target->access, discarding->paths, &error)) {
        log_warning("unused files of table \"%s\" stay until it is vacuumed: %s",
                    discarding->target->table->name, error.message);
    }
    arena_destroy(discarding->arena);
}

void target_discard_files(const Target *target, StringList paths) {
    if (paths.count == 0) {
        return;
    }
    Arena *arena = arena_create();
    Discarding *discarding = NEW(arena, Discarding);
    *discarding = (Discarding){.arena = arena, .target = target_hold(target, arena)};
    FOR_EACH (path, paths) {
        ARRAY_PUSH(arena, &discarding->paths, arena_copy_string(arena, path));
    }
    if (target->log.store->is_remote) {
        thread_pool_submit(target->lake->threads, discard, discarding);
    } else {
        discard(discarding);
    }
}
