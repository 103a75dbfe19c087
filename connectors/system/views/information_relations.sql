-- The views of information_schema about catalogs, schemas, tables and columns. Each shows what the user may
-- see. The standard's domains, such as sql_identifier, appear as the types under them, as they do to any
-- client of PostgreSQL.

CREATE VIEW information_schema.information_schema_catalog_name WITH (oid = 13227) AS SELECT
    current_database()::name AS catalog_name;

CREATE VIEW information_schema.schemata WITH (oid = 13382) AS SELECT
    current_database()::name AS catalog_name,
    n.nspname::name AS schema_name,
    pg_get_userbyid(n.nspowner)::name AS schema_owner,
    NULL::name AS default_character_set_catalog, NULL::name AS default_character_set_schema,
    NULL::name AS default_character_set_name, NULL::varchar AS sql_path
FROM pg_namespace n;

CREATE VIEW information_schema.tables WITH (oid = 13425) AS SELECT
    current_database()::name AS table_catalog,
    n.nspname::name AS table_schema,
    c.relname::name AS table_name,
    CASE
        WHEN c.relpersistence = 't' THEN 'LOCAL TEMPORARY'
        WHEN c.relkind = 'v' THEN 'VIEW'
        WHEN c.relkind = 'f' THEN 'FOREIGN'
        ELSE 'BASE TABLE'
    END::varchar AS table_type,
    NULL::name AS self_referencing_column_name, NULL::varchar AS reference_generation,
    NULL::name AS user_defined_type_catalog, NULL::name AS user_defined_type_schema,
    NULL::name AS user_defined_type_name,
    CASE
        WHEN pg_relation_is_updatable(c.oid, false) & 8 <> 0 THEN 'YES' ELSE 'NO'
    END::varchar(3) AS is_insertable_into,
    'NO'::varchar(3) AS is_typed,
    NULL::varchar AS commit_action
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'v', 'f', 'p')
    AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW information_schema.views WITH (oid = 13483) AS SELECT
    current_database()::name AS table_catalog,
    n.nspname::name AS table_schema,
    c.relname::name AS table_name,
    pg_get_viewdef(c.oid)::varchar AS view_definition,
    'NONE'::varchar AS check_option,
    'NO'::varchar(3) AS is_updatable,
    'NO'::varchar(3) AS is_insertable_into,
    'NO'::varchar(3) AS is_trigger_updatable,
    'NO'::varchar(3) AS is_trigger_deletable,
    'NO'::varchar(3) AS is_trigger_insertable_into
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'v'
    AND NOT pg_is_other_temp_schema(n.oid);

-- Names are all tested on pg_class, so that only the relations that pass are asked for their
-- columns.
CREATE VIEW information_schema.columns WITH (oid = 13295) AS SELECT
    current_database()::name AS table_catalog,
    n.nspname::name AS table_schema,
    c.relname::name AS table_name,
    a.attname::name AS column_name,
    a.attnum::int4 AS ordinal_position,
    CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, d.adrelid) END::varchar AS column_default,
    CASE WHEN NOT a.attnotnull THEN 'YES' ELSE 'NO' END::varchar(3) AS is_nullable,
    CASE WHEN t.typcategory = 'A' THEN 'ARRAY' ELSE format_type(t.oid, NULL) END::varchar AS data_type,
    information_schema._pg_char_max_length(a.atttypid, a.atttypmod)::int4 AS character_maximum_length,
    information_schema._pg_char_octet_length(a.atttypid, a.atttypmod)::int4 AS character_octet_length,
    information_schema._pg_numeric_precision(a.atttypid, a.atttypmod)::int4 AS numeric_precision,
    information_schema._pg_numeric_precision_radix(a.atttypid, a.atttypmod)::int4 AS numeric_precision_radix,
    information_schema._pg_numeric_scale(a.atttypid, a.atttypmod)::int4 AS numeric_scale,
    information_schema._pg_datetime_precision(a.atttypid, a.atttypmod)::int4 AS datetime_precision,
    information_schema._pg_interval_type(a.atttypid, a.atttypmod)::varchar AS interval_type,
    NULL::int4 AS interval_precision, NULL::name AS character_set_catalog,
    NULL::name AS character_set_schema, NULL::name AS character_set_name,
    CASE WHEN l.oid IS NOT NULL THEN current_database() END::name AS collation_catalog,
    CASE WHEN l.oid IS NOT NULL THEN 'pg_catalog' END::name AS collation_schema,
    l.collname::name AS collation_name,
    NULL::name AS domain_catalog, NULL::name AS domain_schema, NULL::name AS domain_name,
    current_database()::name AS udt_catalog,
    'pg_catalog'::name AS udt_schema,
    t.typname::name AS udt_name,
    NULL::name AS scope_catalog, NULL::name AS scope_schema, NULL::name AS scope_name,
    NULL::int4 AS maximum_cardinality,
    a.attnum::name AS dtd_identifier,
    'NO'::varchar(3) AS is_self_referencing,
    CASE WHEN a.attidentity <> '' THEN 'YES' ELSE 'NO' END::varchar(3) AS is_identity,
    CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END::varchar AS identity_generation,
    NULL::varchar AS identity_start, NULL::varchar AS identity_increment, NULL::varchar AS identity_maximum,
    NULL::varchar AS identity_minimum,
    'NO'::varchar(3) AS identity_cycle,
    CASE WHEN a.attgenerated <> '' THEN 'ALWAYS' ELSE 'NEVER' END::varchar AS is_generated,
    CASE WHEN a.attgenerated <> '' THEN pg_get_expr(d.adbin, d.adrelid) END::varchar AS generation_expression,
    CASE
        WHEN pg_column_is_updatable(c.oid, a.attnum, false) THEN 'YES' ELSE 'NO'
    END::varchar(3) AS is_updatable
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
LEFT JOIN pg_collation l ON l.oid = a.attcollation AND l.collname <> 'default'
WHERE a.attnum > 0 AND c.relkind IN ('r', 'v', 'f', 'p')
    AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW information_schema.column_udt_usage WITH (oid = 13290) AS SELECT
    current_database()::name AS udt_catalog,
    'pg_catalog'::name AS udt_schema,
    t.typname::name AS udt_name,
    current_database()::name AS table_catalog,
    n.nspname::name AS table_schema,
    c.relname::name AS table_name,
    a.attname::name AS column_name
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid
JOIN pg_type t ON t.oid = a.atttypid
WHERE a.attnum > 0 AND c.relkind IN ('r', 'v', 'f', 'p')
    AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW information_schema.element_types WITH (oid = 13493) AS SELECT
    current_database()::name AS object_catalog,
    n.nspname::name AS object_schema,
    c.relname::name AS object_name,
    'TABLE'::varchar AS object_type,
    a.attnum::name AS collection_type_identifier,
    format_type(t.oid, NULL)::varchar AS data_type,
    NULL::int4 AS character_maximum_length, NULL::int4 AS character_octet_length,
    NULL::name AS character_set_catalog, NULL::name AS character_set_schema,
    NULL::name AS character_set_name, NULL::name AS collation_catalog, NULL::name AS collation_schema,
    NULL::name AS collation_name, NULL::int4 AS numeric_precision, NULL::int4 AS numeric_precision_radix,
    NULL::int4 AS numeric_scale, NULL::int4 AS datetime_precision, NULL::varchar AS interval_type,
    NULL::int4 AS interval_precision, NULL::varchar AS domain_default,
    current_database()::name AS udt_catalog,
    'pg_catalog'::name AS udt_schema,
    t.typname::name AS udt_name,
    NULL::name AS scope_catalog, NULL::name AS scope_schema, NULL::name AS scope_name,
    NULL::int4 AS maximum_cardinality,
    ('a' || a.attnum)::name AS dtd_identifier
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid
JOIN pg_type whole ON whole.oid = a.atttypid AND whole.typcategory = 'A'
JOIN pg_type t ON t.oid = whole.typelem
WHERE a.attnum > 0 AND c.relkind IN ('r', 'v', 'f', 'p')
    AND NOT pg_is_other_temp_schema(n.oid);

