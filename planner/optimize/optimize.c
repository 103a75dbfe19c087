#include "planner/optimize/optimize.h"

#include "base/arena_meter.h"
#include "engine/plan/hazard.h"
#include "planner/optimize/rules.h"

typedef struct Optimizer {
    Query *query;
    const StatementContext *context;
    Estimator estimator;
    Error *error;
} Optimizer;

/* Rules cannot fail, so a cancel or a want of memory is noticed between them. */
static MUST_USE bool may_go_on(const Optimizer *optimizer) {
    return cancel_check(optimizer->context->cancel, optimizer->error) &&
           arena_check(optimizer->query->arena, optimizer->error);
}

/* A rule may add shared plans. They are made of nodes that it has already rewritten. */
static MUST_USE bool apply(const Optimizer *optimizer, Rule *rule) {
    Query *query = optimizer->query;
    size_t shared_count = query->shared.count;
    for (size_t index = 0; index < shared_count; index++) {
        TRY(may_go_on(optimizer));
        SharedPlan *shared = query->shared.items[index];
        shared->plan = rule(query, shared->plan);
    }
    TRY(may_go_on(optimizer));
    query->root = rule(query, query->root);
    return may_go_on(optimizer);
}

void optimize_tidy(Query *query) {
    shared_plans_arrange(query);
    projections_remove_copies(query);
    prune_columns(query);
}

static MUST_USE bool join_subqueries(Query *query, const StatementContext *context, Error *error) {
    FOR_EACH (shared, query->shared) {
        TRY(shared->plan = subqueries_to_joins(query, context, shared->plan, error));
    }
    TRY(query->root = subqueries_to_joins(query, context, query->root, error));
    shared_plans_arrange(query);
    prune_columns(query);
    return true;
}

static MUST_USE bool place_conditions(const Optimizer *optimizer) {
    TRY(apply(optimizer, outer_joins_reduce));
    TRY(apply(optimizer, push_down_conditions));
    barriers_remove(optimizer->query);
    return true;
}

static MUST_USE bool improve(Optimizer *optimizer) {
    Query *query = optimizer->query;
    Estimator *estimator = &optimizer->estimator;
    shared_plans_arrange(query);
    shared_plans_inline_large(estimator);
    projections_remove_copies(query);
    TRY(place_conditions(optimizer));
    TRY(apply(optimizer, outer_joins_make_anti));
    shared_filters_add(query);
    /* A condition that passed a projection or a union may have met constants there. */
    simplify_query(query, optimizer->context);
    TRY(apply(optimizer, implied_filters_add));
    TRY(apply(optimizer, overlap_bounds_add));
    TRY(apply(optimizer, empty_relations_propagate));
    TRY(apply(optimizer, many_windows_cut));
    optimize_tidy(query);

    TRY(apply(optimizer, projections_lift));
    TRY(apply(optimizer, derived_keys_remove));
    TRY(apply(optimizer, shifted_sums_share));
    TRY(apply(optimizer, spreads_split));
    join_order_choose(estimator);
    TRY(apply(optimizer, build_reductions_add));
    TRY(apply(optimizer, mark_joins_split));
    if (!query->reads_foreign_rows) {
        twin_groupings_share(estimator);
        whole_partitions_group(estimator);
    }
    early_aggregates_add(estimator);
    TRY(apply(optimizer, extremes_seek));
    return apply(optimizer, aggregates_share_work);
}

/* As in SELECT $1 + 1. Running it takes less than folding it would. */
static bool only_computes_results(const Query *query) {
    const Plan *root = query->root;
    TRY(root->kind == PLAN_PROJECT && root->assignments.count == query->results.count);
    const Plan *input = plan_input(root);
    TRY(input->kind == PLAN_VALUES && input->values.columns.count == 0 && query->shared.count == 0);
    for (size_t at = 0; at < root->assignments.count; at++) {
        Assignment assignment = root->assignments.items[at];
        TRY(assignment.column == query->results.items[at].column &&
            !expression_contains(assignment.expression, EXPRESSION_SUBQUERY));
    }
    return true;
}

bool optimize_query(Query *query, const StatementContext *context, OptimizeOptions options, Error *error) {
    parameters_replace(query, options.parameters);
    if (query->parameters.count > 0 && only_computes_results(query)) {
        query->root->row_estimate = plan_input(query->root)->row_estimate = 1;
        return true;
    }
    Optimizer *optimizer =
        &(Optimizer){query, context, {.query = query, .pushdown = options.pushdown}, error};
    if (!options.required_only) {
        struct_fields_scan(query);
    }
    if (query->has_barriers || query->concealment != NULL) {
        query_rewrite_expressions(query, hazards_mark, query->arena);
    }
    simplify_query(query, context);
    TRY(may_go_on(optimizer) && join_subqueries(query, context, error));
    if (!options.required_only) {
        /* Decorrelation may share a subquery's outer rows, so first make them as few as they can be. */
        TRY(place_conditions(optimizer));
        TRY(apply(optimizer, limits_push_down));
    }
    TRY(apply(optimizer, decorrelate_joins));

    if (!options.required_only) {
        TRY(improve(optimizer));
    }
    TRY(apply(optimizer, distinct_aggregates_expand));
    optimize_tidy(query);
    if (!options.required_only && options.pushdown != PUSHDOWN_NONE &&
        reshape_for_sources(&optimizer->estimator)) {
        optimize_tidy(query);
    }
    size_t column_count = query->columns.count;
    if (!options.required_only) {
        TRY(apply(optimizer, coded_keys_use));
    }
    if (query->columns.count > column_count) {
        prune_columns(query);
    }
    estimate_query(&optimizer->estimator);
    return may_go_on(optimizer);
}
