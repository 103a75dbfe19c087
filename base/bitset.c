#include "base/bitset.h"

#include <string.h>

static uint64_t word_at(Bitset set, size_t index) {
    return index < set.word_count ? set.words[index] : 0;
}

static void grow(Arena *arena, Bitset *set, size_t word_count) {
    if (word_count <= set->word_count) {
        return;
    }
    uint64_t *words = NEW_ARRAY(arena, uint64_t, word_count);
    if (set->word_count > 0) {
        memcpy(words, set->words, set->word_count * sizeof *words);
    }
    *set = (Bitset){.words = words, .word_count = word_count};
}

void bitset_add(Arena *arena, Bitset *set, size_t member) {
    if (member / 64 >= set->word_count) {
        grow(arena, set, GREATER(member / 64 + 1, 2 * set->word_count));
    }
    bitmap_set(set->words, member);
}

void bitset_add_all(Arena *arena, Bitset *set, Bitset other) {
    grow(arena, set, other.word_count);
    for (size_t index = 0; index < other.word_count; index++) {
        set->words[index] |= other.words[index];
    }
}

void bitset_remove(Bitset *set, size_t member) {
    if (member / 64 < set->word_count) {
        bitmap_clear(set->words, member);
    }
}

Bitset bitset_copy(Arena *arena, Bitset set) {
    return (Bitset){.words = arena_copy(arena, set.words, set.word_count * sizeof *set.words),
                    .word_count = set.word_count};
}

Bitset bitset_union(Arena *arena, Bitset left, Bitset right) {
    Bitset result = bitset_copy(arena, left);
    bitset_add_all(arena, &result, right);
    return result;
}

Bitset bitset_intersection(Arena *arena, Bitset left, Bitset right) {
    Bitset result = bitset_copy(arena, left);
    for (size_t index = 0; index < result.word_count; index++) {
        result.words[index] &= word_at(right, index);
    }
    return result;
}

Bitset bitset_difference(Arena *arena, Bitset left, Bitset right) {
    Bitset result = bitset_copy(arena, left);
    for (size_t index = 0; index < result.word_count; index++) {
        result.words[index] &= ~word_at(right, index);
    }
    return result;
}

bool bitset_contains(Bitset set, size_t member) {
    return (word_at(set, member / 64) >> (member % 64)) & 1;
}

bool bitset_is_empty(Bitset set) {
    return bitset_next(set, 0) == BITSET_END;
}

bool bitset_is_subset(Bitset part, Bitset whole) {
    for (size_t index = 0; index < part.word_count; index++) {
        if ((part.words[index] & ~word_at(whole, index)) != 0) {
            return false;
        }
    }
    return true;
}

bool bitset_overlaps(Bitset left, Bitset right) {
    for (size_t index = 0; index < left.word_count; index++) {
        if ((left.words[index] & word_at(right, index)) != 0) {
            return true;
        }
    }
    return false;
}

size_t bitset_count(Bitset set) {
    size_t count = 0;
    for (size_t index = 0; index < set.word_count; index++) {
        count += (size_t)__builtin_popcountll(set.words[index]);
    }
    return count;
}

size_t bitset_next(Bitset set, size_t from) {
    uint64_t wanted = UINT64_MAX << (from % 64);
    for (size_t index = from / 64; index < set.word_count; index++, wanted = UINT64_MAX) {
        uint64_t word = set.words[index] & wanted;
        if (word != 0) {
            return index * 64 + (size_t)__builtin_ctzll(word);
        }
    }
    return BITSET_END;
}
