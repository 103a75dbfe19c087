/* Conditions. The source's answer must be ours, or for a filter at least hold all our rows. */
#include "connectors/sql/expression_parts.h"
#include "engine/types/array.h"

enum {
    /* PostgreSQL reads one array much faster than a longer list of constants. */
    SHORT_LIST_VALUES = 16
};

/* What a condition's place asks of it. */
typedef enum Demand {
    DEMAND_SUPERSET,
    DEMAND_TRUTH, /* true just when ours is */
    DEMAND_VALUE, /* and null just when ours is */
} Demand;

/* A comparison or IN, with its negation taken in and a constant on the right. */
typedef struct Test {
    bool is_list;
    Comparison comparison; /* of a list: equal, or for NOT IN not equal */
    SqlValue left;
    ExpressionList constants;
    const char *constants_text; /* from the operator on */
    SqlValue right;             /* if there are no constants */
} Test;

Rule comparison_rule(TypeId type, bool is_ordering) {
    if (type_is_integer(type)) {
        return RULE_INTEGER_COMPARISON;
    }
    if (type_is_string(type)) {
        return is_ordering ? RULE_TEXT_ORDER : RULE_TEXT_EQUALITY;
    }
    if (type == TYPE_REAL || type == TYPE_DOUBLE) {
        return RULE_FLOAT_COMPARISON;
    }
    if (type == TYPE_NUMERIC) {
        return RULE_NUMERIC_COMPARISON;
    }
    return type_info(type)->category == 'D' ? RULE_TIME_COMPARISON : RULE_OTHER_COMPARISON;
}

bool expression_is_test(const Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_COMPARE:
    case EXPRESSION_IN:
    case EXPRESSION_AND:
    case EXPRESSION_OR:
    case EXPRESSION_NOT:
    case EXPRESSION_IS_NULL:
        return true;
    case EXPRESSION_CALL:
        return strcmp(expression->function->name, "~~") == 0 ||
               strcmp(expression->function->name, "!~~") == 0;
    default:
        return false;
    }
}

/* Whether a cast changes no value, in a way that any source also applies when it compares two types. */
static bool is_widening(const Translation *translation, Type from, Type to) {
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
    case TYPE_TIMESTAMPTZ:
        return (from.id == TYPE_DATE || from.id == TYPE_TIMESTAMP) &&
               translation_shares_time_zone(translation);
    default:
        return false;
    }
}

static const Expression *strip_widening(const Translation *translation, const Expression *operand) {
    while (operand->kind == EXPRESSION_CALL && function_is_cast(operand->function) &&
           is_widening(translation, operand->arguments.items[0]->type, operand->type)) {
        operand = operand->arguments.items[0];
    }
    return operand;
}

static bool treats_null_as_value(Comparison comparison) {
    return comparison == COMPARE_DISTINCT || comparison == COMPARE_NOT_DISTINCT;
}

static const char *test_operator(const Translation *translation, const Test *test) {
    return treats_null_as_value(test->comparison) ? translation->dialect->not_distinct
                                                  : comparison_symbol(test->comparison);
}

/* PostgreSQL hashes the array only if its elements have the type of what is looked up. */
static TypeId choose_element_type(const Test *test) {
    TypeId tested = test->left.type.id;
    TypeId given = test->constants.items[0]->type.id;
    if (type_is_string(given)) {
        return given == TYPE_CHARACTER ? given : TYPE_TEXT;
    }
    if (!type_is_integer(given)) {
        return given;
    }
    Bounds bounds = layout_bounds(type_info(tested)->layout);
    FOR_EACH (constant, test->constants) {
        Int128 integer = constant->value.integer;
        if (integer < bounds.minimum || integer > bounds.maximum) {
            return TYPE_BIGINT;
        }
    }
    return tested;
}

static const char *write_array(const Translation *translation, const Test *test) {
    static const Environment utc = {.extra_float_digits = 1};
    Arena *arena = translation->arena;
    Value *elements = NEW_ARRAY(arena, Value, test->constants.count);
    for (size_t index = 0; index < test->constants.count; index++) {
        elements[index] = test->constants.items[index]->value;
    }
    TypeId element = choose_element_type(test);
    ArrayShape shape = array_shape_list(test->constants.count);
    Value array = array_make(element, &shape, elements, arena);
    const char *text = value_format(ARRAY_OF(element), &array, &utc, arena);
    return arena_format(arena, "%s (%s::%s[])", test->comparison == COMPARE_EQUAL ? "= ANY" : "<> ALL",
                        dialect_quote_string(translation->dialect, text, arena), type_info(element)->name);
}

