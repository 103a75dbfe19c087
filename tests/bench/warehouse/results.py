"""The result cache, through pgbench and one client: the time of a hit, and what a miss adds to a point query.

tests/bench/run-warehouse results
"""

import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from harness.endpoint import PROGRAMS, client_environment
from harness.headgate import HeadgateServer
from warehouse.recalling import figures

ROW_COUNT = 2_000_000
FILE_COUNT = 100
GROUP_COUNT = 20
ROUNDS = 5
CROWD = 20
TOTALS = "SELECT region, count(*), sum(amount) FROM {} GROUP BY region ORDER BY region"
TABLES = {
    "one_file": "a Parquet file",
    "folder": f"a folder of {FILE_COUNT} files",
    "managed": "a managed Delta table",
    "appended": "a Delta table by deltalake",
}


def load(server, directory):
    """Gives the answer to TOTALS."""
    ids = np.arange(ROW_COUNT)
    rows = pa.table({"id": ids, "region": ids % GROUP_COUNT, "amount": ids * 7919 % 1000})
    pq.write_table(rows, directory / "one_file")
    (directory / "folder").mkdir()
    for number, batch in enumerate(rows.to_batches(ROW_COUNT // FILE_COUNT)):
        pq.write_table(pa.table(batch), directory / "folder" / f"{number}.parquet")
    for batch in rows.to_batches(ROW_COUNT // 10):
        write_deltalake(directory / "delta", pa.table(batch), mode="append")
    server.add_parquet_table("one_file", directory / "one_file")
    server.add_parquet_table("folder", directory / "folder")
    server.execute(
        f"CREATE TABLE appended USING delta LOCATION '{directory}/delta'",
        "CREATE TABLE managed AS TABLE one_file",
    )
    totals = rows.group_by("region").aggregate([("id", "count"), ("amount", "sum")]).sort_by("region")
    return [(row["region"], row["id_count"], row["amount_sum"]) for row in totals.to_pylist()]


def pgbench(server, script, protocol, is_on):
    """The median of the microseconds that a statement takes."""
    with tempfile.TemporaryDirectory() as logs:
        command = [PROGRAMS / "pgbench", "--no-vacuum", f"--protocol={protocol}", "--file=-", "--time=1"]
        command += ["--log", server.conninfo(sslmode="disable", options=f"-c use_cached_result={is_on}")]
        options = {"input": script, "capture_output": True, "text": True, "env": client_environment()}
        output = subprocess.run(command, cwd=logs, **options)
        assert output.returncode == 0, output.stderr
        (log,) = Path(logs).iterdir()
        return statistics.median_grouped(int(line.split()[2]) for line in log.read_text().splitlines())


def time_hits(server, session, expected):
    for table, label in TABLES.items():
        sql = TOTALS.format(table)
        for _ in range(2):
            assert session.execute(sql).fetchall() == expected
        misses = figures(session).misses
        simple, prepared = (pgbench(server, sql, protocol, True) for protocol in ("simple", "prepared"))
        assert figures(session).misses == misses
        run = pgbench(server, sql, "prepared", False)
        print(f"{label}: a hit {simple:.0f} µs, prepared {prepared:.0f} µs; a run {run:,.0f} µs", flush=True)


def time_misses(server, session):
    script = f"\\set key random(1, {ROW_COUNT})\nSELECT amount FROM one_file WHERE id = :key;\n"
    for protocol in ("prepared", "simple"):
        files = figures(session).disk_results
        rounds = [
            [pgbench(server, script, protocol, is_on) for is_on in (True, False)] for _ in range(ROUNDS)
        ]
        on, off = map(statistics.median, zip(*rounds, strict=True))
        files = figures(session).disk_results - files
        print(f"ever new look-ups, {protocol}: {on:.1f} µs, with no cache {off:.1f} µs; {files} files saved")


def time_crowd(server, is_on):
    sql = "SELECT count(DISTINCT md5(id::text)) FROM one_file"
    sessions = [server.connect(options=f"-c use_cached_result={is_on}") for _ in range(CROWD)]
    start = time.perf_counter()
    with ThreadPoolExecutor(CROWD) as pool:
        assert set(pool.map(lambda session: session.execute(sql).fetchone(), sessions)) == {(ROW_COUNT,)}
    seconds = time.perf_counter() - start
    for session in sessions:
        session.close()
    return seconds


def main():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with (
            HeadgateServer(directory / "server", "--result-cache=1GB") as server,
            server.connect() as session,
        ):
            time_hits(server, session, load(server, directory))
            time_misses(server, session)
            on, off = time_crowd(server, True), time_crowd(server, False)
            print(f"{CROWD} clients with one query at once: {on:.2f} s, with no cache {off:.2f} s")


if __name__ == "__main__":
    main()
