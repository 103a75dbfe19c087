/* statistics.h: what MySQL or MariaDB knows about the size and the indexes of a table. */
#pragma once

#include "connectors/mysql/schema.h"
#include "connectors/sql/questionnaire.h"

enum {
    MYSQL_STATISTICS_SECTIONS = 2
};

/* Fills in that many sections. `table` is the condition that finds it in the information schema. */
void mysql_statistics_ask(const char *table, Section *sections, Arena *scratch);
/* The sections have their answers, and the definition its columns. This asks for more if they show any. */
MUST_USE bool mysql_statistics_add(Link *link, Flavor flavor, Definition *definition, const Section *sections,
                                   Arena *scratch, Error *error);
