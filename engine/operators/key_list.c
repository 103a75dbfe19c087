#include "engine/operators/key_list.h"

#include <stdlib.h>

typedef struct KeyOrder {
    TypeId type;
    Arena *scratch;
} KeyOrder;

static int compare_keys(const void *left, const void *right, void *context) {
    const KeyOrder *order = context;
    return value_compare(order->type, left, right, order->scratch);
}

static MUST_USE bool list_from_bitmap(const KeyFilter *filter, size_t limit, Arena *arena, KeyList *keys) {
    Bitset members = {.words = filter->words, .word_count = filter->word_count};
    size_t count = bitset_count(members);
    TRY(count <= limit);
    *keys = (KeyList){.items = NEW_RAW_ARRAY(arena, Value, count), .capacity = count};
    FOR_EACH_BIT (member, members) {
        keys->items[keys->count++] = value_integer(filter->bounds.minimum + (Int128)member);
    }
    return true;
}

static KeyList list_from_rows(const KeyFilter *filter, Arena *arena) {
    size_t count = filter->value_count;
    Value *values = NEW_RAW_ARRAY(arena, Value, count);
    for (size_t row = 0; row < count; row++) {
        values[row] = vector_get(filter->values, row, arena);
    }
    KeyOrder order = {.type = filter->type.id, .scratch = arena};
    qsort_r(values, count, sizeof *values, compare_keys, &order);

    KeyList keys = {.items = values, .capacity = count};
    for (size_t index = 0; index < count; index++) {
        if (keys.count == 0 || compare_keys(&values[keys.count - 1], &values[index], &order) != 0) {
            values[keys.count++] = values[index];
        }
    }
    return keys;
}

bool key_filter_list(const KeyFilter *filter, size_t limit, Arena *arena, KeyList *keys) {
    TRY(filter->values != NULL);
    bool has_bitmap = filter->kind == KEY_FILTER_BITMAP || filter->kind == KEY_FILTER_RANGE;
    if (has_bitmap && filter->type.id != TYPE_NUMERIC) {
        return list_from_bitmap(filter, limit, arena, keys);
    }
    TRY(filter->values->data != NULL && filter->value_count <= limit);
    *keys = list_from_rows(filter, arena);
    return true;
}

bool key_filter_extremes(const KeyFilter *filter, Bounds *extremes) {
    if (filter->values == NULL && filter->kind == KEY_FILTER_RANGE) {
        *extremes = filter->bounds;
        return true;
    }
    TRY(filter->values != NULL && filter->value_count > 0 && filter->type.id != TYPE_NUMERIC &&
        column_holds_integer_keys(filter->values, filter->type));
    *extremes = filter->values->bounds;
    return true;
}
