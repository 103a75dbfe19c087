/* statistics.h: what PostgreSQL knows about the size, the values and the indexes of a table. */
#pragma once

#include "connectors/sql/questionnaire.h"

enum {
    POSTGRES_STATISTICS_SECTIONS = 3
};

/* Fills in that many sections. `oid` is an expression for the table's. */
void postgres_statistics_ask(const Definition *definition, const char *oid, Section *sections,
                             Arena *scratch);
/* The sections have their answers, and the definition its columns. */
void postgres_statistics_add(Definition *definition, const Section *sections, Arena *scratch);
