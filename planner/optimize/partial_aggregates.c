/* Between an aggregate and one source's rows there may be any filters, and joins that never put nulls in the
 * place of those rows. They treat alike all the rows that agree in the columns that they use, so the source
 * can group by those first, and the aggregate merges the partial results. Unlike early_aggregates.c this
 * looks through any number of joins, since sending a row costs far more than joining it. */
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reshape.h"

enum {
    INLINED_NODE_LIMIT = 256,
    DEPTH_LIMIT = 32,
};

/* The way down from an aggregate to the rows that would be grouped first. */
typedef struct Descent {
    Reshaper *reshaper;
    Query *query;
    Plan **place;
    const Plan *aggregate; /* with the projections that were under it inlined */
    bool is_sendable;      /* as it stands */
    size_t turns[DEPTH_LIMIT];
    size_t depth;
} Descent;

/* A partial aggregate in the making, and the names under which the nodes above will know its input. */
typedef struct Partial {
    Query *query;
    Bitset columns; /* of its input */
    AssignmentList keys;
    AssignmentList calls;
    Substitution renames;
} Partial;

static Partial partial_create(Query *query, const Plan *input) {
    return (Partial){
        .query = query, .columns = plan_output_columns(query->arena, input), .renames = {.query = query}};
}

static bool can_compute(const Partial *partial, const Expression *expression) {
    return expression_is_harmless(expression) && expression_refers_only_to(expression, partial->columns);
}

/* Groups by those of `used` that it has. False if that would merge values which can be told apart. */
static bool add_keys(Partial *partial, Bitset used) {
    Bitset keys = bitset_intersection(partial->query->arena, used, partial->columns);
    FOR_EACH_BIT (column, keys) {
        TRY(!type_has_many_spellings(query_column_type(partial->query, column)));
        substitution_rename(&partial->renames, column, assign_copy(partial->query, &partial->keys, column));
    }
    return true;
}

static void take_computed_keys(Partial *partial, AssignmentList keys) {
    for (size_t index = 0; index < keys.count; index++) {
        const Expression **key = &keys.items[index].expression;
        if ((*key)->arguments.count > 0 && can_compute(partial, *key) &&
            !type_has_many_spellings((*key)->type)) {
            *key =
                query_column(partial->query, assign_new_column(partial->query, &partial->keys, "key", *key));
        }
    }
}

/* Leaves the merging calls in the aggregate, and sets the assignments that give the original results. */
static bool take_calls(Partial *partial, AggregatePlan *aggregate, AssignmentList *results) {
    Query *query = partial->query;
    AssignmentList split = {0};
    AssignmentList finals = {0};
    FOR_EACH (call, aggregate->aggregates) {
        bool is_split = can_compute(partial, call.expression);
        TRY(is_split || aggregate_ignores_repeats(call.expression));
        ARRAY_PUSH(query->arena, is_split ? &split : &finals, call);
    }
    *results = aggregates_split(query, split, &partial->calls, &finals);
    aggregate->aggregates = finals;
    return true;
}

static AssignmentList assign_again(Substitution *renames, AssignmentList assignments, ColumnList *columns) {
    Query *query = renames->query;
    AssignmentList copies = {0};
    FOR_EACH (assignment, assignments) {
        ColumnId column = query_copy_column(query, assignment.column);
        ARRAY_PUSH(
            query->arena, &copies,
            (Assignment){.column = column, .expression = substitution_apply(renames, assignment.expression)});
        ARRAY_PUSH(query->arena, columns, column);
    }
    return copies;
}

/* Each input of a union is grouped apart. NULL unless some source can then take one. */
static Plan *group_each_input(Reshaper *reshaper, const Partial *partial, const Plan *all) {
    Query *query = partial->query;
    Plan *grouped = plan_create(query->arena, PLAN_UNION, NULL, NULL);
    bool is_useful = false;
    for (size_t index = 0; index < all->inputs.count; index++) {
        Substitution renames = {.query = query};
        FOR_EACH (column, all->union_all.columns) {
            ColumnId own = union_input_column(&all->union_all, index, column);
            TRY(type_equal(query_column_type(query, column), query_column_type(query, own)));
            substitution_rename(&renames, column, own);
        }
        ColumnList columns = {0};
        AssignmentList keys = assign_again(&renames, partial->keys, &columns);
        AssignmentList calls = assign_again(&renames, partial->calls, &columns);
        Plan *input = plan_aggregate(query->arena, all->inputs.items[index], keys, calls);
        is_useful = is_useful || reshaper_can_send(reshaper, input);
        ARRAY_PUSH(query->arena, &grouped->inputs, input);
        ARRAY_PUSH(query->arena, &grouped->union_all.input_columns, columns);
    }
    FOR_EACH (key, partial->keys) {
        ARRAY_PUSH(query->arena, &grouped->union_all.columns, key.column);
    }
    FOR_EACH (call, partial->calls) {
        ARRAY_PUSH(query->arena, &grouped->union_all.columns, call.column);
    }
    return is_useful ? grouped : NULL;
}

/* NULL unless it can be sent. */
static Plan *group_at_source(Reshaper *reshaper, const Partial *partial, Plan *input) {
    Plan *grouped = plan_aggregate(partial->query->arena, input, partial->keys, partial->calls);
    if (reshaper_can_send(reshaper, grouped)) {
        return grouped;
    }
    return input->kind == PLAN_UNION ? group_each_input(reshaper, partial, input) : NULL;
}

