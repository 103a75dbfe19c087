/* bitset.h: sets of small numbers, growing in an arena. A zeroed Bitset is empty. Copying the
 * struct shares the words: use bitset_copy before changing a set that someone else holds. */
#pragma once

#include "base/arena.h"

typedef struct Bitset {
    uint64_t *words;
    uint32_t word_count;
    uint32_t first_word; /* those before it are empty and not stored, so a few large members take little */
} Bitset;

#define BITSET_END SIZE_MAX

void bitset_add(Arena *arena, Bitset *set, size_t member);
void bitset_add_all(Arena *arena, Bitset *set, Bitset other);
void bitset_remove(Bitset *set, size_t member);
Bitset bitset_copy(Arena *arena, Bitset set);
Bitset bitset_union(Arena *arena, Bitset left, Bitset right);
Bitset bitset_intersection(Arena *arena, Bitset left, Bitset right);
Bitset bitset_difference(Arena *arena, Bitset left, Bitset right);

bool bitset_contains(Bitset set, size_t member);
bool bitset_is_empty(Bitset set);
bool bitset_is_subset(Bitset part, Bitset whole);
bool bitset_overlaps(Bitset left, Bitset right);
size_t bitset_count(Bitset set);
/* The least member that is `from` or more, or BITSET_END. */
size_t bitset_next(Bitset set, size_t from);

#define FOR_EACH_BIT(member, set)                                     \
    for (size_t member = bitset_next(set, 0); (member) != BITSET_END; \
         (member) = bitset_next(set, (member) + 1))

/* Fixed-size bitmaps, whose owner knows their length. */

static inline size_t bitmap_words(size_t bits) {
    return (bits + 63) / 64;
}

static inline bool bitmap_get(const uint64_t *words, size_t bit) {
    return (words[bit / 64] >> (bit % 64)) & 1;
}

static inline void bitmap_set(uint64_t *words, size_t bit) {
    words[bit / 64] |= (uint64_t)1 << (bit % 64);
}

static inline void bitmap_clear(uint64_t *words, size_t bit) {
    words[bit / 64] &= ~((uint64_t)1 << (bit % 64));
}
