#include "proxy/session/shape.h"

ResultShape shape_copy(const ResultShape *shape, Arena *arena) {
    ResultShape copy = {.has_rows = shape->has_rows};
    FOR_EACH (field, shape->fields) {
        field.name = arena_copy_string(arena, field.name);
        field.type.shape = NULL;
        field.is_binary = false;
        ARRAY_PUSH(arena, &copy.fields, field);
    }
    return copy;
}

bool shape_is_same(const ResultShape *left, const ResultShape *right) {
    TRY(left->has_rows == right->has_rows && left->fields.count == right->fields.count);
    for (size_t index = 0; index < left->fields.count; index++) {
        const Field *first = &left->fields.items[index];
        const Field *second = &right->fields.items[index];
        TRY(first->type.id == second->type.id && first->type.modifier == second->type.modifier &&
            strcmp(first->name, second->name) == 0);
    }
    return true;
}
