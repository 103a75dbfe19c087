#include "connectors/lake/parquet/footer.h"

#include "base/arena_meter.h"
#include "base/endian.h"
#include "connectors/lake/parquet/page_header.h"
#include "connectors/lake/parquet/statistics.h"

#define MAGIC "PAR1"
#define ENCRYPTED_MAGIC "PARE"
#define ROW_LIMIT (INT64_C(1) << 48)
#define FOOTER_LIMIT_BYTES (256 * MEBIBYTE)

/* The end of a file is read in the hope that it holds the whole footer. A request costs far more than bytes.
 */
#define LOCAL_TAIL_BYTES (4 * KIBIBYTE)
#define LEAST_REMOTE_TAIL_BYTES (64 * KIBIBYTE)
#define MOST_REMOTE_TAIL_BYTES MEBIBYTE

enum {
    FILE_BYTES_PER_FOOTER_BYTE = 256,
    FEW_ROWS = 1024,
    MAGIC_BYTES = 4,
    TRAILER_BYTES = 8, /* the footer's length, then the magic */
    /* Room for a dictionary page's header, which very old parquet-mr left out of the chunk's size. */
    DICTIONARY_HEADER_BYTES = 100,
};

typedef struct FooterReader {
    StoreReader *file;
    Arena *arena;
    Arena *scratch;
    const uint8_t *tail; /* the file from `tail_start` on */
    uint64_t tail_start;
    uint64_t data_end; /* where the footer starts */
    ParquetMetadata metadata;
    ParquetFooter *footer;
} FooterReader;

static MUST_USE bool refuse_encryption(Error *error) {
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "encrypted Parquet files are not supported");
}

static size_t guess_tail_bytes(const StoreFile *file) {
    if (file->tail_at_hand >= LEAST_REMOTE_TAIL_BYTES) {
        return file->tail_at_hand;
    }
    size_t remote = LESSER(GREATER(file->size / FILE_BYTES_PER_FOOTER_BYTE, LEAST_REMOTE_TAIL_BYTES),
                           MOST_REMOTE_TAIL_BYTES);
    return LESSER(file->size, file->store->is_remote ? remote : LOCAL_TAIL_BYTES);
}

/* Makes the tail reach back to `start`. */
static MUST_USE bool extend_tail(FooterReader *reader, uint64_t start, Budget *budget, Error *error) {
    if (start >= reader->tail_start) {
        return true;
    }
    size_t length = reader->file->file->size - start;
    size_t missing = reader->tail_start - start;
    uint8_t *tail = length <= LOCAL_TAIL_BYTES ? arena_alloc_raw(reader->scratch, length)
                                               : budget_alloc(budget, reader->scratch, length, error);
    TRY(tail && store_read(reader->file, start, missing, tail, error));
    if (reader->tail != NULL) {
        memcpy(tail + missing, reader->tail, length - missing);
    }
    reader->tail = tail;
    reader->tail_start = start;
    return true;
}

static const uint8_t *tail_at(const FooterReader *reader, uint64_t offset) {
    return reader->tail + (offset - reader->tail_start);
}

static size_t footer_length(const FooterReader *reader) {
    return reader->file->file->size - TRAILER_BYTES - reader->data_end;
}

static MUST_USE bool read_outline(FooterReader *reader, Budget *budget, Error *error) {
    uint64_t size = reader->file->file->size;
    if (size < MAGIC_BYTES + TRAILER_BYTES) {
        FAIL_CORRUPT(error, "it is truncated or not a Parquet file: it has only %ju bytes", (uintmax_t)size);
    }
    reader->tail_start = size;
    TRY(extend_tail(reader, size - guess_tail_bytes(reader->file->file), budget, error));
    const uint8_t *trailer = tail_at(reader, size - TRAILER_BYTES);
    const uint8_t *magic = trailer + TRAILER_BYTES - MAGIC_BYTES;
    if (memcmp(magic, ENCRYPTED_MAGIC, MAGIC_BYTES) == 0) {
        return refuse_encryption(error);
    }
    if (memcmp(magic, MAGIC, MAGIC_BYTES) != 0) {
        FAIL_CORRUPT(error, "it is truncated or not a Parquet file: it does not end with \"" MAGIC "\"");
    }
    size_t length = load_little32(trailer);
    if (length > size - MAGIC_BYTES - TRAILER_BYTES) {
        FAIL_CORRUPT(error, "the footer claims to be longer than the file");
    }
    if (length > FOOTER_LIMIT_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "its footer is larger than the limit of %zu MB",
             FOOTER_LIMIT_BYTES / MEBIBYTE);
    }
    reader->data_end = size - TRAILER_BYTES - length;
    TRY(extend_tail(reader, reader->data_end, budget, error));
    return parquet_parse_outline(tail_at(reader, reader->data_end), length, &reader->footer->outline, error);
}

static MUST_USE bool read_metadata(FooterReader *reader, Budget *budget, Error *error) {
    TRY(read_outline(reader, budget, error));
    bool is_parsed = parquet_parse_metadata(tail_at(reader, reader->data_end), footer_length(reader),
                                            reader->arena, reader->scratch, &reader->metadata, error);
    return reader->metadata.is_encrypted ? refuse_encryption(error) : is_parsed;
}

