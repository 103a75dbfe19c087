/* When aggregates take their values from one input of the join below them, that input can be grouped first,
 * by whatever else of it is used. The join then pairs groups instead of rows, and the aggregate above merges
 * the partial results. A CASE or a FILTER that only chooses among such values chooses among their partial
 * results. */
#include <math.h>

#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

static const double LEAST_FRACTION_JOINED = 0.5;
static const double LEAST_ROWS = 10000;
/* The estimates are rough, so the gain must be clear. */
static const double MOST_FRACTION_OF_COST = 0.75;
/* Nanoseconds for a row. */
static const double JOIN_COST = 5;
static const double GROUPING_COST = 3;
static const double KEY_COST = 3;
static const double CALL_COST = 1;
static const double CHOICE_COST = 2;

/* An aggregate, split in two. */
typedef struct Split {
    Query *query;
    Bitset columns;   /* of the input that is grouped first */
    bool may_be_null; /* the join makes up rows for it */
    CallSet partials;
    AssignmentList merges;
    AssignmentList results;
} Split;

/* The arguments will be computed for rows that the join drops, and not for rows that it adds. */
static bool can_start_early(const Split *split, const Expression *call) {
    FOR_EACH (argument, call->arguments) {
        Bitset strict = {0};
        expression_add_strict_columns(split->query->arena, argument, &strict);
        TRY(expression_is_harmless(argument) && expression_refers_only_to(argument, split->columns) &&
            !(split->may_be_null && bitset_is_empty(strict)));
    }
    return true;
}

static const Expression *partial_of(Split *split, const Expression *call);

static const Expression *partial_of_case(Split *split, const Expression *call) {
    Arena *arena = split->query->arena;
    ExpressionList arguments = call->arguments.items[0]->arguments;
    Expression *choice =
        expression_create(arena, EXPRESSION_CASE, call->type, arguments.items, arguments.count);
    for (size_t index = 0; index < arguments.count; index++) {
        const Expression *value = arguments.items[index];
        if (index % 2 == 0 && index + 1 < arguments.count) {
            continue;
        }
        bool is_null = value->kind == EXPRESSION_CONSTANT && value->value.is_null;
        Expression *branch = arena_copy(arena, aggregate_over(arena, call, value), sizeof *call);
        branch->type = function_result_type(&call->aggregate.function->signature, &value->type);
        TRY(choice->arguments.items[index] =
                is_null ? expression_null(arena, call->type) : partial_of(split, branch));
    }
    return choice;
}

/* The call's result for the rows that one row of the join stands for; NULL if there is no way to get that. */
static const Expression *partial_of(Split *split, const Expression *call) {
    Query *query = split->query;
    if (can_start_early(split, call)) {
        const Expression *partial = aggregate_find_or_add(query, &split->partials, call);
        /* count(*) also counts a row that an outer join made up. */
        return split->may_be_null && call->arguments.count == 0
                   ? expression_coalesce(query->arena, partial, expression_bigint(query->arena, 1))
                   : partial;
    }
    if (call->aggregate.has_filter) {
        Expression *unfiltered = arena_copy(query->arena, call, sizeof *call);
        unfiltered->aggregate.has_filter = false;
        unfiltered->arguments = aggregate_arguments(call);
        const Expression *partial = partial_of(split, unfiltered);
        return partial == NULL ? NULL : expression_when(query->arena, aggregate_filter(call), partial);
    }
    return call->arguments.items[0]->kind == EXPRESSION_CASE ? partial_of_case(split, call) : NULL;
}

static bool split_calls(Split *split, AssignmentList calls) {
    Query *query = split->query;
    FOR_EACH (call, calls) {
        TRY(!call.expression->is_hazard);
    }
    AssignmentList quotients = aggregates_split_averages(query, &calls);
    FOR_EACH (call, calls) {
        if (aggregate_ignores_repeats(call.expression) &&
            !expression_refers_to(call.expression, split->columns)) {
            ARRAY_PUSH(query->arena, &split->merges, call);
            continue;
        }
        const Expression *partial = partial_of(split, call.expression);
        TRY(partial);
        call.expression = aggregate_merge(query, call.expression, partial, &split->merges);
        ARRAY_PUSH(query->arena, &split->results, call);
    }
    ARRAY_EXTEND(query->arena, &split->results, quotients);
    return true;
}

