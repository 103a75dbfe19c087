#include <string.h>

#include "engine/operators/join/join_index.h"

enum {
    SHORT_RUN = 8
};

static ALWAYS_INLINE bool is_dense(const JoinIndex *index) {
    return index->bitmap != NULL;
}

static ALWAYS_INLINE bool has_one_entry_per_slot(const JoinIndex *index) {
    return index->starts == NULL;
}

static ALWAYS_INLINE uint32_t dense_slot(const RankedBits *bitmap, uint64_t word) {
    RankedBits ranked = bitmap[word / 32];
    return ranked.rank + (uint32_t)__builtin_popcount(ranked.bits & ((1U << word % 32) - 1));
}

static ALWAYS_INLINE size_t slot_of(const JoinIndex *index, uint64_t word) {
    return is_dense(index) ? dense_slot(index->bitmap, word) : word >> index->slot_shift;
}

/* Building. */

/* Rows that come in the order of their keys mostly are. */
static ALWAYS_INLINE bool are_of_one_bucket(const JoinIndex *index, const uint64_t *words, size_t count) {
    uint64_t differences = 0;
    for (size_t at = 0; at < count; at++) {
        differences |= words[at] ^ words[0];
    }
    return differences >> index->bucket_shift == 0;
}

static void count_rows(const JoinIndex *index, const uint64_t *words, size_t count, uint32_t *counts) {
    const unsigned shift = index->bucket_shift;
    if (are_of_one_bucket(index, words, count)) {
        counts[words[0] >> shift] += count;
        return;
    }
    for (size_t at = 0; at < count; at++) {
        counts[words[at] >> shift]++;
    }
}

static void deal(const JoinIndex *shared, const uint64_t *words, size_t count, size_t first_row,
                 uint32_t *places) {
    const JoinIndex index = *shared;
    if (index.bucket_count == 1 || are_of_one_bucket(&index, words, count)) {
        uint32_t *place = index.bucket_count == 1 ? places : &places[words[0] >> index.bucket_shift];
        memcpy(index.entry_words + *place, words, count * sizeof *words);
        uint32_t *restrict entries = index.entries + *place;
        *place += count;
        for (size_t at = 0; at < count; at++) {
            entries[at] = (uint32_t)(first_row + at);
        }
        return;
    }
    for (size_t at = 0; at < count; at++) {
        uint32_t place = places[words[at] >> index.bucket_shift]++;
        index.entry_words[place] = words[at];
        index.entries[place] = (uint32_t)(first_row + at);
    }
}

static void mark(const JoinIndex *index, size_t number) {
    Bucket *bucket = &index->buckets[number];
    RankedBits *bitmap = index->bitmap;
    const uint64_t *words = index->entry_words;
    memset(bitmap + bucket->first_bits, 0, (bucket[1].first_bits - bucket->first_bits) * sizeof *bitmap);
    size_t slot_count = 0;
    for (size_t at = bucket->first_entry, end = bucket[1].first_entry; at < end; at++) {
        uint32_t *bits = &bitmap[words[at] / 32].bits;
        slot_count += ~*bits >> words[at] % 32 & 1;
        *bits |= 1U << words[at] % 32;
    }
    bucket[1].first_slot = slot_count;
}

static void rank_bits(RankedBits *bitmap, const Bucket *bucket) {
    uint32_t rank = (uint32_t)bucket->first_slot;
    for (size_t at = bucket->first_bits, end = bucket[1].first_bits; at < end; at++) {
        bitmap[at].rank = rank;
        rank += (uint32_t)__builtin_popcount(bitmap[at].bits);
    }
}

/* A counting sort. It fills each slot from its end, which leaves `starts` at the beginnings. */
static ALWAYS_INLINE void sort_into_slots(const JoinIndex index, const Bucket *bucket, const uint64_t *words,
                                          const uint32_t *rows) {
    const size_t count = bucket[1].first_entry - bucket->first_entry;
    uint32_t *starts = index.starts;
    memset(starts + bucket->first_slot, 0, (bucket[1].first_slot - bucket->first_slot) * sizeof *starts);
    for (size_t at = 0; at < count; at++) {
        starts[slot_of(&index, words[at])]++;
    }
    uint32_t total = (uint32_t)bucket->first_entry;
    for (size_t slot = bucket->first_slot, end = bucket[1].first_slot; slot < end; slot++) {
        starts[slot] = total += starts[slot];
    }
    for (size_t at = count; at-- > 0;) {
        uint32_t place = --starts[slot_of(&index, words[at])];
        index.entries[place] = rows[at];
        if (!is_dense(&index)) {
            index.entry_words[place] = words[at];
        }
    }
}

