/* build.c: the functions that make JSON from SQL values. */
#include "engine/functions/json/document.h"
#include "engine/functions/json/encode.h"
#include "engine/vector/text_room.h"

static MUST_USE bool to_json(const Call *call, const Value *arguments, Value *result, Error *error) {
    Buffer *text = json_output(call);
    TRY(value_check_json_room(call->arguments[0].type.id, &arguments[0], call->scratch, error));
    json_encode(call->arguments[0].type.id, &arguments[0], call->environment, text);
    return json_text_result(call, text, &result->string, error);
}

static MUST_USE bool to_json_kernel(const Call *call, Vector *result, Error *error) {
    return call->arguments[0].type.id == call->result_type.id
               ? identity_kernel(call, result, error)
               : kernel_map_values(call, to_json, result, error);
}

static MUST_USE bool to_json_lines(const Call *call, const Value *arguments, Value *result, Error *error) {
    Buffer *text = json_output(call);
    TRY(value_check_json_room(call->arguments[0].type.id, &arguments[0], call->scratch, error));
    json_encode_items(call->arguments[0].type.id, &arguments[0].string, arguments[1].integer ? ",\n " : ",",
                      call->environment, text);
    return json_text_result(call, text, &result->string, error);
}
DEFINE_VALUE_KERNEL(to_json_lines_kernel, to_json_lines)

static MUST_USE bool build_array(const Call *call, const Value *arguments, Value *result, Error *error) {
    Buffer *text = json_output(call);
    buffer_append_byte(text, '[');
    for (size_t index = 0; index < call->argument_count; index++) {
        buffer_append(text, ", ", index > 0 ? 2 : 0);
        TRY(value_check_json_room(call->arguments[index].type.id, &arguments[index], call->scratch, error));
        json_encode(call->arguments[index].type.id, &arguments[index], call->environment, text);
    }
    buffer_append_byte(text, ']');
    return json_text_result(call, text, &result->string, error);
}
DEFINE_VALUE_KERNEL(build_array_kernel, build_array)

/* Appends to an object that is all of `text`. */
static MUST_USE bool append_member(const Call *call, TypeId key_type, const Value *key, TypeId type,
                                   const Value *value, Buffer *text, Error *error) {
    buffer_append(text, ", ", text->length > 1 ? 2 : 0);
    TRY(json_encode_key(key_type, key, call->environment, text, error));
    buffer_append_string(text, " : ");
    TRY(value_check_json_room(type, value, call->scratch, error));
    json_encode(type, value, call->environment, text);
    return true;
}

static MUST_USE bool build_object(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (call->argument_count % 2 != 0) {
        error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "argument list must have even number of elements");
        error_set_hint(error, "The arguments of %s() must consist of alternating keys and values.",
                       call->function->name);
        return false;
    }
    Buffer *text = json_output(call);
    buffer_append_byte(text, '{');
    for (size_t index = 0; index < call->argument_count; index += 2) {
        if (arguments[index].is_null) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "argument %zu%s", index + 1,
                 call->result_type.id == TYPE_JSON ? " cannot be null" : ": key must not be null");
        }
        TRY(append_member(call, call->arguments[index].type.id, &arguments[index],
                          call->arguments[index + 1].type.id, &arguments[index + 1], text, error));
    }
    buffer_append_byte(text, '}');
    return json_text_result(call, text, &result->string, error);
}
DEFINE_VALUE_KERNEL(build_object_kernel, build_object)

/* With a stride of 2 the arrays are one, in which each value follows its key. */
static MUST_USE bool object_of_texts(const Call *call, const ArrayView *keys, const ArrayView *values,
                                     size_t stride, StringView *result, Error *error) {
    Buffer *text = json_output(call);
    buffer_append_byte(text, '{');
    for (size_t index = 0; index < keys->count; index += stride) {
        Value key = array_element(keys, index);
        Value value = array_element(values, index + stride - 1);
        if (key.is_null) {
            FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "null value not allowed for object key");
        }
        TRY(append_member(call, TYPE_TEXT, &key, TYPE_TEXT, &value, text, error));
    }
    buffer_append_byte(text, '}');
    return json_text_result(call, text, result, error);
}

static MUST_USE bool object_of_pairs(const Call *call, StringView array, StringView *result, Error *error) {
    ArrayView pairs = array_view(&array);
    if (pairs.shape.dimension_count > 2) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    if (pairs.shape.dimension_count == 2 && pairs.shape.lengths[1] != 2) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "array must have two columns");
    }
    if (pairs.count % 2 != 0) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "array must have even number of elements");
    }
    return object_of_texts(call, &pairs, &pairs, 2, result, error);
}
DEFINE_UNARY_KERNEL(object_of_pairs_kernel, object_of_pairs, StringView, StringView)

static MUST_USE bool object_of_lists(const Call *call, StringView key_array, StringView value_array,
                                     StringView *result, Error *error) {
    ArrayView keys = array_view(&key_array);
    ArrayView values = array_view(&value_array);
    if (keys.shape.dimension_count > 1 || keys.shape.dimension_count != values.shape.dimension_count) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    if (keys.count != values.count) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "mismatched array dimensions");
    }
    return object_of_texts(call, &keys, &values, 1, result, error);
}
DEFINE_BINARY_KERNEL(object_of_lists_kernel, object_of_lists, StringView, StringView, StringView)

/* One row for no arguments, and one for any others. */
#define BUILDER(function_name, type, function_kernel)                                            \
    STABLE_FUNCTION(function_name, type, function_kernel, TYPE_NONE), {                          \
        .name = (function_name), .arguments = {TYPE_ANY}, .result = (type), .is_variadic = true, \
        .accepts_nulls = true, .volatility = VOLATILITY_STABLE, .kernel = (function_kernel)      \
    }

/* clang-format off */
#define BUILDERS(prefix, type)                                                           \
    STABLE_FUNCTION("to_" prefix, type, to_json_kernel, TYPE_ANYELEMENT),                \
    BUILDER(prefix "_build_array", type, build_array_kernel),                            \
    BUILDER(prefix "_build_object", type, build_object_kernel),                          \
    FUNCTION(prefix "_object", type, object_of_pairs_kernel, ARRAY_OF(TYPE_TEXT)),       \
    FUNCTION(prefix "_object", type, object_of_lists_kernel, ARRAY_OF(TYPE_TEXT), ARRAY_OF(TYPE_TEXT))
/* clang-format on */

static const Function functions[] = {
    BUILDERS("json", TYPE_JSON),
    BUILDERS("jsonb", TYPE_JSONB),
    STABLE_FUNCTION("array_to_json", TYPE_JSON, to_json_kernel, TYPE_ANYARRAY),
    STABLE_FUNCTION("array_to_json", TYPE_JSON, to_json_lines_kernel, TYPE_ANYARRAY, TYPE_BOOLEAN),
    STABLE_FUNCTION("row_to_json", TYPE_JSON, to_json_kernel, TYPE_RECORD),
    STABLE_FUNCTION("row_to_json", TYPE_JSON, to_json_lines_kernel, TYPE_RECORD, TYPE_BOOLEAN),
};

const FunctionTable json_build_functions = FUNCTION_TABLE(functions);
