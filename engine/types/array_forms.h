/* array_forms.h: the text and binary forms of arrays. The readers are ValueReaders that are also told
 * the element's type. */
#pragma once

#include "engine/types/array.h"

MUST_USE bool array_read_text(TypeId element, const char *text, size_t length, const Environment *environment,
                              Arena *arena, Value *value, Error *error);
MUST_USE bool array_read_binary(TypeId element, const char *bytes, size_t length,
                                const Environment *environment, Arena *arena, Value *value, Error *error);
ValueWriter array_write_text, array_write_binary;
/* As TypeInfo's `key`. */
Value array_key(const Value *value, Arena *arena);
