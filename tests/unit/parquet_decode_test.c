/* Every instruction set's kernels must agree with a bit-by-bit reading of the format. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "connectors/lake/parquet/decode.h"

enum {
    COUNT = 1000,
    ROOM = 2 * COUNT, /* leaves slack for any kernel */
};

static const DecodeKernels *const tables[] = {
    &parquet_decode_kernels_baseline,
#ifdef __x86_64__
    &parquet_decode_kernels_avx2,
    &parquet_decode_kernels_avx512,
#endif
};

/* Those that this processor can run. */
#define FOR_EACH_TABLE(kernels)                                                                   \
    for (const DecodeKernels *const *kernels = tables;                                            \
         (kernels) < tables + COUNT_OF(tables) && (kernels) <= tables + instruction_set_active(); \
         (kernels)++)

typedef struct Encoded {
    uint8_t bytes[8 * ROOM];
    size_t length;
    uint32_t numbers[ROOM];
} Encoded;

static uint32_t random_bits(unsigned width) {
    return (uint32_t)low_bits((uint64_t)random() << 16 ^ (uint64_t)random(), width);
}

static void append_packed(Encoded *encoded, const uint32_t *numbers, size_t count, unsigned width) {
    for (size_t bit = 0; bit < count * width; bit++) {
        encoded->bytes[encoded->length + bit / 8] |= (numbers[bit / width] >> (bit % width) & 1) << (bit % 8);
    }
    encoded->length += (count * width + 7) / 8;
}

/* At least COUNT numbers, in runs of both kinds. */
static Encoded encode_runs(unsigned width) {
    Encoded encoded = {0};
    for (size_t at = 0; at < COUNT;) {
        bool is_packed = random() % 2 == 0;
        size_t size = 1 + (size_t)random() % (is_packed ? 12 : 63);
        size_t count = is_packed ? 8 * size : size;
        for (size_t index = 0; index < count; index++) {
            encoded.numbers[at + index] = is_packed || index == 0 ? random_bits(width) : encoded.numbers[at];
        }
        encoded.bytes[encoded.length++] = (uint8_t)(2 * size + is_packed);
        append_packed(&encoded, encoded.numbers + at, is_packed ? count : 1, width);
        at += count;
    }
    return encoded;
}

static void runs_are_read_from_any_position_at_any_width(void **state) {
    for (unsigned width = 0; width <= RUNS_MAXIMUM_WIDTH; width++) {
        Encoded encoded = encode_runs(width);
        FOR_EACH_TABLE(kernels) {
            Runs runs = runs_begin(encoded.bytes, encoded.length, width);
            uint32_t numbers[ROOM];
            for (size_t first = 0, count = 1; first + count <= COUNT;
                 first += count + count % 5, count += 7) {
                assert_true((*kernels)->read_runs(&runs, first, count, numbers));
                assert_memory_equal(numbers, encoded.numbers + first, count * sizeof *numbers);
            }
        }
    }
}

static void single_numbers_are_picked_from_runs(void **state) {
    for (unsigned width = 0; width <= RUNS_MAXIMUM_WIDTH; width++) {
        Encoded encoded = encode_runs(width);
        uint32_t indexes[COUNT];
        size_t count = 0;
        for (uint32_t index = width; index < COUNT; index += 1 + random_bits(width % 8)) {
            indexes[count++] = index;
        }
        FOR_EACH_TABLE(kernels) {
            Runs runs = runs_begin(encoded.bytes, encoded.length, width);
            uint32_t numbers[COUNT];
            assert_true((*kernels)->pick_runs(&runs, indexes, count, numbers));
            for (size_t at = 0; at < count; at++) {
                assert_int_equal(numbers[at], encoded.numbers[indexes[at]]);
            }
        }
    }
}

static void runs_that_end_too_soon_are_refused(void **state) {
    Encoded encoded = encode_runs(1);
    FOR_EACH_TABLE(kernels) {
        uint32_t numbers[ROOM];
        uint64_t bits[ROOM / 64];
        Runs whole = runs_begin(encoded.bytes, encoded.length / 2, 1);
        Runs runs = whole;
        assert_false((*kernels)->read_runs(&runs, 0, COUNT, numbers));
        runs = whole;
        assert_false((*kernels)->pick_runs(&runs, (uint32_t[]){COUNT - 1}, 1, numbers));
        runs = whole;
        assert_false((*kernels)->read_bits(&runs, COUNT, bits));
    }
}

