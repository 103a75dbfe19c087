"""How fragments run: side by side, in slices, within a connection's caps, and under the user's name."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.pgbouncer import PgbouncerServer
from harness.process import wait_until

ROWS = 400_000
# No source is sent a volatile condition, so every row is fetched.
WHOLE_SCAN = "SELECT count(*), sum(n) FROM src.public.numbers WHERE random() < 2"
WHOLE_ANSWER = [(ROWS, ROWS * (ROWS + 1) // 2)]


@pytest.fixture(scope="module")
def large(postgres):
    database = postgres.create_database()
    database.execute(
        f"CREATE UNLOGGED TABLE numbers AS SELECT n FROM generate_series(1, {ROWS}) n",
        "ANALYZE numbers",
        "CREATE VIEW seen AS TABLE numbers",
        "CREATE VIEW endless AS SELECT a.n FROM numbers a, numbers b",
        "CREATE VIEW gated AS SELECT 1 AS n FROM pg_advisory_xact_lock_shared(1)",
        "CREATE TABLE version AS SELECT 1 AS n",
        "CREATE VIEW gated_version AS SELECT version.n FROM gated, version",
        "CREATE VIEW running AS SELECT current_query() AS query",
    )
    return database


def count_queries(server, sql):
    plan = "\n".join(line for (line,) in server.query(f"EXPLAIN ANALYZE {sql}"))
    return int(re.search(r"^Source src: queries=(\d+) rows=\d+ bytes=[1-9]\d* waiting=", plan, re.M).group(1))


def count_sessions(database, condition):
    sql = f"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND {condition}"
    return database.query(sql)[0][0]


def wait_until_idle(database):
    busy = "application_name = 'headgate' AND state <> 'idle'"
    wait_until(lambda: count_sessions(database, busy) == 0, "the source to be idle")


def test_a_large_table_is_read_in_slices(headgate, large):
    headgate.attach("src", large)
    assert headgate.query(WHOLE_SCAN) == WHOLE_ANSWER
    assert count_queries(headgate, WHOLE_SCAN) > 1
    assert count_queries(headgate, WHOLE_SCAN.replace("numbers", "seen")) == 1
    wait_until_idle(large)


def test_one_connection_reads_a_table_whole(headgate, large):
    headgate.attach("src", large, max_connections=1)
    assert headgate.query(WHOLE_SCAN) == WHOLE_ANSWER
    assert count_queries(headgate, WHOLE_SCAN) == 1


def test_slices_end_behind_a_pooler_with_one_connection(headgate, large):
    with PgbouncerServer(large, default_pool_size=1) as pooler:
        headgate.attach("src", pooler.database)
        assert [headgate.query(WHOLE_SCAN) for _ in range(2)] == [WHOLE_ANSWER] * 2
        assert count_queries(headgate, WHOLE_SCAN) > 1


def test_many_sliced_scans_share_a_few_connections(headgate, large):
    headgate.attach("src", large, max_connections=3)
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(headgate.query, [WHOLE_SCAN] * 5)) == [WHOLE_ANSWER] * 5


def test_an_error_stops_every_slice(headgate, large):
    headgate.attach("src", large)
    with pytest.raises(psycopg.errors.DivisionByZero):
        headgate.query("SELECT sum(1 / (n % 1000)) FROM src.public.numbers WHERE random() < 2")
    wait_until_idle(large)
    assert headgate.query(WHOLE_SCAN) == WHOLE_ANSWER


@pytest.mark.parametrize("other", ["src", "other"])
def test_independent_fragments_start_together(headgate, large, other):
    headgate.attach("src", large)
    headgate.attach("other", large)
    sql = f"""SELECT a.n, b.n FROM src.public.gated_version a
              FULL JOIN {other}.public.gated_version b ON a.n = b.n AND random() < 2"""
    with ThreadPoolExecutor() as threads, large.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        rows = threads.submit(headgate.query, sql)
        wait_until(lambda: count_sessions(large, "wait_event = 'advisory'") == 2, "both to start", seconds=10)
        gate.execute("SELECT pg_advisory_unlock(1)")
        assert rows.result() == [(1, 1)]


def test_slices_see_one_snapshot(headgate, postgres_database):
    """Each update moves rows from the first slice to the last."""
    postgres_database.execute(
        f"CREATE UNLOGGED TABLE numbers AS SELECT n FROM generate_series(1, {ROWS}) n",
        "CREATE INDEX ON numbers (n) WHERE n < 20000",
        "ANALYZE numbers",
    )
    headgate.attach("src", postgres_database)
    with ThreadPoolExecutor() as threads, postgres_database.connect() as writer:
        answers = threads.submit(lambda: [headgate.query(WHOLE_SCAN) for _ in range(3)])
        moved = 0
        while not answers.done():
            moved += 1
            writer.execute(f"UPDATE numbers SET n = n WHERE n = {moved % 20000}")
        assert answers.result() == [WHOLE_ANSWER] * 3


def scan_across_a_rewrite(headgate, postgres, database, rewrite, queue_length):
    """The first connection is held up at an index until the rewrite has come, and then the borrowed ones."""
    database.execute("CREATE INDEX by_n ON numbers (n)", "VACUUM ANALYZE numbers")
    headgate.attach("src", database)
    headgate.query(f"EXPLAIN {WHOLE_SCAN}")
    with ThreadPoolExecutor() as threads, database.connect() as rewriter, database.connect() as gate:

        def wait_for_queue(length):
            waiting = "SELECT count(*) FROM pg_locks WHERE relation = ANY ('{numbers,by_n}'::regclass[])"
            sql = f"{waiting} AND NOT granted"
            wait_until(lambda: gate.execute(sql).fetchone()[0] >= length, "the queue", seconds=10)

        gate.execute("BEGIN; ALTER INDEX by_n SET TABLESPACE pg_default")
        with postgres.daemon.frozen():  # so that no connection can be borrowed yet
            rows = threads.submit(headgate.query, WHOLE_SCAN)
            wait_for_queue(1)
            threads.submit(rewriter.execute, rewrite)
            wait_for_queue(2)
        wait_for_queue(queue_length)
        gate.execute("COMMIT")
        return rows.result()


def test_a_table_is_not_rewritten_between_slices(headgate, postgres, postgres_database):
    postgres_database.execute(f"CREATE UNLOGGED TABLE numbers AS SELECT n FROM generate_series(1, {ROWS}) n")
    assert scan_across_a_rewrite(headgate, postgres, postgres_database, "TRUNCATE numbers", 2) == WHOLE_ANSWER
    assert headgate.query(WHOLE_SCAN) == [(0, None)]


def test_a_view_that_is_rewritten_between_slices_is_an_error(headgate, postgres, postgres_database):
    """A materialized view cannot be locked ahead."""
    database = postgres_database
    database.execute(f"CREATE MATERIALIZED VIEW numbers AS SELECT n FROM generate_series(1, {ROWS}) n")
    with pytest.raises(psycopg.errors.SerializationFailure, match='catalog "src".*rewritten'):
        scan_across_a_rewrite(headgate, postgres, database, "CLUSTER numbers USING by_n", 3)
    assert headgate.query(WHOLE_SCAN) == WHOLE_ANSWER


def test_a_fragment_that_is_called_off_at_a_lock_spares_the_others(headgate, large):
    """The first scan is joined to no rows, as turns out when a source of its own has answered."""
    headgate.attach("src", large, max_connections=1)
    headgate.attach("other", large)
    sql = """SELECT a.n FROM src.public.numbers a, (SELECT FROM other.public.gated WHERE random() > 2) nothing
             UNION ALL SELECT n FROM src.public.version WHERE random() < 2"""
    with ThreadPoolExecutor() as threads, large.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1); BEGIN; LOCK version")
        rows = threads.submit(headgate.query, sql)
        wait_until(
            lambda: count_sessions(large, "wait_event_type = 'Lock'") == 2, "both to start", seconds=10
        )
        gate.execute("SELECT pg_advisory_unlock(1)")
        gate.execute("SELECT pg_sleep(0.3); COMMIT")  # time for a cancel to come, if one does
        assert rows.result() == [(1,)]


def test_a_cancel_that_is_never_answered_does_not_hang_the_statement(headgate, postgres, large):
    headgate.attach("src", large, max_connections=1, connect_timeout=1)
    early = "SELECT n FROM src.public.endless WHERE random() < 2 LIMIT 3"
    sql = f"SELECT count(*) FROM (({early}) UNION ALL ({early})) both_scans"
    assert headgate.query(sql) == [(6,)]
    headgate.query("TABLE src.public.version")  # leaves a connection in the pool
    with ThreadPoolExecutor() as threads, postgres.daemon.frozen():
        rows = threads.submit(headgate.query, sql)
        with pytest.raises(psycopg.errors.ConnectionFailure, match='catalog "src"'):
            rows.result(timeout=20)
    assert headgate.query(sql) == [(6,)]


def test_a_fragment_that_awaits_keys_does_not_keep_the_only_connection(headgate, large):
    """Its scan comes after rows that the client does not read."""
    headgate.attach("src", large, max_connections=1, pool_timeout=2)
    sql = """SELECT generate_series(-3000000, -1)
             UNION ALL SELECT n FROM src.public.seen JOIN generate_series(7, 8) key ON n = key
             UNION ALL SELECT n FROM src.public.version"""
    with headgate.connect(autocommit=False) as session:
        session.execute(f"DECLARE paused CURSOR FOR {sql}")
        session.execute("FETCH 1 FROM paused")
        assert headgate.query("TABLE src.public.version") == [(1,)]
        session.execute("MOVE 2999999 IN paused")
        assert sorted(session.execute("FETCH ALL FROM paused")) == [(1,), (7,), (8,)]


def test_the_time_limit_ends_a_wait_for_a_frozen_source(headgate, large):
    headgate.attach("src", large, statement_timeout=1)
    with ThreadPoolExecutor() as threads, large.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        rows = threads.submit(headgate.query, "TABLE src.public.gated")
        waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory'"
        [(backend,)] = wait_until(lambda: gate.execute(waiting).fetchall(), "the source to start")
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(psycopg.errors.QueryCanceled, match='catalog "src".*statement_timeout'):
                rows.result(timeout=20)
        finally:
            os.kill(backend, signal.SIGCONT)
    assert headgate.query("TABLE src.public.gated") == [(1,)]


def test_an_ordered_fragment_stays_in_order_through_a_common_table(headgate, large):
    headgate.attach("src", large)
    sql = "WITH c AS MATERIALIZED (SELECT n FROM src.public.numbers ORDER BY n DESC LIMIT 120000) TABLE c"
    with headgate.connect() as session:
        session.execute("SET pushdown_costing = off")
        assert [n for (n,) in session.execute(sql)] == list(range(ROWS, ROWS - 120_000, -1))


def test_remote_sql_names_the_user_and_the_query(headgate, large):
    headgate.attach("src", large)
    with headgate.connect() as session:
        first, second = (session.execute("TABLE src.public.running").fetchone()[0] for _ in range(2))
    assert re.search(r"/\* headgate user=admin query=[0-9a-f]{16} \*/", first)
    assert first != second


DIGITS = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(10))
ALIASES = "abcdefghijk"
SLOW = f"""SELECT a.n FROM {", ".join(f"digits {alias}" for alias in ALIASES)}
           WHERE {" + ".join(f"{alias}.n" for alias in ALIASES)} < 0"""


@pytest.mark.parametrize("kind", ["postgres", "mariadb", "sqlite"])
def test_caps_are_errors_that_name_the_option(request, headgate, kind):
    database = request.getfixturevalue(f"{kind}_database")
    database.execute("CREATE TABLE digits (n int)", f"INSERT INTO digits {DIGITS}")
    database.execute(f"CREATE VIEW slow AS {SLOW}")
    schema = {"postgres": "public", "sqlite": "main"}.get(kind) or database.dbname
    headgate.attach("src", database, max_connections=1, max_rows=9, statement_timeout=1)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match='catalog "src".*9 rows.*max_rows'):
        headgate.query(f"SELECT n FROM src.{schema}.digits")
    with pytest.raises(psycopg.errors.QueryCanceled, match='catalog "src".*1 s.*statement_timeout'):
        headgate.query(f"SELECT n FROM src.{schema}.slow")
    assert len(headgate.query(f"SELECT n FROM src.{schema}.digits WHERE n > 0")) == 9
