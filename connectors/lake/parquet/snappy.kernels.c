/* snappy.kernels.c: a Snappy stream is a row of elements. Each has a tag byte whose low bits say what
 * it is: a literal, with its bytes after the tag, or a copy of earlier output, with its distance after
 * the tag. Numbers and text compress to elements of two or three bytes, and a plain decoder cannot find
 * a tag before it has decoded the one ahead, which costs some ten cycles each. This one takes a stretch
 * of input in three passes, none of which waits like that:
 *
 *   find     Decode all 64 bytes of a window as if each were a tag. That gives each a successor, and
 *            composing that map with itself five times picks out the real tags.
 *   locate   Add the lengths up, check the distances, and work out where each element's bytes are.
 *   copy     One load and one store an element.
 *
 * Long literals, copies from beyond 64 kB and the end of the input go one element at a time. */
#include "connectors/lake/parquet/snappy.h"

#ifndef __AVX512VBMI__

#include <snappy-c.h>

static bool decompress(const uint8_t *input, size_t input_length, uint8_t *output, size_t output_length) {
    size_t length = output_length;
    return snappy_uncompress((const char *)input, input_length, (char *)output, &length) == SNAPPY_OK &&
           length == output_length;
}

#else

#include <immintrin.h>
#include <string.h>

#include "connectors/lake/parquet/varint.h"

enum {
    LITERAL = 0,
    COPY_1 = 1, /* named for the bytes after the tag */
    COPY_2 = 2,
    COPY_4 = 3,
    SHORT_LITERAL_BYTES = 60, /* a longer one has its length after the tag */
};

enum {
    WINDOW_BYTES = 64,
    LANES = 32,           /* also the most elements that start in a window */
    STRETCH_WINDOWS = 16, /* few enough for places in its output to fit in 16 bits */
    STRETCH_ELEMENTS = (STRETCH_WINDOWS + 1) * LANES,
    SHORT_COPY_BYTES = 16,
    /* Flags in the top bit of a byte. */
    IS_RARE = 0x80,
    IS_LITERAL = 0x80,
    IS_OVERLAPPING = 0x80,
};

typedef uint8_t Bytes __attribute__((vector_size(64)));
typedef uint16_t Words __attribute__((vector_size(64)));

static const Bytes byte_lanes = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
                                 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
                                 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63};

typedef struct Stream {
    const uint8_t *input;
    const uint8_t *input_end;
    uint8_t *output_start;
    uint8_t *output;
    uint8_t *output_end;
} Stream;

/* The elements of a stretch. An argument is a copy's distance, or a literal's place in the stretch. */
typedef struct Stretch {
    const uint8_t *input;
    size_t count;
    uint8_t lengths[STRETCH_ELEMENTS]; /* with IS_LITERAL once found, and IS_OVERLAPPING once located */
    uint8_t argument_lows[STRETCH_ELEMENTS];
    uint8_t argument_highs[STRETCH_ELEMENTS];
    const uint8_t *sources[STRETCH_ELEMENTS];
} Stretch;

static ALWAYS_INLINE Bytes load_bytes(const uint8_t *bytes) {
    return (Bytes)_mm512_loadu_si512(bytes);
}

static ALWAYS_INLINE void store_lanes(uint8_t *place, Bytes bytes) {
    memcpy(place, &bytes, LANES);
}

static ALWAYS_INLINE Words load_lanes(const uint8_t *bytes) {
    return (Words)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)bytes));
}

static ALWAYS_INLINE Bytes choose_bytes(uint64_t condition, Bytes if_set, Bytes if_clear) {
    return (Bytes)_mm512_mask_blend_epi8(condition, (__m512i)if_clear, (__m512i)if_set);
}

static ALWAYS_INLINE Words choose_words(uint32_t condition, Words if_set, Words if_clear) {
    return (Words)_mm512_mask_blend_epi16(condition, (__m512i)if_clear, (__m512i)if_set);
}

#define BYTES_ARE(relation, left, right) \
    _mm512_cmp##relation##_epu8_mask((__m512i)(left), (__m512i)((Bytes){0} + (right)))
#define WORDS_ARE(relation, left, right) \
    _mm512_cmp##relation##_epu16_mask((__m512i)(left), (__m512i)((Words){0} + (right)))

/* Finding. */

