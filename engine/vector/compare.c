#include "engine/vector/compare.h"

#include "engine/types/numeric.h"
#include "engine/vector/kernels.h"

static const struct {
    const char *symbol;
    Comparison mirror;
    Comparison negation;
} comparisons[] = {
    [COMPARE_EQUAL] = {"=", .mirror = COMPARE_EQUAL, .negation = COMPARE_NOT_EQUAL},
    [COMPARE_NOT_EQUAL] = {"<>", .mirror = COMPARE_NOT_EQUAL, .negation = COMPARE_EQUAL},
    [COMPARE_LESS] = {"<", .mirror = COMPARE_GREATER, .negation = COMPARE_GREATER_OR_EQUAL},
    [COMPARE_LESS_OR_EQUAL] = {"<=", .mirror = COMPARE_GREATER_OR_EQUAL, .negation = COMPARE_GREATER},
    [COMPARE_GREATER] = {">", .mirror = COMPARE_LESS, .negation = COMPARE_LESS_OR_EQUAL},
    [COMPARE_GREATER_OR_EQUAL] = {">=", .mirror = COMPARE_LESS_OR_EQUAL, .negation = COMPARE_LESS},
    [COMPARE_NOT_DISTINCT] = {"IS NOT DISTINCT FROM", .mirror = COMPARE_NOT_DISTINCT,
                              .negation = COMPARE_DISTINCT},
    [COMPARE_DISTINCT] = {"IS DISTINCT FROM", .mirror = COMPARE_DISTINCT, .negation = COMPARE_NOT_DISTINCT},
};

Comparison comparison_mirror(Comparison comparison) {
    return comparisons[comparison].mirror;
}

Comparison comparison_negate(Comparison comparison) {
    return comparisons[comparison].negation;
}

const char *comparison_symbol(Comparison comparison) {
    return comparisons[comparison].symbol;
}

Layout type_key_layout(TypeId type) {
    const TypeInfo *info = type_info(type);
    return info->key == NULL ? info->layout : info->key_layout;
}

Vector vector_keys(const Vector *vector, Selection live, Arena *arena) {
    const TypeInfo *info = type_info(vector->type.id);
    if (info->key == NULL) {
        return vector_decode(vector, live, arena);
    }
    Vector values = vector_expand(vector, live, arena);
    Selection slots = vector_valid_slots(&values, live, arena);
    Vector keys = vector_allocate(type_plain(TYPE_NONE), info->key_layout, slots.extent, arena);
    keys.form = values.form;
    keys.validity = values.validity;
    size_t value_bytes = layout_bytes(values.layout);
    size_t key_bytes = layout_bytes(keys.layout);
    FOR_EACH_LIVE_ROW(slots, slot, {
        Value value = {0};
        value_move(&value, (const char *)values.data + slot * value_bytes, value_bytes);
        Value key = info->key(&value, arena);
        value_move((char *)keys.data + slot * key_bytes, &key, key_bytes);
    });
    return keys;
}

static bool order_satisfies(Comparison comparison, int order) {
    switch (comparison) {
    case COMPARE_EQUAL:
        return order == 0;
    case COMPARE_NOT_EQUAL:
        return order != 0;
    case COMPARE_LESS:
        return order < 0;
    case COMPARE_LESS_OR_EQUAL:
        return order <= 0;
    case COMPARE_GREATER:
        return order > 0;
    default:
        return order >= 0;
    }
}

/* Each of these is given the rows in which neither side is null, and a left side that is flat. */
typedef struct Comparing {
    Comparison comparison;
    Selection valid;
    Arena *arena;
    uint8_t *result;
} Comparing;

static void answer_all(const Comparing *comparing, bool answer) {
    memset(comparing->result, answer, comparing->valid.extent);
}