/* The setting array_nulls decides whether NULL in an array is a word. */
static bool suits_array(const Translation *translation, const Test *test) {
    const Dialect *dialect = translation->dialect;
    TRY(dialect->has_postgres_values && test->constants.count > SHORT_LIST_VALUES);
    FOR_EACH (constant, test->constants) {
        TRY(constant->kind == EXPRESSION_CONSTANT && !constant->value.is_null &&
            dialect_has_literal(dialect, constant, translation->arena));
    }
    return true;
}

static MUST_USE bool write_constants(Translation *translation, Test *test) {
    if (suits_array(translation, test)) {
        test->constants_text = write_array(translation, test);
        return true;
    }
    Buffer *output = buffer_create(translation->arena);
    const char *separator = !test->is_list ? " " : test->comparison == COMPARE_EQUAL ? "IN (" : "NOT IN (";
    buffer_append_string(output, test->is_list ? "" : test_operator(translation, test));
    FOR_EACH (constant, test->constants) {
        const char *literal;
        TRY(constant->kind == EXPRESSION_CONSTANT ||
            TRANSLATION_REFUSE(translation, "its list is not known yet"));
        TRY(translation_literal(translation, constant, &literal));
        buffer_append_string(output, separator);
        buffer_append_string(output, literal);
        separator = ", ";
    }
    buffer_append_string(output, test->is_list ? ")" : "");
    test->constants_text = buffer_string(output);
    return true;
}

static MUST_USE bool check_test_rules(Translation *translation, const Expression *condition,
                                      const Test *test) {
    Translator *translator = translation->translator;
    if (test->is_list) {
        TRY(translator_use_rule(translator, RULE_IN_LIST));
        TRY(condition->arguments.count - 1 <= translation->dialect->list_limit ||
            TRANSLATION_REFUSE(translation, "the list is too long for the source"));
    } else if (treats_null_as_value(test->comparison)) {
        TRY(translation->dialect->not_distinct != NULL ||
            TRANSLATION_REFUSE(translation, "the source has no IS DISTINCT FROM"));
        TRY(translator_use_rule(translator, RULE_NOT_DISTINCT));
    }
    TypeId type = condition->arguments.items[0]->type.id;
    bool is_ordering = comparison_mirror(test->comparison) != test->comparison;
    return translator_use_rule(translator, comparison_rule(type, is_ordering));
}

static MUST_USE bool read_test(Translation *translation, const Expression *condition, bool is_negated,
                               Test *test) {
    *test = (Test){.is_list = condition->kind == EXPRESSION_IN};
    test->comparison = test->is_list ? COMPARE_EQUAL : condition->comparison;
    test->comparison = is_negated ? comparison_negate(test->comparison) : test->comparison;
    TRY(check_test_rules(translation, condition, test));

    const Expression *left = strip_widening(translation, condition->arguments.items[0]);
    const Expression *right = strip_widening(translation, condition->arguments.items[1]);
    if (test->is_list) {
        test->constants = (ExpressionList){.items = condition->arguments.items + 1,
                                           .count = condition->arguments.count - 1};
    } else if (right->kind == EXPRESSION_CONSTANT) {
        ARRAY_PUSH(translation->arena, &test->constants, right);
    } else if (left->kind == EXPRESSION_CONSTANT) {
        ARRAY_PUSH(translation->arena, &test->constants, left);
        test->comparison = comparison_mirror(test->comparison);
        left = right;
    }
    TRY(translation_value(translation, left, &test->left));
    return test->constants.count > 0 ? write_constants(translation, test)
                                     : translation_value(translation, right, &test->right);
}

static Fidelity form_fidelity(const ColumnForm *form, Comparison comparison) {
    if (treats_null_as_value(comparison)) {
        return form->equality == FIDELITY_EXACT ? FIDELITY_EXACT : FIDELITY_NONE;
    }
    return comparison == COMPARE_EQUAL ? form->equality : form->order;
}

