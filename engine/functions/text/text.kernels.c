/* text.kernels.c: loops over a string's bytes, 64 at a time, past its end and into the padding that follows.
 */
#include "engine/functions/text/text_kernels.h"
#include "engine/vector/intrinsics.h"
#include "engine/vector/prefetch.h"

enum {
    BLOCK_BYTES = 64
};

static ALWAYS_INLINE uint64_t first_bits(size_t count) {
    return UINT64_MAX >> (BLOCK_BYTES - LESSER(count, BLOCK_BYTES));
}

static void count_characters(const StringView *strings, Selection live, int32_t *counts) {
    for (size_t place = 0; place < live.count; place++) {
        strings_prefetch_ahead(strings, live, place);
        size_t row = selection_row(live, place);
        const uint8_t *text = (const uint8_t *)string_data(&strings[row]);
        size_t length = strings[row].length;
        size_t continuations = 0;
        for (size_t at = 0; at < length; at += BLOCK_BYTES) {
            uint64_t mask = mask_bytes_with(text + at, 0xC0, 0x80) & first_bits(length - at);
            continuations += (size_t)__builtin_popcountll(mask);
        }
        counts[row] = (int32_t)(length - continuations);
    }
}

static ALWAYS_INLINE uint64_t mask_pairs(const uint8_t *bytes, uint8_t first, uint8_t second) {
    return mask_equal_bytes(bytes, first) & mask_equal_bytes(bytes + 1, second);
}

static bool lower_ascii(const char *text, size_t length, char *output) {
    uint64_t exceptions = 0;
    for (size_t at = 0; at < length; at += BLOCK_BYTES) {
        const uint8_t *restrict block = (const uint8_t *)text + at;
        uint8_t *restrict lowered = (uint8_t *)output + at;
        for (size_t index = 0; index < BLOCK_BYTES; index++) {
            lowered[index] = block[index] | ((uint8_t)(block[index] - 'A') < 26 ? 0x20 : 0);
        }
        /* The dotted capital I, and the end of the Kelvin sign. */
        exceptions |=
            (mask_pairs(block, 0xC4, 0xB0) | mask_pairs(block, 0x84, 0xAA)) & first_bits(length - at);
    }
    return exceptions == 0;
}

const TextKernels KERNEL_SYMBOL(text_kernels) = {.count_characters = count_characters,
                                                 .lower_ascii = lower_ascii};