static ByteRange locate_extra(const FooterReader *reader, int64_t offset, int64_t length) {
    uint64_t start = (uint64_t)offset;
    bool is_inside =
        start >= MAGIC_BYTES && start < reader->data_end && (uint64_t)length <= reader->data_end - start;
    return is_inside ? (ByteRange){start, start + (uint64_t)length} : (ByteRange){0};
}

static ByteRange locate_index(const FooterReader *reader, int64_t offset, int64_t length) {
    return locate_extra(reader, length > 0 ? offset : 0, length);
}

static MUST_USE bool locate_chunk(const FooterReader *reader, const ParquetColumn *column,
                                  const ParquetChunkMetadata *stated, ParquetChunk *chunk, Error *error) {
    if (stated->is_in_other_file) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "column chunks in other files are not supported");
    }
    bool starts_with_dictionary =
        stated->dictionary_offset > 0 && stated->dictionary_offset < stated->data_offset;
    uint64_t start = (uint64_t)(starts_with_dictionary ? stated->dictionary_offset : stated->data_offset);
    uint64_t size = (uint64_t)stated->compressed_bytes;
    if (start < MAGIC_BYTES || start > reader->data_end || size > reader->data_end - start) {
        FAIL_CORRUPT(error, "the pages of column \"%s\" lie outside the file", column->name);
    }
    if (stated->physical != column->physical) {
        FAIL_CORRUPT(error, "a row group and the schema disagree on the type of column \"%s\"", column->name);
    }
    *chunk = (ParquetChunk){
        .start = start,
        .end = LESSER(start + size + DICTIONARY_HEADER_BYTES, reader->data_end),
        .uncompressed_bytes = (uint64_t)GREATER(stated->uncompressed_bytes, 0),
        .entry_count = (uint64_t)stated->value_count,
        .shares_prefixes = stated->shares_prefixes,
        .has_known_order = reader->metadata.has_known_order.count == reader->metadata.schema.leaf_count &&
                           reader->metadata.has_known_order.items[column->leaf],
        .column_index = locate_index(reader, stated->column_index_offset, stated->column_index_bytes),
        .offset_index = locate_index(reader, stated->offset_index_offset, stated->offset_index_bytes),
        .bloom_filter = locate_extra(reader, stated->bloom_filter_offset, stated->bloom_filter_bytes),
        .codec = (ParquetCodec)stated->codec,
    };
    return true;
}

static MUST_USE bool add_row_group(FooterReader *reader, const ParquetGroupMetadata *stated, Error *error) {
    ParquetFooter *footer = reader->footer;
    if (stated->row_count > ROW_LIMIT - (int64_t)footer->row_count) {
        FAIL_CORRUPT(error, "a row group claims to have %jd rows", (intmax_t)stated->row_count);
    }
    FOR_EACH (chunk, stated->chunks) {
        if (chunk.value_count < stated->row_count) {
            FAIL_CORRUPT(error, "a row group of %jd rows has a column with fewer",
                         (intmax_t)stated->row_count);
        }
    }
    ParquetRowGroup group = {
        .first_row = footer->row_count,
        .row_count = (uint64_t)stated->row_count,
        .chunks = NEW_ARRAY(reader->arena, ParquetChunk, footer->schema.leaf_count),
    };
    for (size_t index = 0; index < footer->schema.leaf_count; index++) {
        const ParquetColumn *column = footer->schema.leaves[index];
        const ParquetChunkMetadata *chunk = &stated->chunks.items[column->leaf];
        if (column->repetition_level == 0 && chunk->value_count != stated->row_count) {
            FAIL_CORRUPT(error, "column \"%s\" has %jd values in a row group of %jd rows", column->name,
                         (intmax_t)chunk->value_count, (intmax_t)stated->row_count);
        }
        TRY(locate_chunk(reader, column, chunk, &group.chunks[index], error));
    }
    footer->row_groups.items[footer->row_groups.count++] = group;
    footer->row_count += group.row_count;
    return true;
}

/* An estimate is worth a read of its own only if that is local, and the rows are many. */
static MUST_USE bool peek_page_header(const FooterReader *reader, const ParquetChunk *chunk,
                                      ParquetPageHeader *header) {
    uint8_t bytes[DICTIONARY_HEADER_BYTES];
    size_t length = LESSER(sizeof bytes, chunk->end - chunk->start);
    if (chunk->start >= reader->tail_start) {
        return parquet_parse_page_header(tail_at(reader, chunk->start), length, header);
    }
    Error ignored;
    return !reader->file->file->store->is_remote && chunk->entry_count > FEW_ROWS &&
           store_read(reader->file, chunk->start, length, bytes, &ignored) &&
           parquet_parse_page_header(bytes, length, header);
}