static void fill(const JoinIndex *shared, size_t number, const uint64_t *words, const uint32_t *rows) {
    const JoinIndex index = *shared;
    const Bucket *bucket = &index.buckets[number];
    rank_bits(index.bitmap, bucket);
    if (!has_one_entry_per_slot(&index)) {
        sort_into_slots(index, bucket, words, rows);
        return;
    }
    for (size_t at = 0, count = bucket[1].first_entry - bucket->first_entry; at < count; at++) {
        index.entries[dense_slot(index.bitmap, words[at])] = rows[at];
    }
}

/* Probing. */

static ALWAYS_INLINE Candidates allocate_candidates(Selection live, Arena *scratch) {
    return (Candidates){.rows = selection_allocate(scratch, live.count),
                        .next = NEW_RAW_ARRAY(scratch, uint32_t, live.count + 1),
                        .end = NEW_RAW_ARRAY(scratch, uint32_t, live.count + 1),
                        .probing = live};
}

/* In these loops no branch depends on a load, so the cache misses of many rows overlap. */
static ALWAYS_INLINE Candidates locate_dense(const JoinIndex index, Vector keys, Layout layout, uint64_t base,
                                             uint64_t last_word, Selection live, Arena *scratch) {
    Candidates found = allocate_candidates(live, scratch);
    keys.layout = layout;
    keys.form = FORM_FLAT;
    FOR_EACH_LIVE_ROW(live, row, {
        uint64_t offset = (uint64_t)vector_integer(&keys, row) - base;
        uint64_t word = LESSER(offset, last_word);
        found.rows[found.count] = (uint16_t)row;
        found.next[found.count] = dense_slot(index.bitmap, word);
        found.count += index.bitmap[word / 32].bits >> word % 32 & (word == offset);
    });
    for (size_t at = 0; at < found.count && !has_one_entry_per_slot(&index); at++) {
        found.end[at] = index.starts[found.next[at] + 1];
        found.next[at] = index.starts[found.next[at]];
    }
    return found;
}

static Candidates locate_keys(const JoinIndex *index, const Vector *keys, Bounds range, Selection live,
                              Arena *scratch) {
    const uint64_t base = (uint64_t)range.minimum;
    const uint64_t last_word = (uint64_t)range.maximum - base;
    switch (keys->layout) {
    case LAYOUT_INT8:
        return locate_dense(*index, *keys, LAYOUT_INT8, base, last_word, live, scratch);
    case LAYOUT_INT16:
        return locate_dense(*index, *keys, LAYOUT_INT16, base, last_word, live, scratch);
    case LAYOUT_INT32:
        return locate_dense(*index, *keys, LAYOUT_INT32, base, last_word, live, scratch);
    default:
        return locate_dense(*index, *keys, LAYOUT_INT64, base, last_word, live, scratch);
    }
}

static Candidates locate(const JoinIndex *shared, const uint64_t *words, Selection live, Arena *scratch) {
    const JoinIndex index = *shared;
    if (is_dense(&index)) {
        return locate_dense(index, (Vector){.data = (void *)words}, LAYOUT_INT64, 0, UINT64_MAX, live,
                            scratch);
    }
    Candidates found = allocate_candidates(live, scratch);
    found.words = words;
    FOR_EACH_LIVE_ROW(live, row, {
        const uint32_t *start = &index.starts[slot_of(&index, words[row])];
        found.rows[found.count] = (uint16_t)row;
        found.next[found.count] = start[0];
        found.end[found.count] = start[1];
        found.count += start[0] != start[1];
    });
    return found;
}

/* Remembers how far it got, so that a run of matched entries is walked once and afterwards jumped. */
static ALWAYS_INLINE uint32_t skip_matched(const JoinIndex *index, const Matches *matches, uint32_t first,
                                           uint32_t end) {
    uint32_t entry = first;
    size_t jumps = 0;
    for (; entry < end && atomic_load_explicit(&matches->rows[index->entries[entry]], memory_order_relaxed);
         jumps++) {
        entry += 1 + atomic_load_explicit(&matches->skips[entry], memory_order_relaxed);
    }
    if (jumps > 1) {
        atomic_store_explicit(&matches->skips[first], entry - first - 1, memory_order_relaxed);
    }
    return entry;
}

/* The first entry from `entry` on whose rank is at most `limit`, or `end`. */
static uint32_t skip_higher(const MinimumTree *tree, size_t entry, uint32_t end, int64_t limit) {
    size_t level = 0;
    while (entry < end) {
        size_t node = entry >> level * TREE_FANOUT_BITS;
        if (tree->levels[level][node] > limit) {
            entry = (node + 1) << level * TREE_FANOUT_BITS;
            level += (node + 1) % TREE_FANOUT == 0 && level + 1 < tree->level_count;
        } else if (level > 0) {
            level--;
        } else {
            return (uint32_t)entry;
        }
    }
    return end;
}

