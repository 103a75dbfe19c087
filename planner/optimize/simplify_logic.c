/* AND, OR and NOT. Every law used here also holds in three-valued logic. */
#include "planner/optimize/properties.h"
#include "planner/optimize/simplify.h"

static const Expression *connect(Arena *arena, ExpressionKind kind, ExpressionList terms) {
    return kind == EXPRESSION_AND ? expression_and(arena, terms) : expression_or(arena, terms);
}

static ExpressionList terms_of(Arena *arena, const Expression *expression) {
    ExpressionList terms = {0};
    expression_split_and(arena, expression, &terms);
    return terms;
}

/* The terms that every branch has. One that can fail may be guarded by those before it, so it stays. */
static ExpressionList common_terms(Arena *arena, ExpressionList branches) {
    ExpressionList common = terms_of(arena, branches.items[0]);
    for (size_t index = 1; index < branches.count && common.count > 0; index++) {
        ExpressionTable present = {0};
        ExpressionList terms = terms_of(arena, branches.items[index]);
        FOR_EACH (term, terms) {
            expression_table_find_or_add(arena, &present, term);
        }
        ExpressionList still_common = {0};
        FOR_EACH (term, common) {
            if (expression_table_find(&present, term) != NULL && expression_is_harmless(term)) {
                ARRAY_PUSH(arena, &still_common, term);
            }
        }
        common = still_common;
    }
    return common;
}

/* (a AND b) OR (a AND c) is a AND (b OR c), in which `a` can be a join's key or a scan's filter. */
static const Expression *factor_out(Arena *arena, ExpressionList branches, ExpressionList common) {
    ExpressionTable factored = {0};
    FOR_EACH (term, common) {
        expression_table_find_or_add(arena, &factored, term);
    }
    ExpressionList remainders = {0};
    FOR_EACH (branch, branches) {
        ExpressionList terms = terms_of(arena, branch);
        ExpressionList remaining = {0};
        FOR_EACH (term, terms) {
            if (expression_table_find(&factored, term) == NULL) {
                ARRAY_PUSH(arena, &remaining, term);
            }
        }
        ARRAY_PUSH(arena, &remainders, expression_and(arena, remaining));
    }
    ARRAY_PUSH(arena, &common, simplify_connective(arena, expression_or(arena, remainders)));
    return simplify_connective(arena, expression_and(arena, common));
}

/* x = 1 OR x IN (2, 3) as x IN (1, 2, 3); NULL unless all the branches are like that. */
static const Expression *merge_into_list(Arena *arena, ExpressionList branches) {
    ExpressionList arguments = {0};
    FOR_EACH (branch, branches) {
        TRY(condition_bounds_column(branch));
        TRY(branch->kind == EXPRESSION_IN || branch->comparison == COMPARE_EQUAL);
        TRY(expression_equal(branch->arguments.items[0], branches.items[0]->arguments.items[0]));
        for (size_t index = arguments.count == 0 ? 0 : 1; index < branch->arguments.count; index++) {
            ARRAY_PUSH(arena, &arguments, branch->arguments.items[index]);
        }
    }
    arguments = expression_list_without_repeats(arena, arguments);
    return expression_create(arena, EXPRESSION_IN, type_plain(TYPE_BOOLEAN), arguments.items,
                             arguments.count);
}

static const Expression *simplify_branches(Arena *arena, ExpressionList branches) {
    ExpressionList common = common_terms(arena, branches);
    if (common.count > 0) {
        return factor_out(arena, branches, common);
    }
    const Expression *list = merge_into_list(arena, branches);
    return list != NULL ? list : expression_or(arena, branches);
}

const Expression *simplify_connective(Arena *arena, const Expression *connective) {
    ExpressionKind kind = connective->kind;
    if (kind != EXPRESSION_AND && kind != EXPRESSION_OR) {
        return connective;
    }
    bool deciding_value = kind == EXPRESSION_OR;
    ExpressionList terms = {0};
    FOR_EACH (argument, connective->arguments) {
        if (expression_is_boolean(argument, deciding_value)) {
            return argument;
        }
        if (argument->kind == kind) {
            ARRAY_EXTEND(arena, &terms, argument->arguments);
        } else if (!expression_is_boolean(argument, !deciding_value)) {
            ARRAY_PUSH(arena, &terms, argument);
        }
    }
    terms = expression_list_without_repeats(arena, terms);
    return kind == EXPRESSION_OR && terms.count > 1 ? simplify_branches(arena, terms)
                                                    : connect(arena, kind, terms);
}

