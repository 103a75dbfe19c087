/* The engine keeps only the best rows of a sort that stands directly under a limit, and what is
 * projected above the limit is computed for those rows alone. */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

/* Takes out of a projection the assignments that the node above does not need, and returns them. */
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

static Plan *push_limit(Arena *arena, Plan *limit) {
    AssignmentList postponed = postpone(arena, limit);
    if (postponed.count > 0) {
        return plan_project(arena, push_limit(arena, limit), postponed);
    }
    if (plan_input(limit)->kind == PLAN_SORT) {
        postponed = postpone(arena, plan_input(limit));
    }
    return plan_project(arena, limit, postponed);
}

static Plan *without_order(Plan *plan) {
    if (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT) {
        plan->inputs.items[0] = without_order(plan_input(plan));
    }
    return plan->kind == PLAN_SORT ? plan_input(plan) : plan;
}

static Plan *rewrite_node(Query *query, Plan *plan) {
    if (plan->kind == PLAN_JOIN) {
        plan->inputs.items[0] = without_order(plan_left(plan));
        plan->inputs.items[1] = without_order(plan_right(plan));
    }
    return plan->kind == PLAN_LIMIT ? push_limit(query->arena, plan) : plan;
}

Plan *limits_push_down(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, rewrite_node);
}