static void levels_lead_from_rows_to_values(void **state) {
    Encoded encoded = encode_runs(1);
    FOR_EACH_TABLE(kernels) {
        uint64_t bits[ROOM / 64];
        uint32_t ranks[ROOM / 64];
        uint8_t bytes[COUNT];
        Runs runs = runs_begin(encoded.bytes, encoded.length, 1);
        assert_true((*kernels)->read_bits(&runs, COUNT, bits));
        (*kernels)->rank_words(bits, bitmap_words(COUNT), ranks);
        (*kernels)->bits_to_bytes((const uint8_t *)bits, COUNT - 3, bytes);
        uint32_t before = 0;
        for (int row = 0; row < COUNT - 3; row++) {
            uint32_t index = 0;
            size_t found =
                (*kernels)->find_values((Presence){bits, ranks}, -5, (uint16_t[]){row + 5}, 1, &index);
            assert_int_equal(bytes[row], encoded.numbers[row]);
            assert_int_equal(found, encoded.numbers[row]);
            assert_int_equal(index, before);
            before += encoded.numbers[row];
        }
    }
}

static void values_are_gathered_from_tables_of_any_size(void **state) {
    uint8_t values[16 * COUNT];
    for (size_t at = 0; at < sizeof values; at++) {
        values[at] = (uint8_t)random();
    }
    for (size_t width = 1; width <= 16; width++) {
        for (size_t size = 1; size <= 130; size++) {
            uint32_t indexes[101];
            for (size_t at = 0; at < COUNT_OF(indexes); at++) {
                indexes[at] = (uint32_t)(at == 0 ? size - 1 : (size_t)random() % size);
            }
            FOR_EACH_TABLE(kernels) {
                uint8_t output[16 * COUNT_OF(indexes)];
                (*kernels)->gather(values + 1, size, width, indexes, COUNT_OF(indexes), output);
                for (size_t at = 0; at < COUNT_OF(indexes); at++) {
                    assert_memory_equal(output + at * width, values + 1 + indexes[at] * width, width);
                }
            }
        }
    }
}

static void strings_of_every_short_length_become_views(void **state) {
    char bytes[ROOM];
    uint32_t starts[31] = {0};
    for (size_t at = 0; at < sizeof bytes; at++) {
        bytes[at] = (char)(1 + at % 251);
    }
    for (uint32_t length = 0; length + 1 < COUNT_OF(starts); length++) {
        starts[length + 1] = starts[length] + length + 4;
    }
    FOR_EACH_TABLE(kernels) {
        StringView views[COUNT_OF(starts) - 1];
        (*kernels)->view_strings((StringIndex){bytes, starts, .gap = 4}, NULL, 0, COUNT_OF(views), views);
        for (size_t length = 0; length < COUNT_OF(views); length++) {
            StringView expected = string_view(bytes + starts[length], length);
            assert_memory_equal(&views[length], &expected, sizeof expected);
        }
    }
}

static void unaligned_integers_are_measured_and_narrowed(void **state) {
    uint8_t bytes[1 + COUNT * sizeof(int64_t)];
    for (int64_t at = 0; at < COUNT; at++) {
        memcpy(bytes + 1 + at * sizeof at, &(int64_t){INT64_C(5000000000) + at * 7 % COUNT}, sizeof at);
    }
    FOR_EACH_TABLE(kernels) {
        Bounds bounds = (*kernels)->measure(bytes + 1, LAYOUT_INT64, COUNT);
        assert_int_equal(bounds.minimum, 5000000000);
        assert_int_equal(bounds.maximum, 5000000000 + COUNT - 1);
        int16_t narrow[COUNT];
        (*kernels)->narrow(bytes + 1, LAYOUT_INT64, COUNT, -5000000500, LAYOUT_INT16, narrow);
        for (int64_t at = 0; at < COUNT; at++) {
            assert_int_equal(narrow[at], at * 7 % COUNT - 500);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_are_read_from_any_position_at_any_width),
        cmocka_unit_test(single_numbers_are_picked_from_runs),
        cmocka_unit_test(runs_that_end_too_soon_are_refused),
        cmocka_unit_test(levels_lead_from_rows_to_values),
        cmocka_unit_test(values_are_gathered_from_tables_of_any_size),
        cmocka_unit_test(strings_of_every_short_length_become_views),
        cmocka_unit_test(unaligned_integers_are_measured_and_narrowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
