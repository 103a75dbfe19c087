#include "engine/operators/key_table.h"

#include "engine/operators/key_index.h"
#include "engine/operators/key_packer.h"
#include "engine/vector/code_map.h"
#include "engine/vector/hash.h"
#include "engine/vector/kernels.h"

enum {
    /* An array is used while it has no more slots than either of the first two allows. */
    DIRECT_SLOTS_ALWAYS = 1 << 19,
    DIRECT_SLOTS_PER_KEY = 32,
    DIRECT_SLOTS_AT_MOST = 1 << 23,
    /* Beyond this many, numbering a column's strings costs about what packing saves. */
    MOST_NUMBERED_STRINGS = 1 << 14,
};

/* Numbers the values of a key that is not an integer. */
typedef struct Numbering {
    KeyTable *table; /* NULL for an integer key */
    CodeMap *numbers;
} Numbering;

struct KeyTable {
    Budget *budget;
    RowStore *rows;
    Type *types;
    size_t key_count;
    size_t expected_count;
    bool has_stored_keys;

    KeyIndex index;
    bool is_indexed; /* false until the first keys arrive */
    bool can_pack;
    KeyPacker packer;
    PackedKey *seen; /* per key: the values so far, which the packer's ranges hold with room to spare */
    Numbering *numberings;
};

static KeyTable *create_hashed_table(Arena *arena, const RowLayout *layout, Budget *budget) {
    KeyTable *table = NEW(arena, KeyTable);
    table->budget = budget;
    table->rows = row_store_create(arena, layout, budget);
    table->key_count = layout->field_count;
    table->types = NEW_ARRAY(arena, Type, table->key_count);
    for (size_t key = 0; key < table->key_count; key++) {
        table->types[key] = layout->fields[key].type;
    }
    table->index.slots = block_create(arena);
    return table;
}

static uint32_t *insert_alone(void *table, const Vector *key, Selection valid, Arena *scratch, Error *error) {
    return key_table_insert(table, key, valid, scratch, error);
}

KeyTable *key_table_create(Arena *arena, const RowLayout *layout, Budget *budget) {
    KeyTable *table = create_hashed_table(arena, layout, budget);
    table->can_pack = true;
    table->packer =
        (KeyPacker){.keys = NEW_ARRAY(arena, PackedKey, table->key_count), .key_count = table->key_count};
    table->seen = NEW_ARRAY(arena, PackedKey, table->key_count);
    table->numberings = NEW_ARRAY(arena, Numbering, table->key_count);
    for (size_t key = 0; key < table->key_count; key++) {
        if (!key_is_integer(table->types[key])) {
            const RowLayout *alone = row_layout_create(arena, &table->types[key], 1, 0);
            KeyTable *own = create_hashed_table(arena, alone, budget);
            table->numberings[key] =
                (Numbering){.table = own, .numbers = code_map_create(insert_alone, own, budget, arena)};
        }
    }
    return table;
}

RowStore *key_table_rows(KeyTable *table) {
    return table->rows;
}

static size_t indexed_count(const KeyTable *table) {
    return table->rows->count - table->index.first_number;
}

void key_table_forget(KeyTable *table) {
    table->expected_count = indexed_count(table);
    table->index.first_number = table->rows->count;
    table->is_indexed = false;
}

void key_table_drop_index(KeyTable *table) {
    block_release(table->index.slots);
    table->is_indexed = false;
}

bool key_table_is_direct(const KeyTable *table) {
    return table->is_indexed && table->index.kind == INDEX_DIRECT;
}

void key_table_expect_stored(KeyTable *table, size_t key_count) {
    table->expected_count = key_count;
    table->has_stored_keys = true;
    /* Stored rows bring no dictionaries, so numbering their strings would only keep each twice. */
    for (size_t key = 0; key < table->key_count; key++) {
        table->can_pack &= key_is_integer(table->types[key]);
    }
}

/* Strings as numbers. */

static MUST_USE bool number_strings(KeyTable *table, Numbering *numbering, const Vector *vector,
                                    Selection live, Arena *scratch, Vector *result, Error *error) {
    Selection valid = vector_valid_rows(vector, live, scratch);
    uint32_t *numbers = code_map_number(numbering->numbers, vector, valid, scratch, error);
    TRY(numbers);
    size_t count = numbering->table->rows->count;
    *result = (Vector){.layout = LAYOUT_INT32, .data = numbers, .bounds = {0, GREATER(count, 1) - 1}};
    vector_keep_valid(result, valid, live, scratch);
    table->can_pack &= count <= MOST_NUMBERED_STRINGS;
    return true;
}

