#include "connectors/lake/scan.h"

#include "connectors/lake/morsels.h"
#include "connectors/lake/parquet/column_reader.h"
#include "connectors/lake/table.h"
#include "engine/vector/arithmetic.h"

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
    ColumnReader *reader;
} ScanSlot;

struct ScanReader {
    size_t number;
    Morsel morsel;      /* what is left of the latest one */
    uint64_t batch_row; /* where the latest batch starts in its row group */
    Arena *file_arena;  /* keeps `file` open */
    StoreReader *file;
    ScanSlot *slots;
};

static void *create_reader(Source *source, Arena *arena, Waker waker) {
    LakeScan *scan = CONTAINER_OF(source, LakeScan, source);
    ScanColumnList columns = scan->request->plan->columns;
    ScanReader *reader = NEW(arena, ScanReader);
    reader->number = morsel_queue_join(scan->morsels);
    reader->file_arena = arena_create_child(arena);
    reader->slots = NEW_ARRAY(arena, ScanSlot, columns.count);
    Decompressor *decompressor = decompressor_create(arena);
    for (size_t index = 0; index < columns.count; index++) {
        reader->slots[index] = (ScanSlot){
            .owner = reader,
            .type = scan->table->table.columns[columns.items[index].position].type,
            .reader = column_reader_create(decompressor, scan->request->context->budget, arena),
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

static MUST_USE bool load_column(void *context, Selection live, Arena *scratch, Vector *vector,
                                 Error *error) {
    const ScanSlot *slot = context;
    const ScanReader *reader = slot->owner;
    if (column_reader_read(slot->reader, reader->batch_row, live, scratch, vector, error) &&
        widen_vector(vector, slot->type, live, scratch, error)) {
        return true;
    }
    /* Bytes that make no sense are no damage if the file was rewritten under us. */
    if (reader->file->file->store->check_unchanged(reader->file, error)) {
        error_add_prefix(error, "could not read column \"%s\" of Parquet file \"%s\"",
                         slot->column->stored->name, reader->file->file->path);
    }
    return false;
}

static MUST_USE bool close_file(ScanReader *reader, Error *error) {
    TRY(reader->file == NULL || reader->file->file->store->check_unchanged(reader->file, error));
    reader->file = NULL;
    arena_reset(reader->file_arena);
    return true;
}

static MUST_USE bool enter_row_group(const LakeScan *scan, ScanReader *reader, Error *error) {
    const LakeFile *file = &scan->table->files[reader->morsel.file];
    const ParquetRowGroup *group = &file->footer->row_groups.items[reader->morsel.row_group];
    if (reader->file == NULL || reader->file->file != file->location) {
        TRY(close_file(reader, error));
        TRY(reader->file = file->location->store->open(file->location, reader->file_arena, error));
    }
    ScanColumnList columns = scan->request->plan->columns;
    for (size_t index = 0; index < columns.count; index++) {
        ScanSlot *slot = &reader->slots[index];
        slot->column = &file->columns[columns.items[index].position];
        const ParquetColumn *stored = slot->column->stored;
        if (stored != NULL) {
            column_reader_start(slot->reader, reader->file, stored,
                                &group->chunks[lake_stored_index(file, stored)], group->row_count);
        }
    }
    return true;
}

static MUST_USE Poll next_batch(Source *source, void *state, Batch *batch, Error *error) {
    LakeScan *scan = CONTAINER_OF(source, LakeScan, source);
    ScanReader *reader = state;
    Morsel *morsel = &reader->morsel;
    if (morsel->first == morsel->limit) {
        Morsel last = *morsel;
        if (!morsel_queue_take(scan->morsels, reader->number, morsel)) {
            return close_file(reader, error) ? POLL_END : POLL_FAILED;
        }
        bool goes_on = reader->file != NULL && morsel->file == last.file &&
                       morsel->row_group == last.row_group && morsel->first >= last.limit;
        TRY(goes_on || enter_row_group(scan, reader, error));
    }
    reader->batch_row = morsel->first;
    batch->live = selection_all(LESSER(morsel->limit - morsel->first, BATCH_ROWS));
    morsel->first += batch->live.count;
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

static ColumnRange find_range(const LakeFile *file, size_t row_group, size_t position, Type type,
                              Arena *scratch) {
    const FileColumn *column = &file->columns[position];
    if (column->stored == NULL) {
        bool is_null = column->constant.is_null;
        return (ColumnRange){
            .has_minimum = !is_null,
            .has_maximum = !is_null,
            .has_no_nulls = !is_null,
            .has_only_nulls = is_null,
            .minimum = column->constant,
            .maximum = column->constant,
        };
    }
    ColumnRange range =
        file->footer->row_groups.items[row_group].chunks[lake_stored_index(file, column->stored)].range;
    range.minimum = lake_widen_value(range.minimum, column->stored, type, scratch);
    range.maximum = lake_widen_value(range.maximum, column->stored, type, scratch);
    return range;
}

static void queue_row_groups(LakeScan *scan) {
    const ScanRequest *request = scan->request;
    ScanColumnList columns = request->plan->columns;
    Arena *scratch = arena_create();
    Bitset used = {0};
    for (size_t index = 0; index < columns.count; index++) {
        if (scan_uses_range(request, index, scratch)) {
            bitset_add(request->arena, &used, index);
        }
    }
    ColumnRange *ranges = NEW_ARRAY(request->arena, ColumnRange, columns.count);
    for (size_t file_index = 0; file_index < scan->table->file_count; file_index++) {
        const LakeFile *file = &scan->table->files[file_index];
        for (size_t group = 0; group < file->footer->row_groups.count; group++) {
            FOR_EACH_BIT (index, used) {
                size_t position = columns.items[index].position;
                ranges[index] =
                    find_range(file, group, position, scan->table->table.columns[position].type, scratch);
            }
            if (scan_may_match(request, ranges, scratch)) {
                morsel_queue_add(scan->morsels, file_index, group,
                                 file->footer->row_groups.items[group].row_count);
            }
            arena_reset(scratch);
        }
    }
    arena_destroy(scratch);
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
    queue_row_groups(scan);
    scan->source.reader_limit = morsel_queue_reader_limit(scan->morsels);
    return &scan->source;
}
