#include "connectors/lake/skipping.h"

#include "connectors/lake/column_feed.h"

enum {
    LONGEST_REST_SEGMENTS = 16
};

/* A column of the scan whose range can rule rows out. */
typedef struct Witness {
    size_t index;
    size_t position; /* in the table */
    Type type;
    const ParquetColumn *stored; /* these three follow the search */
    ColumnRange in_row_group;
    const Segment *segment;
} Witness;

typedef struct Search {
    const ScanRequest *request;
    MorselQueue *queue;
    ARRAY(Witness) witnesses;
    ColumnRange *ranges; /* by the scan's columns */
    Arena *scratch;
    size_t fruitless_count; /* of the latest segments, in which nothing was ruled out */
    size_t resting_count;   /* of the next ones, which are not looked at */
} Search;

static void set_range(Search *search, const Witness *witness, const ColumnRange *range) {
    ColumnRange *place = &search->ranges[witness->index];
    *place = *range;
    if (witness->stored != NULL && witness->stored->type.id != witness->type.id) {
        place->minimum = lake_widen_value(range->minimum, witness->stored, witness->type, search->scratch);
        place->maximum = lake_widen_value(range->maximum, witness->stored, witness->type, search->scratch);
    }
}

static ColumnRange range_of_constant(Value constant) {
    return (ColumnRange){
        .has_minimum = !constant.is_null,
        .has_maximum = !constant.is_null,
        .has_no_nulls = !constant.is_null,
        .has_only_nulls = constant.is_null,
        .minimum = constant,
        .maximum = constant,
    };
}

static bool row_group_may_match(Search *search, const LakeFile *file, size_t row_group) {
    const ParquetChunk *chunks = file->footer->row_groups.items[row_group].chunks;
    for (size_t at = 0; at < search->witnesses.count; at++) {
        Witness *witness = &search->witnesses.items[at];
        const FileColumn *column = &file->columns[witness->position];
        witness->stored = column->stored;
        witness->in_row_group = column->stored == NULL
                                    ? range_of_constant(column->constant)
                                    : chunks[lake_stored_index(file, column->stored)].range;
        set_range(search, witness, &witness->in_row_group);
    }
    return scan_may_match(search->request, search->ranges, search->scratch);
}

/* Says whether the cache has any of them. */
static bool find_segments(Search *search, const LakeFile *file, size_t row_group, size_t number) {
    CachedFile *cached = lake_file_cache(file, search->request->context);
    bool has_any = false;
    for (size_t at = 0; cached != NULL && at < search->witnesses.count; at++) {
        Witness *witness = &search->witnesses.items[at];
        witness->segment = witness->stored == NULL
                               ? NULL
                               : cached_file_find(cached, lake_chunk_place(file, row_group, witness->stored),
                                                  number, search->scratch);
        has_any |= witness->segment != NULL;
    }
    return has_any;
}

typedef const ColumnRange *RangeFinder(const Segment *segment, size_t batch);

static bool batches_may_match(Search *search, RangeFinder *find_range, size_t batch) {
    for (size_t at = 0; at < search->witnesses.count; at++) {
        const Witness *witness = &search->witnesses.items[at];
        const ColumnRange *seen = witness->segment == NULL ? NULL : find_range(witness->segment, batch);
        set_range(search, witness,
                  seen != NULL && (seen->has_minimum || seen->has_only_nulls) ? seen
                                                                              : &witness->in_row_group);
    }
    return scan_may_match(search->request, search->ranges, search->scratch);
}

