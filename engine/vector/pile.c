#include "engine/vector/pile.h"

#include "engine/vector/keep.h"
#include "engine/vector/kernels.h"

Pile *pile_create(Arena *arena, size_t column_count, Budget *budget) {
    Pile *pile = NEW(arena, Pile);
    pile->shapes = NEW_ARRAY(arena, ColumnShape, column_count);
    pile->column_count = column_count;
    pile->layer_heap = (Heap){.budget = budget, .owner = arena_create_child(arena)};
    pile->string_heap = (Heap){.budget = budget, .owner = arena_create_child(arena)};
    return pile;
}

static void empty_heap(Heap *heap) {
    arena_reset(heap->owner);
    *heap = (Heap){.budget = heap->budget, .owner = heap->owner};
}

void pile_drop_layers(Pile *pile) {
    empty_heap(&pile->layer_heap);
    memset(&pile->layers, 0, sizeof pile->layers);
    pile->layer_bytes = 0;
}

void pile_clear(Pile *pile) {
    pile_drop_layers(pile);
    empty_heap(&pile->string_heap);
    memset(pile->shapes, 0, pile->column_count * sizeof *pile->shapes);
    pile->row_count = pile->string_bytes = 0;
}

void column_shape_widen(ColumnShape *shape, ColumnShape added) {
    Vector *values = &shape->values;
    if (!shape->has_values && (added.has_values || added.has_nulls)) {
        *values = added.values;
        values->data = NULL;
        values->validity = NULL;
    } else if (added.has_values && layout_is_integer(values->layout)) {
        bool is_alike = layout_is_integer(added.values.layout) &&
                        (values->type.id != TYPE_NUMERIC || values->type.scale == added.values.type.scale);
        values->bounds = bounds_union(values->bounds, added.values.bounds);
        values->layout = is_alike ? layout_for_bounds(values->bounds) : LAYOUT_STRING;
    }
    shape->has_values |= added.has_values;
    shape->has_nulls |= added.has_nulls;
}

static MUST_USE void *keep_bytes(Pile *pile, const void *bytes, size_t size, Error *error) {
    size_t padded = round_up(size, sizeof(Int128));
    void *kept = heap_take(&pile->layer_heap, padded, error);
    pile->layer_bytes += padded;
    return kept == NULL ? NULL : memcpy(kept, bytes, size);
}

/* Moves the values of a flat vector into the pile's memory. */
static MUST_USE bool keep_values(Pile *pile, Vector *vector, size_t row_count, Error *error) {
    TRY(vector->data = keep_bytes(pile, vector->data, row_count * layout_bytes(vector->layout), error));
    if (vector->layout == LAYOUT_STRING) {
        size_t size = vector_long_string_bytes(vector, row_count);
        char *place = heap_take(&pile->string_heap, size, error);
        TRY(place);
        vector_move_long_strings(vector, row_count, place);
        pile->string_bytes += size;
    }
    return true;
}

static MUST_USE bool keep_column(Pile *pile, ColumnShape *shape, Vector *vector, Selection live,
                                 Arena *scratch, Error *error) {
    Selection all = selection_all(live.count);
    Vector compact = vector_compact(vector, live, scratch);
    Vector narrow = vector_narrow(&compact, all, scratch);
    *vector = vector_flatten(&narrow, all, scratch);
    size_t valid_count = vector_valid_rows(vector, all, scratch).count;
    column_shape_widen(
        shape, (ColumnShape){*vector, .has_values = valid_count > 0, .has_nulls = valid_count < live.count});
    if (valid_count == live.count) {
        vector->validity = NULL;
    } else {
        TRY(vector->validity =
                keep_bytes(pile, vector->validity, bitmap_words(live.count) * sizeof(uint64_t), error));
    }
    return keep_values(pile, vector, live.count, error);
}

static void push_layer(Pile *pile, Layer layer) {
    layer.first_row = pile->row_count;
    ARRAY_PUSH(pile->layer_heap.owner, &pile->layers, layer);
    pile->row_count += layer.row_count;
}