/* The keys as flat integers. Clears `can_pack` if they should no longer be taken so. */
static MUST_USE Vector *to_integers(KeyTable *table, const Vector *keys, Selection live, Arena *scratch,
                                    Error *error) {
    Vector *integers = NEW_RAW_ARRAY(scratch, Vector, table->key_count);
    for (size_t key = 0; key < table->key_count; key++) {
        if (table->numberings[key].table != NULL) {
            TRY(number_strings(table, &table->numberings[key], &keys[key], live, scratch, &integers[key],
                               error));
            continue;
        }
        Selection present = key_to_integers(&keys[key], table->types[key], live, scratch, &integers[key]);
        table->can_pack &= present.count == vector_valid_rows(&keys[key], live, scratch).count;
    }
    return integers;
}

/* Packing. */

/* Notes the keys' ranges, and says whether the packer's hold them. */
static bool observe(KeyTable *table, const Vector *integers, Selection live, Arena *scratch) {
    bool fits = table->is_indexed;
    for (size_t key = 0; key < table->key_count; key++) {
        PackedKey *seen = &table->seen[key];
        const PackedKey *planned = &table->packer.keys[key];
        const Vector *vector = &integers[key];
        Selection valid = vector_valid_rows(vector, live, scratch);
        if (!table->is_indexed) {
            /* Stored keys come with exact bounds, which likely hold the later ones too. */
            *seen = (PackedKey){.range = table->has_stored_keys ? vector->bounds
                                                                : vector_measure(vector, valid, scratch)};
        } else if (valid.count > 0) {
            bool is_known_to_fit = bounds_contain(planned->range, vector->bounds);
            seen->range = bounds_union(seen->range, is_known_to_fit ? vector->bounds
                                                                    : vector_measure(vector, valid, scratch));
        }
        seen->has_null |= valid.count < live.count;
        fits &= bounds_contain(planned->range, seen->range) && planned->has_null >= seen->has_null;
    }
    return fits;
}

/* A range that has been outgrown doubles in that direction, so that it is not outgrown often. */
static Bounds with_room(Bounds seen, Bounds planned) {
    Bounds usable = layout_bounds(LAYOUT_INT64);
    if (!bounds_contain(usable, seen)) {
        return seen;
    }
    Int128 span = seen.maximum - seen.minimum + 1;
    return (Bounds){
        seen.minimum < planned.minimum ? GREATER(seen.minimum - span, usable.minimum) : planned.minimum,
        seen.maximum > planned.maximum ? LESSER(seen.maximum + span, usable.maximum) : planned.maximum};
}

/* A table that has forgotten its keys will likely cover as much of its first key again, further on. */
static Bounds as_wide_as_before(Bounds seen, Bounds before) {
    Bounds usable = layout_bounds(LAYOUT_INT64);
    if (!bounds_contain(usable, bounds_union(seen, before)) || seen.minimum < before.minimum) {
        return seen;
    }
    Int128 span = LESSER(before.maximum - before.minimum, DIRECT_SLOTS_ALWAYS / 2);
    return bounds_union(seen, (Bounds){seen.minimum, LESSER(seen.minimum + span, usable.maximum)});
}

static bool plan_packer(KeyTable *table) {
    for (size_t key = 0; key < table->key_count; key++) {
        PackedKey *planned = &table->packer.keys[key];
        const PackedKey *seen = &table->seen[key];
        if (table->is_indexed) {
            planned->range = with_room(seen->range, planned->range);
        } else {
            planned->range = key == 0 ? as_wide_as_before(seen->range, planned->range) : seen->range;
        }
        planned->has_null = seen->has_null;
    }
    return key_packer_plan(&table->packer);
}

/* Indexing the stored rows afresh. They are distinct, so each gets the number that it had. */

