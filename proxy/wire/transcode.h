/* transcode.h: the text inside values in the binary format, which is in the client's character set like any
 * other. It may lie deep inside arrays and records, each of whose lengths then changes. */
#pragma once

#include "base/charset.h"
#include "engine/types/type.h"

/* Whether a value of the type may have any. */
bool transcode_has_text(TypeId id);
/* Appends the value with its text converted. What is malformed is passed on for the type's reader to refuse.
 */
MUST_USE bool transcode_binary(CharsetConversion *convert, const CharsetTable *table, TypeId id,
                               const char *bytes, size_t length, Buffer *output, Error *error);
