/* An exact variance or deviation is a function of a count and two sums. Those can start below a join, serve
 * other aggregates too, and take the engine's fastest loops. */
#include "engine/functions/aggregates/spread_exact.h"
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/rules.h"

/* NULL unless it is such an aggregate, of a column and with no clauses. */
static const Expression *from_sums(Query *query, CallSet *calls, const Expression *call) {
    Arena *arena = query->arena;
    TRY(call->arguments.count == 1 && call->arguments.items[0]->kind == EXPRESSION_COLUMN &&
        !call->aggregate.is_distinct);
    const Function *function = spread_last_step(call->aggregate.function, arena);
    TRY(function);
    const Expression *value = call->arguments.items[0];
    const Expression *count =
        aggregate_find_or_add(query, calls, expression_aggregate(arena, "count", value));
    const Expression *sum = aggregate_find_or_add(query, calls, expression_aggregate(arena, "sum", value));
    const Expression *squares = aggregate_find_or_add(
        query, calls, expression_aggregate(arena, "sum", expression_in_numerics(arena, "*", value, value)));
    const Expression *excess =
        expression_in_numerics(arena, "-", expression_in_numerics(arena, "*", count, squares),
                               expression_in_numerics(arena, "*", sum, sum));
    return expression_call(arena, function, EXPRESSIONS(arena, count, excess));
}

static Plan *split_spreads(Query *query, Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || query->reads_foreign_rows) {
        return plan;
    }
    CallSet calls = {0};
    AssignmentList results = {0};
    FOR_EACH (call, plan->aggregate.aggregates) {
        const Expression *result = from_sums(query, &calls, call.expression);
        ARRAY_PUSH(query->arena, result == NULL ? &calls.list : &results,
                   (Assignment){call.column, result == NULL ? call.expression : result});
    }
    plan->aggregate.aggregates = calls.list;
    return plan_project(query->arena, plan, results);
}

Plan *spreads_split(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, split_spreads);
}
