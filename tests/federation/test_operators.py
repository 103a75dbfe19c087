"""Every operator that a source computes gives PostgreSQL's answer, and is in fact sent."""

import re

import psycopg
import pytest

from harness.endpoint import text_rows
from harness.sqlite import SqliteDatabase

# Each source gets a collation under which its own comparisons differ from ours.
TABLES = """
CREATE TABLE item (id bigint PRIMARY KEY, shelf bigint, name varchar(20) {collation}, price decimal(8, 2),
                   note text);
INSERT INTO item VALUES
    (1, 10, 'apple', 1.50, 'b'), (2, 10, 'Apple', 2.25, 'B'), (3, 20, 'apple ', NULL, NULL),
    (4, 20, 'äpple', 0.10, 'a'), (5, NULL, NULL, 7.00, 'b'), (6, 30, 'Zebra', 2.25, ''),
    (7, 10, 'apple', 3.00, 'a'), (8, NULL, '', NULL, NULL);
CREATE TABLE shelf (id bigint PRIMARY KEY, room bigint, label varchar(20) {collation});
INSERT INTO shelf VALUES (10, 1, 'apple'), (20, 1, 'APPLE'), (40, 2, NULL), (50, NULL, 'Zebra');
CREATE TABLE room (id bigint PRIMARY KEY, storey bigint);
INSERT INTO room VALUES (1, 0), (3, NULL);
"""
SCHEMAS = {"pg": "pg.public", "my": "my.operators", "lite": "lite.main"}
ALL = "pg my lite"

