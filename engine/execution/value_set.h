/* value_set.h: the constants of an IN list, arranged so that testing a row costs the same however
 * many there are. */
#pragma once

#include "engine/plan/expression.h"

typedef struct ValueSet ValueSet;

ValueSet *value_set_create(Arena *arena, const Expression *in_list);
/* The value of the IN for each live row of its first argument. */
Vector value_set_test(const ValueSet *set, const Vector *tested, Selection live, Arena *scratch);
