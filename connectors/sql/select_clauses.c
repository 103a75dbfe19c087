/* GROUP BY, ORDER BY and LIMIT. */
#include "connectors/sql/select.h"

/* GROUP BY would take a constant for a position, and sources do not see that a subquery in it is the one
 * in the select list. As columns of a derived table both are ordinary keys. */
static MUST_USE bool compute_keys(Writer *writer, AssignmentList keys, Bitset needed, Select *select) {
    Bitset kept = bitset_copy(writer->arena, needed);
    bool must_nest = false;
    FOR_EACH (key, keys) {
        TRY(select_assign(writer, select, key));
        const Field *field = writer_field(writer, key.column);
        must_nest |= field->value.is_constant || field->holds_subquery;
        bitset_add(writer->arena, &kept, key.column);
    }
    return !must_nest || select_nest(writer, select, kept);
}

static MUST_USE bool add_aggregate_call(Writer *writer, Bitset input_columns, Assignment call,
                                        Select *select) {
    const Aggregate *function = call.expression->aggregate.function;
    if (function->methods->depends_on_order && (select->order.count > 0 || select->has_window_order)) {
        return writer_refuse(writer, "the source may not aggregate the rows in their order");
    }
    SqlValue value;
    TRY(translate_aggregate(writer_translator(writer, input_columns), call.expression, &value));
    Field field = writer_derive_field(writer, call.expression, value);
    field.value.can_fail = false;
    field.value.is_constant = false;
    field.is_aggregated = true;
    field.is_never_null = aggregate_is_count(function);
    select_define(writer, select, call.column, field);
    return true;
}

bool select_add_aggregate(Writer *writer, const AggregatePlan *aggregate, Bitset needed, Select *select) {
    if (aggregate->sets.count > 0) {
        return writer_refuse(writer, "grouping sets are not sent to sources");
    }
    TRY(writer_use_rule(writer, RULE_GROUPING) && select_reach(writer, select, STAGE_ROWS, needed) &&
        compute_keys(writer, aggregate->keys, needed, select));
    Bitset input_columns = select->columns;
    select->columns = (Bitset){0};
    FOR_EACH (call, aggregate->aggregates) {
        TRY(add_aggregate_call(writer, input_columns, call, select));
    }
    FOR_EACH (key, aggregate->keys) {
        Field field = *writer_field(writer, key.column);
        SqlValue value;
        TRY(writer_key(writer, &field, KEY_USE_GROUP, &value));
        field.is_computed |= strcmp(value.text, field.value.text) != 0;
        field.is_computed_key = field.is_computed;
        field.value = value;
        select_define(writer, select, key.column, field);
        ARRAY_PUSH(writer->arena, &select->group_by, value.text);
    }
    select->stage = STAGE_GROUPS;
    select->is_one_group = aggregate->keys.count == 0;
    select->order = (SortKeyList){0};
    select->has_window_order = false;
    return true;
}

bool select_add_sort(Writer *writer, SortKeyList keys, Bitset needed, Select *select) {
    TRY(writer_use_rule(writer, RULE_SORT) && select_reach(writer, select, STAGE_WINDOWS, needed));
    /* A constant orders nothing, and outside a derived table it would be a column that has to be sorted. */
    select->order = (SortKeyList){0};
    FOR_EACH (key, keys) {
        if (!writer_field(writer, key.column)->value.is_constant) {
            ARRAY_PUSH(writer->arena, &select->order, key);
        }
    }
    const char *text;
    return writer_sort_keys(writer, select->order, &text);
}

/* A negative one is an error, which the engine words. */
static MUST_USE bool read_row_count(Writer *writer, const Expression *bound, int64_t *count) {
    if (bound == NULL || (bound->kind == EXPRESSION_CONSTANT && bound->value.is_null)) {
        return true;
    }
    if (bound->kind != EXPRESSION_CONSTANT || bound->value.integer < 0) {
        return writer_refuse(writer, "its bounds are not plain counts of rows");
    }
    *count = (int64_t)bound->value.integer;
    return true;
}

bool select_add_limit(Writer *writer, const LimitPlan *limit, Bitset needed, Select *select) {
    int64_t count = NO_ROW_LIMIT;
    int64_t offset = 0;
    TRY(read_row_count(writer, limit->count, &count) && read_row_count(writer, limit->offset, &offset));
    if (count > INT64_MAX - offset) {
        count = NO_ROW_LIMIT;
    }
    if (count == NO_ROW_LIMIT && offset == 0) {
        return true;
    }
    if (limit->partition.count > 0) {
        return select_limit_partitions(writer, limit->partition, offset, count, needed, select);
    }
    if (offset > 0 && writer->dialect->limit_syntax == LIMIT_SYNTAX_TOP) {
        return writer_refuse(writer, "the source has no OFFSET");
    }
    TRY(writer_use_rule(writer, RULE_LIMIT) && (offset == 0 || writer_use_rule(writer, RULE_OFFSET)) &&
        select_reach(writer, select, STAGE_WINDOWS, needed));
    select->stage = STAGE_LIMIT;
    select->limit = count;
    select->offset = offset;
    return true;
}
