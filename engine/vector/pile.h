/* pile.h: rows that are collected in order to become long columns. Each batch is kept as a layer of
 * compact, narrow vectors. Once all are there, it is known how wide each column has to be, and the layers
 * are copied to their places in one long flat vector per column, on as many threads as there are. */
#pragma once

#include "base/array.h"
#include "base/budget.h"
#include "engine/vector/vector.h"

typedef struct Layer {
    Vector *columns; /* flat */
    size_t first_row;
    size_t row_count;
} Layer;

/* What all the layers of one column have in common. */
typedef struct ColumnShape {
    Vector values; /* a type, layout and exact bounds that suit them all, and no data */
    bool has_values;
    bool has_nulls;
} ColumnShape;

/* Numerics that differ in form or scale all take the general form. A zeroed shape is that of no rows. */
void column_shape_widen(ColumnShape *shape, ColumnShape added);

typedef struct Pile {
    ColumnShape *shapes;
    size_t column_count;
    ARRAY(Layer) layers;
    size_t row_count;
    size_t layer_bytes;
    size_t string_bytes;
    Heap layer_heap;
    Heap string_heap;
} Pile;

Pile *pile_create(Arena *arena, size_t column_count, Budget *budget);
/* Adds the live rows, in order. One thread at a time. */
MUST_USE bool pile_add(Pile *pile, const Vector *columns, Selection live, Arena *scratch, Error *error);
/* Adds the layers of another pile, which keeps their memory. */
void pile_include(Pile *pile, const Pile *other);
/* Gives back the memory of the layers. Their long strings stay, for the columns that were made of them. */
void pile_drop_layers(Pile *pile);
void pile_clear(Pile *pile);

static inline size_t pile_bytes(const Pile *pile) {
    return pile->layer_bytes + pile->string_bytes;
}

/* A vector per column, in `owner`, with room for `row_count` values that are yet to be placed. */
MUST_USE Vector *pile_allocate_columns(Pile *pile, size_t row_count, Arena *owner, Error *error);
/* Copies a layer into them. `places` has a row of the columns for each row of the pile; if it is NULL, the
 * rows keep their numbers. Threads may place different layers at once. */
void pile_place_layer(const Pile *pile, size_t number, const uint32_t *places, const Vector *columns,
                      Arena *scratch);

/* A long flat vector from row `first` on, which is a multiple of 64. */
static inline Vector vector_from_row(const Vector *column, size_t first) {
    Vector rest = *column;
    rest.data = (char *)column->data + first * layout_bytes(column->layout);
    rest.validity = column->validity == NULL ? NULL : column->validity + first / 64;
    return rest;
}
