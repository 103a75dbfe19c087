#include "connectors/temporary/unique.h"

#include <stdlib.h>

#include "engine/vector/hash.h"

/* The table uses linear probing, and is at most half full. */
typedef struct Entry {
    uint32_t hash;
    uint32_t row; /* its identity plus one; 0 in an empty entry */
} Entry;

enum {
    LEAST_CAPACITY = 64,
    PREFETCH_DISTANCE = 8,
};

struct UniqueIndex {
    UniqueKey key;
    Budget *budget;
    Block entries;
    size_t capacity; /* a power of two, or 0 */
    Chunk **chunks;  /* by place: the chunk whose live rows are in the table, or NULL */
    size_t chunk_count;
};

/* The keys of some rows of one chunk. */
typedef struct Keys {
    size_t place;
    Vector *vectors;
    Selection rows; /* without those that a null exempts */
    const uint64_t *hashes;
} Keys;

static void clear(void *resource) {
    UniqueIndex *index = resource;
    chunk_list_release(&(ChunkList){.items = index->chunks, .count = index->chunk_count});
    free(index->chunks);
    block_release(&index->entries);
    *index = (UniqueIndex){.key = index->key, .budget = index->budget};
}

UniqueIndex *unique_index_create(Arena *owner, UniqueKey key, Budget *budget) {
    UniqueIndex *index = NEW(owner, UniqueIndex);
    *index = (UniqueIndex){.key = key, .budget = budget};
    arena_add_cleanup(owner, clear, index);
    return index;
}

void unique_index_trim(UniqueIndex *index, const Contents *contents) {
    if (index->capacity > 8 * (contents->row_count + BATCH_ROWS)) {
        clear(index);
    }
}

static MUST_USE bool reserve_entries(UniqueIndex *index, size_t row_count, Error *error) {
    if (2 * row_count <= index->capacity) {
        return true;
    }
    size_t capacity = GREATER((size_t)1 << bit_width(2 * row_count - 1), LEAST_CAPACITY);
    Block grown = {0};
    TRY(block_reserve(&grown, index->budget, capacity * sizeof(Entry), 0, error));
    Entry *entries = memset(grown.data, 0, capacity * sizeof(Entry));
    const Entry *old = index->entries.data;
    for (size_t from = 0; from < index->capacity; from++) {
        if (old[from].row != 0) {
            size_t to = old[from].hash & (capacity - 1);
            while (entries[to].row != 0) {
                to = (to + 1) & (capacity - 1);
            }
            entries[to] = old[from];
        }
    }
    block_release(&index->entries);
    index->entries = grown;
    index->capacity = capacity;
    return true;
}

static MUST_USE Vector *read_key_columns(const UniqueIndex *index, const Chunk *chunk, Arena *scratch,
                                         Error *error) {
    Vector *vectors = NEW_ARRAY(scratch, Vector, index->key.columns.count);
    FOR_EACH (number, index->key.columns) {
        TRY(chunk_read(chunk, (size_t)number - 1, scratch, &vectors[number_at], error));
    }
    return vectors;
}

static MUST_USE bool read_keys(const UniqueIndex *index, size_t place, Selection rows, Arena *scratch,
                               Keys *keys, Error *error) {
    Vector *vectors = read_key_columns(index, index->chunks[place], scratch, error);
    TRY(vectors);
    size_t width = index->key.columns.count;
    for (size_t at = 0; at < width && !index->key.nulls_match; at++) {
        rows = vector_valid_rows(&vectors[at], rows, scratch);
    }
    *keys = (Keys){.place = place, .vectors = vectors, .rows = rows};
    if (rows.count > 0) {
        keys->hashes = vectors_hash(vectors, index->key.types, width, rows, scratch);
    }
    return true;
}

static Entry entry_for(const Keys *keys, size_t row) {
    return (Entry){.hash = (uint32_t)keys->hashes[row], .row = (uint32_t)row_identity(keys->place, row) + 1};
}

/* Later entries move up into the gap unless that would put them before their own start. */
static void remove_entry(UniqueIndex *index, Entry removed) {
    Entry *entries = index->entries.data;
    size_t mask = index->capacity - 1;
    size_t gap = removed.hash & mask;
    while (entries[gap].row != removed.row) {
        gap = (gap + 1) & mask;
    }
    for (size_t next = (gap + 1) & mask; entries[next].row != 0; next = (next + 1) & mask) {
        if (((next - entries[next].hash) & mask) >= ((next - gap) & mask)) {
            entries[gap] = entries[next];
            gap = next;
        }
    }
    entries[gap] = (Entry){0};
}

static void replace_chunk(UniqueIndex *index, size_t place, Chunk *chunk) {
    Chunk *old = index->chunks[place];
    index->chunks[place] = chunk_hold(chunk);
    chunk_release(old);
}

