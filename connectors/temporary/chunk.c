#include "connectors/temporary/chunk.h"

#include <stdlib.h>

#include "engine/types/numeric.h"
#include "engine/vector/keep.h"
#include "engine/vector/serialize.h"

/* Strings stay in their dictionary if the average entry serves at least this many rows. */
enum {
    LEAST_ROWS_PER_ENTRY = 8
};

/* So a code fits in a byte, which is how a chunk in memory keeps it. */
static_assert(BATCH_ROWS / LEAST_ROWS_PER_ENTRY <= UINT8_MAX + 1, "codes must fit in a byte");

/* The memory behind one vector. The parts are apart because their sizes are then mostly powers of two. */
typedef struct VectorBlocks {
    Block data;
    Block validity;
    Block strings;
} VectorBlocks;

struct ChunkColumn {
    ColumnFacts facts;
    Vector vector;
    VectorBlocks blocks;
    Dictionary dictionary;
    VectorBlocks dictionary_blocks;
    size_t offset; /* both of a spilled column, from the start of its chunk */
    size_t length;
};

/* Making a chunk. */

static bool keeps_dictionary(const Vector *vector, size_t row_count) {
    return vector->form == FORM_DICTIONARY && vector->layout == LAYOUT_STRING &&
           vector->type.id != TYPE_NUMERIC && vector->dictionary->size * LEAST_ROWS_PER_ENTRY <= row_count;
}

/* Brings the live rows into the form in which they are kept, still in memory that is not the chunk's. */
static void shape_column(ChunkColumn *column, const Vector *given, Selection live, Arena *scratch) {
    Selection all = selection_all(live.count);
    Vector vector = vector_compact(given, live, scratch);
    size_t null_count = all.count - vector_valid_rows(&vector, all, scratch).count;
    column->facts = (ColumnFacts){.row_count = all.count, .null_count = null_count};
    if (null_count == all.count) {
        column->vector = vector_null(given->type, scratch);
        return;
    }
    if (null_count == 0) {
        vector.validity = NULL;
    }
    if (vector.form != FORM_FLAT) {
        column->facts.distinct_limit = vector.form == FORM_CONSTANT ? 1 : vector.dictionary->size;
    }
    column->vector = keeps_dictionary(&vector, all.count) ? vector : vector_narrow(&vector, all, scratch);
    column->facts.has_bounds = layout_is_integer(column->vector.layout);
    column->facts.bounds = column->vector.bounds;
    column->facts.scale = column->vector.type.scale;
}

static size_t slot_count(const Vector *vector, size_t row_count) {
    return vector->form == FORM_CONSTANT ? 1 : row_count;
}

static size_t data_bytes(const Vector *vector, size_t row_count) {
    size_t width = vector->form == FORM_DICTIONARY ? sizeof(uint8_t) : layout_bytes(vector->layout);
    return slot_count(vector, row_count) * width;
}

static size_t long_string_bytes(const Vector *vector, size_t row_count) {
    bool has_views = vector->layout == LAYOUT_STRING && vector->form != FORM_DICTIONARY;
    return has_views ? vector_long_string_bytes(vector, slot_count(vector, row_count)) : 0;
}

static MUST_USE void *keep_bytes(Block *block, Budget *budget, const void *bytes, size_t size, Error *error) {
    TRY(block_reserve(block, budget, size, 0, error));
    return memcpy(block->data, bytes, size);
}

/* Points the vector at copies of what it points to, its dictionary aside. */
static MUST_USE bool keep_vector(Vector *vector, size_t row_count, VectorBlocks *blocks, Budget *budget,
                                 Error *error) {
    TRY(vector->data = keep_bytes(&blocks->data, budget, vector->data, data_bytes(vector, row_count), error));
    if (vector->validity != NULL) {
        size_t size = bitmap_words(slot_count(vector, row_count)) * sizeof(uint64_t);
        TRY(vector->validity = keep_bytes(&blocks->validity, budget, vector->validity, size, error));
    }
    size_t string_bytes = long_string_bytes(vector, row_count);
    if (string_bytes == 0) {
        return true;
    }
    TRY(block_reserve(&blocks->strings, budget, string_bytes, 0, error));
    vector_move_long_strings(vector, slot_count(vector, row_count), blocks->strings.data);
    return true;
}

