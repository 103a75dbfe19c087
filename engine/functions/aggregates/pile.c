#include "engine/functions/aggregates/pile.h"

enum {
    SMALL_RESULT_BYTES = 1024
};

bool pile_grow(Pile *pile, size_t extra, Heap *heap, Error *error) {
    size_t capacity = round_up(GREATER(pile->length + extra + 1, 2 * pile->capacity), 8);
    char *bytes = heap_take(heap, capacity, error);
    TRY(bytes);
    if (pile->length > 0) {
        memcpy(bytes, pile->bytes, pile->length);
    }
    pile->bytes = bytes;
    pile->capacity = capacity;
    return true;
}

bool piles_combine(const AggregateCall *call, char *const *into, char *const *from, size_t count,
                   Error *error) {
    for (size_t at = 0; at < count; at++) {
        const Pile *other = stored_state(call, from[at]);
        TRY(other->length == 0 ||
            pile_append(stored_state(call, into[at]), other->bytes, other->length, call->heap, error));
    }
    return true;
}

void *finish_allocate(const AggregateCall *call, size_t size, Error *error) {
    return size <= SMALL_RESULT_BYTES ? arena_alloc_raw(call->scratch, size)
                                      : budget_alloc(call->heap->budget, call->scratch, size, error);
}

bool finish_check_length(size_t length, Error *error) {
    if (length > STRING_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "the result of an aggregate would exceed 1 GB");
    }
    return true;
}

bool finish_make_array(const AggregateCall *call, const ArrayShape *shape, const Value *elements,
                       Value *result, Error *error) {
    TRY(array_shape_check(shape, error));
    TypeId element = type_element_id(call->result_type.id);
    size_t length = array_measure(element, shape, elements);
    TRY(finish_check_length(length, error));
    char *room = finish_allocate(call, length, error);
    TRY(room);
    *result = value_string(array_store(room, element, shape, elements));
    return true;
}
