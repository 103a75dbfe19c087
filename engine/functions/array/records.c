/* records.c: making a record, and looking into one. */
#include "engine/functions/array/forms.h"
#include "engine/functions/kernel.h"

static MUST_USE bool construct(const Call *call, const Value *arguments, Value *result, Error *error) {
    return kernel_make_record(call, call->result_type.shape, arguments, &result->string, error);
}
DEFINE_VALUE_KERNEL(constructor_kernel, construct)

const Function record_constructor_function = {.name = "ROW",
                                              .arguments = {TYPE_ANY},
                                              .result = TYPE_RECORD,
                                              .is_variadic = true,
                                              .accepts_nulls = true,
                                              .never_fails = true,
                                              .kernel = constructor_kernel};

/* Records of different shapes can meet in one column, as in a UNION, so each is checked. */
static MUST_USE bool select_field(const Call *call, const Value *arguments, Value *result, Error *error) {
    size_t index = (size_t)arguments[1].integer;
    if (index >= record_field_count(&arguments[0].string)) {
        FAIL(error, SQLSTATE_DATATYPE_MISMATCH, "attribute number %zu exceeds number of columns %zu",
             index + 1, record_field_count(&arguments[0].string));
    }
    RecordEntry entry = record_entry(&arguments[0].string, index);
    TypeId expected = call->result_type.id;
    if (entry.type != expected && !(entry.type == TYPE_UNKNOWN && expected == TYPE_TEXT)) {
        FAIL(error, SQLSTATE_DATATYPE_MISMATCH, "attribute %zu has wrong type", index + 1);
    }
    *result = entry.value;
    return true;
}

static MUST_USE bool field_kernel(const Call *call, Vector *result, Error *error) {
    TRY(kernel_map_values(call, select_field, result, error));
    *result = vector_narrow(result, call->live, call->scratch);
    return true;
}

const Function record_field_function = FUNCTION("FIELD", TYPE_ANY, field_kernel, TYPE_RECORD, TYPE_INTEGER);

static bool test_fields(const Call *call, const Value *arguments, Value *result, Error *error) {
    bool wants_null = call->function == &record_is_null_function;
    bool holds = !arguments[0].is_null || wants_null;
    size_t count = arguments[0].is_null ? 0 : record_field_count(&arguments[0].string);
    for (size_t index = 0; index < count && holds; index++) {
        holds = record_entry(&arguments[0].string, index).value.is_null == wants_null;
    }
    *result = value_integer(holds);
    return true;
}
DEFINE_VALUE_KERNEL(null_test_kernel, test_fields)

#define NULL_TEST(function_name)                                                                            \
    {                                                                                                       \
        .name = (function_name), .arguments = {TYPE_RECORD}, .result = TYPE_BOOLEAN, .accepts_nulls = true, \
        .never_fails = true, .kernel = null_test_kernel                                                     \
    }

const Function record_is_null_function = NULL_TEST("ROW IS NULL");
const Function record_is_not_null_function = NULL_TEST("ROW IS NOT NULL");