/* Leaves the place with `wanted`, if that only lacks some of the rows which it has, and otherwise empty. */
static MUST_USE bool remove_rows(UniqueIndex *index, size_t place, Chunk *wanted, Arena *scratch,
                                 Error *error) {
    const Chunk *held = index->chunks[place];
    Selection leaving = held->live;
    Chunk *left = NULL;
    if (wanted != NULL && wanted->whole == held->whole) {
        uint64_t staying[BATCH_WORDS] = {0};
        selection_mark(wanted->live, staying);
        Selection missing = selection_where_clear(held->live, staying, scratch);
        if (missing.count + wanted->live.count == held->live.count) {
            leaving = missing;
            left = wanted;
        }
    }
    Keys keys;
    TRY(read_keys(index, place, leaving, scratch, &keys, error));
    FOR_EACH_LIVE_ROW(keys.rows, row, remove_entry(index, entry_for(&keys, row)));
    replace_chunk(index, place, left);
    return true;
}

static MUST_USE bool compare_keys(const UniqueIndex *index, const Keys *keys, size_t row, Entry other,
                                  Arena *scratch, bool *are_equal, Error *error) {
    size_t identity = other.row - 1;
    const Vector *vectors = read_key_columns(index, index->chunks[identity / BATCH_ROWS], scratch, error);
    TRY(vectors);
    *are_equal = true;
    for (size_t at = 0; *are_equal && at < index->key.columns.count; at++) {
        Value left = vector_get(&keys->vectors[at], row, scratch);
        Value right = vector_get(&vectors[at], identity % BATCH_ROWS, scratch);
        *are_equal = left.is_null || right.is_null
                         ? left.is_null == right.is_null
                         : value_compare(index->key.types[at].id, &left, &right, scratch) == 0;
    }
    return true;
}

/* Stops before the first row whose key is there already. */
static MUST_USE bool add_entries(UniqueIndex *index, const Keys *keys, Arena *scratch, size_t *added_count,
                                 Error *error) {
    Entry *entries = index->entries.data;
    size_t mask = index->capacity - 1;
    for (*added_count = 0; *added_count < keys->rows.count; ++*added_count) {
        size_t ahead =
            selection_row(keys->rows, LESSER(*added_count + PREFETCH_DISTANCE, keys->rows.count - 1));
        __builtin_prefetch(&entries[keys->hashes[ahead] & mask]);
        size_t row = selection_row(keys->rows, *added_count);
        Entry entry = entry_for(keys, row);
        size_t at = entry.hash & mask;
        for (; entries[at].row != 0; at = (at + 1) & mask) {
            bool is_duplicate = false;
            TRY(entries[at].hash != entry.hash ||
                compare_keys(index, keys, row, entries[at], scratch, &is_duplicate, error));
            if (is_duplicate) {
                return true;
            }
        }
        entries[at] = entry;
    }
    return true;
}

/* A chunk with a duplicate is taken out again, so that the table never holds part of one. */
static MUST_USE bool add_rows(UniqueIndex *index, size_t place, Chunk *chunk, Arena *scratch, Arena *arena,
                              const Value **duplicate, Error *error) {
    replace_chunk(index, place, chunk);
    Keys keys;
    size_t added_count;
    TRY(read_keys(index, place, chunk->live, scratch, &keys, error));
    TRY(add_entries(index, &keys, scratch, &added_count, error));
    if (added_count == keys.rows.count) {
        return true;
    }
    Value *values = NEW_ARRAY(arena, Value, index->key.columns.count);
    for (size_t at = 0; at < index->key.columns.count; at++) {
        Value value = vector_get(&keys.vectors[at], selection_row(keys.rows, added_count), scratch);
        values[at] = value_copy(index->key.types[at].id, &value, arena);
    }
    *duplicate = values;
    for (size_t at = 0; at < added_count; at++) {
        remove_entry(index, entry_for(&keys, selection_row(keys.rows, at)));
    }
    replace_chunk(index, place, NULL);
    return true;
}

static MUST_USE bool move_to(UniqueIndex *index, const Contents *contents, const Cancel *cancel, Arena *arena,
                             const Value **duplicate, Error *error) {
    Arena *scratch = arena_create_child(arena);
    for (size_t place = 0; place < index->chunk_count; place++) {
        Chunk *wanted = place < contents->chunk_count ? contents->chunks[place] : NULL;
        if (index->chunks[place] != NULL && index->chunks[place] != wanted) {
            TRY(cancel_check(cancel, error) && remove_rows(index, place, wanted, scratch, error));
            arena_reset(scratch);
        }
    }
    index->chunks = memory_resize(index->chunks, (contents->chunk_count + 1) * sizeof(Chunk *));
    for (size_t place = index->chunk_count; place < contents->chunk_count; place++) {
        index->chunks[place] = NULL;
    }
    index->chunk_count = contents->chunk_count;

    TRY(reserve_entries(index, contents->row_count, error));
    for (size_t place = 0; place < contents->chunk_count && *duplicate == NULL; place++) {
        if (index->chunks[place] != contents->chunks[place]) {
            TRY(cancel_check(cancel, error));
            TRY(add_rows(index, place, contents->chunks[place], scratch, arena, duplicate, error));
            arena_reset(scratch);
        }
    }
    return true;
}

bool unique_index_check(UniqueIndex *index, const Contents *contents, const Cancel *cancel, Arena *arena,
                        const Value **duplicate, Error *error) {
    *duplicate = NULL;
    if (row_identity(contents->chunk_count, 0) > INT32_MAX) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "temporary table is too large to have a unique key");
    }
    if (!move_to(index, contents, cancel, arena, duplicate, error)) {
        clear(index);
        return false;
    }
    return true;
}
