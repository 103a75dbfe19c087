/* name.h: an identifier as a statement wrote it. */
#pragma once

#include "base/array.h"

/* As in PostgreSQL, the parser cuts a longer identifier to this. */
enum {
    NAME_LIMIT_BYTES = 63
};

typedef struct Name {
    const char *text; /* unquoted names are already in lower case */
    bool is_quoted;
} Name;

typedef ARRAY(Name) NameList;

/* catalog.schema.name. A part that was left out has a NULL text. */
typedef struct QualifiedName {
    Name catalog;
    Name schema;
    Name name;
} QualifiedName;

#define NAME_NOT_FOUND SIZE_MAX

/* Finds a name among those of a foreign catalog or a file: the exact match, or else, for an unquoted
 * name, the only one that matches in another case. Gives its index, or NAME_NOT_FOUND. A candidate
 * that is too long for an identifier is matched by as much of it as fits. */
size_t name_find_folded(Name name, StringList candidates);
/* Whether that would find the candidate, were it alone. */
bool name_may_mean(Name name, const char *candidate);

/* The parts that were written, joined with dots, as messages show them. */
const char *qualified_name_format(QualifiedName name, Arena *arena);
