/* schema.h: a Parquet file's top-level columns, and the SQL type that each is read as. */
#pragma once

#include "base/array.h"
#include "connectors/lake/parquet/format.h"
#include "connectors/lake/parquet/thrift.h"
#include "engine/types/type.h"

/* How a stored value becomes a SQL value. */
typedef enum ParquetMeaning {
    MEANING_NULL,       /* there are no values */
    MEANING_SIGNED,     /* booleans, integers, and decimals that are stored as integers */
    MEANING_UNSIGNED,   /* the same slots, with the top bit a digit */
    MEANING_BIG_ENDIAN, /* decimals that are stored as bytes */
    MEANING_FLOAT,      /* of 2, 4 or 8 bytes */
    MEANING_STRING,
    MEANING_DATE,
    MEANING_TIME,
    MEANING_TIMESTAMP,
    MEANING_INT96,
    MEANING_INTERVAL,
    MEANING_UUID,
} ParquetMeaning;

typedef struct ParquetColumn {
    const char *name;
    Type type;
    const char *unreadable_type; /* as in TableColumn; if set, only `name` and `leaf` mean anything */
    size_t leaf;                 /* its first chunk in a row group */
    bool is_optional;
    ParquetPhysical physical;
    size_t width; /* bytes per stored value: 1 for a boolean, 0 when it varies */
    ParquetMeaning meaning;
    int64_t ticks_per_second; /* of times and timestamps */
} ParquetColumn;

typedef struct ParquetSchema {
    ARRAY(ParquetColumn) columns;
    size_t leaf_count;
} ParquetSchema;

/* Reads the footer's list of schema elements. The caller checks `thrift->failed` as well. */
MUST_USE bool parquet_read_schema(Thrift *thrift, ThriftType type, Arena *arena, ParquetSchema *schema,
                                  Error *error);

/* Whether values are handled as StringViews between the page and their conversion. */
static inline bool parquet_column_uses_views(const ParquetColumn *column) {
    return column->physical == PARQUET_BYTE_ARRAY || column->meaning == MEANING_STRING;
}

/* The bytes that a value takes at that stage. */
static inline size_t parquet_column_raw_bytes(const ParquetColumn *column) {
    return parquet_column_uses_views(column) ? sizeof(StringView) : column->width;
}
