#include "engine/functions/json/document.h"

#include "base/json_memory.h"
#include "engine/types/builtin.h"
#include "engine/types/digits.h"
#include "engine/vector/text_room.h"

static void free_tools(void *resource) {
    JsonTools *tools = resource;
    json_parser_destroy(tools->parser);
    jsonb_builder_free(&tools->builder);
    buffer_free(&tools->text);
    buffer_free(&tools->string);
    buffer_free(&tools->path);
}

JsonTools *json_tools_create(Arena *arena) {
    JsonTools *tools = NEW(arena, JsonTools);
    tools->parser = json_parser_create();
    arena_add_cleanup(arena, free_tools, tools);
    return tools;
}

JsonKind json_document_kind(const Call *call, const StringView *document) {
    if (json_call_is_binary(call)) {
        return jsonb_kind(jsonb_of(document));
    }
    const char *first = string_data(document);
    while (reader_is_space(*first)) {
        first++;
    }
    return json_kind_of(*first);
}

bool json_item_open(const Call *call, const StringView *document, JsonEscapes escapes, JsonItem *item,
                    Error *error) {
    *item = (JsonItem){.binary = jsonb_of(document)};
    if (!json_call_is_binary(call)) {
        TRY(item->node = json_parse_within(call->scratch, json_tools(call)->parser, string_data(document),
                                           document->length, escapes, error));
    }
    return true;
}

/* Finding parts. */

JsonCursor json_cursor(JsonItem container) {
    const JsonNode *node = container.node;
    if (node != NULL) {
        return (JsonCursor){.node = node + 1,
                            .count = (size_t)node->count * (node->kind == JSON_OBJECT ? 2 : 1)};
    }
    JsonbItems items = jsonb_items(container.binary);
    return (JsonCursor){.items = items, .count = items.count};
}

JsonItem json_cursor_take(JsonCursor *cursor) {
    size_t index = cursor->taken++;
    const JsonNode *node = cursor->node;
    if (node == NULL) {
        return (JsonItem){.binary = jsonb_item(&cursor->items, index)};
    }
    cursor->node += node->span;
    return (JsonItem){.node = node};
}

/* Valid until the next use of the call's `string`. */
static StringView unescaped_string(const Call *call, const JsonNode *node) {
    if (!node->has_escapes) {
        return string_view(node->text + 1, node->length - 2);
    }
    Buffer *string = &json_tools(call)->string;
    string->length = 0;
    json_unescape(node, string);
    return string_view(string->data, string->length);
}

static bool is_key(const Call *call, const JsonNode *key, const StringView *wanted) {
    if (!key->has_escapes) {
        return key->length - 2 == wanted->length &&
               memcmp(key->text + 1, string_data(wanted), wanted->length) == 0;
    }
    StringView name = unescaped_string(call, key);
    return string_equal(&name, wanted);
}

/* Follows a path that starts with a key. Of a json object's members that have it, the last in which the rest
 * of the path leads anywhere counts. */
static bool follow_member(const Call *call, const JsonNode *object, const Value *path, size_t count,
                          JsonItem *found) {
    bool is_found = false;
    for (const JsonNode *key = object + 1; key < object + object->span; key += 1 + key[1].span) {
        is_found |= is_key(call, key, &path->string) &&
                    json_item_follow(call, (JsonItem){.node = key + 1}, path + 1, count - 1, found);
    }
    return is_found;
}

bool json_item_member(const Call *call, JsonItem item, const StringView *key, JsonItem *found) {
    TRY(json_item_kind(item) == JSON_OBJECT);
    if (item.node != NULL) {
        return follow_member(call, item.node, &(Value){.string = *key}, 1, found);
    }
    JsonbItems items = jsonb_items(item.binary);
    size_t index;
    TRY(jsonb_find_key(&items, key, &index));
    *found = (JsonItem){.binary = jsonb_item(&items, index)};
    return true;
}

bool json_item_element(JsonItem item, int32_t index, JsonItem *found) {
    TRY(json_item_kind(item) == JSON_ARRAY);
    JsonCursor cursor = json_cursor(item);
    int64_t wanted = index < 0 ? (int64_t)cursor.count + index : index;
    TRY(wanted >= 0 && wanted < (int64_t)cursor.count);
    if (item.node == NULL) {
        cursor.taken = (size_t)wanted;
    }
    do {
        *found = json_cursor_take(&cursor);
    } while (cursor.taken <= (size_t)wanted);
    return true;
}

