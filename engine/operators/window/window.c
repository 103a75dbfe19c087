/* Window functions: collects the rows, and once they are in order hands them on with the calls' results. */
#include "engine/execution/evaluate.h"
#include "engine/operators/window/window_internal.h"

enum {
    STRETCH_ROWS = 4 * BATCH_ROWS, /* at least; a stretch goes on to the end of its last partition */
};

typedef struct Local {
    RankFilter *filter; /* or NULL */
    Evaluator **fields;
    OrderingLocal *rows;
} Local;

static void open_sink(Sink *sink) {
    Window *window = CONTAINER_OF(sink, Window, sink);
    SortOrder order = {
        .keys = window->keys, .wants_marks = true, .leading_count = window->partition_key_count};
    window->ordering = ordering_create(sink, window->layout, order, window->workshop.context);
}

static void *create_local(Sink *sink, Arena *arena) {
    const Window *window = CONTAINER_OF(sink, Window, sink);
    Local *local = NEW(arena, Local);
    if (window->plan->order.count > 0) {
        local->filter = rank_filter_create(arena, window->workshop, window->plan->partition,
                                           window->plan->order.items[0], window->rank_limit);
    }
    local->fields = evaluators_create(arena, window->fields, window->workshop.context);
    local->rows = ordering_create_local(window->ordering, arena);
    return local;
}

static Flow collect_rows(Sink *sink, void *own, Batch *batch, Error *error) {
    Local *local = own;
    TRY(local->filter == NULL || rank_filter_apply(local->filter, batch, error));
    if (batch->live.count == 0) {
        return FLOW_MORE;
    }
    size_t field_count = CONTAINER_OF(sink, Window, sink)->fields.count;
    const Vector *fields = evaluators_compute(local->fields, field_count, batch, error);
    TRY(fields != NULL && ordering_add(local->rows, fields, batch->live, batch->scratch, error));
    return FLOW_MORE;
}

/* Reading. */

typedef struct Reader {
    Stretch stretch;
    Place place; /* of the last row given */
    size_t next_position;
    FrameFinder **finders; /* per task, where it needs one */
    FrameFolder **folders;
} Reader;

static void *create_reader(Source *source, Arena *arena, Waker waker) {
    Reader *reader = NEW(arena, Reader);
    reader->stretch =
        (Stretch){.window = CONTAINER_OF(source, Window, source), .arena = arena_create_child(arena)};
    return reader;
}

static Span claim_stretch(Window *window) {
    pthread_mutex_lock(&window->mutex);
    size_t least_end = LESSER(window->next_position + STRETCH_ROWS, window->rows.count);
    Span rows = {(uint32_t)window->next_position, (uint32_t)bitset_next(window->partition_starts, least_end)};
    window->next_position = rows.end;
    pthread_mutex_unlock(&window->mutex);
    return rows;
}

static void enter_stretch(Reader *reader, Span rows) {
    Stretch *stretch = &reader->stretch;
    const Window *window = stretch->window;
    arena_reset(stretch->arena);
    stretch->rows = rows;
    reader->next_position = rows.begin;
    reader->place = (Place){.partition.end = rows.begin, .peers.end = rows.begin};
    reader->finders = NEW_ARRAY(stretch->arena, FrameFinder *, window->tasks.count);
    reader->folders = NEW_ARRAY(stretch->arena, FrameFolder *, window->tasks.count);
    for (size_t index = 0; index < window->tasks.count; index++) {
        const WindowTask *task = &window->tasks.items[index];
        if (window_function_uses_frames(task->function->window_function)) {
            reader->finders[index] = frame_finder_create(stretch, task);
        }
        if (task->function->window_function == WINDOW_AGGREGATE) {
            FrameFolder *growing = growing_folder_create(stretch, task);
            reader->folders[index] = growing != NULL ? growing : sliding_folder_create(stretch, task);
        }
    }
}

static inline Span run_from(Bitset starts, uint32_t position) {
    size_t next = position + 1;
    uint64_t ahead = starts.words[next / 64] >> next % 64;
    return (Span){position,
                  (uint32_t)(ahead != 0 ? next + (size_t)__builtin_ctzll(ahead) : bitset_next(starts, next))};
}

static const Place *find_places(Reader *reader, Span positions, Arena *scratch) {
    const Window *window = reader->stretch.window;
    Place *places = NEW_RAW_ARRAY(scratch, Place, positions.end - positions.begin);
    Place place = reader->place;
    for (place.position = positions.begin; place.position < positions.end; place.position++) {
        if (place.position == place.peers.end) {
            place.peers = run_from(window->group_starts, place.position);
            place.group++;
        }
        if (place.position == place.partition.end) {
            place.partition = run_from(window->partition_starts, place.position);
            place.group = 0;
        }
        places[place.position - positions.begin] = place;
    }
    reader->place = place;
    return places;
}

