"""Joins whose tables do not fit in memory, compared with PostgreSQL."""

import re

import psycopg
import pyarrow as pa
import pyarrow.parquet
import pytest

# `hot` has one key for a third of the rows. `amount` changes its form halfway.
STORED = {
    "id": "g",
    "k": "nullif(abs(hashint4(g)) % 60000, 5)",
    "hot": "CASE WHEN g % 3 = 0 THEN -1 ELSE g END",
    "word": "CASE WHEN g % 50 > 0 THEN 'a prefix to make it long ' || g % 70000 END",
    "tiny": "g % 7",
}
AMOUNT = "CASE WHEN id > 45000 AND id % 1000 < 2 THEN 'NaN' ELSE round(id / 4.0, 2) END AS amount"
TABLES = {"large": "generate_series(1, 120000)", "small": "generate_series(1, 360000, 4)"}
# With the first, every table is a single batch. With the second, partitions fit once they are split again.
THRESHOLDS = [1, 100_000]


@pytest.fixture(scope="module")
def oracle(module_headgate, postgres, tmp_path_factory):
    database = postgres.create_database()
    database.execute(f"ALTER DATABASE {database.dbname} SET work_mem = '4GB'")
    columns = ", ".join(f"{expression} AS {name}" for name, expression in STORED.items())
    for name, numbers in TABLES.items():
        database.execute(f"CREATE TABLE {name}_rows AS SELECT {columns} FROM {numbers} g", "ANALYZE")
        values = zip(*database.query(f"SELECT * FROM {name}_rows"), strict=True)
        path = tmp_path_factory.mktemp("joins") / f"{name}.parquet"
        pyarrow.parquet.write_table(
            pa.table(dict(zip(STORED, values, strict=True))), path, row_group_size=20_000
        )
        module_headgate.add_parquet_table(f"{name}_rows", path)
        for server in (database, module_headgate):
            server.execute(f"CREATE VIEW {name} AS SELECT *, {AMOUNT} FROM {name}_rows")
    yield database
    postgres.drop_database(database)


def plan_of(session, sql):
    return "\n".join(line for (line,) in session.execute(f"EXPLAIN ANALYZE {sql}"))


@pytest.fixture
def check(module_headgate, oracle):
    def check(sql, for_oracle=None):
        expected = oracle.query(for_oracle or sql)
        with module_headgate.connect() as session:
            for threshold in THRESHOLDS:
                session.execute(f"SET use_cached_result = false; SET spill_threshold = {threshold}")
                assert session.execute(sql).fetchall() == expected
            assert re.search(r"Join[^\n]*\n(?:(?!.*->).*\n)*? *Spilled", plan_of(session, sql))

    return check


CONDITIONS = [
    "a.k = b.k",
    "a.word = b.word AND a.tiny <> b.tiny",
    "a.amount = b.amount AND a.tiny = b.tiny",
]
# Few of these rows have the hot key, which keeps the pairs few.
LUKEWARM = "(SELECT * FROM large WHERE id < 30 OR hot > 0)"
ORDERS = [(LUKEWARM, "small"), ("small", LUKEWARM)]


@pytest.mark.parametrize("condition", [*CONDITIONS, "a.hot = b.hot"])
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL"])
def test_pairs(check, kind, condition):
    check(
        f"""SELECT count(*), count(a.id), count(b.id), sum(a.id::bigint * b.id), min(a.word), max(b.word),
                   sum(b.amount) FILTER (WHERE b.amount < 'NaN')
            FROM {LUKEWARM} a {kind} JOIN small b ON {condition}"""
    )


@pytest.mark.parametrize("condition", [*CONDITIONS[:2], "a.hot = b.hot AND a.k > b.k"])
@pytest.mark.parametrize("test", ["EXISTS", "NOT EXISTS", "a.tiny = 0 OR EXISTS"])
@pytest.mark.parametrize(("outer", "inner"), ORDERS, ids=["large_outer", "small_outer"])
def test_exists(check, outer, inner, test, condition):
    query = "SELECT count(*), sum(id), max(word) FROM {} a WHERE {} (SELECT FROM {} b WHERE {})"
    # PostgreSQL would run the subquery under OR once for each row.
    for_oracle = f"""SELECT count(*), sum(id), max(word) FROM (SELECT * FROM {outer} a WHERE a.tiny = 0 UNION
                     SELECT * FROM {outer} a WHERE EXISTS (SELECT FROM {inner} b WHERE {condition})) either"""
    check(query.format(outer, test, inner, condition), for_oracle if " OR " in test else None)


@pytest.mark.parametrize("rows", ["word IS NOT NULL", "id < 40000"])
def test_in_sees_a_null_in_another_partition(check, rows):
    check(
        f"""SELECT word IN (SELECT nullif(word, 'a prefix to make it long 5') FROM small WHERE id < 40000),
                   word IN (SELECT word FROM small WHERE id < 40000 AND {rows}), count(*)
            FROM large GROUP BY 1, 2 ORDER BY 1, 2"""
    )


