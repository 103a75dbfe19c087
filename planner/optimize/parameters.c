/* A plan serves one execution, so parameters are constants like any others to the rules that follow. */
#include "planner/optimize/rules.h"

typedef struct Parameters {
    Arena *arena;
    const Value *values;
} Parameters;

static const Expression *replace(const Expression *expression, void *context) {
    Parameters *parameters = context;
    if (expression->kind == EXPRESSION_PARAMETER) {
        return expression_constant(parameters->arena, expression->type,
                                   parameters->values[expression->parameter]);
    }
    return expression_map_arguments(parameters->arena, expression, replace, context);
}

void parameters_replace(Query *query, const Value *values) {
    if (query->parameters.count > 0) {
        query_rewrite_expressions(query, replace, &(Parameters){.arena = query->arena, .values = values});
    }
}