static MUST_USE bool compute_task(const Reader *reader, size_t index, const Place *places, Batch *batch,
                                  Error *error) {
    const Window *window = reader->stretch.window;
    size_t count = batch->live.count;
    const Frame *frames = NULL;
    TRY(reader->finders[index] == NULL ||
        (frames = frame_finder_next(reader->finders[index], places, count, batch->scratch, error)));
    Vector result;
    TRY(reader->folders[index] != NULL
            ? frame_folder_next(reader->folders[index], frames, count, batch->scratch, &result, error)
            : window_function_compute(window, &window->tasks.items[index], places, frames, count,
                                      batch->scratch, &result, error));
    batch_set(batch, index, result);
    return true;
}

typedef struct PassedField {
    const Window *window;
    size_t field;
    Span positions;
} PassedField;

static bool load_passed(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    const PassedField *passed = context;
    if (live.rows == NULL) {
        return window_read(passed->window, passed->field, passed->positions, scratch, vector, error);
    }
    uint32_t *positions = NEW_RAW_ARRAY(scratch, uint32_t, live.extent);
    FOR_EACH_LIVE_ROW(live, row, positions[row] = passed->positions.begin + (uint32_t)row);
    return window_gather(passed->window, passed->field, positions, live, scratch, vector, error);
}

static Poll next_rows(Source *source, void *own, Batch *batch, Error *error) {
    Window *window = CONTAINER_OF(source, Window, source);
    Reader *reader = own;
    if (reader->next_position == reader->stretch.rows.end) {
        Span rows = claim_stretch(window);
        if (rows.begin == rows.end) {
            return POLL_END;
        }
        enter_stretch(reader, rows);
    }
    Span positions = window_batch_span(reader->next_position, reader->stretch.rows.end);
    reader->next_position = positions.end;
    batch->live = selection_all(positions.end - positions.begin);
    const Place *places = find_places(reader, positions, batch->scratch);
    for (size_t index = 0; index < window->tasks.count; index++) {
        TRY(compute_task(reader, index, places, batch, error));
    }
    for (size_t index = 0; index < window->passed_fields.count; index++) {
        PassedField *passed = NEW(batch->scratch, PassedField);
        *passed = (PassedField){window, window->passed_fields.items[index], positions};
        batch_set_lazy(batch, window->tasks.count + index, load_passed, passed);
    }
    return POLL_ROWS;
}

static Source *open_rows(Inlet *inlet, Arena *arena, Error *error) {
    static const SourceMethods methods = {.create_reader = create_reader, .next = next_rows};
    Window *window = CONTAINER_OF(inlet, Window, inlet);
    window->source = (Source){.methods = &methods, .reader_limit = window->rows.count / STRETCH_ROWS + 1};
    return &window->source;
}

static bool is_ranking(const WindowCall *call) {
    WindowFunction function = call->call->aggregate.function->window_function;
    return function == WINDOW_ROW_NUMBER || function == WINDOW_RANK || function == WINDOW_DENSE_RANK;
}

/* The greatest value that the condition lets the column have, or 0 if it says nothing of use. */
static uint64_t greatest_allowed(const Expression *condition, ColumnId column) {
    TRY(condition->kind == EXPRESSION_COMPARE);
    bool is_mirrored = condition->arguments.items[0]->kind == EXPRESSION_CONSTANT;
    const Expression *own = condition->arguments.items[is_mirrored];
    const Expression *bound = condition->arguments.items[!is_mirrored];
    Comparison comparison = is_mirrored ? comparison_mirror(condition->comparison) : condition->comparison;
    TRY(own->kind == EXPRESSION_COLUMN && own->column == column && bound->kind == EXPRESSION_CONSTANT &&
        type_is_integer(bound->type.id) && !bound->value.is_null && bound->value.integer > 0);
    TRY(comparison == COMPARE_LESS || comparison == COMPARE_LESS_OR_EQUAL || comparison == COMPARE_EQUAL);
    return (uint64_t)bound->value.integer - (comparison == COMPARE_LESS);
}

/* A rank depends only on the rows before, so those after the last that is wanted may be left out. */
static RankLimit find_rank_limit(const WindowPlan *plan, ExpressionList conditions_above) {
    RankLimit limit = {0};
    FOR_EACH (call, plan->calls) {
        if (!is_ranking(&call)) {
            return (RankLimit){0};
        }
        FOR_EACH (condition, conditions_above) {
            uint64_t rank = greatest_allowed(condition, call.column);
            if (rank > 0) {
                limit =
                    (RankLimit){rank, call.call->aggregate.function->window_function == WINDOW_DENSE_RANK};
            }
        }
    }
    return limit;
}

bool window_breaker(Workshop workshop, const WindowPlan *plan, Bitset passed, ExpressionList conditions_above,
                    Breaker *breaker, Error *error) {
    static const SinkMethods methods = {.open = open_sink,
                                        .create_local = create_local,
                                        .consume = collect_rows,
                                        .plan_phase = window_plan_phase,
                                        .run_job = window_run_job};
    Window *window = NEW(workshop.query->arena, Window);
    window->sink = (Sink){.methods = &methods, .prefers_order = plan->order.count == 0};
    window->inlet = (Inlet){.open = open_rows, .has_natural_order = true};
    window->workshop = workshop;
    window->plan = plan;
    window->rank_limit = find_rank_limit(plan, conditions_above);
    window->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    *breaker = (Breaker){.sink = &window->sink, .inlet = &window->inlet};
    return window_describe(window, workshop, plan, passed, error);
}
