#include "engine/operators/sort_keys.h"

#include "base/endian.h"
#include "engine/vector/compare.h"

enum {
    INSERTION_SORT_LIMIT = 24,
    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
};

/* One key of a batch of rows, ready to be written. */
typedef struct KeyColumn {
    Vector values; /* integers or byte strings */
    Selection valid;
    bool has_null_byte;
    UInt128 base; /* integers: what is subtracted, and how many bytes then remain */
    size_t width;
} KeyColumn;

static KeyColumn prepare_key(RowRefs refs, size_t field, Arena *scratch) {
    const FieldSummary *summary = &refs.store->summaries[field];
    KeyColumn key = {.values = rows_read(refs, field, scratch), .has_null_byte = summary->has_nulls};
    key.valid = vector_valid_rows(&key.values, refs.live, scratch);
    Bounds bounds = summary->bounds;
    if (!layout_is_integer(refs.store->layout->fields[field].layout) || summary->has_escapes) {
        key.values = vector_keys(&key.values, refs.live, scratch);
        bounds = layout_bounds(key.values.layout);
    }
    key.base = (UInt128)bounds.minimum;
    for (UInt128 span = (UInt128)bounds.maximum - key.base; span != 0; span >>= 8) {
        key.width++;
    }
    return key;
}

/* A zero byte in a string is written as 0, 1 and the string's end as 0, 0, which sorts before both that
 * and any other byte. */
static size_t escaped_length(const StringView *string) {
    const char *end = string_data(string) + string->length;
    size_t length = string->length + 2;
    for (const char *at = string_data(string); (at = memchr(at, 0, (size_t)(end - at))) != NULL; at++) {
        length++;
    }
    return length;
}

static uint8_t *write_string(uint8_t *place, const StringView *string) {
    const char *at = string_data(string);
    const char *end = at + string->length;
    for (const char *zero = NULL; (zero = memchr(at, 0, (size_t)(end - at))) != NULL; at = zero + 1) {
        place = mempcpy(place, at, (size_t)(zero - at));
        place = mempcpy(place, "\0\1", 2);
    }
    place = mempcpy(place, at, (size_t)(end - at));
    return mempcpy(place, "\0\0", 2);
}

static inline uint8_t *write_integer(uint8_t *place, UInt128 number, size_t width) {
    for (size_t index = width; index-- > 0; number >>= 8) {
        place[index] = (uint8_t)number;
    }
    return place + width;
}

static void add_lengths(const KeyColumn *key, Selection all, size_t *lengths) {
    FOR_EACH_LIVE_ROW(all, row, lengths[row] += key->has_null_byte);
    if (key->values.layout == LAYOUT_STRING) {
        FOR_EACH_LIVE_ROW(key->valid, row, lengths[row] += escaped_length(vector_string(&key->values, row)));
    } else {
        FOR_EACH_LIVE_ROW(key->valid, row, lengths[row] += key->width);
    }
}

static void write_key(const KeyColumn *key, SortKey order, Selection all, uint8_t **places) {
    if (key->has_null_byte) {
        FOR_EACH_LIVE_ROW(all, row, *places[row]++ = vector_is_null(&key->values, row) != order.nulls_first);
    }
    if (key->values.layout != LAYOUT_STRING) {
        const UInt128 flip = order.is_descending ? ~(UInt128)0 : 0;
        FOR_EACH_LIVE_ROW(key->valid, row, {
            UInt128 number = (UInt128)vector_integer(&key->values, row) - key->base;
            places[row] = write_integer(places[row], number ^ flip, key->width);
        });
        return;
    }
    FOR_EACH_LIVE_ROW(key->valid, row, {
        uint8_t *start = places[row];
        places[row] = write_string(start, vector_string(&key->values, row));
        for (uint8_t *at = start; order.is_descending && at < places[row]; at++) {
            *at = ~*at;
        }
    });
}

static inline uint64_t word_at(const SortRecord *record, size_t depth) {
    return depth < record->length ? load_big64(record->bytes + depth) : 0;
}

SortEntry sort_entry_rewind(SortEntry entry) {
    return (SortEntry){.word = word_at(entry.record, 0), .record = entry.record};
}

