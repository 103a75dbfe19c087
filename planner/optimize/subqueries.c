/* For each kind of node, where the joins go that take the place of its subqueries. */
#include "engine/execution/evaluate.h"
#include "planner/optimize/extractor.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"
#include "planner/optimize/simplify.h"

static bool has_subquery(const Expression *expression) {
    return expression_contains(expression, EXPRESSION_SUBQUERY);
}

/* As in PostgreSQL, the terms without a subquery are applied first. */
static MUST_USE Plan *convert_filter(Extractor *extractor, Plan *input, ExpressionList conditions) {
    ExpressionList terms = simplify_split_conditions(extractor->arena, conditions);
    ExpressionList plain = {0};
    FOR_EACH (term, terms) {
        if (!has_subquery(term)) {
            ARRAY_PUSH(extractor->arena, &plain, term);
        }
    }
    Plan *result = plan_filter(extractor->arena, input, plain);
    Extractor on_result = *extractor;
    on_result.input = &result;
    FOR_EACH (term, terms) {
        TRY(!has_subquery(term) || extractor_filter(&on_result, term));
    }
    return result;
}

static MUST_USE Plan *convert_project(Extractor *extractor, Plan *plan) {
    Plan **input = extractor->input;
    AssignmentList pending = {0};
    FOR_EACH (assignment, plan->assignments) {
        if (has_subquery(assignment.expression)) {
            /* The subquery may use the assignments before it. */
            *input = plan_project(extractor->arena, *input, pending);
            pending = (AssignmentList){0};
            TRY(extractor_rewrite(extractor, &assignment.expression));
        }
        ARRAY_PUSH(extractor->arena, &pending, assignment);
    }
    return plan_project(extractor->arena, *input, pending);
}

static bool any_has_subquery(ExpressionList expressions) {
    FOR_EACH (expression, expressions) {
        if (has_subquery(expression)) {
            return true;
        }
    }
    return false;
}

static MUST_USE Plan *convert_join(Extractor *extractor, Plan *plan) {
    JoinPlan *join = &plan->join;
    if (join->kind == JOIN_RIGHT) {
        join->is_lateral = false;
        join_swap_inputs(plan);
    }
    ExpressionList conditions = simplify_split_conditions(extractor->arena, join->conditions);
    join->conditions = conditions;
    if (!any_has_subquery(conditions)) {
        return plan;
    }
    if (join->kind == JOIN_FULL) {
        extractor->other_input = &plan->inputs.items[1];
        for (size_t index = 0; index < conditions.count; index++) {
            TRY(extractor_rewrite(extractor, &conditions.items[index]));
        }
        return plan;
    }
    join->conditions = (ExpressionList){0};
    if (join->kind == JOIN_INNER) {
        return convert_filter(extractor, plan, conditions);
    }
    /* A left row's matches are the right rows that pass the conditions for it. */
    TRY(plan->inputs.items[1] = convert_filter(extractor, plan_right(plan), conditions));
    join->is_lateral = plan_is_correlated(extractor->arena, plan_right(plan));
    return plan;
}

static bool is_computed_row(ExpressionList row) {
    FOR_EACH (expression, row) {
        if (has_subquery(expression) || expression_contains(expression, EXPRESSION_COLUMN)) {
            return true;
        }
    }
    return false;
}

static Plan *project_row(Arena *arena, ColumnList columns, ExpressionList row) {
    AssignmentList assignments = {0};
    for (size_t index = 0; index < columns.count; index++) {
        ARRAY_PUSH(arena, &assignments,
                   (Assignment){.column = columns.items[index], .expression = row.items[index]});
    }
    return plan_project(arena, plan_single_row(arena), assignments);
}