/* From the size of the chunk's dictionary; 0 if it has none. Damage is left for a scan to report. */
static double guess_distinct(const FooterReader *reader, const ParquetChunkMetadata *stated,
                             const ParquetChunk *chunk, const ColumnSummary *summary) {
    ParquetPageHeader header;
    if (!peek_page_header(reader, chunk, &header) || header.kind != PAGE_DICTIONARY) {
        return 0;
    }
    double values = summary->row_count * (1 - summary->statistics.null_fraction);
    if (!stated->has_plain_pages) {
        return LESSER((double)header.value_count, values);
    }
    /* The writer gave up on the dictionary part-way, so the rest is likely as varied. */
    return values;
}

/* The groups of the metadata and of the footer correspond, as empty ones have been dropped. */
static void summarize_column(FooterReader *reader, size_t index, size_t sample, ColumnSummary *parts) {
    ParquetFooter *footer = reader->footer;
    const ParquetMetadata *metadata = &reader->metadata;
    const ParquetColumn *column = footer->schema.leaves[index];
    for (size_t group = 0; group < footer->row_groups.count; group++) {
        const ParquetChunkMetadata *stated = &metadata->groups.items[group].chunks.items[column->leaf];
        ParquetChunk *chunk = &footer->row_groups.items[group].chunks[index];
        parquet_interpret_statistics(column, stated, chunk->has_known_order, reader->arena, &parts[group],
                                     &chunk->range);
        if (group == sample && parts[group].statistics.distinct_count == 0) {
            parts[group].statistics.distinct_count = guess_distinct(reader, stated, chunk, &parts[group]);
        }
        footer->memory_bytes += stated->statistics.minimum.length + stated->statistics.maximum.length;
    }
    footer->summaries[index] =
        summary_combine(column->type.id, parts, footer->row_groups.count, reader->scratch);
}

static void summarize(FooterReader *reader) {
    ParquetFooter *footer = reader->footer;
    size_t leaf_count = footer->schema.leaf_count;
    size_t largest = 0;
    for (size_t group = 0; group < footer->row_groups.count; group++) {
        if (footer->row_groups.items[group].row_count > footer->row_groups.items[largest].row_count) {
            largest = group;
        }
    }
    ColumnSummary *parts = NEW_ARRAY(reader->scratch, ColumnSummary, footer->row_groups.count);
    footer->summaries = NEW_ARRAY(reader->arena, ColumnSummary, leaf_count);
    for (size_t index = 0; index < leaf_count; index++) {
        const ParquetColumn *leaf = footer->schema.leaves[index];
        footer->summaries[index].row_count = (double)footer->row_count;
        if (leaf->unreadable_type == NULL && leaf->repetition_level == 0) {
            summarize_column(reader, index, largest, parts);
        }
    }
    footer->memory_bytes +=
        footer->schema.memory_bytes +
        leaf_count * (sizeof(ColumnSummary) + footer->row_groups.count * sizeof(ParquetChunk));
}

static MUST_USE bool build_footer(FooterReader *reader, Budget *budget, Error *error) {
    TRY(read_metadata(reader, budget, error));
    ParquetMetadata *metadata = &reader->metadata;
    ParquetFooter *footer = reader->footer;
    footer->schema = metadata->schema;
    footer->row_groups.items = NEW_ARRAY(reader->arena, ParquetRowGroup, metadata->groups.count);
    FOR_EACH (group, metadata->groups) {
        if (group.row_count > 0) {
            metadata->groups.items[footer->row_groups.count] = group;
            TRY(add_row_group(reader, &group, error) && arena_check(reader->arena, error));
        }
    }
    /* Some writers leave the total too low, but one that is too high means that rows are lost. */
    if (metadata->row_count > (int64_t)footer->row_count) {
        FAIL_CORRUPT(error, "its row groups hold only %ju of its %jd rows", (uintmax_t)footer->row_count,
                     (intmax_t)metadata->row_count);
    }
    summarize(reader);
    return true;
}

typedef bool FooterStep(FooterReader *reader, Budget *budget, Error *error);

static MUST_USE bool read_file(FooterReader reader, const StoreFile *file, FooterStep *step, Cancel *cancel,
                               Budget *budget, Error *error) {
    reader.scratch = reader.arena != NULL ? arena_create_beside(reader.arena) : arena_create();
    reader.file = file->store->open(file, cancel, reader.scratch, error);
    bool is_read = reader.file != NULL && step(&reader, budget, error);
    if (reader.file != NULL && !is_read) {
        error_add_prefix(error, "could not read Parquet file \"%s\"", file->path);
    }
    arena_destroy(reader.scratch);
    return is_read;
}

const ParquetFooter *parquet_read_footer(const StoreFile *file, Cancel *cancel, Budget *budget, Arena *arena,
                                         Error *error) {
    FooterReader reader = {.arena = arena, .footer = NEW(arena, ParquetFooter)};
    return read_file(reader, file, build_footer, cancel, budget, error) ? reader.footer : NULL;
}

bool parquet_read_outline(const StoreFile *file, Cancel *cancel, Budget *budget, ParquetOutline *outline,
                          Error *error) {
    ParquetFooter footer = {0};
    bool is_read = read_file((FooterReader){.footer = &footer}, file, read_outline, cancel, budget, error);
    *outline = footer.outline;
    return is_read;
}
