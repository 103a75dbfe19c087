#include "engine/operators/sorter.h"

#include "engine/vector/hash.h"

enum {
    ROWS_PER_SLICE = 32 * BATCH_ROWS,
    ROWS_PER_BUCKET = 1 << 14,
    MOST_BUCKETS = 1024,
    SAMPLES_PER_BUCKET = 16,
    PREFETCH_DISTANCE = 16,
};

typedef enum Phase {
    PHASE_ENCODE, /* a job per slice of the store */
    PHASE_DEAL,   /* likewise */
    PHASE_SORT,   /* a job per bucket */
    PHASE_DONE,
} Phase;

typedef struct Slice {
    Heap records;
    uint32_t *places; /* per bucket: first how many of the slice's rows go there, then where the next does */
} Slice;

typedef struct Bucket {
    size_t start;
    size_t count;
    SortEntry first; /* these two once it is sorted */
    SortEntry last;
} Bucket;

struct Sorter {
    Arena *arena;
    Budget *budget;
    const Cancel *cancel;
    const RowStore *store;
    SortOrder order;
    SortCoding coding;
    SortEntry *sorted; /* in the end each has its row, and its mark for a word */

    Arena *work; /* for all that follows, until the sort is done */
    Slice *slices;
    size_t slice_count;
    SortEntry *splitters; /* the least that belongs in each bucket but the first */
    Bucket *buckets;
    size_t bucket_count;
    uint16_t *row_buckets;
    SortEntry *unsorted; /* in the store's order; later the sorts' spare room */
};

Sorter *sorter_create(Arena *arena, const RowStore *store, SortOrder order, Budget *budget,
                      const Cancel *cancel) {
    Sorter *sorter = NEW(arena, Sorter);
    *sorter = (Sorter){.arena = arena,
                       .budget = budget,
                       .cancel = cancel,
                       .store = store,
                       .order = order,
                       .coding = sort_coding_create(arena, store, order.keys, order.leading_count),
                       .work = arena_create_child(arena)};
    return sorter;
}

size_t sorter_bytes_per_row(const SortCoding *coding) {
    size_t record_bytes = sizeof(SortRecord) + round_up(coding->integer_bits / 8 + coding->key_count, 8);
    return 2 * sizeof(SortEntry) + sizeof(uint16_t) + (coding->has_records ? record_bytes : 0);
}

static MUST_USE bool choose_splitters(Sorter *sorter, Error *error) {
    size_t count = sorter->bucket_count * SAMPLES_PER_BUCKET;
    Heap *heap = &sorter->slices[0].records;
    Arena *scratch = arena_create_child(sorter->work);
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        Selection all = selection_all(LESSER(count - first, BATCH_ROWS));
        uint32_t numbers[BATCH_ROWS];
        for (size_t at = 0; at < all.count; at++) {
            /* Scattered, since evenly spaced rows could fall in step with a pattern in the data. */
            numbers[at] = (uint32_t)(hash_mix(0, first + at) % sorter->store->count);
        }
        RowRefs sample = row_store_find(sorter->store, numbers, all, scratch);
        TRY(sort_keys_encode(&sorter->coding, sample, heap, scratch, sorter->unsorted + first, error));
        arena_reset(scratch);
    }
    TRY(sort_entries(&sorter->coding, sorter->unsorted, sorter->sorted, count, sorter->cancel, error));
    sorter->splitters = NEW_ARRAY(sorter->work, SortEntry, sorter->bucket_count);
    for (size_t bucket = 1; bucket < sorter->bucket_count; bucket++) {
        SortEntry splitter = sorter->unsorted[bucket * SAMPLES_PER_BUCKET];
        splitter.word = sorter->coding.has_records ? sort_record_word(splitter.record, 0) : splitter.word;
        sorter->splitters[bucket] = splitter;
    }
    return true;
}

