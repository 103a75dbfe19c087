/* ORDER BY, DISTINCT and DISTINCT ON. */
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/select.h"

static Located target_at(const Select *select, size_t number, int position) {
    return (Located){select->targets.items[number].value, position};
}

static bool add_ordering(Select *select, SyntaxOrder item, size_t target, int position, Bitset *sorted,
                         Error *error) {
    Binder *binder = select->scope.binder;
    TRY(coerce_require_order(target_at(select, target, position), error));
    if (!bitset_contains(*sorted, target)) {
        bitset_add(binder->arena, sorted, target);
        Ordering ordering = {target, .order = {item.is_descending, item.nulls_first}, .position = position};
        ARRAY_PUSH(binder->arena, &select->order_by, ordering);
    }
    return true;
}

bool bind_order_by(Select *select, const SyntaxQuery *syntax, Error *error) {
    Bitset sorted = {0};
    if (syntax->orders_by_all) {
        for (size_t target = 0; target < select->visible.columns.count; target++) {
            int position = select->targets.items[target].position;
            TRY(select_require_value(select, target, error));
            TRY(add_ordering(select, syntax->order_by.items[0], target, position, &sorted, error));
        }
        return true;
    }
    FOR_EACH (item, syntax->order_by) {
        size_t target;
        TRY(select_find_target(select, item.expression, CLAUSE_ORDER_BY, &target, error));
        TRY(add_ordering(select, item, target, syntax_start(item.expression), &sorted, error));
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
        TRY(select_require_equality(select, number, select->targets.items[number].position, error));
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
        TRY(select_require_equality(select, number, syntax_start(item), error));
        bitset_add(arena, &distinct, number);
        ARRAY_PUSH(arena, &select->distinct_on, number);
    }
    if (!check_distinct_on_leads(select, distinct, items, error)) {
        select_blame_subqueries(select, error);
        return false;
    }
    return true;
}

Bitset select_sorted_targets(const Select *select) {
    Arena *arena = select->scope.binder->arena;
    Bitset targets = {0};
    FOR_EACH (ordering, select->order_by) {
        bitset_add(arena, &targets, ordering.target);
    }
    FOR_EACH (number, select->distinct_on) {
        bitset_add(arena, &targets, number);
    }
    return targets;
}

/* A sort being put together. */
typedef struct Sort {
    const Select *select;
    Bitset targets;
    AssignmentList collated;
    SortKeyList keys;
} Sort;

static bool add_key(Sort *sort, Ordering ordering, Error *error) {
    Binder *binder = sort->select->scope.binder;
    if (bitset_contains(sort->targets, ordering.target)) {
        return true;
    }
    bitset_add(binder->arena, &sort->targets, ordering.target);
    const Expression *key =
        collation_sort_key(binder, target_at(sort->select, ordering.target, ordering.position), error);
    TRY(key);
    if (key->kind != EXPRESSION_COLUMN) {
        key = binder_assign(binder, &sort->collated, "collated", key);
    }
    ARRAY_PUSH(binder->arena, &sort->keys,
               (SortKey){key->column, ordering.order.is_descending, ordering.order.nulls_first});
    return true;
}

Plan *select_apply_ordering(const Select *select, Plan *input, SortKeyList *keys, Error *error) {
    Arena *arena = select->scope.binder->arena;
    Sort sort = {.select = select};
    FOR_EACH (ordering, select->order_by) {
        TRY(add_key(&sort, ordering, error));
    }
    /* PostgreSQL also sorts by the DISTINCT ON expressions that ORDER BY lacks, and users rely on it. */
    FOR_EACH (number, select->distinct_on) {
        TRY(add_key(&sort, (Ordering){.target = number}, error));
    }
    Plan *plan = plan_project(arena, input, sort.collated);
    if (sort.keys.count > 0) {
        plan = plan_create(arena, PLAN_SORT, plan, NULL);
        plan->sort_keys = sort.keys;
        ARRAY_EXTEND(arena, keys, sort.keys);
    }
    if (select->distinct_on.count > 0) {
        plan = plan_create(arena, PLAN_LIMIT, plan, NULL);
        plan->limit.count = expression_constant(arena, type_plain(TYPE_BIGINT), value_integer(1));
        FOR_EACH (number, select->distinct_on) {
            ARRAY_PUSH(arena, &plan->limit.partition, select->targets.items[number].value->column);
        }
    }
    return plan;
}
