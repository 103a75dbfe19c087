/* What a SELECT knows about its columns, and their use in values, conditions and keys. */
#include "base/words.h"
#include "connectors/sql/select.h"

enum {
    UTF8_MAXIMUM_BYTES = 4,
};

bool writer_refuse(Writer *writer, const char *reason) {
    writer->translator.reason = reason;
    return false;
}

bool writer_use_rule(Writer *writer, Rule rule) {
    return translator_use_rule(&writer->translator, rule);
}

Field *writer_field(const Writer *writer, ColumnId column) {
    return writer->fields.items[column];
}

bool writer_find_column(void *context, ColumnId column, SqlValue *value) {
    const Writer *writer = context;
    TRY(bitset_contains(writer->scope, column));
    *value = writer_field(writer, column)->value;
    return true;
}

Translator *writer_translator(Writer *writer, Bitset scope) {
    writer->scope = scope;
    return &writer->translator;
}

bool writer_add_condition(Writer *writer, Bitset scope, const Expression *condition, Fidelity least,
                          StringList *texts) {
    SqlCondition translated = translate_condition(writer_translator(writer, scope), condition);
    if (translated.verdict.fidelity < least) {
        return writer_refuse(writer, translated.verdict.reason);
    }
    if (translated.rough == NULL) {
        ARRAY_PUSH(writer->arena, texts, translated.text);
        return true;
    }
    /* MySQL tests them in the order given, so all the quick ones come before any of the others. */
    StringList reordered = {0};
    ARRAY_PUSH(writer->arena, &reordered, translated.rough);
    ARRAY_EXTEND(writer->arena, &reordered, *texts);
    ARRAY_PUSH(writer->arena, &reordered, translated.exact);
    *texts = reordered;
    return true;
}

void select_define(Writer *writer, Select *select, ColumnId column, Field field) {
    while (writer->fields.count <= column) {
        ARRAY_PUSH(writer->arena, &writer->fields, NULL);
    }
    writer->fields.items[column] = arena_copy(writer->arena, &field, sizeof field);
    bitset_add(writer->arena, &select->columns, column);
}

Field writer_derive_field(Writer *writer, const Expression *expression, SqlValue value) {
    Field field = {.value = value, .is_computed = true};
    Bitset columns = expression_columns(writer->arena, expression);
    FOR_EACH_BIT (column, columns) {
        const Field *operand = writer_field(writer, (ColumnId)column);
        field.is_aggregated |= operand->is_aggregated;
        field.holds_subquery |= operand->holds_subquery;
    }
    return field;
}

bool select_assign(Writer *writer, Select *select, Assignment assignment) {
    const Expression *expression = assignment.expression;
    SqlValue value;
    TRY(translate_value(writer_translator(writer, select->columns), expression, &value));
    select_define(writer, select, assignment.column,
                  expression->kind == EXPRESSION_COLUMN ? *writer_field(writer, expression->column)
                                                        : writer_derive_field(writer, expression, value));
    return true;
}

static bool is_sorted_whole(const Dialect *dialect, const Field *field) {
    TypeId type = field->value.type.id;
    if (dialect->sort_bytes == 0 || (type_info(type)->category != 'S' && type != TYPE_BYTEA)) {
        return true;
    }
    return (size_t)sql_value_size(field->value) * UTF8_MAXIMUM_BYTES < dialect->sort_bytes;
}

bool writer_key(Writer *writer, const Field *field, KeyUse use, SqlValue *key) {
    if (writer->unsortable_column != NULL) {
        return writer_refuse(writer,
                             arena_format(writer->arena, "the source may fail to sort rows that hold \"%s\"",
                                          writer->unsortable_column));
    }
    if (!is_sorted_whole(writer->dialect, field)) {
        return writer_refuse(writer, "the source sorts and groups long strings by their beginnings");
    }
    return translate_key(&writer->translator, field->value, use, key);
}

/* Anything that says where nulls go keeps the source from reading an index in order, so it is left out
 * where it changes nothing. */
static const char *write_sort_key(const Writer *writer, SortKey key, const char *text) {
    const Dialect *dialect = writer->dialect;
    const char *direction = key.is_descending ? " DESC" : "";
    NullOrder wanted = key.nulls_first != key.is_descending ? NULL_ORDER_FIRST : NULL_ORDER_LAST;
    if (wanted == dialect->null_order || writer_field(writer, key.column)->is_never_null) {
        return arena_format(writer->arena, "%s%s", text, direction);
    }
    if (dialect->has_nulls_clause) {
        return arena_format(writer->arena, "%s%s NULLS %s", text, direction,
                            key.nulls_first ? "FIRST" : "LAST");
    }
    const char *is_null = dialect_has_rule(dialect, RULE_BOOLEAN_VALUE)
                              ? arena_format(writer->arena, "%s IS NULL", text)
                              : arena_format(writer->arena, "CASE WHEN %s IS NULL THEN 1 ELSE 0 END", text);
    return arena_format(writer->arena, "%s%s, %s%s", is_null, key.nulls_first ? " DESC" : "", text,
                        direction);
}

bool writer_sort_keys(Writer *writer, SortKeyList keys, const char **text) {
    StringList texts = {0};
    StringList sorted = {0}; /* SQL Server refuses a key that is repeated */
    FOR_EACH (key, keys) {
        const Field *field = writer_field(writer, key.column);
        if (!field->value.is_constant && !words_list_has(sorted, field->value.text)) {
            SqlValue value;
            TRY(writer_key(writer, field, KEY_USE_SORT, &value));
            ARRAY_PUSH(writer->arena, &texts, write_sort_key(writer, key, value.text));
            ARRAY_PUSH(writer->arena, &sorted, field->value.text);
        }
    }
    *text = writer_join_texts(writer, texts, ", ");
    return true;
}

bool writer_partition_keys(Writer *writer, ColumnList keys, const char **text) {
    StringList texts = {0};
    FOR_EACH (key, keys) {
        const Field *field = writer_field(writer, key);
        if (!field->value.is_constant) {
            SqlValue value;
            TRY(writer_key(writer, field, KEY_USE_GROUP, &value));
            ARRAY_PUSH(writer->arena, &texts, value.text);
        }
    }
    *text = writer_join_texts(writer, texts, ", ");
    return true;
}
