/* The right input of a join. Workers only collect rows; how to index them is decided when all have
 * been seen. Then one phase computes the rows' words and dictionaries, and another builds the index and the
 * key filters side by side. */
#include "engine/execution/evaluate.h"
#include "engine/operators/join/join_internal.h"

enum {
    PAGES_PER_JOB = 8,
    /* Strings of a table up to this size leave the join as codes, on which grouping is cheap. */
    DICTIONARY_ROW_LIMIT = 1 << 17,
};

typedef enum Phase {
    PHASE_WORDS,
    PHASE_INDEX,
} Phase;

typedef struct Local {
    Evaluator **fields;
    RowStore *rows;
    RowStore *unmatchable;
    bool saw_null_key;
} Local;

static void *create_local(Sink *sink, Arena *arena) {
    const Join *join = CONTAINER_OF(sink, Join, sink);
    Local *local = NEW(arena, Local);
    local->fields = evaluators_create(arena, join->fields, join->context);
    local->rows = row_store_create(arena, join->layout, join->context->budget);
    local->unmatchable = row_store_create(arena, join->layout, join->context->budget);
    return local;
}

static Flow collect_rows(Sink *sink, void *own, Batch *batch, Error *error) {
    const Join *join = CONTAINER_OF(sink, Join, sink);
    Local *local = own;
    const Vector *fields = evaluators_compute(local->fields, join->fields.count, batch, error);
    TRY(fields);
    Selection matchable = join_matchable_rows(join, fields, batch->live, batch->scratch);
    TRY(row_store_append(local->rows, fields, matchable, batch->scratch, error));

    Selection others = selection_without(batch->live, matchable, batch->scratch);
    local->saw_null_key |= others.count > 0;
    if (others.count > 0 && join->traits.gives_unmatched_right) {
        TRY(row_store_append(local->unmatchable, fields, others, batch->scratch, error));
    }
    return FLOW_MORE;
}

static MUST_USE bool combine_locals(Join *join, Error *error) {
    Sink *sink = &join->sink;
    RowStore **rows = NEW_ARRAY(sink->arena, RowStore *, sink->local_count);
    RowStore **unmatchable = NEW_ARRAY(sink->arena, RowStore *, sink->local_count);
    for (size_t worker = 0; worker < sink->local_count; worker++) {
        const Local *local = sink->locals[worker];
        if (local != NULL) {
            rows[worker] = local->rows;
            unmatchable[worker] = local->unmatchable;
            join->table.saw_null_key |= local->saw_null_key;
        }
    }
    Budget *budget = join->context->budget;
    TRY(join->table.rows =
            row_stores_combine(sink->arena, join->layout, budget, rows, sink->local_count, error));
    join->table.unmatchable =
        row_stores_combine(sink->arena, join->layout, budget, unmatchable, sink->local_count, error);
    return join->table.unmatchable != NULL;
}

static bool plan_packing(Join *join) {
    JoinTable *table = &join->table;
    table->packer = (KeyPacker){.keys = NEW_ARRAY(join->sink.arena, PackedKey, join->keys.count),
                                .key_count = join->keys.count};
    for (size_t index = 0; index < join->keys.count; index++) {
        TRY(field_holds_integer_keys(table->rows, index, join->key_types[index]));
        const FieldSummary *summary = &table->rows->summaries[index];
        table->packer.keys[index] = (PackedKey){.range = summary->bounds, .has_null = summary->has_nulls};
    }
    return key_packer_plan(&table->packer);
}

static MUST_USE bool plan_dictionaries(Join *join, Error *error) {
    JoinTable *table = &join->table;
    Arena *arena = join->sink.arena;
    table->dictionaries = NEW_ARRAY(arena, Dictionary, join->fields.count);
    size_t size = table->rows->count;
    FOR_EACH (column, join->build_columns) {
        const RowField *field = &join->layout->fields[column.field];
        if (field->layout != LAYOUT_STRING || size > DICTIONARY_ROW_LIMIT) {
            continue;
        }
        Vector values = {.type = field->type, .layout = LAYOUT_STRING};
        TRY(values.data = budget_alloc(join->context->budget, arena, size * sizeof(StringView), error));
        if (table->rows->summaries[column.field].has_nulls) {
            values.validity = NEW_ARRAY(arena, uint64_t, bitmap_words(size));
        }
        table->dictionaries[column.field] =
            (Dictionary){.identity = dictionary_new_identity(), .size = size, .values = values};
    }
    return true;
}

static void fill_dictionary(Vector *values, RowRefs refs, size_t field, size_t first, Arena *scratch) {
    Vector strings = rows_read(refs, field, scratch);
    memcpy((StringView *)values->data + first, strings.data, refs.live.count * sizeof(StringView));
    if (values->validity != NULL) {
        selection_mark(vector_valid_rows(&strings, refs.live, scratch), values->validity + first / 64);
    }
}

static MUST_USE void *allocate_zeros(Join *join, size_t size, Error *error) {
    void *memory = budget_alloc(join->context->budget, join->sink.arena, size, error);
    return memory == NULL ? NULL : memset(memory, 0, size);
}

