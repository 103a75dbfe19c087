#include "planner/optimize/rewrite.h"

#include "planner/optimize/properties.h"

ExpressionList expression_list_from(Arena *arena, const Expression *const *items, size_t count) {
    return (ExpressionList){
        .items = arena_copy(arena, items, count * sizeof(Expression *)), .count = count, .capacity = count};
}

void plan_rewrite_inputs(Query *query, Plan *plan, Rule *rule) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = rule(query, plan->inputs.items[index]);
    }
}

Plan *plan_rewrite_upward(Query *query, Plan *plan, Rule *rule) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = plan_rewrite_upward(query, plan->inputs.items[index], rule);
    }
    return rule(query, plan);
}

void plan_walk(Plan *plan, void (*visit)(Plan *node, void *context), void *context) {
    FOR_EACH (input, plan->inputs) {
        plan_walk(input, visit, context);
    }
    visit(plan, context);
}

typedef struct Rewriting {
    ExpressionRewriter *rewrite;
    void *context;
    Arena *arena;
    ExpressionTable seen_subqueries;
} Rewriting;

static void rewrite_place(const Expression **place, void *context) {
    Rewriting *rewriting = context;
    *place = rewriting->rewrite(*place, rewriting->context);
}

void plan_rewrite_expressions(Plan *plan, ExpressionRewriter *rewrite, void *context) {
    plan_visit_expressions(plan, rewrite_place, &(Rewriting){.rewrite = rewrite, .context = context});
}

static void rewrite_node_deeply(Plan *plan, void *context);

static void enter_subqueries(Rewriting *rewriting, const Expression *expression) {
    if (expression->kind == EXPRESSION_SUBQUERY &&
        expression_table_find_or_add(rewriting->arena, &rewriting->seen_subqueries, expression)->count++ ==
            0) {
        plan_walk(expression->subquery.plan, rewrite_node_deeply, rewriting);
    }
    FOR_EACH (argument, expression->arguments) {
        enter_subqueries(rewriting, argument);
    }
}

static void rewrite_place_deeply(const Expression **place, void *context) {
    rewrite_place(place, context);
    enter_subqueries(context, *place);
}

static void rewrite_node_deeply(Plan *plan, void *context) {
    plan_visit_expressions(plan, rewrite_place_deeply, context);
}

void query_rewrite_expressions(Query *query, ExpressionRewriter *rewrite, void *context) {
    Rewriting rewriting = {.rewrite = rewrite, .context = context, .arena = query->arena};
    FOR_EACH (shared, query->shared) {
        plan_walk(shared->plan, rewrite_node_deeply, &rewriting);
    }
    plan_walk(query->root, rewrite_node_deeply, &rewriting);
}

void substitution_add(Substitution *substitution, ColumnId column, const Expression *replacement) {
    Query *query = substitution->query;
    const Expression *key = query_column(query, column);
    expression_table_find_or_add(query->arena, &substitution->replacements, key)->value = replacement;
}

void substitution_rename(Substitution *substitution, ColumnId from, ColumnId to) {
    substitution_add(substitution, from, query_column(substitution->query, to));
}

static const Expression *substitute(const Expression *expression, void *context) {
    Substitution *substitution = context;
    if (expression->kind != EXPRESSION_COLUMN) {
        return expression_map_arguments(substitution->query->arena, expression, substitute, context);
    }
    const ExpressionEntry *entry = expression_table_find(&substitution->replacements, expression);
    return entry == NULL ? expression : entry->value;
}

const Expression *substitution_apply(Substitution *substitution, const Expression *expression) {
    return substitute(expression, substitution);
}

ColumnId substitution_apply_to_column(Substitution *substitution, ColumnId column) {
    Expression reference = {.kind = EXPRESSION_COLUMN, .column = column};
    const Expression *replacement = substitute(&reference, substitution);
    assert(replacement->kind == EXPRESSION_COLUMN);
    return replacement->column;
}

static ColumnList rename_columns(Substitution *substitution, ColumnList columns) {
    ColumnList renamed = {0};
    FOR_EACH (column, columns) {
        ARRAY_PUSH(substitution->query->arena, &renamed, substitution_apply_to_column(substitution, column));
    }
    return renamed;
}

