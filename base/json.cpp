/* json.cpp: the structure of a document, from simdjson's On-Demand interface. That interface checks
 * only what it is asked to convert, so every value is visited, and scalars go to json_read_scalar. */
#include <simdjson.h>

extern "C" {
#include "base/json.h"
}

namespace ondemand = simdjson::ondemand;

struct JsonParser {
    ondemand::parser structure;
    Buffer padded; /* a copy of the text, since simdjson reads past its end */
    Buffer nodes;
};

namespace {

const char *skip_space(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')) {
        at++;
    }
    return at;
}

bool reject(simdjson::error_code code, Error *error) {
    switch (code) {
    case simdjson::MEMALLOC:
    case simdjson::CAPACITY:
        FAIL(error, SQLSTATE_OUT_OF_MEMORY, "out of memory while parsing JSON");
    case simdjson::UNCLOSED_STRING:
        return json_reject("A string has no closing quote.", error);
    case simdjson::UNESCAPED_CHARS:
        return json_reject("Control characters in a string must be escaped.", error);
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return json_reject("The input does not end with the bracket that closes it.", error);
    default:
        return json_reject("A key, colon, comma or closing bracket is missing.", error);
    }
}

ALWAYS_INLINE bool check(simdjson::error_code code, Error *error) {
    return code == simdjson::SUCCESS || reject(code, error);
}

/* One pass over one document. Positions are in the caller's text, never in the padded copy. */
struct Walk {
    JsonParser *parser;
    const char *text;
    const char *end;
    JsonEscapes escapes;
    Error *error;
    const char *reached; /* the end of the last value read */

    const char *original(const char *in_copy) const {
        return text + (in_copy - parser->padded.data);
    }

    size_t node_count() const {
        return parser->nodes.length / sizeof(JsonNode);
    }

    JsonNode *add_node() const {
        char *node = buffer_reserve(&parser->nodes, sizeof(JsonNode));
        parser->nodes.length += sizeof(JsonNode);
        return reinterpret_cast<JsonNode *>(node);
    }

    bool read_scalar(const char *start) {
        JsonNode *node = add_node();
        TRY(json_read_scalar(start, end, escapes, node, error));
        reached = start + node->length;
        return true;
    }

    ALWAYS_INLINE bool read_value(ondemand::value &value, int depth) {
        std::string_view token = value.raw_json_token();
        const char *start = original(token.data());
        if (*token.data() == '[' || *token.data() == '{') {
            return read_container(value, start, depth + 1);
        }
        TRY(read_scalar(start));
        if (skip_space(reached, end) != start + token.size()) {
            return reject(simdjson::TAPE_ERROR, error);
        }
        /* Left unread, a string before a colon would be skipped as if it were a key. */
        return *start != '"' || check(value.get_raw_json_string().error(), error);
    }

    template <typename Source> bool read_elements(Source &source, int depth, uint32_t *count) {
        ondemand::array array;
        TRY(check(source.get_array().get(array), error));
        for (auto element : array) {
            TRY(check(element.error(), error) && read_value(element.value_unsafe(), depth));
            ++*count;
        }
        return true;
    }

    template <typename Source> bool read_members(Source &source, int depth, uint32_t *count) {
        ondemand::object object;
        TRY(check(source.get_object().get(object), error));
        for (auto member : object) {
            TRY(check(member.error(), error));
            ondemand::field &field = member.value_unsafe();
            TRY(read_scalar(original(field.key().raw()) - 1) && read_value(field.value(), depth));
            ++*count;
        }
        return true;
    }

    template <typename Source> bool read_container(Source &source, const char *start, int depth) {
        if (depth > JSON_MAXIMUM_DEPTH) {
            return json_reject_depth(error);
        }
        size_t index = node_count();
        add_node();
        reached = start + 1;
        uint32_t count = 0;
        TRY(*start == '[' ? read_elements(source, depth, &count) : read_members(source, depth, &count));
        reached = skip_space(reached, end) + 1;

        JsonNode *node = reinterpret_cast<JsonNode *>(parser->nodes.data) + index;
        node->text = start;
        node->length = static_cast<uint32_t>(reached - start);
        node->span = static_cast<uint32_t>(node_count() - index);
        node->count = count;
        node->kind = json_kind_of(*start);
        node->has_escapes = false;
        return true;
    }

    bool read_document() {
        const char *start = skip_space(text, end);
        if (start == end || (*start != '[' && *start != '{')) {
            return read_scalar(start);
        }
        size_t length = end - text;
        char *copy = buffer_reserve(&parser->padded, length + simdjson::SIMDJSON_PADDING);
        memset(mempcpy(copy, text, length), 0, simdjson::SIMDJSON_PADDING);
        ondemand::document document;
        TRY(check(parser->structure.iterate(copy, length, parser->padded.capacity).get(document), error));
        return read_container(document, start, 1);
    }
};

} // namespace

JsonParser *json_parser_create(void) {
    return new JsonParser();
}

void json_parser_destroy(JsonParser *parser) {
    buffer_free(&parser->padded);
    buffer_free(&parser->nodes);
    delete parser;
}

const JsonNode *json_parse(JsonParser *parser, const char *text, size_t length, JsonEscapes escapes,
                           Error *error) {
    parser->nodes.length = 0;
    Walk walk{parser, text, text + length, escapes, error, text};
    TRY(walk.read_document());
    TRY(skip_space(walk.reached, walk.end) == walk.end ||
        json_reject("Expected end of input, but found more text.", error));
    return reinterpret_cast<const JsonNode *>(parser->nodes.data);
}
