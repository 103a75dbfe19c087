/* like.kernels.c: matching a compiled LIKE pattern. Text is read 64 bytes at a time, past its end and
 * into the padding that follows every string. */
#include "engine/functions/text/like.h"
#include "base/endian.h"
#include "base/utf8.h"
#include "engine/vector/intrinsics.h"
#include "engine/vector/prefetch.h"

enum {
    BLOCK_BYTES = 64
};

/* Whether the text from `start` begins with the segment: the place after it if so, and else NULL. */
static ALWAYS_INLINE const char *match_at(const LikeSegment *segment, const char *start, const char *end) {
    if ((size_t)(end - start) < segment->length ||
        memcmp(start, segment->bytes, segment->plain_length) != 0) {
        return NULL;
    }
    const char *place = start + segment->plain_length;
    for (size_t at = segment->plain_length; at < segment->length; at++) {
        char wanted = segment->bytes[at];
        if (place == end || (wanted != LIKE_ANY_CHARACTER && wanted != *place)) {
            return NULL;
        }
        do {
            place++;
        } while (wanted == LIKE_ANY_CHARACTER && place < end && utf8_is_continuation(*place));
    }
    return place;
}

/* The place after the segment's first match, or NULL. It is tried only where three of its plain bytes
 * are in place, which in ordinary text is seldom anywhere else. */
static ALWAYS_INLINE const char *search(const LikeSegment *segment, const char *start, const char *end) {
    const uint8_t *wanted = (const uint8_t *)segment->bytes;
    size_t last = segment->plain_length - 1;
    for (; end - start >= (ptrdiff_t)segment->length; start += BLOCK_BYTES) {
        const uint8_t *block = (const uint8_t *)start;
        uint64_t candidates = mask_equal_bytes(block, wanted[0]) &
                              mask_equal_bytes(block + last / 2, wanted[last / 2]) &
                              mask_equal_bytes(block + last, wanted[last]);
        size_t last_start = (size_t)(end - start) - segment->length;
        candidates &= UINT64_MAX >> (BLOCK_BYTES - 1 - LESSER(last_start, BLOCK_BYTES - 1));
        for (; candidates != 0; candidates &= candidates - 1) {
            const char *after = match_at(segment, start + __builtin_ctzll(candidates), end);
            if (after != NULL) {
                return after;
            }
        }
    }
    return NULL;
}

static ALWAYS_INLINE bool ends_with(const LikeSegment *segment, const char *start, const char *end) {
    const char *place = end;
    for (size_t at = segment->length; at-- > 0;) {
        char wanted = segment->bytes[at];
        if (place == start) {
            return false;
        }
        do {
            place--;
        } while (wanted == LIKE_ANY_CHARACTER && utf8_is_continuation(*place));
        if (wanted != LIKE_ANY_CHARACTER && wanted != *place) {
            return false;
        }
    }
    return true;
}

static ALWAYS_INLINE bool match_text(const LikePattern *pattern, const StringView *text) {
    const LikeSegment *first = pattern->segments;
    const LikeSegment *last = first + pattern->count - 1;
    const char *place = string_data(text);
    const char *end = place + text->length;
    if (first->length > 0) {
        TRY(place = match_at(first, place, end));
    }
    if (first == last) {
        return place == end;
    }
    for (const LikeSegment *segment = first + 1; segment < last; segment++) {
        TRY(place = search(segment, place, end));
    }
    return ends_with(last, place, end);
}

static void match(const LikePattern *pattern, const StringView *texts, Selection live, bool is_negated,
                  bool *matches) {
    /* A view's own prefix rejects most texts without a look at their bytes. */
    uint32_t prefix = 0;
    uint32_t prefix_mask = 0;
    size_t prefix_length = LESSER(pattern->segments[0].plain_length, STRING_PREFIX_BYTES);
    memcpy(&prefix, pattern->segments[0].bytes, prefix_length);
    memset(&prefix_mask, UINT8_MAX, prefix_length);
    for (size_t at = 0; at < live.count; at++) {
        strings_prefetch_ahead(texts, live, at);
        size_t row = selection_row(live, at);
        bool may_match = (load_little32(texts[row].prefix) & prefix_mask) == prefix;
        matches[row] = (may_match && match_text(pattern, &texts[row])) != is_negated;
    }
}

const LikeKernels KERNEL_SYMBOL(like_kernels) = {.match = match};
