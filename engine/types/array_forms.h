/* array_forms.h: the text and binary forms of arrays. Readers are told the element's type, and fit each
 * element to its modifier as an assignment would. */
#pragma once

#include "engine/types/array.h"

MUST_USE bool array_read_text(Type element, const char *text, size_t length, const Environment *environment,
                              Arena *arena, Value *value, Error *error);
MUST_USE bool array_read_binary(Type element, const char *bytes, size_t length,
                                const Environment *environment, Arena *arena, Value *value, Error *error);
ValueWriter array_write_text, array_write_binary;
