/* kernel.h: turns a function of one row into a Kernel, so that a new SQL function is that function,
 * a row of a table and a test:
 *
 *     static bool is_longer(const Call *call, StringView text, int32_t limit, bool *result, Error *error) {
 *         *result = text.length > limit;
 *         return true;
 *     }
 *     DEFINE_BINARY_KERNEL(is_longer_kernel, is_longer, StringView, int32_t, bool)
 *
 * The C types are those of the arguments and then of the result: bool, int16_t, int32_t, int64_t,
 * Int128, double, Interval or StringView. An integer argument may be taken in any of them that holds
 * its SQL type, and a numeric comes and goes as a StringView in the general form. The function is
 * inlined into a loop over the live rows, which stops at the first failure. */
#pragma once

#include "engine/functions/builtin.h"
#include "engine/types/array.h"
#include "engine/types/record.h"

/* An argument in a known layout. */
typedef struct Operand {
    const void *values;
    size_t row_mask; /* zero for a constant, so that every row reads its one value */
} Operand;

Operand kernel_operand_of(const Call *call, const Vector *vector, Layout layout);

static inline Operand kernel_operand(const Call *call, size_t index, Layout layout) {
    return kernel_operand_of(call, &call->arguments[index], layout);
}

/* Makes `result` a flat vector of the call's result type, and returns its values, to be written. */
void *kernel_allocate_result(const Call *call, Layout layout, Vector *result);
/* Room for one string of the result. Large ones are charged to the budget, and too large ones refused. */
MUST_USE char *kernel_allocate_string(const Call *call, size_t length, Error *error);
/* A string of the result that holds a copy of the bytes. */
MUST_USE bool kernel_copy_string(const Call *call, const char *bytes, size_t length, StringView *string,
                                 Error *error);
/* As array_make and record_make, with the memory of kernel_allocate_string. */
MUST_USE bool kernel_make_array(const Call *call, TypeId element, const ArrayShape *shape,
                                const Value *elements, StringView *array, Error *error);
MUST_USE bool kernel_make_record(const Call *call, const RecordShape *shape, const Value *fields,
                                 StringView *record, Error *error);
/* An empty buffer that serves from batch to batch. It is kept in the call's `state`. */
Buffer *kernel_buffer(const Call *call);

/* The slow and general shape, for any number of arguments of any types. Arguments are null only if
 * the function accepts nulls; the result may be null in any case. */
typedef bool ValueFunction(const Call *call, const Value *arguments, Value *result, Error *error);
MUST_USE bool kernel_map_values(const Call *call, ValueFunction *function, Vector *result, Error *error);

/* Gives its first argument back. */
MUST_USE bool identity_kernel(const Call *call, Vector *result, Error *error);
/* Fails with 0A000. It holds the place of an overload that PostgreSQL would choose over ours. */
MUST_USE bool unsupported_kernel(const Call *call, Vector *result, Error *error);

/* clang-format off */
#define LAYOUT_OF(Type) _Generic((Type){0}, \
    bool: LAYOUT_INT8,                      \
    int16_t: LAYOUT_INT16,                  \
    int32_t: LAYOUT_INT32,                  \
    int64_t: LAYOUT_INT64,                  \
    Int128: LAYOUT_INT128,                  \
    double: LAYOUT_DOUBLE,                  \
    Interval: LAYOUT_INTERVAL,              \
    StringView: LAYOUT_STRING)
/* clang-format on */

#define OPERAND_AT(Type, operand, row) (((const Type *)(operand).values)[(row) & (operand).row_mask])

/* The variable arguments are the function's own, in terms of `row`. */
#define KERNEL_LOOP(function, Result, ...)                                   \
    void *results = kernel_allocate_result(call, LAYOUT_OF(Result), result); \
    const Selection live = call->live;                                       \
    for (size_t at = 0; at < live.count; at++) {                             \
        size_t row = selection_row(live, at);                                \
        TRY(function(call, __VA_ARGS__, &((Result *)results)[row], error));  \
    }                                                                        \
    return true

#define DEFINE_UNARY_KERNEL(kernel, function, First, Result)                      \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) { \
        const Operand first = kernel_operand(call, 0, LAYOUT_OF(First));          \
        KERNEL_LOOP(function, Result, OPERAND_AT(First, first, row));             \
    }

#define DEFINE_BINARY_KERNEL(kernel, function, First, Second, Result)                                  \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) {                      \
        const Operand first = kernel_operand(call, 0, LAYOUT_OF(First));                               \
        const Operand second = kernel_operand(call, 1, LAYOUT_OF(Second));                             \
        KERNEL_LOOP(function, Result, OPERAND_AT(First, first, row), OPERAND_AT(Second, second, row)); \
    }

#define DEFINE_TERNARY_KERNEL(kernel, function, First, Second, Third, Result)                         \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) {                     \
        const Operand first = kernel_operand(call, 0, LAYOUT_OF(First));                              \
        const Operand second = kernel_operand(call, 1, LAYOUT_OF(Second));                            \
        const Operand third = kernel_operand(call, 2, LAYOUT_OF(Third));                              \
        KERNEL_LOOP(function, Result, OPERAND_AT(First, first, row), OPERAND_AT(Second, second, row), \
                    OPERAND_AT(Third, third, row));                                                   \
    }

#define DEFINE_VALUE_KERNEL(kernel, function)                                     \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) { \
        return kernel_map_values(call, function, result, error);                  \
    }