bool sort_keys_encode(RowRefs refs, SortKeyList keys, Heap *heap, Arena *scratch, SortEntry *entries,
                      Error *error) {
    size_t count = refs.live.count;
    KeyColumn *columns = NEW_RAW_ARRAY(scratch, KeyColumn, keys.count);
    size_t *lengths = NEW_ARRAY(scratch, size_t, count);
    for (size_t index = 0; index < keys.count; index++) {
        columns[index] = prepare_key(refs, index, scratch);
        add_lengths(&columns[index], refs.live, lengths);
    }
    uint8_t **places = NEW_RAW_ARRAY(scratch, uint8_t *, count);
    for (size_t row = 0; row < count; row++) {
        SortRecord *record = heap_take(heap, sizeof *record + lengths[row], error);
        TRY(record);
        /* Clears the last word; for a record with no bytes that is its length, which is set next. */
        memset(record->bytes + round_up(lengths[row], 8) - 8, 0, 8);
        *record = (SortRecord){.row = refs.rows[row], .length = lengths[row]};
        entries[row].record = record;
        places[row] = record->bytes;
    }
    for (size_t index = 0; index < keys.count; index++) {
        write_key(&columns[index], keys.items[index], refs.live, places);
    }
    for (size_t row = 0; row < count; row++) {
        entries[row] = sort_entry_rewind(entries[row]);
    }
    return true;
}

bool sort_entry_precedes(SortEntry left, SortEntry right) {
    if (left.word != right.word) {
        return left.word < right.word;
    }
    return memcmp(left.record->bytes, right.record->bytes,
                  LESSER(left.record->length, right.record->length)) < 0;
}

static void insertion_sort(SortEntry *entries, size_t count) {
    for (size_t index = 1; index < count; index++) {
        SortEntry entry = entries[index];
        size_t place = index;
        for (; place > 0 && entries[place - 1].word > entry.word; place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = entry;
    }
}

/* A radix sort that starts each pass at the highest bit in which the words differ. Not inlined, so that
 * its counts are not part of every frame of sort_from. */
static __attribute__((noinline)) void sort_by_word(SortEntry *entries, SortEntry *spare, size_t count,
                                                   const Cancel *cancel) {
    if (count <= INSERTION_SORT_LIMIT) {
        insertion_sort(entries, count);
        return;
    }
    uint64_t differences = 0;
    for (size_t index = 1; index < count; index++) {
        differences |= entries[index].word ^ entries[0].word;
    }
    if (differences == 0 || cancel_is_requested(cancel)) {
        return;
    }
    unsigned shift = GREATER(bit_width(differences), RADIX_BITS) - RADIX_BITS;
    uint32_t starts[RADIX + 1] = {0};
    for (size_t index = 0; index < count; index++) {
        starts[entries[index].word >> shift & (RADIX - 1)]++;
    }
    for (size_t digit = 1; digit <= RADIX; digit++) {
        starts[digit] += starts[digit - 1];
    }
    for (size_t index = count; index-- > 0;) {
        spare[--starts[entries[index].word >> shift & (RADIX - 1)]] = entries[index];
    }
    memcpy(entries, spare, count * sizeof *entries);
    for (size_t digit = 0; digit < RADIX && shift > 0; digit++) {
        if (starts[digit + 1] - starts[digit] > 1) {
            sort_by_word(entries + starts[digit], spare, starts[digit + 1] - starts[digit], cancel);
        }
    }
}

static void load_words(SortEntry *entries, size_t count, size_t depth) {
    for (size_t index = 0; index < count; index++) {
        entries[index].word = word_at(entries[index].record, depth);
    }
}

/* The entries agree in their first `depth` bytes and hold the word after those. */
static void sort_from(SortEntry *entries, SortEntry *spare, size_t count, size_t depth,
                      const Cancel *cancel) {
    sort_by_word(entries, spare, count, cancel);
    /* A long common prefix is skipped in a loop, so that only real splits use the stack. */
    while (entries[0].word == entries[count - 1].word && entries[0].record->length > depth + 8) {
        depth += 8;
        load_words(entries, count, depth);
        sort_by_word(entries, spare, count, cancel);
    }
    for (size_t first = 0, end = 0; first < count && !cancel_is_requested(cancel); first = end) {
        while (end < count && entries[end].word == entries[first].word) {
            end++;
        }
        if (end - first > 1 && entries[first].record->length > depth + 8) {
            load_words(entries + first, end - first, depth + 8);
            sort_from(entries + first, spare, end - first, depth + 8, cancel);
        }
    }
}

bool sort_entries(SortEntry *entries, SortEntry *spare, size_t count, const Cancel *cancel, Error *error) {
    if (count > 1) {
        sort_from(entries, spare, count, 0, cancel);
    }
    return cancel_check(cancel, error);
}
