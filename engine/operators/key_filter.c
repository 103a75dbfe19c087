#include "engine/operators/key_filter.h"

#include "engine/operators/key_packer.h"
#include "engine/vector/hash.h"
#include "engine/vector/kernels.h"
#include "engine/vector/pile.h"

enum {
    SMALL_BITMAP_BITS = 1 << 23,
    /* Up to this size a bitmap is still quicker to test than a Bloom filter, but takes a while to clear. */
    LARGE_BITMAP_BITS = 1 << 27,
    LARGE_BITMAP_BITS_PER_TARGET_ROW = 8,
    BLOOM_BITS_PER_KEY = 16,
    FEWEST_BLOOM_BITS_PER_KEY = 3,
    SHARE_OF_BUDGET = 16,
};

/* Backwards, since an assignment may copy an earlier one. */
ColumnId key_column_before(AssignmentList assignments, ColumnId column) {
    for (size_t index = assignments.count; index-- > 0;) {
        Assignment assignment = assignments.items[index];
        if (assignment.column == column && assignment.expression->kind == EXPRESSION_COLUMN) {
            column = assignment.expression->column;
        }
    }
    return column;
}

/* Whether x is the cast of y back to its type wherever the cast of x is y. */
static bool can_undo_cast(TypeId from, Type to) {
    bool is_text = to.id == TYPE_TEXT || to.id == TYPE_VARCHAR;
    return to.modifier == NO_MODIFIER &&
           ((type_is_integer(from) && (is_text || to.id == TYPE_NUMERIC || type_is_integer(to.id))) ||
            (is_text && (from == TYPE_UUID || from == TYPE_CHARACTER || from == TYPE_VARCHAR)) ||
            (from == TYPE_DATE && to.id == TYPE_TIMESTAMP));
}

const Expression *key_filtered_column(const Expression *key) {
    if (key->kind == EXPRESSION_CALL && function_is_cast(key->function) &&
        can_undo_cast(key->arguments.items[0]->type.id, key->type)) {
        key = key->arguments.items[0];
    }
    return key->kind == EXPRESSION_COLUMN ? key : NULL;
}

