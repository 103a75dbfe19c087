/* encode.h: SQL values as JSON text, as to_json gives them. The functions that make jsonb parse this text. */
#pragma once

#include "base/json.h"
#include "engine/types/oid_vector.h"

/* The value may be null. */
void json_encode(TypeId type, const Value *value, const Environment *environment, Buffer *output);
/* An array or a record, with `separator` between the items of its top level. */
void json_encode_items(TypeId type, const StringView *value, const char *separator,
                       const Environment *environment, Buffer *output);
/* As an object's key, which is always a string. The value is not null. */
MUST_USE bool json_encode_key(TypeId type, const Value *value, const Environment *environment, Buffer *output,
                              Error *error);

static inline bool json_type_has_items(TypeId type) {
    return type == TYPE_RECORD || type_is_array(oid_vector_as_array(type));
}
