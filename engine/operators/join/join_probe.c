/* The left input of a join. A batch's matches come as pairs of row numbers, up to BATCH_ROWS at a time.
 * The pairs are themselves a batch, whose columns are fetched from either side only when the residual
 * condition, or something further on, asks for them. Kinds that give left rows on their own do that
 * last, in the input batch itself. */
#include "engine/execution/evaluate.h"
#include "engine/operators/join/join_internal.h"

typedef struct Probe Probe;

typedef struct PairColumn {
    Probe *probe;
    size_t source; /* a left column's identity, or a right one's field */
} PairColumn;

struct Probe {
    Join *join;
    Evaluator **key_evaluators;
    Evaluator *inequality_evaluators[MOST_INEQUALITIES];
    Evaluator *residual;
    Evaluator *mark_condition;
    PairColumn *left_columns;
    PairColumn *right_columns;

    /* The input batch in hand. */
    Batch *input;
    bool is_resuming;
    const Vector *keys;
    Candidates candidates;
    uint8_t *matched;  /* per row */
    uint8_t *in_doubt; /* per row: the mark's condition was null for some pair */

    /* Its latest pairs. */
    Pairs pairs;
    Batch *paired;
    bool is_row_for_row; /* each input row has exactly one pair, so left columns need no gathering */
    char **build_rows;   /* found on first use */
};

static void *create_probe(Operator *self, Arena *arena) {
    Join *join = CONTAINER_OF(self, Join, probe);
    Probe *probe = NEW(arena, Probe);
    probe->join = join;
    probe->key_evaluators = NEW_ARRAY(arena, Evaluator *, join->keys.count);
    for (size_t index = 0; index < join->keys.count; index++) {
        probe->key_evaluators[index] = evaluator_create(arena, join->keys.items[index].left, join->context);
    }
    for (size_t index = 0; index < join->inequalities.count; index++) {
        probe->inequality_evaluators[index] =
            evaluator_create(arena, join->inequalities.items[index].left, join->context);
    }
    if (join->residual != NULL) {
        probe->residual = evaluator_create(arena, join->residual, join->context);
    }
    if (join->mark_condition != NULL) {
        probe->mark_condition = evaluator_create(arena, join->mark_condition, join->context);
    }
    probe->left_columns = NEW_ARRAY(arena, PairColumn, join->probe_columns.count);
    for (size_t index = 0; index < join->probe_columns.count; index++) {
        probe->left_columns[index] = (PairColumn){probe, join->probe_columns.items[index]};
    }
    probe->right_columns = NEW_ARRAY(arena, PairColumn, join->build_columns.count);
    for (size_t index = 0; index < join->build_columns.count; index++) {
        probe->right_columns[index] = (PairColumn){probe, join->build_columns.items[index].field};
    }
    probe->paired = batch_create(arena, join->query->columns.count);
    return probe;
}

/* The columns of the pairs. */

static bool has_more_pairs(const Probe *probe) {
    return probe->candidates.done < probe->candidates.count;
}

/* When these pairs are all that will come of the input, its lazy columns need only their rows. */
static void narrow_input(Probe *probe, Selection live_pairs) {
    Batch *input = probe->input;
    if (has_more_pairs(probe) || probe->join->traits.gives_unmatched_left ||
        probe->join->traits.gives_matched_left) {
        return;
    }
    uint16_t *rows = selection_allocate(input->scratch, live_pairs.count);
    size_t count = 0;
    uint32_t previous = UINT32_MAX;
    FOR_EACH_LIVE_ROW(live_pairs, pair, {
        uint32_t row = probe->pairs.probe_rows[pair];
        rows[count] = (uint16_t)row;
        count += row != previous;
        previous = row;
    });
    input->live = selection_of(input->live, rows, count);
}

static bool load_left(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    const PairColumn *column = context;
    Probe *probe = column->probe;
    if (probe->input->columns[column->source]->load != NULL) {
        narrow_input(probe, live);
    }
    const Vector *whole = batch_get(probe->input, column->source, error);
    TRY(whole);
    *vector = probe->is_row_for_row ? *whole : vector_take(whole, probe->pairs.probe_rows, live, scratch);
    return true;
}

static RowRefs right_rows(Probe *probe, Selection live, Arena *scratch) {
    const RowStore *store = probe->join->table.rows;
    if (probe->build_rows == NULL) {
        probe->build_rows = row_store_find(store, probe->pairs.build_rows, live, scratch).rows;
    }
    return (RowRefs){.store = store, .rows = probe->build_rows, .live = live};
}

