/* sort_keys.h: turns the keys of stored rows into byte strings that sort as the rows must, whatever
 * their types, directions and null orders, and sorts those. No such string is a prefix of another. */
#pragma once

#include "base/cancel.h"
#include "engine/operators/rows.h"
#include "engine/plan/plan.h"

typedef struct SortRecord {
    char *row;
    size_t length;
    uint8_t bytes[]; /* then zeros, up to a multiple of 8 */
} SortRecord;

typedef struct SortEntry {
    uint64_t word; /* the 8 bytes of the record that the sort has come to, as a big-endian number */
    const SortRecord *record;
} SortEntry;

/* Writes an entry for each of the rows, which must all be live and whose first fields are the keys.
 * Integers are written relative to the store's bounds, so only entries of one store compare. */
MUST_USE bool sort_keys_encode(RowRefs refs, SortKeyList keys, Heap *heap, Arena *scratch, SortEntry *entries,
                               Error *error);

/* For entries as they were encoded. */
bool sort_entry_precedes(SortEntry left, SortEntry right);
/* Stable. `spare` is room for as many entries again. */
MUST_USE bool sort_entries(SortEntry *entries, SortEntry *spare, size_t count, const Cancel *cancel,
                           Error *error);
/* Makes a sorted entry again what it was when encoded. */
SortEntry sort_entry_rewind(SortEntry entry);
