/* The forms whose result is one of their arguments: CASE, COALESCE, NULLIF, GREATEST and LEAST. */
#include "engine/functions/extreme.h"
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/once.h"
#include "planner/bind/row_calls.h"

/* `subject` has no expression in CASE WHEN ... */
static const Expression *bind_when(const Scope *scope, Located subject, const Syntax *when, Error *error) {
    if (subject.expression == NULL) {
        return bind_condition(scope, when, "CASE/WHEN", error);
    }
    Located value;
    TRY(bind_located(scope, when, &value, error));
    return compare_values(scope->binder, COMPARE_EQUAL, subject, value, value.position, error);
}

const Expression *bind_case(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    size_t since = binder->clock;
    size_t branch_count = syntax->arguments.count / 2;
    Located subject = {0};
    if (syntax->choice.subject != NULL) {
        TRY(bind_located(scope, syntax->choice.subject, &subject, error));
        TRY(subject.expression = coerce_to_known(binder, subject, error));
        TRY(once_prepare(scope, &subject, branch_count, error));
    }
    /* The ELSE comes first among the results, since it wins ties in the choice of their type. */
    LocatedList results = {.items = NEW_ARRAY(binder->arena, Located, branch_count + 1),
                           .count = branch_count + 1};
    const Expression **arguments = NEW_ARRAY(binder->arena, const Expression *, 2 * branch_count + 1);
    for (size_t branch = 0; branch < branch_count; branch++) {
        TRY(arguments[2 * branch] = bind_when(scope, subject, syntax->arguments.items[2 * branch], error));
        TRY(bind_located(scope, syntax->arguments.items[2 * branch + 1], &results.items[branch + 1], error));
    }
    const Syntax *otherwise = syntax->choice.otherwise;
    TRY(bind_located(scope, otherwise ? otherwise : &(Syntax){.kind = SYNTAX_NULL}, results.items, error));

    Type type;
    TRY(coerce_to_common(binder, results, "CASE", &type, error));
    TRY(set_calls_refuse(scope, since, "CASE", error));
    for (size_t branch = 0; branch < branch_count; branch++) {
        arguments[2 * branch + 1] = results.items[branch + 1].expression;
    }
    arguments[2 * branch_count] = results.items[0].expression;
    return expression_create(binder->arena, EXPRESSION_CASE, type, arguments, 2 * branch_count + 1);
}

static Expression *bind_alternatives(const Scope *scope, const Syntax *syntax, ExpressionKind kind,
                                     const char *construct, Error *error) {
    Arena *arena = scope->binder->arena;
    LocatedList values = {0};
    Type type;
    TRY(bind_each(scope, syntax->arguments, &values, error));
    TRY(coerce_to_common(scope->binder, values, construct, &type, error));
    return expression_create(arena, kind, type, located_expressions(arena, values).items, values.count);
}

const Expression *bind_coalesce(const Scope *scope, const Syntax *syntax, Error *error) {
    size_t since = scope->binder->clock;
    const Expression *coalesce = bind_alternatives(scope, syntax, EXPRESSION_COALESCE, "COALESCE", error);
    TRY(coalesce && set_calls_refuse(scope, since, "COALESCE", error));
    return coalesce;
}

const Expression *bind_extreme(const Scope *scope, const Syntax *syntax, Error *error) {
    bool is_greatest = syntax->kind == SYNTAX_GREATEST;
    Expression *call =
        bind_alternatives(scope, syntax, EXPRESSION_CALL, is_greatest ? "GREATEST" : "LEAST", error);
    TRY(call && coerce_require_operator(call->type, 0, "a comparison function", error));
    call->function = is_greatest ? &greatest_function : &least_function;
    return collation_adapt_extreme(scope->binder, call, error);
}

/* NULLIF(NULLIF(x, a), b) is one CASE over x, with a branch more. Testing the inner result would double the
 * expression at every level. */
static bool can_extend_nullif(const Syntax *inner, const Expression *bound, const Expression *other) {
    return inner->kind == SYNTAX_NULLIF && bound->kind == EXPRESSION_CASE &&
           (other->kind == EXPRESSION_CONSTANT || other->kind == EXPRESSION_PARAMETER);
}

/* The result is the first argument as the comparison takes it: NULLIF(1, 2.5) is a numeric. */
const Expression *bind_nullif(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    Located value, other;
    OperandTypes types;
    TRY(bind_located(scope, syntax->arguments.items[0], &value, error));
    TRY(bind_located(scope, syntax->arguments.items[1], &other, error));
    TRY(compare_choose_types(COMPARE_EQUAL, located_type(value), located_type(other), syntax->position,
                             &types, error));
    TRY(value.expression = coerce_to(binder, value, types.left, error));
    Type type = value.expression->type;
    ExpressionList arguments = {0};
    if (can_extend_nullif(syntax->arguments.items[0], value.expression, other.expression)) {
        arguments = value.expression->arguments;
        ARRAY_DETACH(binder->arena, arguments);
        value.expression = arguments.items[--arguments.count];
    }
    TRY(once_prepare(scope, &value, 2, error));
    const Expression *is_equal = compare_values(binder, COMPARE_EQUAL, value, other, syntax->position, error);
    TRY(is_equal);
    ARRAY_PUSH(binder->arena, &arguments, is_equal);
    ARRAY_PUSH(binder->arena, &arguments, expression_constant(binder->arena, type, value_null()));
    ARRAY_PUSH(binder->arena, &arguments, value.expression);
    return expression_create(binder->arena, EXPRESSION_CASE, type, arguments.items, arguments.count);
}
