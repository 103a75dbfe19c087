#include "planner/optimize/reshape.h"

#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/placement.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

enum {
    TRIAL_LIMIT = 32,
    /* A trial takes time that grows at least with the square of the query's nodes. */
    SQUARED_NODES_LIMIT = 50000,
};

/* In nanoseconds. A query that costs less would lose more by the trials than it could gain. */
static const double LEAST_COST = 2e6;
static const double LEAST_GAIN = 0.02;

bool reshaper_can_try(const Reshaper *reshaper) {
    return reshaper->trials_left > 0;
}

bool reshaper_accepts(Reshaper *reshaper) {
    reshaper->trials_left--;
    double cost = placement_cost_of_query(reshaper->estimator);
    TRY(reshaper->estimator->pushdown == PUSHDOWN_ALWAYS || cost < reshaper->cost * (1 - LEAST_GAIN));
    reshaper->cost = cost;
    reshaper->has_changed = true;
    return true;
}

bool reshaper_try(Reshaper *reshaper, Plan **place, Plan *alternative) {
    Plan *original = *place;
    *place = alternative;
    if (reshaper_accepts(reshaper)) {
        return true;
    }
    *place = original;
    return false;
}

bool reshaper_can_send(Reshaper *reshaper, Plan *plan) {
    estimate_plan(reshaper->estimator, plan);
    Candidate candidate = candidate_find(reshaper->estimator, plan);
    return candidate.fragment != NULL && candidate.local_filters.count == 0;
}

static Plan *first_rows_of_input(Arena *arena, const Plan *all, size_t index, SortKeyList ordering,
                                 int64_t count) {
    SortKeyList keys = {0};
    FOR_EACH (key, ordering) {
        key.column = union_input_column(&all->union_all, index, key.column);
        ARRAY_PUSH(arena, &keys, key);
    }
    return plan_first_rows(arena, plan_restore_order(arena, all->inputs.items[index], keys), count);
}

/* The first rows of a union are among the first rows of its inputs. */
static void try_limits_in_union(Reshaper *reshaper, const Plan *limit) {
    Arena *arena = reshaper->estimator->query->arena;
    Plan *all = plan_input(limit)->kind == PLAN_SORT ? plan_input(plan_input(limit)) : plan_input(limit);
    int64_t count = limit_rows_needed(limit);
    if (all->kind != PLAN_UNION || count < 0 || reshaper_can_send(reshaper, (Plan *)limit)) {
        return;
    }
    for (size_t index = 0; index < all->inputs.count && reshaper_can_try(reshaper); index++) {
        Plan *first = first_rows_of_input(arena, all, index, plan_ordering(limit), count);
        if (reshaper_can_send(reshaper, first)) {
            reshaper_try(reshaper, &all->inputs.items[index], first);
        }
    }
}

/* Whether two runs in one snapshot give the same rows, down to their spelling. */
static bool is_repeatable(const Query *query, const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        TRY(is_repeatable(query, input));
    }
    if (plan->kind == PLAN_AGGREGATE) {
        FOR_EACH (key, plan->aggregate.keys) {
            TRY(!type_has_many_spellings(query_column_type(query, key.column)));
        }
        return aggregates_can_split(plan->aggregate.aggregates);
    }
    return plan->kind != PLAN_LIMIT && plan->kind != PLAN_WINDOW && plan->kind != PLAN_SORT;
}

/* A shared plan ends every fragment in it, and no keys reach it. Reading its tables again may cost less. */
static void try_inlining(Reshaper *reshaper, size_t index) {
    Query *query = reshaper->estimator->query;
    SharedPlan *shared = query->shared.items[index];
    if (shared->must_materialize || !is_repeatable(query, shared->plan) ||
        !reshaper_can_send(reshaper, shared->plan)) {
        return;
    }
    PlanList reads = shared_plan_reads(query, shared);
    Plan *originals = NEW_ARRAY(query->arena, Plan, reads.count);
    for (size_t at = 0; at < reads.count; at++) {
        originals[at] = *reads.items[at];
        shared_read_inline_copy(query, reads.items[at]);
    }
    if (reshaper_try(reshaper, &shared->plan, plan_single_row(query->arena))) {
        return;
    }
    for (size_t at = 0; at < reads.count; at++) {
        *reads.items[at] = originals[at];
    }
}

static void reshape_aggregate(Reshaper *reshaper, Plan **place) {
    Plan *original = *place;
    Plan *split =
        reshaper_can_send(reshaper, original) ? NULL : zero_sums_split(reshaper->estimator->query, original);
    if (split != NULL) {
        /* It may pay only together with a partial aggregate, and costs little if it does not. */
        *place = split;
        place = &split->inputs.items[0];
        reshaper->cost = placement_cost_of_query(reshaper->estimator);
        reshaper->has_changed = true;
    }
    partial_aggregates_try(reshaper, place);
}

static void reshape_tree(Reshaper *reshaper, Plan **place) {
    Plan *plan = *place;
    for (size_t index = 0; index < plan->inputs.count; index++) {
        reshape_tree(reshaper, &plan->inputs.items[index]);
    }
    if (!reshaper_can_try(reshaper)) {
        return;
    }
    if (plan->kind == PLAN_AGGREGATE) {
        reshape_aggregate(reshaper, place);
    } else if (plan->kind == PLAN_JOIN) {
        partial_distinct_try(reshaper, place);
    } else if (plan->kind == PLAN_LIMIT) {
        try_limits_in_union(reshaper, plan);
    }
}

static void count_node(Plan *plan, void *context) {
    ++*(size_t *)context;
}

static size_t allowed_trials(const Query *query) {
    size_t nodes = 0;
    plan_walk(query->root, count_node, &nodes);
    FOR_EACH (shared, query->shared) {
        plan_walk(shared->plan, count_node, &nodes);
    }
    return LESSER(1 + SQUARED_NODES_LIMIT / (nodes * nodes), (size_t)TRIAL_LIMIT);
}

bool reshape_for_sources(Estimator *estimator) {
    Query *query = estimator->query;
    Reshaper reshaper = {.estimator = estimator,
                         .cost = placement_cost_of_query(estimator),
                         .trials_left = allowed_trials(query)};
    TRY(reshaper.cost >= LEAST_COST || estimator->pushdown == PUSHDOWN_ALWAYS);
    for (size_t index = 0; index < query->shared.count && reshaper_can_try(&reshaper); index++) {
        try_inlining(&reshaper, index);
    }
    if (reshaper.has_changed) {
        optimize_tidy(query);
        reshaper.cost = placement_cost_of_query(estimator);
    }
    for (size_t index = 0; index < query->shared.count; index++) {
        reshape_tree(&reshaper, &query->shared.items[index]->plan);
    }
    reshape_tree(&reshaper, &query->root);
    Plan *top = query->root;
    while (top->kind == PLAN_PROJECT) {
        top = plan_input(top);
    }
    if (top->kind == PLAN_LIMIT && reshaper_can_try(&reshaper)) {
        first_rows_try(&reshaper, top);
    }
    return reshaper.has_changed;
}