void substitution_apply_to_node(Substitution *substitution, Plan *plan) {
    plan_rewrite_expressions(plan, substitute, substitution);
    if (plan->kind == PLAN_SORT) {
        for (size_t index = 0; index < plan->sort_keys.count; index++) {
            SortKey *key = &plan->sort_keys.items[index];
            key->column = substitution_apply_to_column(substitution, key->column);
        }
    } else if (plan->kind == PLAN_LIMIT) {
        plan->limit.partition = rename_columns(substitution, plan->limit.partition);
    } else if (plan->kind == PLAN_UNION) {
        for (size_t index = 0; index < plan->inputs.count; index++) {
            ColumnList *columns = &plan->union_all.input_columns.items[index];
            *columns = rename_columns(substitution, *columns);
        }
    }
}

static void substitute_in_node(Plan *plan, void *context) {
    substitution_apply_to_node(context, plan);
}

void substitution_apply_to_tree(Substitution *substitution, Plan *plan) {
    plan_walk(plan, substitute_in_node, substitution);
}

ColumnId query_copy_column(Query *query, ColumnId column) {
    ColumnInfo info = query->columns.items[column];
    return query_add_column(query, info.qualifier, info.name, info.type);
}

ColumnId assign_new_column(Query *query, AssignmentList *assignments, const char *name,
                           const Expression *expression) {
    ColumnId column = query_add_column(query, NULL, name, expression->type);
    ARRAY_PUSH(query->arena, assignments, (Assignment){.column = column, .expression = expression});
    return column;
}

ColumnId assign_copy(Query *query, AssignmentList *assignments, ColumnId column) {
    ColumnId copy = query_copy_column(query, column);
    ARRAY_PUSH(query->arena, assignments,
               (Assignment){.column = copy, .expression = query_column(query, column)});
    return copy;
}

const Expression *expression_null(Arena *arena, Type type) {
    return expression_constant(arena, type, value_null());
}

const Expression *expression_bigint(Arena *arena, int64_t number) {
    return expression_constant(arena, type_plain(TYPE_BIGINT), value_integer(number));
}

const Expression *expression_coalesce(Arena *arena, const Expression *first, const Expression *second) {
    return expression_create(arena, EXPRESSION_COALESCE, first->type, (const Expression *[]){first, second},
                             2);
}

const Expression *expression_when(Arena *arena, const Expression *condition, const Expression *result) {
    const Expression *arguments[] = {condition, result, expression_null(arena, result->type)};
    return expression_create(arena, EXPRESSION_CASE, result->type, arguments, COUNT_OF(arguments));
}

const Expression *expression_aggregate(Arena *arena, const char *name, const Expression *argument) {
    Type type = argument == NULL ? type_plain(TYPE_NONE) : argument->type;
    const Aggregate *function = aggregate_find_exact(name, type.id);
    assert(function != NULL);
    Expression *call =
        expression_create(arena, EXPRESSION_AGGREGATE, function_result_type(&function->signature, &type),
                          &argument, argument == NULL ? 0 : 1);
    call->aggregate.function = function;
    return call;
}

bool expression_is_boolean(const Expression *expression, bool value) {
    return expression->kind == EXPRESSION_CONSTANT && !expression->value.is_null &&
           (expression->value.integer != 0) == value;
}

static bool spend_nodes(const Expression *expression, size_t *allowance) {
    TRY(*allowance > 0);
    --*allowance;
    FOR_EACH (argument, expression->arguments) {
        TRY(spend_nodes(argument, allowance));
    }
    return true;
}

bool expression_is_small(const Expression *expression, size_t node_limit) {
    return spend_nodes(expression, &node_limit);
}

Plan *plan_single_row(Arena *arena) {
    Plan *plan = plan_create(arena, PLAN_VALUES, NULL, NULL);
    ARRAY_PUSH(arena, &plan->values.rows, (ExpressionList){0});
    return plan;
}

Plan *plan_aggregate(Arena *arena, Plan *input, AssignmentList keys, AssignmentList aggregates) {
    Plan *plan = plan_create(arena, PLAN_AGGREGATE, input, NULL);
    plan->aggregate = (AggregatePlan){.keys = keys, .aggregates = aggregates};
    return plan;
}

Plan *plan_first_rows(Arena *arena, Plan *input, int64_t count) {
    Plan *plan = plan_create(arena, PLAN_LIMIT, input, NULL);
    plan->limit.count = expression_bigint(arena, count);
    return plan;
}

Plan *plan_restore_order(Arena *arena, Plan *plan, SortKeyList ordering) {
    if (ordering.count == 0 || plan_ordering(plan).count > 0) {
        return plan;
    }
    Plan *sort = plan_create(arena, PLAN_SORT, plan, NULL);
    ARRAY_EXTEND(arena, &sort->sort_keys, ordering);
    return sort;
}

