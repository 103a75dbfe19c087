/* name_split.h: identifiers that come inside a string, as in the setting search_path or 'a.b'::regclass. */
#pragma once

#include "catalog/name.h"

/* Appends the names, quoted or not, that `separator` divides the text into. False if it is malformed. */
bool name_split(const char *text, char separator, Arena *arena, NameList *names);
