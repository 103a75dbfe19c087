/* kernels.h: the innermost loops over plain arrays, compiled once per instruction set. They know
 * widths and selections, and nothing of types, forms or nulls. Each reads and writes row `row` of
 * its arrays for every live row; a caller for whom leftovers are harmless may pass all rows. */
#pragma once

#include "engine/vector/arithmetic.h"
#include "engine/vector/compare.h"
#include "engine/vector/instruction_set.h"

/* Which operand, if either, is one value that stands for every row. */
typedef enum Operands {
    OPERANDS_FLAT,
    OPERANDS_LEFT_CONSTANT,
    OPERANDS_RIGHT_CONSTANT,
} Operands;

/* Each array is indexed by an integer layout. Other layouts move as the integer of their size. */
typedef struct IntegerKernels {
    void (*resize[INTEGER_LAYOUT_COUNT])(const void *values, Selection live, void *result);
    Bounds (*measure)(const void *values, Selection live);
    void (*fill)(const void *value, Selection live, void *result);
    void (*copy)(const void *values, Selection live, void *result);
    void (*gather)(const void *values, const uint32_t *indexes, Selection live, void *result);
    /* Writes the live values one after another. */
    void (*compact)(const void *values, Selection live, void *result);
    /* Wraps on overflow. */
    void (*arithmetic)(Arithmetic operation, Operands operands, const void *left, const void *right,
                       Selection live, void *result);
    void (*compare)(Comparison comparison, const void *left, const void *right, Selection live,
                    uint8_t *result);
    /* The range must lie within the width's. */
    void (*test_range)(const void *values, Bounds range, bool inside, Selection live, uint8_t *result);
    /* Whether bit `value - range.minimum` is set. The bitmap has one more bit, which is clear and
     * answers for every value outside the range. The live values lie within `bounds`. */
    void (*test_bitmap)(const void *values, Bounds bounds, Bounds range, const uint64_t *bitmap,
                        Selection live, uint8_t *result);
    /* The sum must fit in 64 bits. */
    int64_t (*sum)(const void *values, Selection live);
    /* Mixes each value into its row's hash. A number hashes alike in every width. */
    void (*hash)(const void *values, Selection live, uint64_t *hashes);
    /* Adds `(value - base) * factor`, modulo 2^64, to each row's word. */
    void (*pack)(const void *values, uint64_t base, uint64_t factor, Selection live, uint64_t *words);
} IntegerKernels;

typedef struct VectorKernels {
    IntegerKernels integers[INTEGER_LAYOUT_COUNT];
    /* These list the live rows that qualify and return their count. `rows` needs the slack of
     * selection_allocate. */
    size_t (*select_bits)(const uint64_t *bitmap, bool wanted, Selection live, uint16_t *rows);
    size_t (*select_bytes)(const uint8_t *bytes, uint8_t wanted, Selection live, uint16_t *rows);
    /* These set bits and clear none. The second may set some past `count`, within its last word. */
    void (*mark_rows)(Selection live, uint64_t *bitmap);
    void (*mark_bytes)(const uint8_t *bytes, uint8_t wanted, size_t count, uint64_t *bitmap);
} VectorKernels;

DECLARE_KERNEL_TABLE(VectorKernels, vector_kernels);

static inline const VectorKernels *vector_kernels(void) {
    return KERNEL_TABLE(vector_kernels);
}

static inline const IntegerKernels *integer_kernels(Layout layout) {
    Layout same_size = layout_is_integer(layout) ? layout
                       : layout == LAYOUT_DOUBLE ? LAYOUT_INT64
                                                 : LAYOUT_INT128;
    return &vector_kernels()->integers[same_size];
}

/* All rows if that is likely cheaper, for a loop to which leftovers are harmless. */
static inline Selection selection_or_all(Selection live) {
    return selection_is_dense(live) ? selection_all(live.extent) : live;
}
