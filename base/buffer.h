/* buffer.h: bytes that grow at the end, for messages and text under construction. A zeroed Buffer
 * is empty. Appending cannot fail, so its user must bound what goes in. Storage is followed by
 * TAIL_PADDING_BYTES of readable memory. */
#pragma once

#include <string.h>

#include "base/arena.h"

typedef struct Buffer {
    char *data;
    size_t length;
    size_t capacity;
} Buffer;

/* A buffer that is freed with `arena`. */
Buffer *buffer_create(Arena *arena);
/* Frees the storage and leaves the buffer empty. */
void buffer_free(Buffer *buffer);
void buffer_grow(Buffer *buffer, size_t extra);

/* Room for `extra` more bytes, at the returned place. The caller adds what it wrote to `length`. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra) {
    if (UNLIKELY(buffer->capacity - buffer->length <= extra)) {
        buffer_grow(buffer, extra);
    }
    return buffer->data + buffer->length;
}

static inline void buffer_append(Buffer *buffer, const void *bytes, size_t length) {
    if (length > 0) {
        memcpy(buffer_reserve(buffer, length), bytes, length);
        buffer->length += length;
    }
}

static inline void buffer_append_byte(Buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

static inline void buffer_append_string(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Writes `text` between two `quote` characters, doubling those inside it. */
void buffer_append_quoted(Buffer *buffer, const char *text, size_t length, char quote);
/* Drops the first `length` bytes. */
void buffer_consume(Buffer *buffer, size_t length);
/* The contents with a terminator after them; valid until the buffer next changes. */
const char *buffer_string(Buffer *buffer);
