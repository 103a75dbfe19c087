#include "engine/operators/sorter.h"

#include "engine/vector/hash.h"

enum {
    ROWS_PER_SLICE = 32 * BATCH_ROWS,
    ROWS_PER_BUCKET = 1 << 15,
    MOST_BUCKETS = 2048,
    SAMPLES_PER_BUCKET = 16,
};

typedef enum Phase {
    PHASE_ENCODE, /* a job per slice of the store */
    PHASE_DEAL,   /* likewise */
    PHASE_SORT,   /* a job per bucket */
} Phase;

typedef struct Slice {
    Heap records;
    uint32_t *places; /* per bucket: first how many of the slice's rows go there, then where the next does */
} Slice;

struct Sorter {
    Arena *arena;
    Budget *budget;
    const Cancel *cancel;
    const RowStore *store;
    SortKeyList keys;

    Slice *slices;
    size_t slice_count;
    SortEntry *splitters; /* the first entry of each bucket but the first */
    size_t bucket_count;
    size_t *bucket_starts;
    uint16_t *buckets;   /* per row */
    SortEntry *unsorted; /* in the store's order; later the sorts' spare room */
    SortEntry *sorted;
};

Sorter *sorter_create(Arena *arena, const RowStore *store, SortKeyList keys,
                      const StatementContext *context) {
    Sorter *sorter = NEW(arena, Sorter);
    *sorter = (Sorter){
        .arena = arena, .budget = context->budget, .cancel = context->cancel, .store = store, .keys = keys};
    return sorter;
}

static MUST_USE bool choose_splitters(Sorter *sorter, Error *error) {
    size_t count = sorter->bucket_count * SAMPLES_PER_BUCKET;
    Heap *heap = &sorter->slices[0].records;
    Arena *scratch = arena_create_child(sorter->arena);
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        Selection all = selection_all(LESSER(count - first, BATCH_ROWS));
        uint32_t numbers[BATCH_ROWS];
        for (size_t at = 0; at < all.count; at++) {
            /* Scattered, since evenly spaced rows could fall in step with a pattern in the data. */
            numbers[at] = (uint32_t)(hash_mix(0, first + at) % sorter->store->count);
        }
        RowRefs sample = row_store_find(sorter->store, numbers, all, scratch);
        TRY(sort_keys_encode(sample, sorter->keys, heap, scratch, sorter->unsorted + first, error));
        arena_reset(scratch);
    }
    TRY(sort_entries(sorter->unsorted, sorter->sorted, count, sorter->cancel, error));
    sorter->splitters = NEW_ARRAY(sorter->arena, SortEntry, sorter->bucket_count);
    for (size_t bucket = 1; bucket < sorter->bucket_count; bucket++) {
        sorter->splitters[bucket] = sort_entry_rewind(sorter->unsorted[bucket * SAMPLES_PER_BUCKET]);
    }
    return true;
}

static MUST_USE bool prepare(Sorter *sorter, Error *error) {
    Arena *arena = sorter->arena;
    size_t count = sorter->store->count;
    size_t bucket_count = (size_t)1 << bit_width(count / ROWS_PER_BUCKET);
    sorter->bucket_count = LESSER(bucket_count, MOST_BUCKETS);
    sorter->slice_count = (count + ROWS_PER_SLICE - 1) / ROWS_PER_SLICE;
    sorter->slices = NEW_ARRAY(arena, Slice, sorter->slice_count);
    for (size_t slice = 0; slice < sorter->slice_count; slice++) {
        sorter->slices[slice] =
            (Slice){.records = {.budget = sorter->budget, .owner = arena_create_child(arena)},
                    .places = NEW_ARRAY(arena, uint32_t, sorter->bucket_count)};
    }
    TRY(sorter->buckets = budget_alloc(sorter->budget, arena, count * sizeof(uint16_t), error));
    TRY(sorter->unsorted = budget_alloc(sorter->budget, arena, count * sizeof(SortEntry), error));
    TRY(sorter->sorted = budget_alloc(sorter->budget, arena, count * sizeof(SortEntry), error));
    return sorter->bucket_count == 1 || choose_splitters(sorter, error);
}

