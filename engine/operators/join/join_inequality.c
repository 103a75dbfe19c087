#include "engine/operators/join/join_inequality.h"

#include "base/endian.h"
#include "engine/operators/join/join_internal.h"
#include "engine/operators/sorter.h"
#include "engine/types/numeric.h"

enum {
    SHORT_SLOT_ENTRIES = 32,
    SCALE_IF_UNKNOWN = 6,
};

bool inequality_from_condition(Arena *arena, const Expression *condition, Bitset left_columns,
                               Bitset right_columns, Inequality *inequality) {
    TRY(condition->kind == EXPRESSION_COMPARE && condition->comparison >= COMPARE_LESS &&
        condition->comparison <= COMPARE_GREATER_OR_EQUAL);
    const Expression *first = condition->arguments.items[0];
    JoinKey key;
    TRY(join_key_from_condition(
        arena, expression_compare(arena, COMPARE_EQUAL, first, condition->arguments.items[1]), left_columns,
        right_columns, &key));
    Comparison comparison =
        key.left == first ? condition->comparison : comparison_mirror(condition->comparison);
    *inequality = (Inequality){.left = key.left, .right = key.right, .comparison = comparison};
    return true;
}

/* Ranks. */

static int64_t clamped(Int128 number) {
    return number < INT64_MIN ? INT64_MIN : number > INT64_MAX ? INT64_MAX : (int64_t)number;
}

static int64_t rank_of_string(const StringView *string) {
    char head[8] = {0};
    memcpy(head, string_data(string), LESSER(string->length, sizeof head));
    return (int64_t)(load_big64(head) ^ (uint64_t)1 << 63);
}

static void rank_numerics(const Vector *values, int scale, Selection valid, Arena *scratch, int64_t *ranks) {
    Vector scaled;
    Selection fitting = vector_to_scaled(values, scale, valid, scratch, &scaled);
    FOR_EACH_LIVE_ROW(fitting, row, ranks[row] = clamped(vector_integer(&scaled, row)));
    Selection others = selection_without(valid, fitting, scratch);
    FOR_EACH_LIVE_ROW(others, row, {
        Value value = vector_get(values, row, scratch);
        Int128 floored = 0;
        ScaledFit fit = numeric_to_scaled(&value.string, scale, &floored);
        ranks[row] = fit == SCALED_TOO_LOW    ? INT64_MIN
                     : fit == SCALED_TOO_HIGH ? INT64_MAX
                                              : clamped(floored);
    });
}

/* Whether different values always get different ranks. */
static bool has_exact_ranks(const Inequality *inequality) {
    TypeId type = inequality->left->type.id;
    return type != TYPE_NUMERIC && type_key_layout(type) <= LAYOUT_INT64;
}

/* A null gets `for_null`. */
static int64_t *rank_values(const Inequality *inequality, const Vector *values, Selection live,
                            int64_t for_null, Arena *scratch) {
    int64_t *ranks = NEW_RAW_ARRAY(scratch, int64_t, live.extent);
    Selection valid = vector_valid_rows(values, live, scratch);
    if (values->type.id == TYPE_NUMERIC) {
        int scale = GREATER(inequality->left->type.scale, inequality->right->type.scale);
        rank_numerics(values, scale == UNKNOWN_SCALE ? SCALE_IF_UNKNOWN : scale, valid, scratch, ranks);
    } else {
        Vector keys = vector_keys(values, valid, scratch);
        FOR_EACH_LIVE_ROW(valid, row,
                          ranks[row] = keys.layout == LAYOUT_STRING
                                           ? rank_of_string(vector_string(&keys, row))
                                           : clamped(vector_integer(&keys, row)));
    }
    if (inequality->comparison == COMPARE_LESS || inequality->comparison == COMPARE_LESS_OR_EQUAL) {
        FOR_EACH_LIVE_ROW(valid, row, ranks[row] = ~ranks[row]);
    }
    Selection nulls = selection_without(live, valid, scratch);
    FOR_EACH_LIVE_ROW(nulls, row, ranks[row] = for_null);
    return ranks;
}

/* Building. */

/* What is sorted: a row of these for each entry of the index, by the first two. */
typedef enum Field {
    FIELD_SLOT_START,
    FIELD_RANK, /* one for each inequality */
    FIELD_ROW = FIELD_RANK + MOST_INEQUALITIES,
    FIELD_WORD,
    FIELD_COUNT,
} Field;