# A query, and the sources that can compute the whole of it.
QUERIES = {
    "project": ("SELECT id, CASE WHEN name = 'apple' THEN name ELSE 'other' END FROM @item", ALL),
    "inner": ("SELECT i.id, s.label FROM @item i JOIN @shelf s ON s.id = i.shelf", ALL),
    "inner_on_text": ("SELECT i.id, s.id FROM @item i JOIN @shelf s ON s.label = i.name", ALL),
    "cross": ("SELECT s.id, r.id FROM @shelf s, @room r", ALL),
    "bushy": (
        "SELECT i.id, s.id, r.storey FROM @item i"
        " LEFT JOIN (@shelf s JOIN @room r ON r.id = s.room) ON s.id = i.shelf",
        ALL,
    ),
    "left_with_filters": (
        "SELECT i.id, s.id FROM @item i LEFT JOIN @shelf s"
        " ON s.id = i.shelf AND s.label = 'apple' AND i.name <> 'Apple'",
        ALL,
    ),
    "left_pads_expressions": (
        "SELECT i.id, s.one, s.label FROM @item i LEFT JOIN"
        " (SELECT id, 1::bigint AS one, coalesce(label, 'none') AS label FROM @shelf) s ON s.id = i.shelf",
        ALL,
    ),
    "right": ("SELECT i.id, s.id FROM @item i RIGHT JOIN @shelf s ON s.id = i.shelf", ALL),
    "full": (
        "SELECT i.id, s.id, s.one FROM (SELECT * FROM @item WHERE id > 2) i"
        " FULL JOIN (SELECT id, 1 AS one FROM @shelf) s ON s.id = i.shelf",
        "pg",
    ),
    "full_without_equality": ("SELECT s.id, r.id FROM @shelf s FULL JOIN @room r ON false", ""),
    "nulls_match": (
        "SELECT i.id, s.id FROM @item i JOIN @shelf s ON s.label IS NOT DISTINCT FROM i.name",
        ALL,
    ),
    "semi": ("SELECT id FROM @item WHERE name IN (SELECT label FROM @shelf)", ALL),
    "right_semi": ("SELECT id FROM @room r WHERE EXISTS (SELECT FROM @item WHERE item.id = r.id)", ALL),
    "anti": ("SELECT id FROM @item i WHERE NOT EXISTS (SELECT FROM @shelf WHERE label = i.name)", ALL),
    "semi_to_groups": (
        "SELECT id FROM @shelf WHERE id IN (SELECT shelf FROM @item GROUP BY shelf HAVING count(*) > 2)",
        ALL,
    ),
    "not_in_nulls": ("SELECT id FROM @item WHERE name NOT IN (SELECT label FROM @shelf)", "pg my"),
    "not_in": ("SELECT id FROM @item WHERE shelf NOT IN (SELECT id FROM @shelf)", "pg my"),
    "mark": ("SELECT id, name IN (SELECT label FROM @shelf) FROM @item", "pg my"),
    "mark_of_none": ("SELECT id, shelf IN (SELECT id FROM @shelf WHERE id < 0) FROM @item", "pg my"),
    "mark_all": (
        "SELECT id, id > ALL (SELECT room FROM @shelf s WHERE s.id > i.shelf) FROM @item i",
        "pg my",
    ),
    "mark_as_key": (
        "SELECT EXISTS (SELECT FROM @shelf s WHERE s.id = i.shelf), count(*) FROM @item i GROUP BY 1",
        "pg my",
    ),
    "scalar": ("SELECT id, (SELECT label FROM @shelf s WHERE s.id = i.shelf) FROM @item i", "pg"),
    "scalar_in_condition": (
        "SELECT id FROM @item WHERE shelf = (SELECT id FROM @shelf WHERE label = 'apple')",
        "pg",
    ),
    "values": (
        "SELECT id, tag FROM @item JOIN (VALUES ('apple', 1), ('', 2)) v (word, tag) ON word = name",
        ALL,
    ),
    "values_kept": ("SELECT n, id FROM (VALUES (1), (9)) v (n) LEFT JOIN @room ON id = n", ALL),
    "shared": (
        "WITH c AS (SELECT name, count(*) AS n FROM @item GROUP BY 1)"
        " SELECT name FROM c WHERE n = (SELECT max(n) FROM c)",
        ALL,
    ),
    "shared_top": (
        "WITH c AS (SELECT id FROM @item LIMIT 3) SELECT count(*) FROM c a JOIN c b ON a.id = b.id",
        "",
    ),
    "count": ("SELECT count(*), count(name), min(name), max(name) FROM @item", ALL),
    "count_of_none": ("SELECT count(*), max(name) FROM @item WHERE id = 0", ALL),
    "sum": ("SELECT shelf, sum(price), sum(id) FROM @item GROUP BY shelf", "pg my"),
    "group_by_text": ("SELECT name, count(*) FROM @item GROUP BY name", ALL),
    "group_by_long_text": ("SELECT note, count(*) FROM @item GROUP BY note", "pg lite"),
    "group_by_constant": ("SELECT k, count(*) FROM (SELECT 7::bigint AS k FROM @item) t GROUP BY k", ALL),
    "group_none_by_constant": (
        "SELECT k, count(*) FROM (SELECT 7::bigint AS k FROM @item WHERE id = 0) t GROUP BY k",
        ALL,
    ),
    "groups_without_outputs": ("SELECT count(*) FROM (SELECT DISTINCT name FROM @item) t", ALL),
    "one_group_without_outputs": ("SELECT 'x' FROM @item HAVING count(*) > 2", ALL),
    "one_group_and_a_constant": ("SELECT 'x', count(*) FROM @item", ALL),
    "having": ("SELECT name FROM @item GROUP BY name HAVING count(*) > 1 OR name = 'Zebra'", ALL),
    "distinct": ("SELECT DISTINCT shelf, name FROM @item", ALL),
    "count_distinct": ("SELECT shelf, count(DISTINCT name) FROM @item GROUP BY shelf", ALL),
    "aggregate_of_sorted_rows": ("SELECT array_agg(id) FROM (SELECT id FROM @item ORDER BY -id) t", ""),
    "sort_text": ("SELECT id, name FROM @item ORDER BY name, id", ALL),
    "sort_down": ("SELECT id FROM @item ORDER BY shelf DESC, id DESC", "pg my"),
    "sort_nulls": ("SELECT id FROM @item ORDER BY shelf NULLS FIRST, name DESC NULLS LAST, id", "pg my"),
    "sort_long_text": ("SELECT id FROM @item ORDER BY note, name", "pg lite"),
    "sort_constant": ("SELECT 2::bigint AS k, id FROM @item ORDER BY k, id DESC", ALL),
    "sort_padded_key": (
        "SELECT i.id FROM @item i LEFT JOIN @shelf s ON s.id = i.shelf ORDER BY s.id, i.id",
        ALL,
    ),
    "sort_groups": ("SELECT name, count(*) FROM @item GROUP BY name ORDER BY 2 DESC, 1", ALL),
    "top": ("SELECT id FROM @item ORDER BY name DESC, id LIMIT 3 OFFSET 1", ALL),
    "top_of_text": ("SELECT name FROM @item ORDER BY name DESC LIMIT 3 OFFSET 1", ALL),
    "offset_of_text": ("SELECT name FROM @item ORDER BY name OFFSET 5", ALL),
    "distinct_on_text": (
        "SELECT DISTINCT ON (note) note, name FROM @item ORDER BY note, name DESC",
        "pg lite",
    ),
    "expression_of_key": ("SELECT name || '!', count(*) FROM @item GROUP BY name", "pg"),
    "offset": ("SELECT id FROM @item ORDER BY id OFFSET 6", ALL),
    "top_of_top": (
        "SELECT id FROM (SELECT * FROM @item ORDER BY id LIMIT 5) t ORDER BY name, id LIMIT 2",
        ALL,
    ),
    "filter_after_top": (
        "SELECT id FROM (SELECT * FROM @item ORDER BY id LIMIT 5) t WHERE name = 'apple'",
        ALL,
    ),
    "distinct_on": ("SELECT DISTINCT ON (name) name, id FROM @item ORDER BY name, id DESC", ALL),
    "top_for_each": (
        "SELECT s.id, t.id FROM @shelf s,"
        " LATERAL (SELECT id FROM @item WHERE shelf = s.id ORDER BY id DESC LIMIT 1 OFFSET 1) t",
        ALL,
    ),
    "union_all": ("SELECT id, name FROM @item UNION ALL SELECT id, label FROM @shelf", ALL),
    "union": ("SELECT name FROM @item UNION SELECT label FROM @shelf", ALL),
    "union_of_tops": (
        "(SELECT id FROM @item ORDER BY id DESC LIMIT 2)"
        " UNION ALL (SELECT id FROM @shelf ORDER BY id LIMIT 1)",
        ALL,
    ),
    "union_of_scales": ("SELECT price FROM @item UNION ALL SELECT id FROM @shelf", "pg"),
    "intersect": ("SELECT name FROM @item INTERSECT SELECT label FROM @shelf", ALL),
    "except": ("SELECT name FROM @item EXCEPT SELECT label FROM @shelf", ALL),
    "ranks": (
        "SELECT id, rank() OVER (ORDER BY name),"
        " row_number() OVER (PARTITION BY name ORDER BY id) FROM @item",
        ALL,
    ),
    "window_frame": (
        "SELECT id, count(name) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING) FROM @item",
        ALL,
    ),
    "window_groups": (
        "SELECT id, count(*) OVER (ORDER BY shelf GROUPS 1 PRECEDING EXCLUDE TIES) FROM @item",
        "pg",
    ),
    "window_over_groups": ("SELECT name, rank() OVER (ORDER BY count(*)) FROM @item GROUP BY name", ALL),
    "filter_after_window": (
        "SELECT id FROM (SELECT id, count(*) OVER (PARTITION BY name) AS n FROM @item) t WHERE n > 1",
        ALL,
    ),
    "window_over_sorted_rows": (
        "SELECT id, row_number() OVER () FROM (SELECT id FROM @item ORDER BY -id) t",
        "",
    ),
}