static MUST_USE bool prepare(Sorter *sorter, Error *error) {
    Arena *work = sorter->work;
    size_t count = sorter->store->count;
    size_t bucket_count = (size_t)1 << bit_width(count / ROWS_PER_BUCKET);
    sorter->bucket_count = LESSER(bucket_count, MOST_BUCKETS);
    sorter->buckets = NEW_ARRAY(work, Bucket, sorter->bucket_count);
    sorter->slice_count = (count + ROWS_PER_SLICE - 1) / ROWS_PER_SLICE;
    sorter->slices = NEW_ARRAY(work, Slice, sorter->slice_count);
    for (size_t slice = 0; slice < sorter->slice_count; slice++) {
        sorter->slices[slice] =
            (Slice){.records = {.budget = sorter->budget, .owner = arena_create_child(work)},
                    .places = NEW_ARRAY(work, uint32_t, sorter->bucket_count)};
    }
    TRY(sorter->row_buckets = budget_alloc(sorter->budget, work, count * sizeof(uint16_t), error));
    TRY(sorter->unsorted = budget_alloc(sorter->budget, work, count * sizeof(SortEntry), error));
    TRY(sorter->sorted = budget_alloc(sorter->budget, sorter->arena, count * sizeof(SortEntry), error));
    return sorter->bucket_count == 1 || choose_splitters(sorter, error);
}

static void place_buckets(Sorter *sorter) {
    size_t total = 0;
    for (size_t bucket = 0; bucket < sorter->bucket_count; bucket++) {
        size_t start = total;
        for (size_t slice = 0; slice < sorter->slice_count; slice++) {
            uint32_t *place = &sorter->slices[slice].places[bucket];
            size_t count = *place;
            *place = (uint32_t)total;
            total += count;
        }
        bool is_wanted = sorter->order.row_limit == 0 || start < sorter->order.row_limit;
        sorter->buckets[bucket] = (Bucket){.start = start, .count = is_wanted ? total - start : 0};
    }
}

static void mark_bucket_starts(Sorter *sorter) {
    const Bucket *before = NULL;
    for (const Bucket *bucket = sorter->buckets; bucket < sorter->buckets + sorter->bucket_count; bucket++) {
        if (bucket->count > 0) {
            sorter->sorted[bucket->start].word =
                before == NULL ? MARK_LEADING_KEY
                               : sort_entry_mark(&sorter->coding, before->last, bucket->first);
            before = bucket;
        }
    }
}

bool sorter_plan_phase(Sorter *sorter, size_t phase, size_t *job_count, Error *error) {
    if (phase == PHASE_ENCODE) {
        TRY(prepare(sorter, error));
    } else if (phase == PHASE_DEAL) {
        place_buckets(sorter);
    } else if (phase == PHASE_DONE) {
        mark_bucket_starts(sorter);
        arena_reset(sorter->work);
    }
    *job_count = phase < PHASE_SORT ? sorter->slice_count : phase == PHASE_SORT ? sorter->bucket_count : 0;
    return true;
}

/* The binary searches of all the rows advance together, so that none waits for a load or a branch. */
static void find_buckets_of_words(const Sorter *sorter, const SortEntry *entries, size_t count,
                                  uint16_t *buckets) {
    for (size_t step = sorter->bucket_count / 2; step > 0; step /= 2) {
        const SortEntry *splitters = sorter->splitters + step;
        for (size_t row = 0; row < count; row++) {
            buckets[row] += step & -(size_t)(entries[row].word >= splitters[buckets[row]].word);
        }
    }
}

/* A record that lies between two splitters agrees with the next as far as it does with both. */
static uint16_t find_bucket_of_record(const Sorter *sorter, const SortRecord *record) {
    size_t bucket = 0;
    size_t agrees_below = 0;
    size_t agrees_above = 0;
    for (size_t step = sorter->bucket_count / 2; step > 0; step /= 2) {
        const SortRecord *splitter = sorter->splitters[bucket + step].record;
        size_t depth = sort_records_agree(record, splitter, LESSER(agrees_below, agrees_above));
        bool is_after = sort_record_word(record, depth) >= sort_record_word(splitter, depth);
        bucket += is_after ? step : 0;
        agrees_below = is_after ? depth : agrees_below;
        agrees_above = is_after ? agrees_above : depth;
    }
    return (uint16_t)bucket;
}

