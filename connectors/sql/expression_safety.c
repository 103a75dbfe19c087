/* Proves that a call cannot fail, here or at the source, from its constants and the sizes of its operands.
 * Where that holds only for most values, a filter can still be sent with a test for the others. */
#include <stdio.h>

#include "base/words.h"
#include "connectors/sql/expression_parts.h"
#include "engine/types/calendar.h"
#include "engine/types/numeric.h"

enum {
    /* A shift of less than this takes no ordinary date out of the years 1000 to 9999. */
    SHIFT_MAXIMUM_YEARS = 100,
    SHIFT_MAXIMUM_DAYS = 366 * SHIFT_MAXIMUM_YEARS,
    /* Days from 2000-01-01 to the years 1500 and 9000. */
    FIRST_ORDINARY_DAY = -182621,
    LAST_ORDINARY_DAY = 2556698,
    /* The most that a source with a fixed precision keeps after the point. */
    DECIMAL_MAXIMUM_SCALE = 30,
    /* Some sources give null for a string that is too long. */
    STRING_MAXIMUM_SIZE = 1 << 18,
};

typedef struct Proof {
    Translation *translation;
    const Expression *call;
    const char *name;
    const SqlValue *operands;
    SqlValue *result;
} Proof;

static const Expression *argument(const Proof *proof, size_t index) {
    return proof->call->arguments.items[index];
}

/* NULL unless the argument is a constant other than null. */
static const Value *constant(const Proof *proof, size_t index) {
    const Expression *given = argument(proof, index);
    return given->kind == EXPRESSION_CONSTANT && !given->value.is_null ? &given->value : NULL;
}

static int operand_size(const Proof *proof, size_t index) {
    return index < proof->call->arguments.count ? sql_value_size(proof->operands[index]) : 0;
}

/* `test` follows the operand, and is true of the values on which the call might fail. */
static bool add_hazard(const Proof *proof, size_t index, const char *test) {
    Translation *translation = proof->translation;
    TRY(translation->hazards != NULL && !proof->operands[index].is_constant);
    ARRAY_PUSH(translation->arena, translation->hazards,
               arena_format(translation->arena, "%s %s", proof->operands[index].text, test));
    return true;
}

static bool limit_digits(const Proof *proof, size_t index, int digits) {
    if (operand_size(proof, index) <= digits) {
        return true;
    }
    static const char nines[] = "999999999999999999";
    return digits > 0 && add_hazard(proof, index,
                                    arena_format(proof->translation->arena, "NOT BETWEEN -%.*s AND %.*s",
                                                 digits, nines, digits, nines));
}

static bool limit_to_ordinary_date(const Proof *proof, size_t index) {
    Translation *translation = proof->translation;
    TypeId type = argument(proof, index)->type.id;
    int64_t per_day = type == TYPE_DATE ? 1 : MICROSECONDS_PER_DAY;
    int64_t ends[] = {FIRST_ORDINARY_DAY * per_day, LAST_ORDINARY_DAY * per_day};
    const Value *value = constant(proof, index);
    if (value != NULL) {
        return value->integer >= ends[0] && value->integer <= ends[1];
    }
    const char *literals[COUNT_OF(ends)];
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        const Expression *bound =
            expression_constant(translation->arena, type_plain(type), value_integer(ends[end]));
        TRY(translation_literal(translation, bound, &literals[end]));
    }
    return add_hazard(proof, index,
                      arena_format(translation->arena, "NOT BETWEEN %s AND %s", literals[0], literals[1]));
}

/* The most digits of which every number fits the type. */
static int full_digits(Type type) {
    return sql_value_size((SqlValue){.type = type}) - 1;
}

static bool is_named(const Proof *proof, const char *names) {
    return words_contain(names, proof->name);
}

static bool is_postgres(const Proof *proof) {
    return proof->translation->dialect->has_postgres_values;
}

/* The least integer cannot be divided by -1. */
static bool has_safe_divisor(const Proof *proof) {
    const Value *divisor = constant(proof, 1);
    if (argument(proof, 1)->type.id == TYPE_NUMERIC) {
        return divisor != NULL ? numeric_sign(&divisor->string) != 0 : add_hazard(proof, 1, "= 0");
    }
    return divisor != NULL ? divisor->integer != 0 && divisor->integer != -1
                           : add_hazard(proof, 1, "IN (0, -1)");
}

