/* Every kind of slot holds a row's number plus one, so that zeroed memory is an empty index. */
#include "engine/operators/key_index.h"

#include "engine/vector/hash.h"
#include "engine/vector/kernels.h"

enum {
    PREFETCH_DISTANCE = 16,
    CACHED_SLOT_COUNT = 1 << 14,
    FEW_KEYS = 256,
    /* Up to this many, an emptier table saves more in collisions than it costs in cache. */
    ROOMY_KEYS = 1 << 15,
};

typedef struct PackedSlot {
    uint64_t word;
    uint64_t occupant;
} PackedSlot;

typedef struct HashedSlot {
    uint32_t hash;
    uint32_t occupant;
} HashedSlot;

bool key_index_reset(KeyIndex *index, IndexKind kind, size_t size, Budget *budget, Error *error) {
    static const size_t slot_bytes[] = {[INDEX_DIRECT] = sizeof(uint32_t),
                                        [INDEX_PACKED] = sizeof(PackedSlot),
                                        [INDEX_HASHED] = sizeof(HashedSlot)};
    index->kind = kind;
    index->key_count = 0;
    index->slot_count = kind == INDEX_DIRECT ? size : (size_t)(size < ROOMY_KEYS ? 4 : 2) << bit_width(size);
    TRY(block_reserve(index->slots, budget, index->slot_count * slot_bytes[kind], 0, error));
    memset(index->slots->data, 0, index->slot_count * slot_bytes[kind]);
    return true;
}

bool key_index_has_room(const KeyIndex *index, size_t added) {
    return index->kind == INDEX_DIRECT || index->key_count + added <= index->slot_count / 2;
}

/* Whether a row's key is new is as hard to predict as anything, so these two take no branch on it. */

static ALWAYS_INLINE bool is_taken_by_other(uint64_t occupant, uint64_t held, uint64_t wanted) {
    return ((held ^ wanted) & -(uint64_t)(occupant != 0)) != 0;
}

/* The slot's occupant, which is a new one if it had none. */
static ALWAYS_INLINE uint32_t claim(uint32_t occupant, size_t row, size_t before, size_t *added,
                                    uint16_t *fresh) {
    uint32_t is_new = occupant == 0;
    fresh[*added] = (uint16_t)row;
    *added += is_new;
    return occupant | ((uint32_t)(before + *added) & -is_new);
}

static size_t insert_direct(KeyIndex *index, const uint64_t *words, Selection live, uint32_t *numbers,
                            uint16_t *fresh) {
    uint32_t *slots = index->slots->data;
    const size_t before = index->first_number + index->key_count;
    size_t added = 0;
    if (index->key_count <= FEW_KEYS) {
        /* With few keys nearly every row finds its own, so the branch is free and nothing is stored. */
        FOR_EACH_LIVE_ROW(live, row, {
            if (UNLIKELY(slots[words[row]] == 0)) {
                slots[words[row]] = claim(0, row, before, &added, fresh);
            }
            numbers[row] = slots[words[row]] - 1;
        });
        return added;
    }
    FOR_EACH_LIVE_ROW(live, row, {
        uint32_t occupant = claim(slots[words[row]], row, before, &added, fresh);
        slots[words[row]] = occupant;
        numbers[row] = occupant - 1;
    });
    return added;
}

static size_t insert_packed(KeyIndex *index, const uint64_t *words, Selection live, uint32_t *numbers,
                            uint16_t *fresh, Arena *scratch) {
    PackedSlot *slots = index->slots->data;
    const size_t mask = index->slot_count - 1;
    const uint64_t *hashes = words_hash(words, live, scratch);
    const size_t before = index->first_number + index->key_count;
    size_t added = 0;
    for (size_t at = 0; at < live.count; at++) {
        if (mask >= CACHED_SLOT_COUNT && at + PREFETCH_DISTANCE < live.count) {
            __builtin_prefetch(&slots[hashes[selection_row(live, at + PREFETCH_DISTANCE)] & mask]);
        }
        size_t row = selection_row(live, at);
        size_t place = hashes[row] & mask;
        while (UNLIKELY(is_taken_by_other(slots[place].occupant, slots[place].word, words[row]))) {
            place = (place + 1) & mask;
        }
        uint32_t occupant = claim((uint32_t)slots[place].occupant, row, before, &added, fresh);
        slots[place] = (PackedSlot){.word = words[row], .occupant = occupant};
        numbers[row] = occupant - 1;
    }
    return added;
}

static Selection insert_words(KeyIndex *index, const uint64_t *words, Selection live, uint32_t *numbers,
                              Arena *scratch) {
    uint16_t *fresh = selection_allocate(scratch, live.count);
    size_t added = index->kind == INDEX_DIRECT ? insert_direct(index, words, live, numbers, fresh)
                                               : insert_packed(index, words, live, numbers, fresh, scratch);
    index->key_count += added;
    return selection_of(live, fresh, added);
}

