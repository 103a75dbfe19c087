#include "base/json_memory.h"

#include "base/arena_meter.h"

enum {
    SHORT_TEXT_BYTES = 128 * KIBIBYTE,
    TEXT_COPIES = 3,
    /* Its node, its places in simdjson's index, and its entry in a binary form. */
    VALUE_BYTES = sizeof(JsonNode) + 24,
};

static bool begins_value(char byte) {
    return byte == ',' || byte == ':' || byte == '[';
}

size_t json_count_values(const char *text, size_t length) {
    size_t count = 1;
    bool is_in_string = false;
    for (size_t at = 0; at < length; at++) {
        char byte = text[at];
        at += byte == '\\';
        is_in_string ^= byte == '"';
        count += !is_in_string && begins_value(byte);
    }
    return count;
}

bool json_reserve_with_strings(Arena *arena, const char *text, size_t length, Error *error) {
    size_t count = 1;
    for (size_t at = 0; at < length; at++) {
        count += begins_value(text[at]);
    }
    return arena_reserve(arena, TEXT_COPIES * length + VALUE_BYTES * count, error);
}

const JsonNode *json_parse_within(const Arena *arena, JsonParser *parser, const char *text, size_t length,
                                  JsonEscapes escapes, Error *error) {
    if (length < SHORT_TEXT_BYTES) {
        return json_parse(parser, text, length, escapes, error);
    }
    Arena *reservation = arena_create_beside(arena);
    size_t bytes = TEXT_COPIES * length + VALUE_BYTES * json_count_values(text, length);
    const JsonNode *root =
        arena_reserve(reservation, bytes, error) ? json_parse(parser, text, length, escapes, error) : NULL;
    arena_destroy(reservation);
    return root;
}
