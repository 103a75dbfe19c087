#include "connectors/lake/scan.h"

#include "base/words.h"
#include "connectors/lake/column_feed.h"
#include "connectors/lake/skipping.h"
#include "engine/vector/arithmetic.h"

#define LARGEST_EXPECTED_PAGE_BYTES (8 * MEBIBYTE)

typedef struct LakeScan {
    Source source;
    const LakeTable *table;
    const ScanRequest *request;
    MorselQueue *morsels;
} LakeScan;

typedef struct ScanReader ScanReader;

/* One column of the scan, for one reader. */
typedef struct ScanSlot {
    const ScanReader *owner;
    Type type;
    const FileColumn *column; /* in the reader's current file */
    ColumnFeed *feed;
} ScanSlot;

struct ScanReader {
    const ScanRequest *request;
    size_t number;
    Morsel morsel;      /* what is left of the latest one */
    uint64_t batch_row; /* where the latest batch starts in its row group */
    bool has_row_group;
    FeedGroup *feeds;
    ScanSlot *slots;
};

static void *create_reader(Source *source, Arena *arena, Waker waker) {
    LakeScan *scan = CONTAINER_OF(source, LakeScan, source);
    ScanColumnList columns = scan->request->plan->columns;
    ScanReader *reader = NEW(arena, ScanReader);
    reader->request = scan->request;
    reader->number = morsel_queue_join(scan->morsels);
    reader->feeds = feed_group_create(scan->request, arena);
    reader->slots = NEW_ARRAY(arena, ScanSlot, columns.count);
    for (size_t index = 0; index < columns.count; index++) {
        reader->slots[index] = (ScanSlot){
            .owner = reader,
            .type = scan->table->table.columns[columns.items[index].position].type,
            .feed = column_feed_create(reader->feeds,
                                       lake_column_name(scan->table, columns.items[index].position), arena),
        };
    }
    return reader;
}

/* Gives a vector of a file's own type the table's type, which other files may have widened. */
static MUST_USE bool widen_vector(Vector *vector, Type type, Selection live, Arena *scratch, Error *error) {
    if (type.id == TYPE_NUMERIC && layout_is_integer(vector->layout) &&
        type.scale > GREATER(vector->type.scale, 0)) {
        Vector stored = *vector;
        if (!vector_rescale(&stored, type.scale, live, scratch, vector)) {
            FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow");
        }
    }
    vector->type = type;
    return true;
}

/* What goes wrong with a file is told with its path, which the query's user may not be allowed to know.
 * Returns false. */
static bool conceal_path(const ScanRequest *request, Error *error) {
    const char *name = request->plan->shown_name;
    const Error cause = *error;
    bool names_nothing = words_contain(" 53 57 ", (char[]){cause.sqlstate[0], cause.sqlstate[1], '\0'});
    if (name != NULL && !names_nothing) {
        error_set(error, cause.sqlstate, "could not read the files of table %s", name);
        error_set_detail(error, "Those who manage it are told why.");
    }
    return false;
}

static MUST_USE bool load_column(void *context, Selection live, Arena *scratch, Vector *vector,
                                 Error *error) {
    const ScanSlot *slot = context;
    TRY(column_feed_read(slot->feed, slot->owner->batch_row, live, scratch, vector, error) ||
        conceal_path(slot->owner->request, error));
    return widen_vector(vector, slot->type, live, scratch, error);
}

static MUST_USE bool enter_row_group(const LakeScan *scan, ScanReader *reader, Error *error) {
    const LakeFile *file = &scan->table->files[reader->morsel.file];
    TRY(feed_group_switch(reader->feeds, file, error));
    ScanColumnList columns = scan->request->plan->columns;
    for (size_t index = 0; index < columns.count; index++) {
        ScanSlot *slot = &reader->slots[index];
        slot->column = &file->columns[columns.items[index].position];
        if (slot->column->stored != NULL) {
            column_feed_start(slot->feed, reader->morsel.row_group, slot->column->stored);
        }
    }
    reader->has_row_group = true;
    return true;
}

static bool take_morsel(const LakeScan *scan, ScanReader *reader, Arena *scratch) {
    TopBound *bound = scan->request->bound;
    do {
        TRY(morsel_queue_take(scan->morsels, reader->number, feed_group_has_read(reader->feeds),
                              &reader->morsel));
    } while (bound != NULL && !top_bound_admits(bound, reader->morsel.best, scratch));
    return true;
}

