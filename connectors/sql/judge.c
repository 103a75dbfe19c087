/* Decides what a source can be trusted with. The source's answer must be ours, or for a filter at
 * least hold all our rows. Nothing that can fail is sent, so a source never raises an error on a row
 * that we would not have reached. */
#include "connectors/sql/remote.h"

enum {
    /* Sources limit the depth of an expression, and SQLite counts each AND and OR as a level. */
    CONDITION_MAXIMUM_TERMS = 200,
    CONDITION_MAXIMUM_DEPTH = 16,
};

typedef struct Judge {
    Arena *arena;
    const Plan *fragment;
    const Dialect *dialect;
    size_t term_count;
} Judge;

static Verdict refuse(const char *reason) {
    return (Verdict){.fidelity = FIDELITY_NONE, .reason = reason};
}

static Verdict accept(const Judge *judge, const Expression *test, bool is_negated) {
    return (Verdict){.fidelity = FIDELITY_EXACT,
                     .sent = is_negated ? expression_not(judge->arena, test) : test};
}

static const char *describe_difference(const Judge *judge, RemoteColumn column) {
    return arena_format(judge->arena, "the source compares \"%s\" by other rules", column.column->name);
}

/* Whether a cast changes no value, in a way that any source also applies when it compares two types. */
static bool is_widening(Type from, Type to) {
    if (to.modifier != NO_MODIFIER) {
        return false;
    }
    switch (to.id) {
    case TYPE_INTEGER:
        return from.id == TYPE_SMALLINT;
    case TYPE_BIGINT:
        return type_is_integer(from.id);
    case TYPE_NUMERIC:
        return type_is_integer(from.id) || from.id == TYPE_NUMERIC;
    case TYPE_DOUBLE:
        return from.id == TYPE_REAL;
    case TYPE_TEXT:
    case TYPE_VARCHAR:
        return from.id == TYPE_TEXT || from.id == TYPE_VARCHAR || from.id == TYPE_NAME;
    case TYPE_CHARACTER:
        return from.id == TYPE_CHARACTER;
    case TYPE_TIMESTAMP:
        return from.id == TYPE_DATE;
    default:
        return false;
    }
}

static const Expression *strip_widening(const Expression *operand) {
    while (operand->kind == EXPRESSION_CALL && function_is_cast(operand->function) &&
           is_widening(operand->arguments.items[0]->type, operand->type)) {
        operand = operand->arguments.items[0];
    }
    return operand;
}

/* A copy of a test whose operands are bare columns and constants, with a column first. */
static Verdict simplify_operands(const Judge *judge, const Expression *test, RemoteColumn *column) {
    Expression *simple = NEW(judge->arena, Expression);
    *simple = *test;
    simple->arguments = (ExpressionList){0};
    FOR_EACH (argument, test->arguments) {
        const Expression *operand = strip_widening(argument);
        if (operand->kind == EXPRESSION_CONSTANT) {
            if (!dialect_has_literal(judge->dialect, operand, judge->arena)) {
                return refuse(arena_format(judge->arena, "the source may read this %s constant differently",
                                           type_info(operand->type.id)->sql_name));
            }
        } else if (operand->kind != EXPRESSION_COLUMN) {
            return refuse("only tests of columns and constants are sent");
        }
        ARRAY_PUSH(judge->arena, &simple->arguments, operand);
    }
    const Expression **operands = simple->arguments.items;
    assert(operands != NULL);
    if (simple->kind == EXPRESSION_COMPARE && operands[0]->kind == EXPRESSION_CONSTANT) {
        const Expression *constant = operands[0];
        operands[0] = operands[1];
        operands[1] = constant;
        simple->comparison = comparison_mirror(simple->comparison);
    }
    if (operands[0]->kind != EXPRESSION_COLUMN ||
        !fragment_find_column(judge->fragment, operands[0]->column, column)) {
        return refuse("it does not test a column of the source");
    }
    return accept(judge, simple, false);
}

static bool has_exact_operands(const Judge *judge, const Expression *test) {
    FOR_EACH (operand, test->arguments) {
        RemoteColumn column;
        if (operand->kind == EXPRESSION_COLUMN &&
            (!fragment_find_column(judge->fragment, operand->column, &column) ||
             column.form->exact == NULL)) {
            return false;
        }
    }
    return true;
}

static Verdict judge_comparison(const Judge *judge, const Expression *test, RemoteColumn column,
                                bool is_negated) {
    if (test->kind == EXPRESSION_IN && test->arguments.count - 1 > judge->dialect->list_limit) {
        return refuse("the list is too long for the source");
    }
    if (test->kind == EXPRESSION_COMPARE && judge->dialect->not_distinct == NULL &&
        (test->comparison == COMPARE_DISTINCT || test->comparison == COMPARE_NOT_DISTINCT)) {
        return refuse("the source has no IS DISTINCT FROM");
    }
    Verdict verdict = accept(judge, test, is_negated);
    if (!has_exact_operands(judge, test)) {
        verdict.fidelity = remote_column_fidelity(column, test, is_negated);
        verdict.reason = verdict.fidelity == FIDELITY_EXACT ? NULL : describe_difference(judge, column);
    }
    return verdict;
}

