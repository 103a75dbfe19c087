/* What the column cache has learned of a table's columns. */
#include "connectors/lake/table.h"
#include "engine/vector/lexicon.h"

enum {
    OWN_LEXICONS_PER_BUDGET = 128,
    /* The footers' range bounds the distinct values of a narrower column well enough. */
    WIDEST_UNCOUNTED_RANGE = 1 << 16,
    LEXICON_ENTRY_BYTES = 32,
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

/* For a lexicon, if no value were there twice. */
static size_t most_bytes(const LakeTable *table, size_t position) {
    size_t total = 0;
    for (const LakeFile *file = table->files; file < table->files + table->file_count; file++) {
        const ParquetColumn *stored = file->columns[position].stored;
        for (size_t index = 0; stored != NULL && index < file->footer->row_groups.count; index++) {
            const ParquetRowGroup *group = &file->footer->row_groups.items[index];
            const ParquetChunk *chunk = &group->chunks[lake_stored_index(file, stored)];
            if (chunk->shares_prefixes) {
                return SIZE_MAX;
            }
            uint64_t bytes = chunk->uncompressed_bytes;
            total += bytes + LESSER(group->row_count, bytes / sizeof(uint32_t)) * LEXICON_ENTRY_BYTES;
        }
    }
    return total;
}

Lexicon *lake_table_find_lexicon(const Table *table, size_t position) {
    const LakeTable *own = CONTAINER_OF(table, const LakeTable, table);
    ColumnName name = lake_column_name(own, position);
    Lexicon *complete = lake_table_recall(table, position).lexicon;
    return complete != NULL
               ? complete
               : column_cache_open_lexicon(own->cache, &name, most_bytes(own, position), own->arena);
}

/* It cannot spill, so it may take only a sliver of the memory. */
Lexicon *lake_table_make_lexicon(const Table *table, size_t position) {
    const LakeTable *own = CONTAINER_OF(table, const LakeTable, table);
    Type type = table->columns[position].type;
    TRY(type.id == TYPE_TEXT &&
        most_bytes(own, position) <= budget_limit_bytes(own->budget) / OWN_LEXICONS_PER_BUDGET);
    return lexicon_create(type, own->budget, own->arena);
}
