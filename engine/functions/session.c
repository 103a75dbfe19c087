/* session.c: facts about the session, and random values. */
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

/* The search path is one schema, and pg_catalog comes before it without being named. */
static MUST_USE bool list_schemas(const Call *call, bool includes_implicit, StringView *result,
                                  Error *error) {
    const char *names[] = {includes_implicit ? "pg_catalog" : NULL, call->environment->schema};
    Value schemas[COUNT_OF(names)];
    size_t count = 0;
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        if (names[at] != NULL && (count == 0 || strcmp(names[at], names[0]) != 0)) {
            schemas[count++] = value_string(string_view(names[at], strlen(names[at])));
        }
    }
    ArrayShape shape = array_shape_list(count);
    return kernel_make_array(call, TYPE_NAME, &shape, schemas, result, error);
}
DEFINE_UNARY_KERNEL(schemas_kernel, list_schemas, bool, StringView)

/* So many bytes for each live row. */
static MUST_USE void *draw_random(const Call *call, size_t size, Error *error) {
    unsigned char *bytes = arena_alloc_raw(call->scratch, call->live.count * size);
    if (RAND_bytes(bytes, (int)(call->live.count * size)) != 1) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not generate random values");
    }
    return bytes;
}

/* Six of its bits say that it is of version 4, in the standard variant. */
static MUST_USE bool random_uuid_kernel(const Call *call, Vector *result, Error *error) {
    const UInt128 fixed = (UInt128)0xF << 76 | (UInt128)0x3 << 62;
    const UInt128 marks = (UInt128)0x4 << 76 | (UInt128)0x2 << 62;
    const UInt128 *bits = draw_random(call, sizeof *bits, error);
    TRY(bits);
    UInt128 *uuids = kernel_allocate_result(call, LAYOUT_INT128, result);
    FOR_EACH_LIVE_ROW(call->live, row, uuids[row] = (*bits++ & ~fixed) | marks);
    return true;
}

static MUST_USE bool random_kernel(const Call *call, Vector *result, Error *error) {
    const uint64_t *words = draw_random(call, sizeof *words, error);
    TRY(words);
    double *numbers = kernel_allocate_result(call, LAYOUT_DOUBLE, result);
    FOR_EACH_LIVE_ROW(call->live, row, numbers[row] = (double)(*words++ >> 11) * 0x1p-53);
    return true;
}

#define SESSION_FACT(function_name, type, function_kernel)                                               \
    {                                                                                                    \
        .name = (function_name), .result = (type), .never_fails = true, .volatility = VOLATILITY_STABLE, \
        .kernel = (function_kernel)                                                                      \
    }

#define RANDOM_VALUE(function_name, type, function_kernel)                                                 \
    {                                                                                                      \
        .name = (function_name), .result = (type), .never_fails = true, .volatility = VOLATILITY_VOLATILE, \
        .kernel = (function_kernel)                                                                        \
    }

static const Function functions[] = {
    SESSION_FACT("version", TYPE_TEXT, version_kernel),
    SESSION_FACT("current_database", TYPE_NAME, catalog_kernel),
    SESSION_FACT("current_schema", TYPE_NAME, schema_kernel),
    SESSION_FACT("current_user", TYPE_NAME, user_kernel),
    SESSION_FACT("session_user", TYPE_NAME, user_kernel),
    STABLE_FUNCTION("current_schemas", ARRAY_OF(TYPE_NAME), schemas_kernel, TYPE_BOOLEAN),
    RANDOM_VALUE("random", TYPE_DOUBLE, random_kernel),
    RANDOM_VALUE("gen_random_uuid", TYPE_UUID, random_uuid_kernel),
};

const FunctionTable session_functions = FUNCTION_TABLE(functions);
