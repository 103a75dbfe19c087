/* keep.h: a batch's strings last only as long as the batch, so whoever keeps one copies its bytes. */
#pragma once

#include "base/budget.h"
#include "engine/vector/vector.h"

/* Moves the view's bytes, if it has any outside itself, into the heap. */
static inline MUST_USE bool string_keep(StringView *view, Heap *heap, Error *error) {
    if (view->length > STRING_INLINE_BYTES) {
        char *copy = heap_take(heap, view->length, error);
        TRY(copy);
        view->pointer = memcpy(copy, view->pointer, view->length);
    }
    return true;
}

/* The same for all of a flat or constant vector's strings at once. `place` has room for as many bytes as the
 * first gives. The views of nulls are emptied. */
size_t vector_long_string_bytes(const Vector *vector, size_t slot_count);
void vector_move_long_strings(Vector *vector, size_t slot_count, char *place);

/* A string that is replaced again and again, reusing its bytes. Zeroed, it is empty. */
typedef struct KeptString {
    StringView view;
    char *bytes;
    size_t capacity;
} KeptString;

static inline MUST_USE bool kept_string_set(KeptString *kept, StringView view, Heap *heap, Error *error) {
    if (view.length > STRING_INLINE_BYTES) {
        if (view.length > kept->capacity) {
            size_t capacity = GREATER(view.length, 2 * kept->capacity);
            TRY(kept->bytes = heap_take(heap, capacity, error));
            kept->capacity = capacity;
        }
        view.pointer = memmove(kept->bytes, view.pointer, view.length);
    }
    kept->view = view;
    return true;
}
