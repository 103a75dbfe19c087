/* LIMIT, OFFSET and FETCH. A PLAN_LIMIT takes only constants and knows no ties, so the other cases number
 * the rows and filter them. */
#include "engine/functions/clauses.h"
#include "planner/bind/coerce.h"
#include "planner/bind/row_calls.h"
#include "planner/bind/select.h"

static bool bind_row_count(Select *select, const Syntax *syntax, Clause clause, const Expression **count,
                           Error *error) {
    if (syntax == NULL || syntax->kind == SYNTAX_NULL) {
        return true;
    }
    Scope scope = scope_for_clause(&select->scope, clause);
    const char *name = clause_info(clause)->name;
    size_t since = scope.binder->clock;
    Located value;
    TRY(bind_located(&scope, syntax, &value, error));
    TRY(*count = coerce_argument(scope.binder, value, TYPE_BIGINT, name, error));
    return scope_refuse_variables(&scope, since, name, error);
}

bool bind_limit(Select *select, const SyntaxQuery *syntax, Error *error) {
    select->with_ties = syntax->with_ties;
    if (syntax->with_ties && syntax->limit->kind == SYNTAX_NULL) {
        FAIL(error, SQLSTATE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE,
             "row count cannot be null in FETCH FIRST ... WITH TIES clause");
    }
    TRY(bind_row_count(select, syntax->offset, CLAUSE_OFFSET, &select->limit.offset, error));
    return bind_row_count(select, syntax->limit, CLAUSE_LIMIT, &select->limit.count, error);
}

static const Expression *call_with(Arena *arena, const Function *function, const Expression *first,
                                   const Expression *second) {
    const Expression *arguments[] = {first, second};
    return expression_call(arena, function, (ExpressionList){arguments, .count = second != NULL ? 2 : 1});
}

static Plan *filter_numbered_rows(const Select *select, Plan *plan, SortKeyList order) {
    Binder *binder = select->scope.binder;
    Arena *arena = binder->arena;
    const Expression *count = select->limit.count;
    const Expression *offset = select->limit.offset;
    ExpressionList conditions = {0};
    const Expression *number = NULL;
    if (offset != NULL || !select->with_ties) {
        number = window_count_rows(binder, &plan, "row_number", (ColumnList){0}, order);
    }
    if (offset != NULL) {
        const Expression *skipped = call_with(arena, &rows_skipped_function, offset, NULL);
        ARRAY_PUSH(arena, &conditions, expression_compare(arena, COMPARE_GREATER, number, skipped));
    }
    if (count != NULL) {
        number =
            select->with_ties ? window_count_rows(binder, &plan, "rank", (ColumnList){0}, order) : number;
        offset = offset != NULL ? offset : expression_constant(arena, count->type, value_integer(0));
        const Expression *last = call_with(arena, &last_row_function, count, offset);
        ARRAY_PUSH(arena, &conditions, expression_compare(arena, COMPARE_LESS_OR_EQUAL, number, last));
    }
    /* A subquery in the conditions becomes a join, which keeps no order. */
    plan = plan_create(arena, PLAN_SORT, plan_filter(arena, plan, conditions), NULL);
    ARRAY_PUSH(arena, &plan->sort_keys, (SortKey){.column = number->column});
    return plan;
}

Plan *select_apply_limit(const Select *select, Plan *input, SortKeyList order) {
    const Expression *count = select->limit.count;
    const Expression *offset = select->limit.offset;
    if (count == NULL && offset == NULL) {
        return input;
    }
    if (select->with_ties || (count != NULL && value_varies_by_row(count)) ||
        (offset != NULL && value_varies_by_row(offset))) {
        return filter_numbered_rows(select, input, order);
    }
    Plan *plan = plan_create(select->scope.binder->arena, PLAN_LIMIT, input, NULL);
    plan->limit = select->limit;
    return plan;
}