static bool share_collation(const ColumnForm *left, const ColumnForm *right) {
    TRY(left->collation != NULL && right->collation != NULL);
    return left->collation[0] == '\0' || right->collation[0] == '\0' ||
           strcmp(left->collation, right->collation) == 0;
}

/* What the test gives with its operands as they are, which alone can use an index. */
static Fidelity bare_fidelity(const Test *test) {
    const ColumnForm *form = test->left.form;
    Fidelity fidelity = form_fidelity(form, test->comparison);
    if (test->constants.count == 0) {
        const ColumnForm *other = test->right.form;
        bool are_alike =
            type_is_string(test->left.type.id) ? share_collation(form, other) : form->admits == other->admits;
        return are_alike ? LESSER(fidelity, form_fidelity(other, test->comparison)) : FIDELITY_NONE;
    }
    FOR_EACH (constant, test->constants) {
        if (form->admits != NULL && !constant->value.is_null && !form->admits(&constant->value)) {
            return FIDELITY_NONE;
        }
    }
    return fidelity;
}

static const char *write_test(const Translation *translation, const Test *test, bool is_bare) {
    Arena *arena = translation->arena;
    const char *left = dialect_apply_form(is_bare ? "$" : test->left.form->exact, test->left.text, arena);
    const char *rest = test->constants_text;
    if (rest == NULL) {
        const char *right =
            dialect_apply_form(is_bare ? "$" : test->right.form->exact, test->right.text, arena);
        rest = arena_format(arena, "%s %s", test_operator(translation, test), right);
    }
    return arena_format(arena, test->comparison == COMPARE_DISTINCT ? "NOT (%s %s)" : "%s %s", left, rest);
}

/* Where the bare test gives a superset, it goes beside the exact one so that an index can serve. */
static Fidelity write_comparison(Translation *translation, const Expression *condition, bool is_negated,
                                 Demand demand, SqlCondition *written) {
    Test test;
    if (!read_test(translation, condition, is_negated, &test)) {
        return FIDELITY_NONE;
    }
    Fidelity bare = bare_fidelity(&test);
    const SqlValue *inexact =
        test.left.form->exact == NULL || test.constants.count > 0 ? &test.left : &test.right;
    if (bare != FIDELITY_EXACT && inexact->form->exact != NULL) {
        written->text = write_test(translation, &test, false);
        if (bare == FIDELITY_SUPERSET && demand != DEMAND_VALUE) {
            written->rough = write_test(translation, &test, true);
            written->exact = written->text;
            written->text = arena_format(translation->arena, "(%s AND %s)", written->rough, written->exact);
        }
        return FIDELITY_EXACT;
    }
    if (bare != FIDELITY_EXACT) {
        translation_refuse_form(translation, *inexact);
    }
    written->text = write_test(translation, &test, true);
    return bare;
}

static MUST_USE bool write_null_test(Translation *translation, const Expression *test, bool is_negated,
                                     const char **text) {
    SqlValue value;
    TRY(translator_use_rule(translation->translator, RULE_NULL_TEST));
    TRY(translation_value(translation, strip_widening(translation, test->arguments.items[0]), &value));
    TRY(value.form->nullness != NULL || translation_refuse_form(translation, value));
    *text = arena_format(translation->arena, "%s IS %sNULL",
                         dialect_apply_form(value.form->nullness, value.text, translation->arena),
                         is_negated ? "NOT " : "");
    return true;
}

/* Whether a pattern matches a string just when it matches the string with spaces after it. */
static bool ignores_padding(const StringView *pattern) {
    const char *bytes = string_data(pattern);
    size_t length = pattern->length;
    return length > 0 && bytes[length - 1] == '%' && memchr(bytes, ' ', length) == NULL &&
           memchr(bytes, '_', length) == NULL && memchr(bytes, '\\', length) == NULL;
}

