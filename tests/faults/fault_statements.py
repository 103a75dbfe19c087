"""The statements that faults are thrown at. `faults` names groups of fault_sweep.py."""

from fault_cases import (
    DIGEST,
    CopyOut,
    FromDiskCache,
    FromHistory,
    FromResultCache,
    IntoResultCache,
    Listing,
    OnNewLinks,
    OnNewServer,
    OverRest,
    PassedThrough,
    Query,
    Spilling,
    Warm,
)
from fault_changes import Backup, Change, CopyIn, Export, FirstStart, LaterStart, Recorded
from fault_scene import READER

PAIRS = "count(*), sum(i.id), sum(p.id), sum(length(i.name) * p.id), sum(length(p.name))"
BY_KIND = "PARTITION BY kind ORDER BY name, id"


def joined(how):
    return f"SELECT {PAIRS} FROM items i {how}"


def summed(query):
    """Of a query with the columns id and n."""
    return f"SELECT count(*), sum(n), sum(id * n::numeric) FROM ({query}) AS q"


def compared(operator):
    names = f"SELECT name FROM items {operator} SELECT name FROM parts"
    return f"SELECT count(*), sum(substr(name, 25)::integer) FROM ({names}) AS q"


# Each is also run with all that can spill spilling.
OPERATORS = {
    "inner_join": joined("JOIN parts p ON p.item = i.id"),
    "left_join": joined("LEFT JOIN parts p ON p.name = i.name AND p.id > i.id"),
    "full_join": joined("FULL JOIN parts p ON p.item = i.id AND p.id % 7 = i.kind % 7"),
    "range_join": joined("JOIN parts p ON p.id BETWEEN i.id * 3 AND i.id * 3 + 1"),
    "loop_join": "SELECT count(*), sum(id) FROM items i JOIN kinds k ON (i.id + k.kind) % 11 = 0",
    "semi_join": f"SELECT {DIGEST} FROM items WHERE name IN (SELECT name FROM parts)",
    "anti_join": f"SELECT {DIGEST} FROM items i WHERE NOT EXISTS (SELECT FROM parts WHERE item = i.id)",
    "mark_join": "SELECT id IN (SELECT item FROM parts), count(*) FROM items GROUP BY 1",
    "scalar_subquery": summed(
        "SELECT id, (SELECT item FROM parts p WHERE p.id = i.id + 9) AS n FROM items i"
    ),
    "lateral_limit": summed(
        "SELECT id, k.kind AS n FROM kinds k, "
        "LATERAL (SELECT id FROM items i WHERE i.kind = k.kind ORDER BY name, id LIMIT 3) AS l"
    ),
    "grouping": summed("SELECT min(id) AS id, avg(price) + length(max(name)) AS n FROM items GROUP BY name"),
    "grouping_sets": "SELECT kind, day > '2020-06-01', count(*), sum(price) FROM items GROUP BY CUBE (1, 2)",
    "distinct": summed("SELECT DISTINCT kind AS id, id % 50 AS n, name FROM items"),
    "distinct_on": summed("SELECT DISTINCT ON (name) id, kind AS n FROM items ORDER BY name, price, id"),
    "distinct_aggregates": "SELECT kind, count(DISTINCT name), sum(DISTINCT price) FROM items GROUP BY 1",
    "ordered_aggregates": "SELECT kind, md5(string_agg(name, ',' ORDER BY id)), mode() WITHIN GROUP "
    "(ORDER BY day), percentile_disc(0.5) WITHIN GROUP (ORDER BY price) FROM items GROUP BY 1",
    "ranks": summed(f"SELECT id, rank() OVER w + lag(id) OVER w AS n FROM items WINDOW w AS ({BY_KIND})"),
    "frames": summed(
        f"SELECT id, sum(price) OVER ({BY_KIND} ROWS 5 PRECEDING) + length(max(name) OVER "
        "(ORDER BY day RANGE BETWEEN '2 days' PRECEDING AND CURRENT ROW EXCLUDE TIES)) AS n FROM items"
    ),
    "top_of_groups": summed(f"SELECT id, row_number() OVER ({BY_KIND}) AS n FROM items") + " WHERE n < 4",
    "recursion": "WITH RECURSIVE r (id, n) AS (SELECT id, 0 FROM items UNION ALL "
    f"SELECT id, n + 1 FROM r WHERE n < 2) {summed('TABLE r')}",
    "distinct_recursion": "WITH RECURSIVE r (id, n) AS (SELECT id, 0 FROM items WHERE id < 2500 UNION "
    f"SELECT item / 900, 1 FROM r JOIN parts USING (id)) {summed('TABLE r')}",
    "shared_plan": f"WITH s AS MATERIALIZED (TABLE items) SELECT {PAIRS} FROM s i JOIN s p ON p.kind = i.id",
    "union": compared("UNION"),
    "intersect": compared("INTERSECT ALL"),
    "except": compared("EXCEPT"),
}
SORTS = {
    "sort": "SELECT id FROM items ORDER BY name DESC, price, id",
    "top": "SELECT id, name FROM items ORDER BY name, id LIMIT 40 OFFSET 2100",
    "ties": "SELECT kind FROM items ORDER BY kind FETCH FIRST 100 ROWS WITH TIES",
}
CURSORS = {
    "scrolling": (
        *("BEGIN", "DECLARE c SCROLL CURSOR FOR SELECT id, name FROM items ORDER BY id", "MOVE 2900 c"),
        *("FETCH BACKWARD 3 c", "FETCH ABSOLUTE 7 c", "FETCH LAST c", "COMMIT"),
    ),
    "held_cursor": (
        *("CLOSE ALL", "BEGIN", "DECLARE c CURSOR WITH HOLD FOR SELECT id, name FROM items ORDER BY id"),
        *("FETCH 2 c", "COMMIT", "MOVE 2990 c", "FETCH ALL c", "CLOSE c"),
    ),
}
VALUES = {
    "long_text": "SELECT md5(replace(upper(repeat(name, 9000)), 'I', 'ii') || lpad(name, 300000)), "
    "md5(encode(convert_to(repeat(name, 9000), 'UTF8'), 'base64')) FROM items WHERE id < 3",
    "patterns": "SELECT md5(regexp_replace(repeat(name, 2000), '[aeiou]+', '<\\&>', 'g')), "
    "cardinality(regexp_split_to_array(repeat(name, 2000), ' ')) FROM items WHERE id < 3",
    "long_aggregates": "SELECT md5(string_agg(name, ',')), md5(array_agg(name)::text), "
    "md5(jsonb_agg(i)::text), md5(json_object_agg(id, name)::text) "
    "FROM (SELECT id, name FROM items ORDER BY id) AS i",
    "long_numbers": "SELECT md5(sum(price ^ 40)::text), md5(max(factorial(id % 60))::text) FROM items",
    "long_json": "SELECT count(*), sum((e ->> 'id')::integer) FROM jsonb_array_elements("
    "(SELECT json_agg(i)::text::jsonb FROM items i)) AS e",
    "sets": "SELECT count(*), sum(length(word) * n) FROM items, unnest(string_to_array(name, ' ')) AS word, "
    "generate_series(1, id % 3) AS n",
    "wide_result": "SELECT id, repeat(name, 5000) FROM items WHERE id % 500 = 0",
}
OF_ITEMS = f"SELECT {DIGEST} FROM items"
OF_NESTED = (
    "count(*), sum(cardinality(tags)), sum((inside ->> 'kind')::integer), "
    "sum(length(lines -> 0 ->> 'name') * (lines -> 0 -> 'sizes' ->> 0)::integer)"
)
NESTED_LIKE = "SELECT count(*), sum(id % 3), sum(kind), sum(length(name) * id) FROM items"
ON_DISK = "memory files descriptors"
REMOTE = "memory network descriptors"