static bool prove_integer(const Proof *proof) {
    int limit = full_digits(proof->call->type);
    int left = operand_size(proof, 0);
    int right = operand_size(proof, 1);
    if (is_named(proof, "/ % mod")) {
        proof->result->size = is_named(proof, "/") ? left : LESSER(left, right);
        return has_safe_divisor(proof);
    }
    if (is_named(proof, "*")) {
        int share = constant(proof, 1) != NULL ? limit - right : GREATER(limit - right, limit / 2);
        int left_limit = constant(proof, 0) != NULL ? left : LESSER(left, share);
        proof->result->size = LESSER(left + right, limit + 1);
        return limit_digits(proof, 0, left_limit) && limit_digits(proof, 1, limit - left_limit);
    }
    /* Twice a number with that many digits fits too. */
    proof->result->size = LESSER(GREATER(left, right) + 1, limit + 1);
    return limit_digits(proof, 0, limit) && limit_digits(proof, 1, limit);
}

/* At a source with a fixed precision, the result must also leave room for a sum of it. */
static bool prove_numeric(const Proof *proof) {
    int left = operand_size(proof, 0);
    int right = is_named(proof, "+ - *") ? operand_size(proof, 1) : 0;
    if (is_named(proof, "/ % mod div")) {
        return is_postgres(proof) && has_safe_divisor(proof);
    }
    proof->result->size = is_named(proof, "*") ? left + right : GREATER(left, right) + 1;
    if (is_postgres(proof)) {
        return true;
    }
    int scale = is_named(proof, "+ - *") ? proof->call->type.scale : argument(proof, 0)->type.scale;
    return scale != UNKNOWN_SCALE && scale <= DECIMAL_MAXIMUM_SCALE &&
           proof->result->size + scale + SUM_EXTRA_DIGITS <= proof->translation->dialect->decimal_digits;
}

static bool is_small_shift(const Proof *proof, size_t index) {
    const Value *shift = constant(proof, index);
    if (shift == NULL || argument(proof, index)->type.id != TYPE_INTERVAL) {
        return type_is_integer(argument(proof, index)->type.id) &&
               (shift != NULL ? integer_magnitude(shift->integer) <= SHIFT_MAXIMUM_DAYS
                              : limit_digits(proof, index, sizeof "9999" - 1));
    }
    return integer_magnitude(shift->interval.months) <= (UInt128)SHIFT_MAXIMUM_YEARS * MONTHS_PER_YEAR &&
           integer_magnitude(shift->interval.days) <= SHIFT_MAXIMUM_DAYS &&
           integer_magnitude(shift->interval.microseconds / MICROSECONDS_PER_DAY) <= SHIFT_MAXIMUM_DAYS;
}

/* Only PostgreSQL has dates that are infinite, or too far apart to subtract. */
static bool prove_date_arithmetic(const Proof *proof) {
    bool is_first = type_is_moment(argument(proof, 0)->type.id);
    if (is_first && type_is_moment(argument(proof, 1)->type.id)) {
        return !is_postgres(proof) || (limit_to_ordinary_date(proof, 0) && limit_to_ordinary_date(proof, 1));
    }
    return is_small_shift(proof, is_first ? 1 : 0) && limit_to_ordinary_date(proof, is_first ? 0 : 1);
}

static bool prove_field(const Proof *proof) {
    const char *unit = call_unit(proof->call->arguments, proof->translation->arena);
    TypeId type = argument(proof, 1)->type.id;
    bool is_of_clock = words_contain("hour minute second milliseconds microseconds", unit);
    bool is_of_calendar = words_contain("day week month quarter year decade century millennium", unit);
    if (is_named(proof, "date_trunc")) {
        /* The first month that PostgreSQL has is not whole. */
        return type_is_moment(type) && (is_of_clock || strcmp(unit, "day") == 0 || !is_postgres(proof) ||
                                        (is_of_calendar && limit_to_ordinary_date(proof, 1)));
    }
    proof->result->size = is_postgres(proof) ? 0 : sizeof "9999" - 1;
    if (is_of_clock) {
        return type != TYPE_DATE || is_named(proof, "date_part");
    }
    return strcmp(unit, "epoch") == 0 ||
           (type_is_moment(type) && (is_of_calendar || words_contain("dow isodow doy isoyear", unit)));
}

