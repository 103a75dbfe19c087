/* The window functions that are not aggregates: those that count rows, and those that fetch another row's
 * value. */
#include "engine/operators/window/window_internal.h"

#define NO_POSITION SIZE_MAX

bool window_function_uses_frames(WindowFunction function) {
    return function == WINDOW_AGGREGATE || function >= WINDOW_FIRST_VALUE;
}

/* The task's rows in hand. */
typedef struct Work {
    const Window *window;
    const WindowTask *task;
    const Place *places;
    const Frame *frames;
    Selection all;
    Arena *scratch;
} Work;

static size_t span_size(Span span) {
    return span.end > span.begin ? span.end - span.begin : 0;
}

static MUST_USE bool read_argument(const Work *work, size_t index, Vector *vector, Error *error) {
    Span own = {work->places[0].position, work->places[0].position + work->all.count};
    return window_read(work->window, work->task->arguments.items[index], own, work->scratch, vector, error);
}

static MUST_USE bool read_first_argument_at(const Work *work, const uint32_t *positions, Selection rows,
                                            Vector *vector, Error *error) {
    return window_gather(work->window, work->task->arguments.items[0], positions, rows, work->scratch, vector,
                         error);
}

static Vector rank_rows(const Work *work, WindowFunction function) {
    Vector ranks = vector_allocate(work->task->result_type, LAYOUT_INT64, work->all.count, work->scratch);
    for (size_t row = 0; row < work->all.count; row++) {
        const Place *place = &work->places[row];
        size_t before = function == WINDOW_ROW_NUMBER ? place->position - place->partition.begin
                        : function == WINDOW_RANK     ? place->peers.begin - place->partition.begin
                                                      : place->group;
        ((int64_t *)ranks.data)[row] = (int64_t)before + 1;
    }
    return vector_narrow(&ranks, work->all, work->scratch);
}

static Vector share_of_rows(const Work *work, WindowFunction function) {
    Vector shares = vector_allocate(work->task->result_type, LAYOUT_DOUBLE, work->all.count, work->scratch);
    for (size_t row = 0; row < work->all.count; row++) {
        const Place *place = &work->places[row];
        size_t size = span_size(place->partition);
        size_t part =
            (function == WINDOW_CUME_DIST ? place->peers.end : place->peers.begin) - place->partition.begin;
        size_t whole = function == WINDOW_CUME_DIST ? size : GREATER(size - 1, 1);
        ((double *)shares.data)[row] = (double)part / (double)whole;
    }
    return shares;
}

/* The first tiles take the rows that are left over. */
static size_t tile_of(size_t index, size_t size, size_t tile_count) {
    size_t small = size / tile_count;
    if (small == 0) {
        return 1 + index;
    }
    size_t in_large_tiles = size % tile_count * (small + 1);
    return 1 + (index < in_large_tiles ? index / (small + 1)
                                       : size % tile_count + (index - in_large_tiles) / small);
}

/* The count of tiles is that of the partition's first row. */
static MUST_USE bool deal_tiles(const Work *work, Vector *result, Error *error) {
    uint32_t *firsts = NEW_RAW_ARRAY(work->scratch, uint32_t, work->all.count);
    FOR_EACH_LIVE_ROW(work->all, row, firsts[row] = work->places[row].partition.begin);
    Vector counts;
    TRY(read_first_argument_at(work, firsts, work->all, &counts, error));
    Selection valid = vector_valid_rows(&counts, work->all, work->scratch);
    *result = vector_allocate(work->task->result_type, LAYOUT_INT32, work->all.count, work->scratch);
    result->validity = counts.validity;
    for (size_t at = 0; at < valid.count; at++) {
        size_t row = selection_row(valid, at);
        const Place *place = &work->places[row];
        Int128 count = vector_integer(&counts, row);
        if (count <= 0) {
            FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_NTILE_FUNCTION,
                 "argument of ntile must be greater than zero");
        }
        ((int32_t *)result->data)[row] = (int32_t)tile_of(place->position - place->partition.begin,
                                                          span_size(place->partition), (size_t)count);
    }
    return true;
}

