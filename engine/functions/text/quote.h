/* quote.h: text written as a name or a string of SQL, in the way that PostgreSQL would write it. */
#pragma once

#include "engine/functions/kernel.h"

/* In quotes only if it would not be read back as it is. */
MUST_USE bool quote_identifier(const Call *call, StringView name, StringView *result, Error *error);
void quote_name_write(const char *name, Buffer *output);
/* With an "E" before it if it holds a backslash. */
MUST_USE bool quote_literal(const Call *call, StringView text, StringView *result, Error *error);