@pytest.fixture(scope="module")
def oracle(postgres):
    database = postgres.create_database()
    database.execute(TABLES.format(collation='COLLATE "C"'))
    return database


@pytest.fixture(scope="module")
def server(module_headgate, postgres, mariadb, tmp_path_factory):
    pg = postgres.create_database()
    pg.execute(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
        TABLES.format(collation="COLLATE blind"),
    )
    my = mariadb.create_database("operators")
    my.execute(TABLES.format(collation="COLLATE utf8mb4_general_ci"))
    lite = SqliteDatabase(tmp_path_factory.mktemp("lite") / "operators.db")
    lite.execute(TABLES.format(collation="COLLATE NOCASE").replace("id bigint", "id INTEGER"))
    for catalog, source in {"pg": pg, "my": my, "lite": lite}.items():
        module_headgate.attach(catalog, source)
    return module_headgate


@pytest.fixture(scope="module")
def session(server):
    with server.connect() as connection:
        connection.execute("SET pushdown_costing = off")
        yield connection


def run(session, sql, source, pushdown="on"):
    session.execute(f"SET pushdown = {pushdown}")
    return text_rows(session.execute(sql.replace("@", f"{SCHEMAS[source]}.")).pgresult)


def plan(session, sql, source):
    return "\n".join(row[0] for row in run(session, f"EXPLAIN {sql}", source))


def is_whole(explained):
    return explained.startswith("Foreign Scan") and "Filter:" not in explained


@pytest.mark.parametrize("source", SCHEMAS)
@pytest.mark.parametrize("name", QUERIES)
def test_operator(session, oracle, name, source):
    sql, whole_at = QUERIES[name]
    is_ordered = re.search(r"ORDER BY [^()]*$", sql)
    arrange = list if is_ordered else lambda rows: sorted(rows, key=repr)
    expected = arrange(oracle.query_text(sql.replace("@", "")))
    explained = plan(session, sql, source)
    assert arrange(run(session, sql, source)) == expected, explained
    assert arrange(run(session, sql, source, "off")) == expected
    assert source not in whole_at.split() or is_whole(explained), explained


@pytest.mark.parametrize("source", SCHEMAS)
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT (SELECT id FROM @item i WHERE i.shelf = s.id) FROM @shelf s",
        "SELECT id FROM @shelf WHERE id = (SELECT shelf FROM @item)",
    ],
)
def test_subquery_with_several_rows_fails(session, sql, source):
    with pytest.raises(psycopg.errors.CardinalityViolation):
        run(session, sql, source)


