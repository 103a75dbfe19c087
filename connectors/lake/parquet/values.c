#include "connectors/lake/parquet/values.h"

#include "base/utf8.h"
#include "connectors/lake/parquet/delta.h"

enum {
    LENGTH_BYTES = sizeof(uint32_t)
};

PageValues page_values_create(Budget *budget, Arena *arena) {
    return (PageValues){.budget = budget, .expanded = block_create(arena), .index = block_create(arena)};
}

static MUST_USE bool report_short_page(Error *error) {
    FAIL_CORRUPT(error, "a page ends before its values do");
}

static MUST_USE void *reserve_expanded(PageValues *values, size_t length, Error *error) {
    if (length > STRING_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a page holds more than 1 GB of values");
    }
    TRY(block_reserve(values->expanded, values->budget, length, 0, error));
    values->contents.bytes = values->expanded->data;
    return values->expanded->data;
}

/* Room for the starts of the strings, and for `extra` more arrays of that size after them. */
static MUST_USE uint32_t *reserve_index(PageValues *values, size_t extra, Error *error) {
    TRY(block_reserve(values->index, values->budget, (1 + extra) * (values->count + 1) * sizeof(uint32_t), 0,
                      error));
    values->contents.starts = values->index->data;
    return values->index->data;
}

static MUST_USE bool open_booleans(PageValues *values, ParquetEncoding encoding, PageBytes bytes,
                                   Error *error) {
    if (encoding == ENCODING_RLE) {
        PageBytes section;
        TRY(page_take_section(&bytes, &section, error));
        size_t length = (bitmap_words(values->count) + 1) * sizeof(uint64_t);
        TRY(block_reserve(values->index, values->budget, length, 0, error));
        Runs runs = runs_begin(section.data, section.length, 1);
        bool is_whole = decode_kernels()->read_bits(&runs, values->count, values->index->data);
        bytes = (PageBytes){values->index->data, is_whole ? length : 0};
    }
    if (values->count > bytes.length * 8) {
        return report_short_page(error);
    }
    uint8_t *booleans = reserve_expanded(values, values->count, error);
    TRY(booleans);
    decode_kernels()->bits_to_bytes(bytes.data, values->count, booleans);
    return true;
}

static MUST_USE bool open_fixed(PageValues *values, ParquetEncoding encoding, PageBytes bytes, Error *error) {
    size_t width = values->column->width;
    size_t length = values->count * width;
    if (length > bytes.length) {
        return report_short_page(error);
    }
    if (encoding == ENCODING_BYTE_STREAM_SPLIT) {
        if (length != bytes.length) {
            FAIL_CORRUPT(error, "a page is longer than its byte streams");
        }
        uint8_t *joined = reserve_expanded(values, length, error);
        TRY(joined);
        decode_kernels()->join_streams(bytes.data, width, values->count, joined);
    }
    if (parquet_column_uses_views(values->column)) {
        uint32_t *starts = reserve_index(values, 0, error);
        TRY(starts);
        for (size_t at = 0; at <= values->count; at++) {
            starts[at] = (uint32_t)(at * width);
        }
    }
    return true;
}

/* Each string lies behind its length. The lengths are overwritten with spaces once they are read, so
 * that the page as a whole is valid text exactly when each of its strings is. */
static MUST_USE bool open_plain_strings(PageValues *values, PageBytes bytes, Error *error) {
    size_t count = values->count;
    if (count > bytes.length / LENGTH_BYTES) {
        return report_short_page(error);
    }
    uint32_t *starts = reserve_index(values, 0, error);
    TRY(starts);
    size_t start = LENGTH_BYTES;
    for (size_t at = 0; at < count; at++) {
        if (UNLIKELY(start > bytes.length)) {
            return report_short_page(error);
        }
        starts[at] = (uint32_t)start;
        uint8_t *length = bytes.data + start - LENGTH_BYTES;
        start += LENGTH_BYTES + (size_t)load_little32(length);
        memset(length, ' ', LENGTH_BYTES);
    }
    starts[count] = (uint32_t)start;
    values->contents.gap = LENGTH_BYTES;
    return start - LENGTH_BYTES <= bytes.length || report_short_page(error);
}

/* DELTA_LENGTH_BYTE_ARRAY: all the lengths, then all the bytes, which is what is left of `bytes`. */
static MUST_USE bool take_starts(PageBytes *bytes, size_t count, uint32_t *starts, Error *error) {
    TRY(delta_take_integers(bytes, count, sizeof(uint32_t), starts + 1, error));
    size_t total = 0;
    starts[0] = 0;
    for (size_t at = 1; at <= count; at++) {
        total += starts[at];
        starts[at] = (uint32_t)total;
    }
    return total <= bytes->length || report_short_page(error);
}

static MUST_USE bool open_delta_lengths(PageValues *values, PageBytes bytes, Error *error) {
    uint32_t *starts = reserve_index(values, 0, error);
    TRY(starts && take_starts(&bytes, values->count, starts, error));
    values->contents.bytes = (const char *)bytes.data;
    return true;
}

