#include "connectors/connector.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/map.h"
#include "catalog/roles.h"
#include "catalog/system_catalog.h"
#include "connectors/access.h"
#include "connectors/clearing.h"
#include "connectors/folder/folder.h"
#include "connectors/journal/journal.h"
#include "connectors/lake/clearing.h"
#include "connectors/lake/lake.h"
#include "connectors/pool_table.h"
#include "connectors/pools.h"
#include "connectors/read_view.h"
#include "connectors/sql/discovery.h"
#include "connectors/sql/lister.h"
#include "connectors/writing/checkpoints.h"

struct Connectors {
    Arena *arena;
    Budget *budget;
    Metastore *metastore;
    Lake *lake;
    Ledger *ledger;
    Chores *chores;
    StringList private_files;
    FolderMemory *folder_memory;
    IoThreads *threads;
    Map *journals; /* these two by the id of their table */
    Map *live_tables;
    JournalList journal_list;
    Pools *pools;
};

/* libpq and the MySQL client fill in what a connection leaves out from these variables, and no argument
 * stops them. They would lend the server's own credentials to whoever creates a connection. */
static void clear_ambient_settings(Arena *arena) {
    static const char *const prefixes[] = {"PG", "MYSQL_", "MARIADB_", "LIBMYSQL_ENABLE_"};
    StringList names = {0};
    for (char **entry = environ; *entry != NULL; entry++) {
        for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
            if (strncmp(*entry, prefixes[index], strlen(prefixes[index])) == 0) {
                ARRAY_PUSH(arena, &names, arena_copy_text(arena, *entry, strcspn(*entry, "=")));
            }
        }
    }
    FOR_EACH (name, names) {
        unsetenv(name);
    }
}

Connectors *connectors_create(Budget *budget, DiskCache *disk, Metastore *metastore, Error *error) {
    Arena *arena = arena_create();
    clear_ambient_settings(arena);
    Lake *lake = lake_create(budget, disk, arena, error);
    IoThreads *threads = lake != NULL && connection_types_initialize(error) ? io_threads_create(error) : NULL;
    if (threads == NULL) {
        arena_destroy(arena);
        return NULL;
    }
    Connectors *connectors = NEW(arena, Connectors);
    *connectors = (Connectors){.arena = arena,
                               .budget = budget,
                               .metastore = metastore,
                               .lake = lake,
                               .ledger = ledger_create(lake, metastore, budget, arena),
                               .chores = chores_create(arena),
                               .folder_memory = folder_memory_create(arena),
                               .private_files = metastore_private_files(metastore, arena),
                               .threads = threads,
                               .journals = map_create(arena),
                               .live_tables = map_create(arena),
                               .pools = pools_create(metastore, threads, arena)};
    if (!pool_table_provide(connectors, error) ||
        !checkpoints_start(connectors->chores, connectors->ledger, metastore, arena, error)) {
        connectors_destroy(connectors);
        return NULL;
    }
    return connectors;
}

void connectors_add_journal(Connectors *connectors, ObjectId table, Journal *journal) {
    map_put(connectors->journals, &table, sizeof table, journal);
    ARRAY_PUSH(connectors->arena, &connectors->journal_list, journal);
}

JournalList connectors_list_journals(const Connectors *connectors) {
    return connectors->journal_list;
}

bool connectors_add_live_table(Connectors *connectors, LiveTable table, Error *error) {
    const LiveDefinition *definition = table.definition;
    ObjectId id;
    TRY((definition->is_public ? system_catalog_provide_public : system_catalog_provide)(
        connectors->metastore, definition->schema, definition->name, definition->comment, &id, error));
    map_put(connectors->live_tables, &id, sizeof id, arena_copy(connectors->arena, &table, sizeof table));
    return true;
}

ColumnCache *connectors_column_cache(const Connectors *connectors) {
    return lake_column_cache(connectors->lake);
}

DiskCache *connectors_disk_cache(const Connectors *connectors) {
    return lake_network(connectors->lake)->disk;
}

void connectors_clear_caches(const Connectors *connectors) {
    lake_clear_caches(connectors->lake);
    disk_cache_clear(connectors_disk_cache(connectors));
}

FolderMemory *connectors_folder_memory(const Connectors *connectors) {
    return connectors->folder_memory;
}

Ledger *connectors_ledger(const Connectors *connectors) {
    return connectors->ledger;
}

Chores *connectors_chores(const Connectors *connectors) {
    return connectors->chores;
}

Lake *connectors_lake(const Connectors *connectors) {
    return connectors->lake;
}

StringList connectors_private_files(const Connectors *connectors) {
    return connectors->private_files;
}

Metastore *connectors_metastore(const Connectors *connectors) {
    return connectors->metastore;
}

