/* One batch gives each partition only a few rows. So rows are piled up until each partition can get a good
 * batch, and are then sorted by partition into long columns, from which the pieces are cut. */
#include "engine/operators/partitions.h"

#include "engine/vector/hash.h"
#include "engine/vector/serialize.h"

enum {
    /* A little under a full batch each, so that chance does not leave many with a second, tiny one. */
    STAGED_ROWS = PARTITION_COUNT * BATCH_ROWS * 7 / 8,
    STAGING_SHARE_OF_BUDGET = 128,
    FIRST_SLICE_ROWS = 64,
    SPARED_STAGINGS = 12,
};

#define MOST_STAGED_BYTES (4 * MEBIBYTE)

struct Scatter {
    Arena *arena;
    size_t depth;
    SpillFile *file;
    Pile *staged;
    size_t staged_limit_bytes;
    size_t slice_rows;     /* how many fit that limit, to judge by those so far */
    uint8_t *destinations; /* per staged row */
    ColumnShape *shapes;
    Partition partitions[PARTITION_COUNT];
};

Scatter *scatter_create(Arena *arena, const StatementContext *context, Meter *meter, size_t column_count,
                        size_t depth) {
    Scatter *scatter = NEW(arena, Scatter);
    size_t share = budget_limit_bytes(context->budget) / STAGING_SHARE_OF_BUDGET;
    *scatter = (Scatter){
        .arena = arena,
        .depth = depth,
        .file = spill_file_create(arena, context->spill_space, meter == NULL ? NULL : &meter->spilled_bytes),
        .staged = pile_create(arena, column_count, context->budget),
        .staged_limit_bytes = LESSER(share, MOST_STAGED_BYTES),
        .slice_rows = FIRST_SLICE_ROWS,
        .destinations = NEW_RAW_ARRAY(arena, uint8_t, STAGED_ROWS + BATCH_ROWS),
        .shapes = NEW_ARRAY(arena, ColumnShape, column_count)};
    return scatter;
}

static void add_piece(Partition *partition, Piece piece, Arena *arena) {
    ARRAY_PUSH(arena, &partition->pieces, piece);
    partition->row_count += piece.row_count;
    partition->bytes += piece.length;
}

static MUST_USE bool write_piece(Scatter *scatter, Partition *partition, const Vector *columns, size_t first,
                                 size_t row_count, Arena *scratch, Error *error) {
    size_t column_count = scatter->staged->column_count;
    Vector *vectors = NEW_RAW_ARRAY(scratch, Vector, column_count);
    for (size_t index = 0; index < column_count; index++) {
        vectors[index] = vector_from_row(&columns[index], first);
    }
    Buffer *bytes = buffer_create(scratch);
    batch_serialize(vectors, column_count, selection_all(row_count), scratch, bytes);
    Piece piece = {.file = scatter->file, .length = bytes->length, .row_count = row_count};
    TRY(spill_file_append(scatter->file, bytes->data, bytes->length, &piece.offset, error));
    add_piece(partition, piece, scatter->arena);
    return true;
}

/* The rows of one partition among the sorted ones. Each starts a word of the bitmaps of validity. */
typedef struct Stretch {
    uint32_t first;
    uint32_t end;
} Stretch;

static uint32_t *choose_places(const Scatter *scatter, Stretch *stretches, Arena *arena) {
    const size_t row_count = scatter->staged->row_count;
    uint32_t counts[PARTITION_COUNT] = {0};
    for (size_t row = 0; row < row_count; row++) {
        counts[scatter->destinations[row]]++;
    }
    for (size_t index = 0, first = 0; index < PARTITION_COUNT; first += round_up(counts[index++], 64)) {
        stretches[index] = (Stretch){(uint32_t)first, (uint32_t)first};
    }
    uint32_t *places = NEW_RAW_ARRAY(arena, uint32_t, row_count);
    for (size_t row = 0; row < row_count; row++) {
        places[row] = stretches[scatter->destinations[row]].end++;
    }
    return places;
}

