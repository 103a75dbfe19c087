"""The function benchmark's calls of the functions about catalogs and sessions."""

from differential.typed.kinds import words

# The same objects on both servers, in an order that varies from row to row.
RELATION = "(1247 + 2 * (j % 2))::oid"
TYPE = "(20 + j % 2)::oid"
FUNCTION = "(42 + j % 2)::oid"
MODIFIER = "i + 4"

# The names of functions, by their arguments.
SCALARS = {
    RELATION: """
        obj_description pg_get_viewdef pg_get_ruledef pg_get_indexdef pg_get_constraintdef
        pg_get_triggerdef pg_get_partkeydef pg_get_partition_constraintdef pg_get_statisticsobjdef
        pg_get_statisticsobjdef_columns pg_get_statisticsobjdef_expressions pg_get_replica_identity_index
        pg_get_userbyid pg_partition_root pg_table_is_visible pg_operator_is_visible pg_opclass_is_visible
        pg_opfamily_is_visible pg_collation_is_visible pg_conversion_is_visible
        pg_statistics_obj_is_visible pg_ts_config_is_visible pg_ts_dict_is_visible pg_ts_parser_is_visible
        pg_ts_template_is_visible pg_is_other_temp_schema pg_relation_size pg_table_size pg_indexes_size
        pg_total_relation_size pg_relation_filenode pg_relation_filepath pg_relation_is_publishable
        row_security_active pg_stat_get_numscans pg_stat_get_tuples_returned pg_stat_get_tuples_fetched
        pg_stat_get_tuples_inserted pg_stat_get_tuples_updated pg_stat_get_tuples_deleted
        pg_stat_get_live_tuples pg_stat_get_dead_tuples pg_stat_get_blocks_fetched pg_stat_get_blocks_hit""",
    f"{RELATION}, j": "col_description",
    f"{RELATION}, 'pg_database'": "shobj_description",
    f"{RELATION}, 'SELECT'": "has_table_privilege has_any_column_privilege",
    f"{RELATION}, j::smallint, 'SELECT'": "has_column_privilege",
    f"{RELATION}, b": "pg_relation_is_updatable",
    f"{RELATION}, j::smallint, b": "pg_column_is_updatable",
    f"{RELATION}, 'index_scan'": "pg_index_has_property pg_indexam_has_property",
    f"{RELATION}, j, 'asc'": "pg_index_column_has_property",
    f"{RELATION}, j::smallint": "_pg_index_position",
    TYPE: "pg_type_is_visible",
    f"{TYPE}, {MODIFIER}": """
        format_type _pg_char_max_length _pg_char_octet_length _pg_numeric_precision
        _pg_numeric_precision_radix _pg_numeric_scale _pg_datetime_precision _pg_interval_type""",
    f"{TYPE}, 'USAGE'": "has_type_privilege",
    f"({TYPE} || ' 25')::oidvector": "oidvectortypes",
    FUNCTION: """
        pg_function_is_visible pg_get_functiondef pg_get_function_arguments
        pg_get_function_identity_arguments pg_get_function_result pg_get_function_sqlbody""",
    f"{FUNCTION}, j": "pg_get_function_arg_default",
    f"{FUNCTION}, 'EXECUTE'": "has_function_privilege",
    "j::oid, 'USAGE'": """
        has_schema_privilege has_sequence_privilege has_server_privilege has_language_privilege
        pg_has_role""",
    "j::oid, 'CREATE'": "has_database_privilege has_tablespace_privilege",
    "(1663 + j % 2)::oid": "pg_tablespace_location",
    "'r', j::oid": "acldefault",
    "j::oid, i::oid, 'SELECT', b": "makeaclitem",
    "s::name, i::oid": "nameconcatoid",
    "'pg_' || j": "to_regclass to_regnamespace to_regproc to_regrole to_regtype",
    "'int4in(int' || 2 * (1 + j % 2) || ')'": "to_regprocedure",
    "CASE WHEN b THEN 'pg_am' ELSE 'pg_type' END, 'oid'": "pg_get_serial_sequence",
    "j": "pg_encoding_to_char pg_encoding_max_length",
    "'LATIN' || j": "pg_char_to_encoding",
    "big": "pg_size_pretty",
    "i || ' kB'": "pg_size_bytes",
}
SETS = {
    RELATION: "pg_partition_ancestors pg_partition_tree",
    "ARRAY[i, j]": "_pg_expandarray",
    "acldefault('n', j::oid)": "aclexplode",
    "ARRAY['a=' || s]": "pg_options_to_table",
}

# A statement calls these once, or once for each row of a catalog.
ONCE = words("""
    _pg_truetypid _pg_truetypmod pg_get_expr pg_get_keywords pg_timezone_names pg_timezone_abbrevs
    pg_database_size pg_tablespace_size pg_my_temp_schema pg_is_in_recovery pg_last_wal_receive_lsn
    pg_last_wal_replay_lsn pg_last_xact_replay_timestamp current_query current_setting inet_client_addr
    inet_client_port inet_server_addr inet_server_port pg_backend_pid pg_current_snapshot
    pg_current_xact_id pg_cursor pg_postmaster_start_time pg_prepared_statement pg_show_all_settings
    pg_advisory_lock_status pg_stat_get_activity txid_current txid_current_snapshot
    txid_current_if_assigned list_secrets
""")
# These are called for what they do.
ACTIONS = words("""
    pg_advisory_lock pg_advisory_lock_shared pg_advisory_unlock pg_advisory_unlock_all
    pg_advisory_unlock_shared pg_advisory_xact_lock pg_advisory_xact_lock_shared pg_try_advisory_lock
    pg_try_advisory_lock_shared pg_try_advisory_xact_lock pg_try_advisory_xact_lock_shared
    pg_cancel_backend pg_terminate_backend pg_export_snapshot pg_reload_conf pg_sleep pg_sleep_for
    pg_sleep_until set_config
""")


def written(table):
    """The calls of one of those tables, by name."""
    return {
        name: f"{'information_schema.' * name.startswith('_pg_')}{name}({arguments})"
        for arguments, names in table.items()
        for name in words(names)
    }
