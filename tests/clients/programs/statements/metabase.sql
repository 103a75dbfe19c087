-- Metabase: a sync of the database, then questions.
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
SHOW TRANSACTION ISOLATION LEVEL;
show timezone;

-- It hides the tables that these functions refuse.
with named as (
  select schemaname as schema, name as table, format('%I.%I', schemaname, name) as quoted
  from (select schemaname, tablename as name from pg_catalog.pg_tables
        union select schemaname, viewname from pg_catalog.pg_views
        union select schemaname, matviewname from pg_catalog.pg_matviews) relations
  where schemaname !~ '^pg_' and schemaname <> 'information_schema'
    and pg_catalog.has_schema_privilege(current_user, schemaname, 'usage'))
select NULL as role, named.schema, named.table,
       pg_catalog.has_any_column_privilege(current_user, quoted, 'select') as select,
       pg_catalog.has_table_privilege(quoted, 'SELECT') as whole
from named order by 2, 3;

SELECT "s"."nspname" AS "schema", "r"."relname" AS "name",
       CASE "r"."relkind" WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE NULL END AS "type",
       "note"."description", NULLIF("counts"."n_live_tup", 0) > 1000000 IS TRUE AS "sampled"
FROM "pg_catalog"."pg_class" AS "r"
INNER JOIN "pg_catalog"."pg_namespace" AS "s" ON "r"."relnamespace" = "s"."oid"
LEFT JOIN "pg_catalog"."pg_description" AS "note"
  ON ("r"."oid" = "note"."objoid") AND ("note"."objsubid" = '0') AND ("note"."classoid" = 'pg_class'::regclass)
LEFT JOIN "pg_stat_user_tables" AS "counts"
  ON ("s"."nspname" = "counts"."schemaname") AND ("r"."relname" = "counts"."relname")
WHERE ("s"."nspname" !~ '^pg_') AND ("s"."nspname" <> 'information_schema') AND r.relkind in ('r', 'p', 'v', 'f', 'm')
ORDER BY "type" ASC, "schema" ASC, "name" ASC;

SELECT c.table_schema, c.table_name, c.column_name, c.udt_name, c.ordinal_position - 1 AS position,
       keyed.column_name IS NOT NULL AS "pk?",
       COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST(c.table_schema AS TEXT), CAST(c.table_name AS TEXT))
                                 AS REGCLASS) AS OID), c.ordinal_position) AS comment,
       (c.column_default IS NULL OR LOWER(c.column_default) = 'null') AND c.is_nullable = 'NO' AS required,
       c.column_default LIKE '%nextval(%' OR c.is_identity <> 'NO' AS counts_up, c.is_generated
FROM information_schema.columns AS c
LEFT JOIN (SELECT k.table_schema, k.table_name, part.column_name
           FROM information_schema.table_constraints AS k
           JOIN information_schema.key_column_usage AS part USING (constraint_name, table_schema, table_name)
           WHERE k.constraint_type = 'PRIMARY KEY') AS keyed
  ON c.table_schema = keyed.table_schema AND c.table_name = keyed.table_name AND c.column_name = keyed.column_name
WHERE c.table_schema !~ '^information_schema|catalog_history|pg_' ORDER BY 1, 2, position;

SELECT child.relname, child_column.attname, parent_schema.nspname, parent.relname, parent_column.attname
FROM pg_constraint AS k
JOIN pg_class AS child ON k.conrelid = child.oid
JOIN pg_attribute AS child_column ON k.conrelid = child_column.attrelid
JOIN pg_class AS parent ON k.confrelid = parent.oid
JOIN pg_namespace AS parent_schema ON parent.relnamespace = parent_schema.oid
JOIN pg_attribute AS parent_column ON k.confrelid = parent_column.attrelid
WHERE k.contype = 'f'::char AND child_column.attnum = ANY(k.conkey) AND parent_column.attnum = ANY(k.confkey)
ORDER BY 1, 2, 5;

SELECT t.relname, pg_catalog.pg_get_indexdef(i.indexrelid, i.position, false) AS first_column
FROM (SELECT indrelid, indexrelid, (information_schema._pg_expandarray(indkey)).n AS position FROM pg_index) i
JOIN pg_class t ON t.oid = i.indrelid JOIN pg_namespace s ON s.oid = t.relnamespace
WHERE i.position = 1 AND s.nspname !~ '^pg_' ORDER BY 1, 2;

SELECT nspname, typname FROM pg_type t JOIN pg_namespace s ON s.oid = t.typnamespace
WHERE t.oid IN (SELECT DISTINCT enumtypid FROM pg_enum);

SELECT TRUE AS "_" FROM "public"."orders" WHERE 1 <> 1 LIMIT 0;
SELECT count(*) FROM "public"."numbers" TABLESAMPLE SYSTEM (100);
SET SESSION TIMEZONE TO 'America/Chicago';

-- Metabase:: userID: 1 queryType: MBQL
SELECT CAST(DATE_TRUNC('week', "public"."orders"."Shipped At" + INTERVAL '1 day') AS date) + INTERVAL '-1 day' AS "week",
       COUNT(*) AS "count", PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY "public"."orders"."Sales") AS "median"
FROM "public"."orders" WHERE LOWER("public"."orders"."Customer") LIKE '%er%' AND "Shipped At" < NOW()
GROUP BY 1 ORDER BY 1 ASC;
