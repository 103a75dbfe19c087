#include "planner/optimize/extractor.h"

#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"
#include "planner/optimize/simplify.h"

enum {
    MOST_REPEATED_TESTS = 8
};

/* One of the tests that a row passed on its way to an argument. */
struct Guard {
    Guard *previous;
    const Expression *tested;
    Comparison comparison;
    const Expression *value;
    const Expression *passed; /* if not NULL, a column that stands for this test and all before it */
};

/* The binder shares expressions, so a subquery can be met again after it was joined. */
struct JoinedSubquery {
    const Plan *plan;
    const Expression *replacement;
    const Guard *guard;
    const Expression **guard_definition; /* NULL if the join is not guarded */
};

static MUST_USE const Expression *extract(const Expression *expression, void *context);

static MUST_USE Plan *convert_plan(Extractor *extractor, Plan *plan) {
    return subqueries_to_joins(extractor->query, extractor->context, plan, extractor->error);
}

static ExpressionList guard_tests(Arena *arena, const Guard *last) {
    size_t count = 0;
    for (const Guard *guard = last; guard != NULL; guard = guard->passed == NULL ? guard->previous : NULL) {
        count++;
    }
    ExpressionList tests = {.items = NEW_ARRAY(arena, const Expression *, count), .count = count};
    for (const Guard *guard = last; count > 0; guard = guard->previous) {
        tests.items[--count] =
            guard->passed != NULL ? guard->passed
                                  : expression_compare(arena, guard->comparison, guard->tested, guard->value);
    }
    return tests;
}

/* The later branches of a CASE share all the tests but the last, and must not each repeat them. */
static void summarize_earlier_tests(Extractor *extractor, Plan *join) {
    Guard *earlier = extractor->guard->previous;
    const Expression *all = expression_and(extractor->arena, guard_tests(extractor->arena, earlier));
    AssignmentList definition = {0};
    earlier->passed =
        query_column(extractor->query, assign_new_column(extractor->query, &definition, "passed", all));
    join->inputs.items[0] = plan_project(extractor->arena, plan_left(join), definition);
}

typedef struct Shield {
    Arena *arena;
    const Expression *guard;
} Shield;

static const Expression *null_unless_guard(const Expression *expression, void *context) {
    Shield *shield = context;
    return expression_when(shield->arena, shield->guard, expression);
}

static const Expression *shield_expression(const Expression *expression, void *context) {
    Shield *shield = context;
    if (expression->kind == EXPRESSION_CALL && expression->function->set != NULL) {
        return expression_map_arguments(shield->arena, expression, null_unless_guard, context);
    }
    if (expression->kind == EXPRESSION_AGGREGATE) {
        return expression_map_arguments(shield->arena, expression, shield_expression, context);
    }
    return expression_can_fail(expression) ? null_unless_guard(expression, shield) : expression;
}

/* The same value for a sum or a product of integers, computed where it cannot overflow. */
static const Expression *without_overflow(Arena *arena, const Expression *value) {
    const char *name =
        value->kind == EXPRESSION_CALL && value->arguments.count == 2 ? value->function->name : "";
    if (!type_is_integer(value->type.id) || strlen(name) != 1 || strchr("+-*", name[0]) == NULL ||
        !type_is_integer(value->arguments.items[0]->type.id) ||
        !type_is_integer(value->arguments.items[1]->type.id)) {
        return expression_as_numeric(arena, value);
    }
    return expression_in_numerics(arena, name, without_overflow(arena, value->arguments.items[0]),
                                  without_overflow(arena, value->arguments.items[1]));
}

/* A shielded equality is no key for a join, so it gets a twin that cannot fail, if there is one. */
static void add_harmless_equalities(Arena *arena, ExpressionList *conditions) {
    ExpressionList twins = {0};
    FOR_EACH (condition, *conditions) {
        if (condition->kind == EXPRESSION_COMPARE && condition->comparison == COMPARE_EQUAL &&
            expression_can_fail(condition) && type_is_integer(condition->arguments.items[0]->type.id)) {
            const Expression *twin = expression_compare(
                arena, COMPARE_EQUAL, without_overflow(arena, condition->arguments.items[0]),
                without_overflow(arena, condition->arguments.items[1]));
            if (!expression_can_fail(twin) && !expression_is_volatile(twin)) {
                ARRAY_PUSH(arena, &twins, twin);
            }
        }
    }
    ARRAY_EXTEND(arena, conditions, twins);
}

