#include "connectors/postgres/statistics.h"

#include <stdlib.h>

/* Where a table has both, the figures that include its children come last, and so win. */
static const char statistics_query[] =
    "SELECT attname::text, null_frac::text, n_distinct::text, concat(histogram_bounds, most_common_vals)"
    " FROM pg_catalog.pg_stats WHERE schemaname = %s AND tablename = %s ORDER BY inherited";

enum {
    STATISTICS_COLUMN,
    STATISTICS_NULL_FRACTION,
    STATISTICS_DISTINCT,
    STATISTICS_SAMPLES,
    STATISTICS_FIELD_COUNT,
};

/* `samples` is the text of arrays. No number, date or time has any of their punctuation in it. */
static void read_range(TableColumn *column, const char *samples, Arena *arena, Arena *scratch) {
    static const char punctuation[] = "{},\"";
    TypeId id = column->type.id;
    ColumnStatistics *statistics = &column->statistics;
    if ((type_info(id)->category != 'N' && type_info(id)->category != 'D') || id == TYPE_TIMETZ) {
        return;
    }
    for (size_t length; *(samples += strspn(samples, punctuation)) != '\0'; samples += length) {
        length = strcspn(samples, punctuation);
        Value value;
        Error ignored;
        if (!fetch_read_text(type_plain(id), samples, length, scratch, &value, &ignored)) {
            continue;
        }
        if (!statistics->has_range || value_compare(id, &value, &statistics->minimum, scratch) < 0) {
            statistics->minimum = value_copy(id, &value, arena);
        }
        if (!statistics->has_range || value_compare(id, &value, &statistics->maximum, scratch) > 0) {
            statistics->maximum = value_copy(id, &value, arena);
        }
        statistics->has_range = true;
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
    read_range(column, figures[STATISTICS_SAMPLES], definition->arena, scratch);
}

bool postgres_statistics_add(Link *link, Definition *definition, const char *oid, Arena *scratch,
                             Error *error) {
    const char *schema = dialect_quote_string(&postgres_dialect, definition->schema, scratch);
    const char *name = dialect_quote_string(&postgres_dialect, definition->name, scratch);
    TextRows rows;
    TRY(link_query_text(link, arena_format(scratch, statistics_query, schema, name), STATISTICS_FIELD_COUNT,
                        scratch, &rows, error));
    FOR_EACH (figures, rows) {
        add_statistics(definition, figures, scratch);
    }
    return true;
}
