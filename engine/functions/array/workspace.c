#include "engine/functions/array/workspace.h"

#include "engine/vector/compare.h"

Workspace *workspace_of(const Call *call) {
    if (*call->state == NULL) {
        Arena *arena = call->state_arena;
        Workspace *workspace = NEW(arena, Workspace);
        *workspace = (Workspace){.values = block_create(arena),
                                 .text = buffer_create(arena),
                                 .temporary = arena_create_child(arena)};
        *call->state = workspace;
    }
    return *call->state;
}

Value *workspace_grow(const Call *call, size_t count, size_t keep, Error *error) {
    Block *block = workspace_of(call)->values;
    /* One more, so that even room for none has an address. */
    size_t size = (count + 1) * sizeof(Value);
    TRY(size <= block->capacity || block_reserve(block, call->budget, size, keep * sizeof(Value), error));
    return block->data;
}

Arena *workspace_fresh_arena(const Call *call) {
    Arena *arena = workspace_of(call)->temporary;
    arena_reset(arena);
    return arena;
}

bool workspace_key_set(const Call *call, const ArrayView *array, Arena *arena, KeySet *set, Error *error) {
    Value *slots = workspace_values(call, key_set_slot_count(array->count), error);
    TRY(slots);
    *set = key_set_start(slots, array->count, type_key_layout(array->element) == LAYOUT_STRING);
    const TypeInfo *type = type_info(array->element);
    for (size_t index = 0; index < array->count; index++) {
        Value element = array_element(array, index);
        if (!element.is_null) {
            packed_make_key(type, &element, arena);
            *key_set_slot(set, &element) = element;
        }
    }
    return true;
}

bool array_give(const Call *call, const ArrayShape *shape, const Value *elements, Value *result,
                Error *error) {
    TRY(array_shape_check(shape, error));
    result->is_null = false;
    return kernel_make_array(call, type_element_id(call->result_type.id), shape, elements, &result->string,
                             error);
}

bool array_check_comparable(const Call *call, size_t argument, const char *need, Error *error) {
    Type type = call->arguments[argument].type;
    if (!type_has_order(type)) {
        FAIL(error, SQLSTATE_UNDEFINED_FUNCTION, "could not identify %s for type %s", need,
             type_info(type_element_id(type.id))->sql_name);
    }
    return true;
}
