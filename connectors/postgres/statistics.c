#include "connectors/postgres/statistics.h"

#include <stdlib.h>

enum {
    SECTION_FIGURES,
    SECTION_SIZE,
    SECTION_INDEXES,
};

static const char statistics_fields[] =
    "attname::text, null_frac::text, n_distinct::text, concat(histogram_bounds, most_common_vals),"
    " avg_width::text, coalesce(abs(correlation), 0)::text";

enum {
    STATISTICS_COLUMN,
    STATISTICS_NULL_FRACTION,
    STATISTICS_DISTINCT,
    STATISTICS_SAMPLES,
    STATISTICS_WIDTH,
    STATISTICS_CLUSTERING,
    STATISTICS_FIELD_COUNT,
};

/* Only a plain heap can be read in ranges of ctid, which a server before 14 would do by reading all of it. */
static const char size_fields[] =
    "relpages::text, (relpages::bigint * current_setting('block_size')::bigint)::text,"
    " (relkind IN ('r', 'm') AND NOT relhassubclass AND relam = 2 AND has_table_privilege(oid, 'SELECT')"
    "  AND current_setting('server_version_num')::integer >= 140000"
    "  AND version() NOT LIKE '%Headgate%')::text,"
    " (SELECT setting FROM pg_catalog.pg_settings WHERE name = 'work_mem' AND unit = 'kB'),"
    " current_setting('max_parallel_workers_per_gather', true)";

enum {
    SIZE_BLOCKS,
    SIZE_BYTES,
    SIZE_HAS_RANGES,
    SIZE_WORK_KILOBYTES,
    SIZE_PARALLEL_WORKERS,
    SIZE_FIELD_COUNT,
};

static const char index_fields[] =
    "i.indexrelid::text, a.attname::text, i.indisunique::integer::text, '0', NULL";
static const char index_source[] =
    "pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid"
    " JOIN pg_catalog.pg_am m ON m.oid = c.relam CROSS JOIN generate_series(0, i.indnatts - 1) part"
    " LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[part]"
    " WHERE i.indrelid = %s AND i.indisvalid AND i.indpred IS NULL AND m.amname IN ('btree', 'hash')";

void postgres_statistics_ask(const Definition *definition, const char *oid, Section *sections,
                             Arena *scratch) {
    const char *figures =
        arena_format(scratch, "pg_catalog.pg_stats WHERE schemaname = %s AND tablename = %s",
                     dialect_quote_string(&postgres_dialect, definition->schema, scratch),
                     dialect_quote_string(&postgres_dialect, definition->name, scratch));
    /* Where a table has both, the figures that include its children come last, and so win. */
    sections[SECTION_FIGURES] =
        (Section){"inherited::text", statistics_fields, STATISTICS_FIELD_COUNT, .source = figures};
    sections[SECTION_SIZE] =
        (Section){"''", size_fields, SIZE_FIELD_COUNT,
                  .source = arena_format(scratch, "pg_catalog.pg_class WHERE oid = %s", oid)};
    sections[SECTION_INDEXES] =
        (Section){"concat(i.indexrelid, lpad(part::text, 5))", index_fields, INDEX_PART_FIELD_COUNT,
                  .source = arena_format(scratch, index_source, oid)};
}

/* `samples` is the text of arrays. No number, date or time has any of their punctuation in it. */
static void read_range(Definition *definition, TableColumn *column, const char *samples, Arena *scratch) {
    static const char punctuation[] = "{},\"";
    for (size_t length; *(samples += strspn(samples, punctuation)) != '\0'; samples += length) {
        length = strcspn(samples, punctuation);
        definition_widen_range(definition, column, samples, length, scratch);
    }
}

static void add_statistics(Definition *definition, const char *const *figures, Arena *scratch) {
    TableColumn *column = definition_find_column(definition, figures[STATISTICS_COLUMN]);
    if (column == NULL) {
        return;
    }
    /* A negative count is a share of the rows. */
    double distinct = strtod(figures[STATISTICS_DISTINCT], NULL);
    column->statistics.distinct_count = distinct < 0 ? -distinct * definition->row_estimate : distinct;
    column->statistics.null_fraction = strtod(figures[STATISTICS_NULL_FRACTION], NULL);
    column->statistics.average_width = strtod(figures[STATISTICS_WIDTH], NULL);
    column->statistics.clustering = strtod(figures[STATISTICS_CLUSTERING], NULL);
    read_range(definition, column, figures[STATISTICS_SAMPLES], scratch);
}

void postgres_statistics_add(Definition *definition, const Section *sections, Arena *scratch) {
    FOR_EACH (figures, sections[SECTION_FIGURES].rows) {
        add_statistics(definition, figures, scratch);
    }
    FOR_EACH (size, sections[SECTION_SIZE].rows) {
        definition->byte_estimate = strtod(size[SIZE_BYTES], NULL);
        bool has_ranges = size[SIZE_HAS_RANGES] != NULL && strcmp(size[SIZE_HAS_RANGES], "true") == 0;
        definition->block_count = has_ranges ? strtoul(size[SIZE_BLOCKS], NULL, 10) : 0;
        if (size[SIZE_WORK_KILOBYTES] != NULL) {
            definition->speed.work_memory = strtod(size[SIZE_WORK_KILOBYTES], NULL) * 1024;
        }
        if (size[SIZE_PARALLEL_WORKERS] != NULL) {
            definition->speed.scan_processes = strtod(size[SIZE_PARALLEL_WORKERS], NULL) + 1;
        }
    }
    TextRows parts = sections[SECTION_INDEXES].rows;
    definition_add_indexes(definition, parts.items, parts.count);
}
