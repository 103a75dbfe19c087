"""Connections to sources: sharing them, stopping their queries, and living through their faults."""

import contextlib
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pyarrow
import pytest
from pyarrow import parquet

from harness.faulty_link import FaultyLink
from harness.headgate import options_clause
from harness.odbc import OverOdbc
from harness.process import HOST, SLOWNESS, free_port, wait_until
from harness.usage import children

ROWS = 200_000  # more than a stream's queue and a socket's buffers hold
PADDING = "x" * 100


@dataclass
class Source:
    """A database with the table `numbers`, the view `slow`, which takes a minute, and the view `endless`."""

    database: object
    attached: object
    schema: str

    def table(self, name):
        return f"src.{self.schema}.{name}"

    def sessions(self, busy_only=False):
        """The ids of Headgate's sessions there; or of those that run a query or are in a transaction."""
        if self.database.connection_type == "postgresql":
            sql = """SELECT pid, state <> 'idle' FROM pg_stat_activity WHERE datname = current_database()
                     AND pid <> pg_backend_pid() AND backend_type = 'client backend'"""
        else:
            sql = """SELECT id, command <> 'Sleep' FROM information_schema.processlist
                     WHERE id <> connection_id() AND user = 'tester'"""
        return [number for number, is_busy in self.database.query(sql) if is_busy or not busy_only]

    def end_sessions(self):
        is_postgres = self.database.connection_type == "postgresql"
        for number in self.sessions():
            self.database.execute(
                f"SELECT pg_terminate_backend({number})" if is_postgres else f"KILL {number}"
            )
        wait_until(lambda: not self.sessions(), "the sessions to end")

    def wait_until_asleep(self):
        """Gives the id of the session that is reading `slow`."""
        if self.database.connection_type == "postgresql":
            sql = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        else:
            sql = "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'"
        return wait_until(lambda: self.database.query(sql), "the source to start")[0][0]

    def wait_until_idle(self):
        wait_until(lambda: not self.sessions(busy_only=True), "the source to stop", seconds=10)


def fill_postgres(database):
    database.execute(
        f"CREATE TABLE numbers AS SELECT n, '{PADDING}'::text AS padding FROM generate_series(1, {ROWS}) n",
        "CREATE VIEW slow AS SELECT 1 AS n WHERE pg_sleep(60) IS NOT NULL",
        "CREATE VIEW endless AS SELECT a.n FROM numbers a, numbers b",
    )
    return "public"


def fill_mariadb(database):
    database.execute(
        f"CREATE TABLE numbers AS SELECT CAST(seq AS INT) AS n, '{PADDING}' AS padding FROM seq_1_to_{ROWS}",
        "CREATE VIEW slow AS SELECT n FROM numbers WHERE SLEEP(60) = 0",
        "CREATE VIEW endless AS SELECT a.n FROM numbers a, numbers b",
    )
    return database.dbname


def fill_sqlite(database):
    database.execute(
        f"""PRAGMA journal_mode = WAL; -- so that a reader does not stop writers
            CREATE TABLE numbers (n INTEGER, padding TEXT);
            WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {ROWS})
            INSERT INTO numbers SELECT n, '{PADDING}' FROM s;
            CREATE VIEW slow AS SELECT a.n FROM numbers a, numbers b WHERE a.n + b.n < 0;
            CREATE VIEW endless AS SELECT a.n FROM numbers a, numbers b;"""
    )
    return "main"


FILLERS = {"postgres": fill_postgres, "mariadb": fill_mariadb, "sqlite": fill_sqlite}
NATIVE = ["postgres", "mariadb"]
SERVERS = [*NATIVE, "postgres_odbc", "mariadb_odbc"]
ALL = [*SERVERS, "sqlite"]


def on(kinds):
    return pytest.mark.parametrize("source", kinds, indirect=True)


