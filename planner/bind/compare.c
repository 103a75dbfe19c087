/* Comparisons of values and of rows. PostgreSQL has an operator for each pair of types that it can
 * compare, and which one it picks shows: 0.1::real = 0.1 is false, and trailing spaces count once a
 * character value meets text. The engine has one comparison, so the same choices are made by rule. */
#include "engine/functions/array/forms.h"
#include "engine/functions/kernel.h"
#include "engine/functions/try_cast.h"
#include "engine/vector/comparable.h"
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/once.h"
#include "planner/bind/record.h"
#include "planner/bind/scalar.h"

static bool is_float(TypeId type) {
    return type == TYPE_REAL || type == TYPE_DOUBLE;
}

static bool is_plain_text(TypeId type) {
    return type == TYPE_TEXT || type == TYPE_VARCHAR || type == TYPE_NAME;
}

static bool is_moment(TypeId type) {
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

static bool engine_compares(TypeId left, TypeId right) {
    return left == right || (type_is_integer(left) && type_is_integer(right)) ||
           (is_plain_text(left) && is_plain_text(right));
}

/* Some types have no comparisons of their own, or none with `other`, and borrow those of another type. */
static TypeId lending_type(TypeId own, TypeId other) {
    if (type_is_oid_alias(own)) {
        return TYPE_OID;
    }
    bool is_text = own == TYPE_NODE_TREE || (own == TYPE_CHAR && other != TYPE_CHAR && other != TYPE_UNKNOWN);
    return is_text ? TYPE_TEXT : own;
}

/* The type as which an operand is compared with one of type `other`; TYPE_NONE if it cannot be. */
static TypeId operand_type(TypeId own, TypeId other) {
    if (own == TYPE_UNKNOWN) {
        return other == TYPE_UNKNOWN || other == TYPE_VARCHAR ? TYPE_TEXT : other;
    }
    other = other == TYPE_UNKNOWN ? own : other;
    if (type_is_array(own) && own != other) {
        return TYPE_NONE;
    }
    if (own == TYPE_VARCHAR && (other == TYPE_CHARACTER || is_plain_text(other))) {
        return other == TYPE_CHARACTER ? TYPE_CHARACTER : TYPE_TEXT;
    }
    if (own == TYPE_CHARACTER && is_plain_text(other)) {
        return other == TYPE_VARCHAR ? TYPE_CHARACTER : TYPE_TEXT;
    }
    if (engine_compares(own, other) || (is_moment(own) && is_moment(other)) ||
        coerce_is_possible(other, own, CAST_IMPLICIT) || (is_float(own) && is_float(other))) {
        return own;
    }
    if (!coerce_is_possible(own, other, CAST_IMPLICIT)) {
        return TYPE_NONE;
    }
    return is_float(other) ? TYPE_DOUBLE : other;
}

static const char *operator_symbol(Comparison comparison) {
    return comparison == COMPARE_DISTINCT || comparison == COMPARE_NOT_DISTINCT
               ? "="
               : comparison_symbol(comparison);
}

bool compare_choose_types(Comparison comparison, TypeId left, TypeId right, int position, OperandTypes *types,
                          Error *error) {
    TypeId first = lending_type(left, right);
    TypeId second = lending_type(right, left);
    *types = (OperandTypes){.left = operand_type(first, second), .right = operand_type(second, first)};
    if (!type_has_comparison(types->left, comparison) || !type_has_comparison(types->right, comparison)) {
        report_missing_operator(type_sql_name(left), operator_symbol(comparison), type_sql_name(right),
                                position, error);
        return false;
    }
    return true;
}

const Expression *compare_convert(Binder *binder, Located operand, TypeId type, TypeId other, Error *error) {
    if (located_type(operand) != TYPE_VARCHAR || type != TYPE_TEXT) {
        TRY(operand.expression = coerce_to(binder, operand, type, error));
    }
    bool is_narrower = !engine_compares(type, other) && coerce_is_possible(type, other, CAST_IMPLICIT);
    if (is_narrower && type == TYPE_DATE) {
        return expression_call(binder->arena, cast_date_for_comparison(other),
                               (ExpressionList){.items = &operand.expression, .count = 1});
    }
    return is_narrower ? coerce_to(binder, operand, other, error) : operand.expression;
}

/* Arrays and records are compared part by part. */
static bool check_comparable(Comparison comparison, Type left, Type right, Error *error) {
    TRY(record_check_comparable(left.shape, right.shape, error));
    return coerce_require_operator(
        type_is_array(left.id) ? type_element_of(left) : left, 0,
        comparison_is_ordering(comparison) ? "a comparison function" : "an equality operator", error);
}

/* There is no cast from integer to xid, but there is xid = integer. */
static const Expression *integer_as_xid(Binder *binder, const Expression *integer) {
    static const Function relabel = INFALLIBLE_FUNCTION("xid", TYPE_XID, identity_kernel, TYPE_OID);
    const Expression *bits = expression_cast(binder->arena, integer, type_plain(TYPE_OID));
    return expression_call(binder->arena, &relabel, (ExpressionList){.items = &bits, .count = 1});
}

const Expression *compare_values(Binder *binder, Comparison comparison, Located left, Located right,
                                 int position, Error *error) {
    if (located_type(left) == TYPE_XID && !comparison_is_ordering(comparison) &&
        (located_type(right) == TYPE_INTEGER || located_type(right) == TYPE_SMALLINT)) {
        right.expression = integer_as_xid(binder, right.expression);
    }
    OperandTypes types;
    TRY(compare_choose_types(comparison, located_type(left), located_type(right), position, &types, error));
    TRY(left.expression = compare_convert(binder, left, types.left, types.right, error));
    TRY(right.expression = compare_convert(binder, right, types.right, types.left, error));
    TRY(check_comparable(comparison, left.expression->type, right.expression->type, error));
    return collation_adapt_comparison(
        binder, expression_compare(binder->arena, comparison, left.expression, right.expression), error);
}

static const Expression *connect_pair(Arena *arena, ExpressionKind kind, const Expression *first,
                                      const Expression *second) {
    return expression_create(arena, kind, type_plain(TYPE_BOOLEAN), (const Expression *[]){first, second}, 2);
}

/* Rows are equal if all their fields are, and differ if any does. */
static const Expression *match_rows(Binder *binder, Comparison comparison, LocatedList left,
                                    LocatedList right, int position, Error *error) {
    ExpressionList terms = {0};
    for (size_t at = 0; at < left.count; at++) {
        const Expression *term =
            compare_values(binder, comparison, left.items[at], right.items[at], position, error);
        TRY(term);
        ARRAY_PUSH(binder->arena, &terms, term);
    }
    bool needs_all = comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_DISTINCT;
    return needs_all ? expression_and(binder->arena, terms) : expression_or(binder->arena, terms);
}

/* (a, b) <= (c, d) is a < c OR (a = c AND b <= d). */
static const Expression *order_rows(const Scope *scope, Comparison comparison, LocatedList left,
                                    LocatedList right, int position, Error *error) {
    Binder *binder = scope->binder;
    Located first = left.items[0];
    Located second = right.items[0];
    if (left.count == 1) {
        return compare_values(binder, comparison, first, second, position, error);
    }
    TRY(binder_enter(binder, error));
    TRY(once_prepare(scope, &first, 2, error) && once_prepare(scope, &second, 2, error));
    bool is_less = comparison == COMPARE_LESS || comparison == COMPARE_LESS_OR_EQUAL;
    const Expression *decides, *ties, *rest;
    TRY(decides =
            compare_values(binder, is_less ? COMPARE_LESS : COMPARE_GREATER, first, second, position, error));
    TRY(ties = compare_values(binder, COMPARE_EQUAL, first, second, position, error));
    LocatedList left_rest = {.items = left.items + 1, .count = left.count - 1};
    LocatedList right_rest = {.items = right.items + 1, .count = right.count - 1};
    TRY(rest = order_rows(scope, comparison, left_rest, right_rest, position, error));
    binder_leave(binder);
    return connect_pair(binder->arena, EXPRESSION_OR, decides,
                        connect_pair(binder->arena, EXPRESSION_AND, ties, rest));
}

static bool as_one_value(Binder *binder, Comparand comparand, Located *value, Error *error) {
    *value = comparand.is_row ? (Located){.expression = record_from_values(binder, comparand.fields, error)}
                              : comparand.fields.items[0];
    return value->expression != NULL;
}

static bool check_lengths(Comparand left, Comparand right, int position, Error *error) {
    if (left.fields.count != right.fields.count) {
        FAIL_AT(error, position, SQLSTATE_SYNTAX_ERROR, "unequal number of entries in row expressions");
    }
    if (left.fields.count == 0) {
        FAIL_AT(error, position, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot compare rows of zero length");
    }
    return true;
}

const Expression *compare_comparands(const Scope *scope, Comparison comparison, Comparand left,
                                     Comparand right, int position, Error *error) {
    if (left.is_row != right.is_row) {
        Located first, second;
        TRY(as_one_value(scope->binder, left, &first, error) &&
            as_one_value(scope->binder, right, &second, error));
        return compare_values(scope->binder, comparison, first, second, position, error);
    }
    TRY(check_lengths(left, right, position, error));
    if (comparison_is_ordering(comparison)) {
        return order_rows(scope, comparison, left.fields, right.fields, position, error);
    }
    return match_rows(scope->binder, comparison, left.fields, right.fields, position, error);
}

bool comparison_from_symbol(const char *symbol, Comparison *comparison) {
    for (*comparison = COMPARE_EQUAL; *comparison <= COMPARE_GREATER_OR_EQUAL; (*comparison)++) {
        if (strcmp(symbol, comparison_symbol(*comparison)) == 0) {
            return true;
        }
    }
    return false;
}

bool bind_comparand(const Scope *scope, const Syntax *syntax, Comparand *comparand, Error *error) {
    *comparand = (Comparand){.is_row = syntax->kind == SYNTAX_ROW};
    return comparand->is_row
               ? record_bind_entries(scope, syntax, &comparand->fields, error)
               : bind_each(scope, (SyntaxList){.items = &syntax, .count = 1}, &comparand->fields, error);
}

bool comparand_prepare(const Scope *scope, Comparand comparand, size_t uses, Error *error) {
    for (size_t at = 0; at < comparand.fields.count; at++) {
        TRY(once_prepare(scope, &comparand.fields.items[at], uses, error));
    }
    return true;
}

static const Expression *compare_arguments(const Scope *scope, const Syntax *syntax, Comparison comparison,
                                           Error *error) {
    Comparand left, right;
    TRY(bind_comparand(scope, syntax->arguments.items[0], &left, error));
    TRY(bind_comparand(scope, syntax->arguments.items[1], &right, error));
    return compare_comparands(scope, comparison, left, right, syntax->position, error);
}

const Expression *bind_comparison(const Scope *scope, const Syntax *syntax, Comparison comparison,
                                  Error *error) {
    if (syntax->arguments.items[0]->kind == SYNTAX_ROW &&
        syntax->arguments.items[1]->kind == SYNTAX_SCALAR_SUBQUERY) {
        return bind_row_subquery(scope, syntax, comparison, error);
    }
    return compare_arguments(scope, syntax, comparison, error);
}

static const Expression *test_for_null(Binder *binder, Located value, bool is_negated, Error *error) {
    TRY(value.expression = coerce_to_any(binder, value, error));
    const Expression *is_null = expression_is_null(binder->arena, value.expression);
    return is_negated ? expression_not(binder->arena, is_null) : is_null;
}

/* A row is null if all its fields are, and not null if none is. */
const Expression *bind_is_null(const Scope *scope, const Syntax *syntax, Error *error) {
    Arena *arena = scope->binder->arena;
    Comparand tested;
    TRY(bind_comparand(scope, syntax->arguments.items[0], &tested, error));
    if (!tested.is_row && located_type(tested.fields.items[0]) == TYPE_RECORD) {
        return expression_call(arena,
                               syntax->is_negated ? &record_is_not_null_function : &record_is_null_function,
                               located_expressions(arena, tested.fields));
    }
    ExpressionList terms = {0};
    FOR_EACH (field, tested.fields) {
        const Expression *term = test_for_null(scope->binder, field, syntax->is_negated, error);
        TRY(term);
        ARRAY_PUSH(arena, &terms, term);
    }
    return expression_and(arena, terms);
}

const Expression *bind_is_distinct(const Scope *scope, const Syntax *syntax, Error *error) {
    for (size_t side = 0; side < 2; side++) {
        if (syntax->arguments.items[side]->kind == SYNTAX_NULL) {
            Located other;
            TRY(bind_located(scope, syntax->arguments.items[1 - side], &other, error));
            return test_for_null(scope->binder, other, !syntax->is_negated, error);
        }
    }
    return compare_arguments(scope, syntax, syntax->is_negated ? COMPARE_NOT_DISTINCT : COMPARE_DISTINCT,
                             error);
}

static const Expression *test_bounds(const Scope *scope, const Syntax *syntax, Comparand value, Comparand low,
                                     Comparand high, Error *error) {
    bool is_negated = syntax->is_negated;
    const Expression *first, *second;
    TRY(first = compare_comparands(scope, is_negated ? COMPARE_LESS : COMPARE_GREATER_OR_EQUAL, value, low,
                                   syntax->position, error));
    TRY(second = compare_comparands(scope, is_negated ? COMPARE_GREATER : COMPARE_LESS_OR_EQUAL, value, high,
                                    syntax->position, error));
    return connect_pair(scope->binder->arena, is_negated ? EXPRESSION_OR : EXPRESSION_AND, first, second);
}

const Expression *bind_between(const Scope *scope, const Syntax *syntax, Error *error) {
    size_t orders = syntax->kind == SYNTAX_BETWEEN_SYMMETRIC ? 2 : 1;
    Comparand operands[3];
    for (size_t at = 0; at < COUNT_OF(operands); at++) {
        TRY(bind_comparand(scope, syntax->arguments.items[at], &operands[at], error));
        TRY(comparand_prepare(scope, operands[at], at == 0 ? 2 * orders : orders, error));
    }
    const Expression *ascending = test_bounds(scope, syntax, operands[0], operands[1], operands[2], error);
    if (ascending == NULL || orders == 1) {
        return ascending;
    }
    const Expression *descending = test_bounds(scope, syntax, operands[0], operands[2], operands[1], error);
    TRY(descending);
    return connect_pair(scope->binder->arena, syntax->is_negated ? EXPRESSION_AND : EXPRESSION_OR, ascending,
                        descending);
}
