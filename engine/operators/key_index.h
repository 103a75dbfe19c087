/* key_index.h: the three indexes behind a KeyTable. Each maps a key to the number of its row, and
 * gives a key that it has not seen the next number. */
#pragma once

#include "engine/operators/rows.h"

typedef enum IndexKind {
    INDEX_DIRECT,
    INDEX_PACKED,
    INDEX_HASHED,
} IndexKind;

typedef struct KeyIndex {
    IndexKind kind;
    Block *slots;
    size_t slot_count; /* a power of two, unless the index is direct */
    size_t key_count;
    size_t first_number; /* that of its first key */
} KeyIndex;

/* Empties it. A direct index has `size` slots; the others get room for at least `size` keys. */
MUST_USE bool key_index_reset(KeyIndex *index, IndexKind kind, size_t size, Budget *budget, Error *error);
bool key_index_has_room(const KeyIndex *index, size_t added);

/* For direct and packed indexes. Fills `numbers`, and returns the rows whose keys were new. */
Selection key_index_insert_words(KeyIndex *index, const uint64_t *words, Selection live, uint32_t *numbers,
                                 Arena *scratch);

/* For a hashed index. Fills `numbers`, and appends the new keys to the store. */
MUST_USE bool key_index_insert_hashed(KeyIndex *index, RowStore *store, const Vector *keys,
                                      const uint64_t *hashes, Selection live, uint32_t *numbers,
                                      Arena *scratch, Error *error);
/* Adds keys that are known to be new, and are in the store already. */
void key_index_add_hashes(KeyIndex *index, const uint64_t *hashes, size_t count);
/* Moves a hashed index to a larger array, which needs no look at the keys. */
MUST_USE bool key_index_grow_hashed(KeyIndex *index, size_t key_count, Budget *budget, Error *error);
