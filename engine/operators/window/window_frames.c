/* Finds each row's frame. Under ROWS and GROUPS that is arithmetic. Under RANGE with an offset, each
 * end is a cursor that walks forward through the keys until it reaches the row's limit. */
#include "engine/operators/window/window_internal.h"
#include "engine/vector/compare.h"

typedef struct Cursor {
    size_t position;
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

static Vector read_keys(const Window *window, size_t field, Span positions, Arena *arena) {
    RowRefs refs = sorter_rows(window->sorter, positions.begin, positions.end - positions.begin, arena);
    Vector values = rows_read(refs, field, arena);
    return vector_keys(&values, refs.live, arena);
}

static Value key_at(const Vector *keys, size_t row) {
    if (vector_is_null(keys, row)) {
        return value_null();
    }
    return keys->layout == LAYOUT_STRING ? value_string(*vector_string(keys, row))
                                         : value_integer(vector_integer(keys, row));
}

/* Negative if the cursor's row comes before the limit in the window's order, positive if after. */
static int compare_with_limit(const Stretch *stretch, const Bound *bound, Cursor *cursor,
                              const Value *limit) {
    const Window *window = stretch->window;
    if (cursor->position >= cursor->loaded.end) {
        arena_reset(cursor->arena);
        cursor->loaded = (Span){cursor->position, LESSER(cursor->position + BATCH_ROWS, stretch->rows.end)};
        cursor->keys = read_keys(window, bound->key_field, cursor->loaded, cursor->arena);
    }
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

static size_t peer_edge(const Place *place, bool is_end) {
    return is_end ? place->peers.end : place->peers.begin;
}

static void find_range_edges(FrameFinder *finder, bool is_end, const Place *places, size_t count,
                             size_t *edges, Arena *scratch) {
    const Bound *bound = is_end ? &finder->task->end : &finder->task->start;
    Cursor *cursor = is_end ? &finder->end : &finder->start;
    bool adds_offset = bound->limit_field == NO_FIELD;
    Span positions = {places[0].position, places[0].position + count};
    Vector limits = read_keys(finder->stretch->window, adds_offset ? bound->key_field : bound->limit_field,
                              positions, scratch);
    for (size_t row = 0; row < count; row++) {
        Value limit = key_at(&limits, row);
        if (limit.is_null) {
            edges[row] = peer_edge(&places[row], is_end);
            continue;
        }
        if (adds_offset) {
            limit.integer += bound->offset;
        }
        cursor->position = GREATER(cursor->position, places[row].partition.begin);
        while (cursor->position < places[row].partition.end &&
               compare_with_limit(finder->stretch, bound, cursor, &limit) < is_end) {
            cursor->position++;
        }
        edges[row] = cursor->position;
    }
}

static size_t shifted_within(size_t from, const Bound *bound, Span range) {
    Int128 shifted =
        bound->kind == BOUND_PRECEDING ? (Int128)from - bound->offset : (Int128)from + bound->offset;
    return shifted < (Int128)range.begin ? range.begin
           : shifted > (Int128)range.end ? range.end
                                         : (size_t)shifted;
}

static size_t counted_edge(const FrameFinder *finder, const Bound *bound, bool is_end, const Place *place) {
    if (bound->kind == BOUND_UNBOUNDED_PRECEDING || bound->kind == BOUND_UNBOUNDED_FOLLOWING) {
        return bound->kind == BOUND_UNBOUNDED_PRECEDING ? place->partition.begin : place->partition.end;
    }
    if (finder->task->mode == FRAME_ROWS) {
        return shifted_within(place->position + is_end, bound, place->partition);
    }
    return finder->stretch->group_starts[shifted_within(place->group + is_end, bound, place->groups)];
}

static const size_t *find_edges(FrameFinder *finder, bool is_end, const Place *places, size_t count,
                                Arena *scratch) {
    const Bound *bound = is_end ? &finder->task->end : &finder->task->start;
    size_t *edges = NEW_RAW_ARRAY(scratch, size_t, count);
    if (bound->key_field != NO_FIELD) {
        find_range_edges(finder, is_end, places, count, edges, scratch);
        return edges;
    }
    for (size_t row = 0; row < count; row++) {
        edges[row] = counted_edge(finder, bound, is_end, &places[row]);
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

Frame *frame_finder_next(FrameFinder *finder, const Place *places, size_t count, Arena *scratch) {
    const size_t *begins = find_edges(finder, false, places, count, scratch);
    const size_t *ends = find_edges(finder, true, places, count, scratch);
    Frame *frames = NEW_RAW_ARRAY(scratch, Frame, count);
    for (size_t row = 0; row < count; row++) {
        frames[row] = exclude((Span){begins[row], ends[row]}, finder->task->exclusion, &places[row]);
    }
    return frames;
}
