/* A lateral join is made an ordinary one by computing its right input once for all the values that
 * the left can give it: the domain. The domain is pushed down the right input to where that stops
 * being correlated, each node on the way learns to keep the rows of different values apart, and the
 * join then matches rows by those values. README.md gives the identities. */
#include "base/arena_meter.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"
#include "planner/optimize/simplify.h"

typedef struct Domain {
    Query *query;
    Arena *arena;
    Plan *join;
    Bitset outer;       /* the left columns that the right input uses */
    Bitset inspected;   /* those of them that it does more with than compare */
    ColumnList columns; /* `outer`, and any that tell its equal values apart */
    /* Whether the right input may also be computed for values that the left does not have. */
    bool may_exceed;
} Domain;

/* A plan that gives, for every value of the domain, the rows that its correlated form gave. */
typedef struct Unnested {
    Plan *plan;
    ColumnList columns; /* hold that value; one for each of the domain's */
    bool has_no_nulls;  /* in those */
} Unnested;

static Unnested unnest(Domain *domain, Plan *plan);

static bool node_depends(const Domain *domain, const Plan *plan) {
    return bitset_overlaps(plan_used_columns(domain->arena, plan), domain->outer);
}

static bool depends(const Domain *domain, const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        if (depends(domain, input)) {
            return true;
        }
    }
    return node_depends(domain, plan);
}

/* The conditions of a filter or an inner join, which can as well be applied higher up; else NULL. */
static ExpressionList *movable_conditions(Plan *plan) {
    if (plan->kind == PLAN_FILTER) {
        return &plan->conditions;
    }
    return plan_is_join(plan, JOIN_INNER) ? &plan->join.conditions : NULL;
}

/* Whether a condition on this input's rows can wait until after the node. */
static bool can_lift_past(const Plan *plan, size_t input) {
    bool is_inner_join = plan_is_join(plan, JOIN_INNER) && !plan->join.is_lateral;
    bool keeps_left_rows = plan->kind == PLAN_JOIN && plan->join.kind != JOIN_FULL;
    bool passes_rows = plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT || is_inner_join ||
                       (keeps_left_rows && input == 0);
    return passes_rows && !node_can_fail(plan) &&
           !(plan->kind == PLAN_JOIN && plan->join.is_lateral && plan_can_fail(plan_right(plan)));
}

/* Whether the plan depends on the domain only in conditions that can be lifted out of it. */
static bool can_lift(const Domain *domain, Plan *plan) {
    TRY(!node_depends(domain, plan) || (movable_conditions(plan) != NULL && !node_is_volatile(plan)));
    for (size_t index = 0; index < plan->inputs.count; index++) {
        Plan *input = plan->inputs.items[index];
        TRY(!depends(domain, input) || (can_lift_past(plan, index) && can_lift(domain, input)));
    }
    return true;
}

static Plan *lift(const Domain *domain, Plan *plan, ExpressionList *lifted) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = lift(domain, plan->inputs.items[index], lifted);
    }
    ExpressionList *conditions = movable_conditions(plan);
    if (conditions == NULL) {
        return plan;
    }
    ExpressionList kept = {0};
    FOR_EACH (condition, *conditions) {
        ARRAY_PUSH(domain->arena, expression_refers_to(condition, domain->outer) ? lifted : &kept, condition);
    }
    *conditions = kept;
    return plan->kind == PLAN_FILTER && kept.count == 0 ? plan_input(plan) : plan;
}

/* The join's conditions on the left alone: a row that fails one can have no match. */
static ExpressionList left_conditions(const Domain *domain) {
    Bitset columns = plan_output_columns(domain->arena, plan_left(domain->join));
    ExpressionList conditions = {0};
    FOR_EACH (condition, domain->join->join.conditions) {
        if (expression_refers_only_to(condition, columns) && expression_is_harmless(condition)) {
            ARRAY_PUSH(domain->arena, &conditions, condition);
        }
    }
    return conditions;
}

static bool keeps_all_left_rows(const Plan *plan) {
    return plan->kind == PLAN_PROJECT || plan_is_join(plan, JOIN_LEFT) || plan_is_join(plan, JOIN_SINGLE) ||
           plan_is_join(plan, JOIN_MARK);
}