/* Whether a pattern matches a string just when it matches the string with spaces after it. */
static bool ignores_padding(const StringView *pattern) {
    const char *bytes = string_data(pattern);
    size_t length = pattern->length;
    return length > 0 && bytes[length - 1] == '%' && memchr(bytes, ' ', length) == NULL &&
           memchr(bytes, '_', length) == NULL && memchr(bytes, '\\', length) == NULL;
}

static Verdict judge_like(const Judge *judge, const Expression *test, RemoteColumn column, bool is_negated) {
    const Expression *pattern = test->arguments.items[1];
    if (pattern->kind != EXPRESSION_CONSTANT || pattern->value.is_null ||
        type_info(pattern->type.id)->category != 'S' ||
        dialect_pattern(judge->dialect, &pattern->value.string, judge->arena) == NULL) {
        return refuse("the pattern cannot be written for the source");
    }
    bool loses_padding = column.column->type.id == TYPE_CHARACTER && !judge->dialect->has_postgres_values;
    if (column.form->exact == NULL || (loses_padding && !ignores_padding(&pattern->value.string))) {
        return refuse(describe_difference(judge, column));
    }
    return accept(judge, test, is_negated != (test->function->name[0] == '!'));
}

static Verdict judge_test(const Judge *judge, const Expression *test, bool is_negated) {
    if (test->kind == EXPRESSION_COMPARE && is_negated) {
        test = expression_compare(judge->arena, comparison_negate(test->comparison), test->arguments.items[0],
                                  test->arguments.items[1]);
        is_negated = false;
    }
    RemoteColumn column;
    Verdict simple = simplify_operands(judge, test, &column);
    if (simple.fidelity == FIDELITY_NONE) {
        return simple;
    }
    switch (test->kind) {
    case EXPRESSION_IS_NULL:
        return column.form->nullness != NULL ? accept(judge, simple.sent, is_negated)
                                             : refuse(describe_difference(judge, column));
    case EXPRESSION_CALL:
        return judge_like(judge, simple.sent, column, is_negated);
    default:
        return judge_comparison(judge, simple.sent, column, is_negated);
    }
}

static Verdict judge_condition(Judge *judge, const Expression *condition, bool is_negated, int depth);

/* Dropping a term of AND keeps more rows, which a recheck removes; dropping one of OR would lose some. */
static Verdict judge_terms(Judge *judge, const Expression *condition, bool is_negated, int depth) {
    bool is_and = (condition->kind == EXPRESSION_AND) != is_negated;
    ExpressionList sent = {0};
    const char *reason = NULL;
    FOR_EACH (term, condition->arguments) {
        Verdict verdict = judge_condition(judge, term, is_negated, depth + 1);
        if (verdict.fidelity != FIDELITY_NONE) {
            ARRAY_PUSH(judge->arena, &sent, verdict.sent);
        } else if (!is_and) {
            return verdict;
        }
        reason = reason != NULL ? reason : verdict.reason;
    }
    if (sent.count == 0) {
        return refuse(reason);
    }
    return (Verdict){.fidelity = reason == NULL ? FIDELITY_EXACT : FIDELITY_SUPERSET,
                     .sent = is_and ? expression_and(judge->arena, sent) : expression_or(judge->arena, sent),
                     .reason = reason};
}

/* NOT moves inward first: above a superset it would make a subset. */
static Verdict judge_condition(Judge *judge, const Expression *condition, bool is_negated, int depth) {
    if (++judge->term_count > CONDITION_MAXIMUM_TERMS || depth > CONDITION_MAXIMUM_DEPTH) {
        return refuse("the condition is too large to send");
    }
    switch (condition->kind) {
    case EXPRESSION_NOT:
        return judge_condition(judge, condition->arguments.items[0], !is_negated, depth);
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        return judge_terms(judge, condition, is_negated, depth);
    case EXPRESSION_COLUMN: {
        const Expression *wanted = expression_boolean(judge->arena, !is_negated);
        return judge_test(judge, expression_compare(judge->arena, COMPARE_EQUAL, condition, wanted), false);
    }
    case EXPRESSION_COMPARE:
    case EXPRESSION_IN:
    case EXPRESSION_IS_NULL:
        return judge_test(judge, condition, is_negated);
    case EXPRESSION_CALL:
        if (strcmp(condition->function->name, "~~") == 0 || strcmp(condition->function->name, "!~~") == 0) {
            return judge_test(judge, condition, is_negated);
        }
        return refuse(arena_format(judge->arena, "\"%s\" is not sent to sources", condition->function->name));
    default:
        return refuse("only tests of columns and constants are sent");
    }
}

Verdict fragment_judge_condition(const Plan *fragment, const Expression *condition, Arena *arena) {
    Judge judge = {
        .arena = arena, .fragment = fragment, .dialect = fragment_first_table(fragment)->definition->dialect};
    return judge_condition(&judge, condition, false, 0);
}
