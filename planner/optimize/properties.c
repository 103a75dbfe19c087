#include "planner/optimize/properties.h"

#include "base/map.h"
#include "base/words.h"
#include "engine/plan/hazard.h"
#include "engine/types/numeric.h"
#include "planner/optimize/rewrite.h"

/* Whether the node is null whenever its first argument is, and, but for IN, whenever another is. */
static bool passes_nulls_on(const Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_CALL:
        return !expression->function->accepts_nulls;
    case EXPRESSION_COMPARE:
        return expression->comparison != COMPARE_NOT_DISTINCT && expression->comparison != COMPARE_DISTINCT;
    case EXPRESSION_IN:
    case EXPRESSION_NOT:
        return true;
    default:
        return false;
    }
}

void expression_add_strict_columns(Arena *arena, const Expression *expression, Bitset *columns) {
    if (expression->kind == EXPRESSION_COLUMN) {
        bitset_add(arena, columns, expression->column);
    } else if (passes_nulls_on(expression)) {
        FOR_EACH (argument, expression->arguments) {
            expression_add_strict_columns(arena, argument, columns);
        }
    }
}

static Bitset columns_rejected_by_all(Arena *arena, ExpressionList conditions) {
    Bitset common = {0};
    condition_add_rejected_columns(arena, conditions.items[0], &common);
    for (size_t index = 1; index < conditions.count && !bitset_is_empty(common); index++) {
        Bitset rejected = {0};
        condition_add_rejected_columns(arena, conditions.items[index], &rejected);
        common = bitset_intersection(arena, common, rejected);
    }
    return common;
}

void condition_add_rejected_columns(Arena *arena, const Expression *condition, Bitset *columns) {
    ExpressionList arguments = condition->arguments;
    if (condition->kind == EXPRESSION_AND) {
        FOR_EACH (term, arguments) {
            condition_add_rejected_columns(arena, term, columns);
        }
    } else if (condition->kind == EXPRESSION_OR) {
        bitset_add_all(arena, columns, columns_rejected_by_all(arena, arguments));
    } else if (condition->kind == EXPRESSION_NOT && arguments.items[0]->kind == EXPRESSION_IS_NULL) {
        expression_add_strict_columns(arena, arguments.items[0]->arguments.items[0], columns);
    } else {
        expression_add_strict_columns(arena, condition, columns);
    }
}

/* A division by a constant of 1 or more meets no zero, and gives nothing larger than it was given. */
static bool is_safe_division(const Expression *expression) {
    TRY(expression->kind == EXPRESSION_CALL && strcmp(expression->function->name, "/") == 0);
    TRY(expression->type.id == TYPE_NUMERIC || type_is_integer(expression->type.id));
    const Expression *divisor = expression->arguments.items[1];
    TRY(divisor->kind == EXPRESSION_CONSTANT && !divisor->value.is_null);
    return divisor->type.id == TYPE_NUMERIC ? numeric_to_double(&divisor->value.string) >= 1
                                            : divisor->value.integer >= 1;
}

bool expression_is_harmless(const Expression *expression) {
    if (is_safe_division(expression)) {
        return expression_is_harmless(expression->arguments.items[0]);
    }
    return !expression_can_fail(expression) && !expression_is_volatile(expression);
}

bool expression_is_leakproof(const Expression *expression) {
    FOR_EACH (argument, expression->arguments) {
        TRY(expression_is_leakproof(argument));
    }
    if (expression->kind != EXPRESSION_CALL) {
        return expression->kind != EXPRESSION_SUBQUERY && !expression->is_hazard;
    }
    const Function *function = expression->function;
    return function->volatility != VOLATILITY_VOLATILE &&
           ((!function_can_fail(function, expression->type) && !expression->is_hazard) ||
            is_safe_division(expression) || hazard_is_safe_match(expression));
}

/* Whether it refers to a column that is, or that is not, one of these. */
static bool has_column(const Expression *expression, Bitset columns, bool is_member) {
    if (expression->kind == EXPRESSION_COLUMN) {
        return bitset_contains(columns, expression->column) == is_member;
    }
    FOR_EACH (argument, expression->arguments) {
        if (has_column(argument, columns, is_member)) {
            return true;
        }
    }
    return false;
}

bool expression_refers_to(const Expression *expression, Bitset columns) {
    return has_column(expression, columns, true);
}

