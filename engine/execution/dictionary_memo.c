#include "engine/execution/dictionary_memo.h"

#include "engine/execution/memo_table.h"

enum {
    /* Clearing a place for each entry pays only if some rows come for them. */
    ENTRIES_PER_ROW_AT_MOST = 16,
    RECENT_CODES = 512,
};

struct DictionaryMemo {
    ColumnId column;
    uint64_t identity; /* of the column's dictionary */
    size_t rows_seen;
    Arena *borrower;
    MemoTable *table; /* NULL until enough rows have come */
    bool has_sought_code;
    uint32_t sought_code; /* of the constant that the column is tested for */
};

DictionaryMemo *dictionary_memo_create(Arena *arena, ColumnId column) {
    DictionaryMemo *memo = NEW(arena, DictionaryMemo);
    memo->column = column;
    return memo;
}

static void turn_to(Evaluator *evaluator, const Dictionary *dictionary) {
    DictionaryMemo *memo = evaluator->memo;
    if (dictionary->identity != memo->identity) {
        Arena *borrower = memo->borrower != NULL ? memo->borrower : arena_create_child(evaluator->arena);
        arena_reset(borrower);
        *memo =
            (DictionaryMemo){.column = memo->column, .identity = dictionary->identity, .borrower = borrower};
    }
}

/* NULL if it is better to do without, or there is no room. */
static MemoSheet *cover(Evaluator *evaluator, const Dictionary *dictionary, size_t row_count) {
    DictionaryMemo *memo = evaluator->memo;
    memo->rows_seen += row_count;
    TRY(dictionary->size > 0 && memo->rows_seen * ENTRIES_PER_ROW_AT_MOST >= dictionary->size);
    if (memo->table == NULL) {
        memo->table = memo_table_open(evaluator->expression, dictionary, evaluator->context, memo->borrower);
    }
    return memo_table_cover(memo->table, dictionary->size);
}

/* A row for each code. A few codes may get several, which costs less than ruling that out. */
static Selection without_repeats(const uint32_t *codes, Selection rows, Arena *scratch) {
    uint32_t recent[RECENT_CODES];
    memset(recent, 0xFF, sizeof recent);
    uint16_t *firsts = selection_allocate(scratch, rows.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(rows, row, {
        firsts[count] = (uint16_t)row;
        count += recent[codes[row] % RECENT_CODES] != codes[row];
        recent[codes[row] % RECENT_CODES] = codes[row];
    });
    return selection_of(rows, firsts, count);
}

/* Returns the union of the rows' findings. */
static uint8_t look_up(const MemoSheet *sheet, const uint32_t *restrict codes, Selection rows,
                       uint8_t *restrict found) {
    const _Atomic uint8_t *findings = sheet->findings;
    uint8_t all = 0;
    FOR_EACH_LIVE_ROW(rows, row,
                      all |= found[row] = atomic_load_explicit(&findings[codes[row]], memory_order_acquire));
    return all;
}

static uint32_t *codes_with_null(const MemoSheet *sheet, const Vector *column, Selection rows,
                                 Arena *scratch) {
    Selection nulls = vector_null_rows(column, rows, scratch);
    if (nulls.count == 0) {
        return column->data;
    }
    uint32_t *codes = arena_copy(scratch, column->data, rows.extent * sizeof *codes);
    FOR_EACH_LIVE_ROW(nulls, row, codes[row] = (uint32_t)sheet->capacity);
    return codes;
}

static MUST_USE bool compute_by_entry(Evaluator *evaluator, Batch *batch, const Vector *column,
                                      Selection rows, Vector *result, Error *error) {
    DictionaryMemo *memo = evaluator->memo;
    Arena *scratch = batch->scratch;
    MemoSheet *sheet = cover(evaluator, column->dictionary, rows.count);
    if (sheet == NULL) {
        return evaluator_compute_directly(evaluator, batch, rows, result, error);
    }
    uint32_t *codes = codes_with_null(sheet, column, rows, scratch);
    uint8_t *found = arena_alloc_raw(scratch, rows.extent);
    uint8_t all = look_up(sheet, codes, rows, found);
    if (all & NOT_COMPUTED) {
        Selection open = selection_where_byte(rows, found, NOT_COMPUTED, scratch);
        Selection fresh = without_repeats(codes, open, scratch);
        Vector computed;
        TRY(evaluator_compute_directly(evaluator, batch, fresh, &computed, error) &&
            memo_table_store(memo->table, sheet, &computed, codes, fresh, scratch, error));
        all |= look_up(sheet, codes, open, found);
    }
    if (evaluator->expression->type.id == TYPE_BOOLEAN) {
        *result = vector_allocate_booleans(0, scratch);
        result->data = found;
    } else {
        Dictionary *results = NEW(scratch, Dictionary);
        *results = memo_table_results(memo->table, sheet);
        *result = vector_dictionary(results, codes, NULL);
    }
    if (all & FOUND_NULL) {
        Selection nulls = selection_where_byte(rows, found, FOUND_NULL, scratch);
        vector_keep_valid(result, selection_without(rows, nulls, scratch), rows, scratch);
    }
    return true;
}

/* Among distinct entries only one equals a constant. Once a row has shown which, codes can be compared. */

static bool tests_for_constant(const Expression *test) {
    return test->kind == EXPRESSION_COMPARE &&
           (test->comparison == COMPARE_EQUAL || test->comparison == COMPARE_NOT_EQUAL) &&
           test->arguments.items[0]->kind == EXPRESSION_COLUMN &&
           test->arguments.items[1]->kind == EXPRESSION_CONSTANT &&
           type_info(test->arguments.items[0]->type.id)->key == NULL;
}

static void seek_code(Evaluator *evaluator, const Vector *column, const Vector *result, Selection rows,
                      Arena *scratch) {
    Selection equal =
        vector_rows_where(result, evaluator->expression->comparison == COMPARE_EQUAL, rows, scratch);
    if (equal.count > 0) {
        evaluator->memo->has_sought_code = true;
        evaluator->memo->sought_code = ((const uint32_t *)column->data)[selection_row(equal, 0)];
    }
}

static Vector compare_codes(const Evaluator *evaluator, const Vector *column, Selection rows,
                            Arena *scratch) {
    Vector codes = {.type = type_plain(TYPE_INTEGER),
                    .layout = LAYOUT_INT32,
                    .data = column->data,
                    .validity = column->validity,
                    .bounds = layout_bounds(LAYOUT_INT32)};
    Vector sought = vector_constant(codes.type, &(Value){.integer = evaluator->memo->sought_code}, scratch);
    return vector_compare(evaluator->expression->comparison, &codes, &sought, rows, scratch);
}

bool dictionary_memo_compute(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                             Error *error) {
    const Vector *column = batch_get(batch, evaluator->memo->column, error);
    TRY(column);
    if (column->form != FORM_DICTIONARY) {
        return evaluator_compute_directly(evaluator, batch, rows, result, error);
    }
    turn_to(evaluator, column->dictionary);
    if (evaluator->memo->has_sought_code) {
        *result = compare_codes(evaluator, column, rows, batch->scratch);
        return true;
    }
    TRY(compute_by_entry(evaluator, batch, column, rows, result, error));
    if (column->dictionary->is_distinct && tests_for_constant(evaluator->expression)) {
        seek_code(evaluator, column, result, rows, batch->scratch);
    }
    return true;
}