/* DELTA_BYTE_ARRAY: how much each string shares with the one before, then the rest of each. */
static MUST_USE bool open_delta_strings(PageValues *values, PageBytes bytes, Error *error) {
    size_t count = values->count;
    size_t width = values->column->width;
    uint32_t *starts = reserve_index(values, 2, error);
    TRY(starts);
    uint32_t *suffix_starts = starts + count + 1;
    uint32_t *shared = suffix_starts + count + 1;
    TRY(delta_take_integers(&bytes, count, sizeof(uint32_t), shared, error));
    TRY(take_starts(&bytes, count, suffix_starts, error));
    size_t total = 0;
    for (size_t at = 0, previous = 0; at < count; at++) {
        size_t length = (size_t)shared[at] + suffix_starts[at + 1] - suffix_starts[at];
        if (shared[at] > previous || (width > 0 && length != width)) {
            FAIL_CORRUPT(error, "a page holds invalid delta-encoded strings");
        }
        starts[at] = (uint32_t)total;
        total += length;
        previous = length;
    }
    starts[count] = (uint32_t)total;
    char *strings = reserve_expanded(values, total, error);
    TRY(strings);
    for (size_t at = 0; at < count; at++) {
        memcpy(strings + starts[at], strings + starts[at - (at > 0)], shared[at]);
        memcpy(strings + starts[at] + shared[at], bytes.data + suffix_starts[at],
               suffix_starts[at + 1] - suffix_starts[at]);
    }
    return true;
}

static MUST_USE bool open_encoding(PageValues *values, ParquetEncoding encoding, PageBytes bytes,
                                   Error *error) {
    ParquetPhysical physical = values->column->physical;
    bool is_varying = physical == PARQUET_BYTE_ARRAY;
    if (physical == PARQUET_BOOLEAN) {
        if (encoding == ENCODING_PLAIN || encoding == ENCODING_RLE) {
            return open_booleans(values, encoding, bytes, error);
        }
    } else if (!is_varying && (encoding == ENCODING_PLAIN || encoding == ENCODING_BYTE_STREAM_SPLIT)) {
        return open_fixed(values, encoding, bytes, error);
    } else if (encoding == ENCODING_PLAIN) {
        return open_plain_strings(values, bytes, error);
    } else if (encoding == ENCODING_DELTA_BINARY_PACKED &&
               (physical == PARQUET_INT32 || physical == PARQUET_INT64)) {
        void *integers = reserve_expanded(values, values->count * values->column->width, error);
        return integers != NULL &&
               delta_take_integers(&bytes, values->count, values->column->width, integers, error);
    } else if (encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY && is_varying) {
        return open_delta_lengths(values, bytes, error);
    } else if (encoding == ENCODING_DELTA_BYTE_ARRAY &&
               (is_varying || physical == PARQUET_FIXED_BYTE_ARRAY)) {
        return open_delta_strings(values, bytes, error);
    }
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "encoding %u is not supported for physical type %u", encoding,
         physical);
}

static MUST_USE bool check_strings(const PageValues *values, Error *error) {
    StringIndex strings = values->contents;
    assert(strings.starts != NULL);
    size_t length = strings.starts[values->count] - strings.gap;
    if (length > STRING_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a page holds more than 1 GB of values");
    }
    if (values->column->type.id != TYPE_TEXT) {
        return true;
    }
    TRY(utf8_check_text(strings.bytes, length, error));
    /* With nothing between the strings, a character could still be split between two of them. */
    for (size_t at = 1; strings.gap == 0 && at < values->count; at++) {
        if (UNLIKELY(utf8_is_continuation(strings.bytes[strings.starts[at]]) &&
                     strings.starts[at] < length)) {
            return utf8_check_text(strings.bytes, strings.starts[at], error);
        }
    }
    return true;
}

bool page_values_open(PageValues *values, ParquetEncoding encoding, PageBytes bytes, size_t count,
                      Error *error) {
    values->count = count;
    values->contents = (StringIndex){.bytes = (const char *)bytes.data};
    if (count == 0) {
        return true;
    }
    TRY(open_encoding(values, encoding, bytes, error));
    return !parquet_column_uses_views(values->column) || check_strings(values, error);
}

const void *page_values_slice(const PageValues *values, size_t first, size_t count, void *room) {
    if (!parquet_column_uses_views(values->column)) {
        return values->contents.bytes + first * values->column->width;
    }
    decode_kernels()->view_strings(values->contents, NULL, first, count, room);
    return room;
}

void page_values_pick(const PageValues *values, const uint32_t *indexes, size_t count, void *raw) {
    if (parquet_column_uses_views(values->column)) {
        decode_kernels()->view_strings(values->contents, indexes, 0, count, raw);
    } else {
        decode_kernels()->gather(values->contents.bytes, values->count, values->column->width, indexes, count,
                                 raw);
    }
}
