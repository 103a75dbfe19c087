/* An aggregate over its whole partition needs no order. Over many rows it is cheaper to group them, and to
 * join each to its group, than to sort them. */
#include "engine/functions/aggregate.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

/* Fewer rows are sorted in about the time that sharing them takes, and then keep PostgreSQL's order. */
enum {
    LEAST_ROWS = 1 << 16
};

static bool covers_partition(const WindowPlan *window, const WindowFrame *frame) {
    bool are_all_peers = window->order.count == 0 && frame->mode != FRAME_ROWS;
    return frame->exclusion == EXCLUDE_NO_OTHERS &&
           (frame->start.kind == BOUND_UNBOUNDED_PRECEDING ||
            (frame->start.kind == BOUND_CURRENT_ROW && are_all_peers)) &&
           (frame->end.kind == BOUND_UNBOUNDED_FOLLOWING ||
            (frame->end.kind == BOUND_CURRENT_ROW && are_all_peers));
}

static bool needs_no_order(const WindowPlan *window) {
    FOR_EACH (call, window->calls) {
        const Aggregate *function = call.call->aggregate.function;
        TRY(function->window_function == WINDOW_AGGREGATE && !function->methods->depends_on_order &&
            covers_partition(window, &call.frame));
    }
    return true;
}

static Plan *join_to_groups(Query *query, const Plan *plan) {
    Arena *arena = query->arena;
    Substitution renames = {.query = query};
    Plan *rows = plan_share(query, plan_input(plan), "partitioned");
    Plan *again = plan_read_again(query, rows, &renames);
    AssignmentList keys = {0};
    ExpressionList conditions = {0};
    FOR_EACH (column, plan->window.partition) {
        ColumnId key = assign_copy(query, &keys, substitution_apply_to_column(&renames, column));
        ARRAY_PUSH(arena, &conditions,
                   expression_compare(arena, COMPARE_NOT_DISTINCT, query_column(query, column),
                                      query_column(query, key)));
    }
    AssignmentList aggregates = {0};
    FOR_EACH (call, plan->window.calls) {
        ARRAY_PUSH(arena, &aggregates, (Assignment){call.column, substitution_apply(&renames, call.call)});
    }
    return plan_join(arena, JOIN_LEFT, rows, plan_aggregate(arena, again, keys, aggregates), conditions);
}

/* What depends on a recursion's work table cannot be shared. */
static Plan *rewrite(Estimator *estimator, Plan *plan) {
    for (size_t index = 0; index < plan->inputs.count && plan->kind != PLAN_RECURSION; index++) {
        plan->inputs.items[index] = rewrite(estimator, plan->inputs.items[index]);
    }
    if (plan->kind != PLAN_WINDOW || !needs_no_order(&plan->window)) {
        return plan;
    }
    estimate_plan(estimator, plan_input(plan));
    if (plan_input(plan)->row_estimate < LEAST_ROWS) {
        return plan;
    }
    Plan *join = join_to_groups(estimator->query, plan);
    estimate_plan(estimator, join);
    return join;
}

void whole_partitions_group(Estimator *estimator) {
    estimator->query->root = rewrite(estimator, estimator->query->root);
}
