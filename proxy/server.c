#include "proxy/server.h"

#include <stdlib.h>

#include "cache/disk_cache.h"
#include "connectors/system/functions/functions.h"
#include "connectors/writing/backlog.h"
#include "connectors/writing/removal.h"
#include "connectors/writing/transaction.h"
#include "proxy/audit/audit.h"
#include "proxy/billing/billing.h"
#include "proxy/billing/events.h"
#include "proxy/schedule/timetable.h"
#include "proxy/session/accounting.h"
#include "proxy/session/configuration.h"
#include "proxy/session/functions.h"
#include "proxy/session/recall_table.h"
#include "proxy/session/registry.h"
#include "proxy/upkeep/compactor.h"
#include "proxy/warehouse/listing.h"

static void server_close_connectors(void *connectors) {
    connectors_destroy(connectors);
}

static void server_close_scheduler(void *scheduler) {
    scheduler_destroy(scheduler);
}

static void server_close_planners(void *planners) {
    thread_pool_destroy(planners);
}

static void server_close_system(void *system) {
    system_catalogs_destroy(system);
}

/* Overloads stay in the order of their table. */
static int compare_functions(const void *left, const void *right) {
    const Function *first = *(const Function *const *)left;
    const Function *second = *(const Function *const *)right;
    int order = strcmp(first->name, second->name);
    return order != 0 ? order
                      : ((uintptr_t)first > (uintptr_t)second) - ((uintptr_t)first < (uintptr_t)second);
}

static FunctionList list_added_functions(Arena *arena) {
    FunctionList functions = {0};
    system_functions_list(&functions, arena);
    session_functions_list(&functions, arena);
    qsort(functions.items, functions.count, sizeof(const Function *), compare_functions);
    return functions;
}

/* The arena's cleanups run newest first, so each part is stopped before those that it uses. */
Server *server_open(const ServerOptions *options, Arena *owner, Error *error) {
    Server *server = NEW(owner, Server);
    server->data_directory = options->metastore.directory;
    server->thread_count = options->thread_count;
    server->budget = budget_create(owner, options->memory_bytes);
    server->plans = plan_cache_create(server->budget, owner);
    server->registry = registry_create(owner);
    server->advisory_locks = advisory_locks_create(owner);
    server->added_functions = list_added_functions(owner);
    server->start = activity_now();

    TRY(server->metastore = metastore_open(&options->metastore, owner, error));
    server->configuration = configuration_load(server->metastore, owner);
    TRY(server->spill_space =
            spill_space_create(owner, arena_format(owner, "%s/spill", server->data_directory),
                               options->spill_limit_bytes, error));
    DiskCache *disk = disk_cache_create(server->data_directory, options->disk_cache_bytes, owner);
    TRY(server->results = result_cache_open(server->data_directory, options->result_cache_bytes,
                                            server->budget, owner, error));
    TRY(server->connectors = connectors_create(server->budget, disk, server->metastore, error));
    arena_add_cleanup(owner, server_close_connectors, server->connectors);
    removal_use_result_cache(server->connectors, server->results);
    TRY(backlog_start(server->connectors, owner, error));
    TRY(lake_transactions_recover(server->connectors, error));
    TRY(server->audit = audit_open(server, owner, error));
    TRY(server->history = query_history_open(server, accounting_list_active, owner, error));
    TRY(server->warehouse_events = warehouse_events_open(server, owner, error));
    TRY(server->billing = billing_open(server, owner, error));
    TRY(recall_table_add(server, error));
    TRY(server->timetable = timetable_open(server, owner, error));
    TRY(server->system = system_catalogs_create(server->added_functions, error));
    arena_add_cleanup(owner, server_close_system, server->system);
    TRY(server->alarms = alarm_clock_create(owner, error));
    TRY(server->planners = thread_pool_create("planner", PLANNING_THREAD_LIMIT, error));
    arena_add_cleanup(owner, server_close_planners, server->planners);
    /* A worker that woke the last session may still be on its way out of the planners' pool. */
    TRY(server->scheduler = scheduler_create(options->thread_count, error));
    arena_add_cleanup(owner, server_close_scheduler, server->scheduler);
    TRY(server->warehouses = warehouses_open(server, owner, error));
    TRY(warehouse_listing_add_table(server, error));
    TRY(compactor_start(server, owner, error));
    return server;
}