bool key_type_has_ranges(TypeId type) {
    return type_is_integer(type) || type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

bool column_holds_integer_keys(const Vector *column, Type key_type) {
    return layout_is_integer(column->layout) &&
           (key_type.id != TYPE_NUMERIC || key_type.scale == column->type.scale);
}

static bool suits_bitmap(const KeyFilter *filter, Bounds bounds, size_t bloom_bits, size_t most_bits) {
    TRY(bounds_contain(layout_bounds(LAYOUT_INT64), bounds));
    Int128 span = bounds.maximum - bounds.minimum;
    double repaid_bits =
        LESSER(LARGE_BITMAP_BITS_PER_TARGET_ROW * filter->largest_target_rows, LARGE_BITMAP_BITS);
    return span < LESSER(most_bits, UINT32_MAX) &&
           (span < GREATER(SMALL_BITMAP_BITS, 4 * bloom_bits) || (double)span < repaid_bits);
}

bool key_filter_plan(KeyFilter *filter, const Vector *values, size_t count, Budget *budget, Arena *owner,
                     Error *error) {
    filter->values = values;
    filter->value_count = count;
    if (count == 0) {
        filter->kind = KEY_FILTER_EMPTY;
        return true;
    }
    if ((double)count >= filter->largest_target_rows) {
        return true;
    }
    size_t most_bits = (size_t)1 << (bit_width(budget_limit_bytes(budget) / SHARE_OF_BUDGET) + 2);
    size_t bloom_bits = LESSER((size_t)1 << bit_width(count * BLOOM_BITS_PER_KEY), most_bits);
    bool has_bounds = column_holds_integer_keys(values, filter->type);
    bool is_bitmap = has_bounds && suits_bitmap(filter, values->bounds, bloom_bits, most_bits);
    if (!is_bitmap && bloom_bits < count * FEWEST_BLOOM_BITS_PER_KEY) {
        return true;
    }
    filter->has_bounds = has_bounds;
    filter->bounds = values->bounds;
    filter->kind = is_bitmap ? KEY_FILTER_BITMAP : KEY_FILTER_BLOOM;
    filter->word_count =
        bitmap_words(is_bitmap ? (size_t)(values->bounds.maximum - values->bounds.minimum) + 2 : bloom_bits);
    TRY(filter->words = budget_alloc(budget, owner, filter->word_count * sizeof(uint64_t), error));
    memset(filter->words, 0, filter->word_count * sizeof(uint64_t));
    return true;
}

static inline uint64_t bloom_bits_of(uint64_t hash) {
    return (uint64_t)1 << (hash >> 58) | (uint64_t)1 << (hash >> 52 & 63) | (uint64_t)1 << (hash >> 46 & 63);
}

void key_filter_add(KeyFilter *filter, const Vector *keys, Selection live, Arena *scratch) {
    uint64_t *words = filter->words;
    if (filter->kind == KEY_FILTER_BITMAP) {
        const int64_t *numbers = vector_resize(keys, LAYOUT_INT64, live, scratch).data;
        const int64_t base = (int64_t)filter->bounds.minimum;
        FOR_EACH_LIVE_ROW(live, row, bitmap_set(words, (size_t)(numbers[row] - base)));
    } else if (filter->kind == KEY_FILTER_BLOOM) {
        const uint64_t *hashes = vectors_hash(keys, &filter->type, 1, live, scratch);
        const size_t mask = filter->word_count - 1;
        FOR_EACH_LIVE_ROW(live, row, words[hashes[row] & mask] |= bloom_bits_of(hashes[row]));
    }
}

static Bitset as_bitset(const KeyFilter *filter) {
    return (Bitset){.words = filter->words, .word_count = filter->word_count};
}

void key_filter_finish(KeyFilter *filter) {
    if (filter->kind == KEY_FILTER_BITMAP) {
        size_t size = (size_t)(filter->bounds.maximum - filter->bounds.minimum) + 1;
        if (size <= filter->value_count && bitset_count(as_bitset(filter)) == size) {
            filter->kind = KEY_FILTER_RANGE;
        }
    }
}

bool key_filter_fill(KeyFilter *filter, const Cancel *cancel, Arena *scratch, Error *error) {
    for (size_t first = 0; filter->words != NULL && first < filter->value_count; first += BATCH_ROWS) {
        TRY(cancel_check(cancel, error));
        Vector keys = vector_from_row(filter->values, first);
        key_filter_add(filter, &keys, selection_all(LESSER(filter->value_count - first, BATCH_ROWS)),
                       scratch);
        arena_reset(scratch);
    }
    key_filter_finish(filter);
    return true;
}

static Selection select_by_bloom(const KeyFilter *filter, const Vector *keys, Selection live,
                                 Arena *scratch) {
    Selection valid = vector_valid_rows(keys, live, scratch);
    const uint64_t *hashes = vectors_hash(keys, &filter->type, 1, valid, scratch);
    const uint64_t *words = filter->words;
    const size_t mask = filter->word_count - 1;
    uint16_t *rows = selection_allocate(scratch, valid.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(valid, row, {
        rows[count] = (uint16_t)row;
        count += (bloom_bits_of(hashes[row]) & ~words[hashes[row] & mask]) == 0;
    });
    return selection_of(live, rows, count);
}

static Selection select_integers(const KeyFilter *filter, const Vector *integers, Selection live,
                                 Arena *scratch) {
    if (filter->kind == KEY_FILTER_RANGE) {
        return vector_rows_within(integers, filter->bounds, live, scratch);
    }
    uint8_t *found = arena_alloc_raw(scratch, live.extent);
    integer_kernels(integers->layout)
        ->test_bitmap(integers->data, integers->bounds, filter->bounds, filter->words, live, found);
    return selection_where_byte(live, found, true, scratch);
}

Selection key_filter_select(const KeyFilter *filter, const Vector *keys, Selection live, Arena *scratch) {
    if (filter->kind == KEY_FILTER_EMPTY) {
        return selection_none(live);
    }
    if (filter->kind == KEY_FILTER_BLOOM) {
        return select_by_bloom(filter, keys, live, scratch);
    }
    if (keys->form == FORM_FLAT && filter->type.id != TYPE_NUMERIC) {
        /* Nulls are dropped last, so that a few of them do not make the test follow a list. */
        return vector_valid_rows(keys, select_integers(filter, keys, live, scratch), scratch);
    }
    Vector integers;
    Selection present = key_to_integers(keys, filter->type, live, scratch, &integers);
    return select_integers(filter, &integers, present, scratch);
}

bool key_filter_overlaps(const KeyFilter *filter, Bounds range) {
    range = bounds_intersection(range, filter->bounds);
    if (range.minimum > range.maximum) {
        return false;
    }
    if (filter->kind != KEY_FILTER_BITMAP) {
        return true;
    }
    size_t last = (size_t)(range.maximum - filter->bounds.minimum);
    Bitset up_to_last = {.words = filter->words, .word_count = last / 64 + 1};
    return bitset_next(up_to_last, (size_t)(range.minimum - filter->bounds.minimum)) <= last;
}
