/* Each window sorts its rows with the results of all the windows below it, so a tall stack costs the square
 * of its height. Such a stack is cut into short ones, which each read the numbered input, and are joined by
 * that number. */
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

enum {
    TALLEST_UNCUT = 16,
    CUT_HEIGHT = 8,
    /* The last window that has keys gives the order of the rows, and only the very last may have none. */
    LEFT_ON_TOP = 2,
};

/* From the top down, as far as none uses the results of another. */
static PlanList find_stack(Arena *arena, Plan *plan) {
    PlanList stack = {0};
    Bitset used = {0};
    for (; plan->kind == PLAN_WINDOW; plan = plan_input(plan)) {
        FOR_EACH (call, plan->window.calls) {
            if (bitset_contains(used, call.column)) {
                return stack;
            }
        }
        bitset_add_all(arena, &used, plan_used_columns(arena, plan));
        ARRAY_PUSH(arena, &stack, plan);
    }
    return stack;
}

static KeyedPlan share_numbered_rows(Query *query, Plan *input) {
    Arena *arena = query->arena;
    WindowCall numbering = {
        .column = query_add_column(query, NULL, "row_number", type_plain(TYPE_BIGINT)),
        .call = expression_aggregate(arena, "row_number", NULL),
        .frame = {FRAME_RANGE, .start.kind = BOUND_UNBOUNDED_PRECEDING, .end.kind = BOUND_CURRENT_ROW}};
    Plan *numbered = plan_create(arena, PLAN_WINDOW, input, NULL);
    ARRAY_PUSH(arena, &numbered->window.calls, numbering);
    KeyedPlan rows = {.plan = plan_share(query, numbered, "numbered")};
    ARRAY_PUSH(arena, &rows.keys, numbering.column);
    return rows;
}

/* Puts the windows, which still lie on each other, over a read of their own. */
static KeyedPlan restack(Query *query, KeyedPlan rows, Plan *const *windows, size_t count) {
    Arena *arena = query->arena;
    Bitset used = column_set(arena, rows.keys);
    for (size_t index = 0; index < count; index++) {
        bitset_add_all(arena, &used, plan_used_columns(arena, windows[index]));
    }
    Substitution renames = {.query = query};
    windows[count - 1]->inputs.items[0] = plan_read_columns_again(query, rows.plan, used, &renames);
    KeyedPlan stack = {.plan = windows[0]};
    substitution_apply_to_tree(&renames, stack.plan);
    ARRAY_PUSH(arena, &stack.keys, substitution_apply_to_column(&renames, rows.keys.items[0]));
    return stack;
}

static void cut_stack(Query *query, PlanList stack) {
    KeyedPlan rows = share_numbered_rows(query, plan_input(stack.items[stack.count - 1]));
    ARRAY(KeyedPlan) parts = {0};
    ARRAY_PUSH(query->arena, &parts, rows);
    for (size_t top = LEFT_ON_TOP; top < stack.count; top += CUT_HEIGHT) {
        size_t count = LESSER(stack.count - top, (size_t)CUT_HEIGHT);
        ARRAY_PUSH(query->arena, &parts, restack(query, rows, &stack.items[top], count));
    }
    stack.items[LEFT_ON_TOP - 1]->inputs.items[0] = plans_join_on_keys(query, parts.items, parts.count);
}

/* What depends on a recursion's work table cannot be shared. */
Plan *many_windows_cut(Query *query, Plan *plan) {
    PlanList stack = find_stack(query->arena, plan);
    plan_rewrite_inputs(query, stack.count > 0 ? stack.items[stack.count - 1] : plan, many_windows_cut);
    if (stack.count > TALLEST_UNCUT && bitset_is_empty(plan_open_recursions(query->arena, plan))) {
        cut_stack(query, stack);
    }
    return plan;
}
