#include "planner/bind/once.h"

static const Expression *defer_volatile_calls(const Expression *expression, void *context) {
    Binder *binder = context;
    if (expression->kind == EXPRESSION_CALL && expression->function->volatility == VOLATILITY_VOLATILE) {
        return binder_assign(binder, &binder->deferred, expression->function->name, expression);
    }
    return expression_map_arguments(binder->arena, expression, defer_volatile_calls, binder);
}

static void count_plan_nodes(Plan *plan, size_t *count);

static void count_nodes(const Expression **place, void *context) {
    const Expression *expression = *place;
    size_t *count = context;
    (*count)++;
    if (expression->kind == EXPRESSION_SUBQUERY) {
        count_plan_nodes(expression->subquery.plan, count);
    }
    FOR_EACH (argument, expression->arguments) {
        count_nodes(&argument, count);
    }
}

static void count_plan_nodes(Plan *plan, size_t *count) {
    plan_visit_expressions(plan, count_nodes, count);
    FOR_EACH (input, plan->inputs) {
        count_plan_nodes(input, count);
    }
}

bool once_prepare(const Scope *scope, Located *operand, size_t uses, Error *error) {
    if (uses < 2) {
        return true;
    }
    const Expression *repeatable = defer_volatile_calls(operand->expression, scope->binder);
    if (repeatable != operand->expression && !clause_info(scope->clause)->has_one_input) {
        FAIL_AT(error, operand->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "a volatile function that is compared more than once is not supported in %s",
                scope->clause == CLAUSE_OUTER_JOIN ? "an outer join's condition"
                                                   : clause_info(scope->clause)->name);
    }
    operand->expression = repeatable;
    size_t node_count = 0;
    count_nodes(&repeatable, &node_count);
    return binder_count_nodes(scope->binder, node_count * (uses - 1), error);
}

const Expression **once_find_deferred(const Binder *binder, ColumnId column) {
    /* They were added in the order of their columns. */
    size_t low = 0;
    size_t high = binder->deferred.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Assignment *assignment = &binder->deferred.items[middle];
        if (assignment->column == column) {
            return &assignment->expression;
        }
        if (assignment->column < column) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

static void place_in_plan(Binder *binder, Plan *plan);

static void place_in_subqueries(const Expression **place, void *context) {
    const Expression *expression = *place;
    if (expression->kind == EXPRESSION_SUBQUERY) {
        place_in_plan(context, expression->subquery.plan);
    }
    for (size_t at = 0; at < expression->arguments.count; at++) {
        place_in_subqueries(&expression->arguments.items[at], context);
    }
}

/* Each is given out once, although the walk meets a repeated subquery several times. */
static AssignmentList take_deferred(Binder *binder, const Plan *plan) {
    AssignmentList needed = {0};
    Bitset used = plan_used_columns(binder->arena, plan);
    FOR_EACH_BIT (column, used) {
        const Expression **deferred = once_find_deferred(binder, (ColumnId)column);
        if (deferred != NULL && *deferred != NULL) {
            ARRAY_PUSH(binder->arena, &needed,
                       (Assignment){.column = (ColumnId)column, .expression = *deferred});
            *deferred = NULL;
        }
    }
    return needed;
}

static void place_in_plan(Binder *binder, Plan *plan) {
    Arena *arena = binder->arena;
    AssignmentList needed = take_deferred(binder, plan);
    if (needed.count > 0 && plan->kind == PLAN_JOIN) {
        /* An inner join's conditions mean the same in a filter above it. */
        Plan *join = arena_copy(arena, plan, sizeof *plan);
        join->join.conditions = (ExpressionList){0};
        *plan = *plan_filter(arena, join, plan->join.conditions);
    }
    if (needed.count > 0) {
        plan->inputs.items[0] = plan_project(arena, plan->inputs.items[0], needed);
    }
    plan_visit_expressions(plan, place_in_subqueries, binder);
    FOR_EACH (input, plan->inputs) {
        place_in_plan(binder, input);
    }
}

void once_place_deferred(Binder *binder) {
    if (binder->deferred.count == 0) {
        return;
    }
    place_in_plan(binder, binder->query->root);
    FOR_EACH (shared, binder->query->shared) {
        place_in_plan(binder, shared->plan);
    }
}