static MUST_USE bool write_like(Translation *translation, const Expression *test, bool is_negated,
                                const char **text) {
    const Dialect *dialect = translation->dialect;
    const Expression *pattern = strip_widening(translation, test->arguments.items[1]);
    TRY(translator_use_rule(translation->translator, RULE_LIKE));
    bool is_known = pattern->kind == EXPRESSION_CONSTANT && !pattern->value.is_null &&
                    type_is_string(pattern->type.id) &&
                    dialect_has_literal(dialect, pattern, translation->arena);
    const char *match =
        is_known ? dialect_pattern(dialect, &pattern->value.string, translation->arena) : NULL;
    TRY(match != NULL || TRANSLATION_REFUSE(translation, "the pattern cannot be written for the source"));

    SqlValue value;
    TRY(translation_value(translation, strip_widening(translation, test->arguments.items[0]), &value));
    bool loses_padding = value.type.id == TYPE_CHARACTER && !dialect->has_postgres_values;
    if (value.form->exact == NULL || (loses_padding && !ignores_padding(&pattern->value.string))) {
        return translation_refuse_form(translation, value);
    }
    /* PostgreSQL matches alike under every deterministic collation, and its indexes have the column's. */
    bool is_bare = dialect->has_postgres_values && value.form->equality == FIDELITY_EXACT;
    bool excludes = is_negated != (test->function->name[0] == '!');
    *text =
        arena_format(translation->arena, "%s %s%s",
                     dialect_apply_form(is_bare ? "$" : value.form->exact, value.text, translation->arena),
                     excludes ? "NOT " : "", match);
    if (!excludes) {
        *text = translation_add_prefix_range(translation, value, &pattern->value.string, *text);
    }
    return true;
}

static MUST_USE bool write_boolean(Translation *translation, const Expression *condition, bool is_negated,
                                   const char **text) {
    SqlValue value;
    TRY(translator_use_rule(translation->translator, RULE_BOOLEAN_VALUE));
    TRY(translation_operand(translation, condition, &value));
    *text = is_negated ? arena_format(translation->arena, "NOT %s", value.text) : value.text;
    return true;
}

static Fidelity write_leaf(Translation *translation, const Expression *condition, bool is_negated,
                           Demand demand, SqlCondition *written) {
    const char **text = &written->text;
    bool is_written = true;
    if (condition->kind == EXPRESSION_COMPARE || condition->kind == EXPRESSION_IN) {
        return write_comparison(translation, condition, is_negated, demand, written);
    }
    if (condition->kind == EXPRESSION_IS_NULL) {
        is_written = write_null_test(translation, condition, is_negated, text);
    } else if (expression_is_test(condition)) {
        is_written = write_like(translation, condition, is_negated, text);
    } else if (condition->kind == EXPRESSION_CONSTANT &&
               (!condition->value.is_null || demand != DEMAND_VALUE)) {
        *text =
            !condition->value.is_null && (condition->value.integer != 0) != is_negated ? "1 = 1" : "1 = 0";
    } else if (condition->kind == EXPRESSION_COLUMN &&
               !dialect_has_rule(translation->dialect, RULE_BOOLEAN_VALUE)) {
        const Expression *wanted = expression_boolean(translation->arena, !is_negated);
        const Expression *test = expression_compare(translation->arena, COMPARE_EQUAL, condition, wanted);
        return write_comparison(translation, test, false, demand, written);
    } else {
        is_written = write_boolean(translation, condition, is_negated, text);
    }
    return is_written ? FIDELITY_EXACT : FIDELITY_NONE;
}

/* The source passes the rows on which the test might fail, so that the recheck meets any error. */
static const char *write_guarded(const Translation *translation, StringList hazards, const char *test) {
    Buffer *output = buffer_create(translation->arena);
    buffer_append_string(output, "CASE");
    FOR_EACH (hazard, hazards) {
        buffer_append_format(output, " WHEN %s THEN 1", hazard);
    }
    buffer_append_format(output, " WHEN %s THEN 1 END = 1", test);
    return buffer_string(output);
}

static SqlCondition refused(const Translation *translation) {
    return (SqlCondition){.verdict = {.reason = translation->translator->reason}};
}

