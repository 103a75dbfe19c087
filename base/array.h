/* array.h: typed, growable arrays in an arena. A zeroed array is empty. Copying the struct shares
 * the items, so only one of the copies may be appended to afterwards. */
#pragma once

#include "base/arena.h"

#define ARRAY(Type)      \
    struct {             \
        Type *items;     \
        size_t count;    \
        size_t capacity; \
    }

typedef ARRAY(const char *) StringList;

/* Returns storage with room for more than `count` items, holding the first `count` of `items`. */
void *array_grow(Arena *arena, const void *items, size_t count, size_t *capacity, size_t item_size);

/* The item is variadic so that it can be a compound literal. */
#define ARRAY_PUSH(arena, array, ...)                                                         \
    do {                                                                                      \
        __typeof__(*(array)->items) pushed_item = (__VA_ARGS__);                              \
        __typeof__(array) pushed_array = (array);                                             \
        if (pushed_array->count >= pushed_array->capacity) {                                  \
            pushed_array->items = array_grow(arena, pushed_array->items, pushed_array->count, \
                                             &pushed_array->capacity, sizeof pushed_item);    \
        }                                                                                     \
        pushed_array->items[pushed_array->count++] = pushed_item;                             \
    } while (0)

#define ARRAY_EXTEND(arena, array, other)            \
    do {                                             \
        FOR_EACH (extended_item, other) {            \
            ARRAY_PUSH(arena, array, extended_item); \
        }                                            \
    } while (0)

/* Gives a copied struct items of its own. */
#define ARRAY_DETACH(arena, array)                                                                         \
    ((array).items = arena_copy(arena, (array).items, (array).count * sizeof(__typeof__(*(array).items))), \
     (array).capacity = (array).count)

/* Declares `item` as a copy of each item in turn. `break` and `continue` work as in any loop: the
 * inner loop runs once, and a break leaves its flag set, which ends the outer one. */
#define FOR_EACH(item, array)                                                               \
    for (size_t item##_at = 0, item##_going = 1; item##_going && item##_at < (array).count; \
         item##_at++, item##_going = !item##_going)                                         \
        for (__typeof__(*(array).items) item = (array).items[item##_at]; item##_going; item##_going = 0)
