/* What the two ways of computing an aggregate over frames share. */
#include "engine/operators/window/window_internal.h"

FrameFolder frame_folder_base(const Stretch *stretch, const WindowTask *task) {
    return (FrameFolder){.stretch = stretch,
                         .task = task,
                         .state_bytes = round_up(task->function->methods->state_bytes, 8),
                         .call = {.argument_type = task->argument_type,
                                  .result_type = task->result_type,
                                  .variant = task->function->variant,
                                  .environment = &stretch->window->workshop.context->environment,
                                  .scratch = arena_create_child(stretch->arena)}};
}

bool frame_folder_update(FrameFolder *folder, Span rows, char *const *states, Heap *heap, Error *error) {
    const Window *window = folder->stretch->window;
    const WindowTask *task = folder->task;
    Arena *scratch = folder->call.scratch;
    arena_reset(scratch);
    TRY(cancel_check(window->workshop.context->cancel, error));
    Selection live = selection_all(rows.end - rows.begin);
    if (task->filter != NO_FIELD) {
        Vector passes;
        TRY(window_read(window, task->filter, rows, scratch, &passes, error));
        live = vector_rows_where(&passes, true, live, scratch);
    }
    Vector *arguments = NEW_RAW_ARRAY(scratch, Vector, task->arguments.count);
    FOR_EACH (field, task->arguments) {
        TRY(window_read(window, field, rows, scratch, &arguments[field_at], error));
    }
    live = aggregate_prepare(arguments, task->arguments.count, !task->function->signature.accepts_nulls, live,
                             scratch);
    folder->call.heap = heap;
    return live.count == 0 ||
           task->function->methods->update(&folder->call, arguments, &(Groups){.rows = states}, live, error);
}

bool frame_folder_next(FrameFolder *folder, const Frame *frames, size_t count, Arena *scratch, Vector *result,
                       Error *error) {
    char **totals = NEW_RAW_ARRAY(scratch, char *, count);
    TRY(folder->fold(folder, frames, count, totals, error));
    AggregateCall call = folder->call;
    call.heap = &(Heap){.budget = folder->stretch->window->workshop.context->budget, .owner = scratch};
    call.scratch = scratch;
    return folder->task->function->methods->finish(&call, totals, count, result, error);
}
