#include "base/arena_meter.h"
#include "engine/execution/concealment.h"
#include "engine/execution/dictionary_memo.h"
#include "engine/execution/statement_meter.h"
#include "engine/execution/value_set.h"
#include "engine/functions/by_value.h"
#include "engine/functions/text/appending.h"

enum {
    ROWS_PER_COUNT = 4 * BATCH_ROWS,
    LEAST_PARTS_APPENDED_AT_ONCE = 4,
};

/* What an expression's value depends on. */
typedef struct Inputs {
    const Expression *column; /* one of the columns, or NULL */
    bool has_others;          /* more columns, or a volatile function */
} Inputs;

static void add_inputs(Inputs *inputs, Inputs more) {
    bool differ =
        inputs->column != NULL && more.column != NULL && inputs->column->column != more.column->column;
    inputs->has_others |= more.has_others || differ;
    if (more.column != NULL) {
        inputs->column = more.column;
    }
}

/* Numerics are left out on both sides: they would be remembered in their slow, general form. */
static bool suits_memo(const Expression *expression, const Expression *only_column) {
    TRY(expression->kind != EXPRESSION_CALL || !expression->function->takes_dictionaries);
    return expression->kind != EXPRESSION_COLUMN && expression->type.id != TYPE_NUMERIC &&
           only_column->type.id != TYPE_NUMERIC && type_info(only_column->type.id)->layout == LAYOUT_STRING;
}

static bool appends_text(const Expression *expression) {
    return expression->kind == EXPRESSION_CALL && function_appends_text(expression->function);
}

static void add_appended_parts(Arena *arena, const Expression *expression, Expression *run) {
    if (!appends_text(expression)) {
        ARRAY_PUSH(arena, &run->arguments, expression_cast(arena, expression, type_plain(TYPE_TEXT)));
        return;
    }
    run->is_concealed |= expression->is_concealed;
    FOR_EACH (argument, expression->arguments) {
        add_appended_parts(arena, argument, run);
    }
}

static const Expression *append_at_once(Arena *arena, const Expression *appending) {
    Expression *run = expression_create(arena, EXPRESSION_CALL, appending->type, NULL, 0);
    run->function = &append_all_function;
    add_appended_parts(arena, appending, run);
    return run->arguments.count >= LEAST_PARTS_APPENDED_AT_ONCE ? run : appending;
}

static Evaluator *create_node(Arena *arena, const Expression *expression, const StatementContext *context,
                              Inputs *inputs) {
    expression = appends_text(expression) ? append_at_once(arena, expression) : expression;
    Evaluator *evaluator = NEW(arena, Evaluator);
    *evaluator = (Evaluator){.expression = expression, .context = context, .arena = arena};
    *inputs = (Inputs){
        .column = expression->kind == EXPRESSION_COLUMN ? expression : NULL,
        .has_others =
            expression->kind == EXPRESSION_CALL && expression->function->volatility == VOLATILITY_VOLATILE,
    };
    size_t count = expression->kind == EXPRESSION_IN ? 1 : expression->arguments.count;
    evaluator->arguments = NEW_ARRAY(arena, Evaluator *, count);
    for (size_t index = 0; index < count; index++) {
        Inputs argument_inputs;
        evaluator->arguments[index] =
            create_node(arena, expression->arguments.items[index], context, &argument_inputs);
        add_inputs(inputs, argument_inputs);
    }
    if (expression->kind == EXPRESSION_CONSTANT) {
        evaluator->constant = vector_constant(expression->type, &expression->value, arena);
    }
    if (inputs->column != NULL && !inputs->has_others && suits_memo(expression, inputs->column)) {
        evaluator->memo = dictionary_memo_create(arena, inputs->column->column);
        for (size_t index = 0; index < count; index++) {
            evaluator->arguments[index]->memo = NULL;
        }
    }
    return evaluator;
}

Evaluator *evaluator_create(Arena *arena, const Expression *expression, const StatementContext *context) {
    Inputs inputs;
    return create_node(arena, expression, context, &inputs);
}

static MUST_USE bool compute(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                             Error *error) {
    if (rows.count == 0) {
        *result = vector_null(evaluator->expression->type, batch->scratch);
        return true;
    }
    if (evaluator->memo != NULL) {
        return dictionary_memo_compute(evaluator, batch, rows, result, error);
    }
    return evaluator_compute_directly(evaluator, batch, rows, result, error);
}

