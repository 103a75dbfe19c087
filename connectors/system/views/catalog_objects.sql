-- The views of pg_catalog that list objects and sessions.

CREATE VIEW pg_roles WITH (oid = 12000) AS SELECT
    r.rolname::name AS rolname,
    r.rolsuper::bool AS rolsuper,
    r.rolinherit::bool AS rolinherit,
    r.rolcreaterole::bool AS rolcreaterole,
    r.rolcreatedb::bool AS rolcreatedb,
    r.rolcanlogin::bool AS rolcanlogin,
    r.rolreplication::bool AS rolreplication,
    r.rolconnlimit::int4 AS rolconnlimit,
    '********'::text AS rolpassword,
    r.rolvaliduntil::timestamptz AS rolvaliduntil,
    r.rolbypassrls::bool AS rolbypassrls,
    s.setconfig::text[] AS rolconfig,
    r.oid::oid AS oid
FROM pg_authid r
LEFT JOIN pg_db_role_setting s ON s.setrole = r.oid;

CREATE VIEW pg_user WITH (oid = 12014) AS SELECT
    rolname::name AS usename,
    oid::oid AS usesysid,
    rolcreatedb::bool AS usecreatedb,
    rolsuper::bool AS usesuper,
    rolreplication::bool AS userepl,
    rolbypassrls::bool AS usebypassrls,
    '********'::text AS passwd,
    rolvaliduntil::timestamptz AS valuntil,
    rolconfig::text[] AS useconfig
FROM pg_roles
WHERE rolcanlogin;

-- Unlike PostgreSQL's, it shows no one's password.
CREATE VIEW pg_shadow WITH (oid = 12005) AS SELECT
    rolname::name AS usename,
    oid::oid AS usesysid,
    rolcreatedb::bool AS usecreatedb,
    rolsuper::bool AS usesuper,
    rolreplication::bool AS userepl,
    rolbypassrls::bool AS usebypassrls,
    NULL::text AS passwd,
    rolvaliduntil::timestamptz AS valuntil,
    rolconfig::text[] AS useconfig
FROM pg_roles
WHERE rolcanlogin;

CREATE VIEW pg_group WITH (oid = 12010) AS SELECT
    r.rolname::name AS groname,
    r.oid::oid AS grosysid,
    ARRAY(SELECT m.member FROM pg_auth_members m WHERE m.roleid = r.oid)::oid[] AS grolist
FROM pg_roles r
WHERE NOT r.rolcanlogin;

CREATE VIEW pg_policies WITH (oid = 12018) AS SELECT
    n.nspname::name AS schemaname,
    c.relname::name AS tablename,
    p.polname::name AS policyname,
    'PERMISSIVE'::text AS permissive,
    '{public}'::name[] AS roles,
    'ALL'::text AS cmd,
    pg_get_expr(p.polqual, p.polrelid)::text AS qual,
    NULL::text AS with_check
FROM pg_policy p
JOIN pg_class c ON c.oid = p.polrelid
JOIN pg_namespace n ON n.oid = c.relnamespace;

CREATE VIEW pg_tables WITH (oid = 12033) AS SELECT
    n.nspname::name AS schemaname,
    c.relname::name AS tablename,
    pg_get_userbyid(c.relowner)::name AS tableowner,
    NULL::name AS tablespace,
    c.relhasindex::bool AS hasindexes,
    c.relhasrules::bool AS hasrules,
    c.relhastriggers::bool AS hastriggers,
    c.relrowsecurity::bool AS rowsecurity
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p');

CREATE VIEW pg_views WITH (oid = 12028) AS SELECT
    n.nspname::name AS schemaname,
    c.relname::name AS viewname,
    pg_get_userbyid(c.relowner)::name AS viewowner,
    pg_get_viewdef(c.oid)::text AS definition
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'v';

CREATE VIEW pg_matviews WITH (oid = 12038) AS SELECT
    n.nspname::name AS schemaname,
    c.relname::name AS matviewname,
    pg_get_userbyid(c.relowner)::name AS matviewowner,
    NULL::name AS tablespace,
    c.relhasindex::bool AS hasindexes,
    c.relispopulated::bool AS ispopulated,
    pg_get_viewdef(c.oid)::text AS definition
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'm';

CREATE VIEW pg_indexes WITH (oid = 12043) AS SELECT
    n.nspname::name AS schemaname,
    c.relname::name AS tablename,
    i.relname::name AS indexname,
    NULL::name AS tablespace,
    pg_get_indexdef(i.oid)::text AS indexdef
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_index x ON x.indrelid = c.oid
JOIN pg_class i ON i.oid = x.indexrelid;

CREATE VIEW pg_settings WITH (oid = 12104) AS SELECT
    s.name::text AS name,
    s.setting::text AS setting,
    s.unit::text AS unit,
    s.category::text AS category,
    s.short_desc::text AS short_desc,
    s.extra_desc::text AS extra_desc,
    s.context::text AS context,
    s.vartype::text AS vartype,
    s.source::text AS source,
    s.min_val::text AS min_val,
    s.max_val::text AS max_val,
    s.enumvals::text[] AS enumvals,
    s.boot_val::text AS boot_val,
    s.reset_val::text AS reset_val,
    s.sourcefile::text AS sourcefile,
    s.sourceline::int4 AS sourceline,
    s.pending_restart::bool AS pending_restart
FROM pg_show_all_settings() s;

CREATE VIEW pg_cursors WITH (oid = 12077) AS SELECT
    c.name::text AS name,
    c.statement::text AS statement,
    c.is_holdable::bool AS is_holdable,
    c.is_binary::bool AS is_binary,
    c.is_scrollable::bool AS is_scrollable,
    c.creation_time::timestamptz AS creation_time
FROM pg_cursor() c;

CREATE VIEW pg_prepared_statements WITH (oid = 12095) AS SELECT
    p.name::text AS name,
    p.statement::text AS statement,
    p.prepare_time::timestamptz AS prepare_time,
    p.parameter_types::regtype[] AS parameter_types,
    p.from_sql::bool AS from_sql,
    p.generic_plans::int8 AS generic_plans,
    p.custom_plans::int8 AS custom_plans
FROM pg_prepared_statement() p;

CREATE VIEW pg_timezone_names WITH (oid = 12126) AS SELECT
    z.name::text AS name,
    z.abbrev::text AS abbrev,
    z.utc_offset::interval AS utc_offset,
    z.is_dst::bool AS is_dst
FROM pg_timezone_names() z;

CREATE VIEW pg_timezone_abbrevs WITH (oid = 12122) AS SELECT
    z.abbrev::text AS abbrev,
    z.utc_offset::interval AS utc_offset,
    z.is_dst::bool AS is_dst
FROM pg_timezone_abbrevs() z;