/* Lane i of `places` becomes the place of tag i, counting from the one at `entry`. The last tag of the
 * window is its own successor, and so fills the lanes after it. Returns its place in every lane. */
static ALWAYS_INLINE Bytes follow_tags(Bytes successors, Bytes entry, Bytes *places) {
    Bytes jumps = choose_bytes(BYTES_ARE(lt, successors, WINDOW_BYTES), successors, byte_lanes);
    *places = entry;
#pragma GCC unroll 5
    for (uint8_t stride = 1; stride < LANES; stride *= 2) {
        *places =
            choose_bytes(BYTES_ARE(neq, byte_lanes & stride, 0), __builtin_shuffle(jumps, *places), *places);
        jumps = __builtin_shuffle(jumps, jumps);
    }
    return __builtin_shuffle(jumps, entry);
}

/* Appends the elements from `entry` on. Returns, in every lane, where the element after them starts,
 * or IS_RARE plus the place of a last one that is not for the passes. */
static ALWAYS_INLINE Bytes find_in_window(Stretch *stretch, size_t count, size_t start, Bytes entry,
                                          size_t *found) {
    const uint8_t *window = stretch->input + start;
    Bytes tags = load_bytes(window);
    Bytes kinds = tags & 3;
    Bytes sizes = tags >> 2;
    uint64_t is_literal = BYTES_ARE(eq, kinds, LITERAL);
    uint64_t is_copy_1 = BYTES_ARE(eq, kinds, COPY_1);
    uint64_t is_rare =
        BYTES_ARE(eq, kinds, COPY_4) | (is_literal & BYTES_ARE(ge, sizes, SHORT_LITERAL_BYTES));
    Bytes steps = choose_bytes(is_literal, sizes + 2, kinds + 1);
    Bytes successors = choose_bytes(is_rare, byte_lanes + IS_RARE, byte_lanes + steps);
    Bytes places;
    Bytes last = follow_tags(successors, entry, &places);

    Bytes lengths = choose_bytes(is_copy_1, (sizes & 7) + 4, sizes + 1);
    lengths = choose_bytes(is_literal, lengths | IS_LITERAL, lengths);
    Bytes lows = choose_bytes(is_literal, byte_lanes + (uint8_t)start, load_bytes(window + 1));
    Bytes highs = choose_bytes(is_copy_1, tags >> 5, load_bytes(window + 2));
    highs = choose_bytes(is_literal, (Bytes){0} + (uint8_t)(start >> 8), highs);
    store_lanes(stretch->lengths + count, __builtin_shuffle(lengths, places));
    store_lanes(stretch->argument_lows + count, __builtin_shuffle(lows, places));
    store_lanes(stretch->argument_highs + count, __builtin_shuffle(highs, places));
    *found = (size_t)__builtin_popcount((uint32_t)BYTES_ARE(neq, places, last)) + 1;
    return __builtin_shuffle(successors, last);
}

/* Moves the input past the elements that it finds. False if the next one is not for the passes. */
static bool find_elements(Stream *stream, Stretch *stretch) {
    /* Copying a literal that starts in a window reads up to a window beyond it. */
    size_t whole_windows = (size_t)(stream->input_end - stream->input) / WINDOW_BYTES;
    size_t end = WINDOW_BYTES * LESSER(GREATER(whole_windows, 1) - 1, STRETCH_WINDOWS);
    stretch->input = stream->input;
    size_t count = 0;
    Bytes entry = {0};
    for (size_t start = 0; start < end; start += WINDOW_BYTES) {
        size_t found = 0;
        Bytes exit = find_in_window(stretch, count, start, entry, &found);
        count += found;
        if (UNLIKELY(exit[0] >= IS_RARE)) {
            stream->input += start + exit[0] - IS_RARE;
            stretch->count = count - 1;
            return false;
        }
        entry = exit - WINDOW_BYTES;
    }
    stream->input += end + entry[0];
    stretch->count = count;
    return end > 0;
}

/* Locating. */

