-- Grafana: the query builder's lists, then panels with their time macros expanded.
SELECT current_setting('server_version_num')::int / 10000 AS major;
SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';

-- A table is offered without its schema if that is on the search path, which is taken apart in SQL.
SELECT CASE WHEN quote_ident(table_schema) IN (
                SELECT CASE WHEN trim(path[step]) = '"$user"' THEN user ELSE trim(path[step]) END
                FROM generate_series(1, array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS step,
                     string_to_array(current_setting('search_path'), ',') path)
            THEN '' ELSE quote_ident(table_schema) || '.' END || quote_ident(table_name) AS "table"
FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog') ORDER BY 1;

SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
WHERE CASE WHEN array_length(parse_ident('public.orders'), 1) = 2
           THEN table_schema = (parse_ident('public.orders'))[1] AND table_name = (parse_ident('public.orders'))[2]
           ELSE table_name = 'public.orders' AND table_schema IN (
               SELECT trim(path[step])
               FROM string_to_array(current_setting('search_path'), ',') path,
                    generate_series(array_lower(path, 1), array_upper(path, 1)) AS step) END
ORDER BY ordinal_position;

SELECT floor(extract(epoch from "Shipped At") / 86400) * 86400 AS "time", "Region" AS metric, avg("Sales")
FROM orders WHERE "Shipped At" BETWEEN '2021-01-01T00:00:00Z' AND '2024-06-01T12:30:00.5Z' GROUP BY 1, 2 ORDER BY 1, 2;

SELECT DISTINCT "Category" AS __text, "Category" AS __value FROM orders WHERE "Region" IN ('East','West') ORDER BY 1;
