/* key_table.h: numbers the distinct keys that it is shown, from 0 up, and keeps a row for each. Null
 * is a key like any other. It finds a key in the cheapest of three ways that the keys so far allow,
 * and changes over, indexing its rows again, when one arrives that does not fit:
 *
 *   direct   the packed word indexes an array
 *   packed   the packed word is looked up in a hash table, and is all that needs comparing
 *   hashed   a hash finds candidates, which are compared with the stored rows
 *
 * A string key takes part in packing through a number, from a small table of its own. With a
 * dictionary vector that number is found once per entry. One thread uses a table at a time. */
#pragma once

#include "engine/operators/rows.h"

typedef struct KeyTable KeyTable;

/* Every field of the layout is a key. */
KeyTable *key_table_create(Arena *arena, const RowLayout *layout, Budget *budget);
RowStore *key_table_rows(KeyTable *table);
/* The number of each live row's key. */
MUST_USE uint32_t *key_table_insert(KeyTable *table, const Vector *keys, Selection live, Arena *scratch,
                                    Error *error);
/* Leaves the rows so far where they are, but no longer finds them: their keys would get new numbers. */
void key_table_forget(KeyTable *table);
/* Frees the index of a table that will get no more keys. Its rows stay. */
void key_table_drop_index(KeyTable *table);
/* Whether it finds keys without hashing, and so stays fast however many it holds. */
bool key_table_is_direct(const KeyTable *table);
/* Readies a new table for about this many keys, none of them from a dictionary. */
void key_table_expect_stored(KeyTable *table, size_t key_count);
