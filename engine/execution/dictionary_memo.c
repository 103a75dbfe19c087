#include "engine/execution/dictionary_memo.h"

#include "engine/vector/keep.h"

enum {
    /* Clearing a place for each entry pays only if some rows come for them. */
    ENTRIES_PER_ROW_AT_MOST = 16,
    /* A memo cannot spill, so it takes only a part of what an operator may. */
    MEMOS_PER_SHARE = 16,
};

/* What is known of an entry's result. That of a boolean is all in this byte. */
typedef enum Finding {
    FOUND_TRUE = 1,
    FOUND_NULL = 2,
    NOT_COMPUTED = 4,
} Finding;

struct DictionaryMemo {
    ColumnId column;
    uint64_t identity; /* of the column's dictionary */
    size_t rows_seen;
    bool is_given_up;
    Arena *arena;
    Heap heap;
    size_t capacity; /* the entries that there is room for; the place after them is null's */
    Block *findings;
    Block *values;
    Block *validity;
    Dictionary results; /* unless they are booleans */
};

DictionaryMemo *dictionary_memo_create(Arena *arena, ColumnId column) {
    DictionaryMemo *memo = NEW(arena, DictionaryMemo);
    memo->column = column;
    return memo;
}

static bool is_boolean(const Evaluator *evaluator) {
    return evaluator->expression->type.id == TYPE_BOOLEAN;
}

static void start_over(Evaluator *evaluator, uint64_t identity) {
    DictionaryMemo *memo = evaluator->memo;
    Arena *arena = memo->arena != NULL ? memo->arena : arena_create_child(evaluator->arena);
    arena_reset(arena);
    Type type = evaluator->expression->type;
    *memo = (DictionaryMemo){
        .column = memo->column,
        .identity = identity,
        .arena = arena,
        .heap = {.budget = budget_create_child(evaluator->context->budget, arena), .owner = arena},
        .findings = block_create(arena),
        .values = block_create(arena),
        .validity = block_create(arena),
        .results.values = {.type = type, .layout = type_info(type.id)->layout}};
}

static MUST_USE bool grow_results(DictionaryMemo *memo, size_t count, Error *error) {
    Vector *values = &memo->results.values;
    size_t width = layout_bytes(values->layout);
    size_t old_bytes = bitmap_words(memo->results.size) * sizeof(uint64_t);
    size_t new_bytes = bitmap_words(count) * sizeof(uint64_t);
    TRY(block_reserve(memo->values, memo->heap.budget, count * width, memo->results.size * width, error) &&
        block_reserve(memo->validity, memo->heap.budget, new_bytes, old_bytes, error));
    memset((char *)memo->validity->data + old_bytes, 0, new_bytes - old_bytes);
    values->data = memo->values->data;
    values->validity = memo->validity->data;
    /* The place that was null's now stands for something else. */
    memo->results.identity = dictionary_new_identity();
    memo->results.size = count;
    return true;
}

static bool is_affordable(const DictionaryMemo *memo, size_t wanted_bytes) {
    size_t held = budget_used_bytes(memo->heap.budget);
    return held + wanted_bytes <= budget_share_bytes(memo->heap.budget, held) / MEMOS_PER_SHARE;
}

static bool grow(Evaluator *evaluator, size_t capacity) {
    DictionaryMemo *memo = evaluator->memo;
    size_t entry_bytes = is_boolean(evaluator) ? 1 : 1 + layout_bytes(memo->results.values.layout);
    Error no_room;
    TRY(is_affordable(memo, capacity * entry_bytes) &&
        block_reserve(memo->findings, memo->heap.budget, capacity + 1, memo->capacity, &no_room) &&
        (is_boolean(evaluator) || grow_results(memo, capacity + 1, &no_room)));
    memset((uint8_t *)memo->findings->data + memo->capacity, NOT_COMPUTED, capacity + 1 - memo->capacity);
    memo->capacity = capacity;
    return true;
}

/* False if it is better to do without, or there is no room. */
static bool cover(Evaluator *evaluator, const Dictionary *dictionary, size_t row_count) {
    DictionaryMemo *memo = evaluator->memo;
    if (dictionary->identity != memo->identity) {
        start_over(evaluator, dictionary->identity);
    }
    memo->rows_seen += row_count;
    TRY(!memo->is_given_up && dictionary->size > 0 &&
        memo->rows_seen * ENTRIES_PER_ROW_AT_MOST >= dictionary->size);
    bool has_room = dictionary->size > memo->capacity
                        ? grow(evaluator, GREATER(dictionary->size, 2 * memo->capacity))
                        : memo->heap.next == NULL || is_affordable(memo, 0);
    if (!has_room) {
        start_over(evaluator, dictionary->identity);
        memo->is_given_up = true;
    }
    return has_room;
}