static double grouping_cost(const Query *query, Bitset keys, AssignmentList calls) {
    double cost = GROUPING_COST + estimate_width(query, keys) * KEY_COST;
    FOR_EACH (call, calls) {
        bool chooses =
            call.expression->aggregate.has_filter || expression_contains(call.expression, EXPRESSION_CASE);
        cost += CALL_COST + (chooses ? CHOICE_COST : 0);
    }
    return cost;
}

static Bitset key_columns(Arena *arena, AssignmentList keys) {
    Bitset columns = {0};
    FOR_EACH (key, keys) {
        bitset_add(arena, &columns, key.column);
    }
    return columns;
}

static bool pays(Estimator *estimator, const Plan *aggregate, const Split *split, Bitset keys, double rows) {
    Query *query = estimator->query;
    double late = JOIN_COST + grouping_cost(query, key_columns(query->arena, aggregate->aggregate.keys),
                                            aggregate->aggregate.aggregates);
    double combinations = estimate_combinations(estimator, column_list(query->arena, keys));
    double fraction_left = -expm1(-rows / combinations) * combinations / rows;
    return grouping_cost(query, keys, split->partials.list) + late * fraction_left <
           late * MOST_FRACTION_OF_COST;
}

/* Whether the join's runtime filter leaves its left input just the rows that have a match. */
static bool filters_left_input(Arena *arena, const Plan *join) {
    ExpressionList conditions = join->join.conditions;
    return join->join.kind == JOIN_INNER && conditions.count == 1 &&
           condition_equates_columns(conditions.items[0]) &&
           expression_refers_to(conditions.items[0], plan_filterable_columns(arena, plan_left(join)));
}

static bool joins_most_rows(Arena *arena, const Plan *join, size_t index) {
    double rows = join->inputs.items[index]->row_estimate;
    return fmin(rows, join->row_estimate) >= LEAST_ROWS &&
           (join->row_estimate >= rows * LEAST_FRACTION_JOINED ||
            (index == 0 && filters_left_input(arena, join)));
}

static Plan *rewrite(Estimator *estimator, Plan *plan);

/* NULL if grouping that input of the join early is wrong or not worth it. */
static Plan *group_early(Estimator *estimator, Plan *aggregate, size_t index) {
    Query *query = estimator->query;
    Plan *join = plan_input(aggregate);
    Plan *side = join->inputs.items[index];
    TRY(joins_most_rows(query->arena, join, index));
    Split split = {.query = query,
                   .columns = plan_output_columns(query->arena, side),
                   .may_be_null = !node_passes_rows_of_input(join, index)};
    TRY(split_calls(&split, aggregate->aggregate.aggregates));

    Plan upper = *aggregate;
    upper.aggregate.aggregates = split.merges;
    Bitset used = bitset_union(query->arena, plan_used_columns(query->arena, join),
                               plan_used_columns(query->arena, &upper));
    used = bitset_intersection(query->arena, used, split.columns);
    FOR_EACH_BIT (column, used) {
        TRY(!type_has_many_spellings(query_column_type(query, column)));
    }
    /* Without keys it would make a row out of none. */
    TRY(!bitset_is_empty(used) && pays(estimator, aggregate, &split, used, side->row_estimate));

    Substitution renames = {.query = query};
    AssignmentList keys = {0};
    FOR_EACH_BIT (column, used) {
        substitution_rename(&renames, column, assign_copy(query, &keys, column));
    }
    *aggregate = upper;
    Plan *lower = plan_aggregate(query->arena, side, keys, split.partials.list);
    estimate_node(estimator, lower);
    join->inputs.items[index] = rewrite(estimator, lower);
    join->row_estimate = 0;
    substitution_apply_to_node(&renames, aggregate);
    substitution_apply_to_node(&renames, join);
    return plan_project(query->arena, aggregate, split.results);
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
    for (size_t index = 0; index < 2 && aggregates_a_join(plan); index++) {
        Plan *split = group_early(estimator, plan, index);
        if (split != NULL) {
            return split;
        }
    }
    return plan;
}

static Plan *rewrite_tree(Estimator *estimator, Plan *plan) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = rewrite_tree(estimator, plan->inputs.items[index]);
    }
    return rewrite(estimator, plan);
}

void early_aggregates_add(Estimator *estimator) {
    FOR_EACH (shared, estimator->query->shared) {
        shared->plan = rewrite_tree(estimator, shared->plan);
    }
    estimator->query->root = rewrite_tree(estimator, estimator->query->root);
}
