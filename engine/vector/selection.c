#include "engine/vector/selection.h"

#include "engine/vector/kernels.h"

static Selection select_bits(Selection live, const uint64_t *bitmap, bool wanted, Arena *arena) {
    uint16_t *rows = selection_allocate(arena, live.count);
    return selection_of(live, rows, vector_kernels()->select_bits(bitmap, wanted, live, rows));
}

Selection selection_where_set(Selection live, const uint64_t *bitmap, Arena *arena) {
    return bitmap == NULL ? live : select_bits(live, bitmap, true, arena);
}

Selection selection_where_clear(Selection live, const uint64_t *bitmap, Arena *arena) {
    return bitmap == NULL ? selection_none(live) : select_bits(live, bitmap, false, arena);
}

Selection selection_where_byte(Selection live, const uint8_t *bytes, uint8_t wanted, Arena *arena) {
    uint16_t *rows = selection_allocate(arena, live.count);
    return selection_of(live, rows, vector_kernels()->select_bytes(bytes, wanted, live, rows));
}

Selection selection_without(Selection live, Selection removed, Arena *arena) {
    if (removed.count == 0) {
        return live;
    }
    if (removed.count == live.count) {
        return selection_none(live);
    }
    uint64_t bitmap[BATCH_WORDS] = {0};
    selection_mark(removed, bitmap);
    return select_bits(live, bitmap, false, arena);
}

Selection selection_slice(Selection live, size_t first, size_t count, Arena *arena) {
    assert(first + count <= live.count);
    if (live.rows != NULL) {
        return selection_of(live, live.rows + first, count);
    }
    uint16_t *rows = selection_allocate(arena, count);
    for (size_t at = 0; at < count; at++) {
        rows[at] = (uint16_t)(first + at);
    }
    return selection_of(live, rows, count);
}

void selection_mark(Selection live, uint64_t *bitmap) {
    vector_kernels()->mark_rows(live, bitmap);
}

uint64_t *bitmap_from_bytes(const uint8_t *bytes, size_t count, Arena *arena) {
    uint64_t *bitmap = NEW_ARRAY(arena, uint64_t, BATCH_WORDS);
    vector_kernels()->mark_bytes(bytes, true, count, bitmap);
    return bitmap;
}
