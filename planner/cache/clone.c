#include "planner/cache/clone.h"

#include "base/map.h"

typedef struct Cloner {
    Arena *arena;
    const Footprint *footprint;
    const Table *const *tables;
    Map copies; /* of what several places may point to: subqueries, their plans, and shared plans */
    bool has_unknown_table;
} Cloner;

static Plan *clone_plan(Cloner *cloner, const Plan *plan);

static void *find_copy(const Cloner *cloner, const void *original) {
    return map_get(&cloner->copies, &original, sizeof original);
}

static void *add_copy(Cloner *cloner, const void *original, void *copy) {
    map_put(&cloner->copies, &original, sizeof original, copy);
    return copy;
}

static Plan *clone_subquery_plan(Cloner *cloner, const Plan *plan) {
    Plan *copy = find_copy(cloner, plan);
    return copy != NULL ? copy : add_copy(cloner, plan, clone_plan(cloner, plan));
}

static void clone_expression(const Expression **place, void *context) {
    Cloner *cloner = context;
    const Expression *original = *place;
    bool is_subquery = original->kind == EXPRESSION_SUBQUERY;
    if (!is_subquery && original->arguments.count == 0) {
        return;
    }
    if (is_subquery && (*place = find_copy(cloner, original)) != NULL) {
        return;
    }
    Expression *copy = arena_copy(cloner->arena, original, sizeof *original);
    ARRAY_DETACH(cloner->arena, copy->arguments);
    for (size_t at = 0; at < copy->arguments.count; at++) {
        clone_expression(&copy->arguments.items[at], cloner);
    }
    if (is_subquery) {
        copy->subquery.plan = clone_subquery_plan(cloner, original->subquery.plan);
        add_copy(cloner, original, copy);
    }
    *place = copy;
}

static SharedPlan *clone_shared(Cloner *cloner, const SharedPlan *shared) {
    SharedPlan *copy = find_copy(cloner, shared);
    if (copy == NULL) {
        copy = add_copy(cloner, shared, arena_copy(cloner->arena, shared, sizeof *shared));
        ARRAY_DETACH(cloner->arena, copy->columns);
        copy->plan = clone_plan(cloner, shared->plan);
    }
    return copy;
}

static const Table *replace_table(Cloner *cloner, const Table *table) {
    for (size_t at = 0; at < cloner->footprint->visits.count; at++) {
        if (cloner->footprint->visits.items[at].found == table) {
            return cloner->tables[at];
        }
    }
    cloner->has_unknown_table = true;
    return NULL;
}

static Plan *clone_plan(Cloner *cloner, const Plan *plan) {
    Plan *copy = plan_copy_node(cloner->arena, plan);
    for (size_t at = 0; at < copy->inputs.count; at++) {
        copy->inputs.items[at] = clone_plan(cloner, plan->inputs.items[at]);
    }
    plan_visit_expressions(copy, clone_expression, cloner);
    if (plan->kind == PLAN_SCAN) {
        copy->scan.table = replace_table(cloner, plan->scan.table);
    } else if (plan->kind == PLAN_SHARED) {
        copy->shared.source = clone_shared(cloner, plan->shared.source);
    }
    return copy;
}

Query *query_clone(const Query *query, const Footprint *footprint, const Table *const *tables, Arena *arena) {
    Cloner cloner = {.arena = arena, .footprint = footprint, .tables = tables};
    Query *copy = arena_copy(arena, query, sizeof *query);
    copy->arena = arena;
    ARRAY_DETACH(arena, copy->results);
    ARRAY_DETACH(arena, copy->columns);
    ARRAY_DETACH(arena, copy->shared);
    ARRAY_DETACH(arena, copy->parameters);
    for (size_t at = 0; at < copy->shared.count; at++) {
        copy->shared.items[at] = clone_shared(&cloner, query->shared.items[at]);
    }
    copy->root = clone_plan(&cloner, query->root);
    map_free(&cloner.copies);
    return cloner.has_unknown_table ? NULL : copy;
}
