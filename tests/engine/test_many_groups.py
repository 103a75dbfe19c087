"""Groupings that outgrow the cache, and then memory, compared with DuckDB on the same file."""

import duckdb
import pytest

from harness.headgate import HeadgateServer

ROWS = 1_500_000

TABLE = f"""
    SELECT i::integer AS id,
           (hash(i % 1100000) >> 1)::bigint AS sparse,
           (hash(i) % 700000)::integer AS dense,
           CASE WHEN i % 9001 > 0 THEN i // 3 * 4 END AS rising,
           i // 2 % 250000 AS repeating,
           CASE WHEN i % 2 = 0 THEN -1 ELSE i * 7919 % 1000003 END AS lopsided,
           'a text long enough not to be inlined ' || (hash(i) % 900000) AS word,
           nullif(i % 7, 3)::smallint AS small,
           CASE WHEN i < 1200000 THEN i % 100 ELSE i * i END AS widening,
           (i % 5000 / 100)::decimal(12, 2) AS price
    FROM range({ROWS}) AS numbers (i)
"""

PLAIN = """count(*) AS n, sum(widening) + count(small) AS a, (sum(price) * 100)::bigint AS b,
           sum(60 % small) FILTER (WHERE small > 0) AS c"""
COLLECTING = """count(*) AS n, length(string_agg(word, ',')) AS a, length(max(word)) AS b,
                (array_agg(id ORDER BY small DESC NULLS LAST, id))[1] AS c"""


def summary(keys, aggregates):
    """Any row in a wrong group, or key in two groups, changes these sums."""
    return f"""
        SELECT count(*), max(n), sum(n * least_id), sum(a * (least_id % 97)), sum(b * n), count(c), sum(c * n)
        FROM (SELECT min(id) AS least_id, {aggregates} FROM t GROUP BY {keys}) AS groups"""


PLAIN_KEYS = ["sparse", "dense", "rising", "rising, small", "repeating", "lopsided", "word", "sparse, dense"]
QUERIES = {
    **{keys: summary(keys, PLAIN) for keys in PLAIN_KEYS},
    "thousands": """SELECT id / 300 % 2000, count(*), count(small), sum(small), min(small), max(price),
                           sum(price), sum(widening), sum(sparse / 100000), min(-sparse), max(word),
                           sum(id) FILTER (WHERE small = 1), max(id) FILTER (WHERE id % 700 = 0)
                    FROM t GROUP BY 1 ORDER BY 1""",
    "collecting": summary("dense % 100000", COLLECTING),
    "few large states": summary("id % 300", COLLECTING),
    "runs": """SELECT count(*), max(n), sum(n * n), sum(n * (k % 97))
               FROM (SELECT id / 4 * 7919::bigint % 300007 AS k, id / 9 % 2, count(*) AS n FROM t
                     WHERE id % 100 > 0 GROUP BY 1, 2) AS groups""",
    "distinct": "SELECT count(*), sum(length(word)), sum(small) FROM (SELECT DISTINCT word, small FROM t) d",
    "distinct counts": """SELECT small, count(DISTINCT sparse), count(DISTINCT word), count(*)
                          FROM t GROUP BY small ORDER BY small NULLS LAST""",
    "first of each": """SELECT count(*), sum(id)
                        FROM (SELECT DISTINCT ON (word) id FROM t ORDER BY word, id DESC) AS firsts""",
    "top": """SELECT dense, small, count(*), sum(price), min(word) FROM t
              GROUP BY dense, small ORDER BY 3 DESC, 1, 2 NULLS LAST LIMIT 20""",
}


@pytest.fixture(scope="module")
def table_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("groups") / "t.parquet"
    duckdb.execute(f"COPY ({TABLE}) TO '{path}' (ROW_GROUP_SIZE 50000)")
    return path


@pytest.fixture(scope="module")
def oracle(table_file):
    with duckdb.connect() as connection:
        # DuckDB computes an argument also for the rows that its FILTER leaves out.
        connection.execute("SET error_on_division_by_zero = false")
        connection.execute("SET integer_division = true")
        connection.execute(f"CREATE TABLE t AS FROM '{table_file}'")
        yield connection


@pytest.fixture(scope="module")
def servers(table_file):
    with (
        HeadgateServer(table_file.parent / "roomy", "--threads=3", "--memory=2GB") as roomy,
        HeadgateServer(table_file.parent / "cramped", "--threads=2", "--memory=64MB") as cramped,
    ):
        for server in (roomy, cramped):
            server.add_parquet_table("t", table_file)
        yield roomy, cramped


@pytest.mark.parametrize("name", QUERIES)
def test_the_answer_does_not_depend_on_memory(servers, oracle, name):
    expected = oracle.execute(QUERIES[name]).fetchall()
    for server in servers:
        assert server.query(QUERIES[name]) == expected


def test_only_a_lack_of_memory_makes_it_spill(servers):
    plans = [str(server.query(f"EXPLAIN ANALYZE {QUERIES['sparse']}")) for server in servers]
    assert ["Spilled" in plan for plan in plans] == [False, True]


def test_a_partition_that_is_too_large_is_split_again(servers, oracle):
    with servers[0].connect() as connection:
        connection.execute("SET spill_threshold = 1")
        for sql in (QUERIES["sparse, dense"], QUERIES["few large states"]):
            assert connection.execute(sql).fetchall() == oracle.execute(sql).fetchall()


@pytest.mark.parametrize("keys", ["sparse", "rising", "word"])
def test_groups_meet_their_rows_from_memory_and_from_disk(servers, oracle, keys):
    with servers[0].connect() as connection:
        connection.execute("SET spill_threshold = 110000000")
        assert "Spilled" in str(connection.execute(f"EXPLAIN ANALYZE {QUERIES[keys]}").fetchall())
        assert connection.execute(QUERIES[keys]).fetchall() == oracle.execute(QUERIES[keys]).fetchall()


def test_rows_keep_their_order_within_a_group(servers):
    sql = """
        SELECT count(*), count(*) FILTER (WHERE ids = ARRAY[k, k + 400000, k + 800000])
        FROM (SELECT min(i) AS k, array_agg(i) AS ids FROM generate_series(0, 1199999) AS i
              GROUP BY i % 400000 * 7919::bigint % 1000003) AS groups"""
    for server in servers:
        assert server.query(sql) == [(400_000, 400_000)]