/* For a node that keeps all its left rows. */
static bool adds_any_of(Arena *arena, const Plan *plan, Bitset columns) {
    if (plan->kind == PLAN_JOIN) {
        return plan->join.kind == JOIN_MARK
                   ? bitset_contains(columns, plan->join.mark)
                   : bitset_overlaps(columns, plan_output_columns(arena, plan_right(plan)));
    }
    FOR_EACH (assignment, plan->assignments) {
        if (bitset_contains(columns, assignment.column)) {
            return true;
        }
    }
    return false;
}

/* Shares the least part of the left input that has all its values of these columns. That lies below
 * the joins of earlier subqueries, so several of them come to read the same shared plan. */
static Plan *share_left(const Domain *domain, Bitset columns) {
    Plan **place = &domain->join->inputs.items[0];
    Arena *scratch = arena_create();
    while (keeps_all_left_rows(*place) && !adds_any_of(scratch, *place, columns)) {
        place = &(*place)->inputs.items[0];
        arena_reset(scratch);
    }
    arena_destroy(scratch);
    if ((*place)->kind != PLAN_SHARED) {
        *place = plan_share(domain->query, *place, "outer");
    }
    return *place;
}

/* The distinct values of the domain. */
static Unnested read_domain(const Domain *domain) {
    Query *query = domain->query;
    ExpressionList filters = left_conditions(domain);
    Bitset needed = expression_columns(domain->arena, expression_and(domain->arena, filters));
    FOR_EACH (column, domain->columns) {
        bitset_add(domain->arena, &needed, column);
    }
    Substitution renames = {.query = query};
    Plan *rows = plan_read_columns_again(query, share_left(domain, needed), needed, &renames);
    for (size_t index = 0; index < filters.count; index++) {
        filters.items[index] = substitution_apply(&renames, filters.items[index]);
    }
    Unnested values = {0};
    AssignmentList keys = {0};
    FOR_EACH (column, domain->columns) {
        ColumnId key = assign_copy(query, &keys, substitution_apply_to_column(&renames, column));
        ARRAY_PUSH(domain->arena, &values.columns, key);
    }
    values.plan =
        plan_aggregate(domain->arena, plan_filter(domain->arena, rows, filters), keys, (AssignmentList){0});
    return values;
}

static Substitution renames_to(const Domain *domain, ColumnList columns) {
    Substitution renames = {.query = domain->query};
    for (size_t index = 0; index < columns.count; index++) {
        substitution_rename(&renames, domain->columns.items[index], columns.items[index]);
    }
    return renames;
}

static void rename_in_node(const Domain *domain, Plan *plan, ColumnList columns) {
    Substitution renames = renames_to(domain, columns);
    substitution_apply_to_node(&renames, plan);
}

static void add_matching(const Domain *domain, Unnested left, Unnested right, ExpressionList *conditions) {
    Comparison comparison = left.has_no_nulls || right.has_no_nulls ? COMPARE_EQUAL : COMPARE_NOT_DISTINCT;
    for (size_t index = 0; index < left.columns.count; index++) {
        ARRAY_PUSH(domain->arena, conditions,
                   expression_compare(domain->arena, comparison,
                                      query_column(domain->query, left.columns.items[index]),
                                      query_column(domain->query, right.columns.items[index])));
    }
}

/* An expression over the inner columns that a condition equates with the outer one, and that can
 * stand for it everywhere; or NULL. */
static const Expression *find_equivalent(const Domain *domain, ColumnId outer, ExpressionList conditions) {
    Type type = query_column_type(domain->query, outer);
    FOR_EACH (condition, conditions) {
        for (size_t side = 0; side < 2; side++) {
            if (condition->kind != EXPRESSION_COMPARE || condition->comparison != COMPARE_EQUAL) {
                break;
            }
            const Expression *one = condition->arguments.items[side];
            const Expression *other = condition->arguments.items[1 - side];
            bool is_identical = type_equal(type, other->type) && !type_has_many_spellings(type);
            if (one->kind == EXPRESSION_COLUMN && one->column == outer &&
                !expression_refers_to(other, domain->outer) &&
                (is_identical || !bitset_contains(domain->inspected, outer))) {
                return other;
            }
        }
    }
    return NULL;
}

