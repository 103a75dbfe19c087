/* Keeps a window's rows so that any position can be read. In memory the sorter does that. Spilled rows are
 * merged into a spool, a page of BATCH_ROWS positions and a field at a time, so that a partition of any size
 * takes no memory but for the two bits per row that mark the starts. */
#include "engine/operators/window/window_internal.h"

enum {
    ROWS_PER_JOB = 32 * BATCH_ROWS,
};

#define MOST_ROWS (UINT32_MAX - 2 * BATCH_ROWS)

static MUST_USE bool create_starts(Window *window, Bitset *starts, Error *error) {
    starts->word_count = bitmap_words(window->rows.count + 1);
    size_t size = starts->word_count * sizeof(uint64_t);
    TRY(starts->words = budget_alloc(window->workshop.context->budget, window->sink.arena, size, error));
    memset(starts->words, 0, size);
    bitmap_set(starts->words, window->rows.count);
    return true;
}

static MUST_USE bool begin_marking(Window *window, Error *error) {
    const StatementContext *context = window->workshop.context;
    Sink *sink = &window->sink;
    window->is_ordered = true;
    window->rows = ordering_result(window->ordering);
    if (window->rows.count > MOST_ROWS) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a window cannot have more than %u rows", MOST_ROWS);
    }
    if (window->rows.merger != NULL) {
        SpillFile *file = spill_file_create(sink->arena, context->spill_space, &sink->meter->spilled_bytes);
        window->pages = spool_create(sink->arena, SPOOL_READ_OFTEN, context->budget, 0, file);
    }
    return create_starts(window, &window->partition_starts, error) &&
           create_starts(window, &window->group_starts, error);
}

bool window_plan_phase(Sink *sink, size_t phase, size_t *job_count, Error *error) {
    Window *window = CONTAINER_OF(sink, Window, sink);
    if (!window->is_ordered) {
        TRY(ordering_plan_phase(window->ordering, job_count, error));
        if (*job_count > 0) {
            return true;
        }
        TRY(begin_marking(window, error));
        if (window->pages == NULL) {
            *job_count = (window->rows.count + ROWS_PER_JOB - 1) / ROWS_PER_JOB;
        }
    }
    if (window->pages != NULL) {
        *job_count = window->marked_count < window->rows.count;
        if (*job_count == 0) {
            ordering_release(window->ordering);
        }
    }
    return true;
}

static void mark_starts(Window *window, Span page, const uint8_t *marks) {
    for (size_t first = page.begin; first < page.end; first += 64, marks += 64) {
        uint64_t groups = 0;
        uint64_t partitions = 0;
        for (size_t bit = 0; bit < LESSER(page.end - first, 64); bit++) {
            groups |= (uint64_t)(marks[bit] != MARK_EQUAL) << bit;
            partitions |= (uint64_t)(marks[bit] == MARK_LEADING_KEY) << bit;
        }
        window->group_starts.words[first / 64] |= groups;
        window->partition_starts.words[first / 64] |= partitions;
    }
}

static MUST_USE bool merge_page(Window *window, Span page, Arena *scratch, Error *error) {
    MergedRows rows;
    TRY(merger_next(window->rows.merger, page.end - page.begin, scratch, &rows, error));
    mark_starts(window, page, rows.marks);
    window->marked_count = page.end;
    Buffer *bytes = buffer_create(scratch);
    for (size_t field = 0; field < window->fields.count; field++) {
        TRY(spool_append_rows(window->pages, &rows.fields[field], 1, selection_all(rows.count), bytes,
                              scratch, error));
    }
    return true;
}

bool window_run_job(Sink *sink, size_t phase, size_t job, Arena *scratch, Error *error) {
    Window *window = CONTAINER_OF(sink, Window, sink);
    if (!window->is_ordered) {
        return ordering_run_job(window->ordering, job, scratch, error);
    }
    size_t first = window->pages != NULL ? window->marked_count : job * ROWS_PER_JOB;
    for (size_t end = LESSER(first + ROWS_PER_JOB, window->rows.count); first < end; first += BATCH_ROWS) {
        Span page = window_batch_span(first, end);
        arena_reset(scratch);
        if (window->pages != NULL) {
            TRY(merge_page(window, page, scratch, error));
        } else {
            mark_starts(window, page, sorter_marks(window->rows.sorter, first, page.end - first, scratch));
        }
    }
    return true;
}

/* Reading. */

static MUST_USE bool read_page(const Window *window, size_t field, size_t page, Arena *arena, Vector *vector,
                               Error *error) {
    Batch *batch = batch_create(arena, 1);
    TRY(spool_read(window->pages, page * window->fields.count + field, batch, error) &&
        batch_get_all(batch, &(uint32_t){0}, 1, vector, error));
    *vector = vector_flatten(vector, batch->live, arena);
    vector->type = window->layout->fields[field].type;
    return true;
}

/* All pages of a field have one layout and the same bounds. */
static MUST_USE bool gather_spilled(const Window *window, size_t field, const uint32_t *positions,
                                    Selection live, Arena *scratch, Vector *vector, Error *error) {
    Arena *page_arena = arena_create_child(scratch);
    size_t loaded = live.count == 0 ? 0 : positions[selection_row(live, 0)] / BATCH_ROWS;
    Vector page;
    TRY(read_page(window, field, loaded, page_arena, &page, error));
    *vector = vector_allocate(page.type, page.layout, live.extent, scratch);
    vector->bounds = page.bounds;
    const size_t size = layout_bytes(page.layout);
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        if (positions[row] / BATCH_ROWS != loaded) {
            loaded = positions[row] / BATCH_ROWS;
            arena_reset(page_arena);
            TRY(read_page(window, field, loaded, page_arena, &page, error));
        }
        size_t slot = positions[row] % BATCH_ROWS;
        if (vector_is_null(&page, slot)) {
            vector_set_null(vector, row, scratch);
        } else if (page.layout == LAYOUT_STRING) {
            const StringView *string = vector_string(&page, slot);
            ((StringView *)vector->data)[row] =
                string_view_copy(scratch, string_data(string), string->length);
        } else {
            value_move((char *)vector->data + row * size, (const char *)page.data + slot * size, size);
        }
    }
    arena_reset(page_arena);
    return true;
}

bool window_gather(const Window *window, size_t field, const uint32_t *positions, Selection live,
                   Arena *scratch, Vector *vector, Error *error) {
    if (window->pages != NULL) {
        return gather_spilled(window, field, positions, live, scratch, vector, error);
    }
    *vector = rows_read(sorter_find(window->rows.sorter, positions, live, scratch), field, scratch);
    return true;
}

bool window_read(const Window *window, size_t field, Span positions, Arena *scratch, Vector *vector,
                 Error *error) {
    Selection all = selection_all(positions.end - positions.begin);
    if (window->pages == NULL) {
        *vector =
            rows_read(sorter_rows(window->rows.sorter, positions.begin, all.count, scratch), field, scratch);
        return true;
    }
    if (positions.begin % BATCH_ROWS == 0) {
        return read_page(window, field, positions.begin / BATCH_ROWS, scratch, vector, error);
    }
    uint32_t *each = NEW_RAW_ARRAY(scratch, uint32_t, all.count);
    FOR_EACH_LIVE_ROW(all, row, each[row] = positions.begin + (uint32_t)row);
    return gather_spilled(window, field, each, all, scratch, vector, error);
}
