-- The views of information_schema about rights. What not even its owner can do to a table, such as writing
-- to a Parquet file, is left out.

CREATE VIEW information_schema.enabled_roles WITH (oid = 13325) AS SELECT
    r.rolname::name AS role_name
FROM pg_roles r
WHERE pg_has_role(r.oid, 'USAGE');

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
    AND has_table_privilege(c.relowner, c.oid, g.privilege_type)
    AND (g.grantee = 0 OR pg_has_role(g.grantee, 'USAGE') OR pg_has_role(g.grantor, 'USAGE'));

CREATE VIEW information_schema.role_table_grants WITH (oid = 13421) AS SELECT *
FROM information_schema.table_privileges
WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles)
    OR grantee IN (SELECT role_name FROM information_schema.enabled_roles);

CREATE VIEW information_schema.column_privileges WITH (oid = 13285) AS SELECT
    p.grantor::name AS grantor,
    p.grantee::name AS grantee,
    p.table_catalog::name AS table_catalog,
    p.table_schema::name AS table_schema,
    p.table_name::name AS table_name,
    a.attname::name AS column_name,
    p.privilege_type::varchar AS privilege_type,
    p.is_grantable::varchar(3) AS is_grantable
FROM information_schema.table_privileges p
JOIN pg_namespace n ON n.nspname = p.table_schema
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = p.table_name
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE p.privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'REFERENCES');

CREATE VIEW information_schema.role_column_grants WITH (oid = 13344) AS SELECT *
FROM information_schema.column_privileges
WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles)
    OR grantee IN (SELECT role_name FROM information_schema.enabled_roles);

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
WHERE (g.grantee = 0 OR pg_has_role(g.grantee, 'USAGE') OR pg_has_role(g.grantor, 'USAGE'));

CREATE VIEW information_schema.role_routine_grants WITH (oid = 13358) AS SELECT *
FROM information_schema.routine_privileges
WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles)
    OR grantee IN (SELECT role_name FROM information_schema.enabled_roles);
