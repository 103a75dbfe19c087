/* metadata.c: the field numbers here are those of the format's parquet.thrift. */
#include "connectors/lake/parquet/metadata.h"

#include <xxhash.h>

#include "base/arena_meter.h"

static void read_statistics(Thrift *thrift, ThriftType type, ParquetStatistics *statistics) {
    ThriftBytes *const bounds[] = {
        [1] = &statistics->legacy_maximum,
        [2] = &statistics->legacy_minimum,
        [5] = &statistics->maximum,
        [6] = &statistics->minimum,
    };
    int64_t *const counts[] = {
        [3] = &statistics->null_count,
        [4] = &statistics->distinct_count,
        [9] = &statistics->nan_count,
    };
    THRIFT_FOR_EACH_FIELD(field, thrift, type) {
        if ((size_t)field.id < COUNT_OF(bounds) && bounds[field.id] != NULL) {
            *bounds[field.id] = thrift_bytes(thrift, field.type);
        } else if (field.id == 7 || field.id == 8) {
            *(field.id == 7 ? &statistics->is_maximum_exact : &statistics->is_minimum_exact) =
                thrift_boolean(thrift, field.type);
        } else {
            thrift_integer_field(thrift, field, counts, COUNT_OF(counts));
        }
    }
}

static bool read_has_plain_pages(Thrift *thrift, ThriftType type) {
    bool has_plain_pages = false;
    ThriftList list = thrift_list(thrift, type);
    for (size_t index = 0; index < list.count; index++) {
        int64_t kind = PARQUET_ABSENT;
        int64_t encoding = PARQUET_ABSENT;
        int64_t *const numbers[] = {[1] = &kind, [2] = &encoding};
        THRIFT_FOR_EACH_FIELD(field, thrift, list.type) {
            thrift_integer_field(thrift, field, numbers, COUNT_OF(numbers));
        }
        has_plain_pages |= kind != PAGE_DICTIONARY && !encoding_uses_dictionary((ParquetEncoding)encoding);
    }
    return has_plain_pages;
}

static bool read_shares_prefixes(Thrift *thrift, ThriftType type) {
    bool shares_prefixes = false;
    ThriftList encodings = thrift_list(thrift, type);
    for (size_t index = 0; index < encodings.count; index++) {
        shares_prefixes |= thrift_integer(thrift, encodings.type) == ENCODING_DELTA_BYTE_ARRAY;
    }
    return shares_prefixes;
}

static void read_chunk_details(Thrift *thrift, ThriftType type, ParquetChunkMetadata *chunk) {
    enum {
        ENCODINGS = 2,
        STATISTICS = 12,
        ENCODING_COUNTS = 13,
    };
    int64_t *const numbers[] = {
        [1] = &chunk->physical,
        [4] = &chunk->codec,
        [5] = &chunk->value_count,
        [6] = &chunk->uncompressed_bytes,
        [7] = &chunk->compressed_bytes,
        [9] = &chunk->data_offset,
        [11] = &chunk->dictionary_offset,
        [14] = &chunk->bloom_filter_offset,
        [15] = &chunk->bloom_filter_bytes,
    };
    THRIFT_FOR_EACH_FIELD(field, thrift, type) {
        if (field.id == STATISTICS) {
            read_statistics(thrift, field.type, &chunk->statistics);
        } else if (field.id == ENCODINGS) {
            chunk->shares_prefixes = read_shares_prefixes(thrift, field.type);
        } else if (field.id == ENCODING_COUNTS) {
            chunk->has_plain_pages = read_has_plain_pages(thrift, field.type);
        } else {
            thrift_integer_field(thrift, field, numbers, COUNT_OF(numbers));
        }
    }
}

static ParquetChunkMetadata read_chunk(Thrift *thrift, ThriftType type) {
    enum {
        FILE_PATH = 1,
        DETAILS = 3,
    };
    ParquetChunkMetadata chunk = {
        .physical = PARQUET_ABSENT,
        .codec = PARQUET_ABSENT,
        .statistics = {.null_count = PARQUET_ABSENT, .nan_count = PARQUET_ABSENT},
    };
    int64_t *const numbers[] = {
        [4] = &chunk.offset_index_offset,
        [5] = &chunk.offset_index_bytes,
        [6] = &chunk.column_index_offset,
        [7] = &chunk.column_index_bytes,
    };
    THRIFT_FOR_EACH_FIELD(field, thrift, type) {
        if (field.id == FILE_PATH) {
            chunk.is_in_other_file = thrift_bytes(thrift, field.type).length > 0;
        } else if (field.id == DETAILS) {
            read_chunk_details(thrift, field.type, &chunk);
        } else {
            thrift_integer_field(thrift, field, numbers, COUNT_OF(numbers));
        }
    }
    if (chunk.physical == PARQUET_ABSENT || chunk.codec == PARQUET_ABSENT) {
        thrift_fail(thrift);
    }
    return chunk;
}

static void stop_if_overdrawn(Thrift *thrift, const Arena *scratch) {
    if (arena_is_overdrawn(scratch)) {
        thrift_fail(thrift);
    }
}

static ParquetGroupMetadata read_group(Thrift *thrift, ThriftType type, size_t leaf_count, Arena *scratch) {
    enum {
        CHUNKS = 1
    };
    ParquetGroupMetadata group = {.row_count = PARQUET_ABSENT};
    int64_t *const numbers[] = {[3] = &group.row_count};
    THRIFT_FOR_EACH_FIELD(field, thrift, type) {
        if (field.id != CHUNKS) {
            thrift_integer_field(thrift, field, numbers, COUNT_OF(numbers));
            continue;
        }
        ThriftList list = thrift_list(thrift, field.type);
        for (size_t index = 0; index < list.count && !thrift->failed; index++) {
            ARRAY_PUSH(scratch, &group.chunks, read_chunk(thrift, list.type));
            stop_if_overdrawn(thrift, scratch);
        }
    }
    if (group.row_count < 0 || (group.row_count > 0 && group.chunks.count != leaf_count)) {
        thrift_fail(thrift);
    }
    return group;
}