@pytest.fixture
def source(request):
    kind, _, is_over_odbc = request.param.partition("_")
    database = request.getfixturevalue(f"{kind}_database")
    return Source(database, OverOdbc(database) if is_over_odbc else database, FILLERS[kind](database))


@pytest.fixture
def server(headgate, source):
    headgate.attach("src", source.attached, max_connections=1, pool_timeout=30 * SLOWNESS)
    return headgate


@contextlib.contextmanager
def in_background(server, sql):
    """Gives the session that runs the query, and the future of its rows."""
    with ThreadPoolExecutor() as threads, server.connect() as connection:
        yield connection, threads.submit(lambda: connection.execute(sql).fetchall())


@contextlib.contextmanager
def unread_result(server, sql):
    """Runs a query, and reads no more than its first row until the iterator that it gives is used."""
    with server.connect() as connection, contextlib.closing(connection.cursor().stream(sql)) as rows:
        next(rows)
        yield rows


def count(server, source):
    return server.query(f"SELECT count(*) FROM {source.table('numbers')}")[0][0]


def processor_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[13])


@on(ALL)
def test_self_joins_share_one_connection(server, source):
    numbers = source.table("numbers")
    sql = f"""SELECT count(*), sum(c.n) FROM {numbers} a JOIN {numbers} b ON b.n = a.n + 1
              JOIN {numbers} c ON c.n = b.n + 1"""
    assert server.query(sql) == [(ROWS - 2, sum(range(3, ROWS + 1)))]


@on(ALL)
def test_a_changed_row_is_seen_at_once(server, source):
    sql = f"SELECT padding FROM {source.table('numbers')} WHERE n = 7"
    assert server.query(sql) == [(PADDING,)]
    source.database.execute("UPDATE numbers SET padding = 'new' WHERE n = 7")
    assert server.query(sql) == [("new",)]


@on(SERVERS)
def test_the_fragments_of_a_statement_see_one_snapshot(server, source):
    one = f"SELECT n, padding FROM {source.table('numbers')}"
    with unread_result(server, f"{one} UNION ALL {one}") as rows:
        source.database.execute("DELETE FROM numbers WHERE n > 10")
        assert 1 + sum(1 for _ in rows) == 2 * ROWS


@on(ALL)
def test_a_stalled_client_gives_up_the_connection(server, source):
    with unread_result(server, f"SELECT n, padding FROM {source.table('numbers')}") as rows:
        assert count(server, source) == ROWS
        assert len({n for n, padding in rows if padding == PADDING}) == ROWS - 1


@on(ALL)
def test_a_stalled_client_gives_up_the_connection_with_scans_still_to_come(server, source):
    one = f"SELECT n, padding FROM {source.table('numbers')}"
    with unread_result(server, f"{one} UNION ALL {one} WHERE n <= 5") as rows:
        assert count(server, source) == ROWS
        assert 1 + sum(1 for _ in rows) == ROWS + 5


@on(["postgres"])
def test_a_stalled_client_leaves_no_transaction_open(server, source):
    with unread_result(server, f"SELECT n, padding FROM {source.table('numbers')}") as rows:
        source.wait_until_idle()
        assert sum(1 for _ in rows) == ROWS - 1


def test_two_sources_named_in_either_order_do_not_deadlock(headgate, postgres_database, sqlite_database):
    for catalog, database in {"a": postgres_database, "b": sqlite_database}.items():
        database.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2)")
        headgate.attach(catalog, database, max_connections=1)
    queries = [
        "SELECT count(*) FROM a.public.t x, b.main.t y",
        "SELECT count(*) FROM b.main.t x, a.public.t y",
    ]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(headgate.query, queries * 40)) == [[(4,)]] * 80


@on(["postgres"])
def test_waiting_for_a_connection_ends(headgate, source):
    headgate.attach("src", source.attached, max_connections=1, pool_timeout=1)
    with in_background(headgate, f"SELECT * FROM {source.table('slow')}") as (connection, _):
        source.wait_until_asleep()
        with pytest.raises(psycopg.errors.TooManyConnections, match='catalog "src"'):
            count(headgate, source)
        connection.cancel()