IoThreads *connectors_threads(const Connectors *connectors) {
    return connectors->threads;
}

Pools *connectors_pools(const Connectors *connectors) {
    return connectors->pools;
}

void connectors_forget_connection(Connectors *connectors, ObjectId connection) {
    pools_forget(connectors->pools, connection);
}

bool connectors_pause(Connectors *connectors, const Object *connection, Cancel *cancel, Error *error) {
    return pools_pause(connectors->pools, connection, cancel, error);
}

bool connectors_resume(Connectors *connectors, const Object *connection, Error *error) {
    return pools_resume(connectors->pools, connection, error);
}

void connectors_destroy(Connectors *connectors) {
    connectors_forget_connection(connectors, NO_OBJECT);
    io_threads_destroy(connectors->threads);
    arena_destroy(connectors->arena);
}

ConnectorAccess *connector_access_create(Connectors *connectors, const StatementContext *context,
                                         Arena *arena) {
    ConnectorAccess *access = NEW(arena, ConnectorAccess);
    *access = (ConnectorAccess){.connectors = connectors, .context = context, .arena = arena};
    return access;
}

void connector_access_use_view(ConnectorAccess *access, ReadView *view) {
    access->view = view;
}

void connector_access_use_loan(ConnectorAccess *access, const Loan *loan) {
    access->loan = loan;
}

void connector_access_use_time_zone(ConnectorAccess *access, const char *name) {
    access->time_zone = name;
}

void connector_access_note_held_connections(ConnectorAccess *access, ObjectIdList connections) {
    access->held_connections = connections;
}

bool connector_access_holds_link(const ConnectorAccess *access, ObjectId connection) {
    ObjectIdList held = access->view != NULL ? read_view_list_held_connections(access->view, access->arena)
                                             : access->held_connections;
    return object_ids_contain(held, connection) || loan_has_link_of(access->loan, connection);
}

ObjectId access_user(const ConnectorAccess *access, const Snapshot *snapshot) {
    const Object *user = catalog_find(snapshot, OBJECT_ROLE, NO_OBJECT, access->context->environment.user);
    return user != NULL ? user->id : NO_OBJECT;
}

void access_append_options(Buffer *key, OptionList options) {
    FOR_EACH (option, options) {
        buffer_append(key, option.key, strlen(option.key) + 1);
        buffer_append(key, option.value, strlen(option.value) + 1);
    }
}

static Pool *hold_pool(ConnectorAccess *access, ConnectionType type, const Object *connection,
                       OptionList place) {
    Pools *pools = access->connectors->pools;
    if (access->view == NULL) {
        return pools_hold(pools, type, connection, place, access->arena);
    }
    const Buffer *key = pools_make_key(connection, place, access->arena);
    Pool *pool = read_view_find_pool(access->view, key);
    if (pool != NULL) {
        return pool_hold(pool, access->arena);
    }
    pool = pools_hold(pools, type, connection, place, access->arena);
    read_view_keep_pool(access->view, key, pool);
    return pool;
}

const char *access_format_label(const Object *connection, const Object *catalog, Arena *arena) {
    return catalog == NULL
               ? arena_format(arena, "connection \"%s\"", connection->name)
               : arena_format(arena, "catalog \"%s\" (connection \"%s\")", catalog->name, connection->name);
}

/* `catalog` is NULL if the statement names the connection itself. */
static Remote *share_remote(ConnectorAccess *access, ConnectionType type, const Object *connection,
                            OptionList place, const Object *catalog) {
    Pin *pin = loan_find_pin(access->loan, connection, place);
    Pool *pool = pin != NULL ? pin_pool(pin) : hold_pool(access, type, connection, place);
    FOR_EACH (remote, access->remotes) {
        if (pool_is_same(remote->pool, pool)) {
            return remote;
        }
    }
    Arena *arena = access->arena;
    if (access->leases == NULL) {
        access->leases = lease_set_create(access->connectors->threads, arena);
        lease_set_name_user(access->leases, access->context->environment.user);
    }
    if (pin == NULL && access->view != NULL) {
        pin = read_view_find_pin(access->view, pool, access->connectors->threads);
    }
    Remote *remote = NEW(arena, Remote);
    *remote = (Remote){
        .name = arena_copy_string(arena, catalog != NULL ? catalog->name : connection->name),
        .label = access_format_label(connection, catalog, arena),
        .pool = pool,
        .pin = pin,
        .holds_link = connector_access_holds_link(access, connection->id),
        .leases = access->leases,
        .threads = access->connectors->threads,
        .process_budget = access->connectors->budget,
        .spill_space = access->context->spill_space,
        .environment = access->context->environment,
        .time_zone = access->time_zone,
    };
    ARRAY_PUSH(arena, &access->remotes, remote);
    return remote;
}