/* A copy of the aggregate and of the way down, with `input` grouped at its end; or NULL. */
static Plan *build_alternative(const Descent *descent, Plan *input, bool computes_keys) {
    Arena *arena = descent->query->arena;
    Partial partial = partial_create(descent->query, input);
    Plan *path[DEPTH_LIMIT + 1] = {plan_copy_node(arena, descent->aggregate)};
    AssignmentList results = {0};
    TRY(take_calls(&partial, &path[0]->aggregate, &results));
    if (computes_keys) {
        take_computed_keys(&partial, path[0]->aggregate.keys);
    }
    Bitset used = plan_used_columns(arena, path[0]);
    Plan **end = &path[0]->inputs.items[0];
    for (size_t level = 1; level <= descent->depth; level++) {
        *end = path[level] = plan_copy_node(arena, *end);
        path[level]->row_estimate = 0;
        bitset_add_all(arena, &used, plan_used_columns(arena, path[level]));
        end = &path[level]->inputs.items[descent->turns[level - 1]];
    }
    TRY(add_keys(&partial, used));
    /* Without keys it would make a row out of none. */
    TRY(partial.keys.count > 0 ||
        (descent->depth == 0 && path[0]->aggregate.keys.count == 0 && partial.calls.count > 0));
    TRY(*end = group_at_source(descent->reshaper, &partial, input));
    for (size_t level = 0; level <= descent->depth; level++) {
        substitution_apply_to_node(&partial.renames, path[level]);
    }
    return plan_project(arena, path[0], results);
}

/* Each alternative that is accepted replaces the one before, so the cheapest stays. */
static bool try_grouping(const Descent *descent, Plan *input) {
    Plan *alternative = build_alternative(descent, input, true);
    alternative = alternative != NULL ? alternative : build_alternative(descent, input, false);
    return alternative != NULL && reshaper_try(descent->reshaper, descent->place, alternative);
}

static void descend(Descent *descent, const Candidate *candidate) {
    Plan *node = candidate->node;
    if (candidate->table == NULL || !reshaper_can_try(descent->reshaper)) {
        return;
    }
    bool is_as_before = descent->depth == 0 && descent->is_sendable;
    if (!is_as_before && (candidate->fragment != NULL || node->kind == PLAN_UNION) &&
        try_grouping(descent, node) && descent->reshaper->estimator->pushdown == PUSHDOWN_ALWAYS) {
        return;
    }
    if ((node->kind != PLAN_JOIN && node->kind != PLAN_FILTER) || node_is_volatile(node) ||
        descent->depth == DEPTH_LIMIT) {
        return;
    }
    for (size_t index = 0; index < node->inputs.count; index++) {
        if (node_passes_rows_of_input(node, index)) {
            descent->turns[descent->depth++] = index;
            descend(descent, &candidate->inputs[index]);
            descent->depth--;
        }
    }
}

static bool inline_into(Substitution *inlined, AssignmentList assignments) {
    for (size_t index = 0; index < assignments.count; index++) {
        const Expression **place = &assignments.items[index].expression;
        *place = substitution_apply(inlined, *place);
        TRY(expression_is_small(*place, INLINED_NODE_LIMIT));
    }
    return true;
}

/* A copy that computes for itself what the projections under it did; NULL if that would not be the same. */
static Plan *without_projections(Query *query, const Plan *aggregate) {
    Plan *copy = plan_copy_node(query->arena, aggregate);
    while (plan_input(copy)->kind == PLAN_PROJECT) {
        Substitution inlined = {.query = query};
        FOR_EACH (assignment, plan_input(copy)->assignments) {
            TRY(expression_is_harmless(assignment.expression));
            TRY(inline_into(&inlined, (AssignmentList){.items = &assignment, .count = 1}));
            substitution_add(&inlined, assignment.column, assignment.expression);
        }
        TRY(inline_into(&inlined, copy->aggregate.keys) && inline_into(&inlined, copy->aggregate.aggregates));
        copy->inputs.items[0] = plan_input(plan_input(copy));
    }
    return copy;
}

void partial_aggregates_try(Reshaper *reshaper, Plan **place) {
    Estimator *estimator = reshaper->estimator;
    if (node_is_volatile(*place) || !aggregates_can_split((*place)->aggregate.aggregates)) {
        return;
    }
    Descent descent = {.reshaper = reshaper,
                       .query = estimator->query,
                       .place = place,
                       .aggregate = without_projections(estimator->query, *place),
                       .is_sendable = reshaper_can_send(reshaper, *place)};
    if (descent.aggregate != NULL && !(descent.is_sendable && estimator->pushdown == PUSHDOWN_ALWAYS)) {
        Candidate input = candidate_find(estimator, plan_input(descent.aggregate));
        descend(&descent, &input);
    }
}

void partial_distinct_try(Reshaper *reshaper, Plan **place) {
    Query *query = reshaper->estimator->query;
    JoinKind kind = (*place)->join.kind;
    size_t tested = join_gives_left_columns(kind) ? 1 : 0;
    if ((join_gives_left_columns(kind) && join_gives_right_columns(kind)) || node_is_volatile(*place) ||
        (reshaper->estimator->pushdown == PUSHDOWN_ALWAYS && reshaper_can_send(reshaper, *place))) {
        return;
    }
    Plan *join = plan_copy_node(query->arena, *place);
    Partial partial = partial_create(query, join->inputs.items[tested]);
    if (!add_keys(&partial, plan_used_columns(query->arena, join)) || partial.keys.count == 0) {
        return;
    }
    join->inputs.items[tested] = group_at_source(reshaper, &partial, join->inputs.items[tested]);
    if (join->inputs.items[tested] != NULL) {
        substitution_apply_to_node(&partial.renames, join);
        reshaper_try(reshaper, place, join);
    }
}
