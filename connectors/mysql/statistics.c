#include "connectors/mysql/statistics.h"

#include <stdlib.h>

/* It scans and groups that much more slowly than PostgreSQL. */
#define MYSQL_SLOWNESS 2.5

static const char size_query[] = "SELECT CAST(table_rows AS CHAR), CAST(COALESCE(data_length, 0) AS CHAR)"
                                 " FROM information_schema.tables WHERE %s";

enum {
    SIZE_ROWS,
    SIZE_BYTES,
    SIZE_FIELD_COUNT,
};

static const char indexes_query[] =
    "SELECT index_name, column_name, CAST(non_unique = 0 AS CHAR), CAST(index_name = 'PRIMARY' AS CHAR),"
    " CAST(cardinality AS CHAR) FROM information_schema.statistics"
    " WHERE %s AND index_type IN ('BTREE', 'HASH') ORDER BY index_name, seq_in_index";

bool mysql_statistics_add(Link *link, Flavor flavor, Definition *definition, const char *table,
                          Arena *scratch, Error *error) {
    definition->speed.slowness = MYSQL_SLOWNESS;
    definition->speed.has_hash_joins = flavor == FLAVOR_MYSQL;

    TextRows rows;
    TRY(link_query_text(link, arena_format(scratch, size_query, table), SIZE_FIELD_COUNT, scratch, &rows,
                        error));
    FOR_EACH (size, rows) {
        definition_set_row_estimate(definition, size[SIZE_ROWS]);
        definition->byte_estimate = strtod(size[SIZE_BYTES], NULL);
    }
    TRY(link_query_text(link, arena_format(scratch, indexes_query, table), INDEX_PART_FIELD_COUNT, scratch,
                        &rows, error));
    definition_add_indexes(definition, rows.items, rows.count);
    return true;
}
