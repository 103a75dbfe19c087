/* builtin.h: the tables in which files list their functions and casts. A new table of functions is named
 * in its folder's tables.c, and one of casts here and in cast.c. */
#pragma once

#include "engine/functions/function.h"

typedef struct FunctionTable {
    const Function *rows;
    size_t count;
} FunctionTable;

#define FUNCTION_TABLE(array) \
    { .rows = (array), .count = COUNT_OF(array) }

/* Each ends with NULL. */
extern const FunctionTable *const math_tables[],
    *const text_tables[], *const time_tables[], *const format_tables[], *const array_tables[],
                                                                            *const json_tables[];
extern const FunctionTable session_functions, null_functions, inet_functions;

/* A row for a function that is strict and immutable; the last arguments are its argument types. One that
 * can only run out of room (memory, or a gibibyte for one string) counts as infallible. */
#define FUNCTION(function_name, result_type, function_kernel, ...)                    \
    {                                                                                 \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), \
        .kernel = (function_kernel)                                                   \
    }
#define INFALLIBLE_FUNCTION(function_name, result_type, function_kernel, ...)                              \
    {                                                                                                      \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), .never_fails = true, \
        .kernel = (function_kernel)                                                                        \
    }

/* One that reads the Environment. */
#define STABLE_FUNCTION(function_name, result_type, function_kernel, ...)             \
    {                                                                                 \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), \
        .volatility = VOLATILITY_STABLE, .kernel = (function_kernel)                  \
    }

typedef struct Cast {
    Function function;
    CastContext context; /* the first that allows it */
} Cast;

/* By the type cast from, then the type cast to. */
typedef const Cast *const CastTable[TYPE_COUNT][TYPE_COUNT];

/* An entry of a CastTable. The rest are fields of its Function: `.kernel = ..., .never_fails = true`. */
#define CAST(from, to, first_context, ...)                                              \
    [from][to] = &(const Cast) {                                                        \
        .function = {.name = "cast", .arguments = {from}, .result = (to), __VA_ARGS__}, \
        .context = (first_context)                                                      \
    }

/* Casts of a type to itself, and those through the text form, exist without being listed here. */
extern CastTable number_casts, string_casts, datetime_casts, json_casts, oid_casts, inet_casts;

/* The last step of a cast's kernel: applies the modifier of the call's result type, if it has one,
 * to a flat or constant vector of that type. */
MUST_USE bool cast_apply_modifier(const Call *call, Vector *vector, Error *error);
/* The kernel of a cast that has nothing else to do. */
MUST_USE bool cast_relabel_kernel(const Call *call, Vector *result, Error *error);
/* Those of the casts that go through a type's text form. */
MUST_USE Kernel cast_to_string_kernel, cast_from_string_kernel;