/* Any comparison with a constant asks whether a value is inside a range, or outside it. */
static void compare_with_integer(const Comparing *comparing, const Vector *left, Int128 constant) {
    Comparison comparison = comparing->comparison;
    bool inside =
        comparison != COMPARE_NOT_EQUAL && comparison != COMPARE_LESS && comparison != COMPARE_GREATER;
    Bounds range = left->bounds;
    if (comparison != COMPARE_LESS_OR_EQUAL && comparison != COMPARE_GREATER) {
        range.minimum = GREATER(range.minimum, constant);
    }
    if (comparison != COMPARE_GREATER_OR_EQUAL && comparison != COMPARE_LESS) {
        range.maximum = LESSER(range.maximum, constant);
    }
    if (range.minimum > range.maximum) {
        answer_all(comparing, !inside);
        return;
    }
    integer_kernels(left->layout)
        ->test_range(left->data, range, inside, selection_or_all(comparing->valid), comparing->result);
}

static void compare_integers(const Comparing *comparing, const Vector *left, const Vector *right) {
    if (right->form == FORM_CONSTANT) {
        compare_with_integer(comparing, left, vector_integer(right, 0));
        return;
    }
    Layout layout = GREATER(left->layout, right->layout);
    Vector first = vector_resize(left, layout, comparing->valid, comparing->arena);
    Vector second = vector_resize(right, layout, comparing->valid, comparing->arena);
    integer_kernels(layout)->compare(comparing->comparison, first.data, second.data,
                                     selection_or_all(comparing->valid), comparing->result);
}

static void compare_strings(const Comparing *comparing, const Vector *left, const Vector *right) {
    const StringView *first = left->data;
    const StringView *second = right->data;
    const size_t stride = right->form == FORM_FLAT;
    const Comparison comparison = comparing->comparison;
    uint8_t *result = comparing->result;
    if (comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_EQUAL) {
        const bool invert = comparison == COMPARE_NOT_EQUAL;
        FOR_EACH_LIVE_ROW(comparing->valid, row,
                          result[row] = string_equal(&first[row], &second[row * stride]) ^ invert);
        return;
    }
    FOR_EACH_LIVE_ROW(comparing->valid, row,
                      result[row] =
                          order_satisfies(comparison, string_compare(&first[row], &second[row * stride])));
}

static void compare_doubles(const Comparing *comparing, const Vector *left, const Vector *right) {
    const double *first = left->data;
    const double *second = right->data;
    const size_t stride = right->form == FORM_FLAT;
    const bool answers[] = {order_satisfies(comparing->comparison, -1),
                            order_satisfies(comparing->comparison, 0),
                            order_satisfies(comparing->comparison, 1)};
    uint8_t *result = comparing->result;
    FOR_EACH_LIVE_ROW(comparing->valid, row,
                      result[row] = answers[1 + double_compare(first[row], second[row * stride])]);
}

/* Brings the constant to the column's scale, so that the column stays as it is. */
static void compare_with_numeric(Comparing comparing, const Vector *left, const Vector *right) {
    Value constant = vector_get(right, 0, comparing.arena);
    Int128 scaled = 0;
    ScaledFit fit = numeric_to_scaled(&constant.string, left->type.scale, &scaled);
    if (fit == SCALED_TOO_LOW || fit == SCALED_TOO_HIGH) {
        answer_all(&comparing, order_satisfies(comparing.comparison, fit == SCALED_TOO_LOW ? 1 : -1));
        return;
    }
    if (fit == SCALED_FLOORED) {
        bool if_below = order_satisfies(comparing.comparison, -1);
        if (if_below == order_satisfies(comparing.comparison, 1)) {
            answer_all(&comparing, if_below);
            return;
        }
        comparing.comparison = if_below ? COMPARE_LESS_OR_EQUAL : COMPARE_GREATER;
    }
    compare_with_integer(&comparing, left, scaled);
}

