/* session.c: functions without arguments: facts about the session, and random. */
#include <openssl/rand.h>

#include "engine/functions/kernel.h"

static bool give_text(const Call *call, const char *text, Vector *result) {
    Value value =
        text == NULL ? value_null() : value_string(string_view_copy(call->scratch, text, strlen(text)));
    *result = vector_constant(call->result_type, &value, call->scratch);
    return true;
}

static bool version_kernel(const Call *call, Vector *result, Error *error) {
    return give_text(call, "PostgreSQL " POSTGRESQL_VERSION " (Headgate " HEADGATE_VERSION "), 64-bit",
                     result);
}

static bool catalog_kernel(const Call *call, Vector *result, Error *error) {
    return give_text(call, call->environment->catalog, result);
}

static bool schema_kernel(const Call *call, Vector *result, Error *error) {
    return give_text(call, call->environment->schema, result);
}

static bool user_kernel(const Call *call, Vector *result, Error *error) {
    return give_text(call, call->environment->user, result);
}

static MUST_USE bool random_kernel(const Call *call, Vector *result, Error *error) {
    uint64_t *words = NEW_RAW_ARRAY(call->scratch, uint64_t, call->live.count);
    if (RAND_bytes((unsigned char *)words, (int)(call->live.count * sizeof *words)) != 1) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not generate random values");
    }
    double *numbers = kernel_allocate_result(call, LAYOUT_DOUBLE, result);
    FOR_EACH_LIVE_ROW(call->live, row, numbers[row] = (double)(*words++ >> 11) * 0x1p-53);
    return true;
}

#define SESSION_FACT(function_name, type, function_kernel)                                               \
    {                                                                                                    \
        .name = (function_name), .result = (type), .never_fails = true, .volatility = VOLATILITY_STABLE, \
        .kernel = (function_kernel)                                                                      \
    }

static const Function functions[] = {
    SESSION_FACT("version", TYPE_TEXT, version_kernel),
    SESSION_FACT("current_database", TYPE_NAME, catalog_kernel),
    SESSION_FACT("current_schema", TYPE_NAME, schema_kernel),
    SESSION_FACT("current_user", TYPE_NAME, user_kernel),
    SESSION_FACT("session_user", TYPE_NAME, user_kernel),
    {.name = "random",
     .result = TYPE_DOUBLE,
     .never_fails = true,
     .volatility = VOLATILITY_VOLATILE,
     .kernel = random_kernel},
};

const FunctionTable session_functions = FUNCTION_TABLE(functions);
