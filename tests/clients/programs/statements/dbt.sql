/* {"app": "dbt", "connection_name": "list_schemas"} */
select distinct nspname from pg_namespace where nspname !~ '^pg_' order by 1;

BEGIN;
create schema if not exists "analytics";

/* {"app": "dbt", "node_id": "model.shop.by_region"} */
create view "main"."analytics"."by_region" as (
  select "Region", sum("Sales") as sales from "main"."public"."orders" group by 1
);
create view "main"."analytics"."best" as (select * from "main"."analytics"."by_region" where sales > 500);

select 'main' as database, tablename as name, schemaname as schema, 'table' as type from pg_tables
where schemaname ilike 'analytics'
union all select 'main', viewname, schemaname, 'view' from pg_views where schemaname ilike 'analytics'
union all select 'main', matviewname, schemaname, 'materialized_view' from pg_matviews
where schemaname ilike 'analytics' order by 2;

-- Which view reads which relation.
select distinct reader.relname as dependent, source.relname as referenced
from pg_rewrite as rule
join pg_class as reader on reader.oid = rule.ev_class
join pg_depend as link on link.objid = rule.oid and link.classid = 'pg_rewrite'::regclass
join pg_class as source on source.oid = link.refobjid and source.oid <> reader.oid
where reader.relnamespace = 'analytics'::regnamespace order by 1, 2;

-- An incremental model starts in a temporary table.
create temporary table "best__dbt_tmp081530" as (select * from "main"."analytics"."best");

select column_name, data_type, character_maximum_length, numeric_precision, numeric_scale
from INFORMATION_SCHEMA.columns where table_name = 'best__dbt_tmp081530' order by ordinal_position;

-- A test of a model.
select count(*) as failures, count(*) != 0 as should_warn
from (select "Region" from "best__dbt_tmp081530" where "Region" is null) dbt_internal_test;

-- The catalog for its documentation.
select r.relname, obj_description(r.oid, 'pg_class'), a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod),
       pg_get_userbyid(r.relowner)
from pg_catalog.pg_namespace s
join pg_catalog.pg_class r on r.relnamespace = s.oid join pg_catalog.pg_attribute a on a.attrelid = r.oid
where upper(s.nspname) = upper('analytics') and not pg_is_other_temp_schema(s.oid)
  and r.relpersistence in ('p', 'u') and a.attnum > 0 and not a.attisdropped
order by r.relname, a.attnum;

select grantee, privilege_type from information_schema.role_table_grants
where grantor = current_role and grantee != current_role and table_schema = 'analytics';

drop view if exists "main"."analytics"."by_region" cascade;
drop schema if exists "analytics" cascade;
COMMIT;
