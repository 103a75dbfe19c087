/* Conditions sink to the lowest node that has their columns, as they do in PostgreSQL. Wherever they
 * meet, those from lower in the plan stay ahead, so a test that guards a division still comes first.
 * A volatile condition does not move. */
#include "base/arena_meter.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"
#include "planner/optimize/simplify.h"

enum {
    /* Putting assignments in place of their columns can double a condition at every projection. */
    INLINED_NODE_LIMIT = 200
};

/* Returns the plan with the conditions, none of them volatile, applied somewhere in it. */
static Plan *push(Query *query, Plan *plan, ExpressionList conditions);

static ExpressionList concatenate(Arena *arena, ExpressionList first, ExpressionList second) {
    ARRAY_EXTEND(arena, &first, second);
    return simplify_split_conditions(arena, first);
}

static Plan *push_into_input(Query *query, Plan *plan, ExpressionList passing, ExpressionList staying) {
    plan->inputs.items[0] = push(query, plan_input(plan), passing);
    return plan_filter(query->arena, plan, staying);
}

/* Once one condition stays at a node, a later one that can fail must not overtake it. */
static bool may_overtake(const Expression *condition, ExpressionList staying) {
    return staying.count == 0 || !expression_can_fail(condition);
}

static Plan *push_into_filter(Query *query, Plan *plan, ExpressionList conditions) {
    ExpressionList all = concatenate(query->arena, plan->conditions, conditions);
    ExpressionList passing = {0};
    ExpressionList staying = {0};
    FOR_EACH (condition, all) {
        ARRAY_PUSH(query->arena, expression_is_volatile(condition) ? &staying : &passing, condition);
    }
    return plan_filter(query->arena, push(query, plan_input(plan), passing), staying);
}

/* Restates conditions on a node's assignments as conditions on its input, where it can. `opaque`
 * are the other columns that the node defines. */
static Plan *push_through_assignments(Query *query, Plan *plan, AssignmentList assignments, Bitset opaque,
                                      ExpressionList conditions) {
    Arena *arena = query->arena;
    Substitution definitions = {.query = query};
    for (size_t index = 0; index < assignments.count && conditions.count > 0; index++) {
        const Expression *definition = substitution_apply(&definitions, assignments.items[index].expression);
        if (expression_is_small(definition, INLINED_NODE_LIMIT) && !expression_is_volatile(definition) &&
            !expression_refers_to(definition, opaque)) {
            substitution_add(&definitions, assignments.items[index].column, definition);
        } else {
            bitset_add(arena, &opaque, assignments.items[index].column);
        }
    }
    ExpressionList passing = {0};
    ExpressionList staying = {0};
    FOR_EACH (condition, conditions) {
        const Expression *restated = substitution_apply(&definitions, condition);
        bool is_bearable = restated == condition || condition->kind == EXPRESSION_IN ||
                           expression_is_small(restated, INLINED_NODE_LIMIT);
        if (is_bearable && !expression_refers_to(condition, opaque) && may_overtake(restated, staying)) {
            ARRAY_PUSH(arena, &passing, restated);
        } else {
            ARRAY_PUSH(arena, &staying, condition);
        }
    }
    return push_into_input(query, plan, simplify_split_conditions(arena, passing), staying);
}

static Plan *push_into_aggregate(Query *query, Plan *plan, ExpressionList conditions) {
    if (plan->aggregate.keys.count == 0) {
        return push_into_input(query, plan, (ExpressionList){0}, conditions);
    }
    Bitset results = {0};
    FOR_EACH (call, plan->aggregate.aggregates) {
        bitset_add(query->arena, &results, call.column);
    }
    return push_through_assignments(query, plan, plan->aggregate.keys, results, conditions);
}

/* Only the conditions on these columns alone pass the node. */
static Plan *push_on_columns(Query *query, Plan *plan, Bitset columns, ExpressionList conditions) {
    ExpressionList passing = {0};
    ExpressionList staying = {0};
    FOR_EACH (condition, conditions) {
        bool passes = expression_refers_only_to(condition, columns) && may_overtake(condition, staying);
        ARRAY_PUSH(query->arena, passes ? &passing : &staying, condition);
    }
    return push_into_input(query, plan, passing, staying);
}

static Plan *push_into_barrier(Query *query, Plan *plan, ExpressionList conditions) {
    ExpressionList passing = {0};
    ExpressionList staying = {0};
    FOR_EACH (condition, conditions) {
        ARRAY_PUSH(query->arena, expression_is_leakproof(condition) ? &passing : &staying, condition);
    }
    Plan *input = plan->inputs.items[0] = push(query, plan_input(plan), passing);
    /* A local scan applies the filters that can fail in their order, and after all the others. */
    const ScanPlan *scan = plan_only_scan(input);
    return scan != NULL && scan->table->remote == NULL ? push(query, input, staying)
                                                       : plan_filter(query->arena, plan, staying);
}

