-- Statements whose parameters have no declared type, one to a line.
SELECT $1
SELECT $2
SELECT $1, $1::int
SELECT $1::int, $1
SELECT $1::int, $1::text
SELECT $1::varchar(3), $2::numeric(5,2), $3::char(2), $4::timestamp(1), $5::interval day
SELECT $1 + $2
SELECT $1 || $2
SELECT $1 = $2
SELECT -$1
SELECT NOT $1
SELECT $1 AND $2
SELECT $1 IS NULL
SELECT $1 IS TRUE
SELECT $1 IS NOT DISTINCT FROM $2
SELECT $1 IS DISTINCT FROM NULL
SELECT $1 = NULL
SELECT $1 = 'a'
SELECT $1 = 1.5
SELECT $1 + 1.5, $2 + 3000000000
SELECT $1 IN (1, 2.5)
SELECT $1 IN ('a', 'b')
SELECT $1 IN ($2, $3)
SELECT 1 IN ($1, 2.5)
SELECT $1 = ANY ($2)
SELECT $1 = ANY ('{1}')
SELECT 'a' = ANY ($1)
SELECT 1 LIMIT $1 OFFSET $2
SELECT 1 OFFSET $1 FETCH FIRST $2 ROWS ONLY
SELECT 1 LIMIT $1 + 1
SELECT 1 ORDER BY $1
SELECT 1 GROUP BY $1
SELECT $1 ORDER BY 1
SELECT $1 GROUP BY 1
SELECT $1 GROUP BY $1
SELECT $1 ORDER BY $1
SELECT DISTINCT $1
SELECT DISTINCT ON ($1) 1
SELECT 1 WHERE $1
SELECT 1 HAVING $1
SELECT 1 HAVING count(*) > $1
SELECT count(*) FILTER (WHERE $1)
SELECT count($1)
SELECT sum($1)
SELECT min($1)
SELECT avg($1)
SELECT array_agg($1)
SELECT string_agg($1, $2)
SELECT string_agg('a', ',' ORDER BY $1)
SELECT count(DISTINCT $1)
SELECT json_agg($1)
SELECT bool_and($1)
SELECT percentile_cont($1) WITHIN GROUP (ORDER BY 1.5)
SELECT percentile_disc($1) WITHIN GROUP (ORDER BY 1)
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY $1)
SELECT rank($1) WITHIN GROUP (ORDER BY 1)
SELECT ntile($1) OVER (), nth_value(1, $2) OVER ()
SELECT row_number() OVER (PARTITION BY $1 ORDER BY $2)
SELECT sum(1) OVER (ROWS BETWEEN $1 PRECEDING AND $2 FOLLOWING)
SELECT sum(1) OVER (ORDER BY 1 GROUPS $1 PRECEDING)
SELECT $1 UNION SELECT $2
SELECT $1 UNION SELECT 1
SELECT $1 UNION SELECT $2 UNION SELECT 1
SELECT 1 UNION SELECT $1 UNION SELECT 2.5
SELECT $1, $1 UNION SELECT 1, 2
SELECT $1, $1 UNION SELECT 1, true
SELECT $1 INTERSECT SELECT now()
(SELECT $1 ORDER BY 1) UNION SELECT 1
(SELECT $1 LIMIT 1) UNION SELECT 1
SELECT DISTINCT $1 UNION SELECT 1
VALUES ($1), (1)
VALUES ($1, $2)
VALUES ($1) UNION SELECT 1
SELECT * FROM (SELECT $1) s
SELECT a + 1 FROM (SELECT $1 AS a) s
SELECT a FROM (SELECT $1 AS a) s WHERE $1 = 1
SELECT $1 FROM (SELECT 1) s WHERE $1 = 1
SELECT $1 + 1 FROM (SELECT 1) s WHERE $1 = 'a'
SELECT $1::bigint FROM (SELECT 1 a) s WHERE a = $1
SELECT 1 FROM (SELECT 1 a) s WHERE a = $1 LIMIT $1
SELECT 1 FROM (SELECT 1 a) s ORDER BY a + $1 LIMIT $1
SELECT a FROM (SELECT 1 a) s GROUP BY a HAVING a > $1 ORDER BY $1 + 1.5
SELECT a FROM (SELECT 1 a) s GROUP BY a, $1 + 1.5 HAVING a > $1
SELECT a FROM (SELECT 1 a) s GROUP BY a, $1 + 1.5 ORDER BY $1 + 1
SELECT a FROM (SELECT 1 a) s WHERE $1 > 1.5 GROUP BY a HAVING a > $1
SELECT a + $1 FROM (SELECT 1 a) s GROUP BY a + $1
SELECT a + $1 FROM (SELECT 1 a) s GROUP BY a + $2
SELECT DISTINCT a + $1 FROM (SELECT 1 a) s ORDER BY a + $1
SELECT date_trunc($1, a) FROM (SELECT now() a) s GROUP BY date_trunc($1, a) ORDER BY date_trunc($1, a)
SELECT 1 LIMIT $1 + 1 OFFSET $1
SELECT 1 LIMIT $1 OFFSET $1 + 1
SELECT $1 + 1.5 FROM (SELECT 1 a) s JOIN (SELECT 1 b) t ON a = $1
WITH c AS (SELECT $1 AS a) SELECT * FROM c
WITH c AS (SELECT $1 + 1) SELECT $1
WITH RECURSIVE c (n) AS (SELECT $1::int UNION ALL SELECT n + $2 FROM c WHERE n < $3) SELECT * FROM c
WITH RECURSIVE c (n) AS (SELECT $1 UNION ALL SELECT n FROM c) SELECT * FROM c
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT $1 FROM c) SELECT * FROM c
SELECT EXISTS (SELECT $1)
SELECT (SELECT $1)
SELECT ARRAY(SELECT $1)
SELECT ARRAY[$1]
SELECT ARRAY[$1, $2]::int[]
SELECT ARRAY[[$1], [1]]
SELECT ARRAY[$1, ARRAY[1]]
SELECT ROW($1)
SELECT ROW($1, 1) IS NULL
SELECT ($1, $2) = ($3, $4)
SELECT ($1, $2) IN (SELECT 1, now())
SELECT ($1, $2) = (SELECT 1, now())
SELECT $1[1]
SELECT ($1::int[])[$2]
SELECT ($1).a
SELECT coalesce($1, $2)
SELECT coalesce($1, 'a')
SELECT coalesce($1, NULL)
SELECT nullif($1, $2)
SELECT nullif($1, '')
SELECT least($1, $2, 1, 2.5)
SELECT CASE WHEN true THEN $1 END
SELECT CASE $1 WHEN $2 THEN $3 ELSE 1 END
SELECT $1 COLLATE "C"
SELECT $1 COLLATE "C" < $2
SELECT $1 BETWEEN $2 AND $3
SELECT $1 BETWEEN 1 AND 2.5
SELECT $1 BETWEEN SYMMETRIC 1 AND 2
SELECT $1 LIKE $2
SELECT '%' || $1 || '%'
SELECT concat($1, 'a')
SELECT concat_ws($1, 'a')
SELECT format($1, 1)
SELECT format('%s', $1)
SELECT json_build_object($1, $2)
SELECT json_build_object('a', $1::int)
SELECT to_json($1)
SELECT pg_typeof($1)
SELECT num_nulls($1)
SELECT concat(VARIADIC $1)
SELECT json_extract_path('{}', VARIADIC $1)
SELECT json_extract_path('{}', $1, $2)
SELECT * FROM unnest($1::int[], $2::text[])
SELECT * FROM generate_series($1, $2)
SELECT * FROM generate_series(1, $1)
SELECT * FROM json_each($1), jsonb_array_elements($2)
SELECT * FROM json_to_recordset($1) AS x (a int)
SELECT * FROM lower($1)
SELECT now() - $1, now() + $2
SELECT now() - $1 * interval '1 day'
SELECT now() - ($1 || ' days')::interval
SELECT current_date - $1
SELECT current_date + $1
SELECT make_interval(days => $1, secs => $2)
SELECT extract(year FROM $1)
SELECT date_trunc('day', $1)
SELECT $1 AT TIME ZONE 'UTC'
SELECT to_timestamp($1), to_timestamp($2, $3)
SELECT CAST($1 AS text) = $1
SELECT trim($1), trim($2 FROM $3), overlay($4 PLACING $5 FROM $6)
SELECT $1::regclass, $2::regtype, $3::oid[], $4::"char", $5::name
SELECT $1::unknown
SELECT $1::text::int, $2::int::text
SELECT $1::record
SELECT $1 < $2 + 1
SELECT 1 WHERE $1 = $2 AND $2 = 1
SELECT 1 WHERE $2 = 1 AND $1 = $2
SELECT 1 FROM (SELECT 1 a) s, LATERAL (SELECT a + $1) t
SELECT 1 FROM (SELECT 1 a) s GROUP BY ROLLUP (a + $1)
SELECT date($1), text($2)

