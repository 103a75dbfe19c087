"""Aggregates over seeded random tables, large enough for several workers and partitions, against
PostgreSQL. Those that only Databricks has are compared with a PostgreSQL query that means the same."""

import random

import pytest

from harness.endpoint import text_rows

ROWS = 40000
GROUPINGS = ["id < 0", "id % 3", "id % 700", "id % 19000"]
SPREADS = ["var_pop", "variance", "stddev_pop", "stddev"]
REGRESSIONS = ["corr", "covar_pop", "covar_samp"] + [
    f"regr_{name}" for name in ("avgx", "avgy", "count", "intercept", "r2", "slope", "sxx", "sxy", "syy")
]

EXACT = [
    *[f"{name}({column})" for name in SPREADS for column in ("small", "big", "price", "price / 7")],
    *[f"{name}(big)" for name in ("bit_and", "bit_or", "bit_xor")],
    "array_agg(word ORDER BY price DESC NULLS LAST, id)",
    "array_agg(DISTINCT price)",
    "array_agg(DISTINCT small ORDER BY small DESC) FILTER (WHERE big > 0)",
    "array_agg(ARRAY[small, id] ORDER BY id DESC)",
    "string_agg(word, nullif(small, 3)::text ORDER BY id)",
    "string_agg(DISTINCT word, ', ')",
    "count(DISTINCT word), sum(DISTINCT price), max(ARRAY[word, word]), min(ARRAY[small])",
    "sum(measure ORDER BY id), stddev(measure ORDER BY id)",
    *[f"{name}(measure, small ORDER BY id)" for name in REGRESSIONS],
    *[f"mode() WITHIN GROUP (ORDER BY {key})" for key in ("word", "small DESC", "price")],
    *[f"percentile_cont({fraction}) WITHIN GROUP (ORDER BY measure)" for fraction in (0, 0.37, 1)],
    "percentile_cont(0.6) WITHIN GROUP (ORDER BY small DESC)",
    "percentile_cont(ARRAY[0.9, NULL, 0.25]) WITHIN GROUP (ORDER BY small * interval '1 day 5 min')",
    "percentile_disc(0.5) WITHIN GROUP (ORDER BY price)",
    "percentile_disc(ARRAY[[0, 1], [0.3, 0.5]]) WITHIN GROUP (ORDER BY word DESC)",
    *[
        f"{name}({row}) WITHIN GROUP (ORDER BY small DESC, word NULLS FIRST)"
        for name in ("rank", "dense_rank", "percent_rank", "cume_dist")
        for row in ("2, 'b'", "NULL, NULL")
    ],
]

EQUIVALENT = {
    "count_if(small > 2)": "count(*) FILTER (WHERE small > 2)",
    "median(price)": "percentile_cont(0.5) WITHIN GROUP (ORDER BY price)",
    "max_by(word, big)": "(array_agg(word ORDER BY big DESC) FILTER (WHERE big IS NOT NULL))[1]",
    "min_by(price, id::text)": "(array_agg(price ORDER BY id::text))[1]",
    "any_value(word ORDER BY id)": "(array_agg(word ORDER BY id) FILTER (WHERE word IS NOT NULL))[1]",
    "approx_count_distinct(small)": "count(DISTINCT small)",
}


@pytest.fixture
def table(servers):
    generator = random.Random(1)

    def row():
        values = [
            generator.randint(-3, 9),
            generator.randint(-(2**63), 2**63 - 1),
            f"{generator.randint(-99999, 99999) / 100:.2f}",
            generator.gauss(1e6, 5),
            generator.choice("abcé") * generator.choice([0, 1, 2, 20]),
        ]
        return [None if generator.random() < 0.1 else str(value) for value in values]

    columns = "small integer, big bigint, price numeric(9,2), measure float8, word text"
    servers.load(columns, [row() for _ in range(ROWS)])
    return servers


def answer(connection, sql):
    result = connection.execute(sql.encode()).pgresult
    types = [result.ftype(column) for column in range(result.nfields)]
    return [types, *text_rows(result)]


def assert_same(servers, ours, theirs, rest):
    actual = answer(servers.ours, f"SELECT {ours} FROM t {rest}")
    expected = answer(servers.theirs, f"SELECT {theirs} FROM t {rest}")
    differences = [pair for pair in zip(actual, expected, strict=True) if pair[0] != pair[1]]
    assert not differences[:1], f"{ours} {rest}"


@pytest.mark.parametrize("rest", ["WHERE id < 0", *[f"GROUP BY {key} ORDER BY {key}" for key in GROUPINGS]])
def test_groups(table, rest):
    for call in EXACT:
        assert_same(table, call, call, rest)
    for ours, theirs in EQUIVALENT.items():
        assert_same(table, ours, theirs, rest)


def test_frames(table):
    calls = ["array_agg(small)", "string_agg(word, '-')", "stddev(price)", "bit_xor(big)", "var_pop(big)"]
    for call in calls:
        windowed = f"{call} OVER (PARTITION BY small ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING)"
        assert_same(table, windowed, windowed, "WHERE id < 3000 ORDER BY id")


def test_rows_of_a_sorted_subquery_keep_their_order(table):
    sql = "SELECT small, array_agg(id) FROM (SELECT * FROM t ORDER BY big, id) s GROUP BY 1 ORDER BY 1"
    assert answer(table.ours, sql) == answer(table.theirs, sql)


def test_floats_in_any_order_are_close(table):
    calls = [f"{name}(measure)" for name in SPREADS] + [f"{name}(measure, price)" for name in REGRESSIONS]
    sql = f"SELECT {', '.join(calls)} FROM t"
    expected = table.theirs.execute(sql).fetchone()
    assert table.ours.execute(sql).fetchone() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("distinct", [500, 600, 5000, 45000, 1000000])
def test_approximate_counts_are_within_three_percent(headgate, distinct):
    sql = f"""SELECT approx_count_distinct(n % {distinct}), approx_count_distinct('key ' || n % {distinct})
              FROM generate_series(1, {2 * distinct}) n"""
    assert headgate.query(sql)[0] == pytest.approx((distinct, distinct), rel=0.03)
