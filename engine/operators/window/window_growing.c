/* Aggregates over frames that begin where the partition does, as running totals and whole partitions do. The
 * rows by which a frame has grown are aggregated straight into one state, and that is added to the total of
 * the frame before. No state outlives the next batch, however large the partition. */
#include "engine/operators/window/window_internal.h"

typedef struct GrowingFolder {
    FrameFolder base;
    Arena *arenas[2]; /* of this batch's states and the last one's, in turn */
    size_t turn;
    Span frame; /* the latest, and its aggregate; NULL at first */
    char *total;
} GrowingFolder;

typedef struct Growth {
    Span rows;
    char *state;
} Growth;

/* What one batch has to do: the updates, and after them the combinations. */
typedef struct Agenda {
    Growth *growths;
    size_t growth_count;
    char **into;
    char **from;
    size_t pair_count;
    char *free_states;
} Agenda;

static char *take_state(const GrowingFolder *folder, Agenda *agenda) {
    return (agenda->free_states += folder->base.state_bytes) - folder->base.state_bytes;
}

static void add_pair(Agenda *agenda, char *into, char *from) {
    agenda->into[agenda->pair_count] = into;
    agenda->from[agenda->pair_count++] = from;
}

static void plan_frame(GrowingFolder *folder, Span frame, Agenda *agenda) {
    char *total = take_state(folder, agenda);
    Growth growth = {.rows = frame, .state = total};
    if (folder->total != NULL && frame.begin == folder->frame.begin) {
        growth = (Growth){.rows = {folder->frame.end, frame.end}, .state = take_state(folder, agenda)};
        add_pair(agenda, total, folder->total);
        add_pair(agenda, total, growth.state);
    }
    agenda->growths[agenda->growth_count] = growth;
    agenda->growth_count += growth.rows.begin < growth.rows.end;
    folder->frame = frame;
    folder->total = total;
}

static MUST_USE bool feed_growths(GrowingFolder *folder, Agenda *agenda, Heap *heap, Error *error) {
    char **states = NEW_RAW_ARRAY(heap->owner, char *, BATCH_ROWS);
    char *unframed = take_state(folder, agenda); /* takes the rows at a partition's end that no frame has */
    const Growth *growth = agenda->growths;
    size_t end = growth[agenda->growth_count - 1].rows.end;
    for (Span rows = window_batch_span(growth->rows.begin, end); rows.begin < end;
         rows = window_batch_span(rows.end, end)) {
        for (size_t position = rows.begin; position < rows.end; position++) {
            growth += position == growth->rows.end;
            states[position - rows.begin] = position < growth->rows.begin ? unframed : growth->state;
        }
        TRY(frame_folder_update(&folder->base, rows, states, heap, error));
    }
    return true;
}

static bool fold_growing(FrameFolder *base, const Frame *frames, size_t count, char **totals, Error *error) {
    GrowingFolder *folder = CONTAINER_OF(base, GrowingFolder, base);
    Arena *arena = folder->arenas[folder->turn++ % 2];
    arena_reset(arena);
    Agenda agenda = {.growths = NEW_RAW_ARRAY(arena, Growth, count),
                     .into = NEW_RAW_ARRAY(arena, char *, 2 * count),
                     .from = NEW_RAW_ARRAY(arena, char *, 2 * count),
                     .free_states = arena_alloc(arena, (2 * count + 1) * base->state_bytes)};
    for (size_t row = 0; row < count; row++) {
        Span frame = frames[row].parts[0];
        if (row == 0 || frame.end != folder->frame.end || frame.begin != folder->frame.begin) {
            plan_frame(folder, frame, &agenda);
        }
        totals[row] = folder->total;
    }
    Heap heap = {.budget = base->stretch->window->workshop.context->budget, .owner = arena};
    TRY(agenda.growth_count == 0 || feed_growths(folder, &agenda, &heap, error));
    AggregateCall call = base->call;
    call.heap = &heap;
    call.scratch = arena;
    return base->task->function->methods->combine(&call, agenda.into, agenda.from, agenda.pair_count, error);
}

FrameFolder *growing_folder_create(const Stretch *stretch, const WindowTask *task) {
    TRY(task->start.kind == BOUND_UNBOUNDED_PRECEDING && task->exclusion == EXCLUDE_NO_OTHERS);
    /* Floats are added in PostgreSQL's order, one at a time, so that they round as they do there. */
    bool grows_by_rows = task->mode == FRAME_ROWS || task->end.kind == BOUND_UNBOUNDED_FOLLOWING ||
                         stretch->window->plan->order.count == 0;
    TRY(grows_by_rows || (task->argument_type.id != TYPE_DOUBLE && task->argument_type.id != TYPE_REAL));
    GrowingFolder *folder = NEW(stretch->arena, GrowingFolder);
    *folder =
        (GrowingFolder){.base = frame_folder_base(stretch, task),
                        .arenas = {arena_create_child(stretch->arena), arena_create_child(stretch->arena)}};
    folder->base.fold = fold_growing;
    return &folder->base;
}
