/* ORDER BY, DISTINCT, DISTINCT ON, LIMIT and OFFSET. */
#include "planner/bind/coerce.h"
#include "planner/bind/scalar.h"
#include "planner/bind/select.h"

bool bind_order_by(Select *select, const SyntaxQuery *syntax, Error *error) {
    Arena *arena = select->scope.binder->arena;
    Bitset sorted = {0};
    FOR_EACH (item, syntax->order_by) {
        Ordering ordering = {.is_descending = item.is_descending,
                             .nulls_first = item.nulls_first,
                             .position = syntax_start(item.expression)};
        TRY(select_find_target(select, item.expression, CLAUSE_ORDER_BY, &ordering.target, error));
        if (!bitset_contains(sorted, ordering.target)) {
            bitset_add(arena, &sorted, ordering.target);
            ARRAY_PUSH(arena, &select->order_by, ordering);
        }
    }
    return true;
}

bool bind_distinct(Select *select, Error *error) {
    size_t count = select->visible.columns.count;
    FOR_EACH (ordering, select->order_by) {
        if (ordering.target >= count) {
            error_set(error, SQLSTATE_INVALID_COLUMN_REFERENCE,
                      "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
            error->position = ordering.position;
            select_blame_subqueries(select, error);
            return false;
        }
    }
    for (size_t number = 0; number < count; number++) {
        TRY(select_require_value(select, number, error));
    }
    return true;
}

/* The rows that agree on the expressions must lie together in the order: either ORDER BY begins with
 * all of them, or it has nothing else. */
static bool check_distinct_on_leads(const Select *select, Bitset distinct, SyntaxList items, Error *error) {
    Bitset unsorted = bitset_copy(select->scope.binder->arena, distinct);
    size_t leading = 0;
    while (leading < select->order_by.count &&
           bitset_contains(distinct, select->order_by.items[leading].target)) {
        bitset_remove(&unsorted, select->order_by.items[leading++].target);
    }
    for (size_t at = 0; at < items.count && leading < select->order_by.count; at++) {
        if (bitset_contains(unsorted, select->distinct_on.items[at])) {
            FAIL_AT(error, syntax_start(items.items[at]), SQLSTATE_INVALID_COLUMN_REFERENCE,
                    "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
        }
    }
    return true;
}

bool bind_distinct_on(Select *select, SyntaxList items, Error *error) {
    Arena *arena = select->scope.binder->arena;
    Bitset distinct = {0};
    FOR_EACH (item, items) {
        size_t number;
        TRY(select_find_target(select, item, CLAUSE_DISTINCT_ON, &number, error));
        bitset_add(arena, &distinct, number);
        ARRAY_PUSH(arena, &select->distinct_on, number);
    }
    if (!check_distinct_on_leads(select, distinct, items, error)) {
        select_blame_subqueries(select, error);
        return false;
    }
    return true;
}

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
    if (scope_used_since(&scope, since) == &scope) {
        FAIL_AT(error, value.position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                "argument of %s must not contain variables", name);
    }
    return true;
}

bool bind_limit(Select *select, const SyntaxQuery *syntax, Error *error) {
    TRY(bind_row_count(select, syntax->offset, CLAUSE_OFFSET, &select->limit.offset, error));
    return bind_row_count(select, syntax->limit, CLAUSE_LIMIT, &select->limit.count, error);
}

static ColumnId target_column(const Select *select, size_t number) {
    return select->targets.items[number].value->column;
}

/* PostgreSQL also sorts by the DISTINCT ON expressions that ORDER BY lacks, and users come to rely on it. */
static SortKeyList sort_keys(const Select *select) {
    Arena *arena = select->scope.binder->arena;
    SortKeyList keys = {0};
    Bitset sorted = {0};
    FOR_EACH (ordering, select->order_by) {
        bitset_add(arena, &sorted, ordering.target);
        ARRAY_PUSH(arena, &keys,
                   (SortKey){.column = target_column(select, ordering.target),
                             .is_descending = ordering.is_descending,
                             .nulls_first = ordering.nulls_first});
    }
    FOR_EACH (number, select->distinct_on) {
        if (!bitset_contains(sorted, number)) {
            bitset_add(arena, &sorted, number);
            ARRAY_PUSH(arena, &keys, (SortKey){.column = target_column(select, number)});
        }
    }
    return keys;
}

Plan *select_apply_ordering(const Select *select, Plan *input) {
    Arena *arena = select->scope.binder->arena;
    Plan *plan = input;
    SortKeyList keys = sort_keys(select);
    if (keys.count > 0) {
        plan = plan_create(arena, PLAN_SORT, plan, NULL);
        plan->sort_keys = keys;
    }
    if (select->distinct_on.count > 0) {
        plan = plan_create(arena, PLAN_LIMIT, plan, NULL);
        plan->limit.count = expression_constant(arena, type_plain(TYPE_BIGINT), value_integer(1));
        FOR_EACH (number, select->distinct_on) {
            ARRAY_PUSH(arena, &plan->limit.partition, target_column(select, number));
        }
    }
    if (select->limit.count != NULL || select->limit.offset != NULL) {
        plan = plan_create(arena, PLAN_LIMIT, plan, NULL);
        plan->limit = select->limit;
    }
    return plan;
}
