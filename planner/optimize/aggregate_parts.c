#include "planner/optimize/aggregate_parts.h"

#include "planner/optimize/properties.h"

const Expression *aggregate_find_or_add(Query *query, CallSet *calls, const Expression *call) {
    for (; calls->indexed_count < calls->list.count; calls->indexed_count++) {
        Assignment added = calls->list.items[calls->indexed_count];
        ExpressionEntry *entry =
            expression_table_find_or_add(query->arena, &calls->columns, added.expression);
        entry->value = entry->value != NULL ? entry->value : query_column(query, added.column);
    }
    const ExpressionEntry *known = expression_table_find(&calls->columns, call);
    const char *name = call->aggregate.function->signature.name;
    return known != NULL ? known->value
                         : query_column(query, assign_new_column(query, &calls->list, name, call));
}

static bool is_plain(const Expression *call) {
    return !call->aggregate.is_distinct && call->aggregate.order_count == 0;
}

static bool can_merge(const Expression *call) {
    return is_plain(call) && (aggregate_is_named(call, "count") || aggregate_ignores_repeats(call) ||
                              (aggregate_is_named(call, "sum") && aggregate_adds_exactly(call)));
}

bool aggregates_can_split(AssignmentList calls) {
    FOR_EACH (call, calls) {
        TRY(can_merge(call.expression) || aggregate_is_quotient(call.expression));
    }
    return true;
}

AssignmentList aggregates_split_averages(Query *query, AssignmentList *calls) {
    Arena *arena = query->arena;
    AssignmentList split = {0};
    AssignmentList quotients = {0};
    FOR_EACH (call, *calls) {
        if (!aggregate_is_quotient(call.expression)) {
            ARRAY_PUSH(arena, &split, call);
            continue;
        }
        ColumnId sum = assign_new_column(query, &split, "sum", average_part(arena, call.expression, "sum"));
        ColumnId count =
            assign_new_column(query, &split, "count", average_part(arena, call.expression, "count"));
        call.expression = average_from_parts(arena, query_column(query, sum), query_column(query, count));
        ARRAY_PUSH(arena, &quotients, call);
    }
    *calls = split;
    return quotients;
}

const Expression *aggregate_merge(Query *query, const Expression *call, const Expression *partial,
                                  AssignmentList *aggregates) {
    Arena *arena = query->arena;
    const Expression *merging = aggregate_ignores_repeats(call) ? aggregate_over(arena, call, partial)
                                                                : expression_aggregate(arena, "sum", partial);
    const char *name = call->aggregate.function->signature.name;
    const Expression *result = query_column(query, assign_new_column(query, aggregates, name, merging));
    if (result->type.id != call->type.id) {
        result = expression_cast(arena, result, call->type);
    }
    return aggregate_is_named(call, "count") ? expression_coalesce(arena, result, expression_bigint(arena, 0))
                                             : result;
}

AssignmentList aggregates_split(Query *query, AssignmentList calls, AssignmentList *parts,
                                AssignmentList *merges) {
    AssignmentList quotients = aggregates_split_averages(query, &calls);
    AssignmentList results = {0};
    FOR_EACH (call, calls) {
        const char *name = call.expression->aggregate.function->signature.name;
        ColumnId part = assign_new_column(query, parts, name, call.expression);
        call.expression = aggregate_merge(query, call.expression, query_column(query, part), merges);
        ARRAY_PUSH(query->arena, &results, call);
    }
    ARRAY_EXTEND(query->arena, &results, quotients);
    return results;
}

bool aggregate_is_quotient(const Expression *call) {
    return aggregate_is_named(call, "avg") && aggregate_adds_exactly(call) && is_plain(call) &&
           !expression_is_volatile(call);
}

const Expression *average_part(Arena *arena, const Expression *average, const char *name) {
    const Expression *part = expression_aggregate(arena, name, average->arguments.items[0]);
    Expression *filtered = arena_copy(arena, average, sizeof *average);
    filtered->type = part->type;
    filtered->aggregate.function = part->aggregate.function;
    return filtered;
}

/* PostgreSQL's own average is this very division, so even the scale agrees. */
const Expression *average_from_parts(Arena *arena, const Expression *sum, const Expression *count) {
    return expression_in_numerics(arena, "/", sum, count);
}
