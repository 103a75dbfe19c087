/* Calls of aggregate functions. A call belongs to the innermost query whose columns its arguments use,
 * which need not be the one that it is written in. */
#include "planner/bind/scalar.h"

static bool check_placement(const Scope *owner, const Syntax *call, size_t since, Error *error) {
    const Level *level = owner->level;
    if (level->last_aggregate > since) {
        FAIL_AT(error, level->last_aggregate_position, SQLSTATE_GROUPING_ERROR,
                "aggregate function calls cannot be nested");
    }
    if (!clause_info(owner->clause)->allows_aggregates) {
        FAIL_AT(error, call->position, SQLSTATE_GROUPING_ERROR, "aggregate functions are not allowed in %s",
                clause_info(owner->clause)->name);
    }
    return true;
}

static const Expression *add_to_level(Binder *binder, Level *level, const Expression *aggregate,
                                      const Syntax *call) {
    level->last_aggregate = ++binder->clock;
    level->last_aggregate_position = call->position;
    if (expression_is_volatile(aggregate)) {
        return binder_assign(binder, &level->aggregates.assignments, call->text, aggregate);
    }
    return binder_define(binder, &level->aggregates, call->text, aggregate);
}

const Expression *bind_aggregate(const Scope *scope, const Syntax *call, const Function *signature,
                                 ExpressionList arguments, size_t since, Error *error) {
    Binder *binder = scope->binder;
    if (arguments.count == 0 && !call->call.is_star) {
        FAIL_AT(error, call->position, SQLSTATE_WRONG_OBJECT_TYPE,
                "%s(*) must be used to call a parameterless aggregate function", call->text);
    }
    Type type = expression_call(binder->arena, signature, arguments)->type;
    if (call->call.filter != NULL) {
        Scope filter_scope = scope_for_clause(scope, CLAUSE_FILTER);
        const Expression *filter = bind_condition(&filter_scope, call->call.filter, "FILTER", error);
        TRY(filter);
        ARRAY_PUSH(binder->arena, &arguments, filter);
    }
    const Scope *owner = scope_used_since(scope, since);
    owner = owner != NULL ? owner : scope;
    TRY(check_placement(owner, call, since, error));

    Expression *aggregate =
        expression_create(binder->arena, EXPRESSION_AGGREGATE, type, arguments.items, arguments.count);
    aggregate->aggregate.function = aggregate_of(signature);
    aggregate->aggregate.is_distinct = call->call.is_distinct;
    aggregate->aggregate.has_filter = call->call.filter != NULL;
    return add_to_level(binder, owner->level, aggregate, call);
}
