/* Finds each row's frame. Under ROWS that is arithmetic. Under GROUPS or RANGE with an offset, each
 * end is a cursor that walks forward through the groups or the keys until it reaches the row's limit. */
#include "engine/operators/window/window_internal.h"
#include "engine/vector/compare.h"

typedef struct Cursor {
    uint32_t position;
    uint32_t group;
    Arena *arena;
    Span loaded;
    Vector keys; /* of the loaded positions */
} Cursor;

struct FrameFinder {
    const Stretch *stretch;
    const WindowTask *task;
    Cursor start;
    Cursor end;
};

FrameFinder *frame_finder_create(const Stretch *stretch, const WindowTask *task) {
    FrameFinder *finder = NEW(stretch->arena, FrameFinder);
    *finder = (FrameFinder){.stretch = stretch,
                            .task = task,
                            .start.arena = arena_create_child(stretch->arena),
                            .end.arena = arena_create_child(stretch->arena)};
    return finder;
}

static MUST_USE bool read_keys(const Window *window, size_t field, Span positions, Arena *arena, Vector *keys,
                               Error *error) {
    Vector values;
    TRY(window_read(window, field, positions, arena, &values, error));
    *keys = vector_keys(&values, selection_all(positions.end - positions.begin), arena);
    return true;
}

static Value key_at(const Vector *keys, size_t row) {
    if (vector_is_null(keys, row)) {
        return value_null();
    }
    return keys->layout == LAYOUT_STRING ? value_string(*vector_string(keys, row))
                                         : value_integer(vector_integer(keys, row));
}

/* Negative if the cursor's row, which is loaded, comes before the limit in the window's order, positive if
 * after. */
static int compare_with_limit(const Window *window, const Cursor *cursor, const Value *limit) {
    SortKey order = window->keys.items[window->partition_key_count];
    Value key = key_at(&cursor->keys, cursor->position - cursor->loaded.begin);
    if (key.is_null) {
        return order.nulls_first ? -1 : 1;
    }
    int ascending = cursor->keys.layout == LAYOUT_STRING
                        ? string_compare(&key.string, &limit->string)
                        : (key.integer > limit->integer) - (key.integer < limit->integer);
    return order.is_descending ? -ascending : ascending;
}

static MUST_USE bool advance_to_limit(FrameFinder *finder, bool is_end, Span partition, const Value *limit,
                                      Error *error) {
    const Window *window = finder->stretch->window;
    size_t field = is_end ? finder->task->end.key_field : finder->task->start.key_field;
    Cursor *cursor = is_end ? &finder->end : &finder->start;
    for (cursor->position = GREATER(cursor->position, partition.begin); cursor->position < partition.end;
         cursor->position++) {
        if (cursor->position >= cursor->loaded.end) {
            arena_reset(cursor->arena);
            cursor->loaded = window_batch_span(cursor->position, finder->stretch->rows.end);
            TRY(read_keys(window, field, cursor->loaded, cursor->arena, &cursor->keys, error));
        }
        if (compare_with_limit(window, cursor, limit) >= is_end) {
            break;
        }
    }
    return true;
}

static uint32_t edge_of(Span span, bool is_end) {
    return is_end ? span.end : span.begin;
}

static MUST_USE bool find_range_edges(FrameFinder *finder, bool is_end, const Place *places, size_t count,
                                      uint32_t *edges, Arena *scratch, Error *error) {
    const Bound *bound = is_end ? &finder->task->end : &finder->task->start;
    bool adds_offset = bound->limit_field == NO_FIELD;
    Span positions = {places[0].position, places[count - 1].position + 1};
    Vector limits;
    TRY(read_keys(finder->stretch->window, adds_offset ? bound->key_field : bound->limit_field, positions,
                  scratch, &limits, error));
    for (size_t row = 0; row < count; row++) {
        Value limit = key_at(&limits, row);
        if (limit.is_null) {
            edges[row] = edge_of(places[row].peers, is_end);
            continue;
        }
        if (adds_offset) {
            limit.integer += bound->offset;
        }
        TRY(advance_to_limit(finder, is_end, places[row].partition, &limit, error));
        edges[row] = is_end ? finder->end.position : finder->start.position;
    }
    return true;
}

static uint32_t group_edge(const Window *window, Cursor *cursor, const Place *place, int64_t shift) {
    if (place->position == place->partition.begin) {
        cursor->position = place->position;
        cursor->group = 0;
    }
    for (; cursor->group < place->group + shift && cursor->position < place->partition.end; cursor->group++) {
        cursor->position = (uint32_t)bitset_next(window->group_starts, cursor->position + 1);
    }
    return cursor->position;
}

static uint32_t row_edge(const Place *place, int64_t shift) {
    int64_t shifted = place->position + shift;
    return (uint32_t)LESSER(GREATER(shifted, place->partition.begin), place->partition.end);
}

static MUST_USE const uint32_t *find_edges(FrameFinder *finder, bool is_end, const Place *places,
                                           size_t count, Arena *scratch, Error *error) {
    const Bound *bound = is_end ? &finder->task->end : &finder->task->start;
    uint32_t *edges = NEW_RAW_ARRAY(scratch, uint32_t, count);
    Selection all = selection_all(count);
    int64_t offset = (int64_t)LESSER(bound->offset, UINT32_MAX);
    int64_t shift = (bound->kind == BOUND_PRECEDING ? -offset : offset) + is_end;
    if (bound->key_field != NO_FIELD) {
        TRY(find_range_edges(finder, is_end, places, count, edges, scratch, error));
    } else if (bound->kind == BOUND_UNBOUNDED_PRECEDING || bound->kind == BOUND_UNBOUNDED_FOLLOWING) {
        FOR_EACH_LIVE_ROW(all, row, edges[row] = edge_of(places[row].partition, is_end));
    } else if (finder->task->mode == FRAME_ROWS) {
        FOR_EACH_LIVE_ROW(all, row, edges[row] = row_edge(&places[row], shift));
    } else if (bound->kind == BOUND_CURRENT_ROW) {
        FOR_EACH_LIVE_ROW(all, row, edges[row] = edge_of(places[row].peers, is_end));
    } else {
        Cursor *cursor = is_end ? &finder->end : &finder->start;
        FOR_EACH_LIVE_ROW(all, row,
                          edges[row] = group_edge(finder->stretch->window, cursor, &places[row], shift));
    }
    return edges;
}

static Frame exclude(Span whole, Exclusion exclusion, const Place *place) {
    if (exclusion == EXCLUDE_NO_OTHERS) {
        return (Frame){.parts = {whole}};
    }
    Span current = {place->position, place->position + 1};
    Span hole = exclusion == EXCLUDE_CURRENT_ROW ? current : place->peers;
    bool keeps_current =
        exclusion == EXCLUDE_TIES && whole.begin <= current.begin && current.end <= whole.end;
    return (Frame){.parts = {{whole.begin, LESSER(whole.end, hole.begin)},
                             keeps_current ? current : (Span){0},
                             {GREATER(whole.begin, hole.end), whole.end}}};
}

Frame *frame_finder_next(FrameFinder *finder, const Place *places, size_t count, Arena *scratch,
                         Error *error) {
    const uint32_t *begins = find_edges(finder, false, places, count, scratch, error);
    const uint32_t *ends = begins == NULL ? NULL : find_edges(finder, true, places, count, scratch, error);
    TRY(ends);
    Frame *frames = NEW_RAW_ARRAY(scratch, Frame, count);
    for (size_t row = 0; row < count; row++) {
        frames[row] = exclude((Span){begins[row], ends[row]}, finder->task->exclusion, &places[row]);
    }
    return frames;
}