/* From 0. */
static size_t nth_in_frame(const Frame *frame, size_t index) {
    for (size_t part = 0; part < FRAME_PARTS; part++) {
        if (index < span_size(frame->parts[part])) {
            return frame->parts[part].begin + index;
        }
        index -= span_size(frame->parts[part]);
    }
    return NO_POSITION;
}

static size_t last_in_frame(const Frame *frame) {
    for (size_t part = FRAME_PARTS; part-- > 0;) {
        if (span_size(frame->parts[part]) > 0) {
            return frame->parts[part].end - 1;
        }
    }
    return NO_POSITION;
}

static size_t fetched_position(const Work *work, size_t row, int64_t number) {
    WindowFunction function = work->task->function->window_function;
    if (function == WINDOW_LAG || function == WINDOW_LEAD) {
        const Place *place = &work->places[row];
        size_t position = place->position + (size_t)(function == WINDOW_LAG ? -number : number);
        return position >= place->partition.begin && position < place->partition.end ? position : NO_POSITION;
    }
    return function == WINDOW_LAST_VALUE ? last_in_frame(&work->frames[row])
                                         : nth_in_frame(&work->frames[row], (size_t)number - 1);
}

/* The arguments are the value, then perhaps a number of rows, then perhaps a default. */
static MUST_USE bool fetch_values(const Work *work, Vector *result, Error *error) {
    const WindowTask *task = work->task;
    Arena *scratch = work->scratch;
    Vector numbers = vector_constant(type_plain(TYPE_INTEGER), &(Value){.integer = 1}, scratch);
    TRY(task->arguments.count == 1 || read_argument(work, 1, &numbers, error));
    Selection valid = vector_valid_rows(&numbers, work->all, scratch);
    uint32_t *positions = NEW_RAW_ARRAY(scratch, uint32_t, work->all.count);
    uint16_t *found = selection_allocate(scratch, valid.count);
    size_t found_count = 0;
    for (size_t at = 0; at < valid.count; at++) {
        size_t row = selection_row(valid, at);
        int64_t number = (int64_t)vector_integer(&numbers, row);
        if (number <= 0 && task->function->window_function == WINDOW_NTH_VALUE) {
            FAIL(error, SQLSTATE_INVALID_ARGUMENT_FOR_NTH_VALUE_FUNCTION,
                 "argument of nth_value must be greater than zero");
        }
        size_t position = fetched_position(work, row, number);
        positions[row] = (uint32_t)position;
        found[found_count] = (uint16_t)row;
        found_count += position != NO_POSITION;
    }
    Selection rows[2] = {selection_of(work->all, found, found_count)};
    Vector parts[2];
    TRY(read_first_argument_at(work, positions, rows[0], &parts[0], error));
    if (task->arguments.count > 2) {
        rows[1] = selection_without(valid, rows[0], scratch);
        TRY(read_argument(work, 2, &parts[1], error));
    }
    *result =
        vector_merge(task->result_type, parts, rows, task->arguments.count > 2 ? 2 : 1, work->all, scratch);
    return true;
}

bool window_function_compute(const Window *window, const WindowTask *task, const Place *places,
                             const Frame *frames, size_t count, Arena *scratch, Vector *result,
                             Error *error) {
    Work work = {.window = window,
                 .task = task,
                 .places = places,
                 .frames = frames,
                 .all = selection_all(count),
                 .scratch = scratch};
    WindowFunction function = task->function->window_function;
    switch (function) {
    case WINDOW_ROW_NUMBER:
    case WINDOW_RANK:
    case WINDOW_DENSE_RANK:
        *result = rank_rows(&work, function);
        return true;
    case WINDOW_PERCENT_RANK:
    case WINDOW_CUME_DIST:
        *result = share_of_rows(&work, function);
        return true;
    case WINDOW_NTILE:
        return deal_tiles(&work, result, error);
    default:
        return fetch_values(&work, result, error);
    }
}