/* Sums within each quadword first, then adds the totals of the quadwords before it. */
static ALWAYS_INLINE Words running_sums(Words words) {
    const __m512i zero = _mm512_setzero_si512();
    const __m512i last_of_four = _mm512_set4_epi32(0x0F0E0F0E, 0x0F0E0F0E, 0x07060706, 0x07060706);
    words += (Words)_mm512_slli_epi64((__m512i)words, 16);
    words += (Words)_mm512_slli_epi64((__m512i)words, 32);
    Words totals = (Words)_mm512_shuffle_epi8((__m512i)words, last_of_four);
    words -= totals;
    totals += (Words)_mm512_alignr_epi64((__m512i)totals, zero, 7);
    totals += (Words)_mm512_alignr_epi64((__m512i)totals, zero, 6);
    totals += (Words)_mm512_alignr_epi64((__m512i)totals, zero, 4);
    return words + totals;
}

/* Ascending numbers compress to a literal and a copy each, the copy reading what the copy before it has
 * only just stored, which stalls the processor. Such an element can read that one's source instead.
 * Gives, for each lane, the lane whose source it may use. */
static ALWAYS_INLINE bool find_origins(Words targets, Words lengths, Words distances, Words *origins) {
    const Words lanes = load_lanes((const uint8_t *)&byte_lanes);
    const Words earlier = lanes - 2;
    uint32_t repeats = WORDS_ARE(eq, targets - __builtin_shuffle(targets, earlier), distances) &
                       WORDS_ARE(le, lengths, __builtin_shuffle(lengths, earlier)) & ~3U;
    if (__builtin_popcount(repeats) < LANES / 8) {
        return false;
    }
    *origins = choose_words(repeats, earlier, lanes);
    for (size_t stride = 2; stride < LANES; stride *= 2) {
        *origins = __builtin_shuffle(*origins, *origins);
    }
    return true;
}

/* A literal has no distance, and its place counts from `literals`; a copy's counts from `output`. */
static ALWAYS_INLINE void store_sources(const uint8_t **sources, Words places, Words distances,
                                        const uint8_t *literals, const uint8_t *output) {
    uint32_t is_literal = WORDS_ARE(eq, distances, 0);
#pragma GCC unroll 4
    for (size_t lane = 0; lane < LANES; lane += 8) {
        __m512i bases =
            _mm512_mask_blend_epi64((uint8_t)(is_literal >> lane), _mm512_set1_epi64((intptr_t)output),
                                    _mm512_set1_epi64((intptr_t)literals));
        __m512i offsets = _mm512_sub_epi64(_mm512_cvtepu16_epi64(((const __m128i *)&places)[lane / 8]),
                                           _mm512_cvtepu16_epi64(((const __m128i *)&distances)[lane / 8]));
        _mm512_storeu_si512(sources + lane, _mm512_add_epi64(bases, offsets));
    }
}

/* False if an element would read before the output's start or write past its end. */
static MUST_USE bool locate_elements(const Stream *stream, Stretch *stretch) {
    size_t written = (size_t)(stream->output - stream->output_start);
    __m512i behind = _mm512_set1_epi16((int16_t)LESSER(written, UINT16_MAX));
    uint32_t invalid = 0;
    uint16_t total = 0;
    for (size_t first = 0; first < stretch->count; first += LANES) {
        uint32_t used = _bzhi_u32(UINT32_MAX, (unsigned)LESSER(stretch->count - first, LANES));
        Words flagged = load_lanes(stretch->lengths + first);
        uint32_t is_copy = used & WORDS_ARE(lt, flagged, IS_LITERAL);
        Words lengths = choose_words(used, flagged & (IS_LITERAL - 1), (Words){0});
        Words arguments =
            load_lanes(stretch->argument_lows + first) | load_lanes(stretch->argument_highs + first) << 8;
        Words distances = choose_words(is_copy, arguments, (Words){0});
        Words sums = running_sums(lengths);
        Words targets = sums - lengths + total;
        total += sums[LANES - 1];
        invalid |= is_copy & WORDS_ARE(ge, distances - 1, (Words)_mm512_adds_epu16((__m512i)targets, behind));

        flagged =
            choose_words(is_copy & WORDS_ARE(lt, distances, lengths), lengths | IS_OVERLAPPING, lengths);
        _mm256_storeu_si256((void *)(stretch->lengths + first), _mm512_cvtepi16_epi8((__m512i)flagged));
        Words places = choose_words(is_copy, targets, arguments);
        Words origins;
        if (find_origins(targets, lengths, distances, &origins)) {
            places = __builtin_shuffle(places, origins);
            distances = __builtin_shuffle(distances, origins);
        }
        store_sources(stretch->sources + first, places, distances, stretch->input + 1, stream->output);
    }
    return invalid == 0 && total <= stream->output_end - stream->output;
}

