/* The functions of vector.h that give the same values another form, layout or arrangement. */
#include "engine/types/numeric.h"
#include "engine/vector/kernels.h"

/* The vector's description over fresh storage for `slot_count` values. */
static Vector with_new_data(const Vector *vector, Layout layout, size_t slot_count, Arena *arena) {
    Vector result = *vector;
    result.layout = layout;
    result.data = arena_alloc_raw(arena, slot_count * layout_bytes(layout));
    return result;
}

Vector vector_decode(const Vector *vector, Selection live, Arena *arena) {
    if (vector->form != FORM_DICTIONARY) {
        return *vector;
    }
    Vector result = with_new_data(vector, vector->layout, live.extent, arena);
    result.form = FORM_FLAT;
    result.dictionary = NULL;
    integer_kernels(vector->layout)
        ->gather(vector->dictionary->values.data, vector->data, vector_valid_rows(vector, live, arena),
                 result.data);
    return result;
}

Vector vector_flatten(const Vector *vector, Selection live, Arena *arena) {
    if (vector->form != FORM_CONSTANT) {
        return vector_decode(vector, live, arena);
    }
    Vector result = with_new_data(vector, vector->layout, live.extent, arena);
    result.form = FORM_FLAT;
    result.validity =
        vector_is_null(vector, 0) ? NEW_ARRAY(arena, uint64_t, bitmap_words(live.extent)) : NULL;
    integer_kernels(vector->layout)->fill(vector->data, selection_or_all(live), result.data);
    return result;
}

Vector vector_resize(const Vector *vector, Layout layout, Selection live, Arena *arena) {
    Vector decoded = vector_decode(vector, live, arena);
    if (decoded.layout == layout) {
        return decoded;
    }
    Selection slots = decoded.form == FORM_CONSTANT ? selection_all(1) : selection_or_all(live);
    Vector result = with_new_data(&decoded, layout, slots.extent, arena);
    integer_kernels(decoded.layout)->resize[layout](decoded.data, slots, result.data);
    if (layout < decoded.layout && !bounds_contain(layout_bounds(layout), result.bounds)) {
        result.bounds = layout_bounds(layout);
    }
    return result;
}

Vector vector_expand(const Vector *vector, Selection live, Arena *arena) {
    if (!vector_is_scaled(vector)) {
        return vector_resize(vector, type_info(vector->type.id)->layout, live, arena);
    }
    Vector scaled = vector_decode(vector, live, arena);
    Selection slots = vector_valid_slots(&scaled, live, arena);
    Vector result = with_new_data(&scaled, LAYOUT_STRING, slots.extent, arena);
    StringView *numbers = result.data;
    FOR_EACH_LIVE_ROW(slots, slot,
                      numbers[slot] =
                          numeric_from_scaled(vector_integer(&scaled, slot), scaled.type.scale, arena));
    return result;
}

static Vector narrow_integers(Vector vector, Selection live, Arena *arena) {
    vector.bounds = vector_measure(&vector, live, arena);
    return vector_resize(&vector, layout_for_bounds(vector.bounds), live, arena);
}

/* The display scale that all the numbers share, or UNKNOWN_SCALE. */
static int common_scale(const Vector *general, Selection slots) {
    if (slots.count == 0) {
        return GREATER(general->type.scale, 0);
    }
    const StringView *numbers = general->data;
    int scale = numeric_scale(&numbers[selection_row(slots, 0)]);
    FOR_EACH_LIVE_ROW(slots, slot, {
        if (numeric_scale(&numbers[slot]) != scale) {
            return UNKNOWN_SCALE;
        }
    });
    return scale;
}

Vector vector_narrow(const Vector *vector, Selection live, Arena *arena) {
    Vector decoded = vector_decode(vector, live, arena);
    if (layout_is_integer(decoded.layout)) {
        return narrow_integers(decoded, live, arena);
    }
    if (decoded.type.id != TYPE_NUMERIC) {
        return decoded;
    }
    Selection slots = vector_valid_slots(&decoded, live, arena);
    int scale = common_scale(&decoded, slots);
    if (scale == UNKNOWN_SCALE) {
        return decoded;
    }
    Vector scaled = with_new_data(&decoded, LAYOUT_INT128, slots.extent, arena);
    scaled.type.scale = scale;
    FOR_EACH_LIVE_ROW(slots, slot, {
        if (numeric_to_scaled(vector_string(&decoded, slot), scale, (Int128 *)scaled.data + slot) !=
            SCALED_EXACT) {
            return decoded;
        }
    });
    return narrow_integers(scaled, live, arena);
}

