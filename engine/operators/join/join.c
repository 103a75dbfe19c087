/* Works out from a plan node what a join compares, keeps and gives. */
#include "engine/operators/join/join_internal.h"

static const JoinTraits traits_of[] = {
    [JOIN_INNER] = {.gives_pairs = true},
    [JOIN_LEFT] = {.gives_pairs = true, .gives_unmatched_left = true},
    [JOIN_SINGLE] = {.gives_pairs = true, .gives_unmatched_left = true},
    [JOIN_RIGHT] = {.gives_pairs = true, .gives_unmatched_right = true},
    [JOIN_FULL] = {.gives_pairs = true, .gives_unmatched_left = true, .gives_unmatched_right = true},
    [JOIN_SEMI] = {.gives_matched_left = true},
    [JOIN_ANTI] = {.gives_unmatched_left = true},
    [JOIN_MARK] = {.gives_matched_left = true, .gives_unmatched_left = true},
    [JOIN_RIGHT_SEMI] = {.gives_matched_right = true},
    [JOIN_RIGHT_ANTI] = {.gives_unmatched_right = true},
};

static void note_inequality(Join *join, const Expression *condition, Bitset left, Bitset right) {
    Arena *arena = join->query->arena;
    Inequality inequality;
    if (join->inequalities.count < MOST_INEQUALITIES &&
        inequality_from_condition(arena, condition, left, right, &inequality)) {
        ARRAY_PUSH(arena, &join->inequalities, inequality);
        expression_add_columns(arena, inequality.left, &join->inequality_columns);
    }
}

static void sort_conditions(Join *join, const JoinPlan *plan, Bitset left, Bitset right) {
    Arena *arena = join->query->arena;
    ExpressionList others = {0};
    JoinKey key;
    FOR_EACH (condition, plan->conditions) {
        if (join_key_from_condition(arena, condition, left, right, &key)) {
            ARRAY_PUSH(arena, &join->keys, key);
        } else {
            ARRAY_PUSH(arena, &others, condition);
            note_inequality(join, condition, left, right);
        }
    }
    join->residual = others.count == 0 ? NULL : expression_and(arena, others);
    join->mark_condition = plan->kind == JOIN_MARK ? plan->mark_condition : NULL;
    if (join->mark_condition != NULL && plan->conditions.count == 0 &&
        join_key_from_condition(arena, join->mark_condition, left, right, &key)) {
        ARRAY_PUSH(arena, &join->keys, key);
        join->key_is_mark_condition = !key.nulls_match;
        join->mark_condition = NULL;
    }
}

/* Numerics are compared at the larger of the two scales, if both are known. */
Type join_key_type(JoinKey key) {
    Type type = key.right->type;
    if (type.id == TYPE_NUMERIC) {
        bool is_known = type.scale != UNKNOWN_SCALE && key.left->type.scale != UNKNOWN_SCALE;
        type.scale = is_known ? GREATER(type.scale, key.left->type.scale) : UNKNOWN_SCALE;
    }
    return type;
}

/* A column that is a key is stored once. The keys are the first fields. */
static void keep_column(const Join *join, JoinSide *side, ColumnId column) {
    size_t field = 0;
    while (field < join->keys.count && !(side->fields.items[field]->kind == EXPRESSION_COLUMN &&
                                         side->fields.items[field]->column == column)) {
        field++;
    }
    if (field == join->keys.count) {
        field = side->fields.count;
        ARRAY_PUSH(join->query->arena, &side->fields, query_column(join->query, column));
    }
    ARRAY_PUSH(join->query->arena, &side->columns,
               (KeptColumn){column, field, .is_wanted = bitset_contains(join->wanted, column)});
}

static void choose_columns(Join *join, Bitset left, Bitset right) {
    Arena *arena = join->query->arena;
    Bitset carried = bitset_copy(arena, join->wanted);
    if (join->residual != NULL) {
        expression_add_columns(arena, join->residual, &carried);
    }
    if (join->mark_condition != NULL) {
        expression_add_columns(arena, join->mark_condition, &carried);
    }
    join->input_columns = bitset_copy(arena, carried);
    FOR_EACH (key, join->keys) {
        ARRAY_PUSH(arena, &join->left.fields, key.left);
        ARRAY_PUSH(arena, &join->right.fields, key.right);
        expression_add_columns(arena, key.left, &join->input_columns);
        expression_add_columns(arena, key.right, &join->input_columns);
    }
    FOR_EACH_BIT (member, carried) {
        ColumnId column = (ColumnId)member;
        if (bitset_contains(left, column) || bitset_contains(right, column)) {
            keep_column(join, bitset_contains(left, column) ? &join->left : &join->right, column);
            ARRAY_PUSH(arena, &join->remainder.columns, column);
        }
    }
}

static void choose_key_types(Join *join) {
    Arena *arena = join->query->arena;
    join->key_types = NEW_ARRAY(arena, Type, join->keys.count);
    join->key_filters = NEW_ARRAY(arena, KeyFilter, join->keys.count);
    for (size_t index = 0; index < join->keys.count; index++) {
        join->key_types[index] = join->key_filters[index].type = join_key_type(join->keys.items[index]);
    }
}

Join *join_create(Workshop workshop, const Plan *plan, Bitset wanted) {
    Arena *arena = workshop.query->arena;
    Join *join = NEW(arena, Join);
    join->query = workshop.query;
    join->context = workshop.context;
    join->kind = plan->join.kind;
    join->traits = traits_of[join->kind];
    join->left.gives_unmatched = join->traits.gives_unmatched_left;
    join->right.gives_unmatched = join->traits.gives_unmatched_right;
    join->budget = budget_create_child(workshop.context->budget, arena);
    join->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    join->mark = plan->join.mark;
    join->wanted = wanted;
    join->sink.methods = &join_build_methods;
    join->probe.methods = &join_probe_methods;
    join->remainder.open = join_open_remainder;

    Bitset left = plan_output_columns(arena, plan->inputs.items[0]);
    Bitset right = plan_output_columns(arena, plan->inputs.items[1]);
    sort_conditions(join, &plan->join, left, right);
    choose_columns(join, left, right);
    choose_key_types(join);
    return join;
}

Bitset join_input_columns(const Join *join) {
    return join->input_columns;
}

size_t join_key_count(const Join *join) {
    return join->keys.count;
}

JoinKey join_key(const Join *join, size_t index) {
    return join->keys.items[index];
}

Sink *join_build_sink(Join *join) {
    return &join->sink;
}

Operator *join_probe_operator(Join *join) {
    return &join->probe;
}

bool join_kind_has_remainder(JoinKind kind) {
    return traits_of[kind].gives_matched_right || traits_of[kind].gives_unmatched_right;
}

Inlet *join_remainder_inlet(Join *join) {
    return join_kind_has_remainder(join->kind) ? &join->remainder : NULL;
}

bool join_stops_at_first_match(const Join *join) {
    return !join->traits.gives_pairs && !join_kind_has_remainder(join->kind);
}

Selection join_matchable_rows(const Join *join, const Vector *keys, Selection live, Arena *scratch) {
    for (size_t index = 0; index < join->keys.count; index++) {
        if (!join->keys.items[index].nulls_match) {
            live = vector_valid_rows(&keys[index], live, scratch);
        }
    }
    return live;
}