static MUST_USE Remote *find_remote(ConnectorAccess *access, const Snapshot *snapshot, const Object *catalog,
                                    Error *error) {
    const Object *connection = catalog_get(snapshot, catalog->catalog.connection);
    ConnectionType type;
    TRY(connection_type_find(connection->connection.type, &type, error));
    OptionList place = catalog_source_options(catalog, access->arena);
    return share_remote(access, type, connection, place, catalog);
}

Remote *access_find_connection(ConnectorAccess *access, const Object *connection, OptionList place,
                               Error *error) {
    ConnectionType type;
    TRY(connection_type_find(connection->connection.type, &type, error));
    TRY(options_check(type.query_options, place, error));
    return share_remote(access, type, connection, place, NULL);
}

RuleSet connection_allowed_rules(const Object *connection) {
    RuleSet rules = ALL_RULES;
    FOR_EACH (name, connection->connection.disabled_rules) {
        rules &= ~RULE_BIT(rule_find(name));
    }
    return rules;
}

ForeignTable *access_create_table(ConnectorAccess *access, Remote *remote, const char *name,
                                  Definition *definition, RuleSet rules) {
    if ((definition->dialect->rules & ~rules) != 0) {
        Dialect restricted = *definition->dialect;
        restricted.rules &= rules;
        definition = definition_with_dialect(definition, &restricted, access->arena);
    }
    ForeignTable *foreign = NEW(access->arena, ForeignTable);
    foreign->definition = definition;
    foreign->table = (Table){
        .name = name,
        .columns = definition->columns.items,
        .column_count = definition->columns.count,
        .row_estimate = definition->row_estimate,
        .byte_estimate = definition->byte_estimate,
        .unique_keys = definition->unique_keys,
        .remote_speed = link_speed_apply(pool_link_speed(remote->pool), definition->speed),
        .remote = remote,
        .remote_name = remote->name,
    };
    return foreign;
}

/* A full disk must not stop queries, and to clients 0 only means that a column has no table. */
uint32_t access_number_table(const ConnectorAccess *access, const Object *catalog, ForeignPlace place) {
    uint32_t oid;
    ForeignName name = {
        .kind = FOREIGN_RELATION, .schema = place.schema, .relation = place.relation, .oid = &oid};
    Error error;
    if (!metastore_number_names(access->connectors->metastore, catalog->id,
                                (ForeignNameList){.items = &name, .count = 1}, &error)) {
        log_warning("%s", error.message);
        return 0;
    }
    return oid;
}

const Table *connector_open_foreign_table(ConnectorAccess *access, const Snapshot *snapshot,
                                          ForeignQuest quest, Error *error) {
    const Object *catalog = quest.catalog;
    if (catalog->catalog.is_over_folder) {
        return folder_open_table(access, snapshot, quest, error);
    }
    Arena *arena = access->arena;
    Remote *remote = find_remote(access, snapshot, catalog, error);
    TRY(remote);
    Definition *definition =
        access_find_definition(access, remote, (Search){quest.schema, quest.table}, error);
    TRY(definition);
    const char *name = arena_format(arena, "%s.%s.%s", catalog->name, definition->schema, definition->name);
    RuleSet rules = connection_allowed_rules(catalog_get(snapshot, catalog->catalog.connection));
    ForeignTable *foreign = access_create_table(access, remote, name, definition, rules);
    /* A borrowed link sees tables that pass, each of which would use up an OID for good. */
    foreign->oid =
        pin_is_borrower(remote->pin)
            ? 0
            : access_number_table(access, catalog, (ForeignPlace){definition->schema, definition->name});
    return &foreign->table;
}

uint32_t connector_foreign_table_oid(const ConnectorAccess *access, const Table *table) {
    const FolderTableFacts *facts = folder_find_facts(access, table);
    return facts != NULL ? facts->oid : ((const ForeignTable *)table)->oid;
}

ForeignPlace connector_foreign_table_place(const ConnectorAccess *access, const Table *table) {
    const FolderTableFacts *facts = folder_find_facts(access, table);
    if (facts != NULL) {
        return facts->place;
    }
    const Definition *definition = ((const ForeignTable *)table)->definition;
    return (ForeignPlace){.schema = definition->schema, .relation = definition->name};
}

bool connector_refresh_catalog(ConnectorAccess *access, const Snapshot *snapshot, const Object *catalog,
                               Error *error) {
    if (catalog->catalog.is_over_folder) {
        folder_memory_clear(access->connectors->folder_memory);
        return true;
    }
    const Remote *remote = find_remote(access, snapshot, catalog, error);
    TRY(remote);
    definition_cache_clear(pool_definitions(remote->pool));
    lister_forget(pool_lister(remote->pool, catalog->id));
    return true;
}

