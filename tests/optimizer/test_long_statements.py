"""Rewrites that only long statements get, with PostgreSQL's answers."""

import pytest

from harness.paired import assert_same

ROWS = (
    "SELECT n, nullif(n % 3, 2) AS a, chr(97 + n % 2) AS b, (n % 4)::numeric(4, 1) AS c, n % 5 = 0 AS d"
    " FROM generate_series(1, 12) AS n"
)
KEYS = "a, b, c, d, n / 4, n / 7, a + 1"


@pytest.fixture(scope="module")
def databases(module_headgate, postgres):
    oracle = postgres.create_database()
    for database in (module_headgate, oracle):
        database.execute(f"CREATE VIEW t AS {ROWS}")
    oracle.execute(f"ALTER DATABASE {oracle.dbname} SET jit = off")
    yield module_headgate, oracle
    postgres.drop_database(oracle)


def listed(template, count, separator=", "):
    return separator.join(template.format(number) for number in range(1, count + 1))


def assert_same_in_any_order(databases, sql):
    assert_same(databases, f"SELECT r::text FROM ({sql}) AS r ORDER BY 1")


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT {KEYS}, grouping({KEYS}), count(*), count(a), sum(c), avg(n), max(b)"
        f" FROM t GROUP BY CUBE ({KEYS})",
        f"SELECT {KEYS}, count(DISTINCT c), sum(n::float8), string_agg(n::text, ' ' ORDER BY n)"
        f" FROM (SELECT * FROM t ORDER BY n DESC) AS s GROUP BY CUBE ({KEYS})",
        f"SELECT a, count(*), sum(n) FROM t WHERE n < 0 GROUP BY GROUPING SETS ((), CUBE ({KEYS}))",
        f"SELECT a, b, sum(n) FROM t GROUP BY GROUPING SETS ({listed('(a), (a, b)', 20)}) HAVING a IS NULL",
        f"SELECT n / 9, sum(n) FROM t GROUP BY ROLLUP ({listed('n / {}', 40)})",
        f"SELECT m, (SELECT sum(s) FROM (SELECT sum(n) AS s FROM t WHERE n < m GROUP BY CUBE ({KEYS})) AS g)"
        " FROM generate_series(1, 3) AS m",
    ],
    ids=["merged", "unmerged", "no_rows", "repeated", "rollup", "correlated"],
)
def test_many_grouping_sets(databases, sql):
    assert_same_in_any_order(databases, sql)


def test_the_largest_cube_with_many_aggregates(databases):
    sql = f"SELECT {listed('min(n * {})', 30)} FROM t WHERE n < 3 GROUP BY CUBE ({listed('n / {}', 12)})"
    assert_same(
        databases, f"SELECT count(*), sum(length(r::text)), count(DISTINCT r::text) FROM ({sql}) AS r"
    )


def test_many_windows_keep_their_rows_and_the_order_of_the_first(databases):
    calls = listed(
        "sum(a) OVER (PARTITION BY n % {0} ORDER BY n), lag(b) OVER (ORDER BY n * {0} % 13, n)", 20
    )
    assert_same(databases, f"SELECT n, rank() OVER (ORDER BY -n), count(*) OVER (), {calls} FROM t")


def test_many_distinct_aggregates(databases):
    assert_same_in_any_order(databases, f"SELECT a, {listed('sum(DISTINCT n / {})', 20)} FROM t GROUP BY a")


@pytest.mark.parametrize(
    "expression",
    [
        listed("b || '{}' || n || d || (c || b::char(3))", 30, " || "),
        "n || b || a || b::varchar || 'x'",
        "nullif(" * 40 + "n" + listed(", {}0)", 40, ""),
        "nullif(nullif(nullif(nullif(n, 1), 2.0), a), NULL)",
        "CASE "
        + listed("WHEN n = {0} THEN (SELECT 60 / (i.n - t.n + 1) FROM t AS i WHERE i.n = {0})", 20, " ")
        + " END",
    ],
    ids=["appended", "appended_null", "nullif", "nullif_of_other_types", "guarded_subqueries"],
)
def test_long_expressions(databases, expression):
    assert_same(databases, f"SELECT {expression} FROM t ORDER BY n")


def test_an_operator_of_two_characters_is_one_level_of_nesting(databases):
    server, _ = databases
    assert server.query(f"SELECT length({listed('b', 3000, ' || ')}) FROM t LIMIT 1") == [(3000,)]


def test_every_column_of_the_widest_table_has_a_check(databases):
    server, _ = databases
    with server.connect() as connection:
        connection.execute(f"CREATE TEMP TABLE wide ({listed('c{0} integer CHECK (c{0} > 0)', 1600)})")
        assert connection.execute("INSERT INTO wide (c9) VALUES (4) RETURNING c9").fetchall() == [(4,)]
