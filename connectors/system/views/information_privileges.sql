-- The views of information_schema about rights. What not even its owner can do to a table, such as writing
-- to a Parquet file, is left out. The access lists hold only the grants that the user may see.

CREATE VIEW information_schema.enabled_roles WITH (oid = 13325) AS SELECT
    r.rolname::name AS role_name
FROM pg_roles r
WHERE pg_has_role(r.oid, 'USAGE');

CREATE VIEW information_schema.applicable_roles WITH (oid = 13236) AS SELECT
    pg_get_userbyid(m.member)::name AS grantee,
    pg_get_userbyid(m.roleid)::name AS role_name,
    CASE WHEN m.admin_option THEN 'YES' ELSE 'NO' END::varchar(3) AS is_grantable
FROM pg_auth_members m
WHERE pg_has_role(m.member, 'USAGE');

CREATE VIEW information_schema.administrable_role_authorizations WITH (oid = 13241) AS SELECT *
FROM information_schema.applicable_roles
WHERE is_grantable = 'YES';

CREATE VIEW information_schema.table_privileges WITH (oid = 13416) AS SELECT
    pg_get_userbyid(g.grantor)::name AS grantor,
    CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(g.grantee) END::name AS grantee,
    current_database()::name AS table_catalog,
    n.nspname::name AS table_schema,
    c.relname::name AS table_name,
    g.privilege_type::varchar AS privilege_type,
    CASE WHEN g.is_grantable OR g.grantee = c.relowner THEN 'YES' ELSE 'NO' END::varchar(3) AS is_grantable,
    CASE WHEN g.privilege_type = 'SELECT' THEN 'YES' ELSE 'NO' END::varchar(3) AS with_hierarchy
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) g
WHERE c.relkind IN ('r', 'v', 'f', 'p')
    AND (g.privilege_type = 'SELECT' OR c.relpersistence = 't')
    AND (g.grantee <> c.relowner OR pg_has_role(c.relowner, 'USAGE'));

CREATE VIEW information_schema.role_table_grants WITH (oid = 13421) AS SELECT *
FROM information_schema.table_privileges
WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles)
    OR grantee IN (SELECT role_name FROM information_schema.enabled_roles);

CREATE VIEW information_schema.column_privileges WITH (oid = 13285) AS SELECT DISTINCT
    pg_get_userbyid(g.grantor)::name AS grantor,
    CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(g.grantee) END::name AS grantee,
    current_database()::name AS table_catalog,
    n.nspname::name AS table_schema,
    c.relname::name AS table_name,
    a.attname::name AS column_name,
    g.privilege_type::varchar AS privilege_type,
    CASE WHEN g.is_grantable OR g.grantee = c.relowner THEN 'YES' ELSE 'NO' END::varchar(3) AS is_grantable
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
CROSS JOIN aclexplode(coalesce(c.relacl, acldefault('r', c.relowner)) || a.attacl) g
WHERE c.relkind IN ('r', 'v', 'f', 'p')
    AND (g.privilege_type = 'SELECT'
        OR c.relpersistence = 't' AND g.privilege_type IN ('INSERT', 'UPDATE', 'REFERENCES'))
    AND (g.grantee <> c.relowner OR pg_has_role(c.relowner, 'USAGE'));

CREATE VIEW information_schema.role_column_grants WITH (oid = 13344) AS SELECT *
FROM information_schema.column_privileges
WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles)
    OR grantee IN (SELECT role_name FROM information_schema.enabled_roles);

-- Only what is built in can be run by everyone without a grant.
CREATE VIEW information_schema.routine_privileges WITH (oid = 13353) AS SELECT
    pg_get_userbyid(g.grantor)::name AS grantor,
    CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(g.grantee) END::name AS grantee,
    current_database()::name AS specific_catalog,
    n.nspname::name AS specific_schema,
    nameconcatoid(p.proname, p.oid)::name AS specific_name,
    current_database()::name AS routine_catalog,
    n.nspname::name AS routine_schema,
    p.proname::name AS routine_name,
    g.privilege_type::varchar AS privilege_type,
    CASE WHEN g.is_grantable OR g.grantee = p.proowner THEN 'YES' ELSE 'NO' END::varchar(3) AS is_grantable
FROM pg_proc p
JOIN pg_namespace n ON n.oid = p.pronamespace
CROSS JOIN aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) g
WHERE (g.grantee <> p.proowner OR pg_has_role(p.proowner, 'USAGE'))
    AND (g.grantee <> 0 OR p.proacl IS NOT NULL OR NOT p.prosecdef);

CREATE VIEW information_schema.role_routine_grants WITH (oid = 13358) AS SELECT *
FROM information_schema.routine_privileges
WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles)
    OR grantee IN (SELECT role_name FROM information_schema.enabled_roles);

CREATE VIEW information_schema.usage_privileges WITH (oid = 13454) AS SELECT
    pg_get_userbyid(g.grantor)::name AS grantor,
    CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(g.grantee) END::name AS grantee,
    current_database()::name AS object_catalog,
    ''::name AS object_schema,
    s.srvname::name AS object_name,
    'FOREIGN SERVER'::varchar AS object_type,
    g.privilege_type::varchar AS privilege_type,
    CASE WHEN g.is_grantable OR g.grantee = s.srvowner THEN 'YES' ELSE 'NO' END::varchar(3) AS is_grantable
FROM pg_foreign_server s
CROSS JOIN aclexplode(coalesce(s.srvacl, acldefault('S', s.srvowner))) g
WHERE g.grantee <> s.srvowner OR pg_has_role(s.srvowner, 'USAGE');

CREATE VIEW information_schema.role_usage_grants WITH (oid = 13459) AS SELECT *
FROM information_schema.usage_privileges
WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles)
    OR grantee IN (SELECT role_name FROM information_schema.enabled_roles);

-- These four are Databricks'. Their rows come from C.

CREATE TABLE information_schema.catalog_privileges WITH (oid = 13900) (
    grantor name, grantee name, catalog_name name, privilege_type varchar, is_grantable varchar(3),
    inherited_from name
);

CREATE TABLE information_schema.schema_privileges WITH (oid = 13905) (
    grantor name, grantee name, catalog_name name, schema_name name, privilege_type varchar,
    is_grantable varchar(3), inherited_from name
);

CREATE TABLE information_schema.row_filters WITH (oid = 13910) (
    table_catalog name, table_schema name, table_name name, filter_name varchar, target_columns varchar
);

CREATE TABLE information_schema.column_masks WITH (oid = 13915) (
    table_catalog name, table_schema name, table_name name, column_name name, mask_name varchar,
    using_columns varchar
);
