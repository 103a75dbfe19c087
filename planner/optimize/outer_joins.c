/* The walk from the top carries the columns in which a null dooms a row: some condition higher up
 * would not be true for it. An outer join need not make rows that are null in one of those. */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

static void reduce(Arena *arena, Plan *plan, Bitset rejected);

static Bitset with_rejected_by(Arena *arena, Bitset rejected, ExpressionList conditions) {
    Bitset columns = bitset_copy(arena, rejected);
    FOR_EACH (condition, conditions) {
        condition_add_rejected_columns(arena, condition, &columns);
    }
    return columns;
}

static Bitset with_sources(Arena *arena, Bitset rejected, AssignmentList assignments) {
    Bitset columns = bitset_copy(arena, rejected);
    for (size_t index = assignments.count; index-- > 0;) {
        if (bitset_contains(columns, assignments.items[index].column)) {
            expression_add_strict_columns(arena, assignments.items[index].expression, &columns);
        }
    }
    return columns;
}

static bool rejects_side(Arena *arena, const Plan *side, Bitset rejected) {
    return bitset_overlaps(rejected, plan_output_columns(arena, side));
}

static void reduce_join(Arena *arena, Plan *plan, Bitset rejected) {
    JoinPlan *join = &plan->join;
    if (join->kind == JOIN_FULL && rejects_side(arena, plan_right(plan), rejected)) {
        join_swap_inputs(plan);
    }
    if (join->kind == JOIN_FULL && rejects_side(arena, plan_left(plan), rejected)) {
        join->kind = JOIN_LEFT;
    }
    if (join->kind == JOIN_LEFT && rejects_side(arena, plan_right(plan), rejected)) {
        join->kind = JOIN_INNER;
    }
    Bitset nothing = {0};
    Bitset unmatched = with_rejected_by(arena, nothing, join->conditions);
    Bitset both = bitset_union(arena, rejected, unmatched);
    bool needs_match = join->kind == JOIN_INNER || join->kind == JOIN_SEMI;
    reduce(arena, plan_left(plan), needs_match ? both : rejected);
    if (join->is_lateral) {
        return; /* the right input's turn comes once it is decorrelated */
    }
    reduce(arena, plan_right(plan), join->kind == JOIN_FULL ? nothing : needs_match ? both : unmatched);
}

static void reduce(Arena *arena, Plan *plan, Bitset rejected) {
    switch (plan->kind) {
    case PLAN_JOIN:
        reduce_join(arena, plan, rejected);
        return;
    case PLAN_FILTER:
        rejected = with_rejected_by(arena, rejected, plan->conditions);
        break;
    case PLAN_PROJECT:
        rejected = with_sources(arena, rejected, plan->assignments);
        break;
    case PLAN_AGGREGATE:
        rejected = with_sources(arena, rejected, plan->aggregate.keys);
        break;
    case PLAN_SORT:
    case PLAN_EXPAND:
        break;
    default:
        rejected = (Bitset){0};
        break;
    }
    FOR_EACH (input, plan->inputs) {
        reduce(arena, input, rejected);
    }
}

Plan *outer_joins_reduce(Query *query, Plan *plan) {
    reduce(query->arena, plan, (Bitset){0});
    return plan;
}
