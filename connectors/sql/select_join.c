/* Joins. Those that give both sides go in FROM; the others become a subquery on the side that they hide. */
#include "connectors/sql/select.h"

typedef struct Joining {
    Writer *writer;
    const JoinPlan *join;
    Bitset needed_above;
    Bitset needed;
    Select *left; /* the side whose rows are kept, where only one's are */
    Select *right;
} Joining;

static Bitset both_sides(const Joining *joining) {
    return bitset_union(joining->writer->arena, joining->left->columns, joining->right->columns);
}

static bool is_equality_of_sides(const Joining *joining, const Expression *condition, JoinKey *key) {
    return join_key_from_condition(joining->writer->arena, condition, joining->left->columns,
                                   joining->right->columns, key) &&
           !key->nulls_match;
}

static bool equates_sides(const Joining *joining) {
    FOR_EACH (condition, joining->join->conditions) {
        JoinKey key;
        if (is_equality_of_sides(joining, condition, &key)) {
            return true;
        }
    }
    return false;
}

/* In the form that orders exactly, since both operands then have one collation. */
static MUST_USE bool write_operand(const Joining *joining, const Expression *side, SqlValue *key) {
    Translator *translator = writer_translator(joining->writer, both_sides(joining));
    SqlValue value;
    return translate_value(translator, side, &value) && !value.can_fail &&
           translate_key(translator, value, KEY_USE_SORT, key);
}

/* PostgreSQL joins on IS NOT DISTINCT FROM by trying every pair of rows. The equality of arrays also takes
 * null for a value, and can be hashed. NULL if the condition cannot be written so. */
static const char *write_as_arrays(const Joining *joining, const Expression *condition) {
    Writer *writer = joining->writer;
    JoinKey key;
    TRY(join_key_from_condition(writer->arena, condition, joining->left->columns, joining->right->columns,
                                &key));
    TypeId type = key.left->type.id;
    SqlValue left;
    SqlValue right;
    TRY(type == key.right->type.id && !type_is_array(type) && writer_use_rule(writer, RULE_NOT_DISTINCT) &&
        write_operand(joining, key.left, &left) && write_operand(joining, key.right, &right));
    const char *name = type_info(type)->name;
    return arena_format(writer->arena, "ARRAY[%s]::\"%s\"[] = ARRAY[%s]::\"%s\"[]", left.text, name,
                        right.text, name);
}

static MUST_USE bool add_conditions(const Joining *joining, StringList *texts) {
    Writer *writer = joining->writer;
    bool needs_key = writer->dialect->has_postgres_clauses && !equates_sides(joining);
    FOR_EACH (condition, joining->join->conditions) {
        const char *arrays = needs_key ? write_as_arrays(joining, condition) : NULL;
        if (arrays != NULL) {
            ARRAY_PUSH(writer->arena, texts, arrays);
        } else {
            TRY(writer_add_condition(writer, both_sides(joining), condition, FIDELITY_EXACT, texts));
        }
    }
    return true;
}

/* COALESCE(b, 0), computed after an outer join, would not be null in the rows that the join pads. */
static MUST_USE bool prepare_for_padding(const Joining *joining, Select *side) {
    Writer *writer = joining->writer;
    FOR_EACH_BIT (column, side->columns) {
        if (bitset_contains(joining->needed, column) && writer_field(writer, (ColumnId)column)->is_computed) {
            return select_nest(writer, side, joining->needed);
        }
    }
    return true;
}

static void allow_nulls(const Writer *writer, const Select *side) {
    FOR_EACH_BIT (column, side->columns) {
        writer_field(writer, (ColumnId)column)->is_never_null = false;
    }
}

