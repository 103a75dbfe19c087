#include "cache/segment.h"

#include "engine/types/numeric.h"
#include "engine/vector/keep.h"
#include "engine/vector/kernels.h"

enum {
    PIECE_ALIGNMENT = 64,
    LEADING_BYTES = 512,
    /* Memory is taken for up to this many batches at once, as the system's blocks are powers of two. */
    BATCHES_PER_BLOCK = 8,
};

typedef struct KeptBatch {
    Vector vector;
    Layout code_layout; /* if it has a dictionary */
} KeptBatch;

typedef struct BatchRanges {
    ColumnRange up_to_here;
    ColumnRange from_here;
} BatchRanges;

struct Segment {
    Arena *arena;
    Heap values; /* apart from the rest, so that its pieces are all of one size and leave no gaps */
    Heap extras;
    Dictionary *dictionary; /* the latest */
    BatchRanges *ranges;    /* apart from the batches, which every scan reads */
    size_t count;
    size_t capacity;
    KeptBatch batches[];
};

Segment *segment_create(size_t batch_count, Budget *budget, Arena *arena) {
    Segment *segment = arena_alloc(arena, sizeof *segment + batch_count * sizeof(KeptBatch));
    segment->arena = arena;
    segment->values = segment->extras = (Heap){.budget = budget, .owner = arena};
    segment->ranges = NEW_ARRAY(arena, BatchRanges, batch_count);
    segment->capacity = batch_count;
    return segment;
}

/* Copying. */

/* `like_pieces` is how many of about this size the heap can expect, this one included. */
static MUST_USE void *take_piece(Heap *heap, size_t size, size_t like_pieces, Error *error) {
    size = round_up(size, PIECE_ALIGNMENT);
    heap->chunk_bytes = size * LESSER(like_pieces, BATCHES_PER_BLOCK) / 2;
    return heap_take(heap, size, error);
}

static MUST_USE bool copy_long_strings(Vector *vector, size_t count, Heap *heap, size_t like_pieces,
                                       Error *error) {
    size_t total = vector_long_string_bytes(vector, count);
    char *place = NULL;
    TRY(total == 0 || (place = take_piece(heap, total, like_pieces, error)));
    vector_move_long_strings(vector, count, place);
    return true;
}

static MUST_USE bool copy_validity(Vector *vector, size_t count, Heap *heap, size_t like_pieces,
                                   Error *error) {
    if (vector->validity != NULL) {
        size_t size = bitmap_words(count) * sizeof(uint64_t);
        void *copy = take_piece(heap, size, like_pieces, error);
        TRY(copy);
        vector->validity = memcpy(copy, vector->validity, size);
    }
    return true;
}

static MUST_USE bool copy_flat(Vector *vector, size_t count, Heap *values, Heap *extras, size_t like_pieces,
                               Error *error) {
    size_t size = count * layout_bytes(vector->layout);
    void *copy = take_piece(values, size, like_pieces, error);
    TRY(copy);
    vector->data = memcpy(copy, vector->data, size);
    return copy_validity(vector, count, extras, like_pieces, error) &&
           (vector->layout != LAYOUT_STRING || copy_long_strings(vector, count, extras, like_pieces, error));
}

static MUST_USE bool copy_codes(Segment *segment, KeptBatch *batch, Selection all, size_t like_pieces,
                                Error *error) {
    Vector *vector = &batch->vector;
    batch->code_layout = layout_for_bounds((Bounds){0, (Int128)vector->dictionary->size});
    void *codes =
        take_piece(&segment->values, all.count * layout_bytes(batch->code_layout), like_pieces, error);
    TRY(codes);
    integer_kernels(LAYOUT_INT32)->resize[batch->code_layout](vector->data, all, codes);
    vector->data = codes;
    /* A dictionary that has grown serves the earlier batches too. */
    if (segment->dictionary == NULL || segment->dictionary->identity != vector->dictionary->identity) {
        segment->dictionary = NEW(segment->arena, Dictionary);
    }
    *segment->dictionary = *vector->dictionary;
    vector->dictionary = segment->dictionary;
    return copy_validity(vector, all.count, &segment->extras, like_pieces, error);
}

const Dictionary *segment_copy_dictionary(const Dictionary *dictionary, Budget *budget, Arena *arena,
                                          Error *error) {
    Dictionary *copy = arena_copy(arena, dictionary, sizeof *dictionary);
    Heap heap = {.budget = budget, .owner = arena};
    copy->identity = dictionary_new_identity();
    TRY(copy_flat(&copy->values, copy->size, &heap, &heap, 1, error));
    return copy;
}

/* Ranges. */

static const StringView *string_of_row(const Vector *vector, size_t row) {
    return vector->form == FORM_DICTIONARY
               ? vector_string(&vector->dictionary->values, ((const uint32_t *)vector->data)[row])
               : vector_string(vector, row);
}

/* Text that is not in order is found out within a few rows, so it costs nothing. */
static bool is_ascending_text(const Vector *vector, Selection valid) {
    TRY(vector->type.id == TYPE_TEXT || vector->type.id == TYPE_VARCHAR || vector->type.id == TYPE_BYTEA);
    for (size_t at = 1; at < valid.count; at++) {
        TRY(string_compare(string_of_row(vector, selection_row(valid, at - 1)),
                           string_of_row(vector, selection_row(valid, at))) <= 0);
    }
    return true;
}