@on(["sqlite"])
def test_cancel_ends_a_busy_driver(server, source):
    with in_background(server, f"SELECT * FROM {source.table('slow')}") as (connection, result):
        (child,) = wait_until(lambda: children(server.pid), "the driver to start")
        wait_until(lambda: processor_ticks(child) > 20, "the driver to be busy")
        connection.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            result.result(timeout=5)
    wait_until(lambda: not children(server.pid), "the driver to end", seconds=10)
    assert count(server, source) == ROWS


@on(SERVERS)
def test_cancel_reaches_the_source(server, source):
    with in_background(server, f"SELECT * FROM {source.table('slow')}") as (connection, result):
        source.wait_until_asleep()
        connection.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            result.result(timeout=5)
    source.wait_until_idle()
    assert count(server, source) == ROWS


@on(["mariadb_odbc"])
def test_cancel_reaches_a_source_that_is_slow_to_connect_to(headgate, source):
    with FaultyLink(source.database) as link:
        headgate.attach("src", OverOdbc(link.database), max_connections=1)
        with in_background(headgate, f"SELECT * FROM {source.table('slow')}") as (connection, result):
            source.wait_until_asleep()
            with link.turnstile:
                connection.cancel()
                assert isinstance(result.exception(), psycopg.errors.QueryCanceled)
                time.sleep(1.2)
        source.wait_until_idle()


@on([*NATIVE, "postgres_odbc", "sqlite"])
def test_an_early_limit_stops_the_source(server, source):
    early = f"SELECT n FROM {source.table('endless')} WHERE n % 2 = 0 LIMIT 3"
    assert len(server.query(early)) == 3
    # Here other fragments need the same transaction afterwards.
    sql = f"SELECT count(*) FROM ({early}) a, ({early}) b, {source.table('numbers')} c"
    assert server.query(sql) == [(9 * ROWS,)]
    if source.schema != "main":
        source.wait_until_idle()


@on(SERVERS)
def test_a_dead_idle_connection_is_replaced(server, source):
    assert count(server, source) == ROWS
    source.wait_until_idle()
    source.end_sessions()
    assert count(server, source) == ROWS


@on([*NATIVE, "postgres_odbc"])
def test_a_source_that_dies_in_mid_scan_is_an_error(server, source):
    with unread_result(server, f"SELECT n FROM {source.table('endless')}") as rows:
        source.end_sessions()
        with pytest.raises(psycopg.errors.ConnectionFailure, match='catalog "src"'):
            list(rows)
    assert count(server, source) == ROWS


@on(["sqlite"])
def test_a_driver_that_crashes_fails_one_query(server, source):
    with unread_result(server, f"SELECT n FROM {source.table('endless')}") as rows:
        (child,) = children(server.pid)
        os.kill(child, signal.SIGKILL)
        with pytest.raises(psycopg.errors.ConnectionFailure, match='catalog "src".*ended unexpectedly'):
            list(rows)
    assert count(server, source) == ROWS


@on(["postgres"])
def test_a_frozen_source_holds_nobody(headgate, source):
    headgate.attach("src", source.attached, connect_timeout=1, max_connections=1)
    assert count(headgate, source) == ROWS
    (backend,) = source.sessions()
    os.kill(backend, signal.SIGSTOP)
    try:
        with pytest.raises(psycopg.errors.ConnectionFailure, match="did not answer within 1 s"):
            headgate.query(f"SELECT * FROM {source.table('slow')}")
    finally:
        os.kill(backend, signal.SIGCONT)
    assert count(headgate, source) == ROWS


