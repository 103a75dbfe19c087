/* planner.h: the planner's one door. A parsed query is bound, which settles its names and types, and
 * then prepared, which makes it ready to run with given parameter values. Both steps may wait for a
 * source's schema or a file's footer, so never take them on an event loop. */
#pragma once

#include "engine/execution/execution.h"

typedef struct CatalogObject CatalogObject;
typedef struct CatalogSnapshot CatalogSnapshot;
typedef struct ConnectorAccess ConnectorAccess;
typedef struct SelectSyntax SelectSyntax;

typedef ARRAY(const CatalogObject *) DependencyList;

typedef struct BindRequest {
    const CatalogSnapshot *snapshot;
    const char *user;
    const char *catalog;    /* the current one */
    StringList search_path; /* schema names; those that do not exist are skipped */
    ConnectorAccess *connectors;
    const StatementContext *context;
    /* Whether the query may hold $n. It may use more than the client declared, and the binder
     * infers the type of those, as of any that is declared as TYPE_UNKNOWN. */
    bool allows_parameters;
    const TypeId *parameter_types;
    size_t parameter_count;
    /* If not NULL, receives the objects that the query's own text names, each once. */
    DependencyList *dependencies;
} BindRequest;

/* The query lives in `arena`; the syntax tree and what the request points to must last as long.
 * Its `results` and `parameters` are what a client's Describe asks for. */
MUST_USE Query *planner_bind(const SelectSyntax *select, const BindRequest *request, Arena *arena,
                             Error *error);

typedef struct PrepareOptions {
    const Value *parameters; /* one for each of the query's, of its type */
    bool pushdown;           /* the settings of these names */
    bool optimizer;
    Scheduler *scheduler;
    bool with_timing; /* for EXPLAIN ANALYZE */
} PrepareOptions;

/* Optimizes and splits the query, which is all that a plain EXPLAIN needs. That changes it in place,
 * so a bound query serves one call of either of these: bind again to run again. */
MUST_USE bool planner_plan(Query *query, const StatementContext *context, PrepareOptions options,
                           Error *error);
/* The same, and then builds the pipelines. The execution lives in the query's arena; if it is never
 * started, destroying that is enough. */
MUST_USE Execution *planner_prepare(Query *query, const StatementContext *context, PrepareOptions options,
                                    Error *error);
