#include "engine/operators/join/join_index.h"

enum {
    /* The index is dense if the possible words number no more than one of these allows. */
    DENSE_WORDS_ALWAYS = 1 << 23,
    DENSE_WORDS_PER_ROW = 64,
    /* This one takes more memory than hashing would, so the bitmap must be small for the cache and the
     * budget. */
    SPARSE_WORDS_PER_ROW = 512,
    SPARSE_WORDS_AT_MOST = 1 << 27,
    BUDGET_BYTES_PER_SPARSE_WORD = 16,
    /* Clearing and ranking the bitmap must not dwarf the work on a handful of rows. */
    DENSE_WORDS_PER_ROW_AT_MOST = 1 << 14,
    ROWS_PER_BUCKET = 1 << 15,
    RANKED_WORD_BITS = 5,
};

static bool suits_dense(size_t row_count, uint64_t last_word, const Budget *budget) {
    size_t affordable =
        LESSER(budget_limit_bytes(budget) / BUDGET_BYTES_PER_SPARSE_WORD, SPARSE_WORDS_AT_MOST);
    return (last_word < DENSE_WORDS_ALWAYS || last_word < DENSE_WORDS_PER_ROW * row_count ||
            last_word < LESSER(SPARSE_WORDS_PER_ROW * row_count, affordable)) &&
           last_word < DENSE_WORDS_PER_ROW_AT_MOST * (row_count + 64);
}

static MUST_USE bool plan_dense(JoinIndex *index, unsigned bucket_bits, uint64_t last_word, Budget *budget,
                                Arena *owner, Error *error) {
    size_t length = last_word / 32 + 1;
    index->bucket_shift = GREATER(bit_width(last_word), bucket_bits + RANKED_WORD_BITS) - bucket_bits;
    index->bucket_count = (last_word >> index->bucket_shift) + 1;
    for (size_t bucket = 0; bucket <= index->bucket_count; bucket++) {
        index->buckets[bucket].first_bits = LESSER((bucket << index->bucket_shift) / 32, length);
    }
    return (index->bitmap = budget_alloc(budget, owner, length * sizeof(RankedBits), error)) != NULL;
}

static void plan_hashed(JoinIndex *index, unsigned bucket_bits) {
    unsigned slot_bits = bit_width(index->row_count + index->row_count / 2 + 1);
    index->slot_shift = 64 - slot_bits;
    index->bucket_shift = 64 - bucket_bits;
    index->bucket_count = (size_t)1 << bucket_bits;
    for (size_t bucket = 1; bucket <= index->bucket_count; bucket++) {
        index->buckets[bucket].first_slot = ((size_t)1 << slot_bits) / index->bucket_count;
    }
}

bool join_index_plan(JoinIndex *index, size_t row_count, uint64_t last_word, Budget *budget, Arena *owner,
                     Error *error) {
    unsigned bucket_bits = LESSER(bit_width(row_count / ROWS_PER_BUCKET), MOST_BUCKET_BITS);
    *index = (JoinIndex){.row_count = row_count, .buckets = NEW_ARRAY(owner, Bucket, (1 << bucket_bits) + 1)};
    if (suits_dense(row_count, last_word, budget)) {
        TRY(plan_dense(index, bucket_bits, last_word, budget, owner, error));
    } else {
        plan_hashed(index, bucket_bits);
    }
    index->buckets[index->bucket_count].first_entry = row_count;
    return (index->entries = budget_alloc(budget, owner, row_count * sizeof(uint32_t), error)) != NULL;
}

bool join_index_plan_slots(JoinIndex *index, Budget *budget, Arena *owner, Error *error) {
    for (size_t bucket = 1; bucket <= index->bucket_count; bucket++) {
        index->buckets[bucket].first_slot = index->slot_count += index->buckets[bucket].first_slot;
    }
    if (index->bitmap == NULL || index->slot_count < index->row_count) {
        TRY(index->starts = budget_alloc(budget, owner, (index->slot_count + 1) * sizeof(uint32_t), error));
        index->starts[index->slot_count] = (uint32_t)index->row_count;
    }
    return true;
}
