/* The least value of a column is that of its first row in order. A top-N finds that row by the bounds that a
 * file keeps for its parts, and reads few of them. */
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

enum {
    /* Each takes a scan and a join. */
    MOST_EXTREMES = 64
};

static const double LEAST_ROWS = 100000;

static bool is_extreme_of_column(const ScanPlan *scan, const Expression *call) {
    TRY((aggregate_is_named(call, "min") || aggregate_is_named(call, "max")) && call->arguments.count == 1);
    const Expression *value = call->arguments.items[0];
    FOR_EACH (scanned, scan->columns) {
        if (value->kind == EXPRESSION_COLUMN && value->column == scanned.column) {
            /* Files cannot bound NaN, and cut long strings short. */
            return scan->table->columns[scanned.position].statistics.has_range &&
                   (layout_is_integer(type_info(value->type.id)->layout) || value->type.id == TYPE_NUMERIC);
        }
    }
    return false;
}

static Plan *from_first_row(Query *query, const Plan *scan, Assignment call) {
    Arena *arena = query->arena;
    Substitution renames = {.query = query};
    Plan *sort = plan_create(arena, PLAN_SORT, plan_copy(query, scan, &renames), NULL);
    call.expression = substitution_apply(&renames, call.expression);
    ARRAY_PUSH(arena, &sort->sort_keys,
               (SortKey){.column = call.expression->arguments.items[0]->column,
                         .is_descending = aggregate_is_named(call.expression, "max")});
    AssignmentList calls = {0};
    ARRAY_PUSH(arena, &calls, call);
    return plan_aggregate(arena, plan_first_rows(arena, sort, 1), (AssignmentList){0}, calls);
}

static Plan *seek_extremes(Query *query, Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.keys.count > 0 ||
        plan->aggregate.aggregates.count > MOST_EXTREMES) {
        return plan;
    }
    Plan *scan = plan_input(plan);
    if (scan->kind != PLAN_SCAN || scan->scan.filters.count > 0 || scan->scan.table->remote != NULL ||
        scan->scan.table->row_estimate < LEAST_ROWS) {
        return plan;
    }
    AssignmentList counts = {0};
    AssignmentList extremes = {0};
    FOR_EACH (call, plan->aggregate.aggregates) {
        bool reads_nothing = call.expression->arguments.count == 0;
        if (!reads_nothing && !is_extreme_of_column(&scan->scan, call.expression)) {
            return plan;
        }
        ARRAY_PUSH(query->arena, reads_nothing ? &counts : &extremes, call);
    }
    plan->aggregate.aggregates = counts;
    Plan *row = counts.count > 0 ? plan : NULL;
    FOR_EACH (call, extremes) {
        Plan *extreme = from_first_row(query, scan, call);
        row = row == NULL ? extreme : plan_join(query->arena, JOIN_INNER, row, extreme, (ExpressionList){0});
    }
    return row == NULL ? plan : row;
}

Plan *extremes_seek(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, seek_extremes);
}
