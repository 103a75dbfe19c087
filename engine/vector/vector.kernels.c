#include "engine/vector/hash.h"
#include "engine/vector/intrinsics.h"
#include "engine/vector/kernels.h"

#define BITS 8
#define Signed int8_t
#define Unsigned uint8_t
#include "engine/vector/integer_loops.h"

#define BITS 16
#define Signed int16_t
#define Unsigned uint16_t
#include "engine/vector/integer_loops.h"

#define BITS 32
#define Signed int32_t
#define Unsigned uint32_t
#include "engine/vector/integer_loops.h"

#define BITS 64
#define Signed int64_t
#define Unsigned uint64_t
#include "engine/vector/integer_loops.h"

#define BITS 128
#define Signed Int128
#define Unsigned UInt128
#include "engine/vector/integer_loops.h"

/* Drops the bits of a word that lie past the batch's last row. */
static ALWAYS_INLINE uint64_t clip_mask(uint64_t mask, size_t first, size_t extent) {
    return extent - first >= 64 ? mask : mask & (((uint64_t)1 << (extent - first)) - 1);
}

/* Below this many rows, following the list costs less than a pass over the whole batch. */
enum {
    FEW_ROWS = 96
};

/* The bitmap has a whole batch's words. */
static ALWAYS_INLINE size_t select_marked(const uint64_t *bitmap, Selection live, uint16_t *rows) {
    if (live.rows != NULL) {
        return keep_rows_in_bitmap(bitmap, live.rows, live.count, rows);
    }
    size_t count = 0;
    for (size_t first = 0; first < live.extent; first += 64) {
        count += mask_to_rows(clip_mask(bitmap[first / 64], first, live.extent), first, rows + count);
    }
    return count;
}

static size_t select_bits(const uint64_t *bitmap, bool wanted, Selection live, uint16_t *rows) {
    uint64_t marks[BATCH_WORDS] = {0};
    const uint64_t flip = wanted ? 0 : UINT64_MAX;
    for (size_t word = 0; word < bitmap_words(live.extent); word++) {
        marks[word] = bitmap[word] ^ flip;
    }
    return select_marked(marks, live, rows);
}

static void mark_bytes(const uint8_t *bytes, uint8_t wanted, size_t count, uint64_t *bitmap) {
    for (size_t first = 0; first < count; first += 64) {
        bitmap[first / 64] |= mask_equal_bytes(bytes + first, wanted);
    }
}

static size_t select_bytes(const uint8_t *bytes, uint8_t wanted, Selection live, uint16_t *rows) {
    if (live.rows != NULL && live.count < FEW_ROWS) {
        size_t count = 0;
        for (size_t at = 0; at < live.count; at++) {
            uint16_t row = live.rows[at];
            rows[count] = row;
            count += bytes[row] == wanted;
        }
        return count;
    }
    uint64_t marks[BATCH_WORDS] = {0};
    mark_bytes(bytes, wanted, live.extent, marks);
    return select_marked(marks, live, rows);
}

/* Through bytes, since setting a word's bits one by one makes each wait for the last. */
static void mark_rows(Selection live, uint64_t *bitmap) {
    if (live.count < FEW_ROWS) {
        FOR_EACH_LIVE_ROW(live, row, bitmap_set(bitmap, row));
        return;
    }
    uint8_t is_live[BATCH_ROWS] = {0};
    FOR_EACH_LIVE_ROW(live, row, is_live[row] = true);
    mark_bytes(is_live, true, live.extent, bitmap);
}

#define INTEGER_KERNELS(bits)                                                                          \
    {                                                                                                  \
        .resize = {resize_to_8_from_##bits, resize_to_16_from_##bits, resize_to_32_from_##bits,        \
                   resize_to_64_from_##bits, resize_to_128_from_##bits},                               \
        .measure = measure_##bits, .fill = fill_##bits, .copy = resize_to_##bits##_from_##bits,        \
        .gather = gather_##bits, .compact = compact_##bits, .arithmetic = arithmetic_##bits,           \
        .compare = compare_##bits, .test_range = test_range_##bits, .test_bitmap = test_bitmap_##bits, \
        .sum = sum_##bits, .hash = hash_##bits, .pack = pack_##bits,                                   \
    }

const VectorKernels KERNEL_SYMBOL(vector_kernels) = {
    .integers = {INTEGER_KERNELS(8), INTEGER_KERNELS(16), INTEGER_KERNELS(32), INTEGER_KERNELS(64),
                 INTEGER_KERNELS(128)},
    .select_bits = select_bits,
    .select_bytes = select_bytes,
    .mark_rows = mark_rows,
    .mark_bytes = mark_bytes,
};
