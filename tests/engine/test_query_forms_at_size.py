"""Windows, grouping sets, set-returning calls and recursion over many rows, compared with PostgreSQL."""

import itertools

import psycopg
import pyarrow as pa
import pyarrow.parquet
import pytest

from harness.headgate import HeadgateServer
from harness.paired import assert_rows, assert_same

ROWS = 200_000

# Keys with ties, gaps and nulls.
VIEW = """
    CREATE VIEW t AS
    SELECT id, id % 3 AS part, id / 40 AS block, key, nullif(id * 31 % 17, 3) AS value,
           (key / 4.0)::numeric(10, 2) AS price, key / 3.0 AS loose, key / 8::float8 AS measure,
           date '2000-01-01' + key::int AS day, timestamp '2000-01-01' + key * interval '7 hours' AS moment,
           key * interval '5 hours' AS span, 'a word long enough to lie outside ' || key AS word
    FROM (SELECT id, CASE WHEN id % 11 > 0 THEN id * 7919 % 200003 / 6 * 2 END AS key FROM numbers) s
"""

STARTS = ["UNBOUNDED PRECEDING", "3 PRECEDING", "0 PRECEDING", "CURRENT ROW", "0 FOLLOWING", "2 FOLLOWING"]
ENDS = ["4 PRECEDING", "1 PRECEDING", "CURRENT ROW", "0 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING"]
SIDES = ["PRECEDING", "ROW", "FOLLOWING"]
EXCLUSIONS = ["NO OTHERS", "CURRENT ROW", "GROUP", "TIES"]


@pytest.fixture(scope="module")
def databases(postgres, tmp_path_factory):
    directory = tmp_path_factory.mktemp("forms")
    oracle = postgres.create_database()
    oracle.execute(
        f"CREATE TABLE numbers AS SELECT id::bigint FROM generate_series(1, {ROWS}) id", "ANALYZE", VIEW
    )
    path = directory / "numbers.parquet"
    pyarrow.parquet.write_table(pa.table({"id": range(1, ROWS + 1)}), path, row_group_size=20_000)
    with HeadgateServer(directory, "--threads", "3") as server:
        server.add_parquet_table("numbers", path)
        server.execute(VIEW)
        yield server, oracle
    postgres.drop_database(oracle)


@pytest.mark.parametrize("mode", ["ROWS", "RANGE", "GROUPS"])
@pytest.mark.parametrize("direction", ["", "DESC", "NULLS FIRST", "DESC NULLS LAST"])
def test_every_frame(databases, mode, direction):
    # The order among peers is open, so only ROWS, which has a total order, asks for values by position.
    order = f"k {direction}, id" if mode == "ROWS" else f"k {direction}"
    picked = "value" if mode == "ROWS" else "k"
    calls = ["sum(id * id)", "count(value)", "min(word)", "avg(price) FILTER (WHERE value > 5)"]
    calls += [f"first_value({picked})", f"last_value({picked})", f"nth_value({picked}, 3)"]
    for start, end in itertools.product(STARTS, ENDS):
        if SIDES.index(start.split()[1]) > SIDES.index(end.split()[1]):
            continue
        frames = [f"{mode} BETWEEN {start} AND {end} EXCLUDE {exclusion}" for exclusion in EXCLUSIONS]
        assert_same(
            databases,
            f"""SELECT id, {", ".join(f"{call} OVER (w {frame})" for frame in frames for call in calls)}
                FROM (SELECT id, id % 3 AS part, nullif(id * 7 % 13, 5) / 2 * 2 + id / 60 AS k,
                             nullif(id * 31 % 17, 3) AS value, md5(id::text) AS word, id / 4.0 AS price
                      FROM generate_series(1, 70) id) s
                WINDOW w AS (PARTITION BY part ORDER BY {order})
                ORDER BY id""",
        )