/* Copying. */

/* Repeats the first `period` bytes over the whole register. */
static ALWAYS_INLINE Bytes repeat_bytes(Bytes bytes, size_t period) {
    Bytes remainders = byte_lanes;
#pragma GCC unroll 6
    for (size_t multiple = WINDOW_BYTES / 2; multiple > 0; multiple /= 2) {
        Bytes reduced = remainders - (uint8_t)LESSER(period * multiple, WINDOW_BYTES);
        remainders = (Bytes)_mm512_min_epu8((__m512i)remainders, (__m512i)reduced);
    }
    return __builtin_shuffle(bytes, remainders);
}

/* Each store runs over into the room of the elements that follow, which then overwrite it. */
static void copy_elements(Stream *stream, const Stretch *stretch) {
    uint8_t *output = stream->output;
    const size_t count = stretch->count;
#pragma GCC unroll 4
    for (size_t at = 0; at < count; at++) {
        const uint8_t *source = stretch->sources[at];
        size_t length = stretch->lengths[at];
        if (UNLIKELY(length > SHORT_COPY_BYTES)) {
            Bytes bytes = load_bytes(source);
            if (length & IS_OVERLAPPING) {
                bytes = repeat_bytes(bytes, (size_t)(output - source));
                length -= IS_OVERLAPPING;
            }
            memcpy(output, &bytes, sizeof bytes);
        } else {
            _mm_storeu_si128((void *)output, _mm_loadu_si128((const void *)source));
        }
        output += length;
    }
    stream->output = output;
}

/* One element at a time. */

static MUST_USE bool take_number(Stream *stream, size_t bytes, size_t *number) {
    TRY(bytes <= (size_t)(stream->input_end - stream->input));
    *number = 0;
    for (size_t at = 0; at < bytes; at++) {
        *number |= (size_t)*stream->input++ << (8 * at);
    }
    return true;
}

static MUST_USE bool decode_literal(Stream *stream, size_t size) {
    TRY(size < SHORT_LITERAL_BYTES || take_number(stream, size - SHORT_LITERAL_BYTES + 1, &size));
    size_t length = size + 1;
    TRY(length <= (size_t)LESSER(stream->input_end - stream->input, stream->output_end - stream->output));
    memcpy(stream->output, stream->input, length);
    stream->input += length;
    stream->output += length;
    return true;
}

static MUST_USE bool decode_element(Stream *stream) {
    size_t kind = *stream->input & 3;
    size_t size = *stream->input++ >> 2;
    if (kind == LITERAL) {
        return decode_literal(stream, size);
    }
    size_t distance = 0;
    TRY(take_number(stream, kind == COPY_4 ? 4 : kind, &distance));
    distance |= kind == COPY_1 ? size >> 3 << 8 : 0;
    size_t length = kind == COPY_1 ? (size & 7) + 4 : size + 1;
    TRY(distance > 0 && distance <= (size_t)(stream->output - stream->output_start));
    TRY(length <= (size_t)(stream->output_end - stream->output));
    _mm512_storeu_si512(stream->output,
                        (__m512i)repeat_bytes(load_bytes(stream->output - distance), distance));
    stream->output += length;
    return true;
}

static bool decompress(const uint8_t *input, size_t input_length, uint8_t *output, size_t output_length) {
    Stream stream = {
        .input = input,
        .input_end = input + input_length,
        .output_start = output,
        .output = output,
        .output_end = output + output_length,
    };
    uint64_t stated_length = 0;
    TRY(varint_read(&stream.input, stream.input_end, &stated_length) && stated_length == output_length);
    while (stream.input < stream.input_end) {
        Stretch stretch;
        bool goes_on = find_elements(&stream, &stretch);
        TRY(locate_elements(&stream, &stretch));
        copy_elements(&stream, &stretch);
        TRY(goes_on || decode_element(&stream));
    }
    return stream.output == stream.output_end;
}

#endif

const SnappyKernels KERNEL_SYMBOL(snappy_kernels) = {.decompress = decompress};