bool expression_refers_only_to(const Expression *expression, Bitset columns) {
    return !has_column(expression, columns, false);
}

bool condition_equates_columns(const Expression *condition) {
    return condition->kind == EXPRESSION_COMPARE && condition->comparison == COMPARE_EQUAL &&
           condition->arguments.items[0]->kind == EXPRESSION_COLUMN &&
           condition->arguments.items[1]->kind == EXPRESSION_COLUMN;
}

bool condition_bounds_column(const Expression *condition) {
    return (condition->kind == EXPRESSION_COMPARE || condition->kind == EXPRESSION_IN) &&
           passes_nulls_on(condition) && condition->arguments.items[0]->kind == EXPRESSION_COLUMN &&
           condition->arguments.items[1]->kind == EXPRESSION_CONSTANT;
}

bool type_has_many_spellings(Type type) {
    switch (type.id) {
    case TYPE_NUMERIC:
        return type.scale == UNKNOWN_SCALE;
    case TYPE_CHARACTER:
        return type.modifier == NO_MODIFIER;
    default:
        return type_info(type.id)->key != NULL;
    }
}

typedef struct Search {
    bool (*test)(const Expression *expression);
    bool has_found;
} Search;

static void search_place(const Expression **place, void *context) {
    Search *search = context;
    search->has_found = search->has_found || search->test(*place);
}

static bool any_expression(const Plan *plan, bool (*test)(const Expression *)) {
    Search search = {.test = test};
    plan_visit_expressions((Plan *)plan, search_place, &search);
    return search.has_found;
}

bool node_can_fail(const Plan *plan) {
    return plan_is_join(plan, JOIN_SINGLE) || any_expression(plan, expression_can_fail);
}

bool node_is_volatile(const Plan *plan) {
    return any_expression(plan, expression_is_volatile);
}

static bool may_leak(const Expression *expression) {
    return !expression_is_leakproof(expression);
}

bool node_is_leakproof(const Plan *plan) {
    return !any_expression(plan, may_leak);
}

bool node_passes_rows_of_input(const Plan *plan, size_t index) {
    if (plan->kind != PLAN_JOIN) {
        return plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT || plan->kind == PLAN_SORT;
    }
    JoinKind kind = plan->join.kind;
    bool keeps_right = kind == JOIN_RIGHT || kind == JOIN_RIGHT_SEMI || kind == JOIN_RIGHT_ANTI;
    return kind == JOIN_INNER || (kind != JOIN_FULL && index == (keeps_right ? 1 : 0));
}

bool plan_can_fail(const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        if (plan_can_fail(input)) {
            return true;
        }
    }
    return node_can_fail(plan);
}

typedef struct Collection {
    Arena *arena;
    Bitset columns;
} Collection;

static void collect_used(Plan *plan, void *context) {
    Collection *used = context;
    bitset_add_all(used->arena, &used->columns, plan_used_columns(used->arena, plan));
}

Bitset plan_referenced_columns(Arena *arena, const Plan *plan) {
    Collection used = {.arena = arena};
    plan_walk((Plan *)plan, collect_used, &used);
    return used.columns;
}

bool query_uses_column(const Query *query, ColumnId column) {
    Collection used = {.arena = query->arena};
    plan_walk(query->root, collect_used, &used);
    FOR_EACH (result, query->results) {
        bitset_add(used.arena, &used.columns, result.column);
    }
    FOR_EACH (shared, query->shared) {
        plan_walk(shared->plan, collect_used, &used);
        bitset_add_all(used.arena, &used.columns, column_set(used.arena, shared->columns));
    }
    return bitset_contains(used.columns, column);
}

static void collect_column(ColumnId *place, void *context) { // NOLINT(readability-non-const-parameter)
    Collection *collection = context;
    bitset_add(collection->arena, &collection->columns, *place);
}

static void collect_defined(Plan *plan, void *context) {
    plan_visit_definitions(plan, collect_column, context);
}

bool plan_is_correlated(Arena *arena, const Plan *plan) {
    Collection defined = {.arena = arena};
    plan_walk((Plan *)plan, collect_defined, &defined);
    return !bitset_is_subset(plan_referenced_columns(arena, plan), defined.columns);
}

