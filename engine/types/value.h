/* value.h: one SQL value, and the physical layouts that values have in vectors and rows. A Value
 * does not know its type, and does not own the bytes that its string points to. */
#pragma once

#include <string.h>

#include "base/arena.h"

enum {
    STRING_INLINE_BYTES = 12,
    STRING_PREFIX_BYTES = 4,
};
#define STRING_MAXIMUM_BYTES (GIBIBYTE - 1)

/* Bytes of any length in 16 bytes. Short strings lie in the view itself, padded with zeros, so two
 * of them are equal exactly when their views are. Longer ones keep their first bytes beside the
 * pointer, which settles most comparisons without following it. */
typedef union StringView {
    struct {
        uint32_t length;
        char prefix[STRING_PREFIX_BYTES];
        const char *pointer;
    };
    struct {
        uint32_t inline_length;
        char inline_bytes[STRING_INLINE_BYTES];
    };
    uint64_t words[2];
} StringView;

typedef struct Interval {
    int64_t microseconds;
    int32_t days;
    int32_t months;
} Interval;

/* The integers come first, narrowest first. */
typedef enum Layout {
    LAYOUT_INT8,
    LAYOUT_INT16,
    LAYOUT_INT32,
    LAYOUT_INT64,
    LAYOUT_INT128,
    LAYOUT_DOUBLE,
    LAYOUT_INTERVAL,
    LAYOUT_STRING,
} Layout;

enum {
    INTEGER_LAYOUT_COUNT = LAYOUT_INT128 + 1
};

/* The layout of the value's type says which member is in use. */
typedef struct Value {
    union {
        Int128 integer;
        double real;
        Interval interval;
        StringView string;
    };
    bool is_null;
} Value;

static inline bool layout_is_integer(Layout layout) {
    return layout <= LAYOUT_INT128;
}

static inline size_t layout_bytes(Layout layout) {
    return layout_is_integer(layout) ? (size_t)1 << layout : layout == LAYOUT_DOUBLE ? 8 : 16;
}

/* Points at `bytes`, unless they are few enough to be copied into the view. */
static inline StringView string_view(const char *bytes, size_t length) {
    StringView view = {.words = {length, 0}};
    if (length > STRING_INLINE_BYTES) {
        memcpy(view.prefix, bytes, STRING_PREFIX_BYTES);
        view.pointer = bytes;
    } else if (length > 0) {
        memcpy(view.inline_bytes, bytes, length);
    }
    return view;
}

/* The same, faster, for bytes with at least STRING_INLINE_BYTES of readable memory from their start. */
static inline StringView string_view_padded(const char *bytes, size_t length) {
    uint32_t head;
    uint64_t tail;
    memcpy(&head, bytes, sizeof head);
    if (length > STRING_INLINE_BYTES) {
        return (StringView){.words = {length | (uint64_t)head << 32, (uintptr_t)bytes}};
    }
    memcpy(&tail, bytes + sizeof head, sizeof tail);
    head &= length >= 4 ? UINT32_MAX : (1U << (8 * length)) - 1;
    tail &= length <= 4 ? 0 : UINT64_MAX >> (8 * (STRING_INLINE_BYTES - length));
    return (StringView){.words = {length | (uint64_t)head << 32, tail}};
}

static inline StringView string_view_copy(Arena *arena, const char *bytes, size_t length) {
    return string_view(length > STRING_INLINE_BYTES ? arena_copy(arena, bytes, length) : bytes, length);
}

/* May point into the view itself, so the view must stay where it is meanwhile. Not terminated. */
static inline const char *string_data(const StringView *view) {
    return view->length <= STRING_INLINE_BYTES ? view->inline_bytes : view->pointer;
}

/* Without the spaces at its end. */
static inline StringView string_without_padding(const StringView *view) {
    const char *bytes = string_data(view);
    size_t length = view->length;
    while (length > 0 && bytes[length - 1] == ' ') {
        length--;
    }
    return length == view->length ? *view : string_view(bytes, length);
}

static inline bool string_equal(const StringView *left, const StringView *right) {
    if (left->words[0] != right->words[0]) {
        return false;
    }
    return left->words[1] == right->words[1] ||
           (left->length > STRING_INLINE_BYTES && memcmp(left->pointer, right->pointer, left->length) == 0);
}

/* In byte order: negative, zero or positive. */
static inline int string_compare(const StringView *left, const StringView *right) {
    uint32_t left_prefix = __builtin_bswap32((uint32_t)(left->words[0] >> 32));
    uint32_t right_prefix = __builtin_bswap32((uint32_t)(right->words[0] >> 32));
    if (left_prefix != right_prefix) {
        return left_prefix < right_prefix ? -1 : 1;
    }
    int order = memcmp(string_data(left), string_data(right), LESSER(left->length, right->length));
    return order != 0 ? order : (left->length > right->length) - (left->length < right->length);
}

static inline Value value_null(void) {
    return (Value){.is_null = true};
}

static inline Value value_integer(Int128 integer) {
    return (Value){.integer = integer};
}

static inline Value value_real(double real) {
    return (Value){.real = real};
}

static inline Value value_string(StringView string) {
    return (Value){.string = string};
}