-- Expressions, each tried with a column of every type in place of {c}.
{c} = $1
$1 = {c}
{c} < $1
{c} <> $1
{c} + $1
$1 + {c}
{c} - $1
$1 - {c}
{c} * $1
$1 * {c}
{c} / $1
$1 / {c}
{c} % $1
{c} ^ $1
{c} || $1
$1 || {c}
{c} & $1
{c} << $1
{c} && $1
{c} @> $1
$1 <@ {c}
{c} -> $1
{c} ->> $1
{c} #> $1
{c} ? $1
{c} ?| $1
{c} LIKE $1
{c} ILIKE $1
$1 LIKE {c}
{c} ~ $1
{c} SIMILAR TO $1
{c} LIKE $1 ESCAPE $2
{c} IN ($1)
{c} IN ($1, $2)
{c} NOT IN ($1, NULL)
{c} IN ($1, {c})
$1 IN ({c}, {c})
$1 IN ({c})
{c} = ANY ($1)
{c} <> ALL ($1)
{c} LIKE ANY ($1)
$1 = ANY ({c})
{c} = ANY (ARRAY[$1])
{c} = ANY (ARRAY[$1, {c}])
{c} BETWEEN $1 AND $2
$1 BETWEEN {c} AND {c}
$1 BETWEEN $2 AND {c}
{c} IS DISTINCT FROM $1
coalesce({c}, $1)
coalesce($1, {c})
nullif({c}, $1)
nullif($1, {c})
CASE {c} WHEN $1 THEN 1 END
CASE $1 WHEN {c} THEN 1 END
CASE WHEN $1 THEN {c} ELSE $2 END
ARRAY[{c}, $1]
({c}, 1) = ($1, $2)
({c}, 1) < ($1, $2)
({c}, 1) IN (($1, $2), ($3, $4))
$1 IN (SELECT {c})
{c} IN (SELECT $1)
$1 = (SELECT {c})
(SELECT {c} UNION ALL SELECT $1)
(SELECT $1 UNION ALL SELECT {c})
(SELECT a FROM (VALUES ({c}), ($1)) v (a))
$1 IS NULL OR {c} = $1
{c} = $1 OR $1 IS NULL
{c} = $1 AND i = $1
{c}[$1]
{c} AT TIME ZONE $1
lag({c}, $1, $2) OVER ()
array_append($1, {c})
array_append({c}, $1)
array_position({c}, $1)
array_remove({c}, $1)
array_cat({c}, $1)
date_trunc($1, {c})
date_part($1, {c})
to_char({c}, $1)
round({c}, $1)
power({c}, $1)
mod({c}, $1)
substring({c} FROM $1)
substring({c}, $1, $2)
substr({c}, $1)
position($1 IN {c})
generate_series({c}, $1)
generate_series({c}, $1, $2)
age({c}, $1)
string_agg({c}, $1)
sum(i) OVER (ORDER BY {c} RANGE $1 PRECEDING)
({c}, {c}) OVERLAPS ($1, $2)
