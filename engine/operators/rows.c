#include "engine/operators/rows.h"

#include "engine/vector/keep.h"
#include "engine/vector/kernels.h"
#include "engine/vector/prefetch.h"

enum {
    NARROW_NUMERIC_DIGITS = 18,
    FIELDS_PER_FLAG_BYTE = 4,
};

#define MAXIMUM_ROWS (UINT32_MAX - 2 * BATCH_ROWS)

typedef enum Flag {
    FLAG_NULL = 1,
    FLAG_ESCAPED = 2,
} Flag;

static Layout stored_layout(Type type) {
    if (type.id != TYPE_NUMERIC || type.scale == UNKNOWN_SCALE) {
        return type_info(type.id)->layout;
    }
    int precision = type_declared_size(type);
    return precision > 0 && precision <= NARROW_NUMERIC_DIGITS ? LAYOUT_INT64 : LAYOUT_INT128;
}

const RowLayout *row_layout_create(Arena *arena, const Type *types, size_t count, size_t extra_bytes) {
    RowLayout *layout = NEW(arena, RowLayout);
    layout->fields = NEW_ARRAY(arena, RowField, count);
    layout->field_count = count;
    for (size_t size = sizeof(Int128); size > 0; size /= 2) {
        for (size_t index = 0; index < count; index++) {
            Layout stored = stored_layout(types[index]);
            if (layout_bytes(stored) == size) {
                layout->fields[index] =
                    (RowField){.type = types[index], .layout = stored, .offset = layout->flags_offset};
                layout->flags_offset += size;
            }
        }
    }
    size_t flag_bytes = (count + FIELDS_PER_FLAG_BYTE - 1) / FIELDS_PER_FLAG_BYTE;
    layout->extra_offset = round_up(layout->flags_offset + flag_bytes, 8);
    layout->row_bytes = layout->extra_offset + round_up(extra_bytes, 8);
    return layout;
}

RowStore *row_store_create(Arena *arena, const RowLayout *layout, Budget *budget) {
    RowStore *store = NEW(arena, RowStore);
    store->layout = layout;
    store->heap = store->page_heap = (Heap){.budget = budget, .owner = arena};
    store->summaries = NEW_ARRAY(arena, FieldSummary, layout->field_count);
    return store;
}

static MUST_USE bool reserve_rows(RowStore *store, size_t added, Error *error) {
    if (store->count + added > MAXIMUM_ROWS) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a join, grouping or sort cannot hold more than %u rows",
             MAXIMUM_ROWS);
    }
    while (store->pages.count * BATCH_ROWS < store->count + added) {
        char *page = heap_take(&store->page_heap, BATCH_ROWS * store->layout->row_bytes, error);
        TRY(page);
        ARRAY_PUSH(store->page_heap.owner, &store->pages, page);
    }
    return true;
}

static void merge_summary(FieldSummary *summary, FieldSummary other) {
    summary->has_nulls |= other.has_nulls;
    summary->has_escapes |= other.has_escapes;
    if (other.has_integers) {
        summary->bounds = summary->has_integers ? bounds_union(summary->bounds, other.bounds) : other.bounds;
        summary->has_integers = true;
    }
}

void row_store_describe_too(RowStore *store, const RowStore *other) {
    for (size_t index = 0; index < store->layout->field_count; index++) {
        merge_summary(&store->summaries[index], other->summaries[index]);
    }
}

static size_t flag_offset(RowRefs refs, size_t field) {
    return refs.store->layout->flags_offset + field / FIELDS_PER_FLAG_BYTE;
}

static char flag_bit(size_t field, Flag flag) {
    return (char)(flag << (field % FIELDS_PER_FLAG_BYTE * 2));
}

static void set_flags(RowRefs refs, size_t field, Flag flag) {
    const size_t offset = flag_offset(refs, field);
    FOR_EACH_LIVE_ROW(refs.live, row, refs.rows[row][offset] |= flag_bit(field, flag));
}