/* The filters of the right side join the conditions of an outer join, and the left side's of an inner one. */
static MUST_USE bool join_in_from(const Joining *joining, const char *keyword, bool is_outer) {
    Writer *writer = joining->writer;
    Arena *arena = writer->arena;
    Select *left = joining->left;
    Select *right = joining->right;
    if (right->is_join && !writer->dialect->has_nested_joins) {
        TRY(select_nest(writer, right, joining->needed));
    }
    StringList on = {0};
    TRY(add_conditions(joining, &on));
    ARRAY_EXTEND(arena, is_outer ? &on : &left->where, right->where);

    const char *table = right->is_join ? arena_format(arena, "(%s)", right->from) : right->from;
    if (on.count == 0 && !is_outer) {
        left->from = arena_format(arena, "%s CROSS JOIN %s", left->from, table);
    } else {
        left->from = arena_format(arena, "%s %s %s ON %s", left->from, keyword, table,
                                  on.count > 0 ? writer_join_conditions(writer, on) : "1 = 1");
    }
    left->is_join = true;
    left->columns = both_sides(joining);
    left->depth = GREATER(left->depth, right->depth);
    return true;
}

static MUST_USE bool add_inner_join(Joining *joining) {
    TRY(writer_use_rule(joining->writer, RULE_INNER_JOIN));
    if (joining->right->is_join && !joining->left->is_join) {
        Select table = *joining->left;
        *joining->left = *joining->right;
        *joining->right = table;
    }
    return join_in_from(joining, "JOIN", false);
}

static MUST_USE bool add_left_join(const Joining *joining) {
    TRY(writer_use_rule(joining->writer, RULE_LEFT_JOIN) && prepare_for_padding(joining, joining->right) &&
        join_in_from(joining, "LEFT JOIN", true));
    allow_nulls(joining->writer, joining->right);
    return true;
}

/* Neither WHERE nor ON can filter one side of a full join. */
static MUST_USE bool prepare_for_full_join(const Joining *joining, Select *side) {
    return side->where.count > 0 ? select_nest(joining->writer, side, joining->needed)
                                 : prepare_for_padding(joining, side);
}

static MUST_USE bool add_full_join(const Joining *joining) {
    TRY(writer_use_rule(joining->writer, RULE_FULL_JOIN) &&
        writer_use_rule(joining->writer, RULE_DERIVED_TABLE));
    if (!equates_sides(joining)) {
        return writer_refuse(joining->writer, "the source needs an equality for a full join");
    }
    TRY(prepare_for_full_join(joining, joining->left) && prepare_for_full_join(joining, joining->right) &&
        join_in_from(joining, "FULL JOIN", true));
    allow_nulls(joining->writer, joining->left);
    return true;
}

/* "(SELECT item FROM ...)" over the right rows that match, and pass `extra` if that is not NULL. */
static MUST_USE bool write_matches(const Joining *joining, const char *item, const Expression *extra,
                                   const char **sql) {
    Writer *writer = joining->writer;
    StringList where = {0};
    TRY(writer_use_rule(writer, RULE_EXISTS) && add_conditions(joining, &where));
    TRY(extra == NULL || writer_add_condition(writer, both_sides(joining), extra, FIDELITY_EXACT, &where));
    ARRAY_EXTEND(writer->arena, &where, joining->right->where);
    *sql = arena_format(writer->arena, "(SELECT %s FROM %s%s%s)", item, joining->right->from,
                        where.count > 0 ? " WHERE " : "", writer_join_conditions(writer, where));
    joining->left->depth = GREATER(joining->left->depth, joining->right->depth + 1);
    return true;
}

static MUST_USE bool add_existence_filter(const Joining *joining, const char *test) {
    Arena *arena = joining->writer->arena;
    const char *matches;
    TRY(write_matches(joining, "1", NULL, &matches));
    ARRAY_PUSH(arena, &joining->left->where, arena_format(arena, "%s %s", test, matches));
    return true;
}

/* The ANY of a condition: true if it is for a match, else null if it is for one, else false. PostgreSQL
 * looks the values of an IN up in a hash table, where it would run the general form for each row. */
static MUST_USE bool write_any(const Joining *joining, const Expression *condition, const char **text) {
    Writer *writer = joining->writer;
    JoinKey key;
    SqlValue left;
    SqlValue right;
    const char *matches;
    if (writer->dialect->has_postgres_clauses && is_equality_of_sides(joining, condition, &key) &&
        write_operand(joining, key.left, &left) && write_operand(joining, key.right, &right)) {
        TRY(write_matches(joining, right.text, NULL, &matches));
        *text = arena_format(writer->arena, "(%s IN %s)", left.text, matches);
        return true;
    }
    const char *unknown_matches;
    TRY(write_matches(joining, "1", condition, &matches) &&
        write_matches(joining, "1", expression_is_null(writer->arena, condition), &unknown_matches));
    *text = arena_format(writer->arena, "(EXISTS %s OR (EXISTS %s AND NULL))", matches, unknown_matches);
    return true;
}

