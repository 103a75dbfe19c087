#include "engine/plan/plan.h"

ColumnId query_add_column(Query *query, const char *qualifier, const char *name, Type type) {
    ARRAY_PUSH(query->arena, &query->columns,
               (ColumnInfo){.name = name, .qualifier = qualifier, .type = type});
    return (ColumnId)(query->columns.count - 1);
}

Type query_column_type(const Query *query, ColumnId column) {
    return query->columns.items[column].type;
}

Type *query_column_types(const Query *query, ColumnList columns) {
    Type *types = NEW_ARRAY(query->arena, Type, columns.count);
    for (size_t index = 0; index < columns.count; index++) {
        types[index] = query_column_type(query, columns.items[index]);
    }
    return types;
}

const Expression *query_column(const Query *query, ColumnId column) {
    return expression_column(query->arena, column, query_column_type(query, column));
}

Plan *plan_create(Arena *arena, PlanKind kind, Plan *left, Plan *right) {
    Plan *plan = NEW(arena, Plan);
    plan->kind = kind;
    if (left != NULL) {
        ARRAY_PUSH(arena, &plan->inputs, left);
    }
    if (right != NULL) {
        ARRAY_PUSH(arena, &plan->inputs, right);
    }
    return plan;
}

Plan *plan_filter(Arena *arena, Plan *input, ExpressionList conditions) {
    if (conditions.count == 0) {
        return input;
    }
    Plan *plan = plan_create(arena, PLAN_FILTER, input, NULL);
    plan->conditions = conditions;
    return plan;
}

Plan *plan_project(Arena *arena, Plan *input, AssignmentList assignments) {
    if (assignments.count == 0) {
        return input;
    }
    Plan *plan = plan_create(arena, PLAN_PROJECT, input, NULL);
    plan->assignments = assignments;
    return plan;
}

Plan *plan_barrier(Query *query, Plan *input) {
    query->has_barriers = true;
    return plan_create(query->arena, PLAN_BARRIER, input, NULL);
}

Plan *plan_join(Arena *arena, JoinKind kind, Plan *left, Plan *right, ExpressionList conditions) {
    Plan *plan = plan_create(arena, PLAN_JOIN, left, right);
    plan->join = (JoinPlan){.kind = kind, .conditions = conditions};
    return plan;
}

bool join_gives_left_columns(JoinKind kind) {
    return kind != JOIN_RIGHT_SEMI && kind != JOIN_RIGHT_ANTI;
}

bool join_gives_right_columns(JoinKind kind) {
    return kind != JOIN_SEMI && kind != JOIN_ANTI && kind != JOIN_MARK;
}

static void add_listed(Arena *arena, Bitset *set, ColumnList columns) {
    FOR_EACH (column, columns) {
        bitset_add(arena, set, column);
    }
}

Bitset column_set(Arena *arena, ColumnList columns) {
    Bitset set = {0};
    add_listed(arena, &set, columns);
    return set;
}

ColumnList column_list(Arena *arena, Bitset columns) {
    ColumnList list = {0};
    FOR_EACH_BIT (column, columns) {
        ARRAY_PUSH(arena, &list, (ColumnId)column);
    }
    return list;
}

static void add_assigned(Arena *arena, Bitset *set, AssignmentList assignments) {
    FOR_EACH (assignment, assignments) {
        bitset_add(arena, set, assignment.column);
    }
}

static void add_scanned(Arena *arena, Bitset *set, ScanColumnList columns) {
    FOR_EACH (scanned, columns) {
        bitset_add(arena, set, scanned.column);
    }
}

static void add_expanded(Arena *arena, Bitset *set, const ExpandPlan *expand) {
    FOR_EACH (call, expand->calls) {
        add_listed(arena, set, call.columns);
    }
    if (expand->has_ordinality) {
        bitset_add(arena, set, expand->ordinality);
    }
}

static void add_output_columns(Arena *arena, Bitset *set, const Plan *plan) {
    switch (plan->kind) {
    case PLAN_SCAN:
        add_scanned(arena, set, plan->scan.columns);
        return;
    case PLAN_SHARED:
        add_scanned(arena, set, plan->shared.columns);
        return;
    case PLAN_VALUES:
        add_listed(arena, set, plan->values.columns);
        return;
    case PLAN_UNION:
        add_listed(arena, set, plan->union_all.columns);
        return;
    case PLAN_AGGREGATE:
        add_assigned(arena, set, plan->aggregate.keys);
        add_assigned(arena, set, plan->aggregate.aggregates);
        if (plan->aggregate.sets.count > 0) {
            bitset_add(arena, set, plan->aggregate.set_number);
        }
        return;
    case PLAN_RECURSION:
        add_listed(arena, set, plan->recursion.columns);
        return;
    case PLAN_WORK_TABLE:
        add_scanned(arena, set, plan->work_table.columns);
        return;
    case PLAN_WINDOW:
        FOR_EACH (call, plan->window.calls) {
            bitset_add(arena, set, call.column);
        }
        add_output_columns(arena, set, plan->inputs.items[0]);
        return;
    case PLAN_EXPAND:
        add_expanded(arena, set, &plan->expand);
        add_output_columns(arena, set, plan->inputs.items[0]);
        return;
    case PLAN_JOIN:
        if (plan->join.kind == JOIN_MARK) {
            bitset_add(arena, set, plan->join.mark);
        }
        if (join_gives_right_columns(plan->join.kind)) {
            add_output_columns(arena, set, plan->inputs.items[1]);
        }
        if (join_gives_left_columns(plan->join.kind)) {
            add_output_columns(arena, set, plan->inputs.items[0]);
        }
        return;
    case PLAN_PROJECT:
        add_assigned(arena, set, plan->assignments);
        add_output_columns(arena, set, plan->inputs.items[0]);
        return;
    case PLAN_FILTER:
    case PLAN_SORT:
    case PLAN_LIMIT:
    case PLAN_BARRIER:
        add_output_columns(arena, set, plan->inputs.items[0]);
        return;
    }
}

