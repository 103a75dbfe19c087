/* The aggregates of one node often overlap: the same call twice, an average beside its sum, or one
 * product inside several arguments. */
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/rules.h"

enum {
    /* Looking up every part of an expression takes time that grows with the square of its size. */
    SHARED_EXPRESSION_NODE_LIMIT = 64
};

typedef struct Calls {
    Query *query;
    ExpressionTable columns; /* for each call, its result */
    AssignmentList assignments;
} Calls;

static const Expression *result_of(Calls *calls, const Expression *call) {
    Query *query = calls->query;
    ExpressionEntry *entry = expression_table_find_or_add(query->arena, &calls->columns, call);
    if (entry->value == NULL) {
        const char *name = call->aggregate.function->signature.name;
        entry->value = query_column(query, assign_new_column(query, &calls->assignments, name, call));
    }
    return entry->value;
}

static const Expression *average_from_sum(Calls *calls, const Expression *average) {
    Arena *arena = calls->query->arena;
    const Expression *sum = average_part(arena, average, "sum");
    TRY(expression_table_find(&calls->columns, sum));
    return average_from_parts(arena, result_of(calls, sum),
                              result_of(calls, average_part(arena, average, "count")));
}

/* Returns the assignments that give the columns of the calls that it removed. */
static AssignmentList merge_calls(Query *query, AggregatePlan *aggregate) {
    Calls calls = {.query = query};
    AssignmentList derived = {0};
    for (int averages_turn = 0; averages_turn < 2; averages_turn++) {
        FOR_EACH (assignment, aggregate->aggregates) {
            const Expression *call = assignment.expression;
            if (aggregate_is_quotient(call) != averages_turn) {
                continue;
            }
            const Expression *quotient = averages_turn ? average_from_sum(&calls, call) : NULL;
            ExpressionEntry *entry = expression_table_find_or_add(query->arena, &calls.columns, call);
            if (quotient != NULL || (entry->value != NULL && !expression_is_volatile(call))) {
                assignment.expression = quotient != NULL ? quotient : entry->value;
                ARRAY_PUSH(query->arena, &derived, assignment);
            } else {
                entry->value = query_column(query, assignment.column);
                ARRAY_PUSH(query->arena, &calls.assignments, assignment);
            }
        }
    }
    aggregate->aggregates = calls.assignments;
    return derived;
}

typedef struct Subexpressions {
    Query *query;
    ExpressionTable uses; /* how often each occurs, and then the column that holds it */
    AssignmentList assignments;
} Subexpressions;

/* Only calls are entered: what stands under a CASE is not computed for every row. */
static bool is_shareable(const Expression *expression) {
    return expression->kind == EXPRESSION_CALL &&
           expression_is_small(expression, SHARED_EXPRESSION_NODE_LIMIT) &&
           !expression_is_volatile(expression);
}

static void count_uses(Subexpressions *common, const Expression *parent) {
    FOR_EACH (argument, parent->arguments) {
        if (is_shareable(argument) &&
            expression_table_find_or_add(common->query->arena, &common->uses, argument)->count++ == 0) {
            count_uses(common, argument);
        }
    }
}

static const Expression *use_shared(const Expression *expression, void *context) {
    Subexpressions *common = context;
    Query *query = common->query;
    ExpressionEntry *entry =
        is_shareable(expression) ? expression_table_find(&common->uses, expression) : NULL;
    if (entry == NULL || entry->value != NULL) {
        return entry == NULL ? expression : entry->value;
    }
    expression = expression_map_arguments(query->arena, expression, use_shared, context);
    if (entry->count == 1) {
        return expression;
    }
    entry->value = query_column(query, assign_new_column(query, &common->assignments, "common", expression));
    return entry->value;
}

static void share_subexpressions(Query *query, Plan *plan) {
    Subexpressions common = {.query = query};
    AssignmentList calls = plan->aggregate.aggregates;
    FOR_EACH (call, calls) {
        if (!call.expression->aggregate.has_filter) {
            count_uses(&common, call.expression);
        }
    }
    for (size_t index = 0; index < calls.count; index++) {
        const Expression **call = &calls.items[index].expression;
        if (!(*call)->aggregate.has_filter) {
            *call = expression_map_arguments(query->arena, *call, use_shared, &common);
        }
    }
    plan->inputs.items[0] = plan_project(query->arena, plan_input(plan), common.assignments);
}

static Plan *share_work(Query *query, Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.aggregates.count < 2) {
        return plan;
    }
    AssignmentList derived = merge_calls(query, &plan->aggregate);
    share_subexpressions(query, plan);
    return plan_project(query->arena, plan, derived);
}

Plan *aggregates_share_work(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, share_work);
}
