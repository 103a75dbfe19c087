/* integer.c: operators and functions of smallint, integer and bigint. One kernel serves all three:
 * it computes exactly, and then checks that the result fits its type. */
#include "engine/functions/math/exact.h"
#include "engine/vector/arithmetic.h"

static MUST_USE bool compute(Arithmetic operation, const Call *call, Vector *result, Error *error) {
    if (!vector_arithmetic(operation, &call->arguments[0], &call->arguments[1], call->live, call->scratch,
                           result)) {
        return exact_out_of_range(call, error);
    }
    return exact_fit_result(call, result, error);
}

static MUST_USE bool add_kernel(const Call *call, Vector *result, Error *error) {
    return compute(ARITHMETIC_ADD, call, result, error);
}

static MUST_USE bool subtract_kernel(const Call *call, Vector *result, Error *error) {
    return compute(ARITHMETIC_SUBTRACT, call, result, error);
}

static MUST_USE bool multiply_kernel(const Call *call, Vector *result, Error *error) {
    return compute(ARITHMETIC_MULTIPLY, call, result, error);
}

static MUST_USE bool negate_kernel(const Call *call, Vector *result, Error *error) {
    if (!exact_negate(call, &call->arguments[0], result)) {
        return exact_out_of_range(call, error);
    }
    return exact_fit_result(call, result, error);
}

