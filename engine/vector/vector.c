/* Making and reading vectors. reshape.c changes their forms and layouts. */
#include "engine/vector/vector.h"

#include <stdatomic.h>

#include "engine/types/numeric.h"
#include "engine/vector/kernels.h"

uint64_t dictionary_new_identity(void) {
    static _Atomic uint64_t issued;
    return atomic_fetch_add(&issued, 1) + 1;
}

Bounds layout_bounds(Layout layout) {
    Int128 maximum = INT128_MAX >> (128 - 8 * layout_bytes(layout));
    return (Bounds){-maximum - 1, maximum};
}

Layout layout_for_bounds(Bounds bounds) {
    Int128 magnitude = GREATER(bounds.maximum, ~bounds.minimum);
    return (Layout)((magnitude > INT8_MAX) + (magnitude > INT16_MAX) + (magnitude > INT32_MAX) +
                    (magnitude > INT64_MAX));
}

Vector vector_allocate(Type type, Layout layout, size_t row_count, Arena *arena) {
    return (Vector){.type = type,
                    .form = FORM_FLAT,
                    .layout = layout,
                    .data = arena_alloc_raw(arena, row_count * layout_bytes(layout)),
                    .bounds = layout_bounds(layout)};
}

Vector vector_allocate_booleans(size_t row_count, Arena *arena) {
    Vector vector = vector_allocate(type_plain(TYPE_BOOLEAN), LAYOUT_INT8, row_count, arena);
    vector.bounds = (Bounds){0, 1};
    return vector;
}

Vector vector_constant(Type type, const Value *value, Arena *arena) {
    Vector vector = {.type = type, .form = FORM_CONSTANT, .layout = type_info(type.id)->layout};
    Value *slot = NEW(arena, Value);
    vector.data = slot;
    if (value->is_null) {
        vector.validity = NEW(arena, uint64_t);
    } else {
        *slot = *value;
    }
    if (type.id == TYPE_NUMERIC) {
        int scale = value->is_null ? GREATER(type.scale, 0) : numeric_scale(&value->string);
        Int128 scaled = 0;
        if (scale == UNKNOWN_SCALE ||
            (!value->is_null && numeric_to_scaled(&value->string, scale, &scaled) != SCALED_EXACT)) {
            return vector;
        }
        slot->integer = scaled;
        vector.type.scale = scale;
        vector.layout = LAYOUT_INT128;
    }
    if (layout_is_integer(vector.layout)) {
        /* The low bytes come first, so the slot serves for every width. */
        vector.bounds = (Bounds){slot->integer, slot->integer};
        vector.layout = layout_for_bounds(vector.bounds);
    }
    return vector;
}

Vector vector_null(Type type, Arena *arena) {
    return vector_constant(type, &(Value){.is_null = true}, arena);
}

Vector vector_dictionary(const Dictionary *dictionary, uint32_t *codes, uint64_t *validity) {
    Vector vector = dictionary->values;
    vector.form = FORM_DICTIONARY;
    vector.data = codes;
    vector.validity = validity;
    vector.dictionary = dictionary;
    return vector;
}

void vector_set_null(Vector *vector, size_t row, Arena *arena) {
    if (vector->validity == NULL) {
        vector->validity = NEW_RAW_ARRAY(arena, uint64_t, BATCH_WORDS);
        memset(vector->validity, 0xFF, BATCH_WORDS * sizeof(uint64_t));
    }
    bitmap_clear(vector->validity, row);
}

void vector_set(Vector *vector, size_t row, const Value *value, Arena *arena) {
    if (value->is_null) {
        vector_set_null(vector, row, arena);
        return;
    }
    size_t size = layout_bytes(vector->layout);
    value_move((char *)vector->data + row * size, value, size);
}

void vector_keep_valid(Vector *vector, Selection valid, Selection live, Arena *arena) {
    assert(vector->form != FORM_CONSTANT);
    if (valid.count == live.count) {
        return;
    }
    uint64_t *validity = NEW_ARRAY(arena, uint64_t, BATCH_WORDS);
    selection_mark(vector_valid_rows(vector, valid, arena), validity);
    vector->validity = validity;
}

Selection vector_valid_rows(const Vector *vector, Selection live, Arena *arena) {
    if (vector->form == FORM_CONSTANT) {
        return vector_is_null(vector, 0) ? selection_none(live) : live;
    }
    return selection_where_set(live, vector->validity, arena);
}

Selection vector_valid_slots(const Vector *vector, Selection live, Arena *arena) {
    return vector_valid_rows(vector, vector->form == FORM_CONSTANT ? selection_all(1) : live, arena);
}

Selection vector_rows_where(const Vector *vector, bool wanted, Selection live, Arena *arena) {
    Selection valid = vector_valid_rows(vector, live, arena);
    if (valid.count == 0) {
        return valid;
    }
    Vector bytes = vector_resize(vector, LAYOUT_INT8, valid, arena);
    if (bytes.form == FORM_CONSTANT) {
        return vector_integer(&bytes, 0) == wanted ? valid : selection_none(live);
    }
    return selection_where_byte(valid, bytes.data, wanted, arena);
}

Selection vector_rows_within(const Vector *vector, Bounds range, Selection live, Arena *arena) {
    if (live.count == 0 || bounds_contain(range, vector->bounds)) {
        return live;
    }
    range = bounds_intersection(range, vector->bounds);
    if (range.minimum > range.maximum) {
        return selection_none(live);
    }
    Vector flat = vector_flatten(vector, live, arena);
    uint8_t *inside = arena_alloc_raw(arena, live.extent);
    integer_kernels(flat.layout)->test_range(flat.data, range, true, selection_or_all(live), inside);
    return selection_where_byte(live, inside, true, arena);
}

Bounds vector_measure(const Vector *vector, Selection live, Arena *arena) {
    Selection slots = vector_valid_slots(vector, live, arena);
    return slots.count == 0 ? (Bounds){0, 0} : integer_kernels(vector->layout)->measure(vector->data, slots);
}

/* As it is stored, so a scaled numeric comes back as an integer. */
static Value read_stored(const Vector *vector, size_t row) {
    if (vector->form == FORM_DICTIONARY) {
        return read_stored(&vector->dictionary->values, ((const uint32_t *)vector->data)[row]);
    }
    if (layout_is_integer(vector->layout)) {
        return value_integer(vector_integer(vector, row));
    }
    Value value = {0};
    size_t size = layout_bytes(vector->layout);
    value_move(&value, (const char *)vector->data + vector_slot(vector, row) * size, size);
    return value;
}

Value vector_get(const Vector *vector, size_t row, Arena *arena) {
    if (vector_is_null(vector, row)) {
        return value_null();
    }
    Value value = read_stored(vector, row);
    return vector_is_scaled(vector)
               ? value_string(numeric_from_scaled(value.integer, vector->type.scale, arena))
               : value;
}

void vector_write_text(const Vector *vector, size_t row, const Environment *environment, Buffer *output) {
    Value value = read_stored(vector, row);
    if (vector_is_scaled(vector)) {
        numeric_write_scaled_text(value.integer, vector->type.scale, output);
    } else {
        type_info(vector->type.id)->write_text(&value, environment, output);
    }
}

void vector_write_binary(const Vector *vector, size_t row, const Environment *environment, Buffer *output) {
    Value value = read_stored(vector, row);
    if (vector_is_scaled(vector)) {
        numeric_write_scaled_binary(value.integer, vector->type.scale, output);
    } else {
        type_info(vector->type.id)->write_binary(&value, environment, output);
    }
}
