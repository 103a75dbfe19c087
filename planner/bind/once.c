#include "planner/bind/once.h"

static const Expression *defer_volatile_calls(const Expression *expression, void *context) {
    Binder *binder = context;
    if (expression->kind == EXPRESSION_CALL && expression->function->volatility == VOLATILITY_VOLATILE) {
        return binder_assign(binder, &binder->deferred, expression->function->name, expression);
    }
    return expression_map_arguments(binder->arena, expression, defer_volatile_calls, binder);
}

static bool check_clause(const Scope *scope, const char *what, int position, Error *error) {
    if (!clause_info(scope->clause)->has_one_input) {
        FAIL_AT(error, position, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported in %s", what,
                scope->clause == CLAUSE_OUTER_JOIN ? "an outer join's condition"
                                                   : clause_info(scope->clause)->name);
    }
    return true;
}

bool once_prepare(const Scope *scope, Located *operand, size_t uses, Error *error) {
    if (uses < 2) {
        return true;
    }
    const Expression *repeatable = defer_volatile_calls(operand->expression, scope->binder);
    TRY(repeatable == operand->expression ||
        check_clause(scope, "a volatile function that is compared more than once", operand->position, error));
    operand->expression = repeatable;
    return binder_count_copies(scope->binder, repeatable, uses - 1, error);
}

const Expression *once_defer(const Scope *scope, Located operand, Error *error) {
    TRY(check_clause(scope, "a volatile function or subquery as the argument of a SQL function",
                     operand.position, error));
    return binder_assign(scope->binder, &scope->binder->deferred, "argument", operand.expression);
}

static MUST_USE bool last_argument_kernel(const Call *call, Vector *result, Error *error) {
    *result = call->arguments[call->argument_count - 1];
    return true;
}

const Expression *once_anchor(Binder *binder, ExpressionList deferred, const Expression *user) {
    static const Function anchor = {.name = "last_of",
                                    .arguments = {TYPE_ANY},
                                    .result = TYPE_ANY,
                                    .is_variadic = true,
                                    .accepts_nulls = true,
                                    .never_fails = true,
                                    .kernel = last_argument_kernel};
    if (deferred.count == 0) {
        return user;
    }
    if (user->kind == EXPRESSION_CALL && user->function->set != NULL) {
        /* The call of a set-returning function must stay on top. */
        const Expression *argument = once_anchor(binder, deferred, user->arguments.items[0]);
        return binder_call(binder, user->function, user->type,
                           (ExpressionList){.items = &argument, .count = 1});
    }
    ARRAY_PUSH(binder->arena, &deferred, user);
    return binder_call(binder, &anchor, user->type, deferred);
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
