/* vector.h: up to BATCH_ROWS values of one column. A Vector is a small description, passed by
 * value, of memory that someone else owns and that nobody changes once it is handed on.
 *
 * Only rows that are live and not null mean anything. The others hold leftovers: harmless to add,
 * compare or copy, but never to be followed as a string or a dictionary code.
 *
 * The width of integers is apart from their SQL type: a bigint travels in 16 bits when its values
 * fit. A numeric is in an integer layout (the scaled form, with its scale in `type.scale`) or in
 * the string layout (the general form), and one column may change between them from batch to batch.
 * Every function here returns a new description and allocates what it needs in `arena`. */
#pragma once

#include "engine/types/type.h"
#include "engine/vector/selection.h"

typedef enum Form {
    FORM_FLAT,       /* `data` holds a value per row */
    FORM_CONSTANT,   /* `data` and `validity` hold one value, that of every row */
    FORM_DICTIONARY, /* `data` holds a uint32_t code per row */
} Form;

/* Inclusive. They may be loose, but only values that were really seen may tighten them. */
typedef struct Bounds {
    Int128 minimum;
    Int128 maximum;
} Bounds;

typedef struct Dictionary Dictionary;

typedef struct Vector {
    Type type;
    Form form;
    Layout layout; /* of the values, also when they are in a dictionary */
    void *data;
    uint64_t *validity; /* a set bit per row that is not null; NULL when none is null */
    const Dictionary *dictionary;
    Bounds bounds; /* integer layouts only; never wider than the layout */
} Vector;

/* Values that many rows share. Work done per entry is remembered by
 * identity, so an entry that a live code has used never changes under one identity; but more may follow. Like
 * any vector's memory, it need only stay readable for as long as the batch that uses it. In one of more than
 * BATCH_ROWS entries, other threads may be writing those that no live code uses. */
struct Dictionary {
    uint64_t identity;
    size_t size;
    bool is_distinct; /* no two entries have the same bytes */
    Vector values;    /* flat, and of any length; an entry may be null only if no live code uses it */
};

/* A number that this process has not given out before. Thread-safe. */
uint64_t dictionary_new_identity(void);

Bounds layout_bounds(Layout layout);
/* The narrowest integer layout that holds the bounds. */
Layout layout_for_bounds(Bounds bounds);

static inline Bounds bounds_union(Bounds left, Bounds right) {
    return (Bounds){LESSER(left.minimum, right.minimum), GREATER(left.maximum, right.maximum)};
}

/* Empty if its minimum is above its maximum. */
static inline Bounds bounds_intersection(Bounds left, Bounds right) {
    return (Bounds){GREATER(left.minimum, right.minimum), LESSER(left.maximum, right.maximum)};
}

static inline bool bounds_contain(Bounds outer, Bounds inner) {
    return outer.minimum <= inner.minimum && inner.maximum <= outer.maximum;
}

/* Making vectors. */

/* Flat, with no nulls, values yet to be written, and the widest bounds of its layout. */
Vector vector_allocate(Type type, Layout layout, size_t row_count, Arena *arena);
Vector vector_allocate_booleans(size_t row_count, Arena *arena);
/* Shares the value's string, if it has one. Integers and numerics take their narrowest layout. */
Vector vector_constant(Type type, const Value *value, Arena *arena);
Vector vector_null(Type type, Arena *arena);
Vector vector_dictionary(const Dictionary *dictionary, uint32_t *codes, uint64_t *validity);
/* For a vector under construction, of at most BATCH_ROWS rows. To take Values it must be in its
 * type's full layout. A string's bytes are shared, not copied. */
void vector_set_null(Vector *vector, size_t row, Arena *arena);
void vector_set(Vector *vector, size_t row, const Value *value, Arena *arena);

/* Makes every live row of a flat or dictionary vector null, except the `valid` ones. */
void vector_keep_valid(Vector *vector, Selection valid, Selection live, Arena *arena);
/* One flat vector from parts of the same type, each giving its own rows; the rest are null. */
Vector vector_merge(Type type, const Vector *parts, const Selection *rows, size_t count, Selection live,
                    Arena *arena);

/* Changing their shape. Each returns its argument when there is nothing to do. */

/* Flat or constant: a dictionary's values are looked up. */
Vector vector_decode(const Vector *vector, Selection live, Arena *arena);
/* Flat, whatever the form. */
Vector vector_flatten(const Vector *vector, Selection live, Arena *arena);
/* Decoded, in an integer layout that holds its bounds, wider or narrower than it has now. */
Vector vector_resize(const Vector *vector, Layout layout, Selection live, Arena *arena);
/* Decoded, in its type's full layout: for a numeric, the general form. */
Vector vector_expand(const Vector *vector, Selection live, Arena *arena);
/* Decoded, with exact bounds and in the narrowest layout. General numerics take the scaled form if
 * they all fit it at one scale. Sources do this to what they read. */
