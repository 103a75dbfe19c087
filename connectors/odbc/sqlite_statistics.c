#include "connectors/odbc/sqlite.h"

/* SQLite keeps no count. This one stops early, and never runs a view. */
static const char rows_query[] =
    "SELECT (SELECT count(*) FROM (SELECT 1 FROM %s LIMIT 100000)) FROM sqlite_master"
    " WHERE name = %s AND type = 'table'";

/* A primary key that is the row's number has no index of its own. */
static const char indexes_query[] =
    "SELECT a, b, c, d, NULL FROM (SELECT i.name a, p.name b, i.\"unique\" c, 0 d, p.seqno e"
    " FROM pragma_index_list(%s) i, pragma_index_info(i.name) p WHERE NOT i.partial AND i.origin <> 'pk'"
    " UNION ALL SELECT '', name, 1, 1, pk FROM pragma_table_info(%s) WHERE pk > 0) ORDER BY a, e";

bool sqlite_statistics_add(Link *link, Definition *definition, Arena *scratch, Error *error) {
    const char *name = dialect_quote_string(&sqlite_dialect, definition->name, scratch);
    const char *sql = arena_format(scratch, rows_query, definition_quote_name(definition, scratch), name);
    TextRows rows;
    TRY(link_query_text(link, sql, 1, scratch, &rows, error));
    FOR_EACH (count, rows) {
        definition_set_row_estimate(definition, count[0]);
    }
    sql = arena_format(scratch, indexes_query, name, name);
    TRY(link_query_text(link, sql, INDEX_PART_FIELD_COUNT, scratch, &rows, error));
    definition_add_indexes(definition, rows.items, rows.count);
    return true;
}