bool pile_add(Pile *pile, const Vector *columns, Selection live, Arena *scratch, Error *error) {
    if (live.count == 0) {
        return true;
    }
    Vector *kept = keep_bytes(pile, columns, pile->column_count * sizeof *columns, error);
    TRY(kept);
    for (size_t index = 0; index < pile->column_count; index++) {
        TRY(keep_column(pile, &pile->shapes[index], &kept[index], live, scratch, error));
    }
    push_layer(pile, (Layer){.columns = kept, .row_count = live.count});
    pile->layer_bytes += sizeof(Layer);
    return true;
}

void pile_include(Pile *pile, const Pile *other) {
    for (size_t index = 0; index < pile->column_count; index++) {
        column_shape_widen(&pile->shapes[index], other->shapes[index]);
    }
    FOR_EACH (layer, other->layers) {
        push_layer(pile, layer);
    }
    pile->layer_bytes += other->layer_bytes;
    pile->string_bytes += other->string_bytes;
}

/* Done beforehand, since it takes memory that the threads which place layers cannot share. */
static MUST_USE bool make_general(Pile *pile, size_t column, Arena *scratch, Error *error) {
    FOR_EACH (layer, pile->layers) {
        Vector *vector = &layer.columns[column];
        if (vector_is_scaled(vector)) {
            arena_reset(scratch);
            *vector = vector_expand(vector, selection_all(layer.row_count), scratch);
            TRY(keep_values(pile, vector, layer.row_count, error));
        }
    }
    return true;
}

Vector *pile_allocate_columns(Pile *pile, size_t row_count, Arena *owner, Error *error) {
    Budget *budget = pile->layer_heap.budget;
    Vector *columns = NEW_RAW_ARRAY(owner, Vector, pile->column_count);
    for (size_t index = 0; index < pile->column_count; index++) {
        Vector *column = &columns[index];
        *column = pile->shapes[index].values;
        if (column->type.id == TYPE_NUMERIC && column->layout == LAYOUT_STRING) {
            TRY(make_general(pile, index, arena_create_child(owner), error));
        }
        TRY(column->data = budget_alloc(budget, owner, row_count * layout_bytes(column->layout), error));
        if (pile->shapes[index].has_nulls) {
            size_t size = bitmap_words(row_count) * sizeof(uint64_t);
            TRY(column->validity = budget_alloc(budget, owner, size, error));
            memset(column->validity, 0xFF, size);
        }
    }
    return columns;
}

static ALWAYS_INLINE void scatter_sized(const char *values, size_t count, const uint32_t *places,
                                        char *column, size_t size) {
    for (size_t row = 0; row < count; row++) {
        memcpy(column + places[row] * size, values + row * size, size);
    }
}

static void scatter_values(const Vector *values, size_t count, const uint32_t *places, char *column) {
    switch (layout_bytes(values->layout)) {
    case 1:
        scatter_sized(values->data, count, places, column, 1);
        return;
    case 2:
        scatter_sized(values->data, count, places, column, 2);
        return;
    case 4:
        scatter_sized(values->data, count, places, column, 4);
        return;
    case 8:
        scatter_sized(values->data, count, places, column, 8);
        return;
    default:
        scatter_sized(values->data, count, places, column, 16);
        return;
    }
}

void pile_place_layer(const Pile *pile, size_t number, const uint32_t *places, const Vector *columns,
                      Arena *scratch) {
    const Layer layer = pile->layers.items[number];
    const Selection all = selection_all(layer.row_count);
    for (size_t index = 0; index < pile->column_count; index++) {
        const Vector *column = &columns[index];
        Selection nulls = vector_null_rows(&layer.columns[index], all, scratch);
        FOR_EACH_LIVE_ROW(nulls, row, {
            size_t place = places == NULL ? layer.first_row + row : places[layer.first_row + row];
            __atomic_fetch_and(&column->validity[place / 64], ~((uint64_t)1 << place % 64), __ATOMIC_RELAXED);
        });
        if (nulls.count == all.count) {
            continue;
        }
        Vector values = vector_resize(&layer.columns[index], column->layout, all, scratch);
        size_t size = layout_bytes(column->layout);
        if (places == NULL) {
            memcpy((char *)column->data + layer.first_row * size, values.data, layer.row_count * size);
        } else {
            scatter_values(&values, layer.row_count, places + layer.first_row, column->data);
        }
    }
}
