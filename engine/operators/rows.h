/* rows.h: the one way in which operators keep rows. Joins, groupings and sorts all use it.
 *
 *     | fields, widest first | two flags per field | the owner's extra bytes |
 *
 * Rows have a fixed size and lie in pages of BATCH_ROWS, so a row's number gives its place. A field
 * has its type's full width, and long strings lie in the store's heap. A numeric of known scale is
 * kept scaled; one that does not fit (NaN, or too many digits) is flagged as escaped, and its field
 * then points to the general form. One thread changes a store at a time; any number may read it. */
#pragma once

#include "base/array.h"
#include "base/budget.h"
#include "engine/vector/batch.h"

typedef struct RowField {
    Type type;
    Layout layout;
    size_t offset;
} RowField;

typedef struct RowLayout {
    RowField *fields;
    size_t field_count;
    size_t flags_offset;
    size_t extra_offset; /* aligned to 8; the extra bytes start as zeros */
    size_t row_bytes;
} RowLayout;

/* What is known of a field's values. Reads use it to skip the flags and to narrow integers. */
typedef struct FieldSummary {
    bool has_nulls;
    bool has_escapes;
    bool has_integers;
    Bounds bounds; /* if it has integers; exact, unless rows were copied in */
} FieldSummary;

typedef struct RowStore {
    const RowLayout *layout;
    Heap heap;
    Heap page_heap;
    ARRAY(char *) pages;
    size_t count;
    FieldSummary *summaries;
} RowStore;

const RowLayout *row_layout_create(Arena *arena, const Type *types, size_t count, size_t extra_bytes);

RowStore *row_store_create(Arena *arena, const RowLayout *layout, Budget *budget);
/* Adds the live rows, in order, from one vector per field. */
MUST_USE bool row_store_append(RowStore *store, const Vector *columns, Selection live, Arena *scratch,
                               Error *error);
/* Adds copies of some rows of `from`, whose heap must then outlive this store. */
MUST_USE bool row_store_copy(RowStore *store, const RowStore *from, const uint32_t *numbers, size_t count,
                             Error *error);
/* A store with all the rows of the given ones, which may be NULL and must outlive it. */
MUST_USE RowStore *row_stores_combine(Arena *arena, const RowLayout *layout, Budget *budget,
                                      RowStore *const *stores, size_t count, Error *error);
/* Lets the rows of `other`, which has the same layout, be read as if they were in this store. */
void row_store_describe_too(RowStore *store, const RowStore *other);

static inline char *row_store_row(const RowStore *store, size_t number) {
    return store->pages.items[number / BATCH_ROWS] + number % BATCH_ROWS * store->layout->row_bytes;
}

static inline size_t row_store_page_count(const RowStore *store) {
    return (store->count + BATCH_ROWS - 1) / BATCH_ROWS;
}

/* Some stored rows, lined up as a batch: for each live row, the address of the one that it stands for. */
typedef struct RowRefs {
    const RowStore *store;
    char **rows;
    Selection live;
} RowRefs;

RowRefs row_store_page(const RowStore *store, size_t page, Arena *scratch);
/* At most a batch of rows. */
RowRefs row_store_range(const RowStore *store, size_t first, size_t count, Arena *scratch);
RowRefs row_store_find(const RowStore *store, const uint32_t *numbers, Selection live, Arena *scratch);
/* A flat vector, whose strings point into the store. */
Vector rows_read(RowRefs refs, size_t field, Arena *scratch);
/* The first `count` fields. */
Vector *rows_read_fields(RowRefs refs, size_t count, Arena *scratch);
/* The live rows whose first `count` fields are not distinct from the vectors. */
Selection rows_equal_to(RowRefs refs, const Vector *vectors, size_t count, Arena *scratch);
/* Makes a column of the batch a field of these rows, to be read if and when it is needed. `refs` must
 * last as long as the batch. */
void rows_offer(const RowRefs *refs, size_t field, Batch *batch, size_t column);