static bool load_right(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    const PairColumn *column = context;
    const JoinTable *table = &column->probe->join->table;
    if (table->rows->count == 1) {
        *vector = rows_read(row_store_page(table->rows, 0, scratch), column->source, scratch);
        vector->form = FORM_CONSTANT;
    } else if (table->dictionaries[column->source].size > 0) {
        const Dictionary *dictionary = &table->dictionaries[column->source];
        uint32_t *codes = column->probe->pairs.build_rows;
        *vector = vector_dictionary(dictionary, codes,
                                    validity_take(dictionary->values.validity, codes, live, scratch));
    } else {
        *vector = rows_read(right_rows(column->probe, live, scratch), column->source, scratch);
    }
    return true;
}

/* Finding pairs. */

static MUST_USE bool start_batch(Probe *probe, Batch *input, Error *error) {
    const Join *join = probe->join;
    probe->input = input;
    TRY(probe->keys = evaluators_compute(probe->key_evaluators, join->keys.count, input, error));
    Selection rows = join_matchable_rows(join, probe->keys, input->live, input->scratch);
    const uint64_t *words = join_words(join, probe->keys, &rows, input->scratch);
    probe->candidates = KERNEL_TABLE(join_kernels)->locate(&join->table.index, words, rows, input->scratch);
    TRY(join_narrow_candidates(join, probe->inequality_evaluators, input, &probe->candidates, error));
    if (join->traits.gives_matched_left || join->traits.gives_unmatched_left) {
        probe->matched = arena_alloc(input->scratch, input->live.extent);
        probe->in_doubt = join->kind == JOIN_MARK ? arena_alloc(input->scratch, input->live.extent) : NULL;
    }
    return true;
}

static bool words_decide(const Probe *probe) {
    return probe->join->table.has_exact_words && probe->residual == NULL && probe->mark_condition == NULL;
}

/* Whether all that matters of a left row is if it has a match. */
static bool stops_at_first_match(const Join *join) {
    return !join->traits.gives_pairs &&
           (join->traits.gives_matched_left || join->traits.gives_unmatched_left);
}

/* Where it only matters whether a row has a match, many equal keys must not make the work quadratic.
 * So right rows that have one are skipped, and left rows try a few entries each, in rounds. */
static Pairs find_pairs(Probe *probe, Arena *scratch) {
    const JoinKernels *kernels = KERNEL_TABLE(join_kernels);
    const JoinTable *table = &probe->join->table;
    Candidates *candidates = &probe->candidates;
    if (table->matches.skips != NULL) {
        return kernels->pair_unmatched(&table->index, candidates, &table->matches, scratch);
    }
    size_t share = BATCH_ROWS;
    if (stops_at_first_match(probe->join)) {
        share = words_decide(probe) ? 1 : BATCH_ROWS / candidates->count;
    }
    return kernels->pair(&table->index, candidates, share, scratch);
}

/* Keeps for the next round the left rows that have no match yet, and entries still to try. */
static void start_next_round(Probe *probe) {
    const Candidates all = probe->candidates;
    size_t count = 0;
    for (size_t at = 0; at < all.count; at++) {
        all.rows[count] = all.rows[at];
        all.next[count] = all.next[at];
        all.end[count] = all.end[at];
        count += !probe->matched[all.rows[at]] & (all.next[at] < all.end[at]);
    }
    probe->candidates.count = count;
    probe->candidates.done = 0;
}

static bool are_row_for_row(Pairs pairs, Selection input) {
    if (pairs.count != input.extent) {
        return false;
    }
    uint32_t differences = 0;
    for (uint32_t pair = 0; pair < pairs.count; pair++) {
        differences |= pairs.probe_rows[pair] ^ pair;
    }
    return differences == 0;
}

static void make_pairs(Probe *probe) {
    const Join *join = probe->join;
    Batch *paired = probe->paired;
    arena_reset(paired->scratch);
    probe->pairs = find_pairs(probe, paired->scratch);
    probe->is_row_for_row = are_row_for_row(probe->pairs, probe->input->live);
    probe->build_rows = NULL;
    paired->live = selection_all(probe->pairs.count);
    for (size_t index = 0; index < join->probe_columns.count; index++) {
        batch_set_lazy(paired, join->probe_columns.items[index], load_left, &probe->left_columns[index]);
    }
    for (size_t index = 0; index < join->build_columns.count; index++) {
        batch_set_lazy(paired, join->build_columns.items[index].column, load_right,
                       &probe->right_columns[index]);
    }
}

static Selection pairs_with_equal_keys(Probe *probe) {
    const Join *join = probe->join;
    Batch *paired = probe->paired;
    Vector *keys = NEW_RAW_ARRAY(paired->scratch, Vector, join->keys.count);
    for (size_t index = 0; index < join->keys.count; index++) {
        keys[index] =
            vector_take(&probe->keys[index], probe->pairs.probe_rows, paired->live, paired->scratch);
    }
    return rows_equal_to(right_rows(probe, paired->live, paired->scratch), keys, join->keys.count,
                         paired->scratch);
}

