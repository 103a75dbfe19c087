/* ORDER BY, and top-N. Workers collect rows and a Sorter orders them. When only the first N are wanted,
 * a worker that holds well over N sorts its own and keeps the best. The last of those is then a bar
 * that new rows must reach, tested before their other columns are read. */
#include "engine/operators/operators.h"
#include "engine/operators/sorter.h"

typedef struct Sort {
    Sink sink;
    Inlet inlet; /* its columns are the fields: the keys, then the rest */
    Source source;
    const StatementContext *context;
    SortKeyList keys;
    const RowLayout *layout;
    uint64_t row_limit;

    Sorter *sorter;
    size_t row_count;
    size_t rows_given;
} Sort;

typedef struct Local {
    Arena *arena; /* holds the rows and the bar */
    Arena *spare;
    RowStore *rows;
    Vector *bar; /* a constant per key, or NULL */
} Local;

static void *create_local(Sink *sink, Arena *arena) {
    const Sort *sort = CONTAINER_OF(sink, Sort, sink);
    Local *local = NEW(arena, Local);
    local->arena = arena_create_child(arena);
    local->spare = arena_create_child(arena);
    local->rows = row_store_create(local->arena, sort->layout, sort->context->budget);
    return local;
}

/* Of the rows that are level with the bar so far, those that this key puts after it. */
static Selection rows_after(SortKey key, const Vector *values, const Vector *bar, Selection level,
                            Arena *scratch) {
    if (vector_is_null(bar, 0)) {
        return key.nulls_first ? vector_valid_rows(values, level, scratch) : selection_none(level);
    }
    Vector is_after =
        vector_compare(key.is_descending ? COMPARE_LESS : COMPARE_GREATER, values, bar, level, scratch);
    if (key.nulls_first) {
        return vector_rows_where(&is_after, true, level, scratch);
    }
    return selection_without(level, vector_rows_where(&is_after, false, level, scratch), scratch);
}

/* Leaves only the rows that come before the bar. One that ties with it is not needed either. */
static MUST_USE bool apply_bar(const Sort *sort, const Local *local, Batch *batch, Error *error) {
    Arena *scratch = batch->scratch;
    Selection level = batch->live;
    for (size_t index = 0; index < sort->keys.count && level.count > 0; index++) {
        const Vector *values = batch_get(batch, sort->keys.items[index].column, error);
        TRY(values);
        Selection after = rows_after(sort->keys.items[index], values, &local->bar[index], level, scratch);
        batch->live = selection_without(batch->live, after, scratch);
        level = selection_without(level, after, scratch);
        Vector is_level = vector_compare(COMPARE_NOT_DISTINCT, values, &local->bar[index], level, scratch);
        level = vector_rows_where(&is_level, true, level, scratch);
    }
    batch->live = selection_without(batch->live, level, scratch);
    return true;
}

static MUST_USE bool keep_best(const Sort *sort, Local *local, Arena *scratch, Error *error) {
    Sorter *sorter = sorter_create(local->arena, local->rows, sort->keys, sort->context);
    TRY(sorter_run(sorter, error));
    RowStore *best = row_store_create(local->spare, sort->layout, sort->context->budget);
    Arena *piece = arena_create_child(scratch);
    for (size_t first = 0; first < sort->row_limit; first += BATCH_ROWS) {
        RowRefs refs = sorter_rows(sorter, first, LESSER(sort->row_limit - first, BATCH_ROWS), piece);
        TRY(cancel_check(sort->context->cancel, error) &&
            row_store_append(best, rows_read_fields(refs, sort->layout->field_count, piece), refs.live, piece,
                             error));
        arena_reset(piece);
    }
    RowRefs last =
        row_store_find(best, &(uint32_t){(uint32_t)best->count - 1}, selection_all(1), local->spare);
    Vector *bar = rows_read_fields(last, sort->keys.count, local->spare);
    for (size_t index = 0; index < sort->keys.count; index++) {
        bar[index].form = FORM_CONSTANT;
    }
    arena_reset(local->arena);
    *local = (Local){.arena = local->spare, .spare = local->arena, .rows = best, .bar = bar};
    return true;
}

static Flow collect_rows(Sink *sink, void *own, Batch *batch, Error *error) {
    const Sort *sort = CONTAINER_OF(sink, Sort, sink);
    Local *local = own;
    TRY(local->bar == NULL || apply_bar(sort, local, batch, error));
    if (batch->live.count == 0) {
        return FLOW_MORE;
    }
    Vector *fields = NEW_RAW_ARRAY(batch->scratch, Vector, sort->inlet.columns.count);
    TRY(batch_get_all(batch, sort->inlet.columns.items, sort->inlet.columns.count, fields, error) &&
        row_store_append(local->rows, fields, batch->live, batch->scratch, error));
    if (local->rows->count / 2 > sort->row_limit && local->rows->count >= BATCH_ROWS / 2) {
        TRY(keep_best(sort, local, batch->scratch, error));
    }
    return FLOW_MORE;
}

static bool plan_phase(Sink *sink, size_t phase, size_t *job_count, Error *error) {
    Sort *sort = CONTAINER_OF(sink, Sort, sink);
    if (phase == 0) {
        RowStore **stores = NEW_ARRAY(sink->arena, RowStore *, sink->local_count);
        for (size_t worker = 0; worker < sink->local_count; worker++) {
            const Local *local = sink->locals[worker];
            stores[worker] = local == NULL ? NULL : local->rows;
        }
        Budget *budget = sort->context->budget;
        const RowStore *all =
            row_stores_combine(sink->arena, sort->layout, budget, stores, sink->local_count, error);
        TRY(all);
        sort->sorter = sorter_create(sink->arena, all, sort->keys, sort->context);
        sort->row_count = LESSER(all->count, sort->row_limit);
    }
    return sorter_plan_phase(sort->sorter, phase, job_count, error);
}

static bool run_job(Sink *sink, size_t phase, size_t job, Arena *scratch, Error *error) {
    return sorter_run_job(CONTAINER_OF(sink, Sort, sink)->sorter, phase, job, scratch, error);
}

static Poll next_sorted(Source *source, void *reader, Batch *batch, Error *error) {
    Sort *sort = CONTAINER_OF(source, Sort, source);
    size_t count = LESSER(sort->row_count - sort->rows_given, BATCH_ROWS);
    if (count == 0) {
        return POLL_END;
    }
    RowRefs *refs = NEW(batch->scratch, RowRefs);
    *refs = sorter_rows(sort->sorter, sort->rows_given, count, batch->scratch);
    sort->rows_given += count;
    batch->live = refs->live;
    for (size_t field = 0; field < sort->inlet.columns.count; field++) {
        rows_offer(refs, field, batch, field);
    }
    return POLL_ROWS;
}

static Source *open_sorted(Inlet *inlet, Arena *arena, Error *error) {
    return &CONTAINER_OF(inlet, Sort, inlet)->source;
}

Breaker sort_breaker(Workshop workshop, SortKeyList keys, Bitset wanted, uint64_t row_limit) {
    static const SinkMethods sink_methods = {
        .create_local = create_local, .consume = collect_rows, .plan_phase = plan_phase, .run_job = run_job};
    static const SourceMethods source_methods = {.next = next_sorted};
    Arena *arena = workshop.query->arena;
    Sort *sort = NEW(arena, Sort);
    *sort = (Sort){.sink.methods = &sink_methods,
                   .inlet.open = open_sorted,
                   .source = {.methods = &source_methods, .reader_limit = 1},
                   .context = workshop.context,
                   .keys = keys,
                   .row_limit = GREATER(row_limit, 1)};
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
