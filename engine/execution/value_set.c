#include "engine/execution/value_set.h"

#include "engine/types/numeric.h"
#include "engine/vector/kernels.h"
#include "engine/vector/key_set.h"

enum {
    BITMAP_MAXIMUM_SPAN = 1 << 20
};

/* Integers that lie close together get a bitmap; any other keys an open-addressed table. */
typedef struct Members {
    Bounds range;
    uint64_t *bitmap;
    KeySet table;
} Members;

typedef ARRAY(Value) ValueList;

struct ValueSet {
    bool has_null;
    Members keys;
    /* For a numeric of known scale, also the constants that its scaled form can equal. */
    int scale;
    Members scaled;
};

static bool build_bitmap(Members *set, ValueList keys, Arena *arena) {
    TRY(keys.count > 0);
    set->range = (Bounds){keys.items[0].integer, keys.items[0].integer};
    FOR_EACH (key, keys) {
        set->range = bounds_union(set->range, (Bounds){key.integer, key.integer});
    }
    TRY(bounds_contain(layout_bounds(LAYOUT_INT64), set->range) &&
        set->range.maximum - set->range.minimum < BITMAP_MAXIMUM_SPAN);
    set->bitmap =
        NEW_ARRAY(arena, uint64_t, bitmap_words((size_t)(set->range.maximum - set->range.minimum) + 2));
    FOR_EACH (key, keys) {
        bitmap_set(set->bitmap, (size_t)(key.integer - set->range.minimum));
    }
    return true;
}

static Members collect_members(ValueList keys, bool holds_strings, Arena *arena) {
    Members set = {0};
    if (!holds_strings && build_bitmap(&set, keys, arena)) {
        return set;
    }
    set.table =
        key_set_start(NEW_RAW_ARRAY(arena, Value, key_set_slot_count(keys.count)), keys.count, holds_strings);
    FOR_EACH (key, keys) {
        *key_set_slot(&set.table, &key) = key;
    }
    return set;
}

ValueSet *value_set_create(Arena *arena, const Expression *in_list) {
    Type type = in_list->arguments.items[0]->type;
    const TypeInfo *info = type_info(type.id);
    ValueSet *set = NEW(arena, ValueSet);
    set->scale = type.id == TYPE_NUMERIC ? type.scale : UNKNOWN_SCALE;
    ValueList keys = {0};
    ValueList scaled_keys = {0};
    for (size_t index = 1; index < in_list->arguments.count; index++) {
        assert(in_list->arguments.items[index]->kind == EXPRESSION_CONSTANT);
        const Value *value = &in_list->arguments.items[index]->value;
        if (value->is_null) {
            set->has_null = true;
            continue;
        }
        ARRAY_PUSH(arena, &keys, info->key == NULL ? *value : info->key(value, arena));
        Int128 scaled = 0;
        if (set->scale != UNKNOWN_SCALE &&
            numeric_to_scaled(&value->string, set->scale, &scaled) == SCALED_EXACT) {
            ARRAY_PUSH(arena, &scaled_keys, value_integer(scaled));
        }
    }
    set->keys = collect_members(keys, type_key_layout(type.id) == LAYOUT_STRING, arena);
    set->scaled = collect_members(scaled_keys, false, arena);
    return set;
}

static void test_keys(const Members *set, const Vector *keys, Selection valid, uint8_t *found) {
    if (set->bitmap != NULL) {
        integer_kernels(keys->layout)
            ->test_bitmap(keys->data, keys->bounds, set->range, set->bitmap, valid, found);
        return;
    }
    FOR_EACH_LIVE_ROW(valid, row, {
        Value key = set->table.holds_strings ? value_string(*vector_string(keys, row))
                                             : value_integer(vector_integer(keys, row));
        found[row] = !key_set_slot(&set->table, &key)->is_null;
    });
}

Vector value_set_test(const ValueSet *set, const Vector *tested, Selection live, Arena *scratch) {
    Vector flat = vector_flatten(tested, live, scratch);
    Selection valid = vector_valid_rows(&flat, live, scratch);
    Vector result = vector_allocate_booleans(live.extent, scratch);
    if (vector_is_scaled(&flat) && flat.type.scale == set->scale) {
        test_keys(&set->scaled, &flat, valid, result.data);
    } else {
        Vector keys = vector_keys(&flat, valid, scratch);
        test_keys(&set->keys, &keys, valid, result.data);
    }
    if (set->has_null) {
        valid = vector_rows_where(&result, true, valid, scratch);
    }
    vector_keep_valid(&result, valid, live, scratch);
    return result;
}