static const Expression *negate(Arena *arena, const Expression *expression) {
    ExpressionList arguments = expression->arguments;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        return expression->value.is_null ? expression : expression_boolean(arena, !expression->value.integer);
    case EXPRESSION_NOT:
        return arguments.items[0];
    case EXPRESSION_COMPARE:
        return expression_compare(arena, comparison_negate(expression->comparison), arguments.items[0],
                                  arguments.items[1]);
    case EXPRESSION_AND:
    case EXPRESSION_OR: {
        ExpressionList negations = {0};
        FOR_EACH (argument, arguments) {
            ARRAY_PUSH(arena, &negations, negate(arena, argument));
        }
        ExpressionKind dual = expression->kind == EXPRESSION_AND ? EXPRESSION_OR : EXPRESSION_AND;
        return simplify_connective(arena, connect(arena, dual, negations));
    }
    default:
        return expression_not(arena, expression);
    }
}

const Expression *simplify_negation(Arena *arena, const Expression *negation) {
    return negate(arena, negation->arguments.items[0]);
}

static bool tests_for_null(const Expression *test, const Expression *operand) {
    TRY(test->kind == EXPRESSION_IS_NULL);
    /* An implicit cast gives null only for null. */
    bool is_converted =
        operand->kind == EXPRESSION_CALL && function_is_cast(operand->function) &&
        cast_find(operand->arguments.items[0]->type.id, operand->type.id, CAST_IMPLICIT) != NULL;
    return expression_equal(test->arguments.items[0], operand) ||
           (is_converted && tests_for_null(test, operand->arguments.items[0]));
}

/* Given `a = b` and `a IS NULL AND b IS NULL`, a IS NOT DISTINCT FROM b; otherwise NULL. */
static const Expression *null_safe_equality(Arena *arena, const Expression *equality,
                                            const Expression *tests) {
    TRY(equality->kind == EXPRESSION_COMPARE && equality->comparison == COMPARE_EQUAL);
    TRY(tests->kind == EXPRESSION_AND && tests->arguments.count == 2 && !expression_is_volatile(equality));
    const Expression *left = equality->arguments.items[0];
    const Expression *right = equality->arguments.items[1];
    for (size_t side = 0; side < 2; side++) {
        if (tests_for_null(tests->arguments.items[side], left) &&
            tests_for_null(tests->arguments.items[1 - side], right)) {
            return expression_compare(arena, COMPARE_NOT_DISTINCT, left, right);
        }
    }
    return NULL;
}

static const Expression *simplify_term(Arena *arena, const Expression *term) {
    ExpressionList arguments = term->arguments;
    for (size_t side = 0; term->kind == EXPRESSION_OR && arguments.count == 2 && side < 2; side++) {
        const Expression *equality =
            null_safe_equality(arena, arguments.items[side], arguments.items[1 - side]);
        if (equality != NULL) {
            return equality;
        }
    }
    if (condition_equates_columns(term) && expression_equal(arguments.items[0], arguments.items[1])) {
        return expression_not(arena, expression_is_null(arena, arguments.items[0]));
    }
    return term;
}

ExpressionList simplify_split_conditions(Arena *arena, ExpressionList conditions) {
    ExpressionList terms = {0};
    FOR_EACH (condition, conditions) {
        expression_split_and(arena, condition, &terms);
    }
    ExpressionList kept = {0};
    FOR_EACH (term, terms) {
        if (!expression_is_boolean(term, true)) {
            ARRAY_PUSH(arena, &kept, simplify_term(arena, term));
        }
    }
    return expression_list_without_repeats(arena, kept);
}

const Expression *condition_weaken_to(Arena *arena, const Expression *condition, Bitset columns) {
    if (expression_refers_only_to(condition, columns) && expression_is_harmless(condition)) {
        return condition;
    }
    TRY(condition->kind == EXPRESSION_AND || condition->kind == EXPRESSION_OR);
    ExpressionList parts = {0};
    FOR_EACH (argument, condition->arguments) {
        const Expression *part = condition_weaken_to(arena, argument, columns);
        TRY(part != NULL || condition->kind == EXPRESSION_AND);
        if (part != NULL) {
            ARRAY_PUSH(arena, &parts, part);
        }
    }
    TRY(parts.count > 0);
    return simplify_connective(
        arena, expression_create(arena, condition->kind, condition->type, parts.items, parts.count));
}
