/* Projections only add columns, so one can go anywhere between its inputs' definitions and its first
 * use, short of passing a join that would have filled its columns with nulls. */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

static Plan *remove_copies(Substitution *originals, Plan *plan) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = remove_copies(originals, plan->inputs.items[index]);
    }
    if (plan->kind != PLAN_PROJECT) {
        substitution_apply_to_node(originals, plan);
        return plan;
    }
    size_t kept = 0;
    FOR_EACH (assignment, plan->assignments) {
        assignment.expression = substitution_apply(originals, assignment.expression);
        if (assignment.expression->kind == EXPRESSION_COLUMN) {
            substitution_add(originals, assignment.column, assignment.expression);
        } else {
            plan->assignments.items[kept++] = assignment;
        }
    }
    plan->assignments.count = kept;
    return kept == 0 ? plan_input(plan) : plan;
}

void projections_remove_copies(Query *query) {
    Substitution originals = {.query = query};
    FOR_EACH (shared, query->shared) {
        shared->plan = remove_copies(&originals, shared->plan);
        for (size_t index = 0; index < shared->columns.count; index++) {
            shared->columns.items[index] =
                substitution_apply_to_column(&originals, shared->columns.items[index]);
        }
    }
    query->root = remove_copies(&originals, query->root);
    for (size_t index = 0; index < query->results.count; index++) {
        ResultColumn *result = &query->results.items[index];
        result->column = substitution_apply_to_column(&originals, result->column);
    }
}

static bool uses_assignments(Arena *arena, const Plan *plan, const Plan *project) {
    Bitset used = plan_used_columns(arena, plan);
    FOR_EACH (assignment, project->assignments) {
        if (bitset_contains(used, assignment.column)) {
            return true;
        }
    }
    return false;
}

/* Above a join an expression may be computed more often, which is worth it only to let the joins
 * below be reordered with those above, or to spare it rows for which it might fail. */
static bool should_lift(Arena *arena, const Plan *plan, size_t index) {
    const Plan *project = plan->inputs.items[index];
    TRY(project->kind == PLAN_PROJECT && !node_is_volatile(project));
    if (plan->kind == PLAN_JOIN) {
        TRY(plan->join.kind == JOIN_INNER || (index == 0 && plan->join.kind != JOIN_FULL));
        TRY(plan_input(project)->inputs.count > 0 || node_can_fail(project));
    }
    return !uses_assignments(arena, plan, project);
}

static Plan *lift_inputs(Query *query, Plan *plan) {
    AssignmentList lifted = {0};
    if (plan->kind == PLAN_PROJECT && plan_input(plan)->kind == PLAN_PROJECT) {
        ARRAY_EXTEND(query->arena, &plan_input(plan)->assignments, plan->assignments);
        return plan_input(plan);
    }
    for (size_t index = 0; index < plan->inputs.count; index++) {
        if ((plan->kind == PLAN_JOIN || plan->kind == PLAN_FILTER) &&
            should_lift(query->arena, plan, index)) {
            ARRAY_EXTEND(query->arena, &lifted, plan->inputs.items[index]->assignments);
            plan->inputs.items[index] = plan_input(plan->inputs.items[index]);
        }
    }
    return plan_project(query->arena, plan, lifted);
}

Plan *projections_lift(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, lift_inputs);
}
