/* packed.h: values inside other values, which is what arrays and records have in common. */
#pragma once

#include "engine/types/type.h"

/* A value of any layout but the string layout, from and to memory that need not be aligned. */
static inline Value packed_load(Layout layout, const char *place) {
    Value value = {0};
    int16_t small;
    int32_t medium;
    int64_t large;
    switch (layout) {
    case LAYOUT_INT8:
        return value_integer(*(const int8_t *)place);
    case LAYOUT_INT16:
        memcpy(&small, place, sizeof small);
        return value_integer(small);
    case LAYOUT_INT32:
        memcpy(&medium, place, sizeof medium);
        return value_integer(medium);
    case LAYOUT_INT64:
        memcpy(&large, place, sizeof large);
        return value_integer(large);
    case LAYOUT_DOUBLE:
        memcpy(&value.real, place, sizeof value.real);
        return value;
    default:
        memcpy(&value.integer, place, sizeof value.integer);
        return value;
    }
}

static inline void packed_store(Layout layout, const Value *value, char *place) {
    switch (layout_bytes(layout)) {
    case 1:
        memcpy(place, value, 1);
        break;
    case 2:
        memcpy(place, value, 2);
        break;
    case 4:
        memcpy(place, value, 4);
        break;
    case 8:
        memcpy(place, value, 8);
        break;
    default:
        memcpy(place, value, 16);
    }
}

/* The key of a sequence of values is theirs one after another, each written so that none is the start
 * of another and a null comes last, and then PACKED_KEY_END, so that a shorter sequence comes first. */
enum {
    PACKED_KEY_END = 0
};
/* The key that packed_key_write takes; null for a null. */
static inline Value packed_key(const TypeInfo *type, const Value *value, Arena *arena) {
    return value->is_null || type->key == NULL ? *value : type->key(value, arena);
}

/* No fewer bytes than it will write. */
size_t packed_key_bytes(const TypeInfo *type, const Value *key);
/* Returns the place after what it wrote. */
char *packed_key_write(const TypeInfo *type, const Value *key, char *place);

/* Appends a value's binary form after its length, which for a null is -1. */
void packed_write_binary(TypeId id, const Value *value, const Environment *environment, Buffer *output);
/* Whether the output from `start` on is empty, or holds white space, a quote, a backslash or one of
 * `special`. */
bool packed_needs_quotes(const Buffer *output, size_t start, const char special[static 3]);
/* Puts double quotes around it. A backslash is doubled, and a quote follows `quote_escape`. */
void packed_quote(Buffer *output, size_t start, char quote_escape);
