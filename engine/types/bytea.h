/* bytea.h: the two ways in which text spells bytes. Both return the end of what they wrote, which is no
 * longer than the text. */
#pragma once

#include "base/error.h"

/* Pairs of digits, without "\x" before them. */
MUST_USE char *bytea_decode_hex(const char *text, const char *end, char *bytes, Error *error);
MUST_USE char *bytea_decode_escapes(const char *text, const char *end, char *bytes, Error *error);
