/* The least and the greatest value of a whole column are in the files' footers, if those say that their
 * bounds are exact. Otherwise a top-N finds each, and skips by the bounds most of the rows. */
#include "engine/types/numeric.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

enum {
    /* Each takes a scan and a join. */
    MOST_EXTREMES = 64
};

static const double LEAST_ROWS = 100000;

/* Those of the column whose minimum or maximum the call is; NULL for any other call. */
static const ColumnStatistics *statistics_for(const ScanPlan *scan, const Expression *call) {
    TRY((aggregate_is_named(call, "min") || aggregate_is_named(call, "max")) && call->arguments.count == 1);
    const Expression *value = call->arguments.items[0];
    /* Files cannot bound NaN, and cut long strings short. */
    TRY(value->kind == EXPRESSION_COLUMN &&
        (layout_is_integer(type_info(value->type.id)->layout) || value->type.id == TYPE_NUMERIC));
    FOR_EACH (scanned, scan->columns) {
        const ColumnStatistics *statistics = &scan->table->columns[scanned.position].statistics;
        if (value->column == scanned.column && statistics->has_range) {
            return statistics;
        }
    }
    return NULL;
}

/* NULL unless the statistics are certain of the call's result. Files may store a numeric at a lesser scale.
 */
static const Expression *from_statistics(Arena *arena, const ColumnStatistics *statistics,
                                         const Expression *call) {
    Value value = aggregate_is_named(call, "min") ? statistics->minimum : statistics->maximum;
    TRY(statistics->is_range_exact &&
        (call->type.id != TYPE_NUMERIC || numeric_scale(&value.string) == call->type.scale));
    return expression_constant(arena, call->type, value);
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

static bool only_asks_for_extremes(const Plan *plan) {
    TRY(plan->kind == PLAN_AGGREGATE && plan->aggregate.keys.count == 0 &&
        plan->aggregate.aggregates.count <= MOST_EXTREMES && plan_input(plan)->kind == PLAN_SCAN);
    const ScanPlan *scan = &plan_input(plan)->scan;
    TRY(scan->filters.count == 0 && scan->table->remote == NULL && scan->table->row_estimate >= LEAST_ROWS);
    FOR_EACH (call, plan->aggregate.aggregates) {
        TRY(call.expression->arguments.count == 0 || statistics_for(scan, call.expression) != NULL);
    }
    return true;
}

static Plan *seek_extremes(Query *query, Plan *plan) {
    if (!only_asks_for_extremes(plan)) {
        return plan;
    }
    Arena *arena = query->arena;
    const Plan *scan = plan_input(plan);
    AssignmentList counts = {0};
    AssignmentList known = {0};
    Plan *row = plan;
    FOR_EACH (call, plan->aggregate.aggregates) {
        const ColumnStatistics *statistics = statistics_for(&scan->scan, call.expression);
        const Expression *value =
            statistics == NULL ? NULL : from_statistics(arena, statistics, call.expression);
        if (statistics == NULL) {
            ARRAY_PUSH(arena, &counts, call);
        } else if (value != NULL) {
            ARRAY_PUSH(arena, &known, (Assignment){.column = call.column, .expression = value});
        } else {
            row = plan_join(arena, JOIN_INNER, row, from_first_row(query, scan, call), (ExpressionList){0});
        }
    }
    /* Pruning turns an aggregate that is left with nothing into a bare row. */
    plan->aggregate.aggregates = counts;
    return plan_project(arena, row, known);
}

Plan *extremes_seek(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, seek_extremes);
}