static MUST_USE bool sort_and_write(Scatter *scatter, Arena *arena, Error *error) {
    Stretch stretches[PARTITION_COUNT];
    const uint32_t *places = choose_places(scatter, stretches, arena);
    Vector *columns =
        pile_allocate_columns(scatter->staged, stretches[PARTITION_COUNT - 1].end, arena, error);
    TRY(columns);
    Arena *scratch = arena_create_child(arena);
    for (size_t layer = 0; layer < scatter->staged->layers.count; layer++) {
        pile_place_layer(scatter->staged, layer, places, columns, scratch);
        arena_reset(scratch);
    }
    for (size_t index = 0; index < PARTITION_COUNT; index++) {
        for (size_t first = stretches[index].first; first < stretches[index].end; first += BATCH_ROWS) {
            size_t row_count = LESSER(stretches[index].end - first, BATCH_ROWS);
            TRY(write_piece(scatter, &scatter->partitions[index], columns, first, row_count, scratch, error));
            arena_reset(scratch);
        }
    }
    return true;
}

static MUST_USE bool write_staged(Scatter *scatter, Error *error) {
    Arena *arena = arena_create();
    bool is_written = sort_and_write(scatter, arena, error);
    arena_destroy(arena);
    for (size_t index = 0; index < scatter->staged->column_count; index++) {
        column_shape_widen(&scatter->shapes[index], scatter->staged->shapes[index]);
    }
    pile_clear(scatter->staged);
    return is_written;
}

/* A statement may have a scatter for each worker of many operators, which must not take the last of its
 * memory. */
static bool is_full(const Scatter *scatter) {
    const Pile *staged = scatter->staged;
    return staged->row_count >= STAGED_ROWS || pile_bytes(staged) >= scatter->staged_limit_bytes ||
           !budget_has_room(staged->layer_heap.budget, SPARED_STAGINGS * scatter->staged_limit_bytes);
}

bool scatter_place(Scatter *scatter, const Vector *columns, const uint8_t *partitions, Selection live,
                   Arena *scratch, Error *error) {
    Pile *staged = scatter->staged;
    for (size_t done = 0; done < live.count;) {
        size_t count = LESSER(live.count - done, scatter->slice_rows);
        memcpy(scatter->destinations + staged->row_count, partitions + done, count);
        TRY(pile_add(staged, columns,
                     count == live.count ? live : selection_slice(live, done, count, scratch), scratch,
                     error));
        done += count;
        scatter->slice_rows = scatter->staged_limit_bytes * staged->row_count / pile_bytes(staged) + 1;
        TRY(!is_full(scatter) || write_staged(scatter, error));
    }
    return true;
}

bool scatter_add(Scatter *scatter, const Vector *columns, const uint64_t *hashes, Selection live,
                 Arena *scratch, Error *error) {
    uint8_t partitions[BATCH_ROWS];
    uint8_t *next = partitions;
    const uint64_t seed = hash_mix(0, scatter->depth + 1);
    FOR_EACH_LIVE_ROW(live, row, *next++ = hash_mix(seed, hashes[row]) >> (64 - PARTITION_BITS));
    return scatter_place(scatter, columns, partitions, live, scratch, error);
}

bool scatter_finish(Scatter *scatter, Partition *partitions, Arena *arena, Error *error) {
    TRY(scatter->staged->row_count == 0 || write_staged(scatter, error));
    for (size_t index = 0; index < PARTITION_COUNT; index++) {
        FOR_EACH (piece, scatter->partitions[index].pieces) {
            add_piece(&partitions[index], piece, arena);
        }
        scatter->partitions[index] = (Partition){0};
    }
    return true;
}

ColumnShape scatter_shape(const Scatter *scatter, size_t column) {
    return scatter->shapes[column];
}

Vector *piece_read(Piece piece, size_t column_count, Budget *budget, Arena *scratch, Error *error) {
    char *bytes = budget_alloc(budget, scratch, piece.length, error);
    TRY(bytes != NULL && spill_file_read(piece.file, piece.offset, piece.length, bytes, error));
    return columns_deserialize(bytes, piece.length, column_count, scratch, error);
}
