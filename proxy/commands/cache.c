/* The statements about the caches. ANALYZE and CACHE SELECT warm the column cache by running a query whose
 * rows are thrown away; the cache learns its statistics as it fills. */
#include <inttypes.h>

#include "cache/column_cache.h"
#include "cache/disk_cache.h"
#include "cache/result_cache.h"
#include "connectors/clearing.h"
#include "planner/cache/clearing.h"
#include "planner/write.h"
#include "proxy/commands/answer.h"
#include "proxy/commands/run.h"
#include "proxy/session/portal_state.h"

static ResultCache *result_cache_of(const Run *run) {
    return run->context->portal->session->server->results;
}

bool run_show_cache(const Run *run, Error *error) {
    TRY(run_authorize(run, PRIVILEGE_ADMINISTER, NULL, error));
    CacheUsage usage = column_cache_usage(connectors_column_cache(run->context->connectors));
    DiskUsage disk = disk_cache_usage(connectors_disk_cache(run->context->connectors));
    run_add_row(run, (Row){{arena_format(run->arena, "%" PRIu64, usage.value_count),
                            arena_format(run->arena, "%zu", usage.used_bytes),
                            arena_format(run->arena, "%zu", usage.limit_bytes),
                            arena_format(run->arena, "%zu", disk.used_bytes),
                            arena_format(run->arena, "%zu", disk.limit_bytes)}});
    return true;
}

bool run_clear_cache(const Run *run, Error *error) {
    TRY(run_authorize(run, PRIVILEGE_ADMINISTER, NULL, error));
    plan_cache_clear(run->context->portal->session->server->plans);
    connectors_clear_caches(run->context->connectors);
    result_cache_clear(result_cache_of(run));
    return true;
}

/* Warming. */

/* All that it holds of files and sources goes with `arena`. */
static MUST_USE bool run_for_cache(const Run *run, const SyntaxQuery *syntax, Arena *arena, Error *error) {
    StatementContext *context = arena_copy(arena, run->request->context, sizeof *context);
    context->warms_column_cache = true;
    BindRequest request = run_request_for_definition(run, NULL);
    request.context = context;
    request.connectors = connector_access_create(run->context->connectors, context, arena);
    connector_access_use_lake_view(request.connectors, connector_access_lake_view(run->request->connectors));
    Query *query =
        planner_bind(syntax, arena_copy(arena, &request, sizeof request), arena_create_child(arena), error);
    TRY(query);
    if (query->reads_foreign_rows) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "CACHE SELECT is not supported for foreign tables");
        error_set_detail(error, "Their rows are never cached.");
        error_set_hint(error, "To keep a copy, use CREATE TEMP TABLE AS.");
        return false;
    }
    if (query->sleeps) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "CACHE SELECT is not supported with functions that wait");
    }
    if (!context->uses_column_cache) {
        return true;
    }
    auditing_note_usage(run->context->portal, &query->usage);
    PrepareOptions options = {.optimizer = true, .scheduler = run->context->scheduler};
    Execution *execution = planner_prepare(query, context, options, error);
    return execution != NULL && answer_discard(execution, error);
}

static MUST_USE bool warm_cache(const Run *run, const SyntaxQuery *syntax, Error *error) {
    Arena *arena = arena_create();
    bool is_warm = run_for_cache(run, syntax, arena, error);
    arena_destroy(arena);
    return is_warm;
}

bool run_cache_select(const Run *run, Error *error) {
    if (!run->request->context->uses_column_cache) {
        Error reason;
        error_set(&reason, SQLSTATE_WARNING, "use_column_cache is off");
        run_add_skip_notice(run, SQLSTATE_WARNING, &reason);
    }
    return warm_cache(run, run->command->definition.query, error);
}

/* ANALYZE. */

/* A query for the columns that the command names, or else for all that can be read. */
static MUST_USE const SyntaxQuery *select_columns(const Run *run, QualifiedName name, Error *error) {
    const Table *table = planner_describe(name, run->request, run->arena, error);
    TRY(table);
    StringList all = {0};
    for (size_t at = 0; at < table->column_count; at++) {
        ARRAY_PUSH(run->arena, &all, table->columns[at].name);
    }
    StringList named = run->command->definition.column_names;
    SyntaxQuery *query = NEW(run->arena, SyntaxQuery);
    FOR_EACH (column, named.count > 0 ? named : all) {
        size_t at = named.count > 0 ? name_find_folded((Name){.text = column}, all) : column_at;
        if (at == NAME_NOT_FOUND) {
            FAIL(error, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" of relation \"%s\" does not exist", column,
                 name.name.text);
        }
        if (table->columns[at].unreadable_type == NULL &&
            (named.count > 0 || !table->columns[at].is_forbidden)) {
            Syntax *target = NEW(run->arena, Syntax);
            target->kind = SYNTAX_COLUMN;
            ARRAY_PUSH(run->arena, &target->names,
                       (Name){.text = table->columns[at].name, .is_quoted = true});
            ARRAY_PUSH(run->arena, &query->select.targets, (SyntaxTarget){.expression = target});
        }
    }
    SyntaxFrom from = {.kind = SYNTAX_FROM_TABLE, .table = name};
    ARRAY_PUSH(run->arena, &query->select.from, arena_copy(run->arena, &from, sizeof from));
    return query;
}

static MUST_USE bool analyze_relation(const Run *run, QualifiedName name, Error *error) {
    RelationPlace place;
    TRY(planner_look_up(name, run->request, run->arena, &place, error));
    const SyntaxQuery *query = select_columns(run, name, error);
    TRY(query);
    if (run->command->skips_scan) {
        return true;
    }
    if (place.foreign_catalog != NULL && place.foreign_catalog->catalog.is_over_folder) {
        return warm_cache(run, query, error);
    }
    if (place.foreign_catalog != NULL) {
        return connector_refresh_catalog(run->request->connectors, run->snapshot, place.foreign_catalog,
                                         error);
    }
    return place.stored == NULL || place.stored->kind != OBJECT_TABLE || warm_cache(run, query, error);
}

/* One table whose files are gone should not keep the others cold. */
static MUST_USE bool analyze_schema(const Run *run, const Object *schema, Error *error) {
    ObjectList relations = run_list_visible(run, OBJECT_TABLE, schema->id);
    FOR_EACH (relation, relations) {
        QualifiedName name = {.schema = {.text = schema->name}, .name = {.text = relation->name}};
        Error reason;
        if (relation->kind == OBJECT_TABLE && !analyze_relation(run, name, &reason)) {
            TRY(cancel_check(run->request->context->cancel, error));
            error_add_prefix(&reason, "could not analyze \"%s\"", relation->name);
            run_add_skip_notice(run, SQLSTATE_WARNING, &reason);
        }
    }
    return true;
}

bool run_analyze(const Run *run, Error *error) {
    if (run->command->names.count > 0) {
        return analyze_relation(run, run->command->names.items[0], error);
    }
    if (run->command->skips_scan) {
        return true;
    }
    const Object *catalog = run_open_catalog(run, (Name){0}, error);
    TRY(catalog);
    if (object_is_foreign_catalog(catalog)) {
        return connector_refresh_catalog(run->request->connectors, run->snapshot, catalog, error);
    }
    ObjectList schemas = run_list_visible(run, OBJECT_SCHEMA, catalog->id);
    FOR_EACH (schema, schemas) {
        TRY(analyze_schema(run, schema, error));
    }
    return true;
}
