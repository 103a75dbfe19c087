/* edit.c: the functions that make a document from another. Parts that stay are copied as they are. */
#include "engine/functions/json/document.h"

static MUST_USE bool concatenate(const Call *call, StringView left, StringView right, StringView *result,
                                 Error *error) {
    const Jsonb sides[] = {jsonb_of(&left), jsonb_of(&right)};
    bool merges = jsonb_kind(sides[0]) == JSON_OBJECT && jsonb_kind(sides[1]) == JSON_OBJECT;
    JsonKind kind = merges ? JSON_OBJECT : JSON_ARRAY;
    JsonbBuilder *builder = jsonb_output(call);
    JsonbMark mark = jsonb_open(builder, kind);
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        if (jsonb_kind(sides[side]) == kind) {
            JsonbItems items = jsonb_items(sides[side]);
            jsonb_add_items(builder, &items, 0, items.count);
        } else {
            jsonb_add(builder, sides[side]);
        }
    }
    jsonb_close(builder, mark);
    return jsonb_result(call, result, error);
}
DEFINE_BINARY_KERNEL(concatenate_kernel, concatenate, StringView, StringView, StringView)

static MUST_USE bool require_container(Jsonb document, const char *action, Error *error) {
    if (!json_is_container(jsonb_kind(document))) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot %s scalar", action);
    }
    return true;
}

static MUST_USE bool read_list(const Call *call, const StringView *array, const Value **items, size_t *count,
                               Error *error) {
    if (array_view(array).shape.dimension_count > 1) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    *items = json_path_of(call, array, count);
    return true;
}

/* Deleting from the top level. */

static bool is_among(Jsonb item, const Value *names, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (!names[at].is_null && jsonb_is_string(item, &names[at].string)) {
            return true;
        }
    }
    return false;
}

static MUST_USE bool delete_named(const Call *call, Jsonb document, const Value *names, size_t count,
                                  StringView *result, Error *error) {
    TRY(require_container(document, "delete from", error));
    JsonbItems items = jsonb_items(document);
    size_t stride = jsonb_kind(document) == JSON_OBJECT ? 2 : 1;
    JsonbBuilder *builder = jsonb_output(call);
    JsonbMark mark = jsonb_open(builder, jsonb_kind(document));
    for (size_t index = 0; index < items.count; index += stride) {
        if (!is_among(jsonb_item(&items, index), names, count)) {
            jsonb_add_items(builder, &items, index, index + stride);
        }
    }
    jsonb_close(builder, mark);
    return jsonb_result(call, result, error);
}

static MUST_USE bool delete_key(const Call *call, StringView document, StringView key, StringView *result,
                                Error *error) {
    return delete_named(call, jsonb_of(&document), &(Value){.string = key}, 1, result, error);
}
DEFINE_BINARY_KERNEL(delete_key_kernel, delete_key, StringView, StringView, StringView)

static MUST_USE bool delete_keys(const Call *call, StringView document, StringView keys, StringView *result,
                                 Error *error) {
    const Value *names;
    size_t count;
    return read_list(call, &keys, &names, &count, error) &&
           delete_named(call, jsonb_of(&document), names, count, result, error);
}
DEFINE_BINARY_KERNEL(delete_keys_kernel, delete_keys, StringView, StringView, StringView)

static MUST_USE bool delete_element(const Call *call, StringView document, int64_t index, StringView *result,
                                    Error *error) {
    Jsonb array = jsonb_of(&document);
    TRY(require_container(array, "delete from", error));
    if (jsonb_kind(array) == JSON_OBJECT) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot delete from object using integer index");
    }
    JsonbItems items = jsonb_items(array);
    index += index < 0 ? (int64_t)items.count : 0;
    if (index < 0 || index >= (int64_t)items.count) {
        *result = document;
        return true;
    }
    JsonbBuilder *builder = jsonb_output(call);
    JsonbMark mark = jsonb_open(builder, JSON_ARRAY);
    jsonb_add_items(builder, &items, 0, (size_t)index);
    jsonb_add_items(builder, &items, (size_t)index + 1, items.count);
    jsonb_close(builder, mark);
    return jsonb_result(call, result, error);
}
DEFINE_BINARY_KERNEL(delete_element_kernel, delete_element, StringView, int64_t, StringView)