@on(["postgres"])
def test_cancel_and_shutdown_do_not_wait_for_a_frozen_scan(server, source, postgres):
    with in_background(server, f"SELECT * FROM {source.table('slow')}") as (connection, result):
        frozen = [source.wait_until_asleep(), postgres.daemon.process.pid]
        try:
            for process in frozen:
                os.kill(process, signal.SIGSTOP)
            connection.cancel()
            with pytest.raises(psycopg.errors.QueryCanceled):
                result.result(timeout=2)
            server.stop()
        finally:
            for process in frozen:
                os.kill(process, signal.SIGCONT)


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_cancel_does_not_wait_for_a_silent_source(headgate, kind):
    with socket.create_server((HOST, 0)) as silent:
        options = options_clause({"host": HOST, "port": silent.getsockname()[1], "user": "u"})
        database = options_clause({"database": "d"} if kind == "postgresql" else {})
        headgate.execute(
            f"CREATE CONNECTION c TYPE {kind}{options}",
            f"CREATE FOREIGN CATALOG src USING CONNECTION c{database}",
        )
        with in_background(headgate, "SELECT * FROM src.s.t") as (connection, result), silent.accept()[0]:
            connection.cancel()
            with pytest.raises(psycopg.errors.QueryCanceled):
                result.result(timeout=2)


def test_a_silent_source_cannot_hold_every_planning_thread(headgate):
    with socket.create_server((HOST, 0)) as silent, contextlib.ExitStack() as stack:
        options = options_clause(
            {"host": HOST, "port": silent.getsockname()[1], "user": "u", "connect_timeout": 60}
        )
        headgate.execute(
            f"CREATE CONNECTION c TYPE postgresql{options}",
            "CREATE FOREIGN CATALOG src USING CONNECTION c OPTIONS (database 'd')",
        )
        clients = [stack.enter_context(contextlib.closing(headgate.connect())).pgconn for _ in range(300)]
        for client in clients:
            client.send_query(b"SELECT * FROM src.s.t")

        def answered():
            for client in clients:
                client.consume_input()
            return [client for client in clients if not client.is_busy()]

        wait_until(lambda: len(answered()) == 300 - 64, "all but the patient statements to fail")
        assert all(b"is not answering" in client.get_result().error_message for client in answered())
        assert headgate.query("SELECT 1") == [(1,)]


@on(SERVERS)
@pytest.mark.parametrize("fault", ["port", "password"])
def test_a_failure_to_connect_names_the_source_and_no_secret(headgate, source, fault):
    wrong = {"port": {"port": free_port()}, "password": {"password": "not-the-password"}}[fault]
    database = type(source.database)(**vars(source.database) | wrong)
    headgate.attach("src", OverOdbc(database) if source.attached is not source.database else database)
    with pytest.raises(psycopg.OperationalError, match='catalog "src".*could not connect') as failure:
        count(headgate, source)
    assert failure.value.sqlstate == "08001"
    assert source.attached is not source.database or f"port {database.port}" in str(failure.value)
    assert database.password not in str(failure.value) + headgate.log()


def test_the_servers_own_credentials_are_not_lent(start_headgate, postgres_database, tmp_path):
    passwords = tmp_path / ".pgpass"
    passwords.write_text(f"*:*:*:*:{postgres_database.password}\n")
    passwords.chmod(0o600)
    headgate = start_headgate(environment={"PGPASSWORD": postgres_database.password, "HOME": str(tmp_path)})
    headgate.attach("pg", postgres_database, password="")
    with pytest.raises(psycopg.OperationalError, match="no password supplied"):
        headgate.query("SELECT * FROM pg.public.t")


@pytest.mark.parametrize(
    ("clause", "sqlstate"),
    [
        ("postgresql OPTIONS (host '127.0.0.1', user 'u', passfile 'x')", "HV00D"),
        ("postgresql OPTIONS (host '127.0.0.1', user 'u', port 'x')", "22023"),
        ("postgresql OPTIONS (host '127.0.0.1', user 'u', sslmode 'verify')", "22023"),
        ("mysql OPTIONS (host '127.0.0.1', user 'u', max_connections '0')", "22023"),
        ("mysql OPTIONS (user 'u')", "22023"),
        ("odbc OPTIONS (connection_string '')", "22023"),
        ("gopher OPTIONS (host '127.0.0.1')", "0A000"),
    ],
)
def test_bad_options_are_refused(module_headgate, clause, sqlstate):
    with pytest.raises(psycopg.Error) as failure:
        module_headgate.execute(f"CREATE CONNECTION c TYPE {clause}")
    assert failure.value.sqlstate == sqlstate


