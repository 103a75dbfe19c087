/* A fragment's columns, and the table that stands for it in the plan. */
#include "connectors/sql/stream.h"
#include "connectors/sql/writer.h"

typedef struct FragmentTable {
    Table table;
    FetchStream *stream;
} FragmentTable;

const ForeignTable *fragment_first_table(const Plan *fragment) {
    return CONTAINER_OF(fragment_first_scan(fragment)->scan.table, const ForeignTable, table);
}

static Source *open_fragment(const Table *table, const ScanRequest *request, Error *error) {
    return fetch_stream_open(CONTAINER_OF(table, const FragmentTable, table)->stream);
}

const Table *fragment_create_table(const Query *query, const Plan *fragment, ColumnList outputs) {
    Arena *arena = query->arena;
    WrittenQuery written = writer_write_fragment(query, fragment, outputs, NULL, arena);
    assert(written.refusal == NULL);
    TableColumn *columns = NEW_ARRAY(arena, TableColumn, outputs.count);
    for (size_t index = 0; index < outputs.count; index++) {
        const FetchColumn *fetched = &written.fetch.columns[index];
        columns[index] = (TableColumn){.name = fetched->name, .type = fetched->type};
    }

    const Table *first = &fragment_first_table(fragment)->table;
    FragmentTable *result = NEW(arena, FragmentTable);
    result->table = (Table){.name = first->name,
                            .columns = columns,
                            .column_count = outputs.count,
                            .row_estimate = fragment->row_estimate,
                            .remote = first->remote,
                            .remote_name = first->remote_name,
                            .remote_sql = written.fetch.sql,
                            .open = open_fragment};
    result->stream =
        fetch_stream_create(first->remote, written.fetch, written.is_ordered ? 0 : fragment->row_estimate);
    return &result->table;
}
