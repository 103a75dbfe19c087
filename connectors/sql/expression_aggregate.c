/* Calls of aggregates and window functions. */
#include "base/words.h"
#include "connectors/sql/expression_parts.h"

static const FunctionForm standard_aggregates[] = {STANDARD_AGGREGATES, {0}};

static const char *aggregate_name(const Expression *call) {
    return call->aggregate.function->signature.name;
}

static const FunctionForm *find_form(Translation *translation, const Expression *call) {
    const FunctionForm *table = translation->dialect->aggregates;
    return translation_find_form(translation, table != NULL ? table : standard_aggregates,
                                 aggregate_name(call), call, aggregate_arguments(call));
}

/* A text that compares as our value does, for an aggregate that does compare them. */
static MUST_USE bool write_compared(Translation *translation, const Expression *argument, bool is_ordering,
                                    SqlValue *value) {
    TRY(translator_use_rule(translation->translator, comparison_rule(argument->type.id, is_ordering)));
    TRY(translation_value(translation, argument, value));
    if (value->form->exact == NULL) {
        return (!is_ordering && value->form->equality == FIDELITY_EXACT) ||
               translation_refuse_form(translation, *value);
    }
    value->text = dialect_apply_form(value->form->exact, value->text, translation->arena);
    return true;
}

static MUST_USE bool write_argument(Translation *translation, const Expression *call,
                                    const Expression *argument, SqlValue *value) {
    bool is_count = aggregate_is_count(call->aggregate.function);
    bool is_extreme = words_contain("min max", aggregate_name(call));
    if (is_extreme || (call->aggregate.is_distinct && is_count)) {
        return write_compared(translation, argument, is_extreme, value);
    }
    if (!is_count) {
        return call->aggregate.is_distinct ? write_compared(translation, argument, true, value)
                                           : translation_operand(translation, argument, value);
    }
    TRY(translation_value(translation, argument, value));
    TRY(value->form->nullness != NULL || translation_refuse_form(translation, *value));
    value->text = dialect_apply_form(value->form->nullness, value->text, translation->arena);
    return true;
}

static MUST_USE bool append_order(Translation *translation, const Expression *call, Buffer *output) {
    ExpressionList keys = aggregate_order_keys(call);
    for (size_t index = 0; index < keys.count; index++) {
        SqlValue key;
        TRY(write_compared(translation, keys.items[index], true, &key));
        AggregateOrder order = call->aggregate.order[index];
        buffer_append_format(output, "%s%s%s NULLS %s", index == 0 ? "ORDER BY " : ", ", key.text,
                             order.is_descending ? " DESC" : "", order.nulls_first ? "FIRST" : "LAST");
    }
    return true;
}

/* Puts DISTINCT, ORDER BY and WITHIN GROUP into a call's text, which ends in its last argument and ")". */
static MUST_USE bool add_clauses(Translation *translation, const Expression *call, const char **text) {
    Buffer *output = buffer_create(translation->arena);
    size_t opening = strcspn(*text, "(") + 1;
    buffer_append(output, *text, opening);
    if (call->aggregate.is_distinct) {
        TRY(translator_use_rule(translation->translator, RULE_DISTINCT_AGGREGATE));
        buffer_append_string(output, "DISTINCT ");
    }
    buffer_append_string(output, *text + opening);
    if (call->aggregate.order_count > 0) {
        TRY(translation->dialect->has_postgres_clauses ||
            TRANSLATION_REFUSE(translation, "the source's aggregates have no ORDER BY"));
        bool is_plain = call->aggregate.function->kind == AGGREGATE_PLAIN;
        output->length -= is_plain ? strlen(")") : 0;
        buffer_append_string(output, is_plain ? " " : " WITHIN GROUP (");
        TRY(append_order(translation, call, output));
        buffer_append_byte(output, ')');
    }
    *text = buffer_string(output);
    return true;
}

/* PostgreSQL's sums fail as ours do. Elsewhere the total must be sure to fit. */
static MUST_USE bool bound_result(Translation *translation, const Expression *call, const SqlValue *operands,
                                  SqlValue *value) {
    const Dialect *dialect = translation->dialect;
    if (words_contain("min max first_value last_value nth_value", aggregate_name(call))) {
        value->size = sql_value_size(operands[0]);
    } else if (words_contain("count row_number rank dense_rank", aggregate_name(call))) {
        value->size = SUM_EXTRA_DIGITS;
    } else if (strcmp(aggregate_name(call), "sum") == 0 && call->type.id == TYPE_NUMERIC) {
        value->size = sql_value_size(operands[0]) + SUM_EXTRA_DIGITS;
        int scale = operands[0].type.id == TYPE_NUMERIC ? operands[0].type.scale : 0;
        return dialect->has_postgres_values || value->size + GREATER(scale, 0) <= dialect->decimal_digits ||
               TRANSLATION_REFUSE(translation, "the sum might not fit the source's numbers");
    }
    return true;
}

/* Without FILTER, the rows that it leaves out get a null, which the aggregate skips. */
static const char *write_call(Translation *translation, const Expression *call, const FunctionForm *form,
                              SqlValue *operands, const char *filter) {
    Arena *arena = translation->arena;
    ExpressionList arguments = aggregate_arguments(call);
    if (filter != NULL) {
        TRY(translator_use_rule(translation->translator, RULE_CASE));
        bool counts_rows = arguments.count == 0;
        const char *kept =
            arena_format(arena, "CASE WHEN %s THEN %s END", filter, counts_rows ? "1" : operands[0].text);
        if (counts_rows) {
            return arena_format(arena, "%.*s(%s)", (int)strcspn(form->form, "("), form->form, kept);
        }
        operands[0].text = kept;
    }
    return function_form_write(form, aggregate_name(call), call->type, arguments, operands, arena);
}

static MUST_USE bool write_aggregate(Translation *translation, const Expression *call, SqlValue *value) {
    const FunctionForm *form = find_form(translation, call);
    TRY(form);
    const char *filter = NULL;
    if (call->aggregate.has_filter) {
        TRY(translation_test(translation, aggregate_filter(call), false, &filter));
        translation->is_conditional = true;
    }
    ExpressionList arguments = aggregate_arguments(call);
    SqlValue *operands = NEW_ARRAY(translation->arena, SqlValue, arguments.count);
    for (size_t index = 0; index < arguments.count; index++) {
        TRY(write_argument(translation, call, arguments.items[index], &operands[index]));
    }
    *value = (SqlValue){0};
    TRY(bound_result(translation, call, operands, value));

    bool has_clause = translation->dialect->has_postgres_clauses;
    TRY(value->text = write_call(translation, call, form, operands, has_clause ? NULL : filter));
    TRY(add_clauses(translation, call, &value->text));
    if (has_clause && filter != NULL) {
        value->text = arena_format(translation->arena, "%s FILTER (WHERE %s)", value->text, filter);
    }
    value->can_fail = translation->can_fail;
    value->depth = translation->deepest + 1;
    return translation_compute(translation, call->type, value);
}

bool translate_aggregate(Translator *translator, const Expression *call, SqlValue *value) {
    Translation translation = translation_begin(translator);
    return write_aggregate(&translation, call, value);
}

/* We compute a window call's arguments for every row, and a source only for those in some frame. */
bool translate_window_call(Translator *translator, const Expression *call, const char *window,
                           SqlValue *value) {
    Translation translation = translation_begin(translator);
    translation.allows_failure = false;
    TRY(translator_use_rule(translator, RULE_WINDOW) && write_aggregate(&translation, call, value));
    value->text = arena_format(translator->arena, "%s OVER (%s)", value->text, window);
    return true;
}
