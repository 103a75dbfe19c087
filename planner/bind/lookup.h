/* lookup.h: finding a column by its name, and an expression among those seen before, in constant
 * time, so that binding stays linear however wide a table or a select list is. */
#pragma once

#include "planner/bind/binder.h"

#define LOOKUP_NONE SIZE_MAX

typedef struct HashLink {
    uint32_t hash;
    uint32_t next; /* an item's number plus one; 0 ends the chain */
} HashLink;

/* Chains together the items of a list that have the same hash. */
typedef struct HashChains {
    ARRAY(HashLink) links;
    uint32_t *heads;
    size_t head_count;
} HashChains;

/* A column as a query's text sees it. */
typedef struct NamedColumn {
    const char *name;
    const Expression *value;     /* NULL if it cannot be read */
    const char *unreadable_type; /* why not */
    bool folds_case;             /* the name comes from a file or a foreign table */
    int position;                /* of the text that gave it, if any */
} NamedColumn;
typedef ARRAY(NamedColumn) NamedColumnList;

/* Set `columns` and leave the rest zero. */
typedef struct ColumnIndex {
    NamedColumnList columns;
    HashChains chains;
} ColumnIndex;

typedef enum NameMatch {
    NAME_MATCH_EXACT,
    NAME_MATCH_FOLDED, /* as name_find_folded says, among the columns that fold case */
} NameMatch;

/* Whether `name` stands for `candidate`, whose case may differ if it `folds_case`. */
bool name_matches(Name name, const char *candidate, bool folds_case);
/* The number of the next column with that name; start with LOOKUP_NONE, which also ends the search. */
size_t column_index_next(Arena *arena, ColumnIndex *index, Name name, NameMatch match, size_t previous);
/* The kind of match that a name gets among these columns alone: exact if there is such a one. */
NameMatch column_index_best_match(Arena *arena, ColumnIndex *index, Name name);

/* Expressions, numbered in the order of their adding. Zeroed, it is empty. */
typedef struct ExpressionIndex {
    ExpressionList expressions;
    HashChains chains;
} ExpressionIndex;

/* A NULL expression takes a number but is never found. */
void expression_index_add(Arena *arena, ExpressionIndex *index, const Expression *expression);
/* The number of the first one that is equal to `expression`, or LOOKUP_NONE. */
size_t expression_index_find(const ExpressionIndex *index, const Expression *expression);

/* The keys or the aggregates of one aggregation. Those that are written alike share a column. */
typedef struct Definitions {
    AssignmentList assignments;
    ExpressionIndex index;
} Definitions;

/* Each gives a reference to the expression's column; the first gives NULL if it has none. */
const Expression *definitions_find(Binder *binder, const Definitions *definitions,
                                   const Expression *expression);
const Expression *definitions_add(Binder *binder, Definitions *definitions, const char *name,
                                  const Expression *expression);
