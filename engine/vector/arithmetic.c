#include "engine/vector/arithmetic.h"

#include "engine/types/numeric.h"
#include "engine/vector/kernels.h"

static bool compute_checked(Arithmetic operation, Int128 left, Int128 right, Int128 *result) {
    switch (operation) {
    case ARITHMETIC_ADD:
        return !__builtin_add_overflow(left, right, result);
    case ARITHMETIC_SUBTRACT:
        return !__builtin_sub_overflow(left, right, result);
    default:
        return !__builtin_mul_overflow(left, right, result);
    }
}

/* Each of the operations has its extremes at the corners. False if one of those overflows. */
static bool compute_bounds(Arithmetic operation, Bounds left, Bounds right, Bounds *result) {
    *result = (Bounds){INT128_MAX, INT128_MIN};
    for (unsigned corner = 0; corner < 4; corner++) {
        Int128 value = 0;
        TRY(compute_checked(operation, corner & 1 ? left.maximum : left.minimum,
                            corner & 2 ? right.maximum : right.minimum, &value));
        *result = bounds_union(*result, (Bounds){value, value});
    }
    return true;
}

static bool compute_row_by_row(Arithmetic operation, const Vector *left, const Vector *right, Selection live,
                               Arena *arena, Vector *result) {
    Vector wide = vector_allocate(left->type, LAYOUT_INT128, live.extent, arena);
    FOR_EACH_LIVE_ROW(live, row,
                      TRY(compute_checked(operation, vector_integer(left, row), vector_integer(right, row),
                                          (Int128 *)wide.data + row)));
    *result = vector_narrow(&wide, live, arena);
    return true;
}

bool vector_arithmetic(Arithmetic operation, const Vector *left, const Vector *right, Selection live,
                       Arena *arena, Vector *result) {
    Bounds bounds;
    if (!compute_bounds(operation, left->bounds, right->bounds, &bounds)) {
        return compute_row_by_row(operation, left, right, live, arena, result);
    }
    /* Wrapping arithmetic is right whenever the result fits, even if an operand is cut to that width. */
    Layout layout = layout_for_bounds(bounds);
    Vector first = vector_resize(left, layout, live, arena);
    Vector second = vector_resize(right, layout, live, arena);
    bool is_constant = first.form == FORM_CONSTANT && second.form == FORM_CONSTANT;
    Selection slots = is_constant ? selection_all(1) : selection_or_all(live);
    Operands operands = first.form == FORM_CONSTANT    ? OPERANDS_LEFT_CONSTANT
                        : second.form == FORM_CONSTANT ? OPERANDS_RIGHT_CONSTANT
                                                       : OPERANDS_FLAT;
    *result = vector_allocate(left->type, layout, slots.extent, arena);
    result->form = is_constant ? FORM_CONSTANT : FORM_FLAT;
    result->bounds = bounds;
    integer_kernels(layout)->arithmetic(operation, operands, first.data, second.data, slots, result->data);
    return true;
}

bool vector_fits_scaled_form(Vector *vector, Selection live, Arena *arena) {
    if (vector->layout < LAYOUT_INT128) {
        return true;
    }
    Int128 largest = power_of_ten(SCALED_MAXIMUM_DIGITS) - 1;
    Bounds allowed = {-largest, largest};
    if (!bounds_contain(allowed, vector->bounds)) {
        vector->bounds = vector_measure(vector, live, arena);
    }
    return bounds_contain(allowed, vector->bounds);
}

bool vector_rescale(const Vector *vector, int scale, Selection live, Arena *arena, Vector *result) {
    Vector decoded = vector_decode(vector, live, arena);
    int added_digits = scale - (decoded.type.id == TYPE_NUMERIC ? decoded.type.scale : 0);
    assert(added_digits >= 0);
    Vector scaled = decoded;
    if (added_digits > 0) {
        TRY(added_digits <= SCALED_MAXIMUM_DIGITS);
        Value power = value_integer(power_of_ten(added_digits));
        Vector factor = vector_constant(type_plain(TYPE_BIGINT), &power, arena);
        Selection valid = vector_valid_rows(&decoded, live, arena);
        TRY(vector_arithmetic(ARITHMETIC_MULTIPLY, &decoded, &factor, valid, arena, &scaled));
        TRY(vector_fits_scaled_form(&scaled, valid, arena));
        if (scaled.form == decoded.form) {
            scaled.validity = decoded.validity;
        }
    }
    if (decoded.type.id != TYPE_NUMERIC || added_digits > 0) {
        scaled.type = type_plain(TYPE_NUMERIC);
    }
    scaled.type.scale = scale;
    *result = scaled;
    return true;
}
