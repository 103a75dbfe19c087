/* Constant folding. Stable functions fold too, since a plan serves one execution. An expression whose
 * folding fails stays as it is, so that the error is raised only if a row reaches it. */
#include "planner/optimize/simplify.h"

#include "engine/execution/evaluate.h"
#include "planner/optimize/rules.h"

typedef struct Simplifier {
    Arena *arena;
    const StatementContext *context;
    bool settings_may_change; /* while the query runs */
} Simplifier;

static bool is_constant(const Expression *expression) {
    return expression->kind == EXPRESSION_CONSTANT;
}

static bool is_null(const Expression *expression) {
    return is_constant(expression) && expression->value.is_null;
}

static bool can_fold(const Expression *expression) {
    FOR_EACH (argument, expression->arguments) {
        TRY(is_constant(argument));
    }
    return !expression_is_volatile(expression);
}

static const Expression *fold(Simplifier *simplifier, const Expression *expression) {
    Value value;
    Error ignored;
    if (!expression_evaluate(expression, simplifier->context, simplifier->arena, &value, &ignored)) {
        return expression;
    }
    return expression_constant(simplifier->arena, expression->type, value);
}

static bool is_cast(const Expression *expression) {
    return expression->kind == EXPRESSION_CALL && function_is_cast(expression->function);
}

/* Whether casting any value of `narrow` to `wide` and back gives that value. */
static bool holds_all_values(Type wide, Type narrow) {
    TRY(wide.modifier == NO_MODIFIER);
    if (type_is_integer(narrow.id)) {
        return wide.id == TYPE_NUMERIC || wide.id == TYPE_BIGINT ||
               (wide.id == TYPE_INTEGER && narrow.id == TYPE_SMALLINT);
    }
    bool is_text =
        narrow.id == TYPE_VARCHAR || (narrow.id == TYPE_CHARACTER && narrow.modifier != NO_MODIFIER);
    return wide.id == narrow.id || (wide.id == TYPE_TEXT && is_text);
}

/* The value that a cast only restores, as when a mask gives back its argument; or NULL. */
static const Expression *find_restored(const Expression *cast) {
    TRY(is_cast(cast));
    const Expression *value = cast->arguments.items[0];
    if (is_cast(value) && holds_all_values(value->type, value->arguments.items[0]->type)) {
        value = value->arguments.items[0];
    }
    bool fits = value->type.modifier == cast->type.modifier ||
                (cast->type.id == TYPE_VARCHAR && cast->type.modifier == NO_MODIFIER);
    return value->kind == EXPRESSION_COLUMN && value->type.id == cast->type.id && fits ? value : NULL;
}

static const Expression *simplify_call(Arena *arena, const Expression *call) {
    const Expression *restored = find_restored(call);
    if (restored != NULL) {
        return restored;
    }
    FOR_EACH (argument, call->arguments) {
        if (is_null(argument) && !call->function->accepts_nulls) {
            return expression_null(arena, call->type);
        }
    }
    return call;
}

/* A CASE or COALESCE over those of its arguments that a row can reach. */
static const Expression *with_arguments(Arena *arena, const Expression *expression,
                                        ExpressionList reachable) {
    if (reachable.count == expression->arguments.count) {
        return expression;
    }
    if (reachable.count == 1) {
        return reachable.items[0];
    }
    return expression_create(arena, expression->kind, expression->type, reachable.items, reachable.count);
}

static const Expression *simplify_case(Arena *arena, const Expression *expression) {
    ExpressionList arguments = expression->arguments;
    ExpressionList reachable = {0};
    const Expression *otherwise = arguments.items[arguments.count - 1];
    for (size_t index = 0; index + 1 < arguments.count; index += 2) {
        const Expression *condition = arguments.items[index];
        if (expression_is_boolean(condition, true)) {
            otherwise = arguments.items[index + 1];
            break;
        }
        if (!is_constant(condition)) {
            ARRAY_PUSH(arena, &reachable, condition);
            ARRAY_PUSH(arena, &reachable, arguments.items[index + 1]);
        }
    }
    ARRAY_PUSH(arena, &reachable, otherwise);
    return with_arguments(arena, expression, reachable);
}

static const Expression *simplify_coalesce(Arena *arena, const Expression *expression) {
    ExpressionList reachable = {0};
    FOR_EACH (argument, expression->arguments) {
        if (is_null(argument)) {
            continue;
        }
        ARRAY_PUSH(arena, &reachable, argument);
        if (is_constant(argument)) {
            break;
        }
    }
    return reachable.count == 0 ? expression_null(arena, expression->type)
                                : with_arguments(arena, expression, reachable);
}

static const Expression *simplify(const Expression *original, void *context) {
    Simplifier *simplifier = context;
    Arena *arena = simplifier->arena;
    const Expression *expression = expression_map_arguments(arena, original, simplify, context);
    switch (expression->kind) {
    case EXPRESSION_CALL:
        if (expression->function->set != NULL ||
            (expression->function->uses_settings && simplifier->settings_may_change)) {
            return expression;
        }
        return can_fold(expression) ? fold(simplifier, expression) : simplify_call(arena, expression);
    case EXPRESSION_COMPARE:
    case EXPRESSION_IN:
        return can_fold(expression) ? fold(simplifier, expression) : simplify_comparison(arena, expression);
    case EXPRESSION_NOT:
        return simplify_negation(arena, expression);
    case EXPRESSION_IS_NULL:
        return can_fold(expression) ? expression_boolean(arena, is_null(expression->arguments.items[0]))
                                    : expression;
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        return simplify_connective(arena, expression);
    case EXPRESSION_CASE:
        return simplify_case(arena, expression);
    case EXPRESSION_COALESCE:
        return simplify_coalesce(arena, expression);
    default:
        return expression;
    }
}

void simplify_query(Query *query, const StatementContext *context) {
    Simplifier simplifier = {
        .arena = query->arena, .context = context, .settings_may_change = query->changes_settings};
    query_rewrite_expressions(query, simplify, &simplifier);
}