static SqlCondition judge_leaf(Translation *translation, const Expression *condition, bool is_negated,
                               Demand demand) {
    StringList hazards = {0};
    StringList *outer_hazards = translation->hazards;
    if (demand == DEMAND_SUPERSET && dialect_has_rule(translation->dialect, RULE_CASE)) {
        translation->hazards = &hazards;
    }
    SqlCondition written = {0};
    Fidelity fidelity = write_leaf(translation, condition, is_negated, demand, &written);
    translation->hazards = outer_hazards;
    if (fidelity == FIDELITY_NONE && demand == DEMAND_SUPERSET) {
        const char *reason = translation->translator->reason;
        written.text = translation_loosen(translation, condition, is_negated);
        translation->translator->reason = reason;
        fidelity = written.text != NULL ? FIDELITY_SUPERSET : FIDELITY_NONE;
        hazards.count = 0;
    }
    if (fidelity == FIDELITY_NONE || (fidelity == FIDELITY_SUPERSET && demand != DEMAND_SUPERSET)) {
        return refused(translation);
    }
    if (hazards.count > 0 && translator_use_rule(translation->translator, RULE_CASE)) {
        written = (SqlCondition){.text = write_guarded(translation, hazards, written.text)};
        fidelity = FIDELITY_SUPERSET;
        translation_note_reason(translation, "it can fail, so the source passes the rows on which it might");
    }
    written.verdict =
        (Verdict){.fidelity = fidelity,
                  .sent = is_negated ? expression_not(translation->arena, condition) : condition,
                  .reason = fidelity == FIDELITY_EXACT ? NULL : translation->translator->reason};
    return written;
}

static SqlCondition judge_condition(Translation *translation, const Expression *condition, bool is_negated,
                                    Demand demand);

/* Dropping a term of AND keeps more rows, which a recheck removes; dropping one of OR would lose some. No
 * term after one that may fail in the recheck can go, since it could remove the row on which that does. */
static SqlCondition judge_terms(Translation *translation, const Expression *condition, bool is_negated,
                                Demand demand) {
    Arena *arena = translation->arena;
    bool is_and = (condition->kind == EXPRESSION_AND) != is_negated;
    Buffer *output = buffer_create(arena);
    ExpressionList sent = {0};
    const char *reason = NULL;
    FOR_EACH (term, condition->arguments) {
        SqlCondition part = judge_condition(translation, term, is_negated, demand);
        if (part.verdict.fidelity != FIDELITY_NONE) {
            buffer_append_string(output, sent.count == 0 ? "(" : is_and ? " AND " : " OR ");
            buffer_append_string(output, part.text);
            ARRAY_PUSH(arena, &sent, part.verdict.sent);
        } else if (!is_and || demand != DEMAND_SUPERSET) {
            return part;
        }
        reason = reason != NULL ? reason : part.verdict.reason;
        if (is_and && part.verdict.fidelity != FIDELITY_EXACT && expression_can_fail(term)) {
            break;
        }
    }
    if (sent.count == 0) {
        return (SqlCondition){.verdict = {.reason = reason}};
    }
    buffer_append_string(output, sent.count > 1 ? ")" : "");
    return (SqlCondition){
        .text = buffer_string(output) + (sent.count == 1),
        .verdict = {.fidelity = reason == NULL ? FIDELITY_EXACT : FIDELITY_SUPERSET,
                    .sent = is_and ? expression_and(arena, sent) : expression_or(arena, sent),
                    .reason = reason}};
}

/* NOT moves inward first: above a superset it would make a subset. */
static SqlCondition judge_condition(Translation *translation, const Expression *condition, bool is_negated,
                                    Demand demand) {
    for (; condition->kind == EXPRESSION_NOT; condition = condition->arguments.items[0]) {
        is_negated = !is_negated;
    }
    if (!translation_descend(translation)) {
        return refused(translation);
    }
    SqlCondition result;
    if (condition->kind == EXPRESSION_AND || condition->kind == EXPRESSION_OR) {
        /* The source may evaluate the terms in any order. */
        bool allows_failure = translation->allows_failure;
        translation->allows_failure = false;
        result = judge_terms(translation, condition, is_negated, demand);
        translation->allows_failure = allows_failure;
    } else {
        result = judge_leaf(translation, condition, is_negated, demand);
    }
    translation->depth--;
    return result;
}

bool translation_test(Translation *translation, const Expression *condition, bool keeps_nulls,
                      const char **text) {
    *text = judge_condition(translation, condition, false, keeps_nulls ? DEMAND_VALUE : DEMAND_TRUTH).text;
    return *text != NULL;
}

SqlCondition translate_condition(Translator *translator, const Expression *condition) {
    Translation translation = translation_begin(translator);
    translation.allows_failure = false;
    return judge_condition(&translation, condition, false, DEMAND_SUPERSET);
}
