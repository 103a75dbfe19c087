/* A condition that is never true empties its node, and with it whatever needs a row from there. A
 * source that is not scanned is not asked anything, so `WHERE false` and `LIMIT 0` cost nothing. */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"
#include "planner/optimize/simplify.h"

static Plan *emptied(Arena *arena, const Plan *plan) {
    Plan *empty = plan_create(arena, PLAN_VALUES, NULL, NULL);
    Bitset columns = plan_output_columns(arena, plan);
    FOR_EACH_BIT (column, columns) {
        ARRAY_PUSH(arena, &empty->values.columns, (ColumnId)column);
    }
    return empty;
}

/* Drops the terms that are always true, and says whether the rest can be. */
static bool can_hold(Arena *arena, ExpressionList *conditions) {
    *conditions = simplify_split_conditions(arena, *conditions);
    FOR_EACH (condition, *conditions) {
        TRY(condition->kind != EXPRESSION_CONSTANT);
    }
    return true;
}

static Plan *join_without_matches(Query *query, Plan *join) {
    AssignmentList mark = {0};
    switch (join->join.kind) {
    case JOIN_INNER:
    case JOIN_SEMI:
        return emptied(query->arena, join);
    case JOIN_ANTI:
        return plan_left(join);
    case JOIN_MARK:
        ARRAY_PUSH(
            query->arena, &mark,
            (Assignment){.column = join->join.mark, .expression = expression_boolean(query->arena, false)});
        return plan_project(query->arena, plan_left(join), mark);
    default:
        return plan_with_nulls_for(query, plan_left(join), plan_right(join));
    }
}

static Plan *reduce_join(Query *query, Plan *plan) {
    JoinKind kind = plan->join.kind;
    if ((kind == JOIN_FULL && plan_is_empty(plan_left(plan))) ||
        (kind == JOIN_INNER && plan_is_bare_row(plan_left(plan)))) {
        join_swap_inputs(plan);
    }
    if (plan_is_empty(plan_left(plan))) {
        return emptied(query->arena, plan);
    }
    if (plan_is_empty(plan_right(plan)) ||
        (!can_hold(query->arena, &plan->join.conditions) && kind != JOIN_FULL)) {
        return join_without_matches(query, plan);
    }
    if (kind == JOIN_INNER && plan_is_bare_row(plan_right(plan))) {
        return plan_filter(query->arena, plan_left(plan), plan->join.conditions);
    }
    return plan;
}

static Plan *reduce_union(Query *query, Plan *plan) {
    UnionPlan *all = &plan->union_all;
    size_t kept = 0;
    for (size_t index = 0; index < plan->inputs.count; index++) {
        if (!plan_is_empty(plan->inputs.items[index])) {
            plan->inputs.items[kept] = plan->inputs.items[index];
            all->input_columns.items[kept++] = all->input_columns.items[index];
        }
    }
    plan->inputs.count = all->input_columns.count = kept;
    if (kept != 1) {
        return kept == 0 ? emptied(query->arena, plan) : plan;
    }
    AssignmentList copies = {0};
    for (size_t index = 0; index < all->columns.count; index++) {
        const Expression *source = query_column(query, all->input_columns.items[0].items[index]);
        ARRAY_PUSH(query->arena, &copies,
                   (Assignment){.column = all->columns.items[index], .expression = source});
    }
    return plan_project(query->arena, plan_input(plan), copies);
}

static bool gives_no_rows(Arena *arena, Plan *plan) {
    switch (plan->kind) {
    case PLAN_SCAN:
        return !can_hold(arena, &plan->scan.filters);
    case PLAN_SHARED:
        return plan_is_empty(plan->shared.source->plan);
    case PLAN_VALUES:
    case PLAN_WORK_TABLE:
        return false;
    case PLAN_FILTER:
        return plan_is_empty(plan_input(plan)) || !can_hold(arena, &plan->conditions);
    case PLAN_AGGREGATE:
        return plan_is_empty(plan_input(plan)) && plan->aggregate.keys.count > 0;
    case PLAN_LIMIT: {
        /* A negative bound is an error even without rows, and it is the engine's to raise. */
        int64_t count = limit_number(plan->limit.count, INT64_MAX);
        return count >= 0 && limit_number(plan->limit.offset, 0) >= 0 &&
               (count == 0 || plan_is_empty(plan_input(plan)));
    }
    default:
        return plan_is_empty(plan_input(plan));
    }
}

static Plan *reduce_node(Query *query, Plan *plan) {
    if (plan->kind == PLAN_JOIN) {
        return reduce_join(query, plan);
    }
    if (plan->kind == PLAN_UNION) {
        return reduce_union(query, plan);
    }
    if (gives_no_rows(query->arena, plan)) {
        return emptied(query->arena, plan);
    }
    return plan->kind == PLAN_FILTER && plan->conditions.count == 0 ? plan_input(plan) : plan;
}

Plan *empty_relations_propagate(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, reduce_node);
}