/* Takes the domain's values from the plan's own rows, if the conditions equate all its columns. */
static bool replace_domain(Domain *domain, Plan *plan, ExpressionList conditions, Unnested *result) {
    TRY(domain->may_exceed);
    *result = (Unnested){.has_no_nulls = true};
    AssignmentList computed = {0};
    FOR_EACH (column, domain->columns) {
        const Expression *equivalent = find_equivalent(domain, column, conditions);
        TRY(equivalent);
        ARRAY_PUSH(domain->arena, &result->columns,
                   equivalent->kind == EXPRESSION_COLUMN
                       ? equivalent->column
                       : assign_new_column(domain->query, &computed, "key", equivalent));
    }
    result->plan = plan_project(domain->arena, plan, computed);
    return true;
}

/* Where the push ends: the plan is not correlated once its conditions are lifted. */
static Unnested unnest_bottom(Domain *domain, Plan *plan) {
    Arena *arena = domain->arena;
    SortKeyList ordering = plan_ordering(plan);
    ExpressionList conditions = {0};
    plan = lift(domain, plan, &conditions);
    Unnested result;
    if (!replace_domain(domain, plan, conditions, &result)) {
        result = read_domain(domain);
        result.plan = plan_join(arena, JOIN_INNER, plan, result.plan, (ExpressionList){0});
    }
    Substitution renames = renames_to(domain, result.columns);
    for (size_t index = 0; index < conditions.count; index++) {
        conditions.items[index] = substitution_apply(&renames, conditions.items[index]);
    }
    result.plan = plan_filter(arena, result.plan, simplify_split_conditions(arena, conditions));
    result.plan = plan_restore_order(arena, result.plan, ordering);
    return result;
}

static Unnested unnest_input(Domain *domain, Plan *plan) {
    Unnested result = unnest(domain, plan_input(plan));
    plan->inputs.items[0] = result.plan;
    rename_in_node(domain, plan, result.columns);
    result.plan = plan;
    return result;
}

static Unnested group_by_domain(Domain *domain, Plan *aggregate) {
    Unnested result = unnest_input(domain, aggregate);
    ColumnList keys = {0};
    FOR_EACH (column, result.columns) {
        ARRAY_PUSH(domain->arena, &keys, assign_copy(domain->query, &aggregate->aggregate.keys, column));
    }
    result.columns = keys;
    return result;
}

/* Over no rows, an aggregate without keys still gives one, where a grouping gives none. A left join
 * brings that row back as nulls, and these assignments put back what is not null in it, such as a count's 0.
 */
static AssignmentList restore_counts(Query *query, Plan *aggregate) {
    AssignmentList counts = {0};
    for (size_t index = 0; index < aggregate->aggregate.aggregates.count; index++) {
        Assignment *call = &aggregate->aggregate.aggregates.items[index];
        Value empty = aggregate_over_no_rows(call->expression->aggregate.function, query->arena);
        if (!empty.is_null) {
            Assignment restored = {.column = call->column};
            call->column = query_copy_column(query, call->column);
            restored.expression =
                expression_coalesce(query->arena, query_column(query, call->column),
                                    expression_constant(query->arena, call->expression->type, empty));
            ARRAY_PUSH(query->arena, &counts, restored);
        }
    }
    return counts;
}

static Unnested unnest_aggregate(Domain *domain, Plan *plan) {
    if (plan->aggregate.keys.count > 0) {
        return group_by_domain(domain, plan);
    }
    Unnested groups = group_by_domain(domain, plan);
    Unnested result = read_domain(domain);
    ExpressionList conditions = {0};
    add_matching(domain, result, groups, &conditions);
    Plan *join = plan_join(domain->arena, JOIN_LEFT, result.plan, plan, conditions);
    result.plan = plan_project(domain->arena, join, restore_counts(domain->query, plan));
    return result;
}

/* An equivalent may have another type than the outer column, which would not do where the values
 * of several inputs meet in one column. */
static Unnested unnest_over_domain(Domain *domain, Plan *plan) {
    bool may_exceed = domain->may_exceed;
    domain->may_exceed = false;
    Unnested result = unnest(domain, plan);
    domain->may_exceed = may_exceed;
    return result;
}