static bool prove_cast(const Proof *proof) {
    Type from = argument(proof, 0)->type;
    Type to = proof->call->type;
    int size = operand_size(proof, 0);
    bool is_exact = type_is_integer(from.id) || from.id == TYPE_NUMERIC;
    bool is_fallible = function_can_fail(proof->call->function, to);
    if (is_exact && (type_is_integer(to.id) || to.id == TYPE_NUMERIC)) {
        int room = sql_value_size((SqlValue){.type = to});
        int digits = size + (from.id == TYPE_NUMERIC);
        proof->result->size = LESSER(digits, room);
        if (!is_fallible || to.id == TYPE_NUMERIC) {
            return !is_fallible || (digits < room && size < UNBOUNDED_SIZE);
        }
        /* PostgreSQL's numerics may be NaN, which no integer is. */
        return (from.id != TYPE_NUMERIC || !is_postgres(proof)) && limit_digits(proof, 0, room - 1);
    }
    if (type_is_string(to.id) && (type_is_string(from.id) || type_is_integer(from.id)) &&
        to.modifier == NO_MODIFIER) {
        proof->result->size = size + 1;
    }
    if (type_is_moment(from.id) && type_is_moment(to.id) && to.modifier == NO_MODIFIER) {
        return from.id != TYPE_DATE || !is_postgres(proof) || limit_to_ordinary_date(proof, 0);
    }
    if (from.id == TYPE_BOOLEAN && type_is_integer(to.id)) {
        proof->result->size = 1;
    }
    bool is_small = from.id == TYPE_NUMERIC && size <= SCALED_MAXIMUM_DIGITS && from.scale != UNKNOWN_SCALE &&
                    from.scale <= SCALED_MAXIMUM_DIGITS;
    return !is_fallible || (to.id == TYPE_DOUBLE && is_small);
}

static bool prove_string(const Proof *proof) {
    int64_t size = operand_size(proof, 0);
    if (is_named(proof, "||") &&
        !(type_is_string(argument(proof, 0)->type.id) && type_is_string(argument(proof, 1)->type.id))) {
        return proof->translation->dialect->has_long_strings;
    }
    if (is_named(proof, "|| replace")) {
        size = is_named(proof, "||") ? size + operand_size(proof, 1) : size * operand_size(proof, 2);
        proof->result->size = (int)LESSER(size, UNBOUNDED_SIZE);
        return proof->translation->dialect->has_long_strings || size <= STRING_MAXIMUM_SIZE;
    }
    if (is_named(proof, "split_part")) {
        return constant(proof, 2) != NULL && constant(proof, 2)->integer != 0;
    }
    if (is_named(proof, "lpad rpad")) {
        return call_has_integer(proof->call, 1, 0, STRING_MAXIMUM_SIZE);
    }
    proof->result->size = (int)size;
    return proof->call->arguments.count < 3 || call_has_integer(proof->call, 2, 0, INT32_MAX);
}

bool call_is_safe(Translation *translation, const Expression *call, const SqlValue *operands,
                  SqlValue *result) {
    Proof proof = {.translation = translation,
                   .call = call,
                   .name = call->function->name,
                   .operands = operands,
                   .result = result};
    TypeId type = call->type.id;
    if (function_is_cast(call->function)) {
        return prove_cast(&proof);
    }
    if (is_named(&proof, "+ -") && call->arguments.count == 2 &&
        (type_is_moment(operands[0].type.id) || type_is_moment(operands[1].type.id))) {
        return prove_date_arithmetic(&proof);
    }
    if (type_is_integer(type) && is_named(&proof, "+ - * / % mod abs")) {
        return prove_integer(&proof);
    }
    if (type == TYPE_NUMERIC && is_named(&proof, "+ - * / % mod div abs round trunc ceil ceiling floor")) {
        return prove_numeric(&proof);
    }
    if (is_named(&proof, "extract date_part date_trunc")) {
        return prove_field(&proof);
    }
    if (type == TYPE_TEXT && is_named(&proof, "|| replace split_part lpad rpad substr substring left right "
                                              "btrim ltrim rtrim reverse upper lower")) {
        return prove_string(&proof);
    }
    if (is_named(&proof, "to_char") && !is_postgres(&proof)) {
        result->size = operand_size(&proof, 1);
    }
    if (is_named(&proof, "length char_length character_length strpos position") &&
        operand_size(&proof, 0) < UNBOUNDED_SIZE) {
        result->size = snprintf(NULL, 0, "%d", operand_size(&proof, 0));
    }
    /* A table admits only the regular expressions and formats that are certainly valid. */
    return is_named(&proof, "~ !~ to_char") || !function_can_fail(call->function, call->type);
}
