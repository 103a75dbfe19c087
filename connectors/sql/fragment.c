/* A fragment's columns, and the table that stands for it in the plan. */
#include "connectors/sql/stream.h"
#include "connectors/sql/writer.h"

typedef struct FragmentTable {
    Table table;
    FetchStream *stream;
} FragmentTable;

const ForeignTable *fragment_first_table(const Plan *fragment) {
    while (fragment->kind != PLAN_SCAN) {
        fragment = fragment->inputs.items[0];
    }
    return CONTAINER_OF(fragment->scan.table, const ForeignTable, table);
}

bool fragment_find_column(const Plan *fragment, ColumnId id, RemoteColumn *found) {
    FOR_EACH (input, fragment->inputs) {
        if (fragment_find_column(input, id, found)) {
            return true;
        }
    }
    if (fragment->kind != PLAN_SCAN) {
        return false;
    }
    const Definition *definition = fragment_first_table(fragment)->definition;
    FOR_EACH (column, fragment->scan.columns) {
        if (column.column == id) {
            *found = (RemoteColumn){.scan = &fragment->scan,
                                    .column = &definition->columns.items[column.position],
                                    .form = definition->forms.items[column.position]};
            return true;
        }
    }
    return false;
}

Fidelity remote_column_fidelity(RemoteColumn column, const Expression *test, bool is_negated) {
    const ColumnForm *form = column.form;
    bool is_list = test->kind == EXPRESSION_IN;
    if (!is_list && (test->comparison == COMPARE_DISTINCT || test->comparison == COMPARE_NOT_DISTINCT)) {
        return FIDELITY_NONE;
    }
    for (size_t index = 1; index < test->arguments.count; index++) {
        const Expression *operand = test->arguments.items[index];
        if (operand->kind != EXPRESSION_CONSTANT ||
            (form->admits != NULL && !operand->value.is_null && !form->admits(&operand->value))) {
            return FIDELITY_NONE;
        }
    }
    bool is_equality = is_list ? !is_negated : test->comparison == COMPARE_EQUAL;
    return is_equality ? form->equality : form->order;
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