/* For an input of a union or a recursion, and the columns that it contributes. */
static void unnest_branch(Domain *domain, Plan **branch, ColumnList *columns) {
    Unnested input = unnest_over_domain(domain, *branch);
    Substitution renames = renames_to(domain, input.columns);
    ColumnList extended = {0};
    FOR_EACH (column, *columns) {
        ARRAY_PUSH(domain->arena, &extended, substitution_apply_to_column(&renames, column));
    }
    ARRAY_EXTEND(domain->arena, &extended, input.columns);
    *branch = input.plan;
    *columns = extended;
}

static ColumnList copy_domain_columns(const Domain *domain) {
    ColumnList copies = {0};
    FOR_EACH (column, domain->columns) {
        ARRAY_PUSH(domain->arena, &copies, query_copy_column(domain->query, column));
    }
    return copies;
}

static Unnested add_domain_outputs(const Domain *domain, Plan *plan, ColumnList *outputs) {
    Unnested result = {.plan = plan, .columns = copy_domain_columns(domain)};
    ARRAY_EXTEND(domain->arena, outputs, result.columns);
    return result;
}

static Unnested unnest_union(Domain *domain, Plan *plan) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        unnest_branch(domain, &plan->inputs.items[index], &plan->union_all.input_columns.items[index]);
    }
    return add_domain_outputs(domain, plan, &plan->union_all.columns);
}

typedef struct Widening {
    const Domain *domain;
    const RecursionPlan *recursion;
} Widening;

/* The work table will hold the rows for all values of the domain, of which the step must see those for one.
 */
static void correlate_work_table(Plan *plan, void *context) {
    const Widening *widening = context;
    const Domain *domain = widening->domain;
    if (plan->kind != PLAN_WORK_TABLE || plan->work_table.recursion != widening->recursion->number) {
        return;
    }
    Plan *table = arena_copy(domain->arena, plan, sizeof *plan);
    Unnested own = {.columns = copy_domain_columns(domain)};
    for (size_t index = 0; index < own.columns.count; index++) {
        ARRAY_PUSH(domain->arena, &table->work_table.columns,
                   (ScanColumn){.column = own.columns.items[index],
                                .position = widening->recursion->columns.count + index});
    }
    ExpressionList conditions = {0};
    add_matching(domain, own, (Unnested){.columns = domain->columns}, &conditions);
    *plan = *plan_filter(domain->arena, table, conditions);
}

static Unnested unnest_recursion(Domain *domain, Plan *plan) {
    RecursionPlan *recursion = &plan->recursion;
    recursion_gather_work_tables(domain->query, plan);
    plan_walk(plan_right(plan), correlate_work_table, &(Widening){.domain = domain, .recursion = recursion});
    unnest_branch(domain, &plan->inputs.items[0], &recursion->seed_columns);
    unnest_branch(domain, &plan->inputs.items[1], &recursion->step_columns);
    return add_domain_outputs(domain, plan, &recursion->columns);
}

static Unnested unnest_full_join(Domain *domain, Plan *plan) {
    Query *query = domain->query;
    Unnested left = unnest_over_domain(domain, plan_left(plan));
    Unnested right = unnest_over_domain(domain, plan_right(plan));
    plan->inputs.items[0] = left.plan;
    plan->inputs.items[1] = right.plan;
    rename_in_node(domain, plan, left.columns);
    add_matching(domain, left, right, &plan->join.conditions);

    Unnested result = {0};
    AssignmentList merged = {0};
    for (size_t index = 0; index < left.columns.count; index++) {
        const Expression *either =
            expression_coalesce(domain->arena, query_column(query, left.columns.items[index]),
                                query_column(query, right.columns.items[index]));
        ARRAY_PUSH(domain->arena, &result.columns, assign_new_column(query, &merged, "key", either));
    }
    result.plan = plan_project(domain->arena, plan, merged);
    return result;
}

