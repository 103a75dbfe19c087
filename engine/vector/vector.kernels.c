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

static size_t select_bits(const uint64_t *bitmap, bool wanted, Selection live, uint16_t *rows) {
    size_t count = 0;
    if (live.rows == NULL) {
        for (size_t first = 0; first < live.extent; first += 64) {
            uint64_t mask = wanted ? bitmap[first / 64] : ~bitmap[first / 64];
            count += mask_to_rows(clip_mask(mask, first, live.extent), first, rows + count);
        }
        return count;
    }
    for (size_t at = 0; at < live.count; at++) {
        rows[count] = live.rows[at];
        count += bitmap_get(bitmap, live.rows[at]) == wanted;
    }
    return count;
}

static size_t select_bytes(const uint8_t *bytes, uint8_t wanted, Selection live, uint16_t *rows) {
    size_t count = 0;
    if (live.rows == NULL) {
        for (size_t first = 0; first < live.extent; first += 64) {
            uint64_t mask = mask_equal_bytes(bytes + first, wanted);
            count += mask_to_rows(clip_mask(mask, first, live.extent), first, rows + count);
        }
        return count;
    }
    for (size_t at = 0; at < live.count; at++) {
        uint16_t row = live.rows[at];
        rows[count] = row;
        count += bytes[row] == wanted;
    }
    return count;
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
};
