"""Results and queries that last: slow clients, cancels, hang-ups and shutdowns."""

import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw_client import FLUSH, SYNC, RawClient, bind, execute, parse, query

from harness.endpoint import client_environment
from harness.process import HOST, wait_until
from harness.sanitizer import IS_SANITIZED
from harness.usage import cpu_seconds, resident_bytes

ROW_COUNT = 200_000
# Each would take hours.
ENDLESS_WORK = "SELECT count(*) FROM numbers a, numbers b, numbers c WHERE a.n + b.n <> c.n"
ENDLESS_ROWS = "SELECT a.n, b.n, 'some text to fill the socket with' FROM numbers a, numbers b"
CANCELED = [("E", "ERROR", "57014", None), ("Z", b"I")]


@pytest.fixture(scope="module")
def numbers_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("lake") / "numbers.parquet"
    pq.write_table(pa.table({"n": range(ROW_COUNT)}), path, row_group_size=20_000)
    return path


@pytest.fixture
def server(start_headgate, numbers_file):
    server = start_headgate("--threads", "4")
    server.add_parquet_table("numbers", numbers_file)
    return server


@pytest.fixture
def client(server):
    with RawClient(server).log_in() as client:
        yield client


def wait_until_busy(server):
    start = cpu_seconds(server.pid)
    wait_until(lambda: cpu_seconds(server.pid) > start + 0.1, "the server to work")


def wait_until_idle(server):
    def is_idle():
        start = cpu_seconds(server.pid)
        time.sleep(0.3)
        # ThreadSanitizer has a thread that wakes ten times a second.
        return cpu_seconds(server.pid) - start <= (0.001 if IS_SANITIZED else 0)

    wait_until(is_idle, "the server to fall idle")


def assert_still_usable(client):
    assert client.exchange(query("SELECT count(*) FROM numbers"))[1][1].endswith(b"%d" % ROW_COUNT)


def first_cells(replies):
    return [int(reply[1][6:]) for reply in replies if reply[0] == "D"]


@pytest.mark.parametrize("sslmode", ["disable", "require"])
def test_a_result_larger_than_every_buffer_arrives_whole_and_in_order(server, sslmode):
    padding = "x" * 150
    with server.connect(sslmode=sslmode) as connection:
        connection.pgconn.send_query(f"SELECT n, '{padding}' FROM numbers ORDER BY n DESC".encode())
        wait_until_idle(server)
        (result,) = iter(connection.pgconn.get_result, None)
    assert [int(result.get_value(row, 0)) for row in range(result.ntuples)] == list(
        reversed(range(ROW_COUNT))
    )


