/* Operators that make new batches out of an input's rows: set-returning functions, which repeat rows, and
 * the chopping into tiny batches that tests ask for. */
#include "engine/execution/evaluate.h"
#include "engine/operators/operators.h"

/* A batch each of whose rows is some row of the input. */
typedef struct Repeater {
    ColumnList columns;
    Batch *input;
    Batch *output;
    uint32_t rows[BATCH_ROWS];
    size_t next; /* of the input's live rows; 0 between batches, unless a row is under way */
} Repeater;

typedef struct RepeatedColumn {
    const Repeater *repeater;
    ColumnId column;
} RepeatedColumn;

static bool load_repeated(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    const RepeatedColumn *repeated = context;
    const Vector *whole = batch_get(repeated->repeater->input, repeated->column, error);
    TRY(whole);
    *vector = vector_take(whole, repeated->repeater->rows, live, scratch);
    return true;
}

/* Once the output's scratch is reset and `rows` is filled. */
static Step give_repeated(Repeater *repeater, Batch *input, size_t count, Batch **output) {
    repeater->input = input;
    *output = repeater->output;
    repeater->output->live = selection_all(count);
    FOR_EACH (column, repeater->columns) {
        RepeatedColumn *repeated = NEW(repeater->output->scratch, RepeatedColumn);
        *repeated = (RepeatedColumn){.repeater = repeater, .column = column};
        batch_set_lazy(repeater->output, column, load_repeated, repeated);
    }
    if (repeater->next < input->live.count) {
        return STEP_AGAIN;
    }
    repeater->next = 0;
    return STEP_DONE;
}

typedef struct Expand {
    Operator base;
    Workshop workshop;
    const ExpandPlan *plan;
    ColumnList passed;
} Expand;

static void start_repeater(Repeater *repeater, const Expand *expand, Arena *arena) {
    repeater->columns = expand->passed;
    repeater->output = batch_create(arena, expand->workshop.query->columns.count);
}

static void *create_chopper(Operator *self, Arena *arena) {
    Repeater *repeater = NEW(arena, Repeater);
    start_repeater(repeater, CONTAINER_OF(self, Expand, base), arena);
    return repeater;
}

static Step chop(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    Repeater *repeater = state;
    size_t count = LESSER(input->live.count - repeater->next,
                          CONTAINER_OF(self, Expand, base)->workshop.context->batch_rows);
    for (size_t at = 0; at < count; at++) {
        repeater->rows[at] = (uint32_t)selection_row(input->live, repeater->next++);
    }
    arena_reset(repeater->output->scratch);
    return give_repeated(repeater, input, count, output);
}

/* One call of a set-returning function, in one task. */
typedef struct Generator {
    const SetCall *plan;
    Evaluator **evaluators;
    void *state;
    Call call;
    const Vector *arguments; /* of the input batch */
    RowSet set;              /* of the row under way */
    Vector *columns;         /* of the output batch */
} Generator;

typedef struct Expansion {
    Repeater repeater;
    Generator *generators;
    size_t generator_count;
    bool is_resuming;
    /* The sets of the rows in the output batch; the last may go on into later ones. */
    Arena *set_arena;
    uint64_t longest;
    uint64_t given;
} Expansion;

static void *create_expansion(Operator *self, Arena *arena) {
    const Expand *expand = CONTAINER_OF(self, Expand, base);
    const StatementContext *context = expand->workshop.context;
    Expansion *expansion = NEW(arena, Expansion);
    start_repeater(&expansion->repeater, expand, arena);
    expansion->set_arena = arena_create_child(arena);
    expansion->generator_count = expand->plan->calls.count;
    expansion->generators = NEW_ARRAY(arena, Generator, expansion->generator_count);
    for (size_t index = 0; index < expansion->generator_count; index++) {
        Generator *generator = &expansion->generators[index];
        generator->plan = &expand->plan->calls.items[index];
        const Expression *call = generator->plan->call;
        generator->evaluators = evaluators_create(arena, call->arguments, context);
        generator->call = (Call){.function = call->function,
                                 .argument_count = call->arguments.count,
                                 .result_type = call->type,
                                 .environment = &context->environment,
                                 .budget = context->budget,
                                 .state = &generator->state,
                                 .state_arena = arena};
    }
    return expansion;
}

static MUST_USE bool open_set(Generator *generator, size_t row, Arena *arena, Error *error) {
    Call *call = &generator->call;
    call->scratch = arena;
    generator->set = (RowSet){0};
    Value *values = NEW_RAW_ARRAY(arena, Value, call->argument_count);
    for (size_t index = 0; index < call->argument_count; index++) {
        values[index] = vector_get(&generator->arguments[index], row, arena);
        if (values[index].is_null && !call->function->accepts_nulls) {
            return true;
        }
    }
    return call->function->set->open(call, values, &generator->set, error);
}

