/* attributes.h: an ODBC connection string is attributes, "key=value;key={value}". Within braces, "}}" is a
 * closing brace and nothing else is special. */
#pragma once

#include "base/buffer.h"
#include "catalog/option.h"

/* Keys come in lower case, and values without their quoting. */
OptionList attributes_parse(const char *text, Arena *arena);
bool attributes_need_braces(const char *value);
/* It uses braces only where it must, since drivers differ on what they mean. */
void attributes_append(Buffer *output, const char *key, const char *value);
/* Blanks out of a driver's message whatever it repeats of the string's secrets. */
void attributes_hide_secrets(const char *connection_string, char *message);
