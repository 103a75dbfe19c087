/* Window functions: collects the rows, sorts them, marks where partitions and peer groups begin, and
 * hands the rows on with the calls' results. */
#include "engine/execution/evaluate.h"
#include "engine/operators/window/window_internal.h"
#include "engine/vector/compare.h"

enum {
    STRETCH_ROWS = 16 * BATCH_ROWS, /* at least; a stretch goes on to the end of its last partition */
    ROWS_PER_MARKING_JOB = 32 * BATCH_ROWS,
};

typedef enum Mark {
    MARK_NOTHING,
    MARK_GROUP,
    MARK_PARTITION,
} Mark;

typedef struct Local {
    Evaluator **fields;
    RowStore *rows;
} Local;

static void *create_local(Sink *sink, Arena *arena) {
    const Window *window = CONTAINER_OF(sink, Window, sink);
    Local *local = NEW(arena, Local);
    local->fields = evaluators_create(arena, window->fields, window->context);
    local->rows = row_store_create(arena, window->layout, window->context->budget);
    return local;
}

static Flow collect_rows(Sink *sink, void *own, Batch *batch, Error *error) {
    Local *local = own;
    const Vector *fields = evaluators_compute(local->fields, local->rows->layout->field_count, batch, error);
    TRY(fields != NULL && row_store_append(local->rows, fields, batch->live, batch->scratch, error));
    return FLOW_MORE;
}

static MUST_USE bool start_sort(Window *window, Error *error) {
    Sink *sink = &window->sink;
    Budget *budget = window->context->budget;
    RowStore **stores = NEW_ARRAY(sink->arena, RowStore *, sink->local_count);
    for (size_t worker = 0; worker < sink->local_count; worker++) {
        const Local *local = sink->locals[worker];
        stores[worker] = local == NULL ? NULL : local->rows;
    }
    const RowStore *all =
        row_stores_combine(sink->arena, window->layout, budget, stores, sink->local_count, error);
    TRY(all);
    window->sorter = sorter_create(sink->arena, all, window->keys, window->context);
    window->row_count = all->count;
    return (window->marks = budget_alloc(budget, sink->arena, all->count, error)) != NULL;
}

static bool plan_phase(Sink *sink, size_t phase, size_t *job_count, Error *error) {
    Window *window = CONTAINER_OF(sink, Window, sink);
    TRY(phase > 0 || start_sort(window, error));
    if (window->marking_phase > 0) {
        return true;
    }
    TRY(sorter_plan_phase(window->sorter, phase, job_count, error));
    if (*job_count == 0) {
        window->marking_phase = phase;
        *job_count = (window->row_count + ROWS_PER_MARKING_JOB - 1) / ROWS_PER_MARKING_JOB;
    }
    return true;
}

/* Compares each of these rows with the one before it. */
static void mark_rows(Window *window, size_t first, size_t count, Arena *scratch) {
    uint8_t *marks = memset(window->marks + first, MARK_PARTITION, count);
    RowRefs rows = sorter_rows(window->sorter, first, count, scratch);
    RowRefs earlier = sorter_rows(window->sorter, first - 1, count, scratch);
    for (size_t key = 0; key <= window->keys.count; key++) {
        if (key == window->partition_key_count) {
            FOR_EACH_LIVE_ROW(rows.live, row, marks[row] = MARK_GROUP);
        }
        if (key < window->keys.count) {
            earlier.live = rows.live;
            Vector own = rows_read(rows, key, scratch);
            Vector other = rows_read(earlier, key, scratch);
            Vector same = vector_compare(COMPARE_NOT_DISTINCT, &own, &other, rows.live, scratch);
            rows.live = vector_rows_where(&same, true, rows.live, scratch);
        }
    }
    FOR_EACH_LIVE_ROW(rows.live, row, marks[row] = MARK_NOTHING);
}

