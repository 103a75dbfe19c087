/* json.c: the types json, which keeps its text as it came, and jsonb, which keeps the form of jsonb.h. */
#include "base/json_memory.h"
#include "base/utf8.h"
#include "engine/types/builtin.h"
#include "engine/types/jsonb_builder.h"

enum {
    /* The binary form of jsonb is this byte and then the text. */
    JSONB_WIRE_VERSION = 1
};

static MUST_USE bool json_read_text(const char *bytes, size_t length, const Environment *environment,
                                    Arena *arena, Value *value, Error *error) {
    JsonParser *parser = json_parser_create();
    bool is_valid = json_parse_within(arena, parser, bytes, length, JSON_ANY_ESCAPES, error) != NULL;
    json_parser_destroy(parser);
    TRY(is_valid);
    *value = value_string(string_view_copy(arena, bytes, length));
    return true;
}

static MUST_USE bool json_read_binary(const char *bytes, size_t length, const Environment *environment,
                                      Arena *arena, Value *value, Error *error) {
    return utf8_check_text(bytes, length, error) &&
           json_read_text(bytes, length, environment, arena, value, error);
}

static void json_write_text(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append(output, string_data(&value->string), value->string.length);
}

const TypeInfo json_type = {
    .name = "json",
    .sql_name = "json",
    .oid = 114,
    .length = -1,
    .category = 'U',
    .lacks_order = true,
    .layout = LAYOUT_STRING,
    .read_text = json_read_text,
    .read_binary = json_read_binary,
    .write_text = json_write_text,
    .write_binary = json_write_text,
};

static MUST_USE bool jsonb_read_text(const char *bytes, size_t length, const Environment *environment,
                                     Arena *arena, Value *value, Error *error) {
    JsonParser *parser = json_parser_create();
    JsonbBuilder builder = {0};
    Jsonb parsed;
    bool is_valid = jsonb_parse(&builder, parser, bytes, length, arena, &parsed, error);
    if (is_valid) {
        *value = value_string(string_view_copy(arena, parsed.bytes, parsed.length));
    }
    jsonb_builder_free(&builder);
    json_parser_destroy(parser);
    return is_valid;
}

static MUST_USE bool jsonb_read_binary(const char *bytes, size_t length, const Environment *environment,
                                       Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(LESSER(length, 1), 1, error));
    if (bytes[0] != JSONB_WIRE_VERSION) {
        FAIL(error, SQLSTATE_INVALID_BINARY_REPRESENTATION, "unsupported jsonb version number %d",
             (uint8_t)bytes[0]);
    }
    return utf8_check_text(bytes + 1, length - 1, error) &&
           jsonb_read_text(bytes + 1, length - 1, environment, arena, value, error);
}

static void jsonb_write_text(const Value *value, const Environment *environment, Buffer *output) {
    jsonb_write(jsonb_of(&value->string), output);
}

static void jsonb_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_byte(output, JSONB_WIRE_VERSION);
    jsonb_write_text(value, environment, output);
}

static Value jsonb_key(const Value *value, Arena *arena) {
    return value_string(jsonb_sort_key(jsonb_of(&value->string), arena));
}

/* Containers of one kind go by their sizes first. */
static int jsonb_early_order(const Value *left, const Value *right, Arena *scratch) {
    Jsonb first = jsonb_of(&left->string);
    Jsonb second = jsonb_of(&right->string);
    if (jsonb_kind(first) != jsonb_kind(second) || !json_is_container(jsonb_kind(first))) {
        return 0;
    }
    size_t first_count = jsonb_items(first).count;
    size_t second_count = jsonb_items(second).count;
    return (first_count > second_count) - (first_count < second_count);
}

const TypeInfo jsonb_type = {
    .name = "jsonb",
    .sql_name = "jsonb",
    .oid = 3802,
    .length = -1,
    .category = 'U',
    .layout = LAYOUT_STRING,
    .read_text = jsonb_read_text,
    .read_binary = jsonb_read_binary,
    .write_text = jsonb_write_text,
    .write_binary = jsonb_write_binary,
    .key = jsonb_key,
    .key_layout = LAYOUT_STRING,
    .early_order = jsonb_early_order,
};
