/* The sort_entries of sort_keys.h: a radix sort of the words, and then of the next words of those that tie.
 */
#include "engine/operators/sort_keys.h"

enum {
    INSERTION_SORT_LIMIT = 24,
    MOST_RADIX_BITS = 13,
    PREFETCH_DISTANCE = 16,
};

/* The two may be the same. */
static void insertion_sort(const SortEntry *from, SortEntry *into, size_t count) {
    for (size_t index = 0; index < count; index++) {
        SortEntry entry = from[index];
        size_t place = index;
        for (; place > 0 && into[place - 1].word > entry.word; place--) {
            into[place] = into[place - 1];
        }
        into[place] = entry;
    }
}

/* One pass, on the highest bits in which the words differ, with about as many digits as entries. That leaves
 * few entries to a digit, which one insertion sort then finishes together. Not inlined, so that its counts
 * are not part of every frame of sort_from. */
static __attribute__((noinline)) void sort_by_word(SortEntry *entries, SortEntry *spare, size_t count,
                                                   const Cancel *cancel) {
    if (count <= INSERTION_SORT_LIMIT) {
        insertion_sort(entries, entries, count);
        return;
    }
    uint64_t least = entries[0].word;
    uint64_t greatest = least;
    bool is_in_order = true;
    for (size_t index = 1; index < count; index++) {
        is_in_order &= entries[index].word >= greatest;
        least = LESSER(least, entries[index].word);
        greatest = GREATER(greatest, entries[index].word);
    }
    if (is_in_order || cancel_is_requested(cancel)) {
        return;
    }
    unsigned bits = LESSER(bit_width(count), MOST_RADIX_BITS);
    unsigned shift = GREATER(bit_width(greatest - least), bits) - bits;
    size_t digit_count = ((greatest - least) >> shift) + 1;
    uint32_t starts[(1 << MOST_RADIX_BITS) + 1];
    memset(starts, 0, (digit_count + 1) * sizeof *starts);
    for (size_t index = 0; index < count; index++) {
        starts[(entries[index].word - least) >> shift]++;
    }
    uint32_t largest = 0;
    for (uint32_t digit = 0, total = 0; digit <= digit_count; digit++) {
        largest = GREATER(largest, starts[digit]);
        starts[digit] = total += starts[digit];
    }
    for (size_t index = count; index-- > 0;) {
        spare[--starts[(entries[index].word - least) >> shift]] = entries[index];
    }
    for (size_t digit = 0; digit < digit_count && shift > 0 && largest > INSERTION_SORT_LIMIT; digit++) {
        if (starts[digit + 1] - starts[digit] > INSERTION_SORT_LIMIT) {
            sort_by_word(spare + starts[digit], entries, starts[digit + 1] - starts[digit], cancel);
        }
    }
    if (!cancel_is_requested(cancel)) {
        insertion_sort(spare, entries, count);
    }
}

/* Gives the entries, which agree before `depth`, the first word in which any two differ, and returns where
 * that is. It is past their end if they are all equal. */
static size_t load_differing_words(SortEntry *entries, size_t count, size_t depth) {
    const SortRecord *first = entries[0].record;
    size_t agreed = SIZE_MAX;
    for (size_t index = 1; index < count && agreed > depth; index++) {
        __builtin_prefetch(entries[LESSER(index + PREFETCH_DISTANCE, count - 1)].record->bytes + depth);
        size_t own = sort_records_agree(first, entries[index].record, depth);
        agreed = LESSER(agreed, own);
    }
    for (size_t index = 0; index < count && agreed < first->length; index++) {
        __builtin_prefetch(entries[LESSER(index + PREFETCH_DISTANCE, count - 1)].record->bytes + agreed);
        entries[index].word = load_big64(entries[index].record->bytes + agreed);
    }
    return agreed;
}

/* Sorts records that agree before `depth`; at depth 0 they have their first words. The largest tie is taken
 * in the loop, so that the stack grows only with the logarithm of the count. */
static void sort_from(SortEntry *entries, SortEntry *spare, size_t count, size_t depth,
                      const Cancel *cancel) {
    while (count > 1 && !cancel_is_requested(cancel)) {
        depth = depth == 0 ? 0 : load_differing_words(entries, count, depth);
        if (depth >= entries[0].record->length) {
            return;
        }
        sort_by_word(entries, spare, count, cancel);
        depth += 8;
        SortEntry *majority = NULL;
        size_t majority_count = 0;
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && entries[end].word == entries[first].word) {
                __builtin_prefetch(entries[LESSER(end + PREFETCH_DISTANCE, count - 1)].record->bytes + depth);
                end++;
            }
            if (end - first > count / 2) {
                majority = entries + first;
                majority_count = end - first;
            } else if (end - first > 1) {
                sort_from(entries + first, spare, end - first, depth, cancel);
            }
        }
        entries = majority;
        count = majority_count;
    }
}

bool sort_entries(const SortCoding *coding, SortEntry *entries, SortEntry *spare, size_t count,
                  const Cancel *cancel, Error *error) {
    if (coding->has_records) {
        sort_from(entries, spare, count, 0, cancel);
    } else {
        sort_by_word(entries, spare, count, cancel);
    }
    return cancel_check(cancel, error);
}
