#include "connectors/mysql/statistics.h"

#include <stdlib.h>

static const char rows_query[] = "SELECT CAST(table_rows AS CHAR) FROM information_schema.tables WHERE %s";
static const char indexes_query[] =
    "SELECT column_name, CAST(cardinality AS CHAR) FROM information_schema.statistics"
    " WHERE %s AND seq_in_index = 1 AND column_name IS NOT NULL AND cardinality > 0";

bool mysql_statistics_add(Link *link, Flavor flavor, Definition *definition, const char *table,
                          Arena *scratch, Error *error) {
    TextRows rows;
    TRY(link_query_text(link, arena_format(scratch, rows_query, table), 1, scratch, &rows, error));
    FOR_EACH (count, rows) {
        definition_set_row_estimate(definition, count[0]);
    }
    TRY(link_query_text(link, arena_format(scratch, indexes_query, table), 2, scratch, &rows, error));
    FOR_EACH (index, rows) {
        TableColumn *column = definition_find_column(definition, index[0]);
        if (column != NULL) {
            column->statistics.distinct_count = strtod(index[1], NULL);
        }
    }
    return true;
}
