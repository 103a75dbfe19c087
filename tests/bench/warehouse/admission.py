"""What the queues of warehouses cost and bring.

A stopped warehouse's first answer, the memory of a full queue, short queries among long ones, and a point
query beside another build's.
"""

import argparse
import itertools
import os
import resource
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.endpoint import PROGRAMS, client_environment
from harness.headgate import HeadgateServer
from harness.usage import cpu_seconds, resident_bytes
from warehouse.workload_helpers import Warehouse

ROW_COUNT = 1_000_000
LONG_ROWS = 3_000_000
LONG_CLIENTS = 40
POINT_STATEMENTS = 20_000
POINT_ROUNDS = 7
QUEUE_LENGTH = 1000


def load_accounts(server, path):
    if not path.exists():
        ids = pa.array(range(1, ROW_COUNT + 1))
        pq.write_table(pa.table({"id": ids, "balance": pc.multiply(ids, 7)}), path, row_group_size=100_000)
        os.utime(path, (0, 0))  # so that it may be cached at once
    server.add_parquet_table("accounts", path)


def time_answer(client, sql, expected):
    started = time.perf_counter()
    assert client.run(sql) == [(str(expected),)], sql
    return 1000 * (time.perf_counter() - started)


def summarize(milliseconds):
    slow = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    median, worst = statistics.median(milliseconds), max(milliseconds)
    return f"median {median:.2f} ms, 95th percentile {slow:.2f}, worst {worst:.2f}"


def first_answers(server):
    queries = {
        "SELECT 1": 1,
        "SELECT balance FROM accounts WHERE id = 500000": 3_500_000,
        "SELECT sum(balance) FROM accounts": 7 * ROW_COUNT * (ROW_COUNT + 1) // 2,
    }
    with Warehouse(server) as warehouse:
        client = warehouse.client()
        for sql, expected in queries.items():
            times = []
            for _ in range(50):
                warehouse.admin.execute(f"STOP WAREHOUSE {warehouse.name}")
                warehouse.await_status(state="STOPPED")
                times.append(time_answer(client, sql, expected))
            print(f"Stopped, {sql}: {summarize(times)}", flush=True)


def short_among_long(server, is_learned, seconds):
    """The long query's plan does not show its length. Under a new column name it has a new shape."""
    names = itertools.repeat(0) if is_learned else itertools.count(1)
    is_over = threading.Event()

    def run_long(client):
        sql = f"SELECT count(*) AS n{next(names)} FROM generate_series(1, {LONG_ROWS}) n WHERE n % 3 = 0"
        return time_answer(client, sql, LONG_ROWS // 3)

    def repeat_long(client):
        return [run_long(client) for _ in iter(is_over.is_set, True)]

    with Warehouse(server) as warehouse, ThreadPoolExecutor(LONG_CLIENTS) as pool:
        client = warehouse.client()
        run_long(client)
        outcomes = pool.map(repeat_long, [warehouse.client() for _ in range(LONG_CLIENTS)])
        short, deadline = [], time.monotonic() + seconds
        try:
            while time.monotonic() < deadline:
                time.sleep(0.02)
                short.append(time_answer(client, "SELECT balance FROM accounts WHERE id = 7", 49))
        finally:
            is_over.set()
        long = list(itertools.chain(*outcomes))
    label = "Learned" if is_learned else "Not learned"
    print(f"{label}, {len(short)} short: {summarize(short)}")
    print(f"{label}, {len(long)} long: {summarize(long)}", flush=True)


def full_queue(server):
    sql = "SELECT balance FROM accounts WHERE id = 7"
    with Warehouse(server) as warehouse:
        sleepers = warehouse.fill()
        clients = [warehouse.client() for _ in range(QUEUE_LENGTH)]
        before = resident_bytes(server.pid)
        for client in clients:
            warehouse.enqueue(sql, client)
        each = (resident_bytes(server.pid) - before) / QUEUE_LENGTH
        started = time.perf_counter()
        sleepers[0].cancel()
        assert all(client.rows() == [("49",)] for client in clients)
        seconds = time.perf_counter() - started
    print(
        f"Full queue: {each / 1000:.0f} kB for each, all through one seat in {1000 * seconds:.0f} ms",
        flush=True,
    )


def point_microseconds(server, script):
    """Of the server's processor time."""
    command = [PROGRAMS / "pgbench", "--no-vacuum", "--protocol=prepared", f"--file={script}"]
    command += [f"--transactions={POINT_STATEMENTS}", server.conninfo(sslmode="disable")]
    before = cpu_seconds(server.pid)
    subprocess.run(command, check=True, capture_output=True, env=client_environment())
    return 1e6 * (cpu_seconds(server.pid) - before) / POINT_STATEMENTS


def point_queries(servers, script):
    script.write_text(f"\\set id random(1, {ROW_COUNT})\nSELECT balance FROM accounts WHERE id = :id;\n")
    rounds = [[point_microseconds(server, script) for server in servers] for _ in range(POINT_ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"Point query: {ours:.1f} µs, and {theirs:.1f} on the other build ({ours / theirs - 1:+.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of each run of short and long queries")
    parser.add_argument("--against", type=Path, metavar="BINARY", help="another build, for the point query")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name, HeadgateServer(Path(name, "server")) as server:
        accounts = Path(name, "accounts.parquet")
        load_accounts(server, accounts)
        first_answers(server)
        full_queue(server)
        for is_learned in (False, True):
            short_among_long(server, is_learned, options.seconds)
        if options.against is not None:
            with HeadgateServer(Path(name, "other"), binary=options.against) as other:
                load_accounts(other, accounts)
                point_queries((server, other), Path(name, "point.sql"))


if __name__ == "__main__":
    main()
