#include "engine/plan/expression.h"

#include "engine/types/numeric.h"

Expression *expression_create(Arena *arena, ExpressionKind kind, Type type,
                              const Expression *const *arguments, size_t count) {
    Expression *expression = NEW(arena, Expression);
    expression->kind = kind;
    expression->type = type;
    if (count > 0) {
        expression->arguments =
            (ExpressionList){.items = arena_copy(arena, arguments, count * sizeof(Expression *)),
                             .count = count,
                             .capacity = count};
    }
    return expression;
}

const Expression *expression_constant(Arena *arena, Type type, Value value) {
    if (type.id == TYPE_NUMERIC && !value.is_null && numeric_scale(&value.string) != UNKNOWN_SCALE) {
        type.scale = numeric_scale(&value.string);
    }
    Expression *expression = expression_create(arena, EXPRESSION_CONSTANT, type, NULL, 0);
    expression->value = value;
    return expression;
}

const Expression *expression_boolean(Arena *arena, bool value) {
    return expression_constant(arena, type_plain(TYPE_BOOLEAN), value_integer(value));
}

const Expression *expression_column(Arena *arena, ColumnId column, Type type) {
    Expression *expression = expression_create(arena, EXPRESSION_COLUMN, type, NULL, 0);
    expression->column = column;
    return expression;
}

const Expression *expression_call(Arena *arena, const Function *function, ExpressionList arguments) {
    Type types[FUNCTION_MAXIMUM_ARGUMENTS] = {0};
    for (size_t index = 0; index < LESSER(arguments.count, COUNT_OF(types)); index++) {
        types[index] = arguments.items[index]->type;
    }
    Expression *call = expression_create(arena, EXPRESSION_CALL, function_result_type(function, types),
                                         arguments.items, arguments.count);
    call->function = function;
    if (function->gives_whole_numbers != NULL && arguments.items[0]->kind == EXPRESSION_CONSTANT &&
        function->gives_whole_numbers(&arguments.items[0]->value, arena)) {
        call->type.scale = 0;
    }
    return call;
}

const Expression *expression_cast(Arena *arena, const Expression *argument, Type type) {
    if (argument->type.id == type.id && argument->type.modifier == type.modifier) {
        return argument;
    }
    Expression *cast =
        expression_create(arena, EXPRESSION_CALL, cast_result_type(argument->type, type), &argument, 1);
    cast->function = cast_find(argument->type.id, type.id, CAST_EXPLICIT);
    assert(cast->function != NULL);
    return cast;
}

static Expression *create_condition(Arena *arena, ExpressionKind kind, const Expression *const *arguments,
                                    size_t count) {
    return expression_create(arena, kind, type_plain(TYPE_BOOLEAN), arguments, count);
}

const Expression *expression_compare(Arena *arena, Comparison comparison, const Expression *left,
                                     const Expression *right) {
    Expression *expression =
        create_condition(arena, EXPRESSION_COMPARE, (const Expression *[]){left, right}, 2);
    expression->comparison = comparison;
    return expression;
}

static const Expression *connect_terms(Arena *arena, ExpressionKind kind, ExpressionList terms) {
    if (terms.count == 0) {
        return expression_boolean(arena, kind == EXPRESSION_AND);
    }
    return terms.count == 1 ? terms.items[0] : create_condition(arena, kind, terms.items, terms.count);
}

const Expression *expression_and(Arena *arena, ExpressionList terms) {
    return connect_terms(arena, EXPRESSION_AND, terms);
}

const Expression *expression_or(Arena *arena, ExpressionList terms) {
    return connect_terms(arena, EXPRESSION_OR, terms);
}

const Expression *expression_not(Arena *arena, const Expression *argument) {
    return create_condition(arena, EXPRESSION_NOT, &argument, 1);
}

const Expression *expression_is_null(Arena *arena, const Expression *argument) {
    return create_condition(arena, EXPRESSION_IS_NULL, &argument, 1);
}

const Expression *expression_map_arguments(Arena *arena, const Expression *expression,
                                           ExpressionRewriter *rewrite, void *context) {
    Expression *copy = NULL;
    size_t count = expression->arguments.count;
    for (size_t index = 0; index < count; index++) {
        const Expression *argument = rewrite(expression->arguments.items[index], context);
        TRY(argument);
        if (argument == expression->arguments.items[index]) {
            continue;
        }
        if (copy == NULL) {
            copy = arena_copy(arena, expression, sizeof *expression);
            copy->arguments.items =
                arena_copy(arena, expression->arguments.items, count * sizeof(Expression *));
            copy->arguments.capacity = count;
        }
        copy->arguments.items[index] = argument;
    }
    return copy == NULL ? expression : copy;
}

Type *expression_types(Arena *arena, ExpressionList expressions) {
    Type *types = NEW_ARRAY(arena, Type, expressions.count);
    for (size_t index = 0; index < expressions.count; index++) {
        types[index] = expressions.items[index]->type;
    }
    return types;
}

