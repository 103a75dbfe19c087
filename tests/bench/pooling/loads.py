"""What one contestant does in one turn. Each load's `measure` returns figures under the names of COLUMNS."""

import contextlib
import dataclasses
import os
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.sending import drain
from clients.raw_client import COPY_DONE, RawClient, copy_data, query
from harness.endpoint import PROGRAMS, client_environment
from harness.process import wait_until

THROUGHPUT, LATENCY, EFFICIENCY = "transactions/s", "p99, ms", "queries/CPU s"
BANDWIDTH, COST, CORES = "MB/s", "CPU ms/GB", "proxy's cores"
COLUMNS = {
    THROUGHPUT: ",.0f",
    LATENCY: ".3f",
    EFFICIENCY: ",.0f",
    BANDWIDTH: ",.0f",
    COST: ",.0f",
    CORES: ".2f",
}

WARM_UP_SECONDS = 0.3
SCRIPTS = {"select": ("select-only", 1), "tpcb": ("tpcb-like", 7)}  # pgbench's name, and queries in each run
LAKE_QUERY = "SELECT count(DISTINCT l_comment), sum(l_orderkey) FROM large WHERE l_comment LIKE '%1%such%'"


def logged_latencies(folder, start, end):
    """In milliseconds and in order, of the transactions that ended between two times of day."""
    latencies = []
    for path in folder.iterdir():
        for line in path.read_bytes().splitlines():
            _, _, microseconds, _, second, fraction, *_ = line.split()
            if start <= int(second) + int(fraction) / 1e6 < end:
                latencies.append(int(microseconds) / 1000)
    return sorted(latencies)


@dataclasses.dataclass
class Pgbench:
    """Only a window in the middle of the run counts, so that log-ins and the filling of the pool do not."""

    script: str
    protocol: str
    clients: int
    sslmode: str = "disable"
    rate: int | None = None  # A transaction's latency then starts when it was due.

    def measure(self, contestant, source, seconds):
        if self.script == "tpcb":
            source.database.execute("TRUNCATE pgbench_history", "VACUUM pgbench_branches, pgbench_tellers")
        with tempfile.TemporaryDirectory() as folder:
            with self.running(contestant, Path(folder)):
                time.sleep(WARM_UP_SECONDS)
                start, cpu_before = time.time(), contestant.cpu_seconds()
                time.sleep(seconds)
                end, cpu = time.time(), contestant.cpu_seconds() - cpu_before
            latencies = logged_latencies(Path(folder), start, end)
        if not latencies:
            raise RuntimeError(f"{contestant.name} finished no transaction in {seconds} s")
        figures = {THROUGHPUT: len(latencies) / (end - start), LATENCY: latencies[len(latencies) * 99 // 100]}
        if cpu:
            figures |= {
                EFFICIENCY: len(latencies) * SCRIPTS[self.script][1] / cpu,
                CORES: cpu / (end - start),
            }
        return figures

    @contextlib.contextmanager
    def running(self, contestant, folder):
        """The block starts once every client has connected, which is when pgbench starts to log."""
        command = [PROGRAMS / "pgbench", "--no-vacuum", "--time=86400", "--log"]
        command += [f"--builtin={SCRIPTS[self.script][0]}", f"--protocol={self.protocol}"]
        command += [f"--client={self.clients}", f"--jobs={min(self.clients, os.cpu_count())}"]
        command += [f"--rate={self.rate}"] if self.rate else []
        command += [contestant.endpoint.conninfo(sslmode=self.sslmode)]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, cwd=folder, env=client_environment(), **output) as pgbench:

            def has_begun():
                return pgbench.poll() is not None or any(path.stat().st_size for path in folder.iterdir())

            try:
                wait_until(has_begun, "pgbench's first transactions")
                yield
                pgbench.send_signal(signal.SIGALRM)  # as its own timer would, so each client ends cleanly
                report = pgbench.communicate(timeout=60)[0]
            finally:
                pgbench.kill()
        if pgbench.returncode != 0:
            raise RuntimeError(f"pgbench failed on {contestant.name}:\n{report[-2000:]}")


@contextlib.contextmanager
def busy_lake(server):
    """Two sessions repeat a heavy query, so that the workers have no rest between one run and the next."""
    is_over = threading.Event()

    def repeat():
        with server.connect() as connection:
            connection.execute("SET use_cached_result = off")
            while not is_over.is_set():
                connection.execute(LAKE_QUERY)

    with ThreadPoolExecutor() as threads:
        sessions = [threads.submit(repeat) for _ in range(2)]
        try:
            yield
        finally:
            is_over.set()
        for session in sessions:
            session.result()


class Transfer:
    """One client moves much data, again and again. `move` returns the bytes of one time."""

    def measure(self, contestant, source, seconds):
        with RawClient(contestant.endpoint).log_in() as client:
            client.exchange(query("TRUNCATE arrivals"))
            size, start, cpu_before = 0, time.monotonic(), contestant.cpu_seconds()
            while (elapsed := time.monotonic() - start) < seconds:
                size += self.move(client)
            cpu = contestant.cpu_seconds() - cpu_before
        figures = {BANDWIDTH: size / elapsed / 1e6}
        return figures | {COST: cpu * 1e12 / size, CORES: cpu / elapsed} if cpu else figures


@dataclasses.dataclass
class Download(Transfer):
    sql: str

    def move(self, client):
        return drain(client, self.sql)


class Upload(Transfer):
    """In messages of about 8 kB, as psql sends them."""

    ROWS, PIECES = 80 * 128, 32
    PIECE = copy_data((b"1234567\t" + b"x" * 92 + b"\n") * 80) * 128

    def move(self, client):
        client.send(query("COPY arrivals FROM STDIN"))
        client.receive_through("G")
        for _ in range(self.PIECES):
            client.send(self.PIECE)
        client.send(COPY_DONE)
        replies = client.receive_through()
        assert replies[0] == ("C", b"COPY %d\0" % (self.ROWS * self.PIECES)), replies
        return len(self.PIECE) * self.PIECES
