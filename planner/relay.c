#include "planner/relay.h"

#include "base/time_zone.h"
#include "connectors/connector.h"

static bool is_utc(const TimeZone *zone) {
    return zone == NULL || (time_zone_is_fixed(zone) && time_zone_offset_at(zone, 0) == 0);
}

/* A source runs with PostgreSQL's default styles, in UTC. Its version or its own settings decide the text
 * of a float or a bytea, and the binary form of an array names types by its own OIDs. */
static bool is_written_alike(TypeId type, bool is_binary, const Environment *environment) {
    switch (type) {
    case TYPE_BOOLEAN:
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
    case TYPE_NUMERIC:
    case TYPE_TEXT:
    case TYPE_VARCHAR:
    case TYPE_CHARACTER:
    case TYPE_UUID:
    case TYPE_TIME:
        return true;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
        return is_binary || environment->date_style == DATE_STYLE_ISO;
    case TYPE_TIMESTAMPTZ:
        return is_binary || (environment->date_style == DATE_STYLE_ISO && is_utc(environment->time_zone));
    case TYPE_INTERVAL:
        return is_binary || environment->interval_style == INTERVAL_STYLE_POSTGRES;
    case TYPE_REAL:
    case TYPE_DOUBLE:
    case TYPE_BYTEA:
        return is_binary;
    default:
        return false;
    }
}

/* Follows a column down through projections that only rename it. */
static bool trace_column(const Plan *plan, ColumnId *column) {
    for (; plan->kind == PLAN_PROJECT; plan = plan->inputs.items[0]) {
        FOR_EACH (assignment, plan->assignments) {
            if (assignment.column == *column) {
                TRY(assignment.expression->kind == EXPRESSION_COLUMN);
                *column = assignment.expression->column;
                break;
            }
        }
    }
    return true;
}

bool relay_query(Query *query, const bool *binary_results, const Environment *environment) {
    Plan *scan = query->root;
    while (scan->kind == PLAN_PROJECT) {
        scan = scan->inputs.items[0];
    }
    TRY(scan->kind == PLAN_SCAN && scan->scan.filters.count == 0 && query->results.count > 0);
    FragmentScan *fragment = fragment_scan_of(scan->scan.table);
    TRY(fragment);

    ColumnList columns = {0};
    Bitset seen = {0};
    FOR_EACH (result, query->results) {
        TRY(trace_column(query->root, &result.column) && !bitset_contains(seen, result.column));
        TRY(query_column_type(query, result.column).id == result.type.id);
        TRY(is_written_alike(result.type.id, binary_results[columns.count], environment));
        bitset_add(query->arena, &seen, result.column);
        ARRAY_PUSH(query->arena, &columns, result.column);
    }
    TRY(fragment_scan_relay(fragment, columns, binary_results));

    ResultColumn message = {.name = "message", .type = type_plain(TYPE_BYTEA)};
    message.column = query_add_column(query, NULL, message.name, message.type);
    scan->scan.columns = (ScanColumnList){0};
    ARRAY_PUSH(query->arena, &scan->scan.columns, (ScanColumn){.column = message.column});
    query->root = scan;
    query->results.count = 0;
    ARRAY_PUSH(query->arena, &query->results, message);
    return true;
}
