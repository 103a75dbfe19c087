/* Calls of functions that return sets. As in PostgreSQL, the calls of a select list advance together, and
 * one that is the argument of another is expanded first. */
#include "planner/bind/collation.h"
#include "planner/bind/once.h"
#include "planner/bind/record.h"
#include "planner/bind/row_calls.h"

static void add_column(Binder *binder, SetUse *use, const char *name, Type type) {
    ColumnId column = query_add_column(binder->query, NULL, name, type);
    ARRAY_PUSH(binder->arena, &use->plan.columns, column);
    NamedColumn named = {name, query_column(binder->query, column), .position = use->position};
    ARRAY_PUSH(binder->arena, &use->columns, named);
}

/* A modifier does not pass through a function. */
static Type element_type(Type array) {
    array.modifier = NO_MODIFIER;
    return type_element_of(array);
}

SetUse *set_use_create(Binder *binder, const Expression *call, int position) {
    SetUse *use = NEW(binder->arena, SetUse);
    *use = (SetUse){.plan.call = call, .position = position};
    const SetColumn *declared = call->function->set->columns;
    for (; declared != NULL && declared->name != NULL; declared++) {
        add_column(binder, use, declared->name,
                   declared->type == TYPE_ANYELEMENT ? element_type(call->arguments.items[0]->type)
                                                     : type_plain(declared->type));
    }
    if (declared == NULL) {
        add_column(binder, use, call->function->name, call->type);
        collation_note_source(binder, use->plan.columns.items[0], call);
    }
    use->value = use->columns.count == 1 ? use->columns.items[0].value : record_create(binder, use->columns);
    return use;
}

const Expression *bind_set_call(const Scope *scope, const Syntax *syntax, const Expression *call,
                                size_t since, Error *error) {
    Binder *binder = scope->binder;
    Level *level = scope->level;
    if (level == NULL || !clause_info(scope->clause)->allows_sets) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "set-returning functions are not allowed in %s", clause_name_for_calls(scope->clause));
    }
    bool is_in_from = scope->clause == CLAUSE_FROM_FUNCTION;
    TRY(!is_in_from || set_calls_refuse_in_from(scope, since, error));
    level->last_set_call = use_now(binder, syntax->position);
    FOR_EACH (known, level->set_calls) {
        if (expression_equal(known->plan.call, call) && !expression_is_volatile(call)) {
            return known->value;
        }
    }
    SetUse *use = set_use_create(binder, call, syntax->position);
    ARRAY_PUSH(binder->arena, &level->set_calls, use);
    return use->value;
}

static bool has_set_call(const Scope *scope, size_t since) {
    return scope->level != NULL && scope->level->last_set_call.clock > since;
}

static bool fail_with_hint(const Scope *scope, Error *error) {
    error_set_hint(error, "You might be able to move the set-returning function into a LATERAL FROM item.");
    error->position = scope->level->last_set_call.position;
    return false;
}

bool set_calls_refuse(const Scope *scope, size_t since, const char *construct, Error *error) {
    if (!has_set_call(scope, since)) {
        return true;
    }
    error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "set-returning functions are not allowed in %s",
              construct);
    return fail_with_hint(scope, error);
}

bool set_calls_refuse_as_arguments(const Scope *scope, size_t since, const char *kind, Error *error) {
    if (!has_set_call(scope, since)) {
        return true;
    }
    error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
              "%s function calls cannot contain set-returning function calls", kind);
    return fail_with_hint(scope, error);
}

bool set_calls_refuse_in_from(const Scope *scope, size_t since, Error *error) {
    if (has_set_call(scope, since)) {
        FAIL_AT(error, scope->level->last_set_call.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "set-returning functions must appear at top level of FROM");
    }
    return true;
}

static bool gives_any(SetCall call, Bitset columns) {
    FOR_EACH (column, call.columns) {
        if (bitset_contains(columns, column)) {
            return true;
        }
    }
    return false;
}

static void add_plan_columns(Binder *binder, Plan *plan, Bitset *columns) {
    bitset_add_all(binder->arena, columns, plan_used_columns(binder->arena, plan));
    FOR_EACH (input, plan->inputs) {
        add_plan_columns(binder, input, columns);
    }
}

/* Also those that it reads through a deferred call (once.h), or in a comparison with a subquery's row. */
static void add_columns(Binder *binder, const Expression *expression, Bitset *columns) {
    if (expression->kind == EXPRESSION_COLUMN) {
        bitset_add(binder->arena, columns, expression->column);
        const Expression **deferred = once_find_deferred(binder, expression->column);
        if (deferred != NULL) {
            add_columns(binder, *deferred, columns);
        }
    } else if (expression->kind == EXPRESSION_SUBQUERY) {
        add_plan_columns(binder, expression->subquery.plan, columns);
    }
    FOR_EACH (argument, expression->arguments) {
        add_columns(binder, argument, columns);
    }
}

bool set_calls_feed(Binder *binder, const Level *level, const Expression *expression) {
    Bitset columns = {0};
    add_columns(binder, expression, &columns);
    FOR_EACH (use, level->set_calls) {
        if (gives_any(use->plan, columns)) {
            return true;
        }
    }
    return false;
}

void set_calls_visit(const Level *level, PlaceVisitor *visit, void *context) {
    FOR_EACH (use, level->set_calls) {
        visit(&use->plan.call, context);
    }
}

/* Adds the call to the lowest node that lies above all those whose columns it reads. The stack's first
 * entry is the input. */
static void stack_call(Binder *binder, PlanList *stack, SetCall call) {
    Bitset read = {0};
    add_columns(binder, call.call, &read);
    size_t height = 1;
    for (size_t at = 1; at < stack->count; at++) {
        FOR_EACH (earlier, stack->items[at]->expand.calls) {
            height = gives_any(earlier, read) ? at + 1 : height;
        }
    }
    if (height == stack->count) {
        ARRAY_PUSH(binder->arena, stack,
                   plan_create(binder->arena, PLAN_EXPAND, stack->items[height - 1], NULL));
    }
    ARRAY_PUSH(binder->arena, &stack->items[height]->expand.calls, call);
}

static Plan *apply_wanted(Binder *binder, Level *level, Bitset wanted, Plan *input) {
    for (size_t at = level->set_calls.count; at-- > 0;) {
        if (gives_any(level->set_calls.items[at]->plan, wanted)) {
            add_columns(binder, level->set_calls.items[at]->plan.call, &wanted);
        }
    }
    PlanList stack = {0};
    ARRAY_PUSH(binder->arena, &stack, input);
    SetUseList waiting = {0};
    FOR_EACH (use, level->set_calls) {
        if (gives_any(use->plan, wanted)) {
            stack_call(binder, &stack, use->plan);
        } else {
            ARRAY_PUSH(binder->arena, &waiting, use);
        }
    }
    level->set_calls = waiting;
    return stack.items[stack.count - 1];
}

Plan *set_calls_apply_for(Binder *binder, Level *level, AssignmentList assignments, Plan *input) {
    Bitset wanted = {0};
    for (size_t at = 0; at < assignments.count && level->set_calls.count > 0; at++) {
        add_columns(binder, assignments.items[at].expression, &wanted);
    }
    return apply_wanted(binder, level, wanted, input);
}

Plan *set_calls_apply(Binder *binder, Level *level, Plan *input) {
    Bitset wanted = {0};
    FOR_EACH (use, level->set_calls) {
        bitset_add(binder->arena, &wanted, use->plan.columns.items[0]);
    }
    return apply_wanted(binder, level, wanted, input);
}