static MUST_USE bool store_values(DictionaryMemo *memo, const Vector *computed, const uint32_t *codes,
                                  Selection valid, Arena *scratch, Error *error) {
    Vector *values = &memo->results.values;
    if (layout_is_integer(values->layout)) {
        values->bounds = bounds_union(values->bounds, computed->bounds);
    }
    Vector full = vector_expand(computed, valid, scratch);
    const char *flat = vector_flatten(&full, valid, scratch).data;
    size_t width = layout_bytes(values->layout);
    FOR_EACH_LIVE_ROW(valid, row, {
        void *place = (char *)values->data + codes[row] * width;
        value_move(place, flat + row * width, width);
        TRY(values->layout != LAYOUT_STRING || string_keep(place, &memo->heap, error));
        bitmap_set(values->validity, codes[row]);
    });
    return true;
}

/* The first row of each code that has no result yet. */
static Selection find_new_entries(uint8_t *findings, const uint32_t *codes, Selection rows, Arena *scratch) {
    uint16_t *firsts = selection_allocate(scratch, rows.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(rows, row, {
        uint8_t finding = findings[codes[row]];
        firsts[count] = (uint16_t)row;
        count += finding == NOT_COMPUTED;
        findings[codes[row]] = finding & ~NOT_COMPUTED;
    });
    Selection fresh = selection_of(rows, firsts, count);
    /* They stay so if computing them fails. */
    FOR_EACH_LIVE_ROW(fresh, row, findings[codes[row]] = NOT_COMPUTED);
    return fresh;
}

static MUST_USE bool compute_entries(Evaluator *evaluator, Batch *batch, const uint32_t *codes,
                                     Selection fresh, Error *error) {
    DictionaryMemo *memo = evaluator->memo;
    Arena *scratch = batch->scratch;
    uint8_t *findings = memo->findings->data;
    Vector computed;
    TRY(evaluator_compute_directly(evaluator, batch, fresh, &computed, error));
    Selection valid = vector_valid_rows(&computed, fresh, scratch);
    Selection nulls = selection_without(fresh, valid, scratch);
    TRY(is_boolean(evaluator) || valid.count == 0 ||
        store_values(memo, &computed, codes, valid, scratch, error));
    FOR_EACH_LIVE_ROW(valid, row, findings[codes[row]] = 0);
    FOR_EACH_LIVE_ROW(nulls, row, findings[codes[row]] = FOUND_NULL);
    if (is_boolean(evaluator)) {
        Selection truths = vector_rows_where(&computed, true, valid, scratch);
        FOR_EACH_LIVE_ROW(truths, row, findings[codes[row]] = FOUND_TRUE);
    }
    return true;
}

/* Returns the union of the rows' findings. */
static uint8_t look_up(const uint8_t *restrict findings, const uint32_t *restrict codes, Selection rows,
                       uint8_t *restrict found) {
    uint8_t all = 0;
    FOR_EACH_LIVE_ROW(rows, row, all |= found[row] = findings[codes[row]]);
    return all;
}

static uint32_t *codes_with_null(const DictionaryMemo *memo, const Vector *column, Selection rows,
                                 Arena *scratch) {
    Selection nulls = vector_null_rows(column, rows, scratch);
    if (nulls.count == 0) {
        return column->data;
    }
    uint32_t *codes = arena_copy(scratch, column->data, rows.extent * sizeof *codes);
    FOR_EACH_LIVE_ROW(nulls, row, codes[row] = (uint32_t)memo->capacity);
    return codes;
}

bool dictionary_memo_compute(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                             Error *error) {
    DictionaryMemo *memo = evaluator->memo;
    Arena *scratch = batch->scratch;
    const Vector *column = batch_get(batch, memo->column, error);
    TRY(column);
    if (column->form != FORM_DICTIONARY || !cover(evaluator, column->dictionary, rows.count)) {
        return evaluator_compute_directly(evaluator, batch, rows, result, error);
    }
    uint32_t *codes = codes_with_null(memo, column, rows, scratch);
    uint8_t *findings = memo->findings->data;
    uint8_t *found = arena_alloc_raw(scratch, rows.extent);
    uint8_t all = look_up(findings, codes, rows, found);
    if (all & NOT_COMPUTED) {
        Selection open = selection_where_byte(rows, found, NOT_COMPUTED, scratch);
        Selection fresh = find_new_entries(findings, codes, open, scratch);
        TRY(compute_entries(evaluator, batch, codes, fresh, error));
        all |= look_up(findings, codes, open, found);
    }
    if (is_boolean(evaluator)) {
        *result = vector_allocate_booleans(0, scratch);
        result->data = found;
    } else {
        *result = vector_dictionary(&memo->results, codes, NULL);
    }
    if (all & FOUND_NULL) {
        Selection nulls = selection_where_byte(rows, found, FOUND_NULL, scratch);
        vector_keep_valid(result, selection_without(rows, nulls, scratch), rows, scratch);
    }
    return true;
}
