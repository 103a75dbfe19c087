/* delta.c: after a header with the first integer come blocks. Each has the least difference between
 * neighbours in it, a bit width per miniblock, and then the miniblocks, which pack what is left of
 * each difference. All sums wrap. */
#include "connectors/lake/parquet/delta.h"

#include "connectors/lake/parquet/decode.h"

enum {
    STEP = 256 /* differences unpacked at a time */
};

typedef struct DeltaReader {
    const uint8_t *at;
    const uint8_t *end;
    uint64_t miniblock_count; /* per block */
    uint64_t miniblock_size;
    uint64_t last;
    char *output;
    size_t width;
    size_t remaining;
} DeltaReader;

static ALWAYS_INLINE void store(char *output, size_t width, size_t index, uint64_t integer) {
    if (width == sizeof(uint32_t)) {
        ((uint32_t *)output)[index] = (uint32_t)integer;
    } else {
        ((uint64_t *)output)[index] = integer;
    }
}

static ALWAYS_INLINE void add_up(DeltaReader *reader, size_t width, uint64_t least, unsigned bits,
                                 size_t first, size_t count) {
    uint64_t last = reader->last;
    char *output = reader->output;
    if (bits <= RUNS_MAXIMUM_WIDTH) {
        uint32_t differences[STEP + UNPACK_SLACK];
        decode_kernels()->unpack(reader->at, bits, first, count, differences);
        for (size_t at = 0; at < count; at++) {
            last += least + differences[at];
            store(output, width, at, last);
        }
    } else {
        for (size_t at = 0; at < count; at++) {
            size_t bit = (first + at) * bits;
            last +=
                least + (load_bits(reader->at, bit, 32) | load_bits(reader->at, bit + 32, bits - 32) << 32);
            store(output, width, at, last);
        }
    }
    reader->last = last;
    reader->output += count * width;
    reader->remaining -= count;
}

static MUST_USE bool read_miniblock(DeltaReader *reader, uint64_t least, unsigned bits) {
    size_t count = LESSER(reader->miniblock_size, reader->remaining);
    size_t available = (size_t)(reader->end - reader->at);
    TRY(bits <= 64 && count * bits <= available * 8);
    for (size_t first = 0; first < count; first += STEP) {
        if (reader->width == sizeof(uint32_t)) {
            add_up(reader, sizeof(uint32_t), least, bits, first, LESSER(count - first, STEP));
        } else {
            add_up(reader, sizeof(uint64_t), least, bits, first, LESSER(count - first, STEP));
        }
    }
    reader->at += LESSER(reader->miniblock_size * bits / 8, available);
    return true;
}

/* Miniblocks beyond the last integer have junk widths and no bytes. */
static MUST_USE bool read_block(DeltaReader *reader) {
    uint64_t least = 0;
    TRY(varint_read(&reader->at, reader->end, &least));
    TRY(reader->miniblock_count <= (size_t)(reader->end - reader->at));
    const uint8_t *widths = reader->at;
    reader->at += reader->miniblock_count;
    for (size_t index = 0; index < reader->miniblock_count && reader->remaining > 0; index++) {
        TRY(read_miniblock(reader, (uint64_t)varint_to_signed(least), widths[index]));
    }
    return true;
}

static MUST_USE bool read_integers(DeltaReader *reader) {
    uint64_t block_size = 0;
    uint64_t total = 0;
    uint64_t first = 0;
    TRY(varint_read(&reader->at, reader->end, &block_size) && block_size <= INT32_MAX);
    TRY(varint_read(&reader->at, reader->end, &reader->miniblock_count) && reader->miniblock_count > 0);
    TRY(varint_read(&reader->at, reader->end, &total) && total == reader->remaining);
    TRY(varint_read(&reader->at, reader->end, &first));
    reader->miniblock_size = block_size / reader->miniblock_count;
    TRY(reader->miniblock_size > 0 && reader->miniblock_size % 8 == 0);
    reader->last = (uint64_t)varint_to_signed(first);
    store(reader->output, reader->width, 0, reader->last);
    reader->output += reader->width;
    reader->remaining--;
    while (reader->remaining > 0) {
        TRY(read_block(reader));
    }
    return true;
}

bool delta_take_integers(PageBytes *bytes, size_t count, size_t width, void *integers, Error *error) {
    DeltaReader reader = {.at = bytes->data,
                          .end = bytes->data + bytes->length,
                          .output = integers,
                          .width = width,
                          .remaining = count};
    if (!read_integers(&reader)) {
        FAIL_CORRUPT(error, "a page holds invalid delta-encoded integers");
    }
    size_t used = (size_t)(reader.at - bytes->data);
    *bytes = (PageBytes){bytes->data + used, bytes->length - used};
    return true;
}