/* Changes at the end of a path. If any step but the last leads nowhere, nothing changes. */

typedef enum Action {
    ACTION_DELETE,
    ACTION_REPLACE,
    ACTION_SET, /* this and those after it add the value where there is none */
    ACTION_INSERT_BEFORE,
    ACTION_INSERT_AFTER,
} Action;

typedef struct Edit {
    Action action;
    Jsonb value;
    const Value *path;
    size_t step_count;
    JsonbBuilder *builder;
} Edit;

/* Where a step leads in a container: the index of an item, or else that at which one would be added. */
typedef struct Place {
    size_t index;
    bool exists;
} Place;

static MUST_USE bool locate(const Edit *edit, size_t step, JsonKind kind, const JsonbItems *items,
                            Place *place, Error *error) {
    const StringView *name = &edit->path[step].string;
    if (kind == JSON_OBJECT) {
        place->exists = jsonb_find_key(items, name, &place->index);
        return true;
    }
    int32_t written;
    if (!json_path_index(name, &written)) {
        FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION,
             "path element at position %zu is not an integer: \"%.*s\"", step + 1, (int)name->length,
             string_data(name));
    }
    int64_t index = written < 0 ? (int64_t)items->count + written : written;
    place->exists = index >= 0 && index < (int64_t)items->count;
    place->index = index < 0 ? 0 : LESSER((size_t)index, items->count);
    return true;
}

/* Adds a container's items, with the change that the last step makes among them. */
static MUST_USE bool change_items(const Edit *edit, JsonKind kind, const JsonbItems *items, Place place,
                                  Error *error) {
    bool inserts = edit->action >= ACTION_INSERT_BEFORE;
    if (place.exists && inserts && kind == JSON_OBJECT) {
        error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot replace existing key");
        error_set_hint(error, "Try using the function jsonb_set to replace key value.");
        return false;
    }
    size_t before = place.index + (place.exists && edit->action == ACTION_INSERT_AFTER);
    size_t after = before + (place.exists && !inserts);
    jsonb_add_items(edit->builder, items, 0, before - (place.exists && kind == JSON_OBJECT));
    if (edit->action >= (place.exists ? ACTION_REPLACE : ACTION_SET)) {
        if (kind == JSON_OBJECT) {
            jsonb_add_string(edit->builder, &edit->path[edit->step_count - 1].string);
        }
        jsonb_add(edit->builder, edit->value);
    }
    jsonb_add_items(edit->builder, items, after, items->count);
    return true;
}

static MUST_USE bool add_edited(const Edit *edit, size_t step, Jsonb value, Error *error) {
    if (edit->path[step].is_null) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "path element at position %zu is null", step + 1);
    }
    JsonKind kind = jsonb_kind(value);
    if (!json_is_container(kind)) {
        jsonb_add(edit->builder, value);
        return true;
    }
    JsonbItems items = jsonb_items(value);
    Place place;
    TRY(locate(edit, step, kind, &items, &place, error));
    JsonbMark mark = jsonb_open(edit->builder, kind);
    if (step + 1 == edit->step_count) {
        TRY(change_items(edit, kind, &items, place, error));
    } else {
        jsonb_add_items(edit->builder, &items, 0, place.index);
        TRY(!place.exists || add_edited(edit, step + 1, jsonb_item(&items, place.index), error));
        jsonb_add_items(edit->builder, &items, place.index + place.exists, items.count);
    }
    jsonb_close(edit->builder, mark);
    return true;
}

