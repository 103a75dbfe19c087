"""How quickly the server starts, answers and stops, and what a slow client costs it.

    .venv/bin/python tests/bench/responsiveness.py [LINEITEM.parquet]

The large result is that file, or else six million made-up rows.
"""

import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.sending import read_result
from harness.endpoint import PROGRAMS, client_environment
from harness.headgate import HeadgateServer
from harness.postgres import PostgresServer
from harness.usage import resident_bytes

ROW_COUNT = 6_000_000
REPEATS = 9
ENDLESS_WORK = "SELECT count(*) FROM large a, large b WHERE a.l_orderkey + b.l_orderkey <> 5"


def report(what, milliseconds):
    print(f"{what}: median {statistics.median(milliseconds):.1f} ms, worst {max(milliseconds):.1f} ms")


def write_large_file(path):
    keys = pa.array(range(ROW_COUNT))
    digits = keys.cast(pa.string())
    comments = pc.binary_join_element_wise(digits, "a comment of a length usual in such tables", digits, " ")
    pq.write_table(pa.table({"l_orderkey": keys, "l_comment": comments}), path, row_group_size=122_880)
    return path


def time_to_first_query(directory):
    """From before the process exists to the answer, over TLS and with a SCRAM log-in."""
    start = time.perf_counter()
    with HeadgateServer(directory) as server:
        assert server.query("SELECT 1") == [(1,)]
        return (time.perf_counter() - start) * 1000


def measure_large_results(server):
    before = resident_bytes(server.pid)
    size = read_result(server, "SELECT * FROM large", pause_seconds=0.01)
    added = resident_bytes(server.pid, peak=True) - before
    print(f"slow client, {size / 1e6:.0f} MB at under 100 MB/s: adds {added / 1e6:.0f} MB")


def control_c_latency(server):
    """From SIGINT to psql's printing the error."""
    command = server.psql_command("-c", ENDLESS_WORK)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=client_environment()) as psql:
        time.sleep(1)
        start = time.perf_counter()
        psql.send_signal(signal.SIGINT)
        assert any("canceling statement" in line for line in psql.stderr)
        return (time.perf_counter() - start) * 1000


def round_trip_microseconds(endpoint, directory):
    script = directory / "select.sql"
    script.write_text("SELECT 1")
    command = [PROGRAMS / "pgbench", "-n", "-T", "3", "-f", script, endpoint.conninfo(sslmode="disable")]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return 1e6 / float(output.split("tps = ")[1].split()[0])


def main(directory):
    folders = [directory / f"start_{number}" for number in range(REPEATS)]
    report("first query, first start", [time_to_first_query(folder) for folder in folders])
    report("first query, later starts", [time_to_first_query(folder) for folder in folders])

    path = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else write_large_file(directory / "large.parquet")
    with HeadgateServer(directory / "server") as server, PostgresServer() as postgres:
        server.add_parquet_table("large", path)
        measure_large_results(server)
        report("Ctrl-C in psql", [control_c_latency(server) for _ in range(REPEATS)])
        ours, theirs = (round_trip_microseconds(each, directory) for each in (server, postgres.maintenance))
        print(f"SELECT 1 round trip: {ours:.0f} µs, PostgreSQL {theirs:.0f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
