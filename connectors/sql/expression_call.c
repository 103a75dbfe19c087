/* Calls of functions, operators and casts, by the rows of a dialect's table. */
#include "base/ascii.h"
#include "base/words.h"
#include "connectors/sql/expression_parts.h"

static const char type_letters[TYPE_COUNT] = {
    [TYPE_BOOLEAN] = 'b', [TYPE_SMALLINT] = 'i',  [TYPE_INTEGER] = 'i',     [TYPE_BIGINT] = 'i',
    [TYPE_REAL] = 'f',    [TYPE_DOUBLE] = 'f',    [TYPE_NUMERIC] = 'n',     [TYPE_TEXT] = 's',
    [TYPE_VARCHAR] = 's', [TYPE_CHARACTER] = 'c', [TYPE_BYTEA] = 'y',       [TYPE_DATE] = 'd',
    [TYPE_TIME] = 'h',    [TYPE_TIMESTAMP] = 't', [TYPE_TIMESTAMPTZ] = 'z', [TYPE_INTERVAL] = 'v',
    [TYPE_UUID] = 'u',    [TYPE_JSONB] = 'j',
};

static bool has_letter(Type type, char letter) {
    return letter == '*' || type_letters[type.id] == letter;
}

/* `letters` is one of a row's alternatives, and ends at a space. */
static bool matches_letters(const char *letters, ExpressionList arguments, Type result) {
    size_t count = strcspn(letters, "+> ");
    bool repeats = letters[count] == '+';
    TRY(repeats ? arguments.count >= count : arguments.count == count);
    for (size_t index = 0; index < arguments.count; index++) {
        TRY(has_letter(arguments.items[index]->type, letters[LESSER(index, count - 1)]));
    }
    return letters[count] != '>' || has_letter(result, letters[count + 1]);
}

static bool matches_types(const FunctionForm *form, ExpressionList arguments, Type result) {
    for (const char *letters = form->arguments; !matches_letters(letters, arguments, result); letters++) {
        TRY(letters = strchr(letters, ' '));
    }
    return true;
}

const char *call_unit(ExpressionList arguments, Arena *arena) {
    const Expression *first = arguments.items[0];
    if (first->kind != EXPRESSION_CONSTANT || first->value.is_null) {
        return "";
    }
    const StringView *unit = &first->value.string;
    return ascii_lower_copy(arena_copy_text(arena, string_data(unit), unit->length), arena);
}

const FunctionForm *translation_find_form(Translation *translation, const FunctionForm *table,
                                          const char *name, const Expression *call,
                                          ExpressionList arguments) {
    for (const FunctionForm *form = table; form != NULL && form->names != NULL; form++) {
        if (words_contain(form->names, name) && matches_types(form, arguments, call->type) &&
            (form->units == NULL || words_contain(form->units, call_unit(arguments, translation->arena))) &&
            (!form->varies_by_release || translation->dialect->is_our_release) &&
            (form->admits == NULL || form->admits(call))) {
            return translator_use_rule(translation->translator, form->rule) ? form : NULL;
        }
    }
    if (strcmp(name, "cast") == 0) {
        translation_note_reason(translation, "the source may cast %s to %s differently",
                                type_info(arguments.items[0]->type.id)->sql_name,
                                type_format(call->type, translation->arena));
    } else {
        translation_note_reason(translation, "the source may compute \"%s\" differently", name);
    }
    return NULL;
}

const char *function_form_write(const FunctionForm *form, const char *name, Type result,
                                ExpressionList arguments, const SqlValue *operands, Arena *arena) {
    Buffer *output = buffer_create(arena);
    for (const char *at = form->form; *at != '\0'; at++) {
        if (*at != '$') {
            buffer_append_byte(output, *at);
        } else if (*++at == '*') {
            for (size_t index = 0; index < arguments.count; index++) {
                buffer_append_format(output, "%s%s", index > 0 ? ", " : "", operands[index].text);
            }
        } else {
            buffer_append_string(output, *at == '0'   ? name
                                         : *at == 'T' ? dialect_type_name(result, arena)
                                         : *at == 'U' ? call_unit(arguments, arena)
                                                      : operands[*at - '1'].text);
        }
    }
    return buffer_string(output);
}