/* The first batch from `low` on at which the answer is `wanted`, or else `high`. Once it is, it stays so. */
static size_t bisect(Search *search, RangeFinder *find_range, bool wanted, size_t low, size_t high) {
    /* It is often the very first, so that is tried before any other. */
    for (size_t middle = low; low < high; middle = (low + high) / 2) {
        if (batches_may_match(search, find_range, middle) == wanted) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Drops the batches at either end that cannot match. */
static void trim_segment(Search *search, Morsel *rows) {
    size_t count = (rows->limit - rows->first + BATCH_ROWS - 1) / BATCH_ROWS;
    if (!batches_may_match(search, segment_range_from, 0)) {
        rows->limit = rows->first;
        return;
    }
    size_t first = bisect(search, segment_range_up_to, true, 0, count - 1);
    size_t limit = bisect(search, segment_range_from, false, first + 1, count);
    rows->limit = LESSER(rows->limit, rows->first + limit * BATCH_ROWS);
    rows->first += first * BATCH_ROWS;
}

/* The readers wait for this, so where it finds nothing to drop it looks at ever fewer segments. */
static void try_trimming(Search *search, const LakeFile *file, Morsel *rows) {
    if (search->resting_count > 0) {
        search->resting_count--;
        return;
    }
    uint64_t row_count = rows->limit - rows->first;
    if (find_segments(search, file, rows->row_group, rows->first / SEGMENT_ROWS)) {
        trim_segment(search, rows);
        search->fruitless_count = rows->limit - rows->first < row_count ? 0 : search->fruitless_count + 1;
        search->resting_count = LESSER(search->fruitless_count / 2, LONGEST_REST_SEGMENTS);
    }
}

static void queue_row_group(Search *search, const LakeFile *file, Morsel whole) {
    for (uint64_t first = 0; first < whole.limit; first += SEGMENT_ROWS) {
        Morsel rows = whole;
        rows.first = first;
        rows.limit = LESSER(first + SEGMENT_ROWS, whole.limit);
        try_trimming(search, file, &rows);
        if (rows.first < rows.limit) {
            morsel_queue_add(search->queue, rows);
        }
    }
}

static void choose_witnesses(Search *search, const LakeTable *table) {
    ScanColumnList columns = search->request->plan->columns;
    for (size_t index = 0; index < columns.count; index++) {
        size_t position = columns.items[index].position;
        bool is_bounded = search->request->bound != NULL && index == search->request->bound_index;
        if (is_bounded || scan_uses_range(search->request, index, search->scratch)) {
            ARRAY_PUSH(
                search->request->arena, &search->witnesses,
                (Witness){.index = index, .position = position, .type = table->table.columns[position].type});
        }
    }
}

size_t skipping_count_places(const PlaceList *places, uint64_t limit) {
    size_t low = 0;
    for (size_t high = places->count; low < high;) {
        size_t middle = (low + high) / 2;
        low = places->items[middle] < limit ? middle + 1 : low;
        high = places->items[middle] < limit ? high : middle;
    }
    return low;
}

static void queue_places(MorselQueue *queue, const PlaceList *places, Morsel rows) {
    size_t first = skipping_count_places(places, rows.first_place);
    size_t end = skipping_count_places(places, rows.first_place + rows.limit);
    if (first < end) {
        rows.first = (places->items[first] - rows.first_place) / BATCH_ROWS * BATCH_ROWS;
        rows.limit = LESSER(rows.limit, round_up(places->items[end - 1] - rows.first_place + 1, BATCH_ROWS));
        morsel_queue_add(queue, rows);
    }
}

void skipping_queue_rows(const LakeTable *table, const ScanRequest *request, MorselQueue *queue) {
    Search search = {.request = request,
                     .queue = queue,
                     .ranges = NEW_ARRAY(request->arena, ColumnRange, request->plan->columns.count),
                     .scratch = arena_create()};
    choose_witnesses(&search, table);
    uint64_t place = 0;
    for (size_t index = 0; index < table->file_count; index++) {
        const LakeFile *file = &table->files[index];
        for (size_t group = 0; group < file->footer->row_groups.count; group++) {
            Morsel whole = {.file = index,
                            .row_group = group,
                            .limit = file->footer->row_groups.items[group].row_count,
                            .first_place = place};
            place += whole.limit;
            if (request->wanted_places != NULL) {
                queue_places(queue, request->wanted_places, whole);
            } else if (row_group_may_match(&search, file, group)) {
                if (request->bound != NULL) {
                    whole.best = top_bound_best_of(request->bound, &search.ranges[request->bound_index],
                                                   request->arena);
                }
                queue_row_group(&search, file, whole);
            }
            arena_reset(search.scratch);
        }
    }
    if (request->bound != NULL) {
        morsel_queue_order(queue, request->bound);
    }
    arena_destroy(search.scratch);
}
