/* The engine keeps only the best rows of a sort that stands under a limit. Whatever can wait until
 * after the limit, such as a projection or a scalar subquery, is computed for those rows alone. */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

/* Takes out of a projection the assignments that the node above it does not need, and returns them. */
static AssignmentList postpone(Arena *arena, Plan *plan) {
    Plan *project = plan_input(plan);
    AssignmentList postponed = {0};
    if (project->kind != PLAN_PROJECT) {
        return postponed;
    }
    Bitset needed = plan_used_columns(arena, plan);
    for (size_t index = project->assignments.count; index-- > 0;) {
        Assignment assignment = project->assignments.items[index];
        if (bitset_contains(needed, assignment.column)) {
            expression_add_columns(arena, assignment.expression, &needed);
        }
    }
    AssignmentList kept = {0};
    FOR_EACH (assignment, project->assignments) {
        ARRAY_PUSH(arena, bitset_contains(needed, assignment.column) ? &kept : &postponed, assignment);
    }
    plan->inputs.items[0] = plan_project(arena, plan_input(project), kept);
    return postponed;
}

static Plan *without_order(Plan *plan) {
    if (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT) {
        plan->inputs.items[0] = without_order(plan_input(plan));
    }
    return plan->kind == PLAN_SORT ? plan_input(plan) : plan;
}

static Plan *push_limit(Arena *arena, Plan *limit);

/* Every left row gives at least one result, so the first results come from as many first left rows. */
static void limit_left_input(Arena *arena, const Plan *limit, Plan *join) {
    int64_t count = limit_rows_needed(limit);
    if (count >= 0) {
        Plan *left = plan_restore_order(arena, without_order(plan_left(join)), plan_ordering(limit));
        join->inputs.items[0] = without_order(push_limit(arena, plan_first_rows(arena, left, count)));
    }
}

static Plan *push_limit(Arena *arena, Plan *limit) {
    Plan *lowest = plan_input(limit)->kind == PLAN_SORT ? plan_input(limit) : limit;
    AssignmentList postponed = postpone(arena, lowest);
    if (postponed.count > 0) {
        return plan_project(arena, push_limit(arena, limit), postponed);
    }
    Plan *join = plan_input(lowest);
    if (join->kind != PLAN_JOIN ||
        !bitset_is_subset(plan_used_columns(arena, lowest), plan_output_columns(arena, plan_left(join)))) {
        return limit;
    }
    if (join_keeps_each_left_row_once(join)) {
        SortKeyList ordering = plan_ordering(limit);
        lowest->inputs.items[0] = plan_left(join);
        join->inputs.items[0] = without_order(push_limit(arena, limit));
        return plan_restore_order(arena, join, ordering);
    }
    if (join->join.kind == JOIN_LEFT) {
        limit_left_input(arena, limit, join);
    }
    return limit;
}

/* Such a join will become an expansion of its left input, which keeps that input's order. */
static bool joins_lateral_function(const Plan *join) {
    const Plan *right = plan_right(join);
    while (right->kind == PLAN_PROJECT || right->kind == PLAN_FILTER) {
        right = plan_input(right);
    }
    return join->join.is_lateral && right->kind == PLAN_EXPAND;
}

static Plan *rewrite_node(Query *query, Plan *plan) {
    if (plan->kind == PLAN_JOIN && !joins_lateral_function(plan)) {
        plan->inputs.items[0] = without_order(plan_left(plan));
        plan->inputs.items[1] = without_order(plan_right(plan));
    }
    return plan->kind == PLAN_LIMIT && plan->limit.partition.count == 0 ? push_limit(query->arena, plan)
                                                                        : plan;
}

Plan *limits_push_down(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, rewrite_node);
}
