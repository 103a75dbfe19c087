#include "engine/functions/text/builder.h"

enum {
    FIRST_CAPACITY = 64
};

bool builder_grow(Builder *builder, size_t extra, Error *error) {
    size_t needed = builder->length + extra + 1;
    size_t ample = LESSER(2 * builder->length + extra + FIRST_CAPACITY, STRING_MAXIMUM_BYTES);
    size_t capacity = GREATER(needed, ample);
    char *data = kernel_allocate_string(builder->call, capacity, error);
    TRY(data);
    if (builder->length > 0) {
        memcpy(data, builder->data, builder->length);
    }
    builder->data = data;
    builder->capacity = capacity;
    return true;
}