static MUST_USE bool keep_dictionary(ChunkColumn *column, size_t row_count, Budget *budget, Arena *scratch,
                                     Error *error) {
    const uint32_t *codes = column->vector.data;
    uint8_t *narrow = NEW_RAW_ARRAY(scratch, uint8_t, row_count);
    for (size_t row = 0; row < row_count; row++) {
        narrow[row] = (uint8_t)codes[row];
    }
    column->vector.data = narrow;
    /* The copy has the same contents, so it may keep the identity. */
    column->dictionary = *column->vector.dictionary;
    column->vector.dictionary = &column->dictionary;
    return keep_vector(&column->dictionary.values, column->dictionary.size, &column->dictionary_blocks,
                       budget, error);
}

static MUST_USE bool keep_in_memory(Chunk *chunk, Arena *scratch, Error *error) {
    Budget *budget = chunk->store->budget;
    for (ChunkColumn *column = chunk->columns; column < chunk->columns + chunk->column_count; column++) {
        TRY(column->vector.form != FORM_DICTIONARY ||
            keep_dictionary(column, chunk->live.count, budget, scratch, error));
        TRY(keep_vector(&column->vector, chunk->live.count, &column->blocks, budget, error));
    }
    return true;
}

/* Each column is a batch of its own, so that a scan reads only those that it needs. */
static MUST_USE bool keep_in_file(Chunk *chunk, Arena *scratch, Error *error) {
    Buffer *bytes = buffer_create(scratch);
    for (ChunkColumn *column = chunk->columns; column < chunk->columns + chunk->column_count; column++) {
        column->offset = bytes->length;
        batch_serialize(&column->vector, 1, chunk->live, scratch, bytes);
        column->length = bytes->length - column->offset;
    }
    size_t padding = -bytes->length % SPILL_PAGE_BYTES;
    memset(buffer_reserve(bytes, padding), 0, padding);
    chunk->bytes = bytes->length + padding;
    chunk->is_spilled =
        spill_file_append(chunk->store->file, bytes->data, chunk->bytes, &chunk->file_offset, error);
    return chunk->is_spilled;
}

Chunk *chunk_create(const ChunkStore *store, const Vector *columns, size_t column_count, Selection live,
                    Arena *scratch, Error *error) {
    Chunk *chunk = memory_alloc(sizeof *chunk);
    *chunk = (Chunk){.holder_count = 1,
                     .store = store,
                     .live = selection_all(live.count),
                     .whole = chunk,
                     .columns = memory_alloc(GREATER(column_count, 1) * sizeof(ChunkColumn)),
                     .column_count = column_count};
    for (size_t at = 0; at < column_count; at++) {
        const Vector *vector = &chunk->columns[at].vector;
        shape_column(&chunk->columns[at], &columns[at], live, scratch);
        chunk->bytes += data_bytes(vector, live.count) + long_string_bytes(vector, live.count);
    }
    bool fits = budget_has_room(store->budget, budget_limit_bytes(store->budget) / 2 + chunk->bytes);
    if (!(fits ? keep_in_memory : keep_in_file)(chunk, scratch, error)) {
        chunk_release(chunk);
        return NULL;
    }
    return chunk;
}

Chunk *chunk_merge(Chunk *const *chunks, size_t count, Arena *scratch, Error *error) {
    uint32_t *sources = NEW_RAW_ARRAY(scratch, uint32_t, BATCH_ROWS);
    size_t row_count = 0;
    for (size_t at = 0; at < count; at++) {
        FOR_EACH_LIVE_ROW(chunks[at]->live, row, sources[row_count++] = (uint32_t)row);
    }
    Selection all = selection_all(row_count);
    Selection *places = NEW_RAW_ARRAY(scratch, Selection, count);
    for (size_t at = 0, first = 0; at < count; first += chunks[at++]->live.count) {
        places[at] = selection_slice(all, first, chunks[at]->live.count, scratch);
    }

    size_t column_count = chunks[0]->column_count;
    Vector *merged = NEW_RAW_ARRAY(scratch, Vector, column_count);
    Vector *parts = NEW_RAW_ARRAY(scratch, Vector, count);
    for (size_t column = 0; column < column_count; column++) {
        Vector stored = {0};
        for (size_t at = 0; at < count; at++) {
            TRY(chunk_read(chunks[at], column, scratch, &stored, error));
            parts[at] = vector_take(&stored, sources, places[at], scratch);
        }
        Type type = type_with_modifier(stored.type.id, stored.type.modifier);
        merged[column] = vector_merge(type, parts, places, count, all, scratch);
    }
    return chunk_create(chunks[0]->store, merged, column_count, all, scratch, error);
}