@on(NATIVE)
def test_required_tls_is_not_skipped(headgate, source):
    headgate.attach("src", source.attached, sslmode="require")
    with pytest.raises(psycopg.OperationalError, match="SSL|TLS"):
        count(headgate, source)


@on(ALL)
def test_new_tables_and_columns_are_seen_at_once(server, source):
    with pytest.raises(psycopg.errors.UndefinedTable):
        server.query(f"SELECT a FROM {source.table('fresh')}")
    source.database.execute("CREATE TABLE fresh (a int)", "INSERT INTO fresh VALUES (1)")
    assert server.query(f"SELECT a FROM {source.table('fresh')}") == [(1,)]
    source.database.execute("ALTER TABLE fresh ADD COLUMN b int DEFAULT 2")
    assert server.query(f"SELECT b FROM {source.table('fresh')}") == [(2,)]


@on(ALL)
def test_a_changed_table_is_seen_at_once(server, source):
    sql = f"SELECT * FROM {source.table('t')}"
    versions = [
        ("a int", "1"),
        ("a decimal(5,2)", "1.25"),
        ("a decimal(7,4)", "1.2345"),
        ("b decimal(7,4)", "1.2345"),
    ]
    for column, value in versions:
        source.database.execute(
            "DROP TABLE IF EXISTS t", f"CREATE TABLE t ({column})", f"INSERT INTO t VALUES ({value})"
        )
        assert server.query_text(sql) == [(value,)]
    source.database.execute("DROP TABLE t")
    with pytest.raises(psycopg.errors.UndefinedTable):
        server.query(sql)


@on(["postgres"])
def test_names_in_another_case(server, source):
    sql = f"SELECT a FROM {source.table('orders')}"
    source.database.execute('CREATE TABLE "Orders" AS SELECT 1 AS a')
    assert server.query(sql) == [(1,)]
    source.database.execute('CREATE TABLE "ORDERS" AS SELECT 2 AS a')
    with pytest.raises(psycopg.errors.AmbiguousAlias):
        server.query(sql)
    source.database.execute("CREATE TABLE orders AS SELECT 3 AS a")
    assert server.query(sql) == [(3,)]


def test_a_missing_sqlite_file_is_not_created(headgate, sqlite_database):
    headgate.attach("lite", sqlite_database)
    with pytest.raises(psycopg.OperationalError, match="file is missing"):
        headgate.query("SELECT * FROM lite.main.t")
    assert not sqlite_database.path.exists()


@on(["postgres"])
def test_dropping_a_connection_closes_it(server, source):
    assert count(server, source) == ROWS
    server.execute("DROP CATALOG src", "DROP CONNECTION src_connection")
    wait_until(lambda: not source.sessions(), "the connection to close", seconds=10)


def repeatable(server):
    connection = server.connect(autocommit=False)
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    return connection


def count_in(connection, source):
    return connection.execute(f"SELECT count(*) FROM {source.table('numbers')}").fetchone()[0]


@on(ALL)
def test_repeatable_read_keeps_one_snapshot_for_statements_and_cursors(server, source):
    sql = f"SELECT n, padding FROM {source.table('numbers')}"
    with repeatable(server) as connection:
        assert count_in(connection, source) == ROWS
        source.database.execute("DELETE FROM numbers WHERE n <= 10")
        with connection.cursor("a") as first, connection.cursor("b") as second:
            assert len(first.execute(sql).fetchmany(5) + second.execute(sql).fetchmany(5)) == 10
            assert connection.execute("MOVE ALL IN a").statusmessage == f"MOVE {ROWS - 5}"
        assert count_in(connection, source) == ROWS
        connection.commit()
        assert count_in(connection, source) == ROWS - 10


