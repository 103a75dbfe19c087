/* Values: columns, constants, CASE and COALESCE, and the forms in which they are keys and are fetched. */
#include <stdarg.h>
#include <stdio.h>

#include "base/time_zone.h"
#include "base/utf8.h"
#include "connectors/sql/expression_parts.h"
#include "engine/types/numeric.h"

enum {
    /* Sources limit the depth of an expression, and SQLite counts each AND and OR as a level. */
    EXPRESSION_MAXIMUM_TERMS = 400,
    EXPRESSION_MAXIMUM_DEPTH = 16,
    /* A form may repeat its subject, so nested ones could grow without end. */
    VALUE_MAXIMUM_BYTES = 100000,
    REASON_MAXIMUM_BYTES = 256,
};

bool translator_use_rule(Translator *translator, Rule rule) {
    if (!dialect_has_rule(translator->dialect, rule)) {
        translator->reason =
            arena_format(translator->arena, "the rule %s is off for this source", rule_name(rule));
        return false;
    }
    translator->used_rules |= RULE_BIT(rule);
    return true;
}

Translation translation_begin(Translator *translator) {
    return (Translation){.translator = translator,
                         .arena = translator->arena,
                         .dialect = translator->dialect,
                         .allows_failure = translator->allows_failure};
}

void translation_note_reason(Translation *translation, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char reason[REASON_MAXIMUM_BYTES];
    size_t length = (size_t)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    translation->translator->reason =
        arena_copy_text(translation->arena, reason, utf8_clip(reason, length, sizeof reason - 2));
}

bool translation_refuse_form(Translation *translation, SqlValue value) {
    if (value.name == NULL) {
        return TRANSLATION_REFUSE(translation, "the source compares values of type %s by other rules",
                                  type_info(value.type.id)->sql_name);
    }
    return TRANSLATION_REFUSE(translation, "the source compares \"%s\" by other rules", value.name);
}

static MUST_USE bool reach_depth(Translation *translation, int depth) {
    translation->deepest = GREATER(translation->deepest, depth);
    return depth <= EXPRESSION_MAXIMUM_DEPTH ||
           TRANSLATION_REFUSE(translation, "the expression is nested too deeply to send");
}

bool translation_descend(Translation *translation) {
    TRY(++translation->term_count <= EXPRESSION_MAXIMUM_TERMS ||
        TRANSLATION_REFUSE(translation, "the expression is too large to send"));
    TRY(reach_depth(translation, translation->depth + 1));
    translation->depth++;
    return true;
}

bool translation_shares_time_zone(const Translation *translation) {
    const Environment *environment = translation->translator->environment;
    if (environment == NULL || !translation->dialect->is_in_utc) {
        return false;
    }
    const TimeZone *zone = environment->time_zone;
    return zone == NULL || (time_zone_is_fixed(zone) && time_zone_offset_at(zone, 0) == 0);
}

int sql_value_size(SqlValue value) {
    int size = value.size > 0 || value.form == NULL ? value.size : value.form->size;
    if (size > 0) {
        return LESSER(size, UNBOUNDED_SIZE);
    }
    int declared = type_declared_size(value.type);
    switch (value.type.id) {
    case TYPE_SMALLINT:
        return sizeof "32767" - 1;
    case TYPE_INTEGER:
        return sizeof "2147483647" - 1;
    case TYPE_BIGINT:
        return sizeof "9223372036854775807" - 1;
    case TYPE_NUMERIC:
        return declared > 0 ? GREATER(declared - numeric_modifier_scale(value.type.modifier), 1)
                            : UNBOUNDED_SIZE;
    default:
        return declared > 0 ? LESSER(declared, UNBOUNDED_SIZE) : UNBOUNDED_SIZE;
    }
}

/* Only PostgreSQL has a character type without a length, whose values each keep their own padding. */
bool translation_compute(Translation *translation, Type type, SqlValue *value) {
    const Dialect *dialect = translation->dialect;
    value->type = type;
    value->form = dialect->computed[type.id];
    bool loses_padding =
        type.id == TYPE_CHARACTER && type.modifier == NO_MODIFIER && !dialect->has_postgres_values;
    if (value->form == NULL || loses_padding) {
        return TRANSLATION_REFUSE(translation, "the source does not compute values of type %s as we do",
                                  type_info(type.id)->sql_name);
    }
    return strlen(value->text) <= VALUE_MAXIMUM_BYTES ||
           TRANSLATION_REFUSE(translation, "the expression is too large to send");
}

bool translation_literal(Translation *translation, const Expression *constant, const char **text) {
    if (!dialect_has_literal(translation->dialect, constant, translation->arena)) {
        return TRANSLATION_REFUSE(translation, "the source may read this %s constant differently",
                                  type_info(constant->type.id)->sql_name);
    }
    *text = dialect_literal(translation->dialect, constant, translation->arena);
    return true;
}