/* The rows for which a condition is `wanted`; null is neither true nor false. */
static MUST_USE bool select_rows(Evaluator *evaluator, bool wanted, Batch *batch, Selection rows,
                                 Selection *selected, Error *error);

/* For a true AND or a false OR, every term must be so. */
static MUST_USE bool select_all_terms(Evaluator *evaluator, bool wanted, Batch *batch, Selection rows,
                                      Selection *selected, Error *error) {
    for (size_t index = 0; index < evaluator->expression->arguments.count && rows.count > 0; index++) {
        TRY(select_rows(evaluator->arguments[index], wanted, batch, rows, &rows, error));
    }
    *selected = rows;
    return true;
}

/* For a true OR or a false AND, one term is enough. */
static MUST_USE bool select_any_term(Evaluator *evaluator, bool wanted, Batch *batch, Selection rows,
                                     Selection *selected, Error *error) {
    Selection undecided = rows;
    for (size_t index = 0; index < evaluator->expression->arguments.count && undecided.count > 0; index++) {
        Selection decided;
        TRY(select_rows(evaluator->arguments[index], wanted, batch, undecided, &decided, error));
        undecided = selection_without(undecided, decided, batch->scratch);
    }
    *selected = selection_without(rows, undecided, batch->scratch);
    return true;
}

static bool select_rows(Evaluator *evaluator, bool wanted, Batch *batch, Selection rows, Selection *selected,
                        Error *error) {
    ExpressionKind kind = evaluator->expression->kind;
    if (evaluator->memo == NULL && kind == EXPRESSION_NOT) {
        return select_rows(evaluator->arguments[0], !wanted, batch, rows, selected, error);
    }
    if (evaluator->memo == NULL && (kind == EXPRESSION_AND || kind == EXPRESSION_OR)) {
        return (kind == EXPRESSION_AND) == wanted
                   ? select_all_terms(evaluator, wanted, batch, rows, selected, error)
                   : select_any_term(evaluator, wanted, batch, rows, selected, error);
    }
    Vector condition;
    TRY(compute(evaluator, batch, rows, &condition, error));
    *selected = vector_rows_where(&condition, wanted, rows, batch->scratch);
    return true;
}

static Vector booleans_true_for(Selection rows, Arena *arena) {
    Vector result = vector_allocate_booleans(rows.extent, arena);
    uint8_t *bytes = memset(result.data, 0, rows.extent);
    FOR_EACH_LIVE_ROW(rows, row, bytes[row] = 1);
    return result;
}

/* AND and OR: the `decisive` value settles a row, and a null only leaves it in doubt. */
static MUST_USE bool compute_connective(Evaluator *evaluator, bool decisive, Batch *batch, Selection rows,
                                        Vector *result, Error *error) {
    Arena *scratch = batch->scratch;
    Selection undecided = rows;
    uint64_t saw_null[BATCH_WORDS] = {0};
    for (size_t index = 0; index < evaluator->expression->arguments.count && undecided.count > 0; index++) {
        Vector term;
        TRY(compute(evaluator->arguments[index], batch, undecided, &term, error));
        selection_mark(vector_null_rows(&term, undecided, scratch), saw_null);
        undecided =
            selection_without(undecided, vector_rows_where(&term, decisive, undecided, scratch), scratch);
    }
    *result = booleans_true_for(decisive ? selection_without(rows, undecided, scratch) : undecided, scratch);
    Selection in_doubt = selection_where_set(undecided, saw_null, scratch);
    vector_keep_valid(result, selection_without(rows, in_doubt, scratch), rows, scratch);
    return true;
}

static MUST_USE bool compute_not(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                 Error *error) {
    Vector argument;
    TRY(compute(evaluator->arguments[0], batch, rows, &argument, error));
    Vector falsehood = vector_constant(argument.type, &(Value){.integer = 0}, batch->scratch);
    *result = vector_compare(COMPARE_EQUAL, &argument, &falsehood, rows, batch->scratch);
    return true;
}

