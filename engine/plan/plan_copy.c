#include "engine/plan/plan.h"

static void detach_values(Arena *arena, ValuesPlan *values) {
    ARRAY_DETACH(arena, values->columns);
    ARRAY_DETACH(arena, values->rows);
    for (size_t index = 0; index < values->rows.count; index++) {
        ARRAY_DETACH(arena, values->rows.items[index]);
    }
}

static void detach_expand(Arena *arena, ExpandPlan *expand) {
    ARRAY_DETACH(arena, expand->calls);
    for (size_t index = 0; index < expand->calls.count; index++) {
        ARRAY_DETACH(arena, expand->calls.items[index].columns);
    }
}

static void detach_aggregate(Arena *arena, AggregatePlan *aggregate) {
    ARRAY_DETACH(arena, aggregate->keys);
    ARRAY_DETACH(arena, aggregate->aggregates);
    ARRAY_DETACH(arena, aggregate->sets);
    for (size_t index = 0; index < aggregate->sets.count; index++) {
        aggregate->sets.items[index] = bitset_copy(arena, aggregate->sets.items[index]);
    }
}

static void detach_union(Arena *arena, UnionPlan *all) {
    ARRAY_DETACH(arena, all->columns);
    ARRAY_DETACH(arena, all->input_columns);
    for (size_t index = 0; index < all->input_columns.count; index++) {
        ARRAY_DETACH(arena, all->input_columns.items[index]);
    }
}

static void detach_lists(Arena *arena, Plan *plan) {
    ARRAY_DETACH(arena, plan->inputs);
    switch (plan->kind) {
    case PLAN_SCAN:
        ARRAY_DETACH(arena, plan->scan.columns);
        ARRAY_DETACH(arena, plan->scan.filters);
        return;
    case PLAN_VALUES:
        detach_values(arena, &plan->values);
        return;
    case PLAN_SHARED:
        ARRAY_DETACH(arena, plan->shared.columns);
        return;
    case PLAN_FILTER:
        ARRAY_DETACH(arena, plan->conditions);
        return;
    case PLAN_PROJECT:
        ARRAY_DETACH(arena, plan->assignments);
        return;
    case PLAN_JOIN:
        ARRAY_DETACH(arena, plan->join.conditions);
        return;
    case PLAN_AGGREGATE:
        detach_aggregate(arena, &plan->aggregate);
        return;
    case PLAN_UNION:
        detach_union(arena, &plan->union_all);
        return;
    case PLAN_WINDOW:
        ARRAY_DETACH(arena, plan->window.calls);
        ARRAY_DETACH(arena, plan->window.partition);
        ARRAY_DETACH(arena, plan->window.order);
        return;
    case PLAN_EXPAND:
        detach_expand(arena, &plan->expand);
        return;
    case PLAN_RECURSION:
        ARRAY_DETACH(arena, plan->recursion.columns);
        ARRAY_DETACH(arena, plan->recursion.seed_columns);
        ARRAY_DETACH(arena, plan->recursion.step_columns);
        return;
    case PLAN_WORK_TABLE:
        ARRAY_DETACH(arena, plan->work_table.columns);
        return;
    case PLAN_SORT:
        ARRAY_DETACH(arena, plan->sort_keys);
        return;
    case PLAN_LIMIT:
        ARRAY_DETACH(arena, plan->limit.partition);
        return;
    case PLAN_BARRIER:
        return;
    }
}

Plan *plan_copy_node(Arena *arena, const Plan *plan) {
    Plan *copy = arena_copy(arena, plan, sizeof *plan);
    detach_lists(arena, copy);
    return copy;
}
