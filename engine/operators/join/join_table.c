#include "engine/operators/join/join_internal.h"
#include "engine/vector/hash.h"

enum {
    PAGES_PER_JOB = 16,
    ROWS_PER_JOB = PAGES_PER_JOB * BATCH_ROWS,
    /* Strings of a table up to this size leave the join as codes, on which grouping is cheap. */
    DICTIONARY_ROW_LIMIT = 1 << 17,
    INDEX_BYTES_PER_ROW = 24,
};

#define MAXIMUM_ROWS (UINT32_MAX - BATCH_ROWS)

JoinRows join_rows_create(const Join *join, Arena *arena) {
    return (JoinRows){pile_create(arena, join->right.fields.count, join->budget),
                      pile_create(arena, join->right.fields.count, join->budget)};
}

bool join_rows_add(const Join *join, JoinRows rows, const Vector *fields, Selection live, Arena *scratch,
                   Error *error) {
    Selection keyed = join_matchable_rows(join, fields, live, scratch);
    TRY(pile_add(rows.keyed, fields, keyed, scratch, error));
    return !join->traits.gives_unmatched_right ||
           pile_add(rows.unmatchable, fields, selection_without(live, keyed, scratch), scratch, error);
}

JoinRowsSize join_rows_size(JoinRows rows) {
    return (JoinRowsSize){.row_count = rows.keyed->row_count + rows.unmatchable->row_count,
                          .bytes = pile_bytes(rows.keyed) + pile_bytes(rows.unmatchable),
                          .layer_bytes = rows.keyed->layer_bytes + rows.unmatchable->layer_bytes};
}

/* The layers are copied into columns, and are gone before the index comes. */
size_t join_table_extra_bytes(const Join *join, size_t row_count, size_t layer_bytes) {
    bool will_sort = join->keys.count == 0 && join->inequalities.count > 0;
    size_t index_bytes = row_count * (INDEX_BYTES_PER_ROW + (will_sort ? SORTING_BYTES_PER_ROW : 0));
    return row_count > MAXIMUM_ROWS ? SIZE_MAX / 2 : GREATER(layer_bytes, index_bytes);
}

static void include_part(JoinTable *table, Pile *part) {
    pile_include(table->pile, part);
    ARRAY_PUSH(table->arena, &table->parts, part);
}

JoinTable *join_table_create(const Join *join, const JoinRows *rows, size_t count, Arena *arena) {
    JoinTable *table = NEW(arena, JoinTable);
    *table = (JoinTable){
        .join = join, .arena = arena, .pile = pile_create(arena, join->right.fields.count, join->budget)};
    for (size_t index = 0; index < count; index++) {
        include_part(table, rows[index].keyed);
    }
    table->keyed_count = table->pile->row_count;
    for (size_t index = 0; index < count; index++) {
        include_part(table, rows[index].unmatchable);
    }
    return table;
}

/* Words. */

static const uint64_t *pack_keys(const JoinTable *table, const Vector *keys, Selection *live,
                                 Arena *scratch) {
    const Join *join = table->join;
    Vector *integers = NEW_RAW_ARRAY(scratch, Vector, join->keys.count);
    for (size_t index = 0; index < join->keys.count; index++) {
        const PackedKey *packed = &table->packer.keys[index];
        Selection present =
            key_to_integers(&keys[index], join->key_types[index], *live, scratch, &integers[index]);
        Selection within = vector_rows_within(&integers[index], packed->range, present, scratch);
        if (packed->has_null) {
            Selection valid = vector_valid_rows(&keys[index], *live, scratch);
            *live = selection_without(*live, selection_without(valid, within, scratch), scratch);
        } else {
            *live = within;
        }
    }
    return key_packer_pack(&table->packer, integers, *live, scratch);
}