static MUST_USE bool compute_case(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                  Error *error) {
    size_t branch_count = evaluator->expression->arguments.count / 2 + 1;
    Vector *parts = NEW_RAW_ARRAY(batch->scratch, Vector, branch_count);
    Selection *taken = NEW_RAW_ARRAY(batch->scratch, Selection, branch_count);
    Selection undecided = rows;
    size_t branch = 0;
    for (; undecided.count > 0; branch++) {
        Evaluator **next = &evaluator->arguments[2 * branch];
        taken[branch] = undecided;
        if (branch + 1 < branch_count) {
            TRY(select_rows(*next++, true, batch, undecided, &taken[branch], error));
        }
        TRY(compute(*next, batch, taken[branch], &parts[branch], error));
        undecided = selection_without(undecided, taken[branch], batch->scratch);
    }
    *result = vector_merge(evaluator->expression->type, parts, taken, branch, rows, batch->scratch);
    return true;
}

static MUST_USE bool compute_coalesce(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                      Error *error) {
    size_t count = evaluator->expression->arguments.count;
    Vector *parts = NEW_RAW_ARRAY(batch->scratch, Vector, count);
    Selection *taken = NEW_RAW_ARRAY(batch->scratch, Selection, count);
    Selection undecided = rows;
    size_t used = 0;
    for (; used < count && undecided.count > 0; used++) {
        TRY(compute(evaluator->arguments[used], batch, undecided, &parts[used], error));
        taken[used] = undecided;
        undecided = vector_null_rows(&parts[used], undecided, batch->scratch);
    }
    *result = vector_merge(evaluator->expression->type, parts, taken, used, rows, batch->scratch);
    return true;
}

/* Only now and then, so that a small query never asks what kind of function it has. */
static void count_single_values(Evaluator *evaluator, size_t rows) {
    evaluator->uncounted_rows += rows;
    if (evaluator->uncounted_rows < ROWS_PER_COUNT || evaluator->context->meter == NULL) {
        return;
    }
    if (!evaluator->is_known_as_slow) {
        evaluator->is_known_as_slow = function_works_by_value(evaluator->expression->function);
        evaluator->is_known_as_fast = !evaluator->is_known_as_slow;
    }
    if (evaluator->is_known_as_slow) {
        evaluator->context->meter->single_values += evaluator->uncounted_rows;
    }
    evaluator->uncounted_rows = 0;
}

static MUST_USE bool run_kernel(Evaluator *evaluator, const Vector *arguments, Selection rows, Arena *scratch,
                                Vector *result, Error *error) {
    const Expression *expression = evaluator->expression;
    Call call = {.function = expression->function,
                 .arguments = arguments,
                 .argument_count = expression->arguments.count,
                 .result_type = expression->type,
                 .live = rows,
                 .environment = &evaluator->context->environment,
                 .scratch = scratch,
                 .budget = evaluator->context->budget,
                 .state = &evaluator->state,
                 .state_arena = evaluator->arena};
    /* One kernel can take long over a batch of large values, and an expression has many. */
    TRY(cancel_check(evaluator->context->cancel, error) && arena_check(scratch, error));
    if (!expression->function->kernel(&call, result, error)) {
        if (!expression->is_concealed) {
            concealment_exempt(error);
        }
        return false;
    }
    if (!evaluator->is_known_as_fast) {
        count_single_values(evaluator, rows.count);
    }
    vector_set_type(result, expression->type);
    return true;
}

static MUST_USE bool compute_call(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                  Error *error) {
    const Expression *expression = evaluator->expression;
    Arena *scratch = batch->scratch;
    Vector *arguments = NEW_RAW_ARRAY(scratch, Vector, expression->arguments.count);
    Selection valid = rows;
    bool is_constant = expression->function->volatility != VOLATILITY_VOLATILE;
    for (size_t index = 0; index < expression->arguments.count; index++) {
        TRY(compute(evaluator->arguments[index], batch, rows, &arguments[index], error));
        if (!expression->function->takes_dictionaries) {
            arguments[index] = vector_decode(&arguments[index], rows, scratch);
        }
        is_constant &= arguments[index].form == FORM_CONSTANT;
        if (!expression->function->accepts_nulls) {
            valid = vector_valid_rows(&arguments[index], valid, scratch);
        }
    }
    if (valid.count == 0) {
        return compute(evaluator, batch, valid, result, error);
    }
    if (is_constant) {
        TRY(run_kernel(evaluator, arguments, selection_all(1), scratch, result, error));
        *result = vector_decode(result, selection_all(1), scratch);
        result->form = FORM_CONSTANT;
        return true;
    }
    TRY(run_kernel(evaluator, arguments, valid, scratch, result, error));
    if (valid.count < rows.count) {
        *result = vector_flatten(result, valid, scratch);
        vector_keep_valid(result, valid, rows, scratch);
    }
    return true;
}

