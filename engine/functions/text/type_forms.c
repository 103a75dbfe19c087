#include "engine/functions/text/type_forms.h"

#include "engine/functions/kernel.h"

static bool send_kernel(const Call *call, Vector *result, Error *error) {
    StringView *strings = kernel_allocate_result(call, LAYOUT_STRING, result);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        Buffer *bytes = kernel_buffer(call);
        vector_write_binary(&call->arguments[0], row, call->environment, bytes);
        TRY(kernel_copy_string(call, bytes->data, bytes->length, &strings[row], error));
    }
    return true;
}

static bool output_kernel(const Call *call, Vector *result, Error *error) {
    return cast_to_string_kernel(call, result, error);
}

/* A third argument is a modifier in its stored form, which nothing but make_modifier may make. */
static bool input_kernel(const Call *call, Vector *result, Error *error) {
    if (call->argument_count == 3) {
        const Operand modifiers = kernel_operand(call, 2, LAYOUT_INT32);
        for (size_t at = 0; at < call->live.count; at++) {
            if (OPERAND_AT(int32_t, modifiers, selection_row(call->live, at)) >= 0) {
                FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s with a type modifier is not supported",
                     call->function->name);
            }
        }
    }
    return cast_from_string_kernel(call, result, error);
}

bool function_is_type_form(const Function *function) {
    return function->kernel == input_kernel || function->kernel == output_kernel ||
           function->kernel == send_kernel;
}

/* TEXT_FORM is STABLE_FUNCTION if the text depends on a setting or on the catalogs, and else FUNCTION. */
#define WRITERS(prefix, type, TEXT_FORM)                     \
    TEXT_FORM(prefix "out", TYPE_TEXT, output_kernel, type), \
        FUNCTION(prefix "send", TYPE_BYTEA, send_kernel, type)
#define FORMS(prefix, type, TEXT_FORM) \
    TEXT_FORM(prefix "in", type, input_kernel, TYPE_TEXT), WRITERS(prefix, type, TEXT_FORM)
#define FORMS_WITH_MODIFIER(prefix, type, TEXT_FORM)                               \
    TEXT_FORM(prefix "in", type, input_kernel, TYPE_TEXT, TYPE_OID, TYPE_INTEGER), \
        WRITERS(prefix, type, TEXT_FORM)

static const Function functions[] = {
    FORMS("bool", TYPE_BOOLEAN, FUNCTION),
    FORMS("int2", TYPE_SMALLINT, FUNCTION),
    FORMS("int4", TYPE_INTEGER, FUNCTION),
    FORMS("int8", TYPE_BIGINT, FUNCTION),
    FORMS("float4", TYPE_REAL, STABLE_FUNCTION),
    FORMS("float8", TYPE_DOUBLE, STABLE_FUNCTION),
    FORMS_WITH_MODIFIER("numeric_", TYPE_NUMERIC, FUNCTION),
    FORMS("text", TYPE_TEXT, FUNCTION),
    FORMS_WITH_MODIFIER("varchar", TYPE_VARCHAR, FUNCTION),
    FORMS_WITH_MODIFIER("bpchar", TYPE_CHARACTER, FUNCTION),
    FORMS("name", TYPE_NAME, FUNCTION),
    FORMS("char", TYPE_CHAR, FUNCTION),
    FORMS("bytea", TYPE_BYTEA, STABLE_FUNCTION),
    FORMS("date_", TYPE_DATE, STABLE_FUNCTION),
    FORMS_WITH_MODIFIER("time_", TYPE_TIME, STABLE_FUNCTION),
    FORMS_WITH_MODIFIER("timetz_", TYPE_TIMETZ, STABLE_FUNCTION),
    FORMS_WITH_MODIFIER("timestamp_", TYPE_TIMESTAMP, STABLE_FUNCTION),
    FORMS_WITH_MODIFIER("timestamptz_", TYPE_TIMESTAMPTZ, STABLE_FUNCTION),
    FORMS_WITH_MODIFIER("interval_", TYPE_INTERVAL, STABLE_FUNCTION),
    FORMS("uuid_", TYPE_UUID, FUNCTION),
    FORMS("json_", TYPE_JSON, FUNCTION),
    FORMS("jsonb_", TYPE_JSONB, FUNCTION),
    FORMS("inet_", TYPE_INET, FUNCTION),
    FORMS("oid", TYPE_OID, FUNCTION),
    FORMS("xid", TYPE_XID, FUNCTION),
    FORMS("cid", TYPE_CID, FUNCTION),
    FORMS("tid", TYPE_TID, FUNCTION),
    FORMS("pg_lsn_", TYPE_LSN, FUNCTION),
    FORMS("int2vector", TYPE_INT2VECTOR, FUNCTION),
    FORMS("oidvector", TYPE_OIDVECTOR, FUNCTION),
    FORMS("regclass", TYPE_REGCLASS, STABLE_FUNCTION),
    FORMS("regtype", TYPE_REGTYPE, STABLE_FUNCTION),
    FORMS("regproc", TYPE_REGPROC, STABLE_FUNCTION),
    FORMS("regprocedure", TYPE_REGPROCEDURE, STABLE_FUNCTION),
    FORMS("regnamespace", TYPE_REGNAMESPACE, STABLE_FUNCTION),
    FORMS("regrole", TYPE_REGROLE, STABLE_FUNCTION),
    FORMS("void_", TYPE_VOID, FUNCTION),
    FUNCTION("aclitemin", TYPE_ACLITEM, input_kernel, TYPE_TEXT),
    FUNCTION("aclitemout", TYPE_TEXT, output_kernel, TYPE_ACLITEM),
    WRITERS("pg_node_tree_", TYPE_NODE_TREE, FUNCTION),
    WRITERS("array_", TYPE_ANYARRAY, STABLE_FUNCTION),
    WRITERS("record_", TYPE_RECORD, STABLE_FUNCTION),
};

const FunctionTable type_form_functions = FUNCTION_TABLE(functions);
