/* Over integers, sum(x + c) is sum(x) + c * count(x) and sum(x * c) is c * sum(x), so many such sums need
 * only one pass over x. The operation overflows for some row just if it does for the greatest x or the least,
 * so it is still made for those. */
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

enum {
    /* With fewer, the sum, the count and the extremes are no less work. */
    LEAST_SUMS = 3
};

typedef struct Shift {
    const Expression *operation;
    size_t place; /* of x among its arguments */
} Shift;

static bool is_named(const Expression *call, const char *name) {
    return call->kind == EXPRESSION_CALL && strcmp(call->function->name, name) == 0;
}

static bool find_shift(const Expression *call, Shift *shift) {
    TRY(aggregate_is_named(call, "sum") && call->arguments.count == 1 && !call->aggregate.is_distinct);
    const Expression *operation = call->arguments.items[0];
    bool commutes = is_named(operation, "+") || is_named(operation, "*");
    TRY((commutes || is_named(operation, "-")) && type_is_integer(operation->type.id) &&
        operation->arguments.count == 2 && !expression_is_volatile(operation));
    const Expression *const *arguments = operation->arguments.items;
    size_t place = commutes && arguments[0]->kind == EXPRESSION_CONSTANT;
    *shift = (Shift){.operation = operation, .place = place};
    return arguments[1 - place]->kind == EXPRESSION_CONSTANT && type_is_integer(arguments[place]->type.id);
}

static const Expression *shifted_value(Shift shift) {
    return shift.operation->arguments.items[shift.place];
}

static const Expression *add_call(Query *query, CallSet *calls, const char *name, Shift shift) {
    return aggregate_find_or_add(query, calls,
                                 expression_aggregate(query->arena, name, shifted_value(shift)));
}

/* True if there are values, unless it fails. */
static const Expression *check_extreme(Query *query, CallSet *calls, const char *name, Shift shift) {
    Arena *arena = query->arena;
    ExpressionList arguments = expression_list_from(arena, shift.operation->arguments.items, 2);
    arguments.items[shift.place] = add_call(query, calls, name, shift);
    return expression_not(
        arena, expression_is_null(arena, expression_call(arena, shift.operation->function, arguments)));
}

static const Expression *sum_from_parts(Query *query, CallSet *calls, Shift shift, Type type) {
    Arena *arena = query->arena;
    const Expression *operand = shift.operation->arguments.items[1 - shift.place];
    if (!is_named(shift.operation, "*")) {
        operand = expression_in_numerics(arena, "*", add_call(query, calls, "count", shift), operand);
    }
    const Expression *sum = expression_in_numerics(arena, shift.operation->function->name,
                                                   add_call(query, calls, "sum", shift), operand);
    const Expression *least_fits = check_extreme(query, calls, "min", shift);
    const Expression *greatest_fits = check_extreme(query, calls, "max", shift);
    return expression_when(arena, expression_and(arena, EXPRESSIONS(arena, least_fits, greatest_fits)),
                           sum->type.id == type.id ? sum : expression_cast(arena, sum, type));
}

static Plan *share_sums(Query *query, Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.aggregates.count < LEAST_SUMS) {
        return plan;
    }
    ExpressionTable uses = {0};
    Shift shift;
    FOR_EACH (call, plan->aggregate.aggregates) {
        if (find_shift(call.expression, &shift)) {
            expression_table_find_or_add(query->arena, &uses, shifted_value(shift))->count++;
        }
    }
    CallSet calls = {0};
    AssignmentList results = {0};
    FOR_EACH (call, plan->aggregate.aggregates) {
        if (find_shift(call.expression, &shift) &&
            expression_table_find(&uses, shifted_value(shift))->count >= LEAST_SUMS) {
            call.expression = sum_from_parts(query, &calls, shift, call.expression->type);
            ARRAY_PUSH(query->arena, &results, call);
        } else {
            ARRAY_PUSH(query->arena, &calls.list, call);
        }
    }
    plan->aggregate.aggregates = calls.list;
    return plan_project(query->arena, plan, results);
}

Plan *shifted_sums_share(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, share_sums);
}
