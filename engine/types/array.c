#include "engine/types/array.h"

#include "engine/types/digits.h"

enum {
    DIMENSION_BYTES = 2 * sizeof(int32_t)
};

bool array_shape_equal(const ArrayShape *left, const ArrayShape *right) {
    size_t bytes = (size_t)left->dimension_count * sizeof(int32_t);
    return left->dimension_count == right->dimension_count &&
           memcmp(left->lengths, right->lengths, bytes) == 0 &&
           memcmp(left->lower_bounds, right->lower_bounds, bytes) == 0;
}

bool array_check_dimension_count(int64_t count, Error *error) {
    if (count > ARRAY_MAXIMUM_DIMENSIONS) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
             "number of array dimensions (%lld) exceeds the maximum allowed (%d)", (long long)count,
             ARRAY_MAXIMUM_DIMENSIONS);
    }
    return true;
}

bool array_shape_check(const ArrayShape *shape, Error *error) {
    int32_t count = 1;
    bool is_too_large = false;
    for (int dimension = 0; dimension < shape->dimension_count; dimension++) {
        is_too_large |= shape->lengths[dimension] < 0;
        is_too_large |= __builtin_mul_overflow(count, shape->lengths[dimension], &count);
    }
    if (is_too_large || count > ARRAY_MAXIMUM_ELEMENTS) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "array size exceeds the maximum allowed (%d)",
             ARRAY_MAXIMUM_ELEMENTS);
    }
    for (int dimension = 0; dimension < shape->dimension_count; dimension++) {
        if ((int64_t)shape->lower_bounds[dimension] + shape->lengths[dimension] > INT32_MAX) {
            FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "array lower bound is too large: %d",
                 shape->lower_bounds[dimension]);
        }
    }
    return true;
}

void array_shape_write(const ArrayShape *shape, Buffer *output) {
    for (int dimension = 0; dimension < shape->dimension_count; dimension++) {
        int32_t lower = shape->lower_bounds[dimension];
        buffer_append_byte(output, '[');
        digits_append_signed(lower, output);
        buffer_append_byte(output, ':');
        digits_append_signed(lower + shape->lengths[dimension] - 1, output);
        buffer_append_byte(output, ']');
    }
}

static size_t null_bitmap_bytes(size_t count) {
    return (count + 7) / 8;
}

static bool any_is_null(const Value *elements, size_t count) {
    bool has_nulls = false;
    for (size_t index = 0; index < count; index++) {
        has_nulls |= elements[index].is_null;
    }
    return has_nulls;
}

size_t array_measure(TypeId element, const ArrayShape *shape, const Value *elements) {
    size_t count = array_shape_count(shape);
    if (count == 0) {
        return ARRAY_HEADER_BYTES;
    }
    size_t size = ARRAY_HEADER_BYTES + (size_t)shape->dimension_count * DIMENSION_BYTES;
    size += any_is_null(elements, count) ? null_bitmap_bytes(count) : 0;
    Layout layout = type_info(element)->layout;
    if (layout != LAYOUT_STRING) {
        return size + count * layout_bytes(layout);
    }
    for (size_t index = 0; index < count; index++) {
        size += elements[index].is_null ? 0 : elements[index].string.length;
    }
    return size + count * sizeof(uint32_t);
}

/* Each of these returns the place after what it wrote. */

static char *store_nulls(char *place, const Value *elements, size_t count) {
    uint8_t *bits = memset(place, 0, null_bitmap_bytes(count));
    for (size_t index = 0; index < count; index++) {
        bits[index / 8] |= (uint8_t)(elements[index].is_null << (index % 8));
    }
    return place + null_bitmap_bytes(count);
}

static char *store_fixed(char *place, Layout layout, const Value *elements, size_t count) {
    static const Value zero;
    for (size_t index = 0; index < count; index++) {
        packed_store(layout, elements[index].is_null ? &zero : &elements[index], place);
        place += layout_bytes(layout);
    }
    return place;
}

static char *store_strings(char *place, const Value *elements, size_t count) {
    char *bytes = place + count * sizeof(uint32_t);
    uint32_t end = 0;
    for (size_t index = 0; index < count; index++) {
        if (!elements[index].is_null) {
            const StringView *string = &elements[index].string;
            memcpy(bytes + end, string_data(string), string->length);
            end += string->length;
        }
        place = mempcpy(place, &end, sizeof end);
    }
    return bytes + end;
}

StringView array_store(char *place, TypeId element, const ArrayShape *shape, const Value *elements) {
    size_t count = array_shape_count(shape);
    int dimension_count = count == 0 ? 0 : shape->dimension_count;
    bool has_nulls = any_is_null(elements, count);
    const uint8_t header[ARRAY_HEADER_BYTES] = {(uint8_t)element, (uint8_t)dimension_count, has_nulls};
    char *next = mempcpy(place, header, sizeof header);
    for (int dimension = 0; dimension < dimension_count; dimension++) {
        next = mempcpy(next, &shape->lengths[dimension], sizeof(int32_t));
        next = mempcpy(next, &shape->lower_bounds[dimension], sizeof(int32_t));
    }
    next = has_nulls ? store_nulls(next, elements, count) : next;
    Layout layout = type_info(element)->layout;
    next = layout == LAYOUT_STRING ? store_strings(next, elements, count)
                                   : store_fixed(next, layout, elements, count);
    return string_view(place, (size_t)(next - place));
}

Value array_make(TypeId element, const ArrayShape *shape, const Value *elements, Arena *arena) {
    char *place = arena_alloc_raw(arena, array_measure(element, shape, elements));
    return value_string(array_store(place, element, shape, elements));
}

ArrayView array_view(const StringView *array) {
    const uint8_t *header = (const uint8_t *)string_data(array);
    ArrayView view = {
        .element = header[0], .layout = type_info(header[0])->layout, .shape.dimension_count = header[1]};
    const uint8_t *next = header + ARRAY_HEADER_BYTES;
    for (int dimension = 0; dimension < view.shape.dimension_count; dimension++) {
        view.shape.lengths[dimension] = (int32_t)load_little32(next);
        view.shape.lower_bounds[dimension] = (int32_t)load_little32(next + sizeof(int32_t));
        next += DIMENSION_BYTES;
    }
    view.count = array_shape_count(&view.shape);
    if (header[2]) {
        view.nulls = next;
        next += null_bitmap_bytes(view.count);
    }
    view.slots = (const char *)next;
    return view;
}

Value *array_unpack(const ArrayView *array, Value *elements) {
    for (size_t index = 0; index < array->count; index++) {
        elements[index] = array_element(array, index);
    }
    return elements + array->count;
}
