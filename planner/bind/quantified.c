/* x op ANY (array) and x op ALL (array). The operator is chosen as for x and one element, and the whole
 * array is then converted as that element would be. */
#include "engine/functions/array/forms.h"
#include "engine/types/array.h"
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/polymorphic.h"
#include "planner/bind/scalar.h"

/* x = ANY of a constant array is an IN list, which sources and the optimizer understand. NULL if the array
 * is not constant or has no elements. */
static const Expression *as_in_list(Binder *binder, const Expression *value, const Expression *array) {
    array = binder_try_to_evaluate(binder, array);
    TRY(array->kind == EXPRESSION_CONSTANT && !array->value.is_null);
    ArrayView view = array_view(&array->value.string);
    TRY(view.count > 0 && binder_count_nodes(binder, view.count, &(Error){0}));
    ExpressionList set = {0};
    ARRAY_PUSH(binder->arena, &set, value);
    for (size_t at = 0; at < view.count; at++) {
        ARRAY_PUSH(
            binder->arena, &set,
            expression_constant(binder->arena, type_element_of(array->type), array_element(&view, at)));
    }
    return expression_create(binder->arena, EXPRESSION_IN, type_plain(TYPE_BOOLEAN), set.items, set.count);
}

/* The test of the value against a null that stands for each element. */
static const Expression *bind_test(Binder *binder, const Syntax *syntax, Located value, Located array,
                                   Error *error) {
    Type type = array.expression->type;
    if (type.id != TYPE_UNKNOWN && !type_is_array(type.id)) {
        FAIL_AT(error, syntax->position, SQLSTATE_WRONG_OBJECT_TYPE,
                "op ANY/ALL (array) requires array on right side");
    }
    type = type.id == TYPE_UNKNOWN ? type : type_element_of(type);
    Located operands[] = {value, {expression_constant(binder->arena, type, value_null()), array.position}};
    Comparison comparison;
    const Expression *test =
        comparison_from_symbol(syntax->text, &comparison)
            ? compare_values(binder, comparison, operands[0], operands[1], syntax->position, error)
            : apply_operator(binder, syntax->text, (LocatedList){.items = operands, .count = 2},
                             syntax->position, error);
    TRY(test);
    if (test->type.id != TYPE_BOOLEAN) {
        FAIL_AT(error, syntax->position, SQLSTATE_WRONG_OBJECT_TYPE,
                "op ANY/ALL (array) requires operator to yield boolean");
    }
    return test;
}

/* The test that a collation needs is another one, which has no form for arrays. */
static bool check_collation(Binder *binder, const Syntax *syntax, const Expression *test,
                            ExpressionList operands, Error *error) {
    Expression whole = *test;
    whole.arguments = operands;
    const Expression *adapted = test->kind == EXPRESSION_COMPARE
                                    ? collation_adapt_comparison(binder, &whole, error)
                                    : collation_adapt_call(binder, &whole, error);
    TRY(adapted);
    if (adapted != &whole || test->arguments.count != operands.count) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "%s ANY/ALL (array) is not supported under a collation", syntax->text);
    }
    return true;
}

/* Made once, so that two calls that are written alike are equal, as GROUP BY needs. */
static const Function *quantify_operator(Binder *binder, const Function *test, ArrayQuantifier quantifier) {
    QuantifiedOperator wanted = {test, .is_all = quantifier == ARRAY_ALL};
    FOR_EACH (known, binder->quantified_operators) {
        if (known.test == test && known.is_all == wanted.is_all) {
            return known.function;
        }
    }
    wanted.function = array_quantified_operator(test, quantifier, binder->arena);
    ARRAY_PUSH(binder->arena, &binder->quantified_operators, wanted);
    return wanted.function;
}

const Expression *bind_quantified_array(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    LocatedList given = {0};
    TRY(bind_each(scope, syntax->arguments, &given, error));
    given.items[1].expression = coerce_to_array(binder, given.items[1].expression);
    const Expression *test = bind_test(binder, syntax, given.items[0], given.items[1], error);
    TRY(test && check_collation(binder, syntax, test, located_expressions(binder->arena, given), error));
    TypeId array_type = polymorphic_array_of(test->arguments.items[1]->type.id, error);
    if (array_type == TYPE_NONE) {
        error->position = syntax->position;
        return NULL;
    }
    const Expression *operands[] = {test->arguments.items[0],
                                    coerce_to(binder, given.items[1], array_type, error)};
    TRY(operands[1]);

    ArrayQuantifier quantifier = syntax->kind == SYNTAX_ANY_ARRAY ? ARRAY_ANY : ARRAY_ALL;
    bool is_comparison = test->kind == EXPRESSION_COMPARE;
    if (is_comparison && test->comparison == (quantifier == ARRAY_ANY ? COMPARE_EQUAL : COMPARE_NOT_EQUAL)) {
        const Expression *is_in = as_in_list(binder, operands[0], operands[1]);
        if (is_in != NULL) {
            return quantifier == ARRAY_ANY ? is_in : expression_not(binder->arena, is_in);
        }
    }
    const Function *function = is_comparison ? array_quantified_comparison(test->comparison, quantifier)
                                             : quantify_operator(binder, test->function, quantifier);
    return binder_call(binder, function, test->type, (ExpressionList){.items = operands, .count = 2});
}
