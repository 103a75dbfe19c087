/* access.c: the functions that take one part of a document, or say something about it. */
#include "engine/functions/json/document.h"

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
    int32_t index = (int32_t)vector_integer(&call->arguments[1], row);
    if (root.node == NULL && !json_is_container(jsonb_kind(root.binary))) {
        /* PostgreSQL keeps a jsonb scalar as an array of one, and it shows here. */
        *found = root;
        return index == 0 || index == -1;
    }
    return json_item_element(root, index, found);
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

static MUST_USE bool member_kernel(const Call *call, Vector *result, Error *error) {
    return extract(call, find_member, result, error);
}

static MUST_USE bool element_kernel(const Call *call, Vector *result, Error *error) {
    return extract(call, find_element, result, error);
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
