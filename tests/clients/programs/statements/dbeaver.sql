-- DBeaver: connecting, then opening the tree down to a table's keys. It asks for whole catalog rows.
SET application_name = 'DBeaver - Metadata <shop>';
SELECT current_schema(), session_user;
SHOW search_path;
SELECT db.oid, db.* FROM pg_catalog.pg_database db WHERE db.datallowconn AND db.datname = current_database();
SELECT * FROM pg_catalog.pg_settings WHERE name = 'standard_conforming_strings';
SELECT string_agg(word, ',') FROM pg_catalog.pg_get_keywords() WHERE word <> ALL ('{all,select,zone}'::text[]);

-- It learns what the server has from queries that give no rows.
SELECT * FROM pg_catalog.pg_enum WHERE 1<>1 LIMIT 1;
SELECT reltype FROM pg_catalog.pg_class WHERE 1<>1 LIMIT 1;
SELECT * FROM pg_catalog.pg_trigger, pg_catalog.pg_inherits, pg_catalog.pg_extension WHERE 1<>1 LIMIT 1;

SELECT s.oid, s.*, note.description
FROM pg_catalog.pg_namespace s
LEFT OUTER JOIN pg_catalog.pg_description note
  ON note.objoid = s.oid AND note.objsubid = 0 AND note.classoid = 'pg_namespace'::regclass
WHERE s.nspname !~ '^(pg_|information_schema)' ORDER BY nspname;

SELECT t.oid, t.*, r.relkind, format_type(nullif(t.typbasetype, 0), t.typtypmod) AS base_type
FROM pg_catalog.pg_type t
LEFT OUTER JOIN pg_catalog.pg_type element ON element.oid = t.typelem
LEFT OUTER JOIN pg_catalog.pg_class r ON r.oid = t.typrelid
WHERE (r.relkind IS NULL OR r.relkind = 'c') AND (element.typcategory IS NULL OR element.typcategory <> 'C')
  AND t.typname IN ('bool', 'int4', '_int4', 'numeric', 'varchar', 'name', 'timestamptz', 'jsonb')
ORDER BY t.oid;

SELECT r.oid, r.*, note.description, pg_catalog.pg_get_expr(r.relpartbound, r.oid) AS bound,
       pg_catalog.pg_get_partkeydef(r.oid) AS partition_key
FROM pg_catalog.pg_class r
LEFT OUTER JOIN pg_catalog.pg_description note
  ON note.objoid = r.oid AND note.objsubid = 0 AND note.classoid = 'pg_class'::regclass
WHERE r.relnamespace = 'public'::regnamespace AND r.relkind NOT IN ('i', 'I', 'c') ORDER BY r.relname;

SELECT r.relname, pg_catalog.pg_total_relation_size(r.oid) AS total_size, pg_catalog.pg_relation_size(r.oid) AS heap_size
FROM pg_class r WHERE r.relnamespace = 'public'::regnamespace AND r.relkind = 'r' ORDER BY 1;

SELECT r.relname, a.*, pg_catalog.pg_get_expr(d.adbin, d.adrelid, true) AS default_value, note.description,
       owned.objid
FROM pg_catalog.pg_attribute a
INNER JOIN pg_catalog.pg_class r ON a.attrelid = r.oid
LEFT OUTER JOIN pg_catalog.pg_attrdef d ON a.attrelid = d.adrelid AND a.attnum = d.adnum
LEFT OUTER JOIN pg_catalog.pg_description note ON r.oid = note.objoid AND a.attnum = note.objsubid
LEFT OUTER JOIN pg_depend owned ON owned.refobjid = a.attrelid AND owned.refobjsubid = a.attnum
  AND owned.deptype = 'i' AND owned.classid = owned.refclassid
WHERE NOT a.attisdropped AND a.attnum > 0 AND r.relname IN ('customers', 'every_type')
ORDER BY r.relnamespace::regnamespace::text, r.relname, a.attnum;

SELECT i.*, r.relname, r.relam, t.relname AS table_name, pg_catalog.pg_get_expr(i.indpred, i.indrelid) AS predicate,
       pg_catalog.pg_get_expr(i.indexprs, i.indrelid, true) AS expressions,
       pg_catalog.pg_stat_get_numscans(i.indexrelid) >= 0 AS counted
FROM pg_catalog.pg_index i
INNER JOIN pg_catalog.pg_class r ON r.oid = i.indexrelid
INNER JOIN pg_catalog.pg_class t ON t.oid = i.indrelid
WHERE t.relname IN ('customers', 'Invoices') ORDER BY table_name, r.relname;

SELECT k.oid, k.*, t.relname AS table_name, target.relnamespace::regnamespace AS target_schema,
       CASE WHEN k.contype = 'c' THEN "substring"(pg_get_constraintdef(k.oid), 7) END AS condition
FROM pg_catalog.pg_constraint k
INNER JOIN pg_catalog.pg_class t ON t.oid = k.conrelid
LEFT OUTER JOIN pg_catalog.pg_class target ON target.oid = k.confrelid
WHERE t.relname IN ('customers', 'Invoices', 'Invoice Lines') ORDER BY k.conname;

SELECT p.oid, p.*, pg_catalog.pg_get_expr(p.proargdefaults, 0) AS defaults
FROM pg_catalog.pg_proc p WHERE p.proname IN ('net', 'numbers_below') ORDER BY p.proname;

SELECT u.oid, u.*, shobj_description(u.oid, 'pg_authid') FROM pg_catalog.pg_roles u WHERE rolname = session_user;
SELECT x.* FROM public.orders x ORDER BY x."Row ID" LIMIT 200;
