/* The first k rows of a join are made of early rows of the input that decides their order, but nobody knows
 * of how many, since the join may drop any. So the source is asked for some times k. If k results come of
 * those, they are right, for every row that was left behind sorts later. Otherwise the whole plan runs after
 * all. */
#include <math.h>

#include "planner/optimize/properties.h"
#include "planner/optimize/reshape.h"
#include "planner/optimize/reuse.h"

/* The source gives this many times the rows that should be enough, and some more. */
static const double SAFETY_FACTOR = 5;
static const double SPARE_ROWS = 100;
static const double LARGEST_SHARE = 0.1;

typedef struct Attempt {
    Reshaper *reshaper;
    Arena *arena;
    SortKeyList ordering;
    double wanted_rows;
    double joined_rows; /* that the limit picks from */
} Attempt;

static Plan *first_rows_at_source(const Attempt *attempt, Plan *input) {
    bool is_forced = attempt->reshaper->estimator->pushdown == PUSHDOWN_ALWAYS;
    double survival = fmin(attempt->joined_rows / input->row_estimate, 1);
    double count =
        attempt->wanted_rows * (is_forced ? 2 : SAFETY_FACTOR / survival) + (is_forced ? 0 : SPARE_ROWS);
    TRY(is_forced || count < input->row_estimate * LARGEST_SHARE);
    Plan *first = plan_first_rows(
        attempt->arena, plan_restore_order(attempt->arena, input, attempt->ordering), (int64_t)count);
    return reshaper_can_send(attempt->reshaper, first) ? first : NULL;
}

static bool has_sort_keys(const Attempt *attempt, const Plan *plan) {
    Bitset columns = plan_output_columns(attempt->arena, plan);
    FOR_EACH (key, attempt->ordering) {
        TRY(bitset_contains(columns, key.column));
    }
    return true;
}

/* Cuts one input short, as far up as a source can, and has each join on the way build that side. */
static bool shorten_input(const Attempt *attempt, Plan *node) {
    for (size_t index = 0; index < node->inputs.count; index++) {
        Plan **input = &node->inputs.items[index];
        if (!node_passes_rows_of_input(node, index) || !has_sort_keys(attempt, *input)) {
            continue;
        }
        Plan *first = first_rows_at_source(attempt, *input);
        if (first == NULL && !shorten_input(attempt, *input)) {
            continue;
        }
        *input = first != NULL ? first : *input;
        if (node->kind == PLAN_JOIN) {
            node->row_estimate = 0;
            if (index == 0 && node->join.kind != JOIN_SINGLE && node->join.kind != JOIN_MARK) {
                join_swap_inputs(node);
            }
        }
        return true;
    }
    return false;
}

static bool can_run_twice(const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        TRY(can_run_twice(input));
    }
    return plan->kind != PLAN_SHARED && plan->kind != PLAN_RECURSION && !node_is_volatile(plan);
}

/* The union takes over the columns that the nodes above know, so both of its inputs are copies. */
static Plan *add_copy(Query *query, Plan *either, const Plan *sorted, int64_t count) {
    Substitution renames = {.query = query};
    Plan *copy = plan_first_rows(query->arena, plan_copy(query, sorted, &renames), count);
    ColumnList columns = {0};
    FOR_EACH (column, either->union_all.columns) {
        ARRAY_PUSH(query->arena, &columns, substitution_apply_to_column(&renames, column));
    }
    ARRAY_PUSH(query->arena, &either->inputs, copy);
    ARRAY_PUSH(query->arena, &either->union_all.input_columns, columns);
    return copy;
}

void first_rows_try(Reshaper *reshaper, Plan *limit) {
    Query *query = reshaper->estimator->query;
    int64_t count = limit_rows_needed(limit);
    Plan *sorted = plan_input(limit);
    if (count <= 0 || count > INT32_MAX || limit->limit.partition.count > 0 || !can_run_twice(sorted) ||
        (sorted->kind != PLAN_SORT && plan_ordering(sorted).count > 0) ||
        reshaper_can_send(reshaper, limit)) {
        return;
    }
    Plan *either = plan_create(query->arena, PLAN_UNION, NULL, NULL);
    either->union_all.sufficient_rows = (uint64_t)count;
    Bitset outputs = plan_output_columns(query->arena, sorted);
    FOR_EACH_BIT (column, outputs) {
        ARRAY_PUSH(query->arena, &either->union_all.columns, (ColumnId)column);
    }
    Plan *first = add_copy(query, either, sorted, count);
    estimate_plan(reshaper->estimator, first);
    Attempt attempt = {.reshaper = reshaper,
                       .arena = query->arena,
                       .ordering = plan_ordering(first),
                       .wanted_rows = (double)count,
                       .joined_rows = plan_input(first)->row_estimate};
    Plan *joined = sorted->kind == PLAN_SORT ? plan_input(plan_input(first)) : plan_input(first);
    if (shorten_input(&attempt, joined)) {
        add_copy(query, either, sorted, count);
        reshaper_try(reshaper, &limit->inputs.items[0],
                     plan_restore_order(query->arena, either, plan_ordering(sorted)));
    }
}