static void add_filterable(Arena *arena, const Plan *plan, Bitset *columns) {
    if (plan->kind == PLAN_SCAN) {
        bitset_add_all(arena, columns, plan_output_columns(arena, plan));
    }
    if (plan->kind == PLAN_LIMIT || plan->kind == PLAN_RECURSION) {
        return;
    }
    if (plan->kind == PLAN_WINDOW) {
        Bitset below = {0};
        add_filterable(arena, plan_input(plan), &below);
        bitset_add_all(arena, columns,
                       bitset_intersection(arena, below, column_set(arena, plan->window.partition)));
        return;
    }
    FOR_EACH (input, plan->inputs) {
        add_filterable(arena, input, columns);
    }
    if (plan->kind == PLAN_AGGREGATE) {
        FOR_EACH (key, plan->aggregate.keys) {
            if (key.expression->kind == EXPRESSION_COLUMN &&
                bitset_contains(*columns, key.expression->column)) {
                bitset_add(arena, columns, key.column);
            }
        }
    }
    for (size_t index = 0; plan->kind == PLAN_UNION && index < plan->union_all.columns.count; index++) {
        if (bitset_contains(*columns, plan->union_all.input_columns.items[0].items[index])) {
            bitset_add(arena, columns, plan->union_all.columns.items[index]);
        }
    }
}

Bitset plan_filterable_columns(Arena *arena, const Plan *plan) {
    Bitset columns = {0};
    add_filterable(arena, plan, &columns);
    return columns;
}

typedef struct Recursions {
    Arena *arena;
    Bitset read;
    Bitset defined;
    Map *entered; /* the shared plans, made when the first is met */
} Recursions;

static void collect_recursions(Plan *plan, void *context) {
    Recursions *found = context;
    if (plan->kind == PLAN_WORK_TABLE) {
        bitset_add(found->arena, &found->read, plan->work_table.recursion);
    } else if (plan->kind == PLAN_RECURSION) {
        bitset_add(found->arena, &found->defined, plan->recursion.number);
    } else if (plan->kind == PLAN_SHARED) {
        SharedPlan *source = plan->shared.source;
        found->entered = found->entered == NULL ? map_create(found->arena) : found->entered;
        if (map_put(found->entered, &source, sizeof(SharedPlan *), source) == NULL) {
            plan_walk(source->plan, collect_recursions, found);
        }
    }
}

Bitset plan_open_recursions(Arena *arena, const Plan *plan) {
    Recursions found = {.arena = arena};
    plan_walk((Plan *)plan, collect_recursions, &found);
    return bitset_difference(arena, found.read, found.defined);
}

bool plan_is_bare_row(const Plan *plan) {
    return plan->kind == PLAN_VALUES && plan->values.rows.count == 1 && plan->values.columns.count == 0;
}

const ScanPlan *plan_only_scan(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT) {
        plan = plan_input(plan);
    }
    return plan->kind == PLAN_SCAN ? &plan->scan : NULL;
}

bool plan_is_empty(const Plan *plan) {
    return plan->kind == PLAN_VALUES && plan->values.rows.count == 0;
}

bool join_keeps_each_left_row_once(const Plan *join) {
    switch (join->join.kind) {
    case JOIN_MARK:
    case JOIN_SINGLE:
        return true;
    case JOIN_LEFT:
        return plan_has_at_most_one_row(plan_right(join));
    case JOIN_INNER:
        return join->join.conditions.count == 0 && plan_has_exactly_one_row(plan_right(join));
    default:
        return false;
    }
}

bool plan_has_exactly_one_row(const Plan *plan) {
    switch (plan->kind) {
    case PLAN_VALUES:
        return plan->values.rows.count == 1;
    case PLAN_AGGREGATE:
        return plan->aggregate.keys.count == 0;
    case PLAN_PROJECT:
    case PLAN_SORT:
    case PLAN_WINDOW:
    case PLAN_BARRIER:
        return plan_has_exactly_one_row(plan_input(plan));
    case PLAN_JOIN:
        return join_keeps_each_left_row_once(plan) && plan_has_exactly_one_row(plan_left(plan));
    default:
        return false;
    }
}

static bool all_assigned_in(AssignmentList assignments, Bitset columns) {
    FOR_EACH (assignment, assignments) {
        TRY(bitset_contains(columns, assignment.column));
    }
    return true;
}

