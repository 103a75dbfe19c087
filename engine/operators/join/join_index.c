#include "engine/operators/join/join_index.h"

enum {
    /* The index is dense if the possible words number no more than either of these allows. */
    DENSE_WORDS_ALWAYS = 1 << 23,
    DENSE_WORDS_PER_ROW = 128,
    /* Clearing and ranking the bitmap must not dwarf the work on a handful of rows. */
    DENSE_WORDS_PER_ROW_AT_MOST = 1 << 14,
};

static bool suits_dense(size_t row_count, uint64_t last_word) {
    return last_word < GREATER(DENSE_WORDS_ALWAYS, DENSE_WORDS_PER_ROW * row_count) &&
           last_word < DENSE_WORDS_PER_ROW_AT_MOST * (row_count + 64);
}

bool join_index_plan(JoinIndex *index, size_t row_count, uint64_t last_word, Budget *budget, Arena *owner,
                     Error *error) {
    *index = (JoinIndex){.row_count = row_count, .slot_count = row_count};
    if (suits_dense(row_count, last_word)) {
        index->bitmap_length = last_word / 32 + 1;
        TRY(index->bitmap = budget_alloc(budget, owner, index->bitmap_length * sizeof(RankedBits), error));
    } else {
        unsigned slot_bits = bit_width(row_count + row_count / 2 + 1);
        index->slot_count = (size_t)1 << slot_bits;
        index->hash_shift = 64 - slot_bits;
        TRY(index->entry_words = budget_alloc(budget, owner, row_count * sizeof(uint64_t), error));
    }
    TRY(index->starts = budget_alloc(budget, owner, (index->slot_count + 1) * sizeof(uint32_t), error));
    return (index->entries = budget_alloc(budget, owner, row_count * sizeof(uint32_t), error)) != NULL;
}
