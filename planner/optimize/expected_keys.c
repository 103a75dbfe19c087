#include "planner/optimize/expected_keys.h"

#include <math.h>

#include "engine/operators/key_filter.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rewrite.h"

enum {
    KEYS_LIMIT = 4
};

static ColumnId name_in_input(ColumnId column, const Plan *plan, size_t index) {
    AssignmentList assignments = plan->kind == PLAN_AGGREGATE ? plan->aggregate.keys
                                 : plan->kind == PLAN_PROJECT ? plan->assignments
                                                              : (AssignmentList){0};
    FOR_EACH (assignment, assignments) {
        if (assignment.column == column && assignment.expression->kind == EXPRESSION_COLUMN) {
            return assignment.expression->column;
        }
    }
    return plan->kind == PLAN_UNION ? union_input_column(&plan->union_all, index, column) : column;
}

ExpectedKeysList expected_keys_for_input(Arena *arena, ExpectedKeysList keys, const Plan *plan,
                                         size_t index) {
    ExpectedKeysList passed = {0};
    if (keys.count == 0 || plan->kind == PLAN_RECURSION || plan_is_join(plan, JOIN_FULL)) {
        return passed;
    }
    Bitset columns = plan->kind == PLAN_WINDOW  ? column_set(arena, plan->window.partition)
                     : plan->kind == PLAN_LIMIT ? column_set(arena, plan->limit.partition)
                                                : plan_output_columns(arena, plan->inputs.items[index]);
    bool is_barrier = plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_WINDOW || plan->kind == PLAN_LIMIT;
    FOR_EACH (some, keys) {
        some.column = name_in_input(some.column, plan, index);
        if (bitset_contains(columns, some.column) && !(some.is_internal && is_barrier)) {
            ARRAY_PUSH(arena, &passed, some);
        }
    }
    return passed;
}

ExpectedKeysList expected_keys_across_join(Arena *arena, ExpectedKeysList keys, const Plan *plan) {
    ExpectedKeysList passed = {0};
    if (keys.count == 0 || (!plan_is_join(plan, JOIN_INNER) && !plan_is_join(plan, JOIN_SEMI))) {
        return passed;
    }
    Bitset left = plan_output_columns(arena, plan_left(plan));
    Bitset right = plan_output_columns(arena, plan_right(plan));
    FOR_EACH (condition, plan->join.conditions) {
        JoinKey key;
        if (!condition_equates_columns(condition) ||
            !join_key_from_condition(arena, condition, left, right, &key)) {
            continue;
        }
        FOR_EACH (some, keys) {
            if (some.column == key.left->column) {
                some.column = key.right->column;
                ARRAY_PUSH(arena, &passed, some);
            }
        }
    }
    return passed;
}

static bool drops_unmatched(JoinKind kind, size_t index) {
    if (index == 0) {
        return kind == JOIN_INNER || kind == JOIN_SEMI || kind == JOIN_RIGHT || kind == JOIN_RIGHT_SEMI ||
               kind == JOIN_RIGHT_ANTI;
    }
    return kind != JOIN_RIGHT && kind != JOIN_FULL && kind != JOIN_RIGHT_ANTI;
}

ExpectedKeysList expected_keys_of_join(Arena *arena, Estimator *estimator, const Plan *join, size_t index,
                                       double rows) {
    ExpectedKeysList keys = {0};
    if (!drops_unmatched(join->join.kind, index)) {
        return keys;
    }
    Bitset own = plan_output_columns(arena, join->inputs.items[index]);
    Bitset other = plan_output_columns(arena, join->inputs.items[1 - index]);
    FOR_EACH (condition, join->join.conditions) {
        JoinKey key;
        if (!join_key_from_condition(arena, condition, own, other, &key) || key.nulls_match ||
            key_filtered_column(key.left) == NULL) {
            continue;
        }
        key.left = key_filtered_column(key.left);
        ColumnEstimate given = estimate_expression(estimator, key.right);
        double domain = estimate_common_domain(estimate_expression(estimator, key.left), given).domain;
        double count = fmin(rows, given.domain);
        ARRAY_PUSH(
            arena, &keys,
            (ExpectedKeys){.column = key.left->column, .count = count, .fraction = fmin(count / domain, 1)});
    }
    return keys;
}

void expected_keys_add(Arena *arena, ExpectedKeysList *keys, ExpectedKeysList more) {
    FOR_EACH (some, more) {
        if (keys->count < KEYS_LIMIT) {
            ARRAY_PUSH(arena, keys, some);
            continue;
        }
        ExpectedKeys *weakest = keys->items;
        for (size_t index = 1; index < keys->count; index++) {
            weakest = keys->items[index].fraction > weakest->fraction ? &keys->items[index] : weakest;
        }
        *weakest = some.fraction < weakest->fraction ? some : *weakest;
    }
}

double expected_keys_leave(ExpectedKeysList keys, const Plan *plan) {
    double rows = plan->row_estimate;
    FOR_EACH (some, keys) {
        rows *= some.is_internal ? 1 : some.fraction;
    }
    return fmax(rows, 1);
}
