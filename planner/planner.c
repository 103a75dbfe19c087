#include "planner/planner.h"

#include "planner/bind/bind.h"
#include "planner/lower/lower.h"
#include "planner/optimize/optimize.h"
#include "planner/split/split.h"

Query *planner_bind(const SyntaxQuery *syntax, const BindRequest *request, Arena *arena, Error *error) {
    return bind_statement(syntax, request, arena, error);
}

Query *planner_bind_function(const SyntaxFunction *function, const BindRequest *request, Arena *arena,
                             Error *error) {
    return bind_function(function, request, arena, error);
}

const Table *planner_describe(QualifiedName name, const BindRequest *request, Arena *arena, Error *error) {
    return bind_description(name, request, arena, error);
}

bool planner_plan(Query *query, const StatementContext *context, PrepareOptions options, Error *error) {
    OptimizeOptions optimize = {.parameters = options.parameters, .required_only = !options.optimizer};
    TRY(optimize_query(query, context, optimize, error));
    return split_query(query, context, options.pushdown, error);
}

Execution *planner_prepare(Query *query, const StatementContext *context, PrepareOptions options,
                           Error *error) {
    TRY(planner_plan(query, context, options, error));
    LowerOptions lower = {.scheduler = options.scheduler, .metering = options.metering};
    return lower_query(query, context, lower, error);
}
