/* What the column cache has learned of a table's columns. */
#include "connectors/lake/table.h"

enum {
    /* The footers' range bounds the distinct values of a narrower column well enough. */
    WIDEST_UNCOUNTED_RANGE = 1 << 16
};

ColumnName lake_column_name(const LakeTable *table, size_t position) {
    const TableColumn *column = &table->table.columns[position];
    const ColumnStatistics *statistics = &column->statistics;
    bool wants_count = type_is_integer(column->type.id) &&
                       (!statistics->has_range ||
                        statistics->maximum.integer - statistics->minimum.integer > WIDEST_UNCOUNTED_RANGE);
    return (ColumnName){.table = table->table.name,
                        .column = column->name,
                        .type = column->type,
                        .table_rows = table->table.row_estimate,
                        .wants_count = wants_count};
}

static LearnedFacts ask_cache(const LakeTable *table, size_t position) {
    ARRAY(FileRows) files = {0};
    for (const LakeFile *file = table->files; file < table->files + table->file_count; file++) {
        const FileColumn *column = &file->columns[position];
        if (column->stored != NULL ? file->cached == NULL : !column->constant.is_null) {
            return (LearnedFacts){0};
        }
        if (column->stored != NULL) {
            ARRAY_PUSH(table->arena, &files, (FileRows){file->cached, file->footer->row_count});
        }
    }
    ColumnName name = lake_column_name(table, position);
    return column_cache_recall(table->cache, &name, files.items, files.count, table->arena);
}

LearnedFacts lake_table_recall(const Table *table, size_t position) {
    const LakeTable *own = CONTAINER_OF(table, const LakeTable, table);
    if (own->facts[position] == NULL) {
        LearnedFacts facts = ask_cache(own, position);
        own->facts[position] = arena_copy(own->arena, &facts, sizeof facts);
    }
    return *own->facts[position];
}
