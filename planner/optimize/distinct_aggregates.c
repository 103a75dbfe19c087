/* f(DISTINCT x) is f(x) over a grouping by the keys and x. Aggregates that need different groupings
 * each get a branch over the shared input. All branches have the same groups, so joining them on the
 * keys, with nulls matching, loses none. The engine itself removes the repeats for an aggregate that sees the
 * order of its rows, or nulls. Over foreign rows, plain aggregates beside one such grouping are computed in
 * parts by it, so that a source can take it all. */
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

typedef struct Branch {
    const Expression *distinct_value; /* NULL for the aggregates that need no grouping of their own */
    AssignmentList aggregates;
} Branch;
typedef ARRAY(Branch) BranchList;

static const Expression *without_distinct(Arena *arena, const Expression *call) {
    Expression *copy = arena_copy(arena, call, sizeof *call);
    copy->aggregate.is_distinct = false;
    return copy;
}

static bool can_group_first(const Expression *call) {
    return call->aggregate.order_count == 0 && aggregate_arguments(call).count == 1 &&
           !call->aggregate.function->signature.accepts_nulls &&
           !call->aggregate.function->methods->depends_on_order;
}

/* These aggregates skip nulls, so a FILTER can make nulls of the rows that it would remove. */
static const Expression *filtered_argument(Arena *arena, const Expression *call) {
    ExpressionList arguments = call->arguments;
    return call->aggregate.has_filter ? expression_when(arena, arguments.items[1], arguments.items[0])
                                      : arguments.items[0];
}

static Branch *find_branch(Arena *arena, BranchList *branches, const Expression *value) {
    for (size_t index = 0; index < branches->count; index++) {
        const Expression *other = branches->items[index].distinct_value;
        if (value == other || (value != NULL && other != NULL && expression_equal(value, other))) {
            return &branches->items[index];
        }
    }
    ARRAY_PUSH(arena, branches, (Branch){.distinct_value = value});
    return &branches->items[branches->count - 1];
}

static BranchList sort_into_branches(Arena *arena, AssignmentList aggregates) {
    BranchList branches = {0};
    FOR_EACH (assignment, aggregates) {
        const Expression *call = assignment.expression;
        if (aggregate_ignores_repeats(call)) {
            call = assignment.expression = without_distinct(arena, call);
        }
        bool groups_first = call->aggregate.is_distinct && can_group_first(call);
        Branch *branch = find_branch(arena, &branches, groups_first ? filtered_argument(arena, call) : NULL);
        ARRAY_PUSH(arena, &branch->aggregates, assignment);
    }
    return branches;
}

/* `plain` aggregates are computed in parts by the lower grouping, and merged by the upper. */
static Plan *plan_branch(Query *query, Plan *input, AssignmentList keys, Branch branch,
                         AssignmentList plain) {
    Arena *arena = query->arena;
    if (branch.distinct_value == NULL) {
        return plan_aggregate(arena, input, keys, branch.aggregates);
    }
    AssignmentList lower_keys = {0};
    AssignmentList upper_keys = {0};
    FOR_EACH (key, keys) {
        ColumnId lower = query_copy_column(query, key.column);
        ARRAY_PUSH(arena, &lower_keys, (Assignment){.column = lower, .expression = key.expression});
        ARRAY_PUSH(arena, &upper_keys,
                   (Assignment){.column = key.column, .expression = query_column(query, lower)});
    }
    const Expression *value =
        query_column(query, assign_new_column(query, &lower_keys, "value", branch.distinct_value));
    for (size_t index = 0; index < branch.aggregates.count; index++) {
        const Expression **place = &branch.aggregates.items[index].expression;
        *place = aggregate_over(arena, *place, value);
    }
    AssignmentList parts = {0};
    AssignmentList results = aggregates_split(query, plain, &parts, &branch.aggregates);
    Plan *distinct = plan_aggregate(arena, input, lower_keys, parts);
    return plan_project(arena, plan_aggregate(arena, distinct, upper_keys, branch.aggregates), results);
}

static ColumnList assigned_columns(Arena *arena, AssignmentList assignments) {
    ColumnList columns = {0};
    FOR_EACH (assignment, assignments) {
        ARRAY_PUSH(arena, &columns, assignment.column);
    }
    return columns;
}

static KeyedPlan plan_further_branch(Query *query, const Plan *first_read, AssignmentList keys,
                                     Branch branch) {
    Arena *arena = query->arena;
    Bitset used = plan_used_columns(arena, plan_aggregate(arena, NULL, keys, branch.aggregates));
    Substitution renames = {.query = query};
    Plan *input = plan_read_columns_again(query, first_read, used, &renames);
    AssignmentList own_keys = {0};
    FOR_EACH (key, keys) {
        assign_copy(query, &own_keys, substitution_apply_to_column(&renames, key.expression->column));
    }
    Plan *plan = plan_branch(query, input, own_keys, branch, (AssignmentList){0});
    substitution_apply_to_tree(&renames, plan);
    return (KeyedPlan){plan, assigned_columns(arena, own_keys)};
}

/* Then none of them sees the order of its input. */
static bool are_all_distinct(AssignmentList aggregates) {
    FOR_EACH (assignment, aggregates) {
        TRY(assignment.expression->aggregate.is_distinct);
    }
    return true;
}

static Plan *expand(Query *query, Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.aggregates.count == 0 ||
        (plan_ordering(plan_input(plan)).count > 0 && !are_all_distinct(plan->aggregate.aggregates))) {
        return plan;
    }
    AssignmentList keys = plan->aggregate.keys;
    BranchList branches = sort_into_branches(query->arena, plan->aggregate.aggregates);
    if (branches.count == 1) {
        return plan_branch(query, plan_input(plan), keys, branches.items[0], (AssignmentList){0});
    }
    /* A source can compute one grouping, but nothing that reads a shared input. */
    size_t plain = branches.items[0].distinct_value == NULL ? 0 : 1;
    if (query->reads_foreign_rows && branches.count == 2 && branches.items[plain].distinct_value == NULL &&
        aggregates_can_split(branches.items[plain].aggregates)) {
        return plan_branch(query, plan_input(plan), keys, branches.items[1 - plain],
                           branches.items[plain].aggregates);
    }
    /* The keys are computed before the input is shared, since they may be volatile. */
    AssignmentList computed = {0};
    for (size_t index = 0; index < keys.count; index++) {
        Assignment *key = &keys.items[index];
        const char *name = query->columns.items[key->column].name;
        key->expression = query_column(query, assign_new_column(query, &computed, name, key->expression));
    }
    Plan *read = plan_share(query, plan_project(query->arena, plan_input(plan), computed), "grouped");
    KeyedPlan *parts = NEW_ARRAY(query->arena, KeyedPlan, branches.count);
    parts[0] = (KeyedPlan){plan_branch(query, read, keys, branches.items[0], (AssignmentList){0}),
                           assigned_columns(query->arena, keys)};
    for (size_t index = 1; index < branches.count; index++) {
        parts[index] = plan_further_branch(query, read, keys, branches.items[index]);
    }
    return plans_join_on_keys(query, parts, branches.count);
}

Plan *distinct_aggregates_expand(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, expand);
}