bool connector_list_schemas(ConnectorAccess *access, const Snapshot *snapshot, const Object *catalog,
                            Name wanted, StringList *schemas, Error *error) {
    if (catalog->catalog.is_over_folder) {
        return folder_list_schemas(access, snapshot, catalog, wanted, schemas, error);
    }
    const Remote *remote = find_remote(access, snapshot, catalog, error);
    return remote != NULL &&
           discovery_list_schemas(remote, access->context->cancel, access->arena, schemas, error);
}

bool connector_find_default_schema(ConnectorAccess *access, const Snapshot *snapshot, const Object *catalog,
                                   const char **schema, Error *error) {
    if (catalog->catalog.is_over_folder) {
        *schema = DEFAULT_SCHEMA;
        return true;
    }
    const Remote *remote = find_remote(access, snapshot, catalog, error);
    return remote != NULL &&
           discovery_find_default_schema(remote, access->context->cancel, access->arena, schema, error);
}

bool connector_list_tables(ConnectorAccess *access, const Snapshot *snapshot, const Object *catalog,
                           Name schema, StringList *tables, Error *error) {
    if (catalog->catalog.is_over_folder) {
        return folder_list_tables(access, snapshot, catalog, schema, tables, error);
    }
    const Remote *remote = find_remote(access, snapshot, catalog, error);
    return remote != NULL &&
           discovery_list_tables(remote, schema, access->context->cancel, access->arena, tables, error);
}

/* Without a lister, the listing is to be made privately. Without a remote too, there will be none. Others'
 * rounds wait for the end of a pause, which may be waiting for this statement's transaction. */
static Inquiry start_inquiry(const Remote *remote, CatalogListing *entry) {
    bool is_paused = gate_state(pool_gate(remote->pool)) != GATE_OPEN;
    if (pin_is_borrower(remote->pin) || (is_paused && remote->holds_link)) {
        return (Inquiry){.remote = remote};
    }
    if (is_paused && !entry->is_required) {
        error_set(&entry->failure, SQLSTATE_CONNECTION_FAILURE, "%s: the connection is paused",
                  remote->label);
        return (Inquiry){0};
    }
    return lister_ask(remote, entry->catalog->id, entry->is_required);
}

bool connector_list_catalogs(ConnectorAccess *access, const Snapshot *snapshot, CatalogListing *catalogs,
                             size_t count, Error *error) {
    Cancel *cancel = access->context->cancel;
    Inquiry *inquiries = NEW_ARRAY(access->arena, Inquiry, count);
    for (size_t index = 0; index < count; index++) {
        if (!catalogs[index].catalog->catalog.is_over_folder) {
            const Remote *remote = find_remote(access, snapshot, catalogs[index].catalog, error);
            TRY(remote);
            inquiries[index] = start_inquiry(remote, &catalogs[index]);
        }
    }
    Metastore *metastore = access->connectors->metastore;
    uint32_t spare_oid = FIRST_TEMPORARY_OID;
    for (size_t index = 0; index < count; index++) {
        CatalogListing *entry = &catalogs[index];
        Inquiry inquiry = inquiries[index];
        entry->listing = NULL;
        if (entry->catalog->catalog.is_over_folder) {
            entry->listing =
                folder_survey(access, snapshot, entry->catalog, entry->is_required, &entry->failure);
        } else if (inquiry.lister != NULL) {
            entry->listing =
                lister_await(inquiry, metastore, cancel, access->arena, &entry->is_outdated, &entry->failure);
        } else if (inquiry.remote != NULL) {
            entry->listing = lister_list_privately(inquiry.remote, entry->catalog->id, metastore, &spare_oid,
                                                   cancel, access->arena, &entry->failure);
        }
        TRY(cancel_check(cancel, error));
        if (entry->listing == NULL && entry->is_required) {
            *error = entry->failure;
            return false;
        }
    }
    return true;
}

const Table *connector_open_system_table(ConnectorAccess *access, const Snapshot *snapshot,
                                         const Object *table, ObjectId reader, Error *error) {
    const LiveTable *live = map_get(access->connectors->live_tables, &table->id, sizeof table->id);
    if (live != NULL) {
        return live_table_open(live, snapshot, reader, access->arena);
    }
    Journal *journal = map_get(access->connectors->journals, &table->id, sizeof table->id);
    if (journal == NULL) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "system table \"%s\" takes a later release", table->name);
    }
    access->journal_views = access->journal_views == NULL ? map_create(access->arena) : access->journal_views;
    const JournalView *view = map_get(access->journal_views, &table->id, sizeof table->id);
    if (view == NULL) {
        view = journal_view(journal, access->arena);
        map_put(access->journal_views, &table->id, sizeof table->id, (JournalView *)view);
    }
    return journal_view_table(view, holder_find(snapshot, reader, access->arena), access->arena);
}
