/* access.c: the functions that take one part of a document, or say something about it. */
#include "engine/functions/json/document.h"
#include "engine/vector/text_room.h"

/* Looks for the part that the arguments after the first lead to, in one row. */
typedef bool Finder(const Call *call, size_t row, JsonItem root, JsonItem *found);

static ALWAYS_INLINE MUST_USE bool extract(const Call *call, Finder *find, Vector *result, Error *error) {
    StringView *parts = kernel_allocate_result(call, LAYOUT_STRING, result);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        JsonItem root;
        JsonItem found;
        Value part = value_null();
        TRY(json_item_open(call, vector_string(&call->arguments[0], row), JSON_TEXT_ESCAPES, &root, error));
        TRY(!find(call, row, root, &found) ||
            json_item_value(call, found, call->result_type.id, &part, error));
        if (part.is_null) {
            vector_set_null(result, row, call->scratch);
        } else {
            parts[row] = part.string;
        }
    }
    return true;
}

static bool find_member(const Call *call, size_t row, JsonItem root, JsonItem *found) {
    return json_item_member(call, root, vector_string(&call->arguments[1], row), found);
}

static bool find_element(const Call *call, size_t row, JsonItem root, JsonItem *found) {
    return json_item_element(root, (int32_t)vector_integer(&call->arguments[1], row), found);
}

/* For an empty path, PostgreSQL gives a json scalar with the white space before it, unless it unquotes it. */
static bool keeps_leading_space(const Call *call, JsonKind kind) {
    return !json_is_container(kind) && (kind != JSON_STRING || call->result_type.id == TYPE_JSON);
}

static bool find_path(const Call *call, size_t row, JsonItem root, JsonItem *found) {
    size_t count;
    const Value *path = json_path_of(call, vector_string(&call->arguments[1], row), &count);
    if (count == 0 && root.node != NULL && keeps_leading_space(call, root.node->kind)) {
        const char *start = string_data(vector_string(&call->arguments[0], row));
        JsonNode *whole = arena_copy(call->scratch, root.node, sizeof *whole);
        whole->length += (uint32_t)(whole->text - start);
        whole->text = start;
        root.node = whole;
    }
    return json_item_follow(call, root, path, count, found);
}

static bool find_steps(const Call *call, size_t row, JsonItem root, JsonItem *found) {
    size_t count = call->argument_count - 1;
    Value *path = (Value *)buffer_reserve(&json_tools(call)->path, count * sizeof(Value));
    for (size_t step = 0; step < count; step++) {
        path[step] = value_string(*vector_string(&call->arguments[1 + step], row));
    }
    return json_item_follow(call, root, path, count, found);
}

/* One step into jsonb is how nested data in files is read, so it has a loop that keeps to registers. A part
 * that is not there has no bytes. */
typedef Jsonb BinaryFinder(Jsonb root, const Vector *steps, size_t row);

static ALWAYS_INLINE Jsonb find_binary_member(Jsonb root, const Vector *keys, size_t row) {
    if (jsonb_kind(root) != JSON_OBJECT) {
        return (Jsonb){0};
    }
    JsonbItems items = jsonb_items(root);
    size_t index = 0;
    return jsonb_find_key(&items, vector_string(keys, row), &index) ? jsonb_item(&items, index) : (Jsonb){0};
}

static ALWAYS_INLINE Jsonb find_binary_element(Jsonb root, const Vector *indexes, size_t row) {
    int64_t index = (int64_t)vector_integer(indexes, row);
    if (jsonb_kind(root) != JSON_ARRAY) {
        /* PostgreSQL keeps a jsonb scalar as an array of one, and it shows here. */
        return jsonb_kind(root) != JSON_OBJECT && (index == 0 || index == -1) ? root : (Jsonb){0};
    }
    JsonbItems items = jsonb_items(root);
    size_t at = (size_t)index + (index < 0 ? items.count : 0);
    return at < items.count ? jsonb_item(&items, at) : (Jsonb){0};
}

static ALWAYS_INLINE MUST_USE bool extract_binary(const Call *call, BinaryFinder *find, Vector *result,
                                                  Error *error) {
    StringView *parts = kernel_allocate_result(call, LAYOUT_STRING, result);
    bool wants_text = call->result_type.id == TYPE_TEXT;
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        Jsonb found = find(jsonb_of(vector_string(&call->arguments[0], row)), &call->arguments[1], row);
        if (found.bytes == NULL || (wants_text && jsonb_kind(found) == JSON_NULL)) {
            vector_set_null(result, row, call->scratch);
        } else if (!wants_text || jsonb_kind(found) == JSON_STRING) {
            parts[row] = jsonb_view(found.bytes + wants_text, found.length - wants_text);
        } else {
            Value text;
            TRY(json_item_text(call, (JsonItem){.binary = found}, &text, error));
            parts[row] = text.string;
        }
    }
    return true;
}

