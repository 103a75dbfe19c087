/* session.c: facts about the session. */
#include "base/words.h"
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

/* The temporary schema and pg_catalog are searched first, unless the path gives them another place. */
static MUST_USE bool list_schemas(const Call *call, bool includes_implicit, StringView *result,
                                  Error *error) {
    StringList path = call->environment->search_path;
    const char *implicit[] = {call->environment->temporary_schema, "pg_catalog"};
    Value *schemas = NEW_ARRAY(call->scratch, Value, COUNT_OF(implicit) + path.count);
    size_t count = 0;
    for (size_t at = 0; includes_implicit && at < COUNT_OF(implicit); at++) {
        if (implicit[at] != NULL && !words_list_has(path, implicit[at])) {
            schemas[count++] = value_string(string_view(implicit[at], strlen(implicit[at])));
        }
    }
    FOR_EACH (name, path) {
        schemas[count++] = value_string(string_view(name, strlen(name)));
    }
    ArrayShape shape = array_shape_list(count);
    return kernel_make_array(call, TYPE_NAME, &shape, schemas, result, error);
}
DEFINE_UNARY_KERNEL(schemas_kernel, list_schemas, bool, StringView)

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
    STABLE_FUNCTION("current_schemas", ARRAY_OF(TYPE_NAME), schemas_kernel, TYPE_BOOLEAN),
};

const FunctionTable session_functions = FUNCTION_TABLE(functions);