static size_t slice_end(const Sorter *sorter, size_t slice) {
    return LESSER((slice + 1) * ROWS_PER_SLICE, sorter->store->count);
}

static MUST_USE bool encode_slice(Sorter *sorter, size_t number, Arena *scratch, Error *error) {
    Slice *slice = &sorter->slices[number];
    for (size_t first = number * ROWS_PER_SLICE; first < slice_end(sorter, number); first += BATCH_ROWS) {
        RowRefs refs = row_store_page(sorter->store, first / BATCH_ROWS, scratch);
        SortEntry *entries = sorter->unsorted + first;
        uint16_t *buckets = memset(sorter->row_buckets + first, 0, refs.live.count * sizeof *buckets);
        TRY(sort_keys_encode(&sorter->coding, refs, &slice->records, scratch, entries, error));
        find_buckets_of_words(sorter, entries, refs.live.count, buckets);
        for (size_t row = 0; row < refs.live.count && sorter->coding.has_records; row++) {
            if (buckets[row] > 0 && entries[row].word == sorter->splitters[buckets[row]].word) {
                buckets[row] = find_bucket_of_record(sorter, entries[row].record);
            }
        }
        FOR_EACH_LIVE_ROW(refs.live, row, slice->places[buckets[row]]++);
        arena_reset(scratch);
    }
    return true;
}

static void deal_slice(Sorter *sorter, size_t number) {
    uint32_t *places = sorter->slices[number].places;
    for (size_t row = number * ROWS_PER_SLICE, end = slice_end(sorter, number); row < end; row++) {
        sorter->sorted[places[sorter->row_buckets[row]]++] = sorter->unsorted[row];
    }
}

static MUST_USE bool sort_bucket(Sorter *sorter, Bucket *bucket, Error *error) {
    const SortCoding *coding = &sorter->coding;
    SortEntry *entries = sorter->sorted + bucket->start;
    TRY(sort_entries(coding, entries, sorter->unsorted + bucket->start, bucket->count, sorter->cancel,
                     error));
    SortEntry before = bucket->first = entries[0];
    bucket->last = entries[bucket->count - 1];
    const bool wants_marks = sorter->order.wants_marks;
    for (size_t at = 0; at < bucket->count && (wants_marks || coding->has_records); at++) {
        __builtin_prefetch(entries[LESSER(at + PREFETCH_DISTANCE, bucket->count - 1)].record);
        SortEntry entry = entries[at];
        entries[at] = (SortEntry){.word = wants_marks ? sort_entry_mark(coding, before, entry) : 0,
                                  .row = sort_entry_row(coding, entry)};
        before = entry;
    }
    return true;
}

bool sorter_run_job(Sorter *sorter, size_t phase, size_t job, Arena *scratch, Error *error) {
    if (phase == PHASE_ENCODE) {
        return encode_slice(sorter, job, scratch, error);
    }
    if (phase == PHASE_DEAL) {
        deal_slice(sorter, job);
        return true;
    }
    return sorter->buckets[job].count == 0 || sort_bucket(sorter, &sorter->buckets[job], error);
}

bool sorter_run(Sorter *sorter, Error *error) {
    Arena *scratch = arena_create_child(sorter->work);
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
    return sorter->sorted[position].row;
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

const uint8_t *sorter_marks(const Sorter *sorter, size_t first, size_t count, Arena *scratch) {
    uint8_t *marks = NEW_RAW_ARRAY(scratch, uint8_t, count);
    for (size_t at = 0; at < count; at++) {
        marks[at] = (uint8_t)sorter->sorted[first + at].word;
    }
    return marks;
}
