/* The walk from the top carries the columns in which a null dooms a row: some condition higher up
 * would not be true for it. An outer join need not make rows that are null in one of those. */
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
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
    case PLAN_BARRIER:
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

/* A right column that no match leaves null is null only in the unmatched rows. */
static Plan *make_anti(Query *query, Plan *plan) {
    Arena *arena = query->arena;
    if (plan->kind != PLAN_FILTER || !plan_is_join(plan_input(plan), JOIN_LEFT)) {
        return plan;
    }
    Plan *join = plan_input(plan);
    Bitset never_null =
        bitset_intersection(arena, with_rejected_by(arena, (Bitset){0}, join->join.conditions),
                            plan_output_columns(arena, plan_right(join)));
    ExpressionList others = {0};
    FOR_EACH (condition, plan->conditions) {
        if (condition->kind != EXPRESSION_IS_NULL ||
            condition->arguments.items[0]->kind != EXPRESSION_COLUMN ||
            !expression_refers_to(condition, never_null)) {
            ARRAY_PUSH(arena, &others, condition);
        }
    }
    if (others.count == plan->conditions.count) {
        return plan;
    }
    /* The nulls take over the right input's columns. */
    Plan *nulls = plan_with_nulls_for(query, join, plan_right(join));
    Substitution renames = {.query = query};
    join->inputs.items[1] = plan_copy(query, plan_right(join), &renames);
    substitution_apply_to_node(&renames, join);
    join->join.kind = JOIN_ANTI;
    return plan_filter(arena, nulls, others);
}

Plan *outer_joins_make_anti(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, make_anti);
}
