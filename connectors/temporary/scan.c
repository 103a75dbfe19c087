/* Reading a temporary table: the readers share out its chunks, and skip those that the filters rule out. */
#include <stdatomic.h>

#include "connectors/temporary/table.h"

/* A smaller table has one reader, and so gives its rows in order. */
enum {
    ROWS_PER_READER = 8 * BATCH_ROWS
};

typedef struct Scan {
    Source source;
    const ScanRequest *request;
    const Contents *contents;
    Bitset bounded; /* the scan's columns whose ranges matter */
    atomic_size_t next_place;
} Scan;

typedef struct Reader Reader;

typedef struct ReaderColumn {
    const Reader *reader;
    size_t position; /* in the table, or just past it for the identity */
} ReaderColumn;

struct Reader {
    size_t place;
    const Chunk *chunk;
    ReaderColumn *columns;
    ColumnRange *ranges;
};

static void *create_reader(Source *source, Arena *arena, Waker waker) {
    ScanColumnList columns = CONTAINER_OF(source, Scan, source)->request->plan->columns;
    Reader *reader = NEW(arena, Reader);
    reader->columns = NEW_ARRAY(arena, ReaderColumn, columns.count);
    reader->ranges = NEW_ARRAY(arena, ColumnRange, columns.count);
    FOR_EACH (column, columns) {
        reader->columns[column_at] = (ReaderColumn){.reader = reader, .position = column.position};
    }
    return reader;
}

static MUST_USE bool load_column(void *context, Selection live, Arena *scratch, Vector *vector,
                                 Error *error) {
    const ReaderColumn *column = context;
    const Reader *reader = column->reader;
    if (column->position < reader->chunk->column_count) {
        return chunk_read(reader->chunk, column->position, scratch, vector, error);
    }
    *vector = vector_allocate(type_plain(TYPE_BIGINT), LAYOUT_INT64, live.extent, scratch);
    int64_t *identities = vector->data;
    for (size_t row = 0; row < live.extent; row++) {
        identities[row] = (int64_t)row_identity(reader->place, row);
    }
    vector->bounds = (Bounds){identities[0], identities[live.extent - 1]};
    return true;
}

static bool may_match(const Scan *scan, Reader *reader, Arena *scratch) {
    const TableColumn *columns = scan->request->plan->table->columns;
    FOR_EACH_BIT (index, scan->bounded) {
        size_t position = reader->columns[index].position;
        reader->ranges[index] =
            column_facts_range(chunk_facts(reader->chunk, position), columns[position].type.id, scratch);
    }
    return scan_may_match(scan->request, reader->ranges, scratch);
}

static MUST_USE Poll next_chunk(Source *source, void *state, Batch *batch, Error *error) {
    Scan *scan = CONTAINER_OF(source, Scan, source);
    Reader *reader = state;
    do {
        reader->place = atomic_fetch_add(&scan->next_place, 1);
        if (reader->place >= scan->contents->chunk_count) {
            return POLL_END;
        }
        reader->chunk = scan->contents->chunks[reader->place];
    } while (reader->chunk == NULL || !may_match(scan, reader, batch->scratch));

    batch->live = reader->chunk->live;
    for (size_t index = 0; index < scan->request->plan->columns.count; index++) {
        batch_set_lazy(batch, index, load_column, &reader->columns[index]);
    }
    return POLL_ROWS;
}

Source *temporary_scan_open(const Table *table, const ScanRequest *request, Error *error) {
    static const SourceMethods methods = {.create_reader = create_reader, .next = next_chunk};
    const Contents *contents = temporary_table_of(table)->relation.contents;
    Scan *scan = NEW(request->arena, Scan);
    *scan = (Scan){.source = {.methods = &methods, .reader_limit = contents->row_count / ROWS_PER_READER + 1},
                   .request = request,
                   .contents = contents};
    FOR_EACH (column, request->plan->columns) {
        if (column.position < contents->column_count && scan_uses_range(request, column_at, request->arena)) {
            bitset_add(request->arena, &scan->bounded, column_at);
        }
    }
    return &scan->source;
}