static MUST_USE bool member_kernel(const Call *call, Vector *result, Error *error) {
    return json_call_is_binary(call) ? extract_binary(call, find_binary_member, result, error)
                                     : extract(call, find_member, result, error);
}

static MUST_USE bool element_kernel(const Call *call, Vector *result, Error *error) {
    return json_call_is_binary(call) ? extract_binary(call, find_binary_element, result, error)
                                     : extract(call, find_element, result, error);
}

static MUST_USE bool path_kernel(const Call *call, Vector *result, Error *error) {
    return extract(call, find_path, result, error);
}

static MUST_USE bool steps_kernel(const Call *call, Vector *result, Error *error) {
    return extract(call, find_steps, result, error);
}

static bool type_of(const Call *call, StringView document, StringView *result, Error *error) {
    static const char *const names[] = {
        [JSON_NULL] = "null",       [JSON_STRING] = "string", [JSON_NUMBER] = "number",
        [JSON_BOOLEAN] = "boolean", [JSON_ARRAY] = "array",   [JSON_OBJECT] = "object",
    };
    const char *name = names[json_document_kind(call, &document)];
    *result = string_view(name, strlen(name));
    return true;
}
DEFINE_UNARY_KERNEL(type_of_kernel, type_of, StringView, StringView)

static MUST_USE bool length_of(const Call *call, StringView document, int32_t *result, Error *error) {
    JsonItem root;
    TRY(json_item_open(call, &document, JSON_ANY_ESCAPES, &root, error));
    if (json_item_kind(root) != JSON_ARRAY) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot get array length of a %s",
             json_item_kind(root) == JSON_OBJECT ? "non-array" : "scalar");
    }
    *result = (int32_t)json_cursor(root).count;
    return true;
}
DEFINE_UNARY_KERNEL(length_kernel, length_of, StringView, int32_t)

static MUST_USE bool pretty(const Call *call, StringView document, StringView *result, Error *error) {
    Buffer *text = json_output(call);
    TRY(jsonb_check_text_room(jsonb_of(&document), true, call->scratch, error));
    jsonb_write_pretty(jsonb_of(&document), text);
    return json_text_result(call, text, result, error);
}
DEFINE_UNARY_KERNEL(pretty_kernel, pretty, StringView, StringView)

/* Only json can fail, on an escape that is not text. */
#define EXTRACTOR(function_name, result_type, function_kernel, type, step, variadic)                \
    {                                                                                               \
        .name = (function_name), .arguments = {type, step}, .result = (result_type),                \
        .is_variadic = (variadic), .never_fails = (type) == TYPE_JSONB, .kernel = (function_kernel) \
    }

/* clang-format off */
#define ACCESSORS(prefix, type)                                                          \
    EXTRACTOR("->", type, member_kernel, type, TYPE_TEXT, false),                        \
    EXTRACTOR("->>", TYPE_TEXT, member_kernel, type, TYPE_TEXT, false),                  \
    EXTRACTOR("->", type, element_kernel, type, TYPE_INTEGER, false),                    \
    EXTRACTOR("->>", TYPE_TEXT, element_kernel, type, TYPE_INTEGER, false),              \
    EXTRACTOR("#>", type, path_kernel, type, ARRAY_OF(TYPE_TEXT), false),                \
    EXTRACTOR("#>>", TYPE_TEXT, path_kernel, type, ARRAY_OF(TYPE_TEXT), false),          \
    EXTRACTOR(prefix "_extract_path", type, steps_kernel, type, TYPE_TEXT, true),        \
    EXTRACTOR(prefix "_extract_path_text", TYPE_TEXT, steps_kernel, type, TYPE_TEXT, true), \
    INFALLIBLE_FUNCTION(prefix "_typeof", TYPE_TEXT, type_of_kernel, type),              \
    FUNCTION(prefix "_array_length", TYPE_INTEGER, length_kernel, type)
/* clang-format on */

static const Function functions[] = {
    ACCESSORS("json", TYPE_JSON),
    ACCESSORS("jsonb", TYPE_JSONB),
    INFALLIBLE_FUNCTION("jsonb_pretty", TYPE_TEXT, pretty_kernel, TYPE_JSONB),
};

const FunctionTable json_access_functions = FUNCTION_TABLE(functions);
