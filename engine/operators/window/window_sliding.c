/* Any aggregate over any frame, in constant time per row on average, using only `combine`.
 *
 * Every row gets a state of its own as the frame nears it, and loses it when the frame has passed. A part of
 * the frame slides over those as a queue made of two stacks:
 *
 *     begin          pivot            end
 *       | suffixes     | running        |
 *
 * Before the pivot, each row's state has been made the aggregate from that row up to the pivot; after
 * it, one running state takes rows as they enter. So a part is one suffix and the running state. When
 * `begin` passes the pivot, the rows still in the part become suffixes and the pivot moves to the end.
 * No value is ever subtracted, so floats do not drift, and min or string_agg need nothing special.
 *
 * In the middle of a wide frame, a page of states is folded into that of its first row, and made again when
 * `begin` reaches it. So no frame takes much memory. */
#include "engine/operators/window/window_internal.h"

enum {
    UNFOLDED_PAGES = 8,  /* from that of `begin` */
    CLEANUP_BYTES = 128, /* what a page's blocks take of its arena */
};

/* The states of BATCH_ROWS positions. */
typedef struct StatePage {
    Heap heap; /* its owner is the page's own */
    char *states;
    bool is_folded;
} StatePage;

typedef struct Slider {
    StatePage **pages; /* from the stretch's first; NULL for one that is not there */
    size_t first_kept_page;
    Heap running_heap;
    char *running;
    size_t pivot;
    size_t end;
} Slider;

typedef struct SlidingFolder {
    FrameFolder base;
    Budget *budget;
    size_t first_page;
    size_t page_count;
    Arena *totals;
    Slider sliders[FRAME_PARTS];
} SlidingFolder;

static StatePage **page_at(const SlidingFolder *folder, const Slider *slider, size_t position) {
    return &slider->pages[position / BATCH_ROWS - folder->first_page];
}

static char *state_at(const SlidingFolder *folder, const Slider *slider, size_t position) {
    return (*page_at(folder, slider, position))->states + position % BATCH_ROWS * folder->base.state_bytes;
}

static void release_pages(Slider *slider, size_t end) {
    for (; slider->first_kept_page < end; slider->first_kept_page++) {
        StatePage *page = slider->pages[slider->first_kept_page];
        arena_destroy(page == NULL ? NULL : page->heap.owner);
        slider->pages[slider->first_kept_page] = NULL;
    }
}

static StatePage *create_page(const SlidingFolder *folder) {
    Arena *arena = arena_create_small(sizeof(StatePage) + folder->base.state_bytes + CLEANUP_BYTES);
    StatePage *page = NEW(arena, StatePage);
    page->heap = (Heap){.budget = folder->budget, .owner = arena};
    return page;
}

/* Gives states to the rows from `position` to the end of its page. */
static MUST_USE bool start_page(SlidingFolder *folder, Slider *slider, size_t position, Error *error) {
    StatePage *page = *page_at(folder, slider, position) = create_page(folder);
    Span rows = window_batch_span(position, folder->base.stretch->rows.end);
    size_t size = ((rows.end - 1) % BATCH_ROWS + 1) * folder->base.state_bytes;
    TRY(page->states = budget_alloc(folder->budget, page->heap.owner, size, error));
    memset(page->states, 0, size);
    char *states[BATCH_ROWS];
    for (size_t at = rows.begin; at < rows.end; at++) {
        states[at - rows.begin] = state_at(folder, slider, at);
    }
    return frame_folder_update(&folder->base, rows, states, &page->heap, error);
}

static MUST_USE bool combine_one(SlidingFolder *folder, char *into, char *from, Heap *heap, Error *error) {
    folder->base.call.heap = heap;
    return folder->base.task->function->methods->combine(&folder->base.call, &into, &from, 1, error);
}

static MUST_USE bool fold_page(SlidingFolder *folder, Slider *slider, size_t first, Error *error) {
    StatePage *whole = *page_at(folder, slider, first);
    StatePage *folded = *page_at(folder, slider, first) = create_page(folder);
    folded->states = arena_alloc(folded->heap.owner, folder->base.state_bytes);
    folded->is_folded = true;
    bool succeeded = true;
    for (size_t row = 0; row < BATCH_ROWS && succeeded; row++) {
        succeeded = combine_one(folder, folded->states, whole->states + row * folder->base.state_bytes,
                                &folded->heap, error);
    }
    arena_destroy(whole->heap.owner);
    return succeeded;
}

/* Makes each state from `begin` on the aggregate up to that of `last`. The page of `begin` is not folded. */
static MUST_USE bool make_suffixes(SlidingFolder *folder, Slider *slider, size_t begin, size_t last,
                                   Error *error) {
    for (size_t later = last; later > begin;) {
        if (UNLIKELY(later % BATCH_ROWS == 0)) {
            arena_reset(folder->base.call.scratch);
            TRY(cancel_check(folder->base.stretch->window->workshop.context->cancel, error));
        }
        StatePage *page = *page_at(folder, slider, later - 1);
        size_t earlier = later - (page->is_folded ? BATCH_ROWS : 1);
        TRY(combine_one(folder, state_at(folder, slider, earlier), state_at(folder, slider, later),
                        &page->heap, error));
        later = earlier;
    }
    return true;
}