Chunk *chunk_narrow(Chunk *chunk, Selection live) {
    assert(live.count > 0 && live.count < chunk->live.count);
    size_t list_bytes = live.count * sizeof *live.rows;
    Chunk *narrowed = memory_alloc(sizeof *narrowed + list_bytes + TAIL_PADDING_BYTES);
    *narrowed = *chunk;
    narrowed->holder_count = 1;
    narrowed->live = selection_of(live, memcpy(narrowed + 1, live.rows, list_bytes), live.count);
    chunk_hold(chunk->whole);
    return narrowed;
}

/* Its lifetime. */

Chunk *chunk_hold(Chunk *chunk) {
    if (chunk != NULL) {
        chunk->holder_count++;
    }
    return chunk;
}

static void release_blocks(VectorBlocks *blocks) {
    block_release(&blocks->data);
    block_release(&blocks->validity);
    block_release(&blocks->strings);
}

static void release_columns(Chunk *chunk) {
    for (size_t at = 0; at < chunk->column_count; at++) {
        release_blocks(&chunk->columns[at].blocks);
        release_blocks(&chunk->columns[at].dictionary_blocks);
    }
    if (chunk->is_spilled) {
        spill_file_discard(chunk->store->file, chunk->file_offset, chunk->bytes);
    }
    free(chunk->columns);
}

void chunk_release(Chunk *chunk) {
    if (chunk == NULL || --chunk->holder_count > 0) {
        return;
    }
    if (chunk->whole == chunk) {
        release_columns(chunk);
    } else {
        chunk_release(chunk->whole);
    }
    free(chunk);
}

/* Reading it. */

static uint32_t *widen_codes(const uint8_t *narrow, size_t row_count, Arena *scratch) {
    uint32_t *codes = NEW_RAW_ARRAY(scratch, uint32_t, row_count);
    for (size_t row = 0; row < row_count; row++) {
        codes[row] = narrow[row];
    }
    return codes;
}

bool chunk_read(const Chunk *chunk, size_t column, Arena *scratch, Vector *vector, Error *error) {
    const ChunkColumn *stored = &chunk->columns[column];
    if (!chunk->is_spilled) {
        *vector = stored->vector;
        if (vector->form == FORM_DICTIONARY) {
            vector->data = widen_codes(vector->data, chunk->live.extent, scratch);
        }
        return true;
    }
    char *bytes = budget_alloc(chunk->store->budget, scratch, stored->length, error);
    TRY(bytes);
    TRY(spill_file_read(chunk->store->file, chunk->file_offset + stored->offset, stored->length, bytes,
                        error));
    Column only = {0};
    Batch batch = {.columns = &(Column *){&only}, .column_count = 1, .scratch = scratch, .owner = scratch};
    TRY(batch_deserialize(bytes, stored->length, &batch, error));
    *vector = batch.columns[0]->vector;
    return true;
}

const ColumnFacts *chunk_facts(const Chunk *chunk, size_t column) {
    return &chunk->columns[column].facts;
}

void column_facts_add(ColumnFacts *facts, const ColumnFacts *more) {
    ColumnFacts sum = facts->null_count == facts->row_count ? *more : *facts;
    if (facts->null_count < facts->row_count && more->null_count < more->row_count) {
        sum.has_bounds = facts->has_bounds && more->has_bounds && facts->scale == more->scale;
        sum.bounds = bounds_union(facts->bounds, more->bounds);
        /* Only a guess: chunks that have few values tend to have the same ones. */
        bool are_few = facts->distinct_limit > 1 && more->distinct_limit > 0;
        sum.distinct_limit = are_few ? GREATER(facts->distinct_limit, more->distinct_limit) : 0;
    }
    sum.row_count = facts->row_count + more->row_count;
    sum.null_count = facts->null_count + more->null_count;
    *facts = sum;
}

static Value bound_as_value(Int128 bound, const ColumnFacts *facts, TypeId type, Arena *arena) {
    return type == TYPE_NUMERIC ? value_string(numeric_from_scaled(bound, facts->scale, arena))
                                : value_integer(bound);
}

ColumnRange column_facts_range(const ColumnFacts *facts, TypeId type, Arena *arena) {
    ColumnRange range = {.has_no_nulls = facts->null_count == 0,
                         .has_only_nulls = facts->null_count == facts->row_count};
    if (facts->has_bounds) {
        range.has_minimum = range.has_maximum = true;
        range.minimum = bound_as_value(facts->bounds.minimum, facts, type, arena);
        range.maximum = bound_as_value(facts->bounds.maximum, facts, type, arena);
    }
    return range;
}
