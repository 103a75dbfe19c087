/* Keeps the rows that pass a list of tests: conditions, and the filters that joins send to a scan.
 * Columns are lazy, so the order of the tests decides how much is read at all. Each task measures
 * them as it goes, and puts first the ones that remove rows at the least cost. */
#include "base/clock.h"
#include "engine/execution/evaluate.h"
#include "engine/operators/key_filter.h"
#include "engine/operators/operators.h"

enum {
    FIRST_REVIEW_BATCHES = 4,
    LONGEST_REVIEW_BATCHES = 128,
    ROWS_TO_JUDGE_BY = 1024,
    /* Reading the clock costs as much as a cheap test, so after the first batches few are measured. */
    ALL_MEASURED_BATCHES = 16,
    BATCHES_PER_MEASURED = 8,
    FIRST_TRIAL_BATCHES = 8,
    BATCHES_PER_TRIAL = 8 * BATCHES_PER_MEASURED,
};

/* The join will drop the rows anyway, so a filter of its that keeps more than this is not worth running. */
#define USELESS_PASS_RATE 0.9

typedef struct Test {
    Evaluator *condition; /* or else: */
    const RuntimeFilter *runtime_filter;
    bool is_resting;
    double rows_in;
    double rows_out;
    double nanoseconds;
} Test;

typedef struct Filter {
    Operator base;
    const StatementContext *context;
    ExpressionList conditions;
    RuntimeFilterList runtime_filters;
} Filter;

typedef struct FilterState {
    ARRAY(Test) tests;
    /* The tests before this one cannot fail and may run in any order. The rest keep theirs, and so
     * each sees no row that it would not have seen as written. */
    size_t movable_count;
    size_t batches_seen;
    size_t next_review;
    size_t trial_count;
} FilterState;

static void add_conditions(FilterState *state, const Filter *filter, bool movable, Arena *arena) {
    FOR_EACH (condition, filter->conditions) {
        if (movable == (!expression_can_fail(condition) && !expression_is_volatile(condition))) {
            ARRAY_PUSH(arena, &state->tests,
                       (Test){.condition = evaluator_create(arena, condition, filter->context)});
        }
    }
}

static void *create_tests(Operator *self, Arena *arena) {
    const Filter *filter = CONTAINER_OF(self, Filter, base);
    FilterState *state = NEW(arena, FilterState);
    add_conditions(state, filter, true, arena);
    FOR_EACH (runtime_filter, filter->runtime_filters) {
        if (runtime_filter->keys->kind != KEY_FILTER_NONE) {
            ARRAY_PUSH(arena, &state->tests, (Test){.runtime_filter = runtime_filter});
        }
    }
    state->movable_count = state->tests.count;
    add_conditions(state, filter, false, arena);
    state->next_review = FIRST_REVIEW_BATCHES;
    return state;
}

/* A test that has not been tried comes first, so that it is. */
static double cost_per_removed_row(const Test *test) {
    return test->rows_in == 0 ? 0 : test->nanoseconds / (test->rows_in - test->rows_out + 1);
}

static void review_tests(FilterState *state) {
    Test *tests = state->tests.items;
    for (size_t index = 0; index < state->movable_count; index++) {
        Test test = tests[index];
        /* One that rested is tried again, since sorted data can change its worth. */
        test.is_resting = test.runtime_filter != NULL && test.rows_in >= ROWS_TO_JUDGE_BY &&
                          test.rows_out > USELESS_PASS_RATE * test.rows_in;
        double kept = test.is_resting ? 0.25 : 0.75;
        test.rows_in *= kept;
        test.rows_out *= kept;
        test.nanoseconds *= kept;

        size_t place = index;
        for (; place > 0 && cost_per_removed_row(&tests[place - 1]) > cost_per_removed_row(&test); place--) {
            tests[place] = tests[place - 1];
        }
        tests[place] = test;
    }
    state->next_review += LESSER(state->batches_seen, LONGEST_REVIEW_BATCHES);
}

static MUST_USE bool apply_test(const Test *test, Batch *batch, Error *error) {
    if (test->condition != NULL) {
        Selection passed;
        TRY(evaluator_select(test->condition, batch, &passed, error));
        batch->live = passed;
        return true;
    }
    const Vector *keys = batch_get(batch, test->runtime_filter->column, error);
    TRY(keys);
    batch->live = key_filter_select(test->runtime_filter->keys, keys, batch->live, batch->scratch);
    return true;
}

static MUST_USE bool measure_test(Test *test, Batch *batch, Error *error) {
    int64_t started = clock_nanoseconds();
    test->rows_in += batch->live.count;
    TRY(apply_test(test, batch, error));
    test->rows_out += batch->live.count;
    test->nanoseconds += (double)(clock_nanoseconds() - started);
    return true;
}

/* A test that only gets the few rows that others leave looks dear, as each is a cache miss, and so would
 * never move up. Now and then another one goes first. */
static size_t choose_leader(FilterState *state) {
    bool is_trial =
        state->batches_seen <= FIRST_TRIAL_BATCHES || state->batches_seen % BATCHES_PER_TRIAL == 0;
    return is_trial && state->movable_count > 0 ? state->trial_count++ % state->movable_count : 0;
}

static Step filter_rows(Operator *self, void *own, Batch *input, Batch **output, Error *error) {
    FilterState *state = own;
    if (state->batches_seen++ == state->next_review) {
        review_tests(state);
    }
    bool is_measured =
        state->batches_seen <= ALL_MEASURED_BATCHES || state->batches_seen % BATCHES_PER_MEASURED == 0;
    size_t leader = choose_leader(state);
    for (size_t index = 0; index < state->tests.count && input->live.count > 0; index++) {
        Test *test = &state->tests.items[index == 0 ? leader : index - (index <= leader)];
        TRY(test->is_resting ||
            (is_measured ? measure_test(test, input, error) : apply_test(test, input, error)));
    }
    *output = input;
    return STEP_DONE;
}

Operator *filter_operator(Workshop workshop, ExpressionList conditions, RuntimeFilterList runtime_filters) {
    static const OperatorMethods methods = {.create_state = create_tests, .run = filter_rows};
    Filter *filter = NEW(workshop.query->arena, Filter);
    *filter = (Filter){.base.methods = &methods,
                       .context = workshop.context,
                       .conditions = conditions,
                       .runtime_filters = runtime_filters};
    return &filter->base;
}
