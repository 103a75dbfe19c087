/* packed.h: values inside other values, which is what arrays and records have in common. */
#pragma once

#include "base/endian.h"
#include "engine/types/type.h"

/* A value from and to memory that need not be aligned; of a string, only the view. Values are
 * written where they will stay: copying one that was just written piece by piece stalls the processor. */
static ALWAYS_INLINE void packed_load_into(Layout layout, const char *place, Value *value) {
    switch (layout) {
    case LAYOUT_INT8:
        value->integer = (Int128) * (const int8_t *)place;
        break;
    case LAYOUT_INT16:
        value->integer = (int16_t)load_little16(place);
        break;
    case LAYOUT_INT32:
        value->integer = (int32_t)load_little32(place);
        break;
    case LAYOUT_INT64:
    case LAYOUT_DOUBLE:
        value->integer = (int64_t)load_little64(place);
        break;
    default:
        memcpy(&value->integer, place, sizeof value->integer);
    }
}

static inline Value packed_load(Layout layout, const char *place) {
    Value value = {0};
    packed_load_into(layout, place, &value);
    return value;
}

static ALWAYS_INLINE void packed_store(Layout layout, const Value *value, char *place) {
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
    PACKED_KEY_END,
    PACKED_KEY_VALUE, /* one of these two starts each value's key */
    PACKED_KEY_NULL,
};

/* The key of an integer of `width` bytes, after its first byte: big-endian, with the sign bit flipped. It may
 * write up to PACKED_KEY_SLACK bytes beyond its end, which it returns. */
enum {
    PACKED_KEY_SLACK = 8
};
static ALWAYS_INLINE char *packed_integer_key_write(Int128 integer, size_t width, char *place) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (width == sizeof(Int128)) {
        store_big64(place, (uint64_t)(integer >> 64) ^ sign);
        store_big64(place + sizeof(uint64_t), (uint64_t)integer);
    } else {
        store_big64(place, (uint64_t)integer << (64 - 8 * width) ^ sign);
    }
    return place + width;
}

/* Turns a value into its key, which is what packed_key_write takes. A null stays one. */
static inline void packed_make_key(const TypeInfo *type, Value *value, Arena *arena) {
    if (type->key != NULL && !value->is_null) {
        *value = type->key(value, arena);
    }
}

static inline Value packed_key(const TypeInfo *type, const Value *value, Arena *arena) {
    Value key = *value;
    packed_make_key(type, &key, arena);
    return key;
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