CREATE VIEW information_schema.view_table_usage WITH (oid = 13478) AS SELECT DISTINCT
    current_database()::name AS view_catalog,
    vn.nspname::name AS view_schema,
    v.relname::name AS view_name,
    current_database()::name AS table_catalog,
    n.nspname::name AS table_schema,
    c.relname::name AS table_name
FROM pg_class v
JOIN pg_namespace vn ON vn.oid = v.relnamespace
JOIN pg_rewrite w ON w.ev_class = v.oid
JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
JOIN pg_class c ON d.refclassid = 'pg_class'::regclass AND c.oid = d.refobjid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE v.relkind = 'v' AND c.oid <> v.oid AND pg_has_role(c.relowner, 'USAGE');

CREATE VIEW information_schema.view_routine_usage WITH (oid = 13473) AS SELECT DISTINCT
    current_database()::name AS table_catalog,
    vn.nspname::name AS table_schema,
    v.relname::name AS table_name,
    current_database()::name AS specific_catalog,
    n.nspname::name AS specific_schema,
    nameconcatoid(p.proname, p.oid)::name AS specific_name
FROM pg_class v
JOIN pg_namespace vn ON vn.oid = v.relnamespace
JOIN pg_rewrite w ON w.ev_class = v.oid
JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
JOIN pg_proc p ON d.refclassid = 'pg_proc'::regclass AND p.oid = d.refobjid
JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE v.relkind = 'v' AND pg_has_role(p.proowner, 'USAGE');

CREATE VIEW information_schema.character_sets WITH (oid = 13250) AS SELECT
    NULL::name AS character_set_catalog, NULL::name AS character_set_schema,
    'UTF8'::name AS character_set_name,
    'UCS'::name AS character_repertoire,
    'UTF8'::name AS form_of_use,
    current_database()::name AS default_collate_catalog,
    NULL::name AS default_collate_schema, NULL::name AS default_collate_name;

CREATE VIEW information_schema.collations WITH (oid = 13265) AS SELECT
    current_database()::name AS collation_catalog,
    'pg_catalog'::name AS collation_schema,
    l.collname::name AS collation_name,
    'NO PAD'::varchar AS pad_attribute
FROM pg_collation l;

CREATE VIEW information_schema.collation_character_set_applicability WITH (oid = 13270) AS SELECT
    current_database()::name AS collation_catalog,
    'pg_catalog'::name AS collation_schema,
    l.collname::name AS collation_name,
    NULL::name AS character_set_catalog, NULL::name AS character_set_schema,
    'UTF8'::name AS character_set_name
FROM pg_collation l;
