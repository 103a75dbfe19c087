"""Sorts, windows, cursors and recursion over more than fits in memory, and what a full spill disk does.

The table's row n has the key n * STEP % ROWS, so the place of every row in the order is known.
"""

import contextlib
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import pytest

from harness import usage
from harness.sanitizer import IS_SANITIZED

ROWS = 1_500_000
STEP = 7919
KEY_SUM = ROWS * (ROWS - 1) // 2
MEGABYTE = 1 << 20
PREFIX = "a text long enough not to be inlined "
SORT = f"SELECT n FROM t ORDER BY s OFFSET {ROWS - 2}"


def row_with_key(key):
    return key * pow(STEP, -1, ROWS) % ROWS


LAST_TWO = [(row_with_key(ROWS - 2),), (row_with_key(ROWS - 1),)]


@pytest.fixture(scope="module")
def table_file(tmp_path_factory):
    keys = pa.array(n * STEP % ROWS for n in range(ROWS))
    text = pc.binary_join_element_wise(PREFIX, pc.utf8_lpad(keys.cast(pa.string()), 7, "0"), "")
    path = tmp_path_factory.mktemp("sorting") / "t.parquet"
    pyarrow.parquet.write_table(
        pa.table({"n": range(ROWS), "k": keys, "s": text}), path, row_group_size=100_000
    )
    return path


@pytest.fixture
def start_small(start_headgate, table_file):
    def start(*flags):
        server = start_headgate("--memory=64MB", "--threads=2", *flags)
        server.add_parquet_table("t", table_file)
        return server

    return start


def spill_files(server):
    links = []
    for descriptor in os.scandir(f"/proc/{server.pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(descriptor))
    return [link for link in links if "spill-" in link] + os.listdir(server.data / "spill")


def test_everything_finishes_within_the_limit(start_small):
    server = start_small()
    assert server.query(SORT) == LAST_TWO
    assert server.query("SELECT n FROM t ORDER BY s DESC LIMIT 1 OFFSET 999999") == [(row_with_key(500_000),)]
    onwards = "BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"
    calls = {
        "rank() OVER w": "k + 1",
        "sum(k) OVER w": "k * (k + 1) / 2",
        f"sum(k) OVER (w ROWS {onwards})": f"({ROWS} - k) * ({ROWS - 1} + k) / 2",
        "lead(k, 9000, -1) OVER w": f"CASE WHEN k + 9000 < {ROWS} THEN k + 9000 ELSE -1 END",
        "right(min(s) OVER (w ROWS 300000 PRECEDING), 7)::int": "greatest(k - 300000, 0)",
        f"last_value(k) OVER (w RANGE {onwards})": ROWS - 1,
    }
    checks = " AND ".join(f"{call} = {expected}" for call, expected in calls.items())
    one_partition = f"SELECT {checks} AS is_right FROM t WINDOW w AS (ORDER BY s)"
    assert server.query(f"SELECT count(*) FROM ({one_partition}) w WHERE is_right") == [(ROWS,)]
    assert IS_SANITIZED or usage.resident_bytes(server.pid, peak=True) < 1.3 * 64 * MEGABYTE
    assert spill_files(server) == []


@pytest.mark.parametrize("union, rounds", [("UNION ALL", 3), ("UNION", 2)])
def test_recursion(start_small, union, rounds):
    """The second round gives new rows, and the third those of the first again."""
    step = "SELECT s, 1 - side, {} FROM r WHERE round < 2".format("0" if union == "UNION" else "round + 1")
    assert start_small().query(
        f"""WITH RECURSIVE r (s, side, round) AS (SELECT s, 0, 0 FROM t WHERE n < 600000 {union} {step})
            SELECT count(s), sum(side) FROM r"""
    ) == [(rounds * 600_000, 600_000)]


def test_a_held_cursor_keeps_its_rows_on_disk(start_small):
    server = start_small()
    with server.connect() as connection:
        connection.execute("DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT k, s FROM t ORDER BY k")
        for key in ROWS - 1, 5:
            row = connection.execute(f"FETCH ABSOLUTE {key + 1} FROM c").fetchone()
            assert row == (key, f"{PREFIX}{key:07}")
        assert len(spill_files(server)) == 1
        connection.execute("CLOSE c")
        assert spill_files(server) == []


def test_explain_shows_what_was_spilled(start_small):
    with start_small().connect() as connection:

        def spills(sql):
            return any("Spilled: " in line for (line,) in connection.execute(f"EXPLAIN ANALYZE {sql}"))

        assert spills("SELECT k FROM t ORDER BY k")
        assert spills("WITH kept AS MATERIALIZED (SELECT s FROM t) SELECT max(s) FROM kept")
        assert not spills("SELECT k FROM t WHERE n < 5000 ORDER BY k")


@pytest.mark.parametrize("cause", ["spill limit", "File too large"])
def test_a_full_disk_fails_only_that_statement(start_small, cause):
    if cause == "spill limit":
        server = start_small("--spill-limit=32MB")
    else:
        server = start_small()
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (32 * MEGABYTE, 32 * MEGABYTE))
    with server.connect() as connection:
        for _ in range(3):
            with pytest.raises(psycopg.errors.DiskFull, match=cause):
                connection.execute(SORT)
            assert spill_files(server) == []
        assert connection.execute(f"SELECT n FROM t ORDER BY k OFFSET {ROWS - 2}").fetchall() == LAST_TWO


def test_many_large_statements_at_once_all_finish(start_small):
    server = start_small()
    sql = "SELECT k FROM t WHERE n < 300000 ORDER BY s DESC OFFSET 299999"
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(server.query, [sql] * 32)) == [[(0,)]] * 32


def test_a_large_statement_waits_its_turn_and_a_small_one_does_not(start_small):
    server = start_small()
    endless = "SELECT count(*) FROM t, generate_series(1, 1000000) g WHERE n + g < 0"
    with server.connect() as running, server.connect() as other, ThreadPoolExecutor(1) as pool:
        running.execute("SET statement_timeout = '20s'")
        outcome = pool.submit(running.execute, endless)
        other.execute("SET statement_timeout = 500")
        with pytest.raises(psycopg.errors.QueryCanceled):
            while not outcome.done():
                other.execute("SELECT sum(k) FROM t")
        assert server.query("SELECT sum(g) FROM generate_series(1, 100) g") == [(5050,)]
        running.cancel()
        assert isinstance(outcome.exception(), psycopg.errors.QueryCanceled)
    assert server.query("SELECT sum(k) FROM t") == [(KEY_SUM,)]


def test_an_open_cursor_holds_up_nobody(start_small):
    with start_small().connect() as connection, connection.transaction():
        connection.execute("DECLARE c CURSOR FOR SELECT n FROM t")
        assert connection.execute("FETCH 1 FROM c").fetchall() == [(0,)]
        assert connection.execute("SELECT sum(k) FROM t").fetchall() == [(KEY_SUM,)]
