/* document.h: one way to read both json and jsonb, so that a function with a form for each is written
 * once, and the memory that the JSON functions keep between rows. */
#pragma once

#include "engine/functions/kernel.h"
#include "engine/types/jsonb_builder.h"

typedef struct JsonTools {
    JsonParser *parser;
    JsonbBuilder builder;
    Buffer text;   /* for a result */
    Buffer string; /* for one string, without its escapes */
    Buffer path;   /* of Values */
} JsonTools;

/* They are freed with the arena. */
JsonTools *json_tools_create(Arena *arena);

/* Those of this call, which are kept in its `state`. */
static inline JsonTools *json_tools(const Call *call) {
    if (UNLIKELY(*call->state == NULL)) {
        *call->state = json_tools_create(call->state_arena);
    }
    return *call->state;
}

/* An empty buffer for a result. */
static inline Buffer *json_output(const Call *call) {
    Buffer *text = &json_tools(call)->text;
    text->length = 0;
    return text;
}

/* A document, or any value in one. */
typedef struct JsonItem {
    const JsonNode *node; /* NULL if it is jsonb */
    Jsonb binary;
} JsonItem;

/* Whether the function is the jsonb one of a pair. */
static inline bool json_call_is_binary(const Call *call) {
    return call->function->arguments[0] == TYPE_JSONB || call->function->arguments[1] == TYPE_JSONB;
}

/* The kind of the call's document, which it does not parse. */
JsonKind json_document_kind(const Call *call, const StringView *document);
/* The item is valid while the view stays where it is, and until the call parses something else. */
MUST_USE bool json_item_open(const Call *call, const StringView *document, JsonEscapes escapes,
                             JsonItem *item, Error *error);

static inline JsonKind json_item_kind(JsonItem item) {
    return item.node != NULL ? (JsonKind)item.node->kind : jsonb_kind(item.binary);
}

/* Goes through an array's elements, or an object's keys and values in turn. */
typedef struct JsonCursor {
    const JsonNode *node;
    JsonbItems items;
    size_t count;
    size_t taken;
} JsonCursor;

JsonCursor json_cursor(JsonItem container);
JsonItem json_cursor_take(JsonCursor *cursor);

/* These tell whether there is such a part. A negative index counts from the end. */
bool json_item_member(const Call *call, JsonItem item, const StringView *key, JsonItem *found);
bool json_item_element(JsonItem item, int32_t index, JsonItem *found);
/* Each step is a key, or an index written as text. */
bool json_item_follow(const Call *call, JsonItem item, const Value *path, size_t count, JsonItem *found);
/* Whether a step is an integer. */
bool json_path_index(const StringView *step, int32_t *index);
/* The elements of a text array, in all of its dimensions. Valid until this is next called. */
const Value *json_path_of(const Call *call, const StringView *array, size_t *count);

/* A string's characters. Those of a json string last until the call next reads a string or a key. */
StringView json_item_string(const Call *call, JsonItem string);
/* As a value of the document's own type, which shares its bytes. */
StringView json_item_view(JsonItem item);
/* As ->> gives it: a string without its quotes, null for a null, and anything else as JSON. */
MUST_USE bool json_item_text(const Call *call, JsonItem item, Value *text, Error *error);
/* The one or the other, as `type` is a JSON type or text. */
MUST_USE bool json_item_value(const Call *call, JsonItem item, TypeId type, Value *value, Error *error);

/* The call's builder, emptied. */
static inline JsonbBuilder *jsonb_output(const Call *call) {
    JsonbBuilder *builder = &json_tools(call)->builder;
    jsonb_builder_reset(builder);
    return builder;
}

/* The value that the call's builder holds, copied to be a result. */
MUST_USE bool jsonb_result(const Call *call, StringView *result, Error *error);
/* Valid JSON text as a result of the call's type, be that json, jsonb or text. */
MUST_USE bool json_text_result(const Call *call, const Buffer *text, StringView *result, Error *error);
/* Any text as a jsonb result. */
MUST_USE bool jsonb_result_from_text(const Call *call, const char *text, size_t length, StringView *result,
                                     Error *error);
