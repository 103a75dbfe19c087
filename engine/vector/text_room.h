/* text_room.h: a value's text or JSON can be far longer than the value, since each level of nesting doubles
 * its quotes or indents it further, and it is written to a Buffer, which cannot fail. So whoever writes a
 * value that a client can shape asks first. */
#pragma once

#include "engine/types/jsonb.h"
#include "engine/vector/vector.h"

/* These fail if a metered `arena` has no room for the text and a copy of it. Small values take no time. */
MUST_USE bool value_check_text_room(TypeId type, const Value *value, const Arena *arena, Error *error);
MUST_USE bool value_check_json_room(TypeId type, const Value *value, const Arena *arena, Error *error);
MUST_USE bool vector_check_text_room(const Vector *vector, size_t row, Arena *arena, Error *error);
MUST_USE bool jsonb_check_text_room(Jsonb value, bool is_pretty, const Arena *arena, Error *error);

/* Whether its text is both long and out of all proportion to it, and so not worth showing. */
bool value_has_swollen_text(TypeId type, const Value *value);
