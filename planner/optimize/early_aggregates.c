/* When aggregates read only one input of the join below them, that input can be grouped first, by
 * whatever else of it is used. The join then pairs groups instead of rows, and the aggregate above
 * combines the partial results. It pays if the groups are few and the join would have removed little. */
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

static const double LEAST_ROWS_PER_GROUP = 8;
static const double LEAST_FRACTION_JOINED = 0.5;
static const double LEAST_ROWS = 10000;

/* The arguments will be computed for rows that the join drops, and not for rows that it adds. */
static bool can_start_early(Arena *arena, const Expression *call, Bitset columns) {
    TRY(!call->aggregate.has_filter);
    FOR_EACH (argument, call->arguments) {
        Bitset strict = {0};
        expression_add_strict_columns(arena, argument, &strict);
        TRY(expression_is_harmless(argument) && expression_refers_only_to(argument, columns) &&
            !bitset_is_empty(strict));
    }
    return true;
}

/* The side's columns that the join and the keys above use; empty if grouping it early is wrong or
 * not worth it. */
static Bitset choose_keys(Estimator *estimator, const Plan *aggregate, const Plan *side) {
    Arena *arena = estimator->query->arena;
    const Plan *join = plan_input(aggregate);
    Bitset none = {0};
    if (side->row_estimate < LEAST_ROWS || join->row_estimate < side->row_estimate * LEAST_FRACTION_JOINED) {
        return none;
    }
    Bitset columns = plan_output_columns(arena, side);
    FOR_EACH (call, aggregate->aggregate.aggregates) {
        if (!can_start_early(arena, call.expression, columns)) {
            return none;
        }
    }
    Bitset used = plan_used_columns(arena, join);
    FOR_EACH (key, aggregate->aggregate.keys) {
        expression_add_columns(arena, key.expression, &used);
    }
    Bitset keys = bitset_intersection(arena, used, columns);
    FOR_EACH_BIT (key, keys) {
        if (type_has_many_spellings(query_column_type(estimator->query, key))) {
            return none;
        }
    }
    double groups = estimate_combinations(estimator, column_list(arena, keys));
    return groups * LEAST_ROWS_PER_GROUP <= side->row_estimate ? keys : none;
}

/* Splits one call in two, and returns its result. */
static const Expression *split_call(Query *query, const Expression *call, AssignmentList *partials,
                                    AssignmentList *finals) {
    const char *name = call->aggregate.function->signature.name;
    const Expression *partial = query_column(query, assign_new_column(query, partials, name, call));
    if (call->arguments.count == 0) {
        /* count(*) also counts a row that an outer join made up. */
        partial = expression_coalesce(query->arena, partial, expression_bigint(query->arena, 1));
    }
    return aggregate_merge(query, call, partial, finals);
}

static Plan *group_early(Query *query, Plan *aggregate, Plan **side, Bitset key_columns) {
    Substitution renames = {.query = query};
    AssignmentList keys = {0};
    FOR_EACH_BIT (column, key_columns) {
        substitution_rename(&renames, column, assign_copy(query, &keys, column));
    }
    AssignmentList partials = {0};
    AssignmentList results = {0};
    AssignmentList finals = {0};
    AssignmentList quotients = aggregates_split_averages(query, &aggregate->aggregate.aggregates);
    FOR_EACH (call, aggregate->aggregate.aggregates) {
        call.expression = split_call(query, call.expression, &partials, &finals);
        ARRAY_PUSH(query->arena, &results, call);
    }
    aggregate->aggregate.aggregates = finals;
    ARRAY_EXTEND(query->arena, &results, quotients);
    *side = plan_aggregate(query->arena, *side, keys, partials);
    substitution_apply_to_node(&renames, aggregate);
    substitution_apply_to_node(&renames, plan_input(aggregate));
    plan_input(aggregate)->row_estimate = 0;
    return plan_project(query->arena, aggregate, results);
}

static bool aggregates_a_join(const Plan *plan) {
    TRY(plan->kind == PLAN_AGGREGATE && !node_is_volatile(plan) &&
        aggregates_can_split(plan->aggregate.aggregates));
    const Plan *join = plan_input(plan);
    return (plan_is_join(join, JOIN_INNER) || plan_is_join(join, JOIN_LEFT) ||
            plan_is_join(join, JOIN_RIGHT)) &&
           !node_is_volatile(join);
}

static Plan *rewrite(Estimator *estimator, Plan *plan) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = rewrite(estimator, plan->inputs.items[index]);
    }
    for (size_t index = 0; index < 2 && aggregates_a_join(plan); index++) {
        Plan **side = &plan_input(plan)->inputs.items[index];
        Bitset keys = choose_keys(estimator, plan, *side);
        if (!bitset_is_empty(keys)) {
            return group_early(estimator->query, plan, side, keys);
        }
    }
    return plan;
}

void early_aggregates_add(Estimator *estimator) {
    FOR_EACH (shared, estimator->query->shared) {
        shared->plan = rewrite(estimator, shared->plan);
    }
    estimator->query->root = rewrite(estimator, estimator->query->root);
}