static MUST_USE bool add_mark(const Joining *joining) {
    Writer *writer = joining->writer;
    const Expression *condition = joining->join->mark_condition;
    const ColumnForm *form = writer->dialect->computed[TYPE_BOOLEAN];
    TRY(writer_use_rule(writer, RULE_BOOLEAN_VALUE));
    if (form == NULL) {
        return writer_refuse(writer, "the source has no boolean values");
    }
    const char *text;
    if (condition != NULL) {
        TRY(write_any(joining, condition, &text));
    } else {
        TRY(write_matches(joining, "1", NULL, &text));
        text = arena_format(writer->arena, "(EXISTS %s)", text);
    }
    select_define(writer, joining->left, joining->join->mark,
                  (Field){.value = {.text = text, .type = type_plain(TYPE_BOOLEAN), .form = form},
                          .is_computed = true,
                          .holds_subquery = true,
                          .is_never_null = condition == NULL});
    return true;
}

/* One for each column that is needed. Whether one that is not correlated fails does not depend on the row,
 * so it may stand in a condition. */
static MUST_USE bool add_scalar_subqueries(const Joining *joining) {
    Writer *writer = joining->writer;
    Bitset wanted = bitset_intersection(writer->arena, joining->right->columns, joining->needed_above);
    if (!writer->dialect->has_postgres_clauses) {
        return writer_refuse(writer, "the source would not report a subquery with several rows as we do");
    }
    ColumnList columns = column_list(writer->arena, wanted);
    Field *fields = NEW_ARRAY(writer->arena, Field, columns.count);
    for (size_t index = 0; index < columns.count; index++) {
        SqlValue value = writer_field(writer, columns.items[index])->value;
        TRY(write_matches(joining, value.text, NULL, &value.text));
        value.can_fail |= joining->join->conditions.count > 0;
        value.is_constant = false;
        fields[index] = (Field){.value = value, .is_computed = true, .holds_subquery = true};
    }
    /* Only now, since each subquery's conditions refer to the columns as they were. */
    for (size_t index = 0; index < columns.count; index++) {
        select_define(writer, joining->left, columns.items[index], fields[index]);
    }
    return true;
}

bool select_add_join(Writer *writer, const JoinPlan *join, Bitset needed_above, Bitset needed, Select *left,
                     Select *right) {
    if (join->is_lateral) {
        return writer_refuse(writer, "lateral joins are not sent to sources");
    }
    if (join->kind == JOIN_RIGHT || join->kind == JOIN_RIGHT_SEMI || join->kind == JOIN_RIGHT_ANTI) {
        Select other = *left;
        *left = *right;
        *right = other;
    }
    TRY(select_reach(writer, left, STAGE_ROWS, needed) && select_reach(writer, right, STAGE_ROWS, needed));
    left->order = right->order = (SortKeyList){0};
    left->has_window_order = right->has_window_order = false;
    Joining joining = {.writer = writer,
                       .join = join,
                       .needed_above = needed_above,
                       .needed = needed,
                       .left = left,
                       .right = right};
    switch (join->kind) {
    case JOIN_INNER:
        return add_inner_join(&joining);
    case JOIN_LEFT:
    case JOIN_RIGHT:
        return add_left_join(&joining);
    case JOIN_FULL:
        return add_full_join(&joining);
    case JOIN_SEMI:
    case JOIN_RIGHT_SEMI:
        return add_existence_filter(&joining, "EXISTS");
    case JOIN_ANTI:
    case JOIN_RIGHT_ANTI:
        return add_existence_filter(&joining, "NOT EXISTS");
    case JOIN_MARK:
        return add_mark(&joining);
    case JOIN_SINGLE:
        return add_scalar_subqueries(&joining);
    }
    UNREACHABLE();
}
