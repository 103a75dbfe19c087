/* Groupings of the same rows by the same keys become one, which computes the aggregates of all and is shared.
 * The work goes from the bottom up, so twins that hold twins find only reads of one shared plan in their
 * place. No runtime filter reaches into a shared plan, so a grouping that one would cut down is left alone.
 */
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

enum {
    /* Each is compared with all the others. */
    GROUPING_LIMIT = 100
};

/* A runtime filter that keeps more of its keys' values is not worth a second grouping. */
static const double MOST_FRACTION_KEPT = 0.25;

/* Matching. `renames` learns the first plan's column for each of the second's. What only the second computes
 * is added to the first, where it is pruned again if the match fails. */

static bool same_conditions(Substitution *renames, ExpressionList first, ExpressionList second) {
    TRY(first.count == second.count);
    for (size_t index = 0; index < first.count; index++) {
        TRY(expression_equal(first.items[index], substitution_apply(renames, second.items[index])));
    }
    return true;
}

static void merge_scanned(Substitution *renames, ScanColumnList *first, ScanColumnList second) {
    FOR_EACH (scanned, second) {
        size_t index = 0;
        while (index < first->count && first->items[index].position != scanned.position) {
            index++;
        }
        if (index == first->count) {
            ARRAY_PUSH(renames->query->arena, first,
                       (ScanColumn){query_copy_column(renames->query, scanned.column), scanned.position});
        }
        substitution_rename(renames, scanned.column, first->items[index].column);
    }
}

static void merge_assigned(Substitution *renames, AssignmentList *first, AssignmentList second) {
    FOR_EACH (assignment, second) {
        const Expression *value = substitution_apply(renames, assignment.expression);
        size_t index = 0;
        while (index < first->count && !expression_equal(first->items[index].expression, value)) {
            index++;
        }
        if (index == first->count) {
            ARRAY_PUSH(renames->query->arena, first,
                       (Assignment){query_copy_column(renames->query, assignment.column), value});
        }
        substitution_rename(renames, assignment.column, first->items[index].column);
    }
}

/* Whether the two may match, by all that can be told without looking at columns. */
static bool same_shape(const Plan *first, const Plan *second) {
    TRY(first->kind == second->kind && first->inputs.count == second->inputs.count);
    for (size_t index = 0; index < first->inputs.count; index++) {
        TRY(same_shape(first->inputs.items[index], second->inputs.items[index]));
    }
    switch (first->kind) {
    case PLAN_SCAN:
        return first->scan.table == second->scan.table;
    case PLAN_SHARED:
        return first->shared.source == second->shared.source;
    case PLAN_JOIN:
        return first->join.kind == second->join.kind && first->join.kind != JOIN_MARK;
    default:
        return first->kind == PLAN_FILTER || first->kind == PLAN_PROJECT;
    }
}

static bool same_rows(Substitution *renames, Plan *first, const Plan *second) {
    for (size_t index = 0; index < first->inputs.count; index++) {
        TRY(same_rows(renames, first->inputs.items[index], second->inputs.items[index]));
    }
    TRY(!node_is_volatile(first) && !node_is_volatile(second));
    switch (first->kind) {
    case PLAN_SCAN:
        merge_scanned(renames, &first->scan.columns, second->scan.columns);
        return same_conditions(renames, first->scan.filters, second->scan.filters);
    case PLAN_SHARED:
        merge_scanned(renames, &first->shared.columns, second->shared.columns);
        return true;
    case PLAN_PROJECT:
        merge_assigned(renames, &first->assignments, second->assignments);
        return true;
    case PLAN_JOIN:
        return same_conditions(renames, first->join.conditions, second->join.conditions);
    default:
        return same_conditions(renames, first->conditions, second->conditions);
    }
}

static bool take_in(Substitution *renames, Plan *first, const Plan *second) {
    AssignmentList keys = first->aggregate.keys;
    TRY(keys.count == second->aggregate.keys.count && same_shape(plan_input(first), plan_input(second)) &&
        same_rows(renames, plan_input(first), plan_input(second)));
    for (size_t index = 0; index < keys.count; index++) {
        Assignment key = second->aggregate.keys.items[index];
        TRY(expression_equal(keys.items[index].expression, substitution_apply(renames, key.expression)));
        substitution_rename(renames, key.column, keys.items[index].column);
    }
    merge_assigned(renames, &first->aggregate.aggregates, second->aggregate.aggregates);
    return true;
}

/* Finding the groupings. */

