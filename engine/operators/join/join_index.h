/* join_index.h: finds the rows of a join's table by their 64-bit words. It is built once, from all the
 * words, so it needs no chains: the rows' numbers are sorted into one array, in which the rows of a
 * slot lie together. How a word finds its slot depends on the words:
 *
 *   dense    a bitmap has a bit for every possible word, and a word's slot is the count of set bits
 *            before its own. Two bits per possible word stay in the cache where an array would not.
 *   hashed   the top bits of the word's hash. Other words share the slot, so words are compared. */
#pragma once

#include <stdatomic.h>

#include "base/budget.h"
#include "base/cancel.h"
#include "engine/vector/instruction_set.h"
#include "engine/vector/selection.h"

typedef struct RankedBits {
    uint32_t bits;
    uint32_t rank; /* set bits in all the earlier ones */
} RankedBits;

enum {
    TREE_FANOUT_BITS = 4,
    TREE_FANOUT = 1 << TREE_FANOUT_BITS,
};

/* Level 0 has a rank per entry, and each level above it the least of every TREE_FANOUT below. */
typedef struct MinimumTree {
    const int64_t *levels[32 / TREE_FANOUT_BITS];
    size_t level_count;
} MinimumTree;

typedef struct JoinIndex {
    size_t row_count;
    size_t slot_count;
    RankedBits *bitmap; /* dense only */
    size_t bitmap_length;
    unsigned hash_shift;      /* hashed only */
    uint64_t *entry_words;    /* hashed only: beside `entries` */
    uint32_t *starts;         /* where each slot's entries begin; unused if each has exactly one */
    uint32_t *entries;        /* row numbers */
    MinimumTree second_ranks; /* see join_inequality.h */
} JoinIndex;

/* The probing rows that have a slot, and the entries that each has yet to be paired with. */
typedef struct Candidates {
    uint16_t *rows;
    uint32_t *next;
    uint32_t *end;
    size_t count;
    size_t done; /* rows that pairing has passed */
    const uint64_t *words;
    const int64_t *second_limits; /* NULL, or per row: entries whose second rank is higher are skipped */
} Candidates;

/* Up to BATCH_ROWS pairs whose words are equal, in the order of the probing rows. */
typedef struct Pairs {
    uint32_t *probe_rows;
    uint32_t *build_rows;
    size_t count;
} Pairs;

/* Which rows of the table have a match. All workers add to it at once, and it never forgets. */
typedef struct Matches {
    _Atomic uint8_t *rows;
    /* Per entry of the index: how many of the next ones in its slot are known to have a match. Only for
     * joins that need no more pairs for such a row. */
    _Atomic uint32_t *skips;
} Matches;

/* Takes the memory, in `owner`. No word is above `last_word`. */
MUST_USE bool join_index_plan(JoinIndex *index, size_t row_count, uint64_t last_word, Budget *budget,
                              Arena *owner, Error *error);

typedef struct JoinKernels {
    /* Fills a planned index, from a word per row. Within a slot, rows keep their places in `order`, a list of
     * all their numbers; NULL lists them from 0 up. */
    MUST_USE bool (*build)(JoinIndex *index, const uint64_t *words, const uint32_t *order,
                           const Cancel *cancel, Error *error);
    Candidates (*locate)(const JoinIndex *index, const uint64_t *words, Selection live, Arena *scratch);
    /* The next pairs, of which no probing row gets more than `share`. With less than BATCH_ROWS, a row may
     * be passed with entries left. */
    Pairs (*pair)(const JoinIndex *index, Candidates *candidates, size_t share, Arena *scratch);
    /* The next pairs, leaving out rows of the table that have a match where that saves work. */
    Pairs (*pair_unmatched)(const JoinIndex *index, Candidates *candidates, const Matches *matches,
                            Arena *scratch);
} JoinKernels;

DECLARE_KERNEL_TABLE(JoinKernels, join_kernels);