static int measure_constant(const Expression *constant, Arena *arena) {
    static const Environment plain = {0};
    TypeId type = constant->type.id;
    if (constant->value.is_null) {
        return 1;
    }
    if (type_is_string(type)) {
        return (int)LESSER(constant->value.string.length + 1, UNBOUNDED_SIZE);
    }
    if (!type_is_integer(type) && type != TYPE_NUMERIC) {
        return 0;
    }
    const char *text = value_format(type, &constant->value, &plain, arena);
    return (int)strspn(text + (text[0] == '-'), "0123456789");
}

/* Whether PostgreSQL gives the constant's literal its type, with no column beside it to take one from. */
static bool literal_has_type(const Expression *constant) {
    TypeId type = constant->type.id;
    return !constant->value.is_null && constant->type.modifier == NO_MODIFIER && !type_is_string(type) &&
           type != TYPE_SMALLINT && type != TYPE_BIGINT;
}

static bool is_negative_zero(const Expression *constant) {
    bool is_float = constant->type.id == TYPE_REAL || constant->type.id == TYPE_DOUBLE;
    return is_float && constant->value.real == 0 && signbit(constant->value.real);
}

static bool refuse_bare_null(Translation *translation) {
    return TRANSLATION_REFUSE(translation, "the source would give a null no type");
}

static MUST_USE bool write_constant(Translation *translation, const Expression *constant, SqlValue *value) {
    const Dialect *dialect = translation->dialect;
    Arena *arena = translation->arena;
    const char *text;
    TRY(constant->type.id != TYPE_BOOLEAN ||
        translator_use_rule(translation->translator, RULE_BOOLEAN_VALUE));
    TRY(dialect->has_postgres_values || !constant->value.is_null || refuse_bare_null(translation));
    TRY(dialect->has_postgres_values || !is_negative_zero(constant) ||
        TRANSLATION_REFUSE(translation, "the source has no negative zero"));
    TRY(translation_literal(translation, constant, &text));
    if (dialect->has_postgres_values && !literal_has_type(constant)) {
        text = dialect_write_cast(text, constant->type, arena);
    } else if (constant->type.id == TYPE_NUMERIC && text[strspn(text, "-0123456789")] == '\0') {
        /* Without the point it would be an integer, and could overflow. */
        text = arena_format(arena, "%s.", text);
    }
    value->text = text[0] == '-' ? arena_format(arena, "(%s)", text) : text;
    value->size = measure_constant(constant, arena);
    return translation_compute(translation, constant->type, value);
}

static MUST_USE bool write_column(Translation *translation, ColumnId column, SqlValue *value) {
    Translator *translator = translation->translator;
    TRY(translator->find_column(translator->context, column, value) ||
        TRANSLATION_REFUSE(translation, "it needs a column that the source does not have"));
    if (value->can_fail && (!translation->allows_failure || translation->is_conditional)) {
        return TRANSLATION_REFUSE(translation, "it needs a value that can fail, which the source might "
                                               "compute for other rows");
    }
    translation->can_fail |= value->can_fail;
    translation->variable_count += !value->is_constant;
    return reach_depth(translation, translation->depth + value->depth);
}

static bool is_null_constant(const Expression *expression) {
    return expression->kind == EXPRESSION_CONSTANT && expression->value.is_null;
}

/* One of the results of CASE or COALESCE. Other sources give all of a numeric's values one scale. */
static MUST_USE bool append_choice(Translation *translation, const Expression *choice, Type type,
                                   Buffer *output, SqlValue *value) {
    bool is_postgres = translation->dialect->has_postgres_values;
    if (is_null_constant(choice) && !is_postgres) {
        buffer_append_string(output, "NULL");
        return true;
    }
    if (type.id == TYPE_NUMERIC && !is_postgres &&
        (type.scale == UNKNOWN_SCALE || choice->type.scale != type.scale)) {
        return TRANSLATION_REFUSE(translation, "the source would give all the results one scale");
    }
    SqlValue operand;
    TRY(translation_operand(translation, choice, &operand));
    buffer_append_string(output, operand.text);
    value->size = GREATER(value->size, sql_value_size(operand));
    return true;
}

static MUST_USE bool append_case(Translation *translation, const Expression *choice, Buffer *output,
                                 SqlValue *value) {
    const Expression *const *arguments = choice->arguments.items;
    size_t last = choice->arguments.count - 1;
    buffer_append_string(output, "CASE");
    for (size_t index = 0; index < last; index += 2) {
        const char *test;
        TRY(translation_test(translation, arguments[index], false, &test));
        translation->is_conditional = true;
        buffer_append_format(output, " WHEN %s THEN ", test);
        TRY(append_choice(translation, arguments[index + 1], choice->type, output, value));
    }
    if (!is_null_constant(arguments[last])) {
        buffer_append_string(output, " ELSE ");
        TRY(append_choice(translation, arguments[last], choice->type, output, value));
    }
    buffer_append_string(output, " END");
    return true;
}

