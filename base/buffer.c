#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 192
};

static void free_in_arena(void *buffer) {
    buffer_free(buffer);
}

Buffer *buffer_create(Arena *arena) {
    Buffer *buffer = NEW(arena, Buffer);
    arena_add_cleanup(arena, free_in_arena, buffer);
    return buffer;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_grow(Buffer *buffer, size_t extra) {
    size_t doubled = GREATER(2 * buffer->capacity, FIRST_CAPACITY);
    buffer->capacity = GREATER(doubled, buffer->length + extra + 1);
    buffer->data = memory_resize(buffer->data, buffer->capacity + TAIL_PADDING_BYTES);
}

void buffer_append_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *place = buffer_reserve(buffer, length + 1);
    va_start(arguments, format);
    (void)vsnprintf(place, length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

void buffer_append_quoted(Buffer *buffer, const char *text, size_t length, char quote) {
    buffer_append_byte(buffer, quote);
    for (size_t at = 0; at < length; at++) {
        if (text[at] == quote) {
            buffer_append_byte(buffer, quote);
        }
        buffer_append_byte(buffer, text[at]);
    }
    buffer_append_byte(buffer, quote);
}

void buffer_consume(Buffer *buffer, size_t length) {
    assert(length <= buffer->length);
    buffer->length -= length;
    if (buffer->length > 0 && length > 0) {
        memmove(buffer->data, buffer->data + length, buffer->length);
    }
}

const char *buffer_string(Buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