static MUST_USE bool compute_comparison(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                        Error *error) {
    Vector left;
    Vector right;
    TRY(compute(evaluator->arguments[0], batch, rows, &left, error) &&
        compute(evaluator->arguments[1], batch, rows, &right, error));
    *result = vector_compare(evaluator->expression->comparison, &left, &right, rows, batch->scratch);
    return true;
}

static MUST_USE bool compute_test(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                  Error *error) {
    Vector tested;
    TRY(compute(evaluator->arguments[0], batch, rows, &tested, error));
    if (evaluator->expression->kind == EXPRESSION_IS_NULL) {
        *result = booleans_true_for(vector_null_rows(&tested, rows, batch->scratch), batch->scratch);
        return true;
    }
    if (evaluator->set == NULL) {
        evaluator->set = value_set_create(evaluator->arena, evaluator->expression);
    }
    *result = value_set_test(evaluator->set, &tested, rows, batch->scratch);
    return true;
}

bool evaluator_compute_directly(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                                Error *error) {
    const Expression *expression = evaluator->expression;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        *result = evaluator->constant;
        return true;
    case EXPRESSION_COLUMN: {
        const Vector *column = batch_get(batch, expression->column, error);
        TRY(column);
        *result = *column;
        return true;
    }
    case EXPRESSION_CALL:
        return compute_call(evaluator, batch, rows, result, error);
    case EXPRESSION_COMPARE:
        return compute_comparison(evaluator, batch, rows, result, error);
    case EXPRESSION_IN:
    case EXPRESSION_IS_NULL:
        return compute_test(evaluator, batch, rows, result, error);
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        return compute_connective(evaluator, expression->kind == EXPRESSION_OR, batch, rows, result, error);
    case EXPRESSION_NOT:
        return compute_not(evaluator, batch, rows, result, error);
    case EXPRESSION_CASE:
        return compute_case(evaluator, batch, rows, result, error);
    case EXPRESSION_COALESCE:
        return compute_coalesce(evaluator, batch, rows, result, error);
    case EXPRESSION_PARAMETER:
    case EXPRESSION_SUBQUERY:
    case EXPRESSION_AGGREGATE:
        break;
    }
    FAIL(error, SQLSTATE_INTERNAL_ERROR, "an expression of kind %d cannot be evaluated",
         (int)expression->kind);
}

bool evaluator_compute(Evaluator *evaluator, Batch *batch, Vector *result, Error *error) {
    return compute(evaluator, batch, batch->live, result, error);
}

bool evaluator_compute_rows(Evaluator *evaluator, Batch *batch, Selection rows, Vector *result,
                            Error *error) {
    return compute(evaluator, batch, rows, result, error);
}

bool evaluator_select(Evaluator *evaluator, Batch *batch, Selection *passed, Error *error) {
    return select_rows(evaluator, true, batch, batch->live, passed, error);
}

Evaluator **evaluators_create(Arena *arena, ExpressionList expressions, const StatementContext *context) {
    Evaluator **evaluators = NEW_ARRAY(arena, Evaluator *, expressions.count);
    for (size_t index = 0; index < expressions.count; index++) {
        evaluators[index] = evaluator_create(arena, expressions.items[index], context);
    }
    return evaluators;
}

Vector *evaluators_compute(Evaluator *const *evaluators, size_t count, Batch *batch, Error *error) {
    Vector *results = NEW_RAW_ARRAY(batch->scratch, Vector, count);
    for (size_t index = 0; index < count; index++) {
        TRY(evaluator_compute(evaluators[index], batch, &results[index], error));
    }
    return results;
}

bool expression_evaluate(const Expression *expression, const StatementContext *context, Arena *arena,
                         Value *value, Error *error) {
    if (expression->kind == EXPRESSION_CONSTANT) {
        *value = expression->value;
        return true;
    }
    Arena *scratch = arena_create_beside(arena);
    Batch batch = {.live = selection_all(1), .scratch = scratch};
    Vector result;
    bool succeeded =
        evaluator_compute(evaluator_create(scratch, expression, context), &batch, &result, error);
    if (succeeded) {
        Value computed = vector_get(&result, 0, scratch);
        *value = computed.is_null ? computed : value_copy(expression->type.id, &computed, arena);
    }
    arena_destroy(scratch);
    return succeeded;
}