static MUST_USE bool unfold_page(SlidingFolder *folder, Slider *slider, size_t begin, Error *error) {
    release_pages(slider, begin / BATCH_ROWS - folder->first_page);
    arena_destroy((*page_at(folder, slider, begin))->heap.owner);
    return start_page(folder, slider, begin, error) &&
           (begin > slider->pivot ||
            make_suffixes(folder, slider, begin, round_up(begin + 1, BATCH_ROWS), error));
}

static MUST_USE bool move_pivot(SlidingFolder *folder, Slider *slider, size_t begin, Error *error) {
    slider->end = GREATER(slider->end, begin);
    TRY(make_suffixes(folder, slider, begin, slider->end - 1, error));
    slider->pivot = slider->end;
    memset(slider->running, 0, folder->base.state_bytes);
    if (slider->running_heap.chunk_bytes > BATCH_ROWS * sizeof(StringView)) {
        arena_reset(slider->running_heap.owner);
        slider->running_heap = (Heap){.budget = folder->budget, .owner = slider->running_heap.owner};
    }
    return true;
}

static MUST_USE bool enter_page(SlidingFolder *folder, Slider *slider, size_t begin, Error *error) {
    size_t page = slider->end / BATCH_ROWS;
    /* A part that begins with the partition never goes back to a row that it has taken in. */
    bool is_anchored =
        slider == folder->sliders && folder->base.task->start.kind == BOUND_UNBOUNDED_PRECEDING;
    release_pages(slider, (is_anchored ? page : begin / BATCH_ROWS) - folder->first_page);
    if (!is_anchored && page > begin / BATCH_ROWS + UNFOLDED_PAGES && page - 1 > slider->pivot / BATCH_ROWS) {
        TRY(fold_page(folder, slider, slider->end - BATCH_ROWS, error));
    }
    return start_page(folder, slider, slider->end, error);
}

static MUST_USE bool slide_to(SlidingFolder *folder, Slider *slider, Span part, Error *error) {
    const StatePage *first = *page_at(folder, slider, part.begin);
    TRY(first == NULL || !first->is_folded || unfold_page(folder, slider, part.begin, error));
    TRY(part.begin <= slider->pivot || move_pivot(folder, slider, part.begin, error));
    for (; slider->end < part.end; slider->end++) {
        TRY(*page_at(folder, slider, slider->end) != NULL || enter_page(folder, slider, part.begin, error));
        TRY(combine_one(folder, slider->running, state_at(folder, slider, slider->end), &slider->running_heap,
                        error));
    }
    return true;
}

static MUST_USE bool fold_frame(SlidingFolder *folder, const Frame *frame, char *total, Heap *heap,
                                Error *error) {
    for (size_t index = 0; index < FRAME_PARTS; index++) {
        Span part = frame->parts[index];
        Slider *slider = &folder->sliders[index];
        if (part.begin >= part.end) {
            continue;
        }
        TRY(slide_to(folder, slider, part, error));
        TRY(part.begin >= slider->pivot ||
            combine_one(folder, total, state_at(folder, slider, part.begin), heap, error));
        TRY(combine_one(folder, total, slider->running, heap, error));
    }
    return true;
}

static bool fold_sliding(FrameFolder *base, const Frame *frames, size_t count, char **totals, Error *error) {
    SlidingFolder *folder = CONTAINER_OF(base, SlidingFolder, base);
    arena_reset(folder->totals);
    arena_reset(base->call.scratch);
    Heap heap = {.budget = folder->budget, .owner = folder->totals};
    char *room = arena_alloc(folder->totals, count * base->state_bytes);
    for (size_t row = 0; row < count; row++) {
        bool is_as_before = row > 0 && memcmp(&frames[row], &frames[row - 1], sizeof *frames) == 0;
        totals[row] = is_as_before ? totals[row - 1] : room + row * base->state_bytes;
        TRY(is_as_before || fold_frame(folder, &frames[row], totals[row], &heap, error));
    }
    return true;
}

static void release_all_pages(void *resource) {
    SlidingFolder *folder = resource;
    for (size_t part = 0; part < FRAME_PARTS; part++) {
        release_pages(&folder->sliders[part], folder->page_count);
    }
}

FrameFolder *sliding_folder_create(const Stretch *stretch, const WindowTask *task) {
    Arena *arena = stretch->arena;
    SlidingFolder *folder = NEW(arena, SlidingFolder);
    *folder = (SlidingFolder){.base = frame_folder_base(stretch, task),
                              .budget = stretch->window->workshop.context->budget,
                              .first_page = stretch->rows.begin / BATCH_ROWS,
                              .totals = arena_create_child(arena)};
    folder->base.fold = fold_sliding;
    folder->page_count = (stretch->rows.end - 1) / BATCH_ROWS + 1 - folder->first_page;
    for (size_t part = 0; part < FRAME_PARTS; part++) {
        folder->sliders[part] =
            (Slider){.pages = NEW_ARRAY(arena, StatePage *, folder->page_count),
                     .running_heap = {.budget = folder->budget, .owner = arena_create_child(arena)},
                     .running = arena_alloc(arena, folder->base.state_bytes)};
    }
    arena_add_cleanup(arena, release_all_pages, folder);
    return &folder->base;
}
