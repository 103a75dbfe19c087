/* absences.c: functions about what Headgate does not have: triggers, partitions, replication, text search and
 * counters. Each answers as PostgreSQL does where there is no such thing. */
#include "connectors/system/functions/support.h"

static bool give_constant(const Call *call, Value value, Vector *result) {
    *result = vector_constant(call->result_type, &value, call->scratch);
    return true;
}

static bool null_kernel(const Call *call, Vector *result, Error *error) {
    return give_constant(call, value_null(), result);
}

/* Zero, false or empty. */
static bool zero_kernel(const Call *call, Vector *result, Error *error) {
    return give_constant(call, (Value){0}, result);
}

static bool open_no_rows(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    return true;
}

static MUST_USE bool find_sequence(const Call *call, const Value *arguments, Value *result, Error *error) {
    uint32_t table;
    return argument_object(call, arguments, 0, DIRECTORY_RELATION, &table, error) && give_null(result);
}
DEFINE_CATALOG_KERNEL(find_sequence_kernel, find_sequence)

static const SetColumn partition_columns[] = {
    {"relid", TYPE_REGCLASS},
    {"parentrelid", TYPE_REGCLASS},
    {"isleaf", TYPE_BOOLEAN},
    {"level", TYPE_INTEGER},
    {0},
};
static const SetColumn ancestor_columns[] = {{"relid", TYPE_REGCLASS}, {0}};

#define COUNTER(function_name) CATALOG_FUNCTION(function_name, TYPE_BIGINT, zero_kernel, TYPE_OID)
#define VISIBILITY(function_name) CATALOG_FUNCTION(function_name, TYPE_BOOLEAN, null_kernel, TYPE_OID)
#define DEFINITION(function_name) CATALOG_FUNCTION(function_name, TYPE_TEXT, null_kernel, TYPE_OID)

static const Function functions[] = {
    DEFINITION("pg_get_triggerdef"),
    CATALOG_FUNCTION("pg_get_triggerdef", TYPE_TEXT, null_kernel, TYPE_OID, TYPE_BOOLEAN),
    DEFINITION("pg_get_statisticsobjdef"),
    DEFINITION("pg_get_statisticsobjdef_columns"),
    CATALOG_FUNCTION("pg_get_statisticsobjdef_expressions", ARRAY_OF(TYPE_TEXT), null_kernel, TYPE_OID),
    DEFINITION("pg_get_partkeydef"),
    DEFINITION("pg_get_partition_constraintdef"),
    CATALOG_FUNCTION("pg_partition_root", TYPE_REGCLASS, null_kernel, TYPE_REGCLASS),
    LISTED_SET_FUNCTION("pg_partition_tree", TYPE_RECORD, open_no_rows, partition_columns, TYPE_REGCLASS),
    LISTED_SET_FUNCTION("pg_partition_ancestors", TYPE_REGCLASS, open_no_rows, ancestor_columns,
                        TYPE_REGCLASS),
    FALLIBLE_SOURCE_FUNCTION("pg_get_serial_sequence", TYPE_TEXT, find_sequence_kernel, TYPE_TEXT, TYPE_TEXT),

    CATALOG_FUNCTION("pg_is_in_recovery", TYPE_BOOLEAN, zero_kernel, TYPE_NONE),
    CATALOG_FUNCTION("pg_last_wal_receive_lsn", TYPE_LSN, null_kernel, TYPE_NONE),
    CATALOG_FUNCTION("pg_last_wal_replay_lsn", TYPE_LSN, null_kernel, TYPE_NONE),
    CATALOG_FUNCTION("pg_last_xact_replay_timestamp", TYPE_TIMESTAMPTZ, null_kernel, TYPE_NONE),
    CATALOG_FUNCTION("pg_relation_is_publishable", TYPE_BOOLEAN, zero_kernel, TYPE_REGCLASS),
    CATALOG_FUNCTION("pg_get_replica_identity_index", TYPE_REGCLASS, null_kernel, TYPE_REGCLASS),

    /* A session is shown no temporary schema but its own. */
    CATALOG_FUNCTION("pg_is_other_temp_schema", TYPE_BOOLEAN, zero_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_tablespace_location", TYPE_TEXT, zero_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_tablespace_size", TYPE_BIGINT, null_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_tablespace_size", TYPE_BIGINT, null_kernel, TYPE_NAME),
    CATALOG_FUNCTION("pg_relation_filenode", TYPE_OID, null_kernel, TYPE_REGCLASS),
    CATALOG_FUNCTION("pg_relation_filepath", TYPE_TEXT, null_kernel, TYPE_REGCLASS),

    VISIBILITY("pg_conversion_is_visible"),
    VISIBILITY("pg_opfamily_is_visible"),
    VISIBILITY("pg_statistics_obj_is_visible"),
    VISIBILITY("pg_ts_config_is_visible"),
    VISIBILITY("pg_ts_dict_is_visible"),
    VISIBILITY("pg_ts_parser_is_visible"),
    VISIBILITY("pg_ts_template_is_visible"),

    COUNTER("pg_stat_get_numscans"),
    COUNTER("pg_stat_get_tuples_returned"),
    COUNTER("pg_stat_get_tuples_fetched"),
    COUNTER("pg_stat_get_tuples_inserted"),
    COUNTER("pg_stat_get_tuples_updated"),
    COUNTER("pg_stat_get_tuples_deleted"),
    COUNTER("pg_stat_get_live_tuples"),
    COUNTER("pg_stat_get_dead_tuples"),
    COUNTER("pg_stat_get_blocks_fetched"),
    COUNTER("pg_stat_get_blocks_hit"),
};

const FunctionTable absence_functions = FUNCTION_TABLE(functions);