static MUST_USE bool read_set(Generator *generator, uint64_t first, size_t count, size_t at, Arena *scratch,
                              Error *error) {
    size_t available = first < generator->set.count ? (size_t)LESSER(generator->set.count - first, count) : 0;
    generator->call.scratch = scratch;
    TRY(available == 0 || generator->call.function->set->read(&generator->call, &generator->set, first,
                                                              available, generator->columns, at, error));
    for (size_t row = at + available; row < at + count; row++) {
        for (size_t column = 0; column < generator->plan->columns.count; column++) {
            vector_set_null(&generator->columns[column], row, scratch);
        }
    }
    return true;
}

static MUST_USE bool open_row(Expansion *expansion, size_t row, Error *error) {
    expansion->longest = 0;
    for (size_t index = 0; index < expansion->generator_count; index++) {
        TRY(open_set(&expansion->generators[index], row, expansion->set_arena, error));
        expansion->longest = GREATER(expansion->longest, expansion->generators[index].set.count);
    }
    return true;
}

/* Returns with the output full, or the input used up. */
static MUST_USE bool fill_output(Expansion *expansion, Batch *input, int64_t *ordinals, size_t *filled,
                                 Error *error) {
    Repeater *repeater = &expansion->repeater;
    /* A batch that ends a long set ends there, so that the next one starts with no set open. */
    bool was_under_way = expansion->given > 0;
    do {
        size_t row = selection_row(input->live, repeater->next);
        TRY(expansion->given > 0 || open_row(expansion, row, error));
        size_t count = (size_t)LESSER(expansion->longest - expansion->given, BATCH_ROWS - *filled);
        for (size_t index = 0; index < expansion->generator_count; index++) {
            TRY(read_set(&expansion->generators[index], expansion->given, count, *filled,
                         repeater->output->scratch, error));
        }
        for (size_t end = *filled + count; *filled < end; ++*filled) {
            repeater->rows[*filled] = (uint32_t)row;
            ordinals[*filled] = (int64_t)++expansion->given;
        }
        if (expansion->given == expansion->longest) {
            expansion->given = 0;
            repeater->next++;
        }
    } while (*filled < BATCH_ROWS && repeater->next < input->live.count && !was_under_way);
    return true;
}

static MUST_USE bool start_output(const Expand *expand, Expansion *expansion, Batch *input, Error *error) {
    Arena *scratch = expansion->repeater.output->scratch;
    arena_reset(scratch);
    if (expansion->given == 0) {
        arena_reset(expansion->set_arena);
    }
    for (size_t index = 0; index < expansion->generator_count; index++) {
        Generator *generator = &expansion->generators[index];
        if (!expansion->is_resuming) {
            TRY(generator->arguments =
                    evaluators_compute(generator->evaluators, generator->call.argument_count, input, error));
        }
        ColumnList columns = generator->plan->columns;
        generator->columns = NEW_RAW_ARRAY(scratch, Vector, columns.count);
        for (size_t at = 0; at < columns.count; at++) {
            Type type = query_column_type(expand->workshop.query, columns.items[at]);
            generator->columns[at] = vector_allocate(type, type_info(type.id)->layout, BATCH_ROWS, scratch);
        }
    }
    return true;
}

static Step expand_rows(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    const Expand *expand = CONTAINER_OF(self, Expand, base);
    Expansion *expansion = state;
    Batch *made = expansion->repeater.output;
    TRY(start_output(expand, expansion, input, error));
    Vector ordinals = vector_allocate(type_plain(TYPE_BIGINT), LAYOUT_INT64, BATCH_ROWS, made->scratch);
    size_t count = 0;
    TRY(fill_output(expansion, input, ordinals.data, &count, error));

    Step step = give_repeated(&expansion->repeater, input, count, output);
    expansion->is_resuming = step == STEP_AGAIN;
    for (size_t index = 0; index < expansion->generator_count; index++) {
        const Generator *generator = &expansion->generators[index];
        for (size_t at = 0; at < generator->plan->columns.count; at++) {
            batch_set(made, generator->plan->columns.items[at],
                      vector_narrow(&generator->columns[at], made->live, made->scratch));
        }
    }
    if (expand->plan->has_ordinality) {
        batch_set(made, expand->plan->ordinality, ordinals);
    }
    return step;
}

static Operator *create_operator(Workshop workshop, const OperatorMethods *methods, const ExpandPlan *plan,
                                 Bitset passed) {
    Expand *expand = NEW(workshop.query->arena, Expand);
    *expand = (Expand){.base.methods = methods,
                       .workshop = workshop,
                       .plan = plan,
                       .passed = column_list(workshop.query->arena, passed)};
    return &expand->base;
}

Operator *expand_operator(Workshop workshop, const ExpandPlan *plan, Bitset passed) {
    static const OperatorMethods methods = {.create_state = create_expansion, .run = expand_rows};
    return create_operator(workshop, &methods, plan, passed);
}

Operator *chop_operator(Workshop workshop, Bitset passed) {
    static const OperatorMethods methods = {.create_state = create_chopper, .run = chop};
    return create_operator(workshop, &methods, NULL, passed);
}