/* A bit for each live row that lacks the flag; NULL if they all do. */
static uint64_t *lacking_flag(RowRefs refs, size_t field, Flag flag, Arena *scratch) {
    const size_t offset = flag_offset(refs, field);
    const char bit = flag_bit(field, flag);
    uint8_t *lacks = arena_alloc_raw(scratch, refs.live.extent);
    uint8_t all_lack = true;
    FOR_EACH_LIVE_ROW(refs.live, row, all_lack &= lacks[row] = (refs.rows[row][offset] & bit) == 0);
    return all_lack ? NULL : bitmap_from_bytes(lacks, refs.live.extent, scratch);
}

static RowRefs only(RowRefs refs, Selection live) {
    refs.live = live;
    return refs;
}

static ALWAYS_INLINE void move_sized(RowRefs refs, size_t offset, char *values, size_t size, bool into_rows) {
    FOR_EACH_LIVE_ROW(refs.live, row, {
        char *field = refs.rows[row] + offset;
        char *value = values + row * size;
        memcpy(into_rows ? field : value, into_rows ? value : field, size);
    });
}

/* Between a vector's values and the low bytes of a field. */
static ALWAYS_INLINE void move_values(RowRefs refs, size_t offset, const Vector *vector, bool into_rows) {
    switch (layout_bytes(vector->layout)) {
    case 1:
        move_sized(refs, offset, vector->data, 1, into_rows);
        return;
    case 2:
        move_sized(refs, offset, vector->data, 2, into_rows);
        return;
    case 4:
        move_sized(refs, offset, vector->data, 4, into_rows);
        return;
    case 8:
        move_sized(refs, offset, vector->data, 8, into_rows);
        return;
    default:
        move_sized(refs, offset, vector->data, 16, into_rows);
        return;
    }
}

static void write_integers(RowStore *store, size_t index, RowRefs refs, const Vector *vector,
                           Arena *scratch) {
    if (refs.live.count == 0) {
        return;
    }
    const RowField *field = &store->layout->fields[index];
    Vector flat = vector_flatten(vector, refs.live, scratch);
    flat.bounds = integer_kernels(flat.layout)->measure(flat.data, refs.live);
    merge_summary(&store->summaries[index], (FieldSummary){.has_integers = true, .bounds = flat.bounds});
    /* A new row is all zeros, so a number that is not negative needs no widening. */
    if (flat.bounds.minimum < 0 || flat.layout > field->layout) {
        flat = vector_resize(&flat, field->layout, refs.live, scratch);
    }
    move_values(refs, field->offset, &flat, true);
}

static MUST_USE bool write_escapes(RowStore *store, size_t index, RowRefs refs, const Vector *vector,
                                   Arena *scratch, Error *error) {
    store->summaries[index].has_escapes = true;
    set_flags(refs, index, FLAG_ESCAPED);
    FOR_EACH_LIVE_ROW(refs.live, row, {
        StringView *kept = heap_take(&store->heap, sizeof *kept, error);
        TRY(kept);
        *kept = vector_get(vector, row, scratch).string;
        TRY(string_keep(kept, &store->heap, error));
        *(StringView **)(refs.rows[row] + store->layout->fields[index].offset) = kept;
    });
    return true;
}

static MUST_USE bool write_scaled(RowStore *store, size_t index, RowRefs refs, const Vector *vector,
                                  Arena *scratch, Error *error) {
    const RowField *field = &store->layout->fields[index];
    Vector scaled;
    Selection fitting = vector_to_scaled(vector, field->type.scale, refs.live, scratch, &scaled);
    fitting = vector_rows_within(&scaled, layout_bounds(field->layout), fitting, scratch);
    write_integers(store, index, only(refs, fitting), &scaled, scratch);
    Selection others = selection_without(refs.live, fitting, scratch);
    return others.count == 0 || write_escapes(store, index, only(refs, others), vector, scratch, error);
}

