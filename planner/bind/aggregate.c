/* Calls of aggregate and window functions. An aggregate belongs to the innermost query whose columns its
 * arguments use, which need not be the one that it is written in. */
#include "planner/bind/arguments.h"
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/row_calls.h"

/* A call, as its parts are bound. */
typedef struct CallParts {
    const Scope *scope;
    const Syntax *syntax;
    LocatedList given; /* the arguments, and then the keys of WITHIN GROUP */
    const Aggregate *function;
    Type type;
    ExpressionList arguments;
    SortItemList order;
    const Expression *filter;
} CallParts;

static bool resolve(CallParts *call, const Syntax *written, Error *error) {
    Binder *binder = call->scope->binder;
    FunctionList overloads = aggregate_find(written->text, binder->arena);
    const Expression *resolved = resolve_call(binder, written, overloads, call->given, error);
    TRY(resolved);
    call->function = aggregate_of(resolved->function);
    call->type = resolved->type;
    call->arguments = resolved->arguments;
    return true;
}

static bool check_form(const CallParts *call, Error *error) {
    const Syntax *syntax = call->syntax;
    bool is_ordered_set = call->function->kind != AGGREGATE_PLAIN;
    bool is_aggregate = call->function->window_function == WINDOW_AGGREGATE;
    const char *message = NULL;
    if (!is_aggregate && syntax->call.window == NULL) {
        message = "window function %s requires an OVER clause";
    } else if (is_ordered_set && !syntax->call.is_within_group) {
        message = "WITHIN GROUP is required for ordered-set aggregate %s";
    } else if (!is_ordered_set && syntax->call.is_within_group) {
        message = is_aggregate ? "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP"
                               : "window function %s cannot have WITHIN GROUP";
    } else if (is_aggregate && call->given.count == 0 && !syntax->call.is_star) {
        message = "%s(*) must be used to call a parameterless aggregate function";
    }
    if (message != NULL) {
        FAIL_AT(error, syntax->position, SQLSTATE_WRONG_OBJECT_TYPE, message, syntax->text);
    }
    return true;
}

static bool check_window_form(const CallParts *call, Error *error) {
    const Syntax *syntax = call->syntax;
    if (call->function->kind != AGGREGATE_PLAIN) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "OVER is not supported for ordered-set aggregate %s", syntax->text);
    }
    if (syntax->call.is_distinct || syntax->call.order_by.count > 0) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "%s is not implemented for window functions",
                syntax->call.is_distinct ? "DISTINCT" : "aggregate ORDER BY");
    }
    if (call->filter != NULL && call->function->window_function != WINDOW_AGGREGATE) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "FILTER is not implemented for non-aggregate window functions");
    }
    return true;
}

static bool add_sort_item(CallParts *call, Located value, SyntaxOrder written, Error *error) {
    SortItem item;
    AggregateOrder order = {written.is_descending, written.nulls_first};
    TRY(sort_item_create(call->scope->binder, value, order, &item, error));
    ARRAY_PUSH(call->scope->binder->arena, &call->order, item);
    return true;
}

static bool check_direct_count(const CallParts *call, Error *error) {
    const Syntax *syntax = call->syntax;
    size_t key_count = syntax->call.order_by.count;
    bool is_hypothetical = call->function->kind == AGGREGATE_HYPOTHETICAL;
    if (key_count == (is_hypothetical ? syntax->arguments.count : 1)) {
        return true;
    }
    error_set(error, SQLSTATE_UNDEFINED_FUNCTION, "function %s(%s) does not exist", syntax->text,
              arguments_format(call->scope->binder->arena, (Arguments){.values = call->given}));
    error_set_hint(error, "The aggregate %s takes %s in WITHIN GROUP.", syntax->text,
                   is_hypothetical ? "as many direct arguments as it has columns" : "one column");
    error->position = syntax->position;
    return false;
}

/* Moves the keys from the arguments to the order. */
static bool bind_within_group(CallParts *call, Error *error) {
    Binder *binder = call->scope->binder;
    TRY(check_direct_count(call, error));
    size_t direct_count = call->syntax->arguments.count;
    ExpressionList all = call->arguments;
    call->arguments = (ExpressionList){.items = all.items, .count = direct_count};
    for (size_t at = 0; direct_count + at < all.count; at++) {
        Located key = {all.items[direct_count + at], call->given.items[direct_count + at].position};
        if (call->function->kind == AGGREGATE_HYPOTHETICAL) {
            Located pair[] = {call->given.items[direct_count + at], call->given.items[at]};
            Type type;
            TRY(coerce_to_common(binder, (LocatedList){.items = pair, .count = 2}, "WITHIN GROUP", &type,
                                 error));
            key = pair[0];
            all.items[at] = pair[1].expression;
        }
        TRY(add_sort_item(call, key, call->syntax->call.order_by.items[at], error));
        if (call->order.items[at].key != call->order.items[at].value) {
            FAIL_AT(error, key.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "an ICU collation is not supported in WITHIN GROUP");
        }
    }
    return true;
}

/* The argument, converted, that was written like the value; NULL if there is none. */
static const Expression *find_argument(const CallParts *call, const Expression *value) {
    for (size_t at = 0; at < LESSER(call->given.count, call->arguments.count); at++) {
        if (expression_equal(call->given.items[at].expression, value) ||
            expression_equal(call->arguments.items[at], value)) {
            return call->arguments.items[at];
        }
    }
    return NULL;
}

static bool bind_own_order(CallParts *call, Error *error) {
    FOR_EACH (written, call->syntax->call.order_by) {
        Located value;
        TRY(bind_located(call->scope, written.expression, &value, error));
        if (call->syntax->call.is_distinct && !(value.expression = find_argument(call, value.expression))) {
            FAIL_AT(error, value.position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                    "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list");
        }
        TRY(add_sort_item(call, value, written, error));
    }
    return true;
}

