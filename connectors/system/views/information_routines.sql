-- The views of information_schema about functions.

CREATE VIEW information_schema.routines WITH (oid = 13377) AS SELECT
    current_database()::name AS specific_catalog,
    n.nspname::name AS specific_schema,
    nameconcatoid(p.proname, p.oid)::name AS specific_name,
    current_database()::name AS routine_catalog,
    n.nspname::name AS routine_schema,
    p.proname::name AS routine_name,
    CASE p.prokind WHEN 'f' THEN 'FUNCTION' END::varchar AS routine_type,
    NULL::name AS module_catalog, NULL::name AS module_schema, NULL::name AS module_name,
    NULL::name AS udt_catalog, NULL::name AS udt_schema, NULL::name AS udt_name,
    CASE WHEN t.typcategory = 'A' THEN 'ARRAY' ELSE format_type(t.oid, NULL) END::varchar AS data_type,
    NULL::int4 AS character_maximum_length, NULL::int4 AS character_octet_length,
    NULL::name AS character_set_catalog, NULL::name AS character_set_schema,
    NULL::name AS character_set_name, NULL::name AS collation_catalog, NULL::name AS collation_schema,
    NULL::name AS collation_name, NULL::int4 AS numeric_precision, NULL::int4 AS numeric_precision_radix,
    NULL::int4 AS numeric_scale, NULL::int4 AS datetime_precision, NULL::varchar AS interval_type,
    NULL::int4 AS interval_precision,
    current_database()::name AS type_udt_catalog,
    'pg_catalog'::name AS type_udt_schema,
    t.typname::name AS type_udt_name,
    NULL::name AS scope_catalog, NULL::name AS scope_schema, NULL::name AS scope_name,
    NULL::int4 AS maximum_cardinality,
    '0'::name AS dtd_identifier,
    CASE l.lanname WHEN 'sql' THEN 'SQL' ELSE 'EXTERNAL' END::varchar AS routine_body,
    p.prosrc::varchar AS routine_definition,
    NULL::varchar AS external_name,
    upper(l.lanname)::varchar AS external_language,
    'GENERAL'::varchar AS parameter_style,
    CASE WHEN p.provolatile = 'i' THEN 'YES' ELSE 'NO' END::varchar(3) AS is_deterministic,
    'MODIFIES'::varchar AS sql_data_access,
    CASE WHEN p.proisstrict THEN 'YES' ELSE 'NO' END::varchar(3) AS is_null_call,
    NULL::varchar AS sql_path,
    'YES'::varchar(3) AS schema_level_routine,
    0::int4 AS max_dynamic_result_sets, NULL::varchar(3) AS is_user_defined_cast,
    NULL::varchar(3) AS is_implicitly_invocable,
    CASE WHEN p.prosecdef THEN 'DEFINER' ELSE 'INVOKER' END::varchar AS security_type,
    NULL::name AS to_sql_specific_catalog, NULL::name AS to_sql_specific_schema,
    NULL::name AS to_sql_specific_name,
    'NO'::varchar(3) AS as_locator,
    NULL::timestamptz AS created, NULL::timestamptz AS last_altered, NULL::varchar(3) AS new_savepoint_level,
    'NO'::varchar(3) AS is_udt_dependent,
    NULL::varchar AS result_cast_from_data_type, NULL::varchar(3) AS result_cast_as_locator,
    NULL::int4 AS result_cast_char_max_length, NULL::int4 AS result_cast_char_octet_length,
    NULL::name AS result_cast_char_set_catalog, NULL::name AS result_cast_char_set_schema,
    NULL::name AS result_cast_char_set_name, NULL::name AS result_cast_collation_catalog,
    NULL::name AS result_cast_collation_schema, NULL::name AS result_cast_collation_name,
    NULL::int4 AS result_cast_numeric_precision, NULL::int4 AS result_cast_numeric_precision_radix,
    NULL::int4 AS result_cast_numeric_scale, NULL::int4 AS result_cast_datetime_precision,
    NULL::varchar AS result_cast_interval_type, NULL::int4 AS result_cast_interval_precision,
    NULL::name AS result_cast_type_udt_catalog, NULL::name AS result_cast_type_udt_schema,
    NULL::name AS result_cast_type_udt_name, NULL::name AS result_cast_scope_catalog,
    NULL::name AS result_cast_scope_schema, NULL::name AS result_cast_scope_name,
    NULL::int4 AS result_cast_maximum_cardinality, NULL::name AS result_cast_dtd_identifier
FROM pg_proc p
JOIN pg_namespace n ON n.oid = p.pronamespace
JOIN pg_language l ON l.oid = p.prolang
JOIN pg_type t ON t.oid = p.prorettype;

CREATE VIEW information_schema.parameters WITH (oid = 13334) AS SELECT
    current_database()::name AS specific_catalog,
    n.nspname::name AS specific_schema,
    nameconcatoid(p.proname, p.oid)::name AS specific_name,
    a.place::int4 AS ordinal_position,
    CASE p.proargmodes[a.place]
        WHEN 'o' THEN 'OUT' WHEN 't' THEN 'OUT' WHEN 'b' THEN 'INOUT' ELSE 'IN'
    END::varchar AS parameter_mode,
    'NO'::varchar(3) AS is_result,
    'NO'::varchar(3) AS as_locator,
    nullif(p.proargnames[a.place], '')::name AS parameter_name,
    CASE WHEN t.typcategory = 'A' THEN 'ARRAY' ELSE format_type(t.oid, NULL) END::varchar AS data_type,
    NULL::int4 AS character_maximum_length, NULL::int4 AS character_octet_length,
    NULL::name AS character_set_catalog, NULL::name AS character_set_schema,
    NULL::name AS character_set_name, NULL::name AS collation_catalog, NULL::name AS collation_schema,
    NULL::name AS collation_name, NULL::int4 AS numeric_precision, NULL::int4 AS numeric_precision_radix,
    NULL::int4 AS numeric_scale, NULL::int4 AS datetime_precision, NULL::varchar AS interval_type,
    NULL::int4 AS interval_precision,
    current_database()::name AS udt_catalog,
    'pg_catalog'::name AS udt_schema,
    t.typname::name AS udt_name,
    NULL::name AS scope_catalog, NULL::name AS scope_schema, NULL::name AS scope_name,
    NULL::int4 AS maximum_cardinality,
    a.place::name AS dtd_identifier,
    pg_get_function_arg_default(p.oid, a.place)::varchar AS parameter_default
FROM pg_proc p
JOIN pg_namespace n ON n.oid = p.pronamespace
CROSS JOIN information_schema._pg_expandarray(coalesce(p.proallargtypes, p.proargtypes::oid[]))
    AS a (type, place)
JOIN pg_type t ON t.oid = a.type;