static MUST_USE bool write_field(RowStore *store, size_t index, RowRefs refs, const Vector *vector,
                                 Arena *scratch, Error *error) {
    Selection valid = vector_valid_rows(vector, refs.live, scratch);
    if (valid.count < refs.live.count) {
        store->summaries[index].has_nulls = true;
        set_flags(only(refs, selection_without(refs.live, valid, scratch)), index, FLAG_NULL);
        refs.live = valid;
    }
    if (valid.count == 0) {
        return true;
    }
    const RowField *field = &store->layout->fields[index];
    if (layout_is_integer(field->layout) && field->type.id == TYPE_NUMERIC) {
        return write_scaled(store, index, refs, vector, scratch, error);
    }
    if (layout_is_integer(field->layout)) {
        write_integers(store, index, refs, vector, scratch);
        return true;
    }
    Vector full = vector_expand(vector, valid, scratch);
    Vector flat = vector_flatten(&full, valid, scratch);
    move_values(refs, field->offset, &flat, true);
    if (field->layout == LAYOUT_STRING) {
        FOR_EACH_LIVE_ROW(
            valid, row,
            TRY(string_keep((StringView *)(refs.rows[row] + field->offset), &store->heap, error)));
    }
    return true;
}

/* Zeroed rows at the end of the store, one for each live row. */
static RowRefs claim_rows(RowStore *store, Selection live, Arena *scratch) {
    RowRefs refs = {.store = store, .rows = NEW_RAW_ARRAY(scratch, char *, live.extent), .live = live};
    const size_t row_bytes = store->layout->row_bytes;
    for (size_t at = 0; at < live.count;) {
        size_t run = LESSER(live.count - at, BATCH_ROWS - store->count % BATCH_ROWS);
        char *row = memset(row_store_row(store, store->count), 0, run * row_bytes);
        store->count += run;
        for (size_t end = at + run; at < end; at++, row += row_bytes) {
            refs.rows[selection_row(live, at)] = row;
        }
    }
    return refs;
}

bool row_store_append(RowStore *store, const Vector *columns, Selection live, Arena *scratch, Error *error) {
    TRY(reserve_rows(store, live.count, error));
    RowRefs refs = claim_rows(store, live, scratch);
    for (size_t index = 0; index < store->layout->field_count; index++) {
        TRY(write_field(store, index, refs, &columns[index], scratch, error));
    }
    return true;
}

/* Rows are short and a multiple of 8, where a call to memcpy would cost more than the copy. */
static inline void copy_row(char *to, const char *from, size_t row_bytes) {
    size_t at = 0;
    for (; at + 16 <= row_bytes; at += 16) {
        memcpy(to + at, from + at, 16);
    }
    if (at < row_bytes) {
        memcpy(to + at, from + at, 8);
    }
}

bool row_store_copy(RowStore *store, const RowStore *from, const uint32_t *numbers, size_t count,
                    Error *error) {
    TRY(reserve_rows(store, count, error));
    row_store_describe_too(store, from);
    for (size_t at = 0; at < count; at++) {
        copy_row(row_store_row(store, store->count + at), row_store_row(from, numbers[at]),
                 store->layout->row_bytes);
    }
    store->count += count;
    return true;
}

static MUST_USE bool copy_last_page(RowStore *store, const RowStore *from, Error *error) {
    uint32_t numbers[BATCH_ROWS];
    size_t count = from->count % BATCH_ROWS;
    for (size_t at = 0; at < count; at++) {
        numbers[at] = (uint32_t)(from->count - count + at);
    }
    return row_store_copy(store, from, numbers, count, error);
}

/* Full pages are shared. The rows of the others are copied, so that the numbers have no gaps. */
RowStore *row_stores_combine(Arena *arena, const RowLayout *layout, Budget *budget, RowStore *const *stores,
                             size_t count, Error *error) {
    RowStore *combined = row_store_create(arena, layout, budget);
    for (size_t index = 0; index < count; index++) {
        for (size_t page = 0; stores[index] != NULL && page < stores[index]->count / BATCH_ROWS; page++) {
            ARRAY_PUSH(arena, &combined->pages, stores[index]->pages.items[page]);
            combined->count += BATCH_ROWS;
        }
    }
    for (size_t index = 0; index < count; index++) {
        TRY(stores[index] == NULL || copy_last_page(combined, stores[index], error));
    }
    return combined;
}

RowRefs row_store_range(const RowStore *store, size_t first, size_t count, Arena *scratch) {
    char **rows = NEW_RAW_ARRAY(scratch, char *, count);
    const size_t row_bytes = store->layout->row_bytes;
    for (size_t at = 0; at < count;) {
        char *row = row_store_row(store, first + at);
        size_t end = LESSER(count, at + BATCH_ROWS - (first + at) % BATCH_ROWS);
        for (; at < end; at++, row += row_bytes) {
            rows[at] = row;
        }
    }
    return (RowRefs){.store = store, .rows = rows, .live = selection_all(count)};
}

