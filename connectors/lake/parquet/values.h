/* values.h: the values of a page that holds them itself, rather than dictionary codes. Whatever the
 * encoding, they are brought into one of two shapes that allow random access: an array of fixed-width
 * values, or bytes with an index of where each string starts. Text is checked here, a page at a time. */
#pragma once

#include "connectors/lake/parquet/decode.h"
#include "connectors/lake/parquet/pages.h"

typedef struct PageValues {
    const ParquetColumn *column;
    Budget *budget;
    Block *expanded; /* for encodings that cannot be used where they lie */
    Block *index;
    size_t count;
    StringIndex contents; /* only `bytes`, unless the column uses views */
} PageValues;

/* With no column or contents yet. Its memory is reused from page to page, and lives as long as `arena`. */
PageValues page_values_create(Budget *budget, Arena *arena);
/* Takes `count` values. They may go on using `bytes`, and change them. */
MUST_USE bool page_values_open(PageValues *values, ParquetEncoding encoding, PageBytes bytes, size_t count,
                               Error *error);

/* Both give raw values, as parquet_convert takes them, and trust their indexes. The first gives
 * values that are already in that form where they lie, and writes others to `room`. */
const void *page_values_slice(const PageValues *values, size_t first, size_t count, void *room);
void page_values_pick(const PageValues *values, const uint32_t *indexes, size_t count, void *raw);