void join_swap_inputs(Plan *join) {
    static const JoinKind mirrors[] = {
        [JOIN_INNER] = JOIN_INNER,     [JOIN_FULL] = JOIN_FULL,       [JOIN_LEFT] = JOIN_RIGHT,
        [JOIN_RIGHT] = JOIN_LEFT,      [JOIN_SEMI] = JOIN_RIGHT_SEMI, [JOIN_RIGHT_SEMI] = JOIN_SEMI,
        [JOIN_ANTI] = JOIN_RIGHT_ANTI, [JOIN_RIGHT_ANTI] = JOIN_ANTI,
    };
    assert(join->join.kind != JOIN_SINGLE && join->join.kind != JOIN_MARK && !join->join.is_lateral);
    Plan *left = plan_left(join);
    join->inputs.items[0] = plan_right(join);
    join->inputs.items[1] = left;
    join->join.kind = mirrors[join->join.kind];
}

static void redefine_assigned(Substitution *renames, AssignmentList assignments) {
    for (size_t index = 0; index < assignments.count; index++) {
        assignments.items[index].column =
            substitution_apply_to_column(renames, assignments.items[index].column);
    }
}

static void redefine_scanned(Substitution *renames, ScanColumnList columns) {
    for (size_t index = 0; index < columns.count; index++) {
        columns.items[index].column = substitution_apply_to_column(renames, columns.items[index].column);
    }
}

/* Renames columns where the node defines them, as well as where it uses them. */
static void redefine_columns(Plan *plan, void *context) {
    Substitution *renames = context;
    substitution_apply_to_node(renames, plan);
    switch (plan->kind) {
    case PLAN_SCAN:
        redefine_scanned(renames, plan->scan.columns);
        return;
    case PLAN_SHARED:
        redefine_scanned(renames, plan->shared.columns);
        return;
    case PLAN_VALUES:
        plan->values.columns = rename_columns(renames, plan->values.columns);
        return;
    case PLAN_UNION:
        plan->union_all.columns = rename_columns(renames, plan->union_all.columns);
        return;
    case PLAN_PROJECT:
        redefine_assigned(renames, plan->assignments);
        return;
    case PLAN_AGGREGATE:
        redefine_assigned(renames, plan->aggregate.keys);
        redefine_assigned(renames, plan->aggregate.aggregates);
        return;
    case PLAN_JOIN:
        if (plan->join.kind == JOIN_MARK) {
            plan->join.mark = substitution_apply_to_column(renames, plan->join.mark);
        }
        return;
    case PLAN_FILTER:
    case PLAN_SORT:
    case PLAN_LIMIT:
        return;
    }
}

Plan *plan_share(Query *query, Plan *plan, const char *name) {
    Arena *arena = query->arena;
    SharedPlan *shared = NEW(arena, SharedPlan);
    *shared =
        (SharedPlan){.name = arena_format(arena, "%s_%zu", name, query->shared.count + 1), .plan = plan};
    Plan *read = plan_create(arena, PLAN_SHARED, NULL, NULL);
    read->shared.source = shared;
    read->row_estimate = plan->row_estimate;

    /* The read takes over the columns that the nodes above know, so the plan needs new ones. */
    Substitution renames = {.query = query};
    Bitset outputs = plan_output_columns(arena, plan);
    FOR_EACH_BIT (column, outputs) {
        ColumnId copy = query_copy_column(query, column);
        substitution_rename(&renames, column, copy);
        ARRAY_PUSH(arena, &read->shared.columns,
                   (ScanColumn){.column = column, .position = shared->columns.count});
        ARRAY_PUSH(arena, &shared->columns, copy);
    }
    plan_walk(plan, redefine_columns, &renames);
    ARRAY_PUSH(arena, &query->shared, shared);
    return read;
}

Plan *plan_read_again(Query *query, const Plan *first_read, Substitution *renames) {
    Plan *read = plan_create(query->arena, PLAN_SHARED, NULL, NULL);
    read->shared.source = first_read->shared.source;
    read->row_estimate = first_read->row_estimate;
    FOR_EACH (scanned, first_read->shared.columns) {
        ColumnId copy = query_copy_column(query, scanned.column);
        substitution_rename(renames, scanned.column, copy);
        ARRAY_PUSH(query->arena, &read->shared.columns,
                   (ScanColumn){.column = copy, .position = scanned.position});
    }
    return read;
}
