/* sketch.h: estimates of how many distinct values there are. A HyperLogLog sketch is an array of registers
 * that starts as zeros; its standard error is 0.8%. */
#pragma once

#include "base/arena.h"

enum {
    SKETCH_INDEX_BITS = 14,
    SKETCH_REGISTERS = 1 << SKETCH_INDEX_BITS,
    SKETCH_HIGHEST_RANK = 64 - SKETCH_INDEX_BITS + 1,
};

static inline void sketch_add(uint8_t *registers, uint64_t hash) {
    uint8_t rank = (uint8_t)(SKETCH_HIGHEST_RANK - bit_width(hash >> SKETCH_INDEX_BITS));
    if (UNLIKELY(rank > registers[hash % SKETCH_REGISTERS])) {
        registers[hash % SKETCH_REGISTERS] = rank;
    }
}

void sketch_merge(uint8_t *restrict registers, const uint8_t *restrict others);
double sketch_estimate(const uint8_t *registers);

/* The distinct values among `total`, given that a sample of `sampled` of them held `distinct`. */
double distinct_extrapolate(double distinct, double sampled, double total);
