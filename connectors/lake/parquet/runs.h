/* runs.h: a cursor over Parquet's hybrid encoding of small numbers, which dictionary codes,
 * definition levels and booleans use. The numbers come in runs, each behind a varint whose lowest
 * bit tells its kind: one number repeated, or groups of eight packed at a fixed width. A cursor only
 * moves forward, and passes a run without looking inside it. */
#pragma once

#include "base/endian.h"
#include "connectors/lake/parquet/varint.h"

enum {
    RUNS_MAXIMUM_WIDTH = 32
};

typedef struct Runs {
    const uint8_t *next; /* the next run's header */
    const uint8_t *end;  /* followed by TAIL_PADDING_BYTES of readable memory */
    unsigned width;      /* in bits */
    /* The current run holds the numbers from `first` up to, but without, `limit`. */
    size_t first;
    size_t limit;
    const uint8_t *packed; /* NULL if they all are `repeated` */
    uint32_t repeated;
} Runs;

static inline Runs runs_begin(const uint8_t *bytes, size_t length, unsigned width) {
    return (Runs){.next = bytes, .end = bytes + length, .width = width};
}

static inline uint64_t low_bits(uint64_t word, unsigned count) {
    return word & (((uint64_t)1 << count) - 1);
}

/* At most 57 bits, starting at any bit. Reads eight bytes. */
static inline uint64_t load_bits(const uint8_t *bytes, size_t first, unsigned count) {
    return low_bits(load_little64(bytes + first / 8) >> (first % 8), count);
}

/* Moves to the run that holds the number at `position`. False if the bytes end first. */
static ALWAYS_INLINE MUST_USE bool runs_seek(Runs *runs, size_t position) {
    while (position >= runs->limit) {
        uint64_t header = 0;
        if (UNLIKELY(!varint_read(&runs->next, runs->end, &header) || header > UINT32_MAX)) {
            return false;
        }
        size_t available = (size_t)(runs->end - runs->next);
        size_t count = header & 1 ? header / 2 * 8 : header / 2;
        size_t bytes = header & 1 ? header / 2 * runs->width : (runs->width + 7) / 8;
        if (UNLIKELY(bytes > available)) {
            /* Some writers leave out the padding of the last group. */
            count = header & 1 ? available * 8 / runs->width : 0;
            bytes = available;
        }
        runs->packed = header & 1 ? runs->next : NULL;
        runs->repeated = (uint32_t)low_bits(load_little32(runs->next), runs->width);
        runs->next += bytes;
        runs->first = runs->limit;
        runs->limit += count;
    }
    return true;
}