RowRefs row_store_page(const RowStore *store, size_t page, Arena *scratch) {
    return row_store_range(store, page * BATCH_ROWS, LESSER(store->count - page * BATCH_ROWS, BATCH_ROWS),
                           scratch);
}

RowRefs row_store_find(const RowStore *store, const uint32_t *numbers, Selection live, Arena *scratch) {
    char **rows = NEW_RAW_ARRAY(scratch, char *, live.extent);
    char *const *pages = store->pages.items;
    const size_t row_bytes = store->layout->row_bytes;
    FOR_EACH_LIVE_ROW(live, row,
                      rows[row] = pages[numbers[row] / BATCH_ROWS] + numbers[row] % BATCH_ROWS * row_bytes);
    return (RowRefs){.store = store, .rows = rows, .live = live};
}

static Vector with_escapes(const Vector *scaled, RowRefs refs, size_t field, Arena *scratch) {
    refs.live = vector_valid_rows(scaled, refs.live, scratch);
    Selection plain =
        selection_where_set(refs.live, lacking_flag(refs, field, FLAG_ESCAPED, scratch), scratch);
    Selection escaped = selection_without(refs.live, plain, scratch);
    if (escaped.count == 0) {
        return *scaled;
    }
    Vector general = vector_expand(scaled, plain, scratch);
    StringView *numbers = general.data;
    size_t offset = refs.store->layout->fields[field].offset;
    FOR_EACH_LIVE_ROW(escaped, row, numbers[row] = **(const StringView **)(refs.rows[row] + offset));
    return general;
}

Vector rows_read(RowRefs refs, size_t field, Arena *scratch) {
    const RowField *stored = &refs.store->layout->fields[field];
    const FieldSummary *summary = &refs.store->summaries[field];
    bool is_integer = layout_is_integer(stored->layout);
    Layout layout = is_integer ? layout_for_bounds(summary->bounds) : stored->layout;
    Vector vector = vector_allocate(stored->type, layout, refs.live.extent, scratch);
    if (is_integer) {
        vector.bounds = summary->bounds;
    }
    move_values(refs, stored->offset, &vector, false);

    vector.validity = summary->has_nulls ? lacking_flag(refs, field, FLAG_NULL, scratch) : NULL;
    return summary->has_escapes ? with_escapes(&vector, refs, field, scratch) : vector;
}

Vector *rows_read_fields(RowRefs refs, size_t count, Arena *scratch) {
    Vector *vectors = NEW_RAW_ARRAY(scratch, Vector, count);
    for (size_t field = 0; field < count; field++) {
        vectors[field] = rows_read(refs, field, scratch);
    }
    return vectors;
}

Selection rows_equal_to(RowRefs refs, const Vector *vectors, size_t count, Arena *scratch) {
    for (size_t field = 0; field < count && refs.live.count > 0; field++) {
        Vector stored = rows_read(refs, field, scratch);
        if (stored.layout == LAYOUT_STRING && refs.store->count > BATCH_ROWS) {
            FOR_EACH_LIVE_ROW(refs.live, row, string_prefetch(vector_string(&stored, row)));
        }
        Vector equal = vector_compare(COMPARE_NOT_DISTINCT, &stored, &vectors[field], refs.live, scratch);
        refs.live = vector_rows_where(&equal, true, refs.live, scratch);
    }
    return refs.live;
}

typedef struct OfferedField {
    const RowRefs *refs;
    size_t field;
} OfferedField;

static bool load_field(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    const OfferedField *offered = context;
    *vector = rows_read(only(*offered->refs, live), offered->field, scratch);
    return true;
}

void rows_offer(const RowRefs *refs, size_t field, Batch *batch, size_t column) {
    OfferedField *offered = NEW(batch->scratch, OfferedField);
    *offered = (OfferedField){.refs = refs, .field = field};
    batch_set_lazy(batch, column, load_field, offered);
}