/* The word of each matchable row. Narrows `live` to the rows whose keys the table might hold. */
static const uint64_t *words_of(const JoinTable *table, const Vector *keys, Selection *live, Arena *scratch) {
    if (!table->has_exact_words) {
        return vectors_hash(keys, table->join->key_types, table->join->keys.count, *live, scratch);
    }
    const uint64_t *words = pack_keys(table, keys, live, scratch);
    /* No two words have the same hash. */
    return table->index.bitmap != NULL ? words : words_hash(words, *live, scratch);
}

const uint64_t *join_table_page_words(const JoinTable *table, size_t page, Arena *scratch) {
    Vector *keys = NEW_RAW_ARRAY(scratch, Vector, table->join->keys.count);
    for (size_t index = 0; index < table->join->keys.count; index++) {
        keys[index] = vector_from_row(&table->columns[index], page * BATCH_ROWS);
    }
    Selection rows = page_rows(page, table->keyed_count);
    return words_of(table, keys, &rows, scratch);
}

Candidates join_table_locate(const JoinTable *table, const Vector *keys, Selection live, Arena *scratch) {
    const Join *join = table->join;
    const JoinKernels *kernels = KERNEL_TABLE(join_kernels);
    const PackedKey *packed = table->packer.keys;
    if (table->index.bitmap != NULL && join->keys.count == 1 && !packed->has_null &&
        table->columns[0].layout <= LAYOUT_INT64) {
        Vector integers;
        Selection present = key_to_integers(keys, join->key_types[0], live, scratch, &integers);
        if (integers.layout <= LAYOUT_INT64) {
            return kernels->locate_keys(&table->index, &integers, packed->range, present, scratch);
        }
    }
    live = join_matchable_rows(join, keys, live, scratch);
    const uint64_t *words = words_of(table, keys, &live, scratch);
    return kernels->locate(&table->index, words, live, scratch);
}

/* The phases, in their order. Each has a function that plans it, and one for its jobs. */

static bool plan_placing(JoinTable *table, size_t *job_count, Error *error) {
    TRY(table->columns = pile_allocate_columns(table->pile, table->pile->row_count, table->arena, error));
    *job_count = table->pile->row_count / ROWS_PER_JOB + 1;
    return true;
}

static bool place_layers(JoinTable *table, size_t job, Arena *scratch, Error *error) {
    size_t share = table->pile->layers.count / (table->pile->row_count / ROWS_PER_JOB + 1) + 1;
    for (size_t layer = job * share; layer < LESSER((job + 1) * share, table->pile->layers.count); layer++) {
        pile_place_layer(table->pile, layer, NULL, table->columns, scratch);
        arena_reset(scratch);
    }
    return true;
}

static bool plan_packing(JoinTable *table) {
    const Join *join = table->join;
    table->packer = (KeyPacker){.keys = NEW_ARRAY(table->arena, PackedKey, join->keys.count),
                                .key_count = join->keys.count};
    for (size_t index = 0; index < join->keys.count; index++) {
        const ColumnShape *shape = &table->pile->shapes[index];
        TRY(shape->has_values && column_holds_integer_keys(&shape->values, join->key_types[index]));
        table->packer.keys[index] =
            (PackedKey){.range = shape->values.bounds,
                        .has_null = shape->has_nulls && join->keys.items[index].nulls_match};
    }
    return key_packer_plan(&table->packer);
}

static MUST_USE void *allocate_zeros(JoinTable *table, size_t size, Error *error) {
    void *memory = budget_alloc(table->join->budget, table->arena, size, error);
    return memory == NULL ? NULL : memset(memory, 0, size);
}

static size_t dealing_job_count(const JoinTable *table) {
    return table->keyed_count / ROWS_PER_JOB + 1;
}