def test_keys_that_are_null_can_match(check):
    check(
        "SELECT count(*), sum(a.id) FROM large a JOIN small b ON a.k IS NOT DISTINCT FROM b.k",
        "SELECT count(*), sum(a.id) FROM large a JOIN small b ON coalesce(a.k, -1) = coalesce(b.k, -1)",
    )


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT"])
def test_no_keys(check, kind):
    query = f"""SELECT count(*), count(a.id), count(b.id), sum(a.id::bigint * b.id)
                FROM (SELECT * FROM large WHERE id < 15000) a
                {kind} JOIN (SELECT * FROM small WHERE id < 30000) b ON """
    check(query + "a.k > b.k AND a.k < b.k + 2", query + "a.k = b.k + 1")


def test_a_comparison_with_all_keeps_its_doubts_from_table_to_table(check):
    check(
        """SELECT k + 1 >= ALL (SELECT k FROM small WHERE id < 50000 UNION ALL SELECT NULL), count(*)
           FROM large WHERE id % 500 = 0 OR k > 59990 GROUP BY 1 ORDER BY 1"""
    )


def test_a_scalar_subquery(check):
    check(
        "SELECT count(*), max((SELECT word FROM small b WHERE b.id = a.id)) FROM large a",
        "SELECT count(*), max(b.word) FROM large a LEFT JOIN small b USING (id)",
    )


def test_a_second_row_in_a_later_table_is_an_error(module_headgate, oracle):
    with module_headgate.connect() as session:
        session.execute("SET spill_threshold = 1")
        with pytest.raises(psycopg.errors.CardinalityViolation):
            session.execute(
                """SELECT max((SELECT b.id FROM small b WHERE b.hot = a.hot AND a.id + b.id IN (12, 360000)))
                   FROM large a WHERE id < 9"""
            )


@pytest.mark.parametrize("kind", ["LEFT", "FULL"])
def test_several_pipelines_probe_a_chain_of_joins(check, kind):
    check(
        f"""SELECT count(*), sum(a.id), sum(b.id), sum(c.id)
            FROM (SELECT id, k FROM large UNION ALL SELECT -id, tiny FROM large WHERE id < 5000) a
            {kind} JOIN small b ON a.k = b.id {kind} JOIN small c ON b.k = c.id"""
    )


def test_limits_below_and_above(check):
    check(
        """SELECT count(*) FROM (SELECT FROM (SELECT id FROM large LIMIT 110000) a
           LEFT JOIN small b ON a.id = b.k LIMIT 100000) joined"""
    )


def test_every_run_of_a_recursion_probes_the_same_partitions(check):
    check(
        """WITH RECURSIVE walk (id, depth) AS (
               SELECT id, 0 FROM large WHERE id < 3000
               UNION ALL SELECT b.k, depth + 1 FROM walk LEFT JOIN small b USING (id) WHERE depth < 3)
           SELECT count(*), sum(id) FROM walk"""
    )


def test_key_filters_still_reach_the_scan(module_headgate, oracle):
    with module_headgate.connect() as session:
        session.execute("SET spill_threshold = 1")
        plan = plan_of(session, "SELECT sum(a.k + b.k) FROM large a JOIN small b USING (id) WHERE b.tiny = 0")
    [(matches,)] = oracle.query("SELECT count(*) FROM large a JOIN small b USING (id) WHERE b.tiny = 0")
    assert re.search(rf"Scan.*large.*rows={matches}\b", plan)


@pytest.mark.parametrize("key", ["n", "n / 2000000", "0 * n"], ids=["unique", "halves", "one"])
def test_far_more_than_the_server_has(start_headgate, key):
    rows = 3_000_000
    server = start_headgate("--memory", "64MB")
    texts = f"""SELECT {key} AS k, 'a text long enough not to be inlined ' || n AS s
                FROM generate_series(1, {rows}) n"""
    # Without the optimizer, the right input is the one that is kept.
    with server.connect() as session:
        session.execute("SET optimizer = off")
        joined = session.execute(
            f"SELECT count(*), max(s) FROM generate_series(0, 99999) k FULL JOIN ({texts}) t USING (k)"
        ).fetchall()
    unmatched = 100_000 - {"n": 99_999, "n / 2000000": 2, "0 * n": 1}[key]
    assert joined == [(rows + unmatched, "a text long enough not to be inlined 999999")]


def test_joins_that_want_the_same_room_for_sorting(start_headgate, tmp_path):
    rows = range(150_000)
    words = [["", "a", "日本語", "z" * 100][n % 4] for n in rows]
    columns = {"id": [n * 7 for n in rows], "hot": [49 if n % 2 else n * 7 for n in rows], "word": words}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    server = start_headgate("--memory", "64MB", "--threads", "2")
    server.add_parquet_table("t", tmp_path / "t.parquet")
    count = """SELECT count(*) FROM t a
               WHERE a.id = 7 OR EXISTS (SELECT FROM t b WHERE a.id = b.hot AND a.word {} b.word)"""
    # The even rows match themselves, and rows 1 and 7 come on top.
    for _ in range(5):
        assert server.query(f"SELECT ({count.format('>=')}), ({count.format('<=')})") == [(75_002, 75_002)]