static bool rank_page(const JoinTable *table, Evaluator *const *evaluators, size_t page, Batch *batch,
                      Vector *fields) {
    const Join *join = table->join;
    batch->live = page_rows(page, table->keyed_count);
    join_table_offer_page(table, page, batch);
    for (size_t index = 0; index < FIELD_COUNT; index++) {
        fields[index] = vector_allocate(type_plain(TYPE_BIGINT), LAYOUT_INT64, 0, batch->scratch);
        fields[index].data = NEW_ARRAY(batch->scratch, int64_t, batch->live.count);
    }
    for (size_t index = 0; index < join->inequalities.count; index++) {
        Vector values;
        Error unless_paired;
        TRY(evaluator_compute(evaluators[index], batch, &values, &unless_paired));
        fields[FIELD_RANK + index].data =
            rank_values(&join->inequalities.items[index], &values, batch->live, INT64_MAX, batch->scratch);
    }
    const uint64_t *words = join_table_page_words(table, page, batch->scratch);
    Candidates slots = KERNEL_TABLE(join_kernels)->locate(&table->index, words, batch->live, batch->scratch);
    FOR_EACH_LIVE_ROW(batch->live, row, {
        ((int64_t *)fields[FIELD_SLOT_START].data)[row] = slots.next[row];
        ((int64_t *)fields[FIELD_ROW].data)[row] = (int64_t)(page * BATCH_ROWS + row);
        ((int64_t *)fields[FIELD_WORD].data)[row] = (int64_t)words[row];
    });
    return true;
}

/* Stops short if a side fails for some row. That is no error yet, since no pair may ever have that row. */
static MUST_USE RowStore *rank_rows(const JoinTable *table, Arena *arena, Error *error) {
    const Join *join = table->join;
    Type types[FIELD_COUNT];
    for (size_t index = 0; index < FIELD_COUNT; index++) {
        types[index] = type_plain(TYPE_BIGINT);
    }
    RowStore *ranked = row_store_create(arena, row_layout_create(arena, types, FIELD_COUNT, 0), join->budget);
    Evaluator *evaluators[MOST_INEQUALITIES] = {0};
    for (size_t index = 0; index < join->inequalities.count; index++) {
        evaluators[index] = evaluator_create(arena, join->inequalities.items[index].right, join->context);
    }
    Batch *batch = batch_create(arena, join->query->columns.count);
    Vector fields[FIELD_COUNT];
    for (size_t page = 0;
         page < page_count(table->keyed_count) && rank_page(table, evaluators, page, batch, fields); page++) {
        TRY(cancel_check(join->context->cancel, error) &&
            row_store_append(ranked, fields, batch->live, batch->scratch, error));
        arena_reset(batch->scratch);
    }
    return ranked;
}

static int64_t stored_integer(const RowStore *ranked, const char *row, size_t field) {
    return (int64_t)load_little64(row + ranked->layout->fields[field].offset);
}

static MUST_USE bool grow_tree(MinimumTree *tree, size_t count, Budget *budget, Arena *owner, Error *error) {
    for (tree->level_count = 1; count > TREE_FANOUT; tree->level_count++) {
        const int64_t *below = tree->levels[tree->level_count - 1];
        size_t parent_count = (count + TREE_FANOUT - 1) / TREE_FANOUT;
        int64_t *parents = budget_alloc(budget, owner, parent_count * sizeof *parents, error);
        TRY(tree->levels[tree->level_count] = parents);
        for (size_t at = 0; at < count; at++) {
            int64_t *parent = &parents[at / TREE_FANOUT];
            *parent = at % TREE_FANOUT == 0 ? below[at] : LESSER(*parent, below[at]);
        }
        count = parent_count;
    }
    return true;
}

