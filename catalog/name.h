/* name.h: an identifier as a statement wrote it. */
#pragma once

#include "base/array.h"

typedef struct Name {
    const char *text; /* unquoted names are already in lower case */
    bool is_quoted;
} Name;

#define NAME_NOT_FOUND SIZE_MAX

/* Finds a name among those of a foreign catalog or a file: the exact match, or else, for an unquoted
 * name, the only one that matches in another case. Gives its index, or NAME_NOT_FOUND. */
size_t name_find_folded(Name name, StringList candidates);
