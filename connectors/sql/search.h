/* search.h: finding a table whose name is not exactly the source's: it is in another case, its schema is the
 * default one, or there is none. A search is a Definition with no columns. Its fingerprint lists the names
 * that could match, as pairs of a schema and a table or "". So it is remembered and checked as a table is,
 * and a name that stood for nothing is not looked for again until a candidate appears. */
#pragma once

#include "connectors/sql/driver.h"

struct Search {
    Name schema; /* its text is NULL for the default one */
    Name table;
};

enum {
    SEARCH_FIELD_COUNT = 2
};

/* Held until `holder` is destroyed. Its names are only its key in a DefinitionCache. */
Definition *search_create(Search search, Arena *holder);

/* For drivers: a condition that a column meets if it could match the name. It suits PostgreSQL and MySQL. */
const char *search_match(const char *column, Name name, const Dialect *dialect, Arena *arena);
/* For drivers that have no query for it: takes the fingerprint from the lists of schemas and tables. */
MUST_USE bool search_by_listing(Link *link, Definition *definition, Arena *scratch, Error *error);

/* The position of the schema that a name stands for, or NAME_NOT_FOUND. */
size_t search_find_schema(Name schema, StringList schemas);

typedef struct Finding {
    const char *schema; /* both as the source spells them, or NULL */
    const char *table;
    const char *rival; /* NULL, or one of the several tables that match */
} Finding;

/* What the fingerprint shows. The names lie in it. */
Finding search_conclude(const Definition *definition, Arena *scratch);
/* Words a finding that has no table. */
void search_report_missing(Search search, Finding finding, const char *catalog, Error *error);
