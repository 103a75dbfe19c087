#include "engine/plan/hazard.h"

#include <math.h>
#include <stdlib.h>

#include "base/words.h"
#include "engine/functions/aggregate.h"
#include "engine/functions/function.h"
#include "engine/types/numeric.h"

enum {
    INTEGER_DIGITS = 19,
    /* Far below the most that a numeric may have before its point, even for a sum of squares. */
    MODEST_DIGITS = 10000,
    SHORT_TEXT_BYTES = 256,
};

/* No value makes these fail, and none gives much more than it got. A function that is missing here is only
 * applied a little later. */
static const char steady_functions[] =
    " & | # ~ << >> + - @ ^@ -> ->> [] ? abs ascii btrim cardinality ceil ceiling char_length"
    " character_length collation_key floor greatest is_account_group_member is_member last_of least left"
    " length lower ltrim md5 octet_length opaque position reverse right round rtrim sha256 sign starts_with"
    " strpos substr substring trunc upper ";

bool hazard_is_safe_match(const Expression *call) {
    TRY(words_contain("~~ !~~ ~~* !~~*", call->function->name));
    const Expression *pattern = call->arguments.items[1];
    TRY(pattern->kind == EXPRESSION_CONSTANT && !pattern->value.is_null);
    const StringView *text = &pattern->value.string;
    return text->length == 0 || string_data(text)[text->length - 1] != '\\';
}

/* A bound on the digits before a number's point, which may be infinite. */
static double count_digits(const Expression *expression) {
    TypeId type = expression->type.id;
    if (type != TYPE_NUMERIC) {
        return type == TYPE_BOOLEAN ? 0 : type_is_integer(type) ? INTEGER_DIGITS : INFINITY;
    }
    if (expression->kind == EXPRESSION_CONSTANT) {
        return expression->value.is_null ? 0 : log10(fabs(numeric_to_double(&expression->value.string)) + 1);
    }
    if (expression->kind == EXPRESSION_COLUMN || expression->arguments.count == 0) {
        int precision = type_declared_size(expression->type);
        /* A scale can be negative. */
        return precision > 0 ? precision + abs(expression->type.scale) : INFINITY;
    }
    /* A product has no more than its factors together, and other operations have fewer. */
    double digits = 1;
    FOR_EACH (argument, expression->arguments) {
        digits += count_digits(argument);
    }
    return digits;
}

static bool may_be_huge(const Expression *expression) {
    return expression->type.id == TYPE_NUMERIC && count_digits(expression) >= MODEST_DIGITS;
}

/* The text of a record or an array doubles its quotes at each level. */
static bool writes_composite(const Expression *call) {
    FOR_EACH (argument, call->arguments) {
        TypeId type = argument->type.id;
        if ((type == TYPE_RECORD || type_is_array(type)) && type_is_string(call->type.id)) {
            return true;
        }
    }
    return false;
}

static bool is_short_text(const Expression *expression) {
    return expression->kind == EXPRESSION_CONSTANT && type_is_string(expression->type.id) &&
           (expression->value.is_null || expression->value.string.length <= SHORT_TEXT_BYTES);
}

static bool is_steady_call(const Expression *call) {
    const char *name = call->function->name;
    if (call->type.id == TYPE_NUMERIC) {
        return !may_be_huge(call);
    }
    if (strcmp(name, "||") == 0) {
        return is_short_text(call->arguments.items[0]) || is_short_text(call->arguments.items[1]);
    }
    if (words_contain(" ANY ALL ", name)) {
        /* The test may be a LIKE. */
        TypeId tested = call->arguments.items[0]->type.id;
        return !type_is_string(tested) && tested != TYPE_BYTEA && tested != TYPE_NAME;
    }
    if (function_is_cast(call->function)) {
        /* Other modifiers pad, or round past the greatest value. */
        return call->type.modifier == NO_MODIFIER || call->type.id == TYPE_VARCHAR;
    }
    return call->arguments.count == 0 || hazard_is_safe_match(call) || words_contain(steady_functions, name);
}

static bool is_hazard(const Expression *node) {
    switch (node->kind) {
    case EXPRESSION_CALL:
        return !function_can_fail(node->function, node->type) &&
               (writes_composite(node) || !is_steady_call(node));
    case EXPRESSION_AGGREGATE:
        return may_be_huge(node) && !words_contain(" min max ", node->aggregate.function->signature.name);
    case EXPRESSION_CONSTANT:
        /* A rule may make a new sum of it. */
        return may_be_huge(node);
    default:
        return false;
    }
}

const Expression *hazards_mark(const Expression *expression, void *arena) {
    expression = expression_map_arguments(arena, expression, hazards_mark, arena);
    if (expression->is_hazard || !is_hazard(expression)) {
        return expression;
    }
    Expression *marked = arena_copy(arena, expression, sizeof *expression);
    marked->is_hazard = true;
    return marked;
}
