/* json_memory.h: parsing JSON that a client has supplied, which can take twenty times the size of its text.
 */
#pragma once

#include "base/json.h"

/* Its keys and values: no fewer than it has, if it is JSON. */
size_t json_count_values(const char *text, size_t length);
/* Reserves what parsing it takes, and parsing any JSON in its strings, until a metered `arena` is reset. */
MUST_USE bool json_reserve_with_strings(Arena *arena, const char *text, size_t length, Error *error);
/* As json_parse, but fails first if a metered `arena` has no room for that, and for a binary form of it. */
MUST_USE const JsonNode *json_parse_within(const Arena *arena, JsonParser *parser, const char *text,
                                           size_t length, JsonEscapes escapes, Error *error);
