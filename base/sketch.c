#include "base/sketch.h"

#include <math.h>

enum {
    BISECTION_STEPS = 20
};

void sketch_merge(uint8_t *restrict registers, const uint8_t *restrict others) {
    for (size_t index = 0; index < SKETCH_REGISTERS; index++) {
        registers[index] = GREATER(registers[index], others[index]);
    }
}

/* What the empty registers add to the harmonic sum in Ertl's estimator, which needs no table of biases. */
static double weight_of_empty(double fraction) {
    double sum = fraction;
    double factor = 1;
    for (int term = 0; term < 64; term++) {
        fraction *= fraction;
        sum += fraction * factor;
        factor *= 2;
    }
    return sum;
}

double sketch_estimate(const uint8_t *registers) {
    uint32_t counts[SKETCH_HIGHEST_RANK + 1] = {0};
    for (size_t index = 0; index < SKETCH_REGISTERS; index++) {
        counts[registers[index]]++;
    }
    double sum = 0;
    for (size_t rank = SKETCH_HIGHEST_RANK; rank > 0; rank--) {
        sum = (sum + counts[rank]) / 2;
    }
    sum += SKETCH_REGISTERS * weight_of_empty((double)counts[0] / SKETCH_REGISTERS);
    return (double)SKETCH_REGISTERS * SKETCH_REGISTERS / (2 * M_LN2 * sum);
}

/* The distinct values to expect among `draws` that are taken evenly from `domain` possible ones. */
static double expected_distinct(double domain, double draws) {
    return -domain * expm1(-draws / domain);
}

double distinct_extrapolate(double distinct, double sampled, double total) {
    if (total <= sampled || distinct >= sampled) {
        return distinct * GREATER(total / sampled, 1);
    }
    double low = distinct;
    double high = sampled * sampled;
    for (int step = 0; step < BISECTION_STEPS; step++) {
        double middle = sqrt(low * high);
        *(expected_distinct(middle, sampled) < distinct ? &low : &high) = middle;
    }
    return expected_distinct(low, total);
}
