/* sum(CASE WHEN c THEN x ELSE 0 END) has the scale of x, unless every row takes the 0. Only PostgreSQL keeps
 * a scale for each value, so no other source can compute it. Any can compute the sum without the zeros and
 * count the rows that had one, from which the result follows. The same goes for sum(coalesce(x, 0)). */
#include "engine/types/numeric.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reshape.h"

static bool is_plain_zero(const Expression *expression) {
    Int128 number = 1;
    return expression->kind == EXPRESSION_CONSTANT && !expression->value.is_null &&
           expression->type.scale == 0 &&
           numeric_to_scaled(&expression->value.string, 0, &number) == SCALED_EXACT && number == 0;
}

/* The argument with null in place of its zero, and the condition under which it takes that. */
typedef struct ZeroCase {
    const Expression *without_zero;
    const Expression *otherwise_if; /* NULL if a sum of nulls alone comes only from zeros */
    const Expression *zero;
} ZeroCase;

static bool find_zero(Arena *arena, const Expression *call, ZeroCase *found) {
    TRY(aggregate_is_named(call, "sum") && call->arguments.count == 1 && !call->aggregate.is_distinct);
    const Expression *summed = call->arguments.items[0];
    ExpressionList parts = summed->arguments;
    TRY(summed->type.id == TYPE_NUMERIC && !expression_is_volatile(summed));
    if (summed->kind == EXPRESSION_COALESCE && parts.count == 2) {
        *found = (ZeroCase){.without_zero = parts.items[0], .zero = parts.items[1]};
    } else {
        TRY(summed->kind == EXPRESSION_CASE && parts.count == 3);
        *found = (ZeroCase){.without_zero = expression_when(arena, parts.items[0], parts.items[1]),
                            .otherwise_if = parts.items[0],
                            .zero = parts.items[2]};
    }
    return is_plain_zero(found->zero);
}

static const Expression *add_call(Query *query, AssignmentList *calls, const char *name,
                                  const Expression *argument) {
    return query_column(
        query, assign_new_column(query, calls, name, expression_aggregate(query->arena, name, argument)));
}

static const Expression *sum_from_parts(Query *query, ZeroCase found, AssignmentList *calls) {
    Arena *arena = query->arena;
    const Expression *other_rows = expression_bigint(arena, 0);
    if (found.otherwise_if != NULL) {
        other_rows = add_call(query, calls, "count",
                              expression_when(arena, found.otherwise_if, expression_bigint(arena, 1)));
    }
    const Expression *has_zeros =
        expression_compare(arena, COMPARE_GREATER, add_call(query, calls, "count", NULL), other_rows);
    const Expression *parts[] = {add_call(query, calls, "sum", found.without_zero),
                                 expression_when(arena, has_zeros, found.zero)};
    return expression_create(arena, EXPRESSION_COALESCE, type_plain(TYPE_NUMERIC), parts, COUNT_OF(parts));
}

Plan *zero_sums_split(Query *query, const Plan *aggregate) {
    Plan *split = plan_copy_node(query->arena, aggregate);
    AssignmentList results = {0};
    split->aggregate.aggregates = (AssignmentList){0};
    FOR_EACH (call, aggregate->aggregate.aggregates) {
        ZeroCase found;
        if (find_zero(query->arena, call.expression, &found)) {
            call.expression = sum_from_parts(query, found, &split->aggregate.aggregates);
            ARRAY_PUSH(query->arena, &results, call);
        } else {
            ARRAY_PUSH(query->arena, &split->aggregate.aggregates, call);
        }
    }
    return results.count == 0 ? NULL : plan_project(query->arena, split, results);
}