static Unnested unnest_join(Domain *domain, Plan *plan) {
    JoinPlan *join = &plan->join;
    if (join->kind == JOIN_FULL) {
        return unnest_full_join(domain, plan);
    }
    if (join->kind == JOIN_INNER && !join->is_lateral && !depends(domain, plan_left(plan))) {
        join_swap_inputs(plan);
    }
    Unnested left = unnest_input(domain, plan);
    if (join->is_lateral) {
        /* It now depends on its own left input alone, and its turn will come. */
        Substitution renames = renames_to(domain, left.columns);
        substitution_apply_to_tree(&renames, plan_right(plan));
    } else if (depends(domain, plan_right(plan))) {
        Unnested right = unnest(domain, plan_right(plan));
        plan->inputs.items[1] = right.plan;
        add_matching(domain, left, right, &join->conditions);
    }
    return left;
}

static Unnested partition_by_domain(Domain *domain, Plan *plan, ColumnList *partition) {
    Unnested result = unnest_input(domain, plan);
    ARRAY_EXTEND(domain->arena, partition, result.columns);
    return result;
}

static Unnested unnest(Domain *domain, Plan *plan) {
    if (can_lift(domain, plan)) {
        return unnest_bottom(domain, plan);
    }
    switch (plan->kind) {
    case PLAN_AGGREGATE:
        return unnest_aggregate(domain, plan);
    case PLAN_UNION:
        return unnest_union(domain, plan);
    case PLAN_JOIN:
        return unnest_join(domain, plan);
    case PLAN_RECURSION:
        return unnest_recursion(domain, plan);
    case PLAN_LIMIT:
        return partition_by_domain(domain, plan, &plan->limit.partition);
    case PLAN_WINDOW:
        return partition_by_domain(domain, plan, &plan->window.partition);
    default:
        return unnest_input(domain, plan);
    }
}

static const Expression *note_inspected(const Expression *expression, void *context) {
    Domain *domain = context;
    if (expression->kind == EXPRESSION_COLUMN) {
        bitset_add(domain->arena, &domain->inspected, expression->column);
    }
    bool only_compares = expression->kind == EXPRESSION_COMPARE || expression->kind == EXPRESSION_IN ||
                         expression->kind == EXPRESSION_IS_NULL;
    FOR_EACH (argument, expression->arguments) {
        if (!only_compares || argument->kind != EXPRESSION_COLUMN) {
            note_inspected(argument, context);
        }
    }
    return expression;
}

static void note_inspected_in_node(Plan *plan, void *context) {
    Domain *domain = context;
    plan_rewrite_expressions(plan, note_inspected, domain);
    if (plan->kind == PLAN_UNION || plan->kind == PLAN_RECURSION) {
        bitset_add_all(domain->arena, &domain->inspected, plan_used_columns(domain->arena, plan));
    }
}

/* What differs between equal values of a type that has many spellings. */
static const Expression *spelling_of(Arena *arena, const Expression *value) {
    if (value->type.id != TYPE_CHARACTER) {
        return expression_cast(arena, value, type_plain(TYPE_TEXT));
    }
    return expression_call(arena, function_find_exact("octet_length", &value->type.id, 1),
                           EXPRESSIONS(arena, value));
}

static void choose_domain_columns(Domain *domain) {
    Query *query = domain->query;
    plan_walk(plan_right(domain->join), note_inspected_in_node, domain);
    AssignmentList spellings = {0};
    FOR_EACH_BIT (column, domain->outer) {
        ARRAY_PUSH(domain->arena, &domain->columns, column);
        const Expression *value = query_column(query, column);
        if (bitset_contains(domain->inspected, column) && type_has_many_spellings(value->type)) {
            ARRAY_PUSH(domain->arena, &domain->columns,
                       assign_new_column(query, &spellings, "spelling", spelling_of(domain->arena, value)));
        }
    }
    domain->outer = column_set(domain->arena, domain->columns);
    domain->join->inputs.items[0] = plan_project(domain->arena, plan_left(domain->join), spellings);
}

/* In `t.key = outer.key AND 1 / t.x > 0`, PostgreSQL divides only for rows with the key. Tying the
 * second term to the first keeps it from being applied to all of t. */
