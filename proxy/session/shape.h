/* shape.h: copying and comparing the columns of results. */
#pragma once

#include "proxy/session/receiver.h"

/* With names of its own, and every field in the text form. */
ResultShape shape_copy(const ResultShape *shape, Arena *arena);
/* In all that a client is told of them but their forms and origins. */
bool shape_is_same(const ResultShape *left, const ResultShape *right);