static MUST_USE bool plan_matches(Join *join, Error *error) {
    Matches *matches = &join->table.matches;
    size_t count = join->table.rows->count;
    TRY(matches->rows = allocate_zeros(join, count, error));
    if (!join->traits.gives_pairs) {
        TRY(matches->skips = allocate_zeros(join, count * sizeof(uint32_t), error));
    }
    return true;
}

static MUST_USE bool plan_table(Join *join, Error *error) {
    JoinTable *table = &join->table;
    Arena *arena = join->sink.arena;
    Budget *budget = join->context->budget;
    TRY(combine_locals(join, error) && plan_dictionaries(join, error));
    size_t count = table->rows->count;
    table->has_exact_words = plan_packing(join);
    table->index_arena = arena_create_child(arena);
    TRY(table->words = budget_alloc(budget, arena, count * sizeof(uint64_t), error));
    TRY(join_index_plan(&table->index, count, table->has_exact_words ? table->packer.last_word : UINT64_MAX,
                        budget, arena, error));
    for (size_t index = 0; index < join->keys.count; index++) {
        TRY(key_filter_plan(&join->key_filters[index], table->rows, index, budget, arena, error));
    }
    TRY(join_build_derived_filters(join, arena, error));
    TRY(join_remainder_inlet(join) == NULL || plan_matches(join, error));
    join->probe.is_exhausted = count == 0 && !join->traits.gives_unmatched_left;
    return true;
}

static bool plan_phase(Sink *sink, size_t phase, size_t *job_count, Error *error) {
    Join *join = CONTAINER_OF(sink, Join, sink);
    if (phase == PHASE_WORDS) {
        TRY(plan_table(join, error));
        *job_count = row_store_page_count(join->table.rows) / PAGES_PER_JOB + 1;
    } else if (phase == PHASE_INDEX) {
        *job_count = 1 + join->keys.count;
    }
    return true;
}

static void compute_words(Join *join, size_t job, Arena *scratch) {
    JoinTable *table = &join->table;
    size_t end = LESSER((job + 1) * PAGES_PER_JOB, row_store_page_count(table->rows));
    for (size_t page = job * PAGES_PER_JOB; page < end; page++) {
        RowRefs refs = row_store_page(table->rows, page, scratch);
        for (size_t field = 0; field < join->fields.count; field++) {
            if (table->dictionaries[field].size > 0) {
                fill_dictionary(&table->dictionaries[field].values, refs, field, page * BATCH_ROWS, scratch);
            }
        }
        const uint64_t *words =
            join_words(join, rows_read_fields(refs, join->keys.count, scratch), &refs.live, scratch);
        memcpy(table->words + page * BATCH_ROWS, words, refs.live.extent * sizeof *words);
        arena_reset(scratch);
    }
}

static bool run_job(Sink *sink, size_t phase, size_t job, Arena *scratch, Error *error) {
    Join *join = CONTAINER_OF(sink, Join, sink);
    JoinTable *table = &join->table;
    if (phase == PHASE_WORDS) {
        compute_words(join, job, scratch);
        return true;
    }
    if (job == 0) {
        return KERNEL_TABLE(join_kernels)
                   ->build(&table->index, table->words, NULL, join->context->cancel, error) &&
               join_sort_slots(join, table->index_arena, error);
    }
    return key_filter_fill(&join->key_filters[job - 1], table->rows, job - 1, join->context->cancel, scratch,
                           error);
}

const SinkMethods join_build_methods = {
    .create_local = create_local, .consume = collect_rows, .plan_phase = plan_phase, .run_job = run_job};

/* The remainder: the table's rows that were matched, or were not, with nulls for the left columns. */

static Poll next_remainder(Source *source, void *reader, Batch *batch, Error *error) {
    Join *join = CONTAINER_OF(source, Join, remainder_source);
    const JoinTable *table = &join->table;
    size_t page = atomic_fetch_add(&join->next_remainder_page, 1);
    if (page >= source->reader_limit) {
        return POLL_END;
    }
    RowRefs *refs = NEW(batch->scratch, RowRefs);
    size_t matchable_pages = row_store_page_count(table->rows);
    if (page < matchable_pages) {
        *refs = row_store_page(table->rows, page, batch->scratch);
        const uint8_t *matched = (const uint8_t *)table->matches.rows + page * BATCH_ROWS;
        refs->live =
            selection_where_byte(refs->live, matched, join->traits.gives_matched_right, batch->scratch);
    } else {
        *refs = row_store_page(table->unmatchable, page - matchable_pages, batch->scratch);
    }
    batch->live = refs->live;
    size_t position = 0;
    FOR_EACH (column, join->build_columns) {
        rows_offer(refs, column.field, batch, position++);
    }
    FOR_EACH (column, join->probe_columns) {
        batch_set(batch, position++, vector_null(query_column_type(join->query, column), batch->scratch));
    }
    return POLL_ROWS;
}

Source *join_open_remainder(Inlet *inlet, Arena *arena, Error *error) {
    static const SourceMethods methods = {.next = next_remainder};
    Join *join = CONTAINER_OF(inlet, Join, remainder);
    join->remainder_source = (Source){.methods = &methods,
                                      .reader_limit = row_store_page_count(join->table.rows) +
                                                      row_store_page_count(join->table.unmatchable)};
    return &join->remainder_source;
}
