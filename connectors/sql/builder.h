/* builder.h: vectors from a client library that hands over one value at a time. Integers and short decimals
 * go straight into 64 bits, scaled; a numeric column takes the general form only from the first value that
 * needs it. A value that does not fit its column's type is an error, never rounded or cut. */
#pragma once

#include "connectors/sql/driver.h"

typedef struct ColumnBuilder {
    Type type;
    Arena *arena;
    Vector vector;
    /* The integers, scaled or not, that need no further check; none while the vector is of another kind. */
    int64_t minimum;
    int64_t maximum;
    bool has_scale;     /* a numeric column that promises none takes that of its first value */
    size_t short_bytes; /* for text: ASCII shorter than this needs no further check */
} ColumnBuilder;

/* One for each column of the fetch, with room for BATCH_ROWS. */
ColumnBuilder *builders_create(const Fetch *fetch, Arena *arena);
/* Fills `rows->columns`, once `rows->count` rows have been added to each. */
void builders_finish(const ColumnBuilder *builders, const Fetch *fetch, Rows *rows);

/* Rows are added in order. The value is of the column's type, and its string is shared. */
void builder_add_value(ColumnBuilder *builder, size_t row, const Value *value);
/* To a boolean, integer or numeric column. */
MUST_USE bool builder_add_integer(ColumnBuilder *builder, size_t row, Int128 integer, Error *error);
/* In the text form of the column's type. */
MUST_USE bool builder_add_text(ColumnBuilder *builder, size_t row, const char *text, size_t length,
                               Error *error);

static inline void builder_add_null(ColumnBuilder *builder, size_t row) {
    vector_set_null(&builder->vector, row, builder->arena);
}
