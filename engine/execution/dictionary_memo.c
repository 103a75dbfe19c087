#include "engine/execution/dictionary_memo.h"

#include "engine/vector/keep.h"
#include "engine/vector/kernels.h"

typedef enum MemoState {
    MEMO_WAITING,
    MEMO_READY,
    MEMO_FAILED,
} MemoState;

struct DictionaryMemo {
    ColumnId column;
    uint64_t identity; /* of the column's dictionary */
    size_t rows_seen;
    MemoState state;
    Arena *arena;       /* holds the results */
    Batch *entries;     /* presents a slice of the dictionary as the column */
    Dictionary results; /* one per entry, and after them the one for null */
    bool has_null_results;
};

DictionaryMemo *dictionary_memo_create(Arena *arena, ColumnId column) {
    DictionaryMemo *memo = NEW(arena, DictionaryMemo);
    memo->column = column;
    return memo;
}

static MUST_USE bool store_results(Vector *results, size_t first, const Vector *computed, Selection all,
                                   Heap *heap, Arena *scratch, Error *error) {
    Vector full = vector_expand(computed, all, scratch);
    Vector flat = vector_flatten(&full, all, scratch);
    Selection valid = vector_valid_rows(&flat, all, scratch);
    size_t size = layout_bytes(results->layout);
    char *place = (char *)results->data + first * size;
    memset(place, 0, all.count * size);
    integer_kernels(flat.layout)->copy(flat.data, valid, place);
    FOR_EACH_LIVE_ROW(valid, row, {
        bitmap_set(results->validity, first + row);
        TRY(flat.layout != LAYOUT_STRING || string_keep((StringView *)place + row, heap, error));
    });
    return true;
}

static MUST_USE bool compute_slice(Evaluator *evaluator, Vector slice, size_t first, size_t count, Heap *heap,
                                   Error *error) {
    DictionaryMemo *memo = evaluator->memo;
    Batch *entries = memo->entries;
    arena_reset(entries->scratch);
    entries->live = selection_all(count);
    batch_set(entries, memo->column, slice);
    Vector computed;
    return evaluator_compute_directly(evaluator, entries, entries->live, &computed, error) &&
           store_results(&memo->results.values, first, &computed, entries->live, heap, entries->scratch,
                         error);
}

static MUST_USE bool allocate_results(Evaluator *evaluator, size_t count, Error *error) {
    DictionaryMemo *memo = evaluator->memo;
    if (memo->arena == NULL) {
        memo->arena = arena_create_child(evaluator->arena);
        memo->entries = batch_create(evaluator->arena, memo->column + 1);
    }
    arena_reset(memo->arena);
    Type type = evaluator->expression->type;
    Vector values = vector_allocate(type, type_info(type.id)->layout, 0, memo->arena);
    TRY(values.data = budget_alloc(evaluator->context->budget, memo->arena,
                                   count * layout_bytes(values.layout), error));
    values.validity = NEW_ARRAY(memo->arena, uint64_t, bitmap_words(count));
    memo->results = (Dictionary){.identity = dictionary_new_identity(), .size = count, .values = values};
    return true;
}

static MUST_USE bool compute_entries(Evaluator *evaluator, const Vector *column, Error *error) {
    DictionaryMemo *memo = evaluator->memo;
    const Dictionary *dictionary = column->dictionary;
    TRY(allocate_results(evaluator, dictionary->size + 1, error));
    Heap heap = {.budget = evaluator->context->budget, .owner = memo->arena};
    for (size_t first = 0; first < dictionary->size; first += BATCH_ROWS) {
        Vector slice = dictionary->values;
        slice.type = column->type;
        slice.data = (char *)slice.data + first * layout_bytes(slice.layout);
        slice.validity = slice.validity == NULL ? NULL : slice.validity + first / 64;
        TRY(compute_slice(evaluator, slice, first, LESSER(BATCH_ROWS, dictionary->size - first), &heap,
                          error));
    }
    Vector null = vector_null(column->type, memo->arena);
    TRY(compute_slice(evaluator, null, dictionary->size, 1, &heap, error));

    Vector *values = &memo->results.values;
    if (layout_is_integer(values->layout)) {
        values->bounds =
            integer_kernels(values->layout)->measure(values->data, selection_all(memo->results.size));
    }
    return true;
}

/* Whether some entry, the one for null aside, gave null. */
static bool has_null_results(const Dictionary *results) {
    Bitset valid = {.words = results->values.validity, .word_count = bitmap_words(results->size)};
    return bitset_count(valid) - bitset_contains(valid, results->size - 1) < results->size - 1;
}

static Vector look_up(const DictionaryMemo *memo, const Vector *column, Selection rows, Arena *scratch) {
    const Dictionary *results = &memo->results;
    uint32_t *codes = column->data;
    Selection nulls = vector_null_rows(column, rows, scratch);
    if (nulls.count > 0) {
        codes = arena_copy(scratch, codes, rows.extent * sizeof *codes);
        FOR_EACH_LIVE_ROW(nulls, row, codes[row] = (uint32_t)results->size - 1);
    }
    Vector result = vector_dictionary(results, codes, NULL);
    Selection doubtful = memo->has_null_results ? rows : nulls;
    FOR_EACH_LIVE_ROW(doubtful, row, {
        if (!bitmap_get(results->values.validity, codes[row])) {
            vector_set_null(&result, row, scratch);
        }
    });
    return result;
}

bool dictionary_memo_compute(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                             Error *error) {
    DictionaryMemo *memo = evaluator->memo;
    const Vector *column = batch_get(batch, memo->column, error);
    TRY(column);
    if (column->form != FORM_DICTIONARY) {
        return evaluator_compute_directly(evaluator, batch, rows, result, error);
    }
    if (column->dictionary->identity != memo->identity) {
        memo->identity = column->dictionary->identity;
        memo->rows_seen = 0;
        memo->state = MEMO_WAITING;
    }
    memo->rows_seen += rows.count;
    if (memo->state == MEMO_WAITING && memo->rows_seen >= column->dictionary->size) {
        Error of_an_entry;
        memo->state = compute_entries(evaluator, column, &of_an_entry) ? MEMO_READY : MEMO_FAILED;
        memo->has_null_results = memo->state == MEMO_READY && has_null_results(&memo->results);
    }
    if (memo->state != MEMO_READY) {
        return evaluator_compute_directly(evaluator, batch, rows, result, error);
    }
    *result = look_up(memo, column, rows, batch->scratch);
    return true;
}
