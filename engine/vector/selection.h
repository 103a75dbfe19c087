/* selection.h: which rows of a batch still count. Filters never move values; they only shorten
 * this list. Every selection knows the batch's size, so that a loop which cannot fail may choose to
 * run over all rows when most of them are live. */
#pragma once

#include "base/arena.h"
#include "base/bitset.h"

enum {
    BATCH_ROWS = 2048,
    BATCH_WORDS = BATCH_ROWS / 64,
};

typedef struct Selection {
    const uint16_t *rows; /* ascending; NULL when every row is live */
    uint32_t count;       /* live rows */
    uint32_t extent;      /* all rows, live or not */
} Selection;

static inline Selection selection_all(size_t row_count) {
    return (Selection){.count = (uint32_t)row_count, .extent = (uint32_t)row_count};
}

/* Some of the rows of `whole`. */
static inline Selection selection_of(Selection whole, const uint16_t *rows, size_t count) {
    return (Selection){
        .rows = count == whole.extent ? NULL : rows, .count = (uint32_t)count, .extent = whole.extent};
}

static inline Selection selection_none(Selection whole) {
    static const uint16_t no_rows[1];
    return selection_of(whole, no_rows, 0);
}

static inline size_t selection_row(Selection live, size_t at) {
    return live.rows == NULL ? at : live.rows[at];
}

/* Whether running over all rows is likely cheaper than following the list. */
static inline bool selection_is_dense(Selection live) {
    return live.count * 3 >= live.extent;
}

/* Room for a list of `count` rows, with the slack that vector stores need. */
static inline uint16_t *selection_allocate(Arena *arena, size_t count) {
    return NEW_RAW_ARRAY(arena, uint16_t, count + 64);
}

/* The body is written out twice, so that the compiler can vectorize the loop over all rows. */
#define FOR_EACH_LIVE_ROW(live, row, ...)                                   \
    do {                                                                    \
        const uint16_t *row##_list = (live).rows;                           \
        const size_t row##_total = (live).count;                            \
        if (row##_list == NULL) {                                           \
            for (size_t row = 0; row < row##_total; row++) {                \
                __VA_ARGS__;                                                \
            }                                                               \
        } else {                                                            \
            for (size_t row##_at = 0; row##_at < row##_total; row##_at++) { \
                const size_t row = row##_list[row##_at];                    \
                __VA_ARGS__;                                                \
            }                                                               \
        }                                                                   \
    } while (0)

/* The live rows whose bit is set, or clear. A NULL bitmap has every bit set. */
Selection selection_where_set(Selection live, const uint64_t *bitmap, Arena *arena);
Selection selection_where_clear(Selection live, const uint64_t *bitmap, Arena *arena);
Selection selection_where_byte(Selection live, const uint8_t *bytes, uint8_t wanted, Arena *arena);
/* `removed` holds live rows only. */
Selection selection_without(Selection live, Selection removed, Arena *arena);
/* `count` of the live rows, after skipping `first` of them. */
Selection selection_slice(Selection live, size_t first, size_t count, Arena *arena);
/* Sets the bits of the live rows, leaving the others as they are. */
void selection_mark(Selection live, uint64_t *bitmap);
/* A batch's bitmap with a bit for each of `count` bytes that is 1. */
uint64_t *bitmap_from_bytes(const uint8_t *bytes, size_t count, Arena *arena);
