/* Looking strings up takes no turn: a slot is published only after its entry is written. Threads that add
 * take turns at a mutex, and only the moving of the slots to a larger array shuts the readers out. */
#include "engine/vector/lexicon.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/thread.h"
#include "engine/vector/code_map.h"
#include "engine/vector/hash.h"
#include "engine/vector/keep.h"
#include "engine/vector/prefetch.h"

enum {
    FIRST_CAPACITY = 64,
    SLOT_PREFETCH_DISTANCE = 32,
};

#define MOST_ENTRIES (1 << 30)

/* The high half of a hash above a code plus one, so that zero is a free slot. */
typedef _Atomic uint64_t Slot;

struct Lexicon {
    Type type;
    uint64_t identity;
    Arena *arena;

    pthread_mutex_t adding; /* over the heap, and every change */
    Heap heap;
    _Atomic(StringView *) entries; /* earlier and smaller arrays stay, for the vectors that point to them */
    atomic_size_t size;
    size_t capacity;
    atomic_size_t bytes;

    pthread_rwlock_t moving; /* over these two */
    Block *slots;
    size_t slot_count;
};

struct LexiconCoder {
    Lexicon *lexicon;
    CodeMap *known;
};

static void destroy_lexicon(void *resource) {
    Lexicon *lexicon = resource;
    pthread_mutex_destroy(&lexicon->adding);
    pthread_rwlock_destroy(&lexicon->moving);
    arena_destroy(lexicon->arena);
}

Lexicon *lexicon_create(Type type, Budget *budget, Arena *arena) {
    Lexicon *lexicon = NEW(arena, Lexicon);
    lexicon->type = type;
    lexicon->identity = dictionary_new_identity();
    lexicon->arena = arena_create();
    lexicon->heap = (Heap){.budget = budget, .owner = lexicon->arena};
    lexicon->slots = block_create(lexicon->arena);
    lexicon->adding = BRIEF_MUTEX;
    lexicon->moving = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    arena_add_cleanup(arena, destroy_lexicon, lexicon);
    return lexicon;
}

size_t lexicon_size(const Lexicon *lexicon) {
    return lexicon->size;
}

size_t lexicon_bytes(const Lexicon *lexicon) {
    return lexicon->bytes;
}

Vector lexicon_decode(const Lexicon *lexicon, uint32_t *codes, uint64_t *validity, Arena *scratch) {
    Dictionary *dictionary = NEW(scratch, Dictionary);
    dictionary->identity = lexicon->identity;
    dictionary->is_distinct = true;
    dictionary->size = lexicon->size; /* first, so that the array has at least so many */
    dictionary->values = (Vector){.type = lexicon->type, .layout = LAYOUT_STRING, .data = lexicon->entries};
    return vector_dictionary(dictionary, codes, validity);
}

/* Slots. */

static uint32_t tag_of(uint64_t hash_or_slot) {
    return (uint32_t)(hash_or_slot >> 32);
}

static Slot *home_of(const Lexicon *lexicon, uint64_t hash) {
    return (Slot *)lexicon->slots->data + (tag_of(hash) & (lexicon->slot_count - 1));
}

/* The first slot from `slot` on that is free or has the tag. Its contents go to `found`. */
static Slot *seek(const Lexicon *lexicon, Slot *slot, uint64_t hash, uint64_t *found) {
    Slot *first = lexicon->slots->data;
    for (;; slot++) {
        slot = slot == first + lexicon->slot_count ? first : slot;
        *found = atomic_load_explicit(slot, memory_order_acquire);
        if (*found == 0 || tag_of(*found) == tag_of(hash)) {
            return slot;
        }
    }
}

/* Adding. These run under the mutex. */

static MUST_USE bool grow_slots(Lexicon *lexicon, Error *error) {
    size_t slot_count = GREATER(2 * lexicon->slot_count, FIRST_CAPACITY);
    Block grown = {0};
    TRY(block_reserve(&grown, lexicon->heap.budget, slot_count * sizeof(Slot), 0, error));
    uint64_t *slots = memset(grown.data, 0, slot_count * sizeof(Slot));
    const uint64_t *old = lexicon->slots->data;
    for (size_t at = 0; at < lexicon->slot_count; at++) {
        if (old[at] != 0) {
            size_t place = tag_of(old[at]) & (slot_count - 1);
            while (slots[place] != 0) {
                place = (place + 1) & (slot_count - 1);
            }
            slots[place] = old[at];
        }
    }
    lexicon->bytes += (slot_count - lexicon->slot_count) * sizeof(Slot);
    pthread_rwlock_wrlock(&lexicon->moving);
    block_release(lexicon->slots);
    *lexicon->slots = grown;
    lexicon->slot_count = slot_count;
    pthread_rwlock_unlock(&lexicon->moving);
    return true;
}

/* Room that is not yet used costs no memory but on paper, while every earlier array stays. So it grows fast.
 */
static MUST_USE bool grow_entries(Lexicon *lexicon, Error *error) {
    size_t capacity = GREATER(4 * lexicon->capacity, FIRST_CAPACITY);
    if (capacity > MOST_ENTRIES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a column has too many distinct values to number");
    }
    StringView *entries =
        budget_alloc(lexicon->heap.budget, lexicon->arena, capacity * sizeof *entries, error);
    TRY(entries);
    if (lexicon->size > 0) {
        memcpy(entries, lexicon->entries, lexicon->size * sizeof *entries);
    }
    lexicon->entries = entries;
    lexicon->capacity = capacity;
    lexicon->bytes += capacity * sizeof *entries;
    return true;
}

