/* A single or mark join always builds its right input, and sends no runtime filter. When a few rows
 * are looked up in a large table, a semi join with those rows first cuts the table down to what they
 * can match, and that join does send a filter. */
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

static const double LEAST_RIGHT_ROWS = 10000;
static const double LEAST_RIGHT_ROWS_PER_LEFT_ROW = 10;

static bool builds_too_much(const Plan *plan) {
    TRY(plan_is_join(plan, JOIN_SINGLE) || plan_is_join(plan, JOIN_MARK));
    double right_rows = plan_right(plan)->row_estimate;
    return right_rows >= LEAST_RIGHT_ROWS &&
           right_rows >= plan_left(plan)->row_estimate * LEAST_RIGHT_ROWS_PER_LEFT_ROW;
}

static ExpressionList key_conditions(Arena *arena, const Plan *join) {
    Bitset left_columns = plan_output_columns(arena, plan_left(join));
    Bitset right_columns = plan_output_columns(arena, plan_right(join));
    ExpressionList keys = {0};
    FOR_EACH (condition, join->join.conditions) {
        JoinKey key;
        if (join_key_from_condition(arena, condition, left_columns, right_columns, &key)) {
            ARRAY_PUSH(arena, &keys, condition);
        }
    }
    return keys;
}

static Plan *reduce_build(Query *query, Plan *plan) {
    ExpressionList keys = builds_too_much(plan) ? key_conditions(query->arena, plan) : (ExpressionList){0};
    /* In a recursion's step, the whole table is built once for all the runs. */
    if (keys.count == 0 || !bitset_is_empty(plan_open_recursions(query->arena, plan))) {
        return plan;
    }
    plan->inputs.items[0] = plan_share(query, plan_left(plan), "outer");
    Substitution renames = {.query = query};
    Plan *wanted = plan_read_again(query, plan_left(plan), &renames);
    plan->inputs.items[1] = plan_join(query->arena, JOIN_SEMI, plan_right(plan), wanted, keys);
    substitution_apply_to_node(&renames, plan_right(plan));
    return plan;
}

Plan *build_reductions_add(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, reduce_build);
}