/* Makes what can fail depend on the guard, so that it runs only if some outer row needs it. A
 * join's conditions are left alone, since it could no longer hash them. */
static void shield_node(Plan *plan, void *context) {
    if (plan->kind == PLAN_FILTER) {
        add_harmless_equalities(((Shield *)context)->arena, &plan->conditions);
    }
    if (plan->kind != PLAN_JOIN && plan->kind != PLAN_VALUES) {
        plan_rewrite_expressions(plan, shield_expression, context);
    }
}

/* Returns the place of the guard column's definition, or NULL if the join needs or can have none. */
static const Expression **guard_join(Extractor *extractor, Plan *join) {
    Arena *arena = extractor->arena;
    TRY(extractor->guard != NULL && extractor->other_input == NULL);
    TRY(node_can_fail(join) || plan_can_fail(plan_right(join)));
    ExpressionList tests = guard_tests(arena, extractor->guard);
    const Expression *condition = expression_and(arena, tests);
    TRY(!expression_is_volatile(condition));
    if (tests.count > MOST_REPEATED_TESTS) {
        summarize_earlier_tests(extractor, join);
    }

    AssignmentList definition = {0};
    const Expression *guard = query_column(
        extractor->query, assign_new_column(extractor->query, &definition, "reached", condition));
    join->inputs.items[0] = plan_project(arena, plan_left(join), definition);
    plan_walk(plan_right(join), shield_node, &(Shield){.arena = arena, .guard = guard});
    ARRAY_PUSH(arena, &join->join.conditions, guard);
    if (join->join.kind == JOIN_INNER) {
        join->join.kind = JOIN_LEFT;
    }
    return &definition.items[0].expression;
}

/* What EXISTS cannot see. */
static Plan *without_needless_top(Plan *plan) {
    bool keeps_first_row = plan->kind == PLAN_LIMIT && limit_number(plan->limit.count, 1) > 0 &&
                           limit_number(plan->limit.offset, 0) == 0;
    bool groups_by_keys = plan->kind == PLAN_AGGREGATE && plan->aggregate.keys.count > 0;
    if (plan->kind == PLAN_PROJECT || plan->kind == PLAN_SORT || keeps_first_row || groups_by_keys) {
        return without_needless_top(plan_input(plan));
    }
    return plan;
}

/* A join, as yet without its left input, whose matches are the rows that satisfy an EXISTS or ANY. */
static MUST_USE Plan *create_test_join(Extractor *extractor, const Expression *subquery, JoinKind kind) {
    Arena *arena = extractor->arena;
    Plan *right = NULL;
    TRY(right = convert_plan(extractor, subquery->subquery.plan));
    ExpressionList conditions = {0};
    if (subquery->subquery.kind == SUBQUERY_ANY) {
        const Expression *test = NULL;
        TRY(test = extract(subquery->arguments.items[0], extractor));
        conditions = EXPRESSIONS(arena, test);
    } else {
        right = without_needless_top(right);
        right = plan_is_correlated(arena, right) ? right : plan_first_rows(arena, right, 1);
    }
    return plan_join(arena, kind, *extractor->input, right, conditions);
}

static MUST_USE Plan *create_mark_join(Extractor *extractor, const Expression *subquery,
                                       const Expression **result) {
    Plan *join = NULL;
    TRY(join = create_test_join(extractor, subquery, JOIN_MARK));
    if (join->join.conditions.count > 0) {
        join->join.mark_condition = join->join.conditions.items[0];
        join->join.conditions = (ExpressionList){0};
    }
    join->join.mark = query_add_column(extractor->query, NULL, "found", type_plain(TYPE_BOOLEAN));
    *result = query_column(extractor->query, join->join.mark);
    return join;
}

/* Takes the result's expression out of a scalar subquery, if it is better computed above the join:
 * there it runs just for the rows that need it, and has their own values at hand. */
static const Expression *take_result(Query *query, Plan **plan, ColumnId column) {
    Plan *top = *plan;
    if (top->kind == PLAN_PROJECT && top->assignments.items[top->assignments.count - 1].column == column) {
        const Expression *result = top->assignments.items[top->assignments.count - 1].expression;
        if (plan_is_correlated(query->arena, top) ||
            (expression_can_fail(result) && !expression_is_volatile(result))) {
            top->assignments.count--;
            *plan = plan_project(query->arena, plan_input(top), top->assignments);
            return result;
        }
    }
    return query_column(query, column);
}

