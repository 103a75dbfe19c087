/* pile.h: the state of an aggregate that keeps something of every row: bytes that grow at the end, in
 * the call's heap. A zeroed Pile is empty. */
#pragma once

#include "engine/functions/aggregates/methods.h"
#include "engine/types/array.h"

typedef struct Pile {
    char *bytes; /* aligned to 8 */
    size_t length;
    size_t capacity;
} Pile;

MUST_USE bool pile_grow(Pile *pile, size_t extra, Heap *heap, Error *error);

/* Adds `length` bytes, which the caller then writes. It may move those that are there. */
static inline MUST_USE char *pile_extend(Pile *pile, size_t length, Heap *heap, Error *error) {
    if (UNLIKELY(pile->capacity - pile->length <= length)) {
        TRY(pile_grow(pile, length, heap, error));
    }
    pile->length += length;
    return pile->bytes + pile->length - length;
}

static inline MUST_USE bool pile_append(Pile *pile, const void *bytes, size_t length, Heap *heap,
                                        Error *error) {
    char *room = pile_extend(pile, length, heap, error);
    TRY(room);
    memcpy(room, bytes, length);
    return true;
}

/* The `combine` of any aggregate whose state is just a Pile. */
MUST_USE bool piles_combine(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                            Error *error);
/* Room in the call's scratch arena for a result, or for the work on one, whose size follows the group's. */
MUST_USE void *finish_allocate(const AggregateCall *call, size_t size, Error *error);
/* Fails for a result that is longer than a value can be. */
MUST_USE bool finish_check_length(size_t length, Error *error);
/* An array of the call's result type. */
MUST_USE bool finish_make_array(const AggregateCall *call, const ArrayShape *shape, const Value *elements,
                                Value *result, Error *error);
