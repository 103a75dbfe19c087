/* Any aggregate over any frame, in constant time per row on average, using only `combine`.
 *
 * Every row first gets a state of its own. A part of the frame then slides over those as a queue made
 * of two stacks:
 *
 *     begin          pivot            end
 *       | suffixes     | running        |
 *
 * Before the pivot, each row's state has been made the aggregate from that row up to the pivot; after
 * it, one running state takes rows as they enter. So a part is one suffix and the running state. When
 * `begin` passes the pivot, the rows still in the part become suffixes and the pivot moves to the end.
 * No value is ever subtracted, so floats do not drift, and min or string_agg need nothing special. */
#include "engine/operators/window/window_internal.h"

typedef struct Slider {
    char *states; /* per row of the stretch; NULL for a part that this frame never has */
    char *running;
    size_t pivot;
    size_t end;
} Slider;

struct FrameFolder {
    const Stretch *stretch;
    const WindowTask *task;
    const AggregateMethods *methods;
    size_t state_bytes;
    Heap heap;
    AggregateCall call;
    Slider sliders[FRAME_PARTS];
};

static char *state_at(const FrameFolder *folder, const Slider *slider, size_t position) {
    return slider->states + (position - folder->stretch->rows.begin) * folder->state_bytes;
}

static MUST_USE bool start_states(FrameFolder *folder, const Slider *slider, size_t first, Error *error) {
    const WindowTask *task = folder->task;
    Arena *scratch = folder->call.scratch;
    size_t count = LESSER(folder->stretch->rows.end - first, BATCH_ROWS);
    memset(state_at(folder, slider, first), 0, count * folder->state_bytes);
    RowRefs refs = sorter_rows(folder->stretch->window->sorter, first, count, scratch);
    if (task->filter != NO_FIELD) {
        Vector passes = rows_read(refs, task->filter, scratch);
        refs.live = vector_rows_where(&passes, true, refs.live, scratch);
    }
    Vector *arguments = NEW_RAW_ARRAY(scratch, Vector, task->arguments.count);
    for (size_t index = 0; index < task->arguments.count; index++) {
        arguments[index] = rows_read(refs, task->arguments.items[index], scratch);
    }
    refs.live = aggregate_prepare(arguments, task->arguments.count, !task->function->signature.accepts_nulls,
                                  refs.live, scratch);
    char **states = NEW_RAW_ARRAY(scratch, char *, count);
    FOR_EACH_LIVE_ROW(refs.live, row, states[row] = state_at(folder, slider, first + row));
    return refs.live.count == 0 ||
           folder->methods->update(&folder->call, arguments, &(Groups){.rows = states}, refs.live, error);
}

static MUST_USE bool start_slider(FrameFolder *folder, Slider *slider, Error *error) {
    const Stretch *stretch = folder->stretch;
    const StatementContext *context = stretch->window->context;
    size_t count = stretch->rows.end - stretch->rows.begin;
    TRY(slider->states = budget_alloc(context->budget, stretch->arena, count * folder->state_bytes, error));
    slider->running = arena_alloc(stretch->arena, folder->state_bytes);
    for (size_t first = stretch->rows.begin; first < stretch->rows.end; first += BATCH_ROWS) {
        TRY(cancel_check(context->cancel, error) && start_states(folder, slider, first, error));
        arena_reset(folder->call.scratch);
    }
    return true;
}

FrameFolder *frame_folder_create(const Stretch *stretch, const WindowTask *task, Error *error) {
    const StatementContext *context = stretch->window->context;
    FrameFolder *folder = NEW(stretch->arena, FrameFolder);
    *folder = (FrameFolder){.stretch = stretch,
                            .task = task,
                            .methods = task->function->methods,
                            .state_bytes = round_up(task->function->methods->state_bytes, 8),
                            .heap = {.budget = context->budget, .owner = stretch->arena}};
    folder->call = (AggregateCall){.argument_type = task->argument_type,
                                   .result_type = task->result_type,
                                   .variant = task->function->variant,
                                   .environment = &context->environment,
                                   .heap = &folder->heap,
                                   .scratch = arena_create_child(stretch->arena)};
    bool has_part[FRAME_PARTS] = {true, task->exclusion == EXCLUDE_TIES,
                                  task->exclusion != EXCLUDE_NO_OTHERS};
    for (size_t part = 0; part < FRAME_PARTS; part++) {
        TRY(!has_part[part] || start_slider(folder, &folder->sliders[part], error));
    }
    return folder;
}

/* One step of a loop that may be as long as the partition. */
static MUST_USE bool combine_step(FrameFolder *folder, char *into, char *from, size_t position,
                                  Error *error) {
    if (UNLIKELY(position % BATCH_ROWS == 0)) {
        arena_reset(folder->call.scratch);
        TRY(cancel_check(folder->stretch->window->context->cancel, error));
    }
    return folder->methods->combine(&folder->call, &into, &from, 1, error);
}

static MUST_USE bool slide_to(FrameFolder *folder, Slider *slider, Span part, Error *error) {
    if (part.begin > slider->pivot) {
        slider->end = GREATER(slider->end, part.begin);
        for (size_t later = slider->end - 1; later > part.begin; later--) {
            TRY(combine_step(folder, state_at(folder, slider, later - 1), state_at(folder, slider, later),
                             later, error));
        }
        slider->pivot = slider->end;
        memset(slider->running, 0, folder->state_bytes);
    }
    for (; slider->end < part.end; slider->end++) {
        TRY(combine_step(folder, slider->running, state_at(folder, slider, slider->end), slider->end, error));
    }
    return true;
}

static MUST_USE bool fold_frame(FrameFolder *folder, const Frame *frame, const AggregateCall *call,
                                char *total, Error *error) {
    for (size_t index = 0; index < FRAME_PARTS; index++) {
        Span part = frame->parts[index];
        Slider *slider = &folder->sliders[index];
        if (part.begin >= part.end) {
            continue;
        }
        TRY(slide_to(folder, slider, part, error));
        char *const from[] = {state_at(folder, slider, part.begin), slider->running};
        size_t skipped = part.begin >= slider->pivot;
        TRY(folder->methods->combine(call, (char *const[]){total, total}, from + skipped, 2 - skipped,
                                     error));
    }
    return true;
}

bool frame_folder_next(FrameFolder *folder, const Frame *frames, size_t count, Arena *scratch, Vector *result,
                       Error *error) {
    Heap heap = {.budget = folder->heap.budget, .owner = scratch};
    AggregateCall call = folder->call;
    call.heap = &heap;
    call.scratch = scratch;
    char *room = arena_alloc(scratch, count * folder->state_bytes);
    char **totals = NEW_RAW_ARRAY(scratch, char *, count);
    for (size_t row = 0; row < count; row++) {
        bool is_as_before = row > 0 && memcmp(&frames[row], &frames[row - 1], sizeof *frames) == 0;
        totals[row] = is_as_before ? totals[row - 1] : room + row * folder->state_bytes;
        TRY(is_as_before || fold_frame(folder, &frames[row], &call, totals[row], error));
    }
    return folder->methods->finish(&call, totals, count, result, error);
}