static bool load_places(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    const ScanReader *reader = context;
    *vector = vector_allocate(type_plain(TYPE_BIGINT), LAYOUT_INT64, live.extent, scratch);
    uint64_t *places = vector->data;
    FOR_EACH_LIVE_ROW(live, row, places[row] = reader->morsel.first_place + reader->batch_row + row);
    return true;
}

static Selection rows_at_places(const PlaceList *places, uint64_t first_place, Selection all,
                                Arena *scratch) {
    size_t first = skipping_count_places(places, first_place);
    size_t count = skipping_count_places(places, first_place + all.count) - first;
    uint16_t *rows = selection_allocate(scratch, count);
    for (size_t at = 0; at < count; at++) {
        rows[at] = (uint16_t)(places->items[first + at] - first_place);
    }
    return selection_of(all, rows, count);
}

static MUST_USE Poll next_batch(Source *source, void *state, Batch *batch, Error *error) {
    LakeScan *scan = CONTAINER_OF(source, LakeScan, source);
    ScanReader *reader = state;
    Morsel *morsel = &reader->morsel;
    if (morsel->first == morsel->limit) {
        Morsel last = *morsel;
        if (!take_morsel(scan, reader, batch->scratch)) {
            TRY(feed_group_switch(reader->feeds, NULL, error) || conceal_path(scan->request, error));
            return POLL_END;
        }
        bool goes_on =
            reader->has_row_group && morsel->file == last.file && morsel->row_group == last.row_group;
        TRY(goes_on || enter_row_group(scan, reader, error) || conceal_path(scan->request, error));
    }
    reader->batch_row = morsel->first;
    batch->live = selection_all(LESSER(morsel->limit - morsel->first, BATCH_ROWS));
    morsel->first += batch->live.count;
    if (scan->request->wanted_places != NULL) {
        batch->live = rows_at_places(scan->request->wanted_places, morsel->first_place + reader->batch_row,
                                     batch->live, batch->scratch);
    }
    if (scan->request->gives_places) {
        batch_set_lazy(batch, scan->request->plan->columns.count, load_places, reader);
    }
    for (size_t index = 0; index < scan->request->plan->columns.count; index++) {
        ScanSlot *slot = &reader->slots[index];
        if (slot->column->stored != NULL) {
            batch_set_lazy(batch, index, load_column, slot);
        } else {
            batch_set(batch, index, vector_constant(slot->type, &slot->column->constant, batch->scratch));
        }
    }
    return POLL_ROWS;
}

static const SourceMethods scan_methods = {.create_reader = create_reader, .next = next_batch};

/* A reader keeps a page of each column, stored and expanded, which cannot spill. The first row group stands
 * for all in guessing how many readers half of the memory has room for. */
static size_t affordable_readers(const LakeTable *table, const ScanRequest *request) {
    const LakeFile *file = table->files;
    size_t bytes = 1;
    FOR_EACH (scanned, request->plan->columns) {
        if (table->file_count > 0 && file->footer->row_groups.count > 0 &&
            file->columns[scanned.position].stored != NULL) {
            const ParquetChunk *chunk =
                &file->footer->row_groups.items[0]
                     .chunks[lake_stored_index(file, file->columns[scanned.position].stored)];
            bytes +=
                LESSER(chunk->end - chunk->start + chunk->uncompressed_bytes, LARGEST_EXPECTED_PAGE_BYTES);
        }
    }
    return GREATER(budget_limit_bytes(request->context->budget) / 2 / bytes, 1);
}

Source *lake_scan_open(const Table *table, const ScanRequest *request, Error *error) {
    FOR_EACH (scanned, request->plan->columns) {
        const TableColumn *column = &table->columns[scanned.position];
        if (column->unreadable_type != NULL) {
            FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "column \"%s\" has type %s, which is not supported",
                 column->name, column->unreadable_type);
        }
    }
    LakeScan *scan = NEW(request->arena, LakeScan);
    *scan = (LakeScan){
        .source.methods = &scan_methods,
        .table = CONTAINER_OF(table, const LakeTable, table),
        .request = request,
        .morsels = morsel_queue_create(request->arena),
    };
    skipping_queue_rows(scan->table, request, scan->morsels);
    size_t busy = morsel_queue_reader_limit(scan->morsels);
    size_t affordable = affordable_readers(scan->table, request);
    scan->source.reader_limit = LESSER(busy, affordable);
    return &scan->source;
}
