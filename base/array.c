#include "base/array.h"

#include <string.h>

void *array_grow(Arena *arena, const void *items, size_t count, size_t *capacity, size_t item_size) {
    *capacity = GREATER(2 * count, 4);
    void *grown = arena_alloc_raw(arena, *capacity * item_size);
    return count == 0 ? grown : memcpy(grown, items, count * item_size);
}
