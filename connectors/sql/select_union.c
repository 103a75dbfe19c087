/* UNION ALL, and VALUES as a union of single rows, which more sources can read. */
#include "connectors/sql/select.h"

enum {
    VALUES_MAXIMUM_ROWS = 100
};

typedef struct Union {
    ColumnList columns;
    Field *fields;
    const char **names;
    StringList branches;
    size_t depth;
} Union;

/* Other sources give all the values of a column one scale, and do not keep the padding of each. */
static bool can_mix(const Dialect *dialect, Type first, Type other) {
    return dialect->has_postgres_values ||
           (first.scale == other.scale && (first.id != TYPE_NUMERIC || first.scale != UNKNOWN_SCALE) &&
            (first.id != TYPE_CHARACTER || first.modifier == other.modifier));
}

static MUST_USE bool merge_field(Writer *writer, Field *merged, const Field *other) {
    SqlValue *value = &merged->value;
    if (!can_mix(writer->dialect, value->type, other->value.type) || value->form != other->value.form) {
        return writer_refuse(writer, "the source would give the values of its inputs one type");
    }
    value->size = GREATER(sql_value_size(*value), sql_value_size(other->value));
    if (value->type.modifier != other->value.type.modifier) {
        value->type.modifier = NO_MODIFIER;
    }
    if (value->type.scale != other->value.type.scale) {
        value->type.scale = UNKNOWN_SCALE;
    }
    value->can_fail |= other->value.can_fail;
    merged->is_never_null &= other->is_never_null;
    return true;
}

static MUST_USE bool add_branch(Writer *writer, Union *all, const Select *branch, ColumnList columns) {
    Field *fields = NEW_ARRAY(writer->arena, Field, columns.count);
    for (size_t index = 0; index < columns.count; index++) {
        const Field *field = writer_field(writer, columns.items[index]);
        fields[index] = *field;
        fields[index].is_computed = true;
        TRY(translate_to_computed(&writer->translator, field->value, &fields[index].value));
        TRY(all->branches.count == 0 || merge_field(writer, &all->fields[index], &fields[index]));
    }
    if (all->branches.count == 0) {
        all->fields = fields;
        all->names = writer_name_columns(writer, fields, columns.count);
    }
    const char *sql;
    TRY(select_write_inner(writer, branch, fields, all->names, columns.count, &sql));
    ARRAY_PUSH(writer->arena, &all->branches, sql);
    all->depth = GREATER(all->depth, branch->depth);
    return true;
}

static MUST_USE bool finish_union(Writer *writer, const Union *all, Select *select) {
    TRY(writer_use_rule(writer, RULE_UNION) && writer_use_rule(writer, RULE_DERIVED_TABLE));
    const char *alias = writer_next_alias(writer);
    const char *sql = writer_join_texts(writer, all->branches, " UNION ALL ");
    *select = (Select){.from = arena_format(writer->arena, "(%s) %s", sql, alias), .depth = all->depth + 1};
    for (size_t index = 0; index < all->columns.count; index++) {
        select_define(writer, select, all->columns.items[index],
                      writer_outer_field(writer, all->fields[index], alias, all->names[index]));
    }
    return true;
}

bool select_from_union(Writer *writer, const Plan *plan, Select *select) {
    Union all = {.columns = plan->union_all.columns};
    for (size_t index = 0; index < plan->inputs.count; index++) {
        ColumnList columns = plan->union_all.input_columns.items[index];
        Bitset needed = column_set(writer->arena, columns);
        Select branch;
        TRY(writer_build(writer, plan->inputs.items[index], needed, &branch));
        if (branch.order.count > 0 && branch.stage != STAGE_LIMIT) {
            return writer_refuse(writer, "the source may not keep the order of its inputs");
        }
        if (branch.stage == STAGE_LIMIT) {
            TRY(select_nest(writer, &branch, needed));
        }
        TRY(add_branch(writer, &all, &branch, columns));
    }
    return finish_union(writer, &all, select);
}

bool select_from_values(Writer *writer, const ValuesPlan *values, Select *select) {
    if (!writer->dialect->has_bare_select || values->rows.count == 0 ||
        values->rows.count > VALUES_MAXIMUM_ROWS) {
        return writer_refuse(writer, "these constant rows are not sent to the source");
    }
    Union all = {.columns = values->columns};
    FOR_EACH (row, values->rows) {
        Select branch = {0};
        for (size_t index = 0; index < row.count; index++) {
            Assignment cell = {.column = values->columns.items[index], .expression = row.items[index]};
            TRY(select_assign(writer, &branch, cell));
        }
        TRY(add_branch(writer, &all, &branch, values->columns));
    }
    return finish_union(writer, &all, select);
}
