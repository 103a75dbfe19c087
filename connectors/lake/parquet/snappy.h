/* snappy.h: Snappy decompression, where a scan of most files spends most of its time. With AVX-512
 * it is done here, in less than half of the library's time; elsewhere the library does it. */
#pragma once

#include "engine/vector/instruction_set.h"

enum {
    /* How many bytes beyond the end of its output decompression may overwrite. */
    SNAPPY_SLACK_BYTES = 64
};

typedef struct SnappyKernels {
    /* False unless the input is valid and yields exactly `output_length` bytes. */
    MUST_USE bool (*decompress)(const uint8_t *input, size_t input_length, uint8_t *output,
                                size_t output_length);
} SnappyKernels;

DECLARE_KERNEL_TABLE(SnappyKernels, snappy_kernels);
