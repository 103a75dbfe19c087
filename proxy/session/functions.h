/* functions.h: the SQL functions about sessions, and what their files share. */
#pragma once

#include "connectors/system/functions/support.h"
#include "proxy/session/portal_state.h"

extern const FunctionTable activity_functions, advisory_functions, identity_functions, setting_functions,
    statement_functions;

/* Appends them all, in no order. */
void session_functions_list(FunctionList *functions, Arena *arena);

/* The last arguments are further fields of the Function. */
#define VOLATILE_FUNCTION(function_name, result_type, ...)                                   \
    {                                                                                        \
        .name = (function_name), .result = (result_type), .volatility = VOLATILITY_VOLATILE, \
        .acts_as_session = true, __VA_ARGS__                                                 \
    }
#define SESSION_FUNCTION(function_name, result_type, ...) \
    { .name = (function_name), .result = (result_type), .volatility = VOLATILITY_STABLE, __VA_ARGS__ }

static inline Value value_void(void) {
    return value_string(string_view("", 0));
}

/* A copy; null for NULL. */
Value value_from_text(const char *text, Arena *arena);
/* The same for SQL text, without its secrets. */
Value value_from_statement(const char *text, Arena *arena);
/* The same result for every row. */
bool give_value(const Call *call, Value value, Vector *result);

/* The context of a visitor that adds rows to a set. */
typedef struct SetListing {
    const Call *call;
    RowSet *set;
} SetListing;
