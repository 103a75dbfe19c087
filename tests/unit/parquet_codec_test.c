/* Framings of compressed pages that no writer at hand makes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>

#include "base/endian.h"
#include "connectors/lake/parquet/codec.h"

static bool yields(ParquetCodec codec, const Buffer *stored, const char *expected, size_t length) {
    Arena *arena = arena_create();
    uint8_t *output = arena_alloc(arena, length);
    Error error;
    bool is_right = decompress(decompressor_create(arena), codec, (const uint8_t *)stored->data,
                               stored->length, output, length, &error);
    if (is_right) {
        assert_memory_equal(output, expected, length);
    }
    arena_destroy(arena);
    return is_right;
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
        cmocka_unit_test(lz4_is_read_in_each_of_its_framings),
        cmocka_unit_test(gzip_members_follow_one_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