/* Lists up to `room` entries from `*next` on, without those that `matches` or `limit` rule out. Either may be
 * NULL. */
static size_t list_long_run(const JoinIndex *index, uint32_t *next, uint32_t end, size_t room,
                            const Matches *matches, const int64_t *limit, uint32_t *entries) {
    size_t count = 0;
    uint32_t entry = *next;
    for (; entry < end && count < room; entry++) {
        if (matches != NULL) {
            entry = skip_matched(index, matches, entry, end);
        }
        if (limit != NULL) {
            entry = skip_higher(&index->second_ranks, entry, end, *limit);
        }
        entries[count] = entry;
        count += entry < end;
    }
    *next = LESSER(entry, end);
    return count;
}

/* Pairs rows with the numbers of entries. A short run is written whole and then cut, so that its length
 * decides no branch. */
static size_t list_entries(const JoinIndex *index, Candidates *candidates, size_t share,
                           const Matches *matches, uint32_t *restrict rows, uint32_t *restrict entries) {
    typedef uint32_t Run __attribute__((vector_size(4 * SHORT_RUN), aligned(4)));
    const Candidates own = *candidates;
    size_t count = 0;
    size_t at = own.done;
    for (; at < own.count && count < BATCH_ROWS; at++) {
        const uint32_t row = own.rows[at];
        const size_t room = LESSER(share, BATCH_ROWS - count);
        size_t length = LESSER(own.end[at] - own.next[at], room);
        if (length <= SHORT_RUN && own.second_limits == NULL) {
            *(Run *)(entries + count) = own.next[at] + (Run){0, 1, 2, 3, 4, 5, 6, 7};
            *(Run *)(rows + count) = row + (Run){0};
            own.next[at] += length;
        } else {
            length =
                list_long_run(index, &own.next[at], own.end[at], room, matches,
                              own.second_limits == NULL ? NULL : &own.second_limits[row], entries + count);
            for (size_t pair = count; pair < count + length; pair++) {
                rows[pair] = row;
            }
        }
        count += length;
        if (count == BATCH_ROWS && own.next[at] < own.end[at]) {
            break;
        }
    }
    candidates->done = at;
    return count;
}

/* Turns the entries into their rows, and drops those of other words. Returns how many are left. */
static size_t resolve_entries(const JoinIndex index, const uint64_t *words, const Pairs pairs, size_t count) {
    if (is_dense(&index)) {
        for (size_t at = 0; at < count; at++) {
            pairs.build_rows[at] = index.entries[pairs.build_rows[at]];
        }
        return count;
    }
    uint8_t is_equal[BATCH_ROWS];
    for (size_t at = 0; at < count; at++) {
        is_equal[at] = index.entry_words[pairs.build_rows[at]] == words[pairs.probe_rows[at]];
        pairs.build_rows[at] = index.entries[pairs.build_rows[at]];
    }
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        pairs.probe_rows[kept] = pairs.probe_rows[at];
        pairs.build_rows[kept] = pairs.build_rows[at];
        kept += is_equal[at];
    }
    return kept;
}

static Pairs pair(const JoinIndex *index, Candidates *candidates, size_t share, const Matches *matches,
                  Arena *scratch) {
    Pairs pairs = {.probe_rows = NEW_RAW_ARRAY(scratch, uint32_t, BATCH_ROWS + SHORT_RUN),
                   .build_rows = NEW_RAW_ARRAY(scratch, uint32_t, BATCH_ROWS + SHORT_RUN)};
    if (!has_one_entry_per_slot(index)) {
        size_t count = list_entries(index, candidates, share, matches, pairs.probe_rows, pairs.build_rows);
        pairs.live = selection_all(resolve_entries(*index, candidates->words, pairs, count));
        return pairs;
    }
    const Candidates own = *candidates;
    const uint32_t *entries = index->entries;
    for (size_t at = 0; at < own.count; at++) {
        pairs.probe_rows[own.rows[at]] = own.rows[at];
        pairs.build_rows[own.rows[at]] = entries[own.next[at]];
    }
    pairs.live = selection_of(own.probing, own.rows, own.count);
    pairs.is_in_place = true;
    candidates->count = 0;
    return pairs;
}

const JoinKernels KERNEL_SYMBOL(join_kernels) = {.count = count_rows,
                                                 .deal = deal,
                                                 .mark = mark,
                                                 .fill = fill,
                                                 .locate = locate,
                                                 .locate_keys = locate_keys,
                                                 .pair = pair};
