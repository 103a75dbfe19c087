/* builder.h: a string of a kernel's result whose length is not known beforehand. It grows in the memory
 * of kernel_allocate_string, so the budget and the limit on a string's length apply as it goes. */
#pragma once

#include "engine/functions/kernel.h"

/* Empty when all but `call` is zero. */
typedef struct Builder {
    const Call *call;
    char *data;
    size_t length;
    size_t capacity;
} Builder;

MUST_USE bool builder_grow(Builder *builder, size_t extra, Error *error);

/* Room for `extra` more bytes, at the returned place. The caller adds what it wrote to `length`. */
static inline MUST_USE char *builder_reserve(Builder *builder, size_t extra, Error *error) {
    if (builder->capacity - builder->length <= extra) {
        TRY(builder_grow(builder, extra, error));
    }
    return builder->data + builder->length;
}

static inline MUST_USE bool builder_append(Builder *builder, const char *bytes, size_t length, Error *error) {
    char *place = builder_reserve(builder, length, error);
    TRY(place);
    memcpy(place, bytes, length);
    builder->length += length;
    return true;
}

static inline StringView builder_string(const Builder *builder) {
    return builder->length == 0 ? (StringView){0} : string_view_padded(builder->data, builder->length);
}