/* Leaves live only the pairs that match. */
static MUST_USE bool test_pairs(Probe *probe, Error *error) {
    Batch *paired = probe->paired;
    if (!probe->join->table.has_exact_words) {
        paired->live = pairs_with_equal_keys(probe);
    }
    if (probe->residual != NULL) {
        Selection passed;
        TRY(evaluator_select(probe->residual, paired, &passed, error));
        paired->live = passed;
    }
    if (probe->mark_condition != NULL) {
        Vector answers;
        TRY(evaluator_compute(probe->mark_condition, paired, &answers, error));
        Selection unknown = vector_null_rows(&answers, paired->live, paired->scratch);
        FOR_EACH_LIVE_ROW(unknown, pair, probe->in_doubt[probe->pairs.probe_rows[pair]] = true);
        paired->live = vector_rows_where(&answers, true, paired->live, paired->scratch);
    }
    return true;
}

static MUST_USE bool note_matches(Probe *probe, Error *error) {
    const Join *join = probe->join;
    const Pairs pairs = probe->pairs;
    Selection live = probe->paired->live;
    _Atomic uint8_t *right_matched = join->table.matches.rows;
    if (right_matched != NULL) {
        /* Looking first keeps the cache line shared between the workers. */
        FOR_EACH_LIVE_ROW(live, pair, {
            if (!atomic_load_explicit(&right_matched[pairs.build_rows[pair]], memory_order_relaxed)) {
                atomic_store_explicit(&right_matched[pairs.build_rows[pair]], true, memory_order_relaxed);
            }
        });
    }
    uint8_t *matched = probe->matched;
    bool has_second_match = false;
    if (matched != NULL) {
        FOR_EACH_LIVE_ROW(live, pair, {
            has_second_match |= matched[pairs.probe_rows[pair]];
            matched[pairs.probe_rows[pair]] = true;
        });
    }
    if (has_second_match && join->kind == JOIN_SINGLE) {
        FAIL(error, SQLSTATE_CARDINALITY_VIOLATION,
             "more than one row returned by a subquery used as an expression");
    }
    return true;
}

/* Giving left rows. */

static Vector marks(const Probe *probe) {
    const Join *join = probe->join;
    const JoinTable *table = &join->table;
    Selection live = probe->input->live;
    Arena *scratch = probe->input->scratch;
    Selection unmatched = selection_where_byte(live, probe->matched, false, scratch);
    Selection unknown = selection_where_byte(unmatched, probe->in_doubt, true, scratch);
    if (join->key_is_mark_condition && table->saw_null_key) {
        unknown = unmatched;
    } else if (join->key_is_mark_condition && table->rows->count > 0) {
        unknown = vector_null_rows(&probe->keys[0], live, scratch);
    }
    Vector vector = vector_allocate_booleans(0, scratch);
    vector.data = probe->matched;
    vector_keep_valid(&vector, selection_without(live, unknown, scratch), live, scratch);
    return vector;
}

static void give_left_rows(const Probe *probe) {
    const Join *join = probe->join;
    Batch *input = probe->input;
    if (join->kind == JOIN_MARK) {
        batch_set(input, join->mark, marks(probe));
        return;
    }
    if (probe->matched == NULL) {
        input->live = selection_none(input->live);
        return;
    }
    input->live =
        selection_where_byte(input->live, probe->matched, join->traits.gives_matched_left, input->scratch);
    FOR_EACH (right, join->build_columns) {
        if (right.is_wanted && input->live.count > 0) {
            batch_set(input, right.column,
                      vector_null(query_column_type(join->query, right.column), input->scratch));
        }
    }
}

static Step probe_table(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    Probe *probe = state;
    const JoinTraits *traits = &probe->join->traits;
    TRY(probe->is_resuming || start_batch(probe, input, error));
    if (has_more_pairs(probe)) {
        make_pairs(probe);
        TRY(test_pairs(probe, error) && note_matches(probe, error));
        if (stops_at_first_match(probe->join)) {
            start_next_round(probe);
        }
        if (!traits->gives_pairs) {
            probe->paired->live = selection_none(probe->paired->live);
        }
        if (traits->gives_pairs || has_more_pairs(probe)) {
            *output = probe->paired;
            probe->is_resuming = has_more_pairs(probe) || traits->gives_unmatched_left;
            return probe->is_resuming ? STEP_AGAIN : STEP_DONE;
        }
    }
    give_left_rows(probe);
    *output = input;
    probe->is_resuming = false;
    return STEP_DONE;
}

const OperatorMethods join_probe_methods = {.create_state = create_probe, .run = probe_table};