static void place_buckets(Sorter *sorter) {
    sorter->bucket_starts = NEW_ARRAY(sorter->arena, size_t, sorter->bucket_count + 1);
    size_t total = 0;
    for (size_t bucket = 0; bucket < sorter->bucket_count; bucket++) {
        for (size_t slice = 0; slice < sorter->slice_count; slice++) {
            uint32_t *place = &sorter->slices[slice].places[bucket];
            size_t count = *place;
            *place = (uint32_t)total;
            total += count;
        }
        sorter->bucket_starts[bucket + 1] = total;
    }
}

bool sorter_plan_phase(Sorter *sorter, size_t phase, size_t *job_count, Error *error) {
    if (phase == PHASE_ENCODE) {
        TRY(prepare(sorter, error));
    } else if (phase == PHASE_DEAL) {
        place_buckets(sorter);
    }
    *job_count = phase < PHASE_SORT ? sorter->slice_count : phase == PHASE_SORT ? sorter->bucket_count : 0;
    return true;
}

static size_t bucket_of(const Sorter *sorter, SortEntry entry) {
    size_t bucket = 0;
    for (size_t step = sorter->bucket_count / 2; step > 0; step /= 2) {
        bucket += sort_entry_precedes(entry, sorter->splitters[bucket + step]) ? 0 : step;
    }
    return bucket;
}

static size_t slice_end(const Sorter *sorter, size_t slice) {
    return LESSER((slice + 1) * ROWS_PER_SLICE, sorter->store->count);
}

static MUST_USE bool encode_slice(Sorter *sorter, size_t number, Arena *scratch, Error *error) {
    Slice *slice = &sorter->slices[number];
    for (size_t first = number * ROWS_PER_SLICE; first < slice_end(sorter, number); first += BATCH_ROWS) {
        RowRefs refs = row_store_page(sorter->store, first / BATCH_ROWS, scratch);
        TRY(sort_keys_encode(refs, sorter->keys, &slice->records, scratch, sorter->unsorted + first, error));
        for (size_t row = first; row < first + refs.live.count; row++) {
            size_t bucket = bucket_of(sorter, sorter->unsorted[row]);
            sorter->buckets[row] = (uint16_t)bucket;
            slice->places[bucket]++;
        }
        arena_reset(scratch);
    }
    return true;
}

bool sorter_run_job(Sorter *sorter, size_t phase, size_t job, Arena *scratch, Error *error) {
    if (phase == PHASE_ENCODE) {
        return encode_slice(sorter, job, scratch, error);
    }
    if (phase == PHASE_DEAL) {
        uint32_t *places = sorter->slices[job].places;
        for (size_t row = job * ROWS_PER_SLICE, end = slice_end(sorter, job); row < end; row++) {
            sorter->sorted[places[sorter->buckets[row]]++] = sorter->unsorted[row];
        }
        return true;
    }
    size_t first = sorter->bucket_starts[job];
    size_t count = sorter->bucket_starts[job + 1] - first;
    return sort_entries(sorter->sorted + first, sorter->unsorted + first, count, sorter->cancel, error);
}

bool sorter_run(Sorter *sorter, Error *error) {
    Arena *scratch = arena_create_child(sorter->arena);
    size_t job_count = 1;
    for (size_t phase = 0; job_count > 0; phase++) {
        TRY(sorter_plan_phase(sorter, phase, &job_count, error));
        for (size_t job = 0; job < job_count; job++) {
            TRY(cancel_check(sorter->cancel, error) && sorter_run_job(sorter, phase, job, scratch, error));
        }
    }
    return true;
}

char *sorter_row(const Sorter *sorter, size_t position) {
    return sorter->sorted[position].record->row;
}

RowRefs sorter_find(const Sorter *sorter, const uint32_t *positions, Selection live, Arena *scratch) {
    char **rows = NEW_RAW_ARRAY(scratch, char *, live.extent);
    FOR_EACH_LIVE_ROW(live, row, rows[row] = sorter_row(sorter, positions[row]));
    return (RowRefs){.store = sorter->store, .rows = rows, .live = live};
}

RowRefs sorter_rows(const Sorter *sorter, size_t first, size_t count, Arena *scratch) {
    char **rows = NEW_RAW_ARRAY(scratch, char *, count);
    for (size_t at = 0; at < count; at++) {
        rows[at] = sorter_row(sorter, first + at);
    }
    return (RowRefs){.store = sorter->store, .rows = rows, .live = selection_all(count)};
}
