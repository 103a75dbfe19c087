#include "planner/bind/scalar.h"

#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/directory.h"
#include "planner/bind/record.h"
#include "planner/bind/row_calls.h"

static const Expression *bind_column(const Scope *scope, const Syntax *syntax, Error *error) {
    NamedColumn column;
    TRY(record_resolve_path(scope, syntax, &column, error));
    TRY(column_check_readable(&column, error));
    return column.value;
}

static const Expression *bind_connective(const Scope *scope, const Syntax *syntax, Error *error) {
    Arena *arena = scope->binder->arena;
    bool is_and = syntax->kind == SYNTAX_AND;
    ExpressionList terms = {0};
    FOR_EACH (argument, syntax->arguments) {
        const Expression *term = bind_condition(scope, argument, is_and ? "AND" : "OR", error);
        TRY(term);
        ARRAY_PUSH(arena, &terms, term);
    }
    return is_and ? expression_and(arena, terms) : expression_or(arena, terms);
}

static const Expression *bind_not(const Scope *scope, const Syntax *syntax, Error *error) {
    const Expression *argument = bind_condition(scope, syntax->arguments.items[0], "NOT", error);
    TRY(argument);
    return expression_not(scope->binder->arena, argument);
}

static const Expression *bind_truth_test(const Scope *scope, const Syntax *syntax, Error *error) {
    static const char *const constructs[][2] = {
        [SYNTAX_IS_TRUE] = {"IS TRUE", "IS NOT TRUE"},
        [SYNTAX_IS_FALSE] = {"IS FALSE", "IS NOT FALSE"},
        [SYNTAX_IS_UNKNOWN] = {"IS UNKNOWN", "IS NOT UNKNOWN"},
    };
    Arena *arena = scope->binder->arena;
    const char *construct = constructs[syntax->kind][syntax->is_negated];
    const Expression *argument = bind_condition(scope, syntax->arguments.items[0], construct, error);
    TRY(argument);
    if (syntax->kind == SYNTAX_IS_UNKNOWN) {
        const Expression *is_null = expression_is_null(arena, argument);
        return syntax->is_negated ? expression_not(arena, is_null) : is_null;
    }
    return expression_compare(arena, syntax->is_negated ? COMPARE_DISTINCT : COMPARE_NOT_DISTINCT, argument,
                              expression_boolean(arena, syntax->kind == SYNTAX_IS_TRUE));
}

static FormBinder *const form_binders[] = {
    [SYNTAX_NULL] = bind_literal,
    [SYNTAX_BOOLEAN] = bind_literal,
    [SYNTAX_INTEGER] = bind_literal,
    [SYNTAX_NUMBER] = bind_literal,
    [SYNTAX_STRING] = bind_literal,
    [SYNTAX_PARAMETER] = bind_parameter,
    [SYNTAX_COLUMN] = bind_column,
    [SYNTAX_STAR] = bind_star,
    [SYNTAX_OPERATOR] = bind_operator,
    [SYNTAX_CALL] = bind_call,
    [SYNTAX_VALUE_FUNCTION] = bind_value_function,
    [SYNTAX_CAST] = bind_cast,
    [SYNTAX_COLLATE] = bind_collate,
    [SYNTAX_ROW] = bind_row,
    [SYNTAX_AND] = bind_connective,
    [SYNTAX_OR] = bind_connective,
    [SYNTAX_NOT] = bind_not,
    [SYNTAX_CASE] = bind_case,
    [SYNTAX_COALESCE] = bind_coalesce,
    [SYNTAX_NULLIF] = bind_nullif,
    [SYNTAX_GREATEST] = bind_extreme,
    [SYNTAX_LEAST] = bind_extreme,
    [SYNTAX_IN_LIST] = bind_in_list,
    [SYNTAX_BETWEEN] = bind_between,
    [SYNTAX_BETWEEN_SYMMETRIC] = bind_between,
    [SYNTAX_IS_DISTINCT] = bind_is_distinct,
    [SYNTAX_IS_NULL] = bind_is_null,
    [SYNTAX_IS_TRUE] = bind_truth_test,
    [SYNTAX_IS_FALSE] = bind_truth_test,
    [SYNTAX_IS_UNKNOWN] = bind_truth_test,
    [SYNTAX_EXISTS] = bind_exists,
    [SYNTAX_SCALAR_SUBQUERY] = bind_scalar_subquery,
    [SYNTAX_ANY_SUBQUERY] = bind_quantified_subquery,
    [SYNTAX_ALL_SUBQUERY] = bind_quantified_subquery,
    [SYNTAX_ARRAY_SUBQUERY] = bind_array_subquery,
    [SYNTAX_ARRAY] = bind_array,
    [SYNTAX_ANY_ARRAY] = bind_quantified_array,
    [SYNTAX_ALL_ARRAY] = bind_quantified_array,
    [SYNTAX_SUBSCRIPT] = bind_subscript,
    [SYNTAX_FIELD] = bind_field,
    [SYNTAX_ALL_FIELDS] = bind_star,
    [SYNTAX_TRY_CAST] = bind_try_cast,
    [SYNTAX_GROUPING] = bind_grouping_call,
};

const Expression *bind_expression(const Scope *scope, const Syntax *syntax, Error *error) {
    TRY(binder_enter(scope->binder, error));
    const Expression *expression = form_binders[syntax->kind](scope, syntax, error);
    binder_leave(scope->binder);
    TRY(expression && collation_check_expression(scope->binder, expression, error));
    TRY(directory_prepare_type(scope->binder, expression->type, error));
    return expression;
}

bool bind_located(const Scope *scope, const Syntax *syntax, Located *value, Error *error) {
    TRY(value->expression = bind_expression(scope, syntax, error));
    /* DATE '2020-01-01' is one constant, and PostgreSQL points at its string. */
    bool is_typed_literal = syntax->kind == SYNTAX_CAST && value->expression->kind == EXPRESSION_CONSTANT;
    value->position = syntax_start(is_typed_literal ? syntax->arguments.items[0] : syntax);
    return true;
}

bool bind_each(const Scope *scope, SyntaxList list, LocatedList *values, Error *error) {
    FOR_EACH (syntax, list) {
        Located value;
        TRY(bind_located(scope, syntax, &value, error));
        ARRAY_PUSH(scope->binder->arena, values, value);
    }
    return true;
}

const Expression *bind_condition(const Scope *scope, const Syntax *syntax, const char *construct,
                                 Error *error) {
    Located value;
    TRY(bind_located(scope, syntax, &value, error));
    return coerce_argument(scope->binder, value, TYPE_BOOLEAN, construct, error);
}

ExpressionList located_expressions(Arena *arena, LocatedList values) {
    ExpressionList expressions = {0};
    FOR_EACH (value, values) {
        ARRAY_PUSH(arena, &expressions, value.expression);
    }
    return expressions;
}