Selection vector_to_scaled(const Vector *vector, int scale, Selection live, Arena *arena, Vector *result) {
    Selection valid = vector_valid_rows(vector, live, arena);
    if (vector_is_scaled(vector) && vector->type.scale <= scale &&
        vector_rescale(vector, scale, valid, arena, result)) {
        return valid;
    }
    Vector general = vector_expand(vector, valid, arena);
    Vector scaled = vector_allocate(vector->type, LAYOUT_INT128, live.extent, arena);
    scaled.type.scale = scale;
    uint16_t *rows = selection_allocate(arena, valid.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(valid, row, {
        rows[count] = (uint16_t)row;
        count += numeric_to_scaled(vector_string(&general, row), scale, (Int128 *)scaled.data + row) ==
                 SCALED_EXACT;
    });
    Selection fitting = selection_of(live, rows, count);
    *result = narrow_integers(scaled, fitting, arena);
    vector_keep_valid(result, fitting, live, arena);
    return fitting;
}

/* What `data` holds: a dictionary vector's rows are its codes. */
static Layout stored_layout(const Vector *vector) {
    return vector->form == FORM_DICTIONARY ? LAYOUT_INT32 : vector->layout;
}

Vector vector_compact(const Vector *vector, Selection live, Arena *arena) {
    if (vector->form == FORM_CONSTANT || live.rows == NULL) {
        return *vector;
    }
    Vector result = *vector;
    result.data = arena_alloc_raw(arena, live.count * layout_bytes(stored_layout(vector)));
    integer_kernels(stored_layout(vector))->compact(vector->data, live, result.data);
    if (vector->validity != NULL) {
        result.validity = NEW_ARRAY(arena, uint64_t, BATCH_WORDS);
        for (size_t at = 0; at < live.count; at++) {
            result.validity[at / 64] |= (uint64_t)bitmap_get(vector->validity, live.rows[at]) << (at % 64);
        }
    }
    return result;
}

uint64_t *validity_take(const uint64_t *validity, const uint32_t *indexes, Selection live, Arena *arena) {
    if (validity == NULL) {
        return NULL;
    }
    uint8_t *is_valid = arena_alloc_raw(arena, live.extent);
    uint8_t are_all_valid = true;
    FOR_EACH_LIVE_ROW(live, row, are_all_valid &= is_valid[row] = bitmap_get(validity, indexes[row]));
    return are_all_valid ? NULL : bitmap_from_bytes(is_valid, live.extent, arena);
}

Vector vector_take(const Vector *vector, const uint32_t *indexes, Selection live, Arena *arena) {
    if (vector->form == FORM_CONSTANT) {
        return *vector;
    }
    Vector result = *vector;
    result.data = arena_alloc_raw(arena, live.extent * layout_bytes(stored_layout(vector)));
    integer_kernels(stored_layout(vector))->gather(vector->data, indexes, live, result.data);
    result.validity = validity_take(vector->validity, indexes, live, arena);
    return result;
}

/* An empty vector that can hold the values of all the parts: narrow if they are all integers of one scale. */
static Vector allocate_merged(Type type, const Vector *parts, const Selection *valid, size_t count,
                              size_t extent, Arena *arena) {
    const Vector *first = NULL;
    Bounds bounds = {0, 0};
    for (size_t index = 0; index < count; index++) {
        const Vector *part = &parts[index];
        if (valid[index].count == 0) {
            continue;
        }
        if (!layout_is_integer(part->layout) || (first != NULL && part->type.scale != first->type.scale)) {
            return vector_allocate(type, type_info(type.id)->layout, extent, arena);
        }
        bounds = first == NULL ? part->bounds : bounds_union(bounds, part->bounds);
        first = part;
    }
    if (first == NULL) {
        return vector_allocate(type, type_info(type.id)->layout, extent, arena);
    }
    type.scale = first->type.scale;
    Vector result = vector_allocate(type, layout_for_bounds(bounds), extent, arena);
    result.bounds = bounds;
    return result;
}

Vector vector_merge(Type type, const Vector *parts, const Selection *rows, size_t count, Selection live,
                    Arena *arena) {
    Selection *valid = NEW_RAW_ARRAY(arena, Selection, count);
    size_t valid_count = 0;
    for (size_t index = 0; index < count; index++) {
        valid[index] = vector_valid_rows(&parts[index], rows[index], arena);
        valid_count += valid[index].count;
    }
    Vector result = allocate_merged(type, parts, valid, count, live.extent, arena);
    if (valid_count < live.count) {
        result.validity = NEW_ARRAY(arena, uint64_t, BATCH_WORDS);
    }
    const IntegerKernels *kernels = integer_kernels(result.layout);
    for (size_t index = 0; index < count; index++) {
        if (valid[index].count == 0) {
            continue;
        }
        Vector part = layout_is_integer(result.layout)
                          ? vector_resize(&parts[index], result.layout, valid[index], arena)
                          : vector_expand(&parts[index], valid[index], arena);
        (part.form == FORM_CONSTANT ? kernels->fill : kernels->copy)(part.data, valid[index], result.data);
        if (result.validity != NULL) {
            selection_mark(valid[index], result.validity);
        }
    }
    return result;
}