def over(table, kind=Query, faults=ON_DISK, like=OF_ITEMS, **options):
    return kind(f"SELECT {DIGEST} FROM {table}", like=like, faults=faults, **options)


def over_files(path, root="{files}", **options):
    return over(f"read_files('{root}/{path}')", **options)


def with_deletions(root, faults):
    sql = "SELECT count(*), sum(id * length(name)) FROM "
    return Query(f"{sql} read_files('{root}/deletions')", like=f"{sql} items WHERE id % 3 > 0", faults=faults)


def federated(left, right, kind=Query, **options):
    sql = f"SELECT {PAIRS} FROM {left} i JOIN {right} p ON p.id = i.id + 5 WHERE p.id % 2 = 0"
    return kind(sql, like=sql.replace(left, "items", 1).replace(right, right.rpartition(".")[2]), **options)


FILES = {
    **{f"parquet_{it}": over_files(f"{it}.parquet") for it in ("zstd", "gzip", "brotli", "lz4", "none")},
    **{f"csv{it}": over_files(f"items.csv{it}") for it in ("", ".gz", ".zst", ".bz2", ".xz", ".lz4")},
    **{it: over_files(f"items.{it}") for it in ("json", "jsonl", "jsonl.gz")},
    **{
        f"nested_{it}": Query(
            f"SELECT {OF_NESTED} FROM read_files('{{files}}/nested.{it}')", like=NESTED_LIKE, faults=ON_DISK
        )
        for it in ("parquet", "jsonl")
    },
    "partitions": over_files("halves"),
    "glob": over_files("halves/*/*.parquet"),
    "page_index": over(
        "read_files('{files}/zstd.parquet') WHERE id = 2345", like=f"{OF_ITEMS} WHERE id = 2345"
    ),
    "delta": over_files("lake/shop/delta"),
    "delta_version": over(
        "delta.`{files}/lake/shop/delta` VERSION AS OF 2", like=f"{OF_ITEMS} WHERE id <= 2000"
    ),
    "deletion_vectors": with_deletions("{files}", ON_DISK),
    "attached_folder": over("{lake}.delta"),
    "external_location": over_files("lake/shop/delta", "{located}", login=READER),
    "row_filter": over("even /* {located} */", like=f"{OF_ITEMS} WHERE id % 2 = 0", login=READER),
    "column_cache": Warm("SELECT name, sum(price) FROM items WHERE kind = 7 GROUP BY 1"),
    "into_result_cache": over("items", IntoResultCache),
    "from_result_cache": over("items", FromResultCache),
    "time_zone": OnNewServer(
        "SELECT timestamp '2020-07-01' AT TIME ZONE 'europe/berlin', "
        "timestamp '2020-07-01' AT TIME ZONE 'EST5EDT'",
        faults="files descriptors",
    ),
    "new_regions": over_files("halves", kind=OnNewServer, faults="regions"),
    "listing": Listing(
        "SELECT column_name, udt_name FROM information_schema.columns WHERE table_name = 'kinds'",
        faults=ON_DISK,
    ),
    "recording": Recorded(faults="journals"),
    "history": FromHistory("SELECT count(*) FROM system.query.history WHERE statement_text", faults=ON_DISK),
}
STORES = {
    "s3_parquet": over_files("halves", "{s3}", faults=f"{REMOTE} files"),
    "s3_delta": over_files("lake/shop/delta", "{s3}", faults=REMOTE),
    "s3_deletion_vectors": with_deletions("{s3}", REMOTE),
    "s3_csv": over_files("items.csv.gz", "{s3}", faults=REMOTE),
    "s3_disk_cache": over_files("halves", "{s3}", kind=FromDiskCache),
    "s3_new_server": over_files("halves", "{s3}", kind=OnNewServer, faults="threads descriptors network"),
    "s3_insert": Change(
        "INSERT INTO target SELECT * FROM items",
        setup=["CREATE OR REPLACE TABLE target LOCATION '{s3}/target' AS SELECT * FROM items WHERE id < 9"],
        setup_like=["CREATE TABLE target AS SELECT * FROM items WHERE id < 9"],
        faults="memory network",
    ),
}
LINKS = (("pg", "network"), ("my", "network"), ("odbc", "driver"))
SOURCES = {
    **{f"{it}_scan": federated(f"{{{it}}}.items", "parts", faults=f"memory {link}") for it, link in LINKS},
    **{
        f"{it}_connecting": over(f"{{{it}}}.items", OnNewLinks, f"{link} descriptors threads")
        for it, link in LINKS
    },
    "pg_new_server": over("{pg}.items", OnNewServer, faults="network threads"),
    "one_link": federated(
        "{narrow}.items",
        "{narrow}.parts",
        Spilling,
        settings=["SET pushdown = false"],
        faults="memory network spill",
    ),
    "remote_query": over(
        "remote_query('pg_connection', database => '{oracle.dbname}', query => 'TABLE items') /* {pg} */",
        faults="memory network",
    ),
    "passed_through": PassedThrough("BEGIN", "SELECT id, name FROM items", "COMMIT", faults=REMOTE),
    "passed_and_planned": PassedThrough(
        *("BEGIN", "SELECT 1", joined("JOIN main.public.parts p ON p.item = i.id"), "COMMIT"),
        like=["SELECT 1", OPERATORS["inner_join"]],
        faults="memory network",
    ),
}