/* The arguments start with the document and the path. */
static MUST_USE bool edit_at_path(const Call *call, const Value *arguments, Action action, Jsonb value,
                                  Value *result, Error *error) {
    Edit edit = {.action = action, .value = value, .builder = jsonb_output(call)};
    Jsonb document = jsonb_of(&arguments[0].string);
    TRY(read_list(call, &arguments[1].string, &edit.path, &edit.step_count, error));
    TRY(require_container(document, action == ACTION_DELETE ? "delete path in" : "set path in", error));
    *result = arguments[0];
    if (edit.step_count == 0 || (action < ACTION_SET && jsonb_items(document).count == 0)) {
        return true;
    }
    return add_edited(&edit, 0, document, error) && jsonb_result(call, &result->string, error);
}

static MUST_USE bool delete_path(const Call *call, const Value *arguments, Value *result, Error *error) {
    return edit_at_path(call, arguments, ACTION_DELETE, (Jsonb){0}, result, error);
}
DEFINE_VALUE_KERNEL(delete_path_kernel, delete_path)

static MUST_USE bool set_path(const Call *call, const Value *arguments, Value *result, Error *error) {
    Jsonb value = arguments[2].is_null ? (Jsonb){.bytes = (char[]){JSON_NULL}, .length = 1}
                                       : jsonb_of(&arguments[2].string);
    return edit_at_path(call, arguments, arguments[3].integer ? ACTION_SET : ACTION_REPLACE, value, result,
                        error);
}
DEFINE_VALUE_KERNEL(set_kernel, set_path)

static MUST_USE bool insert_at_path(const Call *call, const Value *arguments, Value *result, Error *error) {
    Action action = arguments[3].integer ? ACTION_INSERT_AFTER : ACTION_INSERT_BEFORE;
    return edit_at_path(call, arguments, action, jsonb_of(&arguments[2].string), result, error);
}
DEFINE_VALUE_KERNEL(insert_kernel, insert_at_path)

static bool is_word(const Value *text, const char *word) {
    StringView wanted = string_view(word, strlen(word));
    return !text->is_null && string_equal(&text->string, &wanted);
}

static MUST_USE bool set_path_lax(const Call *call, const Value *arguments, Value *result, Error *error) {
    const Value *treatment = &arguments[4];
    if (arguments[0].is_null || arguments[1].is_null || arguments[3].is_null) {
        *result = value_null();
        return true;
    }
    if ((!arguments[2].is_null && !treatment->is_null) || is_word(treatment, "use_json_null")) {
        return set_path(call, arguments, result, error);
    }
    if (is_word(treatment, "delete_key")) {
        return delete_path(call, arguments, result, error);
    }
    if (is_word(treatment, "return_target")) {
        *result = arguments[0];
        return true;
    }
    if (is_word(treatment, "raise_exception")) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "JSON value must not be null");
    }
    FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
         "null_value_treatment must be \"delete_key\", \"return_target\", \"use_json_null\", or "
         "\"raise_exception\"");
}
DEFINE_VALUE_KERNEL(set_lax_kernel, set_path_lax)

/* Dropping the members whose value is null. */

static void add_stripped(JsonbBuilder *builder, Jsonb value) {
    if (!json_is_container(jsonb_kind(value))) {
        jsonb_add(builder, value);
        return;
    }
    JsonbItems items = jsonb_items(value);
    bool has_keys = jsonb_kind(value) == JSON_OBJECT;
    JsonbMark mark = jsonb_open(builder, jsonb_kind(value));
    for (size_t index = has_keys; index < items.count; index += 1 + has_keys) {
        Jsonb item = jsonb_item(&items, index);
        if (!has_keys || jsonb_kind(item) != JSON_NULL) {
            jsonb_add_items(builder, &items, index - has_keys, index);
            add_stripped(builder, item);
        }
    }
    jsonb_close(builder, mark);
}

static MUST_USE bool strip_jsonb(const Call *call, StringView document, StringView *result, Error *error) {
    add_stripped(jsonb_output(call), jsonb_of(&document));
    return jsonb_result(call, result, error);
}
DEFINE_UNARY_KERNEL(strip_jsonb_kernel, strip_jsonb, StringView, StringView)

