-- Npgsql loads the types at each connection, finds them by name, and knows an array by its receive function.
SELECT s.nspname, t.typname, t.oid, t.typrelid, t.typbasetype,
       CASE WHEN reader.proname = 'array_recv' THEN 'a' ELSE t.typtype END AS kind,
       CASE WHEN reader.proname = 'array_recv' THEN t.typelem WHEN t.typtype = 'r' THEN rngsubtype ELSE 0 END AS element
FROM pg_type AS t
JOIN pg_namespace AS s ON s.oid = t.typnamespace
JOIN pg_proc AS reader ON reader.oid = t.typreceive
LEFT OUTER JOIN pg_class AS r ON r.oid = t.typrelid
LEFT OUTER JOIN pg_type AS e ON e.oid = t.typelem
LEFT OUTER JOIN pg_range ON pg_range.rngtypid = t.oid
WHERE (t.typtype IN ('b', 'r', 'e', 'd') OR (t.typtype = 'c' AND r.relkind = 'c') OR t.typtype = 'p')
  AND (t.oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = 'every_type'::regclass AND attnum > 0)
       OR t.typname IN ('record', 'void', 'char', '_varchar', 'oidvector'))
ORDER BY kind, t.oid;

SELECT t.oid, a.attname, a.atttypid
FROM pg_type AS t JOIN pg_class AS r ON r.oid = t.typrelid JOIN pg_attribute AS a ON a.attrelid = t.typrelid
WHERE t.typtype = 'c' AND r.relkind = 'c' AND attnum > 0 AND NOT attisdropped ORDER BY t.oid, a.attnum;

SELECT t.oid, enumlabel FROM pg_enum JOIN pg_type t ON t.oid = enumtypid ORDER BY oid, enumsortorder;

-- The navigator.
select character_set_name from INFORMATION_SCHEMA.character_sets;

select TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE from INFORMATION_SCHEMA.tables
where TABLE_SCHEMA not in ('information_schema', 'pg_catalog') order by TABLE_SCHEMA, TABLE_NAME;

select COLUMN_NAME, ORDINAL_POSITION, IS_NULLABLE,
       case when data_type like '%unsigned%' then DATA_TYPE || ' unsigned' else DATA_TYPE end as DATA_TYPE
from INFORMATION_SCHEMA.columns where TABLE_SCHEMA = 'public' and TABLE_NAME = 'every_type'
order by TABLE_SCHEMA, TABLE_NAME, ORDINAL_POSITION;

-- Relationships.
select parent.TABLE_SCHEMA, parent.TABLE_NAME, parent.COLUMN_NAME, child.COLUMN_NAME, child.ORDINAL_POSITION,
       link.CONSTRAINT_SCHEMA || '_' || child.TABLE_NAME || '_' || link.CONSTRAINT_NAME as LINK_NAME
from (select distinct CONSTRAINT_SCHEMA, CONSTRAINT_NAME, UNIQUE_CONSTRAINT_SCHEMA, UNIQUE_CONSTRAINT_NAME
      from INFORMATION_SCHEMA.referential_constraints) link
inner join INFORMATION_SCHEMA.key_column_usage child
   on link.CONSTRAINT_SCHEMA = child.CONSTRAINT_SCHEMA and link.CONSTRAINT_NAME = child.CONSTRAINT_NAME
inner join INFORMATION_SCHEMA.key_column_usage parent
   on link.UNIQUE_CONSTRAINT_SCHEMA = parent.CONSTRAINT_SCHEMA and link.UNIQUE_CONSTRAINT_NAME = parent.CONSTRAINT_NAME
where child.ORDINAL_POSITION = parent.ORDINAL_POSITION order by LINK_NAME, child.ORDINAL_POSITION;

select k.CONSTRAINT_SCHEMA || '_' || k.CONSTRAINT_NAME as INDEX_NAME, part.COLUMN_NAME, part.ORDINAL_POSITION,
       case when k.CONSTRAINT_TYPE = 'PRIMARY KEY' then 'Y' else 'N' end as IS_PRIMARY
from INFORMATION_SCHEMA.table_constraints k
inner join INFORMATION_SCHEMA.key_column_usage part
   on k.CONSTRAINT_SCHEMA = part.CONSTRAINT_SCHEMA and k.CONSTRAINT_NAME = part.CONSTRAINT_NAME
  and k.TABLE_SCHEMA = part.TABLE_SCHEMA and k.TABLE_NAME = part.TABLE_NAME
where k.CONSTRAINT_TYPE in ('PRIMARY KEY', 'UNIQUE') and k.TABLE_SCHEMA <> 'pg_catalog'
order by 1, part.ORDINAL_POSITION;

-- A preview, a visual in DirectQuery mode, and the connection's return to its pool.
select "$Table".* from "public"."every_type" "$Table" order by "$Table"."id" limit 4096;

select "rows"."Region" as "Region", sum(cast("rows"."Sales" as decimal)) as "a0", count(1) as "a1"
from (select "_"."Region", "_"."Sales" from "public"."orders" "_"
      where "_"."Shipped At" >= timestamp '2021-01-04 00:00:00' and not "_"."Category" is null) "rows"
group by "Region" order by 1 limit 1000001;

DISCARD ALL;
