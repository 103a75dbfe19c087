/* property.h: an object as a flat list of named texts, which is how it is stored and how it is copied. The
 * list leaves out the id, the kind and whatever is zero; a field that is a list gives one entry per item. */
#pragma once

#include "catalog/object.h"

OptionList property_list(const Object *object, Arena *arena);
/* Sets or appends to the field that `property` names, with a copy in `arena`. False if there is none. */
MUST_USE bool property_apply(Object *object, Option property, Arena *arena);
/* Whether the value must be encrypted. Every option of a connection is, so that none can be overlooked. */
bool property_is_secret(const Object *object, const char *key);
