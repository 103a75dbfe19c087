#include "base/bitset.h"

#include <string.h>

static size_t end_word(Bitset set) {
    return (size_t)set.first_word + set.word_count;
}

static bool stores_word(Bitset set, size_t index) {
    return index - set.first_word < set.word_count;
}

static uint64_t word_at(Bitset set, size_t index) {
    return stores_word(set, index) ? set.words[index - set.first_word] : 0;
}

/* Makes it store the words from `first` up to `end`, at least. A side that grows at least doubles the set. */
static void cover(Arena *arena, Bitset *set, size_t first, size_t end) {
    if (set->word_count > 0) {
        if (first >= set->first_word && end <= end_word(*set)) {
            return;
        }
        size_t doubled_first = set->first_word - LESSER(set->first_word, set->word_count);
        first = first < set->first_word ? LESSER(first, doubled_first) : set->first_word;
        end = end > end_word(*set) ? GREATER(end, end_word(*set) + set->word_count) : end_word(*set);
    }
    uint64_t *words = NEW_ARRAY(arena, uint64_t, end - first);
    if (set->word_count > 0) {
        memcpy(&words[set->first_word - first], set->words, set->word_count * sizeof *words);
    }
    *set = (Bitset){.words = words, .word_count = (uint32_t)(end - first), .first_word = (uint32_t)first};
}

/* The same set, sharing its words, without the empty ones at either end. */
static Bitset trimmed(Bitset set) {
    while (set.word_count > 0 && set.words[set.word_count - 1] == 0) {
        set.word_count--;
    }
    while (set.word_count > 0 && set.words[0] == 0) {
        set = (Bitset){
            .words = set.words + 1, .word_count = set.word_count - 1, .first_word = set.first_word + 1};
    }
    return set;
}

/* The part of `set` in the words that `other` stores too, sharing its words. */
static Bitset clipped(Bitset set, Bitset other) {
    uint32_t first = GREATER(set.first_word, other.first_word);
    size_t end = LESSER(end_word(set), end_word(other));
    if (first >= end) {
        return (Bitset){0};
    }
    return (Bitset){.words = &set.words[first - set.first_word],
                    .word_count = (uint32_t)(end - first),
                    .first_word = first};
}

void bitset_add(Arena *arena, Bitset *set, size_t member) {
    cover(arena, set, member / 64, member / 64 + 1);
    bitmap_set(set->words, member - (size_t)set->first_word * 64);
}

void bitset_add_all(Arena *arena, Bitset *set, Bitset other) {
    other = trimmed(other);
    if (other.word_count == 0) {
        return;
    }
    cover(arena, set, other.first_word, end_word(other));
    uint64_t *words = &set->words[other.first_word - set->first_word];
    for (size_t at = 0; at < other.word_count; at++) {
        words[at] |= other.words[at];
    }
}

void bitset_remove(Bitset *set, size_t member) {
    if (stores_word(*set, member / 64)) {
        bitmap_clear(set->words, member - (size_t)set->first_word * 64);
    }
}

Bitset bitset_copy(Arena *arena, Bitset set) {
    set = trimmed(set);
    set.words = arena_copy(arena, set.words, set.word_count * sizeof *set.words);
    return set;
}

Bitset bitset_union(Arena *arena, Bitset left, Bitset right) {
    Bitset result = bitset_copy(arena, left);
    bitset_add_all(arena, &result, right);
    return result;
}

Bitset bitset_intersection(Arena *arena, Bitset left, Bitset right) {
    Bitset result = bitset_copy(arena, clipped(left, right));
    for (size_t at = 0; at < result.word_count; at++) {
        result.words[at] &= word_at(right, result.first_word + at);
    }
    return result;
}

Bitset bitset_difference(Arena *arena, Bitset left, Bitset right) {
    Bitset result = bitset_copy(arena, left);
    for (size_t at = 0; at < result.word_count; at++) {
        result.words[at] &= ~word_at(right, result.first_word + at);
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
    for (size_t at = 0; at < part.word_count; at++) {
        if ((part.words[at] & ~word_at(whole, part.first_word + at)) != 0) {
            return false;
        }
    }
    return true;
}

bool bitset_overlaps(Bitset left, Bitset right) {
    left = clipped(left, right);
    for (size_t at = 0; at < left.word_count; at++) {
        if ((left.words[at] & word_at(right, left.first_word + at)) != 0) {
            return true;
        }
    }
    return false;
}

size_t bitset_count(Bitset set) {
    size_t count = 0;
    for (size_t at = 0; at < set.word_count; at++) {
        count += (size_t)__builtin_popcountll(set.words[at]);
    }
    return count;
}

size_t bitset_next(Bitset set, size_t from) {
    size_t least = (size_t)set.first_word * 64;
    size_t offset = GREATER(from, least) - least;
    uint64_t wanted = UINT64_MAX << (offset % 64);
    for (size_t at = offset / 64; at < set.word_count; at++, wanted = UINT64_MAX) {
        uint64_t word = set.words[at] & wanted;
        if (word != 0) {
            return least + at * 64 + (size_t)__builtin_ctzll(word);
        }
    }
    return BITSET_END;
}