/* The columns of one of a join's inputs on which a filter keeps few rows, given those of its result. */
static Bitset narrowed_under_join(Estimator *estimator, const Plan *join, size_t index, Bitset narrowed) {
    Arena *arena = estimator->query->arena;
    Bitset left = plan_output_columns(arena, plan_left(join));
    Bitset right = plan_output_columns(arena, plan_right(join));
    Bitset below = bitset_copy(arena, narrowed);
    bool sends_filter = index == 0 && (node_passes_rows_of_input(join, 1) || join->join.kind == JOIN_SEMI);
    FOR_EACH (condition, join->join.conditions) {
        JoinKey key;
        if (join_key_from_condition(arena, condition, left, right, &key) &&
            (expression_refers_to(condition, narrowed) ||
             (sends_filter && plan_right(join)->row_estimate <
                                  estimate_expression(estimator, key.left).domain * MOST_FRACTION_KEPT))) {
            expression_add_columns(arena, condition, &below);
        }
    }
    return below;
}

static Bitset narrowed_under(Estimator *estimator, const Plan *plan, size_t index, Bitset narrowed) {
    Arena *arena = estimator->query->arena;
    Bitset below = {0};
    switch (plan->kind) {
    case PLAN_JOIN:
        return narrowed_under_join(estimator, plan, index, narrowed);
    case PLAN_AGGREGATE:
        FOR_EACH (key, plan->aggregate.keys) {
            if (bitset_contains(narrowed, key.column)) {
                expression_add_columns(arena, key.expression, &below);
            }
        }
        return below;
    case PLAN_UNION:
        FOR_EACH_BIT (column, narrowed) {
            bitset_add(arena, &below, union_input_column(&plan->union_all, index, column));
        }
        return below;
    default:
        return plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT ? narrowed : below;
    }
}

static void collect_groupings(Estimator *estimator, Plan *plan, Bitset narrowed, PlanList *groupings) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        collect_groupings(estimator, plan->inputs.items[index],
                          narrowed_under(estimator, plan, index, narrowed), groupings);
    }
    if (plan->kind == PLAN_AGGREGATE && groupings->count < GROUPING_LIMIT && !node_is_volatile(plan) &&
        bitset_is_empty(narrowed_under(estimator, plan, 0, narrowed))) {
        ARRAY_PUSH(estimator->query->arena, groupings, plan);
    }
}

/* Sharing. */

typedef struct Twin {
    Plan *plan;
    Substitution renames;
} Twin;

static void read_instead(Twin twin, const Plan *first_read) {
    Arena *arena = twin.renames.query->arena;
    Plan read = *first_read;
    read.shared.columns = (ScanColumnList){0};
    Bitset columns = plan_output_columns(arena, twin.plan);
    FOR_EACH_BIT (column, columns) {
        FOR_EACH (scanned, first_read->shared.columns) {
            if (scanned.column == substitution_apply_to_column(&twin.renames, column)) {
                ARRAY_PUSH(arena, &read.shared.columns, (ScanColumn){column, scanned.position});
            }
        }
    }
    *twin.plan = read;
}

static void share_with_twins(Query *query, Plan *first, PlanList later) {
    ARRAY(Twin) twins = {0};
    FOR_EACH (second, later) {
        Twin twin = {.plan = second, .renames = {.query = query}};
        if (second->kind == PLAN_AGGREGATE && take_in(&twin.renames, first, second) &&
            bitset_is_empty(plan_open_recursions(query->arena, first))) {
            ARRAY_PUSH(query->arena, &twins, twin);
        }
    }
    if (twins.count == 0) {
        return;
    }
    Plan *read = plan_share(query, arena_copy(query->arena, first, sizeof *first), "grouped");
    FOR_EACH (twin, twins) {
        read_instead(twin, read);
    }
    *first = *read;
}

static void count_grouping(Plan *plan, void *context) {
    *(size_t *)context += plan->kind == PLAN_AGGREGATE;
}

void twin_groupings_share(Estimator *estimator) {
    Query *query = estimator->query;
    size_t count = 0;
    plan_walk(query->root, count_grouping, &count);
    if (count < 2 && query->shared.count == 0) {
        return;
    }
    PlanList groupings = {0};
    FOR_EACH (shared, query->shared) {
        collect_groupings(estimator, shared->plan, (Bitset){0}, &groupings);
    }
    collect_groupings(estimator, query->root, (Bitset){0}, &groupings);
    for (size_t index = 0; index < groupings.count; index++) {
        if (groupings.items[index]->kind == PLAN_AGGREGATE) {
            share_with_twins(
                query, groupings.items[index],
                (PlanList){.items = groupings.items + index + 1, .count = groupings.count - index - 1});
        }
    }
}