static ExpressionList slice_of(ExpressionList list, size_t first, size_t count) {
    return (ExpressionList){
        .items = count == 0 ? NULL : list.items + first, .count = count, .capacity = count};
}

ExpressionList aggregate_arguments(const Expression *aggregate) {
    size_t others = aggregate->aggregate.order_count + aggregate->aggregate.has_filter;
    return slice_of(aggregate->arguments, 0, aggregate->arguments.count - others);
}

ExpressionList aggregate_order_keys(const Expression *aggregate) {
    return slice_of(aggregate->arguments, aggregate_arguments(aggregate).count,
                    aggregate->aggregate.order_count);
}

const Expression *aggregate_filter(const Expression *aggregate) {
    return aggregate->aggregate.has_filter ? aggregate->arguments.items[aggregate->arguments.count - 1]
                                           : NULL;
}

static bool orders_equal(const Expression *left, const Expression *right) {
    size_t count = left->aggregate.order_count;
    return count == right->aggregate.order_count &&
           (count == 0 ||
            memcmp(left->aggregate.order, right->aggregate.order, count * sizeof(AggregateOrder)) == 0);
}

static bool constants_identical(TypeId type, const Value *left, const Value *right) {
    if (left->is_null || right->is_null) {
        return left->is_null == right->is_null;
    }
    Layout layout = type_info(type)->layout;
    if (layout == LAYOUT_STRING) {
        return string_equal(&left->string, &right->string);
    }
    return memcmp(left, right, layout_bytes(layout)) == 0;
}

static bool nodes_equal(const Expression *left, const Expression *right) {
    switch (left->kind) {
    case EXPRESSION_CONSTANT:
        return constants_identical(left->type.id, &left->value, &right->value);
    case EXPRESSION_CALL:
        return left->function == right->function;
    case EXPRESSION_COMPARE:
        return left->comparison == right->comparison;
    case EXPRESSION_PARAMETER:
        return left->parameter == right->parameter;
    case EXPRESSION_SUBQUERY:
        return left->subquery.plan == right->subquery.plan && left->subquery.kind == right->subquery.kind;
    case EXPRESSION_AGGREGATE:
        return left->aggregate.function == right->aggregate.function &&
               left->aggregate.is_distinct == right->aggregate.is_distinct &&
               left->aggregate.has_filter == right->aggregate.has_filter && orders_equal(left, right);
    default:
        return true;
    }
}

bool expression_equal(const Expression *left, const Expression *right) {
    if (left == right) {
        return true;
    }
    if (left->kind == EXPRESSION_COLUMN && right->kind == EXPRESSION_COLUMN) {
        return left->column == right->column;
    }
    if (left->kind != right->kind || left->type.id != right->type.id ||
        left->type.modifier != right->type.modifier || left->arguments.count != right->arguments.count ||
        !nodes_equal(left, right)) {
        return false;
    }
    for (size_t index = 0; index < left->arguments.count; index++) {
        if (!expression_equal(left->arguments.items[index], right->arguments.items[index])) {
            return false;
        }
    }
    return true;
}

void expression_split_and(Arena *arena, const Expression *expression, ExpressionList *terms) {
    if (expression->kind != EXPRESSION_AND) {
        ARRAY_PUSH(arena, terms, expression);
        return;
    }
    FOR_EACH (argument, expression->arguments) {
        expression_split_and(arena, argument, terms);
    }
}

void expression_add_columns(Arena *arena, const Expression *expression, Bitset *columns) {
    if (expression->kind == EXPRESSION_COLUMN) {
        bitset_add(arena, columns, expression->column);
    }
    FOR_EACH (argument, expression->arguments) {
        expression_add_columns(arena, argument, columns);
    }
}

Bitset expression_columns(Arena *arena, const Expression *expression) {
    Bitset columns = {0};
    expression_add_columns(arena, expression, &columns);
    return columns;
}

static bool any_node(const Expression *expression, bool (*test)(const Expression *, ExpressionKind),
                     ExpressionKind kind) {
    if (test(expression, kind)) {
        return true;
    }
    FOR_EACH (argument, expression->arguments) {
        if (any_node(argument, test, kind)) {
            return true;
        }
    }
    return false;
}

static bool node_has_kind(const Expression *node, ExpressionKind kind) {
    return node->kind == kind;
}

static bool node_is_volatile(const Expression *node, ExpressionKind kind) {
    return node->kind == kind && node->function->volatility == VOLATILITY_VOLATILE;
}

static bool node_can_fail(const Expression *node, ExpressionKind kind) {
    return node->kind == EXPRESSION_SUBQUERY || node->is_hazard ||
           (node->kind == kind && function_can_fail(node->function, node->type));
}

bool expression_contains(const Expression *expression, ExpressionKind kind) {
    return any_node(expression, node_has_kind, kind);
}

bool expression_is_volatile(const Expression *expression) {
    return any_node(expression, node_is_volatile, EXPRESSION_CALL);
}

bool expression_can_fail(const Expression *expression) {
    return any_node(expression, node_can_fail, EXPRESSION_CALL);
}
