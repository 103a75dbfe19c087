#include "engine/vector/keep.h"

size_t vector_long_string_bytes(const Vector *vector, size_t slot_count) {
    const StringView *views = vector->data;
    size_t total = 0;
    for (size_t slot = 0; slot < slot_count; slot++) {
        if (!vector_is_null(vector, slot) && views[slot].length > STRING_INLINE_BYTES) {
            total += views[slot].length;
        }
    }
    return total;
}

void vector_move_long_strings(Vector *vector, size_t slot_count, char *place) {
    StringView *views = vector->data;
    for (size_t slot = 0; slot < slot_count; slot++) {
        if (vector_is_null(vector, slot)) {
            views[slot] = (StringView){0};
        } else if (views[slot].length > STRING_INLINE_BYTES) {
            views[slot].pointer = memcpy(place, views[slot].pointer, views[slot].length);
            place += views[slot].length;
        }
    }
}
