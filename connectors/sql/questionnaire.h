/* questionnaire.h: several small queries about a source's catalog, sent as one to save round trips. It suits
 * PostgreSQL and MySQL. */
#pragma once

#include "connectors/sql/driver.h"

/* All its expressions are text, of one collation. */
typedef struct Section {
    const char *rank; /* never null; the rows come in the order of its bytes */
    const char *fields;
    size_t field_count;
    const char *source; /* what follows FROM */
    TextRows rows;      /* the answer */
} Section;

MUST_USE bool questionnaire_ask(Link *link, Section *sections, size_t count, Arena *scratch, Error *error);
