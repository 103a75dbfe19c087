/* builtin.h: the tables in which the files of this folder list their functions and casts. A new
 * table is declared here and named once more, in function.c or cast.c. */
#pragma once

#include "engine/functions/function.h"

typedef struct FunctionTable {
    const Function *rows;
    size_t count;
} FunctionTable;

#define FUNCTION_TABLE(array) \
    { .rows = (array), .count = COUNT_OF(array) }

extern const FunctionTable integer_functions, float_functions, numeric_functions, string_functions,
    string_building_functions, like_functions, session_functions, datetime_functions;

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

/* Casts of a type to itself, and those through the text form, exist without being listed. */
extern CastTable number_casts, string_casts, datetime_casts;

/* The last step of a cast's kernel: applies the modifier of the call's result type, if it has one,
 * to a flat or constant vector of that type. */
MUST_USE bool cast_apply_modifier(const Call *call, Vector *vector, Error *error);