/* Sees to it that the result is null for an outer row that has no match. */
static const Expression *null_unless_matched(Query *query, Plan **plan, const Expression *result) {
    Arena *arena = query->arena;
    Bitset strict = {0};
    expression_add_strict_columns(arena, result, &strict);
    bool is_null_anyway = bitset_overlaps(strict, plan_output_columns(arena, *plan));
    if (is_null_anyway && !expression_can_fail(result)) {
        return result;
    }
    AssignmentList marker = {0};
    ColumnId matched = assign_new_column(query, &marker, "matched", expression_boolean(arena, true));
    *plan = plan_project(arena, *plan, marker);
    return expression_when(arena, query_column(query, matched), result);
}

static MUST_USE Plan *create_scalar_join(Extractor *extractor, const Expression *subquery,
                                         const Expression **result) {
    Plan *right = NULL;
    TRY(right = convert_plan(extractor, subquery->subquery.plan));
    *result = take_result(extractor->query, &right, subquery->subquery.column);
    JoinKind kind = JOIN_INNER;
    if (!plan_has_exactly_one_row(right)) {
        kind = plan_has_at_most_one_row(right) ? JOIN_LEFT : JOIN_SINGLE;
        if (kind == JOIN_SINGLE && !plan_is_correlated(extractor->arena, right)) {
            right = plan_first_rows(extractor->arena, right, 2);
        }
        *result = null_unless_matched(extractor->query, &right, *result);
    }
    return plan_join(extractor->arena, kind, *extractor->input, right, (ExpressionList){0});
}

/* Under a full join, a subquery goes to the input whose columns it uses. */
static MUST_USE Plan **choose_input(Extractor *extractor, const Plan *join) {
    Arena *arena = extractor->arena;
    if (extractor->other_input == NULL) {
        return extractor->input;
    }
    Bitset used =
        bitset_union(arena, plan_used_columns(arena, join), plan_referenced_columns(arena, plan_right(join)));
    if (!bitset_overlaps(used, plan_output_columns(arena, *extractor->other_input))) {
        return extractor->input;
    }
    if (!bitset_overlaps(used, plan_output_columns(arena, *extractor->input))) {
        return extractor->other_input;
    }
    FAIL(extractor->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
         "a subquery that refers to both sides of a FULL JOIN is not supported in its condition");
}

static const Expression *find_joined(Extractor *extractor, const Expression *subquery) {
    FOR_EACH (joined, extractor->joined) {
        if (joined.plan != subquery->subquery.plan) {
            continue;
        }
        const Guard *guard = extractor->guard;
        while (guard != NULL && guard != joined.guard) {
            guard = guard->previous;
        }
        if (joined.guard_definition != NULL && guard == NULL) {
            /* Rows that the first guard turns away can get here. */
            *joined.guard_definition = expression_boolean(extractor->arena, true);
        }
        return joined.replacement;
    }
    return NULL;
}

static MUST_USE const Expression *extract_subquery(Extractor *extractor, const Expression *subquery) {
    JoinedSubquery joined = {.plan = subquery->subquery.plan,
                             .replacement = find_joined(extractor, subquery),
                             .guard = extractor->guard};
    if (joined.replacement != NULL) {
        return joined.replacement;
    }
    Plan *join = NULL;
    Plan **input = NULL;
    TRY(join = subquery->subquery.kind == SUBQUERY_SCALAR
                   ? create_scalar_join(extractor, subquery, &joined.replacement)
                   : create_mark_join(extractor, subquery, &joined.replacement));
    TRY(input = choose_input(extractor, join));
    join->inputs.items[0] = *input;
    joined.guard_definition = guard_join(extractor, join);
    join->join.is_lateral = plan_is_correlated(extractor->arena, plan_right(join));
    *input = join;
    ARRAY_PUSH(extractor->arena, &extractor->joined, joined);
    return joined.replacement;
}

static void add_guard(Extractor *extractor, const Expression *tested, Comparison comparison, bool value) {
    Guard *guard = NEW(extractor->arena, Guard);
    *guard = (Guard){.previous = extractor->guard,
                     .tested = tested,
                     .comparison = comparison,
                     .value = expression_boolean(extractor->arena, value)};
    extractor->guard = guard;
}