static MUST_USE bool rewrite_entries(JoinTable *table, const RowStore *ranked, const Sorter *sorter,
                                     Error *error) {
    const Join *join = table->join;
    JoinIndex *index = &table->index;
    int64_t *ranks[MOST_INEQUALITIES] = {0};
    for (size_t at = 0; at < join->inequalities.count; at++) {
        TRY(ranks[at] = budget_alloc(join->budget, table->arena, ranked->count * sizeof(int64_t), error));
    }
    for (size_t entry = 0; entry < ranked->count; entry++) {
        const char *row = sorter_row(sorter, entry);
        index->entries[entry] = (uint32_t)stored_integer(ranked, row, FIELD_ROW);
        if (index->bitmap == NULL) {
            index->entry_words[entry] = (uint64_t)stored_integer(ranked, row, FIELD_WORD);
        }
        for (size_t at = 0; at < join->inequalities.count; at++) {
            ranks[at][entry] = stored_integer(ranked, row, FIELD_RANK + at);
        }
    }
    table->first_ranks = ranks[0];
    index->second_ranks.levels[0] = ranks[1];
    return ranks[1] == NULL ||
           grow_tree(&index->second_ranks, ranked->count, join->budget, table->arena, error);
}

static bool has_long_slot(const JoinIndex *index) {
    for (size_t slot = 0; index->starts != NULL && slot < index->slot_count; slot++) {
        if (index->starts[slot + 1] - index->starts[slot] > SHORT_SLOT_ENTRIES) {
            return true;
        }
    }
    return false;
}

/* The order only saves time, so the join does without if others take the room that there was for it. */
bool join_sort_slots(JoinTable *table, Arena *scratch, Error *error) {
    const Join *join = table->join;
    if (!has_long_slot(&table->index) ||
        !budget_has_room(join->budget, table->keyed_count * SORTING_BYTES_PER_ROW)) {
        return true;
    }
    const RowStore *ranked = rank_rows(table, scratch, error);
    if (ranked == NULL || ranked->count < table->keyed_count) {
        return ranked != NULL || error_has_code(error, SQLSTATE_OUT_OF_MEMORY);
    }
    SortKey keys[FIELD_RANK + 1] = {0};
    Sorter *sorter =
        sorter_create(scratch, ranked, (SortOrder){.keys = {.items = keys, .count = COUNT_OF(keys)}},
                      join->budget, join->context->cancel);
    return sorter_run(sorter, error) ? rewrite_entries(table, ranked, sorter, error)
                                     : error_has_code(error, SQLSTATE_OUT_OF_MEMORY);
}

/* Probing. */

/* The greatest right rank that each row may match; NULL if the side fails, which is left to the pairs. */
static const int64_t *rank_limits(const Inequality *inequality, Evaluator *evaluator, Batch *input,
                                  Selection rows) {
    Vector values;
    Error unless_paired;
    TRY(evaluator_compute_rows(evaluator, input, rows, &values, &unless_paired));
    int64_t *limits = rank_values(inequality, &values, rows, INT64_MIN, input->scratch);
    if (has_exact_ranks(inequality) &&
        (inequality->comparison == COMPARE_LESS || inequality->comparison == COMPARE_GREATER)) {
        FOR_EACH_LIVE_ROW(rows, row, limits[row] -= limits[row] > INT64_MIN);
    }
    return limits;
}

static uint32_t first_above(const int64_t *ranks, uint32_t begin, uint32_t end, int64_t limit) {
    while (begin < end) {
        uint32_t middle = begin + (end - begin) / 2;
        bool is_above = ranks[middle] > limit;
        begin = is_above ? begin : middle + 1;
        end = is_above ? middle : end;
    }
    return begin;
}

bool join_narrow_candidates(const JoinTable *table, Evaluator *const *evaluators, Batch *input,
                            Candidates *candidates, Error *error) {
    const Join *join = table->join;
    if (table->first_ranks == NULL || candidates->count == 0) {
        return true;
    }
    /* Only the expressions' own failures may be put off, not a failure to read their columns. */
    FOR_EACH_BIT (column, join->inequality_columns) {
        TRY(batch_get(input, column, error));
    }
    Selection rows = selection_of(input->live, candidates->rows, candidates->count);
    const int64_t *limits = rank_limits(&join->inequalities.items[0], evaluators[0], input, rows);
    for (size_t at = 0; limits != NULL && at < candidates->count; at++) {
        candidates->end[at] = first_above(table->first_ranks, candidates->next[at], candidates->end[at],
                                          limits[candidates->rows[at]]);
    }
    if (join->inequalities.count > 1) {
        candidates->second_limits = rank_limits(&join->inequalities.items[1], evaluators[1], input, rows);
    }
    return true;
}
