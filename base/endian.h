/* endian.h: unaligned loads and stores. The network's byte order is big-endian; files and the
 * machines that Headgate runs on are little-endian. */
#pragma once

#include "base/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Headgate needs a little-endian machine");

#define DEFINE_BYTE_ORDER(bits)                                                        \
    static inline uint##bits##_t load_little##bits(const void *bytes) {                \
        uint##bits##_t value;                                                          \
        memcpy(&value, bytes, sizeof value);                                           \
        return value;                                                                  \
    }                                                                                  \
    static inline uint##bits##_t load_big##bits(const void *bytes) {                   \
        return __builtin_bswap##bits(load_little##bits(bytes));                        \
    }                                                                                  \
    static inline void store_big##bits(void *bytes, uint##bits##_t value) {            \
        value = __builtin_bswap##bits(value);                                          \
        memcpy(bytes, &value, sizeof value);                                           \
    }                                                                                  \
    static inline void buffer_append_big##bits(Buffer *buffer, uint##bits##_t value) { \
        store_big##bits(buffer_reserve(buffer, sizeof value), value);                  \
        buffer->length += sizeof value;                                                \
    }

DEFINE_BYTE_ORDER(16)
DEFINE_BYTE_ORDER(32)
DEFINE_BYTE_ORDER(64)
