/* A comparison of a bare column with a constant of its type can skip row groups, be sent to a source
 * and run at the column's own width, so casts that keep order and equality are moved off columns. */
#include "engine/types/calendar.h"
#include "engine/types/numeric.h"
#include "planner/optimize/simplify.h"

/* What a cast was applied to, or NULL if the expression is not a cast to a type without a modifier. */
static const Expression *cast_operand(const Expression *expression) {
    TRY(expression->kind == EXPRESSION_CALL && function_is_cast(expression->function));
    TRY(expression->type.modifier == NO_MODIFIER);
    return expression->arguments.items[0];
}

/* Comparisons take mixed integer types and mixed text types as they are. */
static const Expression *without_needless_cast(const Expression *expression, void *context) {
    const Expression *operand = cast_operand(expression);
    if (operand == NULL) {
        return expression;
    }
    TypeId from = operand->type.id;
    TypeId to = expression->type.id;
    bool widens_integer =
        type_is_integer(from) && type_is_integer(to) && type_info(from)->length <= type_info(to)->length;
    bool relabels_text = (from == TYPE_VARCHAR || from == TYPE_NAME) && to == TYPE_TEXT;
    return from == to || widens_integer || relabels_text ? without_needless_cast(operand, context)
                                                         : expression;
}

/* The greatest value of a narrower type that is no greater than some constant. */
typedef struct Floor {
    const Expression *constant; /* NULL if there is none, or no way to tell */
    bool is_exact;
} Floor;

static Floor floor_to_integer(Arena *arena, const Value *numeric) {
    Int128 integer = 0;
    ScaledFit fit = numeric_to_scaled(&numeric->string, 0, &integer);
    if ((fit != SCALED_EXACT && fit != SCALED_FLOORED) || integer < INT64_MIN || integer > INT64_MAX) {
        return (Floor){0};
    }
    return (Floor){.constant = expression_bigint(arena, (int64_t)integer), .is_exact = fit == SCALED_EXACT};
}

static Floor floor_to_date(Arena *arena, const Value *timestamp) {
    if (timestamp->integer == INT64_MIN || timestamp->integer == INT64_MAX) {
        return (Floor){0};
    }
    int64_t instant = (int64_t)timestamp->integer;
    Value date = value_integer(timestamp_date(instant));
    return (Floor){.constant = expression_constant(arena, type_plain(TYPE_DATE), date),
                   .is_exact = timestamp_time(instant) == 0};
}

static Floor floor_to_type(Arena *arena, const Expression *constant, TypeId type) {
    if (constant->kind != EXPRESSION_CONSTANT || constant->value.is_null) {
        return (Floor){0};
    }
    if (constant->type.id == TYPE_NUMERIC && type_is_integer(type)) {
        return floor_to_integer(arena, &constant->value);
    }
    if (constant->type.id == TYPE_TIMESTAMP && type == TYPE_DATE) {
        return floor_to_date(arena, &constant->value);
    }
    return (Floor){0};
}

/* These two return NULL if the cast has to stay. */
static const Expression *move_cast_to_constant(Arena *arena, const Expression *expression) {
    const Expression *operand = cast_operand(expression->arguments.items[0]);
    TRY(operand);
    Floor floor = floor_to_type(arena, expression->arguments.items[1], operand->type.id);
    TRY(floor.constant);
    if (floor.is_exact) {
        return expression_compare(arena, expression->comparison, operand, floor.constant);
    }
    switch (expression->comparison) {
    case COMPARE_LESS:
    case COMPARE_LESS_OR_EQUAL:
        return expression_compare(arena, COMPARE_LESS_OR_EQUAL, operand, floor.constant);
    case COMPARE_GREATER:
    case COMPARE_GREATER_OR_EQUAL:
        return expression_compare(arena, COMPARE_GREATER, operand, floor.constant);
    default:
        return NULL;
    }
}

static const Expression *move_cast_to_list(Arena *arena, const Expression *in) {
    const Expression *operand = cast_operand(in->arguments.items[0]);
    TRY(operand);
    ExpressionList arguments = EXPRESSIONS(arena, operand);
    for (size_t index = 1; index < in->arguments.count; index++) {
        Floor floor = floor_to_type(arena, in->arguments.items[index], operand->type.id);
        TRY(floor.is_exact);
        ARRAY_PUSH(arena, &arguments, floor.constant);
    }
    return expression_create(arena, EXPRESSION_IN, in->type, arguments.items, arguments.count);
}

static const Expression *compare_with_null(Arena *arena, const Expression *expression) {
    const Expression *is_null = expression_is_null(arena, expression->arguments.items[0]);
    switch (expression->comparison) {
    case COMPARE_NOT_DISTINCT:
        return is_null;
    case COMPARE_DISTINCT:
        return expression_not(arena, is_null);
    default:
        return expression_null(arena, expression->type);
    }
}

const Expression *simplify_comparison(Arena *arena, const Expression *comparison) {
    const Expression *expression = expression_map_arguments(arena, comparison, without_needless_cast, NULL);
    const Expression *left = expression->arguments.items[0];
    const Expression *right = expression->arguments.items[1];
    const Expression *simpler = NULL;
    if (expression->kind == EXPRESSION_IN) {
        simpler = expression->arguments.count == 2
                      ? simplify_comparison(arena, expression_compare(arena, COMPARE_EQUAL, left, right))
                      : move_cast_to_list(arena, expression);
    } else if (left->kind == EXPRESSION_CONSTANT && right->kind != EXPRESSION_CONSTANT) {
        Comparison mirror = comparison_mirror(expression->comparison);
        simpler = simplify_comparison(arena, expression_compare(arena, mirror, right, left));
    } else if (right->kind == EXPRESSION_CONSTANT) {
        simpler = right->value.is_null ? compare_with_null(arena, expression)
                                       : move_cast_to_constant(arena, expression);
    }
    return simpler != NULL ? simpler : expression;
}