/* False if they cannot be compared as integers. */
static bool compare_scaled(const Comparing *comparing, const Vector *left, const Vector *right) {
    if (layout_is_integer(left->layout) && right->form == FORM_CONSTANT) {
        compare_with_numeric(*comparing, left, right);
        return true;
    }
    if (!layout_is_integer(left->layout) || !layout_is_integer(right->layout)) {
        return false;
    }
    int scale = GREATER(left->type.scale, right->type.scale);
    Vector first;
    Vector second;
    TRY(vector_rescale(left, scale, comparing->valid, comparing->arena, &first) &&
        vector_rescale(right, scale, comparing->valid, comparing->arena, &second));
    compare_integers(comparing, &first, &second);
    return true;
}

/* Returns the rows that are left for the keys to settle. */
static Selection compare_early(const Comparing *comparing, const Vector *left, const Vector *right) {
    const TypeInfo *type = type_info(left->type.id);
    const StringView *first = vector_expand(left, comparing->valid, comparing->arena).data;
    const StringView *second = vector_expand(right, comparing->valid, comparing->arena).data;
    const size_t stride = right->form == FORM_FLAT;
    uint16_t *unsettled = selection_allocate(comparing->arena, comparing->valid.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(comparing->valid, row, {
        int order = type->early_order(&(Value){.string = first[row]},
                                      &(Value){.string = second[row * stride]}, comparing->arena);
        comparing->result[row] = order_satisfies(comparing->comparison, order);
        unsettled[count] = (uint16_t)row;
        count += order == 0;
    });
    return selection_of(comparing->valid, unsettled, count);
}

static void compare_keys(const Comparing *comparing, const Vector *left, const Vector *right) {
    Vector first = vector_keys(left, comparing->valid, comparing->arena);
    Vector second = vector_keys(right, comparing->valid, comparing->arena);
    if (first.layout == LAYOUT_STRING) {
        compare_strings(comparing, &first, &second);
    } else {
        compare_integers(comparing, &first, &second);
    }
}

static void compare_values(const Comparing *comparing, const Vector *left, const Vector *right) {
    if (left->layout == LAYOUT_DOUBLE) {
        compare_doubles(comparing, left, right);
        return;
    }
    if (left->type.id == TYPE_NUMERIC && compare_scaled(comparing, left, right)) {
        return;
    }
    Comparing rest = *comparing;
    if (type_info(left->type.id)->early_order != NULL) {
        rest.valid = compare_early(comparing, left, right);
    }
    if (rest.valid.count > 0) {
        compare_keys(&rest, left, right);
    }
}

Vector vector_compare(Comparison comparison, const Vector *left, const Vector *right, Selection live,
                      Arena *arena) {
    if (left->form == FORM_CONSTANT && right->form != FORM_CONSTANT) {
        return vector_compare(comparison_mirror(comparison), right, left, live, arena);
    }
    Vector first = vector_flatten(left, live, arena);
    Vector second = vector_decode(right, live, arena);
    Vector result = vector_allocate_booleans(live.extent, arena);
    uint8_t *answers = result.data;

    Selection valid = vector_valid_rows(&second, vector_valid_rows(&first, live, arena), arena);
    bool is_null_safe = comparison == COMPARE_NOT_DISTINCT || comparison == COMPARE_DISTINCT;
    Comparing comparing = {.comparison = comparison, .valid = valid, .arena = arena, .result = answers};
    if (is_null_safe) {
        comparing.comparison = comparison == COMPARE_DISTINCT ? COMPARE_NOT_EQUAL : COMPARE_EQUAL;
    }
    if (valid.count > 0) {
        compare_values(&comparing, &first, &second);
    }
    if (!is_null_safe) {
        vector_keep_valid(&result, valid, live, arena);
        return result;
    }
    Selection with_null = selection_without(live, valid, arena);
    FOR_EACH_LIVE_ROW(with_null, row, {
        bool both = vector_is_null(&first, row) && vector_is_null(&second, row);
        answers[row] = both == (comparison == COMPARE_NOT_DISTINCT);
    });
    return result;
}
