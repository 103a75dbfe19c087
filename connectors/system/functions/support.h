/* support.h: what the catalog functions share. Most are ValueFunctions, since catalogs are small. */
#pragma once

#include "connectors/system/table.h"
#include "engine/functions/kernel.h"

extern const FunctionTable access_list_functions, comment_functions, definition_functions, encoding_functions,
    index_property_functions, information_functions, name_functions, privilege_functions,
    routine_definition_functions, secret_functions, size_functions, time_zone_functions, absence_functions;

/* A row for a strict and stable function. The last arguments are the types of its own. */
#define CATALOG_FUNCTION(function_name, result_type, function_kernel, ...)                                 \
    {                                                                                                      \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), .never_fails = true, \
        .volatility = VOLATILITY_STABLE, .kernel = (function_kernel)                                       \
    }

/* The same for one that must see what foreign catalogs hold, and for one of those that can fail. */
#define SOURCE_FUNCTION(function_name, result_type, function_kernel, ...)                                  \
    {                                                                                                      \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), .never_fails = true, \
        .reads_directory = true, .volatility = VOLATILITY_STABLE, .kernel = (function_kernel)              \
    }
#define FALLIBLE_SOURCE_FUNCTION(function_name, result_type, function_kernel, ...)            \
    {                                                                                         \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type),         \
        .reads_directory = true, .volatility = VOLATILITY_STABLE, .kernel = (function_kernel) \
    }

/* As kernel_map_values, for a function of at most four arguments that are integers or strings. A catalog
 * query asks about the same object in row after row, so recent answers are used again. */
MUST_USE bool kernel_map_recalling(const Call *call, ValueFunction *function, Vector *result, Error *error);

#define DEFINE_CATALOG_KERNEL(kernel, function)                                   \
    static MUST_USE bool kernel(const Call *call, Vector *result, Error *error) { \
        return kernel_map_recalling(call, function, result, error);               \
    }

static inline Directory *call_directory(const Call *call) {
    return call->environment->directory;
}

static inline uint32_t argument_oid(const Value *argument) {
    return (uint32_t)argument->integer;
}

/* A terminated copy. */
const char *argument_text(const Call *call, const Value *argument);
/* The OID of the object that the argument at `index` gives, as an OID or by its name. */
MUST_USE bool argument_object(const Call *call, const Value *arguments, size_t index, DirectoryKind kind,
                              uint32_t *oid, Error *error);
/* The catalog, connection or user that it gives in the same way. An OID may give NULL. */
MUST_USE bool argument_root_object(const Call *call, const Value *arguments, size_t index, ObjectKind kind,
                                   const Object **object, Error *error);

/* Each sets the result and returns true. The text is not copied, and NULL is null. */
bool give_null(Value *result);
bool give_integer(Int128 integer, Value *result);
bool give_text(const char *text, Value *result);
MUST_USE bool give_buffer(const Call *call, const Buffer *text, Value *result, Error *error);

/* A set whose `open` lists all its rows, each with a value for every column. */
void listed_set_add(const Call *call, RowSet *set, const Value *row);
MUST_USE bool listed_set_read(const Call *call, const RowSet *set, uint64_t first, size_t count,
                              Vector *columns, size_t at, Error *error);

/* clang-format off */
#define LISTED_SET_FUNCTION(function_name, result_type, open_set, set_columns, ...)                 \
    {.name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type),                  \
     .volatility = VOLATILITY_STABLE,                                                               \
     .set = &(const SetMethods){.columns = (set_columns), .open = (open_set), .read = listed_set_read}}
/* clang-format on */
