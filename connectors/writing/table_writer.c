/* The WriteMethods of a Delta table. A file never changes, so one that loses a row is removed, and its other
 * rows are written again. Any Delta reader can then read the table. */
#include <stdlib.h>

#include "connectors/access.h"
#include "connectors/lake/delta/write/addition.h"
#include "connectors/lake/scan/scan_file.h"
#include "connectors/writing/counters.h"
#include "connectors/writing/written_table.h"

/* The rows that have been removed from one file. */
typedef struct Removal {
    size_t number; /* of the file */
    Block *words;
    uint64_t limit; /* as in Deletions */
    uint64_t row_count;
} Removal;

struct TableWriter {
    const WrittenTable *table;
    const StatementContext *context;
    Arena *arena;
    DeltaEdit *edit;
    FileSink *sink;

    pthread_mutex_t lock; /* over what follows */
    Arena *removal_arena;
    Map *by_number;
    ARRAY(Removal *) removals;
};

static TableRules find_rules(const Table *table, Arena *arena) {
    const WrittenTable *written = written_table_of(table);
    TableRules rules = delta_design_rules(written->snapshot->definition, arena);
    ColumnRule *columns = (ColumnRule *)rules.columns;
    FOR_EACH (draw, written->draws) {
        columns[draw.position].generator = counter_function(draw.counter);
    }
    rules.catalog = written->writable->catalog_name;
    rules.schema = written->writable->schema_name;
    rules.table = written->writable->target->table->name;
    return rules;
}

static MUST_USE FileSink *create_sink(const TableWriter *writer, const WriteIntent *intent, Error *error) {
    const Target *target = writer->table->writable->target;
    const DeltaDefinition *definition = writer->table->snapshot->definition;
    OptionList properties = definition->metadata.configuration;
    /* Without a directory, a regclass or its like is stored as its number, which a renaming does not change.
     */
    StatementContext *context = arena_copy(writer->arena, writer->context, sizeof *context);
    context->environment.directory = NULL;
    FileSinkSettings settings = {.access = target->access,
                                 .context = context,
                                 .location = target->log.root,
                                 .schema = definition->schema,
                                 .partitions = definition->partitions,
                                 .codec = option_find(properties, "delta.parquet.compression.codec"),
                                 .target_file_bytes = delta_target_file_bytes(definition),
                                 .row_group_rows = writer->edit->row_group_rows,
                                 .name_label = writer->edit->file_label,
                                 .keeps_order = intent->keeps_order};
    settings.access.cancel = writer->context->cancel;
    settings.access.budget = writer->context->budget;
    settings.access.spill_space = writer->context->spill_space;
    return file_sink_create(&settings, writer->arena, error);
}

static TableWriter *begin(const Table *table, const WriteIntent *intent, const StatementContext *context,
                          Arena *arena, Error *error) {
    const WrittenTable *written = written_table_of(table);
    TRY(delta_check_writable(written->snapshot->definition, false, error));
    TableWriter *writer = NEW(arena, TableWriter);
    *writer = (TableWriter){.table = written,
                            .context = context,
                            .arena = arena,
                            .edit = written->edit,
                            .lock = BRIEF_MUTEX,
                            .removal_arena = arena_create_child(arena),
                            .by_number = map_create(arena)};
    if (writer->edit == NULL) {
        writer->edit = writable_begin_edit(written->writable, intent->operation);
        if (strcmp(intent->operation, "WRITE") == 0) {
            delta_edit_set_parameter(writer->edit, "mode", intent->overwrites ? "Overwrite" : "Append");
        }
    }
    counters_add_draws(writer->edit, written->draws);
    if (intent->overwrites) {
        delta_edit_empty_table(writer->edit);
    }
    TRY(writer->sink = create_sink(writer, intent, error));
    return writer;
}

static bool append(TableWriter *writer, const Vector *columns, Selection live, Arena *scratch, Error *error) {
    return file_sink_append(writer->sink, columns, live, scratch, error);
}

/* Removing. These two run under the lock. */

static Removal *find_removal(TableWriter *writer, size_t number) {
    Removal *removal = map_get(writer->by_number, &number, sizeof number);
    if (removal == NULL) {
        removal = NEW(writer->removal_arena, Removal);
        *removal = (Removal){.number = number, .words = block_create(writer->removal_arena)};
        map_put(writer->by_number, &number, sizeof number, removal);
        ARRAY_PUSH(writer->removal_arena, &writer->removals, removal);
    }
    return removal;
}

static MUST_USE bool make_room(const TableWriter *writer, Removal *removal, uint64_t row, Error *error) {
    size_t kept = removal->limit / 8;
    size_t size = round_up(GREATER(row / 8 + 1, 2 * kept), sizeof(uint64_t));
    TRY(block_reserve(removal->words, writer->context->budget, size, kept, error));
    memset((char *)removal->words->data + kept, 0, size - kept);
    removal->limit = size * 8;
    return true;
}

