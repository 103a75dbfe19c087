/* expression_table.h: a hash table keyed by how expressions are written (expression_equal), so that
 * work on long lists of them stays linear. A zeroed table is empty. */
#pragma once

#include "engine/plan/expression.h"

typedef struct ExpressionEntry {
    const Expression *key;
    uint64_t hash;
    /* These two are the caller's, and start as zeros. */
    const Expression *value;
    size_t count;
} ExpressionEntry;

typedef struct ExpressionTable {
    ExpressionEntry *entries;
    size_t capacity; /* a power of two */
    size_t count;
} ExpressionTable;

/* An entry stays where it is until the next one is added. */
ExpressionEntry *expression_table_find(const ExpressionTable *table, const Expression *key);
ExpressionEntry *expression_table_find_or_add(Arena *arena, ExpressionTable *table, const Expression *key);

/* The first of each set of equal expressions, in order. Volatile ones all stay. */
ExpressionList expression_list_without_repeats(Arena *arena, ExpressionList list);