static MUST_USE bool append_coalesce(Translation *translation, const Expression *choice, Buffer *output,
                                     SqlValue *value) {
    const char *separator = "COALESCE(";
    FOR_EACH (argument, choice->arguments) {
        buffer_append_string(output, separator);
        TRY(append_choice(translation, argument, choice->type, output, value));
        translation->is_conditional = true;
        separator = ", ";
    }
    /* SQLite wants two. */
    buffer_append_string(output, choice->arguments.count == 1 ? ", NULL)" : ")");
    return true;
}

static MUST_USE bool write_choice(Translation *translation, const Expression *choice, SqlValue *value) {
    TRY(translator_use_rule(translation->translator, RULE_CASE));
    Buffer *output = buffer_create(translation->arena);
    bool was_conditional = translation->is_conditional;
    bool is_written = choice->kind == EXPRESSION_CASE ? append_case(translation, choice, output, value)
                                                      : append_coalesce(translation, choice, output, value);
    translation->is_conditional = was_conditional;
    TRY(is_written && (value->size > 0 || refuse_bare_null(translation)));
    value->text = buffer_string(output);
    if (translation->dialect->has_postgres_values && choice->type.modifier != NO_MODIFIER) {
        value->text = dialect_write_cast(value->text, choice->type, translation->arena);
    }
    return translation_compute(translation, choice->type, value);
}

static MUST_USE bool write_test_as_value(Translation *translation, const Expression *test, SqlValue *value) {
    TRY(translator_use_rule(translation->translator, RULE_BOOLEAN_VALUE));
    const char *text;
    TRY(translation_test(translation, test, true, &text));
    value->text = arena_format(translation->arena, "(%s)", text);
    return translation_compute(translation, test->type, value);
}

static MUST_USE bool write_computed(Translation *translation, const Expression *expression, SqlValue *value) {
    if (expression_is_test(expression)) {
        return write_test_as_value(translation, expression, value);
    }
    switch (expression->kind) {
    case EXPRESSION_CALL:
        return translation_call(translation, expression, value);
    case EXPRESSION_CASE:
    case EXPRESSION_COALESCE:
        return write_choice(translation, expression, value);
    default:
        return TRANSLATION_REFUSE(translation, "its value is not known yet");
    }
}

bool translation_value(Translation *translation, const Expression *expression, SqlValue *value) {
    *value = (SqlValue){.is_constant = true};
    if (expression->kind == EXPRESSION_COLUMN) {
        return write_column(translation, expression->column, value);
    }
    if (expression->kind == EXPRESSION_CONSTANT) {
        return write_constant(translation, expression, value);
    }
    size_t variable_count = translation->variable_count;
    TRY(translation_descend(translation));
    bool is_written = write_computed(translation, expression, value);
    translation->depth--;
    value->is_constant = translation->variable_count == variable_count;
    return is_written;
}

static MUST_USE bool make_operand(Translation *translation, SqlValue *value) {
    const char *form = value->form->operand != NULL ? value->form->operand : value->form->exact;
    TRY(form != NULL || translation_refuse_form(translation, *value));
    value->text = dialect_apply_form(form, value->text, translation->arena);
    return true;
}

/* A literal has no collation of its own, and takes that of the operands beside it. */
bool translation_operand(Translation *translation, const Expression *expression, SqlValue *value) {
    TRY(translation_value(translation, expression, value));
    return expression->kind == EXPRESSION_CONSTANT || make_operand(translation, value);
}

bool translate_value(Translator *translator, const Expression *expression, SqlValue *value) {
    if (expression->kind == EXPRESSION_COLUMN &&
        translator->find_column(translator->context, expression->column, value)) {
        return true;
    }
    Translation translation = translation_begin(translator);
    TRY(translation_value(&translation, expression, value));
    value->can_fail = translation.can_fail;
    value->depth = translation.deepest;
    return true;
}

bool translate_key(Translator *translator, SqlValue value, KeyUse use, SqlValue *key) {
    Translation translation = translation_begin(translator);
    TRY(translator_use_rule(translator, comparison_rule(value.type.id, use == KEY_USE_SORT)));
    *key = value;
    key->size = sql_value_size(value);
    if ((use == KEY_USE_SORT ? value.form->order : value.form->equality) == FIDELITY_EXACT &&
        value.form->admits == NULL) {
        return true;
    }
    TRY(value.form->exact != NULL || translation_refuse_form(&translation, value));
    key->text = dialect_apply_form(value.form->exact, value.text, translator->arena);
    return translation_compute(&translation, value.type, key);
}

bool translate_to_computed(Translator *translator, SqlValue value, SqlValue *computed) {
    Translation translation = translation_begin(translator);
    *computed = value;
    computed->size = sql_value_size(value);
    TRY(make_operand(&translation, computed));
    return translation_compute(&translation, value.type, computed);
}

const char *sql_value_fetched(SqlValue value, Arena *arena) {
    return value.form->fetched != NULL ? dialect_apply_form(value.form->fetched, value.text, arena)
                                       : value.text;
}
