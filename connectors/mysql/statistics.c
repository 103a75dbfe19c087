#include "connectors/mysql/statistics.h"

#include <stdlib.h>

/* It scans and groups that much more slowly than PostgreSQL. */
#define MYSQL_SLOWNESS 3
#define COLUMN_STATS_COLUMNS 11

enum {
    SECTION_SIZE,
    SECTION_INDEXES,
};

static const char size_fields[] =
    "CAST(table_rows AS CHAR), CAST(COALESCE(data_length, 0) AS CHAR),"
    " (SELECT CAST(count(*) AS CHAR) FROM information_schema.columns WHERE table_schema = 'mysql'"
    "  AND table_name = 'column_stats' AND privileges LIKE '%select%')";

enum {
    SIZE_ROWS,
    SIZE_BYTES,
    SIZE_READABLE_FIGURES, /* how many columns of mysql.column_stats the user may read */
    SIZE_FIELD_COUNT,
};

static const char index_rank[] = "CAST(CONCAT(HEX(index_name), LPAD(seq_in_index, 5, ' ')) AS CHAR)";
static const char index_fields[] =
    "CAST(index_name AS CHAR), CAST(column_name AS CHAR), CAST(non_unique = 0 AS CHAR),"
    " CAST(index_name = 'PRIMARY' AS CHAR), CAST(cardinality AS CHAR)";
static const char index_source[] =
    "information_schema.statistics WHERE %s AND index_type IN ('BTREE', 'HASH')";

/* MariaDB fills this on ANALYZE TABLE ... PERSISTENT. */
static const char figures_query[] =
    "SELECT column_name, CAST(COALESCE(nulls_ratio, 0) AS CHAR), CAST(COALESCE(avg_length, 0) AS CHAR),"
    " CAST(COALESCE(avg_frequency, 0) AS CHAR), COALESCE(CONVERT(min_value USING ascii), ''),"
    " COALESCE(CONVERT(max_value USING ascii), '') FROM mysql.column_stats WHERE db_name = %s AND table_name "
    "= %s";

enum {
    FIGURES_COLUMN,
    FIGURES_NULL_FRACTION,
    FIGURES_WIDTH,
    FIGURES_ROWS_PER_VALUE,
    FIGURES_MINIMUM,
    FIGURES_MAXIMUM,
    FIGURES_FIELD_COUNT,
};

void mysql_statistics_ask(const char *table, Section *sections, Arena *scratch) {
    sections[SECTION_SIZE] =
        (Section){"''", size_fields, SIZE_FIELD_COUNT,
                  .source = arena_format(scratch, "information_schema.tables WHERE %s", table)};
    sections[SECTION_INDEXES] = (Section){index_rank, index_fields, INDEX_PART_FIELD_COUNT,
                                          .source = arena_format(scratch, index_source, table)};
}

static MUST_USE bool add_figures(Link *link, Definition *definition, Arena *scratch, Error *error) {
    const char *sql = arena_format(scratch, figures_query,
                                   dialect_quote_string(&mysql_dialect, definition->schema, scratch),
                                   dialect_quote_string(&mysql_dialect, definition->name, scratch));
    TextRows rows;
    TRY(link_query_text(link, sql, FIGURES_FIELD_COUNT, scratch, &rows, error));
    FOR_EACH (figures, rows) {
        TableColumn *column = definition_find_column(definition, figures[FIGURES_COLUMN]);
        if (column == NULL) {
            continue;
        }
        ColumnStatistics *statistics = &column->statistics;
        statistics->null_fraction = strtod(figures[FIGURES_NULL_FRACTION], NULL);
        statistics->average_width = strtod(figures[FIGURES_WIDTH], NULL);
        double repeats = strtod(figures[FIGURES_ROWS_PER_VALUE], NULL);
        statistics->distinct_count =
            repeats > 0 ? definition->row_estimate * (1 - statistics->null_fraction) / repeats : 0;
        for (size_t field = FIGURES_MINIMUM; field <= FIGURES_MAXIMUM; field++) {
            definition_widen_range(definition, column, figures[field], strlen(figures[field]), scratch);
        }
    }
    return true;
}

bool mysql_statistics_add(Link *link, Flavor flavor, Definition *definition, const Section *sections,
                          Arena *scratch, Error *error) {
    definition->speed.slowness = MYSQL_SLOWNESS;
    definition->speed.has_hash_joins = flavor == FLAVOR_MYSQL;

    FOR_EACH (size, sections[SECTION_SIZE].rows) {
        definition_set_row_estimate(definition, size[SIZE_ROWS]);
        definition->byte_estimate = strtod(size[SIZE_BYTES], NULL);
        TRY(strtol(size[SIZE_READABLE_FIGURES], NULL, 10) < COLUMN_STATS_COLUMNS ||
            add_figures(link, definition, scratch, error));
    }
    TextRows parts = sections[SECTION_INDEXES].rows;
    definition_add_indexes(definition, parts.items, parts.count);
    return true;
}