Bitset plan_output_columns(Arena *arena, const Plan *plan) {
    Bitset columns = {0};
    add_output_columns(arena, &columns, plan);
    return columns;
}

typedef void Visitor(const Expression **place, void *context);

static void visit_list(ExpressionList list, Visitor *visit, void *context) {
    for (size_t index = 0; index < list.count; index++) {
        visit(&list.items[index], context);
    }
}

static void visit_assignments(AssignmentList list, Visitor *visit, void *context) {
    for (size_t index = 0; index < list.count; index++) {
        visit(&list.items[index].expression, context);
    }
}

static void visit_optional(const Expression **place, Visitor *visit, void *context) {
    if (*place != NULL) {
        visit(place, context);
    }
}

void plan_visit_expressions(Plan *plan, Visitor *visit, void *context) {
    switch (plan->kind) {
    case PLAN_SCAN:
        visit_list(plan->scan.filters, visit, context);
        return;
    case PLAN_VALUES:
        FOR_EACH (row, plan->values.rows) {
            visit_list(row, visit, context);
        }
        return;
    case PLAN_FILTER:
        visit_list(plan->conditions, visit, context);
        return;
    case PLAN_PROJECT:
        visit_assignments(plan->assignments, visit, context);
        return;
    case PLAN_JOIN:
        visit_list(plan->join.conditions, visit, context);
        visit_optional(&plan->join.mark_condition, visit, context);
        return;
    case PLAN_AGGREGATE:
        visit_assignments(plan->aggregate.keys, visit, context);
        visit_assignments(plan->aggregate.aggregates, visit, context);
        return;
    case PLAN_LIMIT:
        visit_optional(&plan->limit.count, visit, context);
        visit_optional(&plan->limit.offset, visit, context);
        return;
    case PLAN_WINDOW:
        for (size_t index = 0; index < plan->window.calls.count; index++) {
            WindowCall *call = &plan->window.calls.items[index];
            visit(&call->call, context);
            visit_optional(&call->frame.start.offset, visit, context);
            visit_optional(&call->frame.end.offset, visit, context);
        }
        return;
    case PLAN_EXPAND:
        for (size_t index = 0; index < plan->expand.calls.count; index++) {
            visit(&plan->expand.calls.items[index].call, context);
        }
        return;
    case PLAN_SHARED:
    case PLAN_SORT:
    case PLAN_UNION:
    case PLAN_RECURSION:
    case PLAN_WORK_TABLE:
    case PLAN_BARRIER:
        return;
    }
}

typedef struct UsedColumns {
    Arena *arena;
    Bitset columns;
} UsedColumns;

static void note_columns(const Expression **place, void *context) {
    UsedColumns *used = context;
    expression_add_columns(used->arena, *place, &used->columns);
}

static void add_sorted(Arena *arena, Bitset *set, SortKeyList keys) {
    FOR_EACH (key, keys) {
        bitset_add(arena, set, key.column);
    }
}

Bitset plan_used_columns(Arena *arena, const Plan *plan) {
    UsedColumns used = {.arena = arena};
    plan_visit_expressions((Plan *)plan, note_columns, &used);
    if (plan->kind == PLAN_SORT) {
        add_sorted(arena, &used.columns, plan->sort_keys);
    } else if (plan->kind == PLAN_WINDOW) {
        add_listed(arena, &used.columns, plan->window.partition);
        add_sorted(arena, &used.columns, plan->window.order);
    } else if (plan->kind == PLAN_RECURSION) {
        add_listed(arena, &used.columns, plan->recursion.seed_columns);
        add_listed(arena, &used.columns, plan->recursion.step_columns);
    } else if (plan->kind == PLAN_LIMIT) {
        add_listed(arena, &used.columns, plan->limit.partition);
    } else if (plan->kind == PLAN_UNION) {
        FOR_EACH (columns, plan->union_all.input_columns) {
            add_listed(arena, &used.columns, columns);
        }
    }
    return used.columns;
}

static bool uses_only(Bitset used, Bitset available) {
    return !bitset_is_empty(used) && bitset_is_subset(used, available);
}

bool join_key_from_condition(Arena *arena, const Expression *condition, Bitset left_columns,
                             Bitset right_columns, JoinKey *key) {
    if (condition->kind != EXPRESSION_COMPARE ||
        (condition->comparison != COMPARE_EQUAL && condition->comparison != COMPARE_NOT_DISTINCT) ||
        expression_is_volatile(condition)) {
        return false;
    }
    for (size_t side = 0; side < 2; side++) {
        const Expression *left = condition->arguments.items[side];
        const Expression *right = condition->arguments.items[1 - side];
        if (uses_only(expression_columns(arena, left), left_columns) &&
            uses_only(expression_columns(arena, right), right_columns)) {
            *key = (JoinKey){
                .left = left, .right = right, .nulls_match = condition->comparison == COMPARE_NOT_DISTINCT};
            return true;
        }
    }
    return false;
}
