"""The server CPU time that it takes to send all of a table to a client, on Headgate and on PostgreSQL.

    .venv/bin/python tests/bench/sending.py .cache/tpch/1-generated/lineitem.parquet

Headgate decodes the file each time, with its caches off. PostgreSQL has the table in its shared buffers. The
kernel's time counts for both. Exits with 1 if Headgate takes half of PostgreSQL's time, or more.
"""

import struct
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.sources import load_postgres
from clients.raw_client import SYNC, RawClient, bind, execute, parse, query
from harness.headgate import HeadgateServer
from harness.postgres import PostgresServer
from harness.usage import cpu_seconds

REPEATS = 3
READY = b"Z\0\0\0\5I"
CASES = {
    "SELECT, text": ("SELECT * FROM lineitem", 0),
    "SELECT, binary": ("SELECT * FROM lineitem", 1),
    "COPY, text": ("COPY lineitem TO STDOUT", 0),
    "COPY, CSV": ("COPY lineitem TO STDOUT (FORMAT csv)", 0),
    "COPY, binary": ("COPY lineitem TO STDOUT (FORMAT binary)", 0),
}


def drain(client, sql, result_format=0, pause_seconds=0):
    """Reads the bytes without decoding them, with a pause for each MB, and returns how many there were."""
    client.send(parse(sql), bind(results=[result_format]), execute(), SYNC)
    total, tail = 0, b""
    while not tail.endswith(READY):
        piece = client.input.read1(1 << 20)
        assert piece, "the server closed the connection"
        total, tail = total + len(piece), (tail + piece[-64:])[-64:]
        if pause_seconds:
            time.sleep(pause_seconds * len(piece) / (1 << 20))
    assert sql.split()[0].encode() + b" " in tail, tail
    return total


def read_result(endpoint, sql, pause_seconds):
    with RawClient(endpoint).log_in() as client:
        return drain(client, sql, pause_seconds=pause_seconds)


def measure(client, pid, case):
    """The least CPU seconds of a few runs, and the bytes sent."""
    runs = []
    for _ in range(REPEATS):
        start = cpu_seconds(pid)
        size = drain(client, *case)
        runs.append((cpu_seconds(pid) - start, size))
    return min(runs)


def compare(headgate, oracle):
    with RawClient(headgate).log_in() as ours, RawClient(oracle).log_in() as theirs:
        ours.exchange(query("SET use_column_cache = off; SET use_cached_result = off"))
        (backend,) = struct.unpack("!I", theirs.key[:4])
        ratios = []
        for name, case in CASES.items():
            our_seconds, size = measure(ours, headgate.pid, case)
            their_seconds, their_size = measure(theirs, backend, case)
            assert size == their_size, (size, their_size)
            ratios.append(our_seconds / their_seconds)
            print(
                f"{name:15} {size / 1e6:5.0f} MB   Headgate {our_seconds:5.2f} s   "
                f"PostgreSQL {their_seconds:5.2f} s   ratio {ratios[-1]:.2f}",
                flush=True,
            )
        return max(ratios)


def main(path, directory):
    with HeadgateServer(directory) as headgate, PostgresServer(shared_buffers="4GB") as postgres:
        headgate.add_parquet_table("lineitem", path)
        oracle = load_postgres(postgres, {"lineitem": path}, index_statements=[])
        oracle.execute("CREATE EXTENSION pg_prewarm", "SELECT pg_prewarm('lineitem')")
        return compare(headgate, oracle) < 0.5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(0 if main(Path(sys.argv[1]).resolve(), Path(temporary)) else 1)
