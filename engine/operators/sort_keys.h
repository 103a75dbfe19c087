/* sort_keys.h: turns the keys of rows into bits that sort as the rows must, whatever their types,
 * directions and null orders, and sorts those. Integers take only the bits that their bounds need. If all
 * keys together fit one word, that is all there is; otherwise each row gets a record of bytes, none of which
 * is a prefix of another. */
#pragma once

#include "base/cancel.h"
#include "base/endian.h"
#include "engine/operators/rows.h"
#include "engine/plan/plan.h"

typedef struct KeyCoding KeyCoding;

/* Only entries of one coding compare. */
typedef struct SortCoding {
    const KeyCoding *keys;
    size_t key_count;
    size_t leading_count; /* so many keys lead, as a window's partition does */
    bool has_records;
    bool has_strings;
    size_t integer_bits;
    size_t trailing_bits; /* of those, the ones after the leading keys */
} SortCoding;

typedef struct SortRecord {
    char *row;
    uint32_t length;
    uint32_t leading_length;
    uint8_t bytes[]; /* then zeros, up to a multiple of 8 */
} SortRecord;

typedef struct SortEntry {
    uint64_t word; /* with a record, the 8 bytes of it that the sort has come to */
    union {
        char *row;
        const SortRecord *record;
    };
} SortEntry;

/* How a row differs from the one before it. */
typedef enum SortMark {
    MARK_EQUAL,
    MARK_TRAILING_KEY,
    MARK_LEADING_KEY,
} SortMark;

/* For rows whose first fields are the keys, and whose values lie within the store's summaries. */
SortCoding sort_coding_create(Arena *arena, const RowStore *store, SortKeyList keys, size_t leading_count);
/* Writes an entry for each of the rows, which must all be live. */
MUST_USE bool sort_keys_encode(const SortCoding *coding, RowRefs refs, Heap *heap, Arena *scratch,
                               SortEntry *entries, Error *error);
/* The same from a flat vector per key, for entries that stand for no row. */
MUST_USE bool sort_keys_encode_vectors(const SortCoding *coding, const Vector *keys, size_t count, Heap *heap,
                                       Arena *scratch, SortEntry *entries, Error *error);

static inline uint64_t sort_record_word(const SortRecord *record, size_t depth) {
    return depth < record->length ? load_big64(record->bytes + depth) : 0;
}

/* The first multiple of 8, from `depth` on, at which the words differ. If none does, it is past their end. */
static inline size_t sort_records_agree(const SortRecord *left, const SortRecord *right, size_t depth) {
    while (depth < left->length &&
           load_little64(left->bytes + depth) == load_little64(right->bytes + depth)) {
        depth += 8;
    }
    return depth;
}

static inline char *sort_entry_row(const SortCoding *coding, SortEntry entry) {
    return coding->has_records ? entry.record->row : entry.row;
}

SortMark sort_entry_mark(const SortCoding *coding, SortEntry before, SortEntry entry);
/* Stable. `spare` is room for as many entries again. */
MUST_USE bool sort_entries(const SortCoding *coding, SortEntry *entries, SortEntry *spare, size_t count,
                           const Cancel *cancel, Error *error);
