/* sanitizers.c: two corrections to what the sanitizers see. The linker puts each `__wrap_` function in place
 * of the one that it names: see meson.build. */
#include "base/regions.h"
#include "base/slab.h"
#include "tests/fuzz/require.h"

#define WRAPPER(name) __asm__("__wrap_" #name)
#define ORIGINAL(name) __asm__("__real_" #name)

/* Clang counts NULL + 0 as an overflow, though that is how a loop finds the end of an empty array. */

void judge_overflow(void *place, uintptr_t base, uintptr_t result) WRAPPER(__ubsan_handle_pointer_overflow);
void report_overflow(void *place, uintptr_t base, uintptr_t result) ORIGINAL(__ubsan_handle_pointer_overflow);

void judge_overflow(void *place, uintptr_t base, uintptr_t result) {
    if (base != 0 || result != 0) {
        report_overflow(place, base, result);
        abort();
    }
}

/* The padding after an allocation may be read, so AddressSanitizer must allow any use of it. But without the
 * sanitizer those bytes are the next allocation's, and a write to them is the commonest kind of overrun. */

#define PADDING_WORD UINT64_C(0xA5C3A5C3A5C3A5C3)
#define UNWATCHED __attribute__((no_sanitize("address", "undefined")))

typedef volatile uint64_t PaddingWord __attribute__((aligned(1)));

UNWATCHED static void mark_padding(void *padding) {
    for (size_t at = 0; at < TAIL_PADDING_BYTES / sizeof(PaddingWord); at++) {
        ((PaddingWord *)padding)[at] = PADDING_WORD;
    }
}

UNWATCHED static void check_padding(void *padding, size_t size) {
    for (size_t at = 0; at < TAIL_PADDING_BYTES / sizeof(PaddingWord); at++) {
        REQUIRE(((PaddingWord *)padding)[at] == PADDING_WORD,
                "something was written past the end of %zu bytes", size);
    }
}

__typeof__(slab_create) create_marked_slab WRAPPER(slab_create), create_slab ORIGINAL(slab_create);
__typeof__(slab_free) free_marked_slab WRAPPER(slab_free), free_slab ORIGINAL(slab_free);
__typeof__(regions_take) take_marked_block WRAPPER(regions_take), take_block ORIGINAL(regions_take);
__typeof__(regions_give_back) give_marked_block WRAPPER(regions_give_back), give_block
    ORIGINAL(regions_give_back);

Slab *create_marked_slab(size_t size) {
    Slab *slab = create_slab(size);
    mark_padding(slab->bytes + slab->capacity);
    return slab;
}

void free_marked_slab(Slab *slab) {
    check_padding(slab->bytes + slab->capacity, slab->capacity);
    free_slab(slab);
}

void *take_marked_block(Regions *regions, size_t size, bool uses_reserve) {
    char *block = take_block(regions, size, uses_reserve);
    if (block != NULL) {
        mark_padding(block + size);
    }
    return block;
}

void give_marked_block(Regions *regions, void *block, size_t size) {
    check_padding((char *)block + size, size);
    give_block(regions, block, size);
}