/* Adds the test that a row must pass to go on from this argument to the next. */
static void guard_next_argument(Extractor *extractor, ExpressionKind kind, ExpressionList done) {
    const Expression *last = done.items[done.count - 1];
    if (kind == EXPRESSION_COALESCE) {
        add_guard(extractor, expression_is_null(extractor->arena, last), COMPARE_NOT_DISTINCT, true);
    } else if (kind != EXPRESSION_CASE) {
        add_guard(extractor, last, COMPARE_DISTINCT, kind == EXPRESSION_OR);
    } else if (done.count % 2 == 1) {
        add_guard(extractor, last, COMPARE_NOT_DISTINCT, true);
    } else {
        extractor->guard = extractor->guard->previous;
        add_guard(extractor, done.items[done.count - 2], COMPARE_DISTINCT, true);
    }
}

static MUST_USE const Expression *extract_conditional(Extractor *extractor, const Expression *expression) {
    Guard *outer_guard = extractor->guard;
    ExpressionList done = {0};
    FOR_EACH (argument, expression->arguments) {
        TRY(argument = extract(argument, extractor));
        ARRAY_PUSH(extractor->arena, &done, argument);
        guard_next_argument(extractor, expression->kind, done);
    }
    extractor->guard = outer_guard;
    return expression_create(extractor->arena, expression->kind, expression->type, done.items, done.count);
}

static MUST_USE const Expression *extract_filtered_aggregate(Extractor *extractor, const Expression *call) {
    Expression *copy = expression_create(extractor->arena, call->kind, call->type, call->arguments.items,
                                         call->arguments.count);
    copy->aggregate = call->aggregate;
    const Expression **filter = &copy->arguments.items[copy->arguments.count - 1];
    TRY(*filter = extract(*filter, extractor));
    add_guard(extractor, *filter, COMPARE_NOT_DISTINCT, true);
    const Expression *extracted = expression_map_arguments(extractor->arena, copy, extract, extractor);
    extractor->guard = extractor->guard->previous;
    return extracted;
}

static const Expression *extract(const Expression *expression, void *context) {
    Extractor *extractor = context;
    switch (expression->kind) {
    case EXPRESSION_SUBQUERY:
        return extract_subquery(extractor, expression);
    case EXPRESSION_AND:
    case EXPRESSION_OR:
    case EXPRESSION_CASE:
    case EXPRESSION_COALESCE:
        return extract_conditional(extractor, expression);
    default:
        return expression->kind == EXPRESSION_AGGREGATE && expression->aggregate.has_filter
                   ? extract_filtered_aggregate(extractor, expression)
                   : expression_map_arguments(extractor->arena, expression, extract, context);
    }
}

bool extractor_rewrite(Extractor *extractor, const Expression **place) {
    return !expression_contains(*place, EXPRESSION_SUBQUERY) || (*place = extract(*place, extractor)) != NULL;
}

static bool is_subquery(const Expression *expression, SubqueryKind kind) {
    return expression->kind == EXPRESSION_SUBQUERY && expression->subquery.kind == kind;
}

bool extractor_filter(Extractor *extractor, const Expression *term) {
    Arena *arena = extractor->arena;
    bool is_anti = term->kind == EXPRESSION_NOT && is_subquery(term->arguments.items[0], SUBQUERY_EXISTS);
    const Expression *subquery = is_anti ? term->arguments.items[0] : term;
    bool is_join = is_anti || is_subquery(term, SUBQUERY_EXISTS) || is_subquery(term, SUBQUERY_ANY);
    if (is_join && find_joined(extractor, subquery) == NULL) {
        Plan *join = NULL;
        TRY(join = create_test_join(extractor, subquery, is_anti ? JOIN_ANTI : JOIN_SEMI));
        join->join.conditions = simplify_split_conditions(arena, join->join.conditions);
        join->join.is_lateral = plan_is_correlated(arena, plan_right(join));
        *extractor->input = join;
        /* Among the rows that are left, its value is known. */
        ARRAY_PUSH(arena, &extractor->joined,
                   (JoinedSubquery){.plan = subquery->subquery.plan,
                                    .replacement = expression_boolean(arena, !is_anti)});
        return true;
    }
    TRY(term = extract(term, extractor));
    *extractor->input = plan_filter(arena, *extractor->input, EXPRESSIONS(arena, term));
    return true;
}
