#include "planner/bind/once.h"

typedef struct Deferral {
    Binder *binder;
    size_t node_count;
} Deferral;

static const Expression *defer_parts(const Expression *expression, void *context) {
    Deferral *deferral = context;
    Binder *binder = deferral->binder;
    deferral->node_count++;
    if (expression->kind == EXPRESSION_SUBQUERY) {
        return binder_assign(binder, &binder->deferred, "subquery", expression);
    }
    if (expression->kind == EXPRESSION_CALL && expression->function->volatility == VOLATILITY_VOLATILE) {
        return binder_assign(binder, &binder->deferred, expression->function->name, expression);
    }
    return expression_map_arguments(binder->arena, expression, defer_parts, deferral);
}

bool once_prepare(const Scope *scope, Located *operand, size_t uses, Error *error) {
    if (uses < 2) {
        return true;
    }
    Deferral deferral = {.binder = scope->binder};
    const Expression *repeatable = defer_parts(operand->expression, &deferral);
    if (repeatable != operand->expression && !clause_info(scope->clause)->has_one_input) {
        FAIL_AT(error, operand->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "a subquery or volatile function that is compared more than once is not supported in %s",
                scope->clause == CLAUSE_OUTER_JOIN ? "an outer join's condition"
                                                   : clause_info(scope->clause)->name);
    }
    operand->expression = repeatable;
    return binder_count_nodes(scope->binder, deferral.node_count * (uses - 1), error);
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

static AssignmentList deferred_for_node(Binder *binder, const Plan *plan) {
    AssignmentList needed = {0};
    Bitset used = plan_used_columns(binder->arena, plan);
    FOR_EACH_BIT (column, used) {
        const Expression **deferred = once_find_deferred(binder, (ColumnId)column);
        if (deferred != NULL) {
            ARRAY_PUSH(binder->arena, &needed,
                       (Assignment){.column = (ColumnId)column, .expression = *deferred});
        }
    }
    return needed;
}

static void place_in_plan(Binder *binder, Plan *plan) {
    Arena *arena = binder->arena;
    AssignmentList needed = deferred_for_node(binder, plan);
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
