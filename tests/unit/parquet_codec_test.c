/* The Snappy library judges our Snappy decoder. The other cases are framings that no writer at hand makes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>

#include "base/endian.h"
#include "connectors/lake/parquet/codec.h"

enum {
    PLAIN_BYTES = 150000,
    TRIALS = 300,
};

static size_t random_below(size_t limit) {
    return (size_t)random() % limit;
}

/* Works on exact copies, so that a sanitizer sees any access beyond what the contract allows. */
static bool yields(ParquetCodec codec, const Buffer *stored, const char *expected, size_t length) {
    Arena *arena = arena_create();
    uint8_t *input = memcpy(memory_alloc(stored->length), stored->data, stored->length);
    uint8_t *output = memory_alloc(length + DECOMPRESS_SLACK_BYTES);
    Error error;
    bool is_valid =
        decompress(decompressor_create(arena), codec, input, stored->length, output, length, &error);
    if (is_valid) {
        assert_memory_equal(output, expected, length);
    }
    free(input);
    free(output);
    arena_destroy(arena);
    return is_valid;
}

static bool agrees_with_snappy(const Buffer *stored, size_t length) {
    char *expected = memory_alloc(length);
    size_t written = length;
    bool is_valid =
        snappy_uncompress(stored->data, stored->length, expected, &written) == SNAPPY_OK && written == length;
    assert_int_equal(yields(CODEC_SNAPPY, stored, expected, length), is_valid);
    free(expected);
    return is_valid;
}

static void append_little(Buffer *stored, size_t number, size_t bytes) {
    buffer_append(stored, &number, bytes);
}

static void append_literal(Buffer *stored, size_t length) {
    size_t length_bytes = length > 60 || random_below(200) == 0 ? 2 + random_below(3) : 0;
    append_little(stored, (length_bytes == 0 ? length - 1 : 59 + length_bytes) << 2, 1);
    append_little(stored, length - 1, length_bytes);
    for (size_t at = 0; at < length; at++) {
        append_little(stored, (size_t)random(), 1);
    }
}

static void append_copy(Buffer *stored, size_t length, size_t distance) {
    if (length >= 4 && length < 12 && distance < 2048) {
        append_little(stored, 1 | (length - 4) << 2 | distance >> 8 << 5 | (distance & 0xFF) << 8, 2);
    } else {
        bool is_far = distance > UINT16_MAX;
        append_little(stored, (is_far ? 3 : 2) | (length - 1) << 2 | distance << 8, is_far ? 5 : 3);
    }
}

/* Any mix of elements that the format allows, with the longest and farthest differing by trial. */
static void write_elements(Buffer *stored, size_t total) {
    size_t longest = (size_t)1 << (1 + random_below(6));
    size_t farthest = (size_t)1 << random_below(18);
    stored->length = 0;
    append_little(stored, 0x8080 | (total & 0x7F) | (total >> 7 & 0x7F) << 8 | total >> 14 << 16, 3);
    for (size_t written = 0, length = 0; written < total; written += length) {
        bool is_literal = written == 0 || random_below(3) == 0;
        length = 1 + random_below(is_literal && random_below(100) == 0 ? 300 : longest);
        length = LESSER(length, total - written);
        if (is_literal) {
            append_literal(stored, length);
        } else {
            append_copy(stored, length, 1 + random_below(LESSER(written, farthest)));
        }
    }
}

static void snappy_decodes_any_mix_of_elements(void **state) {
    Buffer stored = {0};
    for (size_t trial = 0; trial < TRIALS; trial++) {
        size_t length = 1 + random_below(trial % 4 == 0 ? PLAIN_BYTES : 2000);
        write_elements(&stored, length);
        assert_true(agrees_with_snappy(&stored, length));
    }
    buffer_free(&stored);
}

static void snappy_decodes_ascending_numbers(void **state) {
    static uint64_t numbers[PLAIN_BYTES / sizeof(uint64_t)];
    Buffer stored = {0};
    for (size_t step = 1; step < 1000000; step = 3 * step + 1) {
        for (size_t at = 1; at < COUNT_OF(numbers); at++) {
            numbers[at] = numbers[at - 1] + (step % 2 == 0 ? step : random_below(step + 1));
        }
        size_t length = snappy_max_compressed_length(sizeof numbers);
        stored.length = 0;
        snappy_compress((const char *)numbers, sizeof numbers, buffer_reserve(&stored, length), &length);
        stored.length = length;
        assert_true(yields(CODEC_SNAPPY, &stored, (const char *)numbers, sizeof numbers));
    }
    buffer_free(&stored);
}

static void snappy_refuses_exactly_what_the_library_does(void **state) {
    Buffer stored = {0};
    size_t refused = 0;
    for (size_t trial = 0; trial < 20 * TRIALS; trial++) {
        size_t length = 1 + random_below(4000);
        write_elements(&stored, length);
        if (trial % 8 == 0) {
            stored.length = random_below(stored.length);
        } else {
            stored.data[random_below(stored.length)] = (char)random();
        }
        refused += !agrees_with_snappy(&stored, length);
    }
    assert_in_range(refused, TRIALS, 19 * TRIALS);
    buffer_free(&stored);
}

static const char text[] = "one framing, two framings, three framings, and more framings";
enum {
    TEXT_BYTES = sizeof text - 1,
    PART_BYTES = TEXT_BYTES / 3,
    STORED_ROOM = 1024,
};

static void lz4_is_read_in_each_of_its_framings(void **state) {
    Buffer stored = {0};
    /* Hadoop's: two frames, the second in two blocks. */
    for (size_t part = 0; part < 3; part++) {
        if (part < 2) {
            buffer_append_big32(&stored, (part + 1) * PART_BYTES);
        }
        char block[STORED_ROOM];
        int length = LZ4_compress_default(text + part * PART_BYTES, block, PART_BYTES, sizeof block);
        buffer_append_big32(&stored, length);
        buffer_append(&stored, block, length);
    }
    assert_true(yields(CODEC_LZ4, &stored, text, TEXT_BYTES));
    assert_false(yields(CODEC_LZ4, &stored, text, TEXT_BYTES + 1));

    buffer_reserve(&stored, STORED_ROOM);
    stored.length = LZ4_compress_default(text, stored.data, TEXT_BYTES, STORED_ROOM);
    assert_true(yields(CODEC_LZ4, &stored, text, TEXT_BYTES));
    stored.length = LZ4F_compressFrame(stored.data, STORED_ROOM, text, TEXT_BYTES, NULL);
    assert_true(yields(CODEC_LZ4, &stored, text, TEXT_BYTES));
    buffer_free(&stored);
}

static void gzip_members_follow_one_another(void **state) {
    Buffer stored = {0};
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    for (size_t part = 0; part < 3; part++) {
        char *room = buffer_reserve(&stored, STORED_ROOM);
        stored.length +=
            libdeflate_gzip_compress(compressor, text + part * PART_BYTES, PART_BYTES, room, STORED_ROOM);
    }
    assert_true(yields(CODEC_GZIP, &stored, text, TEXT_BYTES));
    assert_false(yields(CODEC_GZIP, &stored, text, TEXT_BYTES + 1));
    libdeflate_free_compressor(compressor);
    buffer_free(&stored);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snappy_decodes_any_mix_of_elements),
        cmocka_unit_test(snappy_decodes_ascending_numbers),
        cmocka_unit_test(snappy_refuses_exactly_what_the_library_does),
        cmocka_unit_test(lz4_is_read_in_each_of_its_framings),
        cmocka_unit_test(gzip_members_follow_one_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