Vector vector_narrow(const Vector *vector, Selection live, Arena *arena);
/* A numeric in the scaled form at `scale`, for the rows that it returns: those of the live ones that
 * are not null and that this form holds exactly. */
Selection vector_to_scaled(const Vector *vector, int scale, Selection live, Arena *arena, Vector *result);
/* The exact bounds of the live values of a flat or constant integer vector; {0, 0} if there are none. */
Bounds vector_measure(const Vector *vector, Selection live, Arena *arena);
/* The live rows only, as rows 0 to live.count - 1, in the same form. */
Vector vector_compact(const Vector *vector, Selection live, Arena *arena);
/* Row `indexes[row]` of the vector for each live row, in the same form. */
Vector vector_take(const Vector *vector, const uint32_t *indexes, Selection live, Arena *arena);
/* The same for a bitmap of validity, of any length. */
uint64_t *validity_take(const uint64_t *validity, const uint32_t *indexes, Selection live, Arena *arena);

/* Reading them. */

static inline bool vector_is_scaled(const Vector *vector) {
    return vector->type.id == TYPE_NUMERIC && layout_is_integer(vector->layout);
}

/* Gives it a type with the same values, such as varchar for text. A scaled numeric keeps its scale. */
static inline void vector_set_type(Vector *vector, Type type) {
    if (type.id == TYPE_NUMERIC && layout_is_integer(vector->layout)) {
        type.scale = vector->type.id == TYPE_NUMERIC ? vector->type.scale : 0;
    }
    vector->type = type;
}

/* Where a flat or constant vector keeps a row. */
static inline size_t vector_slot(const Vector *vector, size_t row) {
    return vector->form == FORM_CONSTANT ? 0 : row;
}

static inline bool vector_is_null(const Vector *vector, size_t row) {
    return vector->validity != NULL && !bitmap_get(vector->validity, vector_slot(vector, row));
}

/* The live rows that are not null. */
Selection vector_valid_rows(const Vector *vector, Selection live, Arena *arena);

static inline Selection vector_null_rows(const Vector *vector, Selection live, Arena *arena) {
    return selection_without(live, vector_valid_rows(vector, live, arena), arena);
}

/* Where their values are kept: the same rows, or a constant's one slot. */
Selection vector_valid_slots(const Vector *vector, Selection live, Arena *arena);
/* The live rows in which a boolean is `wanted`, which null never is. */
Selection vector_rows_where(const Vector *vector, bool wanted, Selection live, Arena *arena);

/* The live rows, none of them null, in which an integer lies within `range`. */
Selection vector_rows_within(const Vector *vector, Bounds range, Selection live, Arena *arena);

/* Copies a value of `size` bytes. With a size that is not constant, memcpy would be a call. */
static inline void value_move(void *to, const void *from, size_t size) {
    if (size == 16) {
        memcpy(to, from, 16);
    } else if (size == 8) {
        memcpy(to, from, 8);
    } else if (size == 4) {
        memcpy(to, from, 4);
    } else {
        memcpy(to, from, size);
    }
}

/* Of a flat or constant vector in any integer layout. */
static inline Int128 vector_integer(const Vector *vector, size_t row) {
    size_t slot = vector_slot(vector, row);
    switch (vector->layout) {
    case LAYOUT_INT8:
        return ((const int8_t *)vector->data)[slot];
    case LAYOUT_INT16:
        return ((const int16_t *)vector->data)[slot];
    case LAYOUT_INT32:
        return ((const int32_t *)vector->data)[slot];
    case LAYOUT_INT64:
        return ((const int64_t *)vector->data)[slot];
    default:
        return ((const Int128 *)vector->data)[slot];
    }
}

/* Of a flat or constant vector in the string layout. */
static inline const StringView *vector_string(const Vector *vector, size_t row) {
    return (const StringView *)vector->data + vector_slot(vector, row);
}

/* One row of any vector. Convenient, and too slow for a hot loop. */
Value vector_get(const Vector *vector, size_t row, Arena *arena);
/* Append the text or binary form of one row, which is not null, of any vector. */
void vector_write_text(const Vector *vector, size_t row, const Environment *environment, Buffer *output);
void vector_write_binary(const Vector *vector, size_t row, const Environment *environment, Buffer *output);