/* Tables list no call that reads any other setting than the time zone. */
static MUST_USE bool check_time_zone(Translation *translation, const Expression *call) {
    bool is_zoned = call->type.id == TYPE_TIMESTAMPTZ;
    FOR_EACH (argument, call->arguments) {
        is_zoned |= argument->type.id == TYPE_TIMESTAMPTZ;
    }
    return call->function->volatility == VOLATILITY_IMMUTABLE || !is_zoned ||
           translation_shares_time_zone(translation) ||
           TRANSLATION_REFUSE(translation, "\"%s\" depends on the session's time zone", call->function->name);
}

/* PostgreSQL computes a call on constants while it plans, whether or not any row needs it. */
static MUST_USE bool accept_failure(Translation *translation, const Expression *call, bool is_constant) {
    const Function *function = call->function;
    if (!translation->dialect->has_postgres_values) {
        return TRANSLATION_REFUSE(translation, "\"%s\" may fail or overflow differently at the source",
                                  function->name);
    }
    bool is_special_cast = function_is_cast(function) &&
                           function != cast_find(function->arguments[0], function->result, CAST_EXPLICIT);
    if (!translation->allows_failure || is_constant || is_special_cast) {
        return TRANSLATION_REFUSE(
            translation, "\"%s\" can fail, and the source might compute it for other rows", function->name);
    }
    translation->can_fail = true;
    return true;
}

/* The unit of a time is a mere word, which also goes to a source that computes no text. */
static MUST_USE bool write_argument(Translation *translation, const Expression *call, size_t index,
                                    SqlValue *operand) {
    const Expression *argument = call->arguments.items[index];
    if (index == 0 && argument->kind == EXPRESSION_CONSTANT && !argument->value.is_null &&
        words_contain("extract date_part date_trunc", call->function->name)) {
        *operand = (SqlValue){.type = argument->type, .is_constant = true};
        return translation_literal(translation, argument, &operand->text);
    }
    return translation_operand(translation, argument, operand);
}

bool translation_call(Translation *translation, const Expression *call, SqlValue *value) {
    const char *name = call->function->name;
    ExpressionList arguments = call->arguments;
    const FunctionForm *form =
        translation_find_form(translation, translation->dialect->functions, name, call, arguments);
    TRY(form != NULL && check_time_zone(translation, call));

    SqlValue *operands = NEW_ARRAY(translation->arena, SqlValue, arguments.count);
    bool is_constant = true;
    for (size_t index = 0; index < arguments.count; index++) {
        TRY(write_argument(translation, call, index, &operands[index]));
        is_constant &= operands[index].is_constant;
    }
    TRY(call_is_safe(translation, call, operands, value) || accept_failure(translation, call, is_constant));
    value->text = function_form_write(form, name, call->type, arguments, operands, translation->arena);
    return translation_compute(translation, call->type, value);
}

bool call_has_integer(const Expression *call, size_t index, int64_t minimum, int64_t maximum) {
    const Expression *argument = call->arguments.items[index];
    return argument->kind == EXPRESSION_CONSTANT && type_is_integer(argument->type.id) &&
           !argument->value.is_null && argument->value.integer >= minimum &&
           argument->value.integer <= maximum;
}

bool call_takes_plain_part(const Expression *call) {
    size_t last = call->arguments.count - 1;
    bool has_start = strncmp(call->function->name, "substr", strlen("substr")) == 0;
    return call_has_integer(call, last, 0, UNBOUNDED_SIZE) &&
           (!has_start || call_has_integer(call, 1, 1, UNBOUNDED_SIZE));
}

bool call_has_no_modifier(const Expression *call) {
    return call->type.modifier == NO_MODIFIER;
}

bool call_has_plain_count(const Expression *call) {
    size_t index = strcmp(call->aggregate.function->signature.name, "ntile") == 0 ? 0 : 1;
    return index >= call->arguments.count || call_has_integer(call, index, 1, INT32_MAX);
}