static Plan *push_into_union(Query *query, Plan *plan, ExpressionList conditions) {
    const UnionPlan *all = &plan->union_all;
    for (size_t input = 0; input < plan->inputs.count && !arena_is_overdrawn(query->arena); input++) {
        Substitution renames = {.query = query};
        for (size_t index = 0; index < all->columns.count && conditions.count > 0; index++) {
            substitution_rename(&renames, all->columns.items[index],
                                all->input_columns.items[input].items[index]);
        }
        ExpressionList renamed = {0};
        FOR_EACH (condition, conditions) {
            ARRAY_PUSH(query->arena, &renamed, substitution_apply(&renames, condition));
        }
        plan->inputs.items[input] = push(query, plan->inputs.items[input], renamed);
    }
    return plan;
}

typedef struct Side {
    Bitset columns;
    ExpressionList conditions;
} Side;

/* Hands the side the conditions that it can apply, and what follows for it from the others, which
 * are returned. */
static ExpressionList offer(Arena *arena, Side *side, ExpressionList conditions) {
    ExpressionList rest = {0};
    FOR_EACH (condition, conditions) {
        if (expression_refers_only_to(condition, side->columns) && !expression_is_volatile(condition)) {
            ARRAY_PUSH(arena, &side->conditions, condition);
            continue;
        }
        ARRAY_PUSH(arena, &rest, condition);
        const Expression *weaker = condition_weaken_to(arena, condition, side->columns);
        if (weaker != NULL) {
            expression_split_and(arena, weaker, &side->conditions);
        }
    }
    return rest;
}

static Plan *push_into_join(Query *query, Plan *plan, ExpressionList conditions) {
    Arena *arena = query->arena;
    JoinPlan *join = &plan->join;
    Side left = {.columns = plan_output_columns(arena, plan_left(plan))};
    Side right = {.columns = plan_output_columns(arena, plan_right(plan))};
    if (join->kind == JOIN_INNER) {
        join->conditions = concatenate(arena, join->conditions, conditions);
        conditions = (ExpressionList){0};
    }
    if (join->kind == JOIN_INNER || join->kind == JOIN_SEMI) {
        join->conditions = offer(arena, &left, join->conditions);
    }
    if (join->kind != JOIN_FULL) {
        conditions = offer(arena, &left, conditions);
    }
    if (join->kind != JOIN_FULL && !join->is_lateral) {
        join->conditions = offer(arena, &right, join->conditions);
    }
    plan->inputs.items[0] = push(query, plan_left(plan), left.conditions);
    if (!join->is_lateral) {
        plan->inputs.items[1] = push(query, plan_right(plan), right.conditions);
    }
    return plan_filter(arena, plan, conditions);
}

static Plan *push(Query *query, Plan *plan, ExpressionList conditions) {
    if (arena_is_overdrawn(query->arena)) {
        return plan_filter(query->arena, plan, conditions);
    }
    ExpressionList none = {0};
    switch (plan->kind) {
    case PLAN_SCAN:
        plan->scan.filters = concatenate(query->arena, plan->scan.filters, conditions);
        return plan;
    case PLAN_VALUES:
    case PLAN_SHARED:
    case PLAN_WORK_TABLE:
    case PLAN_RECURSION:
        plan_rewrite_inputs(query, plan, push_down_conditions);
        return plan_filter(query->arena, plan, conditions);
    case PLAN_WINDOW:
        return push_on_columns(query, plan, column_set(query->arena, plan->window.partition), conditions);
    case PLAN_EXPAND:
        return push_on_columns(query, plan, plan_output_columns(query->arena, plan_input(plan)), conditions);
    case PLAN_FILTER:
        return push_into_filter(query, plan, conditions);
    case PLAN_PROJECT:
        return push_through_assignments(query, plan, plan->assignments, (Bitset){0}, conditions);
    case PLAN_JOIN:
        return push_into_join(query, plan, conditions);
    case PLAN_AGGREGATE:
        return push_into_aggregate(query, plan, conditions);
    case PLAN_SORT:
        return push_into_input(query, plan, conditions, none);
    case PLAN_LIMIT:
        return push_into_input(query, plan, none, conditions);
    case PLAN_UNION:
        return push_into_union(query, plan, conditions);
    case PLAN_BARRIER:
        return push_into_barrier(query, plan, conditions);
    }
    UNREACHABLE();
}

Plan *push_down_conditions(Query *query, Plan *plan) {
    return push(query, plan, (ExpressionList){0});
}
