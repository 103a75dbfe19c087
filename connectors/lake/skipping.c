#include "connectors/lake/skipping.h"

#include "connectors/lake/column_feed.h"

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
} Search;

static ColumnRange widen_range(ColumnRange range, const Witness *witness, Arena *scratch) {
    range.minimum = lake_widen_value(range.minimum, witness->stored, witness->type, scratch);
    range.maximum = lake_widen_value(range.maximum, witness->stored, witness->type, scratch);
    return range;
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
        search->ranges[witness->index] = witness->in_row_group =
            column->stored == NULL ? range_of_constant(column->constant)
                                   : widen_range(chunks[lake_stored_index(file, column->stored)].range,
                                                 witness, search->scratch);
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

#define WHOLE_SEGMENT SIZE_MAX

static bool batch_may_match(Search *search, size_t batch) {
    for (size_t at = 0; at < search->witnesses.count; at++) {
        const Witness *witness = &search->witnesses.items[at];
        const ColumnRange *seen = witness->segment == NULL ? NULL
                                  : batch == WHOLE_SEGMENT ? segment_range(witness->segment)
                                                           : segment_batch_range(witness->segment, batch);
        search->ranges[witness->index] = seen != NULL && (seen->has_minimum || seen->has_only_nulls)
                                             ? widen_range(*seen, witness, search->scratch)
                                             : witness->in_row_group;
    }
    return scan_may_match(search->request, search->ranges, search->scratch);
}

/* Batches are dropped from the two ends only, so the work is in proportion to what it saves. */
static void trim_segment(Search *search, Morsel *rows) {
    size_t first = 0;
    size_t limit = batch_may_match(search, WHOLE_SEGMENT)
                       ? (rows->limit - rows->first + BATCH_ROWS - 1) / BATCH_ROWS
                       : 0;
    while (first < limit && !batch_may_match(search, first)) {
        first++;
    }
    while (first + 1 < limit && !batch_may_match(search, limit - 1)) {
        limit--;
    }
    rows->limit = LESSER(rows->limit, rows->first + limit * BATCH_ROWS);
    rows->first += first * BATCH_ROWS;
}

static void queue_row_group(Search *search, const LakeFile *file, Morsel whole) {
    for (uint64_t first = 0; first < whole.limit; first += SEGMENT_ROWS) {
        Morsel rows = whole;
        rows.first = first;
        rows.limit = LESSER(first + SEGMENT_ROWS, whole.limit);
        if (find_segments(search, file, whole.row_group, first / SEGMENT_ROWS)) {
            trim_segment(search, &rows);
        }
        if (rows.first < rows.limit) {
            morsel_queue_add(search->queue, rows);
        }
    }
}

static void choose_witnesses(Search *search, const LakeTable *table) {
    ScanColumnList columns = search->request->plan->columns;
    for (size_t index = 0; index < columns.count; index++) {
        size_t position = columns.items[index].position;
        if (scan_uses_range(search->request, index, search->scratch)) {
            ARRAY_PUSH(
                search->request->arena, &search->witnesses,
                (Witness){.index = index, .position = position, .type = table->table.columns[position].type});
        }
    }
}

void skipping_queue_rows(const LakeTable *table, const ScanRequest *request, MorselQueue *queue) {
    Search search = {.request = request,
                     .queue = queue,
                     .ranges = NEW_ARRAY(request->arena, ColumnRange, request->plan->columns.count),
                     .scratch = arena_create()};
    choose_witnesses(&search, table);
    for (size_t index = 0; index < table->file_count; index++) {
        const LakeFile *file = &table->files[index];
        for (size_t group = 0; group < file->footer->row_groups.count; group++) {
            if (row_group_may_match(&search, file, group)) {
                uint64_t row_count = file->footer->row_groups.items[group].row_count;
                queue_row_group(&search, file,
                                (Morsel){.file = index, .row_group = group, .limit = row_count});
            }
            arena_reset(search.scratch);
        }
    }
    arena_destroy(search.scratch);
}
