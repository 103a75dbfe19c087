/* join_index.h: finds the rows of a join's table by their 64-bit words. It is built once, from all the
 * words, so it needs no chains: the rows' numbers are sorted into one array, in which the rows of a
 * slot lie together. How a word finds its slot depends on the words:
 *
 *   dense    a bitmap has a bit for every possible word, and a word's slot is the count of set bits
 *            before its own. Two bits per possible word stay in the cache where an array would not.
 *   hashed   the words are hashes, and the slot is their top bits. Other words share it, so words are
 *            compared.
 *
 * The rows are first dealt into buckets by the top bits of their words. Each bucket owns one stretch of
 * every array, so threads fill different buckets at once, and each works within its cache. */
#pragma once

#include <stdatomic.h>

#include "base/budget.h"
#include "engine/vector/instruction_set.h"
#include "engine/vector/vector.h"

typedef struct RankedBits {
    uint32_t bits;
    uint32_t rank; /* set bits in all the earlier ones */
} RankedBits;

enum {
    MOST_BUCKET_BITS = 8,
    MOST_BUCKETS = 1 << MOST_BUCKET_BITS,
    TREE_FANOUT_BITS = 4,
    TREE_FANOUT = 1 << TREE_FANOUT_BITS,
};

/* Level 0 has a rank per entry, and each level above it the least of every TREE_FANOUT below. */
typedef struct MinimumTree {
    const int64_t *levels[32 / TREE_FANOUT_BITS];
    size_t level_count;
} MinimumTree;

/* Where a bucket's stretches begin. They end where those of the next begin. */
typedef struct Bucket {
    size_t first_entry;
    size_t first_slot;
    size_t first_bits; /* in the bitmap */
} Bucket;

typedef struct JoinIndex {
    size_t row_count;
    size_t slot_count;
    RankedBits *bitmap;       /* dense only */
    unsigned slot_shift;      /* hashed only */
    uint64_t *entry_words;    /* beside `entries`; once the index is built, hashed only */
    uint32_t *starts;         /* where each slot's entries begin; NULL if each has exactly one */
    uint32_t *entries;        /* row numbers */
    MinimumTree second_ranks; /* see join_inequality.h */
    Bucket *buckets;          /* and one more, for the ends */
    size_t bucket_count;
    unsigned bucket_shift;
} JoinIndex;

/* The probing rows that have a slot, and the entries that each has yet to be paired with. */
typedef struct Candidates {
    uint16_t *rows;
    uint32_t *next;
    uint32_t *end;
    size_t count;
    size_t done; /* rows that pairing has passed */
    Selection probing;
    const uint64_t *words;
    const int64_t *second_limits; /* NULL, or per row: entries whose second rank is higher are skipped */
} Candidates;

/* Up to BATCH_ROWS pairs whose words are equal, in the order of the probing rows. */
typedef struct Pairs {
    uint32_t *probe_rows;
    uint32_t *build_rows;
    Selection live;
    bool is_in_place; /* each pair has the number of its probing row, so left columns need no gathering */
} Pairs;

/* Which rows of the table have a match. All workers add to it at once, and it never forgets. */
typedef struct Matches {
    _Atomic uint8_t *rows;
    /* Per entry of the index: how many of the next ones in its slot are known to have a match. Only for
     * joins that need no more pairs for such a row. */
    _Atomic uint32_t *skips;
} Matches;

/* Chooses the kind and the buckets, and takes the memory of the bitmap and the entries, in `owner`. No word
 * is above `last_word`. The caller provides `entry_words` and the buckets' first entries. */
MUST_USE bool join_index_plan(JoinIndex *index, size_t row_count, uint64_t last_word, Budget *budget,
                              Arena *owner, Error *error);
/* Once the buckets of a dense index are marked, or at once for a hashed one. */
MUST_USE bool join_index_plan_slots(JoinIndex *index, Budget *budget, Arena *owner, Error *error);

typedef struct JoinKernels {
    /* Building, in the order of the steps. The first adds to a count per bucket. The second adds entries for
     * the rows from `first_row` on, at a place per bucket that it moves on. */
    void (*count)(const JoinIndex *index, const uint64_t *words, size_t count, uint32_t *counts);
    void (*deal)(const JoinIndex *index, const uint64_t *words, size_t count, size_t first_row,
                 uint32_t *places);
    /* For a dense index. Leaves the number of the bucket's slots in the next bucket's `first_slot`. */
    void (*mark)(const JoinIndex *index, size_t bucket);
    /* Sorts the bucket's entries, given as copies, into their slots, within which they keep their order. */
    void (*fill)(const JoinIndex *index, size_t bucket, const uint64_t *words, const uint32_t *rows);

    Candidates (*locate)(const JoinIndex *index, const uint64_t *words, Selection live, Arena *scratch);
    /* The same for a dense index on one key, straight from a flat vector of at most 64 bits with no nulls. */
    Candidates (*locate_keys)(const JoinIndex *index, const Vector *keys, Bounds range, Selection live,
                              Arena *scratch);
    /* The next pairs, of which no probing row gets more than `share`. With less than BATCH_ROWS, a row may
     * be passed with entries left. Given `matches`, it leaves out rows that have one where that saves work.
     */
    Pairs (*pair)(const JoinIndex *index, Candidates *candidates, size_t share, const Matches *matches,
                  Arena *scratch);
} JoinKernels;

DECLARE_KERNEL_TABLE(JoinKernels, join_kernels);
