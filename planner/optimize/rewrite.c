#include "planner/optimize/rewrite.h"

#include "base/arena_meter.h"
#include "planner/optimize/properties.h"

ExpressionList expression_list_from(Arena *arena, const Expression *const *items, size_t count) {
    return (ExpressionList){
        .items = arena_copy(arena, items, count * sizeof(Expression *)), .count = count, .capacity = count};
}

void plan_rewrite_inputs(Query *query, Plan *plan, Rule *rule) {
    for (size_t index = 0; index < plan->inputs.count && !arena_is_overdrawn(query->arena); index++) {
        plan->inputs.items[index] = rule(query, plan->inputs.items[index]);
    }
}

Plan *plan_rewrite_upward(Query *query, Plan *plan, Rule *rule) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = plan_rewrite_upward(query, plan->inputs.items[index], rule);
    }
    return arena_is_overdrawn(query->arena) ? plan : rule(query, plan);
}

void plan_walk(Plan *plan, void (*visit)(Plan *node, void *context), void *context) {
    FOR_EACH (input, plan->inputs) {
        plan_walk(input, visit, context);
    }
    visit(plan, context);
}

typedef void ColumnVisitor(ColumnId *place, void *context);

static void visit_listed(ColumnList columns, ColumnVisitor *visit, void *context) {
    for (size_t index = 0; index < columns.count; index++) {
        visit(&columns.items[index], context);
    }
}

static void visit_assigned(AssignmentList assignments, ColumnVisitor *visit, void *context) {
    for (size_t index = 0; index < assignments.count; index++) {
        visit(&assignments.items[index].column, context);
    }
}

static void visit_scanned(ScanColumnList columns, ColumnVisitor *visit, void *context) {
    for (size_t index = 0; index < columns.count; index++) {
        visit(&columns.items[index].column, context);
    }
}

void plan_visit_definitions(Plan *plan, ColumnVisitor *visit, void *context) {
    switch (plan->kind) {
    case PLAN_SCAN:
        visit_scanned(plan->scan.columns, visit, context);
        return;
    case PLAN_SHARED:
        visit_scanned(plan->shared.columns, visit, context);
        return;
    case PLAN_WORK_TABLE:
        visit_scanned(plan->work_table.columns, visit, context);
        return;
    case PLAN_VALUES:
        visit_listed(plan->values.columns, visit, context);
        return;
    case PLAN_UNION:
        visit_listed(plan->union_all.columns, visit, context);
        return;
    case PLAN_RECURSION:
        visit_listed(plan->recursion.columns, visit, context);
        return;
    case PLAN_PROJECT:
        visit_assigned(plan->assignments, visit, context);
        return;
    case PLAN_AGGREGATE:
        visit_assigned(plan->aggregate.keys, visit, context);
        visit_assigned(plan->aggregate.aggregates, visit, context);
        return;
    case PLAN_JOIN:
        if (plan->join.kind == JOIN_MARK) {
            visit(&plan->join.mark, context);
        }
        return;
    case PLAN_WINDOW:
        for (size_t index = 0; index < plan->window.calls.count; index++) {
            visit(&plan->window.calls.items[index].column, context);
        }
        return;
    case PLAN_EXPAND:
        FOR_EACH (call, plan->expand.calls) {
            visit_listed(call.columns, visit, context);
        }
        if (plan->expand.has_ordinality) {
            visit(&plan->expand.ordinality, context);
        }
        return;
    case PLAN_FILTER:
    case PLAN_SORT:
    case PLAN_LIMIT:
    case PLAN_BARRIER:
        return;
    }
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

static SortKeyList rename_sort_keys(Substitution *substitution, SortKeyList keys) {
    SortKeyList renamed = {0};
    FOR_EACH (key, keys) {
        key.column = substitution_apply_to_column(substitution, key.column);
        ARRAY_PUSH(substitution->query->arena, &renamed, key);
    }
    return renamed;
}

void substitution_apply_to_node(Substitution *substitution, Plan *plan) {
    plan_rewrite_expressions(plan, substitute, substitution);
    if (plan->kind == PLAN_SORT) {
        plan->sort_keys = rename_sort_keys(substitution, plan->sort_keys);
    } else if (plan->kind == PLAN_WINDOW) {
        plan->window.partition = rename_columns(substitution, plan->window.partition);
        plan->window.order = rename_sort_keys(substitution, plan->window.order);
    } else if (plan->kind == PLAN_RECURSION) {
        plan->recursion.seed_columns = rename_columns(substitution, plan->recursion.seed_columns);
        plan->recursion.step_columns = rename_columns(substitution, plan->recursion.step_columns);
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

const Expression *expression_as_numeric(Arena *arena, const Expression *value) {
    return value->type.id == TYPE_NUMERIC ? value : expression_cast(arena, value, type_plain(TYPE_NUMERIC));
}

const Expression *expression_in_numerics(Arena *arena, const char *name, const Expression *left,
                                         const Expression *right) {
    return expression_call(
        arena, function_find_exact(name, (TypeId[]){TYPE_NUMERIC, TYPE_NUMERIC}, 2),
        EXPRESSIONS(arena, expression_as_numeric(arena, left), expression_as_numeric(arena, right)));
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

const Expression *aggregate_over(Arena *arena, const Expression *call, const Expression *argument) {
    Expression *other = expression_create(arena, EXPRESSION_AGGREGATE, call->type, &argument, 1);
    other->aggregate.function = call->aggregate.function;
    return other;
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

Plan *plan_with_nulls_for(Query *query, Plan *plan, const Plan *absent) {
    AssignmentList nulls = {0};
    Bitset columns = plan_output_columns(query->arena, absent);
    FOR_EACH_BIT (column, columns) {
        const Expression *null = expression_null(query->arena, query_column_type(query, column));
        ARRAY_PUSH(query->arena, &nulls, (Assignment){.column = column, .expression = null});
    }
    return plan_project(query->arena, plan, nulls);
}

Plan *plan_restore_order(Arena *arena, Plan *plan, SortKeyList ordering) {
    if (sort_keys_begin_with(plan_ordering(plan), ordering)) {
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
