/* contain.c: jsonb's tests for containment and for keys. */
#include "engine/functions/json/document.h"

static bool contains(Jsonb whole, Jsonb part, Arena *scratch);

static bool has_element_containing(const JsonbItems *array, Jsonb part, Arena *scratch) {
    for (size_t index = 0; index < array->count; index++) {
        if (contains(jsonb_item(array, index), part, scratch)) {
            return true;
        }
    }
    return false;
}

static bool contains(Jsonb whole, Jsonb part, Arena *scratch) {
    JsonKind kind = jsonb_kind(part);
    TRY(jsonb_kind(whole) == kind);
    if (!json_is_container(kind)) {
        return jsonb_scalars_equal(whole, part, scratch);
    }
    JsonbItems had = jsonb_items(whole);
    JsonbItems wanted = jsonb_items(part);
    for (size_t at = 0; kind == JSON_ARRAY && at < wanted.count; at++) {
        TRY(has_element_containing(&had, jsonb_item(&wanted, at), scratch));
    }
    for (size_t at = 0; kind == JSON_OBJECT && at < wanted.count; at += 2) {
        StringView key = jsonb_payload(jsonb_item(&wanted, at));
        size_t index;
        TRY(jsonb_find_key(&had, &key, &index) &&
            contains(jsonb_item(&had, index), jsonb_item(&wanted, at + 1), scratch));
    }
    return true;
}

static bool document_contains(const Call *call, StringView left, StringView right, bool *result,
                              Error *error) {
    Jsonb whole = jsonb_of(&left);
    Jsonb part = jsonb_of(&right);
    /* At the top level only, an array also contains each of its scalars. */
    if (jsonb_kind(whole) == JSON_ARRAY && !json_is_container(jsonb_kind(part))) {
        JsonbItems elements = jsonb_items(whole);
        *result = has_element_containing(&elements, part, call->scratch);
    } else {
        *result = contains(whole, part, call->scratch);
    }
    return true;
}
DEFINE_BINARY_KERNEL(contains_kernel, document_contains, StringView, StringView, bool)

static bool document_is_contained(const Call *call, StringView part, StringView whole, bool *result,
                                  Error *error) {
    return document_contains(call, whole, part, result, error);
}
DEFINE_BINARY_KERNEL(is_contained_kernel, document_is_contained, StringView, StringView, bool)

/* Whether the text is a key of the object, an element of the array, or the scalar itself. */
static bool has_key(Jsonb document, const StringView *key) {
    if (!json_is_container(jsonb_kind(document))) {
        return jsonb_is_string(document, key);
    }
    JsonbItems items = jsonb_items(document);
    size_t index = 0;
    if (jsonb_kind(document) == JSON_OBJECT) {
        return jsonb_find_key(&items, key, &index);
    }
    while (index < items.count && !jsonb_is_string(jsonb_item(&items, index), key)) {
        index++;
    }
    return index < items.count;
}

static bool exists(const Call *call, StringView document, StringView key, bool *result, Error *error) {
    *result = has_key(jsonb_of(&document), &key);
    return true;
}
DEFINE_BINARY_KERNEL(exists_kernel, exists, StringView, StringView, bool)

/* Whether has_key gives `answer` for any of the keys. Nulls among them do not count. */
static bool any_key_answers(Jsonb document, const StringView *array, bool answer) {
    ArrayView keys = array_view(array);
    for (size_t index = 0; index < keys.count; index++) {
        Value key = array_element(&keys, index);
        if (!key.is_null && has_key(document, &key.string) == answer) {
            return true;
        }
    }
    return false;
}

static bool exists_any(const Call *call, StringView document, StringView keys, bool *result, Error *error) {
    *result = any_key_answers(jsonb_of(&document), &keys, true);
    return true;
}
DEFINE_BINARY_KERNEL(exists_any_kernel, exists_any, StringView, StringView, bool)

static bool exists_all(const Call *call, StringView document, StringView keys, bool *result, Error *error) {
    *result = !any_key_answers(jsonb_of(&document), &keys, false);
    return true;
}
DEFINE_BINARY_KERNEL(exists_all_kernel, exists_all, StringView, StringView, bool)

/* The operators with a question mark also go by name, for drivers that take one as a parameter. */
static const Function functions[] = {
    INFALLIBLE_FUNCTION("@>", TYPE_BOOLEAN, contains_kernel, TYPE_JSONB, TYPE_JSONB),
    INFALLIBLE_FUNCTION("<@", TYPE_BOOLEAN, is_contained_kernel, TYPE_JSONB, TYPE_JSONB),
    INFALLIBLE_FUNCTION("?", TYPE_BOOLEAN, exists_kernel, TYPE_JSONB, TYPE_TEXT),
    INFALLIBLE_FUNCTION("?|", TYPE_BOOLEAN, exists_any_kernel, TYPE_JSONB, ARRAY_OF(TYPE_TEXT)),
    INFALLIBLE_FUNCTION("?&", TYPE_BOOLEAN, exists_all_kernel, TYPE_JSONB, ARRAY_OF(TYPE_TEXT)),
    INFALLIBLE_FUNCTION("jsonb_exists", TYPE_BOOLEAN, exists_kernel, TYPE_JSONB, TYPE_TEXT),
    INFALLIBLE_FUNCTION("jsonb_exists_any", TYPE_BOOLEAN, exists_any_kernel, TYPE_JSONB, ARRAY_OF(TYPE_TEXT)),
    INFALLIBLE_FUNCTION("jsonb_exists_all", TYPE_BOOLEAN, exists_all_kernel, TYPE_JSONB, ARRAY_OF(TYPE_TEXT)),
};

const FunctionTable json_contain_functions = FUNCTION_TABLE(functions);
