/* If a join says a = b and a filter below it says a < 5, then a row whose b is not below 5 can match
 * nothing, and its scan may as well skip it. These filters are redundant, so one that cannot reach a
 * scan is simply dropped. */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

enum {
    BOUNDS_PER_COLUMN_LIMIT = 8
};

typedef ARRAY(JoinKey) JoinKeyList;

typedef struct KnownBounds {
    Query *query;
    ExpressionList conditions; /* each compares the same column with constants */
} KnownBounds;

/* The column is an output of the plan, so every node that names it lies on its way up. */
static void collect_bounds(KnownBounds *bounds, const Plan *plan, ColumnId column) {
    ExpressionList conditions = plan->kind == PLAN_SCAN     ? plan->scan.filters
                                : plan->kind == PLAN_FILTER ? plan->conditions
                                                            : (ExpressionList){0};
    FOR_EACH (condition, conditions) {
        if (condition_bounds_column(condition) && condition->arguments.items[0]->column == column &&
            bounds->conditions.count < BOUNDS_PER_COLUMN_LIMIT) {
            ARRAY_PUSH(bounds->query->arena, &bounds->conditions, condition);
        }
    }
    if (plan->kind == PLAN_AGGREGATE) {
        FOR_EACH (key, plan->aggregate.keys) {
            if (key.column == column && key.expression->kind == EXPRESSION_COLUMN) {
                collect_bounds(bounds, plan_input(plan), key.expression->column);
            }
        }
    } else if (plan->kind != PLAN_UNION && plan->kind != PLAN_BARRIER) {
        FOR_EACH (input, plan->inputs) {
            collect_bounds(bounds, input, column);
        }
    }
}

static void restrict_scan(const KnownBounds *bounds, ScanPlan *scan, Bitset columns) {
    Query *query = bounds->query;
    FOR_EACH (scanned, scan->columns) {
        if (!bitset_contains(columns, scanned.column)) {
            continue;
        }
        FOR_EACH (bound, bounds->conditions) {
            Expression *filter = expression_create(query->arena, bound->kind, bound->type,
                                                   bound->arguments.items, bound->arguments.count);
            filter->comparison = bound->comparison;
            filter->arguments.items[0] = query_column(query, scanned.column);
            ARRAY_PUSH(query->arena, &scan->filters, filter);
        }
        scan->filters = expression_list_without_repeats(query->arena, scan->filters);
    }
}

/* The conditions that equate a column of each input. */
static JoinKeyList find_column_keys(Arena *arena, const Plan *join) {
    Bitset left = plan_output_columns(arena, plan_left(join));
    Bitset right = plan_output_columns(arena, plan_right(join));
    JoinKeyList keys = {0};
    FOR_EACH (condition, join->join.conditions) {
        JoinKey key;
        if (condition_equates_columns(condition) &&
            join_key_from_condition(arena, condition, left, right, &key)) {
            ARRAY_PUSH(arena, &keys, key);
        }
    }
    return keys;
}

static bool equates_inputs(Arena *arena, const Plan *join, const Expression *equality) {
    Bitset right = plan_output_columns(arena, plan_right(join));
    return expression_refers_to(equality, right) && !expression_refers_only_to(equality, right);
}

/* Adds the columns below the node that are equal to these, in every row that matters. */
static void add_equal_columns(Arena *arena, const Plan *plan, Bitset *columns) {
    if (plan->kind == PLAN_JOIN) {
        /* Only one step: a second equality might lead back to a side that the join keeps unmatched. */
        Bitset known = bitset_copy(arena, *columns);
        FOR_EACH (condition, plan->join.conditions) {
            if (condition_equates_columns(condition) && expression_refers_to(condition, known) &&
                (plan->join.kind == JOIN_INNER || equates_inputs(arena, plan, condition))) {
                expression_add_columns(arena, condition, columns);
            }
        }
    } else if (plan->kind == PLAN_AGGREGATE) {
        FOR_EACH (key, plan->aggregate.keys) {
            if (bitset_contains(*columns, key.column) && key.expression->kind == EXPRESSION_COLUMN) {
                bitset_add(arena, columns, key.expression->column);
            }
        }
    } else if (plan->kind == PLAN_UNION) {
        for (size_t index = 0; index < plan->union_all.columns.count; index++) {
            FOR_EACH (input_columns, plan->union_all.input_columns) {
                if (bitset_contains(*columns, plan->union_all.columns.items[index])) {
                    bitset_add(arena, columns, input_columns.items[index]);
                }
            }
        }
    }
}

static void restrict_columns(const KnownBounds *bounds, Plan *plan, Bitset columns) {
    if (plan->kind == PLAN_SCAN) {
        restrict_scan(bounds, &plan->scan, columns);
    } else if (plan->kind == PLAN_WINDOW) {
        Arena *arena = bounds->query->arena;
        restrict_columns(bounds, plan_input(plan),
                         bitset_intersection(arena, columns, column_set(arena, plan->window.partition)));
    } else if (plan->kind != PLAN_LIMIT && plan->kind != PLAN_RECURSION) {
        columns = bitset_copy(bounds->query->arena, columns);
        add_equal_columns(bounds->query->arena, plan, &columns);
        FOR_EACH (input, plan->inputs) {
            restrict_columns(bounds, input, columns);
        }
    }
}

static void transfer(Query *query, const Plan *from, const Expression *source, Plan *to,
                     const Expression *target) {
    KnownBounds bounds = {.query = query};
    collect_bounds(&bounds, from, source->column);
    if (bounds.conditions.count > 0) {
        restrict_columns(&bounds, to, expression_columns(query->arena, target));
    }
}

static Plan *transfer_across_join(Query *query, Plan *plan) {
    if (plan->kind != PLAN_JOIN || plan->join.kind == JOIN_FULL) {
        return plan;
    }
    JoinKeyList keys = find_column_keys(query->arena, plan);
    FOR_EACH (key, keys) {
        transfer(query, plan_left(plan), key.left, plan_right(plan), key.right);
        if (plan->join.kind == JOIN_INNER || plan->join.kind == JOIN_SEMI) {
            transfer(query, plan_right(plan), key.right, plan_left(plan), key.left);
        }
    }
    return plan;
}

Plan *implied_filters_add(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, transfer_across_join);
}
