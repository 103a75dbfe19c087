"""Rewrites that only large tables get, with PostgreSQL's answers."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.paired import assert_same

ROWS = 120_000


@pytest.fixture(scope="module")
def databases(module_headgate, postgres, tmp_path_factory):
    oracle = postgres.create_database()
    oracle.execute(
        "CREATE TABLE sales AS SELECT id, nullif(id % 5, 4) AS shop, id % 9 AS day,"
        f" nullif(id % 13, 3) AS amount FROM generate_series(1, {ROWS}) AS id",
        "CREATE TABLE shops (key integer, name text, is_open integer)",
        "INSERT INTO shops VALUES (1, 'a', 1), (2, 'a', 0), (2, 'b', NULL), (3, NULL, 1), (99, 'c', 1)",
        "ANALYZE",
        f"ALTER DATABASE {oracle.dbname} SET work_mem = '64MB'",
    )
    directory = tmp_path_factory.mktemp("early")
    for table, names in {
        "sales": ["id", "shop", "day", "amount"],
        "shops": ["key", "name", "is_open"],
    }.items():
        columns = zip(*oracle.query(f"SELECT * FROM {table}"), strict=True)
        arrays = [
            pa.array(values, pa.string() if name == "name" else pa.int32())
            for name, values in zip(names, columns, strict=True)
        ]
        pq.write_table(pa.table(arrays, names), directory / table, row_group_size=20_000)
        module_headgate.add_parquet_table(table, directory / table)
    yield module_headgate, oracle
    postgres.drop_database(oracle)


def plan_of(server, sql):
    return "\n".join(line for (line,) in server.query(f"EXPLAIN (COSTS off) {sql}"))


@pytest.mark.parametrize("join", ["sales JOIN shops", "sales LEFT JOIN shops", "shops LEFT JOIN sales"])
@pytest.mark.parametrize(
    "calls",
    [
        "sum(CASE WHEN is_open = 1 THEN amount END),"
        " avg(CASE WHEN is_open = 0 THEN amount WHEN day = 1 THEN id END)",
        "count(CASE WHEN is_open = 1 THEN amount END), min(CASE WHEN is_open = day THEN amount ELSE id END)",
        "count(*) FILTER (WHERE is_open = 1), sum(amount) FILTER (WHERE is_open IS NULL),"
        " max(is_open), count(*)",
        "stddev(amount), var_pop(id), avg(amount), stddev_pop(day)",
        "count(*) FILTER (WHERE day IS NULL), avg(amount) FILTER (WHERE day > 3)",
        "sum(CASE WHEN is_open = 1 THEN amount * 1.5 ELSE amount * 0.25 END)",
    ],
)
def test_a_choice_among_values_is_made_among_partial_results(databases, join, calls):
    sql = f"SELECT name, {calls} FROM {join} ON shop = key GROUP BY name ORDER BY name"
    assert plan_of(databases[0], sql).count("Hash Aggregate") == 2
    assert_same(databases, sql)


@pytest.mark.parametrize("join", ["sales JOIN shops", "shops LEFT JOIN sales"])
@pytest.mark.parametrize("value", ["1", "coalesce(amount, 5)", "is_open", "12 / day"])
def test_values_that_a_made_up_or_a_dropped_row_would_change(databases, join, value):
    calls = f"sum(CASE WHEN is_open = 1 AND day IS DISTINCT FROM 0 THEN {value} ELSE 0 END)"
    assert_same(databases, f"SELECT name, {calls} FROM {join} ON shop = key GROUP BY name ORDER BY name")


def test_a_large_with_query_is_computed_for_each_reader(databases):
    sql = """WITH pairs AS (SELECT a.id, b.day FROM sales AS a JOIN sales AS b ON a.id / 4 = b.id / 4)
             SELECT sum(day) FROM pairs WHERE id IN (SELECT id + 1 FROM pairs WHERE id < 9)"""
    assert "Shared" not in plan_of(databases[0], sql)
    assert_same(databases, sql)


def test_twin_groupings_scan_once_unless_a_runtime_filter_cuts_them_down(databases):
    twins = """SELECT (SELECT min(amount) FROM sales WHERE {0}), (SELECT sum(day) FROM sales WHERE {0})
               FROM shops ORDER BY 1, 2"""
    for condition, scans in {"day > 2": 1, "id = key": 2}.items():
        assert plan_of(databases[0], twins.format(condition)).count("/sales") == scans
        assert_same(databases, twins.format(condition))


def test_extremes_of_whole_columns_come_from_exact_footers(databases):
    sql = "SELECT min(amount), max(amount), max(id), min(DISTINCT shop) FROM sales"
    assert "Scan" not in plan_of(databases[0], sql)
    assert_same(databases, sql)


def test_extremes_are_read_if_one_file_has_no_bounds(module_headgate, tmp_path):
    nulls = pa.array([None] * 9, pa.int64())
    pq.write_table(pa.table({"n": range(ROWS), "m": range(ROWS)}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"n": range(-5, 4), "m": nulls}), tmp_path / "b.parquet", write_statistics=["m"])
    module_headgate.add_parquet_table("mixed", tmp_path)
    sql = "SELECT min(n), max(n), min(m), count(*) FROM mixed"
    assert plan_of(module_headgate, sql).count("Limit") == 2
    assert module_headgate.query(sql) == [(-5, ROWS - 1, 0, ROWS + 9)]


def test_strings_that_a_join_repeats_are_numbered_without_the_cache(databases):
    sql = """SELECT name, id % 3, sum(amount * key) FROM sales LEFT JOIN shops ON shop = key
             GROUP BY 1, 2 ORDER BY 1, 2"""
    server, oracle = databases
    with server.connect() as session:
        session.execute("SET use_column_cache = false")
        assert "code_of(" in str(session.execute(f"EXPLAIN {sql}").fetchall())
        assert session.execute(sql).fetchall() == oracle.query(sql)


@pytest.mark.parametrize(
    "condition",
    [
        "(id, day) NOT IN (SELECT id + 3, day FROM sales)",
        "(id, amount) NOT IN (SELECT id, amount FROM sales WHERE day > 0 AND amount > 0) AND amount > 0",
        "shop = 3 OR id IN (SELECT id * 2 FROM sales)",
        "shop = 3 OR EXISTS (SELECT FROM sales AS b WHERE a.id = b.id * 2 + 1)",
    ],
)
def test_a_mark_join_hashes_its_equalities(databases, condition):
    sql = f"SELECT count(*) FROM sales AS a WHERE {condition}"
    assert re.search(r"Hash Cond: .*\bid\b", plan_of(databases[0], sql))
    assert_same(databases, sql)