static MUST_USE bool index_rows(KeyTable *table, size_t first, Arena *scratch, Error *error) {
    RowRefs refs =
        row_store_range(table->rows, first, LESSER(table->rows->count - first, BATCH_ROWS), scratch);
    const Vector *keys = rows_read_fields(refs, table->key_count, scratch);
    if (table->index.kind == INDEX_HASHED) {
        key_index_add_hashes(&table->index,
                             vectors_hash(keys, table->types, table->key_count, refs.live, scratch),
                             refs.live.count);
        return true;
    }
    const Vector *integers = to_integers(table, keys, refs.live, scratch, error);
    TRY(integers);
    key_index_insert_words(&table->index, key_packer_pack(&table->packer, integers, refs.live, scratch),
                           refs.live, NEW_RAW_ARRAY(scratch, uint32_t, refs.live.count), scratch);
    return true;
}

static size_t room_wanted(const KeyTable *table, size_t added) {
    return GREATER(indexed_count(table) + added, table->expected_count);
}

static MUST_USE bool rebuild_index(KeyTable *table, size_t added, Error *error) {
    size_t direct_limit = GREATER(table->has_stored_keys ? 0 : DIRECT_SLOTS_ALWAYS,
                                  DIRECT_SLOTS_PER_KEY * room_wanted(table, added));
    bool is_direct = table->can_pack && table->packer.last_word < LESSER(direct_limit, DIRECT_SLOTS_AT_MOST);
    IndexKind kind = is_direct ? INDEX_DIRECT : table->can_pack ? INDEX_PACKED : INDEX_HASHED;
    size_t size = is_direct ? table->packer.last_word + 1 : room_wanted(table, added);
    TRY(key_index_reset(&table->index, kind, size, table->budget, error));
    table->is_indexed = true;

    Arena *scratch = arena_create();
    bool succeeded = true;
    for (size_t first = table->index.first_number; succeeded && first < table->rows->count;
         first += BATCH_ROWS) {
        succeeded = index_rows(table, first, scratch, error);
        arena_reset(scratch);
    }
    arena_destroy(scratch);
    return succeeded;
}

/* Inserting. */

static MUST_USE bool insert_hashed(KeyTable *table, const Vector *keys, Selection live, uint32_t *numbers,
                                   Arena *scratch, Error *error) {
    if (!table->is_indexed || table->index.kind != INDEX_HASHED) {
        TRY(rebuild_index(table, live.count, error));
    } else if (!key_index_has_room(&table->index, live.count)) {
        TRY(key_index_grow_hashed(&table->index, room_wanted(table, live.count), table->budget, error));
    }
    Vector *flat = NEW_RAW_ARRAY(scratch, Vector, table->key_count);
    for (size_t key = 0; key < table->key_count; key++) {
        flat[key] = vector_decode(&keys[key], live, scratch);
    }
    const uint64_t *hashes = vectors_hash(flat, table->types, table->key_count, live, scratch);
    return key_index_insert_hashed(&table->index, table->rows, flat, hashes, live, numbers, scratch, error);
}

/* Readies the index for these keys, or clears `can_pack`. */
static MUST_USE bool prepare_packed(KeyTable *table, const Vector *integers, Selection live, Arena *scratch,
                                    Error *error) {
    bool fits = observe(table, integers, live, scratch);
    if (fits && key_index_has_room(&table->index, live.count)) {
        return true;
    }
    table->can_pack = fits || plan_packer(table);
    return !table->can_pack || rebuild_index(table, live.count, error);
}

uint32_t *key_table_insert(KeyTable *table, const Vector *keys, Selection live, Arena *scratch,
                           Error *error) {
    uint32_t *numbers = NEW_RAW_ARRAY(scratch, uint32_t, live.extent);
    if (live.count == 0) {
        return numbers;
    }
    const Vector *integers = NULL;
    if (table->can_pack) {
        TRY(integers = to_integers(table, keys, live, scratch, error));
    }
    TRY(!table->can_pack || prepare_packed(table, integers, live, scratch, error));
    if (!table->can_pack) {
        TRY(insert_hashed(table, keys, live, numbers, scratch, error));
        return numbers;
    }
    const uint64_t *words = key_packer_pack(&table->packer, integers, live, scratch);
    Selection fresh = key_index_insert_words(&table->index, words, live, numbers, scratch);
    TRY(fresh.count == 0 || row_store_append(table->rows, keys, fresh, scratch, error));
    return numbers;
}