@on(NATIVE)
def test_repeatable_read_outlives_a_cancel_an_error_and_a_limit(server, source):
    source.database.execute("CREATE VIEW failing AS SELECT (SELECT n FROM numbers) AS n")
    with repeatable(server) as connection, ThreadPoolExecutor() as threads:
        assert count_in(connection, source) == ROWS
        source.database.execute("DELETE FROM numbers WHERE n <= 10")
        with pytest.raises(psycopg.errors.QueryCanceled), connection.transaction():
            threads.submit(lambda: source.wait_until_asleep() and connection.cancel())
            connection.execute(f"SELECT * FROM {source.table('slow')}")
        with pytest.raises(psycopg.Error, match="more than"), connection.transaction():
            connection.execute(f"SELECT * FROM {source.table('failing')}")
        early = f"SELECT n FROM {source.table('endless')} WHERE n % 2 = 0 LIMIT 3"
        assert connection.execute(early).rowcount == 3
        assert count_in(connection, source) == ROWS
    source.wait_until_idle()


@on(["postgres"])
def test_transactions_that_keep_every_connection_can_read_the_catalogs(headgate, source):
    headgate.attach("src", source.attached, max_connections=2, pool_timeout=2)
    headgate.execute(f"CREATE VIEW copied AS SELECT * FROM {source.table('numbers')}")
    columns = "SELECT column_name FROM information_schema.columns WHERE table_name = %s ORDER BY 1"
    expected = source.database.query(columns, ["numbers"])
    others = """SELECT count(*) FROM pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL"""
    with repeatable(headgate) as first, repeatable(headgate) as second:
        assert count_in(first, source) == count_in(second, source) == ROWS
        assert first.execute(columns, ["numbers"]).fetchall() == expected
        assert second.execute(columns, ["copied"]).fetchall() == expected
        wait_until(lambda: source.database.query(others) == [(2,)], "the spare connection to close")


@on(SERVERS)
def test_a_lost_snapshot_is_an_error(server, source):
    with repeatable(server) as connection:
        assert count_in(connection, source) == ROWS
        source.end_sessions()
        with pytest.raises(psycopg.Error), connection.transaction():
            count_in(connection, source)
        with pytest.raises(psycopg.errors.SerializationFailure, match='catalog "src"'):
            count_in(connection, source)
        connection.rollback()
        assert count_in(connection, source) == ROWS


@on(["postgres"])
@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
def test_a_held_cursor_keeps_its_rows_and_gives_up_the_connection(server, source, level):
    with server.connect() as connection:
        connection.execute(f"BEGIN ISOLATION LEVEL {level}")
        connection.execute(f"DECLARE c CURSOR WITH HOLD FOR SELECT n, padding FROM {source.table('numbers')}")
        connection.execute("COMMIT")
        source.database.execute("DELETE FROM numbers WHERE n <= 10")
        assert count(server, source) == ROWS - 10
        assert connection.execute("MOVE ALL IN c").statusmessage == f"MOVE {ROWS}"


def test_repeatable_read_refuses_files_that_changed(headgate, tmp_path):
    parquet.write_table(pyarrow.table({"n": [1]}), tmp_path / "a.parquet")
    headgate.add_parquet_table("t", tmp_path / "*.parquet")
    sql = "SELECT sum(n) FROM t"
    with repeatable(headgate) as connection:
        assert connection.execute(sql).fetchall() == connection.execute(sql).fetchall() == [(1,)]
        parquet.write_table(pyarrow.table({"n": [2]}), tmp_path / "b.parquet")
        with pytest.raises(psycopg.errors.SerializationFailure):
            connection.execute(sql)
        connection.rollback()
        assert connection.execute(sql).fetchall() == [(3,)]
