#include "engine/functions/remember.h"

const void *remember_anew(const Call *call, const StringView *text, Interpreter *interpret, Error *error) {
    if (*call->state == NULL) {
        Remembered first = {.arena = arena_create_child(call->state_arena)};
        *call->state = arena_copy(call->state_arena, &first, sizeof first);
    }
    Remembered *last = *call->state;
    arena_reset(last->arena);
    const char *copy = arena_copy_text(last->arena, string_data(text), text->length);
    last->text = string_view(copy, text->length);
    last->meaning = interpret(copy, last->arena, error);
    return last->meaning;
}