static bool is_sorted_by(SortItemList order, const Expression *value) {
    FOR_EACH (item, order) {
        if (item.value == value) {
            return true;
        }
    }
    return false;
}

/* PostgreSQL finds the distinct values by sorting them, and users rely on that order. */
static bool bind_distinct_arguments(CallParts *call, Error *error) {
    FOR_EACH (argument, call->arguments) {
        Located value = {argument, syntax_start(call->syntax->arguments.items[0])};
        TRY(coerce_to_known(call->scope->binder, value, error) && coerce_require_equality(value, error));
        if (call->function->methods->depends_on_order && argument->kind != EXPRESSION_CONSTANT &&
            !is_sorted_by(call->order, argument)) {
            TRY(add_sort_item(call, value, (SyntaxOrder){0}, error));
        }
    }
    return true;
}

/* Under a collation that is not byte order, min(x) is min_by(x, the key of x). */
static bool collate_extreme(CallParts *call, Error *error) {
    Binder *binder = call->scope->binder;
    const char *name = call->function->signature.name;
    if (strcmp(name, "min") != 0 && strcmp(name, "max") != 0) {
        return true;
    }
    Located value = {call->arguments.items[0], call->given.items[0].position};
    const Expression *key = collation_sort_key(binder, value, error);
    TRY(key);
    if (key == value.expression) {
        return true;
    }
    call->given.items[0] = value;
    ARRAY_PUSH(binder->arena, &call->given, (Located){key, value.position});
    return resolve(call, &(Syntax){SYNTAX_CALL, .text = arena_format(binder->arena, "%s_by", name)}, error);
}

static const Expression *create_aggregate(CallParts *call) {
    Arena *arena = call->scope->binder->arena;
    ExpressionList arguments = {0};
    ARRAY_EXTEND(arena, &arguments, call->arguments);
    ARRAY(AggregateOrder) order = {0};
    FOR_EACH (item, call->order) {
        ARRAY_PUSH(arena, &arguments, item.key);
        ARRAY_PUSH(arena, &order, item.order);
    }
    if (call->filter != NULL) {
        ARRAY_PUSH(arena, &arguments, call->filter);
    }
    Expression *aggregate =
        expression_create(arena, EXPRESSION_AGGREGATE, call->type, arguments.items, arguments.count);
    aggregate->aggregate.function = call->function;
    aggregate->aggregate.is_distinct = call->syntax->call.is_distinct;
    aggregate->aggregate.has_filter = call->filter != NULL;
    aggregate->aggregate.order_count = order.count;
    aggregate->aggregate.order = order.items;
    return aggregate;
}

const Scope *aggregate_find_owner(const Scope *scope, const Syntax *call, const char *noun, size_t since,
                                  Error *error) {
    const Level *level = scope->level;
    if (level != NULL && level->last_window.clock > since) {
        FAIL_AT(error, level->last_window.position, SQLSTATE_GROUPING_ERROR,
                "aggregate function calls cannot contain window function calls");
    }
    TRY(set_calls_refuse_as_arguments(scope, since, "aggregate", error));
    const Scope *owner = scope_used_since(scope, since);
    owner = owner != NULL && owner->arguments == NULL ? owner : scope;
    if (owner->level != NULL && owner->level->last_aggregate.clock > since) {
        FAIL_AT(error, owner->level->last_aggregate.position, SQLSTATE_GROUPING_ERROR,
                "aggregate function calls cannot be nested");
    }
    if (owner->level == NULL || !clause_info(owner->clause)->allows_aggregates) {
        FAIL_AT(error, call->position, SQLSTATE_GROUPING_ERROR, "%s are not allowed in %s", noun,
                clause_info(owner->clause)->name);
    }
    owner->level->last_aggregate = use_now(scope->binder, call->position);
    return owner;
}

static bool bind_parts(CallParts *call, Error *error) {
    const Syntax *syntax = call->syntax;
    TRY(bind_each(call->scope, syntax->arguments, &call->given, error));
    for (size_t at = 0; at < syntax->call.order_by.count && syntax->call.is_within_group; at++) {
        SyntaxList key = {.items = &syntax->call.order_by.items[at].expression, .count = 1};
        TRY(bind_each(call->scope, key, &call->given, error));
    }
    if (syntax->call.filter != NULL) {
        Scope scope = scope_for_clause(call->scope, CLAUSE_FILTER);
        TRY(call->filter = bind_condition(&scope, syntax->call.filter, "FILTER", error));
    }
    TRY(resolve(call, syntax, error) && check_form(call, error));
    TRY(syntax->call.window == NULL || check_window_form(call, error));
    TRY(syntax->call.is_within_group ? bind_within_group(call, error) : bind_own_order(call, error));
    TRY(!syntax->call.is_distinct || bind_distinct_arguments(call, error));
    return collate_extreme(call, error);
}

const Expression *bind_aggregate_call(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    size_t since = binder->clock;
    CallParts call = {.scope = scope, .syntax = syntax};
    TRY(bind_parts(&call, error));
    const Expression *aggregate = create_aggregate(&call);
    if (syntax->call.window != NULL) {
        return bind_window_call(scope, syntax, aggregate, since, error);
    }
    const Scope *owner = aggregate_find_owner(scope, syntax, "aggregate functions", since, error);
    TRY(owner);
    Definitions *aggregates = &owner->level->aggregates;
    return expression_is_volatile(aggregate)
               ? binder_assign(binder, &aggregates->assignments, syntax->text, aggregate)
               : binder_define(binder, aggregates, syntax->text, aggregate);
}