static MUST_USE bool mark_rows(TableWriter *writer, const Vector *identities, Selection *live, Arena *scratch,
                               Error *error) {
    uint16_t *rows = selection_allocate(scratch, live->count);
    size_t count = 0;
    Removal *removal = NULL;
    for (size_t at = 0; at < live->count; at++) {
        size_t row = selection_row(*live, at);
        uint64_t place = (uint64_t)vector_integer(identities, row);
        uint64_t own = place & ((UINT64_C(1) << PLACE_ROW_BITS) - 1);
        if (removal == NULL || removal->number != place >> PLACE_ROW_BITS) {
            removal = find_removal(writer, place >> PLACE_ROW_BITS);
        }
        TRY(own < removal->limit || make_room(writer, removal, own, error));
        uint64_t *word = (uint64_t *)removal->words->data + own / 64;
        uint64_t bit = UINT64_C(1) << own % 64;
        if ((*word & bit) == 0) {
            *word |= bit;
            removal->row_count++;
            rows[count++] = (uint16_t)row;
        }
    }
    *live = selection_of(*live, rows, count);
    return true;
}

static bool remove_rows(TableWriter *writer, const Vector *identities, Selection *live, Arena *scratch,
                        Error *error) {
    TRY(delta_check_writable(writer->table->snapshot->definition, true, error));
    Vector flat = vector_flatten(identities, *live, scratch);
    pthread_mutex_lock(&writer->lock);
    bool is_marked = mark_rows(writer, &flat, live, scratch, error);
    pthread_mutex_unlock(&writer->lock);
    return is_marked;
}

/* Finishing. */

static int compare_removals(const void *left, const void *right) {
    size_t left_number = (*(const Removal *const *)left)->number,
           right_number = (*(const Removal *const *)right)->number;
    return (left_number > right_number) - (left_number < right_number);
}

static const DeltaFile *file_of(const TableWriter *writer, const Removal *removal) {
    return CONTAINER_OF(writer->table->snapshot->files[removal->number], const DeltaFile, file);
}

static bool find_survivors(TableWriter *writer, const Table **survivors, Error *error) {
    FileNumbers files = {0};
    ARRAY(Deletions) removed = {0};
    if (writer->removals.count > 1) {
        qsort((void *)writer->removals.items, writer->removals.count, sizeof(Removal *), compare_removals);
    }
    FOR_EACH (removal, writer->removals) {
        const DeltaFile *file = file_of(writer, removal);
        uint64_t deleted = file->deletion_vector == NULL ? 0 : (uint64_t)file->deletion_vector->cardinality;
        if (removal->row_count + deleted != file->file.row_count) {
            ARRAY_PUSH(writer->arena, &files, removal->number);
            ARRAY_PUSH(writer->arena, &removed, (Deletions){removal->words->data, removal->limit});
        }
    }
    *survivors = files.count == 0
                     ? NULL
                     : written_table_survivors(writer->table->writable, files, removed.items, error);
    return files.count == 0 || *survivors != NULL;
}

/* A log cannot tell an empty partition value from a null. */
static MUST_USE bool check_partition_values(const DeltaDefinition *definition, const WrittenFile *file,
                                            Arena *arena, Error *error) {
    FOR_EACH (column, definition->partitions) {
        const Value *value = &file->partition_values[column_at];
        if (!value->is_null && *delta_format_partition_value(column, value, arena) == '\0') {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                 "partition column \"%s\" cannot hold an empty string, which Delta takes for a null",
                 column->name);
        }
    }
    return true;
}

static void record_metrics(DeltaEdit *edit, WrittenFileList files, uint64_t removed_rows) {
    uint64_t rows = 0;
    uint64_t bytes = 0;
    FOR_EACH (file, files) {
        rows += file.row_count;
        bytes += file.size;
    }
    delta_edit_set_metric(edit, "numFiles", files.count);
    delta_edit_set_metric(edit, "numOutputRows", rows);
    delta_edit_set_metric(edit, "numOutputBytes", bytes);
    if (edit->files.count > files.count) {
        delta_edit_set_metric(edit, "numRemovedFiles", edit->files.count - files.count);
    }
    if (removed_rows > 0) {
        delta_edit_set_metric(
            edit, strcmp(edit->operation, "UPDATE") == 0 ? "numUpdatedRows" : "numDeletedRows", removed_rows);
    }
}

static bool finish(TableWriter *writer, Error *error) {
    const DeltaDefinition *definition = writer->table->snapshot->definition;
    DeltaEdit *edit = writer->edit;
    WrittenFileList files;
    TRY(file_sink_finish(writer->sink, &files, error));
    FOR_EACH (file, files) {
        delta_edit_add_file(edit, definition, &file);
    }
    FOR_EACH (file, files) {
        TRY(check_partition_values(definition, &file, writer->arena, error));
    }
    uint64_t removed_rows = 0;
    FOR_EACH (removal, writer->removals) {
        delta_edit_remove_file(edit, file_of(writer, removal));
        removed_rows += removal->row_count;
    }
    FOR_EACH (scan, writer->table->readings->scans) {
        delta_edit_note_reading(edit, scan);
    }
    record_metrics(edit, files, removed_rows);
    return writable_stage(writer->table->writable, edit, error);
}

const WriteMethods delta_write_methods = {.rules = find_rules,
                                          .identify_rows = written_table_identify_rows,
                                          .begin = begin,
                                          .append = append,
                                          .remove = remove_rows,
                                          .find_survivors = find_survivors,
                                          .finish = finish};