bool json_path_index(const StringView *step, int32_t *index) {
    const char *text = string_data(step);
    size_t length = step->length;
    for (; length > 0 && reader_is_space(*text); length--) {
        text++;
    }
    bool is_negative = reader_take_sign(&text, &length);
    int64_t magnitude = 0;
    for (size_t at = 0; at < length; at++) {
        magnitude = magnitude * 10 + (text[at] - '0');
        TRY(digit_is_decimal(text[at]) && magnitude <= (int64_t)INT32_MAX + is_negative);
    }
    *index = (int32_t)(is_negative ? -magnitude : magnitude);
    return length > 0;
}

bool json_item_follow(const Call *call, JsonItem item, const Value *path, size_t count, JsonItem *found) {
    for (size_t at = 0; at < count; at++) {
        TRY(!path[at].is_null);
        int32_t index;
        if (json_item_kind(item) == JSON_ARRAY) {
            TRY(json_path_index(&path[at].string, &index) && json_item_element(item, index, &item));
        } else if (item.node != NULL && item.node->kind == JSON_OBJECT) {
            return follow_member(call, item.node, path + at, count - at, found);
        } else {
            TRY(json_item_member(call, item, &path[at].string, &item));
        }
    }
    *found = item;
    return true;
}

const Value *json_path_of(const Call *call, const StringView *array, size_t *count) {
    JsonTools *tools = json_tools(call);
    ArrayView view = array_view(array);
    Value *steps = (Value *)buffer_reserve(&tools->path, view.count * sizeof(Value));
    array_unpack(&view, steps);
    *count = view.count;
    return steps;
}

/* Making results. */

StringView json_item_string(const Call *call, JsonItem string) {
    return string.node != NULL ? unescaped_string(call, string.node) : jsonb_payload(string.binary);
}

StringView json_item_view(JsonItem item) {
    return item.node != NULL ? string_view(item.node->text, item.node->length)
                             : jsonb_view(item.binary.bytes, item.binary.length);
}

bool json_item_text(const Call *call, JsonItem item, Value *text, Error *error) {
    JsonKind kind = json_item_kind(item);
    if (kind == JSON_STRING) {
        StringView string = json_item_string(call, item);
        *text = value_string(string);
        return item.node == NULL || !item.node->has_escapes ||
               kernel_copy_string(call, string_data(&string), string.length, &text->string, error);
    }
    *text = kind == JSON_NULL ? value_null() : value_string(json_item_view(item));
    if (kind == JSON_NULL || item.node != NULL) {
        return true;
    }
    Buffer *output = json_output(call);
    TRY(jsonb_check_text_room(item.binary, false, call->scratch, error));
    jsonb_write(item.binary, output);
    return kernel_copy_string(call, output->data, output->length, &text->string, error);
}

bool json_item_value(const Call *call, JsonItem item, TypeId type, Value *value, Error *error) {
    if (type == TYPE_TEXT) {
        return json_item_text(call, item, value, error);
    }
    *value = value_string(json_item_view(item));
    return true;
}

bool jsonb_result(const Call *call, StringView *result, Error *error) {
    Jsonb value;
    return jsonb_builder_finish(&json_tools(call)->builder, &value, error) &&
           kernel_copy_string(call, value.bytes, value.length, result, error);
}

bool jsonb_result_from_text(const Call *call, const char *text, size_t length, StringView *result,
                            Error *error) {
    JsonTools *tools = json_tools(call);
    Jsonb value;
    return jsonb_parse(&tools->builder, tools->parser, text, length, call->scratch, &value, error) &&
           kernel_copy_string(call, value.bytes, value.length, result, error);
}

bool json_text_result(const Call *call, const Buffer *text, StringView *result, Error *error) {
    return call->result_type.id == TYPE_JSONB
               ? jsonb_result_from_text(call, text->data, text->length, result, error)
               : kernel_copy_string(call, text->data, text->length, result, error);
}