static void tie_failing_conditions(Plan *plan, void *context) {
    Domain *domain = context;
    ExpressionList *conditions = movable_conditions(plan);
    if (conditions == NULL || !node_can_fail(plan)) {
        return;
    }
    ExpressionList correlated = {0};
    FOR_EACH (condition, *conditions) {
        if (expression_refers_to(condition, domain->outer) && expression_is_harmless(condition)) {
            ARRAY_PUSH(domain->arena, &correlated, condition);
        }
    }
    for (size_t index = 0; index < conditions->count && correlated.count > 0; index++) {
        const Expression **condition = &conditions->items[index];
        if (expression_can_fail(*condition) && !expression_refers_to(*condition, domain->outer)) {
            *condition =
                expression_when(domain->arena, expression_and(domain->arena, correlated), *condition);
        }
    }
}

static void unnest_right_input(Domain *domain, Unnested (*push)(Domain *, Plan *)) {
    Plan *join = domain->join;
    choose_domain_columns(domain);
    domain->may_exceed = !plan_can_fail(plan_right(join));
    Unnested right = push(domain, plan_right(join));
    join->inputs.items[1] = right.plan;
    add_matching(domain, (Unnested){.columns = domain->columns}, right, &join->join.conditions);
}

/* An inner join with an aggregate without keys. The left input itself can supply the empty groups. */
static Plan *join_with_total(Domain *domain) {
    Plan *join = domain->join;
    ExpressionList conditions = join->join.conditions;
    join->join = (JoinPlan){.kind = JOIN_LEFT};
    AssignmentList counts = restore_counts(domain->query, plan_right(join));
    unnest_right_input(domain, group_by_domain);
    return plan_filter(domain->arena, plan_project(domain->arena, join, counts), conditions);
}

static Plan *decorrelate_join(Query *query, Plan *join);

/* A filter, projection or expansion at the top of an inner join's right input can as well follow the join. */
static Plan *lift_top_node(Query *query, Plan *join) {
    Plan *top = plan_right(join);
    ExpressionList conditions = join->join.conditions;
    join->join.conditions = (ExpressionList){0};
    join->inputs.items[1] = plan_input(top);
    top->inputs.items[0] =
        plan_is_bare_row(plan_right(join)) ? plan_left(join) : decorrelate_join(query, join);
    return plan_filter(query->arena, top, conditions);
}

/* The left input has been dealt with; the right has not. */
static Plan *decorrelate_join(Query *query, Plan *join) {
    Arena *arena = query->arena;
    Plan *right = plan_right(join);
    Domain domain = {.query = query, .arena = arena, .join = join};
    domain.outer = bitset_intersection(arena, plan_referenced_columns(arena, right),
                                       plan_output_columns(arena, plan_left(join)));
    if (join->join.kind == JOIN_LEFT && join->join.conditions.count == 0 && plan_has_exactly_one_row(right)) {
        join->join.kind = JOIN_INNER;
    }
    if (join->join.kind != JOIN_SEMI && join->join.kind != JOIN_ANTI) {
        plan_walk(right, tie_failing_conditions, &domain);
    }
    join->join.is_lateral = false;

    Plan *result = join;
    bool is_inner = join->join.kind == JOIN_INNER;
    if (can_lift(&domain, right)) {
        ExpressionList conditions = {0};
        join->inputs.items[1] = lift(&domain, right, &conditions);
        ARRAY_EXTEND(arena, &conditions, join->join.conditions);
        join->join.conditions = conditions;
    } else if (is_inner &&
               (right->kind == PLAN_PROJECT || right->kind == PLAN_FILTER || right->kind == PLAN_EXPAND)) {
        return lift_top_node(query, join);
    } else if (is_inner && right->kind == PLAN_AGGREGATE && right->aggregate.keys.count == 0) {
        result = join_with_total(&domain);
    } else {
        unnest_right_input(&domain, unnest);
    }
    join->inputs.items[1] = decorrelate_joins(query, plan_right(join));
    if (join->join.kind == JOIN_SINGLE && join_matches_at_most_once(arena, join)) {
        join->join.kind = JOIN_LEFT;
    }
    return result;
}

Plan *decorrelate_joins(Query *query, Plan *plan) {
    if (plan->kind != PLAN_JOIN || !plan->join.is_lateral) {
        plan_rewrite_inputs(query, plan, decorrelate_joins);
        return plan;
    }
    plan->inputs.items[0] = decorrelate_joins(query, plan_left(plan));
    return arena_is_overdrawn(query->arena) ? plan : decorrelate_join(query, plan);
}