@pytest.mark.parametrize("order", ["", "ORDER BY n"])
@pytest.mark.parametrize("limit", [700, 2048, 5000])
def test_a_suspended_portal_loses_no_rows(client, order, limit):
    client.exchange(query("BEGIN"), parse(f"SELECT n FROM numbers {order}"), bind(), SYNC)
    pages = [first_cells(client.exchange(execute(limit=limit), SYNC)) for _ in range(ROW_COUNT // limit + 1)]
    assert {len(page) for page in pages[:-1]} == {limit}
    numbers = [number for page in pages for number in page]
    assert (numbers if order else sorted(numbers)) == list(range(ROW_COUNT))


def test_a_suspended_portal_does_no_work_and_can_be_abandoned(server, client):
    replies = client.exchange(query("BEGIN"), parse(ENDLESS_ROWS), bind(), execute(limit=1), SYNC)
    assert replies[-2:] == [("s", b""), ("Z", b"T")]
    wait_until_idle(server)
    client.exchange(query("ROLLBACK"))
    assert_still_usable(client)


def test_a_client_that_does_not_read_costs_little_memory_and_can_cancel(server, client):
    before = resident_bytes(server.pid)
    client.send(query(ENDLESS_ROWS))
    wait_until_idle(server)
    assert IS_SANITIZED or resident_bytes(server.pid) - before < 100e6
    client.cancel()
    assert client.receive_through()[-2:] == CANCELED
    assert_still_usable(client)


def test_a_pipeline_whose_replies_are_not_read_waits(server, client):
    count = 400
    before = resident_bytes(server.pid)
    client.send(parse("SELECT repeat('x', 1000000)"), *[bind() + execute()] * count, SYNC)
    wait_until_idle(server)
    assert IS_SANITIZED or resident_bytes(server.pid) - before < 200e6
    assert sum(client.receive()[0] == "D" for _ in range(3 * count + 2)) == count


def test_an_idle_timeout_does_not_cut_a_reply_short(server):
    with RawClient(server).log_in() as client:
        client.send(query("SET idle_session_timeout = 10; SELECT repeat('x', 20000000)"))
        client.receive_through("T")
        time.sleep(1.5)
        assert [reply[0] for reply in client.receive_through()] == list("DCZ")
        assert client.receive_through() == [("E", "FATAL", "57P05", None)]


def test_only_the_right_key_cancels(server, client):
    client.send(query(ENDLESS_WORK))
    wait_until_busy(server)
    client.cancel(client.key[:4] + bytes(byte ^ 1 for byte in client.key[4:]))
    wait_until_busy(server)
    client.cancel()
    assert client.receive_through()[-2:] == CANCELED


def test_a_cancel_between_queries_does_nothing(client):
    client.cancel()
    assert_still_usable(client)


def test_a_cancel_stops_planning_that_waits_on_a_frozen_source(server, client):
    with socket.create_server((HOST, 0)) as frozen:
        options = f"host '{HOST}', port '{frozen.getsockname()[1]}', user 'u', password 'p'"
        server.execute(
            f"CREATE CONNECTION frozen TYPE postgresql OPTIONS ({options})",
            "CREATE FOREIGN CATALOG ice USING CONNECTION frozen OPTIONS (database 'd')",
        )
        client.send(query("SELECT * FROM ice.public.anything"))
        with frozen.accept()[0]:
            assert server.query("SELECT 1") == [(1,)]
            client.cancel()
            assert [reply[:3] for reply in client.receive_through()] == [reply[:3] for reply in CANCELED]


@pytest.mark.parametrize("how", ["cancel", "hang up"])
def test_a_query_that_waits_on_a_source_is_stopped_there_too(server, client, postgres_database, how):
    postgres_database.execute("CREATE VIEW sleeper AS SELECT 1 AS n FROM pg_sleep(3600)")
    server.attach("pg", postgres_database)
    sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    client.send(query("SELECT n FROM pg.public.sleeper"))
    wait_until(lambda: postgres_database.query(sleepers), "the source to start")
    if how == "cancel":
        client.cancel()
        assert client.receive_through()[-2:] == CANCELED
    else:
        client.close()
    wait_until(lambda: not postgres_database.query(sleepers), "the source to stop")


def test_control_c_in_psql_cancels(server):
    command = server.psql_command("-c", ENDLESS_WORK)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=client_environment()) as psql:
        wait_until_busy(server)
        psql.send_signal(signal.SIGINT)
        assert "canceling statement due to user request" in psql.communicate(timeout=60)[1]


@pytest.mark.parametrize("sql", [ENDLESS_WORK, f"EXPLAIN ANALYZE {ENDLESS_WORK}"])
@pytest.mark.parametrize("prepare", [False, True])
def test_statement_timeout_stops_one_statement(server, sql, prepare):
    with server.connect(options="-c statement_timeout=500") as connection:
        with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
            connection.execute(sql, prepare=prepare)
        assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_statement_timeout_does_not_count_the_time_between_messages(server):
    with RawClient(server).log_in(statement_timeout="500") as client:
        client.send(parse("SELECT 1"), FLUSH)
        client.receive_through("1")
        time.sleep(0.6)
        assert first_cells(client.exchange(bind(), execute(), SYNC)) == [1]


@pytest.mark.parametrize("sql", [ENDLESS_WORK, ENDLESS_ROWS])
@pytest.mark.parametrize("follows", [b"", query("SELECT 1")], ids=["alone", "pipelined"])
def test_a_client_that_hangs_up_stops_its_query(server, client, sql, follows):
    client.send(query(sql))
    if sql == ENDLESS_ROWS:
        client.receive_through("D")
    else:
        wait_until_busy(server)
    client.send(follows)
    client.close()
    wait_until_idle(server)
    assert server.query("SELECT 1") == [(1,)]


def test_a_client_that_hangs_up_is_rolled_back(server, client):
    client.exchange(query("BEGIN; CREATE VIEW unfinished AS SELECT 1 AS n"))
    client.close()
    wait_until_idle(server)
    with pytest.raises(psycopg.errors.UndefinedTable):
        server.query("SELECT * FROM unfinished")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_shutdown_tells_every_client_and_waits_for_none(server, how):
    idle, suspended, working, stalled = (RawClient(server).log_in() for _ in range(4))
    with idle, suspended, working, stalled, RawClient(server) as silent:
        suspended.exchange(query("BEGIN"), parse(ENDLESS_ROWS), bind(), execute(limit=1), SYNC)
        stalled.send(query(ENDLESS_ROWS))
        wait_until_idle(server)
        working.send(query(ENDLESS_WORK))
        wait_until_busy(server)
        daemon, server.daemon = server.daemon, None
        assert daemon.stop(how) == 0, server.log()
        for client in [idle, suspended, working, silent]:
            assert [reply for reply in client.receive_through() if reply[0] != "T"] == [
                ("E", "FATAL", "57P01", None)
            ]


def test_many_clients_at_once_each_get_their_own_answers(server):
    def work(number):
        with server.connect(sslmode=["disable", "require"][number % 2]) as connection:
            sql = "SELECT n FROM numbers WHERE n = %s"
            return [connection.execute(sql, [number * 100 + step]).fetchone()[0] for step in range(20)]

    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(work, range(48))) == [list(range(n * 100, n * 100 + 20)) for n in range(48)]


def test_slow_statements_do_not_hold_up_a_crowd_of_quick_ones(start_headgate):
    server = start_headgate("--threads=1")
    all_connected = threading.Barrier(24)

    def run(number):
        with server.connect() as connection:
            all_connected.wait()
            for step in range(100):
                if step == 50 and number % 2 == 0:
                    with pytest.raises(psycopg.errors.QueryCanceled):
                        connection.execute("SELECT pg_sleep(600)")
                assert connection.execute("SELECT %s + 1", [step]).fetchone() == (step + 1,)

    sleeping = "SELECT pid FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)'"
    with ThreadPoolExecutor(24) as clients:
        runs = [clients.submit(run, number) for number in range(24)]
        for quick in runs[1::2]:
            quick.result()
        while not all(each.done() for each in runs):
            server.execute(f"SELECT pg_cancel_backend(pid) FROM ({sleeping} AND state = 'active') s")
        for slow in runs[::2]:
            slow.result()