def test_rows_that_a_limit_drops_cannot_fail(session):
    sql = "SELECT 10 / (id - 8) FROM @item ORDER BY name DESC, id LIMIT 2"
    assert is_whole(plan(session, sql, "pg"))
    assert run(session, sql, "pg") == run(session, sql, "pg", "off") == [("-3",), ("-2",)]


def test_sort_by_a_key_can_use_its_index(session):
    assert "ORDER BY t1.`id` LIMIT 2" in plan(session, "SELECT name FROM @item ORDER BY id LIMIT 2", "my")


def test_sort_of_large_documents(server, mariadb):
    source = mariadb.create_database("documents")
    source.execute(
        "CREATE TABLE page (place int, body json)",
        "INSERT INTO page VALUES (2, json_quote(repeat('b', 9000000))), (1, json_quote('a'))",
    )
    server.attach("documents", source)
    sql = "SELECT body FROM documents.documents.page ORDER BY place LIMIT 2"
    with server.connect() as connection:
        connection.execute("SET pushdown_costing = off")
        assert [len(body) for (body,) in connection.execute(sql)] == [3, 9000002]


def test_clauses_share_one_select(session):
    sql = (
        "SELECT s.room, count(*) FROM @item i JOIN @shelf s ON s.id = i.shelf WHERE i.id > 1"
        " GROUP BY 1 HAVING count(*) > 1 ORDER BY 2 LIMIT 1"
    )
    explained = plan(session, sql, "pg")
    assert is_whole(explained)
    assert explained.count("SELECT") == 1


@pytest.mark.parametrize("source", SCHEMAS)
def test_more_tables_than_a_source_can_join(session, source):
    joins = " ".join(f"JOIN @room r{at} ON r{at}.id = r{at - 1}.id" for at in range(1, 66))
    assert run(session, f"SELECT count(*) FROM @room r0 {joins}", source) == [("2",)]


@pytest.mark.parametrize("source", SCHEMAS)
def test_deeper_than_a_source_can_nest(session, source):
    sql = "SELECT id FROM @item"
    for count in range(70, 0, -1):
        sql = f"SELECT id FROM ({sql}) t ORDER BY id LIMIT {count}"
    assert run(session, sql, source) == [("1",)]


def many(pattern, separator, count=1100):
    return separator.join(pattern.replace("#", str(number)) for number in range(9, 9 + count))


TERMS = many("(id <> # OR shelf > #)", " AND ")
JOIN_TERMS = many("(i.id <> # OR s.room > #)", " AND ")
FLAG = "CASE WHEN shelf > # THEN 1 ELSE 0 END"
LONG_QUERIES = {
    "where": f"SELECT id FROM @item WHERE {TERMS}",
    "where_above_limit": f"SELECT id FROM (SELECT * FROM @item ORDER BY id LIMIT 5) i WHERE {TERMS}",
    "on": f"SELECT i.id, s.id FROM @item i LEFT JOIN @shelf s ON s.id = i.shelf AND {JOIN_TERMS}",
    "exists": f"SELECT id FROM @item i WHERE EXISTS (SELECT FROM @shelf s WHERE {JOIN_TERMS})",
    "having": f"SELECT shelf FROM @item GROUP BY 1 HAVING {many('(count(*) <> # OR shelf > #)', ' AND ')}",
    "or": f"SELECT id FROM @item WHERE {many('(id < # AND shelf = #)', ' OR ')}",
    "case": f"SELECT CASE shelf {many('WHEN # THEN -#', ' ')} END FROM @item ORDER BY 1 LIMIT 3",
    "aggregates": f"SELECT {many(f'max({FLAG})', ', ')} FROM @item",
    "group_keys": f"SELECT count(*) FROM @item GROUP BY {many(FLAG, ', ', 900)}",
    "sort_keys": f"SELECT id FROM @item ORDER BY {many(FLAG, ', ', 900)}, id LIMIT 3",
    "union": many("SELECT id FROM @item WHERE shelf = #", " UNION ALL ", 520),
    "windows": f"SELECT {many('count(*) OVER (ORDER BY id ROWS # PRECEDING)', ', ', 130)} FROM @item",
}


@pytest.mark.parametrize("source", SCHEMAS)
@pytest.mark.parametrize("name", LONG_QUERIES)
def test_longer_than_a_source_may_take(session, oracle, name, source):
    sql = LONG_QUERIES[name]
    expected = oracle.query_text(sql.replace("@", ""))
    assert sorted(run(session, sql, source), key=repr) == sorted(expected, key=repr)
