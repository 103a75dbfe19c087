/* code_map.h: numbers the values of vectors by some slower means, which a dictionary's entries need to go
 * through only once each. It serves one thread. */
#pragma once

#include "base/budget.h"
#include "engine/vector/vector.h"

#define NO_CODE UINT32_MAX

typedef struct CodeMap CodeMap;

/* Gives a number below NO_CODE for each of the rows, of which none is null. */
typedef uint32_t *Numberer(void *context, const Vector *vector, Selection valid, Arena *scratch,
                           Error *error);

CodeMap *code_map_create(Numberer *numberer, void *context, Budget *budget, Arena *arena);
MUST_USE uint32_t *code_map_number(CodeMap *map, const Vector *vector, Selection valid, Arena *scratch,
                                   Error *error);