static bool plan_counting(JoinTable *table, size_t *job_count, Error *error) {
    FOR_EACH (part, table->parts) {
        pile_drop_layers(part);
    }
    pile_drop_layers(table->pile);
    table->has_exact_words = plan_packing(table);
    JoinIndex *index = &table->index;
    TRY(join_index_plan(index, table->keyed_count,
                        table->has_exact_words ? table->packer.last_word : UINT64_MAX, table->join->budget,
                        table->arena, error));
    size_t place_count = dealing_job_count(table) * index->bucket_count;
    TRY(table->places = allocate_zeros(table, place_count * sizeof(uint32_t), error));
    if (index->bucket_count > 1) {
        *job_count = dealing_job_count(table);
        return true;
    }
    for (size_t job = 0; job < place_count; job++) {
        table->places[job] = LESSER(table->keyed_count - job * ROWS_PER_JOB, ROWS_PER_JOB);
    }
    return true;
}

static void count_or_deal(JoinTable *table, size_t job, bool deals, Arena *scratch) {
    const JoinKernels *kernels = KERNEL_TABLE(join_kernels);
    uint32_t *places = table->places + job * table->index.bucket_count;
    /* Neighbouring jobs would share its cache lines. */
    uint32_t own[MOST_BUCKETS];
    memcpy(own, places, table->index.bucket_count * sizeof *places);
    size_t end = LESSER((job + 1) * PAGES_PER_JOB, page_count(table->keyed_count));
    for (size_t page = job * PAGES_PER_JOB; page < end; page++) {
        const uint64_t *words = join_table_page_words(table, page, scratch);
        size_t count = page_rows(page, table->keyed_count).count;
        if (deals) {
            kernels->deal(&table->index, words, count, page * BATCH_ROWS, own);
        } else {
            kernels->count(&table->index, words, count, own);
        }
        arena_reset(scratch);
    }
    memcpy(places, own, table->index.bucket_count * sizeof *places);
}

static bool count_rows(JoinTable *table, size_t job, Arena *scratch, Error *error) {
    count_or_deal(table, job, false, scratch);
    return true;
}

static bool plan_dealing(JoinTable *table, size_t *job_count, Error *error) {
    JoinIndex *index = &table->index;
    *job_count = dealing_job_count(table);
    uint32_t total = 0;
    for (size_t bucket = 0; bucket < index->bucket_count; bucket++) {
        index->buckets[bucket].first_entry = total;
        for (size_t job = 0; job < *job_count; job++) {
            uint32_t *place = &table->places[job * index->bucket_count + bucket];
            total += *place;
            *place = total - *place;
        }
    }
    table->entry_words = block_create(table->arena);
    TRY(block_reserve(table->entry_words, table->join->budget, index->row_count * sizeof(uint64_t), 0,
                      error));
    index->entry_words = table->entry_words->data;
    return true;
}

static bool deal_rows(JoinTable *table, size_t job, Arena *scratch, Error *error) {
    count_or_deal(table, job, true, scratch);
    return true;
}

static bool plan_marking(JoinTable *table, size_t *job_count, Error *error) {
    *job_count = table->index.bitmap == NULL ? 0 : table->index.bucket_count;
    return true;
}

static bool mark_bucket(JoinTable *table, size_t job, Arena *scratch, Error *error) {
    KERNEL_TABLE(join_kernels)->mark(&table->index, job);
    return true;
}

static bool plan_filling(JoinTable *table, size_t *job_count, Error *error) {
    const Join *join = table->join;
    table->has_entries = table->index.bitmap == NULL || !join_stops_at_first_match(join) ||
                         join->residual != NULL || join->mark_condition != NULL;
    *job_count = table->has_entries ? table->index.bucket_count : 0;
    return !table->has_entries || join_index_plan_slots(&table->index, join->budget, table->arena, error);
}

static MUST_USE void *copy_to_scratch(const JoinTable *table, const void *bytes, size_t size, Arena *scratch,
                                      Error *error) {
    void *copy = budget_alloc(table->join->budget, scratch, size, error);
    return copy == NULL ? NULL : memcpy(copy, bytes, size);
}

