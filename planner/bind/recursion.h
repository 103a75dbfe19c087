/* recursion.h: the query of a common table, which under WITH RECURSIVE may read its own result. Whether it
 * does shows only while it is bound: the left side of its UNION gives the work table's columns, and if the
 * right side then never reads that table, the two make an ordinary union. */
#pragma once

#include "planner/bind/relation.h"

typedef enum RecursionPart {
    RECURSION_WHOLE, /* of a query that is no UNION */
    RECURSION_WITH,  /* the union's own WITH clause */
    RECURSION_SEED,
    RECURSION_STEP,
    RECURSION_TRAILING_CLAUSES,
} RecursionPart;

typedef struct Recursion {
    const SyntaxCommonTable *syntax;
    const Scope *scope; /* around its query */

    /* The rest starts as zeros. */
    RecursionPart part; /* the one being bound */
    NamedColumnList columns;
    size_t written_count; /* the rest are those that SEARCH and CYCLE add */
    size_t number;
    const SyntaxFrom *reference;  /* the one that reads the work table */
    NamedColumnList work_columns; /* those that it gives */
    Located marks[2];             /* CYCLE's, for a cycle and for none */
    Type mark_type;
} Recursion;

/* recursion.c */

/* Gives columns that have the common table's names. */
MUST_USE bool bind_common_query(Recursion *recursion, bool may_recurse, Relation *relation, Error *error);
/* For a FROM item that names the table while its query is being bound. */
MUST_USE bool recursion_read(Recursion *recursion, const Scope *reader, const SyntaxFrom *syntax,
                             const char *alias, Relation *relation, Error *error);

/* search.c */

/* Checks the SEARCH and CYCLE clauses, and gives the names and types of the columns that they add. */
MUST_USE bool search_declare(Recursion *recursion, NamedColumnList *added, Error *error);
/* Those columns for a row of the step, or of the seed if `work_table` is empty. */
NamedColumnList search_compute(const Recursion *recursion, NamedColumnList row, NamedColumnList work_table);
Plan *search_drop_cycles(const Recursion *recursion, Relation work_table);