/* The rest go a row at a time in 64 bits, and their results are then narrowed. */
#define DEFINE_NARROWED_KERNEL(kernel, DEFINE_WIDE_KERNEL, ...)                   \
    DEFINE_WIDE_KERNEL(kernel##_wide, __VA_ARGS__, int64_t)                       \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) { \
        TRY(kernel##_wide(call, result, error));                                  \
        *result = vector_narrow(result, call->live, call->scratch);               \
        return exact_fit_result(call, result, error);                             \
    }
#define DEFINE_INTEGER_FUNCTION(kernel, function) \
    DEFINE_NARROWED_KERNEL(kernel, DEFINE_UNARY_KERNEL, function, int64_t)
#define DEFINE_INTEGER_OPERATOR(kernel, function) \
    DEFINE_NARROWED_KERNEL(kernel, DEFINE_BINARY_KERNEL, function, int64_t, int64_t)

static MUST_USE bool negate(const Call *call, int64_t number, int64_t *result, Error *error) {
    return !__builtin_sub_overflow(0, number, result) || exact_out_of_range(call, error);
}

static MUST_USE bool absolute(const Call *call, int64_t number, int64_t *result, Error *error) {
    *result = number;
    return number >= 0 || negate(call, number, result, error);
}
DEFINE_INTEGER_FUNCTION(absolute_kernel, absolute)

/* The processor traps on the lowest number divided by -1, so that divisor goes another way. */
static MUST_USE bool divide(const Call *call, int64_t dividend, int64_t divisor, int64_t *quotient,
                            Error *error) {
    if (UNLIKELY(divisor == 0)) {
        return division_by_zero(error);
    }
    if (UNLIKELY(divisor == -1)) {
        return negate(call, dividend, quotient, error);
    }
    *quotient = dividend / divisor;
    return true;
}
DEFINE_INTEGER_OPERATOR(divide_kernel, divide)

static MUST_USE bool modulo(const Call *call, int64_t dividend, int64_t divisor, int64_t *remainder,
                            Error *error) {
    if (UNLIKELY(divisor == 0)) {
        return division_by_zero(error);
    }
    *remainder = divisor == -1 ? 0 : dividend % divisor;
    return true;
}
DEFINE_INTEGER_OPERATOR(modulo_kernel, modulo)

static uint64_t greatest_common_divisor(uint64_t left, uint64_t right) {
    while (right != 0) {
        uint64_t remainder = left % right;
        left = right;
        right = remainder;
    }
    return left;
}

static MUST_USE bool common_divisor(const Call *call, int64_t left, int64_t right, int64_t *result,
                                    Error *error) {
    uint64_t divisor =
        greatest_common_divisor((uint64_t)integer_magnitude(left), (uint64_t)integer_magnitude(right));
    *result = (int64_t)divisor;
    return divisor <= INT64_MAX || exact_out_of_range(call, error);
}
DEFINE_INTEGER_OPERATOR(common_divisor_kernel, common_divisor)

static MUST_USE bool common_multiple(const Call *call, int64_t left, int64_t right, int64_t *result,
                                     Error *error) {
    uint64_t first = (uint64_t)integer_magnitude(left);
    uint64_t second = (uint64_t)integer_magnitude(right);
    uint64_t factor = first == 0 ? 0 : first / greatest_common_divisor(first, second);
    return !__builtin_mul_overflow(factor, second, result) || exact_out_of_range(call, error);
}
DEFINE_INTEGER_OPERATOR(common_multiple_kernel, common_multiple)

static bool bit_and(const Call *call, int64_t left, int64_t right, int64_t *result, Error *error) {
    *result = left & right;
    return true;
}
DEFINE_INTEGER_OPERATOR(bit_and_kernel, bit_and)

static bool bit_or(const Call *call, int64_t left, int64_t right, int64_t *result, Error *error) {
    *result = left | right;
    return true;
}
DEFINE_INTEGER_OPERATOR(bit_or_kernel, bit_or)

static bool bit_xor(const Call *call, int64_t left, int64_t right, int64_t *result, Error *error) {
    *result = left ^ right;
    return true;
}
DEFINE_INTEGER_OPERATOR(bit_xor_kernel, bit_xor)

static bool bit_not(const Call *call, int64_t number, int64_t *result, Error *error) {
    *result = ~number;
    return true;
}
DEFINE_INTEGER_FUNCTION(bit_not_kernel, bit_not)

/* PostgreSQL leaves shifts to the processor: the distance wraps at the register's width, which is 32
 * bits for a smallint too, and bits that leave the type are lost. */
static int64_t shift_distance(const Call *call, int64_t distance) {
    return distance & (call->result_type.id == TYPE_BIGINT ? 63 : 31);
}

static bool shift_left(const Call *call, int64_t number, int64_t distance, int64_t *result, Error *error) {
    uint64_t bits = (uint64_t)number << shift_distance(call, distance);
    TypeId type = call->result_type.id;
    *result = type == TYPE_SMALLINT ? (int16_t)bits : type == TYPE_INTEGER ? (int32_t)bits : (int64_t)bits;
    return true;
}
DEFINE_INTEGER_OPERATOR(shift_left_kernel, shift_left)

static bool shift_right(const Call *call, int64_t number, int64_t distance, int64_t *result, Error *error) {
    *result = number >> shift_distance(call, distance);
    return true;
}
DEFINE_INTEGER_OPERATOR(shift_right_kernel, shift_right)

/* clang-format off */
#define ARITHMETIC(result, left, right)                  \
    FUNCTION("+", result, add_kernel, left, right),      \
    FUNCTION("-", result, subtract_kernel, left, right), \
    FUNCTION("*", result, multiply_kernel, left, right), \
    FUNCTION("/", result, divide_kernel, left, right)

#define MIXED_ARITHMETIC(wider, narrower) \
    ARITHMETIC(wider, wider, narrower),   \
    ARITHMETIC(wider, narrower, wider)

#define FUNCTIONS_OF(type)                                                  \
    ARITHMETIC(type, type, type),                                           \
    FUNCTION("%", type, modulo_kernel, type, type),                         \
    FUNCTION("mod", type, modulo_kernel, type, type),                       \
    FUNCTION("-", type, negate_kernel, type),                               \
    FUNCTION("@", type, absolute_kernel, type),                             \
    FUNCTION("abs", type, absolute_kernel, type),                           \
    INFALLIBLE_FUNCTION("+", type, identity_kernel, type),                  \
    INFALLIBLE_FUNCTION("~", type, bit_not_kernel, type),                   \
    INFALLIBLE_FUNCTION("&", type, bit_and_kernel, type, type),             \
    INFALLIBLE_FUNCTION("|", type, bit_or_kernel, type, type),              \
    INFALLIBLE_FUNCTION("#", type, bit_xor_kernel, type, type),             \
    INFALLIBLE_FUNCTION("<<", type, shift_left_kernel, type, TYPE_INTEGER), \
    INFALLIBLE_FUNCTION(">>", type, shift_right_kernel, type, TYPE_INTEGER)
/* clang-format on */

static const Function functions[] = {
    FUNCTIONS_OF(TYPE_SMALLINT),
    FUNCTIONS_OF(TYPE_INTEGER),
    FUNCTIONS_OF(TYPE_BIGINT),
    MIXED_ARITHMETIC(TYPE_INTEGER, TYPE_SMALLINT),
    MIXED_ARITHMETIC(TYPE_BIGINT, TYPE_SMALLINT),
    MIXED_ARITHMETIC(TYPE_BIGINT, TYPE_INTEGER),
    FUNCTION("gcd", TYPE_INTEGER, common_divisor_kernel, TYPE_INTEGER, TYPE_INTEGER),
    FUNCTION("gcd", TYPE_BIGINT, common_divisor_kernel, TYPE_BIGINT, TYPE_BIGINT),
    FUNCTION("lcm", TYPE_INTEGER, common_multiple_kernel, TYPE_INTEGER, TYPE_INTEGER),
    FUNCTION("lcm", TYPE_BIGINT, common_multiple_kernel, TYPE_BIGINT, TYPE_BIGINT),
};

const FunctionTable integer_functions = FUNCTION_TABLE(functions);