static void read_groups(Thrift *thrift, ThriftType type, Arena *scratch, ParquetMetadata *metadata) {
    ThriftList list = thrift_list(thrift, type);
    for (size_t index = 0; index < list.count && !thrift->failed; index++) {
        ARRAY_PUSH(scratch, &metadata->groups,
                   read_group(thrift, list.type, metadata->schema.leaf_count, scratch));
        stop_if_overdrawn(thrift, scratch);
    }
}

static void read_orders(Thrift *thrift, ThriftType type, Arena *scratch, ParquetMetadata *metadata) {
    enum {
        TYPE_ORDER = 1,
        IEEE_754_TOTAL_ORDER = 2,
    };
    ThriftList list = thrift_list(thrift, type);
    for (size_t index = 0; index < list.count; index++) {
        bool is_known = false;
        THRIFT_FOR_EACH_FIELD(field, thrift, list.type) {
            is_known = field.id == TYPE_ORDER || field.id == IEEE_754_TOTAL_ORDER;
            thrift_skip(thrift, field.type);
        }
        ARRAY_PUSH(scratch, &metadata->has_known_order, is_known);
    }
}

static bool starts_with(ThriftBytes bytes, const char *start) {
    return bytes.length >= strlen(start) && memcmp(bytes.data, start, strlen(start)) == 0;
}

/* Spark changed its calendar in 3.0, and for INT96 in 3.1. It marks later files that keep the old one. */
static void note_property(ThriftBytes key, ThriftBytes value, ParquetMetadata *metadata) {
    bool is_version = starts_with(key, "org.apache.spark.version");
    bool is_old = is_version && starts_with(value, "2.");
    metadata->has_julian_days |= is_old || starts_with(key, "org.apache.spark.legacyDateTime");
    metadata->has_julian_int96 |= is_old || (is_version && starts_with(value, "3.0.")) ||
                                  starts_with(key, "org.apache.spark.legacyINT96");
}

static void read_properties(Thrift *thrift, ThriftType type, ParquetMetadata *metadata) {
    enum {
        KEY = 1,
        VALUE = 2,
    };
    ThriftList list = thrift_list(thrift, type);
    for (size_t index = 0; index < list.count; index++) {
        ThriftBytes parts[VALUE + 1] = {0};
        THRIFT_FOR_EACH_FIELD(field, thrift, list.type) {
            if (field.id == KEY || field.id == VALUE) {
                parts[field.id] = thrift_bytes(thrift, field.type);
            } else {
                thrift_skip(thrift, field.type);
            }
        }
        note_property(parts[KEY], parts[VALUE], metadata);
    }
}

/* The fields of the footer. */
enum {
    SCHEMA = 2,
    ROW_COUNT = 3,
    ROW_GROUPS = 4,
    PROPERTIES = 5,
    COLUMN_ORDERS = 7,
    ENCRYPTION = 8,
};

bool parquet_parse_outline(const uint8_t *bytes, size_t length, ParquetOutline *outline, Error *error) {
    Thrift thrift = {.at = bytes, .end = bytes + length};
    *outline = (ParquetOutline){0};
    int64_t *const numbers[] = {[ROW_COUNT] = &outline->row_count};
    THRIFT_FOR_EACH_FIELD(field, &thrift, THRIFT_STRUCT) {
        if (field.id >= ROW_GROUPS && outline->schema_hash != 0) {
            return true;
        }
        const uint8_t *start = thrift.at;
        thrift_integer_field(&thrift, field, numbers, COUNT_OF(numbers));
        if (field.id == SCHEMA && !thrift.failed && outline->schema_hash == 0) {
            XXH128_hash_t hash = XXH3_128bits(start, (size_t)(thrift.at - start));
            outline->schema_hash = (UInt128)hash.high64 << 64 | hash.low64;
        }
    }
    FAIL_CORRUPT(error, "the footer is malformed");
}

bool parquet_parse_metadata(const uint8_t *bytes, size_t length, Arena *arena, Arena *scratch,
                            ParquetMetadata *metadata, Error *error) {
    Thrift thrift = {.at = bytes, .end = bytes + length};
    *metadata = (ParquetMetadata){0};
    int64_t *const numbers[] = {[ROW_COUNT] = &metadata->row_count};
    bool has_schema = false;
    bool has_groups = false;
    THRIFT_FOR_EACH_FIELD(field, &thrift, THRIFT_STRUCT) {
        if (field.id == SCHEMA && !has_schema) {
            TRY(parquet_read_schema(&thrift, field.type, arena, scratch, &metadata->schema, error));
            has_schema = true;
        } else if (field.id == ROW_GROUPS && has_schema) {
            read_groups(&thrift, field.type, scratch, metadata);
            has_groups = true;
        } else if (field.id == PROPERTIES) {
            read_properties(&thrift, field.type, metadata);
        } else if (field.id == COLUMN_ORDERS) {
            read_orders(&thrift, field.type, scratch, metadata);
        } else {
            metadata->is_encrypted |= field.id == ENCRYPTION;
            thrift_integer_field(&thrift, field, numbers, COUNT_OF(numbers));
        }
    }
    TRY(arena_check(scratch, error));
    if (thrift.failed || !has_groups) {
        FAIL_CORRUPT(error, "the footer is malformed");
    }
    parquet_mark_julian(&metadata->schema, metadata->has_julian_days, metadata->has_julian_int96);
    return true;
}