@pytest.mark.parametrize(
    "window",
    [
        "",
        "PARTITION BY block",
        "PARTITION BY part ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 3000 PRECEDING",
        "PARTITION BY block ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW EXCLUDE CURRENT ROW",
        "PARTITION BY word ORDER BY value",
        "ORDER BY key DESC",
        "ORDER BY key, id ROWS BETWEEN 5 PRECEDING AND 3 FOLLOWING EXCLUDE CURRENT ROW",
        "PARTITION BY block ORDER BY value GROUPS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE TIES",
        "PARTITION BY block ORDER BY value RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
        "PARTITION BY part ORDER BY key RANGE BETWEEN 6 PRECEDING AND 2 PRECEDING",
        "ORDER BY price DESC RANGE BETWEEN 0.75 PRECEDING AND 1 FOLLOWING",
        "ORDER BY loose RANGE BETWEEN 0.5 FOLLOWING AND 2 FOLLOWING",
        "ORDER BY measure NULLS FIRST RANGE 0.5 PRECEDING",
        "ORDER BY day RANGE BETWEEN '3 days' PRECEDING AND '49 hours' FOLLOWING",
        "ORDER BY moment DESC RANGE '1 day' PRECEDING",
        "ORDER BY span RANGE BETWEEN CURRENT ROW AND '1 day' FOLLOWING",
    ],
)
def test_aggregates_over_frames(databases, window):
    assert_same(
        databases,
        f"""SELECT * FROM (SELECT id, sum(id) OVER w, count(value) OVER w, max(word) OVER w, avg(price) OVER w
                           FROM t WINDOW w AS ({window})) s
            WHERE id % 13 = 0 ORDER BY id""",
        spill_threshold=2_000_000,
    )


@pytest.mark.parametrize("partition", ["", "PARTITION BY part", "PARTITION BY block"])
def test_ranks_and_neighbours(databases, partition):
    assert_same(
        databases,
        f"""SELECT * FROM (SELECT id, rank() OVER ties, dense_rank() OVER ties, percent_rank() OVER ties,
                                  cume_dist() OVER ties, row_number() OVER w, ntile(7) OVER w,
                                  lag(word, 5000, 'none') OVER w, lead(price, value::int) OVER w,
                                  nth_value(day, 30) OVER w
                           FROM t WINDOW ties AS ({partition} ORDER BY key),
                                         w AS ({partition} ORDER BY word DESC, id)) s
            WHERE id % 13 = 0 ORDER BY id""",
        spill_threshold=2_000_000,
    )