MERGE = (
    "MERGE INTO target t USING items s ON t.id = s.id WHEN MATCHED AND s.kind < 9 THEN DELETE "
    "WHEN MATCHED THEN UPDATE SET price = t.price + s.id "
    "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.kind, s.price, s.name, s.day)"
)
IN_PIECES = (*Change.FILLED, "INSERT INTO target SELECT * FROM items WHERE id > 2500")
VIEW = (
    "CREATE TABLE source AS SELECT * FROM items WHERE id <= 2500",
    "CREATE MATERIALIZED VIEW target AS SELECT * FROM source WHERE kind > 3",
    "INSERT INTO source SELECT * FROM items WHERE id > 2500",
)
TEMPORARY = ("CREATE TEMPORARY TABLE target AS SELECT * FROM items WHERE id <= 2500",)
OWN_SESSION = {"application_name": "temporary"}  # a session keeps the spill file of its temporary tables
CHANGES = {
    "create_as": Change(
        "CREATE TABLE target PARTITIONED BY (half) AS SELECT *, id % 2 AS half FROM items",
        like="CREATE TABLE target AS TABLE items",
        setup=(),
    ),
    "insert": Change("INSERT INTO target SELECT * FROM items RETURNING id"),
    "update": Change("UPDATE target SET price = price + 1, name = name || '!' WHERE kind < 20"),
    "delete": Change("DELETE FROM target WHERE id IN (SELECT item FROM parts)"),
    "merge": Change(MERGE),
    "merge_spilling": Change(MERGE, settings=["SET spill_threshold = 1"], faults="memory spill"),
    "optimize": Change("OPTIMIZE target ZORDER BY (kind, day)", like="SELECT", setup=IN_PIECES),
    "vacuum": Change("VACUUM target", like="SELECT", setup=IN_PIECES),
    "create_view": Change("CREATE MATERIALIZED VIEW target AS SELECT * FROM items WHERE kind > 3", setup=()),
    "refresh": Change("REFRESH MATERIALIZED VIEW target", setup=VIEW),
    "temporary_merge": Change(MERGE, setup=TEMPORARY, faults="memory", login=OWN_SESSION),
    "temporary_key": Change(
        "INSERT INTO target SELECT * FROM items ON CONFLICT (id) DO UPDATE SET price = 1",
        setup=(
            "CREATE TEMP TABLE target (id int PRIMARY KEY, kind int, price numeric, name text, day date)",
            "INSERT INTO target SELECT * FROM items WHERE id % 2 = 0",
        ),
        faults="memory",
        login=OWN_SESSION,
    ),
    "copy_in": CopyIn("COPY target FROM STDIN (FORMAT csv, HEADER)", like="INSERT INTO target TABLE items"),
    "copy_out": CopyOut("COPY (SELECT * FROM items ORDER BY id) TO STDOUT (FORMAT csv)"),
    "export_csv": Export("COPY items TO '{folder}/exports/items.csv.gz'", faults=ON_DISK),
    "export_partitions": Export(
        "COPY (SELECT *, id % 2 AS half FROM items) TO '{folder}/exports/' (PARTITION_BY (half))",
        faults=ON_DISK,
    ),
    "backup": Backup("BACKUP", like="SELECT"),
}
LONG_RESULT = "SELECT id, repeat(name, 1000) FROM items WHERE id % 200 = 0 ORDER BY id"
RESULTS = {
    f"rest_{form.lower()}": OverRest(LONG_RESULT, form, faults="memory spill")
    for form in ("JSON_ARRAY", "CSV", "ARROW_STREAM")
}


def in_memory_and_spilling(texts, **options):
    for name, text in texts.items():
        statements = [text] if isinstance(text, str) else text
        yield name, Query(*statements, **options)
        yield f"{name}_spilling", Spilling(*statements, faults="charge ask spill", **options)


CASES = {
    **dict(in_memory_and_spilling(OPERATORS)),
    **dict(in_memory_and_spilling(SORTS | CURSORS, ordered=True)),
    **{name: Query(sql) for name, sql in VALUES.items()},
    **FILES,
    **SOURCES,
    **STORES,
    **CHANGES,
    **RESULTS,
    "first_start": FirstStart(faults="files threads"),
    "later_start": LaterStart(faults="files descriptors"),
}
