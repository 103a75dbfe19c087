/* json.h: JSON text, as RFC 8259 defines it. Parsing checks all of a document and lists its values
 * without converting any, so numbers keep their digits and objects keep duplicate keys. The list is
 * in the order of the text, each container before its contents and each key before its value:
 *
 *     {"a": [1, 2], "b": null}     object  "a"  array  1  2  "b"  null
 *                            span  7       1    3      1  1  1    1
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    /* Containers within containers. Code that walks a document may recurse this deep. */
    JSON_MAXIMUM_DEPTH = 10000
};

/* In the order that PostgreSQL sorts them. */
typedef enum JsonKind {
    JSON_NULL,
    JSON_STRING,
    JSON_NUMBER,
    JSON_BOOLEAN,
    JSON_ARRAY,
    JSON_OBJECT,
} JsonKind;

typedef struct JsonNode {
    const char *text; /* in the parsed text, with any quotes or brackets */
    uint32_t length;
    uint32_t span;  /* this node and those inside it, so its next sibling is this far on */
    uint32_t count; /* an array's elements or an object's members */
    uint8_t kind;   /* a JsonKind */
    bool has_escapes;
} JsonNode;

/* The grammar admits \u0000 and half of a surrogate pair, which no text value can hold. */
typedef enum JsonEscapes {
    JSON_ANY_ESCAPES,
    JSON_TEXT_ESCAPES,
} JsonEscapes;

static inline bool json_is_container(JsonKind kind) {
    return kind >= JSON_ARRAY;
}

/* The kind of a valid value, from its first byte. */
static inline JsonKind json_kind_of(char first) {
    switch (first) {
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '"':
        return JSON_STRING;
    case 'n':
        return JSON_NULL;
    case 't':
    case 'f':
        return JSON_BOOLEAN;
    default:
        return JSON_NUMBER;
    }
}

/* Keeps its memory from one document to the next. One thread uses it at a time. */
typedef struct JsonParser JsonParser;

JsonParser *json_parser_create(void) __attribute__((returns_nonnull));
void json_parser_destroy(JsonParser *parser);
/* The first node, valid until the parser's next use. The text is valid UTF-8, and needs no padding. */
MUST_USE const JsonNode *json_parse(JsonParser *parser, const char *text, size_t length, JsonEscapes escapes,
                                    Error *error);

/* Checks the string, number, boolean or null that starts at `text`, and makes its node. */
MUST_USE bool json_read_scalar(const char *text, const char *end, JsonEscapes escapes, JsonNode *node,
                               Error *error);
/* Appends the characters of a string that was parsed with JSON_TEXT_ESCAPES. */
void json_unescape(const JsonNode *string, Buffer *output);
/* Appends the text as a JSON string, in its quotes. */
void json_write_string(const char *text, size_t length, Buffer *output);

/* These set the error, and return false. */
MUST_USE bool json_reject(const char *detail, Error *error);
MUST_USE bool json_reject_depth(Error *error);