@pytest.mark.parametrize(
    "window",
    [
        "ORDER BY key, id ROWS BETWEEN 30001 PRECEDING AND 7 FOLLOWING EXCLUDE CURRENT ROW",
        "PARTITION BY part ORDER BY id / 9000 GROUPS BETWEEN 9 PRECEDING AND 2 FOLLOWING",
        "PARTITION BY part ORDER BY key RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    ],
)
def test_wide_frames(databases, window):
    # PostgreSQL would go through the whole frame for each row to honour an exclusion.
    sql = "SELECT id, sum(id) OVER w - {} FROM t WINDOW w AS ({}) ORDER BY id"
    expected = sql.format("id" if "EXCLUDE" in window else 0, window.removesuffix("EXCLUDE CURRENT ROW"))
    assert_rows(databases[0].query_text(sql.format(0, window)), databases[1].query_text(expected), window)


@pytest.mark.parametrize("partition", ["", "PARTITION BY value, part", "PARTITION BY loose"])
def test_whole_partitions_are_grouped_and_not_sorted(databases, partition):
    sql = f"""SELECT * FROM (SELECT id, count(*) OVER w, max(word) FILTER (WHERE value > 9) OVER w,
                                    avg(price) OVER w
                             FROM t WINDOW w AS ({partition})) s
              WHERE id % 13 = 0 ORDER BY id"""
    assert "Window" not in str(databases[0].query(f"EXPLAIN {sql}"))
    assert_same(databases, sql)


def test_rows_are_numbered_as_they_come(databases):
    assert_same(databases, "SELECT id, row_number() OVER () FROM (SELECT id FROM t ORDER BY key, id) s")
    assert_same(
        databases, "SELECT count(*) FROM (SELECT id, row_number() OVER () AS n FROM t) s WHERE n = id"
    )


@pytest.mark.parametrize("function", ["rank", "dense_rank"])
@pytest.mark.parametrize(
    "window",
    [
        "PARTITION BY part ORDER BY price DESC NULLS LAST",
        "PARTITION BY value ORDER BY loose, part",
        "PARTITION BY block ORDER BY word DESC",
        "ORDER BY measure",
        "PARTITION BY part, value ORDER BY id / 7 DESC",
    ],
)
def test_the_first_ranks_of_each_partition(databases, function, window):
    ranked = f"SELECT id, {function}() OVER ({window}) AS place FROM t"
    assert_same(databases, f"SELECT * FROM ({ranked}) s WHERE place < 6 AND id % 2 = 0 ORDER BY id")


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT part, value, block / 100, grouping(part, value), sum(price), count(DISTINCT key)
           FROM t GROUP BY CUBE (part, value, block / 100) ORDER BY 1, 2, 3, 4, 5, 6""",
        "SELECT key / 50 FROM t INTERSECT ALL SELECT block FROM t ORDER BY 1",
        "SELECT word FROM t EXCEPT ALL SELECT word FROM t WHERE value < 15 ORDER BY 1",
        "SELECT value FROM t ORDER BY value OFFSET 5000 FETCH FIRST 10000 ROWS WITH TIES",
        "SELECT id FROM t ORDER BY word, id LIMIT (SELECT max(block) FROM t) OFFSET 70000",
        "SELECT id, generate_series(14, value), unnest(ARRAY[word]) FROM t WHERE part = 0 ORDER BY id DESC",
        """SELECT n, count(*), sum(place * id), max(word)
           FROM t, generate_series(value, 9) WITH ORDINALITY g (n, place) GROUP BY n ORDER BY n""",
        "SELECT generate_series(1, 100000), generate_series(5, 70000, 3)",
        """WITH RECURSIVE tree (node, depth, path) AS (
               SELECT 1::bigint, 0, ''
               UNION ALL
               SELECT id, depth + 1, path || id % 3 FROM numbers JOIN tree ON (id + 1) / 3 = node)
           SELECT depth, count(*), sum(node), max(path) FROM tree GROUP BY depth ORDER BY depth""",
        """WITH RECURSIVE reached (node) AS (
               SELECT 2::bigint
               UNION
               SELECT key + step FROM t JOIN reached ON id = node, generate_series(0, 5) step)
           SELECT count(*), count(node), sum(node) FROM reached""",
    ],
    ids=lambda sql: " ".join(sql.split())[:50],
)
def test_other_forms(databases, sql):
    assert_same(databases, sql, spill_threshold=300_000)


def test_samples_have_the_size_asked_for_and_repeat(databases):
    server, _ = databases

    def sample(clause):
        return server.query(f"SELECT count(*), sum(id) FROM numbers TABLESAMPLE {clause}")[0]

    for clause in ["BERNOULLI (10)", "SYSTEM (10)", "BERNOULLI (10) REPEATABLE (1)"]:
        assert sample(clause)[0] == pytest.approx(ROWS / 10, rel=0.05)
    assert len({sample("BERNOULLI (10) REPEATABLE (1)") for _ in range(10)}) == 1
    assert sample("BERNOULLI (10) REPEATABLE (1)") != sample("BERNOULLI (10) REPEATABLE (2)")


def test_records_that_double_at_each_level_are_refused(databases):
    server, _ = databases
    with pytest.raises(psycopg.errors.StatementTooComplex):
        server.query("SELECT 1 FROM " + "(SELECT s AS a, s AS b FROM " * 40 + "(SELECT 1) s" + ") s" * 40)