static bool run_job(Sink *sink, size_t phase, size_t job, Arena *scratch, Error *error) {
    Window *window = CONTAINER_OF(sink, Window, sink);
    if (window->marking_phase == 0) {
        return sorter_run_job(window->sorter, phase, job, scratch, error);
    }
    size_t first = job * ROWS_PER_MARKING_JOB;
    size_t end = LESSER(first + ROWS_PER_MARKING_JOB, window->row_count);
    if (first == 0) {
        window->marks[first++] = MARK_PARTITION;
    }
    for (; first < end; first += BATCH_ROWS) {
        mark_rows(window, first, LESSER(end - first, BATCH_ROWS), scratch);
        arena_reset(scratch);
    }
    return true;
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

/* The first partition that begins at `from` or later, or the end of the rows. */
static size_t next_partition(const Window *window, size_t from) {
    const uint8_t *found = from >= window->row_count
                               ? NULL
                               : memchr(window->marks + from, MARK_PARTITION, window->row_count - from);
    return found == NULL ? window->row_count : (size_t)(found - window->marks);
}

static Span claim_stretch(Window *window) {
    pthread_mutex_lock(&window->mutex);
    Span rows = {window->next_position, next_partition(window, window->next_position + STRETCH_ROWS)};
    window->next_position = rows.end;
    pthread_mutex_unlock(&window->mutex);
    return rows;
}

static MUST_USE bool enter_stretch(Reader *reader, Span rows, Error *error) {
    Stretch *stretch = &reader->stretch;
    const Window *window = stretch->window;
    arena_reset(stretch->arena);
    stretch->rows = rows;
    uint32_t *starts = budget_alloc(window->context->budget, stretch->arena,
                                    (rows.end - rows.begin + 1) * sizeof *starts, error);
    TRY(stretch->group_starts = starts);
    for (size_t position = rows.begin; position < rows.end; position++) {
        *starts = (uint32_t)position;
        starts += window->marks[position] != MARK_NOTHING;
    }
    *starts = (uint32_t)rows.end;

    reader->next_position = rows.begin;
    reader->place = (Place){.partition.end = rows.begin};
    reader->finders = NEW_ARRAY(stretch->arena, FrameFinder *, window->tasks.count);
    reader->folders = NEW_ARRAY(stretch->arena, FrameFolder *, window->tasks.count);
    for (size_t index = 0; index < window->tasks.count; index++) {
        const WindowTask *task = &window->tasks.items[index];
        if (window_function_uses_frames(task->function->window_function)) {
            reader->finders[index] = frame_finder_create(stretch, task);
        }
        if (task->function->window_function == WINDOW_AGGREGATE) {
            TRY(reader->folders[index] = frame_folder_create(stretch, task, error));
        }
    }
    return true;
}

static void move_to(const Stretch *stretch, Place *place, size_t position) {
    const uint32_t *starts = stretch->group_starts;
    place->position = position;
    if (position == place->partition.end) {
        place->partition = (Span){position, next_partition(stretch->window, position + 1)};
        place->group = place->groups.begin = place->groups.end;
        while (starts[place->groups.end] < place->partition.end) {
            place->groups.end++;
        }
    } else {
        place->group += position == place->peers.end;
    }
    place->peers = (Span){starts[place->group], starts[place->group + 1]};
}

static MUST_USE bool compute_task(const Reader *reader, size_t index, const Place *places, Batch *batch,
                                  Error *error) {
    const Window *window = reader->stretch.window;
    size_t count = batch->live.count;
    const Frame *frames = reader->finders[index] == NULL
                              ? NULL
                              : frame_finder_next(reader->finders[index], places, count, batch->scratch);
    Vector result;
    TRY(reader->folders[index] != NULL
            ? frame_folder_next(reader->folders[index], frames, count, batch->scratch, &result, error)
            : window_function_compute(window, &window->tasks.items[index], places, frames, count,
                                      batch->scratch, &result, error));
    batch_set(batch, index, result);
    return true;
}

static Poll next_rows(Source *source, void *own, Batch *batch, Error *error) {
    Window *window = CONTAINER_OF(source, Window, source);
    Reader *reader = own;
    if (reader->next_position == reader->stretch.rows.end) {
        Span rows = claim_stretch(window);
        if (rows.begin == rows.end) {
            return POLL_END;
        }
        TRY(enter_stretch(reader, rows, error));
    }
    size_t count = LESSER(reader->stretch.rows.end - reader->next_position, BATCH_ROWS);
    RowRefs *refs = NEW(batch->scratch, RowRefs);
    *refs = sorter_rows(window->sorter, reader->next_position, count, batch->scratch);
    batch->live = refs->live;
    Place *places = NEW_RAW_ARRAY(batch->scratch, Place, count);
    for (size_t row = 0; row < count; row++) {
        move_to(&reader->stretch, &reader->place, reader->next_position++);
        places[row] = reader->place;
    }
    for (size_t index = 0; index < window->tasks.count; index++) {
        TRY(compute_task(reader, index, places, batch, error));
    }
    for (size_t index = 0; index < window->passed_fields.count; index++) {
        rows_offer(refs, window->passed_fields.items[index], batch, window->tasks.count + index);
    }
    return POLL_ROWS;
}

static Source *open_rows(Inlet *inlet, Arena *arena, Error *error) {
    static const SourceMethods methods = {.create_reader = create_reader, .next = next_rows};
    Window *window = CONTAINER_OF(inlet, Window, inlet);
    window->source = (Source){.methods = &methods, .reader_limit = window->row_count / STRETCH_ROWS + 1};
    return &window->source;
}

bool window_breaker(Workshop workshop, const WindowPlan *plan, Bitset passed, Breaker *breaker,
                    Error *error) {
    static const SinkMethods methods = {
        .create_local = create_local, .consume = collect_rows, .plan_phase = plan_phase, .run_job = run_job};
    Window *window = NEW(workshop.query->arena, Window);
    window->sink = (Sink){.methods = &methods, .prefers_order = plan->order.count == 0};
    window->inlet = (Inlet){.open = open_rows, .has_natural_order = true};
    window->context = workshop.context;
    window->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    *breaker = (Breaker){.sink = &window->sink, .inlet = &window->inlet};
    return window_describe(window, workshop, plan, passed, error);
}
