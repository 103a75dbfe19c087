#include "base/clock.h"
#include "connectors/access.h"
#include "connectors/lake/delta/claims.h"
#include "connectors/lake/delta/table.h"
#include "connectors/writing/transaction_state.h"
#include "connectors/writing/written_table.h"

/* Opening. */

static MUST_USE Writable *start_writable(ConnectorAccess *access, const Snapshot *catalog,
                                         const Object *table, ObjectId user, Error *error) {
    Arena *arena = access->arena;
    const Target *target = target_open(access->connectors, catalog, table, user, arena, error);
    TRY(target);
    const Object *schema = catalog_get(catalog, table->parent);
    Writable *writable = NEW(arena, Writable);
    *writable = (Writable){.access = access,
                           .target = target,
                           .request = NEW(arena, LakeRequest),
                           .log = target->log,
                           .version = NO_VERSION,
                           .catalog_name = catalog_get(catalog, schema->parent)->name,
                           .schema_name = schema->name};
    *writable->request = (LakeRequest){.lake = target->lake,
                                       .threads = target->lake->threads,
                                       .location = table->table.location,
                                       .shown_location = table->table.location,
                                       .fence = target->log.fence,
                                       .context = access->context,
                                       .arena = arena};
    writable->log.cancel = access->context->cancel;
    writable->log.budget = access->context->budget;
    return writable;
}

static MUST_USE bool read_snapshot(Writable *writable, Error *error) {
    ConnectorAccess *access = writable->access;
    Sight sight;
    TRY(lake_view_read(access->lake_view, connectors_ledger(access->connectors), writable->target,
                       &writable->log, access->arena, &sight, error));
    writable->snapshot = sight.snapshot;
    writable->version = sight.version;
    if (sight.version != NO_VERSION) {
        claims_take(writable->target->lake->claims, CLAIM_READING, writable->log.root, sight.version,
                    access->arena);
    }
    return true;
}

const Writable *writable_open(ConnectorAccess *access, const Snapshot *catalog, const Object *table,
                              ObjectId user, Error *error) {
    Writable *writable = start_writable(access, catalog, table, user, error);
    return writable != NULL && read_snapshot(writable, error) ? writable : NULL;
}

const Writable *writable_open_new(ConnectorAccess *access, const Snapshot *catalog, const Object *table,
                                  ObjectId user, Error *error) {
    Writable *writable = start_writable(access, catalog, table, user, error);
    TRY(writable);
    DeltaListing listing = {.latest = NO_VERSION};
    TRY(table->table.is_managed || delta_log_list(&writable->log, 0, access->arena, &listing, error));
    return listing.latest == NO_VERSION || read_snapshot(writable, error) ? writable : NULL;
}

const Writable *writable_of(const Table *table) {
    return table->write == &delta_write_methods ? written_table_of(table)->writable : NULL;
}

/* Edits. */

typedef struct Draft {
    const Target *target;
    DeltaEdit *edit;
} Draft;

static void drop_draft(void *resource) {
    Draft *draft = resource;
    if (!draft->edit->is_staged) {
        lake_edits_discard(draft->target, (DeltaEditList){.items = &draft->edit, .count = 1});
    }
    delta_edit_release(draft->edit);
}

DeltaEdit *writable_begin_edit(const Writable *writable, const char *operation) {
    ConnectorAccess *access = writable->access;
    DeltaEdit *edit = delta_edit_create(writable->snapshot, writable->version, operation,
                                        access->context->environment.user);
    claims_take(writable->target->lake->claims, CLAIM_WRITING, writable->log.root, clock_unix_microseconds(),
                edit->arena);
    Draft *draft = arena_copy(access->arena, &(Draft){writable->target, edit}, sizeof *draft);
    arena_add_cleanup(access->arena, drop_draft, draft);
    return edit;
}

static bool removes_rows(const DeltaEdit *edit) {
    FOR_EACH (action, edit->files) {
        if (!action.adds && !edit->rearranges) {
            return true;
        }
    }
    return false;
}

bool writable_stage(const Writable *writable, DeltaEdit *edit, Error *error) {
    LakeTransaction *transaction = writable->access->lake_view.transaction;
    assert(transaction != NULL);
    const Target *target = writable->target;
    TRY(!target->is_read_only || fence_refuse(target->access.fence, target->log.root, error));
    TRY(edit->seen == NULL || delta_check_writable(edit->seen->definition, removes_rows(edit), error));
    return lake_transaction_stage(transaction, writable->target, edit, error);
}

/* Tables. */

static MUST_USE const DeltaSnapshot *apply_edit(const Writable *writable, DeltaEdit *edit, Error *error) {
    Arena *scratch = arena_create();
    const char *lines =
        delta_edits_format((DeltaEditList){.items = &edit, .count = 1}, scratch, &(StringList){0});
    DeltaSnapshot *snapshot =
        delta_snapshot_extend(&writable->log, writable->snapshot, lines, writable->target->log.budget, error);
    arena_destroy(scratch);
    TRY(snapshot);
    arena_add_cleanup(writable->access->arena, delta_snapshot_release, snapshot);
    return snapshot;
}

const Table *writable_table(const Writable *writable, DeltaEdit *edit, Error *error) {
    Arena *arena = writable->access->arena;
    const DeltaSnapshot *snapshot = edit == NULL ? writable->snapshot : apply_edit(writable, edit, error);
    TRY(snapshot);
    Manifest *manifest = delta_make_manifest(&writable->log, snapshot, arena);
    /* What a transaction has staged has no version yet, and a serializable one must note what it scans. */
    if (snapshot->version == writable->version && !writable->access->lake_view.is_serializable) {
        manifest->write_version =
            target_is_managed(writable->target) ? delta_write_managed_version : delta_write_logged_version;
    }
    const Table *opened = lake_open_parquet(writable->request, manifest, error);
    TRY(opened);
    WrittenTable *table = NEW(arena, WrittenTable);
    *table = (WrittenTable){.lake = *CONTAINER_OF(opened, const LakeTable, base.table),
                            .writable = writable,
                            .snapshot = snapshot,
                            .edit = edit,
                            .readings = NEW(arena, Readings)};
    *table->readings = (Readings){.lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena_create_child(arena)};
    table->lake.base.table.write = &delta_write_methods;
    table->draws = counters_begin_draws(ledger_counters(connectors_ledger(writable->access->connectors)),
                                        writable->target->table->id, &writable->log, snapshot, arena);
    written_table_watch(table);
    return &table->lake.base.table;
}

const Table *writable_subset(const Writable *writable, FileNumbers files, Error *error) {
    return written_table_survivors(writable, files, NULL, error);
}

const Table *writable_past(const Writable *writable, OptionList options, Error *error) {
    const Target *target = writable->target;
    if (target_is_managed(target)) {
        /* All that has been committed must be in the log. */
        Ledger *ledger = connectors_ledger(writable->access->connectors);
        TargetList only = {.items = &target, .count = 1};
        ledger_lock(ledger, only);
        bool is_published = ledger_publish(ledger, target, error);
        ledger_unlock(ledger, only);
        TRY(is_published);
    }
    LakeRequest *request = arena_copy(writable->access->arena, writable->request, sizeof *request);
    request->options = options;
    return delta_open_past(request, &writable->log, writable->snapshot, writable->version, error);
}
