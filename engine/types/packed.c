#include "engine/types/packed.h"

#include "base/endian.h"
#include "engine/types/builtin.h"

static Layout key_layout(const TypeInfo *type) {
    return type->key == NULL ? type->layout : type->key_layout;
}

/* A string goes in groups of this many bytes, the last padded with zeros. After each comes the number of its
 * bytes that are the string's, or one more if another group follows. Escaping zeros instead would double
 * the key at each level of nesting. */
enum {
    GROUP_BYTES = 16
};

size_t packed_key_bytes(const TypeInfo *type, const Value *key) {
    if (key->is_null) {
        return 1;
    }
    Layout layout = key_layout(type);
    return 1 + (layout == LAYOUT_STRING ? (key->string.length / GROUP_BYTES + 1) * (GROUP_BYTES + 1)
                                        : layout_bytes(layout) + PACKED_KEY_SLACK);
}

static char *write_string_key(const StringView *key, char *place) {
    const char *bytes = string_data(key);
    size_t left = key->length;
    for (; left > GROUP_BYTES; left -= GROUP_BYTES, bytes += GROUP_BYTES) {
        place = mempcpy(place, bytes, GROUP_BYTES);
        *place++ = GROUP_BYTES + 1;
    }
    memcpy(memset(place, 0, GROUP_BYTES), bytes, left);
    place[GROUP_BYTES] = (char)left;
    return place + GROUP_BYTES + 1;
}

char *packed_key_write(const TypeInfo *type, const Value *key, char *place) {
    *place++ = key->is_null ? PACKED_KEY_NULL : PACKED_KEY_VALUE;
    if (key->is_null) {
        return place;
    }
    Layout layout = key_layout(type);
    if (layout == LAYOUT_STRING) {
        return write_string_key(&key->string, place);
    }
    return packed_integer_key_write(key->integer, layout_bytes(layout), place);
}

void packed_write_binary(TypeId id, const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big32(output, UINT32_MAX);
    if (!value->is_null) {
        size_t start = output->length;
        type_info(id)->write_binary(value, environment, output);
        store_big32(output->data + start - sizeof(uint32_t), (uint32_t)(output->length - start));
    }
}

bool packed_needs_quotes(const Buffer *output, size_t start, const char special[static 3]) {
    for (size_t at = start; at < output->length; at++) {
        char byte = output->data[at];
        if (reader_is_space(byte) || byte == '"' || byte == '\\' || byte == special[0] ||
            byte == special[1] || byte == special[2]) {
            return true;
        }
    }
    return output->length == start;
}

void packed_quote(Buffer *output, size_t start, char quote_escape) {
    size_t length = output->length - start;
    size_t escapes = 0;
    for (size_t at = start; at < output->length; at++) {
        escapes += output->data[at] == '"' || output->data[at] == '\\';
    }
    /* From the end, so that no byte is overwritten before it has moved. */
    char *place = buffer_reserve(output, escapes + 2) + escapes + 2;
    output->length += escapes + 2;
    *--place = '"';
    for (size_t at = length; at-- > 0;) {
        char byte = output->data[start + at];
        *--place = byte;
        if (byte == '"' || byte == '\\') {
            *--place = (char)(byte == '"' ? quote_escape : '\\');
        }
    }
    *--place = '"';
}