static Value bound_value(const Vector *vector, Int128 bound, Arena *arena) {
    return vector_is_scaled(vector) ? value_string(numeric_from_scaled(bound, vector->type.scale, arena))
                                    : value_integer(bound);
}

/* The vector is as its reader gave it, but for having exact bounds. */
static ColumnRange measure_range(const Vector *vector, Selection all, Arena *arena, Arena *scratch) {
    Selection valid = vector_valid_rows(vector, all, scratch);
    ColumnRange range = {.has_no_nulls = valid.count == all.count, .has_only_nulls = valid.count == 0};
    if (valid.count > 0 && layout_is_integer(vector->layout)) {
        range.has_minimum = range.has_maximum = true;
        range.minimum = bound_value(vector, vector->bounds.minimum, arena);
        range.maximum = bound_value(vector, vector->bounds.maximum, arena);
    } else if (valid.count > 0 && is_ascending_text(vector, valid)) {
        Value first = value_string(*string_of_row(vector, selection_row(valid, 0)));
        Value last = value_string(*string_of_row(vector, selection_row(valid, valid.count - 1)));
        range.has_minimum = range.has_maximum = true;
        range.minimum = value_copy(vector->type.id, &first, arena);
        range.maximum = value_copy(vector->type.id, &last, arena);
    }
    return range;
}

static void extend_range(ColumnRange *whole, const ColumnRange *part, TypeId type, Arena *scratch) {
    bool has_no_nulls = whole->has_no_nulls && part->has_no_nulls;
    if (whole->has_only_nulls) {
        *whole = *part;
    } else if (!part->has_only_nulls) {
        whole->has_minimum = whole->has_maximum = whole->has_minimum && part->has_minimum;
        if (whole->has_minimum && value_compare(type, &part->minimum, &whole->minimum, scratch) < 0) {
            whole->minimum = part->minimum;
        }
        if (whole->has_maximum && value_compare(type, &part->maximum, &whole->maximum, scratch) > 0) {
            whole->maximum = part->maximum;
        }
    }
    whole->has_no_nulls = has_no_nulls;
}

/* Until now each batch has had only its own range. */
static void accumulate_ranges(Segment *segment, TypeId type, Arena *scratch) {
    BatchRanges *batches = segment->ranges;
    for (size_t at = 1, back = segment->count - 1; at < segment->count; at++, back--) {
        extend_range(&batches[at].up_to_here, &batches[at - 1].up_to_here, type, scratch);
        extend_range(&batches[back - 1].from_here, &batches[back].from_here, type, scratch);
    }
}

bool segment_append(Segment *segment, const Vector *vector, size_t row_count, Arena *scratch, Error *error) {
    Selection all = selection_all(row_count);
    size_t batches_left = segment->capacity - segment->count;
    BatchRanges *ranges = &segment->ranges[segment->count];
    KeptBatch *batch = &segment->batches[segment->count++];
    batch->vector = layout_is_integer(vector->layout) ? vector_narrow(vector, all, scratch) : *vector;
    ranges->up_to_here = ranges->from_here = measure_range(&batch->vector, all, segment->arena, scratch);
    if (segment->count == segment->capacity) {
        accumulate_ranges(segment, vector->type.id, scratch);
    }
    if (batch->vector.form == FORM_DICTIONARY) {
        return copy_codes(segment, batch, all, batches_left, error);
    }
    size_t slot_count = batch->vector.form == FORM_CONSTANT ? 1 : row_count;
    return copy_flat(&batch->vector, slot_count, &segment->values, &segment->extras, batches_left, error);
}

/* Reading. */

static ALWAYS_INLINE void prefetch_bytes(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += PIECE_ALIGNMENT) {
        __builtin_prefetch((const char *)start + at);
    }
}

Vector segment_read(const Segment *segment, size_t batch, Selection live, Arena *scratch) {
    const KeptBatch *kept = &segment->batches[batch];
    if (batch + 2 < segment->count) {
        prefetch_bytes(kept + 2, sizeof *kept);
        /* Enough for the processor to go on by itself. */
        prefetch_bytes(kept[1].vector.data, selection_is_dense(live) ? LEADING_BYTES : 0);
    }
    Vector vector = kept->vector;
    prefetch_bytes(vector.validity, vector.validity == NULL ? 0 : BATCH_ROWS / 8);
    if (vector.form == FORM_DICTIONARY && kept->code_layout != LAYOUT_INT32) {
        vector.data = NEW_RAW_ARRAY(scratch, uint32_t, live.extent);
        /* Widening is so quick that following a list pays only for very few rows. */
        Selection rows = live.count * 16 >= live.extent ? selection_all(live.extent) : live;
        integer_kernels(kept->code_layout)->resize[LAYOUT_INT32](kept->vector.data, rows, vector.data);
    }
    return vector;
}

const ColumnRange *segment_range_up_to(const Segment *segment, size_t batch) {
    return &segment->ranges[batch].up_to_here;
}

const ColumnRange *segment_range_from(const Segment *segment, size_t batch) {
    return &segment->ranges[batch].from_here;
}