static MUST_USE bool find_or_add(Lexicon *lexicon, StringView string, uint64_t hash, uint32_t *code,
                                 Error *error) {
    size_t size = atomic_load_explicit(&lexicon->size, memory_order_relaxed);
    TRY(size < lexicon->capacity || grow_entries(lexicon, error));
    TRY(3 * size < 2 * lexicon->slot_count || grow_slots(lexicon, error));
    StringView *entries = lexicon->entries;
    uint64_t found;
    Slot *slot = seek(lexicon, home_of(lexicon, hash), hash, &found);
    while (found != 0 && !string_equal(&entries[(uint32_t)found - 1], &string)) {
        slot = seek(lexicon, slot + 1, hash, &found);
    }
    if (found == 0) {
        TRY(string_keep(&string, &lexicon->heap, error));
        entries[size] = string;
        found = (uint64_t)tag_of(hash) << 32 | (size + 1);
        atomic_store_explicit(&lexicon->size, size + 1, memory_order_release);
        atomic_store_explicit(slot, found, memory_order_release);
    }
    *code = (uint32_t)found - 1;
    return true;
}

static MUST_USE bool add_all(Lexicon *lexicon, const StringView *strings, const uint64_t *hashes,
                             Selection rows, uint32_t *codes, Error *error) {
    size_t bytes = 0;
    FOR_EACH_LIVE_ROW(rows, row, {
        TRY(find_or_add(lexicon, strings[row], hashes[row], &codes[row], error));
        bytes += strings[row].length > STRING_INLINE_BYTES ? strings[row].length : 0;
    });
    lexicon->bytes += bytes;
    return true;
}

/* Looking up. A slot, its entry and the entry's bytes are each likely to miss the cache, so each has a pass
 * of its own in which the misses overlap. */

/* Gives each row the code in the first slot with its tag, or NO_CODE. */
static void find_candidates(const Lexicon *lexicon, const uint64_t *hashes, Selection rows, uint32_t *codes) {
    for (size_t at = 0; at < rows.count; at++) {
        if (at + SLOT_PREFETCH_DISTANCE < rows.count) {
            __builtin_prefetch(home_of(lexicon, hashes[selection_row(rows, at + SLOT_PREFETCH_DISTANCE)]));
        }
        size_t row = selection_row(rows, at);
        uint64_t found;
        seek(lexicon, home_of(lexicon, hashes[row]), hashes[row], &found);
        codes[row] = (uint32_t)found - 1;
    }
}

/* The rows whose candidates are not their strings. */
static Selection check_candidates(const Lexicon *lexicon, const StringView *strings, Selection rows,
                                  const uint32_t *codes, Arena *scratch) {
    const StringView *entries = lexicon->entries;
    StringView *candidates = NEW_RAW_ARRAY(scratch, StringView, rows.count);
    for (size_t at = 0; at < rows.count; at++) {
        uint32_t code = codes[selection_row(rows, at)];
        candidates[at] = entries[code == NO_CODE ? 0 : code];
    }
    uint16_t *missing = selection_allocate(scratch, rows.count);
    size_t count = 0;
    for (size_t at = 0; at < rows.count; at++) {
        strings_prefetch_ahead(candidates, selection_all(rows.count), at);
        size_t row = selection_row(rows, at);
        missing[count] = (uint16_t)row;
        count += codes[row] == NO_CODE || !string_equal(&candidates[at], &strings[row]);
    }
    return selection_of(rows, missing, count);
}

static MUST_USE uint32_t *encode_strings(void *context, const Vector *vector, Selection valid, Arena *scratch,
                                         Error *error) {
    Lexicon *lexicon = context;
    const StringView *strings = vector_flatten(vector, valid, scratch).data;
    uint64_t *hashes = NEW_RAW_ARRAY(scratch, uint64_t, valid.extent);
    uint32_t *codes = NEW_RAW_ARRAY(scratch, uint32_t, valid.extent);
    FOR_EACH_LIVE_ROW(valid, row, hashes[row] = hash_string(0, &strings[row]));
    Selection missing = valid;
    if (lexicon->size > 0) {
        pthread_rwlock_rdlock(&lexicon->moving);
        find_candidates(lexicon, hashes, valid, codes);
        pthread_rwlock_unlock(&lexicon->moving);
        missing = check_candidates(lexicon, strings, valid, codes, scratch);
    }
    if (missing.count == 0) {
        return codes;
    }
    pthread_mutex_lock(&lexicon->adding);
    bool has_room = add_all(lexicon, strings, hashes, missing, codes, error);
    pthread_mutex_unlock(&lexicon->adding);
    return has_room ? codes : NULL;
}

LexiconCoder *lexicon_coder_create(Lexicon *lexicon, Budget *budget, Arena *arena) {
    LexiconCoder *coder = NEW(arena, LexiconCoder);
    *coder =
        (LexiconCoder){.lexicon = lexicon, .known = code_map_create(encode_strings, lexicon, budget, arena)};
    return coder;
}

uint32_t *lexicon_encode(LexiconCoder *coder, const Vector *strings, Selection live, Arena *scratch,
                         Error *error) {
    if (strings->form == FORM_DICTIONARY && strings->dictionary->identity == coder->lexicon->identity) {
        return strings->data;
    }
    return code_map_number(coder->known, strings, vector_valid_rows(strings, live, scratch), scratch, error);
}