static bool all_listed_in(ColumnList list, Bitset columns) {
    FOR_EACH (column, list) {
        TRY(bitset_contains(columns, column));
    }
    return true;
}

/* Whether no two rows are equal in all of the columns. */
static bool is_unique_on(const Plan *plan, Bitset columns) {
    switch (plan->kind) {
    case PLAN_VALUES:
        return plan->values.rows.count <= 1;
    case PLAN_AGGREGATE:
        return all_assigned_in(plan->aggregate.keys, columns);
    case PLAN_LIMIT:
        return (limit_number(plan->limit.count, INT64_MAX) <= 1 &&
                all_listed_in(plan->limit.partition, columns)) ||
               is_unique_on(plan_input(plan), columns);
    case PLAN_FILTER:
    case PLAN_PROJECT:
    case PLAN_SORT:
    case PLAN_WINDOW:
    case PLAN_BARRIER:
        return is_unique_on(plan_input(plan), columns);
    case PLAN_JOIN:
        return (plan_is_join(plan, JOIN_SEMI) || plan_is_join(plan, JOIN_ANTI) ||
                join_keeps_each_left_row_once(plan)) &&
               is_unique_on(plan_left(plan), columns);
    default:
        return false;
    }
}

bool plan_has_at_most_one_row(const Plan *plan) {
    return is_unique_on(plan, (Bitset){0});
}

bool join_matches_at_most_once(Arena *arena, const Plan *join) {
    Bitset left_columns = plan_output_columns(arena, plan_left(join));
    Bitset right_columns = plan_output_columns(arena, plan_right(join));
    Bitset looked_up = {0};
    FOR_EACH (condition, join->join.conditions) {
        JoinKey key;
        if (join_key_from_condition(arena, condition, left_columns, right_columns, &key) &&
            key.right->kind == EXPRESSION_COLUMN) {
            bitset_add(arena, &looked_up, key.right->column);
        }
    }
    return is_unique_on(plan_right(join), looked_up);
}

SortKeyList plan_ordering(const Plan *plan) {
    while (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT || plan->kind == PLAN_LIMIT ||
           plan->kind == PLAN_EXPAND || plan->kind == PLAN_BARRIER) {
        plan = plan_input(plan);
    }
    return plan->kind == PLAN_SORT ? plan->sort_keys : (SortKeyList){0};
}

bool sort_keys_begin_with(SortKeyList keys, SortKeyList first) {
    TRY(first.count <= keys.count);
    for (size_t index = 0; index < first.count; index++) {
        SortKey key = keys.items[index];
        SortKey wanted = first.items[index];
        TRY(key.column == wanted.column && key.is_descending == wanted.is_descending &&
            key.nulls_first == wanted.nulls_first);
    }
    return true;
}

int64_t limit_number(const Expression *bound, int64_t otherwise) {
    assert(bound == NULL || bound->kind == EXPRESSION_CONSTANT);
    return bound == NULL || bound->value.is_null ? otherwise : (int64_t)bound->value.integer;
}

int64_t limit_rows_needed(const Plan *limit) {
    int64_t count = limit_number(limit->limit.count, -1);
    int64_t offset = limit_number(limit->limit.offset, 0);
    bool is_bounded =
        limit->limit.partition.count == 0 && count >= 0 && offset >= 0 && count <= INT64_MAX - offset;
    return is_bounded ? count + offset : -1;
}

ColumnId union_input_column(const UnionPlan *all, size_t index, ColumnId column) {
    for (size_t at = 0; at < all->columns.count; at++) {
        if (all->columns.items[at] == column) {
            return all->input_columns.items[index].items[at];
        }
    }
    return column;
}

bool aggregate_is_named(const Expression *call, const char *name) {
    return strcmp(call->aggregate.function->signature.name, name) == 0;
}

bool aggregate_ignores_repeats(const Expression *call) {
    return aggregate_is_named(call, "min") || aggregate_is_named(call, "max") ||
           aggregate_is_named(call, "bool_and") || aggregate_is_named(call, "bool_or");
}

bool aggregate_adds_exactly(const Expression *call) {
    TRY(aggregate_is_named(call, "sum") || aggregate_is_named(call, "avg"));
    TypeId type = call->arguments.items[0]->type.id;
    return type_is_integer(type) || type == TYPE_NUMERIC;
}