/* A row that has a subquery or an outer column becomes a projection, which other rules can handle. */
static MUST_USE Plan *convert_values(Extractor *extractor, Plan *plan) {
    Arena *arena = extractor->arena;
    Plan *all = plan_create(arena, PLAN_UNION, NULL, NULL);
    all->union_all.columns = plan->values.columns;
    Plan *plain_rows = NULL;
    FOR_EACH (row, plan->values.rows) {
        if (plain_rows != NULL && !is_computed_row(row)) {
            ARRAY_PUSH(arena, &plain_rows->values.rows, row);
            continue;
        }
        ColumnList columns = {0};
        FOR_EACH (column, plan->values.columns) {
            ARRAY_PUSH(arena, &columns, query_copy_column(extractor->query, column));
        }
        Plan *part = plain_rows = NULL;
        if (is_computed_row(row)) {
            Plan *projected = project_row(arena, columns, row);
            TRY(part =
                    subqueries_to_joins(extractor->query, extractor->context, projected, extractor->error));
        } else {
            part = plain_rows = plan_create(arena, PLAN_VALUES, NULL, NULL);
            part->values.columns = columns;
            ARRAY_PUSH(arena, &part->values.rows, row);
        }
        ARRAY_PUSH(arena, &all->inputs, part);
        ARRAY_PUSH(arena, &all->union_all.input_columns, columns);
    }
    return all;
}

static bool has_computed_row(const Plan *values) {
    FOR_EACH (row, values->values.rows) {
        if (is_computed_row(row)) {
            return true;
        }
    }
    return false;
}

static MUST_USE bool resolve_bound(Extractor *extractor, const Expression **bound) {
    if (*bound == NULL || (*bound)->kind == EXPRESSION_CONSTANT) {
        return true;
    }
    if (has_subquery(*bound) || expression_contains(*bound, EXPRESSION_COLUMN)) {
        FAIL(extractor->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "a bound that depends on a query is not supported");
    }
    Value value;
    TRY(expression_evaluate(*bound, extractor->context, extractor->arena, &value, extractor->error));
    *bound = expression_constant(extractor->arena, (*bound)->type, value);
    return true;
}

typedef struct Extraction {
    Extractor *extractor;
    bool has_failed;
} Extraction;

static void extract_in_place(const Expression **place, void *context) {
    Extraction *extraction = context;
    extraction->has_failed = extraction->has_failed || !extractor_rewrite(extraction->extractor, place);
}

/* For the nodes whose results may depend on the order of their input. */
static MUST_USE Plan *convert_expressions(Extractor *extractor, Plan *plan) {
    SortKeyList ordering = plan_ordering(plan_input(plan));
    Extraction extraction = {.extractor = extractor};
    plan_visit_expressions(plan, extract_in_place, &extraction);
    TRY(!extraction.has_failed);
    plan->inputs.items[0] = plan_restore_order(extractor->arena, plan_input(plan), ordering);
    return plan;
}

static MUST_USE Plan *convert_window(Extractor *extractor, Plan *plan) {
    for (size_t index = 0; index < plan->window.calls.count; index++) {
        WindowFrame *frame = &plan->window.calls.items[index].frame;
        TRY(resolve_bound(extractor, &frame->start.offset) && resolve_bound(extractor, &frame->end.offset));
    }
    return convert_expressions(extractor, plan);
}

static MUST_USE Plan *convert_node(Extractor *extractor, Plan *plan) {
    switch (plan->kind) {
    case PLAN_FILTER:
        return convert_filter(extractor, plan_input(plan), plan->conditions);
    case PLAN_PROJECT:
        return convert_project(extractor, plan);
    case PLAN_JOIN:
        return convert_join(extractor, plan);
    case PLAN_VALUES:
        return has_computed_row(plan) ? convert_values(extractor, plan) : plan;
    case PLAN_AGGREGATE:
        TRY(convert_expressions(extractor, plan));
        return plan->aggregate.sets.count > 0 ? grouping_sets_expand(extractor->query, plan) : plan;
    case PLAN_WINDOW:
        return convert_window(extractor, plan);
    case PLAN_EXPAND:
        return convert_expressions(extractor, plan);
    case PLAN_LIMIT:
        TRY(resolve_bound(extractor, &plan->limit.count) && resolve_bound(extractor, &plan->limit.offset));
        return plan;
    default:
        return plan;
    }
}

Plan *subqueries_to_joins(Query *query, const StatementContext *context, Plan *plan, Error *error) {
    for (size_t index = 0; index < plan->inputs.count; index++) {
        TRY(plan->inputs.items[index] =
                subqueries_to_joins(query, context, plan->inputs.items[index], error));
    }
    TRY(cancel_check(context->cancel, error));
    Extractor extractor = {.query = query,
                           .arena = query->arena,
                           .context = context,
                           .error = error,
                           .input = plan->inputs.items};
    SortKeyList ordering = plan_ordering(plan);
    TRY(plan = convert_node(&extractor, plan));
    return plan_restore_order(query->arena, plan, ordering);
}