/* Where equal keys come in runs, only the first row of each is looked up. */
Selection key_index_insert_words(KeyIndex *index, const uint64_t *words, Selection live, uint32_t *numbers,
                                 Arena *scratch) {
    if (live.rows != NULL || index->key_count <= FEW_KEYS) {
        return insert_words(index, words, live, numbers, scratch);
    }
    uint8_t *starts_run = arena_alloc_raw(scratch, live.count);
    starts_run[0] = true;
    integer_kernels(LAYOUT_INT64)
        ->compare(COMPARE_NOT_EQUAL, words + 1, words, selection_all(live.count - 1), starts_run + 1);
    Selection firsts = selection_where_byte(live, starts_run, true, scratch);
    if (firsts.count > live.count / 2) {
        return insert_words(index, words, live, numbers, scratch);
    }
    Selection fresh = insert_words(index, words, firsts, numbers, scratch);
    uint32_t *by_run = NEW_RAW_ARRAY(scratch, uint32_t, firsts.count);
    integer_kernels(LAYOUT_INT32)->compact(numbers, firsts, by_run);
    for (size_t row = 0, runs_begun = 0; row < live.count; row++) {
        runs_begun += starts_run[row];
        numbers[row] = by_run[runs_begun - 1];
    }
    return fresh;
}

static void add_distinct(KeyIndex *index, HashedSlot slot) {
    HashedSlot *slots = index->slots->data;
    size_t place = slot.hash & (index->slot_count - 1);
    while (slots[place].occupant != 0) {
        place = (place + 1) & (index->slot_count - 1);
    }
    slots[place] = slot;
    index->key_count++;
}

void key_index_add_hashes(KeyIndex *index, const uint64_t *hashes, size_t count) {
    for (size_t at = 0; at < count; at++) {
        add_distinct(index, (HashedSlot){.hash = (uint32_t)hashes[at],
                                         .occupant = (uint32_t)(index->first_number + index->key_count + 1)});
    }
}

bool key_index_grow_hashed(KeyIndex *index, size_t key_count, Budget *budget, Error *error) {
    Block old = *index->slots;
    size_t old_count = index->slot_count;
    *index->slots = (Block){0};
    bool has_grown = key_index_reset(index, INDEX_HASHED, key_count, budget, error);
    const HashedSlot *slots = old.data;
    for (size_t place = 0; has_grown && place < old_count; place++) {
        if (slots[place].occupant != 0) {
            add_distinct(index, slots[place]);
        }
    }
    block_release(&old);
    return has_grown;
}

/* Takes each row from its place to a slot that is empty, which it claims, or that has its hash.
 * Returns the rows that claimed one. */
static Selection find_slots(KeyIndex *index, const uint64_t *hashes, uint32_t *places, Selection rows,
                            uint32_t *numbers, Arena *scratch) {
    HashedSlot *slots = index->slots->data;
    const size_t mask = index->slot_count - 1;
    uint16_t *fresh = selection_allocate(scratch, rows.count);
    const size_t before = index->first_number + index->key_count;
    size_t added = 0;
    for (size_t at = 0; at < rows.count; at++) {
        if (mask >= CACHED_SLOT_COUNT && at + PREFETCH_DISTANCE < rows.count) {
            __builtin_prefetch(&slots[places[selection_row(rows, at + PREFETCH_DISTANCE)] & mask]);
        }
        size_t row = selection_row(rows, at);
        size_t place = places[row] & mask;
        while (UNLIKELY(is_taken_by_other(slots[place].occupant, slots[place].hash, (uint32_t)hashes[row]))) {
            place = (place + 1) & mask;
        }
        uint32_t occupant = claim(slots[place].occupant, row, before, &added, fresh);
        slots[place] = (HashedSlot){.hash = (uint32_t)hashes[row], .occupant = occupant};
        numbers[row] = occupant - 1;
        places[row] = (uint32_t)place + 1;
    }
    index->key_count += added;
    return selection_of(rows, fresh, added);
}

/* Works in rounds, so that keys are compared a column at a time. A row whose candidate turns out to
 * be another key goes on from the next slot in the next round. */
bool key_index_insert_hashed(KeyIndex *index, RowStore *store, const Vector *keys, const uint64_t *hashes,
                             Selection live, uint32_t *numbers, Arena *scratch, Error *error) {
    uint32_t *places = NEW_RAW_ARRAY(scratch, uint32_t, live.extent);
    integer_kernels(LAYOUT_INT64)->resize[LAYOUT_INT32](hashes, live, places);
    for (Selection pending = live; pending.count > 0;) {
        Selection fresh = find_slots(index, hashes, places, pending, numbers, scratch);
        TRY(fresh.count == 0 || row_store_append(store, keys, fresh, scratch, error));
        Selection candidates = selection_without(pending, fresh, scratch);
        RowRefs stored = row_store_find(store, numbers, candidates, scratch);
        pending = selection_without(
            candidates, rows_equal_to(stored, keys, store->layout->field_count, scratch), scratch);
    }
    return true;
}