/* With no white space, and with only the escapes that are needed. */
static void write_stripped(const Call *call, const JsonNode *node, Buffer *output) {
    if (node->has_escapes) {
        StringView string = json_item_string(call, (JsonItem){.node = node});
        json_write_string(string_data(&string), string.length, output);
        return;
    }
    if (!json_is_container(node->kind)) {
        buffer_append(output, node->text, node->length);
        return;
    }
    bool has_keys = node->kind == JSON_OBJECT;
    buffer_append_byte(output, node->text[0]);
    size_t start = output->length;
    for (const JsonNode *item = node + 1 + has_keys; item < node + node->span;
         item += item->span + has_keys) {
        if (has_keys && item->kind == JSON_NULL) {
            continue;
        }
        buffer_append(output, ",", output->length > start);
        if (has_keys) {
            write_stripped(call, item - 1, output);
            buffer_append_byte(output, ':');
        }
        write_stripped(call, item, output);
    }
    buffer_append_byte(output, node->text[node->length - 1]);
}

static MUST_USE bool strip_json(const Call *call, StringView document, StringView *result, Error *error) {
    JsonItem root;
    TRY(json_item_open(call, &document, JSON_TEXT_ESCAPES, &root, error));
    Buffer *text = json_output(call);
    write_stripped(call, root.node, text);
    return json_text_result(call, text, result, error);
}
DEFINE_UNARY_KERNEL(strip_json_kernel, strip_json, StringView, StringView)

static const FunctionParameter set_parameters[] = {
    {.name = "jsonb_in"},
    {.name = "path"},
    {.name = "replacement"},
    {.name = "create_if_missing", .default_text = "true"},
    {.name = "null_value_treatment", .default_text = "use_json_null"}, /* jsonb_set_lax only */
};

static const FunctionParameter insert_parameters[] = {
    {.name = "jsonb_in"},
    {.name = "path"},
    {.name = "replacement"},
    {.name = "insert_after", .default_text = "false"},
};

static const Function functions[] = {
    INFALLIBLE_FUNCTION("||", TYPE_JSONB, concatenate_kernel, TYPE_JSONB, TYPE_JSONB),
    FUNCTION("-", TYPE_JSONB, delete_key_kernel, TYPE_JSONB, TYPE_TEXT),
    FUNCTION("-", TYPE_JSONB, delete_keys_kernel, TYPE_JSONB, ARRAY_OF(TYPE_TEXT)),
    FUNCTION("-", TYPE_JSONB, delete_element_kernel, TYPE_JSONB, TYPE_INTEGER),
    FUNCTION("#-", TYPE_JSONB, delete_path_kernel, TYPE_JSONB, ARRAY_OF(TYPE_TEXT)),
    FUNCTION("json_strip_nulls", TYPE_JSON, strip_json_kernel, TYPE_JSON),
    INFALLIBLE_FUNCTION("jsonb_strip_nulls", TYPE_JSONB, strip_jsonb_kernel, TYPE_JSONB),
    {.name = "jsonb_set",
     .arguments = {TYPE_JSONB, ARRAY_OF(TYPE_TEXT), TYPE_JSONB, TYPE_BOOLEAN},
     .result = TYPE_JSONB,
     .parameters = set_parameters,
     .kernel = set_kernel},
    {.name = "jsonb_set_lax",
     .arguments = {TYPE_JSONB, ARRAY_OF(TYPE_TEXT), TYPE_JSONB, TYPE_BOOLEAN, TYPE_TEXT},
     .result = TYPE_JSONB,
     .accepts_nulls = true,
     .parameters = set_parameters,
     .kernel = set_lax_kernel},
    {.name = "jsonb_insert",
     .arguments = {TYPE_JSONB, ARRAY_OF(TYPE_TEXT), TYPE_JSONB, TYPE_BOOLEAN},
     .result = TYPE_JSONB,
     .parameters = insert_parameters,
     .kernel = insert_kernel},
};

const FunctionTable json_edit_functions = FUNCTION_TABLE(functions);
