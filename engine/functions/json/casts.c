/* casts.c: casts to, between and from the JSON types. Those from text could go the way that every type's do,
 * but these keep one parser for all rows. */
#include "base/json_memory.h"
#include "engine/functions/json/document.h"
#include "engine/vector/text_room.h"

static MUST_USE bool text_to_json(const Call *call, StringView text, StringView *result, Error *error) {
    *result = text;
    return json_parse_within(call->scratch, json_tools(call)->parser, string_data(&text), text.length,
                             JSON_ANY_ESCAPES, error) != NULL;
}
DEFINE_UNARY_KERNEL(text_to_json_kernel, text_to_json, StringView, StringView)

static MUST_USE bool text_to_jsonb(const Call *call, StringView text, StringView *result, Error *error) {
    return jsonb_result_from_text(call, string_data(&text), text.length, result, error);
}
DEFINE_UNARY_KERNEL(text_to_jsonb_kernel, text_to_jsonb, StringView, StringView)

static MUST_USE bool jsonb_to_json(const Call *call, StringView value, StringView *result, Error *error) {
    Buffer *text = json_output(call);
    TRY(jsonb_check_text_room(jsonb_of(&value), false, call->scratch, error));
    jsonb_write(jsonb_of(&value), text);
    return json_text_result(call, text, result, error);
}
DEFINE_UNARY_KERNEL(jsonb_to_json_kernel, jsonb_to_json, StringView, StringView)

static MUST_USE bool require_kind(const Call *call, Jsonb value, JsonKind wanted, Error *error) {
    static const char *const names[] = {
        [JSON_NULL] = "null",       [JSON_STRING] = "string", [JSON_NUMBER] = "numeric",
        [JSON_BOOLEAN] = "boolean", [JSON_ARRAY] = "array",   [JSON_OBJECT] = "object",
    };
    if (jsonb_kind(value) != wanted) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot cast jsonb %s to type %s",
             names[jsonb_kind(value)], type_info(call->result_type.id)->sql_name);
    }
    return true;
}

static MUST_USE bool jsonb_to_boolean(const Call *call, StringView value, bool *result, Error *error) {
    TRY(require_kind(call, jsonb_of(&value), JSON_BOOLEAN, error));
    *result = jsonb_is_true(jsonb_of(&value));
    return true;
}
DEFINE_UNARY_KERNEL(jsonb_to_boolean_kernel, jsonb_to_boolean, StringView, bool)

/* Takes the numerics out, and leaves the rest to the cast from numeric. */
static MUST_USE bool jsonb_to_number_kernel(const Call *call, Vector *result, Error *error) {
    Vector numbers =
        vector_allocate(type_plain(TYPE_NUMERIC), LAYOUT_STRING, call->live.extent, call->scratch);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        Jsonb value = jsonb_of(vector_string(&call->arguments[0], row));
        TRY(require_kind(call, value, JSON_NUMBER, error));
        ((StringView *)numbers.data)[row] = jsonb_payload(value);
    }
    numbers = vector_narrow(&numbers, call->live, call->scratch);
    Call cast = *call;
    cast.function = cast_find(TYPE_NUMERIC, call->result_type.id, CAST_EXPLICIT);
    cast.arguments = &numbers;
    return cast.function->kernel(&cast, result, error);
}

/* clang-format off */
#define CASTS_FROM_STRING(type)                                          \
    CAST(type, TYPE_JSON, CAST_EXPLICIT, .kernel = text_to_json_kernel), \
    CAST(type, TYPE_JSONB, CAST_EXPLICIT, .kernel = text_to_jsonb_kernel)
/* clang-format on */

CastTable json_casts = {
    CASTS_FROM_STRING(TYPE_TEXT),
    CASTS_FROM_STRING(TYPE_VARCHAR),
    CAST(TYPE_JSON, TYPE_TEXT, CAST_ASSIGNMENT, .kernel = identity_kernel, .never_fails = true),
    CAST(TYPE_JSON, TYPE_JSONB, CAST_ASSIGNMENT, .kernel = text_to_jsonb_kernel),
    CAST(TYPE_JSONB, TYPE_JSON, CAST_ASSIGNMENT, .kernel = jsonb_to_json_kernel, .never_fails = true),
    CAST(TYPE_JSONB, TYPE_BOOLEAN, CAST_EXPLICIT, .kernel = jsonb_to_boolean_kernel),
    CAST(TYPE_JSONB, TYPE_SMALLINT, CAST_EXPLICIT, .kernel = jsonb_to_number_kernel),
    CAST(TYPE_JSONB, TYPE_INTEGER, CAST_EXPLICIT, .kernel = jsonb_to_number_kernel),
    CAST(TYPE_JSONB, TYPE_BIGINT, CAST_EXPLICIT, .kernel = jsonb_to_number_kernel),
    CAST(TYPE_JSONB, TYPE_REAL, CAST_EXPLICIT, .kernel = jsonb_to_number_kernel),
    CAST(TYPE_JSONB, TYPE_DOUBLE, CAST_EXPLICIT, .kernel = jsonb_to_number_kernel),
    CAST(TYPE_JSONB, TYPE_NUMERIC, CAST_EXPLICIT, .kernel = jsonb_to_number_kernel),
};