static bool fill_bucket(JoinTable *table, size_t job, Arena *scratch, Error *error) {
    const JoinIndex *index = &table->index;
    size_t first = index->buckets[job].first_entry;
    size_t count = index->buckets[job + 1].first_entry - first;
    const uint64_t *words = index->entry_words + first;
    if (index->bitmap == NULL) {
        TRY(words = copy_to_scratch(table, words, count * sizeof *words, scratch, error));
    }
    const uint32_t *rows =
        copy_to_scratch(table, index->entries + first, count * sizeof *rows, scratch, error);
    TRY(rows);
    KERNEL_TABLE(join_kernels)->fill(index, job, words, rows);
    return true;
}

static void make_dictionaries(JoinTable *table) {
    size_t size = table->keyed_count;
    table->dictionaries = NEW_ARRAY(table->arena, Dictionary, table->join->right.fields.count);
    FOR_EACH (column, table->join->right.columns) {
        const Vector *values = &table->columns[column.field];
        if (values->layout == LAYOUT_STRING && size <= DICTIONARY_ROW_LIMIT) {
            table->dictionaries[column.field] =
                (Dictionary){.identity = dictionary_new_identity(), .size = size, .values = *values};
        }
    }
}

static bool plan_sorting(JoinTable *table, size_t *job_count, Error *error) {
    const Join *join = table->join;
    if (table->index.bitmap != NULL) {
        block_release(table->entry_words);
    }
    make_dictionaries(table);
    if (join_kind_has_remainder(join->kind)) {
        TRY(table->matches.rows = allocate_zeros(table, table->pile->row_count, error));
    }
    if (join_kind_has_remainder(join->kind) && !join->traits.gives_pairs) {
        TRY(table->matches.skips = allocate_zeros(table, table->keyed_count * sizeof(uint32_t), error));
    }
    *job_count = join->inequalities.count > 0;
    return true;
}

static bool sort_slots(JoinTable *table, size_t job, Arena *scratch, Error *error) {
    return join_sort_slots(table, scratch, error);
}

static const struct {
    bool (*plan)(JoinTable *table, size_t *job_count, Error *error);
    bool (*run)(JoinTable *table, size_t job, Arena *scratch, Error *error);
} phases[] = {
    {plan_placing, place_layers}, {plan_counting, count_rows}, {plan_dealing, deal_rows},
    {plan_marking, mark_bucket},  {plan_filling, fill_bucket}, {plan_sorting, sort_slots},
};

/* A small table is built here and now, which is quicker than handing its jobs to a worker. */
static MUST_USE bool run_if_small(JoinTable *table, size_t *job_count, Error *error) {
    if (*job_count != 1 || table->pile->row_count >= ROWS_PER_JOB) {
        return true;
    }
    *job_count = 0;
    Arena *scratch = arena_create();
    bool has_run = join_table_run_job(table, 0, scratch, error);
    arena_destroy(scratch);
    return has_run;
}

bool join_table_plan_phase(JoinTable *table, size_t *job_count, Error *error) {
    for (*job_count = 0; *job_count == 0 && table->phase < COUNT_OF(phases);) {
        TRY(phases[table->phase++].plan(table, job_count, error) && run_if_small(table, job_count, error));
    }
    return true;
}

bool join_table_run_job(JoinTable *table, size_t job, Arena *scratch, Error *error) {
    return phases[table->phase - 1].run(table, job, scratch, error);
}

/* Pages. */

void join_table_offer_page(const JoinTable *table, size_t page, Batch *batch) {
    FOR_EACH (column, table->join->right.columns) {
        batch_set(batch, column.column, vector_from_row(&table->columns[column.field], page * BATCH_ROWS));
    }
}

void join_table_offer_remainder(const JoinTable *table, size_t page, Batch *batch) {
    const Join *join = table->join;
    const uint8_t *matched = (const uint8_t *)table->matches.rows + page * BATCH_ROWS;
    batch->live = selection_where_byte(page_rows(page, table->pile->row_count), matched,
                                       join->traits.gives_matched_right, batch->scratch);
    join_table_offer_page(table, page, batch);
    FOR_EACH (left, join->left.columns) {
        batch_set(batch, left.column,
                  vector_null(query_column_type(join->query, left.column), batch->scratch));
    }
}
