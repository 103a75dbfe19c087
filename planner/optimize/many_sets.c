/* Partial results are repeated in stages. Each settles a few more keys, and merges the rows that then agree.
 * So a CUBE of 12 keys makes 8 rows of one, four times over, and not 4,096 at once. */
#include "planner/optimize/many_sets.h"

#include "planner/optimize/aggregate_parts.h"

enum {
    REPEATS_PER_STAGE = 8
};

/* The sets that agree in the keys settled so far are a family, and share their rows. */
typedef struct Member {
    Bitset keys;
    size_t number; /* of the set */
    size_t family;
    size_t parent; /* its family when the stage began */
} Member;

typedef struct Stages {
    Query *query;
    Arena *arena;
    AssignmentList keys;
    AssignmentList calls;
    ARRAY(Member) members;
    size_t family_count;
    size_t settled_count;
    GroupedRows rows;
    const Expression *family; /* a column of those rows; NULL before the first stage */
} Stages;

static bool has_key(const Stages *stages, const Member *member, size_t key) {
    return bitset_contains(member->keys, stages->keys.items[key].column);
}

static void settle_next_key(Stages *stages) {
    size_t *successors = NEW_ARRAY(stages->arena, size_t, 2 * stages->family_count); /* from 1 */
    stages->family_count = 0;
    for (size_t index = 0; index < stages->members.count; index++) {
        Member *member = &stages->members.items[index];
        size_t *successor = &successors[2 * member->family + has_key(stages, member, stages->settled_count)];
        *successor = *successor != 0 ? *successor : ++stages->family_count;
        member->family = *successor - 1;
    }
    stages->settled_count++;
}

/* After the last stage each set is a family by itself, even if another has the same keys. */
static void settle_keys_of_stage(Stages *stages) {
    size_t enough = stages->family_count * REPEATS_PER_STAGE;
    bool is_last = !stages->rows.has_partials || stages->members.count <= 2 * enough;
    for (size_t index = 0; index < stages->members.count; index++) {
        stages->members.items[index].parent = stages->members.items[index].family;
    }
    while (!is_last && stages->family_count < enough) {
        settle_next_key(stages);
        is_last = stages->settled_count == stages->keys.count;
    }
    for (size_t index = 0; index < stages->members.count && is_last; index++) {
        stages->members.items[index].family = stages->members.items[index].number;
    }
    stages->settled_count = is_last ? stages->keys.count : stages->settled_count;
}

/* The columns of the table below, before those for the keys. */
enum {
    PARENT_COLUMN,
    FAMILY_COLUMN,
    FIRST_KEY_COLUMN,
};

/* A row for each family: its parent, its number, and whether it has each key that the stage settled. */
static Plan *list_families(const Stages *stages, size_t first_key) {
    Arena *arena = stages->arena;
    Type integer = type_plain(TYPE_INTEGER);
    Plan *table = plan_create(arena, PLAN_VALUES, NULL, NULL);
    ARRAY_PUSH(arena, &table->values.columns, query_add_column(stages->query, NULL, "parent", integer));
    ARRAY_PUSH(arena, &table->values.columns, query_add_column(stages->query, NULL, "set", integer));
    for (size_t key = first_key; key < stages->settled_count; key++) {
        ARRAY_PUSH(arena, &table->values.columns,
                   query_add_column(stages->query, NULL, "has_key", type_plain(TYPE_BOOLEAN)));
    }
    const Expression *answers[] = {expression_boolean(arena, false), expression_boolean(arena, true)};
    Bitset listed = {0};
    FOR_EACH (member, stages->members) {
        if (bitset_contains(listed, member.family)) {
            continue;
        }
        bitset_add(arena, &listed, member.family);
        ExpressionList row =
            EXPRESSIONS(arena, expression_constant(arena, integer, value_integer(member.parent)),
                        expression_constant(arena, integer, value_integer(member.family)));
        for (size_t key = first_key; key < stages->settled_count; key++) {
            ARRAY_PUSH(arena, &row, answers[has_key(stages, &member, key)]);
        }
        ARRAY_PUSH(arena, &table->values.rows, row);
    }
    return table;
}

static Plan *repeat_rows(const Stages *stages, Plan *families) {
    ExpressionList conditions = {0};
    if (stages->family != NULL) {
        const Expression *parent = query_column(stages->query, families->values.columns.items[PARENT_COLUMN]);
        conditions = EXPRESSIONS(stages->arena,
                                 expression_compare(stages->arena, COMPARE_EQUAL, stages->family, parent));
    }
    Plan *join = plan_join(stages->arena, JOIN_INNER, stages->rows.plan, families, conditions);
    return plan_restore_order(stages->arena, join, stages->rows.ordering);
}

/* Appends an assignment of the value to a copy of `original`, and leaves that copy in the value's place. */
static void assign_in_place(Query *query, AssignmentList *assignments, ColumnId original,
                            const Expression **value) {
    ColumnId copy = query_copy_column(query, original);
    ARRAY_PUSH(query->arena, assignments, (Assignment){.column = copy, .expression = *value});
    *value = query_column(query, copy);
}

static void add_stage(Stages *stages) {
    Query *query = stages->query;
    GroupedRows *rows = &stages->rows;
    size_t first_key = stages->settled_count;
    settle_keys_of_stage(stages);
    Plan *families = list_families(stages, first_key);
    const ColumnId *listed = families->values.columns.items;
    Plan *repeated = repeat_rows(stages, families);

    AssignmentList keys = {0};
    stages->family = query_column(query, assign_copy(query, &keys, listed[FAMILY_COLUMN]));
    FOR_EACH (key, stages->keys) {
        const Expression **value = &rows->keys.items[key_at];
        if (key_at >= first_key && key_at < stages->settled_count) {
            const Expression *is_kept = query_column(query, listed[FIRST_KEY_COLUMN + key_at - first_key]);
            *value = expression_when(stages->arena, is_kept, *value);
        }
        assign_in_place(query, &keys, key.column, value);
    }
    AssignmentList calls = {0};
    AssignmentList results = {0};
    FOR_EACH (call, stages->calls) {
        const Expression **value = &rows->values.items[call_at];
        *value = rows->has_partials ? aggregate_merge(query, call.expression, *value, &calls) : *value;
        assign_in_place(query, rows->has_partials ? &results : &calls, call.column, value);
    }
    rows->plan = plan_project(stages->arena, plan_aggregate(stages->arena, repeated, keys, calls), results);
}

Plan *many_sets_group(Query *query, const AggregatePlan *aggregate, AssignmentList calls, GroupedRows rows,
                      ColumnList *columns) {
    Arena *arena = query->arena;
    Stages stages = {.query = query,
                     .arena = arena,
                     .keys = aggregate->keys,
                     .calls = calls,
                     .family_count = 1,
                     .rows = rows};
    FOR_EACH (set, aggregate->sets) {
        if (!bitset_is_empty(set)) {
            ARRAY_PUSH(arena, &stages.members, (Member){.keys = set, .number = set_at});
        }
    }
    do {
        add_stage(&stages);
    } while (stages.settled_count < stages.keys.count);
    FOR_EACH (key, stages.rows.keys) {
        ARRAY_PUSH(arena, columns, key->column);
    }
    FOR_EACH (value, stages.rows.values) {
        ARRAY_PUSH(arena, columns, value->column);
    }
    ARRAY_PUSH(arena, columns, stages.family->column);
    return stages.rows.plan;
}
