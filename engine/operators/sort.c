/* ORDER BY, and top-N. When only the first N rows are wanted, a worker that holds well over N sorts its own
 * and keeps the best. The last of those is then a bar that new rows must reach, tested before their other
 * columns are read, and published to the scan. */
#include "engine/operators/operators.h"
#include "engine/operators/ordering.h"
#include "engine/operators/rank_filter.h"
#include "engine/operators/top_bound.h"

typedef struct Sort {
    Sink sink;
    Inlet inlet; /* its columns are the fields: the keys, then the rest */
    Source source;
    Workshop workshop;
    SortKeyList keys;
    const RowLayout *layout;
    uint64_t row_limit; /* or 0 */
    TopBound *bound;    /* or NULL */

    Ordering *ordering;
    size_t rows_given;
} Sort;

typedef struct Local {
    OrderingLocal *rows;
    RankFilter *filter; /* or NULL */
    Vector *bar;        /* a constant per key, or NULL */
    Arena *bar_arena;
    Arena *spare;
} Local;

static void open_sort(Sink *sink) {
    Sort *sort = CONTAINER_OF(sink, Sort, sink);
    SortOrder order = {.keys = sort->keys, .row_limit = sort->row_limit};
    sort->ordering = ordering_create(sink, sort->layout, order, sort->workshop.context);
}

static void *create_local(Sink *sink, Arena *arena) {
    const Sort *sort = CONTAINER_OF(sink, Sort, sink);
    Local *local = NEW(arena, Local);
    local->rows = ordering_create_local(sort->ordering, arena);
    if (sort->bound != NULL) {
        local->filter = rank_filter_create(arena, sort->workshop, (ColumnList){0}, sort->keys.items[0],
                                           (RankLimit){.rank = sort->row_limit});
        local->bar_arena = arena_create_child(arena);
        local->spare = arena_create_child(arena);
    }
    return local;
}

/* Leaves only the rows that come before the bar. One that ties with it is not needed either. */
static MUST_USE bool apply_bar(const Sort *sort, const Local *local, Batch *batch, Error *error) {
    Arena *scratch = batch->scratch;
    Selection level = batch->live;
    for (size_t index = 0; index < sort->keys.count && level.count > 0; index++) {
        const Vector *values = batch_get(batch, sort->keys.items[index].column, error);
        TRY(values);
        Selection kept = rows_up_to(sort->keys.items[index], values, &local->bar[index], level, scratch);
        batch->live = index == 0
                          ? kept
                          : selection_without(batch->live, selection_without(level, kept, scratch), scratch);
        level = kept;
        Vector is_level = vector_compare(COMPARE_NOT_DISTINCT, values, &local->bar[index], level, scratch);
        level = vector_rows_where(&is_level, true, level, scratch);
    }
    batch->live = selection_without(batch->live, level, scratch);
    return true;
}

static MUST_USE bool raise_bar(const Sort *sort, Local *local, Error *error) {
    Vector *bar = NULL;
    TRY(ordering_trim(local->rows, local->spare, &bar, error));
    if (bar != NULL) {
        Arena *outworn = local->bar_arena;
        arena_reset(outworn);
        local->bar = bar;
        local->bar_arena = local->spare;
        local->spare = outworn;
        top_bound_tighten(sort->bound, &bar[0], local->bar_arena);
    }
    return true;
}

static Flow collect_rows(Sink *sink, void *own, Batch *batch, Error *error) {
    const Sort *sort = CONTAINER_OF(sink, Sort, sink);
    Local *local = own;
    TRY(local->bar == NULL || apply_bar(sort, local, batch, error));
    /* In a batch that is better than all before it, the bar is of no help. */
    TRY(local->filter == NULL || batch->live.count <= 2 * sort->row_limit ||
        rank_filter_apply(local->filter, batch, error));
    if (batch->live.count == 0) {
        return FLOW_MORE;
    }
    Vector *fields = NEW_RAW_ARRAY(batch->scratch, Vector, sort->inlet.columns.count);
    TRY(batch_get_all(batch, sort->inlet.columns.items, sort->inlet.columns.count, fields, error) &&
        ordering_add(local->rows, fields, batch->live, batch->scratch, error));
    return sort->bound == NULL || raise_bar(sort, local, error) ? FLOW_MORE : FLOW_FAILED;
}

static bool plan_phase(Sink *sink, size_t phase, size_t *job_count, Error *error) {
    return ordering_plan_phase(CONTAINER_OF(sink, Sort, sink)->ordering, job_count, error);
}

static bool run_job(Sink *sink, size_t phase, size_t job, Arena *scratch, Error *error) {
    return ordering_run_job(CONTAINER_OF(sink, Sort, sink)->ordering, job, scratch, error);
}

static MUST_USE Poll next_merged(Merger *merger, size_t count, Batch *batch, Error *error) {
    MergedRows rows;
    TRY(merger_next(merger, count, batch->scratch, &rows, error));
    batch->live = selection_all(rows.count);
    for (size_t field = 0; field < batch->column_count && rows.count > 0; field++) {
        batch_set(batch, field, rows.fields[field]);
    }
    return rows.count == 0 ? POLL_END : POLL_ROWS;
}

static Poll next_sorted(Source *source, void *reader, Batch *batch, Error *error) {
    Sort *sort = CONTAINER_OF(source, Sort, source);
    OrderedRows ordered = ordering_result(sort->ordering);
    size_t first = sort->rows_given;
    size_t count = LESSER(ordered.count - first, BATCH_ROWS);
    if (count == 0) {
        return POLL_END;
    }
    sort->rows_given += count;
    if (ordered.merger != NULL) {
        return next_merged(ordered.merger, count, batch, error);
    }
    RowRefs *refs = NEW(batch->scratch, RowRefs);
    *refs = sorter_rows(ordered.sorter, first, count, batch->scratch);
    batch->live = refs->live;
    for (size_t field = 0; field < sort->inlet.columns.count; field++) {
        rows_offer(refs, field, batch, field);
    }
    return POLL_ROWS;
}

static Source *open_sorted(Inlet *inlet, Arena *arena, Error *error) {
    return &CONTAINER_OF(inlet, Sort, inlet)->source;
}

Breaker sort_breaker(Workshop workshop, SortKeyList keys, Bitset wanted, uint64_t row_limit,
                     TopBound *bound) {
    static const SinkMethods sink_methods = {.open = open_sort,
                                             .create_local = create_local,
                                             .consume = collect_rows,
                                             .plan_phase = plan_phase,
                                             .run_job = run_job};
    static const SourceMethods source_methods = {.next = next_sorted};
    Arena *arena = workshop.query->arena;
    Sort *sort = NEW(arena, Sort);
    *sort = (Sort){.sink.methods = &sink_methods,
                   .inlet.open = open_sorted,
                   .source = {.methods = &source_methods, .reader_limit = 1},
                   .workshop = workshop,
                   .keys = keys,
                   .row_limit = row_limit,
                   .bound = bound};
    Bitset others = bitset_copy(arena, wanted);
    FOR_EACH (key, keys) {
        ARRAY_PUSH(arena, &sort->inlet.columns, key.column);
        bitset_remove(&others, key.column);
    }
    FOR_EACH_BIT (column, others) {
        ARRAY_PUSH(arena, &sort->inlet.columns, (ColumnId)column);
    }
    ColumnList fields = sort->inlet.columns;
    sort->layout = row_layout_create(arena, query_column_types(workshop.query, fields), fields.count, 0);
    return (Breaker){.sink = &sort->sink, .inlet = &sort->inlet};
}
